"""A rule for rows found on a cluster: learned from an excerpt, and counted on the whole table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from nearkin.data.features import Column, Features, align
from nearkin.data.metric import Mask, Rows
from nearkin.data.scaling import sample_rows
from nearkin.distributed.partitions import Partitions
from nearkin.rare.explain import Explanation, explain
from nearkin.rare.found import Found
from nearkin.rare.rule import Clause, matching

_SAMPLE_ROWS = 20_000
_ROUNDS = 3


def explain_found(table: Partitions, found: Found) -> tuple[Explanation, Rows]:
    """The explanation, and the table's rows that its `features` hold, in rising order.

    Rows that a rule wrongly matches join the excerpt, and the rule is learned again.
    """
    columns = found.features.columns
    rows = np.union1d(found.ranking, sample_rows(table.rows, _SAMPLE_ROWS))
    for rounds_left in reversed(range(_ROUNDS)):
        features = Features(align(table.take(rows), columns), columns)
        explanation = explain(features, np.searchsorted(rows, found.members))
        matched, some = table.search(partial(_matches, explanation.clauses, columns), _SAMPLE_ROWS)
        if not rounds_left or matched == explanation.matches.sum():
            break
        rows = np.union1d(rows, some)
    hits = explanation.matches[explanation.members].sum()
    return replace(explanation, precision=float(hits / matched)), rows


def _matches(clauses: Sequence[Clause], columns: Sequence[Column], frame: pl.DataFrame) -> Mask:
    return matching(clauses, align(frame, columns))
