"""A k-nearest-neighbour graph over a few thousand rows, and personalised PageRank on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import lean_kernel
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.weighted_metric import WeightedMetric

_AFFINITY_FLOOR = 1e-6
_TOLERANCE = 1e-5
_MOST_STEPS = 300


class Graph(NamedTuple):
    """Node i has an edge to each of `ends[i]`. Edges are undirected, and parallel ones add up."""

    ends: Rows
    affinities: Floats
    scales: Floats  # each node's local scale

    @classmethod
    def of(
        cls,
        points: Floats,
        copies: Floats,
        metric: WeightedMetric,
        k: int = fitted.GRAPH_NEIGHBOURS,
    ) -> "Graph":
        """Join each point to its `k` nearest, with self-tuning affinities.

        The affinity is exp(−d(i, j)² / (σ_i σ_j)), where the local scale σ_i is the distance from
        i to its neighbour number SCALE_NEIGHBOUR. An edge that is not mutual counts ONE_WAY_WEIGHT.
        """
        nodes = np.arange(len(points))
        k = max(1, min(k, len(points) - 1))  # A single point is its own neighbour.
        # Ties go to the first rows, which would make hubs of those nearest to the seeds.
        order = np.random.default_rng(0).permutation(nodes)
        ends, lengths = metric.nearest(points, points[order], k + 1)
        ends, lengths = order[ends[:, -k:]], lengths[:, -k:]
        scales = lengths[:, min(fitted.SCALE_NEIGHBOUR, (k + 1) // 2) - 1] + 1e-12
        if metric.texts:
            # A message's copies count as neighbours, so a repeated message has a small scale.
            rows_within = np.cumsum(np.column_stack([copies - 1, copies[ends]]), axis=1)
            needed = (rows_within < fitted.TEXT_SCALE_COPIES).sum(axis=1).clip(max=k)
            reach = np.pad(lengths, [(0, 0), (1, 0)])[nodes, needed]
            scales = np.minimum(scales, np.maximum(reach, fitted.LEAST_TEXT_SCALE * metric.typical))
        affinities = np.empty(ends.shape)
        _fill_affinities(ends, lengths.copy(), scales, fitted.ONE_WAY_WEIGHT, affinities)
        return cls(ends, affinities, scales)

    @classmethod
    def union(cls, graphs: Sequence["Graph"]) -> "Graph":
        """Return the graph with all the edges of graphs on the same nodes."""
        ends, affinities = zip(*((graph.ends, graph.affinities) for graph in graphs), strict=True)
        return cls(np.hstack(ends), np.hstack(affinities), graphs[0].scales)

    def neighbour_sums(self, values: Floats) -> Floats:
        """Return the adjacency matrix times `values`."""
        sums = np.empty(len(values))
        _neighbour_sums(self.ends, self.affinities, values, sums)
        return sums

    @property
    def degrees(self) -> Floats:
        return self.neighbour_sums(np.ones(len(self.ends)))

    def pagerank(self, starts: Mask, restart: float = fitted.RESTART) -> Floats:
        """Return personalised PageRank over degree, D⁻¹p, up to a factor.

        It solves (I − (1 − restart) A D⁻¹) p = starts, as (D − (1 − restart) A) D⁻¹p = starts.
        """
        visits, work = np.zeros(len(starts)), np.zeros((3, len(starts)))
        work[0] = starts
        _conjugate_gradients(self.ends, (1 - restart) * self.affinities, self.degrees, visits, work)
        return np.maximum(visits, 0)

    def cut_weights(self, order: Rows) -> Floats:
        """Return the total affinity of the edges that leave the first 1, 2, ... of `order`."""
        places = np.argsort(order)
        here, there, affinities = places[:, None], places[self.ends], self.affinities.ravel()
        opened = np.bincount(np.minimum(here, there).ravel(), affinities, len(order))
        closed = np.bincount(np.maximum(here, there).ravel(), affinities, len(order))
        return np.cumsum(opened - closed, dtype=float).clip(min=0)


@lean_kernel
def _fill_affinities(
    ends: Rows, lengths: Floats, scales: Floats, one_way_weight: float, affinities: Floats
) -> None:
    for i in range(len(ends)):
        for place in range(ends.shape[1]):
            j, is_mutual = ends[i, place], False
            for back in range(ends.shape[1]):
                is_mutual |= ends[j, back] == i
            affinity = np.exp(-(lengths[i, place] ** 2) / (scales[i] * scales[j])) + _AFFINITY_FLOOR
            # A mutual edge is listed at both of its ends.
            affinities[i, place] = affinity * (0.5 if is_mutual else one_way_weight)


@lean_kernel
def _neighbour_sums(ends: Rows, affinities: Floats, values: Floats, sums: Floats) -> None:
    sums[:] = 0
    for i in range(len(ends)):
        total, own = 0.0, values[i]
        for place in range(ends.shape[1]):
            j = np.uint64(ends[i, place])  # An unsigned index needs no test for its sign.
            total += affinities[i, place] * values[j]
            sums[j] += affinities[i, place] * own
        sums[i] += total


@lean_kernel
def _conjugate_gradients(
    ends: Rows, weights: Floats, diagonal: Floats, solution: Floats, work: Floats
) -> None:
    """Solve (diagonal − W) solution = work[0] for a graph W, with Jacobi's preconditioner.

    A search solves a dozen small systems, for which SciPy's `cg` is mostly overhead.
    """
    residual, direction, product = work[0], work[1], work[2]
    previous = enough = 0.0
    for _ in range(_MOST_STEPS):
        error = 0.0
        for i in range(len(solution)):
            error += residual[i] ** 2 / diagonal[i]
        enough = enough or error * _TOLERANCE**2
        if error <= enough:
            return
        kept, previous, curvature = error / previous if previous else 0.0, error, 0.0
        for i in range(len(solution)):
            direction[i] = residual[i] / diagonal[i] + kept * direction[i]
        _neighbour_sums(ends, weights, direction, product)
        for i in range(len(solution)):
            product[i] = diagonal[i] * direction[i] - product[i]
            curvature += direction[i] * product[i]
        for i in range(len(solution)):
            solution[i] += error / curvature * direction[i]
            residual[i] -= error / curvature * product[i]
