"""The positive region: rows whose neighbours all share their label."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.data.features import ColumnRefs, Features
from nearkin.data.labels import Labels
from nearkin.data.metric import Mask, MetricName, count
from nearkin.data.scaling import Scale
from nearkin.kernels.engines import RegionMethod
from nearkin.kernels.tree_engine import start_engine
from nearkin.results import Result
from nearkin.rough.conflicts import Conflicts, find_conflicts
from nearkin.rough.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class Region(Result):
    """Which rows are positive at a radius.

    Attributes:
        positive: A flag for each input row; false for a row without a label.
        dependency: The share of labelled rows that are positive.
        radius: The radius given, or else the one chosen.
        distances_computed: How many pairs of rows were compared.
        notices: What was left out, rescaled or chosen on the caller's behalf.
    """

    positive: Mask
    dependency: float
    radius: float
    metric: MetricName
    distances_computed: int
    notices: tuple[str, ...]
    problem: Problem = field(repr=False)

    @property
    def features(self) -> Features:
        return self.problem.features

    @property
    def labels(self) -> Labels:
        return self.problem.labels

    @property
    def boundary(self) -> Mask:
        """The labelled rows that have a neighbour of another class."""
        return self.problem.labelled & ~self.positive

    @cached_property
    def conflicts(self) -> Conflicts:
        """Each boundary row with its nearest row of another class, computed on first use."""
        return find_conflicts(self.problem, self.boundary)

    def lower(self, label: object) -> Mask:
        """A class's lower approximation: the rows whose neighbourhood lies inside it."""
        lower: Mask = self.positive & (self.labels.codes == self.labels.code_of(label))
        return lower

    def upper(self, label: object) -> Mask:
        """A class's upper approximation: the rows whose neighbourhood touches it."""
        problem, boundary = self.problem, self.boundary
        inside: Mask = self.labels.codes == self.labels.code_of(label)
        outside = boundary & ~inside
        if not outside.any():
            return inside
        with problem.workers("Finding the upper approximation") as workers:
            engine = start_engine(
                problem.matrix, inside.astype(np.int32), boundary, problem.ball, workers
            )
            return inside | (outside & ~engine.positive(outside, problem.varying))

    def dependency_at(self, radius: float) -> float:
        """The dependency of the same table at another radius."""
        problem = replace(self.problem, radius=radius)
        return problem.dependency(problem.varying, "Trying another radius")


def positive_region(
    X: Any,
    y: Any = None,
    radius: float | None = None,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    *,
    nominal: ColumnRefs = None,
    ignore: ColumnRefs = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: int = 0,
) -> Region:
    """Find the rows that have no neighbour of another class.

    Args:
        X: A NumPy array, a pandas, Polars or Arrow table, or what `read_table` returns.
        y: The labels: an array, a series or a column of `X`. A file may declare its own.
        radius: How far a neighbour may be, in scaled units. Left out, it is the median
            distance from a row to its tenth nearest.
        metric: "euclidean", "manhattan" or "chebyshev".
        scale: "minmax", "rank", None, or "auto": min-max, but ranks where wild values squash it.
        method: "auto", "brute", "buckets" or "marked". All give the same answer.
        nominal: Positions whose values are names, even if they look like numbers.
        ignore: Positions to leave out.
        n_jobs: The number of threads; -1 is one per core.
        progress: Show progress on standard error.
        random_state: Seeds the sample from which a radius is chosen.

    >>> positive_region([[0.0], [0.1], [0.2], [1.0]], ["a", "a", "b", "b"], 0.1).positive
    array([ True, False, False,  True])
    """
    problem = Problem.pose(
        "neighbourhoods",
        X,
        y,
        radius,
        metric,
        scale,
        nominal,
        ignore,
        n_jobs,
        progress,
        random_state,
    )
    labelled = problem.labelled
    with problem.workers("Finding the positive region") as workers:
        engine = problem.engine(workers, method)
        positive = engine.positive(labelled, problem.varying)
    return Region(
        positive=positive,
        dependency=count(positive) / count(labelled),
        radius=problem.radius,
        metric=metric,
        distances_computed=engine.distances,
        notices=problem.notices,
        problem=problem,
    )
