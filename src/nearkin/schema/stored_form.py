"""How a column's values stand in the table itself, for a program that reads it without nearkin."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from numbers import Real
from operator import or_
from typing import Any, Literal, NamedTuple

import numpy as np

from nearkin.arrays import Floats
from nearkin.schema.columns import Column
from nearkin.schema.conversion import vector_strings
from nearkin.schema.encoders import phrase_flags
from nearkin.schema.raw_table import RawTable, Vector
from nearkin.schema.schema import Schema

Trait = Literal[
    "truths",  # only true and false
    "numbers",  # of a numeric type
    "float32",
    "text",  # numbers or dates that a database may load as text
    "decimal comma",
    "thousands",  # commas between them
    "zoned",
    "short zone",  # an offset without a colon
    "spelled",  # in a way that only nearkin reads
    "alike",  # categories that differ only as typed, such as 1.1 and 1.10
]
_TIME = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_SPELLINGS_OF_DATES: dict[str, set[Trait]] = {
    rf"\d{{4}}-\d\d-\d\d([ T]{_TIME})?": set(),
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)": {"zoned"},
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)": {"zoned", "short zone"},
}


class StoredForm(NamedTuple):
    """The cells behind some of a column's values.

    Attributes
    ----------
    name
        What this table calls the column.
    categories
        The strings that are read as its known categories: in another case, say, or padded.
    missing
        The strings or numbers that are read as missing values, although they are not null.
    """

    name: str
    categories: frozenset[str]
    missing: frozenset[str | float]
    traits: frozenset[Trait]

    @classmethod
    def of(cls, cells: RawTable, column: Column, as_in_file: bool) -> "StoredForm":
        """Unless `as_in_file`, numbers and dates are taken as parsed, and the file is not read."""
        schema, table = Schema((column,)), cells.table
        [name], [values] = schema.locate(cells.names), schema.transform(cells).values.T
        vector, is_missing = cells.column(name), np.isnan(values)
        first = next(iter(vector[np.flatnonzero(~is_missing)[:1]]), None)
        categories, missing, traits = set[str](), set[Any](), set[Trait]()
        needs_spelling = as_in_file or column.is_categorical
        typed = cells.typed(name, with_missing=True) if needs_spelling else None
        if isinstance(first, str | None) or (as_in_file and typed is not None):
            strings = np.array(vector_strings(vector if typed is None else typed), object)
            if column.is_categorical:
                categories = {*strings[values < len(column.categories)]}
            missing = {*strings[is_missing]} - {None}
            if as_in_file and first is not None:
                traits = _traits(column, strings[~is_missing].tolist(), values[~is_missing])
        is_number = isinstance(first, Real) and not isinstance(first, bool)
        if is_number or (column.kind == "number" and not column.unit):
            missing |= set(map(number_in, column.missing)) - {None}
        if table and table.stored_as_text:
            traits.add("text")
            # Only some readers of text take an empty cell for a null.
            missing = missing | {""} if as_in_file and is_missing.any() else missing - {""}
        if _holds_nan(vector):
            missing.add("NaN")
        is_transformed = table and table.changes and column.kind == "number"  # as counts are
        kinds: dict[Trait, bool] = {
            "float32": str(vector.dtype).lower() == "float32",
            "zoned": bool(getattr(first, "tzinfo", None)),
            "truths": isinstance(first, bool | np.bool_),
            "numbers": is_number and typed is None,
            "spelled": bool(table and (name in table.rewritten or is_transformed)),
        }
        traits.update(trait for trait, holds in kinds.items() if holds)
        return cls(str(name), frozenset(categories), frozenset(missing), frozenset(traits))

    @classmethod
    def joined(cls, parts: Iterable["StoredForm"]) -> "StoredForm":
        names, *facts = zip(*parts, strict=True)
        return cls(names[0], *(reduce(or_, each) for each in facts))


def number_in(word: str | float) -> float | None:
    with suppress(ValueError):
        return None if "_" in str(word) else float(word)
    return None


def _traits(column: Column, strings: list[str], values: Floats) -> set[Trait]:
    """What a database must know to get `values` from the text of these cells."""
    import polars as pl

    if column.kind == "phrase":
        return set() if (phrase_flags(strings, column.phrase) == values).all() else {"spelled"}
    if column.is_categorical:
        return _traits_of_categories(dict(zip(strings, values.tolist(), strict=True)))
    text = pl.Series(strings, dtype=pl.String)
    if column.is_temporal:
        spellings = _SPELLINGS_OF_DATES if column.kind == "date" else {_TIME: set()}
        fitting = (spellings[shape] for shape in spellings if text.str.contains(f"^{shape}$").all())
        return {"text", *next(fitting, {"spelled"})}
    marks: dict[str, set[Trait]] = {",": set(), ".": {"decimal comma"}, "": {"thousands"}}
    unpadded = text.str.strip_chars(" ").str
    for mark, traits in marks.items():
        numbers = unpadded.replace_all(",", mark).cast(pl.Float64, strict=False)
        if np.allclose(numbers.to_numpy(), values + column.origin, rtol=1e-6, atol=0):
            return {"text", *traits}
    return {"text", "spelled"}


def _traits_of_categories(codes: dict[str, float]) -> set[Trait]:
    """A database may load a column of only numbers, or only truths, as values of that type."""
    are_truths = bool(codes) and {text.lower() for text in codes} <= {"true", "false"}
    loaded = [text.lower() if are_truths else number_in(text) for text in codes]
    pairs = set(zip(loaded, (code == 0 for code in codes.values()), strict=True))
    traits: set[Trait] = {"truths"} if are_truths else set()
    return traits | {"alike"} if None not in loaded and len(pairs) > len(set(loaded)) else traits


def _holds_nan(vector: Vector) -> bool:
    """Only Polars and Arrow tell NaN from null. DuckDB takes it for the greatest number."""
    if isinstance(vector, np.ndarray) or not vector.dtype.is_float():
        return False
    return bool(np.isnan(vector.drop_nulls().to_numpy()).any())
