"""Grouped, stratified cross-validation of a way of choosing columns.

Scaling and choice are repeated on each fold's training rows, so the test rows have no say in them.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from nearkin.arrays import Mask, Rows, count
from nearkin.errors import InputError
from nearkin.job import Job
from nearkin.models.scaling import Scaler
from nearkin.schema.continuous_target import are_continuous, standardised, winsorised
from nearkin.schema.dataset import Dataset
from nearkin.schema.encoders import moments_in
from nearkin.validation.evaluation import FOLDS, evaluator_of, predict, stratified_group_folds
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import Sample, Targets

_ENOUGH_GROUPS, _SMALL_ERROR = 750, 0.015
ColumnSets = Sequence[Sequence[int]]


def cross_validate(
    job: Job,
    sample: Sample,
    choose: Callable[[Sample, Scaler], ColumnSets],
    excluded: Sequence[int] = (),
) -> list[Holdout]:
    """Test each set of columns that is chosen, beside all columns but the `excluded`.

    Fold follows fold until the score of the first set is precise enough.
    """
    data, every = job.data, np.delete(np.arange(len(job.data.columns)), excluded).tolist()
    # Unshuffled, ties among equally near rows would go to whichever class the table lists first.
    order = np.random.default_rng(job.seed).permutation(len(sample.rows))
    is_late = _latest(job.data, sample.rows)[order] if job.data.clocks else None
    sample, evaluator = sample.at(order), evaluator_of(sample.targets)
    (targets, notices), groups = _without_outliers(sample.targets), sample.groups
    tested, predicted, choices = np.empty(0, np.int64), [], []
    for train, test in _splits(sample, is_late, job.data.group is not None):
        training = sample.at(train)
        scaler = training.fit_scaler()
        choices.append(choose(training, scaler))
        matrix = scaler.transform(sample.features.values)
        parts = (matrix[:, list(columns)] for columns in (*choices[-1], every))
        predicted.append([predict(m[train], targets[train], groups[train], m[test]) for m in parts])
        tested = np.append(tested, np.flatnonzero(test))
        scores, errors = evaluator.scores(np.hstack(predicted), targets[tested], groups[tested])
        if len(np.unique(groups[tested])) >= _ENOUGH_GROUPS and errors[0] <= _SMALL_ERROR:
            break
    if not len(tested):
        raise InputError(
            "Nothing can be held out: the earlier rows need two labels, and the latest must be "
            "later than those and no copies of them. Check the time column, or leave it out."
        )
    return [
        Holdout(
            accuracy=float(score),
            full_accuracy=float(scores[-1]),
            chance=evaluator.chance(targets[tested]),
            standard_error=float(error),
            measure=evaluator.measure,
            rows_tested=len(tested),
            rows_sampled=len(sample.rows),
            held_out=_held_out(data),
            columns=[],
            fold_columns=[[data.names[column] for column in columns] for columns in by_fold],
            frequencies={},
            resamples=0,
            notices=sample.notices + notices,
            data=data,
        )
        for by_fold, score, error in zip(zip(*choices, strict=True), scores, errors, strict=False)
    ]


def _held_out(data: Dataset) -> str:
    if data.group is None:
        return "the latest rows" if data.clocks else "unseen rows"
    return "the latest rows of unseen subjects" if data.clocks else "unseen subjects"


def _without_outliers(targets: Targets) -> tuple[Targets, tuple[str, ...]]:
    """Winsorise a continuous target, since a few extreme values would be all that R² measures."""
    if not are_continuous(targets):
        return targets, ()
    clipped = count((moved := winsorised(targets)) != targets)
    notice = f"In R², {clipped:,} of the label's values count as the nearest one that is not wild."
    return standardised(moved), (notice,) if clipped else ()


def _latest(data: Dataset, rows: Rows) -> Mask:
    """About a fifth of the rows, each later than all the others. A row without a time is early."""
    times = np.concatenate(data.read_at(partial(moments_in, data.clocks), data.clocks, rows))
    ranks = np.unique(np.nan_to_num(times, nan=-np.inf), axis=0, return_inverse=True)[1]
    late: Mask = ranks >= max(1, np.sort(ranks)[len(ranks) - 1 - len(ranks) // FOLDS])
    return late


def _splits(
    sample: Sample, is_late: Mask | None, has_subjects: bool
) -> Iterator[tuple[Mask, Mask]]:
    """Each fold's training and test rows, which never share a group."""
    targets, groups = sample.targets, sample.groups
    folds = stratified_group_folds(targets, groups)
    splits = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
    if is_late is not None and has_subjects:
        splits = [(train & ~is_late, test & is_late) for train, test in splits]
    elif is_late is not None:
        splits = [(~is_late, is_late & ~np.isin(groups, groups[~is_late]))]
    return ((train, test) for train, test in splits if test.any() and len({*targets[train]}) > 1)
