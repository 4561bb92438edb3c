"""Trees, blocks, the prefilter and rare categories are forced in turn, and agree to the bit."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import cases

import nearkin
from nearkin.neighbors import cost_model, lookup, rare_categories, workers
from nearkin.neighbors.blocked import bounds, plan
from nearkin.neighbors.blocked import conflicts as block_conflicts
from nearkin.neighbors.conflicts import search as conflict_search
from nearkin.neighbors.conflicts.majority_prefilter import majority_prefilter
from nearkin.neighbors.conflicts.tree_engine import start_engine
from nearkin.neighbors.cost_model import BlockCost
from nearkin.neighbors.kdtree.splits import in_kd_order
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.metric import MISSING_CODE, Ball, Norm, difference, encode_categories
from nearkin.neighbors.top_k import TopK

WAYS = ["scan", "tree", "blocks", "bytes", "boxes", "bytes and boxes", "bytes that give way"]


@contextmanager
def by(way):
    """Bytes are used where the processor has products of them, however few the columns."""
    with (
        patch.object(
            BlockCost, "is_cheaper_than", lambda cost, _: way != "tree" and cost.width > 0
        ),
        patch.object(cost_model, "_TINY", np.inf if way == "scan" else 0),
        patch.object(BlockCost, "_pruned", lambda *_: -1 if "boxes" in way else np.inf),
        patch.object(plan, "_QUANTIZED_WIDTHS", range(1, 2**17 if "bytes" in way else 0)),
        patch.object(bounds, "_MOST_OPEN", 0 if "give way" in way else 2),
    ):
        yield


def rdists_between(points, matrix, norm):
    """Added up column after column, as the kernels do, so that they can be compared to the bit."""
    rdists = np.zeros((len(points), len(matrix)))
    for apart in difference(points[:, None], matrix).transpose(2, 0, 1):
        rdists = [rdists + apart * apart, rdists + apart, np.maximum(rdists, apart)][norm]
    return rdists


def hostile_matrix(rng, rows, width):
    """What rounding fails on: offsets, far clusters, heavy tails, extremes, near ties."""
    matrix = rng.integers(0, 3, (rows, width)) + rng.choice([0, 1e-12, 1e-7, 1]) * rng.random(
        (rows, width)
    )
    matrix += rng.choice([0, 1e4, 1e9]) * rng.integers(0, 2, (rows, 1))
    if rng.random() < 0.3:
        matrix += rng.standard_cauchy((rows, width))
    matrix *= rng.choice([1, 1, 1, 1e-25, 1e-40, 1e13])
    matrix += rng.choice([0, 1e6]) * rng.normal(size=width)
    if rng.random() < 0.3:
        matrix[rng.integers(rows), rng.integers(width)] = rng.choice([-1e23, 1e16])
    for column in rng.choice(width, rng.choice([0, 0, 3])):
        matrix[rng.random(rows) < rng.choice([0.02, 0.7]), column] = MISSING_CODE
    for column in rng.choice(width, rng.choice([0, 0, 2])):
        matrix[:, column] = encode_categories(rng.integers(0, 4, rows) + rng.choice([0, 2**24 - 4]))
    return matrix


hostile = st.tuples(st.integers(0, 2**32), st.sampled_from(list(Norm)), st.sampled_from(WAYS))


@settings(max_examples=600)
@given(hostile)
def test_conflicts_at_a_limit_that_pairs_lie_on_or_just_past(choice):
    rng, norm, way = np.random.default_rng(choice[0]), *choice[1:]
    matrix = hostile_matrix(rng, rng.choice([7, 150, 300]), rng.choice([1, 5, 40, 70]))
    codes = rng.integers(0, rng.choice([2, 5, 100]), len(matrix)).astype(np.int32)
    columns = rng.permutation(matrix.shape[1])[: rng.integers(1, 2 * matrix.shape[1] + 1)]
    among = (rng.random(len(matrix)) < 0.9) | (np.arange(len(matrix)) == 0)
    queried = among & (rng.random(len(matrix)) < rng.choice([0.2, 1]))
    rdists = rdists_between(matrix[:, columns], matrix[:, columns], norm)
    least = np.where((codes[:, None] != codes) & among, rdists, 1e300).min(axis=1)
    limit = np.nextafter(on := rng.choice(least), rng.choice([0, on]))
    ball = Ball(int(norm), limit**0.5 if norm == Norm.EUCLIDEAN else limit, limit)
    expected = queried & ((least > limit) | (least == 1e300))
    with by(way), workers.started(2):
        engine = start_engine(matrix, codes, among, ball)
        assert np.array_equal(engine.positive(queried, columns), expected)
        lost, loses = (queried & ~expected).sum(), engine.loss_test(columns)
        assert not loses(among, queried, columns, lost)
        assert not lost or loses(among, queried, columns, lost - 1)


@settings(max_examples=600)
@given(hostile)
def test_look_ups_from_new_points(choice):
    rng, norm, way = np.random.default_rng(choice[0]), *choice[1:]
    both = hostile_matrix(rng, rng.choice([120, 500]), rng.choice([1, 5, 40, 70]))
    matrix, points, k = both[50:], both[:110].copy(), rng.choice([1, 4, 21, 90])
    points[0, 0], points[1, 0] = MISSING_CODE, rng.choice([1e30, -1e200, 2.5 * MISSING_CODE])
    codes, excluded = (rng.integers(0, 3, len(each)).astype(np.int32) for each in (matrix, points))
    rdists = rdists_between(points, matrix, norm)
    limit = rng.choice(np.sort(rdists)[:, 3])
    ball, enemies = (
        Ball(int(norm), np.inf, limit),
        np.where(excluded[:, None] != codes, rdists, np.inf),
    )
    with by(way), workers.started(2):
        among = Lookup(matrix, codes=codes)
        rows, distances = among.nearest(points, k, norm, excluded)
        counts = among.count_within(points, ball)
        within = np.split(among.within(points, ball, counts), counts.cumsum()[:-1])
    order = np.argsort(enemies, kind="stable")[:, :k]
    least = np.take_along_axis(enemies, order, axis=1)
    assert np.array_equal(rows[:, : len(matrix)], np.where(least < np.inf, order, -1))
    assert np.array_equal(distances[:, : len(matrix)], np.sqrt(least) if norm == 0 else least)
    assert [sorted(some) for some in within] == [
        np.flatnonzero(t <= limit).tolist() for t in rdists
    ]


@given(cases())
def test_every_job_answers_by_a_scan_and_in_blocks_as_in_a_tree(case):
    def answers():
        region = nearkin.positive_region(case.X, case.y, **case.settings)
        unasked = nearkin.positive_region(case.X, case.y, **case.settings | {"radius": None})
        return (
            region.positive,
            region.upper(case.y[0].item()),
            unasked.radius,
            *vars(region.conflicts.listed).values(),
            nearkin.reduct(case.X, case.y, **case.settings).columns,
            nearkin.neighborhoods(case.X, **case.settings).toarray(),
        )

    with by("tree"):
        in_tree = answers()
    assert np.array_equal(in_tree[0], case.positive())
    for way in "scan", "bytes and boxes":
        with by(way):
            assert all(map(np.array_equal, in_tree, answers()))


def test_the_classifier_votes_alike_either_way():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (900, 40)).astype(float), rng.integers(0, 3, 600)
    X[890:, 3] = np.nan
    shares = []
    for way in WAYS:
        with by(way):
            shares.append(nearkin.NeighborhoodClassifier().fit(X[:600], y).predict_proba(X[600:]))
    assert np.allclose(shares[0], shares[1:], rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("shape", "hidden", "factor", "in_blocks"),
    [
        ((4000, 100), 100, 1, True),
        ((20_000, 3), 3, 1, False),
        ((30_000, 40), 2, 1, False),
        ((1500, 60), 60, 1e20, False),
    ],
    ids=["wide", "narrow", "a plane in many columns", "too large for float32"],
)
def test_the_data_decide_the_way(shape, hidden, factor, in_blocks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], hidden))
    y = X[:, 0] > 0
    X = X @ np.linalg.qr(rng.normal(size=(shape[1], hidden)))[0].T
    with (
        patch.object(
            conflict_search, "clear_conflicts", wraps=block_conflicts.clear_conflicts
        ) as region,
        patch.object(lookup, "nearest_in_block", wraps=lookup.nearest_in_block) as radius,
    ):
        nearkin.positive_region(X * factor, y, scale=None)
    assert (region.called, radius.called) == (in_blocks, in_blocks)


@settings(max_examples=150)
@given(hostile)
def test_purities(choice):
    rng, norm, way = np.random.default_rng(choice[0]), *choice[1:]
    matrix = hostile_matrix(rng, rng.choice([9, 400]), rng.choice([1, 3, 40]))
    codes = rng.integers(0, rng.choice([2, 30]), len(matrix)).astype(np.int32)
    rdists, queried = rdists_between(matrix, matrix, norm), rng.random(len(matrix)) < 0.8
    limit, out = rng.choice(rdists[0]), np.ones(len(matrix))
    queried[0], near = True, rdists <= limit
    with by(way), workers.started(2):
        Lookup(matrix, codes=codes).write_purities(queried, Ball(int(norm), np.inf, limit), out)
    expected = (near & (codes[:, None] == codes)).sum(axis=1) / near.sum(axis=1)
    assert np.array_equal(out, np.where(queried, expected, 1))


@pytest.mark.skipif(not plan.can_quantize(64), reason="the processor has no products of bytes")
@pytest.mark.parametrize(("spread", "is_tight"), [(1, True), (1e-2, False)])
def test_bytes_give_way_to_float32_only_where_they_leave_many_pairs_open(spread, is_tight):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(3, 64))[rng.integers(3, size=3000)]
    matrix += spread * rng.normal(size=matrix.shape)
    with patch.object(bounds, "_run_while_tight", wraps=bounds._run_while_tight) as runs:
        Lookup(matrix).nearest(matrix, 5, Norm.EUCLIDEAN)
    plans = [call.args[2].plan.is_quantized for call in runs.call_args_list]
    assert plans == ([True] if is_tight else [True, False])


@pytest.mark.parametrize("categories", [0, 3])
def test_boxes_spare_most_pairs_and_ordering_ends_on_ties_and_infinities(categories):
    rng = np.random.default_rng(0)
    codes = encode_categories(rng.integers(0, 3, (8000, categories)))
    matrix = np.column_stack([rng.integers(0, 9, (8000, 4 - categories)) / 9, codes])
    with by("boxes"):
        compared = Lookup(matrix).fill(TopK.empty(8000, 5), matrix, np.full(8000, -2, np.int32), 0)
    assert compared < 0.2 * 8000**2
    matrix[::2, 0], keys = np.inf, np.arange(8000) // 3000
    order = in_kd_order(matrix, np.arange(8000), np.arange(4), keys)
    assert np.array_equal(np.sort(order), np.arange(8000))
    assert np.array_equal(keys[order], keys)


def test_blocks_compare_a_pair_once_and_none_within_a_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2304, 50)), np.arange(2304) % 3
    with by("blocks"):
        assert nearkin.positive_region(X, y, 1, scale=None).distances_computed == 3 * 768**2
        assert nearkin.positive_region(X, y, 11, scale=None).distances_computed < 768**2


@given(cases(rows=(200, 400)), st.integers(0, 2**32))
def test_the_majority_prefilter_passes_only_positive_rows(case, seed):
    case.y = np.where(np.random.default_rng(seed).random(len(case.y)) < 0.98, 9, case.y)
    with (
        patch("nearkin.neighbors.conflicts.majority_prefilter.build_steps", lambda *_: 1e12),
        patch.object(BlockCost, "min_steps", lambda _: 1e12),
    ):
        region = nearkin.positive_region(case.X, case.y, **case.settings)
    assert np.array_equal(region.positive, case.positive())


def test_the_majority_prefilter_takes_a_dominant_class_unless_most_of_it_is_in_conflict():
    matrix = np.random.default_rng(0).random((40_000, 3))
    codes, among = (matrix[:, 0] < 0.05).astype(np.int32), np.ones(len(matrix), bool)
    near, wide = (
        majority_prefilter(matrix, codes, among, np.arange(3), Ball.of(r, "euclidean"))[0]
        for r in (0.02, 0.6)
    )
    assert near[matrix[:, 0] > 0.071].all()
    assert not near[codes == 1].any()
    assert not wide.any()


def with_categories(rng, rows, numbers):
    categories = rng.integers(0, rows // 4, (rows, 2))
    return np.column_stack([categories, rng.integers(0, 9, (rows, numbers)) / 8])


@settings(max_examples=60)
@given(hostile)
def test_columns_of_many_rare_categories(choice):
    rng, norm, way = np.random.default_rng(choice[0]), *choice[1:]
    X, y = with_categories(rng, 500, rng.choice([0, 2])), rng.integers(0, 3, 500)
    X[rng.random(500) < 0.4, 0], X[rng.random(500) < 0.05, 1] = 7, -1  # one is common, some missing
    matrix = np.column_stack([encode_categories(X[:, :2]), X[:, 2:]])
    rdists, metric = rdists_between(matrix, matrix[100:], norm), norm.name.lower()
    table = [X[:, 0].astype(object), X[:, 1].astype(object), *X[:, 2:].T]
    radius = rng.choice([1, 1.2, 2**0.5, 2])
    with by(way):
        among = Lookup(matrix, np.arange(100, 500))
        rows, _ = among.nearest(matrix, 21, norm)
        region = nearkin.positive_region(X, y, radius, metric, None, nominal=[0, 1])
    assert isinstance(among.rare_categories, rare_categories.RareCategories)
    assert np.array_equal(rows, 100 + np.argsort(rdists, kind="stable")[:, :21])
    assert np.array_equal(
        region.positive, oracle.positive(oracle.differences(table, None), y, radius, metric)
    )


def test_the_pairs_compared_among_rare_categories_grow_as_the_rows_do():
    def compared(rows):
        rng = np.random.default_rng(0)
        X = with_categories(rng, rows, 1)
        return nearkin.positive_region(X, X[:, 0] % 2, 1.4, nominal=[0, 1]).distances_computed

    assert 5 * compared(2000) < compared(20_000) < 15 * compared(2000)
