"""A KD-tree in flat arrays, whose leaves fit one SIMD vector and whose nodes know their class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.kdtree.splits import split_rows
from nearkin.neighbors.metric import ROUNDING, central_values
from nearkin.neighbors.simd import (
    WIDTH,
    Singles,
    aligned,
    first_lanes,
    load_some,
    spread,
    store_some,
)

MIXED, NO_CLASS = -1, -2
UNDERFLOW = 1e-37  # more than float32 can lose near 0
_CELLS_WORTH_A_THREAD = 2**16
_CANDIDATE_WEIGHT = 0.003  # in the split rule, where a chosen column weighs 1
VISIT_STEPS = 6  # what visiting a node costs, in the steps of `cost_model`


class Tree(NamedTuple):
    """A KD-tree. Nodes are numbered leaves first and the root last.

    Attributes
    ----------
    rows
        The matrix rows, leaf by leaf. A *slot* is a position in this array.
    starts
        Each leaf's first slot, and then the number of slots.
    cells
        Each leaf's values, column by column.
    labels
        The class in each slot, as a float so that vectors can compare it.
    boxes
        Each node's bounding box: its lowest values, then its highest.
    boxes32, origin
        The boxes minus `origin`, rounded outwards to float32, which doubles the lanes tested at a
        time. Centring keeps a large offset from costing digits.
    classes
        Each node's only class, or `MIXED`.
    splits
        Each inner node's left child, right child and split column.
    parents
        The parent of each node but the root.
    """

    rows: Rows
    starts: Rows
    cells: Floats
    labels: Floats
    boxes: Floats
    boxes32: Singles
    origin: Floats
    classes: Codes
    splits: Codes
    parents: Codes
    width: int
    height: int


def build_tree(
    matrix: Floats,
    rows: Rows | None = None,
    codes: Codes | None = None,
    weights: Floats | None = None,
) -> Tree:
    """Build a tree over some rows (at least one) of a C-ordered matrix.

    `codes` are the classes of all the matrix's rows. A column's weight says how much a search will
    depend on it, and so how readily it is split on. Any weights give the same answers.
    """
    width = matrix.shape[1]
    rows = np.arange(len(matrix)) if rows is None else rows.copy()
    codes = np.zeros(len(matrix), np.int32) if codes is None else codes
    weights = np.ones(width) if weights is None else weights
    starts, depths, columns = split_rows(matrix, rows, codes, weights)
    leaves = len(starts) - 1
    # One allocation is large enough for huge pages sooner, and each small page costs a fault.
    ends = np.cumsum([len(rows) * width + WIDTH, len(rows) + WIDTH, (2 * leaves - 1) * 2 * width])
    floats = aligned(int(ends[2]) + (2 * leaves - 1) * width, np.float64)
    cells, labels = floats[: ends[0]], floats[ends[0] : ends[1]]
    cells[-WIDTH:] = labels[-WIDTH:] = 0  # room to load whole lanes at the last slot
    tree = Tree(
        rows=rows,
        starts=starts,
        cells=cells,
        labels=labels,
        boxes=floats[ends[1] : ends[2]],
        boxes32=floats[ends[2] :].view(np.float32),
        origin=central_values(matrix, rows),
        classes=np.empty(2 * leaves - 1, np.int32),
        splits=np.empty((leaves - 1, 3), np.int32),
        parents=np.empty(2 * leaves - 2, np.int32),
        width=width,
        height=int(depths.max()),
    )
    flat = matrix.ravel()
    workers.run(
        lambda start, stop: _fill_leaves(tree, flat, codes, start, stop),
        leaves,
        first=1 + _CELLS_WORTH_A_THREAD // (WIDTH * width),
        at_once=True,
    )
    _build_inner_nodes(tree, depths, columns, np.empty((tree.height + 2, 2), np.int64))
    _round_boxes_outwards(tree.boxes, tree.origin, tree.boxes32)
    return tree


def split_weights(width: int, columns: Sequence[int], candidates: Sequence[int] = ()) -> Floats:
    """Return the weights for a search on `columns`, to which each of the `candidates` is added."""
    weights = np.zeros(width)
    weights[list(candidates)] = _CANDIDATE_WEIGHT if len(candidates) > 1 else 1
    weights[list(columns)] = 1
    return weights


@inline
def leaf_count(tree: Tree) -> int:
    return len(tree.starts) - 1


@lean_kernel
def _fill_leaves(tree: Tree, flat: Floats, codes: Codes, first: int, last: int) -> None:
    """Copy rows into their leaves, and find the leaves' bounding boxes and classes."""
    width = tree.width
    for leaf in range(first, last):
        start, stop = tree.starts[leaf], tree.starts[leaf + 1]
        for column in range(0, width, WIDTH):
            lanes = first_lanes(width - column)
            low, high = spread(np.inf), spread(-np.inf)
            for slot in range(start, stop):
                values = load_some(flat, tree.rows[slot] * width + column, lanes)
                low, high = min(low, values), max(high, values)
            store_some(tree.boxes, 2 * leaf * width + column, lanes, low)
            store_some(tree.boxes, (2 * leaf + 1) * width + column, lanes, high)
        only, size = codes[tree.rows[start]], stop - start
        for slot in range(start, stop):
            row = tree.rows[slot]
            tree.labels[slot] = codes[row]
            only = only if codes[row] == only else MIXED
            source, target = np.uint64(row * width), np.uint64(start * width + slot - start)
            for column in range(width):
                tree.cells[target + np.uint64(column * size)] = flat[source + np.uint64(column)]
        tree.classes[leaf] = only


@lean_kernel
def _build_inner_nodes(tree: Tree, depths: Codes, columns: Codes, pending: Rows) -> None:
    """Merge nodes bottom-up across the cuts between leaves, the deepest cut first."""
    width, leaves = tree.width, leaf_count(tree)
    top, parent = 0, leaves
    for leaf in range(leaves):
        right = leaf
        while top > 0 and depths[pending[top - 1, 1]] > depths[leaf + 1]:
            top -= 1
            left, split = pending[top, 0], parent - leaves
            tree.splits[split, 0], tree.splits[split, 1] = left, right
            tree.parents[left] = tree.parents[right] = parent
            tree.splits[split, 2] = columns[pending[top, 1]]
            same = tree.classes[left] == tree.classes[right]
            tree.classes[parent] = tree.classes[left] if same else MIXED
            for side in range(2):
                for column in range(0, width, WIDTH):
                    lanes, at = first_lanes(width - column), side * width + column
                    a = load_some(tree.boxes, 2 * left * width + at, lanes)
                    b = load_some(tree.boxes, 2 * right * width + at, lanes)
                    edge = max(a, b) if side else min(a, b)
                    store_some(tree.boxes, 2 * parent * width + at, lanes, edge)
            right, parent = parent, parent + 1
        pending[top, 0], pending[top, 1] = right, leaf + 1
        top += 1


@lean_kernel
def _round_boxes_outwards(boxes: Floats, origin: Floats, boxes32: Singles) -> None:
    """Write float32 boxes that prune no node that the exact boxes keep. See docs/engine.md."""
    for line in range(len(boxes) // len(origin)):
        sign, at = 1.0 if line % 2 else -1.0, line * len(origin)
        source, target = boxes[at:], boxes32[at:]
        for column in range(len(origin)):
            edge = source[column] - origin[column]
            target[column] = edge + sign * (4 * ROUNDING * abs(edge) + UNDERFLOW)


@lean_kernel
def summarise_nodes(tree: Tree, lowest: Rows, sizes: Rows) -> None:
    """Write each node's lowest row and its number of rows.

    The lowest row lets a search break ties among duplicates without visiting them all.
    """
    leaves = leaf_count(tree)
    for leaf in range(leaves):
        start, stop = tree.starts[leaf], tree.starts[leaf + 1]
        lowest[leaf], sizes[leaf] = tree.rows[start], stop - start
        for slot in range(start, stop):
            lowest[leaf] = min(lowest[leaf], tree.rows[slot])
    for split in range(leaves - 1):
        left, right = tree.splits[split, 0], tree.splits[split, 1]
        lowest[leaves + split] = min(lowest[left], lowest[right])
        sizes[leaves + split] = sizes[left] + sizes[right]
