"""The positive-region queries of the rough-set algorithms, answered by the published scans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors.conflicts.published_scans import scan
from nearkin.neighbors.metric import Ball

RegionMethod = Literal["auto", "brute", "buckets", "marked"]
Positions = Sequence[int]
LossTest = Callable[[Mask, Mask, Positions, float], bool]


@dataclass(eq=False)
class Engine:
    """Answers positive-region queries on a labelled matrix, and counts the `distances` it takes.

    Only the rows flagged in `among` exist for it. Each query wants an answer for those that are
    `queried`. Every mask has a flag for each row of the matrix.
    """

    matrix: Floats
    codes: Codes
    among: Mask
    ball: Ball
    method: RegionMethod
    distances: int = 0

    def positive(self, queried: Mask, columns: Positions) -> Mask:
        """Flag the queried rows that have no neighbour of another class on `columns`."""
        return self._scan(self.among, queried, columns)

    def gains(
        self,
        undecided: Mask,
        queried: Mask,
        columns: Positions,
        candidates: Positions,
        exact: bool = False,
    ) -> tuple[Rows, Callable[[int], Mask]]:
        """Count the queried rows that are positive on `columns` plus each candidate column.

        Also returns a function that flags those rows for the k-th candidate. Only the `undecided`
        rows are searched, and they must not grow from one call to the next. Unless `exact`, a
        candidate that is sure to gain fewer rows than another may be given a count of 0.
        """
        found = [np.packbits(self._scan(undecided, queried, [*columns, a])) for a in candidates]
        counts = np.array([np.bitwise_count(bits).sum() for bits in found], np.int64)
        return counts, lambda k: np.unpackbits(found[k], count=len(queried)).view(np.bool_)

    def loss_test(self, columns: Positions) -> LossTest:
        """Return a test of whether too many rows have a conflict on a subset of `columns`.

        The test is called as `loses(undecided, queried, subset, max_conflicts)`. Rows that are not
        `undecided` are known to have no conflict.
        """

        def loses(undecided: Mask, queried: Mask, fewer: Positions, max_conflicts: float) -> bool:
            return (
                bool(queried.any())
                and count(queried & ~self._scan(undecided, queried, fewer)) > max_conflicts
            )

        return loses

    def _scan(self, among: Mask, queried: Mask, columns: Positions) -> Mask:
        rows = np.flatnonzero(among)
        x = self.matrix[np.ix_(rows, np.array(columns, np.int64))]
        flags, taken = scan(self.method, x, self.codes[rows], self.ball)
        self.distances += taken
        positive = queried.copy()
        positive[rows[flags]] = False
        return positive
