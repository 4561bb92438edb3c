"""The vote on a new row among the training rows within a radius of it."""

import numpy as np

from nearkin.arrays import Floats
from nearkin.prediction.voters import Classes, Numbers, Voters
from nearkin.rough.problem import Problem

_VOTES_AT_ONCE, _TIE_BREAK = 2_000_000, 1e-9


class RadiusVote:
    """The textbook's neighbourhood classifier. Every voter within the radius counts in full."""

    def __init__(self, problem: Problem, target: Classes | Numbers) -> None:
        self._scaler, self._ball, self._factors = problem.scaler, problem.ball, target.factors
        # A constant column would only push a new row away from every voter alike.
        self._columns = np.array(problem.varying or [0])
        self._voters = Voters(problem.matrix.take(self._columns, axis=1), target.votes)
        self._breaks_ties = isinstance(target, Classes)

    def tallies(self, values: Floats) -> Floats:
        """For each new row, the sum of the votes within the radius, or else the nearest voter's."""
        voters, points = self._voters, self._scaler.transform(values).take(self._columns, axis=1)
        counts = voters.lookup.count_within(points, self._ball)
        cuts = np.flatnonzero(np.diff(counts.cumsum() // _VOTES_AT_ONCE)) + 1
        tally = np.zeros((len(points), len(self._factors)))
        for part in np.split(np.arange(len(points)), cuts):
            within = voters.lookup.within(points[part], self._ball, counts[part])
            tally[part] = voters.tally(within, np.ones(len(within)), counts[part]) * self._factors
        nearest = voters.lookup.nearest(points, 1, self._ball.norm)[0][:, 0]
        votes = voters.votes[nearest].toarray() * self._factors
        if self._breaks_ties:
            tally += _TIE_BREAK * votes / votes.sum(axis=1, keepdims=True)
        return np.where(counts[:, None] > 0, tally, votes)
