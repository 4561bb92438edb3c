import json
import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import InputError, Review, apply_review, read_table

FORMAT_1 = Path(__file__).with_name("format_1.review.jsonl")


def week(seed, rows=400):
    """Connections, of which the first tenth are large uploads. It never changes for a seed."""
    rng = np.random.RandomState(seed)
    rare = np.arange(rows) < rows // 10
    return pl.DataFrame(
        {
            "bytes": np.where(rare, 90_000, 0) + rng.randint(100, 9000, rows),
            "service": np.where(rare, "ftp", rng.choice(["http", "smtp", "dns"], rows)),
            "delay": pl.Series(np.where(rng.rand(rows) < 0.2, np.nan, rng.rand(rows).round(2))),
            "day": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.randint(0, 7, rows)],
        }
    )


@pytest.fixture
def path(tmp_path):
    """A saved review of `week(0)` with ten yeses and two noes."""
    path = tmp_path / "saved.jsonl"
    Review(week(0), [0], path=path).answer([*range(1, 11), 100, 101], [True] * 10 + [False] * 2)
    return path


def test_resuming_gives_the_same_answers_and_questions(path):
    first = Review(week(0), [0], path=path)
    first.skip([200, 201])
    first.undo()
    first.answer(5, False)
    again = Review(week(0).to_pandas(), path=path, random_state=7)
    assert again.answers == first.answers
    assert (again.answers[5], again.answers[200], len(again.answers)) == ("no", "skip", 13)
    assert (again.propose(9) == first.propose(9)).all()
    unsaved = Review(week(0), [0])
    unsaved.answer([*list(first.answers)[:-2], 5], [True] * 9 + [False] * 3)
    assert (unsaved.scores == again.scores).all()


def test_an_answer_is_synced_before_the_call_returns(path, monkeypatch):
    review, synced = Review(week(0), path=path), []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
    review.answer(20, True)
    assert json.loads(synced[-1].splitlines()[-1])["row"] == 20
    assert path.stat().st_mode & 0o077 == 0


def test_an_answer_that_the_disk_refuses_is_not_counted(path, monkeypatch):
    review, before = Review(week(0), path=path), path.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        review.answer(20, True)
    assert 20 not in review.answers
    assert path.read_bytes() == before


def test_a_file_cut_off_anywhere_keeps_its_whole_lines(path):
    whole, table = path.read_bytes(), week(0)
    header = whole.index(b"\n")
    for end in [
        0,
        5,
        40,
        header - 1,
        header,
        header + 1,
        *range(len(whole) - 90, len(whole), 8),
        len(whole) - 1,
    ]:
        path.write_bytes(whole[:end])
        kept = max(0, whole[: end + 1].count(b"\n") - 1)
        review = Review(table, [0], path=path)
        assert len(review.answers) == kept
        review.answer(300, False)
        assert len([json.loads(line) for line in path.read_text().splitlines()]) == kept + 2


def test_an_editor_s_line_endings_do_no_harm(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    Review(week(0), path=path).answer(300, False)
    assert len(Review(week(0), path=path).answers) == 13


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:-1], "had 400 rows and now has 399"),
        (lambda t: t.reverse(), "order of its rows"),
        (lambda t: t.with_columns(t["bytes"].clone().scatter(399, 1)), "values"),
        (lambda t: t.drop("delay"), "no longer uses the columns 'delay'"),
        (lambda t: t.with_columns(more=1), "also uses the columns 'more'"),
        (lambda t: t.with_columns(t["service"].replace("smtp", "ssh")), "levels of 'service'"),
    ],
)
def test_a_changed_table_is_refused_and_the_file_untouched(path, change, message):
    path.write_bytes(before := path.read_bytes() + b'{"row": 3')
    with pytest.raises(InputError, match=message):
        Review(change(week(0)), [0], path=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "a,b\n1,2\n", "not a saved review"),
        (lambda text: "my notes", "not a saved review"),
        (lambda text: text.replace('"version": 2', '"version": 4'), "format 4.*Upgrade"),
        (lambda text: text.replace('{"row": 2,', '{"row" 2,'), "line 3"),
        (lambda text: text.replace('{"row": 2,', '{"row": 400,'), "no row 400"),
        (lambda text: text + '{"row": 7, "answer": "yes", "values": [1]}\n', "4 values"),
        (lambda text: text + '{"row": 77, "answer": "undo"}\n', "has no answer"),
        (lambda text: text + '{"row": 7}\n', "lacks 'answer'"),
        (lambda text: text.replace('"seeds": [{"row": 0', '"seeds": [{"row": 50'), "other seeds"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_refused_and_untouched(path, damage, message):
    path.write_text(before := damage(path.read_text()))
    with pytest.raises(InputError, match=message):
        Review(week(0), [0], path=path)
    assert path.read_text() == before


def test_two_reviews_of_one_file_see_each_other(path):
    one, other = Review(week(0), path=path), Review(week(0), path=path)
    step = other.step
    assert one.answer_once(20, "yes")
    assert not other.answer_once(20, "no")
    assert other.undo(at_step=step) is None
    assert other.answers[20] == "yes"
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    with pytest.raises(InputError, match="replaced"):
        one.skip(21)


def test_racing_processes_record_every_answer_once(tmp_path):
    script = (
        "import sys, numpy, nearkin\n"
        "review = nearkin.Review(numpy.arange(150.0)[:, None], [0], path=sys.argv[1])\n"
        "print(flush=True), input()\n"
        "print(sum(review.answer_once(row, 'no') for row in range(1, 150)))"
    )
    command = [sys.executable, "-c", script, tmp_path / "race"]
    racers = [subprocess.Popen(command, stdin=-1, stdout=-1, bufsize=0) for _ in range(2)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
    assert sum(int(racer.communicate()[0]) for racer in racers) == 149
    lines = (tmp_path / "race").read_text().splitlines()
    assert [json.loads(line)["row"] for line in lines[1:]] == list(range(1, 150))


def test_apply_finds_next_week_s_members_whatever_the_layout(path):
    new = week(1)
    applied = apply_review(path, new)
    assert set(applied.members) == set(range(40))
    assert sorted(applied.ranking) == list(range(400))
    assert (np.diff(applied.scores) <= 0).all()
    # Alone, this row's table has other levels and ranges.
    alone = apply_review(path, new[3].select(reversed(new.columns)).with_columns(more=1))
    assert alone.scores[0] == applied.scores[applied.ranking == 3]


@pytest.mark.parametrize("more", [0, 30])
def test_apply_on_the_reviewed_table_gives_the_review_s_scores(path, more):
    Review(week(0), path=path).answer(range(200, 200 + more), [False] * more)
    applied, review = apply_review(path, week(0)), Review(week(0), path=path)
    is_open = ~np.isin(applied.ranking, [0, *review.answers])
    assert (review.scores[applied.ranking] == applied.scores)[is_open].all()
    assert sorted(applied.members) == sorted(review.members)


def test_apply_names_what_is_wrong_with_new_rows(path):
    with pytest.raises(InputError, match="'bytes'"):
        apply_review(path, week(1).drop("bytes"))
    with pytest.raises(InputError, match="No such file"):
        apply_review(path.with_name("other"), week(1))
    odd = week(1).with_columns(service=pl.lit("FTP"), delay=pl.lit(None, pl.Float64))
    categories, empty = apply_review(path, odd).notices
    assert "'service' has levels that the review never saw, in 400" in categories
    assert "'delay' is empty" in empty


def test_a_file_of_format_1_still_resumes_and_applies(tmp_path):
    """The file was written by version 0.1.0. It must never be made anew."""
    path = tmp_path / "old.jsonl"
    path.write_bytes(FORMAT_1.read_bytes())
    review = Review(week(0, rows=60), path=path)
    assert review.answers == {1: "yes", 2: "yes", 3: "yes", 30: "no", 31: "skip"}
    assert set(apply_review(FORMAT_1, week(1)).ranking[:40]) == set(range(40))


def visits(path):
    """A file with every kind of column that version 0.1.0 read in another way."""
    lines = ["line,code,zip,seen,total,stamp,sex,age"]
    for row in range(24):
        code = "038.10" if row < 6 else ["250.10", "250.1", "401.90"][row % 3]
        cells = [(7 * row) % 24, code, f"0{row % 2}7", f"{13 + row % 2}/02/2024"]
        cells += [[1.0, 0.9999999999999999][row % 2], 2**60 + row**2, "fFm"[row % 3], 20 + row // 2]
        lines.append(",".join(map(str, cells)))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(("door", "case"), [("library", None), ("command", "merge")])
def test_format_1_keeps_its_columns_where_a_table_is_now_read_otherwise(tmp_path, door, case):
    """The files were written by version 0.1.0. They must never be made anew."""
    path, table = tmp_path / "old.jsonl", read_table(visits(tmp_path / "visits.csv"))
    path.write_bytes(FORMAT_1.with_name(f"format_1.{door}.review.jsonl").read_bytes())
    review = Review(table, path=path, nominal=["code", "zip", "seen"], case=case)
    assert list(review.answers.values()) == ["yes", "yes", "no"]
    assert "line" in review.data.names
    review.answer(23, False)
    applied = apply_review(path, table, case=case)
    assert set(review.confirmed) <= set(applied.members) <= set(review.members)
    assert applied.notices == ()


def test_a_review_remembers_how_its_file_was_read(tmp_path):
    table = read_table(visits(tmp_path / "visits.csv"), case="merge")
    review = Review(table, [0], path=tmp_path / "r", nominal="code")
    review.answer(range(1, 24), np.arange(1, 24) < 6)
    assert Review(table, path=review.path, nominal="code").data.columns == review.data.columns
    (tmp_path / "next.csv").write_text(table.path.read_text().replace(",m,", ",M,"))
    applied = apply_review(review.path, read_table(tmp_path / "next.csv"))
    assert (sorted(applied.members), applied.notices) == (list(range(6)), ())


def test_reading_the_explanation_writes_nothing_and_saving_the_rule_does(tmp_path):
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    review = Review(X, [int(X[:, 0].argmax())], path=(path := tmp_path / "r.jsonl"))
    for _ in range(4):
        rows = review.propose(5)
        review.answer(rows, X[rows, 0] + X[rows, 1] > 3)
    before, rule = path.read_bytes(), review.explanation.rule
    assert (path.read_bytes(), apply_review(path, X[:9]).rule != rule) == (before, True)
    review.save_rule()
    assert apply_review(path, X[:9]).rule == rule


def test_ctrl_c_during_the_prior_s_search_loses_no_answer(path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    review = Review(week(0), path=path)
    monkeypatch.setattr("nearkin.review.cold_start_prior.best_search", interrupt)
    with pytest.raises(KeyboardInterrupt):
        review.answer([20, 21, 22], [True] * 3)
    monkeypatch.undo()
    assert len(Review(week(0), path=path).answers) == 15


def test_a_file_of_format_2_resumes_and_applies_with_all_that_it_holds(tmp_path):
    """The file has two samples and an undone seed. It must never be made anew."""
    path = tmp_path / "old.jsonl"
    path.write_bytes(old := FORMAT_1.with_name("format_2.review.jsonl").read_bytes())
    review = Review(week(0, rows=100), path=path)
    assert (review.seeds.tolist(), review.skipped.tolist(), len(review.answers)) == (
        [0, 5],
        [31],
        14,
    )
    assert (review.bound.sampled, path.read_bytes()) == (10, old)
    applied = apply_review(path, week(1))
    assert sorted(applied.members) == applied.matches.tolist() == list(range(40))
    review.answer(6, True)
    assert sorted(apply_review(path, week(0, rows=100)).members) == sorted(review.members)
