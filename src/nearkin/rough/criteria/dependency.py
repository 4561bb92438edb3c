"""The share of rows in the positive region, also at a variable precision (Ziarko, 1993).

At a precision of 1 a reduct needs only to know whether a row has a conflict, so it is searched for
by `rough.greedy.LocalGreedyState`, which is much quicker.
"""

from functools import partial

from nearkin.arrays import Mask
from nearkin.neighbors.neighbourhoods import Neighbourhoods
from nearkin.rough.criteria import Criterion

ROUNDING = 1e-9


def are_positive(precision: float, near: Neighbourhoods) -> Mask:
    """|N(x) ∩ class(x)| / |N(x)| ≥ precision, where N(x) is the neighbourhood of x."""
    return near.purities >= precision - ROUNDING


def at_precision(precision: float) -> Criterion:
    rows = "with no row of another class"
    if precision < 1:
        rows = f"whose own class has {100 * precision:g}% or more of the rows"
    meaning = f"Dependency is the share of rows {rows} within the radius."
    return Criterion(
        "dependency", meaning, partial(are_positive, precision), rises_with_purity=True
    )


CRITERION = at_precision(1.0)
