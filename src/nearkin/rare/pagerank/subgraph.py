"""The rows nearest to the seeds as a graph, and the way back from its nodes to the table's rows."""

from collections.abc import Sequence

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, first_occurrences
from nearkin.rare.lookup.neighbours import Neighbours, Query, scaled_rows
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.pagerank.graph import Graph
from nearkin.sampling import at_most

NO_ROW = -1
_MOST_NODES, _MOST_KNOWN_NODES, _MOST_SCANS = 4_000, 1_000, 8
_CELLS_AT_ONCE = 8_000_000


def start_nodes(table: Neighbours, query: Query) -> tuple[Rows, Floats]:
    """Return the rows and points that a walk starts from: the seeds, and then the examples."""
    seeds, examples = (at_most(each, _MOST_KNOWN_NODES) for each in (query.seeds, query.examples))
    points = table.profile.asinh.transform(np.vstack([table.values(seeds), examples]))
    return np.append(seeds, np.full(len(examples), NO_ROW)), points


class Subgraph:
    """A graph on the start nodes, the non-members nearby, and then the other rows nearby.

    Attributes
    ----------
    limit, larger_limits
        How many distinct rows this subgraph asks for, and how many the next ones would.
    nearby, step
        Those rows. If they are many, only one in `step` is a node.
    rows, points, copies
        For each node, its row or NO_ROW, its scaled values, and how many rows it stands for.
    starts, refused, outer
        Flag the start nodes, the non-members, and the nodes in the farther half of `nearby`.
    """

    def __init__(
        self,
        table: Neighbours,
        profile: Profile,
        query: Query,
        metric: WeightedMetric,
        limits: Sequence[int],
    ) -> None:
        self.table, self.profile, self.query, self.metric = table, profile, query, metric
        self.limit, *self.larger_limits = limits
        start_rows, self.start_points = start_nodes(table, query)
        self.nearby = nearby = self.nearest_rows(self.limit)
        self.step = -(-len(nearby) // _MOST_NODES)
        refused = at_most(nearby[np.isin(nearby, query.non_members)], _MOST_KNOWN_NODES)
        known, places = np.append(start_rows, refused), np.arange(0, len(nearby), self.step)
        places = places[~np.isin(nearby[places], known)]

        self.rows = rows = np.append(known, nearby[places])
        self.starts = np.arange(len(rows)) < len(start_rows)
        self.refused = np.isin(rows, query.non_members)
        self.outer = np.append(np.zeros(len(known), bool), places >= self.limit // 2)
        self.points = np.vstack([self.start_points, scaled_rows(table, rows[~self.starts])])
        self.copies = np.zeros(len(rows))
        self.copies[rows != NO_ROW] = table.counts(rows[rows != NO_ROW])
        self.copies[len(known) :] *= self.step
        self.graph = Graph.of(self.points, self.copies, metric)

    def enlarged(self, metric: WeightedMetric) -> "Subgraph":
        return Subgraph(self.table, self.profile, self.query, metric, self.larger_limits)

    def nearest_rows(self, count: int) -> Rows:
        """Return `count` distinct rows: each seed's nearest, then each one's next, and so on.

        Each seed costs a scan of the table, so a few that lie far apart stand for all.
        """
        metric, few = self.metric, self.metric.far_apart(self.start_points, _MOST_SCANS)
        lists = self.table.closest(few, metric.plain_weights, metric.to_templates(few), count)
        in_turn = lists.T.ravel()
        return in_turn[first_occurrences(in_turn)[:count]]

    def walk(self) -> tuple[Rows, Floats]:
        """Return the nodes by personalised PageRank, seeds first, and each node's score."""
        starts, refused = self.starts, self.refused
        visits = self.graph.pagerank(starts)
        unit = visits[starts].mean()
        if refused.any():
            # A row that a walk from the non-members visits more often scores 0.
            visits -= self.graph.pagerank(refused) * starts.sum() / refused.sum()
        scores = np.clip(visits / unit, 0, 1)
        scores[starts], scores[refused] = 1, -1
        return np.argsort(-scores, kind="stable"), np.maximum(scores, 0)

    def flags(self, members: Rows) -> Mask:
        """Flag the start nodes, and the nodes that are among these distinct rows."""
        return self.starts | np.isin(self.rows, members)

    def rows_in(self, order: Rows) -> tuple[Rows, Rows]:
        """Return the table's distinct rows in this order of the nodes, and each one's place in it.

        A row that is not a node takes the place of its nearest node.
        """
        rows, places = self.rows[order], np.arange(len(order))
        if len(rest := self.nearby[~np.isin(self.nearby, rows)]):
            nodes = self.points[order]
            runs = np.array_split(rest, 1 + len(rest) * nodes.shape[1] // _CELLS_AT_ONCE)
            blocks = (scaled_rows(self.table, run) for run in runs)
            nearest = [self.metric.nearest_of(block, nodes)[0] for block in blocks]
            places = np.concatenate([places, *nearest])
            by_place = np.argsort(places, kind="stable")
            rows, places = np.append(rows, rest)[by_place], places[by_place]
        return rows[rows != NO_ROW], places[rows != NO_ROW]
