"""A user's array or frame as one matrix of unscaled values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from nearkin.data.columns import Column, Name, encode
from nearkin.data.metric import Floats, Mask
from nearkin.errors import InputError
from nearkin.tables.table import Table

__all__ = ["Column", "ColumnRefs", "Features", "Name", "align", "gather"]

ColumnRefs = Name | Iterable[Name] | None
MOST_SPARSE_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Features:
    """The columns that distances are taken over. `values` is rows × columns, with NaN for gaps.

    `values` may be the caller's own array: never write to it.
    """

    values: Floats
    columns: tuple[Column, ...]
    notices: tuple[str, ...] = ()
    lows: Floats = field(init=False, repr=False)
    highs: Floats = field(init=False, repr=False)
    has_gaps: Mask = field(init=False, repr=False)

    def __post_init__(self) -> None:
        lows, highs = _down_columns(np.minimum, self.values), _down_columns(np.fmax, self.values)
        has_gaps = np.isnan(lows)
        if has_gaps.any():
            lows = _down_columns(np.fmin, self.values)
        if np.isinf(lows).any() or np.isinf(highs).any():
            refuse_infinities(self.values, self.columns)
        for name, value in {"lows": lows, "highs": highs, "has_gaps": has_gaps}.items():
            object.__setattr__(self, name, value)

    @property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @property
    def varies(self) -> Mask:
        """False for constant columns, which no job chooses."""
        varies: Mask = (self.lows < self.highs) | (self.has_gaps & ~np.isnan(self.lows))
        return varies

    def positions(self, refs: ColumnRefs) -> list[int]:
        """Where the named columns stand in `values`. An array's columns are named by position."""
        names = self.names
        by_position = all(isinstance(name, str) for name in names)
        return [names.index(name) for name in resolve(refs, names, by_position)]


def gather(X: Any, *, nominal: ColumnRefs = None, ignore: ColumnRefs = None) -> Features:
    """Encode `X`: an array, a pandas, Polars or Arrow table, a `Table` or a built `Index`.

    The label that a `Table` declares is left out, and so are text columns that look like keys.
    """
    ready = X if isinstance(X, Features) else getattr(X, "features", None)
    if isinstance(ready, Features):
        if listed(nominal) or listed(ignore):
            raise InputError("Give nominal= and ignore= when the Index is built, not afterwards.")
        return ready
    cells = cells_of(X)
    names = names_of(cells)
    as_nominal, left_out = set(resolve(nominal, names)), set(resolve(ignore, names))
    if isinstance(X, Table):
        as_nominal.update(X.nominal)
        left_out.update([*listed(X.label), *X.ignore])
        for doubted, doubt in X.doubts.items():
            if doubted not in left_out | as_nominal:
                raise InputError(doubt)
    if not len(cells):
        raise InputError("The table has no rows.")
    kept = [name for name in names if name not in left_out]
    if kept and isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub" and not as_nominal:
        values = np.ascontiguousarray(cells[:, np.array(kept)] if left_out else cells, np.float64)
        return Features(values, tuple(Column(name) for name in kept))

    columns, vectors, keys = [], [], []
    for name in kept:
        column, vector = encode(name, column_of(cells, name), name in as_nominal)
        if name not in as_nominal and is_key(len(column.levels), _present(vector), len(vector)):
            keys.append(name)
        else:
            columns.append(column)
            vectors.append(vector)
    notices = key_notices(keys)
    if not columns:
        raise InputError(" ".join(["No columns are left to compare rows on.", *notices]))
    return Features(_side_by_side(vectors), tuple(columns), notices)


def align(X: Any, columns: Sequence[Column]) -> Floats:
    """The values of new rows under columns seen before. Unseen levels get codes past the known."""
    cells = cells_of(X)
    names = names_of(cells)
    vectors = []
    for known in columns:
        if known.name not in names:
            raise InputError(f"The new rows lack the column {known.name!r}.")
        column, vector = encode(known.name, column_of(cells, known.name), known.kind == "nominal")
        present = ~np.isnan(vector)
        if column.kind != known.kind and present.any():
            raise InputError(f"Column {known.name!r} was {known.kind} and is now {column.kind}.")
        if known.kind == "nominal":
            code = {level: index for index, level in enumerate(known.levels)}
            codes = np.array([code.setdefault(level, len(code)) for level in column.levels], float)
            vector[present] = codes[vector[present].astype(np.int64)]
        vectors.append(vector)
    values = _side_by_side(vectors)
    refuse_infinities(values, columns)
    return values


def cells_of(X: Any) -> Any:
    """`X` as a 2-D NumPy array or a Narwhals frame."""
    if isinstance(X, Table):
        X = X.frame
    if hasattr(X, "toarray"):
        if X.shape[0] * X.shape[1] > MOST_SPARSE_CELLS:
            raise InputError(
                f"A sparse table of {X.shape[0]:,} × {X.shape[1]:,} is past the limit of "
                f"{MOST_SPARSE_CELLS:,} cells. Keep fewer rows or columns."
            )
        X = X.toarray()
    if isinstance(X, Mapping):
        import polars as pl

        X = pl.DataFrame(dict(X), strict=False)
    if hasattr(X, "collect") or hasattr(X, "columns"):
        return _as_frame(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    # A list that mixes numbers and text must not turn into an array of strings.
    cells = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if cells.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, not a {type(X).__name__} of shape "
            f"{cells.shape}. Open a file with read_table, and give one column as shape (n, 1)."
        )
    return cells


def names_of(cells: Any) -> list[Name]:
    return list(range(cells.shape[1]) if isinstance(cells, np.ndarray) else cells.columns)


def column_of(cells: Any, name: Name) -> Any:
    return cells[:, int(name)] if isinstance(cells, np.ndarray) else cells.get_column(name)


def listed(refs: ColumnRefs) -> list[Name]:
    if refs is None:
        return []
    return list(refs) if isinstance(refs, Iterable) and not isinstance(refs, str) else [refs]


def resolve(refs: ColumnRefs, names: Sequence[Name], by_position: bool = True) -> list[Name]:
    """The names meant by `refs`, each a name or, failing that, a 0-based position."""
    found = []
    for ref in listed(refs):
        if ref in names:
            found.append(names[names.index(ref)])
        elif by_position and isinstance(ref, int | np.integer) and 0 <= ref < len(names):
            found.append(names[ref])
        else:
            close = get_close_matches(str(ref), [n for n in names if isinstance(n, str)], n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(f"There is no column {ref!r} among the {len(names)} in use.{hint}")
    return list(dict.fromkeys(found))


def is_key(levels: int, present: int, rows: int) -> bool:
    """Whether text is mostly distinct. In a tiny table only a wholly distinct column counts."""
    return levels > max(present / 2, 10) or levels == rows > 3


def key_notices(keys: Sequence[Name]) -> tuple[str, ...]:
    return tuple(
        f"Left out {name!r}: mostly distinct text, like a key. Name it as nominal to keep it."
        for name in keys
    )


def refuse_infinities(values: Floats, columns: Sequence[Column], first_row: int = 0) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        row, position = divmod(int(infinite.argmax()), len(columns))
        raise InputError(
            f"Row {first_row + row} holds an infinity in column {columns[position].name!r}. "
            "Replace it with a number or a gap."
        )


def _as_frame(X: Any) -> Any:
    import narwhals as nw

    try:
        frame = nw.from_native(X)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(f"This {type(X).__name__} cannot be used as a table: {error}") from error
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _present(vector: Floats) -> int:
    return len(vector) - int(np.isnan(vector).sum())


def _side_by_side(vectors: list[Floats]) -> Floats:
    values = np.empty((len(vectors[0]), len(vectors)))
    block = 8192  # rows that stay in cache while their columns are filled
    for start in range(0, len(values), block):
        rows = slice(start, start + block)
        values[rows] = np.array([vector[rows] for vector in vectors]).T
    return values


def _down_columns(extreme: np.ufunc, values: Floats) -> Floats:
    """`extreme.reduce(values, axis=0)`, many rows at once, since NumPy is slow on short ones."""
    rows, width = values.shape
    together = max(1, min(rows, 2048 // width))
    whole = rows - rows % together
    partial = extreme.reduce(values[:whole].reshape(-1, together * width)).reshape(-1, width)
    result: Floats = extreme.reduce(np.concatenate([partial, values[whole:]]))
    return result
