import re

import numba
import numpy as np

from nearkin.data.metric import Ball
from nearkin.kernels import walk
from nearkin.kernels.lanes import WIDTH, choose, load, load_some, spread, store, store_some
from nearkin.kernels.tree import build_tree
from nearkin.kernels.workers import Workers


def test_lanes_agree_with_numpy():
    @numba.njit
    def compute(a, out):
        x, y = load(a, 1), load_some(a, 20, 0b111)
        store(out, 0, min(max(abs(x - y) * x + 0.25, 0.1), x))
        store_some(out, WIDTH, 0b101, choose(0b1, x, spread(7.0)))
        return x <= y, x < 0.0, x > y, x != x

    a, out = np.random.default_rng(0).normal(size=23), np.zeros(WIDTH + 3)
    x, y = a[1 : 1 + WIDTH], np.pad(a[20:], (0, WIDTH - 3))
    bits = [int((flags << np.arange(WIDTH)).sum()) for flags in (x <= y, x < 0, x > y, x != x)]
    assert list(compute(a, out)) == bits
    assert np.array_equal(out[:WIDTH], np.minimum(np.maximum(abs(x - y) * x + 0.25, 0.1), x))
    assert out[WIDTH:].tolist() == [x[0], 0, 7]


def test_the_compiled_walk_does_its_arithmetic_on_whole_vectors_only():
    with Workers(1) as workers:
        tree = build_tree(np.eye(3), workers)
    # Code loaded from the cache cannot be inspected, so this compiles its own copy.
    fresh = numba.jit(**walk.walk_columns.targetoptions)(walk.walk_columns.py_func)
    asked, clean = np.ones(3, bool), np.empty(1, np.uint16)
    fresh(tree, asked, np.arange(3), Ball.of(1, "euclidean"), clean, 0, 1, walk.Scratch.sized(tree))
    operands = re.findall(
        r"= f(?:mul|sub|add) (<.*?>|double)", fresh.inspect_llvm(fresh.signatures[0])
    )
    assert set(operands) == {f"<{WIDTH} x double>"}
