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
    aligned,
    choose,
    count_lanes,
    first_lanes,
    load,
    lowest_lane,
    spread,
    store,
)
from nearkin.kernels.totals import from_range, from_value
from nearkin.kernels.tree import VISIT_STEPS, Tree, leaf_count

Bits = NDArray[np.uint16]
_COLUMNS_BETWEEN_TESTS = 16


class Tally(NamedTuple):
    asked: int
    conflicts: int
    distances: int
    steps: int


class Scratch(NamedTuple):
    """One thread's working space."""

    asking: Floats  # the asking leaf's lanes in each of the columns
    stack: Rows  # nodes still to visit, each with the lanes that need it
    to_boxes: Floats  # the lanes' totals to each of those nodes
    totals: Floats  # from each lane of the asking leaf to each lane of another
    live: Rows  # the candidates that still have a clean lane
    gains: Rows  # by column, the rows that stayed clean with it

    @classmethod
    def sized(cls, tree: Tree) -> "Scratch":
        width, depth = tree.width, tree.height + 3
        floats = aligned((width + WIDTH + depth) * WIDTH, np.float64)
        asking, rest = floats[: width * WIDTH], floats[width * WIDTH :]
        stack, (live, gains) = np.empty((depth, 2), np.int64), np.zeros((2, width), np.int64)
        return cls(asking, stack, rest[WIDTH * WIDTH :], rest[: WIDTH * WIDTH], live, gains)


@lean_kernel
def walk_columns(
    tree: Tree,
    asked: Mask,
    columns: Rows,
    ball: Ball,
    clean: Bits,
    is_open: Mask,
    leaves: Rows,
    most_steps: float,
    scratch: Scratch,
) -> Tally:
    """Settle some leaves on `columns`, unless that takes more than `most_steps`.

    A node stops being open once all its rows are known to be clean, and so to be no one's conflict.
    """
    stack = scratch.stack
    seen = conflicts = distances = steps = 0
    for leaf in leaves:
        wanted = _asked_lanes(tree, leaf, asked)
        top, seen = _begin(tree, leaf, wanted, columns, scratch), seen + count_lanes(wanted)
        while top and wanted:
            if steps > most_steps:
                return Tally(seen, conflicts, distances, steps)
            top -= 1
            node, lanes = stack[top, 0], stack[top, 1] & wanted
            if not (lanes and is_open[node]):
                continue
            if node >= leaf_count(tree):
                top, taken = _push_children(tree, leaf, lanes, node, columns, ball, scratch, top)
            else:
                touching, pairs, taken = _near_leaf(tree, leaf, lanes, node, columns, ball, scratch)
                wanted &= ~touching
                distances, conflicts = distances + pairs, conflicts + count_lanes(touching)
            steps += taken
        clean[leaf] = wanted
        if wanted == first_lanes(tree.starts[leaf + 1] - tree.starts[leaf]):
            _close(tree, leaf, is_open)
    return Tally(seen, conflicts, distances, steps)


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
        top = _begin(tree, leaf, wanted, columns, scratch)
        while top and wanted:
            top -= 1
            node, lanes = stack[top, 0], stack[top, 1] & wanted
            if not lanes:
                continue
            to_box = load(scratch.to_boxes, top * WIDTH)
            if node >= leaf_count(tree):
                needed = 0
                for k in range(living):
                    total = _extend_to_box(tree, leaf, node, live[k], to_box, ball)
                    needed |= (total <= ball.limit) & clean[leaf, live[k]] & lanes
                    if needed == lanes:
                        break
                if needed:
                    top, _ = _push_children(tree, leaf, needed, node, columns, ball, scratch, top)
                continue

            touching, pairs, _ = _near_leaf(tree, leaf, lanes, node, columns, ball, scratch)
            distances += pairs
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
def _begin(tree: Tree, leaf: int, lanes: int, columns: Rows, scratch: Scratch) -> int:
    """Make `leaf` the asking one, and put the root on the stack. Returns the stack's height."""
    for k in range(len(columns) if lanes else 0):
        store(scratch.asking, k * WIDTH, load(tree.cells, _cell(tree, leaf, columns[k])))
    return _push(scratch, 0, len(tree.classes) - 1, lanes, spread(0.0))


@inline
def _push(scratch: Scratch, top: int, node: int, lanes: int, to_box: Lanes) -> int:
    scratch.stack[np.uint64(top), 0], scratch.stack[np.uint64(top), 1] = node, lanes
    store(scratch.to_boxes, top * WIDTH, to_box)
    return top + (lanes != 0)


@inline
def _push_children(
    tree: Tree,
    leaf: int,
    lanes: int,
    node: int,
    columns: Rows,
    ball: Ball,
    scratch: Scratch,
    top: int,
) -> tuple[int, int]:
    """Stack those in which some of the `lanes` may have a conflict. Returns the top, and steps.

    The nearer child goes on top, since that is where a conflict turns up soonest.
    """
    fork = np.uint64(node - leaf_count(tree))
    left, right, split = tree.forks[fork, 0], tree.forks[fork, 1], tree.forks[fork, 2]
    value = tree.cells[np.uint64(_cell(tree, leaf, split) + lowest_lane(lanes))]
    swap = (left ^ right) * (value < tree.boxes[np.uint64(2 * right * tree.width + split)])
    far, near, labels = left ^ swap, right ^ swap, load(tree.labels, tree.starts[np.uint64(leaf)])
    far_lanes = lanes & (labels != float(tree.classes[np.uint64(far)]))
    near_lanes = lanes & (labels != float(tree.classes[np.uint64(near)]))
    to_far, to_near, done = spread(0.0), spread(0.0), 0
    while done < len(columns) and far_lanes | near_lanes:
        start, done = done, min(done + _COLUMNS_BETWEEN_TESTS, len(columns))
        for k in range(start, done):
            values, column = load(scratch.asking, k * WIDTH), columns[np.uint64(k)]
            to_far = _from_box(tree, far, column, to_far, values, ball)
            to_near = _from_box(tree, near, column, to_near, values, ball)
        far_lanes &= to_far <= ball.limit
        near_lanes &= to_near <= ball.limit
    top = _push(scratch, top, far, far_lanes, to_far)
    return _push(scratch, top, near, near_lanes, to_near), 2 * done + VISIT_STEPS


@inline
def _near_leaf(
    tree: Tree, leaf: int, lanes: int, other: int, columns: Rows, ball: Ball, scratch: Scratch
) -> tuple[int, int, int]:
    """Which of a leaf's `lanes` have a conflict in the leaf `other`; distances; and steps.

    Leaves in `totals` each lane's total to its conflicts there, and infinity for other rows.
    """
    own, start = tree.starts[np.uint64(leaf)], tree.starts[np.uint64(other)]
    size, labels = tree.starts[np.uint64(other + 1)] - start, load(tree.labels, start)
    touching = pairs = steps = 0
    while lanes:  # Two at a time, so that neither sum waits for its last term.
        a, rest = lowest_lane(lanes), lanes & (lanes - 1)
        b, lanes = lowest_lane(rest if rest else lanes), rest & (rest - 1)
        near_a = first_lanes(size) & (labels != tree.labels[np.uint64(own + a)])
        near_b = first_lanes(size) & (labels != tree.labels[np.uint64(own + b)])
        pairs += count_lanes(near_a) + count_lanes(near_b) * (a != b)
        to_a, to_b, done = spread(0.0), spread(0.0), 0
        while done < len(columns) and near_a | near_b:
            first, done = done, min(done + _COLUMNS_BETWEEN_TESTS, len(columns))
            for k in range(first, done):
                values = load(tree.cells, start * tree.width + columns[np.uint64(k)] * size)
                to_a = from_value(to_a, values, scratch.asking[np.uint64(k * WIDTH + a)], ball)
                to_b = from_value(to_b, values, scratch.asking[np.uint64(k * WIDTH + b)], ball)
            near_a &= to_a <= ball.limit
            near_b &= to_b <= ball.limit
        store(scratch.totals, a * WIDTH, choose(near_a, to_a, spread(np.inf)))
        store(scratch.totals, b * WIDTH, choose(near_b, to_b, spread(np.inf)))
        touching |= int(near_a != 0) << a | int(near_b != 0) << b
        steps += 2 * done + VISIT_STEPS
    return touching, pairs, steps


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
    return _from_box(tree, node, column, total, load(tree.cells, _cell(tree, leaf, column)), ball)


@inline
def _from_box(tree: Tree, node: int, column: int, total: Lanes, values: Lanes, ball: Ball) -> Lanes:
    at = 2 * node * tree.width + column
    low, high = tree.boxes[np.uint64(at)], tree.boxes[np.uint64(at + tree.width)]
    return from_range(total, values, low, high, ball)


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
def _close(tree: Tree, node: int, is_open: Mask) -> None:
    """Threads that close two siblings at once may leave the parent open, which only costs time."""
    is_open[node] = False
    while node < len(is_open) - 1:
        node = tree.parents[node]
        fork = node - leaf_count(tree)
        if is_open[tree.forks[fork, 0]] or is_open[tree.forks[fork, 1]]:
            break
        is_open[node] = False
