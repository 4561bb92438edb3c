"""Rows of text as a frame of text, with the line that each row came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import numpy.typing as npt
import polars as pl

from nearkin.errors import InputError
from nearkin.io.limits import check_shape
from nearkin.io.names import SPACES, counted, quoted
from nearkin.io.options import DecimalMark

Record = tuple[int, list[str]]  # A line number and the cells that start on that line.

CELLS_AT_ONCE = 1_000_000
LONG_COLUMN = 10_000
MUCH_TEXT = 50_000_000
UNTIDY = "^ | $|[^ -~]"
NO_ROWS = "It has no rows of data. If its only row is data, use --no-header."


@dataclass(frozen=True)
class TextTable:
    """A table whose text columns are trimmed but not yet parsed.

    Attributes
    ----------
    frame, raw : polars.DataFrame
        The cells after and before trimming, which also turns missing values into nulls.
    lines : array of int
        The number by which a person would find each row in the file.
    place : str
        What those numbers count, such as "line" or "sheet row".
    mark : {"point", "comma"}
        The decimal mark of the columns that are already floats.
    reread : callable, optional
        As in `Table`.
    numbers : mapping of str to polars.Series
        By column, the values of the cells that a workbook stores as numbers. Others are null.
    """

    frame: pl.DataFrame
    raw: pl.DataFrame
    lines: npt.NDArray[np.int64]
    place: str = "line"
    mark: DecimalMark = "point"
    reread: Callable[[Sequence[str]], pl.DataFrame] | None = None
    numbers: Mapping[str, pl.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, raw: pl.DataFrame, missing: Sequence[str]) -> "TextTable":
        """Trim the cells of a table whose rows have no lines, and so go by their positions."""
        return cls(trim_columns(raw, missing), raw, np.arange(raw.height), "row")

    def where(self, row: int) -> str:
        """Return where a person would look for `row` in the file."""
        return f"{self.place} {self.lines[row]:,}"

    def cite(self, column: pl.Series, rows: Iterable[int]) -> str:
        """Quote these cells of `column` for a message, each with its place in the file."""
        return ", ".join(f"{quoted(column[row])} on {self.where(row)}" for row in rows)


def trimmed(text: pl.Expr, missing: Sequence[str]) -> pl.Expr:
    """Return `text` without outer spaces, with accents composed and with `missing` as nulls."""
    text = text.str.strip_chars(SPACES).str.normalize("NFC").str.replace_all("\xa0", " ")
    return pl.when(~text.is_in(list(missing))).then(text)


def trim_columns(frame: pl.DataFrame, missing: Sequence[str]) -> pl.DataFrame:
    """Return `frame` with all its text columns `trimmed`."""

    def trim(column: pl.Series) -> pl.Series | pl.Expr:
        # Most long columns need only their missing values set, which is much quicker.
        if len(column) >= LONG_COLUMN and not column.str.contains(UNTIDY).any():
            return column.set(column.is_in(list(missing)).fill_null(False), None)
        is_large = column.str.len_bytes().cast(pl.Int64).sum() > MUCH_TEXT
        if is_large and 2 * len(distinct := column.unique()) < len(column):  # Repeats stay shared.
            tidied = distinct.to_frame().select(trimmed(pl.first(), missing)).to_series()
            places = column.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt32)
            return tidied.gather(places)
        return trimmed(pl.col(column.name), missing)

    return frame.with_columns(trim(column) for column in frame if column.dtype == pl.String)


def stack(
    records: Iterable[Record], names: Sequence[str], missing: Sequence[str], advice: str = ""
) -> TextTable:
    """Gather `records` under `names`. A row of another length is refused, with `advice`."""
    width = len(names)
    records = _of_width(records, width, advice)
    frames, raws = list[pl.DataFrame](), list[pl.DataFrame]()
    lines, height = [], 0
    while batch := list(islice(records, CELLS_AT_ONCE // width)):
        height += len(batch)
        check_shape(height, width)
        numbers, rows = zip(*batch, strict=True)
        # One long series is trimmed at once, since a wide table has too many short ones.
        flat = pl.Series("cell", list(chain.from_iterable(zip(*rows, strict=True))), pl.String)
        tidied = flat.to_frame().select(trimmed(pl.col("cell"), missing)).to_series()
        for parts, cells in ((frames, tidied), (raws, flat)):
            columns = {name: cells.slice(i * len(rows), len(rows)) for i, name in enumerate(names)}
            parts.append(pl.DataFrame(columns))
        lines.append(np.array(numbers, np.int64))
    if not lines:
        raise InputError(NO_ROWS)
    return TextTable(pl.concat(frames), pl.concat(raws), np.concatenate(lines))


def _of_width(records: Iterable[Record], width: int, advice: str) -> Iterable[Record]:
    for line, cells in records:
        if len(cells) != width:
            raise ragged_row(line, len(cells), width, advice)
        yield line, cells


def ragged_row(line: int, found: int, width: int, advice: str) -> InputError:
    """Return the error for a row that has `found` cells in a table of `width` columns."""
    return InputError(
        f"Line {line:,} has {counted(found, 'cell')} where the table has {width:,}. "
        f"Mend that line{advice}."
    )
