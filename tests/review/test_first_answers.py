"""The first answers: `find` has a say, and questions probe the group's edge."""

import numpy as np

from nearkin import Review, apply_review, find


def f1(rows, truth):
    return 2 * truth[rows].sum() / (len(rows) + truth.sum())


def answered(review, truth, count):
    for _ in range(count):
        rows = review.propose()
        review.answer(rows, truth[rows])
    return review


def long_group():
    """A curved group of 150 rows, of which one seed shows the trees very little."""
    rng, along = np.random.default_rng(0), np.linspace(0, 3, 150)
    x = rng.normal(size=(6000, 4))
    x[:150] = np.column_stack([6 * np.cos(along), 6 * np.sin(along), x[:150, 2:] / 20])
    return x, np.arange(6000) < 150


def test_before_any_answer_the_members_are_mostly_those_of_find():
    x, truth = long_group()
    found, members = find(x, [0]).members, Review(x, [0]).members
    assert len(found) > 50
    assert np.isin(found, members).mean() > 0.7
    assert truth[members].mean() > 0.9


def test_ten_answers_find_an_edge_where_there_is_no_gap():
    x = np.random.default_rng(0).normal(size=(5000, 4))
    truth, seed = x[:, 0] > 2, int(x[:, 0].argmax())
    review = answered(Review(x, [seed]), truth, 10)
    assert {"yes", "no"} == set(review.answers.values())
    assert f1(review.members, truth) > max(0.7, f1(find(x, [seed]).members, truth) + 0.2)


def test_a_tiny_group_is_asked_about_at_once():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    x[:6] += 8
    assert sorted(answered(Review(x, [0]), np.arange(2000) < 6, 5).confirmed) == list(range(6))


def test_a_resumed_review_asks_the_same_and_a_long_one_is_what_apply_sees(tmp_path):
    (x, truth), path = long_group(), tmp_path / "r"
    review = Review(x, [0], path=path)
    for count in 3, 4, 33:
        again = Review(x, path=answered(review, truth, count).path)
        assert (again.propose(4) == review.propose(4)).all()
        assert (again.scores == review.scores).all()
    applied = apply_review(path, x)
    is_open = ~np.isin(applied.ranking, [0, *review.answers])
    assert (review.scores[applied.ranking] == applied.scores)[is_open].all()
