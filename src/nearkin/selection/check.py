"""An honest check of `select`: choose columns on some rows, and predict the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nearkin.data.columns import Name
from nearkin.data.features import Features
from nearkin.data.known import moments_in
from nearkin.data.metric import Codes, Floats, Mask, Norm, Rows
from nearkin.data.scaling import Scale
from nearkin.errors import InputError
from nearkin.job import Job
from nearkin.kernels.lookup import Lookup
from nearkin.kernels.workers import Workers
from nearkin.results import Result
from nearkin.selection import constants as fitted
from nearkin.selection.sample import Sample
from nearkin.selection.score import Scorer, scaled
from nearkin.selection.search import Search

_FOLDS = 5
_ENOUGH_UNITS, _SMALL_ERROR = 750, 0.015


@dataclass(frozen=True, eq=False, repr=False)
class Holdout(Result):
    """Balanced accuracies of the nearest rows' vote, on rows that no selection had seen.

    Attributes:
        accuracy: With the columns that were chosen without those rows.
        full_accuracy: With all columns.
        chance: What guessing would reach.
        standard_error: Of `accuracy`. Copies, and a subject's rows, count once.
        rows_tested: How many rows were predicted.
        held_out: What they were, in words.
        fold_columns: The columns chosen in each fold, which show how stable the choice is.
    """

    accuracy: float
    full_accuracy: float
    chance: float
    standard_error: float
    rows_tested: int
    held_out: str
    fold_columns: list[list[Name]]
    notices: tuple[str, ...]


def check_on(
    job: Job, sample: Sample, n_columns: int | None, scale: Scale, barred: Sequence[int] = ()
) -> Holdout:
    """The check as a function of the sampled rows alone, without the `barred` columns."""
    data = job.data
    # Shuffled, or ties among equally near rows would go to whichever class the table lists first.
    order = np.random.default_rng(job.seed).permutation(len(sample.codes))
    values, codes, units = sample.features.values[order], sample.codes[order], sample.units[order]
    is_late = _latest(job, sample.rows)[order] if data.clocks else None
    right, tested = np.zeros((2, len(codes)), bool), np.zeros(len(codes), bool)
    every, fold_columns = np.delete(np.arange(len(data.columns)), barred), []
    with job.workers("Checking on unseen rows") as workers:
        for seen, unseen in _splits(codes, units, is_late, data.group is not None):
            known = Features(values[seen], data.columns)
            search = Search(
                Scorer(known, codes[seen], units[seen], scale, workers), data.kept, barred
            )
            trail = search.choose()
            chosen = search.resized(trail, n_columns or len(trail)).columns
            matrix = scaled(known, values, scale)
            for hits, part in zip(right, (matrix[:, chosen], matrix[:, every]), strict=True):
                guesses = _predict(part[seen], codes[seen], units[seen], part[unseen], workers)
                hits[unseen] = guesses == codes[unseen]
            fold_columns.append([data.names[column] for column in chosen])
            tested |= unseen
            accuracies, error = _accuracies(right[:, tested], codes[tested], units[tested])
            if len(np.unique(units[tested])) >= _ENOUGH_UNITS and error <= _SMALL_ERROR:
                break
    if not tested.any():
        raise InputError(
            "Nothing can be held out: the earlier rows need two classes, and the latest must be "
            "later than those and no copies of them. Check the time column, or leave it out."
        )
    held_out = "unseen rows" if data.group is None else "unseen subjects"
    if data.clocks:
        held_out = "the latest rows" + f" of {held_out}" * (data.group is not None)
    return Holdout(
        accuracy=accuracies[0],
        full_accuracy=accuracies[1],
        chance=1 / len(np.unique(codes[tested])),
        standard_error=error,
        rows_tested=int(tested.sum()),
        held_out=held_out,
        fold_columns=fold_columns,
        notices=sample.notices,
    )


def _accuracies(right: Mask, codes: Codes, units: Rows) -> tuple[list[float], float]:
    """The balanced accuracy of each line of hits, and the standard error of the first."""
    _, classes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    recalls = np.array([np.bincount(classes, hits) / sizes for hits in right])
    sizes = np.bincount(np.unique(np.column_stack([classes, units]), axis=0)[:, 0])
    smoothed = (recalls[0] * sizes + 1) / (sizes + 2)  # a few rows, all right, still leave doubt
    error = np.sqrt(np.sum(smoothed * (1 - smoothed) / sizes)) / len(sizes)
    return recalls.mean(axis=1).tolist(), float(error)


def _latest(job: Job, rows: Rows) -> Mask:
    """About a fifth of the rows, each later than all the others. A row without a time is early."""
    clocks = job.data.clocks
    moments = np.concatenate(job.data.read_at(partial(moments_in, clocks), clocks, rows))
    ranks = np.unique(np.nan_to_num(moments, nan=-np.inf), axis=0, return_inverse=True)[1]
    late: Mask = ranks >= max(1, np.sort(ranks)[len(ranks) - 1 - len(ranks) // _FOLDS])
    return late


def _splits(
    codes: Codes, units: Rows, is_late: Mask | None, has_subjects: bool
) -> Iterator[tuple[Mask, Mask]]:
    """The rows to learn from and the rows to predict, which never share a unit."""
    folds = _deal(codes, units)
    splits = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
    if is_late is not None and has_subjects:
        splits = [(seen & ~is_late, unseen & is_late) for seen, unseen in splits]
    elif is_late is not None:
        splits = [(~is_late, is_late & ~np.isin(units, units[~is_late]))]
    return ((seen, unseen) for seen, unseen in splits if unseen.any() and len({*codes[seen]}) > 1)


def _deal(codes: Codes, units: Rows) -> Rows:
    """Each row's fold, with every class's units spread evenly; -1 for a class of one unit."""
    _, firsts, unit_of = np.unique(units, return_index=True, return_inverse=True)
    classes = codes[firsts]
    order = np.lexsort((firsts, classes))
    order = order[np.bincount(classes)[classes[order]] > 1]
    folds = np.full(len(firsts), -1)
    folds[order] = np.arange(len(order)) % _FOLDS
    return folds[unit_of]


def _predict(seen: Floats, codes: Codes, units: Rows, unseen: Floats, workers: Workers) -> Codes:
    """By the narrowest vote, unless a wider one is clearly better within the seen rows."""
    if not seen.shape[1]:
        return np.full(len(unseen), codes[0])
    inner, best = _deal(codes, units) == 0, 0
    if inner.any():
        right = _votes(seen[~inner], codes[~inner], seen[inner], workers) == codes[inner]
        accuracies, error = _accuracies(right, codes[inner], units[inner])
        accuracies[0] += fitted.ERRORS_TO_WIDEN * error
        best = int(np.argmax(accuracies))
    winners: Codes = _votes(seen, codes, unseen, workers)[best]
    return winners


def _votes(seen: Floats, codes: Codes, unseen: Floats, workers: Workers) -> np.ndarray:
    """For each kind of vote, the classes that win. The nearest row's class wins a tie."""
    most = min(fitted.VOTES[-1][0], len(seen))
    near = codes[Lookup(seen).nearest(unseen, most, Norm.EUCLIDEAN, workers)[0]]
    sizes, lines, winners = np.bincount(codes), np.arange(len(near))[:, None], []
    for k, evenness in fitted.VOTES:
        voters, tally = near[:, :k], np.zeros((len(near), len(sizes)))
        np.add.at(tally, (lines, voters), 1)
        votes = tally[lines, voters] / sizes[voters] ** evenness
        winners.append(voters[lines[:, 0], votes.argmax(axis=1)])
    return np.array(winners)
