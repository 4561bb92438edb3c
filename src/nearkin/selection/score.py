"""How well a set of columns predicts: the vote of each row's neighbours, its own unit left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data.features import Features
from nearkin.data.metric import APART, Codes, Floats, Rows
from nearkin.data.scaling import Scale, Scaler
from nearkin.kernels.votes import QUANTUM, Move, Voters, agreement
from nearkin.kernels.workers import Workers
from nearkin.selection import constants as fitted
from nearkin.selection.likeness import Likeness
from nearkin.selection.sample import units_by_class

TIE = 1e-6  # scores closer than this differ only by rounding
_JUDGED_ROWS, _SCREENING_ROWS = 1500, 300  # all rows vote, but only so many are voted on
_RADII_BESIDE = 2
_SHORTLIST = 12
_COLUMNS_AT_ONCE = 64


@dataclass(frozen=True)
class Trail:
    """Columns in order, with the score and the best radius of the first one, the first two, ..."""

    columns: list[int]
    scores: list[float]
    radii: list[float]

    def __len__(self) -> int:
        return len(self.columns)

    def __add__(self, more: "Trail") -> "Trail":
        return Trail(
            self.columns + more.columns, self.scores + more.scores, self.radii + more.radii
        )

    def head(self, size: int) -> "Trail":
        return Trail(self.columns[:size], self.scores[:size], self.radii[:size])


class Scorer:
    """Scores sets of columns on one sample, from `baseline` for no columns up to 1.

    A score is the square of the class-balanced mean of √(the own class's part of a row's vote).
    """

    def __init__(
        self, features: Features, codes: Codes, units: Rows, scale: Scale, workers: Workers
    ) -> None:
        rows, units = _voting_rows(codes, units)
        features, codes = Features(features.values[rows], features.columns), codes[rows]
        matrix = scaled(features, features.values, scale)
        self.unit = 1.0  # what a radius of 1 is in the scaled columns
        if scale is None:
            self.unit = _to_unit_range(matrix, features)
        sizes = np.bincount(codes)[codes]
        weights = 1 / (sizes + fitted.SMALL_CLASS)
        self.varying: list[int] = np.flatnonzero(features.extremes.varies).tolist()
        _, pair_of, alike = np.unique(units * (codes.max() + 1) + codes, False, True, True)
        others = weights.sum() - np.bincount(units, weights)[units]
        own = (sizes - alike[pair_of]) * weights / np.maximum(others, 1e-300)
        self.likeness = Likeness(matrix)
        self.baseline = float(np.average(np.sqrt(own), weights=weights) ** 2)
        self._voters = Voters.of(
            matrix, codes, units, weights, 1 / self.unit, fitted.DOUBT * weights.mean()
        )
        self._workers = workers
        self._all = _judged(codes, weights, _JUDGED_ROWS)
        few = len(codes) <= 2 * _SCREENING_ROWS
        self._screen = self._all if few else _judged(codes, weights, _SCREENING_ROWS)

    def trail(self, base: Sequence[int], added: Sequence[int], near: float | None = None) -> Trail:
        """The scores as the `added` columns join `base`, each at the radius that suits it best.

        With `near`, only the radii beside that one are tried.
        """
        radii = np.array(fitted.RADII)
        if near is not None:
            place = int(np.abs(radii - near).argmin())
            radii = radii[max(0, place - _RADII_BESIDE) : place + _RADII_BESIDE + 1]
        table = self._scores(self._all, base, added, Move.GROW, radii)
        return Trail(list(added), table.max(axis=1).tolist(), [radii[best(s)] for s in table])

    def adding(self, base: Sequence[int], candidates: Sequence[int], radius: float) -> Floats:
        """The score of `base` with each candidate; 0 for those that a quick look rules out."""
        trials, hopeful = np.array(candidates, np.int64), np.arange(len(candidates))
        if len(trials) > 2 * _SHORTLIST and self._screen is not self._all:
            rough = self.roughly(base, candidates, Move.ADD, radius)
            hopeful = np.argsort(-rough, kind="stable")[:_SHORTLIST]
        scores, radii = np.zeros(len(trials)), np.array([radius])
        scores[hopeful] = self._scores(self._all, base, trials[hopeful], Move.ADD, radii)[:, 0]
        return scores

    def dropping(self, base: Sequence[int], candidates: Sequence[int], radius: float) -> Floats:
        """The score of `base` without each of the candidates among its columns."""
        return self._scores(self._all, base, candidates, Move.DROP, np.array([radius]))[:, 0]

    def roughly(
        self, base: Sequence[int], candidates: Sequence[int], move: Move, radius: float
    ) -> Floats:
        """As `adding` or `dropping`, but from the votes that a few hundred of the rows get."""
        return self._scores(self._screen, base, candidates, move, np.array([radius]))[:, 0]

    def _scores(
        self,
        judged: tuple[Rows, Floats],
        base: Sequence[int],
        trials: Sequence[int] | Rows,
        move: Move,
        radii: Floats,
    ) -> Floats:
        rows, shares = judged
        columns = np.array(base, np.int64), np.array(trials, np.int64)
        # Columns are dropped from large sets, in which no row is near another.
        voters = self._voters._replace(doubt=0.0) if move == Move.DROP else self._voters

        def vote(start: int, stop: int) -> Rows:
            part = slice(start, stop)
            return agreement(voters, rows[part], shares[part], *columns, int(move), radii)

        scores: Floats = (
            np.sum(self._workers.run(vote, len(rows), first=4), axis=0) * QUANTUM
        ) ** 2
        return scores


def best(scores: Floats) -> int:
    """The place of the highest score, the first on a tie."""
    return int(np.argmax(scores >= scores.max() - TIE))


def scaled(features: Features, values: Floats, scale: Scale) -> Floats:
    """`values` under the scaling learned from `features`.

    "auto" is the mean of min-max and rank: ranks undo wild values, and min-max keeps real gaps.
    """
    scales: list[Scale] = ["minmax", "rank"] if scale == "auto" else [scale]
    matrix = np.zeros(values.shape)
    for start in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        part = slice(start, start + _COLUMNS_AT_ONCE)
        known = Features(features.values[:, part], features.columns[part])
        for each in scales:
            matrix[:, part] += Scaler.of(known, each, scale == "auto").transform(values[:, part])
    return matrix / len(scales)


def _voting_rows(codes: Codes, units: Rows) -> tuple[Rows, Rows]:
    """The rows and their units. A class of one unit can never be voted for, and is left out.

    If that would leave nothing to tell apart, it is taken twice: columns then have to isolate it.
    """
    has_several = units_by_class(codes, units) > 1
    copies = 0 if np.count_nonzero(has_several) > 1 else 2
    rows = np.repeat(np.arange(len(codes)), np.where(has_several[codes], 1, copies))
    return rows, 2 * units[rows] + (np.diff(rows, prepend=-1) == 0)


def _to_unit_range(matrix: Floats, features: Features) -> float:
    """Shrink all unscaled numbers alike, in place, so that the radii and float32 fit them."""
    numbers, (lows, highs, _) = matrix < APART, features.extremes
    spans = np.where(numbers.all(axis=0), 0.0, 1.0)  # levels and gaps differ by 1
    spans = np.fmax(spans, np.where(numbers.any(axis=0), highs - lows, 0))
    unit = float(spans.max()) or 1.0
    np.copyto(matrix, (matrix - lows) / unit, where=numbers)
    return unit


def _judged(codes: Codes, weights: Floats, most: int) -> tuple[Rows, Floats]:
    """At most `most` rows from all classes, and the share of the score that each stands for."""
    if len(codes) <= most:
        return np.arange(len(codes)), weights / weights.sum()
    order = np.argsort(codes, kind="stable")
    marks = (np.arange(most) + 0.5) / most * weights.sum()
    rows, counts = np.unique(order[weights[order].cumsum().searchsorted(marks)], return_counts=True)
    return rows, counts / most
