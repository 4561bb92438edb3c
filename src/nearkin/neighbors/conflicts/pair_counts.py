"""Count, in a sample, the conflicting pairs that each candidate column would leave."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.metric import Ball
from nearkin.neighbors.reduced_distance import add_difference
from nearkin.neighbors.simd import WIDTH, count_lanes, load, spread


class Points(NamedTuple):
    """Matrix rows and their classes."""

    matrix: Floats
    codes: Codes


def count_conflicts(
    queries: Points, others: Points, columns: Sequence[int], candidates: Sequence[int], ball: Ball
) -> Rows:
    """Count, for each candidate, the conflicting pairs of a query and one of the `others`.

    A pair conflicts if it differs in class and is within the radius on `columns` plus the
    candidate.
    """
    # The queries column by column and then their classes. The NaN that pads those is no enemy.
    size, width = queries.matrix.shape
    table = np.full((width + 1, size + -size % WIDTH), np.nan)
    table[:width, :size], table[width, :size] = queries.matrix.T, queries.codes
    settings = np.array(columns, np.int64), np.array(candidates, np.int64), ball

    def count(start: int, stop: int) -> Rows:
        counts = np.zeros(len(candidates), np.int64)
        some = Points(others.matrix[start:stop], others.codes[start:stop])
        _count(table, some, *settings, counts)
        return counts

    counts: Rows = np.sum(workers.run(count, len(others.codes), first=1024), axis=0)
    return counts


@lean_kernel
def _count(
    table: Floats, others: Points, columns: Rows, candidates: Rows, ball: Ball, counts: Rows
) -> None:
    for row, values in enumerate(others.matrix):
        for first in range(0, table.shape[1], WIDTH):
            rdist = spread(0.0)
            for a in columns:
                rdist = add_difference(rdist, load(table[a], first), values[a], ball)
            enemies = load(table[-1], first) != float(others.codes[row])
            lanes = enemies & (rdist <= ball.limit)
            for k in range(len(candidates) if lanes else 0):
                a = candidates[k]
                extended = add_difference(rdist, load(table[a], first), values[a], ball)
                counts[k] += count_lanes(lanes & (extended <= ball.limit))
