import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

import nearkin
from nearkin import InputError


@pytest.mark.parametrize("rows", [300, 5000])
def test_true_columns_are_chosen_every_time(rows):
    X = np.random.default_rng(0).random((rows, 8))
    selection = nearkin.select(X, X[:, 2] + X[:, 5] > 1)
    check = selection.check
    assert (check.resamples, len(check.fold_columns) < 5) == (5, rows > 4000)
    assert sorted(list(check.frequencies.items())[:2]) == [(2, 1), (5, 1)]
    assert sorted(check.frequencies) == list(range(8))
    assert "unstable" not in nearkin.to_html(selection) + check._repr_html_()


@pytest.mark.parametrize("seed", range(4))
def test_a_choice_made_by_luck_is_called_unstable(seed):
    X = np.random.default_rng(seed).random((60, 400))
    selection = nearkin.select(X, np.arange(60) % 2)
    assert "The choice is unstable: 5 resamples chose" in nearkin.to_html(selection)
    assert "The choice is unstable" in selection.check._repr_html_()


def test_colon_is_unstable(shared):
    selection = nearkin.select(pl.read_parquet(shared / "data" / "colon.parquet"), "label")
    assert "The choice is unstable" in nearkin.to_html(selection)


def test_a_strong_column_that_was_not_chosen_is_seen():
    rng = np.random.default_rng(0)
    x = rng.random(800)
    frame = pl.DataFrame(
        {"noise": rng.random(800), "rough": x + 0.1 * rng.normal(size=800), "fine": x, "one": 1}
    )
    selection = nearkin.select(frame, x > 0.5, 1)
    assert list(selection.alone)[:2] == ["fine", "rough"]
    assert selection.alone["fine"] == pytest.approx(selection.score, abs=1e-5)
    assert selection.alone["rough"] == pytest.approx(
        nearkin.select(frame[["rough"]], x > 0.5).score, abs=0.01
    )
    assert selection.alone["noise"] == pytest.approx(selection.alone["one"], abs=0.02)
    listed = (
        nearkin.to_html(selection).partition("Strong, but not chosen")[2].partition("</table>")[0]
    )
    assert ("rough" in listed, "noise" in listed) == (True, False)


def test_the_users_own_list_is_tested_as_it_is():
    X, y = load_wine(return_X_y=True)
    good, poor, every = (
        nearkin.check_selection(X, y, columns=c) for c in ([6, 9, 12], 2, range(13))
    )
    assert poor.accuracy < 0.6 < 0.9 < good.accuracy
    assert every.accuracy == every.full_accuracy == good.full_accuracy
    assert (good.fold_columns, good.frequencies) == ([[6, 9, 12]] * 5, {})
    assert "6, 9 and 12 predict unseen rows with" in good._repr_html_()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"columns": "row"}, "a row counter.*keep="),
        ({"columns": "y"}, "named as the label"),
        ({"columns": "z"}, "'z'"),
        ({"columns": []}, "at least one"),
        ({"columns": "x", "n_columns": 1}, "not both"),
    ],
)
def test_a_bad_list_is_refused(options, says):
    frame = pl.DataFrame({"row": range(40), "x": np.arange(40) % 7, "y": np.arange(40) % 2})
    with pytest.raises(InputError, match=says):
        nearkin.check_selection(frame, "y", **options)
