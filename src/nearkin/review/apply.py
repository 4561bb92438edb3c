"""Ranking new rows by what a saved review learned."""

import os
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.docstrings import with_shared_parameters
from nearkin.io.names import listed
from nearkin.job import Job, Options
from nearkin.models.rules.sql import where_clause
from nearkin.results import TABLE, Result
from nearkin.review import constants as fitted
from nearkin.review.drift import drifted_columns
from nearkin.review.journal import Journal
from nearkin.review.learner import Candidates, TrainingSet
from nearkin.review.records import keys_of
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Result):
    """New rows as a saved review sees them, which is what `apply_review` returns.

    Attributes
    ----------
    members : ndarray of int
        The rows that score over 0.5, best first.
    ranking : ndarray of int
        Every row, best first. Equal scores keep the table's order.
    scores : ndarray of float
        From 0 to 1, one for each entry of `ranking`. They are votes, not probabilities.
    rule : str
        The review's rule.
    sql : str
        The rule as a WHERE clause for these rows.
    matches : ndarray of int
        The rows for which the rule holds, in the table's order.
    drifted : dict
        The columns that the answer rests on, in which most rows lie outside what the review saw,
        each with that share. If there is one, having few `members` shows nothing.

    Examples
    --------
    >>> import nearkin
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/saved.jsonl"
    ...     review = nearkin.Review({"x": [0.0, 0.1, 0.2, 9.0, 9.1]}, [3], path=path)
    ...     review.answer([2, 4], [False, True])
    ...     applied = nearkin.apply_review(path, {"x": [0.15, 9.05]})
    >>> applied.rule, applied.matches, applied.drifted
    ('x > 5', array([1]), {})
    """

    members: Rows
    ranking: Rows
    scores: Floats
    rule: str
    sql: str
    matches: Rows
    drifted: dict[Name, float]
    notices: tuple[str, ...] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    training: TrainingSet = field(repr=False, metadata=TABLE)


@with_shared_parameters
def apply_review(saved: str | os.PathLike[str], X: Any, **options: Unpack[Options]) -> Applied:
    """Rank the rows of `X` by a saved review. A row's score does not depend on the other rows.

    Parameters
    ----------
    saved : str or path
        The file that `Review` or ``nearkin review`` wrote. The reviewed table is not needed.
    X : table
        New rows with the review's columns, in any order. Further columns are passed over.
    %(options)

    Returns
    -------
    Applied
        The ranking, the rule's matches, and any columns that have drifted.

    See Also
    --------
    Review.save_rule : Fixes the rule that is applied.

    Examples
    --------
    >>> import nearkin
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/saved.jsonl"
    ...     review = nearkin.Review({"x": [0.0, 0.1, 0.2, 9.0, 9.1]}, [3], path=path)
    ...     review.answer([2, 4], [False, True])
    ...     nearkin.apply_review(path, {"x": [0.15, 9.05]}).members
    array([1])
    """
    history = Journal(saved).read()
    job = Job.start(X, options, for_search=True, schema=history.header.schema)
    data, training = job.data, TrainingSet.of(history)
    with job.workers("Scoring"):
        table = Candidates.of(data.extended.features, keys_of(data), history.header)
        scores = training.membership(table)
        rule = history.rule or training.rule(history.header)
        drifted = drifted_columns(training, data.extended.features, rule.names)
    ranking = np.argsort(-scores, kind="stable")
    return Applied(
        members=ranking[: np.count_nonzero(scores > fitted.MEMBER_SCORE)],
        ranking=ranking,
        scores=scores[ranking],
        rule=rule.text,
        sql=where_clause(rule, data.partitions),
        matches=np.flatnonzero(rule.mask(data.partitions.head)),
        drifted=drifted,
        notices=_notices(data.extended, training),
        data=data,
        training=training,
    )


def _notices(data: Dataset, training: TrainingSet) -> tuple[str, ...]:
    """Signs that the new rows are not written as the reviewed ones were."""
    notices = [*table.changes] if (table := data.partitions.head.table) else []
    for place, (known, column) in enumerate(zip(training.columns, data.columns, strict=True)):
        if np.isnan(data.extremes.highs[place]) and not np.isnan(training.sample[:, place]).all():
            notices.append(f"Column {column.name!r} is empty in the new rows.")
        elif known.kind == "nominal" and (new := column.categories[len(known.categories) :]):
            count = np.count_nonzero(data.features.values[:, place] >= len(known.categories))
            notices.append(
                f"Column {column.name!r} has levels that the review never saw, in {count:,} of "
                f"the {data.height:,} rows: {listed(new, 3)}."
            )
    return tuple(notices)
