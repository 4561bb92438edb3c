"""An earlier table, and whether it already had a group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.metric import Floats, Rows
from nearkin.data.reading import read_dataset
from nearkin.data.sampling import sample_rows
from nearkin.errors import InputError
from nearkin.kernels.copies import first_copies
from nearkin.kernels.workers import Workers
from nearkin.rare.gauge import Gauge, Texts
from nearkin.rare.neighbours import Neighbours
from nearkin.rare.profile import Profile

_FEW_ROWS = 3  # fewer were strays, not a group
_THINNER = 4
_COMPARED_MEMBERS, _MOST_COPIES = 16, 200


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

    def had(self, table: Neighbours, members: Rows, gauge: Gauge) -> bool:
        """Whether, around most of these distinct rows, it is a quarter as dense as their group."""
        own = np.repeat(members, table.counts(members).clip(max=_MOST_COPIES))
        if len(own) < 2:
            return True
        points = table.profile.soft.transform(table.values(own))
        some = points[sample_rows(len(points), _COMPARED_MEMBERS)]
        wanted = _FEW_ROWS * _THINNER / self.rows_per_later_row
        others = int(np.clip(wanted, 1, min(len(points) // 2, _MOST_COPIES - 1)))
        rows = int(np.clip(_FEW_ROWS * others / wanted, 1, _FEW_ROWS))
        reach = gauge.nearest(some, points, others + 1)[1][:, -1]
        return bool(np.mean(self.gaps(some, gauge, rows) <= reach) >= 0.5)
