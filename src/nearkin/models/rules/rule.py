"""Conditions on one column, and the rules that are made of them."""

import json
import re
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask
from nearkin.schema.columns import Column, Name
from nearkin.schema.partitions import Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.schema import Schema

IS_MISSING, IS_PRESENT = "is missing", "is not missing"
BOUNDS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}
_OPERATORS = (*BOUNDS, "=", "!=", IS_MISSING, IS_PRESENT)
_PLAIN = re.compile(r"[\w./+%-]+( [\w./+%-]+)*")
_KEYWORDS = {"and", "or", "is", "not", "missing", "contains", "contain"}


class Condition(NamedTuple):
    """A test of one column. No comparison, not even `!=`, holds for a missing value."""

    column: Column
    operator: str
    value: float = 0.0

    @property
    def is_null_test(self) -> bool:
        return self.operator in (IS_MISSING, IS_PRESENT)

    def holds(self, cells: Floats) -> Mask:
        """Flag those of the column's `cells` that pass."""
        if self.is_null_test:
            return np.isnan(cells) if self.operator == IS_MISSING else ~np.isnan(cells)
        if self.operator == "!=":
            return (cells < self.value) | (cells > self.value)
        return BOUNDS.get(self.operator, np.equal)(cells, self.value)

    @property
    def wants_phrase(self) -> bool:
        """On a phrase's column, whether it passes the cells that contain the phrase."""
        return bool(self.holds(np.ones(1))[0])

    def standalone(self) -> "Condition":
        """Return the same test, on a column that has only the category that it names."""
        if self.is_null_test or self.column.kind == "nominal":
            named = () if self.is_null_test else (self.column.spell(self.value),)
            return Condition(self.column._replace(categories=named), self.operator)
        return self

    @property
    def text(self) -> str:
        column = self.column
        name = _word(column.name) if isinstance(column.name, str) else f"column {column.name}"
        if self.is_null_test:
            return f"{name} {self.operator}"
        if column.kind == "phrase":
            verb = "contains" if self.wants_phrase else "does not contain"
            return f"{name} {verb} {_in_quotes(column.phrase)}"
        # Every digit is printed, so that the text selects the same rows as the condition.
        value = column.spell(self.value)
        return f"{name} {self.operator} {_word(value) if column.kind == 'nominal' else value}"

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column.to_dict(), "test": self.operator, "value": self.value}

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        return cls(Column.from_dict(record["column"]), record["test"], float(record["value"]))


Clause = tuple[Condition, ...]


class Rule(NamedTuple):
    """It holds where all the conditions of any one clause do, and needs no table of its own."""

    clauses: tuple[Clause, ...]

    def to_lists(self) -> list[list[dict[str, Any]]]:
        return [[condition.to_dict() for condition in clause] for clause in self.clauses]

    @classmethod
    def from_lists(cls, record: Any) -> Self:
        if not all(record) or any(c["test"] not in _OPERATORS for each in record for c in each):
            raise ValueError("its rule cannot be used")
        return cls(tuple(tuple(map(Condition.from_dict, clause)) for clause in record))

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(each.column for clause in self.clauses for each in clause))

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(column.name for column in self.columns))

    @property
    def text(self) -> str:
        parts = []
        for clause in self.clauses:
            text = " and ".join(condition.text for condition in clause)
            parts.append(f"({text})" if len(self.clauses) > 1 and len(clause) > 1 else text)
        return " or ".join(parts) or "every row"

    def names_in(self, table: Partitions) -> list[Name]:
        """What a table calls the rule's columns."""
        return list(dict.fromkeys(Schema(self.columns).locate(table.head.names)))

    def mask(self, cells: RawTable) -> Mask:
        """Flag the rows for which the rule holds. The rule of no clauses holds for all."""
        vectors = Schema(self.columns).transform(cells).values.T
        values = dict(zip(self.columns, vectors, strict=True))
        matches = np.full(cells.height, not self.clauses)
        for clause in self.clauses:
            matches |= np.all([each.holds(values[each.column]) for each in clause], axis=0)
        return matches


def _word(text: str) -> str:
    """A name or category, in quotes if it could be mistaken for a part of the rule."""
    is_plain = _PLAIN.fullmatch(text) and _KEYWORDS.isdisjoint(text.split())
    return text if is_plain else _in_quotes(text)


def _in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
