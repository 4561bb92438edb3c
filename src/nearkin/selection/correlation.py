"""Correlations between mixed columns, which show copies and possible stand-ins."""

from functools import cache

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.metric import CODE_SPACING, difference
from nearkin.selection import constants as fitted

_MOST_ROWS = 1000


class ColumnCorrelation:
    """The absolute Pearson correlation between the columns of a scaled matrix.

    Numeric columns are correlated on the rows where both have a value. Where one is nominal, the
    differences within random pairs of rows are correlated instead. That is about the square of the
    correlation of the values, so its root is taken.
    """

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix[np.random.default_rng(0).permutation(len(matrix))[:_MOST_ROWS]]
        self._is_number = self._matrix < CODE_SPACING
        differences = difference(self._matrix, np.roll(self._matrix, 1, axis=0))
        differences -= differences.mean(axis=0)
        norms = np.linalg.norm(differences, axis=0)[:, None] + 1e-300
        self._differences = np.ascontiguousarray(differences.T) / norms
        self.to, self._copies_of = cache(self._to), cache(self._find_copies)

    def copies(self, columns: list[int]) -> list[int]:
        """The columns that equal one of these up to a rescaling, missing values included."""
        return [copy for column in columns for copy in self._copies_of(column)]

    def _find_copies(self, column: int) -> list[int]:
        alike = np.flatnonzero(self._by_pairs(column) > fitted.COPY_CORRELATION**2)
        if len(others := alike[alike != column]):
            others = others[self._to(column, others) > fitted.COPY_CORRELATION]
        return [int(other) for other in others]

    def _to(self, column: int, others: Rows | slice = slice(None)) -> Floats:
        both = self._is_number[:, others] & self._is_number[:, [column]]
        a, b = _centred(self._matrix[:, others], both), _centred(self._matrix[:, [column]], both)
        by_values: Floats = (a * b).sum(axis=0) / (np.sqrt((a**2).sum(0) * (b**2).sum(0)) + 1e-300)
        by_pairs = np.sqrt(self._by_pairs(column)[others].clip(0))
        return np.where(both.sum(axis=0) > 2, np.abs(by_values), by_pairs)

    def _by_pairs(self, column: int) -> Floats:
        correlations: Floats = np.einsum("ij,j", self._differences, self._differences[column])
        return correlations


def _centred(values: Floats, counted: Mask) -> Floats:
    """Each `counted` value less the mean of those in its column, and 0 for the others."""
    means = np.where(counted, values, 0).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
    centred: Floats = (values - means) * counted
    return centred
