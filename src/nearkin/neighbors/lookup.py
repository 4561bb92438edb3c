"""Exact nearest-neighbour and range searches, by a KD-tree or by blocked brute force."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.blocked.bounds import Block, run_blocks
from nearkin.neighbors.blocked.nearest import nearest_in_block
from nearkin.neighbors.blocked.packing import References
from nearkin.neighbors.blocked.plan import PackingPlan
from nearkin.neighbors.blocked.ranges import RangeSearch, within_in_block
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.cost_model import BlockCost, is_tiny
from nearkin.neighbors.kdtree.lookups import nearest_in_tree, within_in_tree
from nearkin.neighbors.kdtree.splits import in_kd_order
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import NO_CLASS, Tree, build_tree, summarise_nodes
from nearkin.neighbors.metric import Ball, coded_columns
from nearkin.neighbors.rare_categories import RareCategories, add_category_matches
from nearkin.neighbors.reduced_distance import pair_rdist
from nearkin.neighbors.simd import WIDTH
from nearkin.neighbors.top_k import NearestSearch, TopK, insert

_SAMPLED_POINTS = 16
_PANELS_OVER_LEAVES = 3  # the pairs that the boxes of panels leave, over those that a tree does


class _Search(NamedTuple):
    """The two ways to answer a slice of the query points, and what the cost model needs to know.

    Attributes
    ----------
    by_tree
        Takes the slice and whether this is a dry run, which only measures. Returns the steps taken
        and the pairs compared.
    by_blocks
        Takes a thread's block and the points' places, as a task of `run_blocks`.
    norm, limit
        The norm and, in a range search, the reduced radius.
    group_size
        How many points traverse the tree together.
    listed
        Points × k, in a search for the k nearest rows.
    """

    by_tree: Callable[[slice, bool], tuple[int, int]]
    by_blocks: Callable[[Block, Rows], tuple[int, int]]
    norm: int
    limit: float = 0
    group_size: int = 1
    listed: int = 0


class Lookup:
    """An index of some `rows` (at least one) of a matrix, whose classes are `codes`.

    Each search uses whichever method a sample of its points shows to be cheaper.
    """

    def __init__(
        self, matrix: Floats, rows: Rows | None = None, codes: Codes | None = None
    ) -> None:
        self.matrix = np.ascontiguousarray(matrix)
        self.rows = np.arange(len(matrix)) if rows is None else rows
        self.codes = np.zeros(len(matrix), np.int32) if codes is None else codes
        self._indexed: tuple[Tree, Rows, Rows] | None = None

    def nearest(
        self, points: Floats, k: int, norm: int, excluded: Codes | None = None
    ) -> tuple[Rows, Floats]:
        """Return each point's `k` nearest rows and their distances, nearest first.

        Ties go to the lowest row, and a point that is a row finds itself. `excluded` gives, for
        each point, a class whose rows it skips. Where rows run out, the row is -1 and the distance
        infinite.
        """
        best = TopK.empty(len(points), k)
        classes = np.full(len(points), NO_CLASS, np.int32) if excluded is None else excluded
        self.fill(best, np.ascontiguousarray(points), classes, int(norm))
        return best.finished(norm)

    def enemy_distances(self, rows: Rows, ball: Ball) -> tuple[Floats, int]:
        """Return each row's distance to its nearest neighbour of another class, or else infinity.

        Also return the number of pairs compared.
        """
        best = TopK.empty(len(rows), 1, ball.limit)
        compared = self.fill(best, self.matrix[rows], self.codes[rows], ball.norm)
        return best.finished(ball.norm)[1][:, 0], compared

    def fill(self, best: TopK, points: Floats, excluded: Codes, norm: int) -> int:
        """Run the search of `nearest` into empty lists. Return the number of pairs compared."""
        search = NearestSearch(points, excluded, self.codes, best)
        if not (rare := self.rare_categories):
            return self._fill(search, norm)
        compared = self._merged._fill(search._replace(points=rare.merged(points, 1)), norm)

        def add(start: int, stop: int) -> int:
            some = search.at(slice(start, stop))
            categories = rare.categories_in(some.points)
            return add_category_matches(rare, some, categories, self.matrix, norm)

        return compared + sum(workers.run(add, len(points), first=256))

    def count_within(self, points: Floats, ball: Ball) -> Rows:
        """Count the rows within the radius of each point."""
        counts = np.zeros(len(points), np.int64)
        self._range_search(RangeSearch(points, ball, counts))
        return counts

    def write_purities(self, queried: Mask, ball: Ball, out: Floats) -> None:
        """Write, for the queried rows, the share of their neighbours that have their class."""
        by_leaf = self.tree()[0].rows  # so that near points follow each other
        rows = by_leaf[queried[by_leaf]]
        points, classes = self.matrix[rows], self.codes[rows]
        sizes, own = np.zeros((2, len(rows)), np.int64)
        self._range_search(
            RangeSearch(points, ball, sizes, codes=self.codes, classes=classes, own=own)
        )
        if not own.any():  # A tree counts whole nodes, so it needs each class by itself.
            groups = zip(_by_class(self.codes[self.rows]), _by_class(classes), strict=False)
            for members, asked in (group for group in groups if len(group[1])):
                alone = Lookup(self.matrix[self.rows[members]])
                own[asked] = alone.count_within(points[asked], ball)
        out[rows] = own / sizes

    def within(self, points: Floats, ball: Ball, counts: Rows) -> Codes:
        """List the rows within the radius of the first point, then of the second, and so on.

        `counts` comes from `count_within`, so that the caller can refuse too large an answer.
        """
        starts, found = counts.cumsum() - counts, np.empty(counts.sum(), np.int32)
        self._range_search(RangeSearch(points, ball, starts, found))
        return found

    def tree(self) -> tuple[Tree, Rows, Rows]:
        """Return the tree, which is built on first use, and each node's lowest row and size."""
        if not self._indexed:
            tree = build_tree(self.matrix, self.rows, self.codes)
            lowest, sizes = np.empty((2, len(tree.classes)), np.int64)
            summarise_nodes(tree, lowest, sizes)
            self._indexed = tree, lowest, sizes
        return self._indexed

    @cached_property
    def rare_categories(self) -> RareCategories | None:
        return RareCategories.among(self.matrix, self.rows) if self._is_coded.any() else None

    @cached_property
    def _merged(self) -> "Lookup":
        """The index of the same rows with all their rare categories merged."""
        assert self.rare_categories
        return Lookup(self.rare_categories.merged(self.matrix, 0), self.rows, self.codes)

    @cached_property
    def _rows_in_kd_order(self) -> Rows:
        return in_kd_order(self.matrix, self.rows, np.arange(self.matrix.shape[1]))

    @cached_property
    def _is_coded(self) -> Mask:
        return coded_columns(self.matrix)

    def _fill(self, search: NearestSearch, norm: int) -> int:
        points = search.points
        if is_tiny(max(len(points), len(self.rows)), points.shape[1]):
            _nearest_by_scan(self.matrix, self.rows, search, norm)
            return len(points) * len(self.rows)

        def by_tree(part: slice, is_dry_run: bool) -> tuple[int, int]:
            tree, lowest, _ = self.tree()
            some, stack = search.at(part), np.empty((3, tree.height + WIDTH))
            if is_dry_run:
                some = some._replace(best=deepcopy(some.best))
            return nearest_in_tree(tree, lowest, some, norm, stack)

        by_blocks = partial(nearest_in_block, search)
        return self._run(_Search(by_tree, by_blocks, norm, listed=search.best.rows.size), points)

    def _range_search(self, search: RangeSearch) -> None:
        """A tree leaves the search's `own` as it is."""
        points, ball, ends = np.ascontiguousarray(search.points), search.ball, search.ends

        def by_tree(part: slice, is_dry_run: bool) -> tuple[int, int]:
            tree, _, sizes = self.tree()
            out = ends[part].copy() if is_dry_run else ends[part]
            packet = new_packet(tree, np.arange(tree.width), ball)
            steps, pairs = within_in_tree(tree, sizes, packet, points[part], out, search.found)
            # Blocks would also compare the rows of the nodes that the tree counts whole.
            counted = int((out - ends[part]).sum()) if is_dry_run else 0
            return steps * (2 if len(search.own) else 1), pairs + counted // _PANELS_OVER_LEAVES

        by_blocks = partial(within_in_block, search._replace(points=points))
        self._run(_Search(by_tree, by_blocks, ball.norm, ball.limit, WIDTH), points)

    def _run(self, search: _Search, points: Floats) -> int:
        """Run a search by the cheaper method. Return the number of pairs compared."""
        matrix, rows, width, size = self.matrix, self.rows, self.matrix.shape[1], len(points)

        def make_plan() -> PackingPlan:
            is_coded = self._is_coded | coded_columns(points)
            return PackingPlan.of(matrix, rows, np.arange(width), is_coded, search.norm)

        if not size:
            return 0
        blocks = BlockCost(size * len(rows), size + len(rows), width, make_plan, search.listed)
        if self._blocks_are_cheaper(blocks, search, size):
            plan, order = blocks.plan, np.arange(size)
            if plan.has_boxes:
                rows = self._rows_in_kd_order
            if plan.has_boxes and search.listed:  # A block starts at the panel nearest to it.
                order = in_kd_order(points, order, plan.columns)
            refs = References(matrix, rows, plan)
            return run_blocks(lambda block, part: search.by_blocks(block, order[part]), size, refs)
        self.tree()  # Build it before several threads need it.
        chunk = 4 * search.group_size
        counts = workers.run(lambda a, b: search.by_tree(slice(a, b), False), size, first=chunk)
        return sum(pairs for _, pairs in counts)

    def _blocks_are_cheaper(self, blocks: BlockCost, search: _Search, points: int) -> bool:
        """Compare the cost of brute force with that of a dry run of a few points in the tree."""
        if not self._indexed and blocks.is_clearly_cheaper(blocks.width, points, search.limit):
            return True
        group = search.group_size
        samples, steps, pairs = min(_SAMPLED_POINTS, -(-points // group) // 8), 0, 0
        for sample in range(samples):
            point = sample * points // samples
            taken, compared = search.by_tree(slice(point, point + group), True)
            steps, pairs = steps + taken, pairs + compared
            blocks.near = _PANELS_OVER_LEAVES * pairs / ((sample + 1) * group * len(self.rows))
            if blocks.is_cheaper_than(steps * points / (samples * group)):
                return True
        return False


def _by_class(codes: Codes) -> list[Rows]:
    """The positions that hold class 0, those that hold class 1, and so on."""
    narrow = codes.astype(np.min_scalar_type(codes.max()))  # which NumPy sorts by radix
    return np.split(np.argsort(narrow, kind="stable"), np.bincount(codes).cumsum()[:-1])


@lean_kernel
def _nearest_by_scan(matrix: Floats, rows: Rows, search: NearestSearch, norm: int) -> None:
    points, excluded, codes, best = search
    for point in range(len(points)):
        for row in rows:
            if codes[row] != excluded[point]:
                insert(best, point, row, pair_rdist(points, point, matrix, row, norm))
