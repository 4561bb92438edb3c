"""A KD partition of space into shards, and the halos between them.

It tells which shard a row falls in, and in which other shards it may have a conflict.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors.compiler import inline, kernel
from nearkin.neighbors.kdtree.tree import MIXED
from nearkin.neighbors.metric import Ball, difference
from nearkin.neighbors.reduced_distance import add_range_distance
from nearkin.neighbors.simd import WIDTH, count_lanes, first_lanes, load, lowest_lane, spread
from nearkin.schema.partitions import joined

EMPTY = MIXED - 1
BOXES_PER_SHARD = 2
_EVEN_ENOUGH = 0.25  # how far a cut may move, as a share of its smaller side, to keep ties together


class Partitioner(NamedTuple):
    """A KD-tree of shards. A row goes left if its value, or on a tie its position, is lower."""

    splits: Rows  # each inner node's column, row position and two children; child ~n is shard n
    values: Floats

    @classmethod
    def of(cls, sample: Floats, rows: Rows, columns: list[int], shards: int) -> "Partitioner":
        """Split on `columns` until no shard holds much over 1 / `shards` of the sampled `rows`."""
        splits: list[list[int]] = []
        values: list[float] = []
        capacity, shard_numbers = -(-len(rows) // shards), iter(range(len(rows) + 1))

        def cut(positions: Rows) -> int:
            needed = -(-len(positions) // capacity)
            if needed < 2:
                return ~next(shard_numbers)
            some = sample[positions[:: 1 + len(positions) // 1000]][:, columns]
            column = columns[int((difference(some, some[::-1]) ** 2).sum(axis=0).argmax())]
            positions = positions[np.lexsort((rows[positions], sample[positions, column]))]
            ordered, at = sample[positions, column], len(positions) * (needed // 2) // needed
            edges = [int(np.searchsorted(ordered, ordered[at], side)) for side in ("left", "right")]
            edge, position = min(edges, key=lambda edge: abs(edge - at)), rows[positions[at]]
            if abs(edge - at) <= _EVEN_ENOUGH * at:  # Cut between two values, not within a tie.
                at, position = edge, 0
            split = len(splits)
            splits.append([column, position])
            values.append(ordered[at])
            splits[split] += [cut(positions[:at]), cut(positions[at:])]
            return split

        cut(np.arange(len(rows)))
        return cls(np.array(splits, np.int64).reshape(-1, 4), np.array(values, np.float64))

    @property
    def shards(self) -> int:
        return len(self.splits) + 1

    def shards_of(self, matrix: Floats, rows: Rows) -> Codes:
        found = np.zeros(len(rows), np.int32)
        if len(self.splits):
            _assign_shards(self, matrix, rows, found)
        return found


class Boxes(NamedTuple):
    """Bounding boxes, each with its class if it holds only one."""

    lows: Floats
    highs: Floats
    classes: Codes  # the only class, MIXED or EMPTY

    @classmethod
    def around(cls, matrix: Floats, codes: Codes, second: Mask) -> "Boxes":
        """Return a shard's two boxes: around the rows outside `second`, and around the rest."""
        shape = BOXES_PER_SHARD, matrix.shape[1]
        classes = np.full(BOXES_PER_SHARD, EMPTY, np.int32)
        boxes = cls(np.full(shape, np.inf), np.full(shape, -np.inf), classes)
        _enclose(boxes, matrix, codes, second)
        return boxes

    @classmethod
    def tree(cls, shards: Sequence["Boxes"]) -> "Boxes":
        """Build a bounding-volume hierarchy of the shards' boxes: box n encloses 2n and 2n + 1."""
        lows, highs, classes = joined(shards)
        leaves = 1 << (len(classes) - 1).bit_length()
        padding = leaves, leaves - len(classes)
        lows = np.pad(lows, [padding, (0, 0)], constant_values=np.inf)
        highs = np.pad(highs, [padding, (0, 0)], constant_values=-np.inf)
        classes = np.pad(classes, padding, constant_values=EMPTY)
        for node in range(leaves - 1, 0, -1):
            children = slice(2 * node, 2 * node + 2)
            lows[node], highs[node] = lows[children].min(axis=0), highs[children].max(axis=0)
            held = set(classes[children].tolist()) - {EMPTY}
            classes[node] = MIXED if len(held) > 1 else max(held, default=EMPTY)
        return cls(lows, highs, classes)


class Halo(NamedTuple):
    """Finds the other shards in which the rows of shard `own` may have a conflict on `columns`.

    A row is *near* a shard if it is within the radius of a box of that shard that holds another
    class.
    """

    box_tree: Boxes
    own: int
    matrix: Floats
    codes: Codes
    columns: Rows
    ball: Ball

    def counts(self, queried: Mask) -> Rows:
        """Count, for each shard, the queried rows that are near it."""
        return self._search(np.flatnonzero(queried), 0)[0]

    def pairs(self, queried: Mask) -> Rows:
        """List the pairs of a queried row and a shard that it is near."""
        return self._search(np.flatnonzero(queried), int(self.counts(queried).sum()))[1]

    def rows(self) -> Rows:
        """List the rows that are near any other shard."""
        return self._search(np.arange(len(self.codes)), len(self.codes), once=True)[1][:, 0]

    def _search(self, positions: Rows, capacity: int, once: bool = False) -> tuple[Rows, Rows]:
        counts = np.zeros(len(self.box_tree.classes) // (2 * BOXES_PER_SHARD), np.int64)
        pairs = np.empty((capacity, 2), np.int64)
        _near_shards(self, positions, once, counts, pairs)
        return counts, pairs[: counts.sum()]


@kernel
def _assign_shards(partitioner: Partitioner, matrix: Floats, rows: Rows, found: Codes) -> None:
    for row in range(len(rows)):
        node = 0
        while node >= 0:
            value, cut = matrix[row, partitioner.splits[node, 0]], partitioner.values[node]
            right = (value > cut) | ((value == cut) & (rows[row] >= partitioner.splits[node, 1]))
            node = partitioner.splits[node, 2 + right]
        found[row] = ~node


@kernel
def _enclose(boxes: Boxes, matrix: Floats, codes: Codes, second: Mask) -> None:
    lows, highs, classes = boxes
    for row in range(len(codes)):
        box = int(second[row])
        alone = (classes[box] == EMPTY) | (classes[box] == codes[row])
        classes[box] = codes[row] if alone else MIXED
        for column in range(matrix.shape[1]):
            lows[box, column] = min(lows[box, column], matrix[row, column])
            highs[box, column] = max(highs[box, column], matrix[row, column])


@kernel
def _near_shards(halo: Halo, positions: Rows, once: bool, counts: Rows, pairs: Rows) -> None:
    """Take rows down the box tree in packets, and count those near each shard.

    The pairs are listed unless `pairs` is empty. With `once`, a row stops at its first shard.
    """
    width, first_shard, filled = len(halo.columns), len(counts), 0
    tile, stack = np.zeros((width + 1) * WIDTH), np.empty((64, 2), np.int64)
    for start in range(0, len(positions), WIDTH):
        for lane in range(min(WIDTH, len(positions) - start)):
            row = positions[start + lane]
            tile[width * WIDTH + lane] = halo.codes[row]
            for k in range(width):
                tile[k * WIDTH + lane] = halo.matrix[row, halo.columns[k]]
        active = first_lanes(len(positions) - start)
        stack[0, 0], stack[0, 1], top = 1, active, 1
        while top and active:
            top -= 1
            node, lanes = stack[top, 0], stack[top, 1] & active
            if node < first_shard:
                lanes = _near_box(halo, tile, node, lanes)
                if lanes:
                    stack[top, 0], stack[top + 1, 0] = 2 * node, 2 * node + 1
                    stack[top, 1] = stack[top + 1, 1] = lanes
                    top += 2
            elif node - first_shard != halo.own:
                near = _near_box(halo, tile, 2 * node, lanes)
                near |= _near_box(halo, tile, 2 * node + 1, lanes)
                counts[node - first_shard] += count_lanes(near)
                active &= ~near if once else active
                while near and len(pairs):
                    pairs[filled, 0] = positions[start + lowest_lane(near)]
                    pairs[filled, 1] = node - first_shard
                    near, filled = near & (near - 1), filled + 1


@inline
def _near_box(halo: Halo, tile: Floats, node: int, lanes: int) -> int:
    """Return the `lanes` that are within the radius of a box, unless it holds only their class."""
    boxes, columns, ball = halo.box_tree, halo.columns, halo.ball
    if boxes.classes[node] == EMPTY:
        return 0
    lanes &= load(tile, len(columns) * WIDTH) != float(boxes.classes[node])
    rdist = spread(0.0)
    for k in range(len(columns)):
        if not lanes:
            break
        low, high = boxes.lows[node, columns[k]], boxes.highs[node, columns[k]]
        rdist = add_range_distance(rdist, load(tile, k * WIDTH), low, high, ball)
        lanes &= rdist <= ball.limit
    return int(lanes)
