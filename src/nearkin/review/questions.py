"""Which rows to ask about: the likeliest members, and scouts once those stop paying."""

import numpy as np

from nearkin.data.features import Features
from nearkin.data.metric import Floats, Rows
from nearkin.data.sampling import sample_rows
from nearkin.data.scaling import Scaler
from nearkin.kernels.weighted import distances, tile
from nearkin.kernels.workers import Workers
from nearkin.review import constants as fitted
from nearkin.review.learner import Candidates, Evidence, Forest

_SCREENING_TREES = 12
_SHORTLIST = 2000
_SCOUTED_FROM = 500  # answered rows, at most, that scouts keep away from


def ceilings(table: Candidates, evidence: Evidence) -> Floats:
    """For each group of alike rows, the highest score with which it stands in line.

    A message that was answered comes up again with other ids and numbers. It then waits behind
    anything plausible if it was confirmed, and behind everything if it was refused.
    """
    tops = np.ones(len(table.alike.firsts))
    if table.bags:
        groups = table.alike.groups[evidence.rows]
        yeses, noes = (
            np.bincount(groups, w, len(tops)) for w in (evidence.is_yes, ~evidence.is_yes)
        )
        tops[(yeses >= fitted.SETTLING_YESES) & (noes == 0)] = fitted.SETTLED_SCORE
        tops[(noes > 0) & (yeses == 0)] = -1
    return tops


def likeliest(
    forest: Forest, table: Candidates, tops: Floats, rows: Rows, n: int, workers: Workers
) -> Rows:
    """The `n` of `rows` that score best, under their `ceilings`. Ties go to the lowest row."""
    firsts, groups = table.alike.firsts, table.alike.groups[rows]
    distinct = np.flatnonzero(np.bincount(groups))
    # A few trees look at the whole table, and all of them at the best of it.
    if len(distinct) > (keep := _SHORTLIST + 3 * n):
        rough = forest.scores(table.values, firsts[distinct], workers, _SCREENING_TREES)
        distinct = distinct[np.argsort(-rough, kind="stable")[:keep]]
    scores = np.full(len(firsts), -np.inf)
    scores[distinct] = np.minimum(
        forest.scores(table.values, firsts[distinct], workers), tops[distinct]
    )
    listed = np.flatnonzero(scores[groups] > -np.inf)
    return rows[listed[np.argsort(-scores[groups[listed]], kind="stable")[:n]]]


def scouts(
    forest: Forest, evidence: Evidence, table: Features, rows: Rows, n: int, workers: Workers
) -> Rows:
    """The `n` of `rows` that are plausible, yet far from the answered rows and from each other.

    They look for a part of the class that has no border with the parts found.
    """
    rows = rows[sample_rows(len(rows), max(n, len(evidence.sample)), len(evidence.answered))]
    values, answered = table.values, evidence.rows[sample_rows(len(evidence.rows), _SCOUTED_FROM)]
    both = Features(values[np.append(rows, answered)], table.columns)
    matrix = Scaler.of(both).transform(both.values)
    plausibility = (
        forest.scores(values, rows, workers) + fitted.LEAST_PLAUSIBILITY
    ) ** fitted.PLAUSIBILITY_POWER
    tiles, weights = tile(matrix[: len(rows)]), np.ones(matrix.shape[1])
    remoteness = distances(tiles, matrix[len(rows) :], weights, workers).min(axis=0) ** 2
    picked: list[int] = []
    for _ in range(n):
        picked.append(int((remoteness * plausibility).argmax()))
        to_newest = distances(tiles, matrix[picked[-1:]], weights, workers)[0] ** 2
        remoteness = np.minimum(remoteness, to_newest)
        remoteness[picked[-1]] = -1
    return rows[picked]
