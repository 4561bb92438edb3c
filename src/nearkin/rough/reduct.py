"""A reduct: few columns that give the same positive region as all of them.

The forward search is the textbook one (F2HARNRS), carried on past steps without gain.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.data.columns import Name
from nearkin.data.dataset import Dataset
from nearkin.data.metric import MetricName
from nearkin.data.scaling import Scale
from nearkin.data.target import UNLABELLED
from nearkin.errors import InputError
from nearkin.job import Job, Options, with_options
from nearkin.kernels.engines import RegionMethod
from nearkin.results import TABLE, Result
from nearkin.rough import constants as fitted
from nearkin.rough.greedy import backward, forward
from nearkin.rough.problem import Problem, Settings
from nearkin.units import units_of


class ReductStep(NamedTuple):
    """A column of the forward pass, the dependency that it added, and the dependency after it."""

    column: Name
    significance: float
    dependency: float


@dataclass(frozen=True, eq=False, repr=False)
class Reduct(Result):
    """Columns that separate the classes as well as all columns do.

    Attributes:
        columns: The reduct, in the order chosen.
        steps: The forward pass, including columns that were dropped again.
        dropped: The columns that the backward pass found needless.
        dependency: The share of labelled rows that `columns` make positive.
        full_dependency: The same for all columns.
        radius: The radius given, or else the one chosen.
        distances_computed: How many pairs of rows were compared.
        notices: What was left out, rescaled or chosen, and why the reduct is empty if it is.
    """

    columns: list[Name]
    steps: list[ReductStep]
    dropped: list[Name]
    dependency: float
    full_dependency: float
    radius: float
    metric: MetricName
    tolerance: float
    distances_computed: int
    notices: tuple[str, ...]
    labelled_rows: int = field(repr=False)
    problem: Problem = field(repr=False, metadata=TABLE)

    @property
    def data(self) -> Dataset:
        return self.problem.job.data

    @cached_property
    def core(self) -> list[Name]:
        """The columns that every reduct needs, computed on first use."""
        problem, names = self.problem, self.data.names
        with problem.job.workers("Finding the core") as workers:
            ledger = problem.space.ledger(problem.ball, "auto", problem.job.seed, workers)
            goal = _goal(ledger.attainable, self.tolerance)
            return [
                name
                for name in self.columns
                if ledger.falls_short([a for a in problem.varying if names[a] != name], goal)
            ]

    @property
    def chance(self) -> float:
        """The mean dependency of `columns` on shuffled labels, computed on first use."""
        return self._shuffled[0]

    @property
    def beats_chance(self) -> bool:
        """Whether the dependency is clearly above `chance`."""
        chance, rows = self._shuffled
        # Rows fall into the boundary in pairs, which doubles a binomial's variance.
        error = math.sqrt(2 * max(chance * (1 - chance), 1 / rows) / rows)
        return self.dependency - chance > fitted.STANDARD_ERRORS_OVER_CHANCE * error

    @cached_property
    def _shuffled(self) -> tuple[float, int]:
        """Chance, and how many labels were dealt. A unit's like labels move together."""
        problem, target = self.problem, self.data.classes
        columns = list(map(self.data.names.index, self.columns))
        generator, counts = np.random.default_rng(problem.job.seed), []
        # One permutation of all rows has to be drawn in one place, so the codes are kept narrow.
        codes = np.array(target.codes.astype(np.min_scalar_type(-len(target.classes))))
        labelled = codes != UNLABELLED
        with problem.job.workers("Trying shuffled labels") as workers:
            pairs = units_of(self.data)[labelled] * len(target.classes) + codes[labelled]
            pairs, pair_of = np.unique(pairs, return_inverse=True)
            shuffles = min(20, math.ceil(20_000 / self.labelled_rows))  # few rows vary more
            for _ in range(shuffles):
                codes[labelled] = generator.permutation(pairs % len(target.classes))[pair_of]
                counts.append(problem.space.count_positive(problem.ball, columns, workers, codes))
        return float(np.mean(counts)) / self.labelled_rows, len(pairs)


@with_options
def reduct(
    X: Any,
    y: Any = None,
    radius: float | None = None,
    prune: bool = True,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    *,
    tolerance: float = 0.0,
    **options: Unpack[Options],
) -> Reduct:
    """Find few columns whose positive region is that of all columns.

    Args:
        radius: Left out, a third of the distance within which a tenth of the rows have a row of
            another class, and at most 0.5 on scaled columns.
        prune: Afterwards drop the columns that later ones made needless.
        tolerance: The share of the full dependency that may be given up: 0.01 stops at 99%.

    The other parameters are those of `positive_region`. Columns under `keep` come first, and are
    never dropped.

    >>> from sklearn.datasets import load_wine
    >>> reduct(*load_wine(return_X_y=True), radius=0.1).columns
    [12, 9, 6, 5, 0]
    """
    if not isinstance(tolerance, Real) or not 0 <= tolerance <= 0.5:
        raise InputError(
            f"The tolerance must be from 0 to 0.5, not {tolerance!r}. It is the share of the "
            "dependency that may be given up: 0.01 stops at 99%."
        )
    settings = Settings(radius, metric, scale, method)
    job = Job.start(X, options, y, needs_label=True)
    with job.workers() as workers:
        data, problem = job.data, Problem.pose(job, settings, workers, for_reduct=True)
        one_class = len(data.classes.sizes) == 1
        workers.begin("Finding the positive region of all columns")
        ledger = problem.space.ledger(problem.ball, method, job.seed, workers)
        goal = 0 if one_class else _goal(ledger.attainable, tolerance)
        chosen, gained = forward(ledger, problem.varying, data.kept, goal)
        columns = backward(ledger, chosen, data.kept, sum(gained) - goal) if prune else chosen
        reached = ledger.attainable if one_class else sum(gained)
        if reached > goal and columns != chosen:
            reached = ledger.reached(columns)
    names, rows = data.names, data.labelled_rows
    steps = zip(chosen, gained, accumulate(gained), strict=True)
    return Reduct(
        columns=[names[a] for a in columns],
        steps=[ReductStep(names[a], gain / rows, total / rows) for a, gain, total in steps],
        dropped=[names[a] for a in chosen if a not in columns],
        dependency=reached / rows,
        full_dependency=ledger.attainable / rows,
        radius=problem.radius,
        metric=metric,
        tolerance=tolerance,
        distances_computed=ledger.distances,
        notices=problem.notices + why_empty(one_class, ledger.attainable, problem.radius),
        labelled_rows=rows,
        problem=problem,
    )


def _goal(attainable: int, tolerance: float) -> int:
    """How many rows a reduct must make positive."""
    return attainable - math.floor(round(attainable * tolerance, 6))


def why_empty(one_class: bool, attainable: int, radius: float) -> tuple[str, ...]:
    if one_class:
        return ("All rows have the same label, so no column is needed to tell classes apart.",)
    if attainable:
        return ()
    advice = "Try a smaller radius." if radius else "Identical rows have different labels."
    return (
        f"At radius {radius:g} every row has a neighbour of another class even with all columns, "
        f"so no column is needed. {advice}",
    )
