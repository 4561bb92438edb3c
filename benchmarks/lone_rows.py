"""Score `discover(X).outliers` on tables that hold a single row of a class.

`listed` is how often that row is among the outliers, of which there are ten at most, and `rows` how
many those are. Each peer lists its ten oddest rows.
"""

import numpy as np
from corpus import Corpus
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from suite import Scoreboard, unit_matrix

import nearkin

MOST_ROWS, LISTED, REPEATS = 2000, 10, 2


def peers(x: np.ndarray) -> dict[str, np.ndarray]:
    """Each peer's scores, lowest for the oddest row."""
    return {
        "knn": -NearestNeighbors(n_neighbors=3).fit(x).kneighbors()[0][:, -1],
        "lof": LocalOutlierFactor().fit(x).negative_outlier_factor_,
        "iforest": IsolationForest(random_state=0).fit(x).score_samples(x),
    }


def main() -> None:
    corpus, board = Corpus(__doc__), Scoreboard()
    for task, _ in corpus.whole_tasks(per_table=1):
        others = np.flatnonzero(~task.truth)[:MOST_ROWS]
        for row in np.flatnonzero(task.truth)[:REPEATS]:
            table, last = task.features[np.append(others, row)], len(others)
            outliers = nearkin.discover(table).outliers
            scores = {"listed": float(last in outliers), "rows": len(outliers)}
            for name, odd in peers(unit_matrix(table)).items():
                scores[f"listed:{name}"] = float(last in odd.argsort(kind="stable")[:LISTED])
            board.add(task.name, scores, task.family)
    board.close()


if __name__ == "__main__":
    main()
