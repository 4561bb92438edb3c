"""The rows nearest to the seeds as a graph, and the way back from its nodes to the table's rows."""

from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.protocol import Neighbours, scaled_rows
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.pagerank.graph import Graph

NO_ROW = -1
_CELLS_AT_ONCE = 8_000_000


@dataclass(frozen=True, eq=False)
class Subgraph:
    """The nodes are the seeds, the examples, the non-members, and then rows from `nearby`."""

    limit: int  # how many nearby rows were asked for
    nearby: Rows
    step: int  # one in so many of them is a node
    rows: Rows  # per node; NO_ROW for an example
    points: Floats
    copies: Floats  # how many of the table's rows a node stands for
    starts: Mask
    refused: Mask
    outer: Mask  # the nodes in the farther half of `nearby`
    metric: WeightedMetric
    graph: Graph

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
        """Flag the seeds, the examples and the nodes that are among these distinct rows."""
        return self.starts | np.isin(self.rows, members)

    def is_filled_by(self, group: Rows) -> bool:
        """Whether a group of these nodes may go on among the rows beyond the subgraph."""
        return len(group) > len(self.rows) / 3 or self.outer[group].mean() > fitted.OUTER_SHARE

    def rows_in(self, order: Rows, table: Neighbours) -> tuple[Rows, Rows]:
        """Return the table's distinct rows in this order of the nodes, and each one's place in it.

        A row that is not a node takes the place of its nearest node.
        """
        rows, places = self.rows[order], np.arange(len(order))
        if len(rest := self.nearby[~np.isin(self.nearby, rows)]):
            nodes = self.points[order]
            runs = np.array_split(rest, 1 + len(rest) * nodes.shape[1] // _CELLS_AT_ONCE)
            blocks = (scaled_rows(table, run) for run in runs)
            nearest = [self.metric.nearest(block, nodes, 1)[0][:, 0] for block in blocks]
            places = np.concatenate([places, *nearest])
            by_place = np.argsort(places, kind="stable")
            rows, places = np.append(rows, rest)[by_place], places[by_place]
        return rows[rows != NO_ROW], places[rows != NO_ROW]
