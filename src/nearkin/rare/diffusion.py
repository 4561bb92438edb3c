"""`method="auto"`: a random walk from the seeds over the rows around them, cut where few leave.

Only a *pool* of the seeds' nearest rows is ever linked into a graph, and the pool grows only while
the group reaches its rim. A large pool is thinned, and its other rows follow their nearest node.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data.metric import Floats, Mask, Rows
from nearkin.kernels.weighted import distances, few_nearest, tile
from nearkin.kernels.workers import Workers
from nearkin.rare import constants as fitted
from nearkin.rare.cut import Sweep
from nearkin.rare.graph import Graph
from nearkin.rare.neighbours import Neighbours, Query, Ranked

_MOST_NODES = 4_000
_MOST_KNOWN_NODES = 1_000
_MOST_ANCHORS = 8
_MOST_CORE_ROWS = 64
_NO_ROW = -1


@dataclass(frozen=True, eq=False)
class _Pool:
    """The nodes are the seeds, the examples, the non-members, and then rows from `nearby`."""

    nearby: Rows
    rows: Rows  # per node
    points: Floats
    copies: Floats  # how many of the table's rows a node stands for
    starts: Mask
    refused: Mask
    outer: Mask
    thinned: bool
    graph: Graph


class Diffusion:
    """One query. Building it learns the column weights."""

    def __init__(
        self, table: Neighbours, query: Query, workers: Workers, pools: Sequence[int]
    ) -> None:
        self._table, self._profile, self._workers = table, table.profile, workers
        self._query, self._pools = query, pools[1:]
        seeds = _at_most(query.seeds, _MOST_KNOWN_NODES)
        examples = _at_most(query.examples, _MOST_KNOWN_NODES)
        self._start_rows = np.concatenate([seeds, np.full(len(examples), _NO_ROW)])
        self._starts = np.vstack([self._points(seeds), self._profile.soft.transform(examples)])
        self.notices: tuple[str, ...] = ()

        workers.begin("Weighing the columns")
        self._weights = self._profile.seed_weights(_at_most(self._starts, _MOST_CORE_ROWS))
        trial = self._pool(pools[0])
        if trial:
            core = self._rank(trial)[0][: max(fitted.CORE_ROWS, len(self._starts))]
            core = _at_most(core[~trial.refused[core]], _MOST_CORE_ROWS)
            self._weights = self._profile.group_weights(trial.points[core])
        workers.begin("Following the group")

    def search(self) -> tuple[Ranked, float]:
        """The rows around the seeds in order, and the isolation of the group."""
        for pool_size in self._pools:
            pool = self._pool(pool_size)
            if not pool:
                return Ranked(self.nearby(1), np.ones(1), 1), 0.0
            order, scores = self._rank(pool)
            sweep = self._sweep(pool, order)
            least = max(len(self._starts), int((pool.rows[order] != _NO_ROW).argmax()) + 1)
            claimed = np.count_nonzero(scores > 0) if pool.refused.any() else len(order)
            most = max(least, min(len(order) // 2, claimed))
            size = least + int(sweep.merits()[least - 1 : most].argmax())
            if not _outgrown(pool, pool_size, order[:size]):
                break
            if pool_size == self._pools[-1]:
                self.notices = (
                    f"The search looks at the {pool_size:,} distinct rows nearest to the seeds, "
                    "and the group may go on past them.",
                )
        assert pool
        return self._spell_out(pool, order, scores, size), sweep.isolation(size)

    def isolation_of(self, members: Rows) -> float:
        """The isolation of a group of distinct rows that was found in another way."""
        for pool_size in self._pools:
            pool = self._pool(pool_size)
            if not pool:
                break
            inside = pool.starts | np.isin(pool.rows, members)
            order, size = np.argsort(~inside, kind="stable"), int(inside.sum())
            if size < len(order) and not _outgrown(pool, pool_size, order[:size]):
                return self._sweep(pool, order).isolation(size)
            if len(pool.nearby) < pool_size:
                break
        return 0.0

    def nearby(self, count: int) -> Rows:
        """`count` distinct rows: each seed's nearest, then each one's next, and so on."""
        lists = self._table.closest(self._anchors(), self._weights, count)
        in_turn = lists.T.ravel()
        return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])[:count]]

    def _anchors(self) -> Floats:
        """A few seeds that lie far apart, and so stand for all."""
        tiles, chosen = tile(self._starts), [0]
        while len(chosen) < min(_MOST_ANCHORS, len(self._starts)):
            apart = distances(tiles, self._starts[chosen], self._weights, self._workers)
            chosen.append(int(apart.min(axis=0).argmax()))
        return self._starts[chosen]

    def _pool(self, size: int) -> _Pool | None:
        """None if there is nothing to link: the table has one distinct row, and it is the seed."""
        nearby = self.nearby(size)
        refused = _at_most(nearby[np.isin(nearby, self._query.non_members)], _MOST_KNOWN_NODES)
        step = -(-len(nearby) // _MOST_NODES)
        places = np.arange(0, len(nearby), step)
        places = places[~np.isin(nearby[places], np.append(self._start_rows, refused))]
        others = np.append(refused, nearby[places])
        rows = np.append(self._start_rows, others)
        if len(rows) < 2:
            return None
        points, known = np.vstack([self._starts, self._points(others)]), len(rows) - len(places)
        copies = np.zeros(len(rows))
        copies[rows != _NO_ROW] = self._table.counts(rows[rows != _NO_ROW])
        copies[known:] *= step
        return _Pool(
            nearby=nearby,
            rows=rows,
            points=points,
            copies=copies,
            starts=np.arange(len(rows)) < len(self._starts),
            refused=np.isin(rows, self._query.non_members),
            outer=np.append(np.zeros(known, bool), places >= size // 2),
            thinned=step > 1,
            graph=Graph.of(points, self._weights, self._workers),
        )

    def _rank(self, pool: _Pool) -> tuple[Rows, Floats]:
        """The nodes in order, seeds first and non-members last, and each node's score."""
        visits = pool.graph.walk(pool.starts)
        unit = visits[pool.starts].mean()
        if pool.refused.any():
            # A row that a walk from the non-members visits more often scores 0, and is no member.
            visits -= pool.graph.walk(pool.refused) * pool.starts.sum() / pool.refused.sum()
        scores = np.clip(visits / unit, 0, 1)
        scores[pool.starts], scores[pool.refused] = 1, -1
        return np.argsort(-scores, kind="stable"), scores

    def _sweep(self, pool: _Pool, order: Rows) -> Sweep:
        points, weights, workers = pool.points[order], self._weights, self._workers
        unit = self._profile.typical_distance(weights)
        to_table = distances(tile(points), self._profile.background, weights, workers) / unit
        return Sweep(
            leaks=pool.graph.leaks(order),
            degrees=pool.graph.degrees[order],
            copies=pool.copies[order],
            table_rows=self._profile.rows,
            to_seeds=few_nearest(tile(self._starts), points, weights, 1, workers)[1][:, 0] / unit,
            to_table=np.sqrt((to_table**2).mean(axis=0)) + 1e-9,
        )

    def _spell_out(self, pool: _Pool, order: Rows, scores: Floats, size: int) -> Ranked:
        """From ranked nodes to ranked rows."""
        rows, places = pool.rows[order], np.arange(len(order))
        if pool.thinned:
            rest = pool.nearby[~np.isin(pool.nearby, rows)]
            nodes, points = tile(pool.points[order]), self._points(rest)
            hosts = few_nearest(nodes, points, self._weights, 1, self._workers)[0][:, 0]
            places = np.append(places, hosts)
            by_place = np.argsort(places, kind="stable")
            rows, places = np.append(rows, rest)[by_place], places[by_place]
        rows, places = rows[rows != _NO_ROW], places[rows != _NO_ROW]
        return Ranked(rows, np.maximum(scores[order[places]], 0), int((places < size).sum()))

    def _points(self, rows: Rows) -> Floats:
        return self._profile.soft.transform(self._table.values(rows))


def _outgrown(pool: _Pool, size: int, group: Rows) -> bool:
    """Whether there are rows beyond the pool, and the group may go on among them."""
    crowded = len(group) > len(pool.rows) / 3 or pool.outer[group].mean() > fitted.RIM_SHARE
    return len(pool.nearby) == size and bool(crowded)


def _at_most(items: np.ndarray, count: int) -> np.ndarray:
    return items[:: max(1, -(-len(items) // count))]
