"""Rows by their probability of belonging with the seeds, and the cut with the best expected F1."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.rare.membership import model
from nearkin.rare.membership.features import node_features
from nearkin.rare.pagerank.local_search import Cluster, Search


class Likely(NamedTuple):
    """Distinct rows, the likeliest first, and the cluster in whose subgraph they lie."""

    rows: Rows
    probabilities: Floats
    cluster: Cluster | None


def by_probability(search: Search) -> Likely:
    """Rank the rows around the seeds. The subgraph grows while likely members reach its edge."""
    if not (cluster := search.cluster):
        return Likely(search.rows, np.ones(len(search.rows)), None)
    while True:
        probabilities = model.shipped().probabilities(node_features(cluster))
        probabilities[cluster.subgraph.starts], probabilities[cluster.subgraph.refused] = 1, 0
        if not (larger := search.local_search.grown(cluster, np.flatnonzero(probabilities > 0.5))):
            break
        cluster = larger
    order = np.argsort(-probabilities, kind="stable")
    rows, places = cluster.subgraph.rows_in(order, search.table)
    return Likely(rows, probabilities[order[places]], cluster)


def best_cut(probabilities: Floats, counts: Rows) -> int:
    """Return how many rows, copies included, give the best expected F1.

    It is 2 × expected hits / (rows taken + expected members), the usual plug-in estimate.
    """
    hits, taken = np.cumsum(probabilities * counts), np.cumsum(counts)
    return int(taken[np.argmax(hits / (taken + hits[-1]))])
