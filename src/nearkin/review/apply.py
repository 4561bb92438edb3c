"""Ranking new rows by what a saved review learned."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nearkin.data.features import Features, align, cells_of
from nearkin.data.metric import Floats, Rows
from nearkin.errors import InputError
from nearkin.kernels.workers import Workers
from nearkin.results import Result
from nearkin.review.journal import Journal
from nearkin.review.learner import MEMBER_SCORE, Evidence, Twins


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Result):
    """New rows, as a saved review sees them.

    Attributes:
        members: The rows that score over 0.5, best first.
        ranking: Every row, best first; equal scores keep the table's order.
        scores: From 0 to 1, one per entry of `ranking`. They are votes, not probabilities.
    """

    members: Rows
    ranking: Rows
    scores: Floats
    features: Features = field(repr=False)
    evidence: Evidence = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)


def apply_review(
    saved: str | os.PathLike[str], X: Any, *, n_jobs: int | None = -1, progress: bool = False
) -> Applied:
    """Rank the rows of `X` by a saved review. A row's score does not depend on the other rows.

    Args:
        saved: The file that `Review` or `nearkin review` wrote. The reviewed table is not needed.
        X: New rows with the review's columns, in any order. Further columns are passed over.
        n_jobs: Threads; -1 is one per core.
        progress: Whether to show progress on standard error.
    """
    history = Journal(saved).read()
    columns, cells = history.header.columns, cells_of(X)
    if not len(cells):
        raise InputError("The table has no rows.")
    features = Features(align(cells, columns), columns)
    evidence = Evidence.of(history)
    with Workers(n_jobs, progress) as workers:
        scores = evidence.membership(features.values, Twins.of(features.values, workers), workers)
    ranking = np.argsort(-scores, kind="stable")
    members = ranking[: np.count_nonzero(scores > MEMBER_SCORE)]
    return Applied(
        members, ranking, scores[ranking], features, evidence, _notices(features, evidence)
    )


def _notices(features: Features, evidence: Evidence) -> tuple[str, ...]:
    """Signs that the new rows are not written as the reviewed ones were."""
    notices = []
    for place, column in enumerate(features.columns):
        if np.isnan(features.highs[place]) and not np.isnan(evidence.sample[:, place]).all():
            notices.append(f"Column {column.name!r} is empty in the new rows.")
        elif column.kind == "nominal" and features.highs[place] >= len(column.levels):
            count = np.count_nonzero(features.values[:, place] >= len(column.levels))
            notices.append(
                f"Column {column.name!r} has levels that the review never saw, in {count:,} of "
                f"the {len(features.values):,} rows."
            )
    return tuple(notices)
