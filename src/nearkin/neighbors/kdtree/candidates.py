"""Measure neighbourhoods on some columns plus each of many candidate columns, in one traversal.

The distance on the packet's columns is taken once for a pair, and each candidate adds its own term.
"""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.kdtree.traversal import (
    Packet,
    add_box_distance,
    box_margin,
    leaf_column,
    load_column,
    load_leaf,
    push_children,
    push_root,
)
from nearkin.neighbors.kdtree.tree import NO_CLASS, UNDERFLOW, Tree, leaf_count
from nearkin.neighbors.metric import Ball, Norm
from nearkin.neighbors.reduced_distance import add_difference, is_usual
from nearkin.neighbors.simd import (
    WIDTH,
    Lanes,
    Singles,
    choose,
    count_lanes,
    load,
    lowest_lane,
    single,
    spread,
    store,
)

# One sum counts both kinds of neighbours, which keeps the loop in registers. It is exact until a
# row has 2²⁶ neighbours, and a search of so many pairs would never end.
_ENEMY = 2**26


class Tallies(NamedTuple):
    """One thread's state. `totals` and `bounds` have a vector for each candidate.

    Attributes
    ----------
    candidates
        The columns to add, each in turn.
    is_counting
        Whether all neighbours are counted. If not, only the nearest of another class is sought.
    totals
        The sum of the neighbours' `weights` so far, or the least reduced distance to another class.
    bounds, margin
        How near a box must be to matter, and the factor in that for the rounding of float32.
    near, slots
        The candidates under which the latest node matters, and the rows of a leaf that do.
    weights
        For each of those rows, 1 in the lanes of its own class and `_ENEMY` in the others.
    """

    candidates: Rows
    is_counting: bool
    totals: Floats
    bounds: Singles
    margin: float
    near: Rows
    slots: Rows
    weights: Floats


class _Leaf(NamedTuple):
    """A leaf's slots, the lanes to which it matters, and under how many candidates."""

    start: int
    size: int
    lanes: int
    n_near: int


def new_tallies(tree: Tree, candidates: Rows, is_counting: bool) -> Tallies:
    totals = np.empty(len(candidates) * WIDTH)
    bounds, margin = np.empty(len(totals), np.float32), box_margin(tree)
    scratch = candidates.copy(), np.arange(WIDTH), np.empty(WIDTH * WIDTH)
    return Tallies(candidates, is_counting, totals, bounds, margin, *scratch)


@lean_kernel
def measure_leaves(
    tree: Tree, packet: Packet, tallies: Tallies, queried: Mask, leaves: Rows, out: Floats
) -> int:
    """Fill in candidates × matrix rows for the queried rows of some leaves. Return the pairs taken.

    If the tallies are counting, the result is the share of a row's neighbours that have its class.
    If not, it is the distance to the nearest that has another, or infinity if there is none.
    """
    pairs = 0
    for leaf in leaves:
        lanes = load_leaf(tree, packet, leaf, queried)
        if lanes:
            _start(tree, packet, tallies, leaf)
            pairs += _traverse(tree, packet, tallies, lanes, load(tree.labels, tree.starts[leaf]))
        while lanes:
            lane, lanes = lowest_lane(lanes), lanes & (lanes - 1)
            row = tree.rows[tree.starts[leaf] + lane]
            for k in range(len(tallies.candidates)):
                total = tallies.totals[k * WIDTH + lane]
                if tallies.is_counting:
                    enemies, own = divmod(int(total), _ENEMY)
                    out[k, row] = own / (own + enemies)
                elif total <= packet.ball.limit:
                    out[k, row] = np.sqrt(total) if packet.ball.norm == Norm.EUCLIDEAN else total
    return pairs


@inline
def _start(tree: Tree, packet: Packet, tallies: Tallies, leaf: int) -> None:
    if tallies.is_counting:  # No row may then be skipped for its class.
        store(packet.labels, 0, spread(float(NO_CLASS)))
    for k, column in enumerate(tallies.candidates):
        load_column(tree, packet, column, leaf_column(tree, leaf, column))
        store(tallies.totals, k * WIDTH, spread(0.0 if tallies.is_counting else np.inf))
        store(tallies.bounds, k * WIDTH, spread(np.float32(packet.box_limit)))


@inline
def _traverse(tree: Tree, packet: Packet, tallies: Tallies, queried: int, labels: Lanes) -> int:
    top, pairs, ball = push_root(tree, packet, queried), 0, packet.ball
    while top:
        top -= 1
        node, rdist = packet.stack[top, 0], load(packet.box_rdists, top * WIDTH)
        lanes, n_near = _near_box(tree, packet, tallies, node, rdist, packet.stack[top, 1])
        if lanes and node >= leaf_count(tree):
            top, _ = push_children(tree, packet, lanes, node, top)
        elif lanes:
            start = tree.starts[node]
            leaf = _Leaf(start, tree.starts[node + 1] - start, lanes, n_near)
            pairs += count_lanes(lanes) * leaf.size
            if is_usual(ball):  # Constants spare the branches.
                usual = Ball(Norm.EUCLIDEAN.value, 0.0, ball.limit)
                _add_leaf(tree, packet, tallies, leaf, labels, usual)
            else:
                _add_leaf(tree, packet, tallies, leaf, labels, ball)
    return pairs


@inline
def _near_box(
    tree: Tree, packet: Packet, tallies: Tallies, node: int, rdist: Lanes, lanes: int
) -> tuple[int, int]:
    """Return the `lanes` to which a node matters, and for a leaf, under how many candidates."""
    needed = n_near = 0
    for k, column in enumerate(tallies.candidates):
        to_box = add_box_distance(tree, packet, node, column, rdist)
        near = lanes & (to_box <= load(tallies.bounds, k * WIDTH))
        tallies.near[np.uint64(n_near)] = k
        needed, n_near = needed | near, n_near + (near != 0)
        if needed == lanes and node >= leaf_count(tree):
            break
    return needed, n_near


@inline
def _add_leaf(
    tree: Tree, packet: Packet, tallies: Tallies, leaf: _Leaf, labels: Lanes, ball: Ball
) -> None:
    """Add a leaf's rows to the totals of the candidates under which it matters."""
    n_rows = _list_rows(tree, packet, tallies, leaf, labels, ball)
    for k in tallies.near[: leaf.n_near if n_rows else 0]:
        column, total = tallies.candidates[k], load(tallies.totals, k * WIDTH)
        values = load(packet.values, column * WIDTH)
        cells = tree.cells[leaf.start * tree.width + column * leaf.size :]
        for row in range(n_rows):
            value = cells[np.uint64(tallies.slots[row])]
            rdist = add_difference(load(packet.rdists, row * WIDTH), values, value, ball)
            if tallies.is_counting:
                weights = load(tallies.weights, row * WIDTH)
                total = total + choose(rdist <= ball.limit, weights, 0.0)
            else:
                total = min(total, rdist)
        store(tallies.totals, k * WIDTH, total)
        if not tallies.is_counting:  # Nothing beats a distance of 0, however many rows tie with it.
            bound = min(total, ball.limit) * tallies.margin + UNDERFLOW
            store(tallies.bounds, k * WIDTH, single(choose(total > 0.0, bound, -1.0)))


@inline
def _list_rows(
    tree: Tree, packet: Packet, tallies: Tallies, leaf: _Leaf, labels: Lanes, ball: Ball
) -> int:
    """List a leaf's rows that are within the radius on the packet's columns. Return how many.

    Their reduced distances go to `packet.rdists`. A row that a lane does not seek is at infinity.
    """
    n_rows = 0
    for slot in range(leaf.size):
        label, first = tree.labels[np.uint64(leaf.start + slot)], leaf.start * tree.width + slot
        rdist = choose(load(packet.labels, 0) == label, spread(np.inf), 0.0)
        for column in packet.columns:
            value = tree.cells[np.uint64(first + column * leaf.size)]
            rdist = add_difference(rdist, load(packet.values, column * WIDTH), value, ball)
        store(packet.rdists, n_rows * WIDTH, rdist)
        if tallies.is_counting:
            weights = choose(labels == label, spread(1.0), float(_ENEMY))
            store(tallies.weights, n_rows * WIDTH, weights)
        tallies.slots[np.uint64(n_rows)] = slot
        n_rows += (leaf.lanes & (rdist <= ball.limit)) != 0
    return n_rows
