"""The greedy reduct search on a cluster, until the undecided rows fit on the client."""

from functools import partial
from operator import attrgetter

import numpy as np

from nearkin.arrays import Mask, Rows, count
from nearkin.distributed.cluster import row_bytes
from nearkin.distributed.conflict_search import HALO_PER_ROW, PackedFlags, ShardedSearch, unpacked
from nearkin.distributed.shards import Shard, Shards
from nearkin.neighbors.conflicts.engine import Positions
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.conflicts.tree_engine import start_engine
from nearkin.rough.greedy import LocalGreedyState, LossTest, Step, sample_ranks
from nearkin.sampling import places_of
from nearkin.schema.partitions import Task


class DaskGreedyState:
    """A `GreedyState` on shards.

    `full` is the finished search on all columns, and `starts` holds each partition's first row.
    """

    is_monotone, initial = True, 0.0

    def __init__(self, full: ShardedSearch, starts: Rows, seed: int) -> None:
        self._query, self._distances = full.query, full.distances
        self._starts, self._seed = starts, seed
        self.ball, self._cluster = full.query.ball, full.shards.cluster
        self._attainable = full.shards.changed(_query_positive, full.positive)
        self._undecided = self._attainable  # Its queried rows are those still to be gained.
        self.attainable: float = self._attainable.queried
        self._gainable, self._steps_on_cluster = self._attainable.queried, 0
        self._samples: tuple[Points, Points] | None = None
        self._local: LocalGreedyState | None = None

    @property
    def distances(self) -> int:
        return sum(self._distances) + (self._local.distances if self._local else 0)

    def reached(self, columns: Positions) -> int:
        return int(self._search(self._attainable, columns).finished().counts[0])

    def falls_short(self, columns: Positions, goal: float) -> bool:
        search = self._search(self._attainable, columns)  # The shards alone often show it.
        return bool(search.counts[0] < goal or search.finished().counts[0] < goal)

    def step(self, columns: Positions, candidates: Positions) -> Step:
        size = self._undecided.rows * row_bytes(self._undecided.width)
        if not self._local and size <= self._cluster.local_bytes:
            self._local = self._move_to_client()
        if self._local:
            return self._local.step(columns, candidates)
        gains, search, place = self._branch_and_bound(columns, candidates)

        def accept(k: int) -> None:
            self._steps_on_cluster += 1
            self._gainable -= int(gains[k])
            # With nothing left to gain, the shards are not looked at again, and may have no rows.
            if gains[k] and self._gainable:
                self._undecided = search.shards.changed(partial(_undecided, place), search.positive)
                self._samples = None

        return gains, accept

    def samples(self) -> tuple[Points, Points]:
        if self._local:
            return self._local.samples()
        if not self._samples:
            shards, cluster = self._undecided, self._cluster
            ranks = sample_ranks(shards.queried, shards.rows, shards.width, self._seed)
            queries = self._rows_at(attrgetter("queried"), ranks[0])
            others = self._rows_at(_every_row, ranks[1])
            wanted = cluster.share(np.union1d(queries, others))
            both = Shard.joined(cluster.gather(shards.map(Shard.among, rows=wanted)))
            self._samples = both.among(queries).points, both.among(others).points
        return self._samples

    def loss_test(self, columns: Positions) -> LossTest:
        loses_locally = self._local.loss_test(columns) if self._local else None
        total = self.attainable - (count(self._local.gainable) if self._local else self._gainable)

        def loses(step: int, fewer: Positions, spare: float) -> bool:
            # The client's rows answer for its own steps, and often show a loss for earlier ones.
            if loses_locally and loses_locally(step - self._steps_on_cluster, fewer, spare):
                return True
            return step < self._steps_on_cluster and self.falls_short(fewer, total - spare)

        return loses

    def _search(
        self, shards: Shards, columns: Positions, candidates: Positions = ()
    ) -> ShardedSearch:
        query = self._query._replace(columns=tuple(columns), candidates=tuple(candidates))
        return ShardedSearch(shards, query, self._distances)

    def _branch_and_bound(
        self, columns: Positions, candidates: Positions
    ) -> tuple[Rows, ShardedSearch, int]:
        """Return the gains, the finished search that has the best candidate, and its place in it.

        Halos are exchanged only for the candidates that may still win.
        The search within shards gives each gain an upper bound. A candidate whose bound cannot beat
        the best exact gain is given 0.
        """
        gains = np.zeros(len(candidates), np.int64)
        search = self._start_search(columns, candidates)
        bounds, max_halo = search.counts, HALO_PER_ROW * search.shards.rows
        left = [k for k in np.argsort(-bounds, kind="stable").tolist() if bounds[k]]
        attempt, included = search, list(range(len(candidates)))
        winner = search, 0
        while left:
            if len(included) > 1 and attempt.halo_rows > max_halo:
                # The best candidate alone gets shards that suit it, and may prune the others.
                attempt, included = search.only(left[:1]), left[:1]
            attempt = attempt.finished()
            gains[included] = attempt.counts
            best = int(gains.argmax())
            if gains[best] and best in included:
                winner = attempt, included.index(best)
            left = [k for k in left if k not in included and (bounds[k], -k) > (gains[best], -best)]
            if left:
                attempt, included = search.only(left), left
                max_halo = HALO_PER_ROW * search.shards.rows * len(left)
        return gains, *winner

    def _start_search(self, columns: Positions, candidates: Positions) -> ShardedSearch:
        """Search within shards, partitioning them anew if their halos would be too large.

        On shards that were not cut on the chosen columns, each row is near most other shards.
        """
        if len(candidates) == 1:
            return self._search(self._undecided, [*columns, *candidates])
        if not columns or self._undecided.cut_on <= set(columns):
            search = self._search(self._undecided, columns, candidates)
            no_better_cut = not columns or search.shards.cut_on == set(columns)
            if no_better_cut or search.halo_rows <= HALO_PER_ROW * search.shards.rows:
                return search
        self._undecided = self._undecided.recut(columns)
        return self._search(self._undecided, columns, candidates)

    def _move_to_client(self) -> LocalGreedyState:
        whole = Shard.joined(self._cluster.gather(self._undecided.futures))
        among = np.ones(len(whole.rows), np.bool_)
        engine = start_engine(*whole.points, among, self.ball, self._query.method)
        return LocalGreedyState(engine, whole.queried, self._seed)

    def _rows_at(self, pick: Task, ranks: Rows) -> Rows:
        """Of the rows that `pick` flags, return those that have these ranks in table order."""
        cluster, rows = self._cluster, self._undecided.by_partition(self._starts, pick)
        sizes = np.array(cluster.gather(cluster.map(len, rows)))
        return np.concatenate(cluster.gather(cluster.map(np.take, rows, places_of(ranks, sizes))))


def _every_row(shard: Shard) -> Mask:
    return np.ones_like(shard.queried)


def _query_positive(shard: Shard, positive: PackedFlags) -> Shard:
    return shard._replace(queried=unpacked(shard, positive))


def _undecided(k: int, shard: Shard, positive: PackedFlags) -> Shard:
    return shard.at(np.flatnonzero(~unpacked(shard, positive, k)))
