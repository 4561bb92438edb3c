import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from random_tables import cases
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin
from nearkin import (
    NeighborhoodClassifier,
    NeighborhoodRegressor,
    NeighborhoodSelector,
    RareClassClassifier,
    ReductSelector,
)
from nearkin.prediction import radius_vote, weighted_vote

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


@parametrize_with_checks(
    [
        ReductSelector(),
        NeighborhoodSelector(),
        NeighborhoodClassifier(),
        NeighborhoodRegressor(),
        RareClassClassifier(),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def orders(frame, rows=300):
    """The class follows from a text column and a number with missing values."""
    rng = np.random.default_rng(0)
    shop, price = rng.choice(["web", "store", "phone"], rows), rng.choice([5.0, 6, 80, 90], rows)
    price[::17] = np.nan
    table = {"noise": rng.random(rows), "shop": shop.tolist(), "price": price}
    return frame(table), np.where((shop == "web") & (price > 50), "fraud", "fine")


@pytest.mark.parametrize("selector", [ReductSelector(0.3), NeighborhoodSelector()], ids=repr)
@pytest.mark.parametrize("output", [*FRAMES, "default"])
@pytest.mark.parametrize("frame", FRAMES)
def test_a_pipeline_on_frames_with_text_and_missing_values(selector, frame, output):
    X, y = orders(FRAMES[frame])
    pipeline = make_pipeline(clone(selector), NeighborhoodClassifier(0.1))
    pipeline = pickle.loads(pickle.dumps(pipeline.set_output(transform=output).fit(X, y)))
    assert pipeline[0].get_feature_names_out().tolist() == ["shop", "price"]
    assert (pipeline.predict(X) == y).all()
    chosen = pipeline[0].transform(X)
    assert isinstance(chosen, FRAMES.get(output, np.ndarray))
    if output != "default":
        assert chosen["price"].to_numpy().dtype == float


def test_a_grid_search():
    pipeline = make_pipeline(NeighborhoodSelector(), NeighborhoodClassifier())
    grid = {"neighborhoodselector__n_columns": [1, 4]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(*load_wine(return_X_y=True))
    assert search.best_params_ == {"neighborhoodselector__n_columns": 4}
    assert search.best_score_ > 0.85


def test_selectors_choose_as_the_functions_do():
    X, y = load_wine(return_X_y=True)
    assert (
        ReductSelector(0.1, keep=3).fit(X, y).columns_ == nearkin.reduct(X, y, 0.1, keep=3).columns
    )
    assert NeighborhoodSelector(3).fit(X, y).columns_ == nearkin.select(X, y, 3).columns


@settings(max_examples=60)
@given(cases(rows=(9, 60, 200)))
def test_probabilities_are_the_shares_among_the_oracles_neighbours(case):
    is_of = case.y[:, None] == np.unique(case.y)
    votes = oracle.relation(case.apart, case.radius, case.metric) @ is_of.astype(float)
    for kind, tally in ("plain", votes), ("balanced", votes / is_of.sum(axis=0)):
        model = NeighborhoodClassifier(**case.settings, vote=kind).fit(case.X, case.y)
        shares = tally / tally.sum(axis=1, keepdims=True)
        assert np.allclose(model.predict_proba(case.X), shares, atol=1e-8)


def test_the_nearest_row_settles_ties_and_empty_neighbourhoods():
    for labels in ["a", "b", "a"], ["b", "a", "b"]:
        model = NeighborhoodClassifier(1, scale=None, vote="plain").fit(
            [[0, 7], [1, 7], [50, 7]], labels
        )
        assert model.predict([[0.4, 7], [0.6, 7], [40, 7]]).tolist() == labels
        assert model.predict_proba([[20, 7], [0.5, 99]]).max(axis=1) == pytest.approx([1, 0.5])


@pytest.mark.parametrize("radius", [None, 0.3])
def test_a_prediction_does_not_depend_on_its_batch(monkeypatch, radius):
    X, y = orders(pl.DataFrame)
    model = NeighborhoodClassifier(radius).fit(X, y)
    alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(40)])
    strangers = pl.DataFrame({"noise": [1e9], "shop": ["app"], "price": [-1e9]})
    monkeypatch.setattr(radius_vote, "_VOTES_AT_ONCE", 50)
    monkeypatch.setattr(weighted_vote, "_ROWS_AT_ONCE", 7)
    assert (model.predict_proba(pl.concat([strangers, X[:40]]))[1:] == alone).all()


@pytest.mark.parametrize("output", [*FRAMES, "default"])
@pytest.mark.parametrize("frame", FRAMES)
def test_an_empty_selection_keeps_its_rows(frame, output):
    if output == "polars" and not pl.DataFrame(np.empty((1, 0))).height:
        pytest.skip("this Polars has no frame with rows but no columns")
    X = FRAMES[frame]({"a": np.ones(80), "b": np.zeros(80)})
    selector = ReductSelector().set_output(transform=output).fit(X, [0, 1] * 40)
    assert selector.transform(X).shape == (80, 0)


def test_the_estimators_take_roles_as_the_functions_do():
    X, y = orders(pd.DataFrame)
    X, y = X.assign(line=np.argsort(np.argsort(y, kind="stable"))), pd.Series(y)
    assert "line" not in ReductSelector(0.001).fit(X, y).columns_
    model = NeighborhoodClassifier(0.1, case="merge", ignore="noise").fit(X, y)
    assert (model.predict(X.assign(shop=X.shop.str.upper(), line=0)) == y).all()
