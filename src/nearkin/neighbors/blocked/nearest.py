"""An exact nearest-neighbour search by blocked brute force, for where a tree cannot prune.

It filters and refines: the bounds rule out most rows, and only the rest get exact
distances.
"""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.blocked.bounds import Block, bounds, compare, set_limit, start_block, to_box
from nearkin.neighbors.blocked.packing import References
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.kdtree.tree import NO_CLASS
from nearkin.neighbors.reduced_distance import estimated_rdist, four_rdists
from nearkin.neighbors.simd import (
    PANEL,
    WIDTH,
    Singles,
    aligned,
    load,
    lowest_lane,
    slid,
    spread,
    store,
    sum_of,
)
from nearkin.neighbors.top_k import NearestSearch, insert


class _Candidates(NamedTuple):
    """For each query of a block, the rows that may be among its k nearest.

    Attributes
    ----------
    counts, rows, lowers, uppers
        The number of candidates, their rows, and their bounds.
    least
        The k least upper bounds so far, in rising order.
    chosen, terms
        Scratch space for rows to refine, and for `four_rdists`.
    """

    counts: Rows
    rows: Rows
    lowers: Singles
    uppers: Singles
    least: Singles
    chosen: Rows
    terms: Floats

    @classmethod
    def empty(cls, queries: int, k: int, width: int) -> "_Candidates":
        rows = np.empty((queries + 1, 2 * k + 5 * PANEL), np.int64)
        lowers, uppers = np.empty((2, *rows.shape), np.float32)
        least = aligned(queries * (k + -k % WIDTH), np.float32).reshape(queries, -1)
        least[:], terms = np.inf, aligned(4 * (width + -width % WIDTH), np.float64).reshape(4, -1)
        return cls(np.zeros(queries, np.int64), rows, lowers, uppers, least, rows[-1], terms)


def nearest_in_block(search: NearestSearch, block: Block, places: Rows) -> tuple[int, int]:
    """Fill the lists of the points at these `places`. Return the pairs compared and left open."""
    pending = _Candidates.empty(len(places), search.best.rows.shape[1], search.points.shape[1])
    start_block(block, search.points, places, np.inf)
    return _scan(search, block, places, pending)


@lean_kernel
def _scan(
    search: NearestSearch, block: Block, places: Rows, pending: _Candidates
) -> tuple[int, int]:
    """Go through the panels outwards from the nearest, so that the limits fall early."""
    panels, home = len(block.panels.offsets) // PANEL, _nearest_panel(block)
    compared, refined = 0, -len(places) * search.best.rows.shape[1]
    for step in range(panels):
        first = (home + (step // 2 + 1 if step % 2 else -step // 2)) % panels * PANEL
        n_hit, pairs = compare(block, len(places), first)
        compared += pairs
        for query in block.hit_queries[:n_hit]:
            refined += _collect_hits(search, block, pending, query, places[query], first)
    for query in range(len(places)):
        refined += _refine(search, block.refs, pending, query, places[query])
    return compared, refined


@inline
def _nearest_panel(block: Block) -> int:
    """Return about the panel whose box is nearest to the block's first queries."""
    refs, nearest, least = block.refs, 0, np.float32(np.inf)
    for first in range(0, len(refs.rows) if refs.plan.has_boxes else 0, 2 * PANEL):
        rdist = sum_of(to_box(block, 0, first, refs.plan.norm))
        nearest, least = first if rdist < least else nearest, min(least, rdist)
    return nearest // PANEL


@inline
def _collect_hits(
    search: NearestSearch, block: Block, pending: _Candidates, query: int, place: int, first: int
) -> int:
    """Keep a query's hits as candidates, and lower its limit by their upper bounds."""
    k, hits, refined = search.best.rows.shape[1], block.hits[query], 0
    if pending.counts[query] + PANEL > pending.rows.shape[1]:
        _drop_beyond(pending, query, block.limits[query])
        if pending.counts[query] > k + 3 * PANEL:  # Bounds cannot tell ties apart.
            refined = _refine(search, block.refs, pending, query, place)
    least, count = pending.least[query], np.uint64(pending.counts[query])
    while hits:
        slot = first + lowest_lane(hits)
        hits, row = hits & (hits - 1), block.refs.rows[np.uint64(slot)]
        if search.excluded[place] != NO_CLASS and search.codes[row] == search.excluded[place]:
            continue
        lower, upper = bounds(block, query, slot)
        pending.rows[query, count], pending.lowers[query, count] = row, lower
        pending.uppers[query, count], count = upper, count + np.uint64(1)
        new, before = spread(np.float32(upper)), spread(np.float32(0))
        for at in range(0, k, WIDTH):  # a branch-free insertion
            some = load(least, at)
            store(least, at, max(slid(before, some), min(new, some)))
            before = some
    pending.counts[query] = count
    set_limit(block, query, min(least[k - 1], search.best.rdists[place, k - 1]))
    return refined


@inline
def _drop_beyond(pending: _Candidates, query: int, limit: float) -> None:
    """Drop a query's candidates whose lower bounds exceed `limit`."""
    rows, lowers, uppers = pending.rows[query], pending.lowers[query], pending.uppers[query]
    kept = np.uint64(0)
    for k in range(pending.counts[query]):
        rows[kept], lowers[kept], uppers[kept] = rows[k], lowers[k], uppers[k]
        kept += np.uint64(lowers[k] <= limit)
    pending.counts[query] = kept


@lean_kernel
def _refine(
    search: NearestSearch, refs: References, pending: _Candidates, query: int, place: int
) -> int:
    """Offer a query's candidates to its list at their exact distances, and return how many.

    Those of the least upper bounds go first, since their distances rule out most of the others.
    """
    best, rows, k, refined = search.best, pending.chosen, search.best.rows.shape[1], 0
    point = search.points[place]
    for is_first in (True, False):
        last, limit = -1, best.rdists[place, k - 1]
        for at in range(pending.counts[query]):
            row = rows[np.uint64(last + 1)] = pending.rows[query, at]
            is_leading = pending.uppers[query, at] <= pending.least[query, k - 1]
            is_due = (is_leading == is_first) & (pending.lowers[query, at] <= limit)
            if not is_first and refs.plan.is_quantized and is_due:
                is_due = estimated_rdist(point, refs.matrix[row]) <= limit
                refined += not is_due
            last += is_due
        rows[last + 1 : last + 4] = rows[max(last, 0)]
        for at in range(0, last + 1, 4):
            rdists = four_rdists(point, refs.matrix, rows[at:], refs.plan.norm, pending.terms)
            for each in range(min(4, last + 1 - at)):
                insert(best, place, rows[at + each], rdists[each])
        refined += last + 1
    pending.counts[query] = 0
    return refined
