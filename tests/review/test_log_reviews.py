"""Reviews of logs: text in answers and in the saved file, next week's rows, and format 1."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin
from nearkin import InputError, Review, apply_review
from nearkin.report.view import RunContext
from nearkin.report.views.applied import VIEW

FORMAT_1 = Path(__file__).with_name("format_1.log.review.jsonl")
OLD_ANSWERS = {28: "yes", 53: "yes", 11: "no", 12: "skip", 10: "no"}


def reviewed(table, truth, path, rounds=15, batch=2, **options):
    review = Review(table, [int(truth.argmax())], path=path, **options)
    for _ in range(rounds):
        rows = review.propose(batch)
        review.answer(rows, truth[rows])
    return review


def headline(applied):
    return VIEW.summary(applied, RunContext()).headline


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.jsonl"


@pytest.mark.parametrize("rows", [500, 2500])
def test_next_week_gets_the_same_alerts_and_the_review_s_own_rule(path, rows):
    review = reviewed(*log(0, rows), path)
    later, is_alert = log(1)
    guessed = apply_review(path, later)
    rule, applied = review.explanation.rule, apply_review(path, later)
    for each in guessed, applied:
        assert sorted(each.members) == each.matches.tolist() == np.flatnonzero(is_alert).tolist()
    assert (applied.rule, applied.drifted, applied.notices) == (rule, {}, ())
    assert applied.sql == review.explanation.sql


def test_a_rule_that_the_saved_rows_would_not_give_is_saved_once_until_the_next_answer(path):
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    review = reviewed(x, (x[:, 0] > 2) & (x[:, 1] > 1), path)
    guessed, rule = apply_review(path, x).rule, review.explanation.rule
    review.save_rule()
    review.save_rule()
    assert guessed != rule == review.explanation.rule == apply_review(path, x).rule
    assert path.read_text().count('{"rule"') == 1
    review.skip(review.propose())
    assert apply_review(path, x).rule == guessed
    assert Review(x, path=path).answers == review.answers


def test_a_saved_rule_does_not_depend_on_learning_it_again(path, monkeypatch):
    frame, is_alert = log()
    review = reviewed(frame, is_alert, path)
    review.save_rule()
    monkeypatch.delattr("nearkin.review.learner.learn_rule")
    assert apply_review(path, frame).rule == review.explanation.rule


def test_an_answer_holds_only_for_the_same_text_as_typed(path):
    urls = ["/get?id=1", "/get?id=2", "/get?id=1", "/GET?id=1", *(f"/a/b{n}/c" for n in range(30))]
    review = Review({"url": urls}, [0], path=path, ask_twins=False)
    assert review.twins([0]).tolist() == [0, 2]
    assert sorted(review.propose(2)) == [1, 3]
    review.answer([1], [False])
    applied = apply_review(path, {"url": urls[:2]})
    assert (applied.members.tolist(), applied.scores[1]) == ([0], 0)
    with pytest.raises(InputError, match="its values"):
        Review({"url": [*urls[:-1], "/a/b99/c"]}, path=path)


def test_a_refused_message_is_not_asked_again_with_other_numbers():
    frame, is_alert = log()
    review = reviewed(frame[["message"]], is_alert, None, rounds=24, batch=1)
    asked = frame["message"][[row for row, said in review.answers.items() if said == "no"]]
    assert asked.str.contains("parity").sum() == 1


def test_the_saved_file_holds_texts_as_typed_and_resumes_to_the_same_scores(path):
    frame, is_alert = log()
    review = reviewed(frame, is_alert, path, rounds=20)
    header, step, *_ = map(json.loads, path.read_text().splitlines())
    assert (header["version"], header["columns"][1]) == (
        2,
        {"name": "message", "kind": "text", "levels": []},
    )
    assert step["values"][1] == frame["message"][step["row"]]
    assert (Review(frame.to_pandas(), path=path).scores == review.scores).all()
    applied = apply_review(path, frame)
    is_open = ~np.isin(applied.ranking, review.twins([*review.seeds, *review.answers]))
    assert (review.scores[applied.ranking] == applied.scores)[is_open].all()


def sizes(seed, rows=600):
    rng, is_large = np.random.default_rng(seed), np.arange(rows) % 30 == 0
    columns = {"size": rng.normal(100, 5, rows) + 60 * is_large, "noise": rng.random(rows)}
    return pl.DataFrame(columns | {"user": rng.integers(250, size=rows).astype(str)}), is_large


@pytest.mark.parametrize(
    ("change", "drifted"),
    [
        (pl.col("size") / 1024, ["size"]),
        (pl.lit(None, pl.Float64).alias("size"), ["size"]),
        (pl.col("size"), []),
        (pl.col("noise") + 5, []),
        (pl.col("user") + "x", []),
    ],
)
def test_an_all_clear_is_given_only_where_the_review_has_looked(path, change, drifted):
    reviewed(*sizes(0), path)
    later, is_large = sizes(1)
    applied = apply_review(path, later.filter(~is_large).with_columns(change))
    assert list(applied.drifted) == drifted
    assert headline(applied).startswith("The review cannot tell" if drifted else "0 of 580 rows")


def test_messages_in_other_words_are_no_all_clear(path):
    reviewed(*log(), path)
    later = log(1)[0].with_columns(message=pl.format("Speicherfehler bei Adresse {}", "pid"))
    assert list(apply_review(path, later).drifted) == ["message"]


def test_format_1_applies_as_it_is_and_cannot_tell_past_its_clock():
    """The file was written by version 0.1.0. It must never be made anew."""
    assert sorted(apply_review(FORMAT_1, log(0, 100)[0]).members[:3]) == [3, 28, 53]
    assert "cannot tell" in headline(apply_review(FORMAT_1, log(1)[0]))


def test_format_1_is_migrated_with_all_its_answers(path):
    path.write_bytes(old := FORMAT_1.read_bytes())
    review = Review(log(0, 100)[0], [3], path=path)
    assert (review.answers, review.data.names) == (OLD_ANSWERS, ["host", "message"])
    assert "format 2" in review.notices[0]
    assert path.read_bytes().startswith(old)
    later, is_alert = log(1)
    assert sorted(apply_review(path, later).members) == np.flatnonzero(is_alert).tolist()
    migrated, again = path.read_bytes(), Review(log(0, 100)[0], path=path)
    assert (again.answers, again.notices, path.read_bytes()) == (OLD_ANSWERS, (), migrated)
    assert (again.undo(), again.answers[10]) == (10, "yes")


def test_a_migration_that_is_cut_short_or_refused_loses_nothing(path):
    path.write_bytes(old := FORMAT_1.read_bytes())
    frame = log(0, 100)[0]
    with pytest.raises(InputError, match="has changed"):
        Review(frame.reverse(), path=path)
    assert path.read_bytes() == old
    Review(frame, path=path)
    path.write_bytes(path.read_bytes()[:-200])
    assert Review(frame, path=path).answers == OLD_ANSWERS


def test_a_review_that_another_has_migrated_writes_no_more(path):
    path.write_bytes(FORMAT_1.read_bytes())
    frame = log(0, 100)[0]
    as_it_was = Review(frame, path=path, keep=["at", "pid"], ignore="message")
    assert path.read_bytes() == FORMAT_1.read_bytes()
    Review(frame, path=path)
    with pytest.raises(InputError, match="migrated"):
        as_it_was.answer(20, False)
    assert Review(frame, path=path).answers == OLD_ANSWERS


def test_an_applied_review_has_a_page_and_rows_with_its_rule(path):
    reviewed(*log(), path)
    later, is_alert = log(1)
    applied = apply_review(path, later.with_columns(tags=pl.lit([1, 2])))
    assert later["message"][3] in nearkin.to_html(applied)
    assert nearkin.to_frame(applied).sort("row")["rule"].to_list() == is_alert.tolist()
