"""The definitions, in plain NumPy. This file imports nothing from nearkin.

A table is a list of columns: float arrays with NaN for gaps, or object arrays of text with None.
"""

import numpy as np

ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def scaled(column, scale):
    present = ~np.isnan(column)
    if scale is None or not present.any():
        return column
    values = column[present]
    if scale == "rank":
        values = np.array([(values < v).sum() + (values == v).sum() / 2 for v in values])
    result = column.copy()
    result[present] = (values - values.min()) / (np.ptp(values) or 1)
    return result


def differences(table, scale):
    """n × n × columns."""
    layers = []
    for column in table:
        if column.dtype == object:
            layers.append((column[:, None] != column[None, :]).astype(float))
        else:
            column, gap = scaled(column, scale), np.isnan(column)
            apart = np.abs(column[:, None] - column[None, :])
            layers.append(
                np.where(gap[:, None] | gap[None, :], gap[:, None] != gap[None, :], apart)
            )
    return np.stack(layers, axis=-1)


def distances(apart, metric):
    if not apart.shape[-1]:
        return np.zeros(apart.shape[:2])
    return np.linalg.norm(apart, ord=ORDERS[metric], axis=-1)


def relation(apart, radius, metric):
    return distances(apart, metric) <= radius * (1 + 1e-9)


def positive(apart, y, radius, metric):
    return ~(relation(apart, radius, metric) & (y[:, None] != y[None, :])).any(axis=1)


def shares(apart, inside, radius, metric):
    """How much of each row's neighbourhood is `inside`, which may be a line of flags for each."""
    related = relation(apart, radius, metric)
    return (related & inside).sum(axis=1) / related.sum(axis=1)


def positive_at(precision, apart, y, radius, metric):
    return shares(apart, y[:, None] == y, radius, metric) >= precision - 1e-9


def fuzzy(apart, y, radius, metric):
    nearest = np.where(y[:, None] == y, np.inf, distances(apart, metric)).min(axis=1)
    return np.mean(np.minimum(1, nearest / radius) if radius else nearest > 0)


def entropy(apart, y, radius, metric):
    return np.log(shares(apart, y[:, None] == y, radius, metric)).mean()


def textbook_search(dependency, width):
    """Add the best column, the leftmost on a tie, for as long as that gains."""
    chosen, reached = [], dependency([])
    while left := [a for a in range(width) if a not in chosen]:
        scores = [dependency([*chosen, a]) for a in left]
        if max(scores) <= reached:
            break
        chosen, reached = [*chosen, left[np.argmax(scores)]], max(scores)
    return chosen
