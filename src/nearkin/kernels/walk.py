"""Look for conflicts, the rows of a whole leaf at a time, one to a lane.

A conflict is a neighbour of another class. Both walks keep `clean`: for each leaf, bits for the
lanes that are asked about and have shown no conflict yet.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data.metric import Ball, Floats, Mask, Rows
from nearkin.kernels.compiler import inline, lean_kernel
from nearkin.kernels.lanes import (
    WIDTH,
    Lanes,
    choose,
    count_lanes,
    first_lanes,
    load,
    lowest_lane,
    spread,
    store,
)
from nearkin.kernels.totals import from_range, from_value
from nearkin.kernels.tree import Tree, leaf_count

Bits = NDArray[np.uint16]
_COLUMNS_BETWEEN_TESTS = 8


class Scratch(NamedTuple):
    """One thread's working space."""

    stack: Rows  # nodes still to visit, each with the lanes that need it
    totals: Floats  # from each lane of the asking leaf to each lane of another
    live: Rows  # the candidates that still have a clean lane
    gains: Rows  # by column, the rows that stayed clean with it

    @classmethod
    def sized(cls, tree: Tree) -> "Scratch":
        stack, totals = np.empty((tree.height + 2, 2), np.int64), np.empty(WIDTH * WIDTH)
        return cls(stack, totals, np.empty(tree.width, np.int64), np.zeros(tree.width, np.int64))


@lean_kernel
def walk_columns(
    tree: Tree,
    asked: Mask,
    columns: Rows,
    ball: Ball,
    clean: Bits,
    first: int,
    last: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Settle leaves `first` to `last` on `columns`.

    Returns how many distances were taken, and how many asked rows have a conflict.
    """
    stack = scratch.stack
    distances = conflicts = 0
    for leaf in range(first, last):
        wanted = _asked_lanes(tree, leaf, asked)
        top = _push_root(tree, stack, wanted)
        while top and wanted:
            top -= 1
            node = stack[top, 0]
            lanes, _ = _near_box(tree, leaf, stack[top, 1] & wanted, node, columns, ball)
            if lanes and node >= leaf_count(tree):
                top = _push_children(tree, stack, top, node, leaf, lanes)
            elif lanes:
                touching, taken = _near_leaf(tree, leaf, lanes, node, columns, ball, scratch.totals)
                wanted &= ~touching
                distances, conflicts = distances + taken, conflicts + count_lanes(touching)
        clean[leaf] = wanted
    return distances, conflicts


@lean_kernel
def walk_candidates(
    tree: Tree,
    asked: Mask,
    columns: Rows,
    candidates: Rows,
    ball: Ball,
    clean: Bits,
    leaves: Rows,
    scratch: Scratch,
) -> tuple[int, int]:
    """Settle some leaves on `columns` plus each candidate, all in one walk.

    `clean` is leaves × matrix columns. Returns the numbers of distances taken and of asked rows.
    """
    stack, live = scratch.stack, scratch.live
    distances = seen = 0
    for leaf in leaves:
        wanted, living = _asked_lanes(tree, leaf, asked), len(candidates)
        seen += count_lanes(wanted)
        for k in range(living):
            live[k], clean[leaf, candidates[k]] = candidates[k], wanted
        top = _push_root(tree, stack, wanted)
        while top and wanted:
            top -= 1
            node = stack[top, 0]
            lanes, to_box = _near_box(tree, leaf, stack[top, 1] & wanted, node, columns, ball)
            if not lanes:
                continue
            if node >= leaf_count(tree):
                needed = 0
                for k in range(living):
                    total = _extend_to_box(tree, leaf, node, live[k], to_box, ball)
                    needed |= (total <= ball.limit) & clean[leaf, live[k]] & lanes
                    if needed == lanes:
                        break
                if needed:
                    top = _push_children(tree, stack, top, node, leaf, needed)
                continue

            touching, taken = _near_leaf(tree, leaf, lanes, node, columns, ball, scratch.totals)
            distances += taken
            if not touching:
                continue
            wanted = survivors = 0
            for k in range(living):
                column, bits = live[k], clean[leaf, live[k]]
                total = _extend_to_box(tree, leaf, node, column, to_box, ball)
                lanes = (total <= ball.limit) & bits & touching
                bits &= ~_still_near(tree, leaf, lanes, node, column, ball, scratch.totals)
                clean[leaf, column], live[survivors] = bits, column
                survivors += bits != 0
                wanted |= bits
            living = survivors
        for k in range(living):
            scratch.gains[live[k]] += count_lanes(clean[leaf, live[k]])
    return distances, seen


@lean_kernel
def flag_rows(tree: Tree, clean: Bits, flags: Mask) -> None:
    """Set the flags of the matrix rows whose lanes are clean."""
    for leaf in range(len(clean)):
        lanes = clean[leaf]
        while lanes:
            flags[tree.rows[tree.starts[leaf] + lowest_lane(lanes)]] = True
            lanes &= lanes - 1


@inline
def _asked_lanes(tree: Tree, leaf: int, asked: Mask) -> int:
    start, lanes = tree.starts[leaf], 0
    for lane in range(tree.starts[leaf + 1] - start):
        lanes |= int(asked[np.uint64(tree.rows[np.uint64(start + lane)])]) << lane
    return lanes


@inline
def _near_box(
    tree: Tree, leaf: int, lanes: int, node: int, columns: Rows, ball: Ball
) -> tuple[int, Lanes]:
    """Which of a leaf's `lanes` may have a conflict in `node`, and their totals to its box."""
    lanes &= load(tree.labels, tree.starts[leaf]) != float(tree.classes[node])
    total = spread(0.0)
    for k in range(len(columns)):
        if k % _COLUMNS_BETWEEN_TESTS == 0 and not lanes & (total <= ball.limit):
            break
        total = _extend_to_box(tree, leaf, node, columns[k], total, ball)
    return lanes & (total <= ball.limit), total


@inline
def _near_leaf(
    tree: Tree, leaf: int, lanes: int, other: int, columns: Rows, ball: Ball, totals: Floats
) -> tuple[int, int]:
    """Which of a leaf's `lanes` have a conflict in the leaf `other`, and the distances taken.

    Leaves in `totals` each lane's total to its conflicts there, and infinity for other rows.
    """
    start, touching, taken = tree.starts[other], 0, 0
    labels, filled = load(tree.labels, start), first_lanes(tree.starts[other + 1] - start)
    while lanes:
        lane = lowest_lane(lanes)
        lanes &= lanes - 1
        near = filled & (labels != tree.labels[tree.starts[leaf] + lane])
        taken += count_lanes(near)
        total = spread(0.0)
        for k in range(len(columns)):
            if k % _COLUMNS_BETWEEN_TESTS == 0 and not near & (total <= ball.limit):
                break
            total = _extend_to_leaf(tree, leaf, lane, other, columns[k], total, ball)
        near &= total <= ball.limit
        store(totals, lane * WIDTH, choose(near, total, spread(np.inf)))
        touching |= int(near != 0) << lane
    return touching, taken


@inline
def _still_near(
    tree: Tree, leaf: int, lanes: int, other: int, column: int, ball: Ball, totals: Floats
) -> int:
    """Which `lanes` keep one of the conflicts that `_near_leaf` found, with one more column."""
    touching = 0
    while lanes:
        lane = lowest_lane(lanes)
        lanes &= lanes - 1
        total = _extend_to_leaf(tree, leaf, lane, other, column, load(totals, lane * WIDTH), ball)
        touching |= int((total <= ball.limit) != 0) << lane
    return touching


@inline
def _extend_to_box(
    tree: Tree, leaf: int, node: int, column: int, total: Lanes, ball: Ball
) -> Lanes:
    at = 2 * node * tree.width + column
    low, high = tree.boxes[np.uint64(at)], tree.boxes[np.uint64(at + tree.width)]
    return from_range(total, load(tree.cells, _cell(tree, leaf, column)), low, high, ball)


@inline
def _extend_to_leaf(
    tree: Tree, leaf: int, lane: int, other: int, column: int, total: Lanes, ball: Ball
) -> Lanes:
    value = tree.cells[np.uint64(_cell(tree, leaf, column) + lane)]
    return from_value(total, load(tree.cells, _cell(tree, other, column)), value, ball)


@inline
def _cell(tree: Tree, leaf: int, column: int) -> int:
    # Unsigned indices, here and above, spare Numba's test for negative ones.
    start, stop = tree.starts[np.uint64(leaf)], tree.starts[np.uint64(leaf + 1)]
    return int(start * tree.width + column * (stop - start))


@inline
def _push_root(tree: Tree, stack: Rows, lanes: int) -> int:
    stack[0, 0], stack[0, 1] = len(tree.classes) - 1, lanes
    return 1


@inline
def _push_children(tree: Tree, stack: Rows, top: int, node: int, leaf: int, lanes: int) -> int:
    """The nearer child goes on top, since that is where a conflict turns up soonest."""
    fork = node - leaf_count(tree)
    left, right, column = tree.forks[fork, 0], tree.forks[fork, 1], tree.forks[fork, 2]
    value = tree.cells[_cell(tree, leaf, column) + lowest_lane(lanes)]
    on_left = value < tree.boxes[2 * right * tree.width + column]
    stack[top, 0], stack[top + 1, 0] = (right, left) if on_left else (left, right)
    stack[top, 1] = stack[top + 1, 1] = lanes
    return top + 2
