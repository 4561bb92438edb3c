"""The vote of a new row's neighbourhood among labelled rows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from nearkin.data.features import Column, Features
from nearkin.data.metric import Ball, Floats, MetricName, Norm, Rows
from nearkin.data.scaling import Scale, Scaler
from nearkin.kernels.copies import first_copies
from nearkin.kernels.nearest import count_within, nearest, within
from nearkin.kernels.tree import Tree, build_tree
from nearkin.kernels.workers import Workers
from nearkin.rough.radius import choose_radius

_CASTING_VOTE = 1e-9
_PAIRS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class RadiusVote:
    """Identical rows are one voter, which has a vote for each of them."""

    scaler: Scaler
    varies: Rows  # a constant column would push a new row away from every voter alike
    tree: Tree
    votes: csr_array  # voters × classes
    radius: float
    metric: MetricName

    @classmethod
    def of(
        cls,
        features: Features,
        codes: Rows,
        radius: float | None,
        metric: MetricName,
        scale: Scale,
        workers: Workers,
        random_state: int,
    ) -> "RadiusVote":
        Ball.of(0 if radius is None else radius, metric)  # refuse bad settings before any work
        scaler = Scaler.fit(features, scale)
        varies = np.flatnonzero(features.varies) if features.varies.any() else np.arange(1)
        matrix, rows = scaler.transform(features.values).take(varies, axis=1), np.arange(len(codes))
        if radius is None:
            norm = Norm.named(metric)
            radius = choose_radius(
                "neighbourhoods", matrix, rows, None, norm, scale, workers, random_state
            )
        firsts, voters = np.unique(first_copies(matrix, workers), return_inverse=True)
        votes = csr_array((np.ones(len(codes)), (voters, codes)))
        tree = build_tree(matrix[firsts], workers)
        return cls(scaler, varies, tree, votes, float(radius), metric)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.scaler.columns

    def shares(self, values: Floats, workers: Workers) -> Floats:
        """Rows × classes. The nearest voter has a casting vote, which is all that some rows get."""
        points = self.scaler.transform(values).take(self.varies, axis=1)
        ball = Ball.of(self.radius, self.metric)
        closest = nearest(self.tree, points, 1, ball.norm, workers)[0][:, 0]
        casting = self.votes[closest].toarray()
        tally: Floats = _CASTING_VOTE * casting / casting.sum(axis=1, keepdims=True)
        counts = count_within(self.tree, points, ball, workers)
        batches = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_AT_ONCE, prepend=-1))
        for start, stop in pairwise([*batches, len(points)]):
            voters = within(self.tree, points[start:stop], ball, counts[start:stop], workers)
            bounds = np.concatenate([[0], counts[start:stop].cumsum()])
            shape = stop - start, self.votes.shape[0]
            relation = csr_array((np.ones(len(voters)), voters, bounds), shape)
            tally[start:stop] += (relation @ self.votes).toarray()
        tally /= tally.sum(axis=1, keepdims=True)
        return tally
