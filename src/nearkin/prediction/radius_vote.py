"""The vote on a new row among the training rows within a radius of it."""

from itertools import pairwise

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.models.vote import tally_votes
from nearkin.prediction.targets import Classes, Numbers
from nearkin.prediction.voters import Voters
from nearkin.rough.problem import Problem

_VOTES_AT_ONCE, _TIE_BREAK = 2_000_000, 1e-9


class RadiusVote:
    """The textbook's neighbourhood classifier. Every voter within the radius counts in full."""

    def __init__(self, problem: Problem, target: Classes | Numbers) -> None:
        self._scaler, self._ball, self._factors = problem.scaler, problem.ball, target.factors
        # A constant column would only push a new row away from every voter alike.
        self._columns = np.array(problem.varying or [0])
        voters = Voters(problem.matrix.take(self._columns, axis=1), target.votes)
        self._voters, self._votes = voters.lookup, voters.votes
        self._breaks_ties = isinstance(target, Classes)

    def tallies(self, values: Floats) -> Floats:
        """For each new row, the sum of the votes within the radius, or else the nearest voter's."""
        points = self._scaler.transform(values).take(self._columns, axis=1)
        counts = self._voters.count_within(points, self._ball)
        most_votes = counts * np.diff(self._votes.indptr).max()
        starts = np.flatnonzero(np.diff(most_votes.cumsum() // _VOTES_AT_ONCE, prepend=-1))
        tally = np.zeros((len(points), self._votes.shape[1]))
        for start, stop in pairwise([*starts, len(points)]):
            tally[start:stop] = self._tally(points[start:stop], counts[start:stop])
        nearest = self._voters.nearest(points, 1, self._ball.norm)[0][:, 0]
        votes = self._votes[nearest].toarray() * self._factors
        tally *= self._factors
        if self._breaks_ties:
            tally += _TIE_BREAK * votes / votes.sum(axis=1, keepdims=True)
        return np.where(counts[:, None] > 0, tally, votes)

    def _tally(self, points: Floats, counts: Rows) -> Floats:
        votes = self._votes[self._voters.within(points, self._ball, counts)]
        votes_per_point = np.diff(votes.indptr[counts.cumsum()], prepend=0)
        owners = np.repeat(np.arange(len(points)), votes_per_point)
        return tally_votes(owners, votes.indices, votes.data, (len(points), votes.shape[1]))
