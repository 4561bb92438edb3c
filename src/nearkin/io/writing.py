"""Write output files atomically: whole or not at all."""

from __future__ import annotations

import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs

if TYPE_CHECKING:
    import polars as pl

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# Signs alone, and numbers as files spell them: -1,5, -$3, -4 kg, -inf.
HARMLESS = (
    r"^ *([+-]+|[+-]\p{Sc}?[.,]?[0-9][0-9.,' ]*([eE][+-]?[0-9]+)?(%|\p{Sc}|°?\p{L}{0,3})"
    r"|[+-](?i:inf(inity)?)) *$"
)
REVIEW_FORMAT = "nearkin-review"
_OPENING_BYTES = 64


def check_output(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work, an output that is not writable or that holds a saved review."""
    check_writable(path, inputs)
    with _os_errors_explained(Path(path)):
        _refuse_review(Path(path))


def check_writable(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a `path` that cannot be written, or that would change `inputs` under any name."""
    path = Path(path)
    with _os_errors_explained(path):
        if any(_same_file(path, Path(other)) for other in inputs):
            raise InputError(f"{path} is also an input or another output. Choose another name.")
        if any(_would_join(path, Path(other)) for other in inputs):
            raise InputError(f"{path} would become a part of the table. Write it elsewhere.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
        if not _is_stream(path):
            probe = _temporary_beside(path)
            probe.touch(exist_ok=False)
            probe.unlink()


def check_table_name(path: str | Path) -> None:
    """Refuse a `path` whose ending promises a format that `write_frame` does not write."""
    if Path(path).suffix.lower() not in ("", *TABLE_SUFFIXES):
        raise InputError(f"Cannot write rows to {path}. End its name in .csv, .tsv or .parquet.")


def is_for_text(path: str | Path) -> bool:
    """Tell whether `write_frame` would write `path` as delimited text."""
    return Path(path).suffix.lower() != ".parquet"


def write_frame(parts: pl.DataFrame | Iterator[pl.DataFrame], path: str | Path) -> None:
    """Write a table as Parquet, TSV or CSV, going by the ending of `path`.

    The rows come whole or in `parts`, which are not all in memory at once. In CSV and TSV, text
    that a spreadsheet would run as a formula gets a leading apostrophe, against CSV injection.
    """
    import polars as pl

    check_table_name(path)
    check_polars_runs()
    parts = parts if isinstance(parts, Iterator) else iter([parts])
    first, separator = next(parts), "\t" if Path(path).suffix.lower() == ".tsv" else ","
    with _open_atomically(Path(path)) as file:
        if is_for_text(path):
            header = pl.DataFrame([first.columns], orient="row")  # Names may be formulas too.
            for part in chain([header, first], parts):
                cells = pl.DataFrame([_csv_column(column) for column in part])
                cells.write_csv(content := io.BytesIO(), include_header=False, separator=separator)
                file.write(content.getbuffer())
        elif (second := next(parts, None)) is None:
            first.write_parquet(content := io.BytesIO())
            file.write(content.getbuffer())
        else:
            from pyarrow.parquet import ParquetWriter  # Only a cluster has parts, and it has Arrow.

            with ParquetWriter(file, first.to_arrow().schema) as writer:
                for part in chain([first, second], parts):
                    writer.write_table(part.to_arrow().cast(writer.schema))


def write_text(text: str, path: str | Path) -> None:
    """Write `text` to `path` as UTF-8."""
    with _open_atomically(Path(path)) as file:
        file.write(text.encode(errors="backslashreplace"))


def _csv_column(column: pl.Series) -> pl.Series:
    import polars as pl

    if column.dtype in (pl.Time, pl.Datetime):  # Polars would pad every fraction with zeros.
        zone = "%z" if getattr(column.dtype, "time_zone", None) else ""
        return column.dt.to_string("%T%.f" if column.dtype == pl.Time else f"%FT%T%.f{zone}")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells, dtype=pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String).replace("", None)  # or it would be quoted
    risky = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


@contextmanager
def _open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete. A stream is opened as is."""
    with _os_errors_explained(path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        _refuse_review(path)
        temporary = _temporary_beside(path)
        try:
            with temporary.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())  # Some disks only admit here that they are full.
            temporary.replace(os.path.realpath(path))
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _os_errors_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"Cannot write {path}: its folder does not exist.") from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def holds_review(content: bytes) -> bool:
    """Tell whether a file that opens with `content` is a saved review."""
    return f'{{"format":"{REVIEW_FORMAT}"'.encode() in content[:_OPENING_BYTES].replace(b" ", b"")


def is_saved_review(path: Path) -> bool:
    """Tell whether `path` is a file that holds a saved review."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return holds_review(file.read(_OPENING_BYTES))


def _refuse_review(path: Path) -> None:
    if is_saved_review(path):
        raise InputError(f"{path} holds a saved review. Choose another name.")


def _temporary_beside(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".nearkin-{secrets.token_hex(6)}.part")


def _is_stream(path: Path) -> bool:
    """Tell pipes and devices, which must be written to and never replaced."""
    return path.exists() and not path.is_file()


def _would_join(path: Path, table: Path) -> bool:
    """Tell an output that a folder's reader, or a glob's, would take for one of its files."""
    path, table = path.resolve(), table.resolve()
    is_inside = path.is_relative_to(table) and path.suffix.lower() in ("", *TABLE_SUFFIXES)
    return is_inside or (not table.exists() and path.match(table.as_posix()))


def _same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.is_file() and path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)
