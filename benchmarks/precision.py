"""Time a region at a precision of 0.9 beside counting with SciPy's KD-tree on all cores.

Figures are the peer's time over nearkin's, for answers that are checked to be the same.
"""

import numpy as np
import polars.selectors as cs
from scipy.spatial import KDTree
from suite import Scoreboard, Suite, best_time, unit_matrix

import nearkin

PRECISION = 0.9


def counted(x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    """Rivals first, so that only the rows that have one need their own class counted."""

    def count(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        tree, reach = KDTree(rows, balanced_tree=False), radius * (1 + 1e-9)
        return tree.query_ball_point(points, reach, workers=-1, return_length=True)

    positive = np.ones(len(y), bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        rivals = count(x[y != label], x[rows])
        if rivals.any():
            own = count(x[rows], x[rows[rivals > 0]])
            positive[rows[rivals > 0]] = own / (own + rivals[rivals > 0]) >= PRECISION - 1e-9
    return positive


def measure(x: np.ndarray, y: np.ndarray, radius: float) -> float:
    def ours() -> np.ndarray:
        return nearkin.positive_region(x, y, radius, scale="minmax", precision=PRECISION).positive

    ours()  # compiles
    (positive, seconds), (theirs, their_seconds) = best_time(ours), best_time(counted, x, y, radius)
    assert np.array_equal(positive, theirs), "the answers differ"
    return their_seconds / seconds


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    for case in suite.cases("speed"):
        features, labels = suite.load(case["table"])
        x, y = unit_matrix(features.select(cs.numeric())), np.unique(labels, return_inverse=True)[1]
        board.add(case["table"], {"region/scipy": measure(x, y, case["radius"])})
    board.close(geometric=True)


if __name__ == "__main__":
    main()
