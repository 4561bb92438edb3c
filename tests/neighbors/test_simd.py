import re

import numba
import numpy as np

from nearkin.neighbors.blocked.bounds import Block, compare
from nearkin.neighbors.blocked.packing import References
from nearkin.neighbors.blocked.plan import PackingPlan
from nearkin.neighbors.kdtree.conflicts import search_leaves
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import build_tree
from nearkin.neighbors.metric import Ball, Norm
from nearkin.neighbors.simd import (
    PANEL,
    WIDTH,
    add_product,
    aligned,
    choose,
    greatest,
    load,
    load_panel,
    load_some,
    single,
    spread_panel,
    store,
    store_some,
)


def test_lanes_agree_with_numpy():
    @numba.njit
    def compute(a, out):
        x, y = load(a, 1), load_some(a, 20, 0b111)
        store(out, 0, min(max(abs(x - y) * x + 0.25, 0.1), x))
        store_some(out, WIDTH, 0b101, choose(0b1, x, 7.0))
        return x <= y, x < 0.0, x > y, x != x

    a, out = np.random.default_rng(0).normal(size=23), np.zeros(WIDTH + 3)
    x, y = a[1 : 1 + WIDTH], np.pad(a[20:], (0, WIDTH - 3))
    bits = [int((flags << np.arange(WIDTH)).sum()) for flags in (x <= y, x < 0, x > y, x != x)]
    assert list(compute(a, out)) == bits
    assert np.array_equal(out[:WIDTH], np.minimum(np.maximum(abs(x - y) * x + 0.25, 0.1), x))
    assert out[WIDTH:].tolist() == [x[0], 0, 7]


def test_singles_agree_with_numpy():
    @numba.njit
    def compute(a, wide, out):
        x = load_panel(a, 1)
        store(out, 0, add_product(spread_panel(2.0), x, a[0]) / 4.0)
        return x > np.float32(0), greatest(single(load(wide, 0)))

    rng = np.random.default_rng(0)
    a, wide = rng.integers(-9, 9, PANEL + 1).astype(np.float32), rng.normal(size=WIDTH)
    out = aligned(PANEL, np.float32)
    bits, most = compute(a, wide, out)
    assert [bits >> lane & 1 for lane in range(PANEL)] == (a[1:] > 0).tolist()
    assert np.array_equal(out, (2 + a[1:] * a[0]) / 4)
    assert most == np.float32(wide.max())
    assert out.ctypes.data % 64 == 0


def arithmetic_of(kernel, *arguments):
    # Code loaded from the cache cannot be inspected, so this compiles its own copy.
    fresh = numba.jit(**kernel.targetoptions)(kernel.py_func)
    fresh(*arguments)
    code = fresh.inspect_llvm(fresh.signatures[0])
    return set(re.findall(r"= f(?:mul|sub|add) (<.*?>|double|float)", code))


def test_the_compiled_traversal_does_its_arithmetic_on_whole_vectors_only():
    tree = build_tree(np.eye(3))
    packet, flags = new_packet(tree, np.arange(3), Ball.of(1, "euclidean")), np.ones(3, bool)
    arguments = (
        tree,
        packet,
        flags,
        flags,
        np.empty(1, np.uint16),
        flags.copy(),
        np.arange(1),
        np.inf,
    )
    assert arithmetic_of(search_leaves, *arguments) == {f"<{WIDTH} x double>", f"<{WIDTH} x float>"}


def test_so_does_a_tile():
    matrix, rows = np.eye(3), np.arange(3)
    plan = PackingPlan.of(matrix, rows, rows, np.zeros(3, bool), Norm.EUCLIDEAN)
    refs = References(matrix, rows, plan)
    block = Block.against(refs, refs.in_panels())
    assert arithmetic_of(compare, block, 0, 0) == {f"<{PANEL} x float>"}
