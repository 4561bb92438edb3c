"""The fast path for delimited text, through Polars' CSV reader.

`records_of` defines how text is split. Polars does it many times faster but differs on irregular
files, so it is only given those on which the two agree.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from nearkin.io.decoding import SCAN_BLOCK, count_of, lines_of, shifted_blocks
from nearkin.io.delimited.layout import Layout
from nearkin.io.limits import LONGEST_LINE
from nearkin.io.names import find_name
from nearkin.io.options import DecimalMark, ReadOptions
from nearkin.io.parsing.numbers import is_exact
from nearkin.io.parsing.text_table import Record, TextTable, trim_columns

INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,14})")
FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
MAY_BE_INTEGER = re.compile(r"[-+]?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")  # 1.234 may be 1234.
SWAP_MARKS = str.maketrans(",.", ".,")

Schema = dict[str, type[pl.DataType]]


@dataclass(frozen=True, repr=False)
class _Body:
    """The rows of data in a file, which Polars can split under any schema."""

    data: bytes
    names: list[str]
    separator: str
    lines_above: int

    def split(self, schema: Schema, **more: Any) -> pl.DataFrame:
        more.update(separator=self.separator, skip_lines=self.lines_above)
        return pl.read_csv(self.data, has_header=False, schema=schema, **more)

    def text(self, wanted: Sequence[str]) -> pl.DataFrame:
        places = [*map(self.names.index, wanted)]
        return self.split(dict.fromkeys(self.names, pl.String), columns=places)

    def read(self, schema: Schema, nulls: dict[str, str], mark: DecimalMark) -> pl.DataFrame:
        """Parse numbers where every cell fits `schema`. `nulls` maps columns to a missing word."""
        try:
            frame = self.split(schema, null_values=nulls or None, decimal_comma=mark == "comma")
        except pl.exceptions.ComputeError:
            return self.split(dict.fromkeys(self.names, pl.String))
        # A word such as NaN may have been taken for a float, or a long id for a number.
        lossy = [c.name for c in frame if c.dtype == pl.Float64 and math.isnan(c.sum())]
        lossy += [c.name for c in frame if c.dtype == pl.Int64 and not is_exact(c)]
        return frame.with_columns(self.text(lossy)) if lossy else frame


def read_in_bulk(
    data: bytes, layout: Layout, sample: list[Record], options: ReadOptions
) -> TextTable | None:
    """Return the rows of data, which start with `sample`, or None if the file is irregular."""
    names, separator = layout.names, options.separator or ","
    text = {*layout.text, *(find_name(wanted, names) for wanted in options.text)}
    if {len(row) for _, row in sample} != {len(names)} or not _is_regular(data, separator):
        return None
    if data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    body = _Body(data, names, separator, sample[0][0] - 1)
    preamble = "".join(islice(lines_of(data), body.lines_above))

    def count_outside_text(mark: str) -> int:
        return count_of(data, mark) - preamble.count(mark) - int(_count_in_cells(raw, mark).sum())

    schema, nulls, mark = _guess_schema(body, sample, set(options.all_missing_words), text)
    try:
        raw = body.read(schema, nulls, mark)
    except pl.exceptions.PolarsError:
        return None
    # Even with decimal commas, Polars would read 1.234 as a little over one.
    if mark == "comma" and count_outside_text("."):
        raw = body.text(names)
    may_be_short = raw[:, -1].has_nulls()  # Polars fills short rows with nulls.
    if may_be_short and count_outside_text(separator) != raw.height * (raw.width - 1):
        return None
    lines = np.arange(raw.height) + body.lines_above + 1
    if count_of(data, "\n") + (not data.endswith(b"\n")) != body.lines_above + raw.height:
        breaks = _count_in_cells(raw, "\n").to_numpy().astype(np.int64)  # within quoted cells
        lines += np.cumsum(breaks) - breaks
    frame = trim_columns(raw, options.all_missing_words)
    is_null_row = pl.all_horizontal(pl.all().is_null())
    if all(column.has_nulls() for column in frame) and frame.select(is_null_row.any()).item():
        return None  # A row of NAs is data and an empty row is not, but both are null.
    return TextTable(frame, raw, lines, mark=mark, reread=body.text)


def _is_regular(data: bytes, separator: str) -> bool:
    """Tell whether Polars would split `data` exactly as `records_of` does."""
    stretch = LONGEST_LINE // 2
    if any(data.find(b"\n", end - stretch, end) < 0 for end in range(stretch, len(data), stretch)):
        return False
    if b"\r" in data and count_of(data, "\r") != count_of(data, "\r\n"):
        return False
    uneven = ("  ", "\t", " \n", "\n ", " \r")
    if separator == " " and (data.endswith(b" ") or any(count_of(data, each) for each in uneven)):
        return False
    return b'"' not in data or _quotes_enclose_cells(data, separator)


def _quotes_enclose_cells(data: bytes, separator: str) -> bool:
    """Tell that quotes open and close in turn, each at the edge of a cell or beside another."""
    codes, edges = np.frombuffer(data, np.uint8), list(f'{separator}\r\n"'.encode())
    seen = 0
    for start in range(0, len(codes), SCAN_BLOCK):
        quotes = start + np.flatnonzero(codes[start : start + SCAN_BLOCK] == ord('"'))
        outside = quotes + np.where((seen + np.arange(len(quotes))) % 2, 1, -1)
        if not np.isin(codes.take(outside, mode="clip"), edges).all():
            return False
        seen += len(quotes)
    return seen % 2 == 0


def _guess_schema(
    body: _Body, sample: list[Record], words: set[str], text: Collection[str]
) -> tuple[Schema, dict[str, str], DecimalMark]:
    """Return the types that `sample` shows, each column's missing word, and the decimal mark."""
    columns, nulls = {}, {}
    for name, *cells in zip(body.names, *(row for _, row in sample), strict=True):
        columns[name] = [] if name in text else [c for c in map(str.strip, cells) if c not in words]
        nulls[name] = max(words.intersection(cells), default="")
    mark: DecimalMark = "point"
    schema = {name: _dtype(cells) for name, cells in columns.items()}
    if pl.Float64 not in schema.values() and body.separator != ",":
        mark = "comma"
        schema = {n: _dtype([c.translate(SWAP_MARKS) for c in v]) for n, v in columns.items()}
    if pl.Int64 in schema.values() and _may_hold_padded_integers(body.data, body.separator):
        schema = {name: pl.String if kind is pl.Int64 else kind for name, kind in schema.items()}
    nulls = {name: word for name, word in nulls.items() if word and schema[name] is not pl.String}
    return schema, nulls, mark if pl.Float64 in schema.values() else "point"


def _dtype(cells: Sequence[str]) -> type[pl.DataType]:
    if cells and all(map(INTEGER.fullmatch, cells)):
        return pl.Int64
    is_float = all(map(FLOAT.fullmatch, cells)) and not all(map(MAY_BE_INTEGER.fullmatch, cells))
    return pl.Float64 if is_float else pl.String


def _count_in_cells(frame: pl.DataFrame, mark: str) -> pl.Series:
    """Count `mark` in each row's text cells."""
    counts = pl.col(pl.String).str.count_matches(mark, literal=True)
    return frame.select(pl.sum_horizontal(counts, pl.lit(0))).to_series()


def _may_hold_padded_integers(data: bytes, separator: str) -> bool:
    """Tell whether a cell may start like 007, +7, -07 or -0, which an integer would forget."""
    for before, first, second, third in shifted_blocks(data, 4):
        starts = (before == ord(separator)) | (before <= ord('"'))  # Spaces, line ends, quotes.
        padded = (first == ord("0")) & (second - ord("0") < 10)
        minus_zero = (first == ord("-")) & (second == ord("0")) & (third != ord("."))
        if (starts & (padded | minus_zero | (first == ord("+")))).any():
            return True
    return re.search(rb"(?<![\w.])(0\d|\+\d|-0)$", data[-3:]) is not None
