"""Find the rows that have a conflict, by the cheaper of a KD-tree and blocked brute force."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors import workers
from nearkin.neighbors.blocked.conflicts import BlockedSearch, clear_conflicts
from nearkin.neighbors.blocked.plan import PackingPlan
from nearkin.neighbors.cost_model import BlockCost
from nearkin.neighbors.kdtree.conflicts import SearchCounts, positive_rows, search_leaves
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import VISIT_STEPS, Tree
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Ball, coded_columns
from nearkin.neighbors.rare_categories import have_many_categories

_SAMPLED_ROWS, _COUNTED_ROWS = 96, 2048
_PAIRS_PER_VISIT = 40  # that the boxes of panels leave, for each node that a tree search visits
_SAVED_BY_CLOSING = 0.4


class Query(NamedTuple):
    undecided: Mask  # the rows that may have a conflict, and so may be another row's
    queried: Mask  # those of them that an answer is wanted for
    columns: Rows
    max_conflicts: float  # the search gives up once it has found more conflicts


@dataclass(eq=False)
class ConflictSearch:
    matrix: Floats
    codes: Codes
    ball: Ball

    def run(self, query: Query, tree: Callable[[], Tree], is_built: bool) -> tuple[Mask, int]:
        """Flag the queried rows that have no conflict. Also return the distances taken.

        If the search gives up, the flags are incomplete, but more than `max_conflicts` queried rows
        are unflagged. `tree` gives a tree of all the undecided rows, at no cost if it `is_built`.
        """
        undecided, queried, columns, max_conflicts = query
        rows, n_queried, positive = np.flatnonzero(undecided), count(queried), queried.copy()
        if not n_queried:
            return positive, 0
        if lookup := self._rare_category_lookup(rows, columns):
            distances, compared = lookup.enemy_distances(np.flatnonzero(queried), self.ball)
            positive[queried] = distances == np.inf
            return positive, compared
        pairs = self._enemy_pairs(rows) * min(1, 2 * n_queried / len(rows))
        make_plan = partial(self._plan, rows, columns)
        cost, limit = BlockCost(pairs, len(rows), len(columns), make_plan), self.ball.limit
        if is_built or not cost.is_clearly_cheaper(self.matrix.shape[1], limit=limit):
            by_tree = _TreeSearch(self, tree(), query)
            if by_tree.is_cheaper(cost, n_queried):
                return by_tree.finish()
        search = BlockedSearch(self.codes, columns, limit, positive)
        return positive, clear_conflicts(search, self.matrix, rows, cost.plan, max_conflicts)

    def _plan(self, rows: Rows, columns: Rows) -> PackingPlan:
        return PackingPlan.of(self.matrix, rows, columns, self._is_coded, self.ball.norm)

    def _rare_category_lookup(self, rows: Rows, columns: Rows) -> Lookup | None:
        """Return an index of rare categories, if the columns have many and the radius is 1 or more.

        Under a smaller radius, rows of different categories are never neighbours, so a tree prunes
        well.
        """
        if self.ball.radius < 1 or not self._has_many_categories[columns].any():
            return None
        lookup = Lookup(self.matrix.take(columns, axis=1), rows, self.codes)
        return lookup if lookup.rare_categories else None

    def _enemy_pairs(self, rows: Rows) -> float:
        """Estimate how many pairs of these rows differ in class."""
        sizes = np.bincount(self.codes[rows[:: 1 + len(rows) // _COUNTED_ROWS]])
        shares: Floats = sizes / (sizes.sum() + 1)  # plus a row of a class that the sample missed
        return float(len(rows) ** 2 * (1 - shares @ shares) / 2)

    @cached_property
    def _is_coded(self) -> Mask:
        return coded_columns(self.matrix)

    @cached_property
    def _has_many_categories(self) -> Mask:
        return have_many_categories(self.matrix) if self._is_coded.any() else self._is_coded


class _TreeSearch:
    """One query to a tree. An even sample of the leaves goes first, to measure the cost."""

    def __init__(self, search: ConflictSearch, tree: Tree, query: Query) -> None:
        self._search, self._tree, self._query = search, tree, query
        self._positive = np.zeros(len(tree.starts) - 1, np.uint16)
        self._is_open = np.ones(len(tree.classes), np.bool_)
        self._is_left, self._chunks = np.ones(len(self._positive), np.bool_), list[SearchCounts]()

    def is_cheaper(self, blocks: BlockCost, n_queried: int) -> bool:
        """Search the sample, tell `blocks` what it shows, and whether the tree will cost less."""
        stride = 1 + n_queried // _SAMPLED_ROWS
        leaves = np.arange(stride // 2, len(self._positive), stride)
        max_steps = blocks.min_steps() / stride
        counts = self._search_leaves(leaves, max_steps)
        if self._gives_up():
            return True
        if counts.steps <= max_steps:
            self._is_left[leaves] = False
        else:  # The sample was cut short, so its leaves must be searched again.
            self._chunks.clear()
        seen = max(counts.queried, 1)
        positive = 1 - counts.conflicts / seen
        # Later leaves gain from the nodes that are closed by then.
        steps = counts.steps * n_queried / seen * (1 - _SAVED_BY_CLOSING * positive)
        blocks.share = min(1, 0.1 + 2 * positive)  # Brute force, too, stops at a row's conflict.
        blocks.near = _PAIRS_PER_VISIT * steps / (blocks.width + VISIT_STEPS) / (1 + blocks.pairs)
        return not blocks.is_cheaper_than(steps)

    def finish(self) -> tuple[Mask, int]:
        """Search the leaves that are left, and return what `ConflictSearch.run` does."""
        left = np.flatnonzero(self._is_left)

        def search(start: int, stop: int) -> None:
            self._search_leaves(left[start:stop])

        if not self._gives_up():
            workers.run(search, len(left), first=16, until=self._gives_up)
        positive = positive_rows(self._tree, self._positive, len(self._query.queried))
        return positive, sum(counts.distances for counts in self._chunks)

    def _gives_up(self, *_: object) -> bool:
        return sum(counts.conflicts for counts in self._chunks) > self._query.max_conflicts

    def _search_leaves(self, leaves: Rows, max_steps: float = np.inf) -> SearchCounts:
        tree, (undecided, queried, columns, _) = self._tree, self._query
        packet = new_packet(tree, columns, self._search.ball)
        flags = undecided, queried, self._positive, self._is_open
        counts = SearchCounts(*search_leaves(tree, packet, *flags, leaves, max_steps))
        self._chunks.append(counts)
        return counts
