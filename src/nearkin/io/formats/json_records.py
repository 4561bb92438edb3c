"""JSON records, with nested fields as columns such as `flow.bytes`.

Polars' reader makes all records fit one schema, so that a cell would depend on the other lines.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.io.limits import check_shape
from nearkin.io.names import distinct_names, listed, quoted
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.column_types import infer_types
from nearkin.io.parsing.text_table import TextTable
from nearkin.io.table import Table

Record = dict[str, Any]
Field = tuple[str, ...]  # the keys that lead to a value

# Lines above the first record, such as a program prints when it starts
_BANNER = re.compile(r'(?:(?![ \t]*+(?:\[\s*+)?\{)(?:[^"\r\n]|"(?!\s*:))*+(?:\r\n?|\n))*+')
_SPACE = re.compile(r"\s*+")
_RECORDS_AT_ONCE = 5_000
_DTYPES = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String}
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def read_json_lines(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data` that holds one object after another."""
    values, notices = _below_banner(data.decode())
    return _table(values, ["JSON Lines", *notices], options)


def read_json(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data` that holds an array of records, by itself or under one key."""
    values, notices = _below_banner(data.decode())
    first = list(islice(values, 2))
    if len(first) != 1 or isinstance(whole := first[0], list):
        return _table(chain(first, values), ["JSON", *notices], options)
    keys = [key for key, value in whole.items() if value and _are_records(value)]
    if len(keys) != 1:
        what = f"records under the keys {listed(keys)}" if keys else "no array of records"
        raise InputError(f"It is JSON with {what}. Save one array of records, or one to a line.")
    return _table(whole[keys[0]], [f"JSON, under {quoted(keys[0])}", *notices], options)


def _below_banner(text: str) -> tuple[Iterator[Any], list[str]]:
    """Return the JSON values in `text`, and a notice if other lines come before them."""
    start = match.end() if (match := _BANNER.match(text)) else 0
    notices = [f"the JSON starts on line {_line_at(text, start):,}"] if text[:start].strip() else []
    return _values(text, start), notices


def _values(text: str, position: int) -> Iterator[Any]:
    """Yield the objects, and the arrays of objects, that follow each other in `text`."""
    decode = json.JSONDecoder().raw_decode
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        try:
            value, position = decode(text, start)
        except (ValueError, RecursionError) as error:
            value, position = None, getattr(error, "pos", start)
        if not (isinstance(value, dict) or _are_records(value)):
            first, last = _line_at(text, start), _line_at(text, position)
            raise InputError(
                f"Line {first:,} is not one whole JSON object. Mend it, or use --format log."
                if last <= first + 1
                else f"The JSON from line {first:,} is broken or no records. See line {last:,}."
            )
        yield value


def _line_at(text: str, position: int) -> int:
    return 1 + (text.count("\n", 0, position) or text.count("\r", 0, position))


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _table(values: Iterable[Any], notices: list[str], options: ReadOptions) -> Table:
    """Flatten records, and arrays of them. Strings are parsed like a text file's cells."""
    records = chain.from_iterable([each] if isinstance(each, dict) else each for each in values)
    parts = defaultdict[Field, dict[int, pl.Series]](dict)
    heights, types_of = list[int](), defaultdict[Field, set[type]](set)
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        for field, cells in _fields(batch, ()):
            types = set(map(type, cells)) - {type(None)}
            parts[field][len(heights)] = _series(cells, types)
            types_of[field] |= types
            check_shape(sum(heights) + len(batch), len(parts))
        heights.append(len(batch))
    fields = _column_order(parts)
    stored = dict(zip(distinct_names([".".join(field) for field in fields]), fields, strict=True))
    raw = pl.DataFrame({name: _joined(parts[field], heights) for name, field in stored.items()})
    table = infer_types(TextTable.of(raw, options.all_missing_words), options, notices)
    as_text = {name for name, f in stored.items() if list in types_of[f] or len(types_of[f]) > 1}
    return replace(table, rewritten=table.rewritten | as_text, stored_names=stored)


def _fields(records: Sequence[Record], above: Field) -> Iterator[tuple[Field, list[Any]]]:
    """Yield the fields at every depth, each with a value for every record."""
    nothing: Record = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        if dict in set(map(type, values)):
            yield from _fields([v if type(v) is dict else nothing for v in values], (*above, key))
            values = [None if type(value) is dict else value for value in values]
            if values.count(None) == len(values):
                continue
        yield (*above, key), values


def _series(values: list[Any], types: set[type]) -> pl.Series:
    """Values of one type keep it. Lists, and values of mixed types, become their JSON text."""
    if types == {int, float} or not types:
        types = {float}
    if len(types) == 1 and (dtype := _DTYPES.get(next(iter(types)))):
        series = pl.Series(values, dtype=dtype, strict=False)
        if dtype == pl.Float64:
            return series.fill_nan(None)
        if dtype != pl.Int64 or series.null_count() == values.count(None):  # All fit 64 bits.
            return series
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str | None:
    return value if value is None or type(value) is str else _as_json(value).removesuffix(".0")


def _joined(parts: dict[int, pl.Series], heights: list[int]) -> pl.Series:
    """One column from the batches that have the field, as if they had been one batch."""
    parts = {batch: part for batch, part in parts.items() if part.count()}
    dtypes = {part.dtype for part in parts.values()}
    if len(dtypes) == 1:
        dtype = dtypes.pop()
    elif all(each.is_numeric() for each in dtypes):
        dtype = pl.Float64()
    else:
        dtype = pl.String()
        parts = {batch: pl.Series(list(map(_text, part))) for batch, part in parts.items()}
    every = (parts.get(batch, pl.repeat(None, n, eager=True)) for batch, n in enumerate(heights))
    return pl.concat([part.cast(dtype) for part in every])


def _column_order(fields: Iterable[Field]) -> list[Field]:
    """Sort fields by first appearance, but keep those of one nested object together."""
    ranks: dict[Field, int] = {}

    def place(field: Field) -> list[int]:
        return [ranks.setdefault(field[: n + 1], len(ranks)) for n in range(len(field))]

    return sorted(fields, key=place)
