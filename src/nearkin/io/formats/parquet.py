"""Parquet and Feather, which store their columns' types."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.io.limits import check_shape, check_size, check_text
from nearkin.io.names import counted, distinct_names, quoted, stored_index
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.column_types import FEW_VALUES, infer_types
from nearkin.io.parsing.text_table import TextTable, trim_columns
from nearkin.io.table import Table

DECIMAL = r"^\s*-?[0-9]*\.[0-9]+\s*$"
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_FIRST_ROWS = 16
PART_SUFFIXES = (".parquet", ".parq", ".pq")


def read_parquet(data: bytes, options: ReadOptions) -> Table:
    """Read `data`. Categorical columns count as declared nominal."""
    stored = _collect(pl.scan_parquet(io.BytesIO(data)), len(data))
    return _table(stored, _index_of(io.BytesIO(data)), "Parquet", options)


def read_feather(data: bytes, options: ReadOptions) -> Table:
    """Read Arrow's file format, which is Feather from version 2."""
    return _table(_collect(pl.scan_ipc(io.BytesIO(data)), len(data)), (), "Feather", options)


def parts_in(folder: Path) -> list[Path]:
    """A folder's Parquet files, and those in its `key=value` folders, in Dask's order."""
    parts = []
    for path in sorted(folder.iterdir(), key=_natural_order):
        if not path.name.startswith((".", "_")):  # Spark's and Dask's own notes
            if path.is_dir():
                parts += parts_in(path) if "=" in path.name else []
            elif path.suffix.lower() in PART_SUFFIXES:
                parts.append(path)
    return parts


def read_parquet_folder(parts: list[Path], folder: Path, options: ReadOptions) -> Table:
    """Read the `parts` as one table. Each key in a folder's name becomes a nominal column."""
    check_size(size := sum(part.stat().st_size for part in parts))
    scans = [_scan_part(part, folder) for part in parts]
    names = set(scans[0].collect_schema())
    for part, scan in zip(parts, scans, strict=True):
        if set(scan.collect_schema()) != names:
            raise InputError(
                f"{quoted(part.name)} and {quoted(parts[0].name)} have different columns, so they "
                "are not parts of one table. Name one file."
            )
    whole = pl.concat(scans, how="diagonal_relaxed")
    how = f"Parquet, in {counted(len(parts), 'file')}"
    return _table(_collect(whole, size), _index_of(parts[0]), how, options)


def _natural_order(path: Path) -> list[int | str]:
    """A sort key that puts part.2 before part.10."""
    return [int(p) if n % 2 else p for n, p in enumerate(re.split("([0-9]+)", path.name))]


def _scan_part(part: Path, folder: Path) -> pl.LazyFrame:
    """Scan a file, with a column for each `key=value` folder that it lies in."""
    scan = pl.scan_parquet(part, glob=False, hive_partitioning=False)
    pairs = (map(unquote, name.split("=", 1)) for name in part.relative_to(folder).parts[:-1])
    keys = {key: None if value == HIVE_NULL else value for key, value in pairs}
    own = scan.collect_schema()
    return scan.with_columns(
        pl.lit(value, pl.Categorical).alias(key) for key, value in keys.items() if key not in own
    )


def _index_of(file: Path | io.BytesIO) -> tuple[str, ...]:
    return stored_index(json.loads(pl.read_parquet_metadata(file).get("pandas", "{}")))


def _collect(scan: pl.LazyFrame, size: int) -> pl.DataFrame:
    """Load a table of `size` stored bytes, within the limits.

    Repeats of a long string take no room in the file, but would once they are worked on.
    """
    height, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    check_shape(height, width)
    shortest = sum(map(min, _text_lengths(scan.head(_FIRST_ROWS).collect()))) if height else 0
    check_text(shortest * height, height * width, size)
    stored = scan.collect()
    check_text(int(sum(each.sum() for each in _text_lengths(stored))), height * width, size)
    return stored


def _text_lengths(frame: pl.DataFrame) -> Iterator[pl.Series]:
    for column in frame:
        if column.dtype in (pl.Categorical, pl.Enum):
            yield column.cat.len_bytes().fill_null(0).cast(pl.Int64)
        elif column.dtype in (pl.String, pl.Binary):
            yield column.cast(pl.Binary).bin.size().fill_null(0).cast(pl.Int64)


def _table(stored: pl.DataFrame, index: tuple[str, ...], how: str, options: ReadOptions) -> Table:
    """Keep the stored types, but parse the numeric columns that were saved as text."""
    table = stored_table(stored, options.missing)
    numeric = trim_columns(table.frame.select(numbers_as_text(table)), options.all_missing_words)
    frame = table.frame.with_columns(numeric)
    cells = TextTable(frame, pl.DataFrame(), np.arange(frame.height), "row")
    parsed = infer_types(cells, options, [how], text=set(frame.columns) - set(numeric.columns))
    return replace(
        parsed,
        nominal=table.nominal,
        index=index,
        typed=table.typed,
        stored_as_text=False,
        stored_names=table.stored_names,
    )


def stored_table(stored: pl.DataFrame, missing: Sequence[str] = ()) -> Table:
    """Return stored columns under distinct names, with their text trimmed."""
    names = as_stored(stored.columns)
    stored.columns = list(names)
    nominal = tuple(column.name for column in stored if column.dtype in (pl.Categorical, pl.Enum))
    frame = stored.cast(dict.fromkeys(nominal, pl.String))
    typed = {column.name: stored[column.name] for column in frame if column.dtype == pl.String}
    return Table(
        trim_columns(frame, ["", *missing]), nominal=nominal, typed=typed, stored_names=names
    )


def as_stored(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Return `Table.stored_names` for columns with these names in the file."""
    return dict(zip(distinct_names(names), zip(names), strict=True))


def numbers_as_text(table: Table) -> list[str]:
    """Name the numeric columns that were saved as text, as pandas does after one stray word."""
    distinct = (table.frame[name].unique() for name in table.typed if name not in table.nominal)
    varied = (values for values in distinct if len(values) > FEW_VALUES)
    return [
        values.name for values in varied if 2 * values.str.contains(DECIMAL).sum() > len(values)
    ]
