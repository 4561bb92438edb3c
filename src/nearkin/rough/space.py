"""What rough sets ask of a table's scaled rows, and the answers for a table in memory."""

from functools import singledispatch
from typing import Any, Protocol

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.metric import Ball, Codes, Floats, Mask, count
from nearkin.data.parts import Parts
from nearkin.data.scaling import Scaler
from nearkin.data.target import UNLABELLED
from nearkin.kernels.engines import Positions, RegionMethod
from nearkin.kernels.lookup import Lookup
from nearkin.kernels.pairs import Points
from nearkin.kernels.passes import scaled_matrix
from nearkin.kernels.sieve import sieve
from nearkin.kernels.tree_engine import start_engine
from nearkin.kernels.workers import Workers
from nearkin.rough.greedy import Ledger, LocalLedger


class Space(Protocol):
    """A table's labelled rows, scaled. Flags cover all its rows, and lie where the table does."""

    def nearest(self, probes: Points, k: int, norm: int, unlike: bool, workers: Workers) -> Floats:
        """Each probe's distances to its k nearest rows or, if `unlike`, rows of another class."""

    def positive(self, ball: Ball, method: RegionMethod, workers: Workers) -> tuple[Any, int, int]:
        """The positive rows' flags, their count, and how many distances were taken."""

    def count_positive(
        self, ball: Ball, columns: Positions, workers: Workers, codes: Codes | None = None
    ) -> int:
        """The positive rows on some columns, and under other labels if `codes` are given."""

    def touching(self, code: int, boundary: Any, ball: Ball, workers: Workers) -> Any:
        """Flags for the rows outside a class that have a neighbour in it."""

    def ledger(self, ball: Ball, method: RegionMethod, seed: int, workers: Workers) -> Ledger: ...


@singledispatch
def space_of(
    parts: Parts, data: Dataset, scaler: Scaler, varying: Positions, workers: Workers
) -> Space:
    """`varying` are the columns that can make a difference. Other `Parts` register their own."""
    return LocalSpace(data, scaler, varying, workers)


class LocalSpace:
    def __init__(self, data: Dataset, scaler: Scaler, varying: Positions, workers: Workers) -> None:
        values, self._varying = data.features.values, varying
        self.codes: Codes = data.target.codes if data.target else np.zeros(len(values), np.int32)
        self.labelled: Mask = self.codes != UNLABELLED
        self.matrix = scaled_matrix(scaler, values, workers)

    def nearest(self, probes: Points, k: int, norm: int, unlike: bool, workers: Workers) -> Floats:
        lookup = Lookup(self.matrix, np.flatnonzero(self.labelled), self.codes)
        return lookup.nearest(probes.matrix, k, norm, workers, probes.codes if unlike else None)[1]

    def positive(self, ball: Ball, method: RegionMethod, workers: Workers) -> tuple[Any, int, int]:
        positive, distances = self._positive(self.codes, self._varying, ball, method, workers)
        return positive, count(positive), distances

    def count_positive(
        self, ball: Ball, columns: Positions, workers: Workers, codes: Codes | None = None
    ) -> int:
        codes = self.codes if codes is None else codes.astype(np.int32)
        return count(self._positive(codes, columns, ball, "auto", workers)[0])

    def touching(self, code: int, boundary: Mask, ball: Ball, workers: Workers) -> Any:
        inside = self.codes == code
        if not (outside := boundary & ~inside).any():
            return outside
        engine = start_engine(self.matrix, inside.astype(np.int32), boundary, ball, workers)
        return outside & ~engine.positive(outside, self._varying)

    def ledger(self, ball: Ball, method: RegionMethod, seed: int, workers: Workers) -> Ledger:
        engine = start_engine(self.matrix, self.codes, self.labelled, ball, workers, method)
        return LocalLedger(engine, engine.positive(self.labelled, self._varying), seed)

    def _positive(
        self, codes: Codes, columns: Positions, ball: Ball, method: RegionMethod, workers: Workers
    ) -> tuple[Mask, int]:
        clean, distances = np.zeros_like(self.labelled), 0
        if method == "auto":
            clean, distances = sieve(
                self.matrix, codes, self.labelled, np.array(columns, np.int64), ball, workers
            )
        if not (rest := self.labelled & ~clean).any():
            return clean, distances
        engine = start_engine(self.matrix, codes, rest, ball, workers, method)
        return clean | engine.positive(rest, columns), distances + engine.distances
