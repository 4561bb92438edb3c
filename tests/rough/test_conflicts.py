import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from random_tables import cases
from sklearn.datasets import make_blobs

from nearkin import positive_region
from nearkin.rough.constants import FADING, VOTERS


@settings(max_examples=80)
@given(cases(rows=(2, 9, 17, 60, 200)))
def test_each_boundary_row_stands_beside_its_nearest_rival(case):
    found = positive_region(case.X, case.y, **case.settings).conflicts
    apart = oracle.distances(case.apart, case.metric)
    to_rivals = np.where(case.y[:, None] != case.y, apart, np.inf)[found.rows]
    assert sorted(found.rows) == np.flatnonzero(~case.positive()).tolist()
    assert np.allclose(found.distances, to_rivals.min(axis=1))
    assert np.allclose(found.distances, to_rivals[np.arange(len(found.rows)), found.nearest])
    assert (found.identical == (to_rivals.min(axis=1) == 0)).all()
    assert (np.diff(found.scores) <= 0).all()
    twins = ((apart == 0) & (case.y[:, None] == case.y))[np.ix_(found.rows, found.rows)]
    assert (found.scores[:, None] == found.scores)[twins].all()


@pytest.mark.parametrize("values", ["distinct", "few"])
def test_scores_are_the_fading_vote_of_the_nearest_rows(values):
    rng = np.random.default_rng(0)
    x = rng.random(80) if values == "distinct" else rng.choice([0.0, 1, 2, 4, 8], 80)
    y = rng.integers(0, 3, 80)
    found = positive_region(x[:, None], y, 1).conflicts
    by_rank = np.where(np.arange(79) < VOTERS, FADING ** np.arange(79), 0)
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


def test_heaps_of_identical_rows_are_outvoted_by_their_numbers():
    found = positive_region(np.ones((200_000, 2)), np.arange(200_000) == 7, 0).conflicts
    assert (found.rows[0], found.nearest[0], found.scores[0]) == (7, 0, 1)
    assert found.scores[1] == pytest.approx(1 / 199_999)
    assert found.identical.all()
