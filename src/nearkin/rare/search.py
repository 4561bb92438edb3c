"""One query on any table: from the user's arguments to `Found`."""

from typing import Literal, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows, first_occurrences
from nearkin.errors import InputError
from nearkin.neighbors.metric import difference
from nearkin.rare import constants as fitted
from nearkin.rare.found import Found
from nearkin.rare.leri import LeriSettings, leri
from nearkin.rare.lookup.neighbours import Neighbours, Query, scaled_rows
from nearkin.rare.membership.model import best_cut, by_probability
from nearkin.rare.null_distribution import NullDistribution
from nearkin.rare.pagerank.local_search import best_search, local_search
from nearkin.rare.pagerank.subgraph import Subgraph
from nearkin.schema.dataset import Dataset
from nearkin.schema.row_references import Seeds

FindMethod = Literal["auto", "leri"]
_SHORTEST_RANKING = 1_000
_RANKED_PER_MEMBER = 3


class Request(NamedTuple):
    """The checked arguments of `find`."""

    data: Dataset
    seeds: Seeds
    non_members: Rows
    method: FindMethod
    top: int | None
    settings: LeriSettings


class _Ranked(NamedTuple):
    """Distinct rows with their scores, and how many copies each has."""

    rows: Rows
    scores: Floats
    counts: Rows

    def reaching(self, wanted: int) -> "_Ranked":
        """Return the first rows, as many as hold `wanted` copies."""
        enough = np.searchsorted(np.cumsum(self.counts), wanted) + 1
        return _Ranked._make(each[:enough] for each in self)


def search(table: Neighbours, null_distribution: NullDistribution, request: Request) -> Found:
    data, seeds, query = request.data, request.seeds.rows, _query_of(table, request)
    profile = table.profile.with_categories(request.seeds.searched.columns)
    least, by_model = max(request.top or 0, len(seeds)), request.method == "auto"
    if by_model:
        cluster = best_search(table, profile, query, fitted.SUBGRAPH_SIZES)
        rows, probabilities, cluster = by_probability(cluster)
        ranked = _by_model(cluster.subgraph, _ranked(table, query, rows, probabilities), least)
        members, core = ranked.reaching(best_cut(ranked.scores, ranked.counts)), None
        # A row or two that may belong would blur a sharp edge.
        isolation = max(cluster.isolation_of(members.rows), cluster.isolation)
    else:
        rows, core_size = leri(table, query, request.settings)
        cluster = local_search(table, profile, query, fitted.SUBGRAPH_SIZES, members=rows)
        members = _ranked(table, query, rows, np.ones(len(rows)))
        ranked, core = _around(table, members, query, least), table.copies(rows[:core_size])
        isolation = cluster.isolation_of(members.rows)
    size = max(request.top or int(members.counts.sum()), len(seeds))
    copies, scores = table.copies(ranked.rows), np.repeat(ranked.scores, ranked.counts)
    # The seeds and their copies lead with the same score, so the seeds may go before the copies.
    ranking = np.append(seeds, copies[~np.isin(copies, seeds)])
    return Found(
        members=ranking[:size].copy(),
        ranking=ranking,
        scores=scores,
        expected_precision=float(scores[:size].mean()) if by_model else None,
        expected_recall=float(scores[:size].sum() / scores.sum()) if by_model else None,
        isolation=isolation,
        is_clearly_apart=null_distribution.is_exceeded_by(isolation),
        seeds=seeds,
        method=request.method,
        core=core,
        notices=data.notices + request.seeds.notices + cluster.notices,
        non_members=request.non_members,
        examples=request.seeds.examples.values,
        columns=request.seeds.examples.columns,
        data=data,
    )


def _query_of(table: Neighbours, request: Request) -> Query:
    """Restate a request in distinct rows. An example that is in the table becomes a seed."""
    seeds, examples = table.firsts(request.seeds.rows), request.seeds.searched.values
    if len(examples):
        points = table.profile.asinh.transform(examples)
        nearest = table.closest(points, np.ones(points.shape[1]), {}, 1)[:, 0]
        held = ~difference(scaled_rows(table, nearest), points).any(axis=1)
        seeds, examples = nearest[held], examples[~held]
    non_members = table.firsts(request.non_members)
    clashes = request.non_members[np.isin(non_members, seeds)]
    if len(clashes):
        but = ", apart from the ids and numbers in its text" if table.profile.texts else ""
        raise InputError(
            f"Row {clashes[0]} is named as a non-member, but it is a seed or identical to one{but}."
        )
    non_members = np.unique(non_members)
    if table.counts(non_members).sum() == table.profile.rows:
        raise InputError("Every row is a non-member or identical to one, so none is left to find.")
    return Query(np.unique(seeds), examples, non_members)


def _by_model(subgraph: Subgraph, ranked: _Ranked, least: int) -> _Ranked:
    """Bring a ranking by probability to its length. Any rows beyond the subgraph score 0."""
    table, query = subgraph.table, subgraph.query
    wanted = _length(max(least, best_cut(ranked.scores, ranked.counts)))
    if ranked.counts.sum() < min(wanted, table.profile.rows):
        more = subgraph.nearest_rows(wanted + len(query.non_members))
        scores = np.pad(ranked.scores, (0, len(more)))
        ranked = _ranked(table, query, np.append(ranked.rows, more), scores)
    return ranked.reaching(wanted)


def _around(table: Neighbours, members: _Ranked, query: Query, least: int) -> _Ranked:
    """Rank LERI's members, and then the other rows by their distance to the nearest of those."""
    wanted = _length(max(least, int(members.counts.sum())))
    known = table.profile.minmax.transform(np.vstack([table.values(members.rows), query.examples]))
    more, lengths = table.around(known, wanted + len(query.non_members))
    scores = np.append(members.scores, 1 / (1 + lengths))
    return _ranked(table, query, np.append(members.rows, more), scores).reaching(wanted)


def _ranked(table: Neighbours, query: Query, rows: Rows, scores: Floats) -> _Ranked:
    """Put the seeds first, and leave out the non-members and any row that is listed again."""
    rows, scores = np.append(query.seeds, rows), np.append(np.ones(len(query.seeds)), scores)
    places = first_occurrences(rows)
    places = places[~np.isin(rows[places], query.non_members)]
    return _Ranked(rows[places], scores[places], table.counts(rows[places]))


def _length(members: int) -> int:
    return max(_SHORTEST_RANKING, _RANKED_PER_MEMBER * members)
