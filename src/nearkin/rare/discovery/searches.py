"""Groups by local clustering from one starting point after another, as `find` does from a seed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Rows
from nearkin.neighbors import workers
from nearkin.rare.constants import CLEARLY_APART, FEWEST_ROWS
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.starting_points import StartingPoints
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.protocol import Neighbours, Query, scaled_rows
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.pagerank.local_search import LocalSearch, Search, best_search
from nearkin.sampling import at_most, sample_rows

_COMPARED_MEMBERS, _SPACED_MEMBERS, _OTHER_ROWS = 16, 100, 2000


class Candidate(NamedTuple):
    """A group as distinct rows, with the exemplar first."""

    members: Rows
    nearby: Rows
    isolation: float
    metric: WeightedMetric
    evidence: float = -np.inf


def most_members(rows: int) -> float:
    return min(fitted.LARGEST_SHARE * max(rows, FEWEST_ROWS), rows / 2)


def own_part(table: Neighbours, members: Rows, taken: Rows) -> Rows:
    """Return the members that are not taken, or none if those are a fragment or no small group."""
    own = members[~np.isin(members, taken)]
    is_small = fitted.FEWEST_MEMBERS <= table.counts(own).sum() <= most_members(table.profile.rows)
    return own if is_small and len(own) >= fitted.LEAST_OWN_SHARE * len(members) else own[:0]


class Searches(NamedTuple):
    """Searches of a table, under a `profile` that gives categories little weight."""

    table: Neighbours
    profile: Profile

    def disjoint(self, attempts: Iterator[Candidate], taken: Rows, wanted: int) -> list[Candidate]:
        """Make attempts until they give so many groups beside the `taken` rows.

        A row goes to the most isolated group that has it.
        """
        made, found = list[Candidate](), list[Candidate]()
        while len(found) < wanted and (attempt := next(attempts, None)):
            made.append(attempt)
            found, claimed = [], taken
            for each in sorted(made, key=lambda candidate: -candidate.isolation):
                if len(own := own_part(self.table, each.members, claimed)):
                    found.append(each._replace(members=own))
                    claimed = np.append(claimed, own)
            workers.show("Finding groups", len(found), wanted)
        return found

    def given(self, members: Rows, evidence: float) -> Candidate:
        """Measure a group that was found in another way."""
        query = self._query(np.sort(at_most(members, _COMPARED_MEMBERS)))
        search = LocalSearch(self.table, self.profile, query, self._sizes)
        cluster = search.search(members)
        nearby = np.union1d(members, cluster.subgraph.nearby) if cluster else members
        isolation = cluster.isolation_of(members) if cluster else 0.0
        return Candidate(members, nearby, isolation, search.metric, evidence)

    @property
    def _sizes(self) -> list[int]:
        """A group that outgrows a subgraph of a fifth of the table is not rare."""
        largest = max(self.profile.rows / 5, fitted.SUBGRAPH_SIZES[2])
        return [size for size in fitted.SUBGRAPH_SIZES if size <= largest]

    def _query(self, seeds: Rows) -> Query:
        return Query(seeds, self.table.values(seeds[:0]), seeds[:0], is_rare=True)

    def attempts(self, starts: StartingPoints) -> Iterator[Candidate]:
        while starts.is_open.any():
            start = starts.take()
            with workers.without_progress():  # A search has many short stages.
                members, found = self._search(int(starts.rows[start]), starts.neighbours[start])
            some = members[sample_rows(len(members), _COMPARED_MEMBERS)]
            starts.mark_known(scaled_rows(self.table, some))
            # A loose group may have swept up a tight one, which should still get its own search.
            is_loose = found.isolation < CLEARLY_APART
            starts.close(members, starts.core_distances[start] / fitted.DENSER if is_loose else 0)
            yield Candidate(members, found.rows, found.isolation, found.local_search.metric)

    def _search(self, row: int, neighbours: Rows) -> tuple[Rows, Search]:
        """Return the group of a row and its neighbours, with its exemplar first, and the search."""

        def search(first: int, seeds: Rows) -> tuple[Rows, Search]:
            query = self._query(np.union1d(first, seeds))
            found = best_search(self.table, self.profile, query, self._sizes)
            others = np.setdiff1d(found.rows[: found.size], first, assume_unique=True)
            return np.append(first, others), found

        members, found = search(row, neighbours)
        rest = members[~np.isin(members, _outlying_seeds(self.table, neighbours, found))]
        if 0 < len(rest) < len(members):
            again = search(int(rest[0]), rest[: fitted.FEWEST_MEMBERS])
            if again[1].isolation >= CLEARLY_APART:
                return again
        return members, found


def _outlying_seeds(table: Neighbours, seeds: Rows, found: Search) -> Rows:
    """Return the seeds that are members only because they were seeds, such as a lone outlier.

    Their core distance within the group is over OUTLIER_CORE_RATIO times the median, and the
    nearest row outside the group is within OUTLIER_MARGIN times that distance.
    """
    metric = found.local_search.metric
    members, others = found.rows[: found.size], found.rows[found.size :][:_OTHER_ROWS]
    rows = np.union1d(seeds, members[sample_rows(len(members), _SPACED_MEMBERS)])
    if len(rows) <= fitted.FEWEST_MEMBERS or not len(others):
        return seeds[:0]
    inside, outside = scaled_rows(table, rows), scaled_rows(table, others)
    core_distances = metric.nearest(inside, inside, fitted.FEWEST_MEMBERS)[1][:, -1]
    is_far = core_distances > fitted.OUTLIER_CORE_RATIO * np.median(core_distances)
    to_others = metric.nearest(inside, outside, 1)[1][:, 0]
    is_unclear = to_others < fitted.OUTLIER_MARGIN * core_distances
    return rows[np.isin(rows, seeds) & is_far & is_unclear]
