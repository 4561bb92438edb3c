"""The split rule of the KD-tree.

A node in which one class dominates has that class split off whole. Any other node is split at the
mean of the column with the greatest weighted variance. Near the leaves the cut is moved a little,
so that they fill their vectors.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.neighbors.simd import (
    PANEL,
    WIDTH,
    choose,
    first_lanes,
    greatest,
    load_some,
    lowest_lane,
    spread,
    store,
)

_SAMPLE = 16
_BLOCK = 63
_SMALLEST_CLASS_SPLIT = _LARGEST_FILLED = 8 * WIDTH
_CELLS_WORTH_A_THREAD, _ROW_AS_CELLS = 2**19, 40


class _Rule(NamedTuple):
    """The flat matrix, the columns' weights and the rows' classes, which panels do without."""

    flat: Floats
    weights: Floats
    codes: Codes
    leaf_size: int


class _Slots(NamedTuple):
    """The state of the splitting, with an entry for each slot. Threads own separate ranges.

    Attributes
    ----------
    rows
        The matrix row in each slot.
    is_cut, depths, columns
        Whether there is a cut just before the slot, and that cut's depth and column.
    is_pure, ends
        Whether the range that starts at the slot is known to hold one class, and where it ends.
    buffer
        Scratch space for partitioning.
    """

    rows: Rows
    is_cut: Mask
    depths: Codes
    columns: Codes
    is_pure: Mask
    ends: Rows
    buffer: Rows


def split_rows(
    matrix: Floats, rows: Rows, codes: Codes, weights: Floats
) -> tuple[Rows, Codes, Codes]:
    """Reorder `rows` into leaves. Return the cuts between them, and each cut's depth and column.

    The cuts include both ends, at depth 0.
    """
    rule = _Rule(matrix.ravel(), weights, codes, WIDTH)
    slots = _split_in_rounds(rule, rows, np.array([0, len(rows)]))
    cuts = np.flatnonzero(slots.is_cut)
    return cuts, slots.depths[cuts], slots.columns[cuts]


def in_kd_order(matrix: Floats, rows: Rows, columns: Rows, keys: Rows | None = None) -> Rows:
    """Reorder rows so that each run of `PANEL` is a leaf of a KD-tree.

    Rows stay within their runs of equal `keys`.
    """
    weights = np.bincount(columns, minlength=matrix.shape[1]).astype(float)
    cuts = np.r_[0, [] if keys is None else 1 + np.flatnonzero(np.diff(keys)), len(rows)]
    rule = _Rule(matrix.ravel(), weights, np.empty(0, np.int32), PANEL)
    return _split_in_rounds(rule, rows.copy(), cuts.astype(np.int64)).rows


def _split_in_rounds(rule: _Rule, rows: Rows, cuts: Rows) -> _Slots:
    is_cut, is_pure = np.zeros((2, len(rows) + 1), np.bool_)
    depths, columns = np.zeros((2, len(rows) + 1), np.int32)
    ends, buffer = np.empty((2, len(rows)), np.int64)
    slots = _Slots(rows, is_cut, depths, columns, is_pure, ends, buffer)
    is_cut[cuts], ends[cuts[:-1]] = True, cuts[1:]

    def split(cuts: Rows, size: int, first: int, last: int) -> None:
        _split_ranges(rule, slots, cuts[first], cuts[last], size, np.empty(WIDTH))

    for size in (*_round_sizes(len(rows), len(rule.weights)), 0):
        cuts = np.flatnonzero(is_cut)
        workers.run(partial(split, cuts, max(size, rule.leaf_size)), len(cuts) - 1, at_once=True)
    return slots


def _round_sizes(rows: int, width: int) -> list[int]:
    """Return the largest range after each early round, which makes ranges for threads to share."""
    work = rows * (width + _ROW_AS_CELLS)
    if work > 8 * _CELLS_WORTH_A_THREAD:
        return [rows * 3 // 5, rows // 12]
    return [rows // 3] if 4 * work > _CELLS_WORTH_A_THREAD else []


@lean_kernel
def _split_ranges(
    rule: _Rule, slots: _Slots, start: int, last: int, size: int, scratch: Floats
) -> None:
    """Split the ranges from slot `start` to `last` until none has more than `size` rows."""
    while start < last:
        stop = slots.ends[start]
        if stop - start <= size:
            start = stop
            continue
        cut, column, pure = start, 0, slots.is_pure[start]
        if len(rule.codes) and not pure and stop - start >= _SMALLEST_CLASS_SPLIT:
            majority = _dominant_class(slots.rows, rule.codes, start, stop)
            if majority >= 0:
                cut, pure = _partition(slots, start, stop, rule.codes, 1, majority, majority), True
                slots.is_pure[start] = cut == start
        if cut == start:
            cut, column = _split_at(rule, slots, start, stop, scratch)
        slots.is_cut[cut], slots.columns[cut], slots.is_pure[cut] = True, column, pure
        slots.depths[cut] = max(slots.depths[start], slots.depths[stop]) + 1
        slots.ends[start], slots.ends[cut] = cut, stop


@inline
def _full_cut(start: int, cut: int, stop: int, for_panels: bool) -> int:
    """Return the place near a cut at which it fills panels or, in a small range, wastes no leaf."""
    if for_panels:
        nearest = (cut + PANEL // 2) // PANEL
        return min(max(nearest, start // PANEL + 1), (stop - 1) // PANEL) * PANEL
    if stop - start > _LARGEST_FILLED or (start - cut) % WIDTH + (cut - stop) % WIDTH < WIDTH:
        return cut
    up = start + max((cut - start) // WIDTH, 1) * WIDTH
    down = stop - max((stop - cut) // WIDTH, 1) * WIDTH
    return up if abs(up - cut) < abs(down - cut) else down


@inline
def _split_at(
    rule: _Rule, slots: _Slots, start: int, stop: int, scratch: Floats
) -> tuple[int, int]:
    """Partition a range at its widest column's mean, and then by quickselect at the `_full_cut`."""
    column, pivot = _widest_column(rule, slots.rows, start, stop, scratch)
    keys, width, for_panels = rule.flat[column:], len(rule.weights), not len(rule.codes)
    low, high, wanted, is_tie = start, stop, -1, False
    while wanted < 0 or low < wanted < high:
        cut = _partition(slots, low, high, keys, width, pivot, np.inf)
        if wanted < 0:
            near = cut if start < cut < stop else (start + stop) // 2
            wanted = _full_cut(start, near, stop, for_panels)
        if is_tie and not low < cut < wanted:  # The rows up to the wanted place are all equal.
            break
        is_tie = cut == low
        low, high = (cut, high) if cut <= wanted else (low, cut)
        value = keys[slots.rows[min((low + high) // 2, stop - 1)] * width]
        pivot = np.nextafter(pivot, np.inf) if is_tie else value
    return wanted, column


@inline
def _dominant_class(rows: Rows, codes: Codes, start: int, stop: int) -> int:
    """Return the class of half a sample or more, or else -1, by Boyer-Moore majority vote."""
    stride = (stop - start) // _SAMPLE
    majority = votes = matches = 0
    for slot in range(start, stop, stride):
        majority = majority if votes else codes[rows[slot]]
        votes += 1 if codes[rows[slot]] == majority else -1
    for slot in range(start, stop, stride):
        matches += codes[rows[slot]] == majority
    return majority if 2 * matches >= _SAMPLE else -1


@inline
def _widest_column(
    rule: _Rule, rows: Rows, start: int, stop: int, scratch: Floats
) -> tuple[int, float]:
    """Return the column of greatest weighted variance in a sample, and its mean."""
    flat, weights = rule.flat, rule.weights
    width, stride = len(weights), -((start - stop) // _SAMPLE)
    best, best_variance, best_mean, zero = 0, 0.0, 0.0, spread(0.0)
    while stride and not best_variance:
        for column in range(0, width, WIDTH):
            lanes = first_lanes(width - column)
            origin = load_some(flat, rows[start] * width + column, lanes)
            raw, sums, squares, count = zero, zero, zero, 1.0
            for slot in range(start + stride, stop, stride):
                offset = load_some(flat, rows[np.uint64(slot)] * width + column, lanes) - origin
                raw = raw + offset
                # A variance is half a mean squared difference, and categories differ by 1.
                is_number, count = abs(offset) < CODE_SPACING, count + 1
                sums = sums + choose(is_number, offset, zero)
                squares = squares + choose(is_number, offset * offset, 0.5)
            variance = (squares - sums * sums * (1 / count)) * load_some(weights, column, lanes)
            widest = greatest(variance)
            if widest > best_variance:
                store(scratch, 0, origin + raw * (1 / count))
                lane = lowest_lane(variance == widest)
                best, best_variance, best_mean = column + lane, widest, scratch[lane]
        stride = (stride + 6) // 8  # If the sample was constant, take a larger one.
    return best, best_mean


@inline
def _partition(
    slots: _Slots, start: int, stop: int, keys: Any, stride: int, low: float, high: float
) -> int:
    """Move the rows whose key is from `low` to `high` to the back, and return where they start.

    A row's key is `keys[row * stride]`. The partition is stable and branch-free. A block's
    comparisons are first gathered as bits, so that no load from memory has to wait for a move.
    """
    rows, buffer = slots.rows, slots.buffer
    left = right = start
    for first in range(start, stop, _BLOCK):
        size, front = min(_BLOCK, stop - first), 0
        for k in range(size):
            key = keys[np.uint64(rows[np.uint64(first + k)] * stride)]
            front |= int((key < low) | (key > high)) << k
        for k in range(size):
            is_front = front >> k & 1
            rows[np.uint64(left)] = buffer[np.uint64(right)] = rows[np.uint64(first + k)]
            left, right = left + is_front, right + 1 - is_front
    for k in range(right - start):
        rows[np.uint64(left + k)] = buffer[np.uint64(start + k)]
    return left
