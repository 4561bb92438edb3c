"""The ways to refer to rows and columns, and to seed a job."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import InputError, describe, explain, find

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.integers(0, 16, (300, 4)), columns=list("abcd"))
HIGH = FRAME.c > 12


@pytest.mark.parametrize(
    "refs",
    [
        ["b", "d"],
        [1, "3"],
        {"B", "d"},
        np.array([1, 3]),
        pd.Index(["b", "d"]),
        [False, True, False, True],
        np.array([0, 1, 0, 1]),
        pl.Series([False, True, False, True]),
        pd.Series({"d": True, "b": True, "a": False, "c": False}),
    ],
)
def test_columns(refs):
    assert describe(FRAME, ignore=refs).data.names == ["a", "c"]


@pytest.mark.parametrize("refs", [True, [True, False], -1, 4, 1.5])
def test_what_is_no_column(refs):
    with pytest.raises(InputError, match=r"mask|no column"):
        describe(FRAME, ignore=refs)


def test_positions_count_the_tables_columns_in_every_keyword():
    assert nearkin.reduct(FRAME, HIGH, 0.01, ignore=0, keep=1).columns[0] == "b"


@pytest.mark.parametrize(
    "names", [[400.5, 401.0, 2.0, 3.0], [("x", n) for n in "abcd"], [9, 7, 5, 3]]
)
def test_names_that_are_not_text(names, tmp_path):
    frame = FRAME.set_axis(pd.Index(names), axis=1)
    assert explain(frame, HIGH).columns == [names[2]]
    assert nearkin.select(frame, HIGH, ignore=names[0]).columns == [names[2]]
    assert "<h1>" in nearkin.to_html(found := find(frame, frame.iloc[5]))
    assert nearkin.to_frame(found)["row"][0] == 5
    nearkin.Review(frame, [0], path=tmp_path / "r").answer(1, False)
    assert nearkin.Review(frame, path=tmp_path / "r").answers == {1: "no"}
    assert nearkin.apply_review(tmp_path / "r", frame).members[0] == 0


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask,
        lambda mask: mask.astype(int),
        lambda mask: mask.astype(float).to_numpy(),
        lambda mask: mask.astype("boolean"),
        list,
        pl.Series,
        np.flatnonzero,
        lambda mask: set(np.flatnonzero(mask)),
    ],
)
def test_every_call_takes_rows_in_every_form(form):
    rows, given = np.flatnonzero(HIGH).tolist(), form(HIGH)
    assert explain(FRAME, given).members.tolist() == rows
    assert sorted(find(FRAME, given).seeds) == rows
    assert sorted(find(FRAME, [int(HIGH.argmin())], non_members=given).non_members) == rows
    assert sorted(nearkin.Review(FRAME, given).seeds) == rows


@pytest.mark.parametrize(
    "row",
    [
        FRAME.iloc[100],
        FRAME.iloc[100][::-1],
        FRAME.iloc[[100]],
        FRAME.to_numpy()[[100]],
        FRAME.to_numpy(float)[100],
        FRAME.iloc[100].to_dict(),
    ],
)
def test_a_row_of_values_is_an_example(row):
    found = find(FRAME, row)
    assert (found.members[0], len(found.seeds)) == (100, 0)
    with pytest.raises(InputError, match="row's values"):
        nearkin.Review(FRAME, row)


@pytest.mark.parametrize("row", [FRAME.to_numpy()[100], FRAME.iloc[100].tolist(), [99, 99, 3, 5]])
def test_what_could_be_rows_or_values_is_refused(row):
    with pytest.raises(InputError, match="could be rows, or the values"):
        find(FRAME, row)
    assert sorted(find(FRAME, set(row)).seeds) == sorted(set(row))
    assert find(FRAME, [40, 41, 42, 43]).seeds.tolist() == [40, 41, 42, 43]


def test_a_series_in_another_order_is_refused():
    shuffled = HIGH.sample(frac=1, random_state=0)
    for job in nearkin.select, explain, nearkin.NeighborhoodClassifier().fit:
        with pytest.raises(InputError, match="index"):
            job(FRAME, shuffled)
    assert nearkin.select(FRAME, HIGH.set_axis(HIGH.index + 1000)).columns == ["c"]


def test_ids(tmp_path):
    (tmp_path / "t.csv").write_text("code,zip,x\n007,1,0.5\n7,1,1.5\n1.10,2,2.5\n")
    table = nearkin.read_table(tmp_path / "t.csv")
    assert find(table, ["7", "007", "1.10"], id="code").seeds.tolist() == [1, 0, 2]
    assert find(table, ["2", "0"]).seeds.tolist() == [2, 0]
    for key, seed, message in [
        (None, "3", "from 0 to 2"),
        (None, "-1", "from 0 to 2"),
        (None, "abc", "--id"),
        ("code", "07", "'07' is not in the id column"),
        ("zip", "1", "id of 2 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            find(table, [seed], id=key)


def test_a_number_that_is_a_position_and_another_rows_id_is_refused():
    frame = FRAME.assign(n=np.arange(300) + 100)
    with pytest.raises(InputError, match="could be a position, or the id of row 50"):
        find(frame, [150], id="n")
    seeds = [find(frame, given, id="n").seeds[0] for given in (["150"], {150}, [350], [50])]
    assert seeds == [50, 150, 250, 50]


@pytest.mark.parametrize(
    "job",
    [
        lambda **seed: nearkin.reduct(FRAME, HIGH, 0.1, keep=[0, 1], **seed).chance,
        lambda **seed: nearkin.check_selection(FRAME, FRAME.index % 2, 1, **seed).accuracy,
        lambda **seed: nearkin.Review(FRAME, [0], **seed).scores.sum(),
    ],
)
def test_random_state_is_scikit_learns(job):
    assert job(random_state=3) == job(random_state=3) != job(random_state=4)
    generator = np.random.RandomState(0)
    first = job(random_state=generator)
    assert job(random_state=np.random.RandomState(0)) == first != job(random_state=generator)
    np.random.seed(0)
    assert job(random_state=None) == first
    with pytest.raises(InputError, match="random_state"):
        job(random_state=-1)


@pytest.mark.parametrize(
    ("frame", "cell_of", "text"),
    [
        (pl.DataFrame, lambda n: timedelta(minutes=n), "420"),
        (pd.DataFrame, lambda n: timedelta(minutes=n), "420"),
        (pd.DataFrame, lambda n: [1, n], "[1, 7]"),
    ],
)
def test_an_id_may_be_of_a_type_that_polars_cannot_cast_to_text(frame, cell_of, text):
    table = frame({"id": [None, *map(cell_of, range(1, 300))], "x": FRAME.a.to_numpy()})
    by_id, by_position = (find(table, seeds, id="id") for seeds in ([text], {7}))
    assert by_id.members.tolist() == by_position.members.tolist()
