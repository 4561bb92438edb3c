"""Unscaled values in memory, and their columns' extremes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import lean_kernel, read_only
from nearkin.schema.columns import Column, Name

_LINE_CELLS, _CELLS_IN_CACHE, _ROWS_IN_CACHE = 128, 2**18, 8192
_CELLS_WORTH_COMPILING = 20_000


class Extremes(NamedTuple):
    """By column. Both ends of a column without a value are NaN."""

    lows: Floats
    highs: Floats
    has_missing: Mask

    @classmethod
    def of(cls, values: Floats) -> Self:
        if values.size < _CELLS_WORTH_COMPILING:
            low, high = (each.reduce(values, initial=np.nan) for each in (np.fmin, np.fmax))
            return cls(low, high, np.isnan(values).sum(axis=0) > 0)
        cells, width = read_only(values).ravel(), values.shape[1]
        # Short rows would leave vector instructions half empty, so several make one line.
        line = width * -(-_LINE_CELLS // width)

        def measure(start: int, stop: int) -> Floats:
            found = np.full((3, line), [[np.inf], [-np.inf], [0]])
            _widen(cells[start * width : stop * width], *found)
            return found.reshape(3, -1, width)

        parts = workers.run(measure, len(values), first=1 + _CELLS_IN_CACHE // width, at_once=True)
        lows, highs, missing = np.concatenate(parts, axis=1)
        low, high, n_missing = lows.min(axis=0), highs.max(axis=0), missing.sum(axis=0)
        low[n_missing == len(values)] = high[n_missing == len(values)] = np.nan
        return cls(low, high, n_missing > 0)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        lows, highs, has_missing = zip(*parts, strict=True)
        return cls(np.fmin.reduce(lows), np.fmax.reduce(highs), np.any(has_missing, axis=0))

    @property
    def varies(self) -> Mask:
        """False for constant columns, which no job chooses."""
        varies: Mask = (self.lows < self.highs) | (self.has_missing & ~np.isnan(self.lows))
        return varies


@lean_kernel
def _widen(cells: Floats, lows: Floats, highs: Floats, missing: Floats) -> None:
    for start in range(0, len(cells), len(lows)):
        line = cells[start : start + len(lows)]
        for k in range(len(line)):
            lows[k] = line[k] if line[k] < lows[k] else lows[k]
            highs[k] = line[k] if line[k] > highs[k] else highs[k]
            missing[k] += line[k] != line[k]


@dataclass(frozen=True, eq=False)
class Features:
    """`values` is rows × columns, NaN where missing. It may be the caller's: never write to it."""

    values: Floats
    columns: tuple[Column, ...]

    @cached_property
    def extremes(self) -> Extremes:
        return Extremes.of(self.values)

    @property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    def positions(self, names: Iterable[Name]) -> list[int]:
        return list(map(self.names.index, names))


def side_by_side(vectors: Sequence[Floats], height: int) -> Floats:
    values = np.empty((height, len(vectors)))

    def fill(rows: slice) -> None:
        values[rows] = np.array([vector[rows] for vector in vectors]).T

    workers.map_blocks(fill, height if vectors else 0, _ROWS_IN_CACHE)
    return values


def first_infinity(values: Floats) -> tuple[int, int] | None:
    """Its row and its column."""
    is_infinite = np.isinf(values)
    return divmod(int(is_infinite.argmax()), values.shape[1]) if is_infinite.any() else None
