"""A reduct: few columns that give the same positive region as all of them.

The forward search is the textbook one (F2HARNRS), carried on past steps without gain.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.features import ColumnRefs, Features, Name
from nearkin.data.labels import Labels
from nearkin.data.metric import MetricName, count
from nearkin.data.scaling import Scale
from nearkin.errors import InputError
from nearkin.kernels.engines import RegionMethod
from nearkin.results import Result
from nearkin.rough.greedy import LocalLedger, backward, forward
from nearkin.rough.problem import Problem

# The search picks the luckiest of many columns, so it clears a bar of two or three by chance.
_STANDARD_ERRORS_OVER_CHANCE = 4


class ReductStep(NamedTuple):
    """A column of the forward pass, the dependency that it added, and the dependency after it."""

    column: Name
    significance: float
    dependency: float

    def __repr__(self) -> str:
        figures = f"significance={self.significance:.4g}, dependency={self.dependency:.4g}"
        return f"ReductStep(column={self.column!r}, {figures})"


@dataclass(frozen=True, eq=False, repr=False)
class Reduct(Result):
    """Positions that separate the classes as well as all columns do.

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
    problem: Problem = field(repr=False)
    random_state: int = field(repr=False)

    @property
    def features(self) -> Features:
        return self.problem.features

    @property
    def labels(self) -> Labels:
        return self.problem.labels

    @property
    def labelled_rows(self) -> int:
        return len(self.labels.rows)

    @cached_property
    def core(self) -> list[Name]:
        """The columns that every reduct needs, computed on first use."""
        problem, labelled, every = self.problem, self.problem.labelled, self.problem.varying
        with problem.workers("Finding the core") as workers:
            engine = problem.engine(workers)
            attainable = engine.positive(labelled, every)
            most, loses = count(attainable), engine.loss_test(every)
            spare = most - goal_of(most, self.tolerance)
            return [
                name
                for name, a in zip(self.columns, self.features.positions(self.columns), strict=True)
                if loses(attainable, [b for b in every if b != a], spare)
            ]

    @cached_property
    def chance(self) -> float:
        """The mean dependency of `columns` on shuffled labels, computed on first use."""
        generator = np.random.default_rng(self.random_state)
        columns = self.features.positions(self.columns)
        shuffles = range(shuffles_for(self.labelled_rows))
        problems = (self.problem.shuffled(generator) for _ in shuffles)
        return float(np.mean([p.dependency(columns, "Trying shuffled labels") for p in problems]))

    @property
    def beats_chance(self) -> bool:
        """Whether the dependency is clearly above `chance`."""
        return clears_chance(self.dependency, self.chance, self.labelled_rows)


def reduct(
    X: Any,
    y: Any = None,
    radius: float | None = None,
    prune: bool = True,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    *,
    keep: ColumnRefs = None,
    tolerance: float = 0.0,
    nominal: ColumnRefs = None,
    ignore: ColumnRefs = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: int = 0,
) -> Reduct:
    """Find few columns whose positive region is that of all columns.

    Args:
        radius: Left out, a third of the distance within which a tenth of the rows have a row of
            another class, and at most 0.5 on scaled columns.
        prune: Afterwards drop the columns that later ones made needless.
        keep: Positions that must be in. They come first and are never dropped.
        tolerance: The share of the full dependency that may be given up: 0.01 stops at 99%.
        random_state: Seeds the samples that choose a radius, settle a step without gain, and
            shuffle labels for `Reduct.chance`.

    The other parameters are those of `positive_region`.

    >>> from sklearn.datasets import load_wine
    >>> reduct(*load_wine(return_X_y=True), radius=0.1).columns
    [12, 9, 6, 5, 0]
    """
    check_tolerance(tolerance)
    problem = Problem.pose(
        "reduct", X, y, radius, metric, scale, nominal, ignore, n_jobs, progress, random_state
    )
    kept, labelled = problem.features.positions(keep), problem.labelled
    names, rows = problem.features.names, count(labelled)
    one_class = len(problem.labels.classes) == 1
    with problem.workers("Finding the positive region of all columns") as workers:
        engine = problem.engine(workers, method)
        attainable = engine.positive(labelled, problem.varying)
        most = count(attainable)
        goal = 0 if one_class else goal_of(most, tolerance)
        ledger = LocalLedger(engine, attainable, random_state)
        chosen, gained = forward(ledger, problem.varying, kept, goal)
        columns = backward(ledger, chosen, kept, sum(gained) - goal) if prune else chosen
        reached = most if one_class else sum(gained)
        if reached > goal and columns != chosen:
            reached = count(engine.positive(attainable, columns))
    return Reduct(
        columns=[names[a] for a in columns],
        steps=steps_of([names[a] for a in chosen], gained, rows),
        dropped=[names[a] for a in chosen if a not in columns],
        dependency=reached / rows,
        full_dependency=most / rows,
        radius=problem.radius,
        metric=metric,
        tolerance=tolerance,
        distances_computed=engine.distances,
        notices=problem.notices + why_empty(one_class, most, problem.radius),
        problem=problem,
        random_state=random_state,
    )


def check_tolerance(tolerance: float) -> None:
    if not isinstance(tolerance, Real) or not 0 <= tolerance <= 0.5:
        raise InputError(
            f"The tolerance must be from 0 to 0.5, not {tolerance!r}. It is the share of the "
            "dependency that may be given up: 0.01 stops at 99%."
        )


def goal_of(attainable: int, tolerance: float) -> int:
    """How many rows a reduct must make positive."""
    return attainable - math.floor(round(attainable * tolerance, 6))


def steps_of(names: Sequence[Name], gained: Sequence[int], rows: int) -> list[ReductStep]:
    steps = zip(names, gained, accumulate(gained), strict=True)
    return [ReductStep(name, gain / rows, total / rows) for name, gain, total in steps]


def shuffles_for(rows: int) -> int:
    """How often labels are shuffled: more for a small table, on which chance varies more."""
    return min(20, math.ceil(20_000 / rows))


def clears_chance(dependency: float, chance: float, rows: int) -> bool:
    # Rows fall into the boundary in pairs, which doubles a binomial's variance.
    error = math.sqrt(2 * max(chance * (1 - chance), 1 / rows) / rows)
    return dependency - chance > _STANDARD_ERRORS_OVER_CHANCE * error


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
