import numpy as np
import oracle
import polars as pl
import pytest
from hypothesis import given, settings
from random_tables import cases, gather
from sklearn.datasets import load_wine

from nearkin import InputError, check_selection, select
from nearkin.models.scaling import Scaler
from nearkin.selection.leave_one_out import QUANTUM, Trials, Voters, tally


def uniform(rows, width, seed=0):
    return np.random.default_rng(seed).random((rows, width))


@settings(max_examples=40)
@given(cases(rows=(9, 17, 70), widths=(3, 5)))
def test_the_vote_kernel_matches_the_formula(case):
    features = gather(case.X, nominal=case.settings["nominal"])
    matrix, rows = Scaler.of(features, "minmax").transform(features.values), len(case.y)
    weights, squares = uniform(rows, 1)[:, 0] + 0.5, oracle.differences(case.table, "minmax") ** 2
    groups = np.arange(rows) // 2
    voters = Voters.of(matrix, case.y.astype(np.int32), groups, weights, 1.0)
    sets = {
        False: ([0], [[0, 1], [0, 2]]),
        True: ([0, 1, 2], [[0, 2], [0, 1]]),
    }
    for drops, (base, results) in sets.items():
        trials = Trials(np.array(base), np.array([1, 2]), drops, np.array([0.2]), 1e-6)
        found = tally(voters, trials, np.arange(rows), np.full(rows, 1 / rows))[:, 0] * QUANTUM
        for columns, mean in zip(results, found, strict=True):
            votes = weights * (1 + squares[:, :, columns].sum(axis=2) / (8 * 0.2**2)) ** -8.0
            votes[groups[:, None] == groups] = 0
            own = (votes * (case.y[:, None] == case.y)).sum(axis=1) / (votes.sum(axis=1) + 1e-6)
            assert mean == pytest.approx(np.sqrt(own).mean(), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", ["uniform", "binary", "text"])
def test_an_xor_of_two_columns_among_twenty_of_noise(form, seed):
    X = uniform(600, 22, seed)
    y = (X[:, 4] > 0.5) ^ (X[:, 17] > 0.5)
    X = {"uniform": X, "binary": X > 0.5, "text": np.where(X > 0.5, "high", "low")}[form]
    assert sorted(select(X, y).columns) == [4, 17]


def test_text_missing_values_constants_and_a_wild_value():
    rng = np.random.default_rng(0)
    shop, amount, late = rng.choice(["web", "store"], 500), rng.random(500), rng.random(500) < 0.3
    y = np.where(late, "late", np.where((shop == "web") & (amount > 0.5), "large", "usual"))
    amount[amount.argmax()] = 1e12
    table = {"constant": 1, "noise": rng.random(500), "shop": shop, "amount": amount}
    X = pl.DataFrame(table | {"paid": np.where(late, np.nan, rng.random(500))})
    assert sorted(select(X, y).columns) == ["amount", "paid", "shop"]
    assert "constant" not in select(X, y, 5).columns


def test_a_small_class_in_a_large_table_and_a_class_of_one():
    X, y = uniform(60_000, 6), np.zeros(60_000, int)
    X[:40, 3], y[:40], y[-1] = X[:40, 3] / 20 + 1, 1, 2
    found = select(X, y)
    assert found.columns == [3]
    assert "One row is too few" in found.notices[-1]


def test_a_wide_table():
    X, y = uniform(80, 1500), np.arange(80) % 4
    X[:, 700] += 1.5 * (y % 2)
    X[:, 1200] += 1.5 * (y // 2)
    assert sorted(select(X, y).columns) == [700, 1200]


def test_steps_add_up_and_name_stand_ins():
    X = uniform(500, 6)
    X[:, 5] = X[:, 1] + X[:, 5] / 100
    found = select(X, X[:, 1] + X[:, 2] / 2 > 0.75)
    first, second = found.steps
    assert ({first.column, *first.stand_ins}, second.column, second.stand_ins) == ({1, 5}, 2, [])
    assert found.baseline + first.gain + second.gain == pytest.approx(found.score)


def test_keep_and_n_columns():
    X, y = load_wine(return_X_y=True)
    assert select(X, y, 3).columns == select(X, y).columns[:3]
    assert len(set(select(X, y, 12).columns)) == 12
    assert select(X, y, 3, keep=[7, 2]).columns[:2] == [7, 2]


def test_threads_and_label_spelling_do_not_matter():
    X, y = load_wine(return_X_y=True)
    spelled = np.array(["z", "a", "m"])[y]
    assert select(X, y, n_jobs=1).steps == select(X, spelled, n_jobs=3).steps


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.zeros(100), {}, "only one class"),
        (np.arange(100) % 2, {"n_columns": 0}, "n_columns must be"),
        (np.arange(100) % 2, {"n_columns": 1, "keep": [0, 1]}, "includes the 2 to keep"),
        (np.arange(100) % 2, {"keep": 9}, "no column 9"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        select(uniform(100, 3), y, **options)


def test_the_check_is_not_fooled_by_columns_that_fit_by_luck():
    X, y = uniform(60, 400), np.arange(60) % 2
    assert select(X, y).score > 0.75
    check = check_selection(X, y)
    assert check.rows_tested == 60
    assert check.accuracy < check.chance + 2.5 * check.standard_error


def test_the_check_sees_a_real_gain():
    X = uniform(400, 30)
    check = check_selection(X, X[:, 0] > X[:, 1])
    assert check.accuracy > 0.93 > 0.9 > check.full_accuracy
