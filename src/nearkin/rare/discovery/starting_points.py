"""The rows from which `discover` searches: far from all that is known, yet not alone."""

from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.weighted_euclidean import smallest
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.protocol import Neighbours
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.schema.dataset import RowBatch

_USUAL_ROWS = 32


@dataclass(eq=False)
class StartingPoints:
    """Distinct rows to search from, under a metric that learns no weights.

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

    rows: Rows
    points: Floats
    neighbours: list[Rows]
    novelty: Floats
    core_distances: Floats
    is_open: Mask
    metric: WeightedMetric

    @classmethod
    def of(
        cls, seen: RowBatch, table: Neighbours, profile: Profile, count: int, seed: int
    ) -> "StartingPoints":
        """Take `count` rows farthest first, each one's nearest, the most novel, and random rows."""
        seen, rng = seen.at(Duplicates(seen.values).distinct), np.random.default_rng(seed)
        metric = profile.metric(np.ones(len(profile.mean_squares)), 1)
        points = profile.asinh.transform(seen.values)
        novelty = metric.between(profile.background[:_USUAL_ROWS], points).mean(axis=0)
        spread = metric.far_apart(points, count, novelty)
        beside = metric.nearest(spread, points, min(2, len(points)))[0]
        drawn = rng.integers(len(points), size=count)
        places = np.unique([*beside.ravel(), *smallest(-novelty, count // 3)[0], *drawn])
        chosen, k = points[places], min(fitted.START_NEIGHBOURS, len(points))
        near, lengths = metric.nearest(chosen, points, k)
        near = table.firsts(seen.rows[near].ravel()).reshape(near.shape)
        rows_within = table.counts(near.ravel()).reshape(near.shape).cumsum(axis=1)
        needed = (rows_within < fitted.FEWEST_MEMBERS).sum(axis=1).clip(max=k - 1)
        core_distances = lengths[np.arange(len(near)), needed]
        # Neighbours far beyond the core distance are unlikely to be of the same group.
        is_near = lengths <= fitted.START_RADIUS * core_distances[:, None]
        neighbours = [some[close] for some, close in zip(near, is_near, strict=True)]
        rows, is_open = table.firsts(seen.rows[places]), np.ones(len(places), bool)
        return cls(rows, chosen, neighbours, novelty[places], core_distances, is_open, metric)

    def take(self) -> int:
        """Close the open row that is most novel for its core distance, and return its place."""
        priority = self.novelty - fitted.CORE_DISTANCE_WEIGHT * self.core_distances
        best = int(np.where(self.is_open, priority, -np.inf).argmax())
        self.is_open[best] = False
        self.mark_known(self.points[[best]])
        return best

    def mark_known(self, group: Floats) -> None:
        """Lower the novelty of each row to its mean distance from these points, if that is less."""
        to_group = self.metric.between(group, self.points).mean(axis=0)
        self.novelty = np.minimum(self.novelty, to_group)

    def close(self, rows: Rows, core_distance: float) -> None:
        """Give up those among `rows` whose core distance is at least this."""
        self.is_open &= ~np.isin(self.rows, rows) | (self.core_distances < core_distance)
