"""The default engine, on KD-trees. docs/engine.md says why it is fast and why it is exact."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import Engine, LossTest, Positions, RegionMethod
from nearkin.neighbors.conflicts.search import ConflictSearch, Query
from nearkin.neighbors.cost_model import build_steps
from nearkin.neighbors.kdtree.conflicts import positive_rows, search_candidates
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import Tree, build_tree, split_weights
from nearkin.neighbors.metric import Ball

_STILL_FITS = 0.75  # how far rows may shrink, or columns differ, before a tree is rebuilt
_STILL_SERVES = 0.5  # the same for a small tree, while searching it costs less than a new one
_OWN_TREE_BELOW = 0.03  # a smaller share of the rows is searched faster in a tree of its own
_SAMPLED_LEAVES = 32
_SAMPLE_ABOVE_ROWS = 30_000  # a step on so many rows first ranks its candidates on a sample


def start_engine(
    matrix: Floats, codes: Codes, among: Mask, ball: Ball, method: RegionMethod = "auto"
) -> Engine:
    """Return the engine for a `method`: a `TreeEngine` for "auto", or else a published scan."""
    return (TreeEngine if method == "auto" else Engine)(matrix, codes, among, ball, method)


class _BuiltTree(NamedTuple):
    tree: Tree
    columns: int  # how many columns it was built for


class TreeEngine(Engine):
    """An `Engine` that keeps its KD-trees from one query to the next while they still suit."""

    _whole: _BuiltTree | None = None  # over all the rows
    _latest: _BuiltTree | None = None  # over the undecided rows of a recent step
    _steps = 0  # that the latest search of candidates took

    def positive(self, queried: Mask, columns: Positions) -> Mask:
        query = Query(self.among, queried, np.array(columns, np.int64), len(queried))
        return self._run(query, columns)

    def gains(
        self,
        undecided: Mask,
        queried: Mask,
        columns: Positions,
        candidates: Positions,
        exact: bool = False,
    ) -> tuple[Rows, Callable[[int], Mask]]:
        leader, far_ahead = self._likely_winner(queried, columns, candidates, count(undecided))
        tree = self._step_tree(undecided, columns, leader, candidates)
        search = _CandidateSearch(self, tree, queried, columns)
        if far_ahead and not exact:
            search.run(leader)
            search.run([a for a in candidates if a not in leader], search.conflicts[leader[0]])
        else:
            search.run(candidates)
        self._steps = search.steps
        return search.gains[list(candidates)], lambda k: search.rows_of(candidates[k])

    def loss_test(self, columns: Positions) -> LossTest:
        self._latest = None

        def loses(undecided: Mask, queried: Mask, fewer: Positions, max_conflicts: float) -> bool:
            query = Query(undecided, queried, np.array(fewer, np.int64), max_conflicts)
            return count(queried) - count(self._run(query, columns)) > max_conflicts

        return loses

    def _run(self, query: Query, split_on: Positions) -> Mask:
        """Flag a query's positive rows. A new tree of all rows is split on `split_on`."""
        is_small = count(query.undecided) < _OWN_TREE_BELOW * count(self.among)

        def tree() -> Tree:
            if is_small:
                return self._build(query.undecided, query.columns.tolist()).tree
            if not (self._whole and self._fits(split_on)):
                self._whole = None  # Free its memory first.
                self._whole = self._build(self.among, split_on)
            return self._whole.tree

        positive, distances = self._search.run(query, tree, not is_small and self._fits(split_on))
        self.distances += distances
        return positive

    @cached_property
    def _search(self) -> ConflictSearch:
        return ConflictSearch(self.matrix, self.codes, self.ball)

    def _likely_winner(
        self, queried: Mask, columns: Positions, candidates: Positions, rows: int
    ) -> tuple[list[int], bool]:
        """Rank the candidates of a large step on a sample of leaves.

        Returns the best as a list of one, or an empty list, and whether it has under half the
        conflicts of the second best.
        """
        built = self._latest or self._whole
        if not built or rows < _SAMPLE_ABOVE_ROWS or len(candidates) < 2:
            return [], False
        search = _CandidateSearch(self, built.tree, queried, columns)
        search.run(candidates, stride=1 + len(search.positive) // _SAMPLED_LEAVES)
        first, second = sorted(candidates, key=search.conflicts.__getitem__)[:2]
        if not search.gains[first]:
            return [], False
        return [first], 2 * search.conflicts[first] < search.conflicts[second]

    def _fits(self, columns: Positions) -> bool:
        """Tell whether there is a tree of all rows that suits so many columns."""
        return bool(self._whole and len(columns) >= _STILL_FITS * self._whole.columns)

    def _step_tree(
        self, undecided: Mask, columns: Positions, leader: Positions, candidates: Positions
    ) -> Tree:
        """Return a tree for one step of the forward search.

        A decided row cannot be another row's conflict, so an earlier tree stays correct. It is
        rebuilt only when many of its rows are decided, or many columns have been added.
        """
        if not columns and self._whole:
            return self._whole.tree
        rows, columns = count(undecided), [*columns, *leader]
        is_busy = self._steps > build_steps(rows, self.matrix.shape[1])
        fit = _STILL_FITS if is_busy or rows > _SAMPLE_ABOVE_ROWS else _STILL_SERVES
        if (
            not self._latest
            or rows < fit * len(self._latest.tree.rows)
            or self._latest.columns < fit * len(columns)
        ):
            self._latest = None
            self._latest = self._build(undecided, columns, candidates)
        return self._latest.tree

    def _build(self, among: Mask, columns: Positions, candidates: Positions = ()) -> _BuiltTree:
        weights = split_weights(self.matrix.shape[1], columns, candidates)
        tree = build_tree(self.matrix, np.flatnonzero(among), self.codes, weights)
        return _BuiltTree(tree, len(columns))


class _CandidateSearch:
    """Counts the queried rows that each candidate makes positive, and that it leaves in conflict.

    `gains` and `conflicts` are indexed by matrix column.
    """

    def __init__(self, engine: Engine, tree: Tree, queried: Mask, columns: Positions) -> None:
        self._engine, self._tree, self._lock = engine, tree, threading.Lock()
        self._queried, self._columns = queried, np.array(columns, np.int64)
        self.positive = np.empty((len(tree.starts) - 1, tree.width), np.uint16)
        self.gains, self.conflicts = np.zeros((2, tree.width), np.int64)
        self.steps = 0

    def run(self, candidates: Positions, max_conflicts: float = np.inf, stride: int = 1) -> None:
        """Search every `stride`-th leaf. A candidate past `max_conflicts` stops, and gains 0."""
        engine, tree, all_candidates = self._engine, self._tree, np.array(candidates, np.int64)
        leaves = np.arange(0, len(self.positive), stride)

        def search_some(start: int, stop: int) -> bool:
            left = all_candidates[self.conflicts[all_candidates] <= max_conflicts]
            packet = new_packet(tree, self._columns, engine.ball)
            gains, alive = np.zeros((2, tree.width), np.int64)
            taken, n_queried, steps = search_candidates(
                tree, packet, self._queried, left, self.positive, leaves[start:stop], gains, alive
            )
            with self._lock:
                engine.distances += taken
                self.steps += steps
                self.gains += gains
                self.conflicts[left] += n_queried - gains[left]
            return not len(left)

        first = 16 if stride == 1 else 1
        workers.run(search_some, len(leaves), first=first, at_once=True, until=bool)
        self.gains[self.conflicts > max_conflicts] = 0

    def rows_of(self, candidate: int) -> Mask:
        """Flag the queried rows that a candidate makes positive."""
        return positive_rows(self._tree, self.positive[:, candidate].copy(), len(self._queried))
