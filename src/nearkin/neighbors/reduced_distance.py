"""The metric of `neighbors.metric` for kernels, accumulated one column at a time.

As in scikit-learn's trees, `rdist` is the *reduced distance*: the squared distance for the
Euclidean norm, and the distance itself for the others. It orders pairs as the distance does. Every
exact one is summed in column order, so that all searches agree to the bit.
"""

from typing import Any

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.compiler import inline, reordered
from nearkin.neighbors.metric import CODE_SPACING, Ball, Norm
from nearkin.neighbors.simd import WIDTH, Lanes, choose, first_lanes, load_some, store


@inline
def add_column(rdist: Any, diff: Any, norm: int) -> Any:
    """Add a column with the absolute difference `diff`. It takes numbers or SIMD vectors."""
    if norm == Norm.EUCLIDEAN:
        return rdist + diff * diff
    if norm == Norm.MANHATTAN:
        return rdist + diff
    return max(rdist, diff)


@inline
def pair_rdist(points: Floats, a: int, matrix: Floats, b: int, norm: int) -> float:
    """Return the reduced distance between point `a` and row `b` of a matrix."""
    rdist = 0.0
    for column in range(matrix.shape[1]):
        rdist = add_column(rdist, _difference(points[a, column], matrix[b, column]), norm)
    return rdist


@inline
def rdist_on(a: Floats, b: Floats, columns: Rows, norm: int) -> float:
    """Return the reduced distance between two rows on some of their columns."""
    rdist = 0.0
    for column in columns:
        rdist = add_column(rdist, _difference(a[column], b[column]), norm)
    return rdist


@reordered
def estimated_rdist(a: Floats, b: Floats) -> float:
    """Return a lower bound on the squared distance, which is within rounding of it and quicker."""
    rdist = 0.0
    for column in range(len(a)):
        rdist += _difference(a[column], b[column]) ** 2
    return rdist * (1 - len(a) * 2.0**-50)


@inline
def four_rdists(point: Floats, matrix: Floats, rows: Any, norm: int, terms: Floats) -> Any:
    """Return the reduced distances from a point to four rows. `terms` is four lines of scratch."""
    for k in range(4):
        values, own = matrix[rows[k]], terms[k]
        for at in range(0, len(point), WIDTH):
            lanes = first_lanes(len(point) - at)
            diff = capped(abs(load_some(values, at, lanes) - load_some(point, at, lanes)))
            store(own, at, diff * diff if norm == Norm.EUCLIDEAN else diff)
    # Four independent sums hide the latency of each addition.
    a = b = c = d = 0.0
    plus = Norm.CHEBYSHEV.value if norm == Norm.CHEBYSHEV else Norm.MANHATTAN.value
    for column in range(len(point)):
        a, b = add_column(a, terms[0, column], plus), add_column(b, terms[1, column], plus)
        c, d = add_column(c, terms[2, column], plus), add_column(d, terms[3, column], plus)
    return a, b, c, d


@inline
def _difference(a: float, b: float) -> float:
    diff = abs(a - b)
    return diff if diff < CODE_SPACING else 1.0


@inline
def capped(diff: Lanes) -> Lanes:
    """Return absolute differences with 1 in the lanes where a category code met another value."""
    return choose(diff < CODE_SPACING, diff, 1.0)


@inline
def is_usual(ball: Ball) -> bool:
    """Tell whether plain squares will do. Under a radius of 1, a huge difference is as far as 1."""
    return ball.radius < 1 and ball.norm == Norm.EUCLIDEAN


@inline
def add_difference(rdist: Lanes, values: Lanes, value: float, ball: Ball) -> Lanes:
    """Add to each lane's reduced distance its difference from one value."""
    if is_usual(ball):  # It gets its own loop.
        return rdist + (values - value) * (values - value)
    diff = abs(values - value)
    return add_column(rdist, capped(diff) if ball.radius >= 1 else diff, ball.norm)


@inline
def add_range_distance(rdist: Lanes, values: Lanes, low: float, high: float, ball: Ball) -> Lanes:
    """Add to each lane a lower bound on its difference from any value from `low` to `high`."""
    diff = abs(values - min(max(values, low), high))
    if ball.radius >= 1:  # A range that holds a category code is within 1 of everything.
        diff = min(diff, 1.0) if high >= CODE_SPACING else capped(diff)
    return add_column(rdist, diff, ball.norm)
