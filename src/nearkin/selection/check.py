"""An honest check of `select`: choose columns on some rows, and predict the others."""

from dataclasses import dataclass

import numpy as np

from nearkin.data.columns import Name
from nearkin.data.features import Features
from nearkin.data.metric import Codes, Floats, Norm, Rows
from nearkin.data.scaling import Scale
from nearkin.job import Job
from nearkin.kernels.nearest import nearest
from nearkin.kernels.tree import build_tree
from nearkin.kernels.workers import Workers
from nearkin.results import Result
from nearkin.selection.sample import Sample
from nearkin.selection.score import Scorer, scaled
from nearkin.selection.search import Search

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


def check_on(job: Job, sample: Sample, n_columns: int | None, scale: Scale) -> Holdout:
    """The check as a function of the sampled rows alone, wherever the table lives."""
    features, names = sample.features, sample.features.names
    # Shuffled, or ties among equally near rows would go to whichever class the table lists first.
    order = np.random.default_rng(job.seed).permutation(len(features.values))
    values, codes = features.values[order], sample.codes[order]
    folds, tested = _deal(codes), np.zeros(len(codes), bool)
    right, fold_columns = np.zeros((2, len(codes)), bool), []
    with job.workers("Checking on unseen rows") as workers:
        for fold in range(folds.max() + 1):
            unseen = folds == fold
            seen, known = Features(values[~unseen], features.columns), codes[~unseen]
            search = Search(Scorer(seen, known, scale, workers), job.data.kept)
            trail = search.choose()
            chosen = search.resized(trail, n_columns or len(trail)).columns
            matrix = scaled(seen, values, scale)
            for hits, part in zip(right, (matrix[:, chosen], matrix), strict=True):
                hits[unseen] = (
                    _predict(part[~unseen], known, part[unseen], workers) == codes[unseen]
                )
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
        notices=sample.notices,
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
