"""Groups that stand in one column: rows beyond a gap, or far more rows than a tail accounts for.

The null hypothesis is a Pareto tail, which is exponential after asinh and heavier than the normal
or the lognormal. Its spacings, each times its rank, are independent and alike (Rényi, 1953).

- *Gap.* Under a falling density, q rows fit into a width w beyond an empty stretch g with a chance
  of (w / (w + g))^q at most. The gap must also be wider than the tail's scale, and than LEAST_GAP.
- *Excess.* The mean of the outer spacings over that of the next follows an F distribution. This is
  the sum-robust-sum test of Wheatley and Sornette (2015).

A zero or a count has no gap by this measure, since the scale is never less than a lattice's step.

A column of residuals from an entity's usual value has a further test, since a raw amount may have a
tail of any weight but a residual should not. Its null hypothesis is a Laplace distribution of the
residuals, or of their logs if they are ratios, with the scale that their scatter gives. A group is
the most rows, from one end, of which that explains only a small share, as in the Benjamini–Hochberg
procedure.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.neighbors import workers
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.space import Space
from nearkin.sampling import rows_within
from nearkin.schema.dataset import Dataset, RowBatch

_KEPT_CELLS, _FEWEST_KEPT, _MOST_KEPT = 2_000_000, 2_000, 50_000
_TIGHT_SHARE = 0.8  # of the rows beyond a gap, so that a few wild values do not widen them
_FEWEST_INNER, _INNER_PER_OUTER = 50, 4
_SIZES_TRIED = 10  # as good as independent, among the nested cuts of one tail
_LEAST_DEPTH = 0.32  # one median absolute deviation from the median
_MOST_IN_TAIL = 3
Counted = tuple[Floats, Rows]  # rising distinct values, and their counts


class Interval(NamedTuple):
    """The rows whose value in one column is from `low` to `high`."""

    place: int
    low: float
    high: float
    evidence: float

    def holds(self, values: Floats) -> Mask:
        return (self.low <= values[:, self.place]) & (values[:, self.place] <= self.high)


class Tail:
    """One end of a column: its distinct values from the outermost in. `depths` fall."""

    def __init__(self, place: int, sign: int, values: Floats, counts: Rows, depths: Floats) -> None:
        self.place, self.sign = place, sign
        self.values, self.counts, self.depths = values, counts, depths
        # The rows before each value. A heap of equal values counts as twice the next at most.
        self._ranks: Rows = np.append(0, np.minimum(counts[:-1], 2 * counts[1:]).cumsum())
        # How far those rows lie beyond each value, in sum. It adds up the weighted spacings.
        self._excesses: Floats = np.append(0, np.cumsum(self._ranks[1:] * -np.diff(depths)))

    def edge(self, rank: int) -> tuple[float, float]:
        """Return the depth of the row of this rank, and the tail's scale from there on."""
        at = int(np.cumsum(self.counts).searchsorted(rank))
        if at >= len(self.depths) - 1:
            return np.inf, 1.0
        return self.depths[at], max(float(self._scales(np.array([at]))[0]), fitted.LEAST_SCALE)

    def intervals(self, most_rows: float, log_odds: float) -> Iterator[Interval]:
        """Yield the groups that have a chance under exp(−`log_odds`), the outermost first."""
        tail, place, sign = self, self.place, self.sign
        for _ in range(_MOST_IN_TAIL):
            ranks = np.cumsum(tail.counts[:-2])
            ends = 1 + np.flatnonzero((ranks >= fitted.FEWEST_MEMBERS) & (ranks <= most_rows))
            if not len(ends):
                return
            end, evidence = tail._best_gap(ends, log_odds)
            if evidence <= 0:
                end, evidence = tail._best_excess(ends, log_odds)
            if evidence <= 0 or not end:
                return
            if ranks[end - 1] >= fitted.FEWEST_MEMBERS:
                yield Interval(place, tail.values[:end].min(), tail.values[:end].max(), evidence)
            tail = Tail(place, sign, tail.values[end:], tail.counts[end:], tail.depths[end:])

    def _inner_ends(self, starts: Rows, rows: Rows | int) -> Rows:
        return self._ranks.searchsorted(self._ranks[starts] + rows).clip(max=len(self._ranks) - 1)

    def _scales(self, starts: Rows) -> Floats:
        """The mean excess of SCALE_ROWS rows from each start on, as if none lay beyond them."""
        ends, ranks = self._inner_ends(starts, fitted.SCALE_ROWS), self._ranks
        outer = self._excesses[starts] + ranks[starts] * (self.depths[starts] - self.depths[ends])
        return (self._excesses[ends] - outer) / (ranks[ends] - ranks[starts])

    def _best_gap(self, ends: Rows, log_odds: float) -> tuple[int, float]:
        ranks, depths = np.cumsum(self.counts), self.depths
        tight = np.ceil(_TIGHT_SHARE * ranks[ends - 1])
        widths = depths[ranks.searchsorted(ranks[ends - 1] - tight, "right")] - depths[ends - 1]
        usual = np.maximum(1.05 * self._scales(ends), fitted.LEAST_GAP)
        needed = np.maximum(usual, np.maximum(widths, usual) * np.expm1(log_odds / tight))
        return _best(ends, (depths[ends - 1] - depths[ends]) / needed)

    def _best_excess(self, ends: Rows, log_odds: float) -> tuple[int, float]:
        ranks, excesses = self._ranks, self._excesses
        # Near the median asinh is linear, so a Pareto tail's spacings shrink there.
        last = max(count(self.depths >= _LEAST_DEPTH) - 1, 0)
        if not len(ends := ends[2 * ranks[ends] <= ranks[last]]):
            return 0, 0.0
        ends = ends[np.unique(np.geomspace(1, len(ends), 64).round().astype(np.int64)) - 1]
        outer = ranks[ends]
        stops = self._inner_ends(ends, np.maximum(_FEWEST_INNER, _INNER_PER_OUTER * outer))
        stops = stops.clip(max=last)
        inner = ranks[stops] - outer
        critical = fdtri(2 * outer, 2 * inner, 1 - np.exp(-log_odds) / _SIZES_TRIED)
        needed = critical.clip(min=fitted.LEAST_EXCESS_RATIO) * (excesses[stops] - excesses[ends])
        needed = np.maximum(needed / inner, 2 * fitted.LEAST_GAP)
        end, evidence = _best(ends, excesses[ends] / outer / needed)
        # The test gains from a few ordinary rows, so the group ends where those thin out.
        bound = self.depths[end] + 2 * self._scales(np.array([end]))[0]
        return count(self.depths > bound), evidence


def _best(ends: Rows, ratios: Floats) -> tuple[int, float]:
    return int(ends[ratios.argmax()]), float(np.log(ratios.max() + 1e-9))


def tails_of(data: Dataset, space: Space) -> list[Tail]:
    """Return both tails of each numeric column, exactly."""
    scaler, runner = space.profile.asinh, data.partitions.runner
    places = [p for p in np.flatnonzero(scaler.is_numeric).tolist() if p not in space.ignored]
    kept = rows_within(_KEPT_CELLS, len(places), _FEWEST_KEPT, _MOST_KEPT)
    parts, merge = data.map(partial(_ends_of, places, kept), data.pieces), partial(_merged, kept)
    ends, tails = merge(runner.reduce(merge, parts, 32 * kept * len(places))), []
    for place, (values, counts) in zip(places, ends, strict=True):
        depths = scaler.asinh_of(place, values)
        for sign in 1, -1:
            at = np.arange(len(values))[::-sign][:kept]
            tails.append(Tail(place, sign, values[at], counts[at], sign * depths[at]))
    return tails


def _ends_of(places: list[int], kept: int, batch: RowBatch) -> list[Counted]:
    def ends(part: slice) -> Counted:
        cells = batch.values[:, places[part.start]]
        return _trimmed(*np.unique(cells[cells == cells], return_counts=True), kept)

    return workers.map_blocks(ends, len(places), 1, "Looking at each column")


def _merged(kept: int, parts: list[list[Counted]]) -> list[Counted]:
    def merge(column: tuple[Counted, ...]) -> Counted:
        values, counts = map(np.concatenate, zip(*column, strict=True))
        distinct, places = np.unique(values, return_inverse=True)
        return _trimmed(distinct, np.bincount(places, counts).astype(np.int64), kept)

    return parts[0] if len(parts) == 1 else list(map(merge, zip(*parts, strict=True)))


def _trimmed(values: Floats, counts: Rows, kept: int) -> Counted:
    middle = slice(kept, -kept)
    return np.delete(values, middle), np.delete(counts, middle)


def intervals_in(data: Dataset, tails: list[Tail], most_rows: float) -> list[Interval]:
    """Return the groups in all tails and at the ends of all residuals, the clearest first."""
    log_odds = np.log(max(len(tails), 1) / fitted.FALSE_ALARMS)  # Bonferroni's correction
    found = [each for tail in tails for each in tail.intervals(most_rows, log_odds)]
    for place, column in enumerate(data.columns):
        if column.derived in ("multiple", "quotient", "difference"):
            found += _residual_intervals(data, place, most_rows)
    return sorted(found, key=lambda each: -each.evidence)


def _residual_intervals(data: Dataset, place: int, most_rows: float) -> Iterator[Interval]:
    """The evidence is the log ratio by which a group's median is rarer than it need be."""
    column, values = data.columns[place], data.features.values[:, place]
    is_ratio = column.derived != "difference"
    values = np.sort(values[values > (0 if is_ratio else -np.inf)])
    scale = max(column.scatter / np.log(2), fitted.LEAST_LOG_SCALE if is_ratio else 0.0)
    # Amounts near zero are common, so a small multiple of the usual is no surprise.
    for sign in [1] if column.derived == "multiple" else [1, -1]:
        outer = values[::-sign][: int(most_rows)]
        residuals, ranks = sign * (np.log(outer) if is_ratio else outer), np.arange(len(outer)) + 1
        limits = scale * np.log(len(values) / 2 / (fitted.FALSE_DISCOVERY_RATE * ranks))
        size = ranks[residuals > limits].max(initial=0)
        if size >= fitted.FEWEST_MEMBERS and scale:
            evidence = float((residuals[size // 2] - limits[size - 1]) / scale)
            yield Interval(place, outer[:size].min(), outer[:size].max(), evidence)
