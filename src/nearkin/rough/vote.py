"""The vote of a new row's neighbourhood among labelled rows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.metric import Ball, Floats, Rows
from nearkin.data.scaling import Scaler
from nearkin.kernels.copies import first_copies
from nearkin.kernels.lookup import Lookup
from nearkin.kernels.workers import Workers
from nearkin.rough.problem import Problem

_CASTING_VOTE = 1e-9
_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class RadiusVote:
    """Identical rows are one voter, which has a vote for each of them."""

    scaler: Scaler
    varies: Rows  # a constant column would push a new row away from every voter alike
    voters: Lookup
    votes: csr_array  # voters × classes
    ball: Ball

    @classmethod
    def of(cls, problem: Problem, codes: Rows, is_balanced: bool, workers: Workers) -> "RadiusVote":
        varies = np.array(problem.varying or [0])
        matrix = problem.matrix.take(varies, axis=1)
        firsts, voters = np.unique(first_copies(matrix, workers), return_inverse=True)
        sizes = np.bincount(codes)
        weights = (sizes.max() / sizes)[codes] if is_balanced else np.ones(len(codes))
        votes = csr_array((weights, (voters, codes)))
        return cls(problem.scaler, varies, Lookup(matrix[firsts]), votes, problem.ball)

    def shares(self, values: Floats, workers: Workers) -> Floats:
        """Rows × classes. The nearest voter has a casting vote, which is all that some rows get."""
        points, ball = self.scaler.transform(values).take(self.varies, axis=1), self.ball
        closest = self.voters.nearest(points, 1, ball.norm, workers)[0][:, 0]
        casting = self.votes[closest].toarray()
        tally: Floats = _CASTING_VOTE * casting / casting.sum(axis=1, keepdims=True)
        counts = self.voters.count_within(points, ball, workers)
        batches = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_AT_ONCE, prepend=-1))
        for start, stop in pairwise([*batches, len(points)]):
            voters = self.voters.within(points[start:stop], ball, counts[start:stop], workers)
            bounds = np.concatenate([[0], counts[start:stop].cumsum()])
            shape = stop - start, self.votes.shape[0]
            relation = csr_array((np.ones(len(voters)), voters, bounds), shape)
            tally[start:stop] += (relation @ self.votes).toarray()
        tally /= tally.sum(axis=1, keepdims=True)
        return tally
