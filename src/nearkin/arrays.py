"""Names for the NumPy arrays that every layer passes around, and a few small steps on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]  # positions of rows, or counts
Mask = NDArray[np.bool_]
Codes = NDArray[np.int32]  # classes


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def slices(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of `size` items, or of one if `size` is less."""
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, total, size)]


def first_occurrences(values: NDArray[Any]) -> Rows:
    """The rising positions at which each distinct value first occurs."""
    return np.sort(np.unique(values, return_index=True)[1])


def commonest(values: NDArray[Any], weights: Floats | None = None) -> NDArray[Any]:
    """The distinct values by falling count, or total weight, and the lowest first on a tie."""
    distinct, places = np.unique(values, return_inverse=True)
    return distinct[np.argsort(-np.bincount(places, weights), kind="stable")]


def mid_ranks(values: Floats, among: Floats) -> Floats:
    """For each value, how many of `among` lie below it, with half of those that equal it.

    `scipy.stats.rankdata` would do for some uses, but takes longer to import than most jobs run.
    """
    order, ranks = values.argsort(), np.empty(len(values))  # Rising values are found faster.
    ordered, rising = np.sort(among), values[order]
    ranks[order] = (ordered.searchsorted(rising) + ordered.searchsorted(rising, "right")) / 2
    return ranks


def quantiles(ordered: Floats, shares: list[float]) -> Floats:
    """Shares × lines: values that occur in sorted lines, with their missing values left out."""
    present = np.count_nonzero(ordered == ordered, axis=1)
    places = np.rint(np.outer(shares, (present - 1).clip(min=0))).astype(np.int64)
    return ordered[np.arange(len(ordered)), places]


def components_of(links: Any) -> Rows:
    """Number the connected components of a dense or sparse matrix of links."""
    from scipy.sparse.csgraph import connected_components  # Few jobs pay for this import.

    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def unit_rows(rows: Floats) -> Floats:
    """Return each row's direction. A row of zeros stays as it is."""
    directions: Floats = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    return directions
