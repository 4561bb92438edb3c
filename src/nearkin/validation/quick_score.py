"""A quick leave-one-out score of sets of columns, for choosing among a few."""

from collections.abc import Sequence

import numpy as np

from nearkin.models.scaling import Scaler
from nearkin.neighbors.lookup import Lookup
from nearkin.validation.sample import Sample, systematic_sample

_PREDICTED_ROWS, _VOTERS, _CLASS_SHRINKAGE = 400, 5, 2


class QuickScore:
    """The mean of √p, where p is the share of a row's five nearest rows that have its class.

    No row of its own group counts, and the mean weighs classes alike, tiny ones a little less.
    """

    def __init__(self, sample: Sample, scaler: Scaler, norm: int) -> None:
        # Unshuffled, ties among equally near rows would go to whichever class is listed first.
        sample = sample.at(np.random.default_rng(0).permutation(len(sample.rows)))
        self._matrix, self._norm = scaler.transform(sample.features.values), norm
        self._codes, self._groups = sample.targets, sample.groups.astype(np.int32)
        weights = 1 / (np.bincount(self._codes)[self._codes] + _CLASS_SHRINKAGE)
        self._rows, self._shares = systematic_sample(self._codes, weights, _PREDICTED_ROWS)

    def __call__(self, columns: Sequence[int]) -> float:
        if not columns:
            return 0.0
        matrix, rows, codes = self._matrix.take(columns, axis=1), self._rows, self._codes
        lookup = Lookup(matrix, codes=self._groups)
        nearest, _ = lookup.nearest(matrix[rows], _VOTERS, self._norm, self._groups[rows])
        agree = (codes[nearest] == codes[rows, None]) & (nearest >= 0)
        return float(np.sqrt(agree.mean(axis=1)) @ self._shares)
