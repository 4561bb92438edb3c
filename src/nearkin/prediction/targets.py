"""What the training rows vote for, and how well some tallies of those votes predict them."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.arrays import Floats, Rows
from nearkin.schema.continuous_target import quantile_classes

_BALANCES = 0.5, 1.0, 0.0  # powers of a class's size, by which its votes are divided
_BANDS = 10


class Classes:
    """A row votes for its class. If `is_balanced`, every class counts alike in the score."""

    least = 0.0

    def __init__(self, codes: Rows, is_balanced: bool) -> None:
        self.codes, sizes = codes.astype(np.int32), np.bincount(codes)
        self.votes = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        self.factors = sizes.max() / sizes if is_balanced else np.ones(len(sizes))
        self.weights = self.factors[codes]
        self._balances = _BALANCES if np.ptp(self.factors) else (0.0,)

    def best_factors(self, tallies: Floats, rows: Rows, shares: Floats) -> tuple[float, Floats]:
        """The best accuracy less the Brier score, and the classes' factors for it."""

        def score(factors: Floats) -> float:
            votes, codes = tallies * factors, self.codes[rows]
            votes /= np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
            brier = np.einsum("ij,ij->i", votes, votes) - 2 * votes[np.arange(len(rows)), codes] + 1
            return float(((votes.argmax(axis=1) == codes) - brier) @ shares)

        choices = [self.factors**balance for balance in self._balances]
        return max(zip(map(score, choices), choices, strict=True), key=lambda pair: pair[0])


class Numbers:
    """A row votes its target and a 1, so that a tally gives a mean. A forest sees its decile."""

    least, factors = -np.inf, np.ones(2)

    def __init__(self, targets: Floats) -> None:
        self._targets, self.weights = targets, np.ones(len(targets))
        self.codes = quantile_classes(targets, _BANDS)
        self.votes = csr_array(np.column_stack([targets, self.weights]))

    def best_factors(self, tallies: Floats, rows: Rows, shares: Floats) -> tuple[float, Floats]:
        """Minus the mean squared error, and factors that change nothing."""
        errors = tallies[:, 0] / np.maximum(tallies[:, 1], 1e-300) - self._targets[rows]
        return -float((errors / (np.ptp(self._targets) or 1)) ** 2 @ shares), self.factors
