import numpy as np
import oracle
import polars as pl
import pytest

import nearkin
from nearkin import InputError
from nearkin.selection.leave_one_out import QUANTUM, Trials, Voters, tally


def uniform(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((rows, width)), rng


def test_the_vote_kernel_gives_the_squared_error_of_the_mean():
    X, rng = uniform(70, 3)
    y, rows = rng.normal(size=70), np.arange(70)
    voters = Voters.of(X, y, rows // 2, np.ones(70), 1.0)
    trials = Trials(rows[:1], rows[1:3], False, np.array([0.2]), 0.01)
    found = tally(voters, trials, rows, np.full(70, 1 / 70))
    for column, error in zip([1, 2], found[:, 0] * QUANTUM, strict=True):
        squares = (oracle.differences([X[:, 0], X[:, column]], None) ** 2).sum(axis=2)
        votes = (1 + squares / (8 * 0.2**2)) ** -8.0 * (rows[:, None] // 2 != rows // 2)
        assert error == pytest.approx(
            np.mean((votes @ y / (votes.sum(axis=1) + 0.01) - y) ** 2), 1e-4
        )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", [np.positive, np.sign])
def test_two_columns_that_matter_only_together_among_thirteen_of_noise(form, seed):
    X, rng = uniform(600, 15, seed)
    y = form((X[:, 4] - 0.5) * (X[:, 11] - 0.5))
    selection = nearkin.select(X, y + 0.2 * y.std() * rng.normal(size=600))
    assert (sorted(selection.columns), selection.task) == ([4, 11], "regression")
    assert max(selection.alone.values()) < 0.05 < 0.6 < selection.score


SPOILERS = {
    "skewed": lambda y, X: np.exp(8 * y),
    "wild": lambda y, X: np.where(X[:, 7] > 0.985, 1e9, y),
    "mostly zero": lambda y, X: np.maximum(y - np.quantile(y, 0.8), 0),
    "huge": lambda y, X: 1e200 * y,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spoil", SPOILERS)
def test_skew_and_wild_values_do_not_decide_the_columns(spoil, seed):
    X, rng = uniform(700, 10, seed)
    y = SPOILERS[spoil](X[:, 2] + X[:, 5] + 0.1 * rng.normal(size=700), X)
    selection = nearkin.select(X, y, 2)
    assert sorted(selection.columns) == [2, 5]
    assert selection.check.accuracy > 0.4


def test_the_check_gives_the_r2_that_can_be_had():
    X, rng = uniform(1500, 5)
    check = nearkin.check_selection(X, X[:, 0] + X[:, 0].std() * rng.normal(size=1500))
    assert (check.measure, check.chance) == ("R²", 0)
    assert check.accuracy == pytest.approx(0.5, abs=0.05)
    assert 0.01 < check.standard_error < 0.03


@pytest.mark.parametrize("seed", range(6))
def test_noise_is_predicted_no_better_than_by_guessing(seed):
    X, rng = uniform(150, 30, seed)
    page = nearkin.to_html(nearkin.select(X, rng.lognormal(size=150)))
    assert "no better than guessing" in page


def test_subjects_and_time_are_honoured():
    X, rng = uniform(40, 4)
    who, level = np.repeat(np.arange(40), 15), rng.normal(size=40)
    frame = pl.DataFrame(X[who] + 0.01 * rng.normal(size=(600, 4))).with_columns(
        who=who, y=level[who] + 0.1 * rng.normal(size=600)
    )
    assert nearkin.check_selection(frame, "y", ignore="who").accuracy > 0.9
    for role, held_out in ("group", "unseen subjects"), ("time", "the latest rows"):
        check = nearkin.check_selection(frame, "y", **{role: "who"})
        assert (check.held_out, check.accuracy < 0.2) == (held_out, True)


def test_parkinsons_by_subject(shared):
    frame = pl.read_parquet(shared / "data" / "reg_parkinsons_updrs.parquet")
    assert nearkin.check_selection(frame, "label", ignore="subject").accuracy > 0.7
    check = nearkin.check_selection(frame, "label", group="subject")
    assert check.held_out == "unseen subjects"
    assert check.accuracy < 0.2


@pytest.mark.parametrize(
    ("values", "task", "says"),
    [
        (np.arange(400) / 7, "regression", "as continuous"),
        (np.arange(400) % 40 * 250, "regression", "as continuous"),
        (np.arange(400) % 26, "classification", "26 numbers as classes"),
        (np.arange(400) % 4 / 2, "classification", "4 numbers as classes"),
        (np.arange(400) % 2, "classification", ""),
        ((np.arange(400) % 50 / 7).astype(str), "classification", ""),
    ],
)
def test_auto_decides_and_says_so(values, task, says):
    selection = nearkin.select(uniform(400, 2)[0], values)
    assert selection.task == task
    assert [says in notice for notice in selection.notices] == [True] * bool(says)


def test_a_named_task_or_a_nominal_label_overrules_it():
    X, _ = uniform(400, 2)
    frame = pl.DataFrame(X).with_columns(few=np.arange(400) % 3, many=np.arange(400) % 100 / 2)
    assert nearkin.select(frame, "few", task="regression").task == "regression"
    assert nearkin.select(frame, "many", task="classification").task == "classification"
    assert nearkin.select(frame, "many", nominal="many").task == "classification"


def test_rows_without_a_value_are_left_out():
    X, _ = uniform(300, 4)
    selection = nearkin.select(X, np.where(X[:, 0] < 0.2, np.nan, X[:, 3]))
    assert selection.columns == [3]
    assert f"Left out {(X[:, 0] < 0.2).sum()} rows that have no label." in selection.notices
    assert "Each column by band of the target" in nearkin.to_html(selection)


@pytest.mark.parametrize(
    ("y", "task", "says"),
    [
        (list("ab") * 15, "regression", "needs numbers"),
        ([1.5] * 30, "regression", "only one value"),
        ([np.inf, *range(29)], "auto", "infinity"),
        ([np.nan] * 30, "regression", "No row has a label"),
        (range(30), "ranking", "task"),
    ],
)
def test_bad_targets_are_refused(y, task, says):
    with pytest.raises(InputError, match=says):
        nearkin.select(uniform(30, 2)[0], list(y), task=task)


@pytest.mark.parametrize("job", [nearkin.positive_region, nearkin.reduct, nearkin.compare_radii])
def test_rough_sets_point_to_select(job):
    X, _ = uniform(50, 2)
    with pytest.raises(InputError, match="select takes a continuous target"):
        job(X, X[:, 0])


def test_the_estimators_in_a_pipeline():
    from sklearn.pipeline import make_pipeline

    X, _ = uniform(900, 8)
    y = np.sin(6 * X[:, 1]) + X[:, 6]
    model = make_pipeline(nearkin.NeighborhoodSelector(), nearkin.NeighborhoodRegressor())
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.95
    assert sorted(model[0].columns_) == [1, 6]


def test_the_regressor_gives_the_mean_within_the_radius_or_else_the_nearest():
    rng = np.random.default_rng(0)
    X, y, new = rng.integers(0, 9, (60, 2)), rng.normal(size=60), rng.random((200, 2)) * 12
    distances = np.linalg.norm(new[:, None] - X, axis=2)
    near = np.where(
        (distances <= 1).any(axis=1, keepdims=True),
        distances <= 1,
        distances == distances.min(axis=1, keepdims=True),
    )
    predicted = nearkin.NeighborhoodRegressor(1, scale=None).fit(X, y).predict(new)
    assert np.allclose(predicted, near @ y / near.sum(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_counts_are_continuous_and_codes_are_classes(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 2))
    counts = rng.poisson(np.exp(2.8 + 0.3 * X[:, 0])), rng.negative_binomial(2, 0.2, 600)
    codes = rng.integers(0, 40, 600), rng.choice(40, 600, p=rng.dirichlet([0.7] * 40))
    tasks = [nearkin.select(X, y).task for y in (*counts, *codes)]
    assert tasks == ["regression"] * 2 + ["classification"] * 2
