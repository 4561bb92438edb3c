"""Search for conflicts by blocked brute force, for where a tree cannot prune."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors.blocked.bounds import (
    Block,
    bounds,
    compare,
    run_blocks,
    set_limit,
    start_block,
)
from nearkin.neighbors.blocked.packing import References
from nearkin.neighbors.blocked.plan import PackingPlan
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.kdtree.splits import in_kd_order
from nearkin.neighbors.reduced_distance import rdist_on
from nearkin.neighbors.simd import PANEL, lowest_lane


class BlockedSearch(NamedTuple):
    """A search for conflicts on `columns`, in the order in which exact distances sum them.

    `positive` flags the queried rows for which no conflict has turned up so far.
    """

    codes: Codes
    columns: Rows
    limit: float
    positive: Mask


def clear_conflicts(
    search: BlockedSearch, matrix: Floats, among: Rows, plan: PackingPlan, max_conflicts: float
) -> int:
    """Clear the flags of rows with a conflict, giving up once over `max_conflicts` are cleared.

    The rows are sorted by class. In a first pass, each is compared with the later classes until
    it has a conflict. A row that is still positive has by then met every earlier row except those
    that stopped or were not queried, and a second pass compares it with these. Returns the number
    of pairs compared.
    """
    positive, codes = search.positive, search.codes
    # With the largest class first, its rows need not be packed into panels.
    ranks = np.argsort(np.argsort(-np.bincount(codes[among]), kind="stable"))
    ordered = among[np.argsort(ranks[codes[among]], kind="stable")]
    goal, compared = count(positive) - int(max_conflicts), 0

    def gives_up() -> bool:
        return goal > 0 and count(positive) < goal

    for direction in (1, -1):
        queries = ordered[positive[ordered]][::direction]
        refs = ordered if direction == 1 else ordered[~positive[ordered]][::-1]
        keys = direction * ranks[codes[refs]]
        firsts = np.searchsorted(keys, direction * ranks[codes[queries]], "right")
        queries, firsts = queries[firsts < len(refs)], firsts[firsts < len(refs)]
        if len(queries):
            refs, firsts = refs[firsts[0] :].copy(), firsts - firsts[0]
            if plan.has_boxes:
                queries = in_kd_order(matrix, queries, plan.columns, firsts)
                refs = in_kd_order(matrix, refs, plan.columns, ranks[codes[refs]])
            task = partial(_search_part, search, queries, firsts)
            compared += run_blocks(task, len(queries), References(matrix, refs, plan), gives_up)
    return compared


def _search_part(
    search: BlockedSearch, queries: Rows, firsts: Rows, block: Block, part: slice
) -> tuple[int, int]:
    return _search_block(search, queries[part], firsts[part.start], block)


@lean_kernel
def _search_block(
    search: BlockedSearch, queries: Rows, first: int, block: Block
) -> tuple[int, int]:
    """Take one block of queries through the slots from `first` on, until each has a conflict."""
    refs, positive, compared, left_open = block.refs, search.positive, 0, 0
    n_active = start_block(block, refs.matrix, queries, search.limit)
    for slot in range(first - first % PANEL, len(refs.rows), PANEL):
        n_hit, pairs = compare(block, n_active, slot)
        compared, before = compared + pairs, n_active
        for query in block.hit_queries[:n_hit]:
            left_open += _resolve_hits(search, queries[query], block, query, slot)
            if not positive[queries[query]]:
                set_limit(block, query, np.nan)
                n_active -= 1
        if not n_active:
            break
        if n_active < before and not refs.plan.has_boxes:
            kept = 0
            for query in block.active[:before]:
                block.active[np.uint64(kept)] = query
                kept += block.limits[np.uint64(query)] >= 0
    return compared, left_open


@inline
def _resolve_hits(search: BlockedSearch, row: int, block: Block, query: int, first: int) -> int:
    """Decide a query's hits by their upper bounds, or else by their exact distances.

    Threads only ever clear flags, and only for a conflict, so they cannot undo each other's work.
    Returns how many needed an exact distance.
    """
    codes, columns, limit, positive = search
    (matrix, rows, plan), hits, left_open = block.refs, block.hits[query], 0
    while hits:
        slot = first + lowest_lane(hits)
        hits, other = hits & (hits - 1), rows[slot]
        if codes[other] == codes[row] or not (positive[row] or positive[other]):
            continue
        is_sure = bounds(block, query, slot)[1] <= limit
        left_open += not is_sure
        if is_sure or rdist_on(matrix[row], matrix[other], columns, plan.norm) <= limit:
            positive[row] = positive[other] = False
    return left_open
