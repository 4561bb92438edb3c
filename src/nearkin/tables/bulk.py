"""The fast way to read delimited text.

`records_of` defines how text is split. Polars does it many times faster but differs on irregular
files, so its result is only used after checks that it is the same.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from nearkin.tables.content import lines_of
from nearkin.tables.layout import Layout
from nearkin.tables.limits import LONGEST_LINE
from nearkin.tables.names import find_column
from nearkin.tables.numbers import is_exact
from nearkin.tables.options import DecimalMark, ReadOptions
from nearkin.tables.text import Record, TextTable, trim_columns

BLOCK = 1 << 18
WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})")
PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
MAY_BE_WHOLE = re.compile(r"[-+]?([0-9]+|[1-9][0-9]{0,2}\.[0-9]{3})")
SWAP_MARKS = str.maketrans(",.", ".,")

Schema = dict[str, type[pl.DataType]]


def read_in_bulk(
    data: bytes, layout: Layout, sample: list[Record], options: ReadOptions, text: Collection[str]
) -> TextTable | None:
    """Return the rows from `sample`, the first of them, on; or None if the file is irregular."""
    separator = options.separator or ","
    is_even = sample and all(len(row) == len(layout.names) for _, row in sample)
    if not is_even or not _is_regular(data, separator):
        return None
    if data.endswith((b"\n\n", b"\n\r\n")):
        data = data.rstrip(b"\r\n")
    above = sample[0][0] - 1
    preamble = "".join(islice(lines_of(data), above))

    def outside_text(frame: pl.DataFrame, mark: str) -> int:
        return count_of(data, mark) - preamble.count(mark) - int(_inside_text(frame, mark).sum())

    schema, mark = _guess(data, layout, sample, options, text)
    for kinds, gaps in _attempts(schema, sample, options):
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                schema=kinds,
                separator=separator,
                skip_lines=above,
                null_values=gaps or None,
                decimal_comma=mark == "comma",
            )
        except pl.exceptions.PolarsError:
            continue
        # Even with decimal commas, Polars would read 1.234 as a little over one.
        has_points = mark == "comma" and outside_text(frame, ".")
        if not has_points and all(map(_is_faithful, frame)):
            break
    else:
        return None

    may_be_short = frame[:, -1].has_nulls()  # Polars fills short rows with nulls.
    if may_be_short and outside_text(frame, separator) != frame.height * (frame.width - 1):
        return None
    lines = np.arange(above + 1, above + 1 + frame.height)
    if count_of(data, "\n") + (not data.endswith(b"\n")) != above + frame.height:
        breaks = _inside_text(frame, "\n").to_numpy().astype(np.int64)
        lines += np.cumsum(breaks) - breaks
    frame = trim_columns(frame, [c.name for c in frame if c.dtype == pl.String], options.gaps)
    # A row of gaps is data and an empty row is not, but by now they look the same.
    return None if _has_row_of_gaps(frame) else TextTable(frame, lines, mark=mark)


def _is_regular(data: bytes, separator: str) -> bool:
    stretch = LONGEST_LINE // 2
    if any(data.find(b"\n", end - stretch, end) < 0 for end in range(stretch, len(data), stretch)):
        return False
    if b"\r" in data and count_of(data, "\r") != count_of(data, "\r\n"):
        return False
    if separator == " ":
        uneven = ("  ", "\t", " \n", "\n ", " \r")
        return not data.endswith(b" ") and not any(count_of(data, marks) for marks in uneven)
    return not (b'"' in data and count_of(data, ' "'))


def _guess(
    data: bytes, layout: Layout, sample: list[Record], options: ReadOptions, text: Collection[str]
) -> tuple[Schema, DecimalMark]:
    """Return the columns that `sample` shows to be plain numbers, and their decimal mark."""
    gaps, separator = set(options.gaps), options.separator or ","
    columns = {
        name: [cell for cell in map(str.strip, cells) if cell not in gaps]
        for name, *cells in zip(layout.names, *(row for _, row in sample), strict=True)
    }
    kept = [name for name, cells in columns.items() if cells or name not in layout.unnamed]
    for name in (*text, *(find_column(wanted, kept) for wanted in options.text)):
        columns[name] = []
    mark: DecimalMark = "point"
    schema = {name: _dtype(cells) for name, cells in columns.items()}
    if pl.Float64 not in schema.values() and separator != ",":
        mark = "comma"
        schema = {n: _dtype([c.translate(SWAP_MARKS) for c in v]) for n, v in columns.items()}
    if pl.Int64 in schema.values() and _has_padded_number(data, separator):
        schema = {name: pl.String if kind is pl.Int64 else kind for name, kind in schema.items()}
    return schema, mark if pl.Float64 in schema.values() else "point"


def _attempts(
    schema: Schema, sample: list[Record], options: ReadOptions
) -> Iterator[tuple[Schema, list[str]]]:
    """Yield kinds and gap words to try, quickest first: Polars holds each cell to each word."""
    cells = {cell for _, row in sample for cell in row}
    seen = [gap for gap in options.gaps if gap and (gap in cells or gap in options.missing)]
    yield schema, seen
    yield schema, [*options.gaps, *(f" {gap}" for gap in options.gaps)]
    yield dict.fromkeys(schema, pl.String), seen


def _is_faithful(column: pl.Series) -> bool:
    """Tell that no gap word was taken for a float, and no long id for an amount."""
    if column.dtype == pl.Float64:
        return not math.isnan(column.sum())
    return column.dtype != pl.Int64 or is_exact(column)


def _dtype(cells: Sequence[str]) -> type[pl.DataType]:
    if cells and all(map(WHOLE.fullmatch, cells)):
        return pl.Int64
    is_plain = all(map(PLAIN.fullmatch, cells)) and not all(map(MAY_BE_WHOLE.fullmatch, cells))
    return pl.Float64 if is_plain else pl.String


def _inside_text(frame: pl.DataFrame, mark: str) -> pl.Series:
    """Count `mark` in each row's text cells."""
    counts = pl.col(pl.String).str.count_matches(mark, literal=True)
    return frame.select(pl.sum_horizontal(counts, pl.lit(0))).to_series()


def _has_row_of_gaps(frame: pl.DataFrame) -> bool:
    if not all(column.has_nulls() for column in frame):
        return False
    return bool(frame.select(pl.all_horizontal(pl.all().is_null()).any()).item())


def _blocks(data: bytes, overlap: int) -> Iterator[np.ndarray]:
    codes = np.frombuffer(data, np.uint8)
    for start in range(0, len(codes) - overlap, BLOCK):
        yield codes[start : start + BLOCK + overlap]


def count_of(data: bytes, marks: str) -> int:
    """Count `marks` in `data`, several times faster than `bytes.count`."""
    total = 0
    for block in _blocks(data, len(marks) - 1):
        length = len(block) - len(marks) + 1
        found = block[:length] == ord(marks[0])
        for offset, mark in enumerate(marks[1:], 1):
            found &= block[offset : offset + length] == ord(mark)
        total += int(np.count_nonzero(found))
    return total


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Tell whether any cell may start like 007, which a number column would not remember."""
    for block in _blocks(data, 2):
        before = block[:-2]
        starts = (before == ord(separator)) | (before <= ord('"'))  # Spaces, line ends, quotes.
        if (starts & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10)).any():
            return True
    return False
