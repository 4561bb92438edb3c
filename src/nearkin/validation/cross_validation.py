"""Grouped, stratified cross-validation of a way of choosing columns.

Scaling and choice are repeated on each fold's training rows, so the test rows have no say in them.
The test rows are then predicted by their k nearest training rows.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.errors import InputError
from nearkin.job import Job
from nearkin.models.scaling import Scaler
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Norm
from nearkin.schema.continuous_target import are_continuous, classes_of, standardised, winsorised
from nearkin.schema.dataset import Dataset
from nearkin.schema.encoders import moments_in
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import Sample, Targets, groups_by_class

FOLDS = 5
_ENOUGH_GROUPS, _SMALL_ERROR = 750, 0.015
# Fitted on public tables. A vote has its k, and the power of its class's size that divides it.
_VOTES = ((5, 0.5), (15, 1.0), (45, 1.0), (135, 1.0))
_ERRORS_TO_WIDEN = 2  # standard errors, by which a larger k must beat the first on classes
ColumnSets = Sequence[Sequence[int]]
Scores = tuple[Floats, Floats]  # for each line of predictions, its score and standard error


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
    sample, is_continuous = sample.at(order), are_continuous(sample.targets)
    (targets, notices), groups = _without_outliers(sample.targets), sample.groups
    tested, predicted, choices = np.empty(0, np.int64), [], []
    for train, test in _splits(sample, is_late, job.data.group is not None):
        training = sample.at(train)
        scaler = training.fit_scaler()
        choices.append(choose(training, scaler))
        matrix = scaler.transform(sample.features.values)
        parts = (matrix[:, list(columns)] for columns in (*choices[-1], every))
        known = targets[train], groups[train]
        predicted.append([_predict(part[train], *known, part[test]) for part in parts])
        tested = np.append(tested, np.flatnonzero(test))
        scores, errors = _scores(np.hstack(predicted), targets[tested], groups[tested])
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
            chance=0.0 if is_continuous else 1 / len(np.unique(targets[tested])),
            standard_error=float(error),
            measure="R²" if is_continuous else "balanced accuracy",
            rows_tested=len(tested),
            rows_sampled=len(sample.rows),
            held_out=_held_out(data),
            fold_columns=[[data.names[column] for column in columns] for columns in by_fold],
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
    folds = _folds(targets, groups)
    splits = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
    if is_late is not None and has_subjects:
        splits = [(train & ~is_late, test & is_late) for train, test in splits]
    elif is_late is not None:
        splits = [(~is_late, is_late & ~np.isin(groups, groups[~is_late]))]
    return ((train, test) for train, test in splits if test.any() and len({*targets[train]}) > 1)


def _folds(targets: Targets, groups: Rows) -> Rows:
    """Each row's fold. Each class's groups go round the folds; a class of one group gets -1.

    scikit-learn's StratifiedGroupKFold is not used, since importing it would slow the command.
    """
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    classes = classes_of(targets)[firsts]
    order = np.lexsort((firsts, classes))
    order = order[np.bincount(classes)[classes[order]] > 1]
    folds = np.full(len(firsts), -1)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds[group_of]


def _predict(train: Floats, targets: Targets, groups: Rows, test: Floats) -> Targets:
    """Predict the `test` rows with the smallest k, unless a larger one wins on an inner fold."""
    if not train.shape[1]:
        return np.full(len(test), targets.mean() if are_continuous(targets) else targets[0])
    inner, best = _folds(targets, groups) == 0, 0
    if inner.any():
        tried = _predictions(train[~inner], targets[~inner], train[inner])
        scores, errors = _scores(np.array(tried), targets[inner], groups[inner])
        scores[0] += 0 if are_continuous(targets) else _ERRORS_TO_WIDEN * errors[0]
        best = int(np.argmax(scores))
    return _predictions(train, targets, test)[best]


def _predictions(train: Floats, targets: Targets, test: Floats) -> list[Targets]:
    """For each k of `_VOTES`, the neighbours' mean or their vote. The nearest wins a tie."""
    neighbours, _ = Lookup(train).nearest(test, min(_VOTES[-1][0], len(train)), Norm.EUCLIDEAN)
    if are_continuous(targets):
        return [targets[neighbours[:, :k]].mean(axis=1) for k, _ in _VOTES]
    sizes, points, winners = np.bincount(targets), np.arange(len(test)), []
    for k, power in _VOTES:
        classes = targets[neighbours[:, :k]]
        pairs = points[:, None] * len(sizes) + classes  # a number for each point and class
        votes = np.bincount(pairs.ravel())[pairs] / sizes[classes] ** power
        winners.append(classes[points, votes.argmax(axis=1)])
    return winners


def _scores(predicted: Targets, targets: Targets, groups: Rows) -> Scores:
    measure = _r_squared if are_continuous(targets) else _balanced_accuracy
    return measure(predicted, targets, groups)


def _balanced_accuracy(predicted: Targets, targets: Targets, groups: Rows) -> Scores:
    """The mean recall, and its binomial standard error with each group counted once."""
    _, classes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
    recalls = np.array([np.bincount(classes, hits) / sizes for hits in predicted == targets])
    sizes = groups_by_class(classes, groups)
    smoothed = (recalls * sizes + 1) / (sizes + 2)  # Laplace's rule keeps the error above 0.
    errors = np.sqrt(np.sum(smoothed * (1 - smoothed) / sizes, axis=1)) / len(sizes)
    return recalls.mean(axis=1), errors


def _r_squared(predicted: Targets, targets: Targets, groups: Rows) -> Scores:
    """R², and the standard error of a ratio of sums over groups, but at least 1 / groups."""
    if not np.ptp(targets):
        return np.zeros(len(predicted)), np.ones(len(predicted))
    residual, total = (predicted - targets) ** 2, (targets - targets.mean()) ** 2
    ratios, groups = residual.sum(axis=1) / total.sum(), np.unique_inverse(groups)[1]
    sums = np.array([np.bincount(groups, line) for line in residual - ratios[:, None] * total])
    errors = np.linalg.norm(sums, axis=1) / total.sum()
    return 1 - ratios, np.maximum(errors, 1 / (groups.max() + 1))
