"""Search a KD-tree for conflicts, which are neighbours of another class, by packet traversal.

A queried row counts as *positive* until a conflict turns up, and then leaves the traversal. For the
tree's own rows, `positive` holds one bit mask of lanes for each leaf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.kdtree.traversal import (
    Packet,
    add_box_distance,
    conflicts_in_leaf,
    flagged_lanes,
    leaf_column,
    load_column,
    load_leaf,
    load_rows,
    push_children,
    push_root,
    remaining_conflicts,
)
from nearkin.neighbors.kdtree.tree import Tree, leaf_count
from nearkin.neighbors.simd import WIDTH, Lanes, count_lanes, load, lowest_lane

LaneBits = NDArray[np.uint16]


class SearchCounts(NamedTuple):
    """How many rows a search took on and found in conflict, and how much work it did."""

    queried: int
    conflicts: int
    distances: int
    steps: int


@lean_kernel
def search_leaves(
    tree: Tree,
    packet: Packet,
    undecided: Mask,
    queried: Mask,
    positive: LaneBits,
    is_open: Mask,
    leaves: Rows,
    max_steps: float,
) -> tuple[int, int, int, int]:
    """Search for the queried rows of some of the tree's own leaves, giving up after `max_steps`.

    A node is closed once all its undecided rows have proved positive. Conflicts are symmetric, so
    those rows cannot be another row's conflict. Returns the fields of `SearchCounts`.
    """
    counts = SearchCounts(0, 0, 0, 0)
    for leaf in leaves:
        active = load_leaf(tree, packet, leaf, queried)
        positive[leaf], counts = _traverse(tree, packet, active, is_open, counts, max_steps)
        if counts.steps > max_steps:
            break
        if positive[leaf] == active and active == flagged_lanes(tree, leaf, undecided):
            _close(tree, leaf, is_open)
    return counts.queried, counts.conflicts, counts.distances, counts.steps


@lean_kernel
def search_rows(
    tree: Tree,
    packet: Packet,
    matrix: Floats,
    codes: Codes,
    rows: Rows,
    positive: Mask,
    is_open: Mask,
    max_steps: float,
) -> tuple[int, int, int, int]:
    """Search for rows from outside the tree, giving up after `max_steps`.

    `positive` has a flag for each matrix row. Returns the fields of `SearchCounts`.
    """
    counts = SearchCounts(0, 0, 0, 0)
    for start in range(0, len(rows), WIDTH):
        some = rows[start : start + WIDTH]
        for lane in range(len(some)):
            packet.labels[lane] = codes[some[lane]]
        lanes = load_rows(tree, packet, matrix, some)
        lanes, counts = _traverse(tree, packet, lanes, is_open, counts, max_steps)
        if counts.steps > max_steps:
            break
        for lane in range(len(some)):
            positive[some[lane]] = lanes >> lane & 1
    return counts.queried, counts.conflicts, counts.distances, counts.steps


@inline
def _traverse(
    tree: Tree, packet: Packet, active: int, is_open: Mask, counts: SearchCounts, max_steps: float
) -> tuple[int, SearchCounts]:
    """Return the `active` lanes that have no conflict, and the counts with this traversal added."""
    queried, conflicts, distances, steps = counts
    top, queried = push_root(tree, packet, active), queried + count_lanes(active)
    while top and active and steps <= max_steps:
        top -= 1
        node, lanes = packet.stack[top, 0], packet.stack[top, 1] & active
        if not (lanes and is_open[node]):
            continue
        if node >= leaf_count(tree):
            top, taken = push_children(tree, packet, lanes, node, top)
        else:
            conflicting, pairs, taken = conflicts_in_leaf(tree, packet, lanes, node)
            active &= ~conflicting
            distances, conflicts = distances + pairs, conflicts + count_lanes(conflicting)
        steps += taken
    return active, SearchCounts(queried, conflicts, distances, steps)


@lean_kernel
def search_candidates(
    tree: Tree,
    packet: Packet,
    queried: Mask,
    candidates: Rows,
    positive: LaneBits,
    leaves: Rows,
    gains: Rows,
    alive: Rows,
) -> tuple[int, int, int]:
    """Search for some leaves' rows on the packet's columns plus each candidate column in turn.

    One traversal serves all candidates: the distance on the packet's columns is taken once, and
    each candidate adds its own term. `positive` is leaves × matrix columns, and `gains` counts its
    bits by column. `alive` is scratch space for the candidates under which some lane is still
    positive. Returns the numbers of distances, of queried rows and of steps.
    """
    distances = n_queried = steps = 0
    for leaf in leaves:
        active = load_leaf(tree, packet, leaf, queried)
        bits, n_alive = positive[leaf], len(candidates)
        for k in range(n_alive):
            alive[k], bits[candidates[k]] = candidates[k], active
        for k in range(n_alive if active else 0):
            load_column(tree, packet, candidates[k], leaf_column(tree, leaf, candidates[k]))
        top, n_queried = push_root(tree, packet, active), n_queried + count_lanes(active)
        while top and active:
            top -= 1
            node, lanes = packet.stack[top, 0], packet.stack[top, 1] & active
            if not lanes:
                continue
            rdist, left, taken = load(packet.box_rdists, top * WIDTH), alive[:n_alive], 0
            if node < leaf_count(tree):
                hits, pairs, taken = conflicts_in_leaf(tree, packet, lanes, node)
                distances += pairs
                if hits:
                    active, n_alive = _clear_lanes(tree, packet, node, rdist, hits, bits, left)
            else:
                lanes = _lanes_near_box(tree, packet, node, rdist, lanes, bits, left)
                if lanes:
                    top, taken = push_children(tree, packet, lanes, node, top)
            steps += taken
        for k in range(n_alive):
            gains[alive[k]] += count_lanes(bits[alive[k]])
    return distances, n_queried, steps


@inline
def _lanes_near_box(
    tree: Tree, packet: Packet, node: int, rdist: Lanes, lanes: int, positive: LaneBits, alive: Rows
) -> int:
    """Return the `lanes` that are near a node's box under a candidate that leaves them positive."""
    needed, limit = 0, packet.box_limit
    for k in range(len(alive)):
        near = add_box_distance(tree, packet, node, alive[k], rdist) <= limit
        needed |= near & positive[alive[k]] & lanes
        if needed == lanes:
            break
    return needed


@inline
def _clear_lanes(
    tree: Tree, packet: Packet, leaf: int, rdist: Lanes, hits: int, positive: LaneBits, alive: Rows
) -> tuple[int, int]:
    """Clear each candidate's bits for the lanes that have a conflict in a leaf under it.

    `hits` are the lanes that have one on the packet's columns alone. Candidates with a bit left
    move to the front of `alive`. Returns all lanes that are still positive under some candidate,
    and the number of those candidates.
    """
    active, survivors, limit = 0, 0, packet.box_limit
    for k in range(len(alive)):
        column, bits = alive[k], positive[alive[k]]
        lanes = (add_box_distance(tree, packet, leaf, column, rdist) <= limit) & bits & hits
        bits &= ~remaining_conflicts(tree, packet, lanes, leaf, column)
        positive[column], alive[survivors] = bits, column
        survivors += bits != 0
        active |= bits
    return active, survivors


def positive_rows(tree: Tree, positive: LaneBits, rows: int) -> Mask:
    """Turn the leaves' bit masks into a flag for each of the matrix's `rows` rows."""
    flags = np.zeros(rows, np.bool_)
    _flag_rows(tree, positive, flags)
    return flags


@lean_kernel
def _flag_rows(tree: Tree, positive: LaneBits, flags: Mask) -> None:
    for leaf in range(len(positive)):
        lanes = positive[leaf]
        while lanes:
            flags[tree.rows[tree.starts[leaf] + lowest_lane(lanes)]] = True
            lanes &= lanes - 1


@inline
def _close(tree: Tree, node: int, is_open: Mask) -> None:
    """Close a node, and each ancestor whose children are both closed.

    Threads that close two siblings at once may leave the parent open, which only costs time.
    """
    is_open[node] = False
    while node < len(tree.parents):
        node = tree.parents[node]
        split = node - leaf_count(tree)
        if is_open[tree.splits[split, 0]] or is_open[tree.splits[split, 1]]:
            break
        is_open[node] = False
