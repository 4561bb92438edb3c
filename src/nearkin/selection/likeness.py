"""How alike two columns are: copies and rescalings, and columns that may stand in for another."""

from functools import cache

import numpy as np

from nearkin.data.metric import APART, Floats, difference
from nearkin.selection import constants as fitted

_MOST_ROWS = 1000


class Likeness:
    """From 0 to 1 for the columns of a scaled matrix: the size of their correlation.

    Numbers are correlated where both are present. With levels, it is the differences between
    pairs of rows that are, which is about the square of that.
    """

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix[np.random.default_rng(0).permutation(len(matrix))[:_MOST_ROWS]]
        self._is_number = self._matrix < APART
        self._apart = difference(self._matrix, np.roll(self._matrix, 1, axis=0))
        self.to, self._by_pairs = cache(self._to), cache(self._correlate_pairs)

    def copies(self, column: int) -> list[int]:
        """The columns that say the same as this one, gaps included, in other units at most."""
        by_pairs = self._by_pairs(column)
        alike = (self.to(column) > fitted.COPY_LIKENESS) & (by_pairs > fitted.COPY_LIKENESS**2)
        return [int(other) for other in np.flatnonzero(alike) if other != column]

    def _to(self, column: int) -> Floats:
        both = self._is_number & self._is_number[:, [column]]
        by_pairs = self._by_pairs(column)
        by_values = _correlations(self._matrix, column, both)
        return np.where(both.sum(axis=0) > 2, np.abs(by_values), np.sqrt(by_pairs.clip(0)))

    def _correlate_pairs(self, column: int) -> Floats:
        return _correlations(self._apart, column, np.ones(self._apart.shape, bool))


def _correlations(matrix: Floats, column: int, counted: np.ndarray) -> Floats:
    sides = [np.where(counted, side, 0) for side in (matrix, matrix[:, [column]])]
    sizes = np.maximum(counted.sum(axis=0), 1)
    a, b = ((side - side.sum(axis=0) / sizes) * counted for side in sides)
    correlations: Floats = (a * b).sum(axis=0) / (np.sqrt((a**2).sum(0) * (b**2).sum(0)) + 1e-300)
    return correlations
