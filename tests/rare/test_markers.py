"""The columns that each set the members apart."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import nearkin as nk


@pytest.mark.parametrize("seed", range(10))
def test_aucs_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    is_member = rng.random(600) < rng.uniform(0.1, 0.9)
    X = (rng.normal(size=(600, 8)) + np.outer(is_member, rng.normal(size=8))).round(seed % 2)
    aucs = np.array([roc_auc_score(is_member, column) for column in X.T])
    markers = nk.explain(X, is_member).markers
    assert [m.auc for m in markers] == sorted((m.auc for m in markers), reverse=True)
    assert {m.column for m in markers} >= set(np.flatnonzero(abs(aucs - 0.5) > 0.25))
    for column, direction, auc, _ in markers:
        assert (auc if direction == "higher" else 1 - auc) == pytest.approx(aucs[column])


def test_levels_and_gaps():
    frame = pl.DataFrame(
        {
            "kind": ["a"] * 40 + ["b", "c"] * 80,
            "port": ["p", "q", "r", "s"] * 10 + ["t"] * 160,
            "size": [9.0, None] * 20 + [1.0] * 160,
            "none": [None] * 200,
        }
    )
    assert nk.explain(frame, range(40)).markers == [
        ("kind", "higher", 1, "a"),
        ("port", "lower", 1, "t"),
        ("size", "higher", 0.75, None),
    ]


@pytest.mark.parametrize("members", [1, 5, 30, 250, 490, 500])
def test_random_rows_have_no_markers(members):
    rng = np.random.default_rng(members)
    X = np.c_[rng.normal(size=(500, 150)), rng.poisson(0.2, (500, 150))]
    assert nk.explain(X, range(members)).markers == []


def test_a_large_table_is_sampled():
    rng = np.random.default_rng(0)
    is_member = rng.random(60_000) < 0.5
    X = (rng.normal(size=60_000) + is_member)[:, None]
    [marker] = nk.explain(X, is_member).markers
    assert marker.auc == pytest.approx(roc_auc_score(is_member, X), abs=0.01)


def test_the_commands_show_them(nearkin):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3)) + np.outer(np.arange(500) < 20, [9, -9, 0])
    pl.DataFrame(X, ["up", "down", "flat"]).write_csv("t.csv")
    assert "up higher 1.000 down lower 1.000" in nearkin("find", "t.csv", "--seed", 0).words
    nearkin("discover", "t.csv", "--report", "r.html")
    assert "up higher (1.00), down lower (1.00)" in Path("r.html").read_text()
    first, _ = nearkin("find", "t.csv", "--seed", 0, "--json").json["explanation"]["markers"]
    assert first == {"column": "up", "direction": "higher", "auc": 1, "level": None}


def test_a_few_members_have_markers_that_split_them_off_perfectly():
    X = np.random.default_rng(0).normal(size=(40, 3000))
    assert not nk.explain(X, range(6)).markers
    X[:6, :3] += 30
    assert [marker.column for marker in nk.explain(X, range(6)).markers] == [0, 1, 2]
