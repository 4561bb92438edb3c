"""The probabilities of `find`, its cut, and what it says to expect."""

import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import nearkin
from nearkin.rare.constants import SUBGRAPH_SIZES
from nearkin.rare.lookup.neighbours import Query
from nearkin.rare.membership import model
from nearkin.rare.membership.features import node_features
from nearkin.rare.membership.model import best_cut
from nearkin.rare.membership.views import Offsets, _whitened
from nearkin.rare.pagerank.local_search import best_search


def far_group(seed):
    """A tight group of any size, far from one of several kinds of usual rows."""
    rng = np.random.default_rng(seed)
    rows, width = int(60 * 200 ** rng.random()), int(2 * 20 ** rng.random())
    size = max(4, int((0.15 * rows) ** rng.random()))
    usual = [
        rng.normal(size=(rows, width)),
        rng.uniform(-2, 2, (rows, width)),
        -rng.lognormal(0, 0.7, (rows, width)),
    ][seed % 3]
    group = rng.normal(rng.uniform(8, 30), rng.uniform(0.01, 0.6), (size, width))
    return np.vstack([group, usual]), size


def blend():
    """Forty rows whose edge is unclear."""
    X = np.random.default_rng(0).normal(size=(2000, 5))
    X[:40] += 1.2
    return X


def cluster_of(X):
    table, none = nearkin.Index(X).prepared[0], np.empty(0, np.int64)
    query = Query(np.array([0]), table.values(none), none)
    return best_search(table, table.profile, query, SUBGRAPH_SIZES)


@pytest.mark.parametrize("seed", range(24))
def test_a_tight_far_group_comes_back_whole_and_is_said_to(seed):
    X, size = far_group(seed)
    found = nearkin.find(X, [0])
    assert sorted(found.members) == list(range(size))
    assert min(found.expected_precision, found.expected_recall) > 0.7


@pytest.mark.parametrize("width", [2, 6, 25])
def test_little_is_expected_where_there_is_nothing_to_find(width):
    index = nearkin.Index(np.random.default_rng(width).normal(size=(3000, width)))
    found = [index.find([row]) for row in range(8)]
    precisions = [each.expected_precision for each in found]
    assert np.mean(precisions) < 0.35
    assert max(precisions) < 0.6
    assert all("A review would improve on that" in nearkin.to_html(each) for each in found[:2])


def test_members_are_the_cut_with_the_best_expected_f1():
    found = nearkin.find(blend(), [0, 1], non_members=[99])
    hits, size = found.scores.cumsum(), len(found.members)
    expected_f1 = 2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])
    assert size == expected_f1.argmax() + 1 > 2
    assert found.expected_precision == pytest.approx(hits[size - 1] / size)
    assert found.expected_recall == pytest.approx(hits[size - 1] / hits[-1])


def test_the_expectations_follow_top():
    index = nearkin.Index(blend())
    few, many = index.find([0], top=5), index.find([0], top=200)
    assert few.expected_precision > many.expected_precision
    assert few.expected_recall < many.expected_recall


def test_leri_claims_nothing():
    found = nearkin.find(blend(), [0], "leri")
    assert (found.expected_precision, found.expected_recall) == (None, None)
    assert "xpect" not in nearkin.to_html(found)


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_counts_copies_and_never_parts_them(seed):
    rng = np.random.default_rng(seed)
    probabilities, counts = np.sort(rng.random(30) ** 3)[::-1], rng.integers(1, 9, 30)
    each = np.repeat(probabilities, counts)
    f1 = [each[:size].sum() / (size + each.sum()) for size in range(1, len(each) + 1)]
    assert best_cut(probabilities, counts) == np.argmax(f1) + 1


def test_on_real_classes_the_expected_precision_follows_the_true_one():
    """These classes are easier than most, and the model learned from two of the tables."""
    pairs = []
    for load, kept in (load_digits, 25), (load_wine, 8), (load_breast_cancer, 12):
        X, y = load(return_X_y=True)
        for label in np.unique(y):
            rows = np.append(np.flatnonzero(y == label)[:kept], np.flatnonzero(y != label))
            index = nearkin.Index(X[rows])
            found = [index.find([seed]) for seed in (0, 5)]
            pairs += [(each.expected_precision, (each.members < kept).mean()) for each in found]
    expected, true = np.transpose(pairs)
    assert 0.4 < expected.mean() < true.mean()
    assert np.corrcoef(expected, true)[0, 1] > 0.4


def test_the_file_is_small_named_and_fits_the_features():
    text = files(model.__package__).joinpath(model.FILE_NAME).read_bytes()
    assert len(text) < 500_000
    assert set(json.loads(text)) == {"name", "version", "features", "lows", "highs", "networks"}
    assert (model.shipped().name, model.shipped().version) == ("nearkin-membership", 1)
    assert list(node_features(cluster_of(blend()))) == model.shipped().features


def test_masses_are_the_shares_of_rows_between_two_values():
    rng = np.random.default_rng(0)
    X = {"x": rng.normal(size=200), "n": rng.integers(4, size=200), "kind": list("aabc") * 50}
    cluster = cluster_of(X)
    offsets = Offsets(cluster.subgraph)
    own, others = offsets.nodes[:, None], offsets.background
    between = ((others >= np.minimum(own, 0)) & (others <= np.maximum(own, 0))).sum(axis=1)
    assert np.allclose(offsets.masses, (between + 1) / 201)


@pytest.mark.parametrize("width", [3, 40])
def test_whitening_gives_the_mahalanobis_distance(width):
    sample, rows = np.random.default_rng(0).lognormal(size=(2, 20, width))
    covariance = sample.T @ sample / 20
    inverse = np.linalg.inv(covariance + 0.1 * covariance.diagonal().mean() * np.eye(width))
    whitened = _whitened(rows, sample, 0.1)
    assert np.allclose(whitened @ whitened.T, rows @ inverse @ rows.T)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_script_fits_a_model_that_ranks(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "benchmarks"), *sys.path])
    import fit_membership
    from training_searches import MADE_UP, from_made_up

    monkeypatch.setattr(fit_membership, "DRAWS", 100_000)
    searches = [nodes for seed in range(len(MADE_UP)) for nodes in from_made_up(seed)]
    fitted = model.MembershipModel(fit_membership.fit(searches))
    X, size = far_group(0)
    cluster = cluster_of(X)
    probabilities = fitted.probabilities(node_features(cluster))
    is_member = cluster.subgraph.rows < size
    assert probabilities[is_member].mean() > 0.5 > probabilities[~is_member].mean()


@pytest.mark.parametrize("size", [1_700, 2_400])
def test_a_far_group_that_fills_the_first_subgraph_comes_back_whole(size):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(12, 0.3, (size, 8)), rng.normal(0, 1, (22_000, 8))])
    assert sorted(nearkin.find(X, [0]).members) == list(range(size))
