import numpy as np
from hypothesis import given, settings
from random_tables import cases, gather

from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import first_copies
from nearkin.neighbors.metric import difference
from nearkin.neighbors.weighted_euclidean import distances, few_nearest, smallest, tile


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
    assert np.allclose(apart, np.sqrt((case.apart**2 * weights).sum(axis=2)))
    # Two reduced distances may differ, and yet have the same root.
    rdists = (difference(matrix[:, None], matrix) ** 2 * weights).cumsum(axis=2)[:, :, -1]
    assert (rows == np.argsort(rdists, axis=1, kind="stable")[:, :k]).all()
    order = np.argsort(apart, axis=1, kind="stable")
    assert (lengths == np.sort(apart, axis=1)[:, :k]).all()
    assert (many == order[-1, :50]).all()


@settings(max_examples=60)
@given(cases())
def test_first_copies_match_the_oracle(case):
    with workers.started(2):
        firsts = first_copies(features_of(case).values)
    assert (firsts == (case.apart == 0).all(axis=2).argmax(axis=1)).all()


def test_zeros_and_missing_values_of_either_sign_are_copies():
    values = np.array([[0.0, np.nan], [-0.0, -np.nan], [np.nan, 0.0]])
    assert first_copies(values).tolist() == [0, 0, 2]
