"""The state of a greedy search by any criterion, which scores each set of columns afresh."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np

from nearkin.arrays import Floats, slices
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.metric import Ball
from nearkin.neighbors.neighbourhoods import Neighbourhoods
from nearkin.rough.criteria import Criterion
from nearkin.rough.greedy import sample_points
from nearkin.rough.space import LocalSpace

_SCORES_AT_ONCE = 2**24


class ScoredState:
    """A `GreedyState` in memory, whose totals are the sums of the labelled rows' scores.

    Nothing is assumed of the criterion: a further column may lower it.
    """

    is_monotone = False

    def __init__(
        self, space: LocalSpace, criterion: Criterion, ball: Ball, method: RegionMethod, seed: int
    ) -> None:
        self._space, self._criterion, self._method, self._seed = space, criterion, method, seed
        self.ball, self.distances, self._chosen = ball, 0, list[int]()
        self._steps_undecided = np.zeros(len(space.labelled), np.int32)  # for each row of the table
        self._full, self._current = self._scores(space.varying), self._scores([])
        self.attainable, self.initial = float(self._full.sum()), float(self._current.sum())
        self._undecided = np.ones(len(self._full), np.bool_)

    def reached(self, columns: Positions) -> float:
        return float(self._scores(columns).sum())

    def falls_short(self, columns: Positions, goal: float) -> bool:
        return self.reached(columns) < goal

    def gains(self, columns: Positions, candidates: Positions) -> Floats:
        self._question, totals = (list(columns), candidates), np.full(len(candidates), -np.inf)
        for part in slices(len(candidates), max(1, _SCORES_AT_ONCE // len(self._current))):
            scores, near = self._measure(columns, candidates[part])
            totals[part] = scores.sum(axis=1)
            if (k := int(totals.argmax()) - part.start) >= 0:
                self._best = part.start + k, scores[k].copy(), near.boundary(k)
        gains: Floats = totals - self._current.sum()
        return gains

    def samples(self) -> tuple[Points, Points]:
        gainable, everyone = self._full > self._current, np.ones(len(self._full), np.bool_)
        return sample_points(*self._space.labelled_points, gainable, everyone, self._seed)

    def accept(self, k: int) -> None:
        if k != self._best[0]:
            scores, near = self._measure(self._question[0], [self._question[1][k]])
            self._best = k, scores[0], near.boundary(0)
        _, self._current, self._undecided = self._best
        self._chosen.append(self._question[1][k])
        self._steps_undecided[self._space.labelled] += self._undecided

    def loss_test(self, columns: Positions) -> Callable[[int, Positions, float], bool]:
        reached = self._current.sum()
        return lambda _, fewer, spare: self.falls_short(fewer, reached - spare)

    def _measure(self, columns: Positions, some: Positions) -> tuple[np.ndarray, Neighbourhoods]:
        points = self._space.labelled_points
        near = Neighbourhoods(*points, self.ball, columns, some, self._undecided)
        scores = self._criterion.scores(near)
        self.distances += sum(near.pairs)
        return scores, near

    def _scores(self, columns: Positions) -> np.ndarray:
        # A row that the first chosen columns decided has no conflict on any set that has them all.
        space, steps = self._space, len(list(takewhile(columns.__contains__, self._chosen)))
        among = space.labelled & (self._steps_undecided >= steps)
        near = space.neighbourhoods(space.codes, columns, self.ball, self._method, among)
        [scores] = self._criterion.scores(near)
        self.distances += sum(near.pairs)
        return np.asarray(scores)
