"""A short rule, in the table's own units, that sets some rows apart from the rest."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from nearkin.arrays import Rows, count
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError
from nearkin.job import Job, Options
from nearkin.models.rules.covering import learn_rule
from nearkin.models.rules.dialects import Dialect
from nearkin.models.rules.rule import Rule
from nearkin.models.rules.sql import where_clause
from nearkin.neighbors.duplicates import row_hashes
from nearkin.rare import constants as fitted
from nearkin.rare.markers import Marker, markers_of
from nearkin.results import TABLE, Result
from nearkin.schema.columns import Name, text_places
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.features import Features
from nearkin.schema.inference import partitions_of
from nearkin.schema.row_references import rows_meant
from nearkin.schema.schema import Schema, completed

_ROUNDS = 3
_MATCHES_PER_ROUND = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What sets some rows apart, as `explain` returns it.

    Attributes
    ----------
    columns : list
        The columns in the rule, in its order.
    rule : str
        Conditions joined by ``and`` and ``or``. No comparison holds for a missing value.
    precision : float
        The share of members among the rows for which the rule holds.
    recall : float
        The share of the members for which it holds.
    is_tentative : bool
        Whether the members are so few, copies aside, that a good fit shows nothing.
    sql : str
        What follows WHERE, to select the same rows in DuckDB or SQLite. See also `to_sql`. It is
        empty if the rule has a column that `per` derived.
    markers : list of Marker
        The columns that each set the members apart by more than chance, best first.

    Examples
    --------
    >>> import nearkin
    >>> table = {"bytes": [510, 480, 90_000, 91_000], "port": ["a", "b", "a", "b"]}
    >>> why = nearkin.explain(table, [2, 3])
    >>> why.sql, why.precision, why.recall
    ('"bytes" > 50000', 1.0, 1.0)
    """

    columns: list[Name]
    rule: str
    precision: float
    recall: float
    is_tentative: bool
    sql: str
    markers: list[Marker]
    conditions: Rule = field(repr=False)
    steps: Schema = field(repr=False)  # without columns: it derives those of other tables
    flags: Any = field(repr=False)
    members: Rows = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    training_rows: RowBatch = field(repr=False, metadata=TABLE)

    def matches(self, X: Any = None) -> Any:
        """Flag the rows for which the rule holds.

        Parameters
        ----------
        X : table, optional
            A table with the rule's columns. By default it is the table that was explained.

        Returns
        -------
        array of bool
            One flag for each row.

        Examples
        --------
        >>> import nearkin
        >>> table = {"bytes": [510, 480, 90_000, 91_000], "port": ["a", "b", "a", "b"]}
        >>> nearkin.explain(table, [2, 3]).matches({"bytes": [70_000, 300]})
        array([ True, False])
        """
        if X is None:
            return self.flags
        return self.conditions.mask(completed(partitions_of(X).head, self.steps))

    def to_sql(self, dialect: Dialect) -> str:
        """Write the rule as a WHERE clause for a database that has loaded the table's own file.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}
            The database.

        Returns
        -------
        str
            What follows WHERE. It selects exactly the rows of `matches`.

        Raises
        ------
        InputError
            If no clause can be right in that database. The message gives the cause.

        Examples
        --------
        >>> import nearkin
        >>> table = {"bytes": [510, 480, 90_000, 91_000], "port": ["a", "b", "a", "b"]}
        >>> nearkin.explain(table, [2, 3]).to_sql("sqlite")
        '[bytes] > 50000'
        """
        return where_clause(self.conditions, self.data.partitions, dialect)


@with_shared_parameters
def explain(X: Any, members: Any, **options: Unpack[Options]) -> Explanation:
    """Find a rule of at most six conditions that holds for `members` and for few other rows.

    The rule is learned by sequential covering. FOIL gain chooses the conditions, and Cohen's kappa
    on the whole table tunes and prunes them.

    Parameters
    ----------
    %(X)
    members : rows
        0-based rows, ids or a mask.
    %(options)

    Returns
    -------
    Explanation
        The rule in the table's own units, its SQL, how well it fits, and the marker columns.

    Examples
    --------
    >>> import nearkin
    >>> table = {"bytes": [510, 480, 90_000, 91_000], "port": ["a", "b", "a", "b"]}
    >>> nearkin.explain(table, [2, 3]).rule
    'bytes > 50000'
    """
    data = Job.start(X, options, for_search=True, takes_distances=False).data
    rows = rows_meant(members, data, "member", from_results=True)
    if not len(rows):
        raise InputError("There are no members to explain: give at least one row.")
    return explain_rows(data, rows, rows)


def explain_rows(data: Dataset, members: Rows, nearby: Rows) -> Explanation:
    """Learn a rule for `members`, and measure it on the whole table.

    A table that is not in memory gives only a sample and the `nearby` rows to learn from. Rows
    outside those that the rule wrongly matches are then added, and the rule is learned again.
    """
    members, seen = np.unique(members), data.sample_with(np.union1d(members, nearby))
    for rounds_left in reversed(range(_ROUNDS)):
        is_member = np.isin(seen.rows, members)
        texts = {p: data.strings(data.names[p], seen.rows) for p in text_places(data.columns)}
        rule, holds = learn_rule(Features(seen.values, data.columns), texts, is_member)
        masks = data.partitions.read(rule.mask, rule.names_in(data.partitions))
        matched, some_matches = data.flagged(masks, _MATCHES_PER_ROUND)
        if not rounds_left or matched == count(holds):
            break
        seen = data.sample_with(np.union1d(seen.rows, some_matches))
    hits = count(holds[is_member])
    return Explanation(
        columns=rule.names,
        rule=rule.text,
        precision=hits / matched,
        recall=hits / len(members),
        is_tentative=_are_few(data, seen.at(is_member)),
        sql=where_clause(rule, data.partitions),
        markers=markers_of(data, members),
        conditions=rule,
        steps=Schema((), entities=data.schema.entities, pattern=data.schema.pattern),
        flags=data.partitions.runner.array(masks, data.sizes, np.bool_),
        members=members,
        notices=data.notices,
        data=data,
        training_rows=seen,
    )


def _are_few(data: Dataset, members: RowBatch) -> bool:
    """Whether few members differ. Their text as typed and their time both count as differences."""
    cells = [data.strings(name, members.rows) for name in data.with_roles("text", "clock")]
    return len(set(zip(row_hashes(members.values), *cells, strict=True))) < fitted.FEWEST_TO_JUDGE
