"""Weighted k-nearest-neighbour prediction, tuned by leave-one-out on the training rows.

Features weigh a power of their importance in a forest. A neighbour at distance d votes with the
weight 1 − d / D, where D is the distance to the next row after the k nearest: a triangular kernel.
"""

import numpy as np

from nearkin.arrays import Floats, slices
from nearkin.dependent_rows import dependent_groups
from nearkin.job import Job
from nearkin.models.class_forest import class_forest, training_sample
from nearkin.models.scaling import Scale
from nearkin.neighbors.metric import SLACK
from nearkin.prediction.embedding import Embedding
from nearkin.prediction.voters import Classes, Numbers, Voters
from nearkin.validation.sample import blended_scaler, systematic_sample

# Fitted on public tables. Among equally good settings, the first is taken.
_POWERS, _NEIGHBOURS = (1.0, 0.5, 2.0), (34, 21, 13, 8, 5, 3, 2, 1)
_PREDICTED_ROWS, _ROWS_AT_ONCE = 2500, 20_000
_LEAST_VOTE = 1e-9  # for the nearest rows, which decides where all k are as far as D


class WeightedVote:
    """The vote under the best of all settings. No row is predicted by another of its group.

    `radius` is the median of D.
    """

    def __init__(self, job: Job, target: Classes | Numbers, scale: Scale, norm: int) -> None:
        features, groups = job.data.features, dependent_groups(job.data)
        self._scaler, self._norm = blended_scaler(features, scale), norm
        matrix = self._scaler.transform(features.values)
        sample = training_sample(target.codes, job.seed)
        plain, codes = Embedding.of(matrix[sample]), target.codes[sample]
        points = plain.transform(matrix[sample])
        forest = class_forest(points, np.arange(len(points)), codes, job.seed)
        importances = forest.importances.clip(0)
        importances = importances if importances.any() else plain.weights
        rows, shares = systematic_sample(target.codes, target.weights, _PREDICTED_ROWS)
        best = None
        for power in _POWERS:
            embedding = plain.weighted(importances**power)
            voters = Voters(embedding.transform(matrix), target.votes, groups)
            nearest, distances, own = voters.leave_out(rows, max(_NEIGHBOURS) + 1, norm)
            for k in _NEIGHBOURS:
                weights, reach = _triangular(distances[:, : k + 1])
                tallies = voters.tally(nearest[:, : k + 1], weights) - weights[:, :1] * own
                for factors in target.tried_factors:
                    score = target.scores(tallies * factors, rows) @ shares
                    if best is None or score > best:
                        best, self.embedding, self._voters = score, embedding, voters
                        self.k, self._factors, self.radius = k, factors, float(np.median(reach))

    def tallies(self, values: Floats) -> Floats:
        """For each new row, the weighted sum of its neighbours' votes."""
        tallies = np.empty((len(values), len(self._factors)))
        for part in slices(len(values), _ROWS_AT_ONCE):
            points = self.embedding.transform(self._scaler.transform(values[part]))
            nearest, distances = self._voters.lookup.nearest(points, self.k + 1, self._norm)
            tallies[part] = self._voters.tally(nearest, _triangular(distances)[0])
        return tallies * self._factors


def _triangular(distances: Floats) -> tuple[Floats, Floats]:
    """The votes' weights, and each row's D. Where rows run out, the farthest one is at D."""
    is_row = distances < np.inf
    distances = np.where(is_row, distances, 0)
    reach = distances.max(axis=1, keepdims=True)
    weights = 1 - distances / np.maximum(reach, 1e-300)
    return (weights + _LEAST_VOTE * (distances <= SLACK * distances[:, :1])) * is_row, reach
