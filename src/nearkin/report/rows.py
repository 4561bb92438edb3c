"""A table's own rows in reports and in output files: their ids, and their cells as they came."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.arrays import Rows
from nearkin.errors import InputError
from nearkin.io.names import distinct_names
from nearkin.report.summary import Cell, GridColumn, Number, RowId, UserText, text_of
from nearkin.report.wording import numbers
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.clocks import with_moment
from nearkin.schema.target import Target

# Numbers and dates that survive parsing: they have no padding, unit, zone or excess digits.
_LOSSLESS = (
    r"^\s*([-+]?(0|[1-9][0-9]{0,16})|[-+]?[0-9.,]+[eE][-+]?[0-9]+|[-+]?(0[.,]0*)?[1-9.,][0-9.,]{0,17}"
    r"|[-+]?0[.,]0*|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([ T][0-9:]+(\.[0-9]{1,6})?)?)\s*$"
)


def id_column(data: Dataset, rows: Rows) -> GridColumn:
    """Return the ids of `rows` or, if the table has no id column, their positions."""
    if data.id is None:
        return "row", numbers(rows, "d")
    ids = zip(rows, data.ids(rows), strict=True)
    return str(data.id), [RowId(own or f"(row {row})") for row, own in ids]


def row_names(data: Dataset, rows: Sequence[int] | Rows) -> list[str]:
    """Return what each of `rows` is called in a sentence, such as `row 12` or `order A-12`."""
    heading, cells = id_column(data, np.asarray(rows, np.int64))
    return [f"{heading} {text_of(cell)}" for cell in cells]


def class_names(target: Target, codes: Iterable[int]) -> list[str]:
    """Return the label of each of the class `codes`, as text."""
    return [str(target.shown(code)) for code in codes]


def value_columns(data: Dataset, positions: Iterable[int], batch: RowBatch) -> list[GridColumn]:
    """Return a batch's cells in the columns at `positions`, text first, and its timestamps."""
    columns: list[GridColumn] = []
    for position in sorted(positions, key=lambda p: data.columns[p].kind != "text"):
        column, values = data.columns[position], batch.values[:, position]
        is_text = column.kind == "text"
        texts = as_typed(data, column.name, batch.rows) if is_text else column.show_apart(values)
        cells: list[Cell] = [
            UserText(text) if column.is_categorical or np.isnan(value) else Number(text, value)
            for value, text in zip(values, texts, strict=True)
        ]
        columns.append((str(column.name), cells))
    if times := _timestamps(data, batch.rows):
        joined = map(" ".join, zip(*times.values(), strict=True))
        columns.insert(1, (" ".join(times), list(map(UserText, joined))))
    return list(dict(columns).items())  # A repeated heading is listed once.


def as_typed(data: Dataset, name: Name, rows: Rows) -> list[str]:
    """Return a column's cells in `rows` as the file has them, with timestamps made readable."""
    cells = ["missing" if cell is None else cell for cell in data.strings(name, rows)]
    return list(map(with_moment, cells)) if data.decisions[name].role == "clock" else cells


def _timestamps(data: Dataset, rows: Rows) -> dict[str, list[str]]:
    """Return the cells of the timestamp columns, up to the first that has a time of day."""
    times = {}
    for name in data.with_roles("clock"):
        cells = times[str(name)] = as_typed(data, name, rows)
        if any(":" in cell for cell in cells):
            break
    return times


def ids_field(data: Dataset, result: object, *names: str) -> dict[str, Any]:
    """Return the JSON field with the ids of the rows in a result's fields `names`, if any."""
    return {} if data.id is None else {"ids": {n: data.ids(getattr(result, n)) for n in names}}


def annotated_rows(data: Dataset, rows: Rows, as_text: bool, **annotations: Any) -> pl.DataFrame:
    """Return every column of `rows`, after their positions and the columns in `annotations`."""
    names = data.partitions.head.names
    table = data.cells_at(_cell_reader(data, names, as_text), names, rows)
    return _prepend(table, row=rows, **annotations)


def flagged_rows(data: Dataset, flags: Any, as_text: bool) -> Iterator[pl.DataFrame]:
    """Yield the flagged rows in table order, after their positions."""
    names = data.partitions.head.names
    for rows, part in data.stream(_cell_reader(data, names, as_text), names, flags):
        yield _prepend(part, row=rows)


def chosen_columns(result: Any, as_text: bool) -> Iterator[pl.DataFrame]:
    """Yield every row of a result's table, with its id, the result's `columns` and its label."""
    data = result.data
    wanted = [data.id, *result.columns, data.target.name]
    names = [name for name in dict.fromkeys(wanted) if name is not None]
    if not names:
        raise InputError("There is nothing to write: no column was chosen.")
    return (part for _, part in data.stream(_cell_reader(data, names, as_text), names))


def _prepend(table: pl.DataFrame, /, **columns: Any) -> pl.DataFrame:
    """Put `columns` before those of `table`, and rename any whose name the table has."""
    leading = pl.DataFrame(columns, strict=False)
    leading.columns = distinct_names([*table.columns, *leading.columns])[table.width :]
    return leading.hstack(table)


def _cell_reader(data: Dataset, names: Sequence[Name], as_text: bool) -> Any:
    """Return `_read_cells` as a function of one partition, which can be sent to a worker."""
    numeric = {name for name in names if data.decisions[name].role in ("number", "date")}
    return partial(_read_cells, names, None if as_text else numeric)


def _read_cells(
    names: Sequence[Name], numeric: Collection[Name] | None, cells: RawTable
) -> pl.DataFrame:
    """Return the columns `names` as they came.

    A column of a text file takes its parsed type if that loses nothing. `numeric` names the
    columns of numbers and dates, or is None if the output is text and needs no types.
    """
    columns = cells.as_they_came(names)
    if numeric is not None and cells.table and cells.table.stored_as_text:
        for position, typed in enumerate(columns):
            parsed = cells.table.frame.get_column(typed.name, default=typed)
            if typed.dtype == pl.String != parsed.dtype:
                present = typed.filter(parsed.is_not_null())
                is_lossless = typed.name in numeric and present.str.contains(_LOSSLESS).all()
                if is_lossless or present.equals(parsed.drop_nulls().cast(pl.String)):
                    columns[position] = parsed
    return pl.DataFrame(columns)
