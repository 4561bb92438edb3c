"""The greedy reduct search on a cluster, until the undecided rows fit on the client."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nearkin.arrays import Rows
from nearkin.distributed.cluster import row_bytes
from nearkin.distributed.conflict_search import HALO_PER_ROW, PackedFlags, ShardedSearch, unpacked
from nearkin.distributed.shards import Shard, Shards, rows_by_partition
from nearkin.neighbors.conflicts.engine import Engine, Positions
from nearkin.neighbors.conflicts.pair_counts import Points
from nearkin.neighbors.conflicts.tree_engine import start_engine
from nearkin.rough.greedy import LocalGreedyState, sample_ranks
from nearkin.sampling import places_of


class DaskGreedyState:
    """A `GreedyState` on shards.

    `full` is the finished search on all columns, and `starts` holds each partition's first row.
    """

    is_monotone, initial = True, 0

    def __init__(self, full: ShardedSearch, starts: Rows, seed: int) -> None:
        self._query, self._distances = full.query, full.distances
        self._starts, self._seed = starts, seed
        self.ball, self._cluster = full.query.ball, full.shards.cluster
        self._attainable = full.shards.changed(_query_positive, full.positive)
        self.attainable = self._attainable.queried
        self._undecided = self._attainable  # Its queried rows are those still to be gained.
        self._gained = self._steps_on_cluster = 0
        self._gains = np.zeros(0, np.int64)
        self._winner: tuple[ShardedSearch, int] | None = None  # and the candidate's position in it
        self._samples: tuple[Points, Points] | None = None
        self._engine: Engine | None = None
        self._local: LocalGreedyState | None = None

    @property
    def distances(self) -> int:
        return sum(self._distances) + (self._engine.distances if self._engine else 0)

    def reached(self, columns: Positions) -> int:
        return int(self._search(self._attainable, columns).finished().counts[0])

    def falls_short(self, columns: Positions, goal: float) -> bool:
        search = self._search(self._attainable, columns)  # The shards alone often show it.
        return bool(search.counts[0] < goal or search.finished().counts[0] < goal)

    def gains(self, columns: Positions, candidates: Positions) -> Rows:
        shards = self._undecided
        fits = shards.rows * row_bytes(shards.width) <= self._cluster.local_bytes
        if not self._local and fits and self._gained < self.attainable:
            self._local = self._move_to_client()
        if self._local:
            self._gains = self._local.gains(columns, candidates)
        elif self._gained == self.attainable:
            self._gains = np.zeros(len(candidates), np.int64)
        else:
            self._gains = self._branch_and_bound(columns, candidates)
        return self._gains

    def samples(self) -> tuple[Points, Points]:
        if self._local:
            return self._local.samples()
        if not self._samples:
            shards = self._undecided
            ranks = sample_ranks(shards.queried, shards.rows, shards.width, self._seed)
            rows = self._rows_at(_queried_rows, ranks[0]), self._rows_at(_all_rows, ranks[1])
            both = shards.take(np.union1d(*rows))
            queries, others = (both.at(np.searchsorted(both.rows, some)) for some in rows)
            self._samples = (
                Points(queries.matrix, queries.codes),
                Points(others.matrix, others.codes),
            )
        return self._samples

    def accept(self, k: int) -> None:
        self._gained += int(self._gains[k])
        if self._local:
            return self._local.accept(k)
        self._steps_on_cluster += 1
        winner, self._winner = self._winner, None
        # With nothing left to gain, the shards are not looked at again, and may have no rows.
        if winner and self._gained < self.attainable:
            search, index = winner
            self._undecided = search.shards.changed(partial(_undecided, index), search.positive)
            self._samples = None

    def loss_test(self, columns: Positions) -> Callable[[int, Positions, float], bool]:
        loses_locally = self._local.loss_test(columns) if self._local else None

        def loses(step: int, fewer: Positions, max_conflicts: float) -> bool:
            # The client's rows answer for its own steps, and often show a loss for earlier ones.
            if loses_locally and loses_locally(step - self._steps_on_cluster, fewer, max_conflicts):
                return True
            if step >= self._steps_on_cluster:
                return False
            return self.falls_short(fewer, self._gained - max_conflicts)

        return loses

    def _search(
        self, shards: Shards, columns: Positions, candidates: Positions = ()
    ) -> ShardedSearch:
        query = self._query._replace(columns=tuple(columns), candidates=tuple(candidates))
        return ShardedSearch(shards, query, self._distances)

    def _branch_and_bound(self, columns: Positions, candidates: Positions) -> Rows:
        """Return the gains, exchanging halos only for the candidates that may still win.

        The search within shards gives each gain an upper bound. A candidate whose bound cannot beat
        the best exact gain is given 0.
        """
        gains = np.zeros(len(candidates), np.int64)
        search = self._start_search(columns, candidates)
        bounds, max_halo = search.counts, HALO_PER_ROW * search.shards.rows
        left = [k for k in np.argsort(-bounds, kind="stable").tolist() if bounds[k]]
        attempt, included = search, list(range(len(candidates)))
        while left:
            if len(included) > 1 and attempt.halo_rows > max_halo:
                # The best candidate alone gets shards that suit it, and may prune the others.
                attempt, included = search.only(left[:1]), left[:1]
            attempt = attempt.finished()
            gains[included] = attempt.counts
            best = int(gains.argmax())
            if gains[best] and best in included:
                self._winner = attempt, included.index(best)
            left = [k for k in left if k not in included and (bounds[k], -k) > (gains[best], -best)]
            if left:
                attempt, included = search.only(left), left
                max_halo = HALO_PER_ROW * search.shards.rows * len(left)
        return gains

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
        self._engine = start_engine(whole.matrix, whole.codes, among, self.ball, self._query.method)
        return LocalGreedyState(self._engine, whole.queried, self._seed)

    def _rows_at(self, pick: Callable[[Shard], Rows], ranks: Rows) -> Rows:
        """Return the table positions of the picked rows that have these ranks in table order."""
        cluster = self._cluster
        rows = rows_by_partition(self._undecided, self._starts, pick)
        sizes = np.array(cluster.gather(cluster.map(len, rows)))
        return np.concatenate(cluster.gather(cluster.map(np.take, rows, places_of(ranks, sizes))))


def _query_positive(shard: Shard, positive: PackedFlags) -> Shard:
    return shard._replace(queried=unpacked(shard, positive))


def _undecided(k: int, shard: Shard, positive: PackedFlags) -> Shard:
    return shard.at(np.flatnonzero(~unpacked(shard, positive, k)))


def _queried_rows(shard: Shard) -> Rows:
    return shard.rows[shard.queried]


def _all_rows(shard: Shard) -> Rows:
    return shard.rows
