"""The labelled rows of a table, shuffled into KD shards of bounded size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.distributed.cluster import Cluster, row_bytes
from nearkin.distributed.exchange import Message, exchange
from nearkin.distributed.kd_partition import Boxes, Partitioner
from nearkin.neighbors.conflicts.engine import Positions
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


@dataclass(frozen=True, eq=False)
class Shards:
    """The shards that have rows, as futures, and what the client knows about them.

    Attributes
    ----------
    sizes, queried
        Each shard's number of rows, and the number of queried rows in all.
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

    cluster: Cluster
    futures: list[Future]
    sizes: Rows
    queried: int
    cut_on: frozenset[int]
    box_tree: Future
    sample: Shard
    broadcast: Future

    @classmethod
    def cut(
        cls,
        cluster: Cluster,
        start: Callable[..., list[Future]],
        sizes: Rows,
        sample: Shard,
        columns: Positions,
    ) -> "Shards":
        """Partition rows into new shards on `columns`.

        `start(task, **shared)` must run a task on each group of rows, and the groups have these
        `sizes`.
        """
        rows, width = int(sizes.sum()), sample.matrix.shape[1]
        each = 2 if rows > _ROWS_WORTH_A_SECOND_SHARD * cluster.threads else 1  # evens out the load
        busy = min(each * cluster.threads, rows // _ROWS_WORTH_A_THREAD)
        needed = max(busy, -(-rows // cluster.rows_per_shard(width)))
        partitioner = Partitioner.of(sample.matrix, sample.rows, list(columns) or [0], needed)
        weights = (sizes * row_bytes(width)).tolist()
        address = partial(start, _address_to_shards, partitioner=cluster.share(partitioner))
        # The addressed rows get no name here, so that Dask can free them as the shuffle goes on.
        messages = exchange(cluster, address(), range(partitioner.shards), weights)
        futures = cluster.map(_unpack, messages)
        del messages
        return cls._of(cluster, frozenset(columns), futures)

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def width(self) -> int:
        return int(self.sample.matrix.shape[1])

    def map(self, task: Task, *each: Iterable[Any], **shared: Future) -> list[Future]:
        return self.cluster.map(task, self.futures, *each, **shared)

    def recut(self, columns: Positions) -> "Shards":
        return Shards.cut(self.cluster, self.map, self.sizes, self.sample, columns)

    def changed(self, change: Callable[..., Shard], *each: Iterable[Any]) -> "Shards":
        """Map each shard to `change(shard, *items)`. At least one result must have rows."""
        return self._of(self.cluster, self.cut_on, self.map(change, *each))

    def take(self, rows: Rows) -> Shard:
        """Fetch the rows at these rising positions in the table."""
        return Shard.joined(self.cluster.gather(self.map(_take, rows=self.cluster.share(rows))))

    @classmethod
    def _of(cls, cluster: Cluster, cut_on: frozenset[int], futures: list[Future]) -> "Shards":
        sampled = max(_SAMPLED_PER_SHARD, _SAMPLED_IN_ALL // len(futures))
        summaries = cluster.gather(cluster.map(partial(_summarise, sampled), futures))
        futures = [shard for shard, summary in zip(futures, summaries, strict=True) if summary.size]
        summaries = [summary for summary in summaries if summary.size]
        sizes = np.array([summary.size for summary in summaries])
        shares = np.ceil(sizes * min(1, sampled / sizes.max())).astype(np.int64)
        sample = Shard.joined(
            summary.sample.at(np.arange(min(share, len(summary.sample.rows))))
            for summary, share in zip(summaries, shares, strict=True)
        )
        capacity = 1 + int(sizes.max()) // _ROWS_PER_BROADCAST_ROW
        broadcast = Shard.joined(
            some.at(sample_rows(len(some.rows), capacity))
            for some in (sample, Shard.joined(summary.minority for summary in summaries))
        )
        return cls(
            cluster=cluster,
            futures=futures,
            sizes=sizes,
            queried=sum(summary.queried for summary in summaries),
            cut_on=cut_on,
            box_tree=cluster.share(Boxes.tree([summary.boxes for summary in summaries])),
            sample=sample,
            broadcast=cluster.share(broadcast),
        )


def rows_by_partition(
    shards: Shards, starts: Rows, pick: Callable[..., Rows], *each: Any
) -> list[Future]:
    """Regroup the rows that `pick(shard, *items)` returns by table partition, in rising order."""
    messages = shards.map(partial(_address_to_partitions, starts, pick), *each)
    return shards.cluster.map(_sorted_rows, exchange(shards.cluster, messages, range(len(starts))))


def _address_to_shards(shard: Shard, partitioner: Partitioner) -> Message:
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


def _take(shard: Shard, rows: Rows) -> Shard:
    positions = np.searchsorted(shard.rows, rows).clip(max=len(shard.rows) - 1)
    return shard.at(positions[shard.rows[positions] == rows])


def _address_to_partitions(
    starts: Rows, pick: Callable[..., Rows], shard: Shard, *items: Any
) -> Message:
    rows = pick(shard, *items)
    return (np.searchsorted(starts, rows, "right") - 1).astype(np.int32), rows


def _sorted_rows(message: Message) -> Rows:
    return np.sort(message[1])
