"""`method="auto"`: local clustering by personalised PageRank from the seeds, and a sweep cut.

Only the rows nearest to the seeds are ever joined into a graph. This subgraph grows only while the
group reaches its outer half. A large one is subsampled, and each row that was left out then takes
the place of its nearest node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows, count, first_occurrences
from nearkin.neighbors import workers
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.protocol import Neighbours, Query, scaled_rows
from nearkin.rare.pagerank.graph import Graph
from nearkin.rare.pagerank.subgraph import NO_ROW, Subgraph
from nearkin.rare.pagerank.sweep_cut import Sweep
from nearkin.sampling import at_most

_MOST_NODES = 4_000
_MOST_KNOWN_NODES = 1_000
_MOST_SCANS = 8
_MOST_CORE_ROWS = 64


class Cluster(NamedTuple):
    """The walk's ranking of a subgraph's nodes, whose first `size` are the sweep cut's group."""

    profile: Profile
    subgraph: Subgraph
    sweep: Sweep
    order: Rows
    scores: Floats  # per node
    size: int
    reach: int  # the same, if a closed group may take more than half of the nodes

    @property
    def isolation(self) -> float:
        return self.sweep.isolation(self.order, self.size)

    def isolation_of(self, members: Rows) -> float:
        """The isolation of another group of distinct rows, if it is a part of the subgraph."""
        inside = self.subgraph.flags(members)[self.order]
        order = self.order[np.argsort(~inside, kind="stable")]
        return 0.0 if inside.all() else self.sweep.isolation(order, count(inside))


class LocalSearch:
    """One query. Building it learns the column weights."""

    def __init__(
        self,
        table: Neighbours,
        profile: Profile,
        query: Query,
        sizes: Sequence[int],
        text_weight: float = 1.0,
    ) -> None:
        self._table, self._profile = table, profile
        self._query, self._sizes = query, sizes[1:]
        seeds = at_most(query.seeds, _MOST_KNOWN_NODES)
        examples = at_most(query.examples, _MOST_KNOWN_NODES)
        self._start_rows = np.concatenate([seeds, np.full(len(examples), NO_ROW)])
        self._starts = np.vstack([scaled_rows(table, seeds), profile.asinh.transform(examples)])
        self.notices: tuple[str, ...] = ()

        workers.begin("Weighing the columns")
        weights = profile.seed_weights(at_most(self._starts, _MOST_CORE_ROWS))
        self.metric = profile.metric(weights, text_weight)
        if trial := self._subgraph(sizes[0]):
            order, enough = trial.walk()[0], fitted.CORE_ROWS
            if profile.texts:  # Copies count, since a few templates may be a whole log.
                enough = int(trial.copies[order].cumsum().searchsorted(enough)) + 1
            core = order[: max(enough, len(self._starts))]
            core = at_most(core[~trial.refused[core]], _MOST_CORE_ROWS)
            weights = profile.group_weights(trial.points[core])
            self.metric = profile.metric(weights, text_weight)
        workers.begin("Following the group")

    def search(self, members: Rows | None = None) -> Cluster | None:
        """Return the seeds' cluster, or None if the seed is the only distinct row.

        The subgraph grows until it holds the sweep cut's group or, if given, these `members`.
        """
        if not (subgraph := self._subgraph(self._sizes[0])):
            return None
        cluster = self._cluster(subgraph)
        while True:
            group = cluster.order[: cluster.reach]
            if members is not None:
                group = np.flatnonzero(cluster.subgraph.flags(members))
            if not (larger := self.grown(cluster, group)):
                return cluster
            cluster = larger

    def grown(self, cluster: Cluster, group: Rows) -> Cluster | None:
        """Return the cluster in the next larger subgraph, if a `group` of nodes calls for one."""
        subgraph, limit = cluster.subgraph, cluster.subgraph.limit
        is_clump = cluster.sweep.is_far_clump and not self._query.is_rare
        if len(subgraph.nearby) < limit or not (is_clump or subgraph.is_filled_by(group)):
            return None
        if not (larger := [size for size in self._sizes if size > limit]):
            self.notices = (
                f"The search looks at the {limit:,} distinct rows nearest to the seeds, "
                "and the group may go on past them.",
            )
            return None
        grown = self._subgraph(larger[0])
        return self._cluster(grown) if grown else None

    def nearby(self, count: int) -> Rows:
        """Return `count` distinct rows: each seed's nearest, then each one's next, and so on.

        Each seed costs a scan of the table, so a few that lie far apart stand for all.
        """
        metric = self.metric
        few = metric.far_apart(self._starts, _MOST_SCANS)
        lists = self._table.closest(few, metric.plain_weights, metric.to_templates(few), count)
        in_turn = lists.T.ravel()
        return in_turn[first_occurrences(in_turn)[:count]]

    def _subgraph(self, size: int) -> Subgraph | None:
        """Return the graph on `size` nearby rows, or None if the seed is the only distinct row."""
        nearby = self.nearby(size)
        refused = at_most(nearby[np.isin(nearby, self._query.non_members)], _MOST_KNOWN_NODES)
        step = -(-len(nearby) // _MOST_NODES)
        places = np.arange(0, len(nearby), step)
        places = places[~np.isin(nearby[places], np.append(self._start_rows, refused))]
        others = np.append(refused, nearby[places])
        rows = np.append(self._start_rows, others)
        if len(rows) < 2:
            return None
        points = np.vstack([self._starts, scaled_rows(self._table, others)])
        copies, known = np.zeros(len(rows)), len(rows) - len(places)
        copies[rows != NO_ROW] = self._table.counts(rows[rows != NO_ROW])
        copies[known:] *= step
        return Subgraph(
            limit=size,
            nearby=nearby,
            step=step,
            rows=rows,
            points=points,
            copies=copies,
            starts=np.arange(len(rows)) < len(self._starts),
            refused=np.isin(rows, self._query.non_members),
            outer=np.append(np.zeros(known, bool), places >= size // 2),
            metric=self.metric,
            graph=Graph.of(points, copies, self.metric),
        )

    def _cluster(self, subgraph: Subgraph) -> Cluster:
        (order, scores), sweep = subgraph.walk(), self._sweep(subgraph)
        # A group has all the starts, at least one row of the table, and at most half the nodes.
        least = max(len(self._starts), int((subgraph.rows[order] != NO_ROW).argmax()) + 1)
        objectives, sizes = sweep.objectives(order), np.arange(1, len(order) + 1)
        may_end = (sizes >= least) & (sizes <= max(least, len(order) // 2))
        is_closed = sweep.conductances(order) < fitted.CLOSED_CONDUCTANCE
        is_closed &= (sizes >= least) & (sizes < len(order) - fitted.GRAPH_NEIGHBOURS)
        size, reach = (
            int(np.where(ends, objectives, -np.inf).argmax()) + 1
            for ends in (may_end, may_end | is_closed)
        )
        return Cluster(self._profile, subgraph, sweep, order, scores, size, reach)

    def _sweep(self, subgraph: Subgraph) -> Sweep:
        points, metric, unit = subgraph.points, self.metric, self.metric.typical
        to_table = metric.squares_to(points)(self._profile.background).mean(axis=0).astype(float)
        return Sweep(
            graph=subgraph.graph,
            copies=subgraph.copies,
            copy_affinity=fitted.TEXT_COPY_AFFINITY if metric.texts else fitted.COPY_AFFINITY,
            most_share_penalty=np.inf if self._query.is_rare else fitted.MOST_SHARE_PENALTY,
            table_rows=self._profile.rows,
            to_seeds=metric.nearest(points, self._starts, 1)[1][:, 0] / unit,
            to_table=np.sqrt(to_table) / unit + 1e-9,
        )


@dataclass(frozen=True, eq=False)
class Search:
    """A search, and its cluster. That is None if the seed is the only distinct row."""

    local_search: LocalSearch
    cluster: Cluster | None
    table: Neighbours

    @cached_property
    def _ranking(self) -> tuple[Rows, int]:
        if not (cluster := self.cluster):
            return self.local_search.nearby(1), 1
        rows, places = cluster.subgraph.rows_in(cluster.order, self.table)
        return rows, count(places < cluster.size)

    @property
    def rows(self) -> Rows:
        """The distinct rows in the walk's order."""
        return self._ranking[0]

    @property
    def size(self) -> int:
        """How many of `rows` are in the cluster."""
        return self._ranking[1]

    @cached_property
    def isolation(self) -> float:
        return self.cluster.isolation if self.cluster else 0.0


def best_search(table: Neighbours, profile: Profile, query: Query, sizes: Sequence[int]) -> Search:
    """Search once or, where text stands beside other columns, twice, and keep the better group.

    A class may be marked by its words or in spite of them, so text gets a high and a low weight.
    """

    def search(text_weight: float) -> Search:
        local_search = LocalSearch(table, profile, query, sizes, text_weight)
        return Search(local_search, local_search.search(), table)

    by_words = search(fitted.HIGH_TEXT_WEIGHT)
    if len(profile.texts) in (0, len(profile.mean_squares)):
        return by_words
    by_others = search(fitted.LOW_TEXT_WEIGHT)
    # Any further column splits a kind of message into parts, which are as isolated as the whole.
    is_part = np.isin(by_others.rows[: by_others.size], by_words.rows[: by_words.size]).all()
    is_settled = is_part and by_words.isolation >= fitted.CLEARLY_APART
    return by_others if by_others.isolation > by_words.isolation and not is_settled else by_words
