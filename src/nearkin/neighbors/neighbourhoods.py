"""What a reduct's criteria need to know of each row's neighbourhood, on several sets of columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Self

import numpy as np

from nearkin.arrays import Codes, Floats, Mask
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.kdtree.candidates import measure_leaves, new_tallies
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import build_tree, split_weights
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Ball
from nearkin.neighbors.purity_bounds import purity_bounds

_SAMPLED_LEAVES = 8
_SLOW = 8e-7  # seconds for a row and a candidate, which is about what a `Lookup` takes at best
_FEWEST_SHARED, _FEW_ROWS = 2, 3000  # Few rows share a traversal even on fewer columns.
_MOST_ROWS_FOR_A_THREAD = 50_000  # Threads share a larger search, which keeps Ctrl-C quick.


@dataclass(eq=False)
class Neighbourhoods:
    """The rows' neighbourhoods on `columns` plus each of the `candidates` in turn.

    Both measures are exact, have the shape candidates × rows, and are computed on first use.

    Attributes
    ----------
    undecided : ndarray of bool
        Flags at least the rows that have a neighbour of another class. No others are searched for.
    pairs : list of int
        Its sum is how many pairs of rows have been compared, apart from those for counting.
    """

    matrix: Floats
    codes: Codes
    ball: Ball
    columns: Sequence[int]
    candidates: Sequence[int]
    undecided: Mask
    pairs: list[int] = field(default_factory=list)

    @classmethod
    def on(cls, points: Points, ball: Ball, columns: Sequence[int], undecided: Mask) -> Self:
        """The neighbourhoods on one set of columns. Without any, all rows coincide."""
        near = cls(*points, ball, columns[:-1], columns[-1:], undecided)
        if not columns:
            near.purities = np.bincount(points.codes)[None, points.codes] / len(points.codes)
            near.enemy_distances = np.where(near.purities < 1, 0, np.inf)
        return near

    @cached_property
    def enemy_distances(self) -> Floats:
        """The distance to the nearest row of another class, or infinity if that is no neighbour."""
        return self._measure(np.inf, is_counting=False)

    @cached_property
    def purities(self) -> Floats:
        """The share of a row's neighbourhood, itself included, that has its class."""
        return self._measure(1.0, is_counting=True)

    @property
    def are_crowded(self) -> bool:
        """Whether the rows are so many, on so few columns, that each has very many neighbours."""
        return len(self.columns) < _FEWEST_SHARED and len(self.matrix) > _FEW_ROWS

    def at_best(self, k: int) -> Self:
        """Return the k-th candidate's neighbourhoods, with upper bounds as their `purities`."""
        near = replace(self, candidates=[self.candidates[k]])
        columns = self.matrix.T[[*self.columns, *near.candidates]]
        near.purities = purity_bounds(columns, self.codes, self.ball)[None]
        return near

    def boundary(self, k: int) -> Mask:
        """Flag the rows with a neighbour of another class under the k-th candidate."""
        is_counted = "purities" in vars(self)
        flags: Mask = self.purities[k] < 1 if is_counted else self.enemy_distances[k] < np.inf
        return flags

    def _measure(self, if_decided: float, is_counting: bool) -> Floats:
        """Search for all candidates in one traversal, or else for each by itself.

        The traversal shares the work on `columns`, but visits every pair that is near on those. So
        where it proves slow, one candidate is timed by itself. Either way gives the same bits.
        """
        count, rows = len(self.candidates), len(self.matrix)
        out, search = np.full((count, rows), if_decided), self._count if is_counting else self._find

        def one_by_one(start: int, stop: int) -> None:
            for k in range(start, stop):
                search(self.matrix.take([*self.columns, self.candidates[k]], axis=1), out[k:])

        if not self.undecided.any():
            return out
        if self.are_crowded:
            if count > 1 and rows <= _MOST_ROWS_FOR_A_THREAD:
                workers.run(one_by_one, count, at_once=True)
            else:
                one_by_one(0, count)
            return out
        shared = _Traversal(self, is_counting, out)
        if rows > _FEW_ROWS and (each := shared.estimate_seconds() / count) > _SLOW * rows:
            began = perf_counter()
            one_by_one(0, 1)
            if count == 1 or perf_counter() - began < each:
                one_by_one(1, count)
                return out
        shared.run()
        return out

    def _find(self, matrix: Floats, out: Floats) -> None:
        """Write the `enemy_distances` on all of a matrix's columns to the first line of `out`."""
        if (last := matrix.shape[1] - 1) < _FEWEST_SHARED:
            alone = replace(self, matrix=matrix, columns=range(last), candidates=[last])
            return _Traversal(alone, False, out).run()
        rows = np.flatnonzero(self.undecided)
        out[0, rows], compared = Lookup(matrix, rows, self.codes).enemy_distances(rows, self.ball)
        self.pairs.append(compared)

    def _count(self, matrix: Floats, out: Floats) -> None:
        """The same for the `purities`."""
        Lookup(matrix, codes=self.codes).write_purities(self.undecided, self.ball, out[0])


class _Traversal:
    """A search of one tree for all the candidates, which fills `out`."""

    def __init__(self, near: Neighbourhoods, is_counting: bool, out: Floats) -> None:
        # Conflicts are symmetric, so only an undecided row can be the enemy of another.
        rows = None if is_counting else np.flatnonzero(near.undecided)
        weights = split_weights(near.matrix.shape[1], near.columns, near.candidates)
        self._near, self._tree = near, build_tree(near.matrix, rows, near.codes, weights)
        self._is_counting, self._out, self._leaves = is_counting, out, len(self._tree.starts) - 1

    def estimate_seconds(self) -> float:
        """Time a sample of the leaves, once the kernel is loaded."""
        self._search(0, 0)
        stride, began = -(-self._leaves // _SAMPLED_LEAVES), perf_counter()
        self._search(0, self._leaves, stride)
        return (perf_counter() - began) * stride / workers.count()

    def run(self) -> None:
        workers.run(self._search, self._leaves, first=64, at_once=True)

    def _search(self, start: int, stop: int, stride: int = 1) -> None:
        tree, near, leaves = self._tree, self._near, np.arange(start, stop, stride)
        packet = new_packet(tree, np.array(near.columns, np.int64), near.ball)
        tallies = new_tallies(tree, np.array(near.candidates, np.int64), self._is_counting)
        pairs = measure_leaves(tree, packet, tallies, near.undecided, leaves, self._out)
        near.pairs.append(0 if tallies.is_counting else pairs)
