"""Counts as a droplet experiment gives them: sparse, overdispersed, and of uneven depth."""

import numpy as np
from scipy.sparse import csr_array, vstack

COMMON_KINDS, RARE_SHARES = 6, (0.004, 0.01, 0.02)
OWN_GENES, SHIFTED_GENES = 40, 300
DEPTH = 1_500  # gives a density of 5% at 20,000 genes


def counts(cells: int, genes: int, seed: int = 0) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Cells × genes, each cell's kind with the rare ones last, and by kind its own genes."""
    rng = np.random.default_rng(seed)
    shares = [*[(1 - sum(RARE_SHARES)) / COMMON_KINDS] * COMMON_KINDS, *RARE_SHARES]
    kinds = rng.choice(len(shares), cells, p=shares)
    usual = rng.lognormal(0, 2, genes)
    rates = np.tile(usual / usual.sum() * DEPTH, (len(shares), 1))
    own = rng.choice(np.argsort(usual)[: genes * 3 // 4], (len(shares), OWN_GENES), replace=False)
    for rate, markers in zip(rates, own, strict=True):
        rate[rng.choice(genes, SHIFTED_GENES)] *= rng.lognormal(0, 0.7, SHIFTED_GENES)
        rate[markers] += rng.lognormal(0.3, 0.8, OWN_GENES)
    blocks = []
    for some in np.array_split(kinds, max(1, cells // 500)):
        means = rates[some] * rng.lognormal(0, 0.35, (len(some), 1))
        block = rng.poisson(means * rng.gamma(4, 1 / 4, means.shape))
        blocks.append(csr_array(block.astype(np.float32)))
    return vstack(blocks, "csr"), kinds, own
