"""A cost model that chooses between a KD-tree and blocked brute force.

Costs are in the *steps* that tree searches count: one step is one column of a bounding box or of a
leaf. The constants are ratios of measured times. They affect only speed, never an answer.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property

from nearkin.neighbors.blocked.plan import PackingPlan, can_quantize
from nearkin.neighbors.metric import Norm

_FIXED_STEPS, _TINY = 500_000, 5e6
_PATIENCE, _PATIENCE_FOR_FEW = ContextVar("patience", default=1), 40
# Pairs × columns, below which a tree takes a few milliseconds and brute force is not compiled
_LEAST_IF_WIDE, _LEAST_IF_NARROW = 2e7, 3e8
# For each column of a pair
_BYTE_PRODUCT, _PRODUCT, _DIFFERENCE, _CODED, _EXACT = 1 / 560, 1 / 160, 1 / 80, 1 / 40, 0.6
_COLUMNS_PER_PAIR = 8  # what a pair costs besides its columns, and twice that if quantized
_PACKED_CELL, _PACKED_ROW = 1.0, 40
_LISTED_ROW = 100
_BUILT_CELL, _BUILT_ROW = 2.0, 3  # the second for each level of the tree
_ORDERING, _BOX_TESTS = 3.5, 0.04  # over building a tree, and over comparing all pairs
_WIDE, _CROWDED, _BUILDS_WORTH_A_TRY = 32, 0.5, 20


@contextmanager
def few_searches() -> Iterator[None]:
    """Allow longer scans, for a process that makes few searches and then ends."""
    outer = _PATIENCE.set(_PATIENCE_FOR_FEW)
    try:
        yield
    finally:
        _PATIENCE.reset(outer)


def is_tiny(rows: int, width: int) -> bool:
    """Tell whether a plain scan takes about a millisecond, so that no tree is worth compiling."""
    return rows * rows * (width + _COLUMNS_PER_PAIR) < _TINY * _PATIENCE.get()


def build_steps(rows: int, width: int) -> float:
    """Estimate the cost of building a tree."""
    return rows * (_BUILT_CELL * width + _BUILT_ROW * math.log2(rows))


def _product_steps(width: int, is_quantized: bool) -> float:
    return (
        width * _BYTE_PRODUCT + _COLUMNS_PER_PAIR * _PRODUCT if is_quantized else width * _PRODUCT
    )


@dataclass
class BlockCost:
    """The cost of comparing `pairs` pairs among `rows` rows by blocked brute force.

    The plan takes time to make, so it is made only when the choice depends on it.
    """

    pairs: float
    rows: int
    width: int
    make_plan: Callable[[], PackingPlan] | None = None  # `min_steps` needs none
    listed: int = 0  # points × k, in a search for the k nearest rows
    share: float = 1  # of the pairs, which are compared before their rows stop searching
    near: float = 1  # the share of those that the panels' bounding boxes would leave

    @cached_property
    def _plain_plan(self) -> PackingPlan:
        assert self.make_plan
        return self.make_plan()

    @property
    def plan(self) -> PackingPlan:
        """The plan, with bounding boxes if they save more than ordering the rows costs."""
        comparing = self._comparing(self._each_pair())
        return self._plain_plan._replace(has_boxes=bool(self._pruned(comparing) < comparing))

    def min_steps(self) -> float:
        """Return the cost if all pairs go by the fastest product."""
        return self._steps(_product_steps(self.width, can_quantize(self.width)))

    def is_clearly_cheaper(self, tree_width: int, points: int = 0, limit: float = 0) -> bool:
        """Tell whether brute force wins so clearly that no tree need be built and sampled.

        It does if it costs less than building a tree and taking `points` points straight down it.
        It also does if it costs only a few times that, and the table is wide and the search reaches
        a large share of the median reduced distance, since a tree then prunes little.
        """
        depth, building = math.log2(self.rows), build_steps(self.rows, tree_width)
        least = building + (2 * depth * points + self.listed) * self.width
        if self.is_cheaper_than(least):
            return True
        if self.width < _WIDE or not self.is_cheaper_than(least + _BUILDS_WORTH_A_TRY * building):
            return False
        rdists = self._plain_plan.sampled_rdists
        return bool((rdists[0] if self.listed else limit) > _CROWDED * rdists[len(rdists) // 2])

    def is_cheaper_than(self, steps: float) -> bool:
        least = _LEAST_IF_WIDE if self.width >= _WIDE else _LEAST_IF_NARROW
        if self.pairs * self.width < least or self.min_steps() >= steps:
            return False
        return self._steps(self._each_pair()) < steps

    def _each_pair(self) -> float:
        plan = self._plain_plan
        numeric = plan.numeric * _DIFFERENCE
        if plan.norm == Norm.EUCLIDEAN:
            numeric = _product_steps(plan.numeric, plan.is_quantized)
        coded, exact = (self.width - plan.numeric) * _CODED, plan.unresolved * self.width * _EXACT
        return numeric + coded + exact

    def _steps(self, each_pair: float) -> float:
        packing = self.rows * (self.width * _PACKED_CELL + _PACKED_ROW)
        listing = self.listed * (_LISTED_ROW + _EXACT * self.width)
        comparing = self._comparing(each_pair)
        return _FIXED_STEPS + packing + listing + min(comparing, self._pruned(comparing))

    def _comparing(self, each_pair: float) -> float:
        return self.share * self.pairs * (each_pair + _COLUMNS_PER_PAIR * _PRODUCT)

    def _pruned(self, comparing: float) -> float:
        testing = self._comparing(self.width * _PRODUCT) * _BOX_TESTS
        return _ORDERING * build_steps(self.rows, self.width) + testing + self.near * comparing
