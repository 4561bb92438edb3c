"""Score the default classifier and reducts on rows that they did not see, on the corpus's tables.

`classifier` is the balanced accuracy of NeighborhoodClassifier, beside scikit-learn's k-NN with k,
metric and weights tuned by leave-one-out. A criterion's figure is that of 5-NN and extra trees on
its reduct, beside all columns, and `kept@` is the reduct's share of the columns. `trusted` is how
often the default reduct beats chance, and `fooled` how often it does on shuffled labels.
`cost` is the time of that reduct over the time of one at the radius that it reports.
"""

from functools import partial
from itertools import product

import numpy as np
import polars as pl
from corpus import Corpus
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from suite import Scoreboard, best_time, unit_matrix

import nearkin

MOST_ROWS, FEWEST_IN_CLASS = 3000, 8


def tuned(kind, score, x: np.ndarray, y: np.ndarray):
    """The k-NN estimator of this `kind` with the best leave-one-out `score`."""
    grid = product([1, 3, 5, 9, 15], [1, 2], ["uniform", "distance"])
    models = (kind(k, p=p, weights=weights).fit(x, y) for k, p, weights in grid)
    return max(models, key=lambda model: score(y, model.predict(None)))


def measure(features: pl.DataFrame, y: np.ndarray, criteria: list[str]) -> dict[str, float]:
    seen, unseen = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=0)
    X, x, score = features[seen], unit_matrix(features), partial(balanced_accuracy_score, y[unseen])

    def on(columns: list[str]) -> float:
        part = unit_matrix(features[columns]) if columns else np.zeros((len(y), 1))
        models = KNeighborsClassifier(), ExtraTreesClassifier(50, random_state=0)
        return np.mean([score(m.fit(part[seen], y[seen]).predict(part[unseen])) for m in models])

    ours, seconds = best_time(nearkin.NeighborhoodClassifier().fit, X, y[seen])
    peer, theirs = best_time(tuned, KNeighborsClassifier, balanced_accuracy_score, x[seen], y[seen])
    found, choosing = best_time(nearkin.reduct, X, y[seen])
    shuffled = nearkin.reduct(X, np.random.default_rng(0).permutation(y[seen]))
    scores = {
        "classifier": score(ours.predict(features[unseen])),
        "classifier:knn": score(peer.predict(x[unseen])),
        "fit/knn": theirs / seconds,
        "trusted": float(found.beats_chance),
        "fooled": float(shuffled.beats_chance),
        "cost": choosing / best_time(nearkin.reduct, X, y[seen], found.radius)[1],
    }
    on_all = on(features.columns)
    for name in criteria:
        columns = nearkin.reduct(X, y[seen], criterion=name).columns
        scores[name], scores[f"{name}:all"] = on(columns), on_all
        scores[f"kept@{name}"] = len(columns) / features.width
    return scores


def main() -> None:
    corpus, board = Corpus(__doc__, criteria="also score fuzzy and entropy"), Scoreboard()
    criteria = ["dependency", "fuzzy", "entropy"] if corpus.args.criteria else ["dependency"]
    for name, family in dict.fromkeys((row["table"], row["family"]) for row in corpus.listed):
        if name in (corpus.args.only or [name]):
            table = pl.read_parquet(corpus.args.data / f"{name}.parquet", n_rows=MOST_ROWS)
            table = table.filter(pl.len().over("label") >= FEWEST_IN_CLASS)
            labels = table["label"].to_numpy().astype(str)
            board.add(name, measure(table.drop("label"), labels, criteria), family)
    board.close()


if __name__ == "__main__":
    main()
