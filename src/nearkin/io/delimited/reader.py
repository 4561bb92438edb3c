"""Read CSV and other delimited text, and check the rows of any table that people lay out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, tee, zip_longest

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.io.decoding import count_of, lines_of
from nearkin.io.delimited.layout import Layout, find_layout, is_value
from nearkin.io.delimited.polars_reader import read_in_bulk
from nearkin.io.delimited.records import SEPARATORS, find_separator, records_of, sample_of
from nearkin.io.limits import check_shape
from nearkin.io.names import counted, quoted, tidy
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.column_types import infer_types
from nearkin.io.parsing.text_table import Record, TextTable, stack
from nearkin.io.table import Table

FEWEST_BULK_LINES = 500  # Polars takes long to set up each column, which only pays on enough rows.
# A spreadsheet that took decimal commas for delimiters pads each line to as many as the longest.
PADDING = re.compile(rb"(?<!,),++(?=[\r\n]|$)")
PADDED_HEADER = re.compile(rb"(?m)^[^,;\r\n]*+;[^,\r\n]*+,++[\r\n]")
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt|合计|总计|合計|итого", re.IGNORECASE)
HEAD_BYTES = 1 << 16


def read_delimited(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`, inferring whatever `options` leave open."""
    skip, separator, notes = min(options.skip or 0, len(data)), options.separator, []
    if not skip and (excel_hint := re.match(rb'"?sep=([\t -!#-~])"?[\r\n]', data)):
        skip, separator = 1, separator or excel_hint[1].decode()
    if separator in (None, ";") and _is_padded(data, skip):
        data, separator = PADDING.sub(b"", data), ";"
        notes.append("without the commas that pad its lines")
    separator = separator or find_separator(data, skip)
    layout = find_layout(sample_of(data, separator, skip), options)
    layout = layout._replace(header=_padded_header(data, separator, skip, layout))
    options = replace(options, delimiter=separator, skip=skip)
    cells = read_body(data, layout, options)
    notes += [*layout.notes, *_note_empty_rows(data, separator, cells)]
    how = f"split at {SEPARATORS.get(separator, quoted(separator))}"
    return parse_body(cells, layout, options, [how, *notes])


def _padded_header(data: bytes, separator: str, skip: int, layout: Layout) -> Sequence[str]:
    """Return the header with the spaces around its names, which a database would keep."""
    wanted = [tidy(name) for name in layout.header if name]
    with suppress(InputError):
        for _, cells in islice(records_of(lines_of(data), separator, skip, False), layout.start):
            written = filter(tidy, cells)
            if list(filter(None, map(tidy, cells))) == wanted:
                return [name and next(written) for name in layout.header]
    return layout.header


def read_body(data: bytes, layout: Layout, options: ReadOptions, fill: bool = False) -> TextTable:
    """Return the rows of data. The `options` give the delimiter and the lines to skip.

    With `fill`, a short row is padded with missing values.
    """
    separator, skip = options.separator or ",", options.skip or 0
    lines = count_of(data, "\n") or count_of(data, "\r")
    check_shape(lines, len(layout.names))
    if lines >= FEWEST_BULK_LINES and not options.skip_footer:
        sample = sample_of(data, separator, skip)[layout.start :]
        if cells := read_in_bulk(data, layout, sample, options):
            return cells
    padded = separator == " " or re.search(rb'[%s\r\n] +"' % re.escape(separator.encode()), data)
    records = records_of(lines_of(data), separator, skip, bool(padded))
    rows: Iterator[Record] = islice(records, layout.start, None)
    if footer := min(options.skip_footer or 0, len(data)):
        rows, ahead = tee(rows)  # The rows end when `ahead` does, a footer's length early.
        rows = (row for _, row in zip(islice(ahead, footer, None), rows, strict=False))
    if fill:
        rows = ((line, row + [""] * (len(layout.names) - len(row))) for line, row in rows)
    advice = ", or use --skip-footer if it is a note at the end"
    return stack(rows, layout.names, options.all_missing_words, advice)


def parse_body(cells: TextTable, layout: Layout, options: ReadOptions, notes: list[str]) -> Table:
    """Parse as `infer_types` does, and refuse rows that are no data: a second header, or totals."""
    _refuse_repeated_header(cells, layout)
    table = infer_types(cells, options, notes, layout.text, layout.unnamed)
    if options.skip_footer is None:
        _refuse_totals(table.frame, cells)
    names = zip_longest(layout.names, layout.header, fillvalue="")
    return replace(table, stored_names={name: (stored,) for name, stored in names})


def _refuse_repeated_header(cells: TextTable, layout: Layout) -> None:
    named = [(c, tidy(name)) for c, name in zip(cells.frame, layout.header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return
    rows = (named[0][0] == named[0][1]).arg_true()
    for column, name in named[1:]:
        if not rows.is_empty():
            rows = rows.filter(column.gather(rows) == name)
    if not rows.is_empty() and not all(is_value(name) for _, name in named):
        raise InputError(
            f"The header comes again on {cells.where(rows[0])}, as in files that were joined. "
            "Delete it there, or use --no-header if it is a row of data."
        )


def _refuse_totals(frame: pl.DataFrame, cells: TextTable) -> None:
    """Stop at a last row that sums up the others, since it would pass for an outlier."""
    last = cells.frame.row(-1, named=True)
    is_named = any(isinstance(cell, str) and TOTAL.fullmatch(cell) for cell in last.values())
    if frame.height < 3 or not (is_named or last[frame.columns[0]] is None):
        return
    for column in frame:
        if column.dtype.is_numeric() and (total := column[-1]):
            above = column[:-1].cast(pl.Float64)
            is_sum = abs(above.sum() - total) <= 1e-3 * abs(total)
            if is_sum and (is_named or (above != 0).sum() > 3):
                raise InputError(
                    f"The last row, on {cells.where(frame.height - 1)}, looks like totals. Leave "
                    "it out with --skip-footer 1, or keep it with --skip-footer 0."
                )


def _is_padded(data: bytes, skip: int) -> bool:
    """Tell whether semicolons split the lines evenly once the commas at their ends are gone."""
    head = data[: data.rfind(b"\n", 0, HEAD_BYTES) + 1]
    if not (header := PADDED_HEADER.search(head)):
        return False
    is_misread = header.start() == 0 or find_separator(head, skip) == ","
    return is_misread and find_separator(PADDING.sub(b"", head), skip) == ";"


def _note_empty_rows(data: bytes, separator: str, cells: TextTable) -> list[str]:
    """Say so if a line of only delimiters lay among the rows, as later rows count without it."""
    first, last = cells.lines[[0, -1]].tolist()
    if last - first + 1 == len(cells.lines) or separator == " ":
        return []
    empty = re.compile(rf'[\s"]*?{re.escape(separator)}[\s"{re.escape(separator)}]*')
    lines = enumerate(islice(lines_of(data), first, last), first + 1)
    found = np.setdiff1d([number for number, line in lines if empty.fullmatch(line)], cells.lines)
    how_many = counted(len(found), "line")
    return [f"passed over {how_many} of only delimiters, first line {n:,}" for n in found[:1]]
