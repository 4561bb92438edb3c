import json
import operator
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from nearkin import InputError, explain

WORD = r'"(?:[^"\\]|\\.)*"'
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}


def read_rule(rule, frame):
    """The rows that a reader of the printed rule would pick."""
    if rule == "every row":
        return np.ones(frame.height, bool)
    quoted = [json.loads(word) for word in re.findall(WORD, rule)]
    places = iter(range(len(quoted)))
    rule = re.sub(WORD, lambda _: f"@{next(places)}", rule)

    def word(text):
        return quoted[int(text[1:])] if text.startswith("@") else text

    def holds(condition):
        name, test, value = re.fullmatch(r"(.+?) (is not|is|[<>!]?=|[<>]) (.+)", condition).groups()
        cells = frame[word(name)]
        if test.startswith("is"):
            return [(cell is None) == (test == "is") for cell in cells]
        parse = {pl.String: word, pl.Datetime: datetime.fromisoformat}
        value = parse.get(cells.dtype.base_type(), float)(value)
        return [cell is not None and COMPARE[test](cell, value) for cell in cells]

    clauses = [clause.strip("()").split(" and ") for clause in rule.split(" or ")]
    return np.any([np.all([holds(c) for c in clause], axis=0) for clause in clauses], axis=0)


def mixed_table(rng, rows):
    start = datetime(2023, 1, 1)
    frame = pl.DataFrame(
        {
            "bytes": rng.lognormal(8, 3, rows).round(),
            "tiny > x": rng.normal(size=rows) * 1e-7,
            "narrow": 1e6 + rng.random(rows),
            "flag": rng.integers(2, size=rows),
            "service": rng.choice(["http", "a and b", "missing", 'say "(hi)"', "\x1b[2J"], rows),
            "seen": [start + timedelta(seconds=s) for s in rng.random(rows) * 5e7],
        }
    )
    gaps = [pl.when(pl.Series(rng.random(rows) > 0.15)).then(name) for name in frame.columns]
    return frame.select(gaps)


@pytest.mark.parametrize("seed", range(40))
def test_the_figures_are_those_of_the_rule_as_printed(seed):
    rng = np.random.default_rng(seed)
    frame = mixed_table(rng, int(rng.choice([12, 60, 400])))
    ranks = frame.select(pl.all().rank().fill_null(0)).to_numpy()
    score = ranks @ (rng.normal(size=6) * (rng.random(6) < 0.4)) + rng.normal(size=frame.height)
    members = score >= np.quantile(score, rng.choice([0.5, 0.9, 1]))
    told = explain(frame, members)
    picked = read_rule(told.rule, frame)
    assert (picked == told.matches()).all()
    assert told.precision == members[picked].mean()
    assert told.recall == picked[members].mean()
    assert told.rule.isprintable()


@pytest.mark.parametrize(
    "rule",
    [
        "bytes > 50000 and service = http",
        "seen > 2024-03-01",
        "bytes is missing and flag = 0",
        'service = "missing"',
        "service != http and narrow < 1000000.2",
        "(bytes < 100 and flag = 1) or seen < 2023-02-01",
        "bytes > 1000 and bytes < 3000",
    ],
)
def test_a_planted_rule_comes_back_with_its_round_thresholds(rule):
    frame = mixed_table(np.random.default_rng(0), 6000)
    told = explain(frame, np.flatnonzero(read_rule(rule, frame)))

    def conditions(text):
        return {part.strip("()") for part in re.split(" and | or ", re.sub("(?<=[<>])=", "", text))}

    assert conditions(told.rule) == conditions(rule)
    assert min(told.precision, told.recall) > 0.99
    assert set(told.columns) == {part.split()[0] for part in conditions(rule)}


def test_a_few_rows_among_many_are_told_from_near_misses_that_no_sample_holds():
    x = np.random.default_rng(0).random((100_000, 4))
    x[:20, 2] = 5
    x[:10, 1] = -3
    x[20:30, 1] = -3
    told = explain(x, range(10))
    assert (sorted(told.columns), told.precision, told.recall) == ([1, 2], 1, 1)


def test_a_threshold_means_the_same_in_float32():
    x = np.repeat(np.float32([0.1, 0.2, 0.3, 0.4]), 5)[:, None]
    for cut in (5, 10, 15):
        told = explain(x, range(cut))
        *_, test, value = told.rule.split()
        assert (COMPARE[test](x[:, 0], np.float32(value)) == told.matches()).all()
        assert told.precision == told.recall == 1


@pytest.mark.parametrize(("members", "precision"), [([0, 1], 0.25), (range(8), 1)])
def test_rows_that_nothing_sets_apart_get_no_conditions(members, precision):
    told = explain(np.ones((8, 2)), members)
    assert (told.rule, told.columns, told.precision, told.recall) == ("every row", [], precision, 1)


@pytest.mark.parametrize("members", [[], [4], [-1], [0.5], [True], ["a"], [False] * 4, [[0, 1]]])
def test_bad_members_are_refused(members):
    with pytest.raises(InputError, match=r"[Mm]ember|mask"):
        explain(np.eye(4), members)


def test_a_weak_trend_in_half_the_rows_beats_a_rule_that_matches_everything():
    rng = np.random.default_rng(0)
    x = rng.random((4000, 3)) + 1
    told = explain(x, rng.random(4000) < np.where(x[:, 1] > 1.5, 0.6, 0.4))
    assert told.rule.startswith("column 1 > 1.5")
