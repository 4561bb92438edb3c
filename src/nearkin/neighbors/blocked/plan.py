"""How blocked brute force will round a table's rows, and the error that this causes.

docs/engine.md derives the error bounds, in which a row's *size* is its reduced distance to the
centre, or its Manhattan distance under the Chebyshev norm.
"""

import math
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.neighbors.blocked.byte_products import HAS_BYTE_PRODUCTS
from nearkin.neighbors.metric import ROUNDING, Norm, central_values, difference, distance

LEAST_SIZE, MOST_SQUARES = 1e-30, 1e30
_SAMPLE, _RESOLUTION = 16, 10
_QUANTIZED_WIDTHS = range(24, 2**17)  # Fewer columns gain nothing, and more could overflow a sum.


class PackingPlan(NamedTuple):
    """The centred float32 coordinates that rows are packed in, and the error that they cause.

    Attributes
    ----------
    columns, numeric
        The matrix columns in packed order. The first `numeric` of them hold no category code.
    is_all_columns
        Whether they are all the matrix's columns, in their own order.
    centre, norm
        What is subtracted from each packed column, and the norm.
    error
        A reduced distance is off by at most this share of the sum of the two rows' sizes.
    unresolved
        The estimated share of pairs that are so close that their bounds will say little.
    sampled_rdists
        The reduced distances in a sample of pairs, in rising order.
    is_quantized
        Whether the numeric columns are rounded further, to 8-bit integers.
    has_boxes
        Whether near rows follow each other, so that a panel's bounding box is worth a test.
    """

    columns: Rows
    numeric: int
    is_all_columns: bool
    centre: Floats
    norm: int
    error: float
    unresolved: float
    sampled_rdists: Floats
    is_quantized: bool
    has_boxes: bool = False

    @classmethod
    def of(
        cls, matrix: Floats, rows: Rows, columns: Rows, is_coded: Mask, norm: int
    ) -> "PackingPlan":
        """Centre `columns` on some `rows`. `is_coded` has a flag for every matrix column."""
        columns = columns[np.argsort(is_coded[columns], kind="stable")]
        sample = matrix[rows[np.arange(_SAMPLE) * len(rows) // _SAMPLE]].take(columns, axis=1)
        centre = central_values(matrix, rows)[columns]
        roundings = 32 if norm == Norm.CHEBYSHEV else 32 + 3 * len(columns)
        error = math.expm1(roundings * ROUNDING)
        rdists, sizes = _sample_pairs(sample, centre, norm)
        numeric = len(columns) - count(is_coded[columns])
        return cls(
            columns=columns,
            numeric=numeric,
            is_all_columns=np.array_equal(columns, np.arange(matrix.shape[1])),
            centre=centre,
            norm=int(norm),
            error=error,
            unresolved=count(rdists < _RESOLUTION * error * sizes) / len(rdists),
            sampled_rdists=np.sort(rdists),
            is_quantized=bool(norm == Norm.EUCLIDEAN and can_quantize(numeric)),
        )


def can_quantize(width: int) -> bool:
    return HAS_BYTE_PRODUCTS and width in _QUANTIZED_WIDTHS


def _sample_pairs(sample: Floats, centre: Floats, norm: int) -> tuple[Floats, Floats]:
    """Pair each sampled row with two others. Return the reduced distances and summed sizes."""
    to_centre, is_euclidean = difference(sample, centre), norm == Norm.EUCLIDEAN
    squares = (to_centre**2).sum(axis=1)
    sizes = (squares if is_euclidean else to_centre.sum(axis=1)) + LEAST_SIZE
    sizes[squares > MOST_SQUARES] = np.inf
    a = np.arange(_SAMPLE)
    b = (a + np.array([[1], [1 + _SAMPLE // 3]])) % _SAMPLE
    distances = distance(sample, sample[b], norm).ravel()
    return distances**2 if is_euclidean else distances, (sizes + sizes[b]).ravel()
