import numpy as np
import pytest

from nearkin.rare.constants import RESTART
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.pagerank.graph import Graph


@pytest.fixture(params=[2, 9, 150])
def graph(request):
    points = np.random.default_rng(0).normal(size=(request.param, 3))
    return Graph.of(points, np.ones(len(points)), WeightedMetric(np.ones(3), {}, 1.0))


def adjacency(graph):
    A = np.zeros((len(graph.ends),) * 2)
    np.put_along_axis(A, graph.ends, graph.affinities, axis=1)
    return A + A.T


def test_the_walk_is_personalised_pagerank_over_degree(graph):
    A = adjacency(graph)
    starts, degrees = np.arange(len(A)) % 100 == 0, A.sum(axis=1)
    pagerank = np.linalg.solve(np.eye(len(A)) - (1 - RESTART) * A / degrees, starts)
    assert not A.diagonal().any()
    assert np.allclose(graph.pagerank(starts), pagerank / degrees, rtol=1e-3)


def test_cut_weights_are_the_edges_out_of_each_prefix(graph):
    order = np.random.default_rng(1).permutation(len(graph.ends))
    A = adjacency(graph)[np.ix_(order, order)]
    assert np.allclose(graph.cut_weights(order), [A[:n, n:].sum() for n in range(1, len(A) + 1)])


def test_a_union_has_the_edges_of_both(graph):
    points = np.random.default_rng(1).normal(size=(len(graph.ends), 2))
    other = Graph.of(points, np.ones(len(points)), WeightedMetric(np.ones(2), {}, 1.0), 5)
    sums = Graph.union([graph, other]).neighbour_sums(points[:, 0].copy())
    assert np.allclose(sums, (adjacency(graph) + adjacency(other)) @ points[:, 0])


def test_affinities_are_self_tuning_and_weak_where_an_edge_is_not_mutual():
    points = np.random.default_rng(2).normal(size=(150, 3))
    graph = Graph.of(points, np.ones(150), WeightedMetric(np.ones(3), {}, 1.0))
    lengths = np.linalg.norm(points[:, None] - points, axis=2)
    ranks, scales = lengths.argsort(axis=1).argsort(axis=1), np.sort(lengths)[:, 7]
    near = (ranks > 0) & (ranks <= 20)
    shares = np.where(near & near.T, 1, 0.05 * (near | near.T))
    plain = shares * np.exp(-(lengths**2) / np.outer(scales, scales))
    assert np.allclose(adjacency(graph), plain, atol=1e-5)
