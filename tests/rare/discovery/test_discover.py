import json
import pickle
import shlex
import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin as library
from nearkin import InputError, discover

SIZES = {"a": 30, "b": 15, "c": 8}


def planted(seed=0, rows=1500, kinds="abc"):
    """Ordinary rows, a few lone outliers, and small groups that each stand out in one column."""
    rng = np.random.default_rng(seed)
    labels = np.array(
        ["usual"] * rows + ["lone"] * 10 + [k for k in kinds for _ in range(SIZES[k])]
    )
    x = rng.normal(size=(len(labels), 6))
    x[labels == "lone"] *= 12
    for place, kind in enumerate("abc"):
        x[labels == kind] *= 0.4
        x[labels == kind, place] += 9
    return pl.DataFrame(x.round(3), list("pqrstu")).with_columns(kind=labels)


def named(frame, groups):
    return [frame["kind"][group.members].mode()[0] for group in groups]


@pytest.fixture(scope="module")
def found():
    return discover(planted(), label="kind")


def test_planted_groups_come_first_whole_and_with_their_rules(found):
    frame, first = planted(), found.groups[:3]
    assert sorted(named(frame, first)) == list("abc")
    for kind, group in zip(named(frame, first), first, strict=True):
        kinds = frame["kind"][group.members].to_list()
        assert (kinds.count(kind), "usual" in kinds) == (SIZES[kind], False)
        assert (frame["kind"][group.exemplar], group.is_clearly_apart) == (kind, True)
        assert group.explanation.columns[0] == "pqr"["abc".index(kind)]
    assert not any(group.is_clearly_apart for group in found.groups[3:])
    assert found.verdict.startswith("3 small groups stand clearly apart in the 1,563 rows")


@pytest.mark.parametrize("seed", [1, 3])
def test_a_lone_outlier_neither_hides_a_group_nor_stands_for_it(seed):
    frame = planted(seed)
    groups = discover(frame, 3, ignore="kind").groups
    assert sorted(frame["kind"][[group.exemplar for group in groups]]) == list("abc")


def test_groups_are_in_order_disjoint_and_led_by_their_exemplars(found):
    members = np.concatenate([group.members for group in found.groups])
    assert len(set(members)) == len(members)
    assert all(
        group.exemplar == group.members[0] and len(group.members) > 3 for group in found.groups
    )
    assert (np.diff([group.evidence for group in found.groups]) <= 0).all()
    assert all(group.is_clearly_apart == (group.evidence > 0) for group in found.groups)


def test_labels_threads_and_an_index_change_nothing_and_a_short_list_is_the_best(found):
    index = library.Index(planted().drop("kind"))
    short = discover(index, 2, n_jobs=1).groups
    assert [g.members.tolist() for g in short] == [g.members.tolist() for g in found.groups[:2]]


def test_a_longer_list_begins_as_a_shorter_one(found):
    longer = discover(planted(), 40, label="kind").groups
    assert len(longer) == 40
    assert [g.members.tolist() for g in longer[:25]] == [g.members.tolist() for g in found.groups]


def test_a_list_that_is_cut_short_says_so():
    assert discover(planted(), 2, ignore="kind").verdict.startswith("At least 2 small groups")
    assert discover(planted(), 3, ignore="kind").verdict.startswith("3 small groups")


@pytest.mark.parametrize("table", [[[1.0]], np.ones((50, 2)), {"a": list("aab")}])
def test_a_table_with_next_to_nothing_in_it(table):
    found = discover(table)
    assert (found.groups, library.to_frame(found).height) == ([], 0)
    assert "No small group stands apart" in library.to_html(found)


def test_a_group_that_the_sample_of_a_large_table_misses_is_found(monkeypatch):
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_SAMPLED", 40)
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_STRATIFIED", 1500)
    frame = planted(rows=6000, kinds="c")
    assert named(frame, discover(frame, 1, ignore="kind").groups) == ["c"]


def test_a_rare_message_is_a_group():
    frame, is_alert = log(rows=1000)
    assert sorted(discover(frame).groups[0].members) == np.flatnonzero(is_alert).tolist()


def test_bad_arguments():
    with pytest.raises(InputError, match="n_groups"):
        discover(planted(), 0)
    with pytest.raises(InputError, match=r"earlier table.*'q'"):
        discover(planted(), against=planted().drop("q"))


def test_a_result_has_a_notebook_view_and_pickles_without_its_table(found):
    assert found._repr_html_().count('class="nk-card"') == 3
    copy = pickle.loads(pickle.dumps(found))
    assert copy.groups[0].members.tolist() == found.groups[0].members.tolist()
    assert copy.verdict == found.verdict
    assert "lone" not in str(pickle.dumps(discover(planted(), 1, label="kind")))


def test_the_command_writes_its_outputs_and_a_card_s_command_reviews_its_group(
    nearkin, monkeypatch
):
    planted().with_row_index("n").with_columns(n=pl.format("r{}", "n")).write_csv("t.csv")
    planted(1, kinds="ac").write_csv("old.csv")
    words = "discover", "t.csv", "--label", "kind", "--id", "n", "--n-groups", 3
    run = nearkin(*words, "--output", "g.csv", "--report", "r.html")
    groups, rows = (
        nearkin(*words, "--json").json["groups"],
        pl.read_csv("g.csv", infer_schema_length=None),
    )
    assert rows.filter(group=2)["n"].to_list() == groups[1]["ids"]["members"]
    assert all(f"is {group['traits'][0]['value']} (usually" in run.words for group in groups)
    assert Path("r.html").read_text().count("nearkin review t.csv") == 4
    [command] = [line for line in run.out.splitlines() if "nearkin review" in line]
    monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(b"q\n")))
    review = json.loads(nearkin(*shlex.split(command)[1:], "--json").out)
    of_class = np.flatnonzero(planted()["kind"] == groups[0]["label"]["label"])
    assert set(of_class) <= set(review["members"])
    new = nearkin(*words, "--against", "old.csv", "--json").json
    assert new["groups"][0]["label"]["label"] == "b"


@pytest.mark.parametrize(("rows", "width"), [(40, 3), (100, 300), (200, 300)])
def test_a_group_of_six_in_a_small_table(rows, width):
    X = np.random.default_rng(0).normal(size=(rows, width))
    X[:6, : 1 + width // 10] = 30 + X[:6, : 1 + width // 10] / 10
    assert sorted(discover(X, 1).groups[0].members) == list(range(6))


def test_a_tiny_table_gets_no_all_clear():
    assert "too few" in discover(np.random.default_rng(0).random((12, 2))).verdict


def test_a_closed_group_of_over_half_a_subgraph_is_not_cut_to_pieces():
    rng = np.random.default_rng(0)
    lumps = np.repeat([[8.0, 8, 0], [8, 8, 0.33]], [150, 170], axis=0)
    group = lumps + rng.normal(0, [0.02, 0.02, 0.07], lumps.shape)
    best = discover(np.vstack([group, rng.normal(0, 1, (30_000, 3))])).groups[0]
    assert sorted(best.members) == list(range(320))


def test_the_terminal_fits_a_screen_and_folds_the_other_groups_away(nearkin, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    planted().write_csv("t.csv")
    lines = nearkin("discover", "t.csv", "--label", "kind", "--output", "g.csv").out.splitlines()
    assert len(lines) <= 24
    assert [line[:2] for line in lines if line[:1].isdigit()] == ["3 ", "1.", "2.", "3."]
    rows = pl.read_csv("g.csv", infer_schema_length=None)
    assert rows.filter("apart")["kind"].value_counts().sort("kind").rows() == list(SIZES.items())
    assert set(rows.filter(pl.col("outlier") <= 8)["kind"]) == {"lone"}
    assert "And 2 more; --show 3" in nearkin("discover", "t.csv", "--show", 1, "--id", "kind").out
