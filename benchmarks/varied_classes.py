"""Further rare classes from a table of the corpus: other thinnings, columns and classes."""

import numpy as np
import polars as pl
from made_up_classes import Made, log_uniform

FEWEST_MEMBERS, FEWEST_OTHERS, WIDE = 5, 100, 200


def varied(rng: np.random.Generator, table: pl.DataFrame, listed: str) -> Made:
    """Mostly the `listed` class, but at times another label or a rule on a few columns."""
    features, labels = table.drop("label"), table["label"].to_numpy().astype(str)
    if features.width > WIDE:
        features = _some_columns(rng, features, int(log_uniform(rng, 60, 1.5 * WIDE)))
    draw, truth = rng.random(), labels == listed
    if draw < 0.12:
        truth = labels == rng.choice(np.unique(labels))
    elif draw < 0.2:
        truth = _by_rule(rng, features)
    elif draw < 0.4:
        features = _some_columns(rng, features, max(2, int(features.width * rng.uniform(0.6, 1))))
    if truth.sum() < FEWEST_MEMBERS or (~truth).sum() < FEWEST_OTHERS:
        return varied(rng, table, listed)
    rows = _thinned(rng, truth)
    return features[rows], truth[rows]


def _some_columns(rng: np.random.Generator, features: pl.DataFrame, count: int) -> pl.DataFrame:
    return features[:, np.sort(rng.permutation(features.width)[:count]).tolist()]


def _by_rule(rng: np.random.Generator, features: pl.DataFrame) -> np.ndarray:
    """The rows that share a random row's category, or its end of the range, in 1 to 3 columns."""
    truth, row = np.ones(features.height, bool), int(rng.integers(features.height))
    names = rng.choice(features.columns, rng.integers(1, 4))
    share = log_uniform(rng, 0.01, 0.2) ** (1 / len(names))
    for column in features[np.unique(names).tolist()]:
        if column.dtype.is_numeric():
            quantiles = (column.rank() / len(column)).fill_null(0.5).to_numpy()
            quantiles = quantiles if quantiles[row] < 0.5 else 1 - quantiles
            truth &= quantiles <= max(share, quantiles.min())
        else:
            truth &= column.eq_missing(column[row]).to_numpy()
    return truth


def _thinned(rng: np.random.Generator, truth: np.ndarray) -> np.ndarray:
    """Rows among which the class is as rare as in the corpus or, at times, more or less so."""
    others = rng.permutation(np.flatnonzero(~truth))
    if rng.random() < 0.3:
        others = others[: int(log_uniform(rng, min(150, len(others)), len(others) + 1))]
    if truth.mean() <= 0.04 and rng.random() < 0.6:
        size = max(FEWEST_MEMBERS, len(others) * truth.sum() / (~truth).sum())
    elif rng.random() < 0.2:
        size = max(FEWEST_MEMBERS, len(others) * log_uniform(rng, 0.0005, 0.15))
    else:
        size = max(10, len(others) * log_uniform(rng, 0.003, 0.04))
    return np.append(rng.permutation(np.flatnonzero(truth))[: int(size)], others)
