"""Exact searches in a KD-tree: the k nearest rows, range reporting and range counting."""

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors.compiler import inline, kernel, lean_kernel
from nearkin.neighbors.kdtree.traversal import (
    Packet,
    conflicts_in_leaf,
    load_rows,
    push_children,
    push_root,
)
from nearkin.neighbors.kdtree.tree import NO_CLASS, VISIT_STEPS, Tree, leaf_count
from nearkin.neighbors.metric import CODE_SPACING, Ball
from nearkin.neighbors.reduced_distance import add_column, add_difference
from nearkin.neighbors.simd import (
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
from nearkin.neighbors.top_k import NearestSearch, insert, precedes


@lean_kernel
def nearest_in_tree(
    tree: Tree, lowest: Rows, search: NearestSearch, norm: int, stack: Floats
) -> tuple[int, int]:
    """Fill each point's list by branch and bound, skipping the rows of its `excluded` class.

    `lowest` holds each node's lowest row, and `stack` is three lines of scratch space. Returns the
    steps taken and the pairs compared.
    """
    points, excluded, _, best = search
    nodes, bounds, scratch = stack[0], stack[1], stack[2]
    last, ball = best.rows.shape[1] - 1, Ball(norm, np.inf, np.inf)
    steps = pairs = 0
    for p in range(len(points)):
        nodes[0], bounds[0], top = len(tree.classes) - 1, 0.0, 1
        while top:
            top -= 1
            node, worst = int(nodes[top]), best.rdists[p, last]
            if tree.classes[node] == excluded[p]:
                continue
            if not precedes(bounds[top], lowest[node], worst, best.rows[p, last]):
                continue
            if node >= leaf_count(tree):
                split = node - leaf_count(tree)
                near, far = tree.splits[split, 0], tree.splits[split, 1]
                to_near, near_steps = _min_rdist(tree, near, points, p, norm, worst)
                to_far, far_steps = _min_rdist(tree, far, points, p, norm, worst)
                if precedes(to_far, lowest[far], to_near, lowest[near]):
                    near, far, to_near, to_far = far, near, to_far, to_near
                nodes[top], bounds[top] = far, to_far
                nodes[top + 1], bounds[top + 1] = near, to_near
                top, steps = top + 2, steps + near_steps + far_steps
                continue
            start = tree.starts[node]
            lanes, rdist, taken = _rdists_to_leaf(tree, node, points, p, ball, worst)
            lanes, steps = lanes & (load(tree.labels, start) != float(excluded[p])), steps + taken
            pairs += tree.starts[node + 1] - start
            store(scratch, 0, rdist)
            while lanes:
                lane = lowest_lane(lanes)
                lanes &= lanes - 1
                insert(best, p, tree.rows[start + lane], scratch[lane])
    return steps, pairs


@kernel
def within_in_tree(
    tree: Tree, sizes: Rows, packet: Packet, points: Floats, ends: Rows, found: Codes
) -> tuple[int, int]:
    """Add each point's number of neighbours to its entry in `ends`. Return the steps and pairs.

    Unless `found` is empty, the neighbours are written there, from where each entry stood. If it
    is, a node whose box lies wholly within the radius adds its size without being opened. Points go
    down in packets, so this is fastest when near points follow each other.
    """
    packet.labels[:], steps, pairs, indices = NO_CLASS, 0, 0, np.arange(len(points))
    for first in range(0, len(points), WIDTH):
        lanes = load_rows(tree, packet, points, indices[first : first + WIDTH])
        top = push_root(tree, packet, lanes)
        while top:
            top -= 1
            node, lanes = packet.stack[top, 0], packet.stack[top, 1]
            inside = 0 if len(found) else _lanes_covering(tree, packet, lanes, node)
            lanes, near, taken = lanes & ~inside, 0, 0
            if lanes and node >= leaf_count(tree):
                top, taken = push_children(tree, packet, lanes, node, top)
            elif lanes:
                near, compared, taken = conflicts_in_leaf(tree, packet, lanes, node)
                pairs += compared
            while inside:
                ends[first + lowest_lane(inside)] += sizes[node]
                inside &= inside - 1
            while near:
                lane, near = lowest_lane(near), near & (near - 1)
                slots = load(packet.rdists, lane * WIDTH) < np.inf
                filled = ends[first + lane]
                ends[first + lane] += count_lanes(slots)
                while slots and len(found):
                    found[filled] = tree.rows[tree.starts[node] + lowest_lane(slots)]
                    slots, filled = slots & (slots - 1), filled + 1
            steps += taken
    return steps, pairs


@inline
def _lanes_covering(tree: Tree, packet: Packet, lanes: int, node: int) -> int:
    """Return the `lanes` whose balls cover a node's whole box, up to its farthest corner."""
    rdist, at = spread(0.0), 2 * node * tree.width
    for column in range(tree.width):
        low, high = tree.boxes[at + column], tree.boxes[at + tree.width + column]
        values = load(packet.values, column * WIDTH)
        diff = max(values - low, spread(high) - values)
        # Unequal codes differ by 1. A box of both codes and numbers gives a number no bound.
        is_one = (values > CODE_SPACING) | -int(low >= CODE_SPACING)
        diff = choose(diff < CODE_SPACING, diff, choose(is_one, spread(1.0), np.inf))
        rdist = add_column(rdist, diff, packet.ball.norm)
        if column % 4 == 3 and not lanes & (rdist <= packet.ball.limit):
            break
    return int(lanes & (rdist <= packet.ball.limit))


@inline
def _min_rdist(
    tree: Tree, node: int, points: Floats, p: int, norm: int, cutoff: float
) -> tuple[float, int]:
    """Return a lower bound on a point's reduced distance to any row of a node, and the steps.

    The sum stops early once it exceeds `cutoff`.
    """
    rdist, at = 0.0, 2 * node * tree.width
    for column in range(tree.width):
        low, high = tree.boxes[at + column], tree.boxes[at + tree.width + column]
        diff = max(low - points[p, column], points[p, column] - high, 0.0)
        rdist = add_column(rdist, min(diff, 1.0) if max(diff, high) >= CODE_SPACING else diff, norm)
        if column % 8 == 7 and rdist > cutoff:
            break
    return rdist, column + VISIT_STEPS


@inline
def _rdists_to_leaf(
    tree: Tree, leaf: int, points: Floats, p: int, ball: Ball, limit: float
) -> tuple[int, Lanes, int]:
    """Return a leaf's lanes within `limit` of a point, their reduced distances, and the steps."""
    start = tree.starts[leaf]
    size, rdist = tree.starts[leaf + 1] - start, spread(0.0)
    lanes = first_lanes(size)
    for column in range(tree.width):
        values = load(tree.cells, start * tree.width + column * size)
        rdist = add_difference(rdist, values, points[p, column], ball)
        if column % 8 == 7 and not lanes & (rdist <= limit):
            break
    return lanes & (rdist <= limit), rdist, column + VISIT_STEPS
