"""Ranking new rows by what a review learned."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.io.writing import is_saved_review
from nearkin.job import Job, Options
from nearkin.models.rare_class.model import RareClassModel
from nearkin.models.rare_class.model_file import read_model_file
from nearkin.models.rare_class.scorer import MEMBER_SCORE
from nearkin.models.rules.dialects import Dialect
from nearkin.models.rules.sql import where_clause
from nearkin.results import TABLE, Result
from nearkin.review.journal import Journal
from nearkin.review.learner import Learner
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset, Prepared
from nearkin.schema.features import Features
from nearkin.schema.inference import completed_partitions, partitions_of
from nearkin.schema.raw_table import RawTable
from nearkin.schema.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Result):
    """New rows as a review's model sees them, which is what `apply_review` returns.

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
    disputed : ndarray of int
        The rows on which the rule and the model disagree, best first.
    drifted : dict
        The columns that the answer rests on and whose distribution has changed, each with the share
        of its values that have moved. If there is one, having few `members` shows nothing.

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
    disputed: Rows
    drifted: dict[Name, float]
    notices: tuple[str, ...] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    model: RareClassModel = field(repr=False)

    def to_sql(self, dialect: Dialect) -> str:
        """Write the rule as a WHERE clause for these rows, as `Explanation.to_sql` does.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}
            The database.

        Returns
        -------
        str
            What follows WHERE.

        Examples
        --------
        >>> import nearkin
        >>> review = nearkin.Review({"x": [0.0, 0.1, 0.2, 9.0, 9.1]}, [3])
        >>> review.answer([2, 4], [False, True])
        >>> nearkin.apply_review(review.model, {"x": [0.15, 9.05]}).to_sql("sqlite")
        '[x] > 5'
        """
        return where_clause(self.model.rule, self.data.partitions, dialect)


@with_shared_parameters
def apply_review(saved: Any, X: Any, **options: Unpack[Options]) -> Applied:
    """Rank the rows of `X` by a review's model. A row's score does not depend on the other rows.

    The exception is a model with `per` and a clock, which counts each entity's recent rows.

    Parameters
    ----------
    saved : RareClassClassifier, str or path
        A fitted model, a model's file or a saved review. The reviewed table is not needed.
    X : table
        New rows, in memory or on Dask, with the review's columns in any order. Further columns are
        passed over. An absent one counts as missing values, unless the answer rests on it.
    %(options)

    Returns
    -------
    Applied
        The ranking, the rule's matches, and any columns that have drifted.

    See Also
    --------
    Review.model : The model of a review.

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
    model = model_of(saved)
    table = completed_partitions(partitions_of(X), model.schema)
    schema = model.schema_for(table.head)
    source = X if isinstance(X, Prepared) else table  # An `Index` brings its columns' roles.
    job = Job.start(source, options, for_search=True, schema=schema)
    data, table = job.data, job.data.partitions
    with job.workers("Scoring"):
        if data.in_memory:
            parts = [_judge(model, schema, table.head, data.features)]
        else:  # Each partition has categories of its own, and is read again.
            genes = schema.components.genes if schema.components else ()
            used = {*schema.locate(table.head.names), *genes}
            names = [name for name in table.head.names if name in used]
            parts = table.runner.gather(table.read(partial(_judge, model, data.schema), names))
    scores = np.concatenate([part.scores for part in parts])
    is_match = np.concatenate([part.is_match for part in parts])
    counts = {p: np.sum([part.counts[p] for part in parts], 0) for p in model.histograms}
    ranking = np.argsort(-scores, kind="stable")
    return Applied(
        members=ranking[: count(scores > MEMBER_SCORE)],
        ranking=ranking,
        scores=scores[ranking],
        rule=model.rule.text,
        sql=where_clause(model.rule, table),
        matches=np.flatnonzero(is_match),
        disputed=ranking[(is_match != (scores > MEMBER_SCORE))[ranking]],
        drifted=model.drifted(counts),
        notices=_notices(model, data, parts),
        data=data,
        model=model,
    )


def model_of(saved: Any) -> RareClassModel:
    """Return the model of an estimator, of a model's file or of a saved review."""
    if isinstance(model := getattr(saved, "model_", saved), RareClassModel):
        return model
    if not isinstance(saved, str | os.PathLike):
        raise InputError(
            "Give a fitted model, such as review.model, or the path of a model's file or of a "
            f"saved review. This {type(saved).__name__} is none of these."
        )
    if not is_saved_review(Path(saved)):
        return read_model_file(Path(saved))
    history = Journal(saved).read()
    return Learner.of(history, history.prior).model(history.rule)


class _Judged(NamedTuple):
    """What the model makes of one partition."""

    scores: Floats
    counts: dict[int, Rows]  # by place, in the bins of each histogram
    is_match: Mask
    unseen: dict[Name, Counter[str]]  # by column, the rows of each new category


def _judge(
    model: RareClassModel, schema: Schema, cells: RawTable, features: Features | None = None
) -> _Judged:
    features, unseen = features or schema.transform(cells), {}
    shortened = [model.schema.names[place] for place in model.shortened]
    for place, known in enumerate(schema.columns):
        first = len(known.categories)
        new = features.columns[place].categories[first:]
        if new and known.kind == "nominal" and known.name not in shortened:
            values = features.values[:, place]
            sizes = np.bincount(values[values >= first].astype(np.int64))[first:].tolist()
            unseen[known.name] = Counter(dict(zip(new, sizes, strict=False)))
    return _Judged(*model.score(cells, features), model.rule.mask(cells), unseen)


def _notices(model: RareClassModel, data: Dataset, parts: list[_Judged]) -> tuple[str, ...]:
    """Signs that the new rows are not written as the reviewed ones were."""
    notices = [*table.changes] if (table := data.partitions.head.table) else []
    present = set(data.names)
    if absent := [name for name in model.schema.names if name not in present]:
        notices.append(f"The new rows lack {listed(absent)}, whose cells count as gaps.")
    for name, highest in zip(data.names, data.extremes.highs, strict=True):
        if np.isnan(highest):
            notices.append(f"Column {name!r} is empty in the new rows.")
        elif new := sum((part.unseen.get(name, Counter()) for part in parts), Counter[str]()):
            notices.append(
                f"Column {name!r} has levels that the review never saw, in {new.total():,} of "
                f"the {data.height:,} rows: {listed(sorted(new), 3)}."
            )
    for place, column in enumerate(data.columns):
        if column.derived == "size" and (rows := count(data.features.values[:, place] == 0)):
            notices.append(
                f"In {rows:,} of the {data.height:,} rows {column.name!r} is 0. Those entities are "
                "new, and get the table's usual values."
            )
    return tuple(notices)
