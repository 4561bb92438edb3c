"""The search for conflicts on a cluster: first within each shard, then by halo exchange.

A row counts as positive until a conflict turns up. Where classes mix, a row's own shard nearly
always holds one. So only the rows that are still positive and lie near another shard, the *halo*,
are sent there to be searched.
"""

from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.distributed.cluster import row_bytes
from nearkin.distributed.exchange import Message, exchange
from nearkin.distributed.kd_partition import Boxes, Halo
from nearkin.distributed.shards import Shard, Shards
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.conflicts.tree_engine import start_engine
from nearkin.neighbors.metric import Ball
from nearkin.schema.partitions import Future, Task

PackedFlags = NDArray[np.uint8]  # a shard's positive rows as bits, one line for each candidate
HALO_PER_ROW = 2  # a halo of this size costs about as much as a new partition


class ConflictQuery(NamedTuple):
    """A search on `columns` plus each candidate in turn or, without candidates, on them alone."""

    ball: Ball
    method: RegionMethod
    columns: tuple[int, ...]
    candidates: tuple[int, ...] = ()

    @property
    def used(self) -> list[int]:
        return sorted({*self.columns, *self.candidates})

    def only(self, positions: list[int]) -> "ConflictQuery":
        """Keep the candidates at these positions. A single one joins the columns."""
        candidates = tuple(self.candidates[k] for k in positions)
        if len(candidates) == 1:
            return self._replace(columns=self.columns + candidates, candidates=())
        return self._replace(candidates=candidates)

    def projected(self, matrix: Floats) -> Floats:
        """Take the used columns of a matrix. On no columns, all rows are identical."""
        if len(self.used) == matrix.shape[1]:
            return matrix
        return matrix.take(self.used, axis=1) if self.used else np.zeros((len(matrix), 1))

    def answer(self, projected: Floats, codes: Codes, queried: Mask) -> tuple[Mask, int]:
        """Flag the queried rows that are positive, candidates × rows, and count the distances."""
        if not queried.any():
            return np.zeros((max(1, len(self.candidates)), len(queried)), np.bool_), 0
        columns = np.searchsorted(self.used, self.columns).tolist()
        candidates = np.searchsorted(self.used, self.candidates).tolist()
        among = np.ones(len(codes), np.bool_)
        engine = start_engine(projected, codes, among, self.ball, self.method)
        if candidates:
            rows_of = engine.gains(among, queried, columns, candidates, exact=True)[1]
            positive = np.array([rows_of(k) for k in range(len(candidates))])
        else:
            positive = engine.positive(queried, columns or [0])[None]
        return positive, engine.distances


class ShardedSearch:
    """A query on all shards. At first each has seen only its own rows and the broadcast sample.

    Attributes
    ----------
    distances
        The distances that each task took. All searches of one job add to the same list.
    positive
        Each shard's `PackedFlags`. If they are given, the shards are not searched again.
    counts
        Each candidate's positive rows. They are upper bounds until the search is `finished`.
    halo_rows
        How many rows have yet to be sent, a row counting once for each shard that it is near.
    """

    def __init__(
        self,
        shards: Shards,
        query: ConflictQuery,
        distances: list[int],
        positive: list[Future] | None = None,
    ) -> None:
        self.shards, self.query, self.distances = shards, query, distances
        cluster, taken = shards.cluster, list[Future]()
        if positive is None:
            search = partial(_search_shard, query)
            positive, taken = cluster.split(shards.map(search, broadcast=shards.broadcast), 2)
        numbers = range(len(positive))
        counts, halos = zip(*cluster.gather(self._map(_count_halo, numbers, positive)), strict=True)
        distances += cluster.gather(taken)
        self.positive, self.counts = positive, np.sum(counts, axis=0)
        self._outgoing, self._incoming = np.sum(halos, axis=1), np.sum(halos, axis=0)[numbers]
        self.halo_rows = int(self._outgoing.sum())

    def only(self, positions: list[int]) -> "ShardedSearch":
        """Return the search for the candidates at these positions."""
        positive = self.shards.cluster.map(itemgetter(positions), self.positive)
        return ShardedSearch(self.shards, self.query.only(positions), self.distances, positive)

    def finished(self) -> "ShardedSearch":
        """Exchange the halos, and return this search with exact counts.

        If the halos are large, it returns a new search on shards that suit the query's columns.
        """
        shards, cluster, query = self.shards, self.shards.cluster, self.query
        # Several waves keep the rows in transit from outweighing the table by much.
        waves = -(-self.halo_rows // (HALO_PER_ROW * shards.rows))
        if waves > 1 and not query.candidates and shards.cut_on != set(query.columns):
            return ShardedSearch(shards.recut(query.columns), query, self.distances).finished()
        for wave in range(waves):
            self._exchange_halo(wave, waves)
        if waves:
            self.counts = np.sum(cluster.gather(cluster.map(_count, self.positive)), axis=0)
            self.halo_rows = 0
        return self

    def _exchange_halo(self, wave: int, waves: int) -> None:
        """Run one wave. A shard sends and receives its rows in batches that each fit one task."""
        cluster, width = self.shards.cluster, len(self.query.used)
        numbers = range(len(self.positive))
        capacity = waves * cluster.rows_per_shard(width)
        batches_in, batches_out = -(-self._incoming // capacity), -(-self._outgoing // capacity)
        targets, sources = np.repeat(numbers, batches_in), np.repeat(numbers, batches_out)
        turns = [(wave + waves * n, waves * of) for of in batches_out.tolist() for n in range(of)]
        sizes = self._outgoing[sources] * row_bytes(width) // (waves * batches_out[sources])
        send, flags = partial(_send_halo, batches_in), [self.positive[n] for n in sources]
        sent = exchange(cluster, self._map(send, sources, flags, turns), range(len(targets)), sizes)
        replies, taken = cluster.split(self._map(_search_halo, targets, sent), 2)
        del sent
        self.distances += cluster.gather(taken)
        replies = exchange(cluster, replies, numbers)
        self.positive = cluster.map(_apply_replies, self.positive, replies)

    def _map(self, task: Task, numbers: range | Rows, *each: Any) -> list[Future]:
        """Start `task(query, halo, *items)` on the shards that have these numbers."""
        shards, run = self.shards, partial(_on_halo, task, self.query)
        futures = [shards.futures[n] for n in numbers]
        return shards.cluster.map(run, futures, map(int, numbers), *each, boxes=shards.box_tree)


def unpacked(shard: Shard, positive: PackedFlags, k: int = 0) -> Mask:
    """Flag a shard's rows that are positive under the k-th candidate."""
    return np.unpackbits(positive[k], count=len(shard.rows)).view(np.bool_)


def _any_positive(positive: PackedFlags, rows: int) -> Mask:
    return np.unpackbits(np.bitwise_or.reduce(positive), count=rows).view(np.bool_)


def _search_shard(query: ConflictQuery, shard: Shard, broadcast: Shard) -> tuple[PackedFlags, int]:
    matrix = np.concatenate([query.projected(some.matrix) for some in (shard, broadcast)])
    queried = np.pad(shard.queried, (0, len(broadcast.rows)))
    positive, distances = query.answer(matrix, np.append(shard.codes, broadcast.codes), queried)
    return np.packbits(positive[:, : len(shard.rows)], axis=1), distances


def _count(positive: PackedFlags) -> Rows:
    counts: Rows = np.bitwise_count(positive).sum(axis=1, dtype=np.int64)
    return counts


def _on_halo(
    task: Task, query: ConflictQuery, shard: Shard, number: int, *items: Any, boxes: Boxes
) -> Any:
    halo = Halo(boxes, number, *shard.points, np.array(query.columns, np.int64), query.ball)
    return task(query, halo, *items)


def _count_halo(_: ConflictQuery, halo: Halo, positive: PackedFlags) -> tuple[Rows, Rows]:
    """Count a shard's positive rows by candidate, and its halo rows by target shard."""
    return _count(positive), halo.counts(_any_positive(positive, len(halo.codes)))


def _send_halo(
    batches_in: Rows, query: ConflictQuery, halo: Halo, positive: PackedFlags, turn: tuple[int, int]
) -> Message:
    """Address a random part of a shard's halo to its targets. `turn` is (i, n) for part i of n."""
    generator, (part, parts), rows = np.random.default_rng(halo.own), turn, len(halo.codes)
    is_due = generator.integers(parts, size=rows) == part
    positions, targets = halo.pairs(is_due & _any_positive(positive, rows)).T
    to = (np.cumsum(batches_in) - batches_in)[targets] + generator.integers(batches_in[targets])
    addresses = (each.astype(np.int32) for each in (to, np.full(len(to), halo.own), positions))
    return *addresses, query.projected(halo.matrix.take(positions, axis=0)), halo.codes[positions]


def _search_halo(query: ConflictQuery, halo: Halo, received: Message) -> tuple[Message, int]:
    """Reply with the received rows that have a conflict here, and under which candidates."""
    _, sources, positions, matrix, codes = received
    border = halo.rows()
    matrix = np.concatenate([matrix, query.projected(halo.matrix.take(border, axis=0))])
    codes = np.append(codes, halo.codes[border])
    positive, distances = query.answer(matrix, codes, np.arange(len(codes)) < len(sources))
    conflicts = ~positive[:, : len(sources)].T
    some = conflicts.any(axis=1)
    return (sources[some], positions[some], conflicts[some]), distances


def _apply_replies(positive: PackedFlags, replies: Message) -> PackedFlags:
    _, positions, conflicts = replies
    flags = np.unpackbits(positive, axis=1)
    replied, candidates = np.nonzero(conflicts)
    flags[candidates, positions[replied]] = 0
    return np.packbits(flags, axis=1)
