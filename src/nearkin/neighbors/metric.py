"""The distance between two rows, and the test of whether they are neighbours.

One float matrix holds numbers, categories and missing values. The last two are stored as *category
codes*: huge values that lie at least `CODE_SPACING` from each other and from every number. A
difference that large counts as 1, so no kernel needs to know what kind of column it is looking at.
This is the heterogeneous Euclidean-overlap metric (HEOM), but two missing values are equal.
"""

import math
from enum import IntEnum
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.errors import InputError, check_choice
from nearkin.neighbors import workers

MetricName = Literal["euclidean", "manhattan", "chebyshev"]

CODE_SPACING = 2.0**80
MISSING_CODE = 2 * CODE_SPACING
LARGEST_NUMBER = CODE_SPACING / 4
# Integer-valued data puts many pairs exactly on the radius; rounding must not decide them.
SLACK = 1 + 1e-9
ROUNDING = 2.0**-24  # the unit roundoff of float32
_CENTRE_SAMPLE, _CELLS_AT_ONCE = 11, 2**17


class Norm(IntEnum):
    EUCLIDEAN = 0
    MANHATTAN = 1
    CHEBYSHEV = 2

    @classmethod
    def named(cls, metric: str) -> "Norm":
        check_choice("metric", metric, [norm.name.lower() for norm in cls])
        return cls[metric.upper()]


class Ball(NamedTuple):
    """The neighbour test as kernels take it: a pair's reduced distance is at most `limit`.

    The reduced distance is the squared distance for the Euclidean norm, and the distance itself for
    the others. `radius` is the user's radius times `SLACK`, and `limit` is its reduced form.
    """

    norm: int
    radius: float
    limit: float

    @classmethod
    def of(cls, radius: float, metric: str) -> "Ball":
        if not isinstance(radius, Real) or not 0 <= radius < math.inf:
            raise InputError(f"The radius must be a finite number, 0 or more, not {radius!r}.")
        norm, radius = Norm.named(metric), min(float(radius) * SLACK, CODE_SPACING**2)
        return cls(int(norm), radius, radius * radius if norm == Norm.EUCLIDEAN else radius)


def category_indices(codes: Floats) -> Rows:
    """Map missing values to 0, and the categories 0, 1, ... of a raw column to 1, 2, ..."""
    return np.nan_to_num(codes + 1).astype(np.int64)


def decode_categories(values: Floats) -> Rows:
    """Map the category codes in a matrix to the indices that `category_indices` gives."""
    return np.rint(values / MISSING_CODE - 1).astype(np.int64)


def encode_categories(codes: Floats) -> Floats:
    """Map the categories 0, 1, ... to their category codes, and -1 to `MISSING_CODE`."""
    return (codes + 2) * MISSING_CODE


def coded_columns(matrix: Floats) -> Mask:
    """Flag the columns that hold a category or a missing value."""
    cells = matrix.ravel()
    parts = workers.map_blocks(lambda part: cells[part].max(), len(cells), _CELLS_AT_ONCE)
    if max(parts, default=0) < MISSING_CODE:
        return np.zeros(matrix.shape[1], np.bool_)
    is_coded: Mask = matrix.max(axis=0) >= MISSING_CODE
    return is_coded


def central_values(matrix: Floats, rows: Rows) -> Floats:
    """Return a number in each column to centre it on before rounding to float32.

    It is the median of a sample of `rows`. If that is a category code it is the sample's minimum,
    or 0 if the sample holds no number.
    """
    sample = matrix[rows[:: 1 + len(rows) // _CENTRE_SAMPLE]]
    sample.sort(axis=0)
    median, least = sample[len(sample) // 2], sample[0]
    return np.where(median < CODE_SPACING, median, np.where(least < CODE_SPACING, least, 0.0))


def difference(a: Floats, b: Floats) -> Floats:
    """Return the absolute differences, which are 1 where a category code meets another value."""
    diff = np.abs(a - b)
    return np.where(diff < CODE_SPACING, diff, 1.0)


def distance(a: Floats, b: Floats, norm: int) -> Floats:
    """Return the distances between matrix rows, which broadcast against each other."""
    order = (2, 1, np.inf)[norm]
    distances: Floats = np.linalg.norm(difference(a, b), ord=order, axis=-1)
    return distances
