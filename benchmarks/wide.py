"""Time nearkin on wide tables, beside the faster of faiss and scikit-learn's brute force.

Figures are the peer's time over nearkin's. `region` is one region at a given radius. `conflicts` is
a region with its default radius and its conflicts, beside the peer's region and 21 nearest rows.
"""

from typing import Any

import numpy as np
from peers import PRODUCT_SEARCHES, product_boundary
from suite import Scoreboard, Suite, best_time, unit_matrix

import nearkin


def load(suite: Suite, case: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    if "shape" not in case:
        features, labels = suite.load(case["table"])
        return unit_matrix(features), np.unique(labels, return_inverse=True)[1]
    return overlapping_classes(*case["shape"], case["classes"])


def overlapping_classes(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussians, much like embeddings."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, rows)
    x = 0.35 * rng.normal(size=(classes, columns))[y]
    x += rng.normal(size=x.shape)
    return x, y


def measure(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    radius = (warm := nearkin.positive_region(x, y, scale=None)).radius
    _ = warm.conflicts  # compiles, outside the timed runs
    _, whole = best_time(lambda: nearkin.positive_region(x, y, scale=None).conflicts)
    _, ours = best_time(lambda: nearkin.positive_region(x, y, radius, scale=None))
    runs = [best_time(product_boundary, search, x, y, radius) for search in PRODUCT_SEARCHES]
    assert np.array_equal(runs[0][0], warm.boundary), "the answers differ"
    region = min(seconds for _, seconds in runs)
    votes = min(best_time(search, x, x, 21)[1] for search in PRODUCT_SEARCHES)
    return {"region/fastest": region / ours, "conflicts/fastest": (region + votes) / whole}


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    for case in suite.cases("wide"):
        x, y = load(suite, case)
        board.add(f"{case['table']} {x.shape}", measure(x, y))
    board.close(geometric=True)


if __name__ == "__main__":
    main()
