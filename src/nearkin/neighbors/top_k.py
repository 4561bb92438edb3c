"""The k nearest rows found so far for each query point, kept in order by insertion sort."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors.compiler import inline
from nearkin.neighbors.metric import Norm

NO_ROW = np.iinfo(np.int64).max


class TopK(NamedTuple):
    """Points × k rows and their reduced distances, nearest first, with ties to the lowest row."""

    rows: Rows
    rdists: Floats

    @classmethod
    def empty(cls, points: int, k: int, limit: float = np.inf) -> "TopK":
        """Return empty lists, which accept no row with a reduced distance above `limit`."""
        return cls(np.full((points, k), NO_ROW), np.full((points, k), limit))

    def at(self, part: slice) -> "TopK":
        return TopK(self.rows[part], self.rdists[part])

    def finished(self, norm: int) -> tuple[Rows, Floats]:
        """Return rows and true distances. An unfilled entry has row -1 and an infinite distance."""
        self.rdists[self.rows == NO_ROW] = np.inf
        self.rows[self.rows == NO_ROW] = -1
        return self.rows, np.sqrt(self.rdists) if norm == Norm.EUCLIDEAN else self.rdists


class NearestSearch(NamedTuple):
    """A search that fills the `best` lists of some points. Each skips the rows of one class."""

    points: Floats
    excluded: Codes
    codes: Codes  # of the matrix's rows
    best: TopK

    def at(self, part: slice) -> "NearestSearch":
        return NearestSearch(self.points[part], self.excluded[part], self.codes, self.best.at(part))


@inline
def precedes(rdist: float, row: int, other_rdist: float, other_row: int) -> bool:
    return rdist < other_rdist or (rdist == other_rdist and row < other_row)


@inline
def insert(best: TopK, point: int, row: int, rdist: float) -> None:
    """Offer a row that is not in the point's list."""
    last = best.rows.shape[1] - 1
    if precedes(rdist, row, best.rdists[point, last], best.rows[point, last]):
        _move_up(best, point, last, row, rdist)


@inline
def improve(best: TopK, point: int, row: int, rdist: float) -> None:
    """Offer a row that may be in the list already, with this reduced distance or a greater one."""
    place, last = 0, best.rows.shape[1] - 1
    if precedes(rdist, row, best.rdists[point, last], best.rows[point, last]):
        while place < last and best.rows[point, place] != row:
            place += 1
        _move_up(best, point, place, row, rdist)


@inline
def _move_up(best: TopK, point: int, place: int, row: int, rdist: float) -> None:
    rows, rdists = best
    while place and precedes(rdist, row, rdists[point, place - 1], rows[point, place - 1]):
        rows[point, place], rdists[point, place] = rows[point, place - 1], rdists[point, place - 1]
        place -= 1
    rows[point, place], rdists[point, place] = row, rdist
