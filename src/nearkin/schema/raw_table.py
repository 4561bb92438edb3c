"""Rows in memory as they came: an array, a frame or a file's table, behind one interface."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs
from nearkin.io.names import distinct_names, stored_index
from nearkin.io.table import Table, is_anndata
from nearkin.schema.columns import Name, is_missing, spell

if TYPE_CHECKING:
    import polars as pl

MOST_SPARSE_CELLS = 500_000_000
_PLAIN_NUMBERS = re.compile("Float(32|64)|U?Int(8|16|32|64)")
Vector = Any  # a 1-D NumPy array or a Narwhals series


@dataclass(frozen=True, eq=False)
class RawTable:
    """`native` is a 2-D array, a Narwhals frame or a dict of vectors.

    `derived` has the further columns that a schema has computed from those. `index` is that of a
    pandas frame.
    """

    native: Any
    own_names: list[Name]
    height: int
    table: Table | None = None
    index_columns: tuple[str, ...] = ()
    index: Any = None
    derived: Mapping[Name, Floats] = field(default_factory=dict)
    _texts: dict[Name, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> RawTable:
        if isinstance(X, RawTable):
            return X
        if is_anndata(X):
            from nearkin.io.read import read_table

            X = read_table(X)
        if isinstance(X, Table):
            return cls(_as_frame(X.frame), [*X.frame.columns], X.frame.height, X, X.index)
        if isinstance(X, Mapping):
            vectors = {name: vector_of(column, f"Column {name!r}") for name, column in X.items()}
            if len(heights := set(map(len, vectors.values()))) > 1:
                raise InputError(f"The columns differ in length: {sorted(heights)}.")
            return cls(vectors, list(vectors), max(heights, default=0))
        if hasattr(type(X), "collect") or hasattr(X, "columns"):
            frame = _as_frame(X)
            about = X.schema.pandas_metadata if hasattr(type(X), "column_names") else None
            names = [n.item() if isinstance(n, np.str_) else n for n in frame.columns]
            index = index_of(frame.to_native())
            return cls(frame, names, len(frame), None, stored_index(about), index)
        array = _as_array(X)
        if array.ndim != 2:
            shape = f" of shape {array.shape}" if array.ndim else ""
            raise InputError(
                f"X must be a table of rows and columns, not a {type(X).__name__}{shape}. "
                "Open a file with read_table, and give one column as shape (n, 1)."
            )
        return cls(array, list(range(array.shape[1])), len(array))

    @cached_property
    def names(self) -> list[Name]:
        """The table's own names, and then those of the `derived` columns."""
        return list(dict.fromkeys([*self.own_names, *self.derived]))

    def with_derived(self, derived: Mapping[Name, Floats]) -> RawTable:
        """The table with these derived columns in place of any others."""
        return replace(self, derived=derived, _texts={}) if derived or self.derived else self

    @property
    def is_selection(self) -> bool:
        """Whether the table has further columns, such as genes, that stay sparse until named."""
        return bool(self.table and self.table.spare)

    def including(self, names: Iterable[object]) -> RawTable:
        """The same rows, with those of the further columns that are among `names`."""
        table = self.table and self.table.including(names)
        return self if table is self.table else RawTable.of(table)

    def further_columns(
        self, groups: Sequence[Rows], share: float
    ) -> tuple[list[str], list[Any], int]:
        """The further columns that are not 0 in this share of some group's rows.

        Returns their names, each group's values in them, and the number of all further columns.
        """
        if not (self.table and (sparse := self.table.spare)):
            return [], [np.empty((len(rows), 0)) for rows in groups], 0
        return *sparse.common_in(groups, share), len(sparse.positions)

    @property
    def is_array(self) -> bool:
        return isinstance(self.native, np.ndarray)

    @property
    def is_numbers(self) -> bool:
        """Whether it is an array of plain numbers."""
        return self.is_array and self.native.dtype.kind in "fiub" and not self.derived

    def column(self, name: Name) -> Vector:
        if name in self.derived:
            return self.derived[name]
        if isinstance(self.native, dict):
            return self.native[name]
        return self.native[:, name] if self.is_array else _as_vector(self.native.get_column(name))

    def plain_numbers(self, name: Name) -> np.ndarray | None:
        """A Polars column of integers or floats. Narwhals would cost more than its few rows."""
        if name in self.derived or not self._is_polars:
            return self.derived.get(name)
        column = self.native.to_native().get_column(name)
        return column.to_numpy() if _PLAIN_NUMBERS.fullmatch(type(column.dtype).__name__) else None

    @cached_property
    def _is_polars(self) -> bool:
        return hasattr(self.native, "implementation") and self.native.implementation.is_polars()

    def typed(self, name: Name, with_missing: bool = False) -> Vector | None:
        """A file's own text for a column, if its values may not spell it."""
        if self.table is None or not isinstance(name, str) or name in self.derived:
            return None
        column = self.table.frame[name]
        may_differ = column.dtype.is_float() or (with_missing and column.has_nulls())
        if not (may_differ or name in self.table.typed):
            return None
        text = vector_of(self.table.as_typed([name])[0], name)
        return text if str(text.dtype) == "String" else None

    def as_they_came(self, names: Sequence[Name]) -> list[pl.Series]:
        """Columns for writing, under names that are text."""
        check_polars_runs()
        if self.table is not None:
            own = iter(self.table.as_typed([str(n) for n in names if n not in self.derived]))
            return [
                _to_polars(self.derived[n]).alias(str(n)) if n in self.derived else next(own)
                for n in names
            ]
        titles = distinct_names([str(name) for name in names])
        return [_to_polars(self.column(n)).alias(t) for n, t in zip(names, titles, strict=True)]

    def texts(self, name: Name) -> pl.DataFrame:
        """A column as trimmed text, in which an id can be looked up."""
        if name in self._texts:
            return self._texts[name]
        import polars as pl

        from nearkin.io.parsing.numbers import whole_if_possible
        from nearkin.io.parsing.text_table import trimmed

        [column] = self.as_they_came([name])
        if column.dtype in (pl.List, pl.Array, pl.Duration):  # Polars cannot cast these to text.
            cells = [None if cell is None else spell(cell) for cell in column.to_list()]
            column = pl.Series(cells, dtype=pl.String)
        text = whole_if_possible(column).cast(pl.String).to_frame("text")
        return self._texts.setdefault(name, text.select(trimmed(pl.first(), [""])))


def vector_of(column: Any, what: str) -> Vector:
    """One value for each row, from a list, an array or a series."""
    if hasattr(column, "to_numpy") and len(getattr(column, "shape", [0])) == 1:
        import narwhals as nw

        series = nw.from_native(column, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _as_vector(series)
    array = _as_array(column)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{what} must hold one value per row, but its shape is {array.shape}.")
    return array.ravel()


def index_of(thing: Any) -> Any:
    """The index of a pandas frame or series, or else None."""
    return thing.index if hasattr(type(thing), "iloc") else None


def check_order(index: Any, given: Any, what: str) -> None:
    """Refuse a pandas series that has the rows of a table with this `index` in another order."""
    other = index_of(given)
    if index is None or other is None or len(index) != len(other) or index.equals(other):
        return
    if index.isin(other).all() and other.isin(index).all():
        raise InputError(
            f"The index of {what} has the rows of X in another order. Line it up with "
            ".loc[X.index], or give .to_numpy() to go by position."
        )


def check_walkable(X: Any) -> None:
    """Refuse, before NumPy tries, an object that can be indexed but is no table."""
    is_table = is_anndata(X) or any(hasattr(X, way) for way in ("columns", "toarray"))
    if hasattr(X, "__getitem__") and not (is_table or isinstance(X, Mapping) or _is_array_like(X)):
        raise InputError(f"X must be a table of rows and columns, not a {type(X).__name__}.")


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        if X.shape[0] * X.shape[1] > MOST_SPARSE_CELLS:
            raise InputError(
                f"A sparse table of {X.shape[0]:,} × {X.shape[1]:,} is past the limit of "
                f"{MOST_SPARSE_CELLS:,} cells. Keep fewer rows or columns."
            )
        X = X.toarray()
    if not _is_array_like(X):  # NumPy would walk it item by item, perhaps without end.
        return np.array(None)
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.array(np.nan if X.dtype == float else None), X)
    # NumPy would spell the numbers and missing values in a list that has some text.
    return np.asarray(X, object if isinstance(X, list | tuple) else None)


def _is_array_like(X: Any) -> bool:
    if isinstance(X, Sequence):
        first = next(iter(X), None)
        is_cell = isinstance(first, str | bytes | Mapping) or not hasattr(first, "__getitem__")
        return is_cell or (first is not X and _is_array_like(first))
    return any(hasattr(X, way) for way in ("__array__", "__array_interface__"))


def _as_frame(X: Any) -> Any:
    import narwhals as nw

    try:
        frame = nw.from_native(X)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(f"This {type(X).__name__} cannot be used as a table: {error}") from error
    if not isinstance(frame, nw.LazyFrame):
        return frame
    if frame.implementation.is_polars():
        check_polars_runs()
    return frame.collect()


def arrow_type(series: Any) -> Any:
    """The type of a series that Arrow holds, by itself or for pandas; or else None."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        return native.type
    return getattr(native.dtype, "pyarrow_dtype", None)


def _as_vector(series: Any) -> Vector:
    """A Narwhals series in a form that every function takes.

    Narwhals would take a column of Python objects for whatever its first cells are. Most of Arrow's
    functions take neither views nor runs, and older ones no unsigned codes.
    """
    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), np.dtype) and native.dtype.kind == "O":
        return native.to_numpy()
    if (kind := arrow_type(series)) is None:
        return series
    import narwhals as nw
    import pyarrow as pa
    from pyarrow.compute import run_end_decode

    is_arrow = series.implementation.is_pyarrow()
    cells = native if is_arrow else native.array.__arrow_array__()
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    if kind in views:
        cells = cells.cast(views[kind])
    elif pa.types.is_run_end_encoded(kind):
        cells = run_end_decode(cells)
    elif is_arrow and pa.types.is_dictionary(kind):
        cells = cells.cast(pa.dictionary(pa.int64(), kind.value_type, kind.ordered))
    else:
        return series
    return nw.from_native(cells, series_only=True)


def _to_polars(column: Vector) -> pl.Series:
    import polars as pl

    if isinstance(column, np.ndarray) and column.dtype.kind in "biufUMm":
        return pl.Series(column, nan_to_null=True)
    if not isinstance(column, np.ndarray):
        with suppress(ImportError):  # pandas needs Arrow for all but plain numbers.
            return pl.Series(column.to_polars())
    cells = [None if is_missing(cell) else cell for cell in column]
    if len({type(cell) for cell in cells if cell is not None}) == 1:
        series = pl.Series(cells, strict=False)
        if series.dtype != pl.Object and series.null_count() == cells.count(None):
            return series
    return pl.Series([None if cell is None else spell(cell) for cell in cells], dtype=pl.String)
