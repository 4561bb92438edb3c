"""The radius to use when none is given. docs/rough-sets.md has the rules and their scores."""

from typing import Literal

import numpy as np

from nearkin.data.metric import Codes, Floats, Rows
from nearkin.data.scaling import Scale, sample_rows
from nearkin.kernels.nearest import nearest
from nearkin.kernels.tree import build_tree
from nearkin.kernels.workers import Workers

Purpose = Literal["neighbourhoods", "reduct"]
PROBES = 1000
TYPICAL_NEIGHBOURS = 10
_LARGEST_SCALED = 0.5  # so that a reduct never lets nominal levels mix


def choose_radius(
    purpose: Purpose,
    matrix: Floats,
    rows: Rows,
    codes: Codes | None,
    norm: int,
    scale: Scale,
    workers: Workers,
    random_state: int,
) -> float:
    """A radius for some rows of a matrix. A reduct's needs their classes."""
    probes = rows[sample_rows(len(rows), PROBES, random_state)]
    tree = build_tree(matrix, workers, rows, codes)
    if purpose == "reduct" and codes is not None:
        margins = nearest(tree, matrix[probes], 1, norm, workers, unlike=codes[probes])[1]
        return radius_from_margins(margins, scale)
    k = min(TYPICAL_NEIGHBOURS + 1, len(rows))  # a row finds itself first
    return radius_from_neighbours(nearest(tree, matrix[probes], k, norm, workers)[1])


def radius_from_margins(margins: Floats, scale: Scale) -> float:
    """From the probes' distances to their nearest row of another class.

    Well inside the gap between classes, so that a few columns can keep them that far apart.
    """
    margins = margins[(margins > 0) & np.isfinite(margins)]
    radius = float(np.quantile(margins, 0.1)) / 3 if len(margins) else 0.0
    return _two_digits(min(radius, _LARGEST_SCALED) if scale else radius)


def radius_from_neighbours(distances: Floats) -> float:
    """From the probes' distances to their nearest rows, in rising order."""
    reaches = distances[:, -1][distances[:, -1] > 0]  # heaps of duplicates say nothing of scale
    return _two_digits(float(np.median(reaches))) if len(reaches) else 0.0


def radius_notice(radius: float) -> str:
    return f"No radius was given, so {radius:g} was chosen."


def _two_digits(radius: float) -> float:
    """So that the radius as reported repeats the result."""
    return float(f"{radius:.2g}")
