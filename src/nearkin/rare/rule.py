"""Conditions on one column, and how a rule made of them is written down."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.metric import Floats, Mask

IS_MISSING, IS_PRESENT = "is missing", "is not missing"
_COMPARISONS = {
    "=": np.equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
}
_PLAIN = re.compile(r"[\w./+%-]+( [\w./+%-]+)*")
_KEYWORDS = {"and", "or", "is", "not", "missing"}


class Condition(NamedTuple):
    """A test of the column at `position`. No comparison holds for a gap, not even `!=`."""

    position: int
    operator: str
    value: float = 0.0

    def holds(self, cells: Floats) -> Mask:
        """Which of a column's `cells` pass."""
        passed: Mask
        if self.operator in (IS_MISSING, IS_PRESENT):
            passed = np.isnan(cells) == (self.operator == IS_MISSING)
        elif self.operator == "!=":
            passed = (cells < self.value) | (cells > self.value)
        else:
            passed = _COMPARISONS[self.operator](cells, self.value)
        return passed

    def spell(self, column: Column) -> str:
        name = _word(column.name) if isinstance(column.name, str) else f"column {column.name}"
        if self.operator in (IS_MISSING, IS_PRESENT):
            return f"{name} {self.operator}"
        # Every digit is printed, so that the text selects the same rows as the condition.
        value = column.spell(self.value)
        return f"{name} {self.operator} {_word(value) if column.kind == 'nominal' else value}"


Clause = tuple[Condition, ...]


def matching(clauses: Sequence[Clause], values: Floats) -> Mask:
    """The rows for which a rule holds. The rule of no clauses holds for all."""
    matches = np.full(len(values), not clauses)
    for clause in clauses:
        matches |= np.all([each.holds(values[:, each.position]) for each in clause], axis=0)
    return matches


def spell_rule(clauses: Sequence[Clause], columns: Sequence[Column]) -> str:
    """The text of a rule that holds where all the conditions of any one clause do."""
    parts = []
    for clause in clauses:
        text = " and ".join(condition.spell(columns[condition.position]) for condition in clause)
        parts.append(f"({text})" if len(clauses) > 1 and len(clause) > 1 else text)
    return " or ".join(parts) or "every row"


def _word(text: str) -> str:
    """A name or level, in quotes if it could be mistaken for a part of the rule."""
    if _PLAIN.fullmatch(text) and _KEYWORDS.isdisjoint(text.split()):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
