"""What a review learns must hold for later rows, or the result must say that it cannot tell."""

import json

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import InputError, Review, apply_review

ROWS = np.arange(900)
USUAL = "Accepted publickey for ann from 10.0.0.{}", "Connection closed by 10.0.1.{} port 22"


def reviewed(table, truth, rounds=10, **options):
    review = Review(table, [int(truth.argmax())], **options)
    for _ in range(rounds):
        rows = review.propose(5)
        review.answer(rows, truth[rows])
    return review


def lines(stamp, is_rare, message):
    texts = (message(n) if rare else USUAL[n % 2].format(n % 250) for n, rare in enumerate(is_rare))
    return [f"{stamp.format(n % 60)} box sshd[{n}]: {text}" for n, text in enumerate(texts)]


def holds_later(model, later, truth):
    applied = apply_review(model, later)
    return sorted(applied.members) == applied.matches.tolist() == np.flatnonzero(truth).tolist()


@pytest.mark.parametrize("names", [["admin"], ["admin", "guest", "oracle", "test", "pi"]])
def test_a_new_name_is_no_evidence_against_a_line(names):
    def log(users):
        def message(n):
            return f"Invalid user {users[n // 30 % len(users)]} from 203.0.113.{n % 9}"

        return {"line": lines("Dec 9 06:00:{:02}", ROWS % 30 == 7, message)}

    review = reviewed(log(names), ROWS % 30 == 7)
    assert holds_later(review.model, log(["zhang", "ftpuser", "42"]), ROWS % 30 == 7)


def test_another_message_with_some_of_the_words_is_no_member():
    def log(message):
        return {"line": lines("Dec 9 06:00:{:02}", ROWS % 30 == 7, lambda n: message)}

    model = reviewed(log("Task moved from NEW to QUEUED"), ROWS % 30 == 7).model
    assert not model.predict(log("Task moved from QUEUED to RUNNING")).any()


def test_punctuation_marks_a_payload_whose_words_are_new():
    rng = np.random.default_rng(0)

    def payloads():
        words = ["".join(rng.choice(list("abcdefgh"), 5)) for _ in ROWS]
        return {
            "q": [
                f"{w};|/{w[::-1]}" if n % 30 == 7 else f"{w} {w[1:]}" for n, w in enumerate(words)
            ]
        }

    model = reviewed(payloads(), ROWS % 30 == 7, text="q").model
    assert np.array_equal(model.predict(payloads()), ROWS % 30 == 7)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Mar 30 06:00:{:02}", "Apr  1 06:00:{:02}"),
        ("[Sunday, 3 March 2024 06:00:{:02}]", "[Monday, 1 April 2024 06:00:{:02}]"),
        ("2024-03-30 6:00:{:02} AM CET", "2024-04-01 6:00:{:02} PM CEST"),
        ("[30/Mar/2024:06:00:{:02} +0100]", "[01/Apr/2024:06:00:{:02} +0200]"),
    ],
)
def test_no_word_of_a_rule_comes_from_a_timestamp(first, second):
    log = lines(first, [False] * 40, None) + lines(second, [False] * 400, None)
    assert nearkin.explain({"line": log}, range(40), text="line").precision < 0.2


@pytest.mark.parametrize(
    "culprits",
    [
        lambda week: [f"role-16889{week}0082"],
        lambda week: [f"203.0.{week}.9"],
        lambda week: [["eve", "mallory", "trudy"], ["chuck", "oscar"]][week],
    ],
)
def test_the_event_is_preferred_to_who_caused_it(culprits):
    is_bad = ROWS % 300 < 10

    def week(number):
        names = culprits(number)
        who = [names[n // 300 % len(names)] if is_bad[n] else f"user{n % 5}" for n in ROWS]
        event = np.where(is_bad, "GetSecret", np.array(["Decrypt", "GetUser", "List"])[ROWS % 3])
        return {"who": who, "event": event, "ms": np.random.default_rng(number).random(900)}

    assert holds_later(reviewed(week(0), is_bad).model, week(1), is_bad)


def test_a_counter_gives_way_to_a_value_that_recurs():
    is_bad = ROWS >= 870

    def week(number):
        sent = np.random.default_rng(number).random(900).cumsum() + 500 * number
        return {"total": sent, "state": np.where(is_bad, "down", "up")}

    assert holds_later(reviewed(week(0), is_bad).model, week(1), is_bad)


def test_an_id_that_is_the_class_is_kept():
    def week(number):
        rng = np.random.default_rng(number)
        return pl.DataFrame(
            {"sku": [f"A-{n}" for n in rng.integers(1000, 1030, 900)], "kg": rng.random(900)}
        )

    first, later = week(0), week(1)
    model = reviewed(first, (first["sku"] == "A-1007").to_numpy()).model
    assert holds_later(model, later, later["sku"] == "A-1007")


def amounts(seed, share=0.03, rows=3000, zeros=0.0):
    rng = np.random.default_rng(seed)
    is_rare = rng.random(rows) < share
    usual = rng.lognormal(3, 0.6, rows) * (rng.random(rows) >= zeros)
    table = {"amount": np.where(is_rare, rng.normal(900, 60, rows), usual), "b": rng.random(rows)}
    return pl.DataFrame(table), is_rare


@pytest.mark.parametrize("zeros", [0, 0.9])
def test_another_unit_is_drift_and_no_like_week_is(zeros):
    model = reviewed(*amounts(0, zeros=zeros)).model
    for factor in 0.01, 0.4536, 2.2, 100:
        later = amounts(1, zeros=zeros)[0].with_columns(pl.col("amount") * factor)
        assert list(apply_review(model, later).drifted) == ["amount"], factor
    for seed in range(1, 61):
        share, rows = [0, 0.03, 0.8][seed % 3], [1, 5, 30, 300, 20_000][seed % 5]
        assert not apply_review(model, amounts(seed, share, rows, zeros)[0]).drifted, seed


def test_an_absent_column_is_a_gap_unless_the_answer_rests_on_it(tmp_path):
    def day(name, **optional):
        records = [
            {"ms": 900 * (n % 30 == 7) + n % 97, "ok": [True, False, None][n % 3]}
            | (optional if n % 50 == 3 else {})
            for n in range(600)
        ]
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return nearkin.read_table(tmp_path / name)

    model = reviewed(day("a.jsonl", retry=2), ROWS[:600] % 30 == 7).model
    later = day("b.jsonl")
    assert holds_later(model, later, ROWS[:600] % 30 == 7)
    assert "'retry'" in apply_review(model, later).notices[0]
    with pytest.raises(InputError, match="lack the column 'ms'"):
        model.predict(later.frame.drop("ms"))


def test_a_review_goes_on_when_its_table_has_grown(tmp_path):
    is_rare = ROWS % 30 == 7
    log = pl.DataFrame({"line": lines("Dec 9 06:00:{:02}", is_rare, "I/O error on disk {}".format)})
    log = log.with_columns(host=pl.Series(np.where(ROWS < 500, "a", "b")))
    first = reviewed(log[:400], is_rare, 30, path=tmp_path / "r")
    first.answer(first.sample(20), [False] * 20)
    assert (first.exhausted, first.bound.sampled) == (True, 20)
    before = first.path.read_bytes()
    with pytest.raises(InputError, match="first 400 are not the same"):
        Review(log[1:], path=first.path)
    assert first.path.read_bytes() == before
    for notices in ("The review goes on with 500 new rows.",), ():
        review = Review(log.with_columns(more=1) if notices else log, [7], path=first.path)
        assert (review.answers, review.notices) == (first.answers, notices)
        assert (review.exhausted, review.bound) == (False, None)
    assert is_rare[review.propose(10)].all()


def test_a_common_name_that_was_never_asked_about_is_no_evidence_against_a_line():
    is_rare, rng = ROWS % 10 == 7, np.random.default_rng(0)
    users = np.where(
        ROWS % 20 == 7, "admin", ["".join(rng.choice(list("abcdef"), 5)) for _ in ROWS]
    )
    log = lines("Dec 9 06:00:{:02}", is_rare, lambda n: f"Failed password for {users[n]} from afar")
    review = Review({"line": log}, [17])
    review.answer(range(37, 900, 20), [True] * 44)
    assert sorted(review.members) == np.flatnonzero(is_rare).tolist()
