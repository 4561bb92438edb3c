"""The table that a command works on, with its columns sorted by role."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.cli.reading import SourceOptions
from nearkin.errors import InputError
from nearkin.tables.names import find_column, listed, quoted, tidy
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table
from nearkin.tables.write import check_output, check_table_name

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt
    import polars as pl


@dataclass(frozen=True, eq=False)
class Source:
    """A table split into the parts that a command needs.

    Attributes:
        path: The file, as given.
        table: Everything that was read.
        frame: The features: no label, id, ignored column or row counter.
        label: The label column, if one was named or declared.
        ids: The id column as text, if one was named.
        nominal: The columns of `frame` that were named or declared nominal.
        notices: What was read and what was left out.
    """

    path: Path
    table: Table
    frame: pl.DataFrame
    label: pl.Series | None
    ids: pl.Series | None
    nominal: tuple[str, ...]
    notices: tuple[str, ...]

    @property
    def X(self) -> pl.DataFrame:
        return self.frame

    @property
    def y(self) -> pl.Series | None:
        return self.label

    @property
    def head(self) -> Source:
        """The rows that are in memory: here all, but on a cluster only the first."""
        return self

    def seed_rows(self, seeds: Iterable[str], what: str = "seed", height: int = 0) -> list[int]:
        """Return the row of each of `seeds`, which messages call `what`.

        They are ids if there is an id column, and otherwise 0-based rows of this table or of
        a larger one of `height` rows.
        """
        return [self._seed_row(tidy(seed), what, (height or len(self.frame)) - 1) for seed in seeds]

    def rows(self, rows: Sequence[int] | npt.NDArray[np.integer[Any]]) -> pl.DataFrame:
        """Return every column of `rows`, in that order, with ids and codes as they were typed."""
        return self.table.frame.with_columns(*self.table.typed.values())[rows, :]

    def only_columns(self, columns: Iterable[object]) -> pl.DataFrame:
        """Return every row, with its id, the chosen `columns` and its label."""
        ids, label = ([] if part is None else [part.name] for part in (self.ids, self.label))
        names = list(dict.fromkeys([*ids, *map(str, columns), *label]))
        return self.rows(range(self.frame.height))[names]

    def _seed_row(self, seed: str, what: str, last: int) -> int:
        if self.ids is None:
            if seed.isdecimal() and len(seed) < 20 and int(seed) <= last:
                return int(seed)
            raise InputError(
                f"The {what} {quoted(seed)} is not a row: rows run from 0 to {last}. "
                "To give an id instead, name its column with --id."
            )
        rows: list[int] = (self.ids == seed).arg_true().to_list()
        if not rows:
            raise InputError(
                f"The {what} {quoted(seed)} is not in the id column {quoted(self.ids.name)}, whose "
                f"ids look like {listed(self.ids.drop_nulls().head(3).to_list())}."
            )
        if len(rows) > 1:
            raise InputError(
                f"The {what} {quoted(seed)} is the id of {len(rows):,} rows, first {rows[0]} and "
                f"{rows[1]}. Leave out --id and give the row."
            )
        return rows[0]


def load(
    options: SourceOptions,
    *,
    need_label: bool = False,
    output: Path | None = None,
    also_writes: Iterable[Path | None] = (),
) -> Source:
    """Check the outputs, read the file and sort its columns by role.

    Args:
        options: What the user asked for.
        need_label: Whether to refuse a table without a label.
        output: The CSV or Parquet file that the command will write, if any.
        also_writes: Its other outputs, such as a report.
    """
    from nearkin.tables.read import read_table

    check_outputs(options.file, output, also_writes)
    names = [field.name for field in dataclasses.fields(ReadOptions) if field.name != "text"]
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    table = read_table(options.file, text=[] if options.id is None else [options.id], **given)
    return sort_columns(table, options, need_label)


def check_outputs(file: Path, output: Path | None, also_writes: Iterable[Path | None]) -> None:
    """Refuse outputs that cannot be written, or that are the input `file` or one another."""
    taken = [Path("/dev/stdin") if str(file) == "-" else file]
    for path in filter(None, (output, *also_writes)):
        check_output(path, taken)
        taken.append(path)
    if output is not None:
        check_table_name(output)


def sort_columns(table: Table, options: SourceOptions, need_label: bool) -> Source:
    """Split `table` into features, label and ids."""
    import polars as pl

    from nearkin.data.features import is_key
    from nearkin.tables.numbers import whole_if_possible

    columns = table.frame.columns
    label = table.label if options.label is None else find_column(options.label, columns)
    if need_label and label is None:
        raise InputError(
            f"Name the column of classes with --label. The columns are {listed(columns, 12)}."
        )
    key = None if options.id is None else find_column(options.id, columns)
    ignore, nominal, keep = (
        [find_column(name, columns) for name in wanted or ()]
        for wanted in (options.ignore, options.nominal, options.keep)
    )
    if options.label is None and not need_label and label in (*ignore, *nominal, *keep):
        label = None
    features, notices = _features(table, {label, key, *ignore}, {*nominal, *keep})
    levels = {*nominal, *table.nominal}
    for name, doubt in table.doubts.items():
        if name in features and name not in levels:
            raise InputError(doubt)

    def settled(name: str, is_nominal: bool) -> pl.Series:
        column = table.frame[name]
        column = table.typed.get(name, column) if is_nominal else column
        if column.dtype != pl.String or options.case == "keep":
            return column
        if not is_nominal and is_key(column.n_unique(), column.count(), len(column)):
            return column  # It will be left out, so its spelling does not matter.
        return one_spelling(column, options.case, notices)

    return Source(
        path=options.file,
        table=table,
        frame=pl.DataFrame([settled(name, name in levels) for name in features]),
        label=None if label is None else settled(label, True),
        ids=None if key is None else whole_if_possible(table.frame[key]).cast(pl.String),
        nominal=tuple(name for name in features if name in levels),
        notices=(*notices,),
    )


def _features(
    table: Table, unwanted: set[str | None], keep: set[str]
) -> tuple[list[str], list[str]]:
    """Return the feature columns, and notices on what was read and what was left out."""
    from nearkin.tables.roles import counts_rows

    reasons = dict.fromkeys(table.ignore, "the file says so")
    if table.label is not None:
        reasons[table.label] = "the file's own label"
    reasons |= {column.name: "a row counter" for column in table.frame if counts_rows(column)}
    reasons = {name: why for name, why in reasons.items() if name not in unwanted | keep}
    features = [
        name for name in table.frame.columns if name not in unwanted and name not in reasons
    ]
    notices = [notice for notice in table.notices if notice not in table.doubts.values()]
    if reasons:
        left_out = ", ".join(
            f"{listed([name for name in reasons if reasons[name] == why])} ({why})"
            for why in dict.fromkeys(reasons.values())
        )
        notices.append(f"Left out {left_out}; --keep brings a column back.")
    if not features:
        raise InputError(f"No column is left to use. {' '.join(notices)}")
    return features, notices


def one_spelling(column: pl.Series, case: str | None, notices: list[str]) -> pl.Series:
    """Return `column` with levels such as Yes and yes settled as `case` says."""
    from nearkin.tables.roles import merge_spellings, rival_spellings

    groups = rival_spellings(column)
    if not groups:
        return column
    rivals = "; ".join(" and ".join(map(quoted, group[:4])) for group in groups[:3])
    if case is None:
        raise InputError(
            f"Column {quoted(column.name)} has levels that differ only in letter case or a like "
            f"detail: {rivals}. Use --case merge if they are the same, --case keep if not."
        )
    notices.append(f"Merged spellings in {quoted(column.name)}: {rivals}.")
    return merge_spellings(column, groups)
