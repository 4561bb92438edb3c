import numpy as np
import pytest
from hypothesis import given, settings
from random_tables import cases, gather

from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import first_copies
from nearkin.neighbors.top_k import TopK
from nearkin.neighbors.weighted_euclidean import (
    distances,
    few_nearest,
    keep_smallest,
    smallest,
    tile,
)


def features_of(case):
    return gather(case.X, nominal=case.settings["nominal"])


@settings(max_examples=60)
@given(cases())
def test_weighted_look_ups_match_the_oracle(case):
    case.scale = "minmax"
    features = features_of(case)
    matrix = Scaler.of(features, "minmax").transform(features.values)
    weights = np.random.default_rng(0).random(matrix.shape[1])
    tiles, k = tile(matrix), min(7, len(matrix))
    with workers.started(2):
        apart = distances(tiles, matrix, weights)
        rows, lengths = few_nearest(tiles, matrix, weights, k)
        many, _ = smallest(distances(tiles, matrix[-1:], weights)[0], 50)
    assert np.allclose(apart, np.sqrt((case.apart**2 * weights).sum(axis=2)), atol=1e-6)
    order = np.argsort(apart, axis=1, kind="stable")
    assert (rows == order[:, :k]).all()
    assert (lengths == np.sort(apart, axis=1)[:, :k]).all()
    assert (many == order[-1, :50]).all()


@pytest.mark.parametrize("seed", range(20))
def test_the_smallest_of_each_row_are_those_of_a_stable_sort(seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 15, 16, 17, 47, 48, 700]))
    k = int(rng.integers(1, min(width, 70) + 1))
    values = rng.integers(rng.choice([1, 3, 10**6]), size=(9, width)).astype(np.float32)
    values[:, :: rng.integers(1, 4)] += 10**6  # so that some lanes hold only far rows
    keep_smallest(values, best := TopK.empty(len(values), k))
    assert (best.rows == np.argsort(values, axis=1, kind="stable")[:, :k]).all()


@settings(max_examples=60)
@given(cases())
def test_first_copies_match_the_oracle(case):
    with workers.started(2):
        firsts = first_copies(features_of(case).values)
    assert (firsts == (case.apart == 0).all(axis=2).argmax(axis=1)).all()


def test_zeros_and_missing_values_of_either_sign_are_copies():
    values = np.array([[0.0, np.nan], [-0.0, -np.nan], [np.nan, 0.0]])
    assert first_copies(values).tolist() == [0, 0, 2]
