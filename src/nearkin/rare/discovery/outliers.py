"""Lone rows: far from their nearest rows, far out in one column, or of a category of their own.

Each of the three has a bar, which is set by the rows of a reference table. That is the rows' own
table, or an earlier one. A row's oddness is the largest of its ratios to those bars.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.metric import category_indices, difference
from nearkin.neighbors.weighted_euclidean import smallest
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.tails import Tail
from nearkin.sampling import sample_rows
from nearkin.schema.dataset import Dataset, RowBatch

_LANDMARKS, _SHORTLIST, _MOST_CHECKED = 1_000, 2_000, 100
_CELLS_AT_ONCE = 1_000_000
_LEAST_DISTANCE = 0.5  # in typical distances
_LONE_CATEGORY = 1.5  # its oddness
_FEW_ROWS, _RARE_SHARE = 10, 0.002  # a rare category is odd only if such categories are seldom met


class Bars(NamedTuple):
    """What a row must exceed."""

    rank: int  # a row is compared with the reference's row of this rank
    quantile: float  # of the reference's own distances,
    distance_ratio: float  # times this
    scales: float  # beyond a column's edge
    rare_rows: float  # the most of the reference's rows that may have a rare category in any column


AMONG_OWN = Bars(fitted.FEWEST_MEMBERS, 0.9, 1.5, 6.0, np.inf)
AMONG_EARLIER = Bars(1, 0.9, 3.0, 8.0, np.inf)
BEYOND_EARLIER = Bars(1, 1.0, 3.0, 25.0, 0)


class LoneRow(NamedTuple):
    row: int
    oddness: float
    places: list[int]  # of the columns that make it odd, the foremost first
    nearest: Floats  # the values of the reference's row that is most like it


@dataclass(frozen=True, eq=False)
class Reference:
    """A table that rows are compared with. `seen` has all its rows, or a sample with its rare ones."""

    data: Dataset
    space: Space
    tails: list[Tail]
    seen: RowBatch

    def lone_rows(self, rows: RowBatch, bars: Bars) -> list[LoneRow]:
        """Return the distinct rows among these that pass a bar, the oddest first."""
        rows = rows.at(Duplicates(rows.values).distinct)
        by_column, places = self._by_column(rows.values, bars)
        far = self._farthest(self.space.points(rows.values), bars.rank)[0]
        at = np.union1d(far, smallest(-by_column, _MOST_CHECKED)[0])
        points = self.space.points(rows.values[at])
        lengths = self._distances(points, bars.rank)
        by_distance = lengths / self._distance_bar(bars)
        oddness, lone = np.maximum(by_distance, by_column[at]), []
        for n in np.argsort(-oddness, kind="stable")[: np.count_nonzero(oddness > 1)]:
            near = self.space.metric.nearest(
                points[[n]], self._points, min(bars.rank, len(self._points))
            )[0][0, -1]
            squares = self.space.metric.weights * difference(points[n], self._points[near]) ** 2
            telling = np.argsort(-squares, kind="stable")[
                : np.sum(squares > squares.max() / 3)
            ].tolist()
            first = [int(places[at[n]])] if by_column[at[n]] > 1 else []
            columns = list(dict.fromkeys(first + telling))
            lone.append(
                LoneRow(int(rows.rows[at[n]]), float(oddness[n]), columns, self._values[near])
            )
        return lone

    def unlike_each_other(self, data: Dataset, lone: list[LoneRow]) -> list[LoneRow]:
        """Leave out each row that is much nearer to one before it than to the reference's rows."""
        if not lone:
            return lone
        points = self.space.points(data.rows_at(np.array([each.row for each in lone])).values)
        nearest = self.space.points(np.array([each.nearest for each in lone]))
        between, kept = self.space.metric.between(points, points), list[int]()
        for n, reach in enumerate(self.space.metric.between(points, nearest).diagonal()):
            if (between[n, kept] > reach / 2).all():
                kept.append(n)
        return [lone[n] for n in kept]

    @cached_property
    def _values(self) -> Floats:
        """The rows seen, with as many copies of each as can matter."""
        copies = Duplicates(self.seen.values).counts.clip(max=fitted.FEWEST_MEMBERS)
        return self.seen.values.repeat(copies, axis=0)

    @cached_property
    def _points(self) -> Floats:
        return self.space.points(self._values)

    def _farthest(self, points: Floats, rank: int) -> tuple[Rows, Floats]:
        """The points that lie farthest from the rows seen. Landmarks rule out most of them."""
        landmarks = self._points[sample_rows(len(self._points), _LANDMARKS)]
        some = smallest(-self.space.to_nearest(points, landmarks, rank)[:, -1], _SHORTLIST)[0]
        lengths = self.space.to_nearest(points[some], self._points, rank)[:, -1]
        best, lengths = smallest(-lengths, _MOST_CHECKED)
        return some[best], -lengths

    def _distances(self, points: Floats, rank: int) -> Floats:
        """The distance from each of a few points to its nearest row of this rank, in the whole table."""
        found = self.data.map(partial(_to_nearest, self.space, points, rank), self.data.pieces)
        return np.sort(np.hstack(self.data.partitions.runner.gather(found)))[:, :rank][:, -1]

    def _distance_bar(self, bars: Bars) -> float:
        rank = max(bars.rank, 2)  # A row of the reference is its own nearest.
        if bars.quantile == 1:
            usual = self._farthest(self._points, rank)[1][0]
        else:
            some = self.space.points(
                self.seen.values[sample_rows(len(self.seen.rows), _LANDMARKS // 2)]
            )
            usual = np.quantile(
                self.space.to_nearest(some, self._points, rank)[:, -1], bars.quantile
            )
        return float(max(bars.distance_ratio * usual, _LEAST_DISTANCE * self.space.metric.typical))

    def _by_column(self, values: Floats, bars: Bars) -> tuple[Floats, Rows]:
        """Each row's oddness in the column where it is oddest, and that column's place."""
        oddness, scaler = np.zeros(values.shape[::-1], np.float32), self.space.profile.asinh
        for tail in self.tails:
            edge, scale = tail.edge(bars.rank)
            depths = tail.sign * scaler.asinh_of(tail.place, values[:, tail.place])
            oddness[tail.place] = np.fmax(
                oddness[tail.place], (depths - edge) / scale / bars.scales
            )
        columns = enumerate(self.data.columns)
        nominal = [p for p, c in columns if c.kind == "nominal" and p not in self.space.ignored]
        counts = {place: self.data.category_counts(place) for place in nominal}
        rare = {place: each[1:][each[1:] < _FEW_ROWS].sum() for place, each in counts.items()}
        for place, each in counts.items():
            if (
                rare[place] <= _RARE_SHARE * self.data.height
                and sum(rare.values()) <= bars.rare_rows
            ):
                codes = category_indices(values[:, place])
                oddness[place] = _LONE_CATEGORY * ((codes > 0) & (each[codes] < bars.rank))
        return oddness.max(axis=0).astype(float), oddness.argmax(axis=0)


def _to_nearest(space: Space, points: Floats, rank: int, batch: RowBatch) -> Floats:
    def nearest(part: slice) -> Floats:
        return space.to_nearest(points, space.points(batch.values[part]), rank)

    size = _CELLS_AT_ONCE // max(points.shape)
    return np.hstack(workers.map_blocks(nearest, len(batch.rows), size, "Looking for lone rows"))
