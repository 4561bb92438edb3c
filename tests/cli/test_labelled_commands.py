import re
import shlex
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

from nearkin.schema.inference import read_dataset
from nearkin.validation.sample import draw_sample

WINE = load_wine()
NAMES = WINE.feature_names


@pytest.fixture
def wine(tmp_path):
    frame = pl.DataFrame(WINE.data, schema=NAMES, orient="row").with_columns(kind=WINE.target)
    frame.write_csv(tmp_path / "wine.csv")
    return ["wine.csv", "--label", "kind"]


@pytest.fixture
def noise(tmp_path):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.random((300, 6)), schema=list("abcdef"), orient="row")
    frame.with_columns(kind=random.integers(2, size=300)).write_csv(tmp_path / "noise.csv")
    return ["noise.csv", "--label", "kind"]


@pytest.fixture
def twins(tmp_path):
    (tmp_path / "twins.csv").write_text(
        "code,size,score,kind\n007,1,5,cat\n008,1,5,dog\n010,50,5,cat\n011,52,5,fox\n020,99,9,dog\n"
    )
    return ["twins.csv", "--label", "kind", "--id", "code", "--radius", "0.1"]


@pytest.mark.parametrize("method", ["auto", "marked"])
def test_reduct_gives_the_published_forward_pass(nearkin, wine, method):
    words = ["--radius", 0.15, "--scale", "minmax", "--no-prune", "--method", method]
    result = nearkin("reduct", *wine, *words, "--json").json
    assert result["columns"] == [NAMES[a] for a in (12, 9, 6, 4, 10, 0)]
    assert [round(178 * s["dependency"]) for s in result["steps"]] == [20, 80, 134, 162, 176, 178]
    assert result["beats_chance"]
    assert "core" not in result


def test_reduct_reports_its_radius_and_takes_steering(nearkin, wine):
    words = ["reduct", *wine, "--keep", "2", "--tolerance", 0.05, "--core", "--metric", "manhattan"]
    result, shown = nearkin(*words, "--json").json, nearkin(*words, "--output", "few.csv").words
    assert result["columns"][0] == "ash"
    assert 0.95 <= result["dependency"] / result["full_dependency"] < 1
    assert set(result["core"]) <= set(result["columns"])
    assert f"Radius {result['radius']:g} (manhattan)" in shown
    assert f"On shuffled labels {result['chance']:.4f}" in shown
    assert "kept on request" in shown
    assert "chance" not in shown
    assert pl.read_csv("few.csv").equals(pl.read_csv("wine.csv")[[*result["columns"], "kind"]])


def test_random_labels_are_called_chance(nearkin, noise):
    assert "no better than guessing" in nearkin("reduct", *noise, "--radius", 0.02).words
    assert "no better than guessing" in nearkin("select", *noise).words


def test_a_dependency_that_says_little_does_not_condemn_the_reduct(nearkin):
    x = np.random.default_rng(0).random((20_000, 2))
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] > x[:, 1]}).write_parquet("t.parquet")
    words = nearkin("reduct", "t.parquet", "--label", "y", "--radius", "0.001").words
    assert words.startswith("A reduct found this way predicts unseen rows with 99.")
    assert "in a sample of 4,000 of the 20,000 rows" in words
    assert "about the same dependency on shuffled labels" in words


def test_an_empty_reduct_says_why(nearkin, wine, tmp_path):
    shown = nearkin("reduct", *wine, "--radius", 9, "--report", "page.html").words
    assert "every row has a neighbour of another class" in shown
    (tmp_path / "same.csv").write_text("size,kind\n3,a\n1,a\n8,a\n")
    assert "same label" in nearkin("reduct", "same.csv", "--label", "kind").words


def test_conflicts_pairs_rows_and_calls_out_identical_ones(nearkin, twins):
    shown = nearkin("conflicts", *twins).words
    assert "4 of 5 rows (80.0%)" in shown
    assert "2 rows are identical to a row with a different label" in shown
    assert "fox cat 1 100%" in shown
    assert "distance score differ most in" in shown
    assert re.search(r"010 cat 011 fox 0.0204 [01]\.\d\d size 50 vs 52", shown)


def test_conflicts_writes_ids_as_typed_and_keeps_the_tables_own_names(nearkin, twins):
    result = nearkin("conflicts", *twins, "--json", "--output", "out.parquet").json
    pairs = {"007": "008", "008": "007", "010": "011", "011": "010"}
    assert dict(zip(result["ids"]["rows"], result["ids"]["nearest"], strict=True)) == pairs
    assert result["positive"] == [False] * 4 + [True]
    rows = pl.read_parquet("out.parquet")
    assert dict(rows["code", "nearest_id"].iter_rows()) == pairs
    assert rows["score"].to_list() == [5] * 4
    assert rows["score_2"].to_list() == result["conflicts"]["scores"]


def test_select_shows_stand_ins_and_the_check(nearkin, wine):
    pl.read_csv("wine.csv").with_columns(copy=2 * pl.col("flavanoids")).write_csv("wine.csv")
    words = ["select", *wine, "--n-columns", 3, "--keep", "alcohol"]
    result, shown = nearkin(*words, "--json").json, nearkin(*words).words
    assert result["columns"][:2] == ["alcohol", "flavanoids"]
    assert len(result["columns"]) == 3
    assert "copy" in result["steps"][1]["stand_ins"]
    assert "copy" in shown
    assert f"chosen anew (3) {result['check']['accuracy']:.1%}" in shown
    assert f"all (14) {result['check']['full_accuracy']:.1%}" in shown


@pytest.mark.parametrize(
    "words",
    [
        ["reduct", "--radius", 0.6, "--scale", "rank"],
        ["reduct", "--radius", 9],
        ["conflicts", "--radius", 0],
        ["conflicts", "--radius", 0.5],
        ["select"],
    ],
)
def test_suggested_commands_run(nearkin, wine, words):
    lines = nearkin(*words, *wine, "--ignore", "od280/od315_of_diluted_wines").out.splitlines()
    commands = [shlex.split(line) for line in lines if line.startswith("  nearkin ")]
    assert commands
    for command in commands:
        assert "--ignore" in command
        assert nearkin(*command[1:]).code == 0


def test_select_reads_and_samples_its_table_once(nearkin):
    X = np.random.default_rng(0).random((200, 3))
    np.savetxt(
        "t.csv", np.column_stack([X, X[:, 0] > 0.5]), "%g", ",", header="a,b,c,y", comments=""
    )
    with (
        patch("nearkin.job.read_dataset", wraps=read_dataset) as reads,
        patch("nearkin.selection.select.draw_sample", wraps=draw_sample) as samples,
    ):
        assert nearkin("select", "t.csv", "--label", "y", "--json", "--report", "r.html").json[
            "check"
        ]
    assert (reads.call_count, samples.call_count) == (1, 1)


def test_select_on_a_continuous_target(nearkin, wine):
    run = nearkin(
        "select", "wine.csv", "--label", "flavanoids", "--report", "r.html", "--output", "o.csv"
    )
    assert "Took the label as continuous" in run.err
    assert "predict unseen rows with an R² of 0.8" in run.words
    assert pl.read_csv("o.csv").columns[-1] == "flavanoids"
    assert nearkin("select", *wine, "--task", "regression", "--json").json["task"] == "regression"


def test_select_tests_a_given_list(nearkin, wine):
    run = nearkin(
        "select", *wine, "--columns", "proline", "hue", "--report", "r.html", "--output", "o.csv"
    )
    assert run.words.startswith("proline and hue predict unseen rows with")
    assert pl.read_csv("o.csv").columns == ["proline", "hue", "kind"]


def test_several_radii_give_one_table_whose_advice_runs(nearkin, wine):
    run = nearkin(
        "reduct",
        "--radius",
        0.05,
        0.1,
        0.2,
        *wine,
        "--stop",
        "textbook",
        "--report",
        "r.html",
        "--output",
        "o.csv",
    )
    assert "radius dependency: columns accuracy" in run.words
    assert pl.read_csv("o.csv")["radius"].to_list() == [0.05, 0.1, 0.2]
    again = nearkin(*shlex.split(run.out.splitlines()[-1])[1:], "--json").json
    assert again["stop"] == "textbook"
    assert run.words.startswith(f"A reduct at radius {again['radius']} predicts unseen rows with")
    assert all(name in run.words for name in again["columns"])
    assert nearkin("reduct", *wine, "--radius", 0.1, 0.2, "--core").code == 2


@pytest.mark.parametrize("job", ["conflicts", "reduct"])
def test_precision_is_passed_on_and_said(nearkin, wine, job):
    strict, lenient = (
        nearkin(job, *wine, "--radius", 0.6, "--precision", p, "--json").json for p in (1, 0.8)
    )
    assert lenient["dependency"] > strict["dependency"]
    assert "Precision 0.8" in nearkin(job, *wine, "--precision", 0.8, "--report", "r.html").words


def test_one_command_gives_criteria_by_radii(nearkin, wine):
    words = ["--criterion", "dependency", "fuzzy", "entropy", "--radius", 0.1, 0.2]
    run = nearkin("reduct", *wine, *words, "--output", "o.csv", "--report", "r.html")
    table = pl.read_csv("o.csv")
    assert table["criterion", "radius"].n_unique() == len(table) == 6
    assert table["accuracy"].min() > 0.85
    for line in table.iter_rows(named=True):
        words = ["--criterion", line["criterion"], "--radius", line["radius"], "--json"]
        alone = nearkin("reduct", *wine, *words).json
        assert (", ".join(alone["columns"]), len(alone["columns"])) == (
            line["columns"],
            line["n_columns"],
        )
        assert f"{line['accuracy']:.1%}" in run.words
    assert "fuzzy: columns" in Path("r.html").read_text(encoding="utf-8")


def test_conflicts_in_a_few_thousand_rows_build_no_tree_and_are_the_same(nearkin, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    pl.DataFrame(X).with_columns(y=X[:, 0] > rng.normal(0, 0.3, 2000)).write_csv("t.csv")
    words = "conflicts", "t.csv", "--label", "y", "--json"
    by_tree = nearkin(*words).json
    monkeypatch.setattr("nearkin.neighbors.cost_model._TINY", 5e6)
    monkeypatch.setattr("nearkin.neighbors.kdtree.tree.split_rows", None)
    by_scan = nearkin(*words).json
    assert by_scan.pop("distances_computed") > by_tree.pop("distances_computed")
    assert by_scan == by_tree
