"""A reduct on a cluster."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data.features import ColumnRefs, Features, Name
from nearkin.data.labels import Labels
from nearkin.data.metric import MetricName
from nearkin.distributed.cluster import Cluster
from nearkin.distributed.ledger import SpreadLedger, asking_clean
from nearkin.distributed.problem import SpreadProblem
from nearkin.distributed.shards import Shards
from nearkin.results import Result
from nearkin.rough.greedy import backward, forward
from nearkin.rough.reduct import (
    ReductStep,
    check_tolerance,
    clears_chance,
    goal_of,
    shuffles_for,
    steps_of,
    why_empty,
)


@dataclass(frozen=True, eq=False, repr=False)
class ClusterReduct(Result):
    """A `Reduct` of a table that stays on the cluster for as long as this result lives."""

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
    problem: SpreadProblem = field(repr=False)
    attainable: Shards = field(repr=False)
    random_state: int = field(repr=False)

    @property
    def features(self) -> Features:
        """A sample of the rows, for reports."""
        return Features(
            np.ascontiguousarray(self.problem.sample.values), self.problem.table.columns
        )

    @property
    def labels(self) -> Labels:
        """The classes of the rows in `features`."""
        return Labels(self.problem.sample.codes, self.problem.table.classes)

    @property
    def labelled_rows(self) -> int:
        return self.problem.rows

    @cached_property
    def core(self) -> list[Name]:
        """The columns that every reduct needs, computed on first use."""
        problem, goal = self.problem, goal_of(self.attainable.asked, self.tolerance)
        places = problem.outline.positions(self.columns)
        with problem.table.cluster.working("Finding the core"):
            return [
                name
                for name, a in zip(self.columns, places, strict=True)
                if not problem.reaches(
                    self.attainable, [b for b in problem.varying if b != a], goal
                )
            ]

    @cached_property
    def chance(self) -> float:
        """The mean dependency of `columns` on shuffled labels, computed on first use."""
        problem, generator = self.problem, np.random.default_rng(self.random_state)
        columns = problem.outline.positions(self.columns)
        shuffles = range(shuffles_for(problem.rows))
        with problem.table.cluster.working("Trying shuffled labels"):
            dealt = (problem.shuffled(generator, columns) for _ in shuffles)
            return float(np.mean([problem.positives(c, columns) / problem.rows for c in dealt]))

    @property
    def beats_chance(self) -> bool:
        """Whether the dependency is clearly above `chance`."""
        return clears_chance(self.dependency, self.chance, self.problem.rows)


def reduct(
    X: Any,
    y: Any,
    prune: bool,
    keep: ColumnRefs,
    tolerance: float,
    n_jobs: int,
    progress: bool,
    random_state: int,
    **settings: Any,
) -> ClusterReduct:
    """`nearkin.reduct` for a Dask table."""
    check_tolerance(tolerance)
    cluster = Cluster(n_jobs, progress)
    with cluster.working() as workers:
        problem = SpreadProblem.pose(cluster, "reduct", X, y, random_state=random_state, **settings)
        kept, names, rows = problem.outline.positions(keep), problem.outline.names, problem.rows
        one_class = len(problem.table.classes) == 1
        workers.begin("Finding the positive region of all columns")
        full = problem.trial(problem.shards, problem.varying).finished()
        attainable = full.shards.changed(asking_clean, full.clean)
        most = attainable.asked
        goal = 0 if one_class else goal_of(most, tolerance)
        ledger = SpreadLedger(problem, attainable, random_state)
        chosen, gained = forward(ledger, problem.varying, kept, goal)
        columns = backward(ledger, chosen, kept, sum(gained) - goal) if prune else chosen
        reached = most if one_class else sum(gained)
        if reached > goal and columns != chosen:
            reached = problem.positives(attainable, columns)
    return ClusterReduct(
        columns=[names[a] for a in columns],
        steps=steps_of([names[a] for a in chosen], gained, rows),
        dropped=[names[a] for a in chosen if a not in columns],
        dependency=reached / rows,
        full_dependency=most / rows,
        radius=problem.radius,
        metric=problem.metric,
        tolerance=tolerance,
        distances_computed=ledger.distances,
        notices=problem.notices + why_empty(one_class, most, problem.radius),
        problem=problem,
        attainable=attainable,
        random_state=random_state,
    )
