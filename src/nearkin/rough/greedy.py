"""What a greedy reduct search keeps from step to step, and its quickest form in memory."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors.conflicts.engine import Engine, Positions
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.metric import Ball
from nearkin.rough import constants as fitted
from nearkin.sampling import rows_within, sample_rows

Step = tuple[np.ndarray, Callable[[int], None]]
LossTest = Callable[[int, Positions, float], bool]
_LATE_ROWS = 300


class GreedyState(Protocol):
    """The progress of a reduct search, for rows in memory or on a cluster.

    A *total* is the sum of the criterion over the rows, such as the number of positive rows. Adding
    a column never shortens a distance. So a row without a conflict never has one again, and each
    step looks at the *undecided* rows alone. Those that score higher on all columns are *gainable*.
    """

    ball: Ball
    is_monotone: bool  # whether a further column is sure not to lower the total
    attainable: float  # the total of all columns
    initial: float  # the total without any column

    @property
    def distances(self) -> int: ...

    def reached(self, columns: Positions) -> float:
        """The total of some columns."""

    def falls_short(self, columns: Positions, goal: float) -> bool:
        """Whether ``reached(columns) < goal``, which is often quicker to tell than the total."""

    def step(self, columns: Positions, candidates: Positions) -> Step:
        """What each candidate would add to the total, and a function that accepts the k-th.

        If the best gain is above 0, any other may read lower than it is.
        """

    def samples(self) -> tuple[Points, Points]:
        """Some gainable rows and some undecided ones, as `sample_ranks` picks them."""

    def loss_test(self, columns: Positions) -> LossTest:
        """A test of whether fewer columns lose over `spare`, on rows decided at or after a step."""


def sample_ranks(gainable: int, undecided: int, width: int, seed: int) -> tuple[Rows, Rows]:
    """The look-ahead's samples, as ranks among the gainable and among the undecided rows."""
    queries = sample_rows(gainable, fitted.LOOKAHEAD_QUERIES, seed)
    return queries, sample_rows(undecided, rows_within(fitted.LOOKAHEAD_CELLS, width, 1024), seed)


def sample_points(
    matrix: Floats, codes: Codes, gainable: Mask, undecided: Mask, seed: int
) -> tuple[Points, Points]:
    """The rows that `sample_ranks` picks from a matrix in memory."""
    ranks = sample_ranks(count(gainable), count(undecided), matrix.shape[1], seed)
    queries, others = np.flatnonzero(gainable)[ranks[0]], np.flatnonzero(undecided)[ranks[1]]
    return Points(matrix[queries], codes[queries]), Points(matrix[others], codes[others])


class LocalGreedyState:
    """A monotone `GreedyState` in memory. `attainable` is the positive region of all columns."""

    is_monotone, initial = True, 0.0

    def __init__(self, engine: Engine, attainable: Mask, seed: int) -> None:
        self._engine, self._seed = engine, seed
        self.ball = engine.ball
        self._undecided, self.gainable = engine.among.copy(), attainable.copy()
        self._attainable, self.attainable = attainable, float(count(attainable))
        self._gained_at = np.zeros(len(attainable), np.min_scalar_type(engine.matrix.shape[1]))

    @property
    def distances(self) -> int:
        return self._engine.distances

    def reached(self, columns: Positions) -> int:
        return count(self._engine.positive(self._attainable, columns))

    def falls_short(self, columns: Positions, goal: float) -> bool:
        loses = self._engine.loss_test(columns)
        return loses(self._engine.among, self._attainable, columns, self.attainable - goal)

    def step(self, columns: Positions, candidates: Positions) -> Step:
        gains, gained_by = self._engine.gains(self._undecided, self.gainable, columns, candidates)

        def accept(k: int) -> None:
            remaining = ~gained_by(k)
            self._undecided &= remaining
            self.gainable &= remaining
            self._gained_at += self.gainable.view(np.uint8)

        return gains, accept

    def samples(self) -> tuple[Points, Points]:
        matrix, codes = self._engine.matrix, self._engine.codes
        return sample_points(matrix, codes, self.gainable, self._undecided, self._seed)

    def loss_test(self, columns: Positions) -> LossTest:
        loses = self._engine.loss_test(columns)
        decided = self._attainable & ~self.gainable
        # The rows gained last are the likeliest to be in conflict again, so they are tried first.
        later = np.bincount(self._gained_at[decided])[::-1].cumsum()[::-1]
        late = count(later > _LATE_ROWS)

        def loses_since(step: int, fewer: Positions, spare: float) -> bool:
            asked = decided & (self._gained_at >= step)
            last = asked & (self._gained_at >= late)
            if step < late and loses(last, last, fewer, spare):
                return True
            return loses(self._undecided | asked, asked, fewer, spare)

        return loses_since
