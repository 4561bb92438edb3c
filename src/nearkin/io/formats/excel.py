"""Workbooks of Excel and OpenDocument. Cells of text go through the same steps as a CSV's."""

import io
import re
import struct
import zipfile
from typing import IO
from xml.parsers import expat

import fastexcel
import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.io.decoding import BLOCK
from nearkin.io.delimited.layout import Layout, find_layout
from nearkin.io.delimited.reader import parse_body
from nearkin.io.delimited.records import first_rows
from nearkin.io.limits import MOST_SPARSE_CELLS, check_shape, check_unpacked
from nearkin.io.names import listed, quoted
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.numbers import LARGEST_EXACT
from nearkin.io.parsing.text_table import NO_ROWS, TextTable, trimmed
from nearkin.io.table import Table

SIGNATURE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"  # a zip archive, or the OLE container of .xls
CLEARLY_LARGER = 3  # A sheet with this many times the cells of the others is the table.
# The address of a cell that holds something. Cells that are only formatted close at once.
ADDRESS = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r\s*=\s*["']([A-Za-z]+)([0-9]+)["'](?:[^<>]*[^/<>])?>"""
DIMENSIONS = re.compile(rb"(?s)\x94\x01\x10(.{16})")  # the record BrtWsDim of .xlsb
OPEN_DOCUMENT = b"application/vnd.oasis.opendocument.spreadsheet"


def read_excel(data: bytes, options: ReadOptions) -> Table:
    """Read the sheet that `options` name or, failing that, the visible one that holds the table."""
    if data.startswith(b"PK"):
        _check_archive(data)
    book = fastexcel.read_excel(data)
    name, text = _choose_sheet(book, options.sheet)
    numbers = _number_cells(book, name, text)
    raw = pl.DataFrame([*map(_with_all_digits, text, numbers)])
    layout, rows = _find_data_rows(raw, options)
    if rows.size == 0:
        raise InputError(NO_ROWS)
    raw, numbers = raw[rows, :], numbers[rows, :]
    raw.columns = numbers.columns = layout.names
    frame = raw.select(trimmed(pl.all().fill_null(""), options.all_missing_words))
    known = {c.name: c.set(frame[c.name].is_null(), None) for c in numbers if c.count()}
    cells = TextTable(frame, raw, rows + 1, "sheet row", numbers=known)
    which = f"Excel sheet {quoted(name)}"
    if len(book.sheet_names) > 1:
        which += f", one of {len(book.sheet_names)}"
    return parse_body(cells, layout, options, [which, *layout.notes])


def _find_data_rows(raw: pl.DataFrame, options: ReadOptions) -> tuple[Layout, np.ndarray]:
    """Return the sheet's layout, and the indices of its rows of data."""
    frame = raw.select(trimmed(pl.all(), [""]))
    rows = np.flatnonzero(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_numpy())
    rows = rows[rows >= (options.skip or 0)]
    sample = ((int(row) + 1, [cell or "" for cell in frame.row(int(row))]) for row in rows)
    layout = find_layout(list(first_rows(sample)), options)
    return layout, rows[layout.start : max(0, len(rows) - (options.skip_footer or 0))]


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> fastexcel.ExcelSheet:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
    check_shape(sheet.height, sheet.width, MOST_SPARSE_CELLS)
    return sheet


def _cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    return pl.DataFrame(sheet) if sheet.width else pl.DataFrame()


def _number_cells(book: fastexcel.ExcelReader, name: str, text: pl.DataFrame) -> pl.DataFrame:
    """Return the cells that are stored as numbers, and null for the others.

    fastexcel casts text to floats but never to booleans, which tells text from numbers.
    """
    floats, booleans = _cells(_load(book, name, "float")), _cells(_load(book, name, "boolean"))
    is_truth = text.select(pl.all().is_in(["true", "false"]).fill_null(False))
    columns = zip(floats, booleans, is_truth, strict=True)
    return pl.DataFrame([c.set(boolean.is_null() | truth, None) for c, boolean, truth in columns])


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names)}
        if (name := wanted if wanted in names else by_position.get(wanted)) is None:
            raise InputError(f"It has no sheet {quoted(wanted)}, only {listed(names, 12)}.")
        names = [name]
    loaded = ((name, _load(book, name, "string")) for name in names)
    sheets = {name: _cells(s) for name, s in loaded if wanted is not None or s.visible == "visible"}
    sizes = {name: _table_size(sheet) for name, sheet in sheets.items()}
    if not any(sizes.values()):
        hidden = [name for name in names if name not in sheets]
        advice = f" It also has the hidden {listed(hidden)}, for --sheet." if hidden else ""
        raise InputError(f"It has no rows.{advice}")
    largest = [name for name, size in sizes.items() if size * CLEARLY_LARGER > max(sizes.values())]
    if len(largest) > 1:
        raise InputError(f"It has tables on the sheets {listed(largest)}. Name one with --sheet.")
    return largest[0], sheets[largest[0]]


def _table_size(sheet: pl.DataFrame) -> float:
    """Count the filled cells, giving little weight to a lone column of prose."""
    counts = [column.count() for column in sheet] or [0]
    return sum(counts) - 0.99 * max(counts)


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Respell the numbers that lost decimals on their way to text, or gained digits."""
    differs = (text.cast(pl.Float64, strict=False) != numbers) | (numbers.abs() >= LARGEST_EXACT)
    return numbers.cast(pl.String).zip_with(differs.fill_null(False), text)


def _check_archive(data: bytes) -> None:
    """Refuse a workbook that unpacks to too much, or whose cells lie too far apart.

    fastexcel allocates the whole rectangle around a sheet's cells, so this has to come first.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts, names = archive.infolist(), archive.namelist()
        check_unpacked(sum(part.file_size for part in parts), len(data))
        is_ods = "mimetype" in names and archive.read("mimetype").startswith(OPEN_DOCUMENT)
        if not is_ods and {"xl/workbook.xml", "xl/workbook.bin"}.isdisjoint(names):
            raise InputError("It is a zip archive but no workbook. Unpack it, or save it as .xlsx.")
        for part in parts:
            with archive.open(part) as stream:
                _check_addresses(stream)  # Reading to the end also tests the part's stated size.
            with archive.open(part) as stream:
                if is_ods and part.filename == "content.xml":
                    _check_open_document(stream)
                elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", part.filename):
                    for stated in DIMENSIONS.findall(stream.read(1000))[:1]:
                        _, last_row, _, last_column = struct.unpack("<4I", stated)
                        check_shape(last_row, last_column, MOST_SPARSE_CELLS)


def _check_addresses(sheet: IO[bytes]) -> None:
    """Check the extent of an .xlsx sheet, whose cells have addresses such as B7."""
    height, width, tail = 0, 0, b""
    while block := sheet.read(BLOCK):
        xml, tail = (tail + block).decode("ascii", "ignore"), block[-1000:]
        tags = pl.Series([xml]).str.extract_all(ADDRESS)[0]
        addresses = tags.str.extract(r"""\sr\s*=\s*["'](\w+)""").str.to_uppercase()
        rows = addresses.str.extract("([0-9]+)").cast(pl.Float64).clip(0, 1e15)
        height = int(rows.to_numpy().max(initial=height))
        for letters in addresses.str.extract("([A-Z]{1,8})").unique():
            column = sum((ord(mark) - 64) * 26**place for place, mark in enumerate(letters[::-1]))
            width = max(width, column)
        check_shape(height, width, MOST_SPARSE_CELLS)


def _check_open_document(content: IO[bytes]) -> None:
    """Check the extent of OpenDocument sheets, whose rows and cells have repeat counts."""
    height = width = column = 0

    def count(tag: str, attributes: dict[str, str]) -> None:
        nonlocal height, width, column
        if tag == "table:table":
            height = width = 0
        elif tag == "table:table-row":
            height, column = height + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                width = max(width, column)
                check_shape(height, width, MOST_SPARSE_CELLS)

    parser = expat.ParserCreate()
    parser.StartElementHandler = count
    parser.ParseFile(content)
