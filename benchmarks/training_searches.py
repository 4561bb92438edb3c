"""The searches that the membership model learns from, as features and labels of their nodes."""

from pathlib import Path
from typing import NamedTuple

import made_up_classes as made_up
import numpy as np
import polars as pl
from made_up_classes import log_uniform
from varied_classes import varied

import nearkin
from nearkin.neighbors import workers
from nearkin.rare.constants import SUBGRAPH_SIZES
from nearkin.rare.lookup.neighbours import Neighbours, Query
from nearkin.rare.membership.features import node_features
from nearkin.rare.pagerank.local_search import Cluster, best_search

MADE_UP = (
    *[made_up.far_group] * 5,
    *[made_up.log] * 4,
    *[made_up.clumps, made_up.pair, made_up.mixture, made_up.noise, made_up.notes] * 2,
    *[made_up.curve, made_up.tail] * 2,
)


class Nodes(NamedTuple):
    """A sample of one search's nodes, in which each stands for `rows` of the table."""

    source: str  # a family, or the function that made the table up
    class_size: int
    names: list[str]
    features: np.ndarray
    is_member: np.ndarray  # the share of a node's copies that are
    rows: np.ndarray


def from_corpus(seed: int, folder: Path, listed: list[dict[str, str]]) -> list[Nodes]:
    """Searches for a variation of one of a family's `listed` classes."""
    rng = np.random.default_rng([0, seed])
    task = listed[rng.integers(len(listed))]
    table = pl.read_parquet(folder / f"{task['table']}.parquet")
    return _searches(rng, task["family"], *varied(rng, table, task["class"]))


def from_made_up(seed: int) -> list[Nodes]:
    rng, make = np.random.default_rng([1, seed]), MADE_UP[seed % len(MADE_UP)]
    return (_pair_searches if make is made_up.pair else _searches)(rng, make.__name__, *make(rng))


def _pair_searches(
    rng: np.random.Generator,
    source: str,
    features: pl.DataFrame,
    first: np.ndarray,
    second: np.ndarray,
) -> list[Nodes]:
    """Rows of the second group are non-members in one search, and further seeds in the other."""
    table = nearkin.Index(features, n_jobs=1).prepared[0]
    own, others = (rng.choice(np.flatnonzero(m), rng.choice([1, 1, 2, 4])) for m in (first, second))
    with workers.started(1):
        apart = _search(table, own, others)
        together = _search(table, np.append(own, others), own[:0])
        searches = (apart, first), (together, first | second)
        return [_nodes(rng, source, table, *each) for each in searches]


def _searches(
    rng: np.random.Generator, source: str, features: pl.DataFrame, truth: np.ndarray
) -> list[Nodes]:
    """One search from a single seed, and one from another, from several, or after some answers."""
    shuffled = rng.permutation(len(truth))
    features, truth = features[shuffled], truth[shuffled]
    table = (index := nearkin.Index(features, n_jobs=1)).prepared[0]
    members, none = rng.permutation(np.flatnonzero(truth)), np.empty(0, np.int64)
    with workers.started(1):
        first, draw = _search(table, members[:1], none), rng.random()
        if draw < 0.45:
            second = _search(table, members[-1:], none)
        elif draw < 0.65:
            seeds = members[: int(log_uniform(rng, 2, max(3, 0.8 * len(members))))]
            others = rng.choice(np.flatnonzero(~truth), rng.choice([0, 0, 0, 2, 20]))
            second = _search(table, seeds, others)
        else:
            rows = np.concatenate(first.members_and_others)
            depth, answers = min(len(rows), 6 * len(members)), int(log_uniform(rng, 1, 40))
            asked = rows[(depth ** rng.random(answers)).astype(int) - 1]
            yeses, noes = asked[truth[asked]], asked[~truth[asked]]
            second = _search(table, np.append(members[0], yeses), noes)
        searches = [first, second]
        if table.profile.texts:
            searches.append(_from_example(rng, index, features[int(members[0])]))
        searches = [each for each in searches if len(each.order) > 1]
        return [_nodes(rng, source, table, each, truth) for each in searches]


def _search(table: Neighbours, seeds: np.ndarray, others: np.ndarray) -> Cluster:
    return best_search(table, table.profile, Query.of_rows(table, seeds, others), SUBGRAPH_SIZES)


def _from_example(rng: np.random.Generator, index: nearkin.Index, row: pl.DataFrame) -> Cluster:
    """Search from a member's text as a user might type it, in part and with a word of their own."""
    words = pl.col(index.data.with_roles("text")).str.split(" ")
    typed = words.list.slice(rng.integers(2), rng.integers(4, 12)).list.join(" ") + " typed"
    example = index.data.schema.transform(row.with_columns(typed))
    table, none = index.prepared[0], np.empty(0, np.int64)
    profile = table.profile.with_categories(example.columns)
    return best_search(table, profile, Query(none, example.values, none), SUBGRAPH_SIZES)


def _nodes(
    rng: np.random.Generator, source: str, table: Neighbours, cluster: Cluster, truth: np.ndarray
) -> Nodes:
    """Far nodes are many and seldom members, so few of them are kept."""
    subgraph, size, features = cluster.subgraph, truth.sum(), node_features(cluster)
    ranks = np.exp(np.minimum(features["walk"], features["consensus"])) / subgraph.step
    nodes = size / subgraph.step
    chances = np.minimum(max(30, nodes) / ranks, 1) * min(1, 100 / nodes)
    chances[np.abs(ranks - nodes) < 20] = 1  # The class's edge is where errors are made.
    kept = (rng.random(len(ranks)) < chances) & ~subgraph.starts & ~subgraph.refused
    rows, firsts = subgraph.rows[kept], table.firsts(np.arange(len(truth)))
    matrix = np.column_stack(np.broadcast_arrays(*features.values()))[kept].astype(np.float16)
    shares = np.bincount(firsts, truth)[rows] / table.counts(rows)
    return Nodes(source, size, list(features), matrix, shares, (subgraph.copies / chances)[kept])
