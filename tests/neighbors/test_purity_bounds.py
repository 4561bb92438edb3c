from unittest import mock

import numpy as np
import oracle
import pytest

import nearkin
from nearkin.neighbors import neighbourhoods, purity_bounds
from nearkin.neighbors.metric import MISSING_CODE, Ball

SHAPES = {
    "normal": lambda x, rng: x,
    "ties on the radius": lambda x, rng: np.round(2 * x) / 2,
    "far from zero": lambda x, rng: x + 1e9,
    "heavy tails": lambda x, rng: x / rng.uniform(0.1, 1, x.shape),
    "gaps": lambda x, rng: np.where(rng.random(x.shape) < 0.2, np.nan, x),
    "constant": lambda x, rng: 0 * x,
    "empty": lambda x, rng: np.nan * x,
}


def classes(rows, width, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows, dtype=np.int32)
    return rng.normal(size=(3, width))[y] + rng.normal(size=(rows, width)), y


def bounds_and_purities(x, y, radius, metric):
    columns = np.nan_to_num(x.T, nan=MISSING_CODE)
    with mock.patch.object(purity_bounds, "_CELLS_PER_ROW", 200):
        bounds = purity_bounds.purity_bounds(columns, y, Ball.of(radius, metric))
    return bounds, oracle.shares(oracle.differences(x.T, None), y[:, None] == y, radius, metric)


@pytest.mark.parametrize("metric", oracle.ORDERS)
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_purity_exceeds_its_bound(shape, width, metric):
    for seed, radius in enumerate([0, 0.5, 0.9, 1, 2.5, 7, 1e30]):
        x, y = classes(300, width, seed)
        x = SHAPES[shape](x, np.random.default_rng(seed))
        bounds, purities = bounds_and_purities(x, y, radius, metric)
        assert (purities <= bounds).all()


@pytest.mark.parametrize("width", [1, 2])
def test_bounds_are_tight_and_hold_where_squares_underflow(width):
    x, y = classes(300, width, 0)
    bounds, purities = bounds_and_purities(x, y, 1, "euclidean")
    assert (bounds - purities).mean() < 0.1
    bounds, purities = bounds_and_purities(x * 1e-200, y, 1e-200, "euclidean")
    assert (purities <= bounds).all()


@pytest.mark.parametrize("settings", [{"precision": 0.8}, {"criterion": "entropy"}])
@pytest.mark.parametrize("table", ["plain", "copied columns", "gaps", "no signal"])
def test_bounds_spare_searches_and_change_no_reduct(table, settings):
    x, y = classes(3500, 5, 1)
    rng = np.random.default_rng(0)
    x = np.hstack([x, x]) if table == "copied columns" else x
    x = np.where(rng.random(x.shape) < 0.02, np.nan, x) if table == "gaps" else x
    y = rng.permutation(y) if table == "no signal" else y
    near = neighbourhoods.Neighbourhoods

    def search(bounds):
        with (
            mock.patch.object(neighbourhoods, "purity_bounds", bounds),
            mock.patch.object(near, "_count", autospec=True, side_effect=near._count) as count,
            mock.patch.object(neighbourhoods._Traversal, "estimate_seconds", return_value=0),
        ):
            found = nearkin.reduct(x, y, 0.15, n_jobs=1, **settings)
        return (found.columns, found.steps), count.call_count

    bounded, searches = search(purity_bounds.purity_bounds)
    plain, all_searches = search(lambda columns, codes, ball: np.ones(len(codes)))
    assert bounded == plain
    assert searches < all_searches or table == "no signal"
