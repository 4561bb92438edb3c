import pickle

import numpy as np
import polars as pl
import pytest

from nearkin import Index, InputError, Review


def planted(seed=0, rows=3000, size=40):
    """Noise, in which the first `size` rows stand out in one column of eight."""
    x = np.random.default_rng(seed).normal(size=(rows, 8))
    x[:size, 2] += 7
    return x, np.arange(rows) < size


def run(review, truth, answers, batch=5):
    for _ in range(answers // batch):
        rows = review.propose(batch)
        review.answer(rows, truth[rows])
    return review


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1e-3), (0, 1e-60), (-1e200, 1e190)])
def test_the_trees_part_values_that_float32_cannot_hold(offset, unit):
    x, truth = planted()
    x[:, 2] = offset + unit * x[:, 2]
    x[-1, 2] = 0
    assert set(run(Review(x, [0]), truth, 60).members) == set(range(40))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_class_that_one_column_marks_and_then_says_to_stop(seed):
    x, truth = planted(seed)
    review = run(Review(x, [0]), truth, 20)
    assert not review.exhausted
    run(review, truth, 130)
    assert set(review.confirmed) == set(range(40))
    assert review.exhausted
    assert set(review.members) == set(range(40))


@pytest.mark.parametrize("seed", range(3))
def test_on_a_large_table_it_proposes_the_rows_that_score_highest(seed):
    x, truth = planted(seed, rows=12_000, size=300)
    x[::7] = x[1::7]  # copies, which are scored once
    review = run(Review(x, [1]), truth, 45)
    open_rows = np.setdiff1d(np.arange(len(x)), review.twins([1, *review.answers]))
    proposed = np.intersect1d(review.propose(60), open_rows)
    best = np.sort(review.scores[open_rows])[-len(proposed) :]
    assert len(proposed) >= 30
    np.testing.assert_allclose(np.sort(review.scores[proposed]), best)


def test_members_reach_past_the_confirmed_rows():
    x, truth = planted(size=80)
    members = run(Review(x, [0]), truth, 20).members
    assert truth[members].mean() > 0.9
    assert truth[members].sum() > 50


def test_it_reaches_a_part_of_the_class_on_the_far_side_of_the_table():
    x = np.random.default_rng(0).normal(size=(3000, 4))
    x[:20, 0] += 9
    x[20:40, 0] -= 9
    review = run(Review(x, [0]), np.arange(3000) < 40, 110)
    assert len(review.confirmed) == 40


def test_levels_gaps_and_wild_values_need_no_preparation():
    rng = np.random.default_rng(0)
    size = rng.lognormal(0, 1, 2000)
    size[-3:] = 1e12
    frame = pl.DataFrame(
        {"size": size, "kind": rng.choice(list("abcdef"), 2000), "age": rng.random(2000)}
    ).with_columns(pl.when(pl.Series(rng.random(2000) > 0.2)).then("age"))
    truth = (frame["age"].is_null() & (frame["kind"] == "c") & (frame["size"] > 1)).to_numpy()
    review = run(Review(frame, truth.argmax()), truth, 2 * truth.sum())
    assert len(review.confirmed) >= 0.95 * truth.sum()


@pytest.mark.parametrize("ask_twins", [True, False])
def test_every_row_is_proposed_once_and_then_none(ask_twins):
    x = np.random.default_rng(0).choice([0, 1, 2, np.nan], (90, 3))
    review, asked = Review(x, [0], ask_twins=ask_twins), [0]
    while len(rows := review.propose(7)):
        asked += rows.tolist()
        review.skip(rows[:1])
        review.answer(rows[1:], [False] * len(rows[1:]))
    assert review.exhausted
    expected = np.arange(90) if ask_twins else np.unique(np.nan_to_num(x, nan=9), True, axis=0)[1]
    assert sorted(asked) == sorted(expected)


def test_identical_rows_take_their_twins_answer_but_an_own_answer_wins():
    x = np.repeat([[0.0], [1.0], [2.0]], [100_000, 3, 2], axis=0)
    review = Review(x, [100_000])
    assert review.members.tolist()[:3] == [100_000, 100_001, 100_002]
    review.answer([0, 100_003, 100_001, 100_002], [False, True, True, False])
    assert review.members.tolist() == [100_000, 100_003, 100_001, 100_004]


def test_undo_restores_the_question_and_the_answer_that_was_corrected():
    x, truth = planted()
    review = run(Review(x, [0]), truth, 10)
    before, members, (row,) = review.answers, review.members, review.propose()
    review.skip(row)
    assert review.propose() != row
    review.answer(row, True)
    review.answer(row, True)
    review.answer(row, False)
    assert row not in review.members
    for earlier in ("yes", "skip", None):
        assert review.undo() == row
        assert review.answers.get(row) == earlier
    assert (review.answers, review.propose()) == (before, row)
    assert (review.members == members).all()
    assert review.undo(at_step=review.step - 1) is None
    assert Review(x, [0]).undo() is None


def test_questions_do_not_depend_on_threads_an_index_or_pickling():
    x, truth = planted(rows=9000)
    x = x.astype(np.float32)
    x.flags.writeable = False
    copied = pickle.loads(pickle.dumps(Review(x, 0)))
    reviews = [Review(x, [0], n_jobs=1), Review(Index(x), [0], n_jobs=3), copied]
    first, *others = [list(run(review, truth, 80, batch=20).answers) for review in reviews]
    assert others == [first, first]


def test_a_table_of_one_row_has_nothing_to_ask():
    review = Review([[1.0]], [0])
    assert (review.propose(3).tolist(), review.members.tolist()) == ([], [0])


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([1, 9], [True, True], "9 is not a row"),
        ([-1], [True], "-1 is not a row"),
        ([1.5], [True], "row positions"),
        ([1, 2], [True], "one for each"),
        ([1], ["no"], "True or False"),
        ([1], [None], "True or False"),
        ([1, 1], [True, False], "both answers"),
        ([1, 0], [True, False], "is a seed"),
    ],
)
def test_bad_answers_are_refused_whole(rows, labels, message):
    review = Review(np.eye(4), [0])
    with pytest.raises(InputError, match=message):
        review.answer(rows, labels)
    assert review.answers == {}


def test_a_review_needs_a_seed():
    with pytest.raises(InputError, match="needs a seed"):
        Review(np.eye(4), [])
