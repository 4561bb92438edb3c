"""Exact range reporting and range counting by blocked brute force."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors.blocked.bounds import (
    Block,
    References,
    bounds,
    compare,
    start_block,
    sure_hits,
)
from nearkin.neighbors.compiler import inline, kernel
from nearkin.neighbors.reduced_distance import pair_rdist
from nearkin.neighbors.simd import PANEL, count_lanes, load_panel, lowest_lane


class RangeSearch(NamedTuple):
    """A search for the rows within a reduced distance of some points.

    Attributes
    ----------
    ends, found
        Each point's number of neighbours is added to its entry in `ends`. Unless `found` is empty,
        the neighbours are written there, from where that entry stood.
    codes, classes, own
        The classes of the matrix's rows and of the points. Unless `own` is empty, each point's
        neighbours of its own class are counted there.
    """

    points: Floats
    limit: float
    ends: Rows
    found: Codes
    codes: Codes
    classes: Codes
    own: Rows


@kernel
def within_in_block(
    search: RangeSearch, refs: References, block: Block, places: Rows
) -> tuple[int, int]:
    """Search for the points at these `places`. Return the pairs compared and left open."""
    n_active = start_block(refs.plan, search.points, places, block, search.limit)
    compared, left_open, labels = 0, 0, np.zeros(PANEL, np.float32)
    sizes, own, classes = np.zeros((3, len(places)), np.int64)
    for query in range(len(places) if len(search.own) else 0):
        classes[query] = search.classes[places[query]]
    for first in range(0, len(refs.rows), PANEL):
        n_hit, pairs = compare(refs, block, n_active, first)
        compared, rows = compared + pairs, refs.rows[first : first + PANEL]
        for lane in range(len(rows) if n_hit and len(search.own) else 0):
            labels[lane] = search.codes[np.uint64(rows[lane])]
        for k in range(n_hit):
            query = block.hit_queries[k]
            at, within = np.uint64(query), sure_hits(refs, block, query, first)
            if within != block.hits[at] or len(search.found):
                place, count = places[at], sizes[at]
                within, refined = _resolve(search, refs, block, query, place, first, within, count)
                left_open += refined
            sizes[at] += count_lanes(within)
            own[at] += count_lanes(within & (load_panel(labels, 0) == np.float32(classes[at])))
    for query in range(len(places)):
        search.ends[places[query]] += sizes[query]
        if len(search.own):
            search.own[places[query]] = own[query]
    return compared, left_open


@inline
def _resolve(
    search: RangeSearch,
    refs: References,
    block: Block,
    query: int,
    place: int,
    first: int,
    within: int,
    count: int,
) -> tuple[int, int]:
    """Decide the hits that are not yet known to be `within`, and list all that are, if asked to."""
    hits, refined = block.hits[query] & ~within, 0
    while hits:
        lane, hits = lowest_lane(hits), hits & (hits - 1)
        rdist = bounds(refs, block, query, first + lane)[1]
        if not rdist <= search.limit:
            rdist = pair_rdist(
                search.points, place, refs.matrix, refs.rows[first + lane], refs.plan.norm
            )
            refined += 1
        within |= int(rdist <= search.limit) << lane
    hits = within if len(search.found) else 0
    while hits:
        search.found[search.ends[place] + count] = refs.rows[first + lowest_lane(hits)]
        hits, count = hits & (hits - 1), count + 1
    return within, refined
