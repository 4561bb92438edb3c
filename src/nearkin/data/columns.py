"""One column of a user's array or frame, as float64 values and a description."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, Literal

import numpy as np

from nearkin.data.metric import Floats
from nearkin.errors import InputError

Name = str | int
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """Numbers stand as they are, dates as seconds since 1970, levels as their index in `levels`."""

    name: Name
    kind: Literal["number", "date", "nominal"] = "number"
    levels: tuple[str, ...] = ()

    def show(self, value: float) -> str:
        """A value in the table's own units."""
        if np.isnan(value):
            return "missing"
        if self.kind == "nominal":
            return self.levels[int(value)] if value < len(self.levels) else "(new level)"
        if self.kind == "date":
            return str(_EPOCH + timedelta(seconds=float(value))).removesuffix(" 00:00:00")
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def encode(name: Name, cells: Any, nominal: bool = False) -> tuple[Column, Floats]:
    """Describe a 1-D array or a Narwhals series. Gaps become NaN."""
    if isinstance(cells, np.ndarray):
        column, values = _encode_array(name, cells, nominal)
    else:
        column, values = _encode_series(name, cells, nominal)
    if nominal and column.kind != "nominal":
        present = ~np.isnan(values)
        numbers, codes = np.unique(values[present], return_inverse=True)
        spell = column.show if column.kind == "date" else _spell
        return _with_levels(name, [spell(number) for number in numbers], codes, present)
    return column, values


def is_gap(cell: object) -> bool:
    # pandas' NA and NaT are recognised by name, since pandas may not be installed.
    unequal_to_itself = isinstance(cell, float | np.floating) and cell != cell
    return cell is None or unequal_to_itself or type(cell).__name__ in ("NAType", "NaTType")


def _encode_array(name: Name, cells: np.ndarray, nominal: bool) -> tuple[Column, Floats]:
    kind = cells.dtype.kind
    if kind == "f" or (kind in "iu" and not nominal):
        return Column(name), cells.astype(np.float64, copy=False)
    if kind in "Mm":
        since = cells - np.datetime64(0, "s") if kind == "M" else cells
        return Column(name, "date" if kind == "M" else "number"), since / np.timedelta64(1, "s")
    if kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers, which have no order.")
    present = np.ones(len(cells), bool)
    if kind == "O":
        present = np.array([not is_gap(cell) for cell in cells], bool)
        if not nominal and (typed := _retyped(cells, present)) is not None:
            return _encode_array(name, typed, nominal)
        cells = np.array([_spell(cell) for cell in cells[present]], np.dtypes.StringDType())
    distinct, codes = np.unique(cells, return_inverse=True)
    return _with_levels(name, [_spell(level) for level in distinct.tolist()], codes, present)


def _retyped(cells: np.ndarray, present: np.ndarray) -> np.ndarray | None:
    """Python objects as numbers or dates, if that is what all of them are."""
    kinds = set(map(type, cells[present]))
    if all((k is not bool and issubclass(k, Real)) or k.__name__ == "Decimal" for k in kinds):
        return np.where(present, cells, np.nan).astype(np.float64)
    if all(hasattr(k, "toordinal") for k in kinds):
        return np.where(present, cells, np.array(None)).astype("datetime64[us]")
    return None


def _encode_series(name: Name, series: Any, nominal: bool) -> tuple[Column, Floats]:
    import narwhals as nw

    dtype = series.dtype
    if dtype.is_numeric() and not (nominal and dtype.is_integer()):
        floats = series if dtype == nw.Float64 else series.cast(nw.Float64)
        return Column(name), np.asarray(floats.to_numpy(), np.float64)
    if dtype.is_nested():
        raise InputError(f"Column {name!r} holds lists or records. Flatten it or ignore it.")
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (nw.Date, nw.Datetime, nw.Duration, nw.Object, nw.Unknown):
        return _encode_array(name, series.to_numpy(), nominal)
    if dtype == nw.Time:
        times = [
            np.nan if is_gap(t) else (datetime.combine(_EPOCH, t) - _EPOCH).total_seconds()
            for t in series.to_list()
        ]
        return Column(name), np.array(times, np.float64)
    present = ~series.is_null().to_numpy()
    text = series.drop_nulls()
    if dtype in (nw.Categorical, nw.Enum):
        text = text.cast(nw.String)
    distinct, codes = _factorise(text)
    return _with_levels(name, [_spell(level) for level in distinct], codes, present)


def _factorise(series: Any) -> tuple[list[Any], np.ndarray]:
    """The distinct values of a series without gaps, and each cell's place among them."""
    import narwhals as nw

    if series.dtype != nw.String or not len(series):
        values, codes = np.unique(series.to_numpy(), return_inverse=True)
        return values.tolist(), codes
    distinct = series.unique().to_list()
    if series.implementation.is_polars():
        # A replacement would start Polars' query engine, which hangs after a fork.
        return distinct, series.cast(nw.Enum(distinct)).to_native().to_physical().to_numpy()
    places = series.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int64)
    return distinct, places.to_numpy()


def _spell(cell: object) -> str:
    """A level's text, the same whichever type carried it: 1 and 1.0, True and "true"."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return repr(float(cell) + 0.0).removesuffix(".0")
    return str(cell)


def _with_levels(
    name: Name, spellings: list[str], codes: np.ndarray, present: np.ndarray
) -> tuple[Column, Floats]:
    levels = sorted(set(spellings))
    place = {level: index for index, level in enumerate(levels)}
    values = np.full(len(present), np.nan)
    values[present] = np.array([place[spelling] for spelling in spellings], np.float64)[codes]
    return Column(name, "nominal", tuple(levels)), values
