"""Fit the membership model of `find` to a corpus and to made-up tables, and write its file.

With `--held-out FOLDER` it also fits a model for each fold of the families, without that fold, and
writes it there under the names of the fold's tables. `one_row.py --held-out FOLDER` then gives
figures that are cross-validated by family. Both take about 15 minutes on two cores.
"""

import json
import warnings
from pathlib import Path

import numpy as np
from corpus import Corpus
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from training_searches import MADE_UP, Nodes, from_corpus, from_made_up

from nearkin.rare.membership import model

warnings.simplefilter("ignore", ConvergenceWarning)  # One pass is meant.

NAME, VERSION = "nearkin-membership", 1
TABLES_PER_FAMILY, MADE_UP_TABLES, FOLDS = 60, 2_300, 10
MADE_UP_WEIGHT, TEXT_WEIGHTS = 0.3, {"log": 2.0, "notes": 0.8}  # against 1 for a real table
PLAIN, PLAIN_ERROR_WEIGHT = ("far_group", "clumps"), 50
SIZE_POWER = 0.4  # A row weighs its class's size to minus this, or large classes would decide all.
NETWORKS = [(64, 32), (96,)] * 2  # the hidden units of each
DRAWS, PENALTY = 2_800_000, 0.8
LEARNING_RATES = 4e-3, 2e-3, 7e-4, 2e-4  # for each quarter of the draws
TRIMMED_SHARE = 0.0002  # of a feature's values, at each end of the range that it is clipped to


def weights_of(nodes: Nodes) -> np.ndarray:
    """Far nodes are easy, and count for less. That biases nothing, as their rank is a feature."""
    ranks = np.exp(nodes.features[:, nodes.names.index("consensus")].astype(float))
    is_made_up = nodes.source in [make.__name__ for make in MADE_UP]
    weight = TEXT_WEIGHTS.get(nodes.source, MADE_UP_WEIGHT if is_made_up else 1)
    weight *= nodes.class_size**-SIZE_POWER
    return weight * np.minimum(nodes.rows, 500) * np.maximum(ranks / 60, 1) ** -0.7


def is_plain_case(nodes: Nodes) -> bool:
    """Whether the class is made up to lie apart, and ends at the widest gap around the seeds."""
    sides = nodes.features[:, nodes.names.index("side_of_gap")]
    return nodes.source in PLAIN and bool((np.sign(sides) == 2 * nodes.is_member - 1).all())


def network(
    x: np.ndarray, shares: np.ndarray, weights: np.ndarray, is_plain: np.ndarray, seed: int
) -> MLPClassifier:
    """One pass over rows that are drawn by weight, at a falling learning rate.

    Plain cases must come out exact, so their wrong rows are drawn more often (hard-example mining).
    """
    rng = np.random.default_rng(seed)
    fitted = MLPClassifier(NETWORKS[seed], alpha=PENALTY, batch_size=1024, random_state=seed)
    weights = weights.copy()
    for rate in LEARNING_RATES:
        drawn = rng.choice(len(x), DRAWS // len(LEARNING_RATES), p=weights / weights.sum())
        fitted.set_params(learning_rate_init=rate, shuffle=False, max_iter=1, warm_start=True)
        fitted.fit(x[drawn], rng.random(len(drawn)) < shares[drawn])
        errors = np.abs(fitted.predict_proba(x[is_plain])[:, 1] - shares[is_plain])
        weights[is_plain] += PLAIN_ERROR_WEIGHT * np.median(weights) * errors**2
    return fitted


def fit(searches: list[Nodes]) -> str:
    """The model's JSON. The features are standardised, which the first layers then take over."""
    x = np.concatenate([nodes.features for nodes in searches]).astype(np.float32)
    shares = np.concatenate([nodes.is_member for nodes in searches])
    weights = np.concatenate([weights_of(nodes) for nodes in searches])
    is_plain = np.concatenate([np.full(len(n.rows), is_plain_case(n)) for n in searches])
    sample = x[np.random.default_rng(0).choice(len(x), 200_000, p=weights / weights.sum())]
    lows, highs = np.quantile(sample, [TRIMMED_SHARE, 1 - TRIMMED_SHARE], axis=0).astype(x.dtype)
    means, deviations = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    x, networks = (x.clip(lows, highs) - means) / deviations, []
    for seed in range(len(NETWORKS)):
        fitted = network(x, shares, weights, is_plain, seed)
        first = fitted.coefs_[0] / deviations[:, None]
        fitted.coefs_[0], fitted.intercepts_[0] = first, fitted.intercepts_[0] - means @ first
        layers = zip(fitted.coefs_, fitted.intercepts_, strict=True)
        networks.append([list(map(rounded, layer)) for layer in layers])
    fields = {"name": NAME, "version": VERSION, "features": searches[0].names}
    fields |= {"lows": rounded(lows), "highs": rounded(highs), "networks": networks}
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=',:')}" for k, v in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def rounded(numbers: np.ndarray) -> list:
    return (numbers.astype(float).round(4) + 0.0).tolist()


def training_searches(corpus: Corpus, families: list[str]) -> list[Nodes]:
    listed = [[task for task in corpus.listed if task["family"] == name] for name in families]
    jobs = [
        delayed(from_corpus)(seed, corpus.args.data, tasks)
        for seed, tasks in enumerate(listed * TABLES_PER_FAMILY)
    ]
    jobs += [delayed(from_made_up)(seed) for seed in range(MADE_UP_TABLES)]
    return [nodes for some in Parallel(-1, verbose=2)(jobs) for nodes in some]


def write_models(corpus: Corpus, families: list[str], searches: list[Nodes]) -> None:
    folder = corpus.args.held_out
    folds = [set(families[fold::FOLDS]) for fold in range(FOLDS if folder else 0)]
    whole, *others = Parallel(-1, prefer="threads")(
        delayed(fit)([nodes for nodes in searches if nodes.source not in left_out])
        for left_out in [set(), *folds]
    )
    Path(model.__file__).with_name(model.FILE_NAME).write_text(whole, "utf-8")
    for left_out, text in zip(folds, others, strict=True):
        folder.mkdir(exist_ok=True)
        for table in {task["table"] for task in corpus.listed if task["family"] in left_out}:
            (folder / f"{table}.json").write_text(text, "utf-8")


def main() -> None:
    corpus = Corpus(__doc__)
    families = sorted({task["family"] for task in corpus.listed})
    write_models(corpus, families, training_searches(corpus, families))


if __name__ == "__main__":
    main()
