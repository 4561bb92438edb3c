import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from random_tables import cases
from sklearn.datasets import make_blobs

from nearkin import positive_region, to_frame, to_html
from nearkin.rough import constants
from nearkin.rough.constants import RANK_DECAY, VOTERS


@settings(max_examples=80)
@given(cases(rows=(2, 9, 17, 60, 200)))
def test_each_boundary_row_stands_beside_its_nearest_enemy(case):
    found = positive_region(case.X, case.y, **case.settings).conflicts
    apart = oracle.distances(case.apart, case.metric)
    to_enemies = np.where(case.y[:, None] != case.y, apart, np.inf)[found.rows]
    assert sorted(found.rows) == np.flatnonzero(~case.positive()).tolist()
    assert np.allclose(found.distances, to_enemies.min(axis=1))
    assert np.allclose(found.distances, to_enemies[np.arange(len(found.rows)), found.nearest])
    assert (found.identical == (to_enemies.min(axis=1) == 0)).all()
    assert (np.diff(found.scores) <= 0).all()
    twins = ((apart == 0) & (case.y[:, None] == case.y))[np.ix_(found.rows, found.rows)]
    assert (found.scores[:, None] == found.scores)[twins].all()


@pytest.mark.parametrize("values", ["distinct", "few"])
def test_the_nearest_rows_part_is_their_rank_weighted_vote(values, monkeypatch):
    monkeypatch.setattr(constants, "NEIGHBOUR_WEIGHT", 1)
    rng = np.random.default_rng(0)
    x = rng.random(80) if values == "distinct" else rng.choice([0.0, 1, 2, 4, 8], 80)
    y = rng.integers(0, 3, 80)
    found = positive_region(x[:, None], y, 1).conflicts
    by_rank = np.where(np.arange(79) < VOTERS, RANK_DECAY ** np.arange(79), 0)
    for row, score in zip(found.rows, found.scores, strict=True):
        apart, against = np.delete(abs(x - x[row]), row), np.delete(y != y[row], row)
        votes = [by_rank[np.sort(apart) == distance].mean() for distance in apart]
        assert score == pytest.approx(np.average(against, weights=votes))


def test_wrong_labels_come_before_the_rows_that_they_put_in_conflict():
    X, y = make_blobs(600, centers=[[0, 0], [7, 0]], random_state=0)
    wrong = np.argsort(abs(X[:, 1]))[:6]
    y[wrong] = 1 - y[wrong]
    rows = positive_region(X, y, 0.1).conflicts.rows
    assert len(rows) > 100
    assert sorted(rows[:6]) == sorted(wrong)


def test_identical_rows_are_outvoted_by_their_numbers():
    found = positive_region(np.ones((200_000, 2)), np.arange(200_000) == 7, 0).conflicts
    assert (found.rows[0], found.nearest[0]) == (7, 0)
    assert found.scores[:2] == pytest.approx([1, 0], abs=1e-3)
    assert found.identical.all()


def flipped_blobs(rows, flips):
    X, y = make_blobs(rows, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    y[:flips] = (y[:flips] + 1) % 3
    return X, y


@pytest.mark.parametrize("flips", [0, 1, 10, 60])
def test_the_suspects_are_the_wrong_labels_even_without_a_neighbour(flips):
    found = positive_region(*flipped_blobs(900, flips), 1e-9).conflicts
    assert not len(found.rows)
    assert set(found.suspects) <= set(range(flips))
    assert len(found.suspects) >= 0.75 * flips


def test_rows_outside_the_forests_sample_are_scored_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr("nearkin.models.class_forest._TRAINING_ROWS", 500)
    X, y = flipped_blobs(30_000, 300)
    X[-20:], y[-20:] = X[-20:] / 10 + 20, 3  # a class that a plain sample would miss
    one, two = (positive_region(X, y, n_jobs=n).conflicts.suspects for n in (1, 2))
    assert one.tolist() == two.tolist()
    assert np.count_nonzero(one < 300) > max(240, 0.95 * len(one))
    assert one.max() < 29_980


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("share", [0.5, 0.05])
def test_random_labels_leave_no_suspect(seed, share):
    rng = np.random.default_rng(seed)
    region = positive_region(rng.random((1500, 4)), rng.random(1500) < share)
    assert not len(region.conflicts.suspects)


def test_a_small_class_that_overlaps_is_not_taken_for_wrong():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(3000, 4)), np.arange(3000) < 150
    X[y, 0] += 2
    assert len(positive_region(X, y).conflicts.suspects) < 50


def test_the_report_and_the_rows_lead_with_the_suspects():
    region = positive_region(*flipped_blobs(900, 10), 0.01)
    found, frame = region.conflicts, to_frame(region)
    assert f"{len(found.suspects)} labels are worth checking." in to_html(region)
    assert list(frame["row"][: len(found.suspects)]) == found.suspects.tolist()
    assert sorted(np.array(frame["row"])[np.array(frame["boundary"])]) == sorted(found.rows)
    assert sum(frame["suspect"]) == len(found.suspects)


def test_wrong_labels_are_found_where_they_outnumber_a_rare_class():
    X, y = np.random.default_rng(0).normal(size=(3000, 4)), np.arange(3000) < 210
    X[:60] += 5
    found = positive_region(X, y).conflicts.suspects
    assert len(found) > 100
    assert set(found) <= set(range(60, 210))


def test_the_order_of_look_ups_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 12, (600, 3)), rng.integers(0, 3, 600)
    expected = positive_region(X, y).conflicts.listed
    monkeypatch.setattr("nearkin.rough.conflicts._ROWS_AT_ONCE", 100)
    np.testing.assert_equal(vars(positive_region(X, y).conflicts.listed), vars(expected))


def tight_classes(classes, size):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(classes), size)
    return 10 * rng.normal(size=(classes, 4))[y] + 0.01 * rng.normal(size=(len(y), 4)), y


@pytest.mark.parametrize(("classes", "size"), [(100, 3), (600, 6), (6000, 5)])
def test_wrong_labels_are_found_among_any_number_of_classes(classes, size):
    X, y = tight_classes(classes, size)
    assert not len(positive_region(X, y.astype(str)).conflicts.suspects)
    y[::60] = (y[::60] + classes // 2) % classes
    found = positive_region(X, y.astype(str)).conflicts.suspects
    assert np.count_nonzero(found % 60 == 0) >= 0.8 * max(len(found), len(y) / 60)


def test_a_class_of_one_row_is_a_suspect_only_in_the_midst_of_another():
    X, y = tight_classes(3, 300)
    y = np.append(y, np.arange(3, 1003)).astype(str)
    X, y[5] = np.vstack([X, tight_classes(1003, 1)[0][3:]]), "O"
    found = positive_region(X, y).conflicts.suspects
    assert (5 in found, len(found) < 30) == (True, True)


def test_an_empty_list_is_no_all_clear_where_the_columns_say_nothing():
    X, y = flipped_blobs(900, 0)
    clean, noise = (
        positive_region(X, y),
        positive_region(X, np.random.default_rng(0).permutation(y)),
    )
    assert (clean.conflicts.can_tell, noise.conflicts.can_tell) == (True, False)
    assert "No label stands out" in to_html(clean)
    assert "too little about the labels" in to_html(noise)


def test_the_ranking_has_every_labelled_row_and_reaches_past_the_boundary():
    X, y = flipped_blobs(2000, 60)
    labels = np.where(np.arange(2000) < 1900, y, np.nan)
    conflicts = positive_region(X, labels, radius=0.001).conflicts
    assert sorted(conflicts.ranking) == list(range(1900))
    assert conflicts.ranking[: len(conflicts.suspects)].tolist() == conflicts.suspects.tolist()
    assert np.count_nonzero(conflicts.rows < 60) < 10
    assert np.count_nonzero(conflicts.ranking[:60] < 60) >= 52
