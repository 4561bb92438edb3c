"""Columns weighed by their importance, as a matrix that the engine can search."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.metric import CODE_SPACING

_MOST_INDICATORS = 32  # for one column
_KEPT_WEIGHT, _MOST_KEPT = 0.98, 128  # unless the table itself is wider


class Embedding(NamedTuple):
    """Weighted features of a scaled matrix: its numbers, and an indicator for each category code.

    The engine counts any two categories as 1 apart, so it cannot weigh them as they are. A column
    with too many for indicators stays coded, and the other weights are relative to its own.

    Attributes
    ----------
    columns
        Each feature's matrix column.
    values
        The code that a feature indicates, the median that fills its gaps, or NaN if it stays coded.
    weights
        What each feature's differences are multiplied by.
    """

    columns: Rows
    values: Floats
    weights: Floats

    @classmethod
    def of(cls, sample: Floats) -> Self:
        """The features of some rows, all of the same weight."""
        features: list[tuple[int, float]] = []
        is_number = sample < CODE_SPACING
        for column in np.flatnonzero(~is_number.all(axis=0)).tolist():
            codes = np.unique(sample[~is_number[:, column], column]).tolist()
            codes = codes if len(codes) <= _MOST_INDICATORS else [np.nan]
            features += [(column, code) for code in codes]
        for column in np.flatnonzero(is_number.any(axis=0)).tolist():
            numbers = np.sort(sample[is_number[:, column], column])
            features.append((column, numbers[len(numbers) // 2]))
        columns, values = map(np.array, zip(*features, strict=True))
        return cls(columns, values, np.ones(len(columns)))

    def weighted(self, weights: Floats) -> "Embedding":
        """The heaviest features, which have nearly all the weight."""
        order = np.argsort(-weights, kind="stable")[: max(_MOST_KEPT, self.columns.max() + 1)]
        kept = order[: weights[order].cumsum().searchsorted(_KEPT_WEIGHT * weights.sum()) + 1]
        is_coded = np.isnan(self.values)
        unit = weights[kept][is_coded[kept]].max(initial=0) or weights.max()
        kept = kept[~is_coded[kept] | (weights[kept] >= unit / 2)]
        scaled = np.where(is_coded, 1, weights / unit)
        return Embedding(self.columns[kept], self.values[kept], scaled[kept])

    def transform(self, matrix: Floats) -> Floats:
        cells = matrix.take(self.columns, axis=1)
        if cells.max(initial=0) >= CODE_SPACING:
            is_missing = (cells >= CODE_SPACING) & (self.values < CODE_SPACING)
            np.copyto(cells, self.values, where=is_missing)
        if (is_indicator := self.values >= CODE_SPACING).any():  # A mismatch differs in two.
            cells[:, is_indicator] = (cells[:, is_indicator] == self.values[is_indicator]) / 2
        cells *= self.weights
        return cells

    def by_column(self, width: int) -> list[float]:
        """The weight of each matrix column's heaviest feature, relative to the heaviest of all."""
        heaviest = np.zeros(width)
        np.maximum.at(heaviest, self.columns, self.weights / self.weights.max())
        return list(map(float, heaviest))
