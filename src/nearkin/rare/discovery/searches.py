"""Groups by local clustering from one starting point after another, as `find` does from a seed."""

from collections.abc import Iterator

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.weighted_euclidean import smallest
from nearkin.rare.constants import CLEARLY_APART, FEWEST_ROWS
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.evidence import Candidate, GroupTests
from nearkin.rare.lookup.neighbours import Neighbours, Query, scaled_rows
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.pagerank.local_search import Cluster, best_search, local_search
from nearkin.sampling import at_most, sample_rows
from nearkin.schema.dataset import RowBatch

_USUAL_ROWS, _COMPARED_MEMBERS, _SPACED_MEMBERS, _OTHER_ROWS = 32, 16, 100, 2000


def most_members(rows: int) -> float:
    return min(fitted.LARGEST_SHARE * max(rows, FEWEST_ROWS), rows / 2)


def own_part(table: Neighbours, members: Rows, taken: Rows) -> Rows:
    """Return the members that are not taken, or none if those are a fragment or no small group."""
    own = members[~np.isin(members, taken)]
    is_small = fitted.FEWEST_MEMBERS <= table.counts(own).sum() <= most_members(table.profile.rows)
    return own if is_small and len(own) >= fitted.LEAST_OWN_SHARE * len(members) else own[:0]


class _StartingPoints:
    """Distinct rows to search from: far from all that is known, yet not alone.

    They are `count` rows taken farthest first, each one's nearest, the most novel, and random rows.

    Attributes
    ----------
    neighbours
        For each row, the nearby rows that seed its search with it.
    novelty
        The distance to the nearest thing known, which at first is the table's usual rows.
    core_distances
        The distance within which a row has FEWEST_MEMBERS rows, copies and itself included.
    is_open
        Whether a row is still worth a search.
    """

    def __init__(
        self, seen: RowBatch, table: Neighbours, profile: Profile, count: int, seed: int
    ) -> None:
        seen = seen.at(Duplicates(seen.values).distinct)
        self._metric = metric = profile.metric(np.ones(len(profile.mean_squares)), 1)
        points = profile.asinh.transform(seen.values)
        novelty = metric.between(profile.background[:_USUAL_ROWS], points).mean(axis=0)
        beside, _ = metric.nearest(metric.far_apart(points, count, novelty), points, 2)
        drawn = np.random.default_rng(seed).integers(len(points), size=count)
        places = np.unique([*beside.ravel(), *smallest(-novelty, count // 3)[0], *drawn])
        self.rows, self._points = table.firsts(seen.rows[places]), points[places]
        self.novelty, self.is_open = novelty[places], np.ones(len(places), bool)

        near, lengths = metric.nearest(self._points, points, fitted.START_NEIGHBOURS)
        near = table.firsts(seen.rows[near].ravel()).reshape(near.shape)
        rows_within = table.counts(near.ravel()).reshape(near.shape).cumsum(axis=1)
        needed = (rows_within[:, :-1] < fitted.FEWEST_MEMBERS).sum(axis=1)
        self.core_distances = lengths[np.arange(len(near)), needed]
        # Neighbours far beyond the core distance are unlikely to be of the same group.
        is_near = lengths <= fitted.START_RADIUS * self.core_distances[:, None]
        self.neighbours = [some[close] for some, close in zip(near, is_near, strict=True)]

    def take(self) -> int:
        """Close the open row that is most novel for its core distance, and return its place."""
        priority = self.novelty - fitted.CORE_DISTANCE_WEIGHT * self.core_distances
        best = int(np.where(self.is_open, priority, -np.inf).argmax())
        self.is_open[best] = False
        self.mark_known(self._points[[best]])
        return best

    def mark_known(self, group: Floats) -> None:
        """Lower the novelty of each row to its mean distance from these points, if that is less."""
        to_group = self._metric.between(group, self._points).mean(axis=0)
        self.novelty = np.minimum(self.novelty, to_group)

    def close(self, rows: Rows, core_distance: float) -> None:
        """Give up those among `rows` whose core distance is at least this."""
        self.is_open &= ~np.isin(self.rows, rows) | (self.core_distances < core_distance)


class Searches:
    """Searches of a table, under a `profile` that gives categories little weight."""

    def __init__(self, tests: GroupTests, profile: Profile) -> None:
        self.tests, self.table, self.profile = tests, tests.table, profile
        # A group that outgrows a subgraph of a fifth of the table is not rare.
        largest = max(profile.rows / 5, fitted.SUBGRAPH_SIZES[2])
        self._sizes = [size for size in fitted.SUBGRAPH_SIZES if size <= largest]

    def disjoint(self, attempts: Iterator[Candidate], taken: Rows, wanted: int) -> list[Candidate]:
        """Make attempts until they give so many groups beside the `taken` rows, and weigh those.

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
        return [each._replace(evidence=self.tests.evidence(each)) for each in found]

    def given(self, members: Rows, evidence: float) -> Candidate:
        """Measure a group that was found in another way."""
        query = self._query(np.sort(at_most(members, _COMPARED_MEMBERS)))
        cluster = local_search(self.table, self.profile, query, self._sizes, members=members)
        nearby, metric = np.union1d(members, cluster.subgraph.nearby), cluster.subgraph.metric
        return Candidate(members, nearby, cluster.isolation_of(members), metric, evidence)

    def _query(self, seeds: Rows) -> Query:
        return Query(seeds, self.table.values(seeds[:0]), seeds[:0], is_rare=True)

    def attempts(self, seen: RowBatch, taken: Rows, count: int, seed: int) -> Iterator[Candidate]:
        """Search from one starting point after another, among the rows `seen` and not `taken`."""
        starts = _StartingPoints(seen, self.table, self.profile, count, seed)
        starts.close(taken, 0)
        while starts.is_open.any():
            start = starts.take()
            with workers.without_progress():  # A search has many short stages.
                members, found = self._search(int(starts.rows[start]), starts.neighbours[start])
            some = members[sample_rows(len(members), _COMPARED_MEMBERS)]
            starts.mark_known(scaled_rows(self.table, some))
            # A loose group may have swept up a tight one, which should still get its own search.
            is_loose = found.isolation < CLEARLY_APART
            starts.close(members, starts.core_distances[start] / fitted.DENSER if is_loose else 0)
            nearby = np.concatenate(found.members_and_others)
            yield Candidate(members, nearby, found.isolation, found.subgraph.metric)

    def _search(self, row: int, neighbours: Rows) -> tuple[Rows, Cluster]:
        """Return the group of a row and its neighbours, exemplar first, and its cluster."""

        def search(first: int, seeds: Rows) -> tuple[Rows, Cluster]:
            query = self._query(np.union1d(first, seeds))
            found = best_search(self.table, self.profile, query, self._sizes)
            others = np.setdiff1d(found.members_and_others[0], first, assume_unique=True)
            return np.append(first, others), found

        members, found = search(row, neighbours)
        rest = members[~np.isin(members, _outlying_seeds(neighbours, found))]
        if 0 < len(rest) < len(members):
            fewer, again = search(int(rest[0]), rest[: fitted.FEWEST_MEMBERS])
            if again.isolation >= CLEARLY_APART:
                return fewer, again
        return members, found


def _outlying_seeds(seeds: Rows, found: Cluster) -> Rows:
    """Return the seeds that are members only because they were seeds, such as a lone outlier.

    Their core distance within the group is over OUTLIER_CORE_RATIO times the median, and the
    nearest row outside the group is within OUTLIER_MARGIN times that distance.
    """
    table, metric = found.subgraph.table, found.subgraph.metric
    members, others = found.members_and_others
    rows = np.union1d(seeds, members[sample_rows(len(members), _SPACED_MEMBERS)])
    if len(rows) <= fitted.FEWEST_MEMBERS or not len(others):
        return seeds[:0]
    inside, outside = scaled_rows(table, rows), scaled_rows(table, others[:_OTHER_ROWS])
    core_distances = metric.nearest(inside, inside, fitted.FEWEST_MEMBERS)[1][:, -1]
    is_far = core_distances > fitted.OUTLIER_CORE_RATIO * np.median(core_distances)
    is_unclear = metric.nearest_of(inside, outside)[1] < fitted.OUTLIER_MARGIN * core_distances
    return rows[np.isin(rows, seeds) & is_far & is_unclear]
