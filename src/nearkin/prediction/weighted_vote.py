"""Weighted k-nearest-neighbour prediction, tuned by leave-one-out on the training rows.

Features weigh a power of their importance in a forest. A neighbour at distance d votes with the
weight 1 − d / D, where D is the distance to the next row after the k nearest: a triangular kernel.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows, slices
from nearkin.models.class_forest import class_forest, training_sample
from nearkin.models.scaling import Scaler
from nearkin.neighbors.metric import SLACK
from nearkin.prediction.embedding import Embedding
from nearkin.prediction.targets import Classes, Numbers
from nearkin.prediction.voters import Voters
from nearkin.validation.sample import systematic_sample

# Fitted on public tables. Among equally good settings, the first is taken.
_POWERS, _NEIGHBOURS = (1.0, 0.5, 2.0), (34, 21, 13, 8, 5, 3, 2, 1)
_PREDICTED_ROWS, _ROWS_AT_ONCE = 2500, 20_000
_LEAST_VOTE = 1e-9  # for the nearest rows, which decides where all k are as far as D


class WeightedVote(NamedTuple):
    """The fitted vote. Its tallies are multiplied by `factors`, which may balance the classes."""

    scaler: Scaler
    embedding: Embedding
    voters: Voters
    norm: int
    k: int
    factors: Floats
    radius: float  # the median of D

    @classmethod
    def fit(
        cls,
        scaler: Scaler,
        values: Floats,
        target: Classes | Numbers,
        groups: Rows,
        norm: int,
        seed: int,
    ) -> Self:
        """Try every setting. No row is predicted by another of its group."""
        matrix, sample = scaler.transform(values), training_sample(target.codes, seed)
        plain = Embedding.of(matrix[sample])
        features, codes = plain.transform(matrix[sample]), target.codes[sample]
        forest = class_forest(features, np.arange(len(sample)), codes, seed)
        importances = forest.importances.clip(0)
        importances = importances if importances.any() else plain.weights
        rows, shares = systematic_sample(target.codes, target.weights, _PREDICTED_ROWS)

        def trials() -> Iterator[tuple[float, Self]]:
            for power in _POWERS:
                embedding = plain.weighted(importances**power)
                voters = Voters(embedding.transform(matrix), target.votes, groups)
                nearest, distances, own = voters.leave_out(rows, max(_NEIGHBOURS) + 1, norm)
                for k in _NEIGHBOURS:
                    weights, reach = _triangular(distances, k)
                    tallies = voters.tally(nearest, weights) - weights[:, :1] * own
                    score, factors = target.best_factors(tallies.clip(target.least), rows, shares)
                    radius = float(np.median(reach))
                    yield score, cls(scaler, embedding, voters, norm, k, factors, radius)

        return max(trials(), key=lambda trial: trial[0])[1]

    def tallies(self, values: Floats) -> Floats:
        """For each new row, the weighted sum of its neighbours' votes."""
        tallies = np.empty((len(values), len(self.factors)))
        for part in slices(len(values), _ROWS_AT_ONCE):
            points = self.embedding.transform(self.scaler.transform(values[part]))
            nearest, distances = self.voters.lookup.nearest(points, self.k + 1, self.norm)
            tallies[part] = self.voters.tally(nearest, _triangular(distances, self.k)[0])
        return tallies * self.factors


def _triangular(distances: Floats, k: int) -> tuple[Floats, Floats]:
    """The votes' weights, and each row's D. Where rows run out, the farthest one is at D."""
    is_row = distances[:, : k + 1] < np.inf
    distances = np.where(is_row, distances[:, : k + 1], 0)
    reach = distances.max(axis=1, keepdims=True)
    weights = 1 - distances / np.maximum(reach, 1e-300)
    return (weights + _LEAST_VOTE * (distances <= SLACK * distances[:, :1])) * is_row, reach
