"""What the membership model knows of each node: features that mean the same in any table.

Most are log ranks, so they have no units. The others are logs of ratios and of counts. Any change
here needs the model fitted again, by `benchmarks/fit_membership.py`.
"""

from itertools import chain
from typing import Any

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, mid_ranks
from nearkin.neighbors import workers
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.membership.views import Offsets, views_of
from nearkin.rare.pagerank.graph import Graph
from nearkin.rare.pagerank.local_search import Cluster
from nearkin.rare.pagerank.subgraph import NO_ROW, Subgraph
from nearkin.sampling import at_most

Named = dict[str, Any]  # by name, a value for each node or one for the whole search

_CANDIDATES = 500  # the nodes that the views take, seeds aside
_VIEW_NEIGHBOURS, _VIEW_RESTART, _OWN_GRAPH_WEIGHT = 15, 0.03, 3
_CORE_NODES, _MOST_SEEDS = 10, 50
_LEAST_OBJECTIVE = -6


def node_features(cluster: Cluster) -> Named:
    """Return the features of the nodes of a search's subgraph."""
    subgraph, offsets = cluster.subgraph, Offsets(cluster.subgraph)
    features = _of_search(subgraph) | _of_nodes(cluster) | _of_columns(subgraph, offsets)
    first = np.array([features[name] for name in ("walk", "scaled_distance_rank", "mass")])
    features |= _of_views(subgraph, offsets, first.min(axis=0) + 0.3 * first.mean(axis=0))
    together = features["walk"] + features["fused_walk"] + features["consensus"]
    order = _seeds_first(together, subgraph.starts)
    features |= _of_sweep(cluster, "walk", cluster.order) | _of_sweep(cluster, "consensus", order)
    for count in 10, 40, 160:
        nodes = order[: subgraph.starts.sum() + count]
        features[f"disagreement_of_{count}"] = features["disagreement"][nodes].sum() / count
    features |= _of_gaps(cluster) | _of_labels(cluster, features["consensus"])
    return features | _of_texts(subgraph)


def _of_search(subgraph: Subgraph) -> Named:
    """The table, the seeds and the column weights, which are the same for every node."""
    profile, shares = subgraph.profile, _column_shares(subgraph)
    return {
        "table_rows": np.log(profile.rows),
        "columns": np.log(len(shares)),
        "effective_columns": -np.log(shares @ shares),
        "category_share": shares @ (subgraph.points[0] >= CODE_SPACING),
        "text_share": shares[list(profile.texts)].sum(),
        "has_text": bool(profile.texts),
        "mean_copies": np.log(subgraph.copies.mean() / subgraph.step),
        "seeds": np.log(subgraph.starts.sum()),
        "seed_copies": np.log(max(1, subgraph.copies[subgraph.starts].mean())),
        "non_members": np.log1p(subgraph.refused.sum()),
    }


def _of_nodes(cluster: Cluster) -> Named:
    """The walk, distances and densities under the search's own metric."""
    subgraph, places = cluster.subgraph, np.argsort(cluster.order)
    starts, step, to_seeds = subgraph.starts, subgraph.step, cluster.to_seeds
    scales = np.log(subgraph.graph.scales / subgraph.metric.typical + 0.01)
    core_scale = scales[cluster.order[: max(_CORE_NODES, starts.sum())]].mean()
    remoteness, scaled = cluster.to_table[starts].mean(), np.log(to_seeds + 0.01) - scales
    return {
        "walk": _log_ranks(places, starts, step),
        "walk_score": np.log(cluster.scores + 1e-4),
        "rows_ahead": np.log(np.cumsum(subgraph.copies[cluster.order]).clip(1))[places],
        "copies": np.log(np.maximum(subgraph.copies / step, 1)),
        "degree": np.log(subgraph.graph.degrees),
        "distance": np.log(to_seeds / remoteness + 0.01),
        "distance_rank": _log_ranks(to_seeds, starts, step),
        "scaled_distance": scaled,
        "scaled_distance_rank": _log_ranks(scaled, starts, step),
        "remoteness": np.log(cluster.to_table / remoteness),
        "seed_remoteness": np.log(remoteness),
        "local_scale": scales - core_scale,
        "seed_scale": scales[starts].mean() - core_scale,
        "median_scale": np.median(scales) - core_scale,
        "core_scale": core_scale,
    }


def _of_columns(subgraph: Subgraph, offsets: Offsets) -> Named:
    """How few rows lie between the seed and a node, one column at a time."""
    starts, step, masses = subgraph.starts, subgraph.step, offsets.masses
    heaviest = np.argsort(-_column_shares(subgraph), kind="stable")[:3]
    return {
        "mass": _log_ranks(np.log(masses).sum(axis=1), starts, step),
        "least_masses": _log_ranks(-(masses**-0.5).sum(axis=1), starts, step),
        "first_column": _log_ranks(masses[:, heaviest[0]], starts, step),
        "first_columns": _log_ranks(masses[:, heaviest].max(axis=1), starts, step),
    }


def _of_texts(subgraph: Subgraph) -> Named:
    """The cosine of a node's text with the nearest seed's. Without text, all are 0."""
    starts, points, texts = subgraph.starts, subgraph.points, subgraph.profile.texts
    cosines = np.zeros(len(starts))
    if texts:
        metric = WeightedMetric(np.isin(range(points.shape[1]), [*texts]) / len(texts), texts, 1)
        cosines = 1 - metric.between(at_most(points[starts], _MOST_SEEDS), points).min(axis=0) ** 2
    closeness = np.log(1.02 / (1.02 - cosines))
    # An example's own words may be in no row, so that even its class is some way off.
    behind = closeness[subgraph.rows != NO_ROW].max() - closeness
    return {
        "text_cosine": cosines,
        "text_closeness": closeness,
        "text_behind": np.log1p(30 * behind.clip(0)),
    }


def _of_views(subgraph: Subgraph, offsets: Offsets, first_ranks: Floats) -> Named:
    """A walk and distances in each view, and one walk on all the views' graphs together.

    Only the nodes that lead in `first_ranks` are candidates. The others keep that order.
    """
    seeds = at_most(np.flatnonzero(subgraph.starts), _MOST_SEEDS)
    others = _seeds_first(first_ranks, subgraph.starts)[subgraph.starts.sum() :]
    candidates = np.append(seeds, others[:_CANDIDATES])
    starts, copies = subgraph.starts[candidates], subgraph.copies[candidates]
    further_ranks = _log_ranks(first_ranks, subgraph.starts, subgraph.step)

    def of_all(values: Floats, otherwise: float | Floats) -> Floats:
        every = np.full(len(first_ranks), otherwise, float)
        every[candidates] = values
        return every

    def ranks(values: Floats) -> Floats:
        return of_all(_log_ranks(values, starts, subgraph.step), further_ranks)

    views = views_of(candidates, offsets, subgraph)
    plain = WeightedMetric(np.ones(subgraph.points.shape[1]), {}, 1)

    def in_view(name: str) -> tuple[Graph, Named]:
        graph = Graph.of(points := views[name], copies, plain, _VIEW_NEIGHBOURS)
        lengths = plain.between(points[starts], points).min(axis=0)
        scales = graph.scales + 0.01 * lengths.mean() + 1e-9
        walk = -graph.pagerank(starts, _VIEW_RESTART)
        found = {"walk": walk, "distance": lengths, "scaled_distance": lengths / scales}
        return graph, {f"{name}_{kind}": ranks(values) for kind, values in found.items()}

    names = list(views)
    runs = workers.run(lambda a, b: list(map(in_view, names[a:b])), len(names), at_once=True)
    graphs, parts = zip(*chain(*runs), strict=True)
    features = {name: values for part in parts for name, values in part.items()}
    own = Graph.of(subgraph.points[candidates], copies, subgraph.metric, _VIEW_NEIGHBOURS)
    fused = Graph.union([own._replace(affinities=_OWN_GRAPH_WEIGHT * own.affinities), *graphs])
    walks = np.array([features[f"{name}_walk"] for name in views])
    consensus = _log_ranks(walks.mean(axis=0), subgraph.starts, subgraph.step)
    visits, refused = fused.pagerank(starts, _VIEW_RESTART), subgraph.refused[candidates]
    against = fused.pagerank(refused, _VIEW_RESTART) if refused.any() else np.zeros(len(visits))
    # Fisher's linear discriminant, between the first nodes and the table.
    core = _seeds_first(np.where(refused, np.inf, -visits), starts)[: len(seeds) + _CORE_NODES]
    direction = views["whitened"][core].mean(axis=0)
    along = views["whitened"] @ direction / (direction @ direction + 1e-9)
    return features | {
        "consensus": consensus,
        "disagreement": walks.std(axis=0) * ~subgraph.starts,
        "neighbours_consensus": ranks(fused.neighbour_sums(consensus[candidates]) / fused.degrees),
        "fused_walk": ranks(-visits),
        "fused_walk_score": np.log(of_all(visits / visits[starts].mean(), 0) + 1e-3),
        "non_members_walk": of_all(against / (against + visits + 1e-9), 0),
        "discriminant": of_all(along.clip(-1, 3), 0),
        "discriminant_rank": ranks(-along),
        "outlier_rank": ranks(-np.linalg.norm(views["whitened"], axis=1)),
    }


def _of_sweep(cluster: Cluster, ranking: str, order: Rows) -> Named:
    """How good a group a ranking's `order` gives if it is cut at, before or after each node."""
    sizes, places = np.arange(1, len(order) + 1), np.argsort(order)
    conductances, objectives = cluster.sweep(order)
    may_end = (sizes >= cluster.subgraph.starts.sum()) & (sizes <= max(1, len(order) // 2))
    closure = np.where(may_end, -np.log(conductances + 0.003), 0)
    objectives = np.where(may_end, objectives, -np.inf).clip(_LEAST_OBJECTIVE)
    best, chances = objectives.argmax(), np.exp(2 * objectives) / sizes
    return {
        **_around(f"{ranking}_conductance", closure, 0, places),
        **_around(f"{ranking}_objective", objectives, _LEAST_OBJECTIVE, places),
        f"{ranking}_within_cut": places <= best,
        f"{ranking}_within_soft_cut": chances[::-1].cumsum()[::-1][places] / chances.sum(),
        f"{ranking}_side_of_cut": _side_of_peak(objectives, places),
        f"{ranking}_best_objective": objectives[best],
        f"{ranking}_cut": np.log(sizes[best] * cluster.subgraph.step),
    }


def _of_gaps(cluster: Cluster) -> Named:
    """The empty shells around the seeds, as log ratios of one node's distance to the next one's.

    Where the density is even, the k-th such gap is proportional to 1 / k.
    """
    starts, to_seeds = cluster.subgraph.starts, cluster.to_seeds
    order = _seeds_first(to_seeds, starts)
    inside, places = np.arange(1, len(order) + 1) - starts.sum(), np.argsort(order)
    gaps = np.append(np.diff(np.log(to_seeds[order] + 1e-4)), 0)
    gaps[(inside < 2) | (inside > 0.9 * len(order))] = 0
    surprises = np.log1p(gaps * inside.clip(0))
    return {
        **_around("gap", np.log1p(10 * gaps), 0, places),
        **_around("gap_surprise", surprises, 0, places),
        "side_of_gap": _side_of_peak(surprises, places),
    }


def _side_of_peak(values: Floats, places: Rows) -> Any:
    """The greatest value's excess over 1, negated for the places after it."""
    return np.where(places <= values.argmax(), 1, -1) * max(0, values.max() - 1)


def _around(name: str, values: Floats, least: float, places: Rows) -> Named:
    """The value at each node's place, and the greatest before, after, and up to twice as far."""
    bands = (4 * np.log2(np.arange(1, len(values) + 1))).astype(np.int64)
    greatest = np.full(bands[-1] + 5, float(least))
    np.maximum.at(greatest, bands, values)
    soon = np.max([values, *(greatest[bands + by] for by in range(1, 5))], axis=0)
    return {
        f"{name}_here": values[places],
        f"{name}_before": np.append(least, np.maximum.accumulate(values))[places],
        f"{name}_after": np.maximum.accumulate(values[::-1])[::-1][places],
        f"{name}_soon": soon[places],
    }


def _of_labels(cluster: Cluster, consensus: Floats) -> Named:
    """What several seeds and any non-members say of the class's extent. With neither, all are 0."""
    subgraph, to_seeds, metric = cluster.subgraph, cluster.to_seeds, cluster.subgraph.metric
    seeds = at_most(subgraph.points[subgraph.starts], _MOST_SEEDS)
    spread = np.sqrt((metric.between(seeds, seeds) ** 2).mean()) / metric.typical
    within_seeds = np.log((spread + 0.01) / (to_seeds + 0.01)).clip(-3, 3) + 3
    to_refused, refused = np.full(len(to_seeds), np.inf), subgraph.refused
    if refused.any():
        to_refused = metric.nearest_of(subgraph.points, subgraph.points[refused])[1]
    ahead = np.sort(consensus[refused]).searchsorted(consensus)
    return {
        "within_seeds": within_seeds if len(seeds) > 1 else 0,
        "non_member_nearness": to_seeds / (to_seeds + to_refused / metric.typical + 1e-9),
        "non_members_ahead": np.log1p(ahead),
        "non_members_behind": np.log1p(refused.sum() - ahead),
    }


def _column_shares(subgraph: Subgraph) -> Floats:
    """Each column's share of the mean squared distance between two rows."""
    parts: Floats = subgraph.metric.weights * subgraph.profile.mean_squares
    return parts / float(parts.sum())


def _log_ranks(values: np.ndarray, starts: Mask, step: int) -> Floats:
    """The log of how many distinct rows have a lower value, seeds aside."""
    return np.where(starts, 0, np.log(np.maximum(mid_ranks(values, values[~starts]), 0.5) * step))


def _seeds_first(values: Floats, starts: Mask) -> Rows:
    return np.argsort(np.where(starts, -np.inf, values), kind="stable")
