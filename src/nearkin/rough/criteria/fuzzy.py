"""The fuzzy-rough dependency (Jensen and Shen, 2009)."""

import numpy as np

from nearkin.arrays import Floats
from nearkin.neighbors.metric import SLACK
from nearkin.neighbors.neighbourhoods import Neighbourhoods
from nearkin.rough.criteria import Criterion


def lower_approximation(near: Neighbourhoods) -> Floats:
    """min(1, e(x) / δ), which is the membership for the similarity max(0, 1 − d / δ)."""
    if not near.ball.radius:
        return np.sign(near.enemy_distances)
    return np.minimum(near.enemy_distances * (SLACK / near.ball.radius), 1)


CRITERION = Criterion(
    title="fuzzy dependency",
    meaning="Fuzzy dependency is the rows' mean distance to another class, in radii and at most 1.",
    scores=lower_approximation,
    tolerance=0.01,
)
