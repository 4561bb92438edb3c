"""Brute-force Euclidean distances under column weights, which change too often for a tree.

They are taken in float32, since they order the rows of a search and decide nothing exact.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.metric import Norm
from nearkin.neighbors.reduced_distance import capped
from nearkin.neighbors.simd import (
    WIDTH,
    Singles,
    add_product,
    count_lanes,
    first_lanes,
    load,
    load_some,
    lowest_lane,
    spread,
    store,
    store_some,
)
from nearkin.neighbors.top_k import TopK, insert

_CELLS_AT_ONCE, _PAIRS_AT_ONCE = 65_536, 100_000
_INFINITY = np.float32(np.inf)


class Tiles(NamedTuple):
    """A matrix in tiles of `WIDTH` rows, each stored column by column."""

    cells: Singles
    rows: int
    width: int


def tile(matrix: Floats) -> Tiles:
    return tile_blocks(matrix.__getitem__, *matrix.shape)


def tile_blocks(block: Callable[[slice], Floats], rows: int, width: int) -> Tiles:
    """Tile the matrix whose rows `block(part)` makes, without ever holding it twice."""
    cells = np.empty((-(-rows // WIDTH), width, WIDTH), np.float32)

    def fill(tiles: slice) -> None:
        values = block(slice(tiles.start * WIDTH, tiles.stop * WIDTH))
        if len(values) % WIDTH:
            values = np.pad(values, [(0, -len(values) % WIDTH), (0, 0)])
        cells[tiles] = values.reshape(-1, WIDTH, width).transpose(0, 2, 1)

    workers.map_blocks(fill, len(cells), _CELLS_AT_ONCE // (width * WIDTH))
    return Tiles(cells.ravel(), rows, width)


def distances(tiles: Tiles, points: Floats, weights: Floats) -> Floats:
    """Return the points × rows distances, sqrt(sum(weights * difference**2))."""
    return np.sqrt(squared_distances(tiles, points, weights), dtype=np.float64)


def squared_distances(tiles: Tiles, points: Floats, weights: Floats) -> Singles:
    points, rdists = _singles(points), np.empty((len(points), tiles.rows), np.float32)
    add = partial(_all_rdists, tiles, points, _singles(weights), rdists.ravel())
    workers.run(add, -(-tiles.rows // WIDTH), first=8)
    return rdists


def smallest(values: Floats, k: int) -> tuple[Rows, Floats]:
    """Return the positions of the `k` smallest values, ties to the lowest, and those values."""
    k = min(k, len(values))
    limit = np.partition(values, k - 1)[k - 1]
    under = np.flatnonzero(values < limit)
    under = under[np.argsort(values[under], kind="stable")]
    positions = np.concatenate([under, np.flatnonzero(values == limit)[: k - len(under)]])
    return positions, values[positions]


def few_nearest(tiles: Tiles, points: Floats, weights: Floats, k: int) -> tuple[Rows, Floats]:
    """Return each point's `k` nearest rows and their distances, for a small `k`."""
    points, weights, best = _singles(points), _singles(weights), TopK.empty(len(points), k)

    def look_up(part: slice) -> None:
        rdists = np.empty((len(points[part]), tiles.rows), np.float32)
        _all_rdists(tiles, points[part], weights, rdists.ravel(), 0, -(-tiles.rows // WIDTH))
        keep_smallest(rdists, best.at(part))

    workers.map_blocks(look_up, len(points), _PAIRS_AT_ONCE // tiles.rows)
    return best.finished(Norm.EUCLIDEAN)


def keep_smallest(rdists: Singles, best: TopK) -> None:
    """Fill the empty lists `best` from points × rows reduced distances."""
    minima = np.empty(WIDTH * (1 + 2 * best.rows.shape[1] // WIDTH), np.float32)
    _keep_smallest(rdists.ravel(), rdists.shape[1], best, minima)


def _singles(values: Floats) -> Any:
    return np.array(values, np.float32, order="C")


@lean_kernel
def _all_rdists(
    tiles: Tiles, points: Singles, weights: Singles, rdists: Singles, first: int, last: int
) -> None:
    for start in range(first * WIDTH, last * WIDTH, WIDTH):
        for p in range(len(points)):
            rdist = spread(np.float32(0))
            for column in range(tiles.width):
                cells = load(tiles.cells, start * tiles.width + column * WIDTH)
                diff = capped(abs(cells - points[p, column]))
                rdist = add_product(rdist, diff * diff, weights[column])
            store_some(rdists, p * tiles.rows + start, first_lanes(tiles.rows - start), rdist)


@lean_kernel
def _keep_smallest(rdists: Singles, rows: int, best: TopK, minima: Singles) -> None:
    for p in range(len(best.rows)):
        own = rdists[p * rows : (p + 1) * rows]
        bound = _bound_on_smallest(own, best.rows.shape[1], minima)
        for start in range(0, rows, WIDTH):
            lanes = first_lanes(rows - start)
            lanes &= load_some(own, start, lanes) <= bound
            while lanes:
                row = start + lowest_lane(lanes)
                lanes &= lanes - 1
                insert(best, p, row, own[row])


@inline
def _bound_on_smallest(values: Singles, k: int, minima: Singles) -> Any:
    """Return an upper bound on the k-th smallest value, which spares most insertions.

    The values are dealt into `len(minima)` groups, and the bound is the k-th smallest minimum.
    """
    for group in range(0, len(minima), WIDTH):
        least = spread(_INFINITY)
        for start in range(group, len(values) - WIDTH + 1, len(minima)):
            least = min(least, load(values, start))
        store(minima, group, least)
    bound = _INFINITY
    for minimum in minima:
        within = 0
        for group in range(0, len(minima), WIDTH):
            within += count_lanes(load(minima, group) <= minimum)
        bound = min(bound, minimum if within >= k else _INFINITY)
    return bound
