import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import cases
from scipy.spatial import KDTree

import nearkin
from nearkin import InputError

precisions = st.sampled_from([0.5, 0.6, 2 / 3, 0.75, 0.9, 0.99])


@settings(max_examples=200)
@given(cases(), precisions, st.sampled_from(["auto", "auto", "marked"]))
def test_regions_and_approximations_match_the_oracle(case, precision, method):
    apart, ball = case.apart, (case.radius, case.metric)
    expected = oracle.positive_at(precision, apart, case.y, *ball)
    region = nearkin.positive_region(
        case.X, case.y, precision=precision, method=method, **case.settings
    )
    assert np.array_equal(region.positive, expected)
    assert region.dependency == region.dependency_at(case.radius) == expected.mean()
    assert sorted(region.conflicts.rows) == np.flatnonzero(~expected).tolist()
    for label in np.unique(case.y).tolist():
        share = oracle.shares(apart, case.y == label, *ball)
        assert np.array_equal(region.lower(label), expected & (case.y == label))
        assert np.array_equal(region.upper(label), share > 1 - precision + 1e-9)


def test_crowded_neighbourhoods_are_counted_as_scipy_counts_them():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 60, (20_000, 2)).astype(float)
    y = (X[:, 0] > 30) ^ (rng.random(len(X)) < 0.08)
    ones, every = (KDTree(x).query_ball_point(X, 5 + 1e-9, return_length=True) for x in (X[y], X))
    expected = np.where(y, ones, every - ones) / every >= 0.9 - 1e-9
    assert 0.3 < expected.mean() < 0.9
    assert np.array_equal(
        nearkin.positive_region(X, y, 5, scale=None, precision=0.9).positive, expected
    )


def test_one_wrong_label_puts_only_itself_on_the_boundary():
    X, y = np.arange(100.0)[:, None], np.arange(100) == 50
    assert nearkin.positive_region(X, y, 10, scale=None).boundary.sum() == 21
    lenient = nearkin.positive_region(X, y, 10, scale=None, precision=0.9)
    assert np.flatnonzero(lenient.boundary).tolist() == [50]


@settings(max_examples=150)
@given(cases(rows=(9, 17, 60, 200), widths=(1, 3, 5, 9)), precisions)
def test_a_reduct_reaches_the_goal_and_needs_each_column(case, precision):
    apart = case.apart

    def dependency(columns):
        return oracle.positive_at(
            precision, apart[:, :, columns], case.y, case.radius, case.metric
        ).mean()

    found = nearkin.reduct(case.X, case.y, precision=precision, **case.settings)
    full, order = dependency(slice(None)), [step.column for step in found.steps]
    assert found.full_dependency == full <= found.dependency == dependency(found.columns)
    assert all(dependency([b for b in found.columns if b != a]) < full for a in found.columns)
    assert [step.dependency for step in found.steps] == [
        dependency(order[: n + 1]) for n in range(len(order))
    ]
    textbook = nearkin.reduct(
        case.X, case.y, precision=precision, stop="textbook", prune=False, **case.settings
    )
    assert textbook.columns == oracle.textbook_search(dependency, apart.shape[2])


def test_a_dominant_class_needs_no_column_and_the_reduct_says_so():
    rng = np.random.default_rng(0)
    found = nearkin.reduct(rng.random((400, 3)), np.arange(400) < 20, 0.2, precision=0.9)
    assert (found.columns, found.dependency) == ([], 0.95)
    assert "One class has 95.0% of the rows" in found.notices[-1]


def test_noise_does_not_beat_chance():
    rng = np.random.default_rng(0)
    found = nearkin.reduct(rng.random((300, 6)), rng.integers(0, 2, 300), 0.3, precision=0.7)
    assert found.columns
    assert not found.beats_chance


@pytest.mark.parametrize("precision", [0, 0.4, 1.1, 90, np.nan, "0.9", None])
def test_a_precision_out_of_range_is_refused(precision):
    with pytest.raises(InputError, match=r"precision must be from 0\.5 to 1"):
        nearkin.positive_region([[0], [1]], [0, 1], precision=precision)
