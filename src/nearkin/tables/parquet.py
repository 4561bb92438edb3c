"""Parquet files, whose columns come with their kinds."""

import dataclasses
import io
import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.tables.kinds import FEW, interpret
from nearkin.tables.limits import check_shape
from nearkin.tables.names import distinct_names, stored_index
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table
from nearkin.tables.text import TextTable, trim_columns

DECIMAL = r"^\s*-?[0-9]*\.[0-9]+\s*$"


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    """Read `data`. Categorical columns count as declared nominal."""
    scan = pl.scan_parquet(io.BytesIO(data))
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    table = stored_table(scan.collect(), options.missing)
    amounts = amounts_as_text(table)
    frame = trim_columns(table.frame, amounts, options.gaps)
    cells = TextTable(frame, frame.select(amounts), np.arange(frame.height), "row")
    options = dataclasses.replace(options, skip_footer=0)
    read = interpret(cells, options, text=set(frame.columns).difference(amounts))
    about = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get("pandas", "{}"))
    return dataclasses.replace(
        read,
        nominal=table.nominal,
        index=stored_index(about),
        typed=table.typed,
        stored_as_text=False,
        notices=("Parquet", *read.notices),
    )


def stored_table(stored: pl.DataFrame, missing: Sequence[str] = ()) -> Table:
    """Return stored columns under distinct names, with their text trimmed."""
    stored.columns = distinct_names(stored.columns)
    nominal = tuple(column.name for column in stored if column.dtype in (pl.Categorical, pl.Enum))
    frame = stored.cast(dict.fromkeys(nominal, pl.String))
    text = [column.name for column in frame if column.dtype == pl.String]
    typed = {name: stored[name] for name in text}
    return Table(trim_columns(frame, text, ["", *missing]), nominal=nominal, typed=typed)


def amounts_as_text(table: Table) -> list[str]:
    """Return the measurements that were saved as text, as pandas does after one stray word."""
    levels = (table.frame[name].unique() for name in table.typed if name not in table.nominal)
    return [c.name for c in levels if len(c) > FEW and 2 * c.str.contains(DECIMAL).sum() > len(c)]
