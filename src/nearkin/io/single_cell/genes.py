"""Matrices of cells × genes: log-normalisation, and the choice of highly variable genes.

A matrix stays sparse. Only the genes that are columns of the table ever become dense.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl
from scipy.sparse import csr_array

from nearkin.arrays import slices

Indices = npt.NDArray[np.int64]
COUNTS_PER_CELL = 10_000
FEWEST_GENES, MOST_GENES = 300, 1_000
_LEAST_Z_SCORE = 3  # among the genes with a similar mean
_BINS = 20
_OVERDISPERSION = 0.25  # variance / mean², in deep counts of one cell type
_LARGEST_LOG = 30  # A matrix with a larger value is taken not to hold logarithms.
_VALUES_AT_ONCE, _CELLS_AT_ONCE = 4_000_000, 1_000


@dataclass(frozen=True, eq=False)
class Genes:
    """Some columns of a sparse matrix of cells × genes.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array
        The whole matrix.
    positions : dict of str to int
        The column of each gene that is included.
    """

    matrix: csr_array
    positions: dict[str, int]

    def columns(self, names: Sequence[str]) -> list[pl.Series]:
        """Return these genes as dense columns."""
        dense = self.matrix_of(names).toarray(order="F")
        return [pl.Series(name, dense[:, n], nan_to_null=True) for n, name in enumerate(names)]

    def matrix_of(self, names: Sequence[str]) -> csr_array:
        """Return these genes as a sparse matrix."""
        return self.matrix[:, [self.positions[name] for name in names]]

    def without(self, names: Iterable[str]) -> "Genes":
        """Return the other genes, on the same matrix."""
        gone = set(names)
        return Genes(self.matrix, {n: at for n, at in self.positions.items() if n not in gone})

    def most_variable(self, count: int, left_out: Container[object] = ()) -> list[str]:
        """Return at most `count` genes, in the matrix's order. Of a scaled matrix, return all."""
        names = [name for name in self.positions if name not in left_out]
        if is_scaled(self.matrix):  # Every gene varies alike.
            return names
        scores = self.variability[[self.positions[name] for name in names]]
        best = np.sort(np.argsort(-scores, kind="stable")[:count])
        return [names[place] for place in best if scores[place] > -np.inf]

    def highly_variable(self) -> list[str]:
        """Return the genes to be columns: those with a `variability` over 3, within bounds."""
        count = np.count_nonzero(self.variability > _LEAST_Z_SCORE)
        return self.most_variable(min(max(int(count), FEWEST_GENES), MOST_GENES))

    @cached_property
    def variability(self) -> Any:
        """For each column of the matrix, a z-score of its variance; minus infinity if constant.

        A gene's excess is log(variance / expected), where counting noise is negative binomial:
        expected = median(variance / mean) * mean + 0.25 * mean². The excess becomes a robust
        z-score within 20 bins of the mean.
        """
        means, variances = _moments(self.matrix)
        scores, varying = np.full(len(means), -np.inf), (variances > 0) & (means > 0)
        if np.count_nonzero(varying) < _BINS:
            return np.where(varying, 0, scores)
        means, variances = means[varying], variances[varying]
        expected = np.median(variances / means) * means + _OVERDISPERSION * means**2
        excess = np.log(variances / expected)
        for in_bin in np.array_split(np.argsort(means, kind="stable"), _BINS):
            median = np.median(excess[in_bin])
            mad = max(1.48 * np.median(np.abs(excess[in_bin] - median)), 0.01)
            # Marker genes may fill a bin, so a median above the expected variance stays in.
            excess[in_bin] = (excess[in_bin] - min(median, 0)) / mad
        scores[varying] = excess
        return scores

    def common_in(self, groups: Sequence[Indices], share: float) -> tuple[list[str], list[Any]]:
        """Return the genes detected in `share` of any group's rows, and each group's values."""
        width, shares = self.matrix.shape[1], list[Any]()
        for rows in groups:
            blocks = (self.matrix[rows[part]] for part in slices(len(rows), _CELLS_AT_ONCE))
            shares.append(sum(np.bincount(b.indices, minlength=width) for b in blocks) / len(rows))
        is_common = np.max(shares, axis=0) >= share
        common = {name: place for name, place in self.positions.items() if is_common[place]}
        values = [np.empty((len(rows), len(common)), self.matrix.dtype, "F") for rows in groups]
        for rows, dense in zip(groups, values, strict=True):
            for part in slices(len(rows), _CELLS_AT_ONCE):
                dense[part] = self.matrix[rows[part]][:, list(common.values())].toarray()
        return list(common), values


def are_counts(matrix: csr_array) -> bool:
    """Tell whether all values are non-negative integers. Only 0 and 1 would be flags."""
    is_whole = all(((v == np.rint(v)) & (v >= 0)).all() for _, _, v in _row_blocks(matrix))
    return is_whole and bool(matrix.data.max(initial=0) > 1)


def log_normalise(counts: csr_array) -> csr_array:
    """Return log(1 + counts per 10,000). It depends on no other cell, so it holds for new ones."""
    totals, lengths = counts.sum(axis=1, dtype=np.float64), np.diff(counts.indptr)
    factors = (COUNTS_PER_CELL / np.maximum(totals, 1)).astype(np.float32)
    values = np.empty(counts.nnz, np.float32)
    for rows, stored, block in _row_blocks(counts):
        values[stored] = np.log1p(block.astype(np.float32) * factors[rows].repeat(lengths[rows]))
    return csr_array((values, counts.indices, counts.indptr), counts.shape)


def is_scaled(matrix: csr_array) -> bool:
    """Tell a matrix of z-scores by its negative values."""
    return bool(np.fmin.reduce(matrix.data, initial=0) < 0)


def _moments(matrix: csr_array) -> tuple[Any, Any]:
    """Each gene's mean and variance, with any logarithm undone."""
    height, width = matrix.shape
    is_logged = np.fmax.reduce(matrix.data, initial=0) < _LARGEST_LOG
    sums, squares = np.zeros((2, width))
    for _, stored, block in _row_blocks(matrix):
        block = np.nan_to_num(block.astype(np.float64), posinf=0)
        block = np.expm1(block) if is_logged else block
        sums += np.bincount(matrix.indices[stored], block, width)
        squares += np.bincount(matrix.indices[stored], block * block, width)
    return sums / height, squares / height - (sums / height) ** 2


def _row_blocks(matrix: csr_array) -> Iterator[tuple[slice, slice, Any]]:
    """Yield blocks of rows: the rows, their slice of the stored values, and those values."""
    starts, height = matrix.indptr, matrix.shape[0]
    cuts = starts.searchsorted(np.arange(_VALUES_AT_ONCE, matrix.nnz, _VALUES_AT_ONCE))
    for first, stop in pairwise([0, *cuts.tolist(), height]):
        stored = slice(starts[first], starts[stop])
        yield slice(first, stop), stored, matrix.data[stored]
