"""The approximations of variable-precision rough sets (Ziarko, 1993), for a table in memory."""

from typing import Any

import numpy as np

from nearkin.arrays import Mask, count
from nearkin.models.scaling import Scaler
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.metric import Ball
from nearkin.rough.criteria.dependency import ROUNDING, are_positive
from nearkin.rough.space import LocalSpace
from nearkin.schema.dataset import Dataset


class VariablePrecisionSpace(LocalSpace):
    """A `Space` for a precision below 1."""

    def __init__(self, data: Dataset, scaler: Scaler, varying: Positions, precision: float) -> None:
        super().__init__(data, scaler, varying)
        self._precision = precision

    def positive(self, ball: Ball, method: RegionMethod) -> tuple[Any, int, int]:
        near, positive = (
            self.neighbourhoods(self.codes, self.varying, ball, method),
            self.labelled.copy(),
        )
        positive[self.labelled] = are_positive(self._precision, near)[0]
        return positive, count(positive), sum(near.pairs)

    def upper(self, code: int, boundary: Mask, ball: Ball) -> Mask:
        inside, upper = self.codes == code, self.labelled.copy()
        [purities] = self.neighbourhoods(
            inside.astype(np.int32), self.varying, ball, "auto"
        ).purities
        shares = np.where(inside[self.labelled], purities, 1 - purities)
        upper[self.labelled] = shares > 1 - self._precision + ROUNDING
        return upper
