"""Read a Parquet file, folder or glob on a cluster, giving the same cells as a local read."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import polars as pl
from distributed import Client, KilledWorker, LocalCluster
from pyarrow import ArrowException

from nearkin.distributed.table import DaskTable
from nearkin.errors import InputError
from nearkin.io.formats.parquet import as_stored, numbers_as_text, stored_table
from nearkin.io.names import counted, quoted, tidy
from nearkin.io.options import ReadOptions
from nearkin.schema.raw_table import RawTable

_HEAD_ROWS = 10_000
_CONNECT_SECONDS = 10


@contextmanager
def opened(
    path: Path, options: ReadOptions, scheduler: str | None
) -> Iterator[tuple[DaskTable, str]]:
    """Connect to any scheduler, or start one on loopback. Yield the table and a notice about it."""
    given = replace(options, format=None) if options.format == "parquet" else options
    given.check_honoured(["case"], "--scheduler, which reads Parquet as it is stored")
    frame, index, names = _open_parquet(path)
    with ExitStack() as stack:
        if scheduler is not None:
            stack.enter_context(_connect(scheduler, stack))
        try:
            first = frame.partitions[0].map_partitions(lambda part: part.head(_HEAD_ROWS)).compute()
            head = stored_table(pl.from_pandas(first))
            doubts = {
                name: f"Column {quoted(name)} holds numbers as text. Store them as numbers."
                for name in numbers_as_text(head)
            }
            notice = (
                f"Read {counted(len(frame), 'row')} and {counted(head.frame.width, 'column')} from "
                f"{path}: Parquet, in {counted(frame.npartitions, 'partition')}."
            )
            head = replace(
                head,
                index=index,
                doubts=doubts,
                options=options,
                notices=(notice,),
                stored_names=names,
            )
            yield DaskTable(frame, RawTable.of(head), _cells_of), notice
        except ArrowException as error:
            raise InputError(f"Cannot read {path}. {error}") from error
        except KilledWorker as error:
            raise InputError(
                "Workers keep dying on one task, most likely for lack of memory. Give them more, "
                "or save the table as more and smaller files."
            ) from error


def _connect(address: str, stack: ExitStack) -> Any:
    if address == "local":
        # Any local user can reach loopback, so use TLS with one-off keys and serve no web pages.
        no_pages = {f"distributed.{who}.http.routes": () for who in ("scheduler", "worker")}
        stack.enter_context(dask.config.set(no_pages))
        local = LocalCluster(
            security=True,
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


def _open_parquet(path: Path) -> tuple[Any, tuple[str, ...], dict[str, tuple[str, ...]]]:
    """Return a Dask frame of every stored column, those that are an index, and their names."""
    try:
        frame = dd.read_parquet(str(path.absolute()), index=False, dtype_backend="pyarrow")
        beside_index = dd.read_parquet(str(path.absolute())).columns
    except (OSError, ValueError, ArrowException) as error:
        raise InputError(
            f"Cannot read {path}. --scheduler takes a Parquet file, folder or glob: "
            f"{quoted(str(error))}."
        ) from error
    if not len(frame.columns):
        raise InputError(f"Cannot read {path}. No Parquet file is there.")
    index = tuple(tidy(str(name)) for name in frame.columns if name not in beside_index)
    names = as_stored([str(name) for name in frame.columns])
    frame.columns = list(names)
    return frame, index, names


def _cells_of(part: Any) -> RawTable:
    return RawTable.of(stored_table(pl.from_pandas(part)))
