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
