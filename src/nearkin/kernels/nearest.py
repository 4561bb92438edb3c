"""Exact look-ups in a tree, one point at a time: the nearest rows, or all rows within reach."""

import numpy as np

from nearkin.data.metric import APART, Ball, Codes, Floats, Norm, Rows
from nearkin.kernels.compiler import inline, kernel
from nearkin.kernels.lanes import (
    WIDTH,
    Lanes,
    count_lanes,
    first_lanes,
    load,
    lowest_lane,
    spread,
    store,
)
from nearkin.kernels.totals import extend, from_value
from nearkin.kernels.tree import MIXED, Tree, leaf_count
from nearkin.kernels.workers import Workers

_NO_CLASS = MIXED - 1
_NO_ROW = np.iinfo(np.int64).max


def nearest(
    tree: Tree, points: Floats, k: int, norm: int, workers: Workers, unlike: Codes | None = None
) -> tuple[Rows, Floats]:
    """Each point's `k` nearest rows and their distances, nearest first, ties to the lowest row.

    With `unlike`, a point sees only rows whose class is not the one given for it. Where rows run
    out, the row is -1 and the distance infinite. A point that is in the tree finds itself.
    """
    points = np.ascontiguousarray(points)
    classes = np.full(len(points), _NO_CLASS, np.int32) if unlike is None else unlike
    rows, totals = np.full((len(points), k), _NO_ROW), np.full((len(points), k), np.inf)
    everywhere, lowest = Ball(int(norm), np.inf, np.inf), _lowest_rows(tree)

    def look_up(start: int, stop: int) -> None:
        part = slice(start, stop)
        _nearest(tree, lowest, points[part], classes[part], everywhere, rows[part], totals[part])

    workers.run(look_up, len(points), first=4)
    rows[rows == _NO_ROW] = -1
    return rows, np.sqrt(totals) if norm == Norm.EUCLIDEAN else totals


def count_within(tree: Tree, points: Floats, ball: Ball, workers: Workers) -> Rows:
    """How many rows lie within reach of each point."""
    points, counts = np.ascontiguousarray(points), np.zeros(len(points), np.int64)
    nowhere = np.empty(0, np.int32)
    workers.run(lambda a, b: _within(tree, points[a:b], ball, counts[a:b], nowhere), len(points))
    return counts


def within(tree: Tree, points: Floats, ball: Ball, counts: Rows, workers: Workers) -> Codes:
    """The rows within reach of the first point, then of the second, and so on.

    `counts` comes from `count_within`, so that the caller can refuse an answer that is too large.
    """
    points, bounds = np.ascontiguousarray(points), np.concatenate([[0], np.cumsum(counts)])
    rows = np.empty(bounds[-1], np.int32)

    def look_up(start: int, stop: int) -> None:
        found = rows[bounds[start] : bounds[stop]]
        _within(tree, points[start:stop], ball, np.zeros(stop - start, np.int64), found)

    workers.run(look_up, len(points))
    return rows


@kernel
def _lowest_rows(tree: Tree) -> Rows:
    """Each node's lowest row, which settles ties among duplicates without visiting them all."""
    leaves = leaf_count(tree)
    lowest = np.full(len(tree.classes), _NO_ROW)
    for leaf in range(leaves):
        for slot in range(tree.starts[leaf], tree.starts[leaf + 1]):
            lowest[leaf] = min(lowest[leaf], tree.rows[slot])
    for fork in range(leaves - 1):
        lowest[leaves + fork] = min(lowest[tree.forks[fork, 0]], lowest[tree.forks[fork, 1]])
    return lowest


@kernel
def _nearest(
    tree: Tree, lowest: Rows, points: Floats, unlike: Codes, ball: Ball, rows: Rows, totals: Floats
) -> None:
    nodes, bounds = np.empty(tree.height + 2, np.int64), np.empty(tree.height + 2)
    scratch, last = np.empty(WIDTH), rows.shape[1] - 1
    for p in range(len(points)):
        nodes[0], bounds[0], top = len(tree.classes) - 1, 0.0, 1
        while top:
            top -= 1
            node, worst = nodes[top], totals[p, last]
            if tree.classes[node] == unlike[p]:
                continue
            if not _precedes(bounds[top], lowest[node], worst, rows[p, last]):
                continue
            if node >= leaf_count(tree):
                fork = node - leaf_count(tree)
                near, far = tree.forks[fork, 0], tree.forks[fork, 1]
                to_near = _to_box(tree, near, points, p, ball.norm, worst)
                to_far = _to_box(tree, far, points, p, ball.norm, worst)
                if _precedes(to_far, lowest[far], to_near, lowest[near]):
                    near, far, to_near, to_far = far, near, to_far, to_near
                nodes[top], bounds[top], nodes[top + 1], bounds[top + 1] = (
                    far,
                    to_far,
                    near,
                    to_near,
                )
                top += 2
                continue
            start = tree.starts[node]
            lanes, total = _to_leaf(tree, node, points, p, ball, worst)
            lanes &= load(tree.labels, start) != float(unlike[p])
            store(scratch, 0, total)
            while lanes:
                lane = lowest_lane(lanes)
                lanes &= lanes - 1
                _insert(rows, totals, p, tree.rows[start + lane], scratch[lane])


@kernel
def _within(tree: Tree, points: Floats, ball: Ball, counts: Rows, found: Codes) -> None:
    """Count each point's neighbours, and list them in `found` unless that is empty."""
    nodes, filled = np.empty(tree.height + 2, np.int64), 0
    for p in range(len(points)):
        nodes[0], top = len(tree.classes) - 1, 1
        while top:
            top -= 1
            node = nodes[top]
            if _to_box(tree, node, points, p, ball.norm, ball.limit) > ball.limit:
                continue
            if node >= leaf_count(tree):
                fork = node - leaf_count(tree)
                nodes[top], nodes[top + 1] = tree.forks[fork, 0], tree.forks[fork, 1]
                top += 2
                continue
            lanes, _ = _to_leaf(tree, node, points, p, ball, ball.limit)
            counts[p] += count_lanes(lanes)
            while lanes and len(found):
                found[filled] = tree.rows[tree.starts[node] + lowest_lane(lanes)]
                lanes &= lanes - 1
                filled += 1


@inline
def _precedes(total: float, row: int, other_total: float, other_row: int) -> bool:
    return total < other_total or (total == other_total and row < other_row)


@inline
def _insert(rows: Rows, totals: Floats, p: int, row: int, total: float) -> None:
    place = rows.shape[1] - 1
    if not _precedes(total, row, totals[p, place], rows[p, place]):
        return
    while place and _precedes(total, row, totals[p, place - 1], rows[p, place - 1]):
        rows[p, place], totals[p, place] = rows[p, place - 1], totals[p, place - 1]
        place -= 1
    rows[p, place], totals[p, place] = row, total


@inline
def _to_box(tree: Tree, node: int, points: Floats, p: int, norm: int, enough: float) -> float:
    """No more than a point's total to any row of a node. Stops adding once past `enough`."""
    total, at = 0.0, 2 * node * tree.width
    for column in range(tree.width):
        low, high = tree.boxes[at + column], tree.boxes[at + tree.width + column]
        apart = max(low - points[p, column], points[p, column] - high, 0.0)
        total = extend(total, min(apart, 1.0) if max(apart, high) >= APART else apart, norm)
        if column % 8 == 7 and total > enough:
            break
    return total


@inline
def _to_leaf(
    tree: Tree, leaf: int, points: Floats, p: int, ball: Ball, limit: float
) -> tuple[int, Lanes]:
    """The lanes of a leaf whose totals to a point are at most `limit`, and those totals."""
    start = tree.starts[leaf]
    size, total = tree.starts[leaf + 1] - start, spread(0.0)
    lanes = first_lanes(size)
    for column in range(tree.width):
        values = load(tree.cells, start * tree.width + column * size)
        total = from_value(total, values, points[p, column], ball)
        if column % 8 == 7 and not lanes & (total <= limit):
            break
    return lanes & (total <= limit), total
