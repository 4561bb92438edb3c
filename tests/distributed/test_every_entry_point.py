"""The same table means the same as a frame, a file, a command's input and a Dask table."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_logs import log

import nearkin as library

ROWS = 640  # enough for the fast CSV parser


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = ROWS if seed % 2 else ROWS // 4
    shares = rng.dirichlet([1] * 4, rows)
    columns = {
        "whole": rng.integers(-5, 30, rows),
        "sentinel": np.where(rng.random(rows) < rng.random(), -9999, rng.random(rows).round(3)),
        "gaps": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
        "noise": shares[:, 0] + shares[:, 1] + shares[:, 2] + shares[:, 3],
        "long": 2**60 + rng.integers(0, 50, rows),
        "hash": rng.integers(2**60, 2**62, rows),
        "sorted": np.arange(rows) + 1,
        "shuffled": rng.permutation(rows),
        "order_id": rng.permutation(100 * rows)[:rows],
        "ticket": [f"T{n}" for n in rng.permutation(rows)],
        "shop": rng.choice(np.array(["web", "store", "Web", None], object), rows),
        "flag": rng.random(rows) < 0.3,
        "day": np.datetime64("2024-01-01") + rng.integers(0, 400, rows),
    }
    frame = pd.DataFrame({name: columns[name] for name in rng.permutation(list(columns))[:9]})
    x, code = rng.random(rows), rng.choice(["250.1", "250.10", "042", "42"], rows)
    y = np.where(rng.random(rows) < 0.03, None, np.where((x > 0.5) ^ (code == "42"), "a", "b"))
    return frame.assign(x=x, code=code, y=y)


JOBS = {
    "describe": (library.describe, {}, ["roles"]),
    "reduct": (library.reduct, {}, ["columns", "radius", "dependency", "notices"]),
    "select": (library.select, {"n_columns": 2}, ["steps", "check"]),
    "find": (library.find, {"seeds": [3]}, ["ranking", "isolation", "explanation", "label"]),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("job", JOBS)
def test_same_roles_and_answers(nearkin, client, job, seed):
    frame, (call, own, fields) = random_table(seed), JOBS[job]
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    dd.from_pandas(frame, npartitions=3).to_parquet("parts", write_index=False)
    options = {"label": "y", "nominal": "code", "case": "merge"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += ["--json", *{"find": ["--seed=3"], "select": ["--n-columns=2"]}.get(job, [])]
    tables = {
        "pandas": frame,
        "polars": pl.from_pandas(frame),
        "csv": library.read_table("t.csv"),
        "parquet": library.read_table("t.parquet"),
        "dask": dd.from_pandas(frame, npartitions=1 + seed % 4),
    }
    results = {door: call(table, **own, **options) for door, table in tables.items()}
    answers = {door: json.loads(library.to_json(result)) for door, result in results.items()}
    answers["command"] = nearkin(job, "t.csv", *flags).json
    answers["cluster"] = nearkin(job, "parts", *flags, "--scheduler", client.scheduler.address).json
    for door, answer in answers.items():
        assert [answer[f] for f in fields] == [answers["pandas"][f] for f in fields], door


def test_an_index_that_dask_stored_is_no_feature(nearkin, client):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 40)}, index=pd.Index([1, 2] * 20, name="visit"))
    dd.from_pandas(frame, npartitions=2).to_parquet("parts")
    roles = nearkin("describe", "parts", "--json", "--scheduler", client.scheduler.address).json
    assert roles["roles"] == {"visit": "key", "x": "number"}


def test_labels_on_a_cluster():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 40)})
    table, y = dd.from_pandas(frame, npartitions=3), pd.Series([0.0, 1, np.nan, 1] * 10)
    for gappy in y, np.ma.masked_invalid(y), dd.from_pandas(y, npartitions=3):
        assert library.positive_region(table, gappy, 0).notices == (
            "Left out 10 rows that have no label.",
        )
    with pytest.raises(library.InputError, match="index"):
        library.positive_region(table, y[::-1], 0)


@pytest.mark.parametrize("partitions", [1, 7])
def test_a_log_gives_the_same_answers_on_a_cluster(client, partitions):
    frame = log(rows=2600)[0].to_pandas()
    frame.loc[:400:2, "message"] = None
    frame["size"] = np.random.default_rng(0).lognormal(size=len(frame))
    spread = dd.from_pandas(frame, npartitions=partitions)
    assert library.describe(spread).roles == library.describe(frame).roles
    for seeds in [3], {"host": "db", "size": 1.0, "message": "fatal storage interrupt"}:
        local, there = (library.find(table, seeds) for table in (frame, spread))
        assert library.to_json(there) == library.to_json(local)
    assert "contains" in there.explanation.rule
    assert (there.explanation.matches().compute() == local.explanation.matches()).all()
    assert frame["message"][3] in library.to_html(there)


def test_discover_gives_the_same_groups_on_a_cluster(nearkin, client, monkeypatch):
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_SAMPLED", 300)
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_STRATIFIED", 500)
    monkeypatch.setattr("nearkin.rare.discovery.constants.GROUPS_IN_ROUND", 2)
    frame = log(rows=900)[0].to_pandas().assign(size=np.random.default_rng(0).normal(size=900))
    frame.loc[500:511, ["size", "message"]] = [[30 + n / 9, "backup done"] for n in range(12)]
    frame.to_parquet("t.parquet", row_group_size=250)
    local = library.discover(frame, 2)
    assert list(range(500, 512)) in [sorted(group.members) for group in local.groups]
    there = library.discover(dd.from_pandas(frame, npartitions=4), 2)
    assert library.to_json(there) == library.to_json(local)
    flags = "--n-groups", 2, "--scheduler", client.scheduler.address, "--report", "r.html"
    assert "nearkin find t.parquet" in nearkin("discover", "t.parquet", *flags).out


def test_changes_are_the_same_with_either_table_on_a_cluster(nearkin, client, monkeypatch):
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_STRATIFIED", 1500)
    rng = np.random.default_rng(0)
    old, new = (
        log(w, n)[0].to_pandas().assign(size=rng.normal(size=n)) for w, n in [(0, 2000), (1, 900)]
    )
    old.loc[1500:1699, "message"], old.loc[1900:, "host"] = "backup done", "mail"
    new.loc[500:539, "message"], new.loc[7, "size"] = "disk is full", 1e4
    local = library.discover(new, against=old)
    assert [sorted(group.members) for group in local.groups] == [list(range(500, 540)), [7]]
    assert [(c.traits[0].value, c.earlier_count) for c in local.vanished] == [
        ("backup done", 200),
        ("mail", 100),
    ]
    spread = dd.from_pandas(old, npartitions=4)
    for later in new, dd.from_pandas(new, npartitions=3):
        assert library.to_json(library.discover(later, against=spread)) == library.to_json(local)
    with monkeypatch.context() as patch:
        patch.setattr("nearkin.distributed.table.DaskTable.most_categories", 5)
        with pytest.raises(library.InputError, match=r"earlier table: Column 'message' is past"):
            library.discover(new, against=spread)
    new.to_parquet("new.parquet")
    old.to_parquet("old.parquet")
    flags = (
        "--against",
        "old.parquet",
        "--scheduler",
        client.scheduler.address,
        "--report",
        "r.html",
    )
    assert (
        "Gone: no rows, from 200 (10%). backup done"
        in nearkin("discover", "new.parquet", *flags).words
    )


@pytest.mark.parametrize("given", [False, True])
def test_a_continuous_target_on_a_cluster(client, given):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((5000, 4)), columns=list("abcd"))
    frame["y"] = np.where(np.arange(5000) % 9, frame.b * frame.c, np.nan)
    X, y = (frame.drop(columns="y"), frame.y.to_numpy()) if given else (frame, "y")
    local, spread = (library.select(table, y) for table in (X, dd.from_pandas(X, npartitions=4)))
    assert sorted(spread.columns) == ["b", "c"]
    assert library.to_json(spread) == library.to_json(local)
    assert "band of the target" in library.to_html(spread)


def test_per_is_refused_by_name(client):
    frame = pd.DataFrame({"shop": np.arange(200) % 9, "sale": np.geomspace(1, 99, 200)})
    spread = dd.from_pandas(frame, npartitions=2)
    model = library.Review(frame, {0}, per="shop").model
    with pytest.raises(library.InputError, match=r"per, .* need a table in memory"):
        library.find(spread, [0], per="shop")
    with pytest.raises(library.InputError, match=r"per, .* need a table in memory"):
        library.apply_review(model, spread)


def test_a_study_on_a_cluster(client):
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 4)), columns=list("abcd"))
    frame["y"] = frame.a + frame.c > 1
    tables, options = (frame, dd.from_pandas(frame, npartitions=3)), {"stop": "textbook"}
    local, spread = (library.compare_radii(t, "y", [0.05, 0.2], **options) for t in tables)
    assert spread.lines == local.lines
    with pytest.raises(library.InputError, match="needs a table in memory"):
        library.reduct(tables[1], "y", precision=0.9)
    with pytest.raises(library.InputError, match="criterion 'fuzzy' needs a table in memory"):
        library.compare_radii(tables[1], "y", [0.1], criterion=["dependency", "fuzzy"])
    local, spread = (library.reduct(table, "y") for table in tables)
    assert (spread.radius, spread.columns) == (local.radius, local.columns)
    assert spread.check.accuracy == local.check.accuracy
