"""Rows that lie farther from their entity's usual value than the other rows' scatter allows.

A raw amount may have a tail of any weight, but a residual should not. The null hypothesis is a
Laplace distribution of the residuals, or of their logs if they are ratios, with the scale that
their scatter gives. A group is the most rows, from one end, of which it explains only a small
share, as in the Benjamini–Hochberg procedure.
"""

import numpy as np

from nearkin.arrays import Floats
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.tails import Stretch
from nearkin.schema.dataset import Dataset

# Amounts near zero are common, so a small multiple of the usual is no surprise.
_SIGNS = {"multiple": [1], "quotient": [1, -1], "difference": [1, -1]}


def residual_stretches(data: Dataset, most_rows: float) -> list[Stretch]:
    """Return the groups at the ends of all columns of residuals."""
    found = []
    for place, column in enumerate(data.columns):
        if column.derived not in _SIGNS:
            continue
        is_ratio, values = column.derived != "difference", data.features.values[:, place]
        values = np.sort(values[values > (0 if is_ratio else -np.inf)])
        residuals = np.log(values) if is_ratio else values
        scale = max(column.scatter / np.log(2), fitted.LEAST_LOG_SCALE if is_ratio else 0.0)
        for sign in _SIGNS[column.derived]:
            size, evidence = _beyond(sign * residuals[::-sign], scale, most_rows)
            if size:
                low, high = sorted(values[::-sign][[0, size - 1]].tolist())
                found.append(Stretch(place, low, high, evidence))
    return found


def _beyond(falling: Floats, scale: float, most_rows: float) -> tuple[int, float]:
    """How many residuals form a group, and by what log ratio their median is rarer than need be."""
    outer = falling[: int(most_rows)]
    ranks = np.arange(1, len(outer) + 1)
    limits = scale * np.log(len(falling) / 2 / (fitted.FALSE_DISCOVERY_RATE * ranks))
    size = int(ranks[outer > limits].max(initial=0))
    if size < fitted.FEWEST_MEMBERS or not scale:
        return 0, 0.0
    return size, float((outer[size // 2] - limits[size - 1]) / scale)
