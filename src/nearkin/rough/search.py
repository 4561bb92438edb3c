"""The two passes of a reduct search, and a quick score of how well its columns predict.

They are greedy forward selection (F2HARNRS) and backward elimination, for any criterion.
"""

import numpy as np

from nearkin.arrays import Rows
from nearkin.errors import InputError
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import Positions
from nearkin.neighbors.conflicts.pair_counts import count_conflicts
from nearkin.rough import constants as fitted
from nearkin.rough.greedy import GreedyState
from nearkin.rough.problem import Problem
from nearkin.validation.quick_score import QuickScore
from nearkin.validation.sample import draw_sample

TIE = 1e-7  # Totals that are closer than this differ only by rounding.


def goal_of(state: GreedyState, tolerance: float) -> float:
    """The total that a reduct must reach. A negative criterion counts from that of no column."""
    return state.attainable - tolerance * (state.attainable - min(state.initial, 0)) - TIE


def forward_selection(
    state: GreedyState, candidates: Positions, keep: Positions, goal: float, needs_gain: bool
) -> tuple[list[int], list[float]]:
    """Add the most significant column again and again, until the total has risen by `goal`.

    With `needs_gain`, stop at the first step without gain. Returns the columns and their gains.
    """
    chosen: list[int] = []
    gained: list[float] = []
    while (step := len(chosen)) < len(keep) or sum(gained) < goal:
        to_go = max(state.attainable - state.initial - sum(gained), 0)
        if state.is_monotone and not to_go:  # The other kept columns have nothing to gain.
            return list(keep), gained + [0.0] * (len(keep) - step)
        workers.begin(f"Choosing column {step + 1}, with {to_go:,.0f} rows to go")
        if not (remaining := keep[step : step + 1] or [a for a in candidates if a not in chosen]):
            break
        gains, accept = state.step(chosen, remaining)
        k = int(np.argmax(gains >= gains.max() - TIE))
        if gains[k] <= TIE and needs_gain and step >= len(keep):
            break
        if gains[k] <= TIE and len(remaining) > 1:
            k = _look_ahead(state, chosen, remaining)
        accept(k)
        del accept  # This frees the step's tree.
        chosen.append(remaining[k])
        gained.append(float(gains[k]))
    return chosen, gained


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


def quick_score(problem: Problem) -> QuickScore | None:
    """Return a score of sets of columns, or None if no row has another of its class to go by."""
    job, scale = problem.job, problem.settings.scale
    try:
        sample = draw_sample(job.data, job.seed, scale, is_strict=False)
    except InputError:
        return None
    return QuickScore(sample, problem.scaler, problem.ball.norm)
