"""Minus the neighbourhood conditional entropy (Hu and others, 2011)."""

import numpy as np

from nearkin.rough.criteria import Criterion

CRITERION = Criterion(
    title="minus entropy",
    meaning="Minus entropy is the mean log of the share of a row's neighbours that have its class.",
    scores=lambda near: np.log(near.purities),
    tolerance=0.01,
    rises_with_purity=True,
)
