"""Score the first five columns that `select` picks for a continuous target, beside two peers.

A score is the R² of 10-NN and extra trees on unseen rows, as a mean of three splits. `regressor` is
that of NeighborhoodRegressor on all columns, beside a k-NN that is tuned by leave-one-out.
"""

import numpy as np
import polars as pl
from defaults import tuned
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.feature_selection import mutual_info_regression
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from suite import Scoreboard, Suite, unit_matrix

import nearkin

MOST_SEEN, MOST_UNSEEN, SPLITS = 1500, 3000, 3


def choices(features: pl.DataFrame, y: np.ndarray, x: list[np.ndarray]) -> dict[str, list[str]]:
    """`x` has each column as the peers take it: one-hot, if it holds text."""
    owners = np.repeat(range(len(x)), [part.shape[1] for part in x])

    def top(weights: np.ndarray) -> list[str]:
        return [features.columns[c] for c in np.argsort(-np.bincount(owners, weights))[:5]]

    forest = RandomForestRegressor(50, random_state=0).fit(np.hstack(x), y)
    return {
        "select": nearkin.select(features, y, 5, task="regression").columns,
        "select:forest": top(forest.feature_importances_),
        "select:mutual_info": top(mutual_info_regression(np.hstack(x), y, random_state=0)),
        "select:all": features.columns,
    }


def measure(features: pl.DataFrame, y: np.ndarray, split: int) -> dict[str, float]:
    order, size = np.random.default_rng(split).permutation(len(y)), min(MOST_SEEN, 7 * len(y) // 10)
    seen, unseen = order[:size], order[size:][:MOST_UNSEEN]

    def r2(columns: list[str]) -> float:
        x = unit_matrix(features[columns])
        models = KNeighborsRegressor(10), ExtraTreesRegressor(60, random_state=0)
        return float(np.mean([m.fit(x[seen], y[seen]).score(x[unseen], y[unseen]) for m in models]))

    parts = [unit_matrix(features[[name]])[seen] for name in features.columns]
    scores = {name: r2(chosen) for name, chosen in choices(features[seen], y[seen], parts).items()}
    x, ours = unit_matrix(features), nearkin.NeighborhoodRegressor().fit(features[seen], y[seen])
    peer = tuned(KNeighborsRegressor, r2_score, x[seen], y[seen])
    scores["regressor"] = ours.score(features[unseen], y[unseen])
    return scores | {"regressor:knn": peer.score(x[unseen], y[unseen])}


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    for case in suite.cases("targets"):
        features, labels = suite.load(case["table"])
        runs = [measure(features, labels.astype(float), split) for split in range(SPLITS)]
        board.add(case["table"], {key: float(np.mean([r[key] for r in runs])) for key in runs[0]})
    board.close()


if __name__ == "__main__":
    main()
