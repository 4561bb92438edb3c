from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier

from nearkin.models.forest import Forest
from nearkin.models.rare_class.trees import Trees
from nearkin.neighbors import workers
from nearkin.neighbors.metric import MISSING_CODE, encode_categories


def grown(matrix, rows, codes, trees, *settings, share=0.63):
    rng = np.random.default_rng(0)
    bags = rng.random((trees, len(rows))) < share
    return Forest.grown(matrix, rows, codes.astype(np.int32), bags, rng, *settings)


def scores_of(forest, matrix, count=None):
    """The matrix serves as unscaled values too, once its missing values are NaN."""
    scaler = SimpleNamespace(offsets=np.zeros(matrix.shape[1]), spans=np.ones(matrix.shape[1]))
    trees = Trees.from_lists(Trees.of(forest, scaler).to_lists(), matrix.shape[1])
    cells = np.where(matrix == MISSING_CODE, np.nan, matrix.astype(np.float32))
    return trees._replace(roots=trees.roots[:count]).votes(cells.astype(float))


def mixed_matrix(rng, rows, width):
    """Ties everywhere, categories in every third column, and missing values in every other."""
    matrix = rng.integers(0, 6, (rows, width)) / 5
    matrix[:, 1::3] = encode_categories(matrix[:, 1::3] * 5)
    matrix[:, ::2][rng.random(matrix[:, ::2].shape) < 0.2] = MISSING_CODE
    return matrix


def plain_leaf(forest, tree, point):
    at = forest.roots[tree]
    while (node := forest.nodes[at])["step"]:
        at += node["step"] + (not node["low"] <= np.float32(point[node["column"]]) <= node["high"])
    votes = forest.leaf_votes[forest.first_votes[tree] + node["vote"] :]
    return votes[: votes["is_last"].argmax() + 1]


def plain_votes(forest, matrix, row, own):
    votes, [places] = np.zeros(len(forest.sizes)), np.nonzero(forest.training_rows == row)
    for tree in np.flatnonzero(~forest.bags[:, places].any(axis=1)):
        leaf = plain_leaf(forest, tree, matrix[row])
        votes[leaf["code"]] += leaf["share"]
    votes /= max(votes.sum(), 1e-300)
    balanced = votes * forest.sizes[own] / forest.sizes
    return votes[own], np.delete(votes, own).max(), np.delete(balanced, own).max()


@pytest.mark.parametrize("width", [1, 16, 37])
def test_votes_and_scores_are_those_of_a_plain_descent_on_any_threads(width):
    rng = np.random.default_rng(width)
    matrix, codes = mixed_matrix(rng, 200, width), rng.integers(0, 4, 200).astype(np.int32)
    rows = np.arange(1, 200, 2)
    forest = grown(matrix, rows, codes[rows], 20, 3, 4)
    with workers.started(3):
        again = grown(matrix, rows, codes[rows], 20, 3, 4)
    votes = forest.votes(matrix, np.arange(200), codes)
    assert np.allclose(votes, [plain_votes(forest, matrix, row, codes[row]) for row in range(200)])
    assert np.array_equal(votes, again.votes(matrix, np.arange(200), codes))
    scores = [[plain_leaf(forest, tree, row)["score"][0] for tree in range(7)] for row in matrix]
    assert np.allclose(scores_of(forest, matrix, 7), np.mean(scores, axis=1), atol=1e-5)


@pytest.mark.parametrize("width", [1, 3, 20])
def test_a_tree_grown_to_the_end_parts_all_rows_but_identical_ones(width):
    rng = np.random.default_rng(width)
    matrix, is_yes = mixed_matrix(rng, 300, width), rng.random(300) < 0.3
    scores = scores_of(grown(matrix, np.arange(300), is_yes, 1, 2, share=1), matrix)
    shares = [is_yes[(matrix == row).all(axis=1)].mean() for row in matrix]
    assert scores == pytest.approx(shares, abs=0.05)


def test_no_row_votes_for_itself():
    rng = np.random.default_rng(0)
    matrix, codes = rng.random((1000, 20)), rng.integers(0, 2, 1000).astype(np.int32)
    own = grown(matrix, np.arange(1000), codes, 50, 8).votes(matrix, np.arange(1000), codes)[:, 0]
    assert 0.44 < (own > 0.5).mean() < 0.56


def test_categories_have_no_order_so_a_new_one_is_like_none_of_its_neighbours():
    categories = np.append(np.repeat([4, 6], 5), np.arange(10, 50))
    matrix = encode_categories(categories[:, None].astype(float))
    forest = grown(matrix, np.arange(50), categories < 10, 100, 1, share=1)
    between, beyond = scores_of(forest, encode_categories(np.array([[5.0], [99.0]])), 100)
    assert between == beyond


def test_columns_that_part_the_classes_equally_well_are_used_equally_often():
    codes = np.arange(40) % 2
    forest = grown(np.tile(codes[:, None], 4).astype(float), np.arange(40), codes, 400, 4)
    assert np.bincount(forest.nodes["column"][forest.roots]) == pytest.approx([100] * 4, abs=30)


def test_an_outlier_does_not_hide_where_the_other_values_part():
    matrix = np.append(np.linspace(0, 1e-9, 200), 1)[:, None]
    forest = grown(matrix, np.arange(201), matrix[:, 0] > 5e-10, 50, 1, 100, share=1)
    low, high = scores_of(forest, np.array([[1e-10], [9e-10]]), 50)
    assert low < 0.2 < 0.8 < high


def test_it_predicts_as_well_as_scikit_learns():
    X, y = load_digits(return_X_y=True)
    rows = np.arange(len(y))
    own, rival, _ = grown(X.copy(), rows, y, 100, 24, 14).votes(X, rows, y.astype(np.int32)).T
    theirs = ExtraTreesClassifier(
        min_samples_split=14, max_features=24, bootstrap=True, oob_score=True, random_state=0
    )
    assert (own > rival).mean() > theirs.fit(X, y).oob_score_ - 0.01
