"""A continuous target: whether a label is one, and its values in the forms that jobs need."""

from typing import Literal, NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows, mid_ranks
from nearkin.errors import InputError

Task = Literal["auto", "classification", "regression"]
_FEW_CLASSES, _MOST_CODES = 20, 100
_SMOOTH, _TAIL_ROWS = 0.5, 3  # a histogram's autocorrelation; the rows of its rarest value
_QUINTILES, _FAR = 5, 3
_CENTRE, _OUTLIER_SPANS = 0.95, 3  # an outlier lies this many spans beyond the central share


class NumericLabel(NamedTuple):
    """A partition's label, if it is made of numbers."""

    least_values: Floats  # distinct, and enough to tell whether they are many
    sizes: Rows  # of those values
    has_fractions: bool
    is_finite: bool
    height: int

    @classmethod
    def of(cls, targets: Floats | None) -> "NumericLabel | None":
        if targets is None:
            return None
        values, sizes = np.unique(targets[~np.isnan(targets)], return_counts=True)
        has_fractions, is_finite = (values != np.rint(values)).any(), np.isfinite(values).all()
        least = slice(_MOST_CODES + 1)
        return cls(values[least], sizes[least], bool(has_fractions), bool(is_finite), len(targets))


def too_many_for_classes(count: int, has_fractions: bool, rows: int) -> bool:
    """Whether so many different numbers can only be a measurement."""
    few = min(_FEW_CLASSES, max(3, rows / 2)) if has_fractions else max(_FEW_CLASSES, rows / 5)
    return count > few


def is_continuous(summaries: list[NumericLabel | None], task: Task) -> tuple[bool, list[str]]:
    """Whether to take the label as a continuous target, and a notice if numbers left that open."""
    seen = [summary for summary in summaries if summary]
    if len(seen) < len(summaries):
        if task == "regression":
            raise InputError("A regression needs numbers, but the label holds words or codes.")
        return False, []
    least = np.concatenate([summary.least_values for summary in seen])
    values, places = np.unique(least, return_inverse=True)
    sizes = np.bincount(places, np.concatenate([summary.sizes for summary in seen]))
    count, has_fractions = len(values), any(summary.has_fractions for summary in seen)
    is_many = too_many_for_classes(count, has_fractions, sum(summary.height for summary in seen))
    if task == "auto" and not is_many and (count <= _FEW_CLASSES or _are_codes(values, sizes)):
        way = '--task regression or task="regression" takes them as amounts'
        notice = f"Took the label's {count:,} numbers as classes; {way}."
        return False, [notice] if count > 2 else []
    if not all(summary.is_finite for summary in seen):
        raise InputError("The label holds an infinity. Leave out those rows, or empty the cells.")
    way = '--task classification or task="classification" takes its numbers as classes'
    return True, [f"Took the label as continuous; {way}."] if task == "auto" else []


def _are_codes(values: Floats, sizes: np.ndarray) -> bool:
    """Whether dozens of whole numbers stand for classes.

    Codes are numbered nearly without holes, and prices are not. A class's size says nothing of the
    next code's, whereas the histogram of a count is smooth, and tails off.
    """
    if len(values) > _MOST_CODES or np.ptp(values) > 2 * len(values):
        return False
    heights = np.sqrt(np.bincount((values - values[0]).astype(np.int64), sizes))
    heights -= heights.mean()
    is_smooth = heights[1:] @ heights[:-1] > _SMOOTH * (heights @ heights)
    return not (is_smooth and sizes.min() <= _TAIL_ROWS)


def are_continuous(targets: np.ndarray) -> bool:
    """Sampled targets are floats if they are continuous, and integers if they are classes."""
    return targets.dtype.kind == "f"


def classes_of(targets: np.ndarray) -> Codes:
    """The rows of a continuous target are all of one class."""
    return np.zeros(len(targets), np.int32) if are_continuous(targets) else targets


def clipped_z_scores(targets: Floats) -> Floats:
    """Standardised within Tukey's far fences, so that no tail outweighs the bulk.

    If half of them are one value, there are no fences, and ranks serve.
    """
    low, high = np.quantile(targets, [0.25, 0.75])
    if low < high:
        return standardised(targets.clip(low - _FAR * (high - low), high + _FAR * (high - low)))
    return standardised(mid_ranks(targets, targets))


def standardised(targets: Floats) -> Floats:
    """With a mean of 0 and a variance of 1."""
    centred = targets - targets.mean()
    centred /= np.abs(centred).max() or 1  # or the squares could overflow
    standard: Floats = centred / (centred.std() or 1)
    return standard


def winsorised(targets: Floats) -> Floats:
    """With extreme outliers, such as a missed decimal point, moved to the nearest of the others."""
    low, high = np.quantile(targets, [(1 - _CENTRE) / 2, (1 + _CENTRE) / 2], method="nearest")
    reach = _OUTLIER_SPANS * (high - low) or np.inf
    others = targets[(low - reach <= targets) & (targets <= high + reach)]
    return targets.clip(others.min(), others.max())


def quantile_classes(targets: Floats, count: int = _QUINTILES) -> Codes:
    """Classes from 0 up, of about the same size as far as ties allow."""
    edges = np.quantile(targets, np.arange(1, count) / count, method="lower")
    if edges[0] == targets.max():  # Most rows have the highest value.
        edges = targets[targets < edges[0]].max(initial=-np.inf, keepdims=True)
    return np.unique(edges.searchsorted(targets), return_inverse=True)[1].astype(np.int32)
