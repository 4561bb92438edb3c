"""The training rows as voters."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.lookup import Lookup


class Voters:
    """`votes` is training rows × choices. Identical rows become one voter, with their sum.

    `groups` has a number for each row, which rows that are not independent share.
    """

    def __init__(self, matrix: Floats, votes: csr_array, groups: Rows | None = None) -> None:
        copies, rows = Duplicates(matrix), np.arange(len(matrix))
        groups = rows if groups is None else groups
        self.lookup = Lookup(
            matrix[copies.distinct], codes=groups[copies.distinct].astype(np.int32)
        )
        self.votes = csr_array((np.ones(len(rows)), (copies.inverse, rows))) @ votes
        self._voter_of, self._own_votes = copies.inverse, votes
        self._has_twin = (copies.counts[copies.firsts] > 1) & (np.bincount(groups)[groups] == 1)

    def tally(self, nearest: Rows, weights: Floats) -> Floats:
        """Add up the votes of each point's first `nearest` voters, as many as it has `weights`."""
        size, k = weights.shape
        links = weights.ravel(), nearest[:, :k].clip(0).ravel(), np.arange(size + 1) * k
        tallies: Floats = (csr_array(links, (size, self.votes.shape[0])) @ self.votes).toarray()
        return tallies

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
