"""The training rows as voters: what they vote for, and how well tallies of that predict them."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.lookup import Lookup
from nearkin.schema.continuous_target import quantile_classes

_BALANCES = 0.5, 1.0, 0.0  # powers of a class's size, by which its votes are divided
_BANDS = 10


class Classes:
    """A row votes for its class. If `is_balanced`, every class counts alike in the score.

    `factors` would give every class that weight in a tally, and `tried_factors` go part of the way.
    """

    def __init__(self, codes: Rows, is_balanced: bool) -> None:
        self.codes, sizes = codes.astype(np.int32), np.bincount(codes)
        self.votes = csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        self.factors = sizes.max() / sizes if is_balanced else np.ones(len(sizes))
        self.tried_factors = [self.factors**b for b in (_BALANCES if np.ptp(self.factors) else [0])]
        self.weights = self.factors[codes]

    def scores(self, tallies: Floats, rows: Rows) -> Floats:
        """For each row, its accuracy less its Brier score."""
        votes, codes = tallies.clip(0), self.codes[rows]
        votes /= np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
        brier = np.einsum("ij,ij->i", votes, votes) - 2 * votes[np.arange(len(rows)), codes] + 1
        scores: Floats = (votes.argmax(axis=1) == codes) - brier
        return scores


class Numbers:
    """A row votes its target and a 1, so that a tally gives a mean. A forest sees its decile."""

    def __init__(self, targets: Floats) -> None:
        self._targets, self.weights = targets, np.ones(len(targets))
        self.codes = quantile_classes(targets, _BANDS)
        self.votes = csr_array(np.column_stack([targets, self.weights]))
        self.factors, self.tried_factors = np.ones(2), [np.ones(2)]

    def scores(self, tallies: Floats, rows: Rows) -> Floats:
        """For each row, minus its squared error."""
        errors: Floats = tallies[:, 0] / np.maximum(tallies[:, 1], 1e-300) - self._targets[rows]
        return -((errors / float(np.ptp(self._targets) or 1)) ** 2)


class Voters:
    """`votes` is training rows × choices. Identical rows become one voter, with their sum.

    `groups` has a number for each row, which rows that are not independent share.
    """

    def __init__(self, matrix: Floats, votes: csr_array, groups: Rows | None = None) -> None:
        copies, rows = Duplicates(matrix), np.arange(len(matrix))
        groups = rows if groups is None else groups
        codes = groups[copies.distinct].astype(np.int32)
        self.lookup = Lookup(matrix[copies.distinct], codes=codes)
        self.votes = csr_array((np.ones(len(rows)), (copies.inverse, rows))) @ votes
        self._voter_of, self._own_votes = copies.inverse, votes
        self._has_twin = (copies.counts[copies.firsts] > 1) & (np.bincount(groups)[groups] == 1)

    def tally(self, voters: np.ndarray, weights: Floats, counts: Rows | None = None) -> Floats:
        """For each point, add up the weighted votes of its `voters`.

        Both arrays are points × k or else flat, with `counts` entries for each point in turn.
        """
        counts = np.full(*weights.shape) if counts is None else counts
        links = weights.ravel(), voters.clip(0).ravel(), np.append(0, counts.cumsum())
        sums: Floats = (csr_array(links, (len(counts), self.votes.shape[0])) @ self.votes).toarray()
        return sums

    def leave_out(self, rows: Rows, k: int, norm: int) -> tuple[Rows, Floats, Floats]:
        """Return the `k` voters nearest to training rows, outside their groups, and the distances.

        A row that merely coincides with others has its own voter first. Its own vote, which must
        then be taken off again, is the third result.
        """
        lookup, own, has_twin = self.lookup, self._voter_of[rows], self._has_twin[rows, None]
        nearest, distances = lookup.nearest(lookup.matrix[own], k, norm, lookup.codes[own])
        nearest = np.where(has_twin, np.column_stack([own, nearest[:, :-1]]), nearest)
        distances = np.where(has_twin, np.pad(distances[:, :-1], [(0, 0), (1, 0)]), distances)
        return nearest, distances, self._own_votes[rows].toarray() * has_twin
