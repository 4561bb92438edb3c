"""The estimators without a radius."""

import numpy as np
import oracle
import polars as pl
import pytest
from hypothesis import given, settings
from random_tables import cases
from scipy.sparse import csr_array
from sklearn.metrics import balanced_accuracy_score

from nearkin import NeighborhoodClassifier, NeighborhoodRegressor
from nearkin.neighbors.metric import Norm
from nearkin.prediction.voters import Voters


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("metric", oracle.ORDERS)
def test_votes_fall_to_zero_at_the_next_neighbour_by_the_reported_weights(rng, metric):
    X, new = rng.random((300, 4)), rng.random((40, 4))
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.1, 300)
    regressor = NeighborhoodRegressor(metric=metric, scale=None).fit(X, y)
    classifier = NeighborhoodClassifier(metric=metric, scale=None, vote="plain").fit(X, y > 1)
    answers = regressor.predict(new), classifier.predict_proba(new)[:, 1]
    for model, targets, answer in zip((regressor, classifier), (y, y > 1), answers, strict=True):
        apart = oracle.distances(np.abs(new[:, None] - X) * list(model.weights_.values()), metric)
        votes = np.clip(1 - apart / np.sort(apart)[:, [model.n_neighbors_]], 0, None)
        assert answer == pytest.approx(votes @ targets / votes.sum(axis=1), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_left_out_row_gets_the_votes_of_all_rows_outside_its_group(seed):
    rng = np.random.default_rng(seed)
    matrix, votes, rows = (
        rng.integers(0, 4, (40, 2)).astype(float),
        rng.random((40, 3)),
        np.arange(40),
    )
    for groups in rows, (matrix[:, 0] // 2).astype(int):
        voters = Voters(matrix, csr_array(votes), groups)
        nearest, distances, own = voters.leave_out(rows, 17, Norm.MANHATTAN)
        apart = np.abs(matrix[:, None] - matrix).sum(axis=2)
        expected = np.exp(-apart) * (groups[:, None] != groups) @ votes
        assert voters.tally(nearest, np.exp(-distances)) - own == pytest.approx(expected)


@settings(max_examples=40)
@given(cases(rows=(1, 2, 9, 60, 200)))
def test_any_table_gives_probabilities_and_means(case):
    options = case.settings | {"radius": None}
    shares = NeighborhoodClassifier(**options).fit(case.X, case.y).predict_proba(case.X)
    assert shares.min() >= 0
    assert shares.sum(axis=1) == pytest.approx(1)
    means = NeighborhoodRegressor(**options).fit(case.X, 1.0 * case.y).predict(case.X)
    assert case.y.min() - 1e-6 <= means.min() <= means.max() <= case.y.max() + 1e-6


def test_idle_columns_drown_neither_estimator(rng):
    X = rng.random((1000, 40))
    y = np.sin(5 * X[:, 3]) + 2 * X[:, 11]
    for model, targets in (NeighborhoodRegressor(), y), (NeighborhoodClassifier(), y > 1):
        assert model.fit(X[:700], targets[:700]).score(X[700:], targets[700:]) > 0.9
        assert sorted(sorted(model.weights_, key=model.weights_.get)[-2:]) == [3, 11]


@pytest.mark.parametrize("categories", [5, 60])
def test_a_category_that_matters_counts_and_an_idle_one_does_not(rng, categories):
    shops, towns, size = *rng.integers(categories, size=(2, 3000)), rng.random(3000)
    names = {"shop": [f"s{k}" for k in shops], "town": [f"t{k}" for k in towns]}
    X, y = pl.DataFrame(names | {"size": size}), size > np.where(shops % 2, 0.25, 0.75)
    model = NeighborhoodClassifier().fit(X[:2400], y[:2400])
    assert model.score(X[2400:], y[2400:]) > 0.9


def test_a_small_class_can_win_unless_the_vote_is_plain(rng):
    y = rng.random(4000) < 0.04
    X = rng.normal(size=(4000, 3)) + 0.9 * y[:, None]
    balanced, plain = (
        NeighborhoodClassifier(vote=vote).fit(X[:3000], y[:3000]).predict(X[3000:])
        for vote in ("balanced", "plain")
    )
    assert balanced_accuracy_score(y[3000:], balanced) > 0.7
    assert np.mean(plain == y[3000:]) > 0.94


def test_copies_and_a_subjects_rows_do_not_vouch_for_each_other(rng):
    X = rng.normal(size=(150, 4))
    y, subjects = X[:, 0] + rng.normal(size=150) > 0, np.repeat(np.arange(150), 4)
    assert NeighborhoodClassifier().fit(X[subjects], y[subjects]).n_neighbors_ >= 13
    visits = pl.DataFrame(X[subjects] + rng.normal(0, 0.001, (600, 4)), schema=list("abcd"))
    model = NeighborhoodClassifier(group="patient")
    assert model.fit(visits.with_columns(patient=subjects), y[subjects]).n_neighbors_ >= 13
