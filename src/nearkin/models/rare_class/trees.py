"""A fitted forest of two classes, with its tests in the table's own units."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.models.forest import Forest
from nearkin.models.scaling import Scaler
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.metric import CODE_SPACING, MISSING_CODE

_LARGEST = np.finfo(np.float64).max


class Trees(NamedTuple):
    """The nodes of all trees, one tree after another.

    A row goes `step` nodes on if low <= cell <= high, and else one further. Bounds of NaN pass a
    missing value alone. A leaf has no step, and a score from 0 to 1.
    """

    roots: Rows
    steps: Rows
    columns: Rows
    lows: Floats
    highs: Floats
    scores: Floats

    @classmethod
    def of(cls, forest: Forest, scaler: Scaler) -> Self:
        """From a forest that was grown on a matrix under this linear `scaler`."""
        nodes, sizes = forest.nodes, np.diff(forest.roots, append=len(forest.nodes))
        steps, columns = nodes["step"].astype(np.int64), nodes["column"].astype(np.int64)
        scaled = np.array([nodes["low"], nodes["high"]], np.float64)
        scaled[scaled == CODE_SPACING], scaled[scaled == MISSING_CODE] = np.inf, np.nan
        lows, highs = scaler.offsets[columns] + scaler.spans[columns] * scaled
        votes = np.repeat(forest.first_votes, sizes) + np.where(steps, 0, nodes["vote"])
        scores = forest.leaf_votes["score"][votes].astype(np.float64).round(5)
        return cls(forest.roots, steps, columns, lows, highs, scores)

    def votes(self, cells: Floats) -> Floats:
        """Return each row's mean score in the trees."""
        sums, rows = np.zeros(len(cells)), np.empty((2, len(cells)), np.uint32)
        by_column = np.fmin(cells.T, np.inf, order="C")  # A missing value becomes infinity.
        _add_scores(self, by_column, sums, rows, np.empty((len(cells) + 1, 3), np.int64))
        return sums / len(self.roots)

    def category_tests(self, place: int) -> Rows:
        """Return the nodes that test a nominal column for one of its categories."""
        return np.flatnonzero((self.columns == place) & (self.steps > 0) & (self.lows >= 0))

    def to_lists(self) -> list[list[Any]]:
        """For JSON. A leaf is its score, and any other node is [column, low, high, step]."""
        bounds = np.array([self.lows, self.highs])
        lows, highs = np.where(np.isfinite(bounds), bounds, np.array(None)).tolist()
        tests = zip(self.columns.tolist(), lows, highs, self.steps.tolist(), strict=True)
        pairs = zip(tests, self.scores.tolist(), strict=True)
        nodes = [list(test) if test[3] else score for test, score in pairs]
        return [nodes[a:b] for a, b in zip(self.roots, [*self.roots[1:], None], strict=True)]

    @classmethod
    def from_lists(cls, trees: Sequence[Sequence[Any]], width: int) -> Self:
        """Read back, for rows of `width` cells. No index may lead outside a tree or a row."""
        nodes = [[*n, 0] if isinstance(n, list) else [0, 0, 0, 0, n] for t in trees for n in t]
        columns, lows, highs, steps, scores = np.array(nodes, np.float64).T.copy()
        sizes = np.array(list(map(len, trees)))
        room = np.repeat(sizes.cumsum(), sizes) - np.arange(len(nodes)) - 2
        is_sound = (columns >= 0) & (columns < width) & (scores >= 0) & (scores <= 1)
        if not (sizes.all() and (is_sound & (steps >= 0) & (steps <= room.clip(0))).all()):
            raise ValueError("a tree cannot be used")
        # One null is an open end. Two pass a missing value.
        lows[np.isnan(lows) & ~np.isnan(highs)] = -np.inf
        highs[np.isnan(highs) & ~np.isnan(lows)] = np.inf
        steps, columns = steps.astype(np.int64), columns.astype(np.int64)
        return cls(sizes.cumsum() - sizes, steps, columns, lows, highs, scores)


@lean_kernel
def _add_scores(trees: Trees, by_column: Floats, sums: Floats, work: Any, waiting: Rows) -> None:
    """Each node parts its rows without a branch. `waiting` is a stack of nodes and their rows."""
    rows, failed = work[0], work[1]
    for row in range(len(sums)):
        rows[row] = row
    for root in trees.roots:
        waiting[0, 0], waiting[0, 1], waiting[0, 2], top = root, 0, len(sums), 1
        while top:
            top -= 1
            node, start, stop = waiting[top, 0], waiting[top, 1], waiting[top, 2]
            while trees.steps[node] and start < stop:
                low, high = trees.lows[node], min(trees.highs[node], _LARGEST)
                if low != low:
                    low = high = np.inf
                values = by_column[trees.columns[node]]
                middle, fails = np.uint64(start), np.uint64(0)
                for row in rows[start:stop]:
                    passes = (low <= values[row]) & (values[row] <= high)
                    rows[middle] = failed[fails] = row
                    middle, fails = middle + np.uint64(passes), fails + np.uint64(not passes)
                for at in range(fails):
                    rows[middle + np.uint64(at)] = failed[at]
                node += trees.steps[node]
                waiting[top, 0], waiting[top, 1], waiting[top, 2] = node + 1, middle, stop
                top, stop = top + int(fails > 0), stop - int(fails)
            score = trees.scores[node]
            for row in rows[start:stop]:
                sums[row] += score
