"""A rule's WHERE clause selects the rows for which the rule holds, in DuckDB and in SQLite."""

import datetime as dt
import pickle
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin

NAMES = [
    "order",
    'say "hi"',
    "a.b",
    "o'clock",
    "x; DROP TABLE t --",
    "名前",
    "?",
    "%s",
    "a\\b",
    "`*`",
]
LEVELS = [
    "o'neil",
    "''",
    '"',
    "%",
    "_",
    "\\",
    "a\nb",
    "\x1b[2J",
    "",
    " a",
    "A",
    "a",
    "NULL",
    "--",
    "é",
    "😀",
]
WORDS = [
    "it's",
    "Disk",
    "disk",
    "50%_off",
    "déjà",
    "ошибка",
    "磁盘已满",
    "a\\b",
    "tab\there",
    "or",
    "'--",
]
ROWS = 300


def cells(kind, rng):
    def pick(options):
        return [options[place] for place in rng.integers(len(options), size=ROWS)]

    start, steps = dt.datetime(2024, 2, 28), rng.integers(0, 4 * 86_400, ROWS).tolist()
    return {
        "level": lambda: pick([LEVELS[place] for place in rng.choice(len(LEVELS), 3)]),
        "text": lambda: [
            f"{a} {b}: {n} {c}"
            for n, (a, b, c) in enumerate(zip(pick(WORDS), pick(WORDS), pick(WORDS), strict=True))
        ],
        "truth": lambda: pick([True, False]),
        "whole": lambda: rng.integers(-3, 9, ROWS).tolist(),
        "long": lambda: (2**60 + rng.integers(0, 40, ROWS)).tolist(),
        "close": lambda: (1e4 + rng.integers(0, 9, ROWS) * 1e-3 / 7).tolist(),
        "tiny": lambda: (rng.normal(size=ROWS) * 1e-30).tolist(),
        "nan": lambda: np.where(rng.random(ROWS) < 0.2, np.nan, rng.random(ROWS)).tolist(),
        "float32": lambda: np.float32(rng.integers(0, 9, ROWS) / 10).tolist(),
        "day": lambda: [start.date() + dt.timedelta(step % 9) for step in steps],
        "moment": lambda: [start + dt.timedelta(seconds=step % 7 * 21_600.25) for step in steps],
        "time": lambda: [(start + dt.timedelta(seconds=step)).time() for step in steps],
    }[kind]()


KINDS = [
    "level",
    "level",
    "text",
    "text",
    "truth",
    "whole",
    "long",
    "close",
    "tiny",
    "nan",
    "float32",
    "day",
    "moment",
    "time",
]


def table_and_members(seed):
    rng, columns, texts, flags = np.random.default_rng(seed), {}, [], []
    for name, kind in zip(rng.permutation(NAMES).tolist(), rng.choice(KINDS, 3), strict=False):
        values = cells(kind, rng)
        pivot = values[0]
        if kind == "text":
            texts.append(name)
            passes = [pivot.split()[0] in value for value in values]
        else:
            passes = [v == pivot if kind in ("level", "truth") else v <= pivot for v in values]
        gaps = rng.random(ROWS) < rng.choice([0, 0.2])
        flags.append(
            gaps if rng.random() < 0.15 else (np.array(passes) ^ (rng.random() < 0.5)) & ~gaps
        )
        values = [None if gap else value for value, gap in zip(values, gaps, strict=True)]
        columns[name] = pl.Series(values, dtype=pl.Float32 if kind == "float32" else None)
    members = (flags[0] & flags[1]) | (flags[2] & (seed % 2 == 0))
    members[0] = True
    return pl.DataFrame(columns), members, texts


def in_duckdb(frame, sql):
    with duckdb.connect() as db:
        db.register("t", frame)
        return sorted(n for (n,) in db.execute(f"SELECT n FROM t WHERE {sql}").fetchall())


def in_sqlite(frame, sql):
    def stored(cell):
        return str(cell) if isinstance(cell, dt.date | dt.time) else cell

    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in frame.columns)
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE TABLE t ({names})")
    rows = [tuple(map(stored, row)) for row in frame.rows()]
    db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
    found = [n for (n,) in db.execute(f"SELECT n FROM t WHERE {sql}")]
    db.close()
    return found


@pytest.mark.parametrize("seed", range(120))
def test_sql_selects_the_rows_that_match(seed):
    frame, members, texts = table_and_members(seed)
    why = nearkin.explain(frame, members, text=texts, keep=frame.columns)
    matches = np.flatnonzero(why.matches()).tolist()
    assert np.flatnonzero(why.matches(frame)).tolist() == matches
    assert why.precision == members[matches].mean()
    assert why.sql.isprintable()
    numbered = frame.with_row_index("n")
    assert in_duckdb(numbered.to_arrow(), why.sql) == matches, why.sql
    assert in_sqlite(numbered, why.sql) == matches, why.sql


def test_sql_runs_on_a_file_with_padding_other_cases_and_words_for_gaps(tmp_path):
    kinds = [" web", "Web", "shop", "?", "mail"] * 20
    path = tmp_path / "t.csv"
    pd.DataFrame({"kind": kinds, "age": [30, -1, 50, 70] * 25}).to_csv(path, index_label="n")
    table = nearkin.read_table(path, case="merge", missing=["-1"])
    rows = np.arange(100)
    for members in rows % 5 < 2, rows % 5 == 3, np.isin(rows % 5, [0, 1, 4]), rows % 4 < 1:
        sql = nearkin.explain(table, members).sql
        found = duckdb.sql(f"SELECT n FROM read_csv('{path}') WHERE {sql}").fetchall()
        assert [n for (n,) in found] == rows[members].tolist(), sql


def test_codes_durations_and_the_rule_of_no_conditions():
    spans = pd.to_timedelta(np.arange(40) % 8 * 5, "h")
    frame = pd.DataFrame({"code": [7, 12, 9, 31] * 10, "span": spans, "n": range(40)})
    for members in frame["code"] == 12, spans > "26h", frame["n"] >= 0:
        sql = nearkin.explain(frame, members, nominal="code").sql
        assert in_duckdb(frame, sql) == np.flatnonzero(members).tolist(), sql


def test_a_rule_holds_on_another_table_and_after_pickling():
    first = {"kind": list("abcabc"), "size": [1, 2, 3, 9, 8, 7]}
    why = pickle.loads(pickle.dumps(nearkin.explain(first, [1, 4])))
    later = pd.DataFrame({"more": 0, "Kind": ["z", "b", None]})
    assert why.matches(later).tolist() == [False, True, False]
    with pytest.raises(nearkin.InputError, match="lack the column 'kind'"):
        why.matches(later[["more"]])
