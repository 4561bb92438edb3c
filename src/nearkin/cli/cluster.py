"""`--scheduler`: a Parquet folder or glob that stays on a Dask cluster."""

import io
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import polars as pl
from distributed import Client, KilledWorker, LocalCluster
from pyarrow import ArrowException

from nearkin.cli.reading import SpreadOptions
from nearkin.cli.source import Source, one_spelling, sort_columns
from nearkin.data.features import is_key
from nearkin.data.metric import Mask
from nearkin.distributed.cluster import Cluster
from nearkin.distributed.partitions import Partitions
from nearkin.errors import InputError
from nearkin.tables.names import counted, quoted, tidy
from nearkin.tables.numbers import whole_if_possible
from nearkin.tables.options import ReadOptions
from nearkin.tables.parquet import read_parquet
from nearkin.tables.text import trimmed

_HEAD_ROWS, _HEAD_CELLS = 100_000, 5_000_000
_CONNECT_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Spread:
    """What a `Source` is to a file, for a table on a cluster.

    Attributes:
        head: The first rows, on which the columns' roles were settled.
        frame: A Dask frame of every column, with the text that is in use tidied.
        parts: Its rows by position.
    """

    head: Source
    frame: Any
    parts: Partitions
    notices: tuple[str, ...]

    @property
    def X(self) -> Any:
        """The features and, if there is one, the label."""
        return self.frame[[*self.head.frame.columns, *filter(None, [self.y])]]

    @property
    def y(self) -> str | None:
        return None if self.head.label is None else self.head.label.name

    @property
    def nominal(self) -> tuple[str, ...]:
        return self.head.nominal

    def seed_rows(self, seeds: Iterable[str], what: str = "seed") -> list[int]:
        """Return the row of each of `seeds`, as `Source.seed_rows` does."""
        ids = self.head.ids
        if ids is None:
            return self.head.seed_rows(seeds, what, self.parts.rows)
        rows = []
        for seed in map(tidy, seeds):
            count, some = self.parts.search(partial(_has_id, ids.name, seed), 1)
            if count != 1:
                raise InputError(
                    f"The {what} {quoted(seed)} is the id of {counted(count, 'row')} in the "
                    f"column {quoted(ids.name)}. It must name exactly one."
                )
            rows.append(int(some[0]))
        return rows

    def only_columns(self, columns: Iterable[object]) -> Iterator[pl.DataFrame]:
        """Yield every row, with its id, the chosen `columns` and its label."""
        return self.parts.stream(partial(_columns, self.head.only_columns(columns).columns))


@contextmanager
def open_spread(options: SpreadOptions, need_label: bool, output: Path | None) -> Iterator[Spread]:
    """Connect to the scheduler, or start one on loopback, and open the table there."""
    _refuse_reading_options(options)
    frame = _open_parquet(options.file, output)
    with ExitStack() as stack:
        stack.enter_context(_connect(str(options.scheduler), stack))
        cluster = Cluster(1, True)
        stack.enter_context(cluster.working("Reading the table"))
        try:
            yield _spread(cluster, frame, options, need_label)
        except ArrowException as error:
            raise InputError(f"Cannot read {options.file}. {error}") from error
        except KilledWorker as error:
            raise InputError(
                "Workers keep dying on one task, most likely for lack of memory. Give them more, "
                "or save the table as more and smaller files."
            ) from error


def _connect(address: str, stack: ExitStack) -> Any:
    if address == "local":
        local = LocalCluster(
            host="127.0.0.1",
            threads_per_worker=1,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        return Client(stack.enter_context(local))
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {quoted(address)}. Give its address, such as "
            "tcp://127.0.0.1:8786, or `local` to start workers on this machine."
        ) from error


def _refuse_reading_options(options: SpreadOptions) -> None:
    for field in fields(ReadOptions):
        if getattr(options, field.name, None) not in (None, field.default, "parquet"):
            flag = field.name.replace("_", "-")
            raise InputError(f"--scheduler reads Parquet as it is stored, so leave out --{flag}.")


def _open_parquet(path: Path, output: Path | None) -> Any:
    if output is not None:
        target, table = output.resolve(), path.resolve()
        if target.is_relative_to(table) or target.match(table.as_posix()):
            raise InputError(f"{output} would become a part of the table. Write it elsewhere.")
    try:
        frame = dd.read_parquet(str(path.absolute()), index=False, dtype_backend="pyarrow")
    except (OSError, ValueError, ArrowException) as error:
        raise InputError(
            f"Cannot read {path}. --scheduler takes a Parquet file, folder or glob: "
            f"{quoted(str(error))}."
        ) from error
    if not len(frame.columns):
        raise InputError(f"Cannot read {path}. No Parquet file is there.")
    return frame


def _spread(cluster: Cluster, frame: Any, options: SpreadOptions, need_label: bool) -> Spread:
    parts = Partitions.of(cluster, frame)
    if not parts.rows:
        raise InputError(f"Cannot read {options.file}. It has no rows.")
    stored = parts.take(np.arange(min(parts.rows, _HEAD_ROWS, _HEAD_CELLS // len(frame.columns))))
    stored.write_parquet(content := io.BytesIO())
    table = read_parquet(content.getvalue(), ReadOptions(text=[*filter(None, [options.id])]))
    # Spellings are settled below, on the whole table.
    head = sort_columns(replace(table, notices=()), replace(options, case="keep"), need_label)
    stored.columns, frame = table.frame.columns, frame.copy()
    frame.columns = table.frame.columns
    notices = [
        f"Read {counted(parts.rows, 'row')} and {counted(stored.width, 'column')} from "
        f"{options.file}: Parquet, in {counted(len(parts.parts), 'partition')}.",
        *head.notices,
    ]
    spellings = {}
    for column in [*head.frame, *([] if head.label is None else [head.label])]:
        name, is_text = column.name, stored[column.name].dtype in (pl.String, pl.Categorical)
        if is_text and column.dtype != pl.String:
            raise InputError(f"Column {quoted(name)} holds numbers as text. Store them as numbers.")
        if is_text and not is_key(column.n_unique(), column.count(), len(column)):
            spellings[name] = _spellings(frame[name], options.case, notices)
    if changes := {name: words for name, words in spellings.items() if words}:
        frame = frame.astype(dict.fromkeys(changes, "string")).map_partitions(_respelled, changes)
    return Spread(head, frame, Partitions.of(cluster, frame), (*notices,))


def _spellings(column: Any, case: str | None, notices: list[str]) -> dict[str, str | None]:
    """Return the levels that reading a file would trim, make a gap or merge."""
    levels = pl.Series(column.name, column.dropna().unique().compute().tolist(), pl.String)
    tidied = levels.to_frame().select(trimmed(pl.first(), [""])).to_series()
    if case != "keep":
        tidied = one_spelling(tidied, case, notices)
    return {old: new for old, new in zip(levels, tidied, strict=True) if old != new}


def _respelled(part: Any, changes: dict[str, dict[str, str | None]]) -> Any:
    return part.assign(**{name: part[name].replace(words) for name, words in changes.items()})


def _has_id(name: str, wanted: str, frame: pl.DataFrame) -> Mask:
    ids = whole_if_possible(frame[name]).cast(pl.String).str.strip_chars()
    return ids.eq_missing(wanted).to_numpy()


def _columns(names: list[str], frame: pl.DataFrame) -> pl.DataFrame:
    return frame[names]
