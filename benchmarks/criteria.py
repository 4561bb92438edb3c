"""Time the fuzzy and entropy reducts beside the same forward search on SciPy's KD-tree.

Figures are the peer's time over nearkin's, on the first 5,000 rows of each table and its first 40
numeric columns. The peer uses all cores, and its criterion is checked to be the same at each step.
"""

import numpy as np
import polars.selectors as cs
from scipy.spatial import KDTree
from suite import Scoreboard, Suite, best_time, unit_matrix

import nearkin

MOST_ROWS, MOST_COLUMNS = 5000, 40


def fuzzy(own: np.ndarray, others: np.ndarray, radius: float) -> float:
    nearest, _ = KDTree(others).query(own, distance_upper_bound=radius, workers=-1)
    return np.minimum(1, nearest / radius).sum()


def entropy(own: np.ndarray, others: np.ndarray, radius: float) -> float:
    alike, unlike = (
        KDTree(rows).query_ball_point(own, radius * (1 + 1e-9), workers=-1, return_length=True)
        for rows in (own, others)
    )
    return np.log(alike / (alike + unlike)).sum()


def lead(criterion, x: np.ndarray, y: np.ndarray, radius: float) -> float:
    def ours() -> list:
        settings = {"prune": False, "scale": "minmax", "criterion": criterion.__name__}
        return nearkin.reduct(x, y, radius, **settings).steps

    def mean(columns: list[int]) -> float:
        part = x[:, columns]
        return sum(criterion(part[y == c], part[y != c], radius) for c in np.unique(y)) / len(y)

    def peer() -> None:
        chosen: list[int] = []
        for step in steps:
            means = {a: mean([*chosen, a]) for a in range(x.shape[1]) if a not in chosen}
            assert np.isclose(means[step.column], step.dependency), "the answers differ"
            chosen.append(step.column)

    steps = ours()  # compiles
    return best_time(peer)[1] / best_time(ours)[1]


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    for case in suite.cases("speed"):
        features, labels = (each[:MOST_ROWS] for each in suite.load(case["table"]))
        x = unit_matrix(features.select(cs.numeric())[:, :MOST_COLUMNS])
        y = np.unique(labels, return_inverse=True)[1]
        leads = {f"{c.__name__}/scipy": lead(c, x, y, case["radius"]) for c in (fuzzy, entropy)}
        board.add(case["table"], leads)
    board.close(geometric=True)


if __name__ == "__main__":
    main()
