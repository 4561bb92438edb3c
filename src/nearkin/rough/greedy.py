"""Forward selection and backward elimination, for any criterion."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import Engine, Positions
from nearkin.neighbors.conflicts.pair_counts import Points, count_conflicts
from nearkin.neighbors.metric import Ball
from nearkin.rough import constants as fitted
from nearkin.sampling import rows_within, sample_rows

TIE = 1e-7  # Totals that are closer than this differ only by rounding.
_LATE_ROWS = 300


class GreedyState(Protocol):
    """The progress of a reduct search, for rows in memory or on a cluster.

    A *total* is the sum of the criterion over the rows, such as the number of positive rows. Adding
    a column never shortens a distance. So a row without a conflict never has one again, and each
    step looks at the *undecided* rows alone. Those that score higher on all columns are *gainable*.
    """

    ball: Ball
    is_monotone: bool  # whether a further column is sure not to lower the total

    @property
    def attainable(self) -> float:
        """The total of all columns."""

    @property
    def initial(self) -> float:
        """The total without any column."""

    @property
    def distances(self) -> int: ...

    def reached(self, columns: Positions) -> float:
        """The total of some columns."""

    def falls_short(self, columns: Positions, goal: float) -> bool:
        """Whether ``reached(columns) < goal``, which is often quicker to tell than the total."""

    def gains(self, columns: Positions, candidates: Positions) -> np.ndarray:
        """What each candidate would add to the total. Any but the best may read 0."""

    def samples(self) -> tuple[Points, Points]:
        """Some gainable rows and some undecided ones, as `sample_ranks` picks them."""

    def accept(self, k: int) -> None:
        """Add the k-th candidate of the last call to `gains`."""

    def loss_test(self, columns: Positions) -> Callable[[int, Positions, float], bool]:
        """A test of whether fewer columns lose over `spare`, on rows decided at or after a step."""


def forward_selection(
    state: GreedyState, candidates: Positions, keep: Positions, goal: float, needs_gain: bool
) -> tuple[list[int], list[float]]:
    """Add the most significant column again and again, until the total has risen by `goal`.

    With `needs_gain`, stop at the first step without gain. Returns the columns and their gains.
    """
    chosen: list[int] = []
    gained: list[float] = []
    while len(chosen) < len(keep) or sum(gained) < goal:
        step = len(chosen)
        to_go = max(state.attainable - state.initial - sum(gained), 0)
        workers.begin(f"Choosing column {step + 1}, with {to_go:,.0f} rows to go")
        remaining = [keep[step]] if step < len(keep) else [a for a in candidates if a not in chosen]
        if not remaining:
            break
        gains = state.gains(chosen, remaining)
        k = int(np.argmax(gains >= gains.max() - TIE))
        if gains[k] <= TIE and needs_gain and step >= len(keep):
            break
        if gains[k] <= TIE and len(remaining) > 1:
            k = _look_ahead(state, chosen, remaining)
        state.accept(k)
        chosen.append(remaining[k])
        gained.append(float(gains[k]))
    return chosen, gained


def backward_elimination(
    state: GreedyState, chosen: Positions, keep: Positions, spare: float
) -> list[int]:
    """From the last column to the first, drop each whose loss costs at most `spare`."""
    workers.begin("Dropping needless columns")
    kept = list(chosen)
    # The last column added is needed, or the forward pass would have stopped before it.
    steps = range(len(chosen) - 2, len(keep) - 1, -1)
    if not steps:
        return kept
    loses = state.loss_test(chosen)
    while True:
        before = kept
        for step in (step for step in steps if chosen[step] in before):
            fewer = [a for a in kept if a != chosen[step]]
            if not loses(step, fewer, spare):
                kept = fewer
        if state.is_monotone or kept == before:
            return kept
        # Without monotonicity, dropping one column can make any other redundant.
        steps = range(len(chosen) - 1, len(keep) - 1, -1)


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


def _look_ahead(state: GreedyState, chosen: Positions, remaining: Positions) -> int:
    """Where no column gains, the index in `remaining` of the first column of the best pair.

    The best pair leaves the fewest conflicts in a sample. This finds columns that matter only
    together, as in an XOR.
    """
    queries, others = state.samples()

    def conflicts(columns: Positions, candidates: Positions) -> Rows:
        return count_conflicts(queries, others, columns, candidates, state.ball)

    places = np.argsort(conflicts(chosen, remaining), kind="stable")[: fitted.SHORTLIST].tolist()
    shortlist = [remaining[k] for k in places]
    paired = [
        conflicts([*chosen, a], shortlist[i + 1 :]).min() for i, a in enumerate(shortlist[:-1])
    ]
    return int(places[np.argmin(paired)])


class LocalGreedyState:
    """A monotone `GreedyState` in memory. `attainable` is the positive region of all columns."""

    is_monotone, initial = True, 0

    def __init__(self, engine: Engine, attainable: Mask, seed: int) -> None:
        self._engine, self._seed = engine, seed
        self.ball = engine.ball
        self._undecided, self._gainable = engine.among.copy(), attainable.copy()
        self._attainable, self.attainable = attainable, count(attainable)
        self._gained_at = np.zeros(len(attainable), np.min_scalar_type(engine.matrix.shape[1]))

    @property
    def distances(self) -> int:
        return self._engine.distances

    def reached(self, columns: Positions) -> int:
        return count(self._engine.positive(self._attainable, columns))

    def falls_short(self, columns: Positions, goal: float) -> bool:
        loses = self._engine.loss_test(columns)
        return loses(self._engine.among, self._attainable, columns, self.attainable - goal)

    def gains(self, columns: Positions, candidates: Positions) -> Rows:
        if not self._gainable.any():
            self._rows_gained_by: Callable[[int], Mask] = lambda _: self._gainable
            return np.zeros(len(candidates), np.int64)
        question = self._undecided, self._gainable, columns, candidates
        counts, self._rows_gained_by = self._engine.gains(*question)
        return counts

    def samples(self) -> tuple[Points, Points]:
        matrix, codes = self._engine.matrix, self._engine.codes
        return sample_points(matrix, codes, self._gainable, self._undecided, self._seed)

    def accept(self, k: int) -> None:
        remaining = ~self._rows_gained_by(k)
        del self._rows_gained_by  # This frees the step's tree.
        self._undecided &= remaining
        self._gainable &= remaining
        self._gained_at += self._gainable.view(np.uint8)

    def loss_test(self, columns: Positions) -> Callable[[int, Positions, float], bool]:
        loses = self._engine.loss_test(columns)
        decided = self._attainable & ~self._gainable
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
