"""The compiled passes over a table give what the formulas give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_tables import gather
from scipy.stats import rankdata

from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.metric import MISSING_CODE, encode_categories
from nearkin.schema.columns import Column
from nearkin.schema.features import Extremes, Features


def minmax(x):
    return (x - np.nanmin(x, axis=0)) / (np.nanmax(x, axis=0) - np.nanmin(x, axis=0))


def rank(x):
    return minmax(rankdata(x, axis=0, nan_policy="omit"))


@pytest.mark.parametrize("shape", [(41, 1), (3001, 7), (1001, 300)])
@pytest.mark.parametrize(
    ("method", "formula"),
    [
        (None, np.copy),
        ("minmax", minmax),
        ("rank", rank),
        ("blend", lambda x: (minmax(x) + rank(x)) / 2),
    ],
)
def test_scaling_follows_its_formula_on_any_threads(shape, method, formula):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < 0.05, np.nan, rng.normal(size=shape).round(2))
    with workers.started(3):
        matrix = Scaler.of(gather(x), method).transform(x)
    assert np.allclose(matrix, np.nan_to_num(formula(x), nan=MISSING_CODE), rtol=0, atol=1e-12)


def test_asinh_is_proportional_to_its_formula():
    x = np.random.default_rng(0).lognormal(size=(1001, 3))
    distances = np.abs(x - np.median(x, axis=0))
    deviations = np.sort(distances, axis=0)[501]  # the median of those that are not 0
    expected = np.arcsinh((x - np.median(x, axis=0)) / (3 * deviations))
    assert np.allclose(minmax(Scaler.of(gather(x), "asinh").transform(x)), minmax(expected))


@given(st.integers(0, 2**32))
def test_extremes_by_blocks_are_those_of_whole_columns(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.choice([1, 40, 3000]), rng.choice([1, 7, 300, 600])))
    for odd in rng.choice([np.nan, np.nan, np.inf, -np.inf], 3):
        values[rng.random(len(values)) < rng.choice([0.01, 1]), rng.integers(values.shape[1])] = odd
    expected = np.fmin.reduce(values), np.fmax.reduce(values), np.isnan(values).any(axis=0)
    with workers.started():
        np.testing.assert_equal(tuple(Extremes.of(values)), expected)


@pytest.mark.parametrize("method", ["auto", "minmax", "rank", "blend", "asinh", None])
def test_every_scaling_gives_categories_the_codes_of_the_metric(method):
    cells = np.array([[0.0], [2.0], [1.0], [np.nan]])
    scaler = Scaler.of(Features(cells, (Column("kind", "nominal", ("a", "b", "c")),)), method)
    assert np.array_equal(scaler.transform(cells), encode_categories(np.nan_to_num(cells, nan=-1)))
