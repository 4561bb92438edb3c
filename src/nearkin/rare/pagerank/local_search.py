"""Local clustering by personalised PageRank from the seeds, and a sweep cut.

Only the rows nearest to the seeds are ever joined into a graph. This subgraph grows only while the
group reaches its outer half. The group is the prefix S of the walk's ranking with the largest
objective::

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

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.neighbors import workers
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.neighbours import Neighbours, Query
from nearkin.rare.lookup.profile import Profile
from nearkin.rare.pagerank.subgraph import NO_ROW, Subgraph, start_nodes
from nearkin.sampling import at_most

_MOST_CORE_ROWS = 64


class Cluster:
    """The walk's ranking of a subgraph's nodes, and the sweep cut along it.

    Attributes
    ----------
    order, scores
        The ranking, and each node's score.
    size
        How many of the first nodes are the group.
    reached
        Flags the group that the cut would give, if a closed one could take over half of the nodes.
    to_seeds, to_table
        Each node's distance to the nearest seed, and its root mean square distance to the table's
        rows, in typical distances.
    """

    def __init__(self, subgraph: Subgraph) -> None:
        self.subgraph, points, metric = subgraph, subgraph.points, subgraph.metric
        self.notices: tuple[str, ...] = ()
        self.order, self.scores = subgraph.walk()
        squares = metric.squares_to(points)(subgraph.profile.background).mean(axis=0)
        self.to_table = np.sqrt(squares, dtype=float) / metric.typical + 1e-9
        self.to_seeds = metric.nearest_of(points, subgraph.start_points)[1] / metric.typical

        conductances, objectives = self.sweep(self.order)
        # A group has all the starts, at least one row of the table, and at most half the nodes.
        least = max(count(subgraph.starts), int((subgraph.rows[self.order] != NO_ROW).argmax()) + 1)
        nodes, sizes = len(points), np.arange(1, len(points) + 1)
        objectives[sizes < least] = -np.inf
        is_small = sizes <= max(least, nodes // 2)
        is_closed = conductances < fitted.CLOSED_CONDUCTANCE
        may_reach = is_small | is_closed & (sizes < nodes - fitted.GRAPH_NEIGHBOURS)
        self.size = int(objectives[is_small].argmax()) + 1
        self.reached = np.argsort(self.order) <= np.where(may_reach, objectives, -np.inf).argmax()
        self.isolation = _isolation(objectives[self.size - 1]) if nodes > 1 else 0.0

    @cached_property
    def members_and_others(self) -> list[Rows]:
        """The group's distinct rows, and the others nearby, both in the walk's order."""
        rows, places = self.subgraph.rows_in(self.order)
        return np.split(rows, [count(places < self.size)])

    def sweep(self, order: Rows) -> tuple[Floats, Floats]:
        """Return the conductance and the objective of the first 1, 2, ... nodes as a group."""
        subgraph, graph, sizes = self.subgraph, self.subgraph.graph, np.arange(1, len(order) + 1)
        affinity = fitted.TEXT_COPY_AFFINITY if subgraph.metric.texts else fitted.COPY_AFFINITY
        volumes = graph.degrees + affinity * np.clip(subgraph.copies - 1, 0, fitted.MOST_COPY_EDGES)
        conductances = graph.cut_weights(order) / np.cumsum(volumes[order])
        share = np.cumsum(subgraph.copies[order]) / max(subgraph.profile.rows, fitted.FEWEST_ROWS)
        penalty = fitted.SHARE_WEIGHT * np.log1p((share / fitted.RARE_SHARE) ** 2)
        is_capped = (conductances < fitted.CLOSED_CONDUCTANCE) & (not subgraph.query.is_rare)
        remoteness = np.cumsum(np.log(self.to_table[order])) / sizes
        margin = _mean_ahead(np.log(self.to_seeds[order] / self.to_table[0] + fitted.MARGIN_FLOOR))
        return conductances, (
            -np.log(conductances + fitted.CONDUCTANCE_FLOOR)
            - np.where(is_capped, np.minimum(penalty, fitted.MOST_SHARE_PENALTY), penalty)
            - fitted.SIZE_WEIGHT * np.log(sizes)
            + fitted.REMOTENESS_WEIGHT * remoteness
            + fitted.MARGIN_WEIGHT * margin
        )

    def isolation_of(self, members: Rows) -> float:
        """The isolation of another group of distinct rows, if it is a part of the subgraph."""
        inside = self.subgraph.flags(members)[self.order]
        _, objectives = self.sweep(self.order[np.argsort(~inside, kind="stable")])
        return 0.0 if inside.all() else _isolation(objectives[count(inside) - 1])

    def grown(self, group: Mask) -> "Cluster | None":
        """Return the cluster in the next larger subgraph, if a `group` of nodes calls for one."""
        subgraph, remoteness = self.subgraph, self.to_table[0]
        # Nodes that lie together and far from the table have no edge in sight.
        is_clump = remoteness > fitted.CLUMP_REMOTENESS and not subgraph.query.is_rare
        is_clump &= np.quantile(self.to_seeds, 0.9) < fitted.CLUMP_RADIUS * remoteness
        may_go_on = group.mean() > 1 / 3 or subgraph.outer[group].mean() > fitted.OUTER_SHARE
        if len(subgraph.nearby) < subgraph.limit or not (is_clump or may_go_on):
            return None
        if subgraph.larger_limits:
            return Cluster(subgraph.enlarged(subgraph.metric))
        self.notices = (
            f"The search looks at the {subgraph.limit:,} distinct rows nearest to the seeds, "
            "and the group may go on past them.",
        )
        return None


def best_search(table: Neighbours, profile: Profile, query: Query, sizes: Sequence[int]) -> Cluster:
    """Search once or, where text stands beside other columns, twice, and keep the better group.

    A class may be marked by its words or in spite of them, so text gets a high and a low weight.
    """
    by_words = local_search(table, profile, query, sizes, fitted.HIGH_TEXT_WEIGHT)
    if len(profile.texts) in (0, len(profile.mean_squares)):
        return by_words
    by_others = local_search(table, profile, query, sizes, fitted.LOW_TEXT_WEIGHT)
    # Any further column splits a kind of message into parts, which are as isolated as the whole.
    is_part = np.isin(by_others.members_and_others[0], by_words.members_and_others[0]).all()
    is_settled = is_part and by_words.isolation >= fitted.CLEARLY_APART
    return by_others if by_others.isolation > by_words.isolation and not is_settled else by_words


def local_search(
    table: Neighbours,
    profile: Profile,
    query: Query,
    sizes: Sequence[int],
    text_weight: float = 1.0,
    members: Rows | None = None,
) -> Cluster:
    """Return the seeds' cluster, under column weights from a trial in a subgraph of `sizes[0]`.

    The subgraph then grows until it holds the sweep cut's group or, if given, these `members`.
    """
    workers.begin("Weighing the columns")
    _, starts = start_nodes(table, query)
    weights = profile.seed_weights(at_most(starts, _MOST_CORE_ROWS))
    trial = Subgraph(table, profile, query, profile.metric(weights, text_weight), sizes)
    order, enough = trial.walk()[0], fitted.CORE_ROWS
    if profile.texts:  # Copies count, since a few templates may be a whole log.
        enough = int(trial.copies[order].cumsum().searchsorted(enough)) + 1
    core = order[: max(enough, len(starts))]
    core = at_most(core[~trial.refused[core]], _MOST_CORE_ROWS)
    weights = profile.group_weights(trial.points[core])

    workers.begin("Following the group")
    cluster = Cluster(trial.enlarged(profile.metric(weights, text_weight)))
    while True:
        group = cluster.reached if members is None else cluster.subgraph.flags(members)
        if not (larger := cluster.grown(group)):
            return cluster
        cluster = larger


def objective_of(isolation: float) -> float:
    """The inverse of `_isolation`."""
    return fitted.OBJECTIVE_MIDPOINT + float(np.log((isolation + 1e-12) / (1 - isolation + 1e-12)))


def _isolation(objective: float) -> float:
    return float(1 / (1 + np.exp(fitted.OBJECTIVE_MIDPOINT - objective)))


def _mean_ahead(values: Floats) -> Floats:
    """For each place, the mean of the next values: more of them for later places."""
    starts = np.minimum(np.arange(1, len(values) + 1), len(values) - 1)
    lengths = np.ceil(fitted.LOOK_AHEAD * starts).astype(np.int64) + 1
    stops, sums = np.minimum(starts + lengths, len(values)), np.append(0, np.cumsum(values))
    means: Floats = (sums[stops] - sums[starts]) / (stops - starts)
    return means
