"""One metric for a whole table, for the steps that have no seed to learn column weights from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.arrays import Floats
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.weighted_metric import WeightedMetric


@dataclass(frozen=True, eq=False)
class Space:
    """Numbers and text weigh 1, and another category or a missing value NOMINAL_WEIGHT.

    The kernels count any such mismatch as 1. So the numbers are stretched, and all weights shrunk.
    """

    profile: Profile
    ignored: Sequence[int] = ()  # places of columns

    def points(self, values: Floats) -> Floats:
        points = self.profile.asinh.transform(values)
        np.multiply(points, fitted.NOMINAL_WEIGHT**-0.5, out=points, where=points < CODE_SPACING)
        points[:, list(self.ignored)] = 0
        return points

    @cached_property
    def metric(self) -> WeightedMetric:
        profile = self.profile
        weights = np.full(len(profile.mean_squares), fitted.NOMINAL_WEIGHT)
        weights[list(profile.texts)] = 1
        return WeightedMetric(
            weights, profile.texts, profile.metric(np.ones_like(weights), 1).typical
        )

    def to_nearest(self, points: Floats, rows: Floats, k: int) -> Floats:
        """Return each point's distances to its `k` nearest of `rows`, or to all if they are fewer."""
        return self.metric.nearest(points, rows, min(k, len(rows)))[1]
