"""One metric for a whole table, for the steps that have no seed to learn column weights from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nearkin.arrays import Floats
from nearkin.neighbors import workers
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.rare.discovery.constants import NOMINAL_WEIGHT
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.sampling import rows_within
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.partitions import Future

_CELLS_AT_ONCE, _FEWEST_AT_ONCE, _MOST_AT_ONCE = 1_000_000, 100, 10_000


@dataclass(frozen=True, eq=False)
class Space(WeightedMetric):
    """Numbers and text weigh 1, and another category or a missing value NOMINAL_WEIGHT.

    The kernels count any such mismatch as 1. So the numbers are stretched, and all weights shrunk.
    """

    profile: Profile
    ignored: Sequence[int]  # places of columns

    @classmethod
    def of(cls, profile: Profile, ignored: Sequence[int] = ()) -> "Space":
        """The space whose profile gives the columns those same weights in searches."""
        factors = np.where(profile.asinh.is_numeric, 1.0, NOMINAL_WEIGHT)
        factors[list(ignored)] = 0
        profile, weights = replace(profile, factors=factors), np.full(len(factors), NOMINAL_WEIGHT)
        weights[list(profile.texts)] = 1
        typical = profile.metric(np.ones(len(weights)), 1).typical
        return cls(weights, profile.texts, typical, profile, ignored)

    def points(self, values: Floats) -> Floats:
        points = self.profile.asinh.transform(values)
        np.multiply(points, NOMINAL_WEIGHT**-0.5, out=points, where=points < CODE_SPACING)
        points[:, list(self.ignored)] = 0
        return points


def scanned(data: Dataset, task: Callable[[RowBatch], Any], stage: str) -> list[Future]:
    """Start a task on every block of rows. Each partition's results are stacked side by side."""
    return data.map(partial(_in_blocks, task, stage), data.pieces)


def _in_blocks(task: Callable[[RowBatch], Any], stage: str, batch: RowBatch) -> Any:
    size = rows_within(_CELLS_AT_ONCE, batch.values.shape[1], _FEWEST_AT_ONCE, _MOST_AT_ONCE)
    return np.hstack(workers.map_blocks(lambda p: task(batch.at(p)), len(batch.rows), size, stage))
