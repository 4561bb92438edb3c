"""An earlier table, and whether it already had a group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.metric import Floats
from nearkin.data.reading import read_dataset
from nearkin.errors import InputError
from nearkin.kernels.copies import first_copies
from nearkin.kernels.workers import Workers
from nearkin.rare.gauge import Gauge, Texts
from nearkin.rare.profile import Profile

_FEW_ROWS = 3  # fewer were strays, not a group
_ROWS_PER_STRAY = 4  # of as many as the group's share would give


@dataclass(frozen=True, eq=False)
class Earlier:
    """Its rows, scaled as those of the later table are, with at most a few copies of each."""

    points: Floats
    texts: Texts
    rows_per_later_row: float

    @classmethod
    def of(cls, X: Any, later: Dataset, profile: Profile, workers: Workers) -> "Earlier":
        try:
            data = read_dataset(X, {"case": later.choices.get("case")}, known=later.columns)
        except InputError as error:
            raise InputError(f"In the earlier table: {error}") from error
        copies = np.bincount(first_copies(data.features.values, workers)).clip(max=_FEW_ROWS)
        values = data.features.values[np.repeat(np.arange(len(copies)), copies)]
        texts = profile.with_levels(data.columns).texts
        return cls(profile.soft.transform(values), texts, data.height / later.height)

    def gaps(self, points: Floats, gauge: Gauge, rows: int = _FEW_ROWS) -> Floats:
        """For each point, the distance within which this table has that many `rows`."""
        rows, gauge = min(rows, len(self.points)), replace(gauge, texts=self.texts)
        return gauge.nearest(points, self.points, rows)[1][:, -1]

    def had(self, members: Floats, size: int, gauge: Gauge) -> bool:
        """Whether it has rows as near to most `members` as these are to each other.

        They are some of a group of `size` rows.
        """
        rows = int(np.clip(size * self.rows_per_later_row / _ROWS_PER_STRAY, 1, _FEW_ROWS))
        reach = np.quantile(gauge.between(members, members), 0.75, axis=1)
        return bool(np.mean(self.gaps(members, gauge, rows) <= reach) >= 0.5)
