"""The search for a reduct: at one radius, at the radius that predicts best, and within folds.

It is greedy forward selection (F2HARNRS) and then backward elimination. By default the forward pass
goes on past steps without gain.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearkin.errors import InputError
from nearkin.job import Job
from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.rough import constants as fitted
from nearkin.rough.greedy import TIE, GreedyState, backward_elimination, forward_selection
from nearkin.rough.problem import Problem, Settings
from nearkin.validation.cross_validation import cross_validate
from nearkin.validation.holdout import Holdout
from nearkin.validation.quick_score import QuickScore
from nearkin.validation.sample import Sample, draw_sample


class Outcome(NamedTuple):
    """Columns are positions, and the figures are totals of the criterion over the rows."""

    problem: Problem
    added: list[int]
    gains: list[float]
    columns: list[int]  # those of the `added` that were not dropped again
    total: float
    initial: float
    attainable: float
    distances: int


def search(problem: Problem) -> Outcome:
    """Find the reduct of a table that is already scaled."""
    settings, data = problem.settings, problem.job.data
    tolerance = settings.scoring.tolerance
    workers.begin("Measuring all columns together")
    state = problem.greedy_state(settings.method)
    one_class, is_textbook = len(data.classes.sizes) == 1, settings.stop == "textbook"
    # Without monotonicity fewer columns can beat all, so the textbook search has no upper limit.
    is_unlimited = is_textbook and not (state.is_monotone or tolerance)
    wanted = math.inf if is_unlimited else goal_of(state, tolerance) - state.initial
    wanted = 0 if one_class else wanted
    added, gains = forward_selection(state, problem.varying, data.kept, wanted, is_textbook)
    total = state.attainable if one_class else state.initial + sum(gains)
    spare = max(sum(gains) - wanted, TIE)
    columns = backward_elimination(state, added, data.kept, spare) if settings.prune else added
    if columns != added and (spare >= 1 or not state.is_monotone):
        total = state.reached(columns)
    totals = total, state.initial, state.attainable
    return Outcome(problem, added, gains, columns, *totals, state.distances)


def goal_of(state: GreedyState, tolerance: float) -> float:
    """The total that a reduct must reach. A negative criterion counts from that of no column."""
    return state.attainable - tolerance * (state.attainable - min(state.initial, 0)) - TIE


def with_best_radius(problem: Problem) -> Outcome:
    """Widen the radius until the reduct predicts about as well as all columns, or take the best.

    A larger radius needs more columns and more time, so the smallest that will do is taken.
    """
    first = search(problem)
    can_widen = problem.radius and len(first.columns) < len(problem.varying)
    if not (score := quick_score(problem) if can_widen else None):
        return first
    tried, scores, on_all = [first], [score(first.columns)], score(problem.varying)
    for factor in fitted.RADIUS_FACTORS:
        if scores[-1] >= on_all - fitted.SCORE_MARGIN:
            return tried[-1]
        tried.append(search(problem.widened(factor)))
        scores.append(score(tried[-1].columns))
    return tried[int(np.argmax(scores))]


def quick_score(problem: Problem) -> QuickScore | None:
    """Return a score of sets of columns, or None if no row has another of its class to go by."""
    job, scale = problem.job, problem.settings.scale
    try:
        sample = draw_sample(job.data, job.seed, scale, is_strict=False)
    except InputError:
        return None
    return QuickScore(sample, problem.scaler, problem.ball.norm)


def search_each(job: Job, settings: Sequence[Settings]) -> Iterator[Outcome]:
    """Search under settings that differ only in their radius and their criterion."""
    problem = Problem.prepare(job, settings[0])
    for each in settings:
        assert each.radius is not None
        yield search(replace(problem, settings=each, radius=float(each.radius)))


def check_reducts(job: Job, sample: Sample, settings: Sequence[Settings]) -> list[Holdout]:
    """Cross-validate the search under each of the `settings`, all of which have a radius."""
    nominal = np.array([column.is_categorical for column in job.data.columns])
    roles = {"nominal": nominal, "keep": job.data.kept, "random_state": job.seed, "n_jobs": 1}

    def choose(training: Sample, _: Scaler) -> list[list[int]]:
        fold = Job.start(training.features.values, roles, training.targets, task="classification")
        names: list[Any] = fold.data.names  # An array's names are its positions.
        return [[names[a] for a in found.columns] for found in search_each(fold, settings)]

    return cross_validate(job, sample, choose)
