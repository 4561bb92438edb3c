"""Upper bounds on the purity of neighbourhoods in one or two dimensions, from binned counts.

There a neighbourhood holds thousands of rows. As in binned kernel density estimation, each class is
counted in the cells of a grid, and the counts are convolved with a ball by FFT.
"""

import numpy as np

from nearkin.arrays import Codes, Floats, Mask
from nearkin.neighbors.metric import CODE_SPACING, Ball

_CELLS_PER_ROW, _MOST_CELLS, _LONGEST_SIDE = 4, 2**21, 2**13
_FEWEST_CELLS_IN_RADIUS = 3
_LEAST_WIDTH = 1e-100  # Below it, squared differences may underflow and make far rows neighbours.
_OFFSET_ERROR = 1.001  # in cells: two rows may lie anywhere in theirs, and are binned with rounding


def purity_bounds(columns: Floats, codes: Codes, ball: Ball) -> Floats:
    """Return for each row at least the share of its neighbours that have its class.

    `columns` is columns × rows. A bound is 1 where a grid would tell nothing.
    """
    bounds, is_numeric = np.ones(len(codes)), (columns < CODE_SPACING).all(axis=0)
    # Under a radius of 1, a row with a category code is no neighbour of a row without one.
    if is_numeric.all() or (is_numeric.any() and ball.radius < 1):
        bounds[is_numeric] = _on_grid(columns.compress(is_numeric, 1), codes[is_numeric], ball)
    return bounds


def _on_grid(columns: Floats, codes: Codes, ball: Ball) -> Floats:
    lows, highs = columns.min(axis=1, keepdims=True), columns.max(axis=1, keepdims=True)
    classes, cells = int(codes.max()) + 1, min(_CELLS_PER_ROW * len(codes), _MOST_CELLS)
    side = min(2 ** max(int(np.log2(cells / classes) / len(columns)), 2), _LONGEST_SIDE)
    # The convolution is circular, so a radius and two cells stay empty.
    width = ((highs - lows).max() + ball.radius) / (side - 3)
    if not _LEAST_WIDTH < width < ball.radius / _FEWEST_CELLS_IN_RADIUS:
        return np.ones(len(codes))
    grid, axes = (side,) * len(columns), range(1, 1 + len(columns))
    bins = ((columns - lows) / width).astype(np.int64)
    places = np.ravel_multi_index((codes, *bins), (classes, *grid))
    counts = np.bincount(places, minlength=classes * side ** len(columns)).reshape(-1, *grid)
    spectrum = np.fft.rfftn(counts, axes=axes)

    def count_within(error: float) -> Floats:
        kernel = np.fft.rfftn(_cells_in_ball(grid, ball.radius / width, ball.norm, error))
        return np.rint(np.fft.irfftn(spectrum * kernel, grid, axes))

    possible, certain = count_within(-_OFFSET_ERROR), count_within(_OFFSET_ERROR)
    own, enemies = possible.take(places), (certain.sum(axis=0) - certain).take(places)
    bounds: Floats = own / (own + enemies)
    return bounds


def _cells_in_ball(grid: tuple[int, ...], radius: float, norm: int, error: float) -> Mask:
    """Flag the cells within a radius of the first, with `error` added to each offset."""
    offsets = np.indices(grid)
    gaps = np.maximum(np.minimum(offsets, grid[0] - offsets) + error, 0)
    is_within: Mask = np.linalg.norm(gaps, ord=(2, 1, np.inf)[norm], axis=0) <= radius
    return is_within
