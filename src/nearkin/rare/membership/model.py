"""The membership model: a few small neural networks, fitted once on public tables.

`benchmarks/fit_membership.py` makes its file, and docs/find.md says what it learned from.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any, Self

import numpy as np
from scipy.special import expit

from nearkin.arrays import Floats

FILE_NAME = "membership.json"
_BLOCK_ROWS = 32  # For larger products BLAS starts threads, which then slow down the search's own.


Layer = tuple[Floats, Floats]  # weights and biases


@dataclass(frozen=True, eq=False)
class MembershipModel:
    """An ensemble of multilayer perceptrons with rectified units, whose logits are averaged.

    Features are clipped to `lows` and `highs`, the ranges that the model has seen.
    """

    name: str
    version: int
    features: list[str]
    lows: Floats
    highs: Floats
    networks: list[list[Layer]]

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        singles = partial(np.array, dtype=np.float32)
        networks = [[(singles(w), singles(b)) for w, b in each] for each in fields["networks"]]
        ranges = {name: singles(fields[name]) for name in ("lows", "highs")}
        return cls(**fields | ranges | {"networks": networks})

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
    return MembershipModel.from_json(files(__package__).joinpath(FILE_NAME).read_text("utf-8"))


def _logits(x: Floats, layers: list[Layer]) -> Floats:
    *hidden, (last_weights, last_bias) = layers
    for weights, biases in hidden:
        x = np.maximum(x @ weights + biases, 0)
    return (x @ last_weights + last_bias).ravel()
