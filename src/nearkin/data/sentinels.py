"""Values such as -9999, which stand for something else and would flatten their column."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.features import Extremes
from nearkin.data.metric import Floats, Mask, level_markers

_MOST_AT_AN_END = 3
_NINES = [10.0**digits - 1 for digits in range(2, 16)]
_FAR, _VERY_FAR = 3, 100  # in spans of the other values
_MANY_VALUES = 10


@dataclass(frozen=True, eq=False)
class Sentinels:
    """By column. Like a gap, a sentinel is 0 from itself and 1 from anything else."""

    values: dict[int, Floats]

    @classmethod
    def set_aside(cls, ordered: Floats, extremes: Extremes, numeric: Mask) -> tuple[Self, Extremes]:
        """Find them, and the extremes of the other values.

        `ordered` is columns × a sorted sample, in which they become gaps and go last.
        """
        lows, highs, values = extremes.lows.copy(), extremes.highs.copy(), {}
        sizes = np.count_nonzero(ordered == ordered, axis=1)
        places = np.array([0 * sizes, 0 * sizes + 1, sizes - 2, sizes - 1]).clip(
            0, len(ordered.T) - 1
        )
        first, second, last_but_one, last = np.take_along_axis(ordered, places.T, axis=1).T
        hopeful = (first == second) | (last_but_one == last) | _are_nines(lows) | _are_nines(highs)
        for position in np.flatnonzero(hopeful & numeric & (lows < highs)).tolist():
            column, ends = ordered[position], (lows[position], highs[position])
            if found := _peel(column[: sizes[position]], *ends):
                values[position], lows[position], highs[position] = found
                column[np.isin(column, found[0])] = np.nan
                column.sort()
        return cls(values), Extremes(lows, highs, extremes.has_gaps)

    def notices(self, columns: Sequence[Column]) -> tuple[str, ...]:
        found = [
            f"{' and '.join(map(columns[position].show, values))} in {columns[position].name!r}"
            for position, values in self.values.items()
        ]
        more = f" and in {len(found) - 6:,} more columns" * (len(found) > 6)
        return (
            f"Compared like gaps, since they lie far from all other values: {', '.join(found[:6])}"
            f'{more}. The scale "minmax" takes them as numbers.',
        ) * bool(found)

    def mark(self, values: Floats, matrix: Floats) -> None:
        """Put a marker in the scaled `matrix` wherever `values` has a sentinel."""
        for position, sentinels in self.values.items():
            for code, sentinel in enumerate(sentinels):
                matrix[values[:, position] == sentinel, position] = level_markers(np.array(code))


def _peel(ordered: Floats, low: float, high: float) -> tuple[Floats, float, float] | None:
    """The most values at the ends that each repeat or are all nines, far from all the others."""
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    distinct, counts = ordered[starts], np.diff(starts, append=len(ordered))
    if not len(distinct) or low < distinct[0]:
        distinct, counts = np.append(low, distinct), np.append(1, counts)
    if high > distinct[-1]:
        distinct, counts = np.append(distinct, high), np.append(counts, 1)
    # The widest gap beside a sentinel is at least this share of the range.
    if np.diff(distinct).max() < (high - low) / (2 * _MOST_AT_AN_END + 1):
        return None
    ends = range(_MOST_AT_AN_END + 1)
    for below, above in sorted(product(ends, ends), key=sum, reverse=True)[:-1]:
        rest = distinct[below : len(distinct) - above]
        if len(distinct) - below - above < 2:
            continue
        outer = np.r_[:below, len(distinct) - above : len(distinct)]
        nines = _are_nines(distinct[outer])
        away = np.maximum(rest[0] - distinct[outer], distinct[outer] - rest[-1])
        least = np.where(nines | (len(rest) > _MANY_VALUES), _FAR, _VERY_FAR) * (rest[-1] - rest[0])
        if ((nines | (counts[outer] > 1)) & (away >= least)).all():
            return distinct[outer], rest[0], rest[-1]
    return None


def _are_nines(values: Floats) -> Mask:
    return np.isin(np.abs(values), _NINES)
