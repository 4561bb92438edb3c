import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

SAVED = Path("week.review.jsonl")


def write_week(name, seed, codes=("007", "010", "020")):
    rng, rare = np.random.default_rng(seed), np.arange(300) < 10
    pl.DataFrame(
        {
            "ticket": [f"T{seed}-{row}" for row in range(300)],
            "noise": rng.random(300).round(3),
            "bytes": np.where(rare, 90_000, 0) + rng.integers(100, 9000, 300),
            "branch": np.where(rare, "007", rng.choice(codes, 300)),
            "secret": [f"hush {row % 3}" for row in range(300)],
            "kind": np.where(rare, "upload", "usual"),
        }
    ).write_csv(name)


@pytest.fixture
def review(nearkin, monkeypatch):
    """Runs a review of week.csv on piped answers."""
    write_week("week.csv", 0)
    columns = ["--id", "ticket", "--label", "kind", "--ignore", "secret", "--nominal", "branch"]

    def run(answers, *words):
        piped = io.BytesIO("".join(f"{word}\n" for word in answers).encode())
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        return nearkin("review", "week.csv", *columns, *words)

    return run


def test_a_sitting_shows_rows_beside_the_seed_and_ends_with_the_rule(review):
    run = review(["y", "YES", " y ", "", "r", "a", "q", "y"], "--seed", "T0-3")
    assert run.code == 0
    assert "The seed is ticket T0-3" in run.err
    assert "Question 4:" in run.err
    assert "Question 5:" not in run.err
    assert run.err.index("bytes") < run.err.index("noise")
    assert "hush" not in run.err
    assert "upload" not in run.err
    assert "4 confirmed" in run.words
    assert "Rule bytes > " in run.words
    assert "100% of the members are 'upload'" in run.words


def test_starting_again_resumes_where_one_sitting_would_be(review):
    whole = review("yysnuyy", "--seed", "T0-3", "--json", "--save", "whole.jsonl").json
    review("yysn", "--seed", "T0-3")
    rest = review("uyy", "--json")
    assert "Resuming after 4 answers" in rest.err
    assert list(rest.json["answers"].values()) == ["yes", "yes", "skip", "yes", "yes"]
    assert rest.json | {"path": "whole.jsonl"} == whole


def test_it_says_when_to_stop_and_writes_the_members(review):
    review("", "--seed", "T0-3")
    with SAVED.open("a") as file:
        for row, line in enumerate(pl.read_csv("week.csv", infer_schema=False)[:100].rows()):
            values = [float(line[1]), int(line[2]), ["007", "010", "020"].index(line[3])]
            step = {"row": row, "answer": "yes" if row < 10 else "no", "values": values}
            print(json.dumps(step), file=file) if row != 3 else None
    assert "were all no" not in review("").err
    run = review("n", "--output", "members.csv", "--json")
    assert "The last 91 answers were all no: nothing more lies near the rows found." in run.err
    assert run.json["exhausted"]
    assert "long shot" in " ".join(run.err.split())
    members = pl.read_csv("members.csv", infer_schema=False)
    assert members["ticket"].to_list() == run.json["ids"]["members"]
    assert members["found_by"].to_list() == ["seed"] + ["yes"] * 9
    assert set(members["branch"]) == {"007"}


def test_a_piped_word_that_is_no_answer_stops_the_sitting(review):
    run = review(["y", "maybe", "n"], "--seed", "T0-3")
    assert (run.code, "'maybe' is not an answer" in run.err) == (2, True)
    assert list(review("", "--json").json["answers"].values()) == ["yes"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--seed", "T0-4"], "other seeds"),
        (["--ignore", "noise"], "no longer uses the columns 'noise'"),
        (["--save", "new.jsonl"], "--seed"),
        (["--save", "week.csv"], "also an input"),
        (["--output", SAVED], "also an input"),
    ],
)
def test_refusals_change_no_file(review, words, message):
    review("y", "--seed", "T0-3")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = review("y", *words)
    assert (run.code, message in run.err) == (2, True), run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_cells_cannot_steer_the_terminal_and_a_small_table_runs_out(nearkin, monkeypatch):
    Path("t.csv").write_text("[red]a,b\n\x1b[2J,1\n\x1b[2J,1\nx,5\nx,5\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"n\ny\n")))
    run = nearkin("review", "t.csv", "--seed", "0")
    assert "\x1b" not in run.err + run.out
    assert "[red]a" in run.err
    assert "also holds for 1 identical row" in " ".join(run.err.split())
    assert "\nNo row is left" in run.err
    assert "2 members in 4 rows: 1 confirmed and 1 identical" in run.words


def test_apply_ranks_a_new_file_with_the_saved_file_alone(review, nearkin):
    review("yyyy", "--seed", "T0-3")
    Path("week.csv").unlink()
    write_week("next.csv", 1, codes=("007", "020"))
    run = nearkin("apply", SAVED, "next.csv", "--id", "ticket", "--json", "--output", "ranked.csv")
    assert set(run.json["ranking"][:10]) == set(range(10))
    assert "never saw" not in run.err
    ranked = pl.read_csv("ranked.csv")
    assert ranked["ticket"].to_list() == run.json["ids"]["ranking"]
    assert ranked["member"].sum() == len(run.json["members"]) > 5
    assert "of 300 rows look like" in nearkin("apply", SAVED, "next.csv").words


def test_apply_refuses_swapped_files_and_missing_columns(review, nearkin):
    review("y", "--seed", "T0-3")
    pl.read_csv("week.csv").drop("bytes").write_csv("less.csv")
    for words, message in [
        (["week.csv", SAVED], "not a saved review"),
        ([SAVED, "less.csv"], "lack the column 'bytes'"),
        ([SAVED, "week.csv", "--output", SAVED], "also an input"),
    ]:
        run = nearkin("apply", *words)
        assert (run.code, message in run.err) == (2, True), run.err


def test_a_saved_review_goes_on_with_a_seed_its_skips_or_a_sample(review):
    [skipped] = review("s", "--seed", "T0-3", "--json").json["answers"]
    assert review("y", "--ask", "skipped", "--json").json["answers"] == {skipped: "yes"}
    assert review("", "--add-seed", "T0-200", "--json").json["seeds"] == [3, 200]
    run = review("nnn", "--ask", "random")
    assert "A random sample of 3 of the 297 open rows held 0 members" in run.words
    assert review("n", "--ask", "random", "--json").json["bound"]["sampled"] == 4


def test_from_a_log_to_sql_and_a_report_on_next_week(nearkin, monkeypatch):
    for week in 0, 1:
        log(week)[0].write_csv(f"{week}.csv")
    sql = """instr("message", 'data storage') > 0\n"""
    assert nearkin("find", "0.csv", "--seed", 3, "--sql").out == sql
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y\ny\n")))
    run = nearkin("review", "0.csv", "--seed", 3, "--sql")
    assert run.out == sql
    assert "at (not" in run.err
    assert "Underlined words" in run.err
    assert nearkin("apply", "0.review.jsonl", "1.csv", "--sql").out == sql
    run = nearkin("apply", "0.review.jsonl", "1.csv", "--report", "r.html")
    assert "20 of 500 rows look like" in run.words
    assert "It holds for 20 rows, of which 20 score over 0.5" in run.words
    assert "2024-03-08 00:03:00" in Path("r.html").read_text()
    assert "Give either" in nearkin("find", "0.csv", "--seed", 3, "--sql", "--json").err


def test_resuming_without_an_ignore_names_the_option(review):
    review("y", "--seed", "T0-3", "--ignore", "noise")
    run = review("y")
    assert (run.code, "add --ignore noise" in run.err, "has changed" in run.err) == (2, True, False)


def test_from_a_review_to_a_nightly_job(review, nearkin):
    assert "Wrote m.json." in review("yyyyyyyyyn", "--seed", "T0-3", "--model", "m.json").err
    SAVED.unlink()
    write_week("next.csv", 1)
    week = pl.read_csv("next.csv", schema_overrides={"branch": pl.String})
    week[10:].write_csv("quiet.csv")
    week.with_columns(pl.col("bytes") / 1024).write_csv("kilobytes.csv")
    week.drop("bytes").write_csv("less.csv")
    files = "quiet.csv", "less.csv", "next.csv", "kilobytes.csv"
    assert [nearkin("apply", "m.json", f, "--fail-if-found").code for f in files] == [0, 2, 3, 4]
    assert nearkin("apply", "m.json", "next.csv").code == 0
    assert "also an input" in review("", "--seed", "T0-3", "--model", "week.csv").err


def test_sql_takes_a_dialect_or_none_wherever_it_stands(nearkin):
    log()[0].write_csv("t.csv")
    for words, start in [
        (["--sql", "t.csv"], 'instr("message"'),
        (["t.csv", "--sql"], 'instr("message"'),
        (["--sql", "postgres", "t.csv"], 'strpos("message"'),
        (["t.csv", "--sql=sqlite"], "instr([message]"),
    ]:
        assert nearkin("find", "--top", 20, *words, "--seed", 3).out.startswith(start)
    run = nearkin("find", "t.csv", "--seed", 3, "--sql", "mysql")
    assert (run.code, "must be one of" in run.err) == (2, True)


def test_an_added_seed_is_shown_says_what_it_overrules_and_can_be_removed(review):
    [row] = review("n", "--seed", "T0-3", "--json").json["answers"]
    run = review("u", "--add-seed", f"T0-{row}", "--json")
    assert f"Row {row} is now a seed, but you had said no" in run.err
    assert f"The seed is ticket T0-{row}" in run.err
    assert run.json["seeds"] == [3, int(row)]
    assert review("", "--remove-seed", f"T0-{row}", "--json").json["answers"] == {row: "no"}


def test_sigterm_ends_a_review_in_a_terminal_with_its_output(tmp_path):
    write_week(tmp_path / "week.csv", 0)
    command = [sys.executable, "-m", "nearkin", "review", "week.csv", "--seed", "3"]
    with subprocess.Popen(
        [*command, "--output", "o.csv"], cwd=tmp_path, stdin=-1, stdout=-1, stderr=-1, text=True
    ) as process:
        next(line for line in process.stderr if "Question 1" in line)
        process.terminate()
        assert "Wrote o.csv." in process.stderr.read()
    assert (process.returncode, (tmp_path / "o.csv").exists()) == (0, True)
