"""Read a table from a file, in whichever format it is."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs
from nearkin.io.names import counted, quoted
from nearkin.io.options import Format, ReadOptions
from nearkin.io.parsing.text_table import trimmed
from nearkin.io.registry import FORMATS, find_reader, honoured_options
from nearkin.io.table import Table, is_anndata


def read_table(path: Any, **options: Any) -> Table:
    r"""Read a table or a log, inferring its format, its layout and the types of its columns.

    Every option is a keyword that overrides one inference. An option that the file's format has
    no use for is refused.

    Parameters
    ----------
    path : str, path or AnnData
        A file, which may be compressed with gzip, bzip2 or xz; ``"-"`` for standard input; a folder
        of Parquet files or of a 10x matrix; or an ``AnnData`` object.
    format : str, optional
        One of "csv", "parquet", "feather", "excel", "arff", "keel", "orange", "mat", "libsvm",
        "npy", "jsonl", "json", "zeek", "w3c", "log", "fcs", "h5" and "mtx".
    encoding : str, optional
        The encoding of text that is not UTF-8, such as "cp1252".
    delimiter : str, optional
        One ASCII character, "tab", or "space" for any run of spaces.
    header : bool, optional
        Whether the first row holds the column names. Without one, they are "0", "1", and so on.
    skip : int, optional
        The number of lines above the table. By default, titles and comments are skipped.
    skip_below : int, default 0
        The number of rows to skip below the header, such as a row of units.
    skip_footer : int, optional
        The number of rows to skip at the end. A last row of totals is refused unless this is given.
    sheet : str, optional
        The Excel sheet, MATLAB variable or FCS data set. For single-cell data it is "X", "raw", a
        layer or an embedding.
    decimal : {"point", "comma"}, optional
        The decimal mark, for cells such as 1,234.
    dates : {"day-first", "month-first"}, optional
        The order of day and month, for cells such as 01/02/2024.
    missing : list of str, optional
        More words or numbers that stand for a missing value, besides the usual ones such as NA.
    not_missing : list of str, optional
        Those of the usual words that are real values in this file.
    text : list of str, optional
        The columns to keep as text, even if they look like numbers or dates.
    case : {"merge", "keep"}, optional
        Whether categories such as Yes and yes are one or two.
    as_stored : bool, default False
        Whether to leave gene counts unnormalised and FCS events uncompensated.
    pattern : str, optional
        Reads the file as a log, and makes a column of each named group of this regular expression.
        "access" is for a web server's access log, and "syslog" for the system log.

    Returns
    -------
    Table
        The columns, with what the file declares about them. It can be passed as ``X`` to any job.
        An ambiguous column stays text and is listed in ``doubts``.

    Raises
    ------
    InputError
        If the file cannot be read. The message gives the line, where there is one.

    See Also
    --------
    describe : Show how each column of a table would be used.

    Examples
    --------
    >>> import nearkin
    >>> import pathlib, tempfile
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "sales.csv")
    >>> _ = path.write_text("Sales by shop\n\nshop;price\nweb;1,50\nstore;?\nfair;-999\n")
    >>> nearkin.read_table(path).frame.rows()
    [('web', 1.5), ('store', None), ('fair', -999.0)]
    >>> nearkin.read_table(path, missing=["-999"]).frame["price"].to_list()
    [1.5, None, None]
    >>> folder.cleanup()
    """
    if is_anndata(path):
        return _read_anndata(path, ReadOptions(**options))
    return read_with(Path(path), ReadOptions(**options))


def read_with(path: Path, options: ReadOptions, strict: bool = True) -> Table:
    """Read as `read_table` does. Unless `strict`, options that do not apply are ignored."""
    check_polars_runs()
    name = "standard input" if str(path) == "-" else str(path)
    try:
        kind, read = find_reader(path, options)
        if strict:
            options.check_honoured(honoured_options(kind, options), f"{kind} files")
        table = _run_reader(kind, read)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}. {error.strerror}.") from error
    except MemoryError as error:
        advice = "It does not fit in memory. Save fewer rows or columns."
        raise InputError(f"Cannot read {name}. {advice}") from error
    return _finish(replace(table, path=path.absolute(), format=kind), Path(name).name, options)


def _read_anndata(cells: Any, options: ReadOptions) -> Table:
    from nearkin.io.single_cell.ann_data import annotated_table

    check_polars_runs()
    options.check_honoured(honoured_options("h5", options), "AnnData")
    try:
        return _finish(annotated_table(cells, options), "memory", options)
    except InputError as error:
        raise InputError(f"Cannot read this AnnData. {error}") from error


def _run_reader(kind: Format, read: Callable[[], Table]) -> Table:
    try:
        table = read()
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:
        # Libraries raise all sorts on damaged files, even Rust panics, which are not Exceptions.
        if FORMATS[kind].own_parser:
            raise
        raise InputError(f"It is damaged or not {kind} data: {quoted(str(error))}.") from error
    if table.frame.is_empty():
        raise InputError("It has no rows.")
    return table


def _finish(table: Table, name: str, options: ReadOptions) -> Table:
    """Apply `options.missing`, and turn the reader's notes into the table's notices."""
    frame = _null_missing_values(table.frame, options) if options.missing else table.frame
    changed = {c.name: c for c in table.frame if c.null_count() != frame[c.name].null_count()}
    notices = (_summary(frame, name, table), *table.changes, *table.doubts.values())
    typed = {**changed, **table.typed}
    return replace(table, frame=frame, typed=typed, notices=notices, options=options)


def _null_missing_values(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Apply `missing` by value too, so that -999 covers -999.0 and binary formats."""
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
    missing = sum(column.null_count() for column in frame)
    details = [*table.notices]
    if table.label is not None:
        details.append(f"its label is {quoted(table.label)}")
    return (
        f"Read {counted(frame.height, 'row')} and {counted(frame.width, 'column')} ({found}) "
        f"with {counted(missing, 'gap')} from {name}: {'; '.join(details)}."
    )
