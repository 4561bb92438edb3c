"""From unscaled values to the matrix that kernels search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask, quantiles, slices
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import lean_kernel, read_only
from nearkin.neighbors.metric import LARGEST_NUMBER, MISSING_CODE, encode_categories
from nearkin.neighbors.simd import aligned
from nearkin.sampling import sample_rows
from nearkin.schema.columns import Column
from nearkin.schema.features import Extremes, Features

Scale = Literal["auto", "minmax", "rank"] | None  # what users may ask for
SCALES = ("auto", "minmax", "rank", None)
Method = Scale | Literal["blend", "asinh"]
SAMPLE_ROWS = 100_000
_CELLS_WORTH_A_THREAD, _CELLS_IN_CACHE, _LEAST_LINE = 2**18, 2**17, 256
_LINEAR_DEVIATIONS = 3  # asinh is nearly linear within this many median absolute deviations
_WIDEST_TAIL = 8.0  # in asinh units, which is about 3,000 times the central values

# Sentinels
_MOST_AT_AN_END = 3
_NINES = [10.0**digits - 1 for digits in range(2, 16)]
_FAR, _VERY_FAR = 3, 100  # in spans of the other values
_MANY_VALUES = 10


@dataclass(frozen=True, eq=False)
class Scaler:
    """A scaling that was fitted on one table, and through which any rows can go.

    The methods are:

    - "minmax": (x − min) / (max − min).
    - "rank": the mean rank of x, mapped to the range from 0 to 1.
    - "auto": min-max, but ranks where the central 98% of a column span under 1% of its range.
    - "blend": the mean of min-max, which keeps real gaps, and rank, which tames extreme values.
    - "asinh": asinh((x − median) / 3 MAD) over its central range, so long tails are logarithmic.
    - None: numbers stay as they are.

    "auto", "blend" and "asinh" set sentinels aside. Categories, missing values and sentinels become
    category codes (see `neighbors.metric`).
    """

    method: Method
    is_numeric: Mask
    offsets: Floats
    spans: Floats
    ranks: Mapping[int, tuple[Floats, Floats]]  # by column: known values and their scaled ranks
    asinh: "_Asinh | None"
    sentinels: "_Sentinels"
    notices: tuple[str, ...]

    @classmethod
    def of(cls, features: Features, method: Method = "auto") -> Self:
        values = features.values
        sample = values[sample_rows(len(values), SAMPLE_ROWS)]
        return cls.fit(features.columns, features.extremes, sample, method)

    @classmethod
    def fit(
        cls, columns: Sequence[Column], extremes: Extremes, sample: Floats, method: Method
    ) -> Self:
        """Fit to a table of which only the extremes and a sample of the rows are at hand."""
        _check_range(columns, extremes, method)
        numeric = np.array([not column.is_categorical for column in columns])
        ordered = (sample[:0] if method in ("minmax", None) else sample).T.copy()
        ordered.sort()  # columns × rows, with the missing values last
        sentinels, asinh, notices = _Sentinels({}), None, tuple[str, ...]()
        if method in ("auto", "blend", "asinh"):
            sentinels, extremes = _Sentinels.set_aside(ordered, extremes, numeric)
        lows, highs, _ = extremes
        offsets, spans = np.zeros(len(columns)), np.ones(len(columns))
        varying = numeric & (highs > lows)
        if method == "asinh":
            asinh, spans = _Asinh.fit(ordered, lows, highs)
        elif method:
            offsets = np.where(numeric, np.nan_to_num(lows), 0.0)
            spans = np.where(varying, highs - lows, 1.0)
        offsets[~numeric], spans[~numeric] = -2, 1 / MISSING_CODE  # as in `encode_categories`
        ranks, may_rank = {}, varying & (method in ("auto", "rank", "blend"))
        for place in np.flatnonzero(may_rank).tolist():
            values = ordered[place, : np.searchsorted(ordered[place], np.nan)]
            if len(values) and (method != "auto" or _is_squashed(values, spans[place])):
                ranks[place] = _rank_table(values, lows[place], highs[place])
        if method == "auto" and ranks:
            names = listed([columns[place].name for place in ranks], len(ranks))
            notices = (f"Scaled by rank, since a few wild values squash the rest: {names}.",)
        notices = sentinels.notices(columns) + notices
        return cls(method, numeric, offsets, spans, ranks, asinh, sentinels, notices)

    def centred_on(self, row: Floats) -> Self:
        """The same scaling with its zero at an unscaled `row`, near which float32 loses least."""
        return replace(self, offsets=np.where(self.is_numeric & (row == row), row, self.offsets))

    def transform(self, values: Floats) -> Floats:
        """A new matrix of the scaled rows."""
        values, width = read_only(values), values.shape[1]
        matrix = aligned(values.size, np.float64).reshape(values.shape)
        # Short rows would leave vector instructions half empty, so several make one line.
        offsets, spans = np.tile([self.offsets, self.spans], -(-_LEAST_LINE // width))

        def fill(start: int, stop: int) -> None:
            source, block = values[start:stop], matrix[start:stop]
            numbers = source
            if self.asinh:
                numbers = read_only(np.where(self.is_numeric, self.asinh.apply(source), source))
            _shift_and_divide(numbers.ravel(), offsets, spans, block.ravel())
            self._put_ranks(source, block)
            self.sentinels.mark(source, block)

        workers.run(fill, len(values), first=1 + _CELLS_WORTH_A_THREAD // width, at_once=True)
        return matrix

    def asinh_of(self, place: int, values: Floats) -> Floats:
        """One column's numbers and sentinels under "asinh", before its span divides them."""
        assert self.asinh
        return _Asinh._make(np.take(each, place) for each in self.asinh).apply(values)

    def _put_ranks(self, values: Floats, matrix: Floats) -> None:
        size = max(4096, _CELLS_IN_CACHE // values.shape[1])
        for part in slices(len(values) if self.ranks else 0, size):
            source, block = values[part], matrix[part]
            for place, (known, ranks) in self.ranks.items():
                ranked = np.fmin(np.interp(source[:, place], known, ranks), MISSING_CODE)
                is_blend = self.method == "blend"
                block[:, place] = (block[:, place] + ranked) / 2 if is_blend else ranked


class _Asinh(NamedTuple):
    """Each column's median and median absolute deviation, and the bounds on its transform."""

    medians: Floats
    deviations: Floats
    floors: Floats | float = -np.inf
    ceilings: Floats | float = np.inf

    @classmethod
    def fit(cls, ordered: Floats, lows: Floats, highs: Floats) -> tuple[Self, Floats]:
        """Also return the span by which to divide each transformed column."""
        found = quantiles(ordered, [0.01, 0.5, 0.99])
        bottoms, medians, tops = np.where(np.isnan(found), np.nan_to_num(lows), found)
        distances = np.abs(ordered - medians[:, None])
        distances[distances == 0] = np.nan
        distances.sort()
        [found] = quantiles(distances, [0.5])
        deviations = np.where(np.isnan(found), np.where(highs > lows, highs - lows, 1.0), found)
        landmarks = np.array([lows, bottoms, tops, highs])
        low, bottom, top, high = cls(medians, deviations).apply(landmarks)
        # An extreme value lies far out, but neither squashes the others nor outweighs every column.
        spans = np.maximum(top - bottom, np.minimum(high - low, _WIDEST_TAIL))
        fitted = cls(medians, deviations, bottom - _WIDEST_TAIL, top + _WIDEST_TAIL)
        return fitted, np.where(spans > 0, spans, 1.0)

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standard = (values - self.medians) / self.deviations / _LINEAR_DEVIATIONS
        bounded: Floats = np.arcsinh(standard.clip(-1e300, 1e300)).clip(self.floors, self.ceilings)
        return bounded


class _Sentinels(NamedTuple):
    """By column, values such as -9999, which stand for something else and would flatten the rest.

    Like a missing value, a sentinel is 0 from itself and 1 from anything else.
    """

    values: dict[int, Floats]

    @classmethod
    def set_aside(cls, ordered: Floats, extremes: Extremes, numeric: Mask) -> tuple[Self, Extremes]:
        """Find them, and the extremes of the other values.

        `ordered` is columns × a sorted sample, in which they become missing values and go last.
        """
        lows, highs, values = extremes.lows.copy(), extremes.highs.copy(), {}
        # Few columns need a closer look: a sentinel is all nines, or repeats beside a wide gap.
        steps, spans = np.diff(ordered), (highs - lows)[:, None]
        has_gap = (steps > spans / (2 * _MOST_AT_AN_END + 2)).any(axis=1) & (steps == 0).any(axis=1)
        candidates = has_gap | np.isin(np.abs([lows, highs]), _NINES).any(axis=0)
        for place in np.flatnonzero(candidates & numeric).tolist():
            column = ordered[place]
            present = column[: column.searchsorted(np.nan)]
            if found := _sentinels_in(present, lows[place], highs[place]):
                values[place], lows[place], highs[place] = found
                column[np.isin(column, found[0])] = np.nan
                column.sort()
        return cls(values), Extremes(lows, highs, extremes.has_missing)

    def notices(self, columns: Sequence[Column]) -> tuple[str, ...]:
        found = [
            f"{' and '.join(map(columns[place].show, values))} in {columns[place].name!r}"
            for place, values in self.values.items()
        ]
        more = f" and in {len(found) - 6:,} more columns" if len(found) > 6 else ""
        notice = (
            f"Compared like gaps, since they lie far from all other values: {', '.join(found[:6])}"
            f'{more}. The scale "minmax" takes them as numbers.'
        )
        return (notice,) if found else ()

    def mark(self, values: Floats, matrix: Floats) -> None:
        """Put a category code in the scaled `matrix` wherever `values` has a sentinel."""
        for place, sentinels in self.values.items():
            codes = encode_categories(np.arange(len(sentinels), dtype=np.float64))
            for sentinel, code in zip(sentinels, codes, strict=True):
                matrix[values[:, place] == sentinel, place] = code


def _sentinels_in(ordered: Floats, low: float, high: float) -> tuple[Floats, float, float] | None:
    """The most values at the ends that each repeat or are all nines, far from all the others."""
    repeats = len(ordered) > 1 and (ordered[0] == ordered[1] or ordered[-2] == ordered[-1])
    if not (repeats or abs(low) in _NINES or abs(high) in _NINES):
        return None
    unsampled = [end for end in (low, high) if end not in ordered[:1] and end not in ordered[-1:]]
    distinct, counts = np.unique(np.append(ordered, unsampled), return_counts=True)
    size, ends = len(distinct), range(_MOST_AT_AN_END + 1)
    for below, above in sorted(product(ends, ends), key=sum, reverse=True)[:-1]:
        if (left := size - below - above) < 2:
            continue
        first, last = distinct[below], distinct[size - above - 1]
        outer = [*range(below), *range(size - above, size)]
        for place in outer:
            is_nines = abs(value := distinct[place]) in _NINES
            least = (_FAR if is_nines or left > _MANY_VALUES else _VERY_FAR) * (last - first)
            if not (is_nines or counts[place] > 1) or max(first - value, value - last) < least:
                break
        else:
            return distinct[outer], first, last
    return None


@lean_kernel
def _shift_and_divide(values: Floats, offsets: Floats, spans: Floats, out: Floats) -> None:
    for start in range(0, len(values), len(offsets)):
        source, line = values[start : start + len(offsets)], out[start:]
        for k in range(len(source)):
            value = (source[k] - offsets[k]) / spans[k]
            line[k] = value if value == value else MISSING_CODE


def _check_range(columns: Sequence[Column], extremes: Extremes, method: Method) -> None:
    lows, highs, _ = extremes
    with np.errstate(over="ignore"):
        too_large = np.isinf(highs - lows) if method else np.fmax(-lows, highs) > LARGEST_NUMBER
    if too_large.any():
        name = columns[int(too_large.argmax())].name
        raise InputError(f"The numbers in column {name!r} are too large to take distances on.")


def _is_squashed(ordered: Floats, span: float) -> bool:
    """Whether the central 98% of a column spans under 1% of its range."""
    tail = len(ordered) // 100
    central = ordered[-1 - tail] - ordered[tail]
    # A rare flag is 0 or 1 under any scaling.
    return bool(central < span / 100 and np.count_nonzero(np.diff(ordered)) > 1)


def _rank_table(ordered: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """Distinct values and their mean ranks, stretched to run from 0 to 1."""
    ends = [end for end in (low, high) if not ordered[0] <= end <= ordered[-1]]
    known, counts = np.unique(np.append(ordered, ends), return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return known, (ranks - ranks[0]) / (ranks[-1] - ranks[0])
