"""An earlier table, and whether it already had a group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.neighbors.duplicates import Duplicates
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.protocol import Neighbours, scaled_rows
from nearkin.rare.lookup.weighted_metric import Texts, WeightedMetric
from nearkin.sampling import sample_rows
from nearkin.schema.dataset import Dataset
from nearkin.schema.inference import read_dataset

_FEW_ROWS = 3  # fewer rows were outliers, not a group
_THINNER = 4  # a group is known if the earlier table is at most this many times thinner there
_COMPARED_MEMBERS, _MOST_COPIES = 16, 200


@dataclass(frozen=True, eq=False)
class EarlierTable:
    """Its rows, scaled as those of the later table are, with at most a few copies of each."""

    points: Floats
    texts: Texts
    rows_per_later_row: float

    @classmethod
    def of(cls, X: Any, later: Dataset, profile: Profile) -> "EarlierTable":
        try:
            data = read_dataset(X, {"case": later.choices.get("case")}, schema=later.schema)
            features = later.as_searched(data.features, data.partitions.head)
        except InputError as error:
            raise InputError(f"In the earlier table: {error}") from error
        copies = Duplicates(features.values).counts.clip(max=_FEW_ROWS)
        values = features.values[np.repeat(np.arange(len(copies)), copies)]
        texts = profile.with_categories(features.columns).texts
        return cls(profile.asinh.transform(values), texts, data.height / later.height)

    def kth_distances(
        self, points: Floats, metric: WeightedMetric, rows: int = _FEW_ROWS
    ) -> Floats:
        """Return, for each point, the distance within which this table has that many `rows`."""
        rows, metric = min(rows, len(self.points)), replace(metric, texts=self.texts)
        return metric.nearest(points, self.points, rows)[1][:, -1]

    def had(self, table: Neighbours, members: Rows, metric: WeightedMetric) -> bool:
        """Whether, around most `members`, this table is at least a quarter as dense as their group.

        Densities are compared by k-nearest-neighbour distances, where the tables' sizes set k.
        """
        own = np.repeat(members, table.counts(members).clip(max=_MOST_COPIES))
        if len(own) < 2:
            return True
        points = scaled_rows(table, own)
        some = points[sample_rows(len(points), _COMPARED_MEMBERS)]
        wanted = _FEW_ROWS * _THINNER / self.rows_per_later_row
        others = int(np.clip(wanted, 1, min(len(points) // 2, _MOST_COPIES - 1)))
        rows = int(np.clip(_FEW_ROWS * others / wanted, 1, _FEW_ROWS))
        reach = metric.nearest(some, points, others + 1)[1][:, -1]
        return bool(np.mean(self.kth_distances(some, metric, rows) <= reach) >= 0.5)
