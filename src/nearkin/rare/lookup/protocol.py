"""All that a search asks of a table, so that the table may be anywhere.

Identical rows count as one *distinct row*, which goes by the lowest position among its copies.
Look-ups return distinct rows, nearest first with ties to the lowest, and at most all of them.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.rare.lookup.profile import Profile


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
