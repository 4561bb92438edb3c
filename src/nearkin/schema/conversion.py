"""One column's cells as numbers or as categories. Missing values become NaN, or the code -1."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.names import tidy
from nearkin.io.table import LONG_DIGITS
from nearkin.schema.columns import Column, Kind, Name, Unit, is_missing, spell
from nearkin.schema.raw_table import RawTable, Vector, arrow_type
from nearkin.schema.text.status_codes import with_codes
from nearkin.schema.text.templates import templates_of

NO_CATEGORY = -1
LONG = 2.0**53  # from here on, floats skip whole numbers
_FEW_COUNTS = 4096
_UNIT_OF_TYPE: dict[str, Unit] = {"Time": "time", "Duration": "duration"}


class Categories(NamedTuple):
    """A column's distinct cells in the order of their `texts`, and each row's place among them."""

    texts: list[str]
    values: list[Any]
    codes: Rows
    as_typed: bool

    def counts(self) -> Counter[Any]:
        """How many rows have each of the `texts`."""
        sizes = np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]
        return Counter(dict(zip(self.texts, sizes.tolist(), strict=True)))

    def recoded(self, numbers: Any) -> Floats:
        """For each row, its category's entry in `numbers`."""
        return np.append(np.asarray(numbers, np.float64), np.nan)[self.codes]


def numbers_of(cells: RawTable, name: Name) -> tuple[Kind, Floats] | None:
    """A column's kind and values, or None if it holds categories."""
    if (plain := cells.plain_numbers(name)) is not None:
        return "number", plain.astype(np.float64, copy=False)
    if cells.table and cells.table.spellings.get(str(name)) == LONG_DIGITS:
        return "number", np.array(cells.column(name).to_list(), np.float64)
    return vector_numbers(cells.column(name), name)


def vector_numbers(vector: Vector, name: Name) -> tuple[Kind, Floats] | None:
    if not isinstance(vector, np.ndarray):
        import narwhals as nw

        dtype = vector.dtype
        if dtype.is_integer() and arrow_type(vector) is not None:
            # Arrow refuses to round whole numbers that floats cannot hold.
            values = vector.fill_null(0).to_numpy().astype(np.float64)
            return "number", np.where(vector.is_null().to_numpy(), np.nan, values)
        if dtype.is_numeric():
            floats = vector if dtype == nw.Float64 else vector.cast(nw.Float64)
            return "number", np.asarray(floats.to_numpy(), np.float64)
        if dtype in (nw.String, nw.Boolean, nw.Categorical, nw.Enum):
            return None
        vector = _as_array(vector, name)
    if vector.dtype.kind == "O":
        vector = _retyped(vector)
    if vector.dtype.kind in "Mm":
        is_date = vector.dtype.kind == "M"
        since = vector - np.datetime64(0, "s") if is_date else vector
        return "date" if is_date else "number", since / np.timedelta64(1, "s")
    if vector.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers, which have no order.")
    return ("number", vector.astype(np.float64, copy=False)) if vector.dtype.kind in "fiu" else None


def unit_of(cells: RawTable, name: Name) -> Unit | None:
    """Whether a column's numbers are times of day or durations, going by its type."""
    if cells.plain_numbers(name) is not None:
        return None
    vector = cells.column(name)
    if not isinstance(vector, np.ndarray):
        return _UNIT_OF_TYPE.get(type(vector.dtype).__name__)
    objects = vector[:100] if vector.dtype.kind == "O" else ()
    are_durations = vector.dtype.kind == "m" or any(isinstance(c, timedelta) for c in objects)
    return "duration" if are_durations else None


def exact_numbers(cells: RawTable, name: Name) -> np.ndarray | None:
    """The present cells of a numeric column, if they have more digits than its floats."""
    vector = cells.typed(name) if cells.table and cells.table.stored_as_text else None
    vector = cells.column(name) if vector is None else vector
    if not isinstance(vector, np.ndarray):
        vector = vector.filter(~cells.column(name).is_null())
        vector = _as_array(vector, name) if vector.dtype.is_integer() else np.fromiter(vector, "O")
    if vector.dtype.kind != "O":
        return np.asarray(vector) if vector.dtype.kind in "iu" and len(vector) else None
    present = [cell for cell in vector if not is_missing(cell)]
    if all(isinstance(cell, float) or "e" in str(cell).lower() for cell in present):
        return None
    try:
        return np.array([Decimal(str(cell)) for cell in present], object)
    except InvalidOperation:  # spelled with a unit or with commas
        return None


def counted_from(origin: int, cells: RawTable, name: Name, floats: Floats) -> Floats:
    """A column's `floats` less `origin`, with the digits that only its cells have."""
    values = floats - origin
    if (exact := exact_numbers(cells, name)) is not None:
        fits = exact.dtype == np.int64 and 0 < origin < 2**63 and exact.min() > 0
        values[~np.isnan(floats)] = (exact if fits else exact.astype(object)) - origin
    return values


def categories_of(cells: RawTable, name: Name, known: Collection[str] = ()) -> Categories:
    """A column's cells as typed. A `known` category counts even if it is spelt like NA."""
    values, codes = _factorise(cells.column(name), name)
    kinds = {type(value) for value in values if value is not None}
    typed = cells.typed(name, bool(known)) if known or not kinds <= {str, bool} else None
    if typed is None and kinds in ({str}, {int}):  # the usual cases, in which there may be millions
        texts = [None if value is None else str(value) for value in values]
        return _in_order(texts, values, codes, str in kinds)
    if typed is None:
        words = list(map(spell, values))
    else:  # The file's own spelling tells the categories apart.
        words, by_word = _factorise(typed, name)
        places = np.empty(len(words), np.int64)
        places[by_word] = codes
        words, codes = [tidy(word or "") for word in words], by_word
        parsed = (values[place] for place in places)
        values = [w if v is None and w in known else v for w, v in zip(words, parsed, strict=True)]
    texts = [None if is_missing(v) else word for word, v in zip(words, values, strict=True)]
    value_of = dict(zip(texts, values, strict=True))
    codes = _recode(codes, _factorise_objects(texts)[1])  # Cells that are spelled alike are one.
    return _in_order([*value_of], [*value_of.values()], codes, typed is not None or str in kinds)


def _in_order(texts: list[Any], values: list[Any], codes: Rows, as_typed: bool) -> Categories:
    """Sort distinct `texts`, into which `codes` index, and drop the None of any missing values."""
    order = sorted((n for n, text in enumerate(texts) if text is not None), key=texts.__getitem__)
    places = np.full(len(texts), NO_CATEGORY)
    places[order] = np.arange(len(order))
    texts, values = [texts[n] for n in order], [values[n] for n in order]
    return Categories(texts, values, _recode(codes, places), as_typed)


def strings_of(cells: RawTable, name: Name, places: Rows | None = None) -> list[str | None]:
    """A column's cells, or those at `places`, as text."""
    return vector_strings(cells.column(name) if places is None else cells.column(name)[places])


def vector_strings(vector: Vector) -> list[str | None]:
    items = _listed(vector) if isinstance(vector, np.ndarray) else vector.to_list()
    return items if _are_strings(items) else list(map(_string, items))


def _string(cell: object) -> str | None:
    if isinstance(cell, timedelta):
        return Column("", unit="duration").spell(cell.total_seconds())
    return None if is_missing(cell) else spell(cell)


def _listed(array: np.ndarray) -> list[Any]:
    if array.dtype.kind in "Mm" and "ns" in array.dtype.name:  # or they would list as integers
        array = array.astype(array.dtype.name.replace("ns", "us"))
    return list(array.tolist())


def templates_as_categories(strings: Sequence[str | None], slots: Sequence[str]) -> Categories:
    """The templates of a text column's cells."""
    texts = [cell for cell in strings if cell is not None]
    templates = iter(with_codes(templates_of(texts), texts, slots))
    distinct, codes = _factorise_objects([None if c is None else next(templates) for c in strings])
    return _in_order(distinct, distinct, codes, as_typed=True)


def count_distinct(cells: RawTable, name: Name) -> tuple[int, int]:
    """How many different cells a column has, and how many cells, missing values aside."""
    values, codes = _factorise(cells.column(name), name)
    is_present = np.array([not is_missing(value) for value in values], bool)
    return int(is_present.sum()), int(is_present[codes].sum())


def _recode(codes: Rows, numbers: Rows) -> Rows:
    return codes if (numbers == np.arange(len(numbers))).all() else numbers.take(codes)


def _factorise(vector: Vector, name: Name) -> tuple[list[Any], Rows]:
    """The distinct cells, missing values included, and each cell's place among them."""
    if isinstance(vector, np.ndarray):
        return _factorise_array(vector)
    import narwhals as nw

    missing = vector.is_null().to_numpy()
    present = vector.drop_nulls() if missing.any() else vector
    if present.implementation.is_polars() and present.dtype in (nw.Categorical, nw.Enum):
        present = present.cast(nw.String)
    if present.dtype != nw.String or not len(present):
        distinct, places = _factorise_array(_as_array(present, name))
    elif present.implementation.is_polars():
        # A replacement would start Polars' query engine, which hangs after a fork.
        distinct = present.unique().to_list()
        places = present.cast(nw.Enum(distinct)).to_native().to_physical().to_numpy()
    else:
        distinct = present.unique().to_list()
        places = present.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64)
    codes = np.full(len(missing), len(distinct))
    codes[~missing] = places
    return [*distinct, None] if missing.any() else distinct, codes


def _factorise_array(array: np.ndarray) -> tuple[list[Any], Rows]:
    if array.dtype.kind == "O":
        return _factorise_objects(array.tolist())
    few = _FEW_COUNTS + len(array)
    if array.dtype.kind in "iub" and len(array) and 0 <= array.min() <= array.max() < few:
        codes = array.astype(np.int64, copy=False)  # no sort needed
        seen = np.bincount(codes) > 0
        return np.flatnonzero(seen).astype(array.dtype).tolist(), _recode(codes, seen.cumsum() - 1)
    distinct, codes = np.unique(array, return_inverse=True)
    return _listed(distinct), codes


def _factorise_objects(cells: list[Any]) -> tuple[list[Any], Rows]:
    """Cells of different types differ, even where Python takes them as equal, like 1 and True."""
    keys = cells
    if not (are_strings := _are_strings(cells)):
        hashable = (str(c) if isinstance(c, list | dict | np.ndarray) else c for c in cells)
        keys = [(type(cell), cell) for cell in hashable]
    places = dict(zip(dict.fromkeys(keys), range(len(keys)), strict=False))
    codes = np.fromiter(map(places.__getitem__, keys), np.int64, len(keys))
    return list(places) if are_strings else [cell for _, cell in places], codes


def _are_strings(cells: list[Any]) -> bool:
    return set(map(type, cells)) <= {str, type(None)}


def _as_array(series: Any, name: Name) -> np.ndarray:
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_nested():
        raise InputError(f"Column {name!r} holds lists or records. Flatten it or ignore it.")
    if dtype == nw.Datetime and dtype.time_zone:
        if series.implementation.is_polars():  # It gives UTC, and needs no query engine for that.
            return np.asarray(series.to_native().to_numpy())
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype == nw.Time:
        times = (None if is_missing(time) else time for time in series.to_list())
        since = [time and datetime.combine(date.min, time) - datetime.min for time in times]
        return np.array(since, "m8[us]")
    is_wide = dtype in (nw.Decimal, nw.Int128)  # NumPy has no such type.
    return np.fromiter(series, object) if is_wide else np.asarray(series.to_numpy())


def _retyped(cells: np.ndarray) -> np.ndarray:
    """Python objects as numbers, dates or durations, if that is what all of them are."""
    if any(issubclass(kind, str | bool) for kind in set(map(type, cells))):
        return cells
    present = np.array([not is_missing(cell) for cell in cells], bool)
    kinds = set(map(type, cells[present]))
    if all(issubclass(kind, Real | Decimal) for kind in kinds):
        return np.where(present, cells, np.nan).astype(np.float64)
    if all(issubclass(kind, timedelta) for kind in kinds):
        return np.where(present, cells, np.array(None)).astype("m8[us]")
    if all(issubclass(kind, date | np.datetime64) for kind in kinds):
        return np.array([None if is_missing(cell) else _in_utc(cell) for cell in cells], "M8[us]")
    return cells


def _in_utc(moment: Any) -> Any:
    has_zone = getattr(moment, "tzinfo", None)
    return moment.astimezone(UTC).replace(tzinfo=None) if has_zone else moment
