"""JSON Lines: an object to a line, with nested fields as columns such as `flow.bytes`."""

import dataclasses
import json
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.tables.bulk import count_of
from nearkin.tables.content import lines_of, with_line_feeds
from nearkin.tables.kinds import interpret
from nearkin.tables.limits import check_shape
from nearkin.tables.names import distinct_names, quoted
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table
from nearkin.tables.text import TextTable, trim_columns

KEY = re.compile(r'"([^"]*+)"\s*:')
HEAD = 1 << 20


def read_json_lines(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`. Strings are read as a text file's cells are: they may be dates."""
    if not data or data.isspace():
        raise InputError("It has no rows.")
    data = with_line_feeds(data)
    try:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        check_shape(count_of(data, "\n"), sum(map(_width, schema.dtypes())))
        columns = list(_flat(pl.read_ndjson(data, schema=schema), "", _first_keys(data)))
    except pl.exceptions.PolarsError as error:
        _name_bad_line(data)
        why = quoted(str(error))
        raise InputError(f"A field changes its type from line to line: {why}.") from error
    names = distinct_names([column.name for column in columns])
    raw = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    strings = [column.name for column in raw if column.dtype == pl.String]
    frame = trim_columns(raw, strings, options.gaps)
    cells = TextTable(frame, raw, np.arange(raw.height), "row")
    table = interpret(cells, dataclasses.replace(options, skip_footer=0))
    return dataclasses.replace(table, notices=("JSON Lines", *table.notices))


def _width(dtype: object) -> int:
    return sum(_width(field.dtype) for field in dtype.fields) if isinstance(dtype, pl.Struct) else 1


def _first_keys(data: bytes) -> dict[str, int]:
    """Return the order in which keys first appear, which Polars does not keep."""
    keys = dict.fromkeys(KEY.findall(data[:HEAD].decode(errors="ignore")))
    return {key: place for place, key in enumerate(keys)}


def _flat(records: pl.DataFrame, prefix: str, order: dict[str, int]) -> Iterator[pl.Series]:
    """Yield the fields at every depth, and each list as its JSON text."""
    for field in sorted(records, key=lambda each: (order.get(each.name, len(order)), each.name)):
        name = prefix + field.name
        if isinstance(field.dtype, pl.Struct):
            yield from _flat(field.struct.unnest(), f"{name}.", order) if field.dtype.fields else ()
        elif field.dtype.is_nested():
            wrapped = field.alias("_").to_frame().to_struct().struct.json_encode()
            text = wrapped.str.strip_prefix('{"_":').str.strip_suffix("}")
            yield text.set(field.is_null(), None).alias(name)
        else:
            yield (field.cast(pl.Float64) if field.dtype == pl.Null else field).alias(name)


def _name_bad_line(data: bytes) -> None:
    """Polars says where in a line it stopped, but not in which."""
    for number, line in enumerate(lines_of(data), 1):
        try:  # int refuses NaN and Infinity, which are no JSON either.
            is_object = line.isspace() or isinstance(json.loads(line, parse_constant=int), dict)
        except (ValueError, RecursionError):
            is_object = False
        if not is_object:
            advice = (
                "Write null for NaN and Infinity."
                if re.search("NaN|Infinity", line)
                else "Mend it."
            )
            raise InputError(f"Line {number:,} is not one whole JSON object. {advice}")
