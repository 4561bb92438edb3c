"""Ranking new rows by what a saved review learned."""

import os
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.metric import Floats, Rows
from nearkin.job import Job, Options, with_options
from nearkin.results import TABLE, Result
from nearkin.review import constants as fitted
from nearkin.review.journal import Journal
from nearkin.review.learner import Evidence, Twins
from nearkin.tables.names import listed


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
    notices: tuple[str, ...] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    evidence: Evidence = field(repr=False, metadata=TABLE)


@with_options
def apply_review(
    saved: str | os.PathLike[str],
    X: Any,
    **options: Unpack[Options],
) -> Applied:
    """Rank the rows of `X` by a saved review. A row's score does not depend on the other rows.

    Args:
        saved: The file that `Review` or `nearkin review` wrote. The reviewed table is not needed.
        X: New rows with the review's columns, in any order. Further columns are passed over.
    """
    history = Journal(saved).read()
    job = Job.start(X, options, known=history.header.columns)
    data, values, evidence = job.data, job.data.features.values, Evidence.of(history)
    with job.workers() as workers:
        scores = evidence.membership(values, Twins.of(values, workers), workers)
    ranking = np.argsort(-scores, kind="stable")
    members = ranking[: np.count_nonzero(scores > fitted.MEMBER_SCORE)]
    return Applied(members, ranking, scores[ranking], _notices(data, evidence), data, evidence)


def _notices(data: Dataset, evidence: Evidence) -> tuple[str, ...]:
    """Signs that the new rows are not written as the reviewed ones were."""
    notices = []
    for place, (known, column) in enumerate(zip(evidence.columns, data.columns, strict=True)):
        if np.isnan(data.extremes.highs[place]) and not np.isnan(evidence.sample[:, place]).all():
            notices.append(f"Column {column.name!r} is empty in the new rows.")
        elif new := column.levels[len(known.levels) :]:
            count = np.count_nonzero(data.features.values[:, place] >= len(known.levels))
            notices.append(
                f"Column {column.name!r} has levels that the review never saw, in {count:,} of "
                f"the {data.height:,} rows: {listed(new, 3)}."
            )
    return tuple(notices)
