import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import cases
from sklearn.datasets import load_breast_cancer, load_wine

import nearkin
from nearkin import InputError

METHODS = ["auto", "brute", "buckets", "marked"]
small_cases = cases(rows=(2, 9, 17, 60, 180), widths=(1, 2, 3, 5, 7))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("radius", "columns", "sizes"),
    [
        (0.10, [12, 9, 6, 5, 0], [26, 110, 162, 175, 178]),
        (0.15, [12, 9, 6, 4, 10, 0], [20, 80, 134, 162, 176, 178]),
        (0.20, [12, 9, 6, 0, 7, 4, 1], [17, 55, 97, 138, 169, 176, 178]),
    ],
)
def test_wine_forward_passes(method, radius, columns, sizes):
    result = nearkin.reduct(*load_wine(return_X_y=True), radius, prune=False, method=method)
    assert result.columns == columns
    assert [round(step.dependency * 178) for step in result.steps] == sizes
    assert [round(step.significance * 178) for step in result.steps] == list(np.diff([0, *sizes]))


@settings(max_examples=200)
@given(small_cases, st.sampled_from([0, 0, 0.1, 0.3]), st.booleans())
def test_both_passes_follow_the_definition(case, tolerance, keep_last):
    apart, every = case.apart, list(range(len(case.table)))
    keep = every[-1:] if keep_last else []

    def size(columns):
        return int(case.positive(columns, apart).sum())

    result = nearkin.reduct(case.X, case.y, tolerance=tolerance, keep=keep, **case.settings)
    goal = math.ceil(round(size(every) * (1 - tolerance), 6))
    chosen = [step.column for step in result.steps]
    assert chosen[: len(keep)] == keep
    for k in range(len(keep), len(chosen)):
        before = chosen[:k]
        sizes = {a: size([*before, a]) for a in every if a not in before}
        assert size(before) < goal
        assert apart[:, :, chosen[k]].any(), "a constant column was chosen"
        assert result.steps[k].dependency == sizes[chosen[k]] / len(case.y)
        if max(sizes.values()) > size(before):
            assert chosen[k] == max(sizes, key=sizes.get)
    assert size(chosen) >= goal

    for a in chosen[len(keep) :][::-1]:
        if size([b for b in chosen if b != a]) >= goal:
            chosen.remove(a)
    assert result.columns == chosen
    assert result.dependency == size(chosen) / len(case.y)
    assert result.full_dependency == size(every) / len(case.y)
    assert set(result.core) == {a for a in every if size([b for b in every if b != a]) < goal}


@given(cases(rows=(9, 60, 400), widths=(2, 5, 18)), st.sampled_from([1, 2, 3]))
def test_methods_threads_and_label_spelling_do_not_matter(case, threads):
    expected = nearkin.reduct(case.X, case.y, n_jobs=1, **case.settings)
    respelled = np.array(list("zyxwvuts"))[case.y.astype(int)]
    for method in METHODS:
        result = nearkin.reduct(case.X, respelled, method=method, n_jobs=threads, **case.settings)
        assert (result.columns, result.steps) == (expected.columns, expected.steps), method


@pytest.mark.parametrize("classes", [2, 6])
def test_a_larger_table_agrees_with_the_marked_buckets(classes):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 30, (6000, 6))
    y = (X[:, 1] + X[:, 3] + X[:, 4] // 3) * classes // 68
    auto, marked = (nearkin.reduct(X, y, 0.08, method=method) for method in ("auto", "marked"))
    assert (auto.columns, auto.steps) == (marked.columns, marked.steps)


@given(cases(rows=(200, 400, 1500), widths=(3, 5, 9)))
def test_dropping_candidates_that_cannot_win_changes_nothing(case):
    expected = nearkin.reduct(case.X, case.y, method="marked", **case.settings)
    with mock.patch("nearkin.neighbors.conflicts.tree_engine._SAMPLE_ABOVE_ROWS", 0):
        result = nearkin.reduct(case.X, case.y, **case.settings)
    assert (result.columns, result.steps) == (expected.columns, expected.steps)


def test_the_search_goes_on_when_no_single_column_gains():
    X = np.random.default_rng(0).integers(0, 2, (400, 12))
    result = nearkin.reduct(X, X[:, 1] ^ X[:, 3], 0.1)
    assert [step.significance for step in result.steps] == [0, 1]
    assert (sorted(result.columns), result.dependency) == ([1, 3], 1)


def test_an_empty_reduct_says_why():
    X = np.random.default_rng(0).random((50, 2))
    one_class, too_wide = nearkin.reduct(X, [1] * 50, 0.1), nearkin.reduct(X, X[:, 0] > 0.5, 2)
    assert one_class.columns == too_wide.columns == []
    assert (one_class.dependency, too_wide.dependency) == (1, 0)
    assert "same label" in one_class.notices[0]
    assert "smaller radius" in too_wide.notices[0]


@pytest.mark.parametrize("radius", [0.01, 0.1, None])
def test_random_labels_do_not_beat_chance(radius):
    X, y = load_breast_cancer(return_X_y=True)
    assert not nearkin.reduct(X, np.random.default_rng(0).permutation(y), radius).beats_chance


@pytest.mark.parametrize("radius", [0, 0.01, 0.1, None])
def test_real_labels_beat_chance_even_where_the_radius_parts_every_row(radius):
    assert nearkin.reduct(*load_breast_cancer(return_X_y=True), radius).beats_chance


def test_a_tolerance_meant_as_the_share_to_keep_is_refused():
    with pytest.raises(InputError, match=r"0\.01 stops at 99%"):
        nearkin.reduct(np.eye(3), [0, 1, 0], 0.1, tolerance=0.99)


def needing_a_wider_radius():
    """Every column helps a little, so a small radius parts the rows with too few of them."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=900)
    return rng.normal(size=(900, 14)) + 0.7 * y[:, None], y


@pytest.mark.parametrize("criterion", ["dependency", "fuzzy", "entropy"])
def test_the_default_radius_is_reported_and_repeats_the_result(criterion):
    X, y = needing_a_wider_radius()
    found = nearkin.reduct(X, y, criterion=criterion)
    again = nearkin.reduct(X, y, float(f"{found.radius:g}"), criterion=criterion)
    assert (found.columns, found.steps) == (again.columns, again.steps)
    assert f"No radius was given, so {found.radius:g} was chosen." in found.notices


def test_the_radius_is_widened_only_where_that_predicts_better(monkeypatch):
    X = np.random.default_rng(0).random((600, 8))
    tables = needing_a_wider_radius(), (X, X[:, 2] > 0.5)
    wide, narrow = (nearkin.reduct(*table) for table in tables)
    monkeypatch.setattr("nearkin.rough.constants.RADIUS_FACTORS", ())
    first = [nearkin.reduct(*table) for table in tables]
    assert wide.radius > first[0].radius
    assert wide.check.accuracy > first[0].check.accuracy + 0.02
    assert narrow.radius == first[1].radius


def test_shuffled_labels_seldom_beat_chance():
    X, y = load_wine(return_X_y=True)
    shuffles = (np.random.default_rng(seed).permutation(y) for seed in range(40))
    assert sum(nearkin.reduct(X, labels).beats_chance for labels in shuffles) <= 1


def test_a_table_too_small_to_test_makes_no_claim():
    found = nearkin.reduct([[0], [1]], ["a", "b"])
    assert (found.columns, found.check, found.beats_chance) == ([0], None, False)
