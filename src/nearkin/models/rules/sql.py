"""A rule as a WHERE clause. docs/sql.md says how each database is taken to have loaded the file.

No comparison holds for a null, so every missing value is made one, or is ruled out beside it.
"""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np

from nearkin.errors import check_choice
from nearkin.models.rules.dialects import Dialect, identifier, refusal, string
from nearkin.models.rules.rule import IS_MISSING, Condition, Rule
from nearkin.schema.columns import Column, spell
from nearkin.schema.partitions import Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.stored_form import StoredForm, number_in

_EXACT_DIGITS = 15
_NOT_FINITE = {"nan": "'NaN'", "inf": "'Infinity'", "-inf": "'-Infinity'"}
_IN_SQLITE = _NOT_FINITE | {"inf": "9e999", "-inf": "-9e999"}


def where_clause(rule: Rule, table: Partitions, dialect: Dialect | None = None) -> str:
    """What follows WHERE, to select from `table` the rows for which `rule` holds.

    Without a `dialect` it is for DuckDB and SQLite alike, with numbers and dates loaded as such.
    It is then empty if there can be none, since no database has a derived column.
    """
    check_choice("dialect", dialect, get_args(Dialect) if dialect is not None else [None])
    if not rule.clauses:
        return "TRUE"
    if derived := [column.name for column in rule.columns if column.derived]:
        if dialect:
            raise refusal(dialect, str(derived[0]), "is derived by per. Run the model with apply")
        return ""

    def stored_forms(cells: RawTable) -> list[StoredForm]:
        return [StoredForm.of(cells, column, as_in_file=bool(dialect)) for column in rule.columns]

    parts = table.runner.gather(table.read(stored_forms, rule.names_in(table)))
    forms = dict(zip(rule.columns, map(StoredForm.joined, zip(*parts, strict=True)), strict=True))
    clauses = [
        " AND ".join(_Writer(c.column, forms[c.column], table.head, dialect).test(c) for c in each)
        for each in rule.clauses
    ]
    return clauses[0] if len(clauses) == 1 else f"({' OR '.join(f'({c})' for c in clauses)})"


class _Writer:
    """Writes a test of one column, which the database calls `cell`."""

    def __init__(
        self, column: Column, stored: StoredForm, head: RawTable, dialect: Dialect | None
    ) -> None:
        self.column, self.stored, self.dialect = column, stored, dialect
        self.cell = identifier(stored.name, head, dialect)
        self._string = partial(string, dialect=dialect)
        self.missing_words = sorted(each for each in stored.missing if isinstance(each, str))
        self.is_csv = bool(head.table and head.table.format == "csv")

    def test(self, condition: Condition) -> str:
        column, operator = self.column, condition.operator
        if condition.is_null_test and (column.is_categorical or column.is_temporal):
            return self._of_categories(operator, [])
        self._check()
        if column.kind == "phrase":
            find = "strpos" if self.dialect == "postgres" else "instr"
            place = f"{find}({self._nulled(self.cell)}, {self._string(column.phrase)})"
            return f"{place} {'>' if condition.wants_phrase else '='} 0"
        if column.is_categorical:
            return self._of_categories(operator, self._categories())
        if column.is_temporal:
            return self._of_time(operator, column.spell(condition.value))
        if condition.is_null_test:
            return f"{self._number()} {'IS NULL' if operator == IS_MISSING else 'IS NOT NULL'}"
        return f"{self._number()} {operator} {self._literal(condition.value)}"

    def _check(self) -> None:
        traits, dialect = self.stored.traits, self.dialect
        has_nan = any(str(number_in(each)) == "nan" for each in self.stored.missing)
        causes = {
            "is decoded from its text. Save plain numbers, and ISO dates": "spelled" in traits,
            "has categories that would load as one, as 1.1 and 1.10 do": "alike" in traits,
            "holds durations. Save them as seconds": self.column.unit == "duration",
            "has offsets not written like +02:00": dialect == "sqlite" and "short zone" in traits,
            "would load as floats": dialect == "duckdb" and has_nan and self.column.origin,
        }
        for cause, holds in causes.items():
            if dialect and holds:
                raise refusal(dialect, self.stored.name, cause)

    def _of_categories(self, operator: str, named: list[str]) -> str:
        """The column stands bare in each comparison, so that literals take its type."""
        cell, words = self.cell, self.missing_words
        if operator == "=":
            return _among(cell, named)
        codes = {spell(each) for each in self.stored.missing if not isinstance(each, str)}
        # A column of numbers or truths cannot be compared with just any word.
        may_be_typed = self.dialect in ("duckdb", "postgres") and "text" in self.stored.traits
        others = (w for w in words if number_in(w) is None or "truths" in self.stored.traits)
        apart = list(others) if may_be_typed else []
        lists = [
            (cell, named + [self._string(w) for w in sorted({*words, *codes}.difference(apart))]),
            (f"CAST({cell} AS TEXT)", list(map(self._string, apart))),
        ]
        tests = [_among(*each, negated=operator != IS_MISSING) for each in lists if each[1]]
        if operator == IS_MISSING:
            return f"({' OR '.join([f'{cell} IS NULL', *tests])})" if tests else f"{cell} IS NULL"
        return " AND ".join(tests) or f"{cell} IS NOT NULL"

    def _categories(self) -> list[str]:
        """The rule's category, as each of its literals."""
        [category], traits = self.column.categories, self.stored.traits
        spellings = sorted(self.stored.categories | {category})
        if "truths" in traits and category.lower() in ("true", "false"):
            if not self.dialect or "text" not in traits:
                return [category.upper()]
            if self.dialect == "sqlite":  # pandas stores 1 or 0, and `.import` the word.
                return [*map(self._string, spellings), category.upper()]
        if self.dialect == "sqlite" and "numbers" in traits and number_in(category) is not None:
            return [category]
        return list(map(self._string, spellings))

    def _number(self) -> str:
        traits, missing = self.stored.traits, self.stored.missing
        cell, codes = self.cell, sorted({number_in(each) for each in missing} - {None}, key=str)
        is_recognised = self.dialect == "duckdb" and self.is_csv  # It finds plain numbers itself.
        is_plain = missing <= {"", *codes} and traits.isdisjoint({"decimal comma", "thousands"})
        if self.dialect and "text" in traits and not (is_recognised and is_plain):
            cell = cell if is_plain and "" not in missing else self._nulled(self._as_text())
            for trait, mark in ("decimal comma", "."), ("thousands", ""):
                cell = f"replace({cell}, ',', '{mark}')" if trait in traits else cell
            is_exact = self.dialect == "sqlite" or self.column.origin
            exact = "DECIMAL(38, 9)" if self.dialect == "duckdb" else "NUMERIC"
            cell = f"CAST({cell} AS {exact if is_exact else 'DOUBLE PRECISION'})"
        literals = _IN_SQLITE if self.dialect in ("sqlite", None) else _NOT_FINITE
        for code in dict.fromkeys(map(spell, codes)):
            cell = f"NULLIF({cell}, {literals.get(code, code)})"
        return cell

    def _of_time(self, operator: str, text: str) -> str:
        """The operator is >= or <, which mean the same for a moment's shorter and longer texts."""
        traits, dialect, is_date = self.stored.traits, self.dialect, self.column.kind == "date"
        cell = self._nulled(self._as_text()) if "text" in traits and dialect else self.cell
        if dialect in ("sqlite", None):
            if dialect and "zoned" in traits:
                if "." in text:
                    cause = "has time zones, and a limit that is no whole second"
                    raise refusal(dialect, self.stored.name, cause)
                # SQLite would round a second's fraction, and might round it up.
                offset = f"ltrim(substr({cell}, 20), '.0123456789')"
                cell = f"datetime(substr({cell}, 1, 19) || {offset})"
            elif dialect and is_date:
                cell = f"replace({cell}, 'T', ' ')"
            text = text.rstrip("0") if "." in text else text.removesuffix(":00" if dialect else "")
            return f"{cell} {operator} '{text}'"
        kind = "TIMESTAMPTZ" if "zoned" in traits else "TIMESTAMP" if is_date else "TIME"
        if "zoned" in traits:
            text += "+00" if ":" in text else " 00:00:00+00"
            if dialect == "duckdb" and "text" in traits:  # Some versions drop a Z on loading.
                cell += f" || if(typeof({self.cell}) = 'TIMESTAMP', 'Z', '')"
        cell = f"CAST({cell} AS {kind})" if "text" in traits else cell
        return f"{cell} {operator} {kind} '{text}'" if is_date else f"{cell} {operator} '{text}'"

    def _literal(self, value: float) -> str:
        text = self.column.spell(value)
        # Without an exponent DuckDB reads a decimal, and rounds that to the column's type.
        with np.errstate(over="ignore"):
            is_rounded = "float32" in self.stored.traits and float(np.float32(value)) != value
        digits = text.lstrip("-0.").replace(".", "")
        is_long = len(digits) > _EXACT_DIGITS and not self.column.origin
        return f"{text}e0" if (is_rounded or is_long) and "e" not in text else text

    def _as_text(self) -> str:
        return self.cell if self.dialect == "sqlite" else f"CAST({self.cell} AS TEXT)"

    def _nulled(self, text: str) -> str:
        for word in self.missing_words:
            text = f"NULLIF({text}, {self._string(word)})"
        return text


def _among(cell: str, literals: Sequence[str], negated: bool = False) -> str:
    if len(literals) == 1:
        return f"{cell} {'<>' if negated else '='} {literals[0]}"
    return f"{cell} {'NOT IN' if negated else 'IN'} ({', '.join(literals)})"
