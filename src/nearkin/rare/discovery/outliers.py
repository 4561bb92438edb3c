"""Lone rows: far from their nearest rows, far out in one column, or of a category of their own.

Each of the three has a threshold, which is set by the rows of a reference table. That is the rows'
own table, or an earlier one. A row's oddness is the largest of its ratios to those thresholds.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.metric import category_indices, difference
from nearkin.neighbors.weighted_euclidean import smallest
from nearkin.rare.discovery.constants import FEWEST_MEMBERS
from nearkin.rare.discovery.space import Space, scanned
from nearkin.rare.discovery.tails import Tail
from nearkin.sampling import sample_rows
from nearkin.schema.dataset import Dataset, RowBatch

_LANDMARKS, _SHORTLIST, _MOST_CHECKED, _MEASURED = 1_000, 2_000, 100, 500
_MOST_LISTED = 10
_LONE_CATEGORY = 3.0  # its oddness
_FEW_ROWS, _RARE_SHARE = 10, 0.002  # a rare category is odd only if such categories are seldom met


class Thresholds(NamedTuple):
    rank: int  # how many of the reference's rows a row is compared with, any own copy included
    quantile: float  # of the reference's own distances
    distance_ratio: float  # to that quantile
    least_distance: float  # in typical distances
    scales: float  # beyond a column's edge, in units of its tail's scale
    rare_rows: float  # the most of the reference's rows that may have a rare category in any column


AMONG_OWN = Thresholds(FEWEST_MEMBERS, 0.9, 1.4, 0.25, 8.0, np.inf)
AMONG_EARLIER = Thresholds(1, 0.9, 3.0, 0.5, 8.0, np.inf)
BEYOND_EARLIER = Thresholds(1, 1.0, 3.0, 0.5, 24.0, 0)


class LoneRow(NamedTuple):
    row: int
    oddness: float
    point: Floats
    reach: float  # its distance from the reference's rows
    nearest: Floats  # the unscaled row at that distance
    places: list[int]  # of the columns that make it odd, the foremost first


@dataclass(frozen=True, eq=False)
class Reference:
    """A table that rows are compared with. `seen` has all its rows, or a stratified sample."""

    data: Dataset
    space: Space
    tails: list[Tail]
    seen: RowBatch

    def lone_rows(self, rows: RowBatch, limits: Thresholds) -> list[LoneRow]:
        """Return the distinct rows among these that pass a threshold, the oddest first."""
        if not len(rows.rows):
            return []
        rows, space = rows.at(Duplicates(rows.values).distinct), self.space
        by_column, points = self._by_column(rows.values, limits), space.points(rows.values)
        wildest = smallest(-by_column.max(axis=0), _MOST_CHECKED)[0]
        at = np.union1d(self._farthest(points, limits.rank)[0], wildest)
        rows, points, by_column = rows.at(at), points[at], by_column[:, at].T
        reach = self._reach(points, limits.rank)
        oddness = np.maximum(reach / self._least_reach(limits), by_column.max(axis=1))
        near, lone = space.nearest(points, self._points, limits.rank)[0][:, -1], []
        for n in np.argsort(-oddness, kind="stable")[: np.count_nonzero(oddness > 1)]:
            squares = space.weights * difference(points[n], self._points[near[n]]) ** 2
            telling = (by_column[n] > 1) | (squares > squares.max() / 3)
            order = np.lexsort((-squares, -by_column[n].clip(min=1)))
            measures = float(oddness[n]), points[n], reach[n], self._values[near[n]]
            lone.append(LoneRow(int(rows.rows[n]), *measures, order[telling[order]].tolist()))
        return lone

    def diverse(self, rows: RowBatch, taken: list[Rows], limits: Thresholds) -> list[LoneRow]:
        """The first few of those, without the `taken` rows and any that is like one before it."""
        kept, is_free = list[LoneRow](), ~np.isin(rows.rows, np.concatenate([[], *taken]))
        for each in self.lone_rows(rows.at(is_free), limits):
            before = np.array([other.point for other in kept])
            if not kept or self._among(each.point[None], before, 1) > each.reach / 2:
                kept.append(each)
        return kept[:_MOST_LISTED]

    @cached_property
    def _values(self) -> Floats:
        """The rows seen, with as many copies of each as can matter."""
        copies = Duplicates(self.seen.values).counts.clip(max=FEWEST_MEMBERS)
        return self.seen.values.repeat(copies, axis=0)

    @cached_property
    def _points(self) -> Floats:
        return self.space.points(self._values)

    def _farthest(self, points: Floats, rank: int) -> tuple[Rows, Floats]:
        """The points that lie farthest from the rows seen. Landmarks rule out most of them."""
        landmarks = self._points[sample_rows(len(self._points), _LANDMARKS)]
        some = smallest(-self._among(points, landmarks, rank), _SHORTLIST)[0]
        best, lengths = smallest(-self._among(points[some], self._points, rank), _MOST_CHECKED)
        return some[best], -lengths

    def _among(self, points: Floats, rows: Floats, rank: int) -> Floats:
        return _mean_of_others(self.space.nearest(points, rows, rank)[1])

    def _reach(self, points: Floats, rank: int) -> Floats:
        """The distances from a few points to their nearest rows in the whole table."""
        task = partial(_to_nearest, self.space, points, rank)
        found = self.data.partitions.runner.gather(scanned(self.data, task, "Finding lone rows"))
        return _mean_of_others(np.sort(np.hstack(found))[:, :rank])

    def _least_reach(self, limits: Thresholds) -> float:
        space, rank = self.space, max(limits.rank, 2)  # A row of the reference is its own nearest.
        if limits.quantile == 1:
            lengths = self._farthest(self._points, rank)[1]
        else:
            some = self.seen.values[sample_rows(len(self.seen.rows), _MEASURED)]
            lengths = self._among(space.points(some), self._points, rank)
        usual = float(np.quantile(lengths, limits.quantile))
        return max(limits.distance_ratio * usual, limits.least_distance * space.typical)

    def _by_column(self, values: Floats, limits: Thresholds) -> Floats:
        """Return columns × rows: the oddness of each cell by itself."""
        oddness, data = np.zeros(values.shape[::-1]), self.data
        for tail in self.tails:
            (edge, scale), place = tail.edge(limits.rank), tail.place
            depths = tail.sign * self.space.profile.asinh.asinh_of(place, values[:, place])
            oddness[place] = np.fmax(oddness[place], (depths - edge) / scale / limits.scales)
        nominal = [place for place, column in enumerate(data.columns) if column.kind == "nominal"]
        counts = {p: data.category_counts(p) for p in nominal if p not in self.space.ignored}
        rare = {place: each[1:][each[1:] < _FEW_ROWS].sum() for place, each in counts.items()}
        for place in counts if sum(rare.values()) <= limits.rare_rows else ():
            if rare[place] <= _RARE_SHARE * data.height:
                codes = category_indices(values[:, place])
                is_lone = (codes > 0) & (counts[place][codes] < limits.rank)
                oddness[place, is_lone] = _LONE_CATEGORY
        return oddness


def _mean_of_others(lengths: Floats) -> Floats:
    """The first of several neighbours is the row itself."""
    return np.asarray(lengths[:, min(1, lengths.shape[1] - 1) :].mean(axis=1))


def _to_nearest(space: Space, points: Floats, rank: int, batch: RowBatch) -> Floats:
    return space.nearest(points, space.points(batch.values), rank)[1]
