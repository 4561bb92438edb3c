"""A short rule, in the table's own units, that sets some rows apart from the rest."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

import numpy as np

from nearkin.data.columns import Name
from nearkin.data.dataset import Dataset, Excerpt
from nearkin.data.features import Features
from nearkin.data.metric import Floats, Rows, count
from nearkin.data.row_references import rows_meant
from nearkin.errors import InputError
from nearkin.job import Job, Options, with_options
from nearkin.kernels.copies import row_hashes
from nearkin.rare import constants as fitted
from nearkin.rare.rule import Clause, matching, spell_rule
from nearkin.rare.rule_search import RuleSearch
from nearkin.results import TABLE, Result

_ROUNDS = 3
_STRAYS_PER_ROUND = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What sets some rows apart.

    Attributes:
        columns: The columns in the rule, in its order.
        rule: Conditions joined by `and` and `or`. No comparison holds for a missing value.
        precision: The share of members among the rows for which the rule holds.
        recall: The share of the members for which it holds.
        is_tentative: Whether the members are so few, copies aside, that the fit shows nothing.
        matches: For each row of the table, whether it holds.
    """

    columns: list[Name]
    rule: str
    precision: float
    recall: float
    is_tentative: bool
    matches: Any = field(repr=False)
    clauses: list[Clause] = field(repr=False)
    members: Rows = field(repr=False)
    notices: tuple[str, ...] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    evidence: Excerpt = field(repr=False, metadata=TABLE)  # the rows that the rule was learned from


@with_options
def explain(X: Any, members: Any, **options: Unpack[Options]) -> Explanation:
    """Find a rule of at most six conditions that holds for `members` and for few other rows.

    Args:
        X: The table, or an `Index` of it.
        members: 0-based rows, ids or a mask.

    Example:
        >>> explain([[3.1, 7], [2.9, 8], [3.0, 140], [3.2, 260]], [2, 3]).rule
        'column 1 > 70'
    """
    data = Job.start(X, options).data
    rows = rows_meant(members, data, "member", from_results=True)
    if not len(rows):
        raise InputError("There are no members to explain: give at least one row.")
    return explain_rows(data, rows, rows)


def explain_rows(data: Dataset, members: Rows, nearby: Rows) -> Explanation:
    """Where the evidence is only some rows, those wrongly matched join it for another round."""
    members, seen = np.unique(members), data.evidence(np.union1d(members, nearby))
    for rounds_left in reversed(range(_ROUNDS)):
        is_member = np.isin(seen.rows, members)
        clauses = RuleSearch(Features(seen.values, data.columns), is_member).run()
        holds = partial(matching, clauses)
        matched, strays = data.search(holds, _STRAYS_PER_ROUND)
        if not rounds_left or matched == count(holds(seen.values)):
            break
        seen = data.evidence(np.union1d(seen.rows, strays))
    hits = count(holds(seen.values[is_member]))
    positions = dict.fromkeys(condition.position for clause in clauses for condition in clause)
    return Explanation(
        columns=[data.columns[position].name for position in positions],
        rule=spell_rule(clauses, data.columns),
        precision=hits / matched,
        recall=hits / len(members),
        is_tentative=_are_few(seen.values[is_member]),
        matches=data.flags(holds),
        clauses=clauses,
        members=members,
        notices=data.notices,
        data=data,
        evidence=seen,
    )


def _are_few(values: Floats) -> bool:
    return len(np.unique(row_hashes(values))) < fitted.FEWEST_TO_JUDGE
