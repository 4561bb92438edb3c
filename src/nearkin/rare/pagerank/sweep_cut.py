"""The sweep cut: where a ranking leaves the seeds' cluster, and how isolated a group is.

The group is the prefix S of the ranking with the largest objective::

    − log(conductance)                                  conductance = cut(S) / volume(S)
    − SHARE_WEIGHT × log(1 + (share / RARE_SHARE)²)     share = rows in S / rows in the table
    − SIZE_WEIGHT × log(nodes in S)
    + REMOTENESS_WEIGHT × mean over S of log(distance to the table)
    + MARGIN_WEIGHT × mean over the next LOOK_AHEAD × |S| nodes of
                      log(distance to the seeds / the first seed's distance to the table)

The volume includes weak edges among a row's copies, so that identical rows are a group only if
little else is near them. The share's penalty is capped where the conductance is nearly 0, or a
large closed group would be cut to pieces. Isolation is sigmoid(objective − OBJECTIVE_MIDPOINT).
"""

from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.rare import constants as fitted
from nearkin.rare.pagerank.graph import Graph


@dataclass(frozen=True, eq=False)
class Sweep:
    """Facts about each node of a graph. Distances are in units of the table's typical distance."""

    graph: Graph
    copies: Floats
    copy_affinity: float  # of the edge between two copies
    most_share_penalty: float  # for a group that hardly any edge leaves
    table_rows: int
    to_seeds: Floats  # to the nearest seed
    to_table: Floats  # the root mean square distance to the table's rows

    @property
    def is_far_clump(self) -> bool:
        """Whether the nodes lie together and far from the table, so that no edge is in sight."""
        remoteness, radius = float(self.to_table[0]), float(np.quantile(self.to_seeds, 0.9))
        return remoteness > fitted.CLUMP_REMOTENESS and radius < fitted.CLUMP_RADIUS * remoteness

    def conductances(self, order: Rows) -> Floats:
        """Return the conductance of the first 1, 2, ... nodes of `order` as a group."""
        among_copies = self.copy_affinity * np.clip(self.copies - 1, 0, fitted.MOST_COPY_EDGES)
        return self.graph.cut_weights(order) / np.cumsum((self.graph.degrees + among_copies)[order])

    def objectives(self, order: Rows) -> Floats:
        """Return the objective of the first 1, 2, ... nodes of `order` as a group."""
        sizes, conductance = np.arange(1, len(order) + 1), self.conductances(order)
        share = np.cumsum(self.copies[order]) / max(self.table_rows, fitted.FEWEST_ROWS)
        penalty = fitted.SHARE_WEIGHT * np.log1p((share / fitted.RARE_SHARE) ** 2)
        is_closed = conductance < fitted.CLOSED_CONDUCTANCE
        remoteness = np.cumsum(np.log(self.to_table[order])) / sizes
        margin = _mean_ahead(np.log(self.to_seeds[order] / self.to_table[0] + fitted.MARGIN_FLOOR))
        objectives: Floats = (
            -np.log(conductance + fitted.CONDUCTANCE_FLOOR)
            - np.where(is_closed, np.minimum(penalty, self.most_share_penalty), penalty)
            - fitted.SIZE_WEIGHT * np.log(sizes)
            + fitted.REMOTENESS_WEIGHT * remoteness
            + fitted.MARGIN_WEIGHT * margin
        )
        return objectives

    def isolation(self, order: Rows, size: int) -> float:
        """From 0 to 1, how clearly the first `size` nodes of `order` are few and apart."""
        return float(1 / (1 + np.exp(fitted.OBJECTIVE_MIDPOINT - self.objectives(order)[size - 1])))


def objective_of(isolation: float) -> float:
    """The inverse of `Sweep.isolation`."""
    return fitted.OBJECTIVE_MIDPOINT + float(np.log((isolation + 1e-12) / (1 - isolation + 1e-12)))


def _mean_ahead(values: Floats) -> Floats:
    """For each place, the mean of the next values: more of them for later places."""
    starts = np.minimum(np.arange(1, len(values) + 1), len(values) - 1)
    stops = np.minimum(
        starts + np.ceil(fitted.LOOK_AHEAD * starts).astype(np.int64) + 1, len(values)
    )
    sums = np.concatenate([[0], np.cumsum(values)])
    means: Floats = (sums[stops] - sums[starts]) / (stops - starts)
    return means
