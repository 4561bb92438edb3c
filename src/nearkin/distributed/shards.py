"""The labelled rows of a table, shuffled into KD shards of bounded size."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.distributed.cluster import Cluster, row_bytes
from nearkin.distributed.exchange import Message, exchange
from nearkin.distributed.kd_partition import Boxes, Partitioner
from nearkin.neighbors.conflicts.engine import Positions
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.sampling import sample_rows
from nearkin.schema.partitions import Future, Task, joined

_ROWS_WORTH_A_THREAD, _ROWS_WORTH_A_SECOND_SHARD = 20_000, 500_000
_SAMPLED_PER_SHARD, _SAMPLED_IN_ALL = 128, 8192
_MINORITY_PER_SHARD = 16
_ROWS_PER_BROADCAST_ROW = 50


class Shard(NamedTuple):
    """Scaled rows in table order. An answer is wanted for those that are `queried`."""

    rows: Rows
    matrix: Floats
    codes: Codes
    queried: Mask

    def at(self, positions: Rows) -> "Shard":
        return Shard._make(array.take(positions, axis=0) for array in self)

    def among(self, rows: Rows) -> "Shard":
        """Keep the rows at these rising positions in the table."""
        positions = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        return self.at(positions[self.rows[positions] == rows])

    @property
    def points(self) -> Points:
        return Points(self.matrix, self.codes)

    @classmethod
    def joined(cls, shards: Iterable["Shard"]) -> "Shard":
        whole = joined(list(shards))
        return whole.at(np.argsort(whole.rows, kind="stable"))


class _Summary(NamedTuple):
    size: int
    queried: int
    boxes: Boxes  # around the shard's largest class, and around its other rows
    sample: Shard  # in random order
    minority: Shard  # a few of those other rows


class Shards:
    """The shards that have rows, as futures, and what the client knows about them.

    Attributes
    ----------
    sizes, rows, queried
        Each shard's number of rows, their sum, and the number of queried rows in all.
    cut_on
        The columns on which the rows of one shard lie close together.
    box_tree
        The hierarchy of the shards' bounding boxes.
    sample
        Rows drawn evenly from all shards, from which another partition can be planned.
    broadcast
        A small sample of all shards that each searches beside its own rows. A row that has a
        conflict there need not be sent to any other shard.
    """

    def __init__(self, cluster: Cluster, futures: list[Future], cut_on: set[int]) -> None:
        sampled = max(_SAMPLED_PER_SHARD, _SAMPLED_IN_ALL // len(futures))
        summaries = cluster.gather(cluster.map(partial(_summarise, sampled), futures))
        self.futures = [shard for shard, each in zip(futures, summaries, strict=True) if each.size]
        summaries = [each for each in summaries if each.size]
        sizes, queried, boxes, samples, minorities = zip(*summaries, strict=True)
        self.cluster, self.cut_on, self.sizes = cluster, cut_on, np.array(sizes)
        self.rows, self.queried, self.width = sum(sizes), sum(queried), samples[0].matrix.shape[1]
        self.box_tree = cluster.share(Boxes.tree(boxes))
        shares = np.ceil(self.sizes * min(1, sampled / max(sizes))).astype(np.int64)
        self.sample = Shard.joined(
            sample.at(np.arange(min(share, len(sample.rows))))
            for sample, share in zip(samples, shares, strict=True)
        )
        capacity = 1 + max(sizes) // _ROWS_PER_BROADCAST_ROW
        pools = self.sample, Shard.joined(minorities)
        broadcast = Shard.joined(pool.at(sample_rows(len(pool.rows), capacity)) for pool in pools)
        self.broadcast = cluster.share(broadcast)

    def map(self, task: Task, *each: Iterable[Any], **shared: Future) -> list[Future]:
        return self.cluster.map(task, self.futures, *each, **shared)

    def recut(self, columns: Positions) -> "Shards":
        return cut(self.cluster, partial(self.map, addressed), self.sizes, self.sample, columns)

    def changed(self, change: Callable[..., Shard], *each: Iterable[Any]) -> "Shards":
        """Map each shard to `change(shard, *items)`. At least one result must have rows."""
        return Shards(self.cluster, self.map(change, *each), self.cut_on)

    def by_partition(self, starts: Rows, pick: Callable[..., Mask], *each: Any) -> list[Future]:
        """Regroup the rows that `pick(shard, *items)` flags by table partition, in rising order."""
        messages = self.map(partial(_address_to_partitions, starts, pick), *each)
        return self.cluster.map(_sorted_rows, exchange(self.cluster, messages, range(len(starts))))


def cut(cluster: Cluster, start: Task, sizes: Rows, sample: Shard, columns: Positions) -> Shards:
    """Partition rows into new shards on `columns`.

    `start(partitioner=...)` must return futures of groups of rows, which have these `sizes`, as
    `addressed` gives them.
    """
    rows, width = int(sizes.sum()), sample.matrix.shape[1]
    each = 2 if rows > _ROWS_WORTH_A_SECOND_SHARD * cluster.threads else 1  # evens out the load
    busy = min(each * cluster.threads, rows // _ROWS_WORTH_A_THREAD)
    needed = max(busy, -(-rows // cluster.rows_per_shard(width)))
    partitioner = Partitioner.of(sample.matrix, sample.rows, list(columns) or [0], needed)
    shared, weights = cluster.share(partitioner), sizes * row_bytes(width)
    # The addressed rows get no name here, so that Dask can free them as the shuffle goes on.
    messages = exchange(cluster, start(partitioner=shared), range(partitioner.shards), weights)
    futures = cluster.map(_unpack, messages)
    del messages
    return Shards(cluster, futures, set(columns))


def addressed(shard: Shard, partitioner: Partitioner) -> Message:
    return partitioner.shards_of(shard.matrix, shard.rows), *shard


def _unpack(message: Message) -> Shard:
    return Shard(*message[1:])


def _summarise(sampled: int, shard: Shard) -> _Summary:
    size, generator = len(shard.rows), np.random.default_rng(0)
    sample = shard.at(generator.choice(size, min(size, sampled), replace=False))
    others = shard.codes != np.bincount(sample.codes, minlength=1).argmax()
    minority = np.flatnonzero(others)
    minority = minority[sample_rows(len(minority), _MINORITY_PER_SHARD)]
    boxes = Boxes.around(shard.matrix, shard.codes, others)
    return _Summary(size, count(shard.queried), boxes, sample, shard.at(minority))


def _address_to_partitions(starts: Rows, pick: Task, shard: Shard, *items: Any) -> Message:
    rows = shard.rows[pick(shard, *items)]
    return (np.searchsorted(starts, rows, "right") - 1).astype(np.int32), rows


def _sorted_rows(message: Message) -> Rows:
    return np.sort(message[1])
