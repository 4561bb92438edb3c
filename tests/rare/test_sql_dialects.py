"""`to_sql` selects the rows that match, once a database has loaded the table's own file.

PostgreSQL is tested on the server that NEARKIN_POSTGRES names, in temporary tables.
"""

import csv
import datetime as dt
import json
import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import InputError

ROWS = 240
NAMES = [" padded ", "order", 'say "hi"', "a.b", "o'clock", "x]; DROP TABLE t --", "名前", "a\\b"]
LEVELS = ["o'neil", "%", "a\\b", "tab\there", "\x1b[2J", " padded", "--", "é", "😀"]
WORDS = ["it's", "Disk", "disk", "50%_off", "déjà", "ошибка", "a\\b", "'--"]
ZONES = "UTC", "America/New_York", "Asia/Kolkata"
START = dt.datetime(2024, 2, 28)
EAST = dt.timezone(dt.timedelta(hours=2))
# Each kind's values, and how a text file spells one. Both are from a whole number under 40.
KINDS = {
    "level": (lambda n: LEVELS[n % 9], str),
    "text": (lambda n: f"{WORDS[n % 8]} and then {WORDS[n // 5]}: {n} of it", str),
    "code": (lambda n: 7 * (n % 5), str),
    "truth": (lambda n: n % 2 == 0, str),
    "whole": (lambda n: n - 9, str),
    "long": (lambda n: 2**60 + n, str),
    "close": (lambda n: 1e4 + n / 7e3, repr),
    "comma": (lambda n: n / 4, lambda v: str(v).replace(".", ",")),
    "thousands": (lambda n: 730.5 * n, lambda v: f"{v:,.2f}"),
    "day": (lambda n: START.date() + dt.timedelta(n), str),
    "moment": (lambda n: START + dt.timedelta(seconds=n * 21_600.25), dt.datetime.isoformat),
    "utc": (lambda n: (START + dt.timedelta(hours=n)).replace(tzinfo=dt.UTC), "{:%FT%TZ}".format),
    "east": (
        lambda n: (START + dt.timedelta(hours=n, microseconds=-100)).replace(tzinfo=EAST),
        dt.datetime.isoformat,
    ),
    "time": (lambda n: dt.time(n // 2, 30 * (n % 2)), "{:%H:%M}".format),
}
POSTGRES_TYPES = {"i": "bigint", "f": "double precision", "b": "boolean"}


class Case:
    """A seeded file, with three columns of random kinds and gaps, and a rule for some rows."""

    def __init__(self, seed, folder):
        rng = np.random.default_rng(seed)
        self.format, self.zone = ("csv", "jsonl", "parquet")[seed % 3], ZONES[seed // 3 % 3]
        self.path, columns, flags = folder / f"t.{self.format}", {"n": list(range(ROWS))}, []
        kinds = rng.choice([k for k in KINDS if k != "thousands" or seed % 2], 3, replace=False)
        kinds = [kind for kind in kinds if kind != "comma" or not seed % 2]
        for name, kind in zip(rng.permutation(NAMES).tolist(), kinds, strict=False):
            numbers, gaps = rng.integers(40, size=ROWS), rng.random(ROWS) < rng.choice([0, 0.2])
            values = [KINDS[kind][0](int(n)) for n in numbers]
            is_ordered = kind not in ("level", "text", "code", "truth")
            passes = numbers < 17 if is_ordered else np.array([v == values[0] for v in values])
            flags.append(gaps if rng.random() < 0.2 else (passes ^ (rng.random() < 0.5)) & ~gaps)
            gap = self._gap(kind, rng)
            columns[name] = [
                gap if g else self._cell(kind, v) for v, g in zip(values, gaps, strict=True)
            ]
        self.columns, members = columns, flags[0] & flags[1] | (flags[-1] & (seed % 4 == 0))
        members[0] = True
        self._write()
        roles = {kind: name.strip() for name, kind in zip(list(columns)[1:], kinds, strict=True)}
        table = nearkin.read_table(self.path, missing=["-999"])
        named = {
            "text": roles.get("text"),
            "nominal": roles.get("code"),
            "keep": list(roles.values()),
        }
        self.why = nearkin.explain(table, members, ignore="n", **named)
        self.matches = np.flatnonzero(self.why.matches()).tolist()

    def _gap(self, kind, rng):
        gaps = [None, -999] if kind in ("code", "whole") else [None]
        if self.format == "csv":
            gaps += ["?", "NA"] if kind == "long" else ["?", "NA", "NaN"]
        elif kind in ("level", "text"):
            gaps.append("")
        return gaps[rng.integers(len(gaps))]

    def _cell(self, kind, value):
        is_native = kind in ("code", "truth", "whole", "close") and self.format == "jsonl"
        return value if is_native or self.format == "parquet" else KINDS[kind][1](value)

    def _write(self):
        rows = list(zip(*self.columns.values(), strict=True))
        if self.format == "parquet":
            return pl.DataFrame(self.columns).write_parquet(self.path)
        with self.path.open("w", encoding="utf-8", newline="") as file:
            if self.format == "csv":
                return csv.writer(file).writerows([self.columns, *rows])
            file.writelines(
                json.dumps(dict(zip(self.columns, r, strict=True))) + "\n" for r in rows
            )

    def frames(self):
        """The file as pandas reads it and, for a CSV file, with every cell as text."""
        if self.format == "csv":
            yield pd.read_csv(self.path, dtype=str, keep_default_na=False)
            yield pd.read_csv(self.path, dtype_backend="numpy_nullable")
        elif self.format == "jsonl":
            yield pd.json_normalize(list(map(json.loads, self.path.read_text().splitlines())))
        else:
            yield pd.read_parquet(self.path, dtype_backend="numpy_nullable")


@pytest.fixture(params=range(150))
def case(request, tmp_path):
    return Case(request.param, tmp_path)


def in_duckdb(path, clause, zone="UTC"):
    with duckdb.connect() as db:
        db.execute(f"SET TimeZone = '{zone}'")
        return sorted(n for (n,) in db.execute(f"SELECT n FROM '{path}' WHERE {clause}").fetchall())


def in_sqlite(frame, clause):
    with closing(sqlite3.connect(":memory:")) as db:
        frame.to_sql("t", db, index=False)
        return [int(n) for (n,) in db.execute(f"SELECT n FROM t WHERE {clause}")]


@pytest.fixture(scope="module")
def postgres():
    if "NEARKIN_POSTGRES" not in os.environ:
        pytest.skip("set NEARKIN_POSTGRES to the address of a PostgreSQL server")
    import psycopg

    with psycopg.connect(os.environ["NEARKIN_POSTGRES"], client_encoding="utf8") as db:
        yield db


def in_postgres(db, frame, clause, zone):
    def declared(name):
        cells = frame[name].dropna()
        types = {dt.date: "date", dt.time: "time", bool: "boolean"}
        kind = POSTGRES_TYPES.get(cells.dtype.kind) or types.get(type(cells.iloc[0]), "text")
        if cells.dtype.kind == "M":
            kind = "timestamptz" if cells.dt.tz else "timestamp"
        return '"{}" {}'.format(name.replace('"', '""'), kind)

    with db.transaction(force_rollback=True), db.cursor() as cursor:
        cursor.execute(f"SET LOCAL TimeZone = '{zone}'")
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(map(declared, frame))})")
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).values.tolist():
                copy.write_row([None if cell is None else str(cell) for cell in row])
        return sorted(int(n) for (n,) in cursor.execute(f"SELECT n FROM t WHERE {clause}"))


def test_duckdb_and_sqlite(case):
    clause = case.why.to_sql("duckdb")
    assert in_duckdb(case.path, clause, case.zone) == case.matches, clause
    clause = case.why.to_sql("sqlite")
    for frame in case.frames():
        assert in_sqlite(frame, clause) == case.matches, clause


def test_postgres(postgres, case):
    clause = case.why.to_sql("postgres")
    assert clause.isprintable()
    for frame in case.frames():
        assert in_postgres(postgres, frame, clause, case.zone) == case.matches, clause


def test_a_nested_field(tmp_path):
    records = [{"n": n, "flow": {"bytes in": 1000 * (n < 9) + n % 7}} for n in range(60)]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    why = nearkin.explain(nearkin.read_table(path), range(9))
    assert in_duckdb(path, why.to_sql("duckdb")) == list(range(9))
    assert in_sqlite(pd.json_normalize(records), why.to_sql("sqlite")) == list(range(9))


@pytest.mark.parametrize(
    ("header", "member", "other", "dialects", "cause"),
    [
        ("v,V", "90", "1", "sqlite duckdb", "letter case"),
        (f"{'x' * 63}a,{'x' * 63}b", "90", "1", "postgres", "63 bytes"),
        ("a,", "90", "1", "sqlite duckdb postgres", "no name"),
        ("a,b", "$90.50", "$1.25", "sqlite duckdb postgres", "decoded"),
        ("a,b", "25/03/2024", "26/01/2024", "sqlite duckdb postgres", "ISO"),
        ("a,b", "2024-03-01 10:00:00+02", "2024-01-01 10:00:00+02", "sqlite", "offsets"),
        ("a,code", "1.10", "1.1", "sqlite duckdb postgres", "load as one"),
    ],
)
def test_what_cannot_be_right_is_refused(tmp_path, header, member, other, dialects, cause):
    lines = (f"{n % 3},{member if n < 10 else other}" for n in range(60))
    (path := tmp_path / "t.csv").write_text("\n".join([header, *lines]))
    table = nearkin.read_table(path)
    role = "nominal" if header.endswith("code") else "keep"
    why = nearkin.explain(table, range(10), **{role: table.frame.columns[1]})
    for dialect in "sqlite", "duckdb", "postgres":
        if dialect in dialects:
            with pytest.raises(InputError, match=cause):
                why.to_sql(dialect)
        else:
            assert why.to_sql(dialect) != "TRUE"
    with pytest.raises(InputError, match="must be one of"):
        why.to_sql("mysql")
