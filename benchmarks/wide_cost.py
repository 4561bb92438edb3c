"""What blocks and rare categories cost: the tile's share of the peak, memory, and growth.

The peak is that of a loop of nothing but float32 multiply-adds on registers, on one thread.
"""

import argparse
import resource

import numba
import numpy as np
from suite import best_time, seconds
from wide import overlapping_classes

import nearkin
from nearkin.neighbors.blocked.bounds import BLOCK, Block, compare, start_block
from nearkin.neighbors.blocked.packing import References
from nearkin.neighbors.blocked.plan import PackingPlan
from nearkin.neighbors.metric import Norm
from nearkin.neighbors.simd import PANEL, add_product, load_panel, store

ROUNDS, ROWS = 10**6, 3200


@numba.njit
def multiply_and_add(cells: np.ndarray) -> None:
    a, b, c = load_panel(cells, 0), load_panel(cells, 1), load_panel(cells, 2)
    d, e, f = load_panel(cells, 3), load_panel(cells, 4), load_panel(cells, 5)
    lanes, x = load_panel(cells, 6), cells[0]
    for _ in range(ROUNDS):
        a, b, c = add_product(a, lanes, x), add_product(b, lanes, x), add_product(c, lanes, x)
        d, e, f = add_product(d, lanes, x), add_product(e, lanes, x), add_product(f, lanes, x)
    store(cells, 0, a + b + c + d + e + f)


@numba.njit
def compare_all(block: Block) -> None:
    for first in range(0, ROWS, PANEL):
        compare(block, BLOCK, first)


def share_of_peak(width: int, is_quantized: bool) -> float:
    x, rows = overlapping_classes(ROWS, width, 2)[0], np.arange(ROWS)
    plan = PackingPlan.of(x, rows, np.arange(width), np.zeros(width, bool), Norm.EUCLIDEAN)
    plan = plan._replace(is_quantized=plan.is_quantized and is_quantized)
    refs = References(x, rows, plan)
    block = Block.against(refs, refs.in_panels())
    start_block(block, x, np.arange(BLOCK), 0.0)
    cells = np.zeros(2 * PANEL, np.float32)
    peak = min(seconds(lambda: multiply_and_add(cells)) for _ in range(50))
    tiles = min(seconds(lambda: compare_all(block)) for _ in range(200))
    return (BLOCK * ROWS * width / tiles) / (6 * PANEL * ROUNDS / peak)


def with_rare_categories(rows: int) -> float:
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, rows // 4, (rows, 2)), rng.random((rows, 2))])
    y = rng.integers(0, 2, rows)
    return best_time(lambda: nearkin.positive_region(x, y, nominal=[0, 1]).conflicts)[1]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for width in 48, 128, 384:
        floats, integers = (share_of_peak(width, is_quantized) for is_quantized in (False, True))
        print(f"{width} columns: {floats:.0%} of the peak in float32, {integers:.0%} if quantized")
    times = [with_rare_categories(rows) for rows in (4000, 40_000, 400_000)]
    print(f"rare categories, ten times the rows: {np.round(np.divide(times[1:], times[:-1]), 1)}")
    x, y = overlapping_classes(200_000, 128, 10)
    took = seconds(lambda: nearkin.positive_region(x, y).conflicts)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{x.shape}: {took:.0f} s, {peak / (6 * x.nbytes + 500e6):.2f} of the allowed memory")


if __name__ == "__main__":
    main()
