"""What is rare in one table: its groups, from searches and the columns' tails, and lone rows."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from nearkin.arrays import Floats, Rows, components_of
from nearkin.job import Job
from nearkin.neighbors import workers
from nearkin.rare.constants import ORDINARY
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.evidence import Candidate, GroupTests
from nearkin.rare.discovery.outliers import AMONG_OWN, Reference
from nearkin.rare.discovery.results import Discovery, RareGroup
from nearkin.rare.discovery.searches import Searches, most_members, own_part
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.strata import Strata
from nearkin.rare.discovery.tails import Interval, intervals_in, tails_of
from nearkin.rare.discovery.traits import Describer
from nearkin.rare.lookup.neighbours import Neighbours
from nearkin.rare.lookup.profile import profiled_sample
from nearkin.rare.null_distribution import NullDistribution
from nearkin.sampling import at_most

_COMPARED_MEMBERS = 500
_LINK = 1.5  # in typical distances
_FEWEST_PARTS = 4  # a part of a tail is less than one in so many of its rows
_SAME_GROUP = 0.8  # the share of a tail's rows that a search's group must have, to stand for it


def rare_in(table: Neighbours, job: Job, n_groups: int) -> Discovery:
    """Run `discover` on a job's data, whose look-ups `table` has."""
    data, seed = job.data.searched, job.seed
    # All rows of an entity have its size, so any large entity would be a tight group.
    space = Space.of(table.profile, [p for p, c in enumerate(data.columns) if c.derived == "size"])
    sample = profiled_sample(data, seed)
    workers.begin("Looking for odd rows")
    seen = Strata(data, space, sample, seed).rows()
    reference = Reference(data, space, tails_of(data, space), seen)
    tests = GroupTests(table, sample, NullDistribution(data, space.profile, seed))
    rounds = _Groups(reference, tests).rounds(seed)
    found = next(rounds, [])
    grouped = [table.copies(each.members) for each in found if each.evidence > 0]
    if not grouped and all(each.isolation < ORDINARY for each in found):
        found = []
    if n_groups > fitted.GROUPS_IN_ROUND:
        while 0 < len(found) < n_groups and (more := next(rounds, [])):
            found += more
    groups, describer = [], Describer(job.data, job.data)
    for each in found[:n_groups]:
        members, is_clear = table.copies(each.members), each.evidence > 0
        traits = (describer.clear_group if is_clear else describer.group)(members)
        measures = is_clear, each.evidence, each.isolation
        groups.append(RareGroup(int(members[0]), members, traits, *measures, each.nearby, job.data))
    lone = reference.diverse(seen, grouped, AMONG_OWN)
    rest = found[n_groups:] or found[-1:]
    return Discovery(
        groups=groups,
        outliers=np.array([each.row for each in lone], np.int64),
        oddities=list(map(describer.row, lone)),
        vanished=[],
        earlier_rows=None,
        notices=job.data.notices,
        data=job.data,
        earlier=None,
        height=data.height,
        is_cut_short=len(found) >= n_groups and rest[0].evidence > 0,
    )


class _Groups:
    """The groups of a `reference` table, searched from the rows that it has seen."""

    def __init__(self, reference: Reference, tests: GroupTests) -> None:
        self.reference, self.data, self.space = reference, reference.data, reference.space
        self.table, self.searches = tests.table, Searches(tests, reference.space.profile)

    def rounds(self, seed: int) -> Iterator[list[Candidate]]:
        """Yield some groups at a time. No round depends on how many more will be asked for."""
        taken, wanted = np.empty(0, np.int64), fitted.GROUPS_IN_ROUND
        intervals = intervals_in(self.data, self.reference.tails, most_members(self.data.height))
        for size in count(fitted.STARTS_IN_ROUND, fitted.STARTS_IN_ROUND):
            attempts = self.searches.attempts(self.reference.seen, taken, size, seed)
            attempts = islice(attempts, fitted.SEARCHES_IN_ROUND)
            found = self.searches.disjoint(attempts, taken, wanted)
            with workers.without_progress():
                found = self._with_tails(found, intervals[:wanted], taken)
            # A tail may have taken the place of several groups.
            found += self.searches.disjoint(attempts, _with(taken, found), wanted - len(found))
            if not found:
                return
            yield sorted(found, key=lambda each: -each.evidence)
            taken, intervals = _with(taken, found), intervals[wanted:]

    def _with_tails(
        self, found: list[Candidate], intervals: list[Interval], taken: Rows
    ) -> list[Candidate]:
        """A row goes to a clear group of a search first, then to a tail, and last to any other."""
        listed = [each for each in found if each.evidence > 0]
        for interval in intervals:
            if self.data.columns[interval.place].derived:
                listed = self._with_whole(interval, listed, taken)
                continue
            for members in self._clusters_in(interval):
                for at, each in enumerate(listed):
                    shared = len(np.intersect1d(members, each.members))
                    if shared >= _SAME_GROUP * max(len(members), len(each.members)):
                        listed[at] = each._replace(evidence=max(each.evidence, interval.evidence))
                if len(own := own_part(self.table, members, _with(taken, listed))):
                    listed += self._divided(self.searches.given(own, interval.evidence), found)
        for each in (each for each in found if each.evidence <= 0):
            if len(own := own_part(self.table, each.members, _with(taken, listed))):
                listed.append(each._replace(members=own))
        return listed

    def _with_whole(
        self, interval: Interval, listed: list[Candidate], taken: Rows
    ) -> list[Candidate]:
        """Rows that are odd for their entities need be alike in nothing else, so they stay one
        group, the oddest first. It takes the place of any groups that lie within it.
        """
        rows, points = self._rows_in(interval)
        rows = rows[np.argsort(-np.abs(points[:, interval.place]), kind="stable")]
        others, evidence = [], interval.evidence
        for each in listed:
            if np.isin(each.members, rows).mean() < _SAME_GROUP:
                others.append(each)
            else:
                evidence = max(evidence, each.evidence)
        own = own_part(self.table, rows, _with(taken, others))
        return [*others, self.searches.given(own, evidence)] if len(own) else listed

    def _divided(self, tail: Candidate, found: list[Candidate]) -> list[Candidate]:
        """Prefer more isolated groups of the searches: one that is most of a tail, or several."""
        parts, rest = [], tail.members
        for each in (each for each in found if each.isolation > tail.isolation):
            inside = own_part(self.table, each.members, np.setdiff1d(each.members, rest))
            part = each._replace(members=inside, evidence=tail.evidence)
            if len(inside) >= _SAME_GROUP * len(tail.members):
                return [part]
            if 0 < _FEWEST_PARTS * len(inside) < len(rest):
                parts.append(part)
                rest = rest[~np.isin(rest, inside)]
        return [tail._replace(members=rest), *parts] if len(parts) > 1 else [tail]

    def _rows_in(self, interval: Interval) -> tuple[Rows, Floats]:
        """An interval's distinct rows, and their points in the space."""
        rows = self.data.search(interval.holds, self.data.height * len(self.data.sizes))[1]
        rows = np.unique(self.table.firsts(rows))
        return rows, self.space.points(self.table.values(rows))

    def _clusters_in(self, interval: Interval) -> Iterator[Rows]:
        """Split an interval's distinct rows by single linkage, and put the most central first.

        Several kinds of row, and lone rows too, may be far out in the same column.
        """
        space, (rows, points) = self.space, self._rows_in(interval)
        some = at_most(points, _COMPARED_MEMBERS)
        between = space.between(some, some)
        clusters = components_of(between <= _LINK * space.typical)
        nearest = space.nearest_of(points, some)[0]
        for cluster in np.unique(clusters):
            own, inside = clusters[nearest] == cluster, clusters == cluster
            medoid = some[inside][[between[inside][:, inside].sum(axis=1).argmin()]]
            yield rows[own][np.argsort(space.between(medoid, points[own])[0], kind="stable")]


def _with(taken: Rows, groups: list[Candidate]) -> Rows:
    return np.concatenate([taken, *(each.members for each in groups)])
