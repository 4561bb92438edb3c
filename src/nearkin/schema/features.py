"""Unscaled values in memory, and their columns' extremes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask
from nearkin.neighbors import workers
from nearkin.schema.columns import Column, Name

_LINE_CELLS, _CELLS_IN_CACHE, _ROWS_IN_CACHE = 512, 2**17, 8192


class Extremes(NamedTuple):
    """By column. Both ends of a column without a value are NaN."""

    lows: Floats
    highs: Floats
    has_missing: Mask

    @classmethod
    def of(cls, values: Floats) -> Self:
        if not values.size:
            nothing = np.full(values.shape[1], np.nan)
            return cls(nothing, nothing, np.zeros(len(nothing), bool))
        # NumPy is slow down many short rows, so several make one line.
        width = values.shape[1]
        rows_in_line = max(1, _LINE_CELLS // width)
        whole = len(values) - len(values) % rows_in_line
        lines = values[:whole].reshape(-1, rows_in_line * width)

        def measure(block: Floats) -> Floats:
            least = block.min(axis=0)  # NaN where a value is missing
            lows = np.fmin.reduce(block) if np.isnan(least).any() else least
            return np.reshape([lows, np.fmax.reduce(block), least], (3, -1, width))

        size = _CELLS_IN_CACHE // lines.shape[1]
        parts = workers.map_blocks(lambda part: measure(lines[part]), len(lines), size)
        rest = [measure(values[whole:])] if whole < len(values) else []
        lows, highs, least = np.concatenate(parts + rest, axis=1)
        return cls(np.fmin.reduce(lows), np.fmax.reduce(highs), np.isnan(least).any(axis=0))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        lows, highs, has_missing = zip(*parts, strict=True)
        return cls(np.fmin.reduce(lows), np.fmax.reduce(highs), np.any(has_missing, axis=0))

    @property
    def varies(self) -> Mask:
        """False for constant columns, which no job chooses."""
        varies: Mask = (self.lows < self.highs) | (self.has_missing & ~np.isnan(self.lows))
        return varies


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
