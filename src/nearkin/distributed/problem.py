"""A labelled table on a cluster, scaled and with its radius: `rough.problem` for Dask."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

import numpy as np

from nearkin.data.features import ColumnRefs, Features
from nearkin.data.labels import UNLABELLED
from nearkin.data.metric import Ball, Codes, Floats, MetricName, Norm
from nearkin.data.scaling import RANK_SAMPLE_ROWS, Scale, Scaler, sample_rows
from nearkin.distributed.cluster import Cluster, Future
from nearkin.distributed.shards import Shard, Shards
from nearkin.distributed.table import Block, SpreadTable
from nearkin.distributed.trial import ConflictTest, Tally, Trial
from nearkin.errors import InputError, check_choice
from nearkin.kernels.engines import Positions, RegionMethod
from nearkin.kernels.nearest import nearest
from nearkin.kernels.tree import build_tree
from nearkin.kernels.workers import Workers
from nearkin.rough import radius as rules


@dataclass(frozen=True, eq=False)
class SpreadProblem:
    table: SpreadTable
    outline: Features  # see `SpreadTable.outline`
    sample: Block  # labelled rows, drawn evenly
    scaler: Scaler
    shards: Shards
    varying: list[int]
    radius: float
    metric: MetricName
    method: RegionMethod
    notices: tuple[str, ...]
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def pose(
        cls,
        cluster: Cluster,
        purpose: rules.Purpose,
        X: Any,
        y: Any,
        *,
        radius: float | None,
        metric: MetricName,
        scale: Scale,
        method: RegionMethod,
        nominal: ColumnRefs,
        ignore: ColumnRefs,
        random_state: int,
    ) -> "SpreadProblem":
        Ball.of(0 if radius is None else radius, metric)  # refuse bad settings before any work
        check_choice("method", method, get_args(RegionMethod))
        table = labelled_table(cluster, X, y, nominal, ignore)
        cluster.workers.begin("Scaling")
        outline, some = table.outline(sample_rows(int(table.labelled.sum()), RANK_SAMPLE_ROWS))
        scaler = Scaler.from_summary(table.columns, outline.lows, outline.highs, some.values, scale)
        notices, varying = table.notices + scaler.notices, np.flatnonzero(outline.varies).tolist()
        cluster.workers.begin("Cutting the table into shards")
        shards = _cut(table, scaler, _scaled(some, scaler), varying)
        if radius is None:
            cluster.workers.begin("Choosing a radius")
            probes = table.take(sample_rows(shards.rows, rules.PROBES, random_state))
            radius = _choose_radius(purpose, shards, _scaled(probes, scaler), metric, scale)
            notices += (rules.radius_notice(radius),)
        return cls(
            table, outline, some, scaler, shards, varying, float(radius), metric, method, notices
        )

    @property
    def ball(self) -> Ball:
        return Ball.of(self.radius, self.metric)

    @property
    def rows(self) -> int:
        """How many have a label."""
        return self.shards.rows

    def trial(self, shards: Shards, columns: Positions, candidates: Positions = ()) -> Trial:
        test = ConflictTest(self.ball, self.method, tuple(columns), tuple(candidates))
        return Trial.within(shards, test, self.tally)

    def positives(self, shards: Shards, columns: Positions) -> int:
        """How many asked rows have no conflict."""
        return int(self.trial(shards, columns).finished().counts[0])

    def reaches(self, shards: Shards, columns: Positions, goal: int) -> bool:
        """Whether `goal` asked rows have no conflict. The shards alone often show that fewer do."""
        trial = self.trial(shards, columns)
        return bool(trial.counts[0] >= goal and trial.finished().counts[0] >= goal)

    def shuffled(self, generator: np.random.Generator, columns: Positions) -> Shards:
        """Shards cut on `columns`, with the labels dealt out as `Problem.shuffled` deals them.

        One permutation of all rows has to be drawn in one place, which takes a byte for each.
        """
        table, cluster = self.table, self.table.cluster
        narrow = partial(np.ndarray.astype, dtype=np.min_scalar_type(-len(table.classes)))
        codes = np.concatenate(cluster.gather(cluster.map(narrow, table.codes())))
        labelled = codes != UNLABELLED
        codes[labelled] = generator.permutation(codes[labelled])
        parts = np.split(codes, table.starts[1:])
        dealt = [cluster.share(parts[part][start:stop]) for part, start, stop in table.pieces()]
        return _cut(table, self.scaler, self.shards.sample, columns, dealt)


def labelled_table(
    cluster: Cluster, X: Any, y: Any, nominal: ColumnRefs, ignore: ColumnRefs
) -> SpreadTable:
    if y is None:
        raise InputError("Give the labels as y: an array, a series or the name of a column.")
    return SpreadTable.of(cluster, X, y, nominal, ignore)


def _choose_radius(
    purpose: rules.Purpose, shards: Shards, probes: Shard, metric: MetricName, scale: Scale
) -> float:
    for_reduct = purpose == "reduct"
    k = 1 if for_reduct else min(rules.TYPICAL_NEIGHBOURS + 1, shards.rows)
    task = partial(_nearest, k, Norm.named(metric), for_reduct)
    lists = shards.map(task, probes=shards.cluster.share(probes))
    distances = _least(shards.cluster.thin(_least, lists, 8 * k * len(probes.rows)))
    if for_reduct:
        return rules.radius_from_margins(distances, scale)
    return rules.radius_from_neighbours(distances)


def _scaled(block: Block, scaler: Scaler) -> Shard:
    rows, values, codes = block.labelled()
    return Shard(rows, scaler.transform(values), codes, np.ones(len(rows), np.bool_))


def _cut(
    table: SpreadTable, scaler: Scaler, sample: Shard, columns: Positions, *codes: list[Future]
) -> Shards:
    """`codes`, if given, replace the classes of each of the table's pieces."""
    pieces, shares = table.pieces(), table.labelled / np.maximum(table.sizes, 1)
    sizes = np.array([np.ceil((stop - start) * shares[part]) for part, start, stop in pieces], int)

    def start(task: Callable[..., Any], **shared: Future) -> list[Future]:
        shared["scaler"] = table.cluster.share(scaler)
        return table.map(partial(_on_scaled, task), pieces, *codes, **shared)

    return Shards.cut(table.cluster, start, sizes, sample, columns)


def _on_scaled(
    task: Callable[..., Any], block: Block, codes: Codes | None = None, **shared: Any
) -> Any:
    if codes is not None:
        block = block._replace(codes=codes.astype(np.int32))
    return task(_scaled(block, shared.pop("scaler")), **shared)


def _nearest(k: int, norm: int, other_class: bool, shard: Shard, probes: Shard) -> Floats:
    with Workers(1) as workers:
        tree = build_tree(shard.matrix, workers, codes=shard.codes)
        unlike = probes.codes if other_class else None
        return nearest(tree, probes.matrix, k, norm, workers, unlike)[1]


def _least(lists: list[Floats]) -> Floats:
    return np.sort(np.hstack(lists))[:, : lists[0].shape[1]]
