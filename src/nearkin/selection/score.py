"""The score of a set of columns: how well each row is predicted with its group left out."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.schema.continuous_target import are_continuous, clipped_z_scores
from nearkin.schema.features import Extremes
from nearkin.selection import constants as fitted
from nearkin.selection.correlation import ColumnCorrelation
from nearkin.selection.leave_one_out import QUANTUM, Trials, Voters, tally
from nearkin.validation.sample import Sample, groups_by_class, systematic_sample

TIE = 1e-6  # Scores closer than this differ only by rounding.
_PREDICTED_ROWS, _SCREENING_ROWS = 1500, 300  # All rows vote, but only so many are predicted.
_RADII_BESIDE = 2
_SHORTLIST, _BEST_UNIVARIATE = 12, 5


class Step(NamedTuple):
    """A column, with the score and the best radius of the columns up to and including it."""

    column: int
    score: float
    radius: float


Path = list[Step]


def columns_of(path: Path) -> list[int]:
    return [step.column for step in path]


class Scorer:
    """Scores sets of columns on one sample, from `baseline` for no columns up to 1.

    For classes the score is (mean √p)², where p is the own class's share of a row's vote, and the
    mean weighs classes alike. For a continuous target it is R², within Tukey's far fences.
    """

    def __init__(self, sample: Sample, scaler: Scaler) -> None:
        if are_continuous(sample.targets):
            targets, self.tuning = clipped_z_scores(sample.targets), fitted.REGRESSION
            weights, self.baseline = np.ones(len(targets)), 0.0
        else:
            sample = _with_voters(sample)
            targets, self.tuning = sample.targets, fitted.CLASSIFICATION
            weights, self.baseline = _class_weights(sample.targets, sample.groups)
        matrix, extremes = scaler.transform(sample.features.values), sample.features.extremes
        # The radii are for columns from 0 to 1. For unscaled columns they count in units of `span`.
        self.span = _to_unit_range(matrix, extremes) if scaler.method is None else 1.0
        self.varying: list[int] = np.flatnonzero(extremes.varies).tolist()
        self.correlation = ColumnCorrelation(matrix)
        self._pseudocount = self.tuning.pseudocount * weights.mean()
        self._voters = Voters.of(matrix, targets, sample.groups, weights, 1 / self.span)
        self._cache: dict[frozenset[int], dict[float, float]] = {}
        self._all = systematic_sample(targets, weights, _PREDICTED_ROWS)
        few = len(targets) <= 2 * _SCREENING_ROWS
        self._screen = self._all if few else systematic_sample(targets, weights, _SCREENING_ROWS)

    def path(self, base: list[int], added: list[int], near: float | None = None) -> Path:
        """The scores as the `added` columns join `base`, each at the radius that suits it best.

        With `near`, only the radii beside that one are tried.
        """
        radii = np.array(self.tuning.radii)
        if near is not None:
            place = int(np.abs(radii - near).argmin())
            radii = radii[max(0, place - _RADII_BESIDE) : place + _RADII_BESIDE + 1]
        table = [self._at(base + added[: size + 1], radii) for size in range(len(added))]
        return [Step(a, float(s.max()), radii[best(s)]) for a, s in zip(added, table, strict=True)]

    def _at(self, columns: list[int], radii: Floats) -> Floats:
        """Scores are cached, since a search meets the same sets again in other orders."""
        known = self._cache.setdefault(frozenset(columns), {})
        if new := [radius for radius in radii if radius not in known]:
            [scores] = self._scores(columns[:-1], columns[-1:], new, drops=False, quick=False)
            known |= zip(new, scores, strict=True)
        return np.array([known[radius] for radius in radii])

    def trials(
        self, base: list[int], tried: list[int], radius: float, *, drops: bool, quick: bool = False
    ) -> Floats:
        """The score of `base` with each column added or dropped, at a widened radius.

        With `quick`, only a few hundred of the rows are predicted.
        """
        radii = [self.tuning.widening * radius]
        return self._scores(base, tried, radii, drops=drops, quick=quick)[:, 0]

    def adding(self, base: list[int], candidates: list[int], radius: float) -> Floats:
        """The `trials` of adding. A candidate that a quick trial rules out scores far less."""
        shortlist = np.arange(len(candidates))
        if len(candidates) > 2 * _SHORTLIST and self._screen is not self._all:
            rough = self.trials(base, candidates, radius, drops=False, quick=True)
            shortlist = np.argsort(-rough, kind="stable")[:_SHORTLIST]
        exact = self.trials(base, [candidates[place] for place in shortlist], radius, drops=False)
        scores = np.full(len(candidates), exact.min(initial=0) - 1)
        scores[shortlist] = exact
        return scores

    def univariate(self, chosen: list[int]) -> Floats:
        """Each column's score by itself: a quick one, except for the `chosen` and the best."""
        columns, radii = self.varying, list(fitted.UNIVARIATE_RADII)
        scores = np.full(len(self._voters.coded), self.baseline)
        rough = self._scores([], columns, radii, drops=False, quick=True)
        scores[columns] = rough.max(axis=1)
        best = np.argsort(-scores[columns], kind="stable")[:_BEST_UNIVARIATE]
        for place in np.union1d(best, np.flatnonzero(np.isin(columns, chosen))):
            near = radii[rough[place].argmax()]
            scores[columns[place]] = self.path([], [columns[place]], near)[0].score
        return scores

    def _scores(
        self, base: list[int], tried: list[int], radii: list[float], *, drops: bool, quick: bool
    ) -> Floats:
        rows, shares = self._screen if quick else self._all
        # Columns are dropped from large sets, where rows are so far apart that the pseudocount
        # would outweigh every vote.
        pseudocount = 0.0 if drops else self._pseudocount
        columns = np.array(base, np.int64), np.array(tried, np.int64)
        trials = Trials(*columns, drops, np.array(radii), pseudocount)

        def vote(start: int, stop: int) -> Rows:
            return tally(self._voters, trials, rows[start:stop], shares[start:stop])

        means: Floats = np.sum(workers.run(vote, len(rows), first=16), axis=0) * QUANTUM
        return 1 - means if self._voters.continuous else means**2


def best(scores: Floats) -> int:
    """The place of the highest score, the first on a tie."""
    return int(np.argmax(scores >= scores.max() - TIE))


def _class_weights(codes: Codes, groups: Rows) -> tuple[Floats, float]:
    """Weights that make classes count alike, and the score when all rows are equally near."""
    sizes = np.bincount(codes)[codes]
    weights = 1 / (sizes + fitted.CLASS_SHRINKAGE)
    _, pair_of, alike = np.unique(groups * (codes.max() + 1) + codes, False, True, True)
    others = weights.sum() - np.bincount(groups, weights)[groups]
    own = (sizes - alike[pair_of]) * weights / np.maximum(others, 1e-300)
    return weights, float(np.average(np.sqrt(own), weights=weights) ** 2)


def _with_voters(sample: Sample) -> Sample:
    """The rows to score. A class of one group gets no votes, and is left out.

    If fewer than two classes would remain, its rows are doubled into a second group instead, so
    that the score rewards columns that isolate it.
    """
    has_several = groups_by_class(sample.targets, sample.groups) > 1
    copies = 0 if np.count_nonzero(has_several) > 1 else 2
    rows = np.repeat(np.arange(len(sample.rows)), np.where(has_several[sample.targets], 1, copies))
    is_double = np.diff(rows, prepend=-1) == 0
    return sample.at(rows)._replace(groups=2 * sample.groups[rows] + is_double)


def _to_unit_range(matrix: Floats, extremes: Extremes) -> float:
    """Shrink all unscaled numbers alike, in place, so that the radii and float32 fit them."""
    numbers, (lows, highs, _) = matrix < CODE_SPACING, extremes
    spans = np.where(numbers.all(axis=0), 0.0, 1.0)  # Categories and missing values differ by 1.
    spans = np.fmax(spans, np.where(numbers.any(axis=0), highs - lows, 0))
    span = float(spans.max()) or 1.0
    np.copyto(matrix, (matrix - lows) / span, where=numbers)
    return span
