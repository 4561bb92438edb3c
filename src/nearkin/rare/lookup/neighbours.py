"""All that a search asks of a table, wherever that is, and its implementation in memory.

Identical rows count as one *distinct row*, which goes by the lowest position among its copies.
Look-ups return distinct rows, nearest first with ties to the lowest, and at most all of them.
"""

from collections.abc import Mapping
from functools import cached_property, singledispatch
from typing import NamedTuple, Protocol

import numpy as np

from nearkin.arrays import Floats, Rows, slices
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Norm, category_indices
from nearkin.neighbors.weighted_euclidean import distances, smallest, tile_blocks
from nearkin.rare.lookup.profile import Profile
from nearkin.schema.dataset import Dataset
from nearkin.schema.partitions import Partitions

_ROWS_AT_ONCE = 65_536


class Neighbours(Protocol):
    profile: Profile

    def values(self, rows: Rows) -> Floats:
        """The unscaled values of any rows."""

    def firsts(self, rows: Rows) -> Rows:
        """For each of any rows, the distinct row that it is a copy of."""

    def counts(self, rows: Rows) -> Rows:
        """How many copies each distinct row has, itself included."""

    def copies(self, rows: Rows) -> Rows:
        """The copies of the first distinct row in rising order, then of the second, and so on."""

    def closest(
        self, points: Floats, weights: Floats, to_templates: Mapping[int, Floats], k: int
    ) -> Rows:
        """Return points × k rows under `profile.asinh` and `weights`, for few points and a large k.

        Text adds to the squared distances what `WeightedMetric.to_templates` gives.
        """

    def nearest(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        """Points × k rows and their distances, under `profile.minmax`. Many points, a small k."""

    def around(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        """The k rows nearest to any of the points, and their distances, under `profile.minmax`."""


def scaled_rows(table: Neighbours, rows: Rows) -> Floats:
    """Return any rows as the points that `Neighbours.closest` and a `WeightedMetric` take."""
    return table.profile.asinh.transform(table.values(rows))


class Query(NamedTuple):
    """What is known of the class."""

    seeds: Rows  # distinct rows, in rising order
    examples: Floats  # unscaled values of members that are not in the table
    non_members: Rows  # distinct rows, in rising order
    is_rare: bool = False  # whether only a small group is wanted

    @classmethod
    def of_rows(cls, table: Neighbours, members: Rows, others: Rows) -> "Query":
        """From any rows. One of the `others` that is identical to a member counts as a member."""
        seeds = np.unique(table.firsts(members))
        return cls(seeds, table.values(seeds[:0]), np.setdiff1d(table.firsts(others), seeds))


@singledispatch
def neighbours_of(parts: Partitions, data: Dataset, profile: Profile) -> Neighbours:
    """Prepare a table once for many look-ups. Dask registers its own."""
    return LocalNeighbours(data.features.values, profile)


class LocalNeighbours:
    """A table's rows with the identical ones merged, laid out for look-ups."""

    def __init__(self, values: Floats, profile: Profile) -> None:
        self.unscaled, self.profile, self._duplicates = values, profile, Duplicates(values)
        self.distinct = self._duplicates.distinct
        shape = len(self.distinct), values.shape[1]
        self._tiles = tile_blocks(lambda part: scaled_rows(self, self.distinct[part]), *shape)

    @cached_property
    def lookup(self) -> Lookup:
        """The min-max scaled rows, made on first use: only "leri" needs them."""
        return Lookup(self.profile.minmax.transform(self.values(self.distinct)))

    def values(self, rows: Rows) -> Floats:
        return self.unscaled[rows]

    def firsts(self, rows: Rows) -> Rows:
        return self._duplicates.firsts[rows]

    def counts(self, rows: Rows) -> Rows:
        return self._duplicates.counts[rows]

    def copies(self, rows: Rows) -> Rows:
        if self.counts(rows).sum() == len(rows):
            return rows.copy()
        firsts, by_row = self._duplicates.firsts, np.argsort(rows)
        copies = np.flatnonzero(np.isin(firsts, rows, kind="table"))
        places = by_row[np.searchsorted(rows[by_row], firsts[copies])]
        return copies[np.argsort(places, kind="stable")]

    def closest(
        self, points: Floats, weights: Floats, to_templates: Mapping[int, Floats], k: int
    ) -> Rows:
        templates = {p: category_indices(self.unscaled[self.distinct, p]) for p in to_templates}
        lists = []
        for number, point in enumerate(points):
            [lengths] = distances(self._tiles, point[None], weights)
            if to_templates:
                lengths = lengths**2 + sum(to_templates[p][number, templates[p]] for p in templates)
            lists.append(smallest(lengths, k)[0])
        return self.distinct[np.array(lists)]

    def nearest(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        lists, lengths = self.lookup.nearest(points, min(k, len(self.distinct)), Norm.EUCLIDEAN)
        return self.distinct[lists], lengths

    def around(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        lookup, lengths = Lookup(points), []
        for part in slices(len(self.distinct), _ROWS_AT_ONCE):
            block = self.profile.minmax.transform(self.values(self.distinct[part]))
            lengths.append(lookup.nearest(block, 1, Norm.EUCLIDEAN)[1][:, 0])
        places, least = smallest(np.concatenate(lengths), k)
        return self.distinct[places], least
