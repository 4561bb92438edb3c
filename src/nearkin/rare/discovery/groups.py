"""The list of one table's groups: those of the searches and of the columns' tails, by evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.evidence import Judge
from nearkin.rare.discovery.residuals import residual_stretches
from nearkin.rare.discovery.searches import Candidate, Searches, most_members, own_part
from nearkin.rare.discovery.space import Space, components_of
from nearkin.rare.discovery.starting_points import StartingPoints
from nearkin.rare.discovery.tails import Stretch, Tail, stretches_in
from nearkin.sampling import at_most
from nearkin.schema.dataset import Dataset, RowBatch

_COMPARED_MEMBERS = 500
_LINK = 1.5  # in typical distances
_FEWEST_PARTS = 4  # a part of a tail is less than one in so many of its rows
_SAME_GROUP = 0.8  # the share of a tail's rows that a search's group must have, to stand for it


@dataclass(frozen=True, eq=False)
class Groups:
    """`seen` are the rows that searches may start from."""

    data: Dataset
    space: Space
    judge: Judge
    tails: list[Tail]
    seen: RowBatch
    seed: int

    @cached_property
    def _searches(self) -> Searches:
        return Searches(self.judge.table, self.space.profile)

    def rounds(self) -> Iterator[list[Candidate]]:
        """Yield some groups at a time. No round depends on how many more will be asked for."""
        table, taken = self.judge.table, np.empty(0, np.int64)
        most = most_members(self.data.height)
        stretches = stretches_in(self.tails, most) + residual_stretches(self.data, most)
        stretches.sort(key=lambda each: -each.evidence)
        for number, size in enumerate(count(fitted.STARTS_IN_ROUND, fitted.STARTS_IN_ROUND)):
            starts = StartingPoints.of(self.seen, table, self.space.profile, size, self.seed)
            starts.close(taken, 0)
            attempts = islice(self._searches.attempts(starts), fitted.SEARCHES_IN_ROUND)
            found = self._judged(attempts, taken, fitted.GROUPS_IN_ROUND)
            with workers.without_progress():
                some = stretches[number * fitted.GROUPS_IN_ROUND :][: fitted.GROUPS_IN_ROUND]
                found = self._with_tails(found, some, taken)
            # A tail may have taken the place of several groups.
            wanted = fitted.GROUPS_IN_ROUND - len(found)
            found += self._judged(attempts, _with(taken, found), wanted)
            if not found:
                return
            yield sorted(found, key=lambda each: -each.evidence)
            taken = _with(taken, found)

    def _judged(self, attempts: Iterator[Candidate], taken: Rows, wanted: int) -> list[Candidate]:
        found = self._searches.disjoint(attempts, taken, wanted)
        return [each._replace(evidence=self.judge.evidence(*each[:4])) for each in found]

    def _with_tails(
        self, found: list[Candidate], stretches: list[Stretch], taken: Rows
    ) -> list[Candidate]:
        """A row goes to a clear group of a search first, then to a tail, and last to any other."""
        table, listed = self.judge.table, [each for each in found if each.evidence > 0]
        for stretch in stretches:
            if self.data.columns[stretch.place].derived:
                listed = self._with_whole(stretch, listed, taken)
                continue
            for members in self._clusters_in(stretch):
                for at, each in enumerate(listed):
                    shared = len(np.intersect1d(members, each.members))
                    if shared >= _SAME_GROUP * max(len(members), len(each.members)):
                        listed[at] = each._replace(evidence=max(each.evidence, stretch.evidence))
                if len(own := own_part(table, members, _with(taken, listed))):
                    listed += self._divided(self._searches.given(own, stretch.evidence), found)
        for each in (each for each in found if each.evidence <= 0):
            if len(own := own_part(table, each.members, _with(taken, listed))):
                listed.append(each._replace(members=own))
        return listed

    def _with_whole(
        self, stretch: Stretch, listed: list[Candidate], taken: Rows
    ) -> list[Candidate]:
        """Rows that are odd for their entities need be alike in nothing else, so they stay one
        group, the oddest first. It takes the place of any groups that lie within it.
        """
        rows, points = self._rows_in(stretch)
        rows = rows[np.argsort(-np.abs(points[:, stretch.place]), kind="stable")]
        others, evidence = [], stretch.evidence
        for each in listed:
            if np.isin(each.members, rows).mean() < _SAME_GROUP:
                others.append(each)
            else:
                evidence = max(evidence, each.evidence)
        own = own_part(self.judge.table, rows, _with(taken, others))
        return [*others, self._searches.given(own, evidence)] if len(own) else listed

    def _divided(self, tail: Candidate, found: list[Candidate]) -> list[Candidate]:
        """Prefer more isolated groups of the searches: one that is most of a tail, or several."""
        parts, rest = [], tail.members
        for each in (each for each in found if each.isolation > tail.isolation):
            inside = own_part(self.judge.table, each.members, np.setdiff1d(each.members, rest))
            part = each._replace(members=inside, evidence=tail.evidence)
            if len(inside) >= _SAME_GROUP * len(tail.members):
                return [part]
            if 0 < _FEWEST_PARTS * len(inside) < len(rest):
                parts.append(part)
                rest = rest[~np.isin(rest, inside)]
        return [tail._replace(members=rest), *parts] if len(parts) > 1 else [tail]

    def _rows_in(self, stretch: Stretch) -> tuple[Rows, Floats]:
        """A stretch's distinct rows, and their points in the space."""
        rows = self.data.search(stretch.holds, self.data.height * len(self.data.sizes))[1]
        rows = np.unique(self.judge.table.firsts(rows))
        return rows, self.space.points(self.judge.table.values(rows))

    def _clusters_in(self, stretch: Stretch) -> Iterator[Rows]:
        """Split a stretch's distinct rows by single linkage, and put the most central first.

        Several kinds of row, and lone rows too, may be far out in the same column.
        """
        metric, (rows, points) = self.space.metric, self._rows_in(stretch)
        some = at_most(points, _COMPARED_MEMBERS)
        between = metric.between(some, some)
        clusters = components_of(between <= _LINK * metric.typical)
        nearest = metric.nearest(points, some, 1)[0][:, 0]
        for cluster in np.unique(clusters):
            own, inside = clusters[nearest] == cluster, clusters == cluster
            medoid = some[inside][[between[inside][:, inside].sum(axis=1).argmin()]]
            yield rows[own][np.argsort(metric.between(medoid, points[own])[0], kind="stable")]


def _with(taken: Rows, groups: list[Candidate]) -> Rows:
    return np.concatenate([taken, *(each.members for each in groups)])
