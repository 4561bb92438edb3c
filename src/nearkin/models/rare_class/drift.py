"""Whether a column's values are distributed as they were in the reviewed table.

New rows are compared with the mixture of members and other rows that fits them best, so that a
week with no members, or with many, has not drifted.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows

_QUANTILES = np.array([0.01, *np.arange(1, 10) / 10, 0.99])
_COMMON_SHARE = 0.01  # Rarer categories share one bin.
# The mix of categories and messages changes more from one usual week to the next.
_LEAST_DISTANCE, _LEAST_FOR_CATEGORIES, _NOISE_MARGIN = 0.25, 0.5, 1.2
_MIXTURES = np.linspace(0, 1, 41)[:, None]
_MISSING, _REST, _FIRST = range(3)


class Histogram(NamedTuple):
    """How many `members` and `others` were in each bin of a column.

    The first bin has the missing values. The second has the zeros, or all categories but `points`.
    Each point has a bin, and for numbers so has each range between two points, or beyond them.
    """

    is_ordered: bool
    points: Floats
    members: Rows
    others: Rows

    @classmethod
    def of(cls, is_ordered: bool, members: Floats, others: Floats) -> Self:
        find = _edges if is_ordered else _common_categories
        points = find(members[~np.isnan(members)], others[~np.isnan(others)])
        empty = cls(is_ordered, points, np.empty(0, np.int64), np.empty(0, np.int64))
        return empty._replace(members=empty.counts(members), others=empty.counts(others))

    def counts(self, cells: Floats) -> Rows:
        distinct, copies = np.unique(cells, return_counts=True)
        below = self.points.searchsorted(distinct)
        bins = _FIRST + below + self.points.searchsorted(distinct, "right")
        bins[distinct == 0 if self.is_ordered else ~np.isin(distinct, self.points)] = _REST
        bins[np.isnan(distinct)] = _MISSING
        return np.bincount(bins, copies, _FIRST + 2 * len(self.points) + 1).astype(np.int64)

    def drift(self, counts: Rows) -> float:
        """Return the distance of new rows with these `counts`, or 0 if that is slight.

        Numbers are also compared without zeros and missing values, which no change of unit moves.
        """
        starts = (0, _FIRST) if self.is_ordered else (0,)
        distance = max(_distance(counts[n:], self.members[n:], self.others[n:]) for n in starts)
        least = _LEAST_DISTANCE if self.is_ordered else _LEAST_FOR_CATEGORIES
        return distance if distance > least else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self._asdict().items()}

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        points = np.array(record["points"], np.float64).ravel()
        counts = np.array([record["members"], record["others"]], np.int64)
        members, others = counts.reshape(2, _FIRST + 2 * len(points) + 1)
        return cls(bool(record["is_ordered"]), points, members, others)


def _edges(members: Floats, others: Floats) -> Floats:
    """Quantiles of the other rows, and rough bounds that lie well clear of the members."""
    others = others[others != 0]
    edges = np.quantile(others, _QUANTILES).tolist() if len(others) else []
    if len(members):
        centre = np.median(others) if len(others) else 0
        reach = np.outer([0.5, 2], np.array([members.min(), members.max()]) - centre).ravel()
        edges += [centre + float(f"{each:.0e}") for each in reach]
    return np.unique(edges)


def _common_categories(members: Floats, others: Floats) -> Floats:
    found = []
    for cells in members, others:
        categories, counts = np.unique(cells, return_counts=True)
        found.append(categories[counts >= max(2, _COMMON_SHARE * len(cells))])
    return np.union1d(*found)


def _distance(new: Rows, members: Rows, others: Rows) -> float:
    """The total variation distance, if it is beyond what sampling alone would give."""
    if not (new.any() and others.any()):
        return 0.0
    usual = others / others.sum()
    mixtures = usual + _MIXTURES * (members / members.sum() - usual if members.any() else 0)
    distances = np.abs(mixtures - new / new.sum()).sum(axis=1) / 2
    best, share = mixtures[distances.argmin()], _MIXTURES[distances.argmin(), 0]
    spread = np.sqrt(1 / new.sum() + 1 / others.sum() + share**2 / max(members.sum(), 1))
    noise = spread * (np.sqrt(best * (1 - best) / (2 * np.pi)).sum() + _NOISE_MARGIN)
    return float(distances.min()) if distances.min() > noise else 0.0
