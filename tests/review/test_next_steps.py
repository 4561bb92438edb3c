from math import comb

import numpy as np
import pytest

from nearkin import InputError, Review, apply_review
from nearkin.report.presenter import ReviewPresenter

X = np.random.default_rng(0).normal(size=(400, 3))
X[:10] += 20
X[10:20] -= 20
TRUTH = np.arange(400) < 20


def ask(review, rows):
    review.answer(rows, TRUTH[rows])


def test_an_added_seed_leads_to_its_part_of_the_class_and_is_saved(tmp_path):
    path = tmp_path / "r.jsonl"
    review = Review(X, [0], path=path)
    ask(review, np.r_[1:10, 100:300])
    assert review.exhausted
    review.add_seeds([10, 10, 0])
    assert not review.exhausted
    assert set(review.propose(5)) <= set(range(11, 20))
    for seeds in (), [0], [10, 0]:
        resumed = Review(X, seeds, path=path)
        assert (resumed.seeds.tolist(), len(resumed.confirmed)) == ([0, 10], 11)
    assert 10 in apply_review(path, X).members
    assert (review.undo(), review.seeds.tolist()) == (299, [0, 10])
    review.remove_seeds([10])
    assert Review(X, path=path).seeds.tolist() == [0]
    with pytest.raises(InputError, match="not a seed that was added"):
        review.remove_seeds([0])


def test_a_seed_that_overrules_a_no_says_so_and_the_no_returns_without_it():
    review = Review(X, [0])
    review.answer([10], [False])
    review.add_seeds([10])
    assert review.notices == ("Row 10 is now a seed, but you had said no to it.",)
    assert (review.undo(), 10 in review.members) == (None, True)
    review.remove_seeds([10])
    assert review.answers == {10: "no"}


def test_a_seed_whose_class_is_its_copies_has_not_led_nowhere():
    def stop(table):
        review = Review(table, [0])
        review.answer(range(100, 240), [False] * 140)
        return ReviewPresenter(review).members_left()

    assert "led nowhere" in stop(X)
    assert "nothing more lies near" in stop(np.vstack([X[[0] * 9], X]))


def test_skips_can_be_revisited():
    review = Review(X, [0])
    review.skip([5, 6])
    assert not review.answer_once(5, "yes")
    assert review.answer_once(5, "skip", despite_skip=True)
    assert review.skipped.tolist() == [6, 5]
    assert review.answer_once(6, "yes", despite_skip=True)
    assert not review.answer_once(6, "no", despite_skip=True)
    assert review.skipped.tolist() == [5]


@pytest.mark.parametrize("size", [1, 30, 399])
def test_the_bound_is_the_most_members_that_could_give_the_sample(size):
    review = Review(X, [0])
    ask(review, review.sample(size))
    rows, sampled, found, most_left = review.bound

    def chance(members):
        ways = (comb(members, k) * comb(rows - members, size - k) for k in range(found + 1))
        return sum(ways) / comb(rows, size)

    assert (rows, sampled, found) == (399, size, len(review.confirmed) - 1)
    assert chance(found + most_left) >= 0.05 > chance(found + most_left + 1)


def test_the_bound_holds_as_often_as_it_says():
    held = 0
    for seed in range(200):
        review = Review(X, [0], random_state=seed)
        ask(review, review.sample(60))
        held += 20 - len(review.confirmed) <= review.bound.most_left
    assert held >= 186


def test_a_sample_goes_on_after_resuming_and_a_skip_counts_against_it(tmp_path):
    whole, path = Review(X, [0]), tmp_path / "r.jsonl"
    ask(whole, whole.sample(40))
    for _ in range(2):
        resumed = Review(X, [0], path=path)
        ask(resumed, resumed.sample(20))
    assert resumed.bound == whole.bound
    assert not resumed.noes_in_a_row
    resumed.skip(resumed.sample())
    assert resumed.bound.most_left > whole.bound.most_left


def test_rows_that_were_picked_give_no_bound():
    review = Review(X, [0])
    ask(review, review.sample(40)[1:])
    assert review.bound is None


def test_later_answers_keep_the_bound_and_only_tighten_it():
    review = Review(X, [0])
    ask(review, review.sample(60))
    review.skip(review.sample())
    first = review.bound
    ask(review, review.skipped)
    settled = review.bound
    for _ in range(6):
        ask(review, review.propose(5))
    assert review.bound[:3] == settled[:3]
    assert first.most_left >= settled.most_left > review.bound.most_left
    assert review.bound.most_left >= 20 - len(review.confirmed)


def test_a_draw_whose_answer_is_known_counts_without_being_asked():
    copies, held = np.repeat(np.arange(400), np.where(np.arange(400) % 40 == 5, 200, 1)), 0
    for seed in range(60):
        review = Review(X[copies], [0], random_state=seed)
        for _ in range(2):
            rows = review.sample(15)
            review.answer(rows, TRUTH[copies[rows]])
        assert len(set(copies[list(review.answers)])) == 30 < review.bound.sampled
        left = TRUTH[copies].sum() - len(review.twins(review.confirmed))
        held += left <= review.bound.most_left
    assert held >= 55


def test_a_sample_of_the_stated_size_is_the_least_that_shows_one_per_cent():
    table = np.random.default_rng(0).normal(size=(3001, 2))
    review = Review(table, [0])
    size = review.rows_to_sample - 1
    review.answer(review.sample(size), [False] * size)
    assert (review.rows_to_sample, review.bound.most_left) == (1, 31)
    review.answer(review.sample(), [False])
    assert (review.rows_to_sample, review.bound.most_left) == (0, 30)
