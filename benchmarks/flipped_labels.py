"""Flip 5% of a table's labels at random, and see how many of those rows are pointed out.

`top` is the share of flipped rows among the first N of `ranking`, N being the number flipped.
`suspects` is the F1 of the short list. Both are means of three draws, with default settings. The
peer is cleanlab, on out-of-fold probabilities of boosted trees.
"""

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from rare import f1
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict
from suite import Scoreboard, Suite, unit_matrix

import nearkin

MOST_ROWS, SHARE = 6000, 0.05


def flip(codes: np.ndarray, seed: int) -> np.ndarray:
    rng, classes, noisy = np.random.default_rng(seed), codes.max() + 1, codes.copy()
    rows = rng.choice(len(codes), round(SHARE * len(codes)), replace=False)
    noisy[rows] = (codes[rows] + rng.integers(1, classes, len(rows))) % classes
    return noisy


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    model = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=8, random_state=0)
    for case in suite.cases("labels"):
        features, labels = (each[:MOST_ROWS] for each in suite.load(case["table"]))
        usable = [c.name for c in features if c.dtype.is_numeric() or c.n_unique() <= 100]
        x, codes = unit_matrix(features[usable]), np.unique(labels, return_inverse=True)[1]
        runs = []
        for seed in range(3):
            noisy = flip(codes, seed)
            flipped, ours = noisy != codes, nearkin.positive_region(features, noisy).conflicts
            chances = cross_val_predict(model, x, noisy, method="predict_proba")
            rankings = ours.ranking, np.argsort(get_label_quality_scores(noisy, chances))
            lists = ours.suspects, np.flatnonzero(find_label_issues(noisy, chances, n_jobs=1))
            tops = [flipped[rows[: flipped.sum()]].sum() / flipped.sum() for rows in rankings]
            runs.append(tops + [f1(rows, flipped) for rows in lists])
        names = "top", "top:cleanlab", "suspects", "suspects:cleanlab"
        board.add(case["table"], dict(zip(names, np.mean(runs, axis=0), strict=True)))
    board.close()


if __name__ == "__main__":
    main()
