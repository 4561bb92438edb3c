"""The published ways to a positive region: all pairs, buckets (FHARA), marked buckets (EasiFFRA).

Buckets are from patent CN103345491B. See docs/rough-sets.md for the sources and what is rebuilt.
"""

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.metric import CODE_SPACING, SLACK, Ball, distance
from nearkin.neighbors.reduced_distance import pair_rdist


def scan(method: str, x: Floats, codes: Codes, ball: Ball) -> tuple[Mask, int]:
    """Flag the rows of `x` that have a conflict. Also returns the number of distances taken."""
    flags = np.zeros(len(x), np.bool_)
    if method == "brute":
        taken = workers.run(lambda a, b: scan_all(x, codes, ball, flags, a, b), len(x))
        return flags, sum(taken)
    buckets = bucket_numbers(x, ball)
    order = np.argsort(buckets, kind="stable")
    x, codes, edges = x[order], codes[order], bucket_edges(buckets[order])
    scanner, serial = (scan_marked, True) if method == "marked" else (scan_buckets, False)
    taken = workers.run(
        lambda a, b: scanner(x, codes, ball, edges, flags, a, b), len(x), serial=serial
    )
    flags[order] = flags.copy()
    return flags, sum(taken)


def bucket_numbers(x: Floats, ball: Ball) -> Floats:
    """Return each row's distance from the column minima, in radii, rounded up."""
    # A missing value is 1 from every number. That breaks the triangle inequality if they span > 2.
    spans = np.where(x < CODE_SPACING, x, -np.inf).max(axis=0) - x.min(axis=0)
    x = x[:, (spans <= 2) | (x.max(axis=0) < CODE_SPACING)]
    if not x.size:
        return np.zeros(len(x))
    to_minima = distance(x, x.min(axis=0), ball.norm)
    # A little wider than the neighbour test, or rounding could put neighbours two buckets apart.
    width = ball.radius * SLACK + to_minima.max() * 1e-12
    return np.ceil(to_minima / (width or 1.0))


def bucket_edges(buckets: Floats) -> Rows:
    """Return, for each row in sorted bucket k, where buckets k-1, k, k+1 and k+2 begin."""
    return np.searchsorted(buckets, buckets[:, None] + np.arange(-1, 3))


@lean_kernel
def scan_all(x: Floats, codes: Codes, ball: Ball, flags: Mask, first: int, last: int) -> int:
    """Take the distance of every pair."""
    taken = 0
    for i in range(first, last):
        for j in range(i + 1, len(x)):
            taken += 1
            if pair_rdist(x, i, x, j, ball.norm) <= ball.limit and codes[i] != codes[j]:
                flags[i] = flags[j] = True
    return taken


@lean_kernel
def scan_buckets(
    x: Floats, codes: Codes, ball: Ball, edges: Rows, flags: Mask, first: int, last: int
) -> int:
    """FHARA: scan buckets k-1, k and k+1, testing distance and then class, up to a conflict."""
    taken = 0
    for i in range(first, last):
        for j in range(edges[i, 0], edges[i, 3]):
            if j != i:
                taken += 1
                if pair_rdist(x, i, x, j, ball.norm) <= ball.limit and codes[i] != codes[j]:
                    flags[i] = True
                    break
    return taken


@lean_kernel
def scan_marked(
    x: Floats, codes: Codes, ball: Ball, edges: Rows, flags: Mask, first: int, last: int
) -> int:
    """EasiFFRA: scan buckets k, k+1 and k-1, testing class and then distance, up to a conflict.

    A conflict flags both its rows, so that the second needs no scan.
    """
    taken = 0
    for i in range(first, last):
        for bucket in (1, 2, 0):
            if flags[i]:
                break
            for j in range(edges[i, bucket], edges[i, bucket + 1]):
                if codes[i] != codes[j]:
                    taken += 1
                    if pair_rdist(x, i, x, j, ball.norm) <= ball.limit:
                        flags[i] = flags[j] = True
                        break
    return taken
