"""The queries that rough sets make of a scaled table, and their in-memory implementation."""

from functools import cached_property, singledispatch
from typing import Any, Protocol

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, count
from nearkin.models.scaling import Scaler
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.conflicts.majority_prefilter import majority_prefilter
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.conflicts.tree_engine import start_engine
from nearkin.neighbors.cost_model import is_tiny
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Ball
from nearkin.rough.greedy import GreedyState, LocalGreedyState
from nearkin.schema.dataset import Dataset
from nearkin.schema.partitions import Partitions
from nearkin.schema.target import UNLABELLED


class Space(Protocol):
    """A table's labelled rows, scaled.

    Masks cover all rows of the table. For a table on a cluster they are Dask arrays.
    """

    def nearest(self, points: Floats, k: int, norm: int, excluded: Codes | None) -> Floats:
        """Each point's distances to its k nearest rows, outside any class `excluded` for it."""

    def positive(self, ball: Ball, method: RegionMethod) -> tuple[Any, int, int]:
        """The mask of the positive region, its size, and how many distances were computed."""

    def count_positive(self, ball: Ball, columns: Positions, codes: Codes | None = None) -> int:
        """The size of the positive region on some columns, with `codes` as labels if given."""

    def upper(self, code: int, boundary: Any, ball: Ball) -> Any:
        """The mask of a class's upper approximation. Only `boundary` rows need a search."""

    def greedy_state(self, ball: Ball, method: RegionMethod, seed: int) -> GreedyState:
        """The state of a reduct search in which no column has been chosen yet."""


@singledispatch
def space_of(parts: Partitions, data: Dataset, scaler: Scaler, varying: Positions) -> Space:
    """The space for this kind of table, whose non-constant columns are `varying`."""
    return LocalSpace(data, scaler, varying)


class LocalSpace:
    """A `Space` in memory."""

    def __init__(self, data: Dataset, scaler: Scaler, varying: Positions) -> None:
        values, self.varying = data.features.values, varying
        self.codes: Codes = data.target.codes if data.target else np.zeros(len(values), np.int32)
        self.labelled: Mask = self.codes != UNLABELLED
        self.matrix = scaler.transform(values)

    def nearest(self, points: Floats, k: int, norm: int, excluded: Codes | None) -> Floats:
        lookup = Lookup(self.matrix, np.flatnonzero(self.labelled), self.codes)
        return lookup.nearest(points, k, norm, excluded)[1]

    def positive(self, ball: Ball, method: RegionMethod) -> tuple[Mask, int, int]:
        points = Points(self.matrix, self.codes)
        positive, distances = positive_rows(points, self.labelled, self.varying, ball, method)
        return positive, count(positive), distances

    def count_positive(self, ball: Ball, columns: Positions, codes: Codes | None = None) -> int:
        points = Points(self.matrix, self.codes if codes is None else codes.astype(np.int32))
        return count(positive_rows(points, self.labelled, columns, ball, "auto")[0])

    def upper(self, code: int, boundary: Mask, ball: Ball) -> Mask:
        inside: Mask = self.codes == code
        if not (outside := boundary & ~inside).any():
            return inside
        engine = start_engine(self.matrix, inside.astype(np.int32), boundary, ball)
        return inside | outside & ~engine.positive(outside, self.varying)

    def greedy_state(self, ball: Ball, method: RegionMethod, seed: int) -> GreedyState:
        engine = start_engine(self.matrix, self.codes, self.labelled, ball, method)
        return LocalGreedyState(engine, engine.positive(self.labelled, self.varying), seed)

    def labelled_points(self, codes: np.ndarray | None = None) -> Points:
        """The labelled rows alone, with `codes` as the table's labels if they are given."""
        codes = self.codes if codes is None else codes.astype(np.int32)
        return Points(self._labelled_matrix, codes[self.labelled])

    @cached_property
    def _labelled_matrix(self) -> Floats:
        return self.matrix if self.labelled.all() else self.matrix[self.labelled]


def positive_rows(
    points: Points, among: Mask, columns: Positions, ball: Ball, method: RegionMethod
) -> tuple[Mask, int]:
    """The positive region of some rows and columns, and how many distances were computed."""
    positive, distances = np.zeros_like(among), 0
    if method == "auto" and columns and is_tiny(count(among), len(columns)):
        method = "marked"
    if method == "auto":
        positive, distances = majority_prefilter(*points, among, np.array(columns, np.int64), ball)
    if not (rest := among & ~positive).any():
        return positive, distances
    engine = start_engine(*points, rest, ball, method)
    return positive | engine.positive(rest, columns), distances + engine.distances
