"""Lower and upper bounds on reduced distances, from blocked brute force.

As in a GEMM, a micro-kernel compares a *tile* of `TILE` query rows with one panel. For the
Euclidean norm it uses the expansion |a - b|² = |a|² + |b|² - 2 a·b. Quantized rows lie a known
distance from the real ones, so the triangle inequality widens their bounds.
"""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.blocked.byte_products import add_byte_products, sums_as_floats
from nearkin.neighbors.blocked.packing import (
    BlockedRows,
    References,
    new_scratch,
    pack_row,
    words_per_row,
)
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.metric import Norm
from nearkin.neighbors.reduced_distance import add_column, capped
from nearkin.neighbors.simd import (
    PANEL,
    Lanes,
    Singles,
    add_product,
    aligned,
    load_panel,
    lowest_lane,
    spread_panel,
    store,
)

TILE = 6  # the query rows that are compared with a panel together
BLOCK = 32 * TILE  # those that are compared with it while it is in the cache
_MOST_OPEN = 0.05  # the share of pairs left open at which quantizing no longer pays
_EUCLIDEAN, _BYTES, _CODED = Norm.EUCLIDEAN.value, 3, 4  # what a word holds, beside the norms


class Block(NamedTuple):
    """One thread's block of query rows, and the result of comparing them with the latest panel.

    Attributes
    ----------
    kind
        Its length is the norm, or `_BYTES`. Numba compiles a kernel for each length of a tuple, so
        the inner loops hold no branch, and only the kind in use is compiled.
    refs, panels
        The rows that are searched, and the same rows packed.
    queries, scratch
        The packed query rows, and room to pack one.
    limits, reaches, box_limits
        The reduced distance up to which each query wants rows. The other two are that limit as a
        distance from the quantized query, and as the reduced distance to a box. See `set_limit`.
    active
        The queries that are still searching come first in this array.
    hits, lowers
        For each query, the bit mask of the lanes that may be within its limit, and the lower bounds
        between the packed rows.
    hit_queries
        The queries that have a hit come first in this array.
    """

    kind: tuple[bool, ...]
    refs: References
    panels: BlockedRows
    queries: BlockedRows
    scratch: Singles
    limits: Singles
    reaches: Singles
    box_limits: Singles
    active: Rows
    hits: Rows
    hit_queries: Rows
    lowers: Singles

    @classmethod
    def against(cls, refs: References, panels: BlockedRows) -> "Block":
        queries = BlockedRows.empty(refs.plan, BLOCK, is_query=True)
        limits, lists = np.empty((3, BLOCK), np.float32), np.zeros((3, BLOCK + TILE), np.int64)
        lowers = aligned(BLOCK * PANEL, np.float32)
        kind, scratch = _BYTES if refs.plan.is_quantized else refs.plan.norm, new_scratch(refs.plan)
        return cls._make([(True,) * kind, refs, panels, queries, scratch, *limits, *lists, lowers])


Task = Callable[[Block, slice], tuple[int, int]]


def run_blocks(
    task: Task, queries: int, refs: References, gives_up: Callable[[], bool] = bool
) -> int:
    """Compare blocks of queries with the references, and return the pairs compared.

    A task returns the pairs that it compared, and those that their bounds left open. If quantized
    rows leave too many open, the rest is done in float32. The first blocks are small for that.
    """
    small = (0, 2 * TILE, 4 * TILE) if refs.plan.is_quantized else (0,)
    edges = [edge for edge in chain(small, range(BLOCK, queries, BLOCK)) if edge < queries]
    parts, compared = [slice(*ends) for ends in pairwise([*edges, queries])], 0
    while parts and not gives_up():
        counts = _run_while_tight(task, parts, refs, gives_up)
        parts, compared = parts[len(counts) :], compared + sum(pairs for pairs, _ in counts)
        refs = refs._replace(plan=refs.plan._replace(is_quantized=False))
    return compared


def _run_while_tight(
    task: Task, parts: list[slice], refs: References, gives_up: Callable[[], bool]
) -> list[tuple[int, int]]:
    """Run the task on the first `parts`, and return what it counted on each."""
    panels, counts = refs.in_panels(), list[tuple[int, int]]()

    def run(start: int, stop: int) -> float:
        block = Block.against(refs, panels)
        counts.extend(some := [task(block, part) for part in parts[start:stop]])
        return sum(left_open - _MOST_OPEN * pairs for pairs, left_open in some)

    def stops(excess: float) -> bool:
        return gives_up() or (refs.plan.is_quantized and excess > _MOST_OPEN * len(refs.rows))

    workers.run(run, len(parts), at_once=True, until=stops)
    return counts


@lean_kernel
def start_block(block: Block, matrix: Floats, rows: Rows, limit: float) -> int:
    """Make at most `BLOCK` rows the block's queries, and return their number."""
    plan, queries, values = block.refs.plan, block.queries, block.scratch[0]
    block.box_limits[:] = np.nan
    for query in range(len(rows)):
        words = queries.words[query * words_per_row(plan) :]
        pack_row(plan, matrix[rows[query]], queries, query, values, words)
        for k in range(len(plan.columns) if plan.has_boxes else 0):
            queries.boxes[k * BLOCK + query] = values[k]
        block.active[query] = query
        set_limit(block, query, limit)
    return len(rows)


@inline
def set_limit(block: Block, query: int, limit: float) -> None:
    """Let a query want rows up to a reduced distance, or none if that is NaN."""
    at = np.uint64(query)
    block.limits[at], block.reaches[at] = limit, np.sqrt(limit) + block.queries.errors[at]
    block.box_limits[at] = limit * (1 + block.refs.plan.error) + block.queries.spans[at]


@inline
def bounds(block: Block, query: int, slot: int) -> tuple[float, float]:
    """Return the lower and upper bound of one of the latest hits. An upper bound may be NaN."""
    own, theirs, at, other = block.queries, block.panels, np.uint64(query), np.uint64(slot)
    lower = np.float64(block.lowers[at * np.uint64(PANEL) + other % np.uint64(PANEL)])
    upper = lower + own.spans[at] + theirs.spans[other]
    if not block.refs.plan.is_quantized:
        return lower, upper
    error = np.float64(own.errors[at]) + theirs.errors[other]
    return max(np.sqrt(max(lower, 0.0)) - error, 0.0) ** 2, (np.sqrt(upper) + error) ** 2


@inline
def sure_hits(block: Block, query: int, first: int) -> int:
    """Return the lanes whose upper bounds are within a query's limit, unless rows are quantized."""
    at, lowers = np.uint64(query), load_panel(block.lowers, query * PANEL)
    uppers = lowers + load_panel(block.panels.spans, first) + block.queries.spans[at]
    return 0 if block.refs.plan.is_quantized else int(uppers <= block.limits[at])


@inline
def to_box(block: Block, query: int, first: int, norm: int) -> Lanes:
    """Return the reduced distances of `PANEL` queries from `query` on to a panel's box."""
    rdist, width, edges = spread_panel(0.0), len(block.refs.plan.columns), block.panels.boxes
    for k in range(width):
        values, at = load_panel(block.queries.boxes, k * BLOCK + query), first // PANEL * 2 * width
        diff = values - min(max(values, edges[np.uint64(at + k)]), edges[np.uint64(at + width + k)])
        if k >= block.refs.plan.numeric:  # A category code is within 1 of everything.
            rdist = add_column(rdist, min(abs(diff), 1.0), norm)
        elif norm == _EUCLIDEAN:
            rdist = add_product(rdist, diff, diff)
        else:
            rdist = add_column(rdist, abs(diff), norm)
    return rdist


@inline
def _activate_near(block: Block, first: int, norm: int) -> int:
    """Make the queries active that are near a panel's box, and return their number."""
    n_active = 0
    for query in range(0, BLOCK, PANEL):
        near = to_box(block, query, first, norm) <= load_panel(block.box_limits, query)
        while near:
            block.active[np.uint64(n_active)] = query + lowest_lane(near)
            near, n_active = near & (near - 1), n_active + 1
    return n_active


@lean_kernel
def compare(block: Block, n_active: int, first: int) -> tuple[int, int]:
    """The micro-kernel: compare the active queries with the panel that begins at slot `first`.

    With boxes, those are active that are near its box. A tile's sums stay in registers over all
    columns. Returns the number of queries that have a hit, and of pairs compared.
    """
    plan, panels, ids, kind, n_hit = block.refs.plan, block.panels, block.active, len(block.kind), 0
    width, norm = words_per_row(plan), _EUCLIDEAN if kind == _BYTES else kind
    n_active = _activate_near(block, first, norm) if plan.has_boxes else n_active
    for pad in range(TILE):
        ids[np.uint64(n_active + pad)] = ids[0]
    words, panel = block.queries.words, panels.words[first * width :]
    numeric = width - len(plan.columns) + plan.numeric
    for at in range(0, n_active, TILE):
        tile = ids[at], ids[at + 1], ids[at + 2], ids[at + 3], ids[at + 4], ids[at + 5]
        start = load_panel(panels.biases, first) if kind == _BYTES else spread_panel(0.0)
        sums = start, start, start, start, start, start
        for word in range(numeric):
            values = load_panel(panel, word * PANEL)
            sums = _add_word(sums, tile, (values, words, word, width, kind, norm))
        if kind == _BYTES:
            sums = _rescale(sums, tile, (block.queries.scales, load_panel(panels.scales, first)))
        for word in range(numeric, width):
            values = load_panel(panel, word * PANEL)
            sums = _add_word(sums, tile, (values, words, word, width, _CODED, norm))
        hits = _record(sums, tile, (block, first, kind))
        for k in range(TILE):
            block.hit_queries[np.uint64(n_hit)] = tile[k]
            n_hit += int((at + k < n_active) & (hits[k] != 0))
    return n_hit, n_active * min(PANEL, len(block.refs.rows) - first)


def _unrolled(function: Callable[..., Any]) -> Callable[[Any, Any, Any], Any]:
    """Apply a step to the sums of each query of a tile. A loop would take them out of registers."""
    step = inline(function)

    @inline
    def over_tile(sums: Any, tile: Any, shared: Any) -> Any:
        return (
            step(sums[0], tile[0], *shared),
            step(sums[1], tile[1], *shared),
            step(sums[2], tile[2], *shared),
            step(sums[3], tile[3], *shared),
            step(sums[4], tile[4], *shared),
            step(sums[5], tile[5], *shared),
        )

    return over_tile


@_unrolled
def _add_word(
    sums: Lanes,
    query: int,
    values: Lanes,
    words: Singles,
    word: int,
    width: int,
    kind: int,
    norm: int,
) -> Lanes:
    value = words[np.uint64(query * width + word)]
    if kind == _BYTES:
        return add_byte_products(sums, values, value)
    if kind == _EUCLIDEAN:
        return add_product(sums, values, value)
    diff = abs(values - value)
    return add_column(sums, capped(diff) if kind == _CODED else diff, norm)


@_unrolled
def _rescale(sums: Lanes, query: int, scales: Singles, panel_scales: Lanes) -> Lanes:
    return sums_as_floats(sums) * panel_scales * scales[np.uint64(query)]


@_unrolled
def _record(sums: Lanes, query: int, block: Block, first: int, kind: int) -> int:
    """Store a query's lower bounds and its hits, and return those."""
    at = np.uint64(query)
    lowers = sums + load_panel(block.panels.offsets, first) + block.queries.offsets[at]
    reach = load_panel(block.panels.errors, first) + block.reaches[at]
    hits = int(lowers <= (reach * reach if kind == _BYTES else spread_panel(block.limits[at])))
    store(block.lowers, query * PANEL, lowers)
    block.hits[at] = hits
    return hits
