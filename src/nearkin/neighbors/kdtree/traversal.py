"""Packet traversal of a KD-tree: up to sixteen query rows go down together, one in each lane.

This module has the steps at one node. Subtrees are pruned by their bounding boxes and classes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import inline
from nearkin.neighbors.kdtree.tree import UNDERFLOW, VISIT_STEPS, Tree, leaf_count
from nearkin.neighbors.metric import ROUNDING, Ball
from nearkin.neighbors.reduced_distance import add_difference, add_range_distance, is_usual
from nearkin.neighbors.simd import (
    WIDTH,
    Lanes,
    Singles,
    add_product,
    choose,
    count_lanes,
    first_lanes,
    load,
    lowest_lane,
    single,
    spread,
    store,
)

_COLUMNS_BETWEEN_TESTS = 16


class Packet(NamedTuple):
    """One thread's query rows and scratch space. A column's lanes lie side by side.

    Attributes
    ----------
    columns, ball
        The columns that count, and the neighbour test.
    box_limit
        The ball's limit, raised to cover the rounding of a float32 sum. See docs/engine.md.
    values, values32, labels
        The query rows, the same rows centred and rounded to float32, and their classes.
    stack, box_rdists
        The nodes still to visit, each with the lanes that need it, and the lanes' reduced
        distances to those nodes' boxes.
    rdists
        The reduced distance from each lane to each row of the latest leaf.
    """

    columns: Rows
    ball: Ball
    box_limit: float
    values: Floats
    values32: Singles
    labels: Floats
    stack: Rows
    box_rdists: Singles
    rdists: Floats


@inline
def push_root(tree: Tree, packet: Packet, lanes: int) -> int:
    """Put the root on the stack, and return the stack's height."""
    return _push(packet, 0, len(tree.classes) - 1, lanes, spread(np.float32(0)))


def box_margin(tree: Tree) -> float:
    """Return the factor by which a reduced distance to a box may be too large in float32."""
    return math.exp((2 * tree.width + 16) * ROUNDING)


def new_packet(tree: Tree, columns: Rows, ball: Ball) -> Packet:
    cells, depth = tree.width * WIDTH, tree.height + 3
    return Packet(
        columns,
        ball,
        ball.limit * box_margin(tree) + UNDERFLOW,
        np.zeros(cells),
        np.zeros(cells, np.float32),
        np.zeros(WIDTH),
        np.empty((depth, 2), np.int64),
        np.empty(depth * WIDTH, np.float32),
        np.empty(WIDTH * WIDTH),
    )


@inline
def load_column(tree: Tree, packet: Packet, column: int, values: Lanes) -> None:
    """Give the packet its values in one column."""
    store(packet.values, column * WIDTH, values)
    store(packet.values32, column * WIDTH, single(values - tree.origin[np.uint64(column)]))


@inline
def load_rows(tree: Tree, packet: Packet, matrix: Floats, rows: Rows) -> int:
    """Put these rows of any matrix in the packet, and return the lanes that they fill."""
    for lane in range(len(rows)):
        values = matrix[rows[lane]]
        for column in range(tree.width):
            packet.values[np.uint64(column * WIDTH + lane)] = values[column]
    for column in range(tree.width):
        load_column(tree, packet, column, load(packet.values, column * WIDTH))
    return first_lanes(len(rows))


@inline
def load_leaf(tree: Tree, packet: Packet, leaf: int, queried: Mask) -> int:
    """Put a leaf's rows in the packet, and return the lanes that are queried."""
    lanes = flagged_lanes(tree, leaf, queried)
    store(packet.labels, 0, load(tree.labels, tree.starts[leaf]))
    for k in range(len(packet.columns) if lanes else 0):
        load_column(tree, packet, packet.columns[k], leaf_column(tree, leaf, packet.columns[k]))
    return lanes


@inline
def flagged_lanes(tree: Tree, leaf: int, flags: Mask) -> int:
    start, lanes = tree.starts[leaf], 0
    for lane in range(tree.starts[leaf + 1] - start):
        lanes |= int(flags[np.uint64(tree.rows[np.uint64(start + lane)])]) << lane
    return lanes


@inline
def push_children(tree: Tree, packet: Packet, lanes: int, node: int, top: int) -> tuple[int, int]:
    """Push the children in which some of the `lanes` may have a conflict.

    The nearer child goes on top, since that is where a conflict turns up soonest. Returns the
    stack's height and the steps taken.
    """
    split, columns = np.uint64(node - leaf_count(tree)), packet.columns
    left, right, axis = tree.splits[split, 0], tree.splits[split, 1], tree.splits[split, 2]
    value = packet.values32[np.uint64(axis * WIDTH + lowest_lane(lanes))]
    swap = (left ^ right) * (value < tree.boxes32[np.uint64(2 * right * tree.width + axis)])
    far, near, labels = left ^ swap, right ^ swap, load(packet.labels, 0)
    far_lanes = lanes & (labels != float(tree.classes[np.uint64(far)]))
    near_lanes = lanes & (labels != float(tree.classes[np.uint64(near)]))
    to_far, to_near, done = spread(np.float32(0)), spread(np.float32(0)), 0
    while done < len(columns) and far_lanes | near_lanes:
        start, done = done, min(done + _COLUMNS_BETWEEN_TESTS, len(columns))
        for k in range(start, done):
            to_far = add_box_distance(tree, packet, far, columns[np.uint64(k)], to_far)
            to_near = add_box_distance(tree, packet, near, columns[np.uint64(k)], to_near)
        far_lanes &= to_far <= packet.box_limit
        near_lanes &= to_near <= packet.box_limit
    top = _push(packet, top, far, far_lanes, to_far)
    return _push(packet, top, near, near_lanes, to_near), 2 * done + VISIT_STEPS


@inline
def add_box_distance(tree: Tree, packet: Packet, node: int, column: int, rdist: Lanes) -> Lanes:
    """Add to each lane a lower bound on its difference, in a column, from any row of a node."""
    values, ball = load(packet.values32, column * WIDTH), packet.ball
    at = 2 * node * tree.width + column
    low, high = tree.boxes32[np.uint64(at)], tree.boxes32[np.uint64(at + tree.width)]
    if not is_usual(ball):
        return add_range_distance(rdist, values, low, high, ball)
    diff = values - min(max(values, low), high)
    return add_product(rdist, diff, diff)


@inline
def conflicts_in_leaf(tree: Tree, packet: Packet, lanes: int, leaf: int) -> tuple[int, int, int]:
    """Return the `lanes` that have a conflict in a leaf, the pairs compared, and the steps.

    It leaves in `packet.rdists` each lane's reduced distances to its conflicts in the leaf, and
    infinity for the other rows.
    """
    start, columns, ball = tree.starts[np.uint64(leaf)], packet.columns, packet.ball
    size, labels = tree.starts[np.uint64(leaf + 1)] - start, load(tree.labels, start)
    conflicting = pairs = steps = 0
    while lanes:  # Two independent sums at a time hide the latency of each addition.
        a, rest = lowest_lane(lanes), lanes & (lanes - 1)
        b, lanes = lowest_lane(rest if rest else lanes), rest & (rest - 1)
        near_a = first_lanes(size) & (labels != packet.labels[np.uint64(a)])
        near_b = first_lanes(size) & (labels != packet.labels[np.uint64(b)])
        pairs += count_lanes(near_a) + count_lanes(near_b) * (a != b)
        to_a, to_b, done = spread(0.0), spread(0.0), 0
        while done < len(columns) and near_a | near_b:
            first, done = done, min(done + _COLUMNS_BETWEEN_TESTS, len(columns))
            for k in range(first, done):
                column = columns[np.uint64(k)]
                values = load(tree.cells, start * tree.width + column * size)
                to_a = add_difference(to_a, values, _lane_value(packet, a, column), ball)
                to_b = add_difference(to_b, values, _lane_value(packet, b, column), ball)
            near_a &= to_a <= ball.limit
            near_b &= to_b <= ball.limit
        store(packet.rdists, a * WIDTH, choose(near_a, to_a, np.inf))
        store(packet.rdists, b * WIDTH, choose(near_b, to_b, np.inf))
        conflicting |= int(near_a != 0) << a | int(near_b != 0) << b
        steps += 2 * done + VISIT_STEPS
    return conflicting, pairs, steps


@inline
def remaining_conflicts(tree: Tree, packet: Packet, lanes: int, leaf: int, column: int) -> int:
    """Return the `lanes` that keep a conflict from `conflicts_in_leaf` if a column is added."""
    conflicting, values = 0, leaf_column(tree, leaf, column)
    while lanes:
        lane = lowest_lane(lanes)
        lanes &= lanes - 1
        value = _lane_value(packet, lane, column)
        rdist = add_difference(load(packet.rdists, lane * WIDTH), values, value, packet.ball)
        conflicting |= int((rdist <= packet.ball.limit) != 0) << lane
    return conflicting


@inline
def leaf_column(tree: Tree, leaf: int, column: int) -> Lanes:
    # Unsigned indices, here and above, spare Numba's test for negative ones.
    start, stop = tree.starts[np.uint64(leaf)], tree.starts[np.uint64(leaf + 1)]
    return load(tree.cells, start * tree.width + column * (stop - start))


@inline
def _lane_value(packet: Packet, lane: int, column: int) -> Any:
    return packet.values[np.uint64(column * WIDTH + lane)]


@inline
def _push(packet: Packet, top: int, node: int, lanes: int, rdist: Lanes) -> int:
    packet.stack[np.uint64(top), 0], packet.stack[np.uint64(top), 1] = node, lanes
    store(packet.box_rdists, top * WIDTH, rdist)
    return top + (lanes != 0)
