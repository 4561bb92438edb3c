"""k-nearest-neighbour predictions of held-out rows, and their scores with standard errors."""

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.models.vote import tally_votes
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Norm
from nearkin.schema.continuous_target import are_continuous, classes_of
from nearkin.validation.sample import Targets, groups_by_class

FOLDS = 5
# Fitted on public tables. A vote has its k, and the power of its class's size that divides it.
_VOTES = ((5, 0.5), (15, 1.0), (45, 1.0), (135, 1.0))
_ERRORS_TO_WIDEN = 2  # standard errors, by which a larger k must beat the first


class _Classification:
    """`predictions` has a line for each k of `_VOTES`, and `scores` scores each such line."""

    measure, errors_to_widen = "balanced accuracy", _ERRORS_TO_WIDEN

    def predictions(self, targets: Codes, neighbours: Rows) -> Targets:
        """The nearest row's class wins a tie."""
        sizes, points, winners = np.bincount(targets), np.arange(len(neighbours))[:, None], []
        for k, power in _VOTES:
            classes = targets[neighbours[:, :k]]
            tally = tally_votes(points, classes, np.ones(classes.shape), (len(points), len(sizes)))
            votes = tally[points, classes] / sizes[classes] ** power
            winners.append(classes[points[:, 0], votes.argmax(axis=1)])
        return np.array(winners)

    def scores(self, predicted: Targets, targets: Codes, groups: Rows) -> tuple[Floats, Floats]:
        """The mean recall, and its binomial standard error with each group counted once."""
        _, classes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        recalls = np.array([np.bincount(classes, hits) / sizes for hits in predicted == targets])
        sizes = groups_by_class(classes, groups)
        smoothed = (recalls * sizes + 1) / (sizes + 2)  # Laplace's rule keeps the error above 0.
        errors = np.sqrt(np.sum(smoothed * (1 - smoothed) / sizes, axis=1)) / len(sizes)
        return recalls.mean(axis=1), errors

    def chance(self, targets: Codes) -> float:
        return 1 / len(np.unique(targets))


class _Regression:
    """The same for a continuous target."""

    measure, errors_to_widen = "R²", 0

    def predictions(self, targets: Floats, neighbours: Rows) -> Targets:
        return np.array([targets[neighbours[:, :k]].mean(axis=1) for k, _ in _VOTES])

    def scores(self, predicted: Targets, targets: Floats, groups: Rows) -> tuple[Floats, Floats]:
        """R², and the standard error of a ratio of sums over groups, but at least 1 / groups."""
        if not np.ptp(targets):
            return np.zeros(len(predicted)), np.ones(len(predicted))
        residual, total = (predicted - targets) ** 2, (targets - targets.mean()) ** 2
        ratios, groups = residual.sum(axis=1) / total.sum(), np.unique_inverse(groups)[1]
        sums = np.array([np.bincount(groups, line) for line in residual - ratios[:, None] * total])
        errors = np.linalg.norm(sums, axis=1) / total.sum()
        return 1 - ratios, np.maximum(errors, 1 / (groups.max() + 1))

    def chance(self, targets: Floats) -> float:
        return 0.0


def evaluator_of(targets: Targets) -> _Classification | _Regression:
    return _Regression() if are_continuous(targets) else _Classification()


def stratified_group_folds(targets: Targets, groups: Rows) -> Rows:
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


def predict(train: Floats, targets: Targets, groups: Rows, test: Floats) -> Targets:
    """Predict the `test` rows with the smallest k, unless a larger one wins on an inner fold."""
    evaluator = evaluator_of(targets)
    if not train.shape[1]:
        return np.full(len(test), targets.mean() if are_continuous(targets) else targets[0])

    def predictions(known: Floats, known_targets: Targets, points: Floats) -> Targets:
        k = min(_VOTES[-1][0], len(known))
        neighbours, _ = Lookup(known).nearest(points, k, Norm.EUCLIDEAN)
        return evaluator.predictions(known_targets, neighbours)

    inner, best = stratified_group_folds(targets, groups) == 0, 0
    if inner.any():
        tried = predictions(train[~inner], targets[~inner], train[inner])
        scores, errors = evaluator.scores(tried, targets[inner], groups[inner])
        scores[0] += evaluator.errors_to_widen * errors[0]
        best = int(np.argmax(scores))
    predicted: Targets = predictions(train, targets, test)[best]
    return predicted
