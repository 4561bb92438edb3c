"""Conditions on one column, and the rules that are made of them."""

import json
import re
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask
from nearkin.schema.columns import Column, Name
from nearkin.schema.partitions import Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.schema import Schema

IS_MISSING, IS_PRESENT = "is missing", "is not missing"
_COMPARISONS = {
    "=": np.equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "<": np.less,
    "<=": np.less_equal,
}
OPERATORS = (*_COMPARISONS, "!=", IS_MISSING, IS_PRESENT)
_PLAIN = re.compile(r"[\w./+%-]+( [\w./+%-]+)*")
_KEYWORDS = {"and", "or", "is", "not", "missing", "contains", "contain"}


class Condition(NamedTuple):
    """A test of the column at `position`. No comparison, not even `!=`, holds for NaN."""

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

    @property
    def wants_phrase(self) -> bool:
        """On a phrase's column, whether it passes the cells that contain the phrase."""
        return bool(self.holds(np.ones(1))[0])

    def spell(self, column: Column) -> str:
        name = _word(column.name) if isinstance(column.name, str) else f"column {column.name}"
        if self.operator in (IS_MISSING, IS_PRESENT):
            return f"{name} {self.operator}"
        if column.kind == "phrase":
            verb = "contains" if self.wants_phrase else "does not contain"
            return f"{name} {verb} {_in_quotes(column.phrase)}"
        # Every digit is printed, so that the text selects the same rows as the condition.
        value = column.spell(self.value)
        return f"{name} {self.operator} {_word(value) if column.kind == 'nominal' else value}"


Clause = tuple[Condition, ...]


class Rule(NamedTuple):
    """It holds where all the conditions of any one clause do, and needs no table of its own.

    Each condition has a column to itself, with only the category that it names.
    """

    clauses: tuple[Clause, ...]
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, clauses: Sequence[Clause], columns: Sequence[Column]) -> "Rule":
        """From conditions on a table's `columns`."""
        own: list[Column] = []

        def alone(condition: Condition) -> Condition:
            column, operator, value = columns[condition.position], *condition[1:]
            if operator in (IS_MISSING, IS_PRESENT):
                column, value = column._replace(categories=()), 0.0
            elif column.kind == "nominal":
                column, value = column._replace(categories=(column.spell(value),)), 0.0
            own.append(column)
            return Condition(len(own) - 1, operator, value)

        renumbered = tuple(tuple(map(alone, clause)) for clause in clauses)
        return cls(renumbered, tuple(own))

    def to_lists(self) -> list[list[dict[str, Any]]]:
        """The clauses for JSON."""

        def fields(position: int, operator: str, value: float) -> dict[str, Any]:
            return {"column": self.columns[position].to_dict(), "test": operator, "value": value}

        return [[fields(*condition) for condition in clause] for clause in self.clauses]

    @classmethod
    def from_lists(cls, record: Any) -> "Rule":
        tests, places = [test for clause in record for test in clause], count()
        if not all(record) or any(test["test"] not in OPERATORS for test in tests):
            raise ValueError("its rule cannot be used")
        clauses = tuple(
            tuple(Condition(next(places), test["test"], float(test["value"])) for test in clause)
            for clause in record
        )
        return cls(clauses, tuple(Column.from_dict(test["column"]) for test in tests))

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(column.name for column in self.columns))

    @property
    def text(self) -> str:
        parts = []
        for clause in self.clauses:
            text = " and ".join(each.spell(self.columns[each.position]) for each in clause)
            parts.append(f"({text})" if len(self.clauses) > 1 and len(clause) > 1 else text)
        return " or ".join(parts) or "every row"

    def names_in(self, table: Partitions) -> list[Name]:
        """What a table calls the rule's columns."""
        return list(dict.fromkeys(Schema(self.columns).locate(table.head.names)))

    def mask(self, cells: RawTable) -> Mask:
        """Flag the rows for which the rule holds. The rule of no clauses holds for all."""
        values = Schema(self.columns).transform(cells).values
        matches = np.full(len(values), not self.clauses)
        for clause in self.clauses:
            matches |= np.all([each.holds(values[:, each.position]) for each in clause], axis=0)
        return matches


def _word(text: str) -> str:
    """A name or category, in quotes if it could be mistaken for a part of the rule."""
    is_plain = _PLAIN.fullmatch(text) and _KEYWORDS.isdisjoint(text.split())
    return text if is_plain else _in_quotes(text)


def _in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
