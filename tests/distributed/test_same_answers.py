"""A cluster gives the local path's answers."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import nearkin
from nearkin import InputError

ROWS = 2400
CUTS = {
    "one": [0, ROWS],
    "uneven, some empty": [0, 0, 5, 900, 900, 901, 2000, ROWS, ROWS],
    "many": list(range(0, ROWS + 1, 120)),
}


@pytest.fixture(scope="module")
def table():
    """Sorted by class, with missing values, far copies, a key, and a category in one partition."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((ROWS, 3)), columns=["a", "b", "noise"])
    frame["steps"] = rng.integers(0, 11, ROWS)
    frame["shop"] = rng.choice(["web", "store"], ROWS)
    frame.loc[:29, ["a", "b", "steps"]] = [1.6, 1.6, 30] + rng.integers(0, 3, (30, 3)) * [
        0.02,
        0.02,
        1,
    ]
    frame.loc[::31, "noise"] = np.nan
    frame["label"] = np.where(
        (frame.a > 0.5) ^ (frame.b > 0.5), "x", np.where(frame.steps > 6, "y", "z")
    )
    frame = frame.sort_values("label", kind="stable", ignore_index=True)
    frame.iloc[2300:2340, :5] = frame.iloc[100:140, :5].to_numpy()
    frame.loc[2:4, "shop"] = "phone"
    frame.loc[[7, 1500], "label"] = None
    return frame.assign(key=[f"k{row}" for row in range(ROWS)])


def spread(frame, cuts):
    parts = [dask.delayed(frame.iloc[start:stop]) for start, stop in pairwise(cuts)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def same(ours, local, *fields):
    for field in fields:
        np.testing.assert_equal(getattr(ours, field), getattr(local, field), field)


@pytest.mark.parametrize(
    ("cuts", "radius", "metric"),
    [
        ("one", 0.1, "chebyshev"),
        ("uneven, some empty", None, "euclidean"),
        ("uneven, some empty", 0, "euclidean"),
        ("many", 1.0, "manhattan"),
    ],
)
def test_region(table, cuts, radius, metric):
    local = nearkin.positive_region(table, "label", radius, metric)
    ours = nearkin.positive_region(spread(table, CUTS[cuts]), "label", radius, metric)
    assert isinstance(ours.positive, da.Array)
    assert (ours.positive.compute() == local.positive).all()
    same(ours, local, "dependency", "radius", "notices")


def test_approximations_and_other_radii(table):
    local = nearkin.positive_region(table, "label", 0.1)
    ours = nearkin.positive_region(spread(table, CUTS["uneven, some empty"]), "label", 0.1)
    assert (ours.lower("y").compute() == local.lower("y")).all()
    assert (ours.upper("y").compute() == local.upper("y")).all()
    assert ours.dependency_at(0.2) == local.dependency_at(0.2)


@pytest.mark.parametrize(
    ("cuts", "local_bytes", "options"),
    [
        ("uneven, some empty", 0, {"radius": 0.05}),
        ("one", "60kB", {"tolerance": 0.1, "keep": "noise"}),
        ("many", "1GB", {"radius": 0.1, "prune": False}),
    ],
)
def test_reduct_wherever_its_steps_are_taken(table, cuts, local_bytes, options):
    local = nearkin.reduct(table, "label", **options)
    with dask.config.set({"nearkin.local-bytes": local_bytes}):
        ours = nearkin.reduct(spread(table, CUTS[cuts]), "label", **options)
    assert len(local.columns) > 2
    same(ours, local, "columns", "steps", "dropped", "dependency", "full_dependency", "radius")


def test_core_and_chance():
    X = np.random.default_rng(0).random((20_000, 3))
    y = X[:, 0] > X[:, 2]
    with dask.config.set({"nearkin.cell-bytes": "200kB"}):
        ours = nearkin.reduct(da.from_array(X, (7000, 2)), da.from_array(y, 7000), 0.01)
        same(ours, nearkin.reduct(X, y, 0.01), "columns", "core", "chance", "beats_chance")


def test_select_draws_the_same_sample(table, monkeypatch):
    monkeypatch.setattr("nearkin.validation.sample.MOST_ROWS", 500)
    parts = spread(table, CUTS["uneven, some empty"])
    local = nearkin.select(table, "label")
    assert "500 of 2,398 rows" in local.notices[-1]
    same(nearkin.select(parts, parts["label"], ignore="label"), local, "steps", "notices")
    checks = (nearkin.check_selection(X, "label") for X in (parts, table))
    same(*checks, "accuracy", "full_accuracy", "fold_columns")


@pytest.mark.parametrize(
    ("cuts", "seeds", "options"),
    [
        ("uneven, some empty", "rare", {}),
        ("many", [2310], {"non_members": [0]}),
        ("one", {"a": 1.6, "b": 1.6, "noise": None, "steps": 31, "shop": "app"}, {"top": 12}),
        ("uneven, some empty", "rare", {"method": "leri", "expansion": 1, "max_shifts": 1}),
    ],
)
def test_find(table, cuts, seeds, options):
    seeds = [int(table.steps.argmax())] if seeds == "rare" else seeds
    local = nearkin.find(table, seeds, ignore="label", **options)
    with dask.config.set({"nearkin.cell-bytes": "200kB"}):
        ours = nearkin.find(spread(table, CUTS[cuts]), seeds, ignore="label", **options)
    same(ours, local, "members", "ranking", "scores", "isolation", "core")


def test_bad_input_is_named_by_its_place_in_the_whole_table(table):
    wild = table.assign(b=np.where(table.index == 1234, np.inf, table.b))
    with pytest.raises(InputError, match="Row 1234 holds an infinity in column 'b'"):
        nearkin.reduct(spread(wild, CUTS["many"]), "label")
    with pytest.raises(InputError, match="2,400 rows, but y has 3"):
        nearkin.reduct(spread(table, CUTS["many"]), [0, 1, 0], ignore="label")


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"id": "patient_id"}])
def test_subjects_and_times_are_held_out_alike(table, options):
    table = table.assign(patient_id=np.arange(ROWS) % 150, day=np.arange(ROWS) * 7 % 300)
    tables = table, spread(table, CUTS["uneven, some empty"])
    local, ours = (nearkin.check_selection(each, "label", **options) for each in tables)
    assert "subjects" in local.held_out
    same(ours, local, "accuracy", "rows_tested", "held_out", "fold_columns", "notices")
    local, ours = (nearkin.reduct(each, "label", 0.1, **options) for each in tables)
    same(ours, local, "chance", "beats_chance")
