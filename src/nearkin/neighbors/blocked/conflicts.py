"""Search for conflicts by blocked brute force, for where a tree cannot prune."""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows, count
from nearkin.neighbors.blocked.bounds import (
    Block,
    BlockedRows,
    PackingPlan,
    compare,
    run_blocks,
    start_block,
    upper_bound,
)
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.reduced_distance import rdist_on
from nearkin.neighbors.simd import PANEL, lowest_lane


class BlockedSearch(NamedTuple):
    """A search for conflicts on `columns`, in the order in which exact distances sum them.

    `positive` flags the queried rows for which no conflict has turned up so far.
    """

    matrix: Floats
    codes: Codes
    columns: Rows
    plan: PackingPlan
    limit: float
    positive: Mask


def clear_conflicts(search: BlockedSearch, among: Rows, max_conflicts: float) -> int:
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
    for direction in (1, -1):
        queries = ordered[positive[ordered]][::direction]
        refs = ordered if direction == 1 else ordered[~positive[ordered]][::-1]
        keys = direction * ranks[codes[refs]]
        firsts = np.searchsorted(keys, direction * ranks[codes[queries]], "right")
        queries, firsts = queries[firsts < len(refs)], firsts[firsts < len(refs)]
        if len(queries) and count(positive) >= goal:
            refs, firsts = refs[firsts[0] :].copy(), firsts - firsts[0]
            compared += _compare_all(search, queries, firsts, refs, goal)
    return compared


def _compare_all(search: BlockedSearch, queries: Rows, firsts: Rows, refs: Rows, goal: int) -> int:
    """Compare each query with the reference rows from its entry in `firsts` on.

    The search gives up once fewer than `goal` rows are positive.
    """
    panels = BlockedRows.of(search.plan, search.matrix, refs)

    def task(block: Block, part: slice) -> int:
        return _search_block(search, queries[part], refs, panels, firsts[part.start], block)

    def gives_up(_: int) -> bool:
        return goal > 0 and count(search.positive) < goal

    return run_blocks(task, len(queries), search.plan, gives_up)


@lean_kernel
def _search_block(
    search: BlockedSearch, queries: Rows, refs: Rows, panels: BlockedRows, first: int, block: Block
) -> int:
    """Take one block of queries through the panels, until each has a conflict."""
    positive, compared = search.positive, 0
    n_active = start_block(search.plan, search.matrix, queries, block, search.limit)
    for slot in range(first - first % PANEL, len(refs), PANEL):
        n_hit = compare(search.plan, block, n_active, panels, slot)
        compared += n_active * min(PANEL, len(refs) - slot)
        for query in block.hit_queries[:n_hit]:
            _resolve_hits(search, queries[query], block, query, refs, panels, slot)
        if n_hit:
            before, n_active = n_active, 0
            for query in block.active[:before]:
                block.active[n_active] = query
                n_active += positive[queries[query]]
            if not n_active:
                break
    return compared


@inline
def _resolve_hits(
    search: BlockedSearch,
    row: int,
    block: Block,
    query: int,
    refs: Rows,
    panels: BlockedRows,
    first: int,
) -> None:
    """Decide a query's hits by their upper bounds, or else by their exact distances.

    Threads only ever clear flags, and only for a conflict, so they cannot undo each other's work.
    """
    matrix, codes, columns, plan, limit, positive = search
    hits = block.hits[query]
    while hits:
        slot = first + lowest_lane(hits)
        hits, other = hits & (hits - 1), refs[slot]
        if codes[other] == codes[row] or not (positive[row] or positive[other]):
            continue
        if (
            upper_bound(block, query, panels, slot) <= limit
            or rdist_on(matrix[row], matrix[other], columns, plan.norm) <= limit
        ):
            positive[row] = positive[other] = False
