"""Parquet files, whose columns come with their kinds."""

import dataclasses
import io

import numpy as np
import polars as pl

from nearkin.tables.kinds import FEW, interpret
from nearkin.tables.limits import check_shape
from nearkin.tables.names import distinct_names
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table
from nearkin.tables.text import TextTable, trim_columns

DECIMAL = r"^\s*-?[0-9]*\.[0-9]+\s*$"


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    """Read `data`. Categorical columns count as declared nominal."""
    scan = pl.scan_parquet(io.BytesIO(data))
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    frame = scan.collect()
    frame.columns = distinct_names(frame.columns)
    nominal = [column.name for column in frame if column.dtype in (pl.Categorical, pl.Enum)]
    frame = frame.cast(dict.fromkeys(nominal, pl.String))
    text = {column.name for column in frame if column.dtype == pl.String}
    amounts = {name for name in text.difference(nominal) if _holds_amounts(frame[name])}
    frame = trim_columns(frame, text - amounts, ["", *options.missing])
    frame = trim_columns(frame, amounts, options.gaps)
    options = dataclasses.replace(options, skip_footer=0)
    table = interpret(
        TextTable(frame, np.arange(frame.height), "row"), options, text=text - amounts
    )
    return dataclasses.replace(table, nominal=tuple(nominal), notices=("Parquet", *table.notices))


def _holds_amounts(text: pl.Series) -> bool:
    """Tell measurements that were saved as text, as pandas does after one stray word."""
    levels = text.unique()
    return len(levels) > FEW and 2 * levels.str.contains(DECIMAL).sum() > len(levels)
