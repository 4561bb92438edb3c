"""The default engine, on KD-trees. docs/engine.md says why it is fast and why it is exact."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.data.metric import Ball, Codes, Floats, Mask, Rows, count
from nearkin.kernels.block_conflicts import Question, clear_conflicts
from nearkin.kernels.costs import BlockCost
from nearkin.kernels.engines import Engine, Positions, RegionMethod
from nearkin.kernels.lists import NO_ROW, Lists
from nearkin.kernels.lookup import Lookup
from nearkin.kernels.sketches import Frame, marked_columns
from nearkin.kernels.small_levels import have_many_levels
from nearkin.kernels.tree import Tree, build_tree
from nearkin.kernels.walk import Bits, Scratch, Tally, flag_rows, walk_candidates, walk_columns
from nearkin.kernels.workers import Workers

_CANDIDATE_WEIGHT = 0.003
_STILL_FITS = 0.75  # how far rows may shrink, or columns differ, before a tree is grown anew
_MEASURED_ROWS, _COUNTED_ROWS = 96, 4096
_PILOT_LEAVES = 32
_PILOT_ABOVE_ROWS = 30_000


def start_engine(
    matrix: Floats,
    codes: Codes,
    among: Mask,
    ball: Ball,
    workers: Workers,
    method: RegionMethod = "auto",
) -> Engine:
    return (TreeEngine if method == "auto" else Engine)(matrix, codes, among, ball, workers, method)


class _Grown(NamedTuple):
    tree: Tree
    columns: int  # how many it was split for


class TreeEngine(Engine):
    _whole: _Grown | None = None  # over all the rows
    _latest: _Grown | None = None  # over the undecided rows of a recent step

    def positive(self, asked: Mask, columns: Positions) -> Mask:
        return self._clean(asked, columns, columns, len(asked))[1]()

    def gains(
        self,
        undecided: Mask,
        asked: Mask,
        columns: Positions,
        candidates: Positions,
        exact: bool = False,
    ) -> tuple[Rows, Callable[[int], Mask]]:
        rows = count(undecided)
        leader, far_ahead = self._pilot(asked, columns, candidates, rows)
        tree = self._step_tree(undecided, rows, columns, leader, candidates)
        race = _Race(self, tree, asked, columns)
        if far_ahead and not exact:
            race.run(leader)
            race.run([a for a in candidates if a not in leader], race.conflicts[leader[0]])
        else:
            race.run(candidates)
        gains = race.gains[list(candidates)]
        return gains, lambda k: _flags(tree, race.clean[:, candidates[k]].copy(), len(asked))

    def loss_test(self, columns: Positions) -> Callable[[Mask, Positions, int], bool]:
        self._latest = None
        return lambda asked, fewer, spare: self._clean(asked, fewer, columns, spare)[0] > spare

    def _clean(
        self, asked: Mask, columns: Positions, split_on: Positions, spare: int
    ) -> tuple[int, Callable[[], Mask]]:
        """How many asked rows have a conflict, giving up past `spare`; and a way to the others."""
        rows, wanted, places = self._rows, count(asked), np.array(columns, np.int64)
        if lookup := self._with_small_levels(places):
            return self._look_up(lookup, asked)
        pairs = self._rival_pairs * min(1, 2 * wanted / len(rows))
        blocks = BlockCost(
            pairs,
            len(rows),
            len(places),
            lambda: Frame.of(self.matrix, rows, places, self._marked, self.ball.norm),
        )
        if self._fits(split_on) or not blocks.needs_no_trial(
            self.matrix.shape[1], limit=self.ball.limit
        ):
            walk = _Walk(self, self._whole_tree(split_on), asked, places)
            if walk.is_cheaper(blocks, wanted, spare):
                return walk.finish(spare), walk.flags
        question = Question(
            self.matrix, self.codes, places, blocks.frame, self.ball.limit, asked.copy()
        )
        self.distances += clear_conflicts(question, rows, spare, self.workers)
        return wanted - count(question.clean), lambda: question.clean

    def _with_small_levels(self, columns: Rows) -> Lookup | None:
        """In a smaller ball, rows of unequal levels are out of reach, and a tree prunes well."""
        if self.ball.reach < 1 or not self._many_levels[columns].any():
            return None
        lookup = Lookup(self.matrix.take(columns, axis=1), self._rows, self.codes)
        return lookup if lookup.small_levels else None

    def _look_up(self, lookup: Lookup, asked: Mask) -> tuple[int, Callable[[], Mask]]:
        rows, clean = np.flatnonzero(asked), asked.copy()
        rivals = Lists.empty(len(rows), 1, self.ball.limit)
        asking = lookup.matrix[rows], self.codes[rows]
        self.distances += lookup.fill(rivals, *asking, self.ball.norm, self.workers)
        clean[rows] = rivals.rows[:, 0] == NO_ROW
        return len(rows) - count(clean), lambda: clean

    @cached_property
    def _many_levels(self) -> Mask:
        return have_many_levels(self.matrix) if self._marked.any() else self._marked

    @cached_property
    def _rows(self) -> Rows:
        return np.flatnonzero(self.among)

    @cached_property
    def _rival_pairs(self) -> float:
        """About how many pairs of rows differ in class."""
        sizes = np.bincount(self.codes[self._rows[:: 1 + len(self._rows) // _COUNTED_ROWS]])
        shares = sizes / (sizes.sum() + 1)  # as if one more row were of a class that was missed
        return float(len(self._rows) ** 2 * (1 - shares @ shares) / 2)

    @cached_property
    def _marked(self) -> Mask:
        return marked_columns(self.matrix)

    def _pilot(
        self, asked: Mask, columns: Positions, candidates: Positions, rows: int
    ) -> tuple[list[int], bool]:
        """The likely winner of a large step, if there is one, and whether it is far ahead."""
        grown = self._latest or self._whole
        if not grown or rows < _PILOT_ABOVE_ROWS or len(candidates) < 2:
            return [], False
        race = _Race(self, grown.tree, asked, columns)
        race.run(candidates, stride=1 + len(race.clean) // _PILOT_LEAVES)
        first, second = sorted(candidates, key=race.conflicts.__getitem__)[:2]
        if not race.gains[first]:
            return [], False
        return [first], 2 * race.conflicts[first] < race.conflicts[second]

    def _fits(self, columns: Positions) -> bool:
        return bool(self._whole and len(columns) >= _STILL_FITS * self._whole.columns)

    def _whole_tree(self, columns: Positions) -> Tree:
        if not (self._whole and self._fits(columns)):
            self._whole = None  # free its memory first
            self._whole = self._grow(self.among, columns)
        return self._whole.tree

    def _step_tree(
        self,
        undecided: Mask,
        rows: int,
        columns: Positions,
        leader: Positions,
        candidates: Positions,
    ) -> Tree:
        """Decided rows can be no one's conflict, so a tree serves until many rows have gone."""
        if not columns and self._whole:
            return self._whole.tree
        columns = [*columns, *leader]
        if (
            not self._latest
            or rows < _STILL_FITS * len(self._latest.tree.rows)
            or self._latest.columns < _STILL_FITS * len(columns)
        ):
            self._latest = None
            self._latest = self._grow(undecided, columns, candidates)
        return self._latest.tree

    def _grow(self, among: Mask, columns: Positions, candidates: Positions = ()) -> _Grown:
        weights = np.zeros(self.matrix.shape[1])
        weights[list(candidates)], weights[list(columns)] = _CANDIDATE_WEIGHT, 1
        tree = build_tree(self.matrix, self.workers, np.flatnonzero(among), self.codes, weights)
        return _Grown(tree, len(columns))


class _Walk:
    """One question to a tree. Some leaves from all over go first, to show what it costs."""

    def __init__(self, engine: Engine, tree: Tree, asked: Mask, columns: Rows) -> None:
        self._engine, self._tree, self._asked, self._columns = engine, tree, asked, columns
        self._clean = np.empty(len(tree.starts) - 1, np.uint16)
        self._is_open = np.ones(len(tree.classes), np.bool_)
        self._left, self._tallies = np.arange(len(self._clean)), list[Tally]()

    def is_cheaper(self, blocks: BlockCost, wanted: int, spare: int) -> bool:
        stride = 1 + wanted // _MEASURED_ROWS
        leaves = self._left[stride // 2 :: stride].copy()
        most_steps = blocks.least_steps() / stride
        tally = self._settle(leaves, most_steps)
        if tally.conflicts > spare:
            return True
        if tally.steps > most_steps:
            self._tallies.clear()
        else:
            self._left = np.delete(self._left, leaves)
        # Blocks, too, are soon done with a row that has a conflict.
        seen = max(tally.asked, 1)
        share = min(1, 0.1 + 2 * (1 - tally.conflicts / seen))
        return not blocks.is_under(tally.steps * wanted / seen, share)

    def finish(self, spare: int) -> int:
        """The number of conflicts, giving up once that is over `spare`."""

        def conflicts() -> int:
            return sum(tally.conflicts for tally in self._tallies)

        if conflicts() <= spare:
            left = self._left
            self._engine.workers.run(
                lambda a, b: self._settle(left[a:b]),
                len(left),
                first=16,
                until=lambda _: conflicts() > spare,
            )
        self._engine.distances += sum(tally.distances for tally in self._tallies)
        return conflicts()

    def flags(self) -> Mask:
        return _flags(self._tree, self._clean, len(self._asked))

    def _settle(self, leaves: Rows, most_steps: float = np.inf) -> Tally:
        question = self._tree, self._asked, self._columns, self._engine.ball, self._clean
        tally = walk_columns(
            *question, self._is_open, leaves, most_steps, Scratch.sized(self._tree)
        )
        self._tallies.append(tally)
        return tally


class _Race:
    """Counts, by matrix column, of the asked rows that a candidate gains and leaves in conflict."""

    def __init__(self, engine: Engine, tree: Tree, asked: Mask, columns: Positions) -> None:
        self._engine, self._tree, self._lock = engine, tree, threading.Lock()
        self._question = tree, asked, np.array(columns, np.int64)
        self.clean = np.empty((len(tree.starts) - 1, tree.width), np.uint16)
        self.gains, self.conflicts = np.zeros((2, tree.width), np.int64)

    def run(self, candidates: Positions, most_conflicts: float = np.inf, stride: int = 1) -> None:
        """A candidate drops out, with no gain, once it has more than `most_conflicts`."""
        engine, entrants = self._engine, np.array(candidates, np.int64)
        leaves = np.arange(0, len(self.clean), stride)

        def walk(start: int, stop: int) -> bool:
            left = entrants[self.conflicts[entrants] <= most_conflicts]
            scratch = Scratch.sized(self._tree)
            taken, seen = walk_candidates(
                *self._question, left, engine.ball, self.clean, leaves[start:stop], scratch
            )
            with self._lock:
                engine.distances += taken
                self.gains += scratch.gains
                self.conflicts[left] += seen - scratch.gains[left]
            return not len(left)

        engine.workers.run(walk, len(leaves), first=16 if stride == 1 else 1, until=bool)
        self.gains[self.conflicts > most_conflicts] = 0


def _flags(tree: Tree, clean: Bits, rows: int) -> Mask:
    flags = np.zeros(rows, np.bool_)
    flag_rows(tree, clean, flags)
    return flags
