"""`rough.space.Space` on a cluster: the labelled rows, scaled and partitioned into shards."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.distributed.conflict_search import ConflictQuery, PackedFlags, ShardedSearch, unpacked
from nearkin.distributed.exchange import Message
from nearkin.distributed.greedy_state import DaskGreedyState
from nearkin.distributed.kd_partition import Partitioner
from nearkin.distributed.shards import Shard, Shards, addressed, cut
from nearkin.distributed.table import DaskTable
from nearkin.models.scaling import SAMPLE_ROWS, Scaler
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import Ball
from nearkin.sampling import sample_rows
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.partitions import Task


class DaskSpace:
    def __init__(self, table: DaskTable, data: Dataset, scaler: Scaler, varying: Positions) -> None:
        self._cluster, self._data, self._scaler = table.runner, data, scaler
        self._varying = tuple(varying)
        sample = data.take(sample_rows(data.labelled_rows, SAMPLE_ROWS), labelled=True)
        self._shards = self._cut(data, _scaled(sample, scaler), varying)

    def nearest(self, points: Floats, k: int, norm: int, excluded: Codes | None) -> Floats:
        query = self._cluster.share((points, k, norm, excluded))
        lists = self._shards.map(_nearest, query=query)
        return _k_smallest(self._cluster.reduce(_k_smallest, lists, 8 * k * len(points)))

    def positive(self, ball: Ball, method: RegionMethod) -> tuple[Any, int, int]:
        search = _finished(self._shards, ConflictQuery(ball, method, self._varying))
        return self._flags(search, unpacked), int(search.counts[0]), sum(search.distances)

    def count_positive(self, ball: Ball, columns: Positions, codes: Codes | None = None) -> int:
        shards, data = self._shards, self._data
        if codes is not None:
            shared = list(map(self._cluster.share, np.split(codes, data.starts[1:])))
            shards = self._cut(replace(data, codes=shared), shards.sample, columns)
        return int(_finished(shards, ConflictQuery(ball, "auto", tuple(columns))).counts[0])

    def upper(self, code: int, boundary: Any, ball: Ball) -> Any:
        shards = self._shards.changed(partial(_one_against_rest, code))
        search = _finished(shards, ConflictQuery(ball, "auto", self._varying))
        return (self._data.classes.codes == code) | self._flags(search, _in_conflict)

    def greedy_state(self, ball: Ball, method: RegionMethod, seed: int) -> DaskGreedyState:
        full = _finished(self._shards, ConflictQuery(ball, method, self._varying))
        return DaskGreedyState(full, self._data.starts, seed)

    def _cut(self, data: Dataset, sample: Shard, columns: Positions) -> Shards:
        """Read, scale and partition a table."""
        pieces, shares = self._cluster.pieces(data), data.labelled_sizes / np.maximum(data.sizes, 1)
        sizes = np.array([np.ceil((stop - start) * shares[p]) for p, start, stop in pieces], int)
        read = partial(data.map, _read, pieces, scaler=self._cluster.share(self._scaler))
        return cut(self._cluster, read, sizes, sample, columns)

    def _flags(self, search: ShardedSearch, pick: Task) -> Any:
        """Gather the masks that `pick` makes of the shards in a Dask array, cut like the table."""
        starts, sizes = self._data.starts, self._data.sizes
        rows = search.shards.by_partition(starts, pick, search.positive)
        flags = self._cluster.map(_flags, rows, starts.tolist(), sizes.tolist())
        self._cluster.wait(flags)
        return self._cluster.array(flags, sizes, np.bool_)


def _finished(shards: Shards, query: ConflictQuery) -> ShardedSearch:
    return ShardedSearch(shards, query, []).finished()


def _scaled(batch: RowBatch, scaler: Scaler) -> Shard:
    rows, values, codes = batch.labelled()
    queried = np.ones(len(rows), np.bool_)
    return Shard(rows, scaler.transform(values), codes.astype(np.int32, copy=False), queried)


def _read(batch: RowBatch, scaler: Scaler, partitioner: Partitioner) -> Message:
    return addressed(_scaled(batch, scaler), partitioner)


def _nearest(shard: Shard, query: tuple[Floats, int, int, Codes | None]) -> Floats:
    return Lookup(shard.matrix, codes=shard.codes).nearest(*query)[1]


def _k_smallest(lists: list[Floats]) -> Floats:
    return np.sort(np.hstack(lists))[:, : lists[0].shape[1]]


def _in_conflict(shard: Shard, positive: PackedFlags) -> Mask:
    return shard.queried & ~unpacked(shard, positive)


def _flags(rows: Rows, first_row: int, size: int) -> Mask:
    flags = np.zeros(size, np.bool_)
    flags[rows - first_row] = True
    return flags


def _one_against_rest(code: int, shard: Shard) -> Shard:
    """Relabel a shard as one class against the rest, and query the rows of the rest."""
    return shard._replace(codes=(shard.codes == code).astype(np.int32), queried=shard.codes != code)
