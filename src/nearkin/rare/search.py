"""One query on any table: from the user's arguments to `Found`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from nearkin.data.features import Features, align
from nearkin.data.metric import Floats, Rows, difference
from nearkin.errors import InputError, check_choice
from nearkin.kernels.workers import Workers
from nearkin.rare.diffusion import Diffusion
from nearkin.rare.found import Found
from nearkin.rare.leri import LeriSettings, leri
from nearkin.rare.neighbours import Neighbours, Query, Ranked
from nearkin.tables.table import Table

FindMethod = Literal["auto", "leri"]
_SHORTEST_RANKING = 1_000
_RANKED_PER_MEMBER = 3


@dataclass(frozen=True, eq=False)
class Request:
    """The checked arguments of `find`."""

    seeds: Rows
    examples: Floats
    non_members: Rows
    method: FindMethod
    top: int | None
    settings: LeriSettings

    @classmethod
    def of(
        cls,
        features: Features,
        rows: int,
        seeds: Any,
        method: FindMethod,
        non_members: Any,
        top: int | None,
        settings: LeriSettings,
    ) -> "Request":
        """`features` gives the columns of a table of `rows` rows."""
        check_choice("method", method, ["auto", "leri"])
        if method != "leri" and settings != LeriSettings():
            raise InputError("k, screenings, max_shifts and expansion belong to method 'leri'.")
        if top is not None and (not isinstance(top, Integral) or top < 1):
            raise InputError(f"top must be a number of rows, 1 or more, not {top!r}.")
        examples = _as_examples(seeds)
        if examples is None:
            seed_rows, values = _as_rows(seeds, rows, "Seed"), np.empty((0, len(features.columns)))
        else:
            seed_rows, values = np.empty(0, np.int64), align(examples, features.columns)
        if not len(seed_rows) + len(values):
            raise InputError("Give at least one seed: a row's position, or an example row.")
        refused = _as_rows(non_members, rows, "Non-member")
        return cls(seed_rows, values, refused, method, top, settings)


def search(table: Neighbours, features: Features, request: Request, workers: Workers) -> Found:
    """Answer a request. `features` is only passed on to the result."""
    query = _pose(table, request)
    diffusion, core = Diffusion(table, query, workers), None
    if request.method == "auto":
        ranked, isolation = diffusion.search()

        def further(count: int) -> tuple[Rows, Floats]:
            rows = diffusion.nearby(count)
            return rows, np.zeros(len(rows))
    else:
        members, core_size = leri(table, query, request.settings, workers)
        ranked = Ranked(members, np.ones(len(members)), len(members))
        core, isolation = table.copies(members[:core_size]), diffusion.isolation_of(members)

        def further(count: int) -> tuple[Rows, Floats]:
            known = np.vstack([table.values(members), query.examples])
            rows, lengths = table.around(table.profile.minmax.transform(known), count)
            return rows, 1 / (1 + lengths)

    ranking, scores, size = _list_rows(table, request, query, ranked, further)
    return Found(
        members=ranking[:size].copy(),
        ranking=ranking,
        scores=scores,
        isolation=isolation,
        seeds=request.seeds,
        method=request.method,
        core=core,
        notices=features.notices + diffusion.notices,
        non_members=request.non_members,
        examples=request.examples,
        features=features,
    )


def _pose(table: Neighbours, request: Request) -> Query:
    """In terms of distinct rows. An example that the table holds after all becomes a seed."""
    seeds, examples = table.firsts(request.seeds), request.examples
    if len(examples):
        soft = table.profile.soft
        points = soft.transform(examples)
        twins = table.closest(points, np.ones(points.shape[1]), 1)[:, 0]
        held = ~difference(soft.transform(table.values(twins)), points).any(axis=1)
        seeds, examples = twins[held], examples[~held]
    non_members = table.firsts(request.non_members)
    clashes = request.non_members[np.isin(non_members, seeds)]
    if len(clashes):
        raise InputError(
            f"Row {clashes[0]} is named as a non-member, but it is a seed or identical to one."
        )
    non_members = np.unique(non_members)
    if table.counts(non_members).sum() == table.profile.rows:
        raise InputError("Every row is a non-member or identical to one, so none is left to find.")
    return Query(np.unique(seeds), examples, non_members)


def _list_rows(
    table: Neighbours,
    request: Request,
    query: Query,
    ranked: Ranked,
    further: Callable[[int], tuple[Rows, Floats]],
) -> tuple[Rows, Floats, int]:
    """The ranking with every copy, its scores, and the number of members."""
    rows = np.append(query.seeds, ranked.rows)
    scores = np.append(np.ones(len(query.seeds)), ranked.scores)
    group = np.setdiff1d(rows[: len(query.seeds) + ranked.size], query.non_members)
    size = max(request.top or int(table.counts(group).sum()), len(request.seeds))
    wanted = max(_SHORTEST_RANKING, _RANKED_PER_MEMBER * size)
    kept = _first_mentions(rows, query.non_members)
    if table.counts(rows[kept]).sum() < min(wanted, table.profile.rows):
        more, more_scores = further(wanted + len(query.non_members))
        rows, scores = np.append(rows, more), np.append(scores, more_scores)
        kept = _first_mentions(rows, query.non_members)
    counts = table.counts(rows[kept])
    enough = np.searchsorted(np.cumsum(counts), wanted) + 1
    kept, counts = kept[:enough], counts[:enough]
    ranking, scores = table.copies(rows[kept]), np.repeat(scores[kept], counts)
    # The seeds and their copies lead with the same score, so the seeds may go before the copies.
    return np.append(request.seeds, ranking[~np.isin(ranking, request.seeds)]), scores, size


def _first_mentions(rows: Rows, left_out: Rows) -> Rows:
    places = np.sort(np.unique(rows, return_index=True)[1])
    return places[~np.isin(rows[places], left_out)]


def _as_examples(seeds: Any) -> Any:
    """`seeds` as a table, or None if they are row positions."""
    if isinstance(seeds, Mapping):
        return {name: cell if np.ndim(cell) else [cell] for name, cell in seeds.items()}
    if isinstance(seeds, list | tuple) and seeds:
        if all(isinstance(seed, Mapping) for seed in seeds):
            return {name: [seed.get(name) for seed in seeds] for name in seeds[0]}
        return seeds if np.ndim(seeds[0]) else None
    is_table = isinstance(seeds, Table) or hasattr(seeds, "columns") or np.ndim(seeds) == 2
    return seeds if is_table else None


def _as_rows(given: Any, rows: int, what: str) -> Rows:
    """Row positions without repeats, from one position, several, or a mask over the table."""
    items = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if len(items) == rows and all(isinstance(item, bool | np.bool_) for item in items):
        return np.flatnonzero(items)
    for item in items:
        if not isinstance(item, Integral) or isinstance(item, bool):
            hint = " Give an example row as a dict, a frame or a 2-D array." * (what == "Seed")
            shown = item.item() if isinstance(item, np.generic) else item
            raise InputError(f"{what}s must be 0-based row positions, not {shown!r}.{hint}")
        if not 0 <= int(item) < rows:
            raise InputError(f"{what} {item} is not a row: the table's rows are 0 to {rows - 1:,}.")
    return np.array(list(dict.fromkeys(items)), np.int64)
