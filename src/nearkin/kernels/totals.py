"""The metric of `data.metric` for kernels: a pair's total, built up one column at a time."""

from typing import Any

from nearkin.data.metric import APART, Ball, Floats, Norm
from nearkin.kernels.compiler import inline
from nearkin.kernels.lanes import Lanes, choose, spread


@inline
def extend(total: Any, apart: Any, norm: int) -> Any:
    """The total with one more column, in which the rows are `apart`. Numbers or lanes."""
    if norm == Norm.EUCLIDEAN:
        return total + apart * apart
    if norm == Norm.MANHATTAN:
        return total + apart
    return max(total, apart)


@inline
def pair_total(matrix: Floats, a: int, b: int, norm: int) -> float:
    total = 0.0
    for column in range(matrix.shape[1]):
        apart = abs(matrix[a, column] - matrix[b, column])
        total = extend(total, apart if apart < APART else 1.0, norm)
    return total


@inline
def from_value(total: Lanes, values: Lanes, value: float, ball: Ball) -> Lanes:
    """Extend each lane's total by its difference from one value."""
    apart = abs(values - value)
    if ball.reach >= 1:  # in a smaller ball, 1 is as far out of reach as APART
        apart = choose(apart < APART, apart, spread(1.0))
    return extend(total, apart, ball.norm)


@inline
def from_range(total: Lanes, values: Lanes, low: float, high: float, ball: Ball) -> Lanes:
    """Extend each lane's total by no more than its difference from any value in a range."""
    apart = abs(values - min(max(values, low), high))
    if ball.reach >= 1:
        # A range that holds a marker is within 1 of everything.
        apart = min(apart, 1.0) if high >= APART else choose(apart < APART, apart, spread(1.0))
    return extend(total, apart, ball.norm)
