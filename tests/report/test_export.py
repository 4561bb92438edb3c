"""What leaves the library: the commands' outputs, and cells as they came."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin as library
from nearkin import InputError

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(RNG.random((2000, 30)), orient="row").with_columns(
    name=pl.Series([f"SECRET{row}" for row in range(2000)]),
    y=pl.when(pl.col("column_0") > 0.5).then(pl.lit("HIDDEN_A")).otherwise(pl.lit("HIDDEN_B")),
)
SMALL = FRAME[:200, [0, 1, 2, -2, -1]]
JOBS = {
    "describe": (library.describe, {}),
    "conflicts": (library.positive_region, {"radius": 0.2}),
    "reduct": (library.reduct, {"radius": 0.01}),
    "select": (library.select, {"n_columns": 1}),
    "find": (library.find, {"seeds": ["3"]}),
}
ODD_CELLS = (
    'NA,2024-03-01T10:00:00.123456789+02:00,12345678901234567.89,1.10,007, a ,TRUE,-5 kg,"1,5",'
)


def flags(options):
    names = {"seeds": "seed", "n_columns": "n-columns"}
    return [f"--{names.get(k, k)}={v[0] if k == 'seeds' else v}" for k, v in options.items()]


@pytest.mark.parametrize("job", JOBS)
def test_the_library_writes_what_the_command_does(nearkin, job):
    SMALL.write_csv("t.csv")
    call, own = JOBS[job]
    options = own | {"label": "y", "id": "name"} | ({"seeds": ["SECRET3"]} if job == "find" else {})
    run = nearkin(
        job, "t.csv", *flags(options), "--json", "--output=theirs.csv", "--random-state=5"
    )
    result = call(library.read_table("t.csv"), **options, random_state=5)
    for name in "ours.csv", "ours.json", "ours.html", "ours.parquet":
        library.write(result, name)
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()
    unsteady = {"distances_computed": 0}
    assert json.loads(Path("ours.json").read_text()) | unsteady == run.json | unsteady
    assert Path("ours.html").read_text() == library.to_html(result)
    assert pl.read_parquet("ours.parquet").equals(library.to_frame(result))
    with pytest.raises(InputError, match="also an input"):
        library.write(result, "t.csv")


def test_a_review_and_its_use_leave_the_library_too(tmp_path):
    review = library.Review(SMALL.to_pandas(), ["SECRET3"], id="name", path=tmp_path / "r.json")
    applied = library.apply_review(review.path, SMALL, id="name")
    for result in review, applied:
        assert library.to_frame(result)["name"][0] == "SECRET3"
        assert json.loads(library.to_json(result))["ids"]["members"][0] == "SECRET3"
        assert "<h1>" in library.to_html(result)
    with pytest.raises(InputError, match="holds a saved review"):
        library.write(applied, review.path)


@pytest.mark.parametrize("rows", [40, 600], ids=["plain parser", "fast parser"])
def test_rows_come_back_as_typed(nearkin, rows):
    lines = [f"{value:.3f}0,{ODD_CELLS}" for value in RNG.random(rows)]
    Path("t.csv").write_text("\n".join([",".join("xabcdefghij"), *lines]))
    for name in "o.csv", "o.parquet":
        assert nearkin("find", "t.csv", "--seed=1", "--top=1", "--output", name).code == 0
    assert Path("o.csv").read_text().splitlines()[1] == f"1,1.0,{lines[1]}"
    row = pl.read_parquet("o.parquet").row(0)
    assert row[2:8] == (float(lines[1][:6]), None, *ODD_CELLS.split(",")[1:3], 1.1, "007")


def test_parquet_cells_come_back_as_stored(nearkin):
    frame = pl.DataFrame(
        {
            "x": np.linspace(0, 1, 40),
            "text": [" a ", "", "NA", None] * 10,
            "amount": [f"{n}.50" for n in range(40)],
            "at": pl.Series(np.arange(40) + 10**18).cast(pl.Datetime("ns", "Asia/Tokyo")),
            "kind": pl.Series(["u", "v"] * 20, dtype=pl.Categorical),
            "code": [-1, 5] * 20,
        }
    )
    frame.write_parquet("t.parquet")
    nearkin("find", "t.parquet", "--seed=0", "--top=40", "--missing=-1", "--output=o.parquet")
    assert pl.read_parquet("o.parquet").sort("row").drop("row", "score").equals(frame)


@pytest.mark.parametrize("job", ["conflicts", "reduct", "select", "find"])
def test_an_ignored_column_reaches_no_report(nearkin, job):
    SMALL.write_csv("t.csv")
    words = [job, "t.csv", *flags(JOBS[job][1]), "--label=y", "--report=r.html"]
    run = nearkin(*words, "--ignore", "y", "name")
    shown = run.out + run.err + Path("r.html").read_text()
    assert (run.code, "HIDDEN" in shown, "SECRET" in shown) == (0, False, False)
    assert nearkin(*words, "--id=name", "--ignore=name").code == 2


@pytest.mark.parametrize("job", JOBS)
def test_a_result_does_not_pickle_its_table(job):
    call, own = JOBS[job]
    result = call(FRAME, label="y", **own)
    stored = pickle.dumps(result)
    assert len(stored) < FRAME.estimated_size() / 10
    assert b"SECRET" not in stored
    back = pickle.loads(stored)
    assert repr(back) == repr(result)
    assert back._repr_html_() is None
    with pytest.raises(InputError, match="leaves behind"):
        library.to_html(back)
    assert library.to_json(copy.deepcopy(result)) == library.to_json(copy.copy(result))


def test_what_was_computed_survives_a_pickle():
    region = library.positive_region(SMALL, "y", 0.2)
    rows, back = region.conflicts.rows, pickle.loads(pickle.dumps(region))
    assert sorted(back.conflicts.rows) == sorted(rows) == np.flatnonzero(back.boundary).tolist()
    assert (back.lower("HIDDEN_A") == region.lower("HIDDEN_A")).all()


def test_a_choice_of_no_columns_says_that_it_has_no_rows():
    empty = library.reduct(np.ones((6, 2)), [0, 1] * 3)
    with pytest.raises(InputError, match="no column was chosen"):
        library.to_frame(empty)
