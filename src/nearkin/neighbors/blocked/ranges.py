"""Exact range reporting and range counting by blocked brute force."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors.blocked.bounds import Block, bounds, compare, start_block, sure_hits
from nearkin.neighbors.compiler import inline, kernel
from nearkin.neighbors.metric import Ball
from nearkin.neighbors.reduced_distance import pair_rdist
from nearkin.neighbors.simd import PANEL, count_lanes, load_panel, lowest_lane

_NO_CODES, _NO_COUNTS = np.empty(0, np.int32), np.empty(0, np.int64)


class RangeSearch(NamedTuple):
    """A search for the rows within the radius of some points.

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
    ball: Ball
    ends: Rows
    found: Codes = _NO_CODES
    codes: Codes = _NO_CODES
    classes: Codes = _NO_CODES
    own: Rows = _NO_COUNTS


@kernel
def within_in_block(search: RangeSearch, block: Block, places: Rows) -> tuple[int, int]:
    """Search for the points at these `places`. Return the pairs compared and left open."""
    n_active = start_block(block, search.points, places, search.ball.limit)
    compared, left_open, labels = 0, 0, np.zeros(PANEL, np.float32)
    ends, own, classes = np.zeros((3, len(places)), np.int64)
    for query, place in enumerate(places):
        ends[query] = search.ends[place]
        classes[query] = search.classes[place] if len(search.own) else 0
    for first in range(0, len(block.refs.rows), PANEL):
        n_hit, pairs = compare(block, n_active, first)
        compared, rows = compared + pairs, block.refs.rows[first : first + PANEL]
        for lane in range(len(rows) if n_hit and len(search.own) else 0):
            labels[lane] = search.codes[np.uint64(rows[lane])]
        for k in range(n_hit):
            query = block.hit_queries[k]
            at, within = np.uint64(query), sure_hits(block, query, first)
            if within != block.hits[at]:
                within, refined = _resolve(search, block, query, places[at], first, within)
                left_open += refined
            _list(search.found, ends[at], rows, within if len(search.found) else 0)
            ends[at] += count_lanes(within)
            own[at] += count_lanes(within & (load_panel(labels, 0) == np.float32(classes[at])))
    for query, place in enumerate(places):
        search.ends[place] = ends[query]
        if len(search.own):
            search.own[place] = own[query]
    return compared, left_open


@inline
def _resolve(
    search: RangeSearch, block: Block, query: int, place: int, first: int, within: int
) -> tuple[int, int]:
    """Add to `within` the other hits that are, and count those that need an exact distance."""
    (matrix, rows, _), ball = block.refs, search.ball
    hits, refined = block.hits[query] & ~within, 0
    while hits:
        lane, hits = lowest_lane(hits), hits & (hits - 1)
        rdist = bounds(block, query, first + lane)[1]
        if not rdist <= ball.limit:
            rdist = pair_rdist(search.points, place, matrix, rows[first + lane], ball.norm)
            refined += 1
        within |= int(rdist <= ball.limit) << lane
    return within, refined


@inline
def _list(found: Codes, end: int, rows: Rows, lanes: int) -> None:
    while lanes:
        found[end], lanes, end = rows[lowest_lane(lanes)], lanes & (lanes - 1), end + 1
