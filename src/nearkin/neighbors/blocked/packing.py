"""Rows in the layout of a GEMM, with the terms of their distances' bounds.

A packed row is a run of 32-bit *words*. A word holds one centred column in float32 or, if the plan
quantizes, four numeric columns as 8-bit integers. Query rows follow each other, and reference rows
form *panels* of `PANEL` rows, which are stored word by word.
"""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.blocked.byte_products import BIAS, store_bytes
from nearkin.neighbors.blocked.plan import LEAST_SIZE, MOST_SQUARES, PackingPlan
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.metric import MISSING_CODE, ROUNDING, Norm
from nearkin.neighbors.simd import (
    PANEL,
    WIDTH,
    Singles,
    add_product,
    aligned,
    first_lanes,
    gather,
    greatest,
    load,
    load_some,
    rounded,
    single,
    spread,
    store,
    store_some,
    sum_of,
)

_CLIP, _LEAST_RANGE = 1e18, 1e-15
_CELLS_WORTH_A_THREAD = 2**16


class BlockedRows(NamedTuple):
    """Packed rows. Apart from `words` and `boxes`, each array has an entry for each slot.

    Attributes
    ----------
    words
        The rows' values.
    offsets, spans
        What a row adds to the micro-kernel's sum to make it a lower bound on the reduced distance
        of two packed rows, and then to that to make it an upper bound.
    scales, errors, biases
        Of a quantized row: the unit of its integers, its greatest possible distance from the real
        row, and the bits of the integer sum that cancels a query's `BIAS`.
    boxes
        For each panel the lowest values of the columns, and then the highest. For queries, their
        values, column by column.
    is_query
        Whether these are query rows, which carry the factor −2 of the expansion and the `BIAS`.
    """

    words: Singles
    offsets: Singles
    spans: Singles
    scales: Singles
    errors: Singles
    biases: Singles
    boxes: Singles
    is_query: bool

    @classmethod
    def empty(cls, plan: PackingPlan, slots: int, is_query: bool) -> "BlockedRows":
        memory = aligned(slots * (5 + len(plan.columns)), np.float32)
        offsets, *terms = memory[: 5 * slots].reshape(5, slots)
        offsets[:] = np.nan  # An empty slot is never a hit.
        boxes = slots if is_query else 2 * slots // PANEL
        edges = np.zeros(boxes * len(plan.columns) * plan.has_boxes, np.float32)
        return cls._make([memory[5 * slots :], offsets, *terms, edges, is_query])


class References(NamedTuple):
    """The rows that are searched: the matrix row in each slot, and how they are packed."""

    matrix: Floats
    rows: Rows
    plan: PackingPlan

    def in_panels(self) -> BlockedRows:
        count = -(-len(self.rows) // PANEL)
        panels = BlockedRows.empty(self.plan, count * PANEL, is_query=False)

        def pack(first: int, last: int) -> None:
            _pack_panels(self, panels, first, last, new_scratch(self.plan))

        chunk = 1 + _CELLS_WORTH_A_THREAD // PANEL // len(self.plan.columns)
        workers.run(pack, count, first=chunk, at_once=True)
        return panels


def new_scratch(plan: PackingPlan) -> Singles:
    """Return room for a row's centred values, and for its words."""
    return np.zeros((2, len(plan.columns) + WIDTH), np.float32)


@inline
def words_per_row(plan: PackingPlan) -> int:
    return len(plan.columns) - (3 * plan.numeric // 4 if plan.is_quantized else 0)


@lean_kernel
def _pack_panels(
    refs: References, panels: BlockedRows, first: int, last: int, scratch: Singles
) -> None:
    matrix, rows, plan = refs
    width, values, words = words_per_row(plan), scratch[0], scratch[1]
    for panel in range(first, last):
        lows = panels.boxes[2 * panel * len(plan.columns) :]
        highs, start = lows[len(plan.columns) :], panel * PANEL
        for lane in range(PANEL):
            if start + lane < len(rows):
                pack_row(plan, matrix[rows[start + lane]], panels, start + lane, values, words)
            for word in range(width):
                panels.words[np.uint64(start * width + word * PANEL + lane)] = words[word]
            for k in range(len(plan.columns) if plan.has_boxes else 0):
                lows[k] = min(lows[k], values[k]) if lane else values[k]
                highs[k] = max(highs[k], values[k]) if lane else values[k]


@lean_kernel
def pack_row(
    plan: PackingPlan, row: Floats, out: BlockedRows, slot: int, values: Singles, words: Singles
) -> None:
    """Write a row's centred `values` and its `words`, and the terms of its bounds into a slot."""
    squares, norm1, largest = _centre(plan, row, values)
    is_product, coded_squares = plan.norm == Norm.EUCLIDEAN, 0.0
    if plan.is_quantized:
        squares = _quantize(plan, values, largest, out, slot, words)
    else:
        for at in range(0, plan.numeric, WIDTH):
            scaled = load(values, at) * (-2.0 if is_product and out.is_query else 1.0)
            store_some(words, at, first_lanes(plan.numeric - at), scaled)
    shift = len(plan.columns) - words_per_row(plan)
    for k in range(plan.numeric, len(plan.columns)):
        value = row[plan.columns[k]]
        is_code = _is_exact_code(value)
        diff = 1.0 if is_code else min(abs(value - plan.centre[k]), _CLIP)
        words[k - shift] = values[k] = value if is_code else value - plan.centre[k]
        coded_squares, norm1 = coded_squares + diff * diff, norm1 + diff
    margin = plan.error * ((squares + coded_squares if is_product else norm1) + LEAST_SIZE)
    if squares + coded_squares > MOST_SQUARES:  # Too large for float32: its bounds decide nothing.
        words[: words_per_row(plan)], out.scales[slot], squares, margin = 0, 0, 0.0, np.inf
    out.offsets[slot], out.spans[slot] = squares * is_product - margin, 2 * margin


@inline
def _centre(plan: PackingPlan, row: Floats, values: Singles) -> tuple[float, float, float]:
    """Centre a row's numeric columns. Return their squares' sum, their 1-norm and their maximum."""
    squares = norm1 = largest = spread(np.float32(0))
    for at in range(0, plan.numeric, WIDTH):
        lanes = first_lanes(plan.numeric - at)
        cells = (
            load_some(row, at, lanes)
            if plan.is_all_columns
            else gather(row, plan.columns, at, lanes)
        )
        some = single(min(max(cells - load_some(plan.centre, at, lanes), -_CLIP), _CLIP))
        store(values, at, some)
        squares, norm1 = add_product(squares, some, some), norm1 + abs(some)
        largest = max(largest, abs(some))
    return np.float64(sum_of(squares)), np.float64(sum_of(norm1)), np.float64(greatest(largest))


@inline
def _quantize(
    plan: PackingPlan, values: Singles, largest: float, out: BlockedRows, slot: int, words: Singles
) -> float:
    """Round values to multiples of 1/127 of the largest. Return the sum of the squares of those."""
    scale = np.float32(max(largest, _LEAST_RANGE) / 127)
    total = squares = residuals = spread(np.float32(0))
    for at in range(0, plan.numeric, WIDTH):
        exact = load(values, at) * np.float32(1 / scale)
        whole = rounded(exact)
        store_bytes(words, at // 4, whole + float(BIAS * out.is_query))
        total, squares = total + whole, add_product(squares, whole, whole)
        residuals = add_product(residuals, exact - whole, exact - whole)
    size = np.float64(sum_of(squares))
    error = np.sqrt(sum_of(residuals)) * (1 + plan.error) + 16 * ROUNDING * (np.sqrt(size) + 1)
    out.scales[slot], out.errors[slot] = -2 * scale if out.is_query else scale, scale * error
    out.biases.view(np.int32)[slot] = -BIAS * int(sum_of(total))
    return float(size * scale * scale)


@inline
def _is_exact_code(value: float) -> bool:
    """Tell whether a value is a category code that float32 can tell from all others."""
    index = value / MISSING_CODE
    return 1 <= index < 1 / ROUNDING and index == np.floor(index)
