"""The membership model: a few small neural networks, fitted once on public tables.

`benchmarks/fit_membership.py` makes its file, and docs/find.md says what it learned from.
"""

import json
from collections.abc import Mapping
from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import expit

from nearkin.arrays import Floats, Rows
from nearkin.rare.membership.features import node_features
from nearkin.rare.pagerank.local_search import Cluster

FILE_NAME = "membership.json"
_BLOCK_ROWS = 32  # For larger products BLAS starts threads, which then slow down the search's own.


class MembershipModel:
    """An ensemble of multilayer perceptrons with rectified units, whose logits are averaged.

    Features are clipped to `lows` and `highs`, the ranges that the model has seen.
    """

    def __init__(self, json_text: str) -> None:
        fields, singles = json.loads(json_text), partial(np.array, dtype=np.float32)
        self.name, self.version = fields["name"], fields["version"]
        self.features: list[str] = fields["features"]
        self.lows, self.highs = singles(fields["lows"]), singles(fields["highs"])
        self.networks = [[(singles(w), singles(b)) for w, b in each] for each in fields["networks"]]

    def probabilities(self, features: Mapping[str, Any]) -> Floats:
        """Return one for each node, from what `node_features` gives."""
        columns = np.broadcast_arrays(*(features[name] for name in self.features))
        x = np.array(columns, np.float32).T.clip(self.lows, self.highs)
        blocks = np.resize(x, (-(-len(x) // _BLOCK_ROWS), _BLOCK_ROWS, x.shape[1]))
        logits = np.mean([_logits(blocks, each) for each in self.networks], axis=0, dtype=float)
        probabilities: Floats = expit(logits[: len(x)])
        return probabilities


@cache
def shipped() -> MembershipModel:
    return MembershipModel(files(__package__).joinpath(FILE_NAME).read_text("utf-8"))


def _logits(x: Floats, layers: list[tuple[Floats, Floats]]) -> Floats:
    *hidden, (last_weights, last_bias) = layers
    for weights, biases in hidden:
        x = np.maximum(x @ weights + biases, 0)
    return (x @ last_weights + last_bias).ravel()


def by_probability(cluster: Cluster) -> tuple[Rows, Floats, Cluster]:
    """Return the distinct rows nearby, likeliest first, their probabilities, and their cluster.

    That is a larger cluster if likely members reach the edge of this one's subgraph.
    """
    probabilities = shipped().probabilities(node_features(cluster))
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
