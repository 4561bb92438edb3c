"""An honest check of `select`: choose columns on some rows, and predict the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.features import ColumnRefs, Features, Name
from nearkin.data.labels import gather_labelled
from nearkin.data.metric import Codes, Floats, Norm, Rows
from nearkin.data.scaling import Scale
from nearkin.kernels.nearest import nearest
from nearkin.kernels.tree import build_tree
from nearkin.kernels.workers import Workers
from nearkin.results import Result
from nearkin.selection.sample import Sample, sample_by_class
from nearkin.selection.score import Scorer, scaled
from nearkin.selection.search import Search
from nearkin.selection.select import checked_keep

_FOLDS = 5
_ENOUGH_ROWS = 750
_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Holdout(Result):
    """Balanced accuracies of the five nearest rows' vote, on rows that no selection had seen.

    Attributes:
        accuracy: With the chosen columns.
        full_accuracy: With all columns.
        chance: What guessing would reach.
        standard_error: Of `accuracy`, from the number of rows tested.
        rows_tested: How many rows were predicted.
        fold_columns: The columns chosen in each fold, which show how stable the choice is.
    """

    accuracy: float
    full_accuracy: float
    chance: float
    standard_error: float
    rows_tested: int
    fold_columns: list[list[Name]]
    notices: tuple[str, ...]


def check_selection(
    X: Any,
    y: Any = None,
    n_columns: int | None = None,
    *,
    keep: ColumnRefs = None,
    scale: Scale = "auto",
    nominal: ColumnRefs = None,
    ignore: ColumnRefs = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: int = 0,
) -> Holdout:
    """Measure how well the columns that `select` picks predict unseen rows, beside all columns.

    A fifth of each class is held out, and scaling and selection are done anew without it. Further
    fifths take their turn until 750 rows, or all, have been tested. The parameters are those of
    `select`, and `random_state` also deals the rows into fifths.
    """
    features, labels = gather_labelled(X, y, nominal=nominal, ignore=ignore)
    sample = sample_by_class(features, labels, random_state)
    with Workers(n_jobs, progress, "Checking on unseen rows") as workers:
        return check_on(sample, n_columns, keep, scale, workers, random_state)


def check_on(
    sample: Sample,
    n_columns: int | None,
    keep: ColumnRefs,
    scale: Scale,
    workers: Workers,
    random_state: int,
) -> Holdout:
    """The check as a function of the sampled rows alone, wherever the table lives."""
    features, names = sample.features, sample.features.names
    kept = checked_keep(features, keep, n_columns)
    # Shuffled, or ties among equally near rows would go to whichever class the table lists first.
    order = np.random.default_rng(random_state).permutation(len(features.values))
    values, codes = features.values[order], sample.labels.codes[order]
    folds, tested = _deal(codes), np.zeros(len(codes), bool)
    right, fold_columns = np.zeros((2, len(codes)), bool), []
    for fold in range(folds.max() + 1):
        unseen = folds == fold
        seen, known = Features(values[~unseen], features.columns), codes[~unseen]
        search = Search(Scorer(seen, known, scale, workers), kept)
        trail = search.choose()
        chosen = search.resized(trail, n_columns or len(trail)).columns
        matrix = scaled(seen, values, scale)
        for hits, part in zip(right, (matrix[:, chosen], matrix), strict=True):
            hits[unseen] = _predict(part[~unseen], known, part[unseen], workers) == codes[unseen]
        fold_columns.append([names[column] for column in chosen])
        tested |= unseen
        if tested.sum() >= _ENOUGH_ROWS:
            break
    _, classes, sizes = np.unique(codes[tested], return_inverse=True, return_counts=True)
    recalls, full_recalls = (np.bincount(classes, hits[tested]) / sizes for hits in right)
    smoothed = (recalls * sizes + 1) / (sizes + 2)  # a few rows, all right, still leave doubt
    return Holdout(
        accuracy=float(recalls.mean()),
        full_accuracy=float(full_recalls.mean()),
        chance=1 / len(sizes),
        standard_error=float(np.sqrt(np.sum(smoothed * (1 - smoothed) / sizes)) / len(sizes)),
        rows_tested=int(tested.sum()),
        fold_columns=fold_columns,
        notices=features.notices,
    )


def _deal(codes: Codes) -> Rows:
    """Each row's fold, with every class spread evenly; -1, never held out, for a class of one."""
    order = np.argsort(codes, kind="stable")
    order = order[np.bincount(codes)[codes[order]] > 1]
    folds = np.full(len(codes), -1)
    folds[order] = np.arange(len(order)) % _FOLDS
    return folds


def _predict(seen: Floats, codes: Codes, unseen: Floats, workers: Workers) -> Codes:
    """The class that wins among the nearest rows, where a smaller class's rows count for more."""
    if not seen.shape[1]:
        return np.full(len(unseen), codes[0])
    tree = build_tree(np.ascontiguousarray(seen), workers)
    k = min(_NEIGHBOURS, len(seen))
    near = codes[nearest(tree, unseen, k, Norm.EUCLIDEAN, workers)[0]]
    sizes = np.maximum(np.bincount(codes), 1)[near]
    votes = (near[:, :, None] == near[:, None, :]).sum(axis=2) / np.sqrt(sizes)
    winners: Codes = near[np.arange(len(near)), votes.argmax(axis=1)]
    return winners
