"""The positive region on a cluster."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from nearkin.data.labels import UNLABELLED, Labels
from nearkin.data.metric import Codes, Mask, MetricName, Rows
from nearkin.distributed.cluster import Cluster, Future
from nearkin.distributed.problem import SpreadProblem
from nearkin.distributed.shards import Shard, by_partition
from nearkin.distributed.table import SpreadTable
from nearkin.distributed.trial import PackedFlags, Trial, clean_rows
from nearkin.errors import InputError
from nearkin.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class ClusterRegion(Result):
    """A `Region` whose flags are Dask arrays, with a chunk for each of the table's partitions."""

    positive: da.Array
    dependency: float
    radius: float
    metric: MetricName
    distances_computed: int
    notices: tuple[str, ...]
    problem: SpreadProblem = field(repr=False)
    codes: da.Array = field(repr=False)  # index into `classes`; -1 for a row without a label

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.problem.table.classes

    @property
    def boundary(self) -> da.Array:
        """The labelled rows that have a neighbour of another class."""
        boundary: da.Array = (self.codes != UNLABELLED) & ~self.positive
        return boundary

    @property
    def conflicts(self) -> Any:
        raise InputError(
            "Conflicts are paired and scored only for a table in memory. "
            "On a cluster, .boundary flags the rows that have one."
        )

    def lower(self, label: object) -> da.Array:
        """A class's lower approximation: the rows whose neighbourhood lies inside it."""
        lower: da.Array = self.positive & (self.codes == self._code_of(label))
        return lower

    def upper(self, label: object) -> da.Array:
        """A class's upper approximation: the rows whose neighbourhood touches it."""
        problem, code = self.problem, self._code_of(label)
        with problem.table.cluster.working("Finding the upper approximation"):
            shards = problem.shards.changed(partial(_against, code))
            touching = _conflicting(
                problem.table, problem.trial(shards, problem.varying).finished()
            )
        upper: da.Array = (self.codes == code) | touching
        return upper

    def dependency_at(self, radius: float) -> float:
        """The dependency of the same table at another radius."""
        problem = replace(self.problem, radius=radius)
        with problem.table.cluster.working("Trying another radius"):
            return problem.positives(problem.shards, problem.varying) / problem.rows

    def _code_of(self, label: object) -> int:
        return Labels(np.empty(0, np.int32), self.classes).code_of(label)


def positive_region(X: Any, y: Any, n_jobs: int, progress: bool, **settings: Any) -> ClusterRegion:
    """`nearkin.positive_region` for a Dask table."""
    cluster = Cluster(n_jobs, progress)
    with cluster.working() as workers:
        problem = SpreadProblem.pose(cluster, "neighbourhoods", X, y, **settings)
        workers.begin("Finding the positive region")
        trial = problem.trial(problem.shards, problem.varying).finished()
        boundary = _conflicting(problem.table, trial)
    codes = _array(problem.table, problem.table.codes(), np.int32)
    return ClusterRegion(
        positive=(codes != UNLABELLED) & ~boundary,
        dependency=int(trial.counts[0]) / problem.rows,
        radius=problem.radius,
        metric=problem.metric,
        distances_computed=problem.tally.distances,
        notices=problem.notices,
        problem=problem,
        codes=codes,
    )


def _conflicting(table: SpreadTable, trial: Trial) -> da.Array:
    """Flags for the asked rows that have a conflict."""
    rows = by_partition(trial.shards, table.starts, _unclean, trial.clean)
    flags = table.cluster.map(_flags, rows, table.starts.tolist(), table.sizes.tolist())
    table.cluster.wait(flags)
    return _array(table, flags, np.bool_)


def _array(table: SpreadTable, chunks: list[Future], kind: type) -> da.Array:
    sized = zip(chunks, table.sizes.tolist(), strict=True)
    array: da.Array = da.concatenate([da.from_delayed(c, (size,), kind) for c, size in sized])
    return array


def _unclean(shard: Shard, clean: PackedFlags) -> Rows:
    return shard.rows[shard.asked & ~clean_rows(shard, clean)]


def _flags(rows: Rows, first_row: int, size: int) -> Mask:
    flags = np.zeros(size, np.bool_)
    flags[rows - first_row] = True
    return flags


def _against(code: int, shard: Shard) -> Shard:
    """One class against all the others, whose rows are asked about."""
    inside: Codes = (shard.codes == code).astype(np.int32)
    return shard._replace(codes=inside, asked=shard.codes != code)
