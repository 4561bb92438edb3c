"""Rough sets by any criterion or precision, which score each row's whole neighbourhood.

The table must be in memory. All rows here are labelled ones, except in the masks of a `Space`.
"""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.metric import Ball
from nearkin.neighbors.neighbourhoods import Neighbourhoods
from nearkin.rough.criteria import Criterion
from nearkin.rough.criteria.dependency import ROUNDING, are_positive
from nearkin.rough.greedy import LossTest, Step, sample_points
from nearkin.rough.space import LocalSpace, positive_rows
from nearkin.schema.dataset import Dataset

_SCORES_AT_ONCE = 2**24
_NO_TIE = 1e-3  # a difference in totals that is far above their rounding


def neighbourhoods(
    points: Points, columns: Positions, ball: Ball, method: RegionMethod, among: Mask | None = None
) -> Neighbourhoods:
    """The rows' neighbourhoods on some columns. The quicker search for conflicts goes first.

    `among` flags at least the rows that have a conflict.
    """
    undecided, distances = np.ones(len(points.codes), np.bool_), 0
    if columns:
        among = undecided if among is None else among
        positive, distances = positive_rows(points, among, columns, ball, method)
        undecided = among & ~positive
    near = Neighbourhoods.on(points, ball, columns, undecided)
    near.pairs.append(distances)
    return near


class VariablePrecisionSpace(LocalSpace):
    """A `Space` for a precision below 1 (Ziarko, 1993)."""

    def __init__(self, data: Dataset, scaler: Scaler, varying: Positions, precision: float) -> None:
        super().__init__(data, scaler, varying)
        self._precision = precision

    def positive(self, ball: Ball, method: RegionMethod) -> tuple[Mask, int, int]:
        near = neighbourhoods(self.labelled_points(), self.varying, ball, method)
        positive = self.labelled.copy()
        positive[self.labelled] = are_positive(self._precision, near)[0]
        return positive, count(positive), sum(near.pairs)

    def upper(self, code: int, boundary: Mask, ball: Ball) -> Mask:
        points, upper = self.labelled_points(self.codes == code), self.labelled.copy()
        [purities] = neighbourhoods(points, self.varying, ball, "auto").purities
        shares = np.where(points.codes, purities, 1 - purities)
        upper[self.labelled] = shares > 1 - self._precision + ROUNDING
        return upper


class ScoredState:
    """A `GreedyState` whose totals are sums of scores, which a further column may lower."""

    is_monotone = False

    def __init__(
        self, space: LocalSpace, criterion: Criterion, ball: Ball, method: RegionMethod, seed: int
    ) -> None:
        self._points, self._criterion = space.labelled_points(), criterion
        self.ball, self._method, self._seed = ball, method, seed
        self.distances, self._chosen = 0, list[int]()
        self._steps_undecided = np.zeros(len(self._points.codes), np.int32)
        self._full, self._current = self._scores_on(space.varying), self._scores_on([])
        self.attainable, self.initial = float(self._full.sum()), float(self._current.sum())

    def reached(self, columns: Positions) -> float:
        return float(self._scores_on(columns).sum())

    def falls_short(self, columns: Positions, goal: float) -> bool:
        return self.reached(columns) < goal

    def step(self, columns: Positions, candidates: Positions) -> Step:
        """Measure the candidates by branch and bound: one that cannot win is given a gain of −∞."""
        undecided, before = self._steps_undecided == len(columns), self._current.sum()
        every = Neighbourhoods(*self._points, self.ball, columns, candidates, undecided)
        ceilings, gains = self._ceilings(every) - before, np.full(len(candidates), -np.inf)

        def measure(places: Rows) -> tuple[np.ndarray, Neighbourhoods]:
            near = replace(every, candidates=[candidates[k] for k in places], pairs=[])
            return self._scores(near), near

        waiting, most = np.argsort(-ceilings), max(1, _SCORES_AT_ONCE // len(undecided))
        size = 1 if ceilings[waiting[0]] > ceilings[waiting[-1]] else most
        while len(places := waiting[:size]):
            scores, near = measure(places)
            gains[places] = scores.sum(axis=1) - before
            if gains[places[top := int(gains[places].argmax())]] == gains.max():
                best, after_best = places[top], (scores[top].copy(), near.boundary(top))
            waiting, size = waiting[size:], min(2 * size, most)
            if gains[best] > _NO_TIE:  # Without a gain, a look-ahead may choose any candidate.
                waiting = waiting[ceilings[waiting] > gains[best] - _NO_TIE]

        def accept(k: int) -> None:
            self._current, boundary = after_best
            if k != best:
                [self._current], near = measure(np.array([k]))
                boundary = near.boundary(0)
            self._chosen.append(candidates[k])
            self._steps_undecided += boundary

        return gains, accept

    def samples(self) -> tuple[Points, Points]:
        everyone = np.ones(len(self._full), np.bool_)
        return sample_points(*self._points, self._full > self._current, everyone, self._seed)

    def loss_test(self, columns: Positions) -> LossTest:
        return lambda _, fewer, spare: self.falls_short(fewer, self._current.sum() - spare)

    def _ceilings(self, near: Neighbourhoods) -> Floats:
        """An upper bound on each candidate's total, where that is much quicker than the total."""
        if not (self._criterion.rises_with_purity and near.are_crowded):
            return np.full(len(near.candidates), np.inf)

        def ceiling(part: slice) -> float:
            return float(self._criterion.scores(near.at_best(part.start)).sum())

        return np.array(workers.map_blocks(ceiling, len(near.candidates), 1))

    def _scores(self, near: Neighbourhoods) -> np.ndarray:
        scores = self._criterion.scores(near)
        self.distances += sum(near.pairs)
        return scores

    def _scores_on(self, columns: Positions) -> np.ndarray:
        # A row that the first chosen columns decided has no conflict on any set that has them all.
        among = self._steps_undecided >= len(list(takewhile(columns.__contains__, self._chosen)))
        near = neighbourhoods(self._points, columns, self.ball, self._method, among)
        return np.asarray(self._scores(near)[0])
