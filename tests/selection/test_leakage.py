import numpy as np
import polars as pl
import pytest

import nearkin as nk


def loans(classes=2, noise=1.5, rows=1200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 4))
    risk = x[:, 0] + x[:, 1] + rng.normal(0, noise, rows)
    y = np.digitize(risk, np.quantile(risk, np.linspace(0.4, 0.75, classes - 1)))
    return pl.DataFrame(x, schema=list("abcd")), y, rng


@pytest.mark.parametrize(
    ("classes", "noise", "share"), [(2, 1.5, 0.6), (2, 1.5, 0.2), (2, 0.3, 0.6), (4, 1.5, 0.5)]
)
@pytest.mark.parametrize("blank", [0, np.nan])
def test_an_amount_that_is_filled_for_part_of_one_class(classes, noise, share, blank):
    table, y, rng = loans(classes, noise)
    is_filled = (y == classes - 1) & (rng.random(len(y)) < share)
    amounts = np.where(is_filled, rng.gamma(2, 200, len(y)), blank)
    selection = nk.select(table.with_columns(recovered=amounts), y)
    assert selection.giveaways == ["recovered"]
    assert sorted(selection.without_giveaways.columns[:2]) == ["a", "b"]


def test_every_column_of_a_leak_is_named_despite_a_stray_row():
    table, y, rng = loans()
    is_filled = (y == 1) & (rng.random(len(y)) < 0.5)
    is_filled[np.flatnonzero(y == 0)[0]] = True
    reasons = np.where(is_filled, rng.choice(["late", "moved", "fraud"], len(y)), "none")
    table = table.with_columns(reason=reasons, fee=is_filled * rng.integers(1, 90, len(y)))
    assert nk.select(table, y).giveaways == ["reason", "fee"]
    assert nk.select(table.drop("fee"), y, keep=["reason"]).giveaways == []


def test_a_column_that_is_merely_filled_more_often_for_one_class_is_none():
    table, y, rng = loans()
    amounts = (rng.random(len(y)) < np.where(y, 0.5, 0.08)) * rng.gamma(2, 200, len(y))
    selection = nk.select(table.with_columns(arrears=amounts), y)
    assert "arrears" in selection.columns
    assert selection.giveaways == []


def test_the_words_of_a_topic_are_no_leak():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    counts = rng.random((600, 60)) < np.where(np.arange(60) % 20 == y[:, None], 0.4, 0)
    counts[:, 3:20] = rng.random((600, 17)) < 0.05
    assert nk.select(counts.astype(int), y).giveaways == []
