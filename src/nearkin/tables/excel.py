"""Excel workbooks. A sheet's cells go through the same steps as delimited text."""

import dataclasses
import io
import zipfile
from collections.abc import Iterator

import fastexcel
import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.tables.kinds import interpret
from nearkin.tables.layout import find_layout
from nearkin.tables.limits import MOST_SPARSE_CELLS, check_shape, check_unpacked
from nearkin.tables.names import listed, quoted
from nearkin.tables.options import ReadOptions
from nearkin.tables.records import first_rows
from nearkin.tables.table import Table
from nearkin.tables.text import TextTable, trimmed

# The address of a cell that holds something. Cells that are only formatted close at once.
ADDRESS = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r\s*=\s*["']([A-Za-z]+)([0-9]+)["'](?:[^<>]*[^/<>])?>"""
BLOCK = 1 << 22
CLEARLY_LARGER = 3


def read_excel(data: bytes, options: ReadOptions) -> Table:
    """Read the sheet that `options` name or, failing that, the one that holds the table."""
    if data.startswith(b"PK"):
        _check_archive(data)
    book = fastexcel.read_excel(data)
    name, text = _choose_sheet(book, options.sheet)
    raw = _with_all_digits(text, _load(book, name, "float"))
    frame = raw.select(trimmed(pl.all(), [""]))
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    rows = np.flatnonzero(filled.to_numpy())
    rows = rows[rows >= (options.skip or 0)]
    sample = ((int(row) + 1, [cell or "" for cell in frame.row(int(row))]) for row in rows)
    layout = find_layout(list(first_rows(sample)), options)
    rows = rows[layout.start : max(0, len(rows) - (options.skip_footer or 0))]
    raw = raw[rows, :]
    raw.columns = layout.names
    frame = raw.select(trimmed(pl.all().fill_null(""), options.gaps))
    table = interpret(TextTable(frame, raw, rows + 1, "sheet row"), options, unnamed=layout.unnamed)
    which = f"Excel sheet {quoted(name)}"
    if len(book.sheet_names) > 1:
        which += f", one of {len(book.sheet_names)}"
    return dataclasses.replace(table, notices=(which, *layout.notes, *table.notices))


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
    check_shape(sheet.height, sheet.width, MOST_SPARSE_CELLS)
    return pl.DataFrame(sheet) if sheet.width else pl.DataFrame()


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    names = book.sheet_names
    if wanted is not None:
        by_position = {str(position): name for position, name in enumerate(names)}
        if (name := wanted if wanted in names else by_position.get(wanted)) is None:
            raise InputError(f"It has no sheet {quoted(wanted)}, only {listed(names, 12)}.")
        names = [name]
    sheets = {name: _load(book, name, "string") for name in names}
    sizes = {name: _table_size(sheet) for name, sheet in sheets.items()}
    if not any(sizes.values()):
        raise InputError("It has no rows.")
    rivals = [name for name in names if sizes[name] * CLEARLY_LARGER > max(sizes.values())]
    if len(rivals) > 1:
        raise InputError(f"It has tables on the sheets {listed(rivals)}. Name one with --sheet.")
    return rivals[0], sheets[rivals[0]]


def _table_size(sheet: pl.DataFrame) -> float:
    """Count the filled cells, giving little weight to a lone column of prose."""
    counts = [column.count() for column in sheet] or [0]
    return sum(counts) - 0.99 * max(counts)


def _with_all_digits(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Respell the numbers that were rounded to nine decimals on their way to text."""
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(rounded, cells))
    return pl.DataFrame(columns)


def _check_archive(data: bytes) -> None:
    """Refuse a workbook that unpacks to too much, or whose cells lie too far apart.

    The library sets aside memory for the whole rectangle around a sheet's cells.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("It is a zip archive but no workbook. Unpack it, or save it as .xlsx.")
        check_unpacked(sum(part.file_size for part in parts), len(data))
        for part in parts:
            # Reading a part to its end also shows whether its stated size is true.
            corners = [corner for block in _blocks(archive, part) if (corner := _corner(block))]
            if corners:
                rows, columns = zip(*corners, strict=True)
                check_shape(max(rows), max(columns), MOST_SPARSE_CELLS)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[str]:
    with archive.open(part) as stream:
        tail = b""
        while block := stream.read(BLOCK):
            yield (tail + block).decode("ascii", "ignore")
            tail = block[-1000:]


def _corner(xml: str) -> tuple[int, int] | None:
    """Return the last row and column, from 1, that a piece of a sheet fills."""
    tags = pl.Series([xml]).str.extract_all(ADDRESS)[0]
    if tags.is_empty():
        return None
    addresses = tags.str.extract(r"""\sr\s*=\s*["'](\w+)""").str.to_uppercase()
    row = addresses.str.extract("([0-9]+)").cast(pl.Float64).clip(0, 1e15).to_numpy().max()
    letters = max(addresses.str.extract("([A-Z]+)").unique(), key=lambda s: (len(s), s))
    column = sum((ord(mark) - 64) * 26**place for place, mark in enumerate(letters[:8][::-1]))
    return int(row), column
