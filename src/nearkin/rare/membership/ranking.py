"""Rows by their probability of belonging with the seeds, and the cut with the best expected F1."""

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.rare.membership import model
from nearkin.rare.membership.features import node_features
from nearkin.rare.pagerank.local_search import Cluster


def by_probability(cluster: Cluster) -> tuple[Rows, Floats, Cluster]:
    """Return the distinct rows nearby, likeliest first, their probabilities, and their cluster.

    That is a larger cluster if likely members reach the edge of this one's subgraph.
    """
    probabilities = model.shipped().probabilities(node_features(cluster))
    probabilities[cluster.subgraph.starts], probabilities[cluster.subgraph.refused] = 1, 0
    if larger := cluster.grown(probabilities > 0.5):
        return by_probability(larger)
    order = np.argsort(-probabilities, kind="stable")
    rows, places = cluster.subgraph.rows_in(order)
    return rows, probabilities[order[places]], cluster


def best_cut(probabilities: Floats, counts: Rows) -> int:
    """Return how many rows, copies included, give the best expected F1.

    It is 2 × expected hits / (rows taken + expected members), the usual plug-in estimate.
    """
    hits, taken = np.cumsum(probabilities * counts), np.cumsum(counts)
    return int(taken[np.argmax(hits / (taken + hits[-1]))])
