"""Read a table from a file, in whichever format it is."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from nearkin.errors import InputError
from nearkin.tables.arff import read_arff
from nearkin.tables.arrays import read_libsvm, read_mat, read_npy
from nearkin.tables.content import as_utf8, file_bytes
from nearkin.tables.delimited import read_delimited
from nearkin.tables.excel import read_excel
from nearkin.tables.json_lines import read_json_lines
from nearkin.tables.lines import is_log, read_log
from nearkin.tables.names import counted, quoted
from nearkin.tables.options import HONOURED, Format, ReadOptions
from nearkin.tables.orange import is_orange, read_orange
from nearkin.tables.parquet import read_parquet
from nearkin.tables.table import Table
from nearkin.tables.text import trimmed
from nearkin.tables.write import holds_review
from nearkin.tables.zeek import read_zeek

READERS: dict[Format | None, Callable[[bytes, ReadOptions], Table]] = {
    "csv": read_delimited,
    "arff": read_arff,
    "keel": read_arff,
    "orange": read_orange,
    "libsvm": read_libsvm,
    "parquet": read_parquet,
    "excel": read_excel,
    "mat": read_mat,
    "npy": read_npy,
    "jsonl": read_json_lines,
    "zeek": read_zeek,
    "log": read_log,
}
OWN_PARSERS = ("csv", "arff", "keel", "orange", "zeek")
BINARY: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "npy": rb"\x93NUMPY",
}
TEXT: dict[Format, bytes] = {
    "jsonl": rb'\s*+\{\s*+"[^\n]*\}\s+\{',
    "zeek": rb"#separator \S+\s",
    "arff": rb"(?i)(\s|%[^\r\n]*+)*+@(relation|attribute)\s",
    "libsvm": rb"(\s|#[^\r\n]*+|[-+.\d]++[ \t]*+[\r\n])*+"
    rb"[-+.,\deE]++([ \t]++(qid|[1-9]\d*+|0):[-+.\deE]++)++[ \t]*+([\r\n#]|$)",
}
NOT_TABLES = {
    "a Python pickle, which is never loaded": rb"\x80[\x02-\x05]",
    "JSON, and not one object to a line": rb'\s*(\[\s*)?\{\s*"|\s*\[\s*\[',
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml|table)",
    "a PDF": rb"%PDF-",
}
JSON_LINES = {".jsonl", ".ndjson"}
HEAD = 1 << 20
Key = TypeVar("Key")


def read_table(path: str | Path, **options: Any) -> Table:
    """Read a table or a log, in whichever of the formats below it is.

    Args:
        path: The file, which may be compressed, or "-" for standard input.
        **options: Overrides for what is otherwise worked out from the file.
            `format`: csv, parquet, excel, arff, keel, orange, mat, libsvm, npy, jsonl, zeek or log.
            `encoding`: of text that is not UTF-8.
            `delimiter`: a character, "tab" or "space".
            `header`: whether a row of names comes first.
            `skip`, `skip_below`, `skip_footer`: how many lines above the table, rows below the
            header and rows at the end to leave out.
            `sheet`: the Excel sheet or MATLAB variable.
            `decimal`: "point" or "comma", for cells such as 1,234.
            `dates`: "day-first" or "month-first", for cells such as 01/02/2024.
            `missing`, `not_missing`: words that do, and do not, stand for a gap.
            `text`: columns to keep as typed.
            `case`: "merge" or "keep", for levels such as Yes and yes.

    Raises:
        InputError: If the file cannot be read. The message gives the line, where there is one.
    """
    return read_with(Path(path), ReadOptions(**options))


def read_with(path: Path, options: ReadOptions, strict: bool = True) -> Table:
    """`read_table`. Unless `strict`, options that the format has no use for are passed over."""
    name = "standard input" if str(path) == "-" else str(path)
    try:
        table = _parse(file_bytes(path), path, options, strict)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}. {error.strerror}.") from error
    except MemoryError as error:
        advice = "It does not fit in memory. Save fewer rows or columns."
        raise InputError(f"Cannot read {name}. {advice}") from error
    frame = _with_gaps(table.frame, options)
    changed = {c.name: c for c in table.frame if c.null_count() != frame[c.name].null_count()}
    notices = (_summary(frame, Path(name).name, table), *table.doubts.values())
    typed = {**changed, **table.typed}
    return dataclasses.replace(
        table, frame=frame, typed=typed, notices=notices, path=path.absolute(), options=options
    )


def _parse(data: bytes, path: Path, options: ReadOptions, strict: bool) -> Table:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    kind = options.format or _matching(BINARY, data)
    if kind is None:
        if holds_review(data):
            raise InputError("It is a saved review, not a table.")
        is_lines = JSON_LINES.intersection(suffixes) or _matching(TEXT, data) == "jsonl"
        if not is_lines and (what := _matching(NOT_TABLES, data)):
            raise InputError(f"It is {what}. Save the table as CSV or Parquet.")
        kind = "mat" if ".mat" in suffixes and b"\0" in data[:4] else None  # Version 4.
    if kind not in BINARY:
        data = as_utf8(data, options.encoding)
        kind = kind or _matching(TEXT, data)
    kind = kind or _by_name_and_lines(data, suffixes, options)
    if strict:
        options.check_honoured(HONOURED[kind], f"{kind} files")
    try:
        table = READERS[kind](data, options)
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:
        # Libraries raise all sorts on damaged files, even panics, which are not Exceptions.
        if kind in OWN_PARSERS:
            raise
        raise InputError(f"It is damaged or not {kind} data: {quoted(str(error))}.") from error
    if table.frame.is_empty():
        raise InputError("It has no rows.")
    return table


def _by_name_and_lines(data: bytes, suffixes: list[str], options: ReadOptions) -> Format:
    if not JSON_LINES.isdisjoint(suffixes):
        return "jsonl"
    if ".tab" in suffixes and is_orange(data):
        return "orange"
    return "log" if is_log(data, suffixes, options) else "csv"


def _matching(patterns: dict[Key, bytes], data: bytes) -> Key | None:
    head = data[:HEAD]
    return next((key for key, pattern in patterns.items() if re.match(pattern, head)), None)


def _with_gaps(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Apply `missing` by value too, so that -999 covers -999.0 and binary formats."""
    if not options.missing:
        return frame
    codes = pl.Series(options.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    numbers = pl.selectors.numeric()
    return frame.with_columns(
        pl.when(~numbers.cast(pl.Float64).is_in(codes.to_list())).then(numbers),
        trimmed(pl.col(pl.String), options.missing),
    )


def _summary(frame: pl.DataFrame, name: str, table: Table) -> str:
    kinds = Counter(
        "numeric" if dtype.is_numeric() else "date" if dtype.is_temporal() else "nominal"
        for dtype in frame.dtypes
    )
    found = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    gaps = sum(column.null_count() for column in frame)
    details = [*table.notices]
    if table.label is not None:
        details.append(f"its label is {quoted(table.label)}")
    return (
        f"Read {counted(frame.height, 'row')} and {counted(frame.width, 'column')} ({found}) "
        f"with {counted(gaps, 'gap')} from {name}: {'; '.join(details)}."
    )
