import json

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin as library
from nearkin import discover
from nearkin.job import Job
from nearkin.rare.discovery import outliers
from nearkin.rare.discovery.space import Space
from nearkin.rare.lookup.profile import Profile, profiled_sample


def test_a_lone_line_is_first_and_is_shown_as_it_was_typed(nearkin):
    frame = log(rows=1000)[0].drop("host")
    frame[400, "message"] = "new user: name=spare, UID=0"
    assert discover(frame).outliers[0] == 400
    frame.write_csv("t.csv")
    run = nearkin("discover", "t.csv", "--output", "o.csv", "--report", "r.html")
    assert "row 400: new user: name=spare, UID=0" in run.out
    [lone] = (
        pl.read_csv("o.csv", infer_schema_length=None)
        .filter(outlier=1)
        .select("row", "group", "what")
        .rows()
    )
    assert lone == (400, None, "new user: name=spare, UID=0")


def test_each_kind_of_oddness_is_named():
    rng = np.random.default_rng(0)
    size, kinds = rng.normal(50, 10, 3000), rng.choice(["card", "cash"], 3000)
    table = {
        "width": size,
        "height": size + rng.normal(0, 0.3, 3000),
        "price": rng.normal(9, 1, 3000),
    }
    table["price"][1], table["width"][2], table["height"][2], kinds[3] = 900.012345, 35, 65, "gold"
    found = discover(table | {"paid": kinds})
    odd = dict(zip(found.outliers[:3].tolist(), found.oddities, strict=False))
    assert [trait[:2] for trait in (odd[1][0], odd[3][0])] == [("price", "900"), ("paid", "gold")]
    assert {trait.column for trait in odd[2]} == {"width", "height"}
    assert all(trait.usual.endswith("in such rows") for trait in odd[2])
    assert json.loads(library.to_json(found))["oddities"][0][0]["value"] == "900"


def test_near_copies_are_listed_once_and_members_of_a_clear_group_never():
    x = np.random.default_rng(0).normal(size=(1500, 4))
    x[:3], x[3], x[10:30] = x[:3] / 50 + 40, [0, 0, -15, 0], x[10:30] / 9 + [9, -9, 0, 0]
    first, second, *others = discover(x).outliers.tolist()
    assert min(first, second) < 3 == max(first, second)
    assert min(others, default=30) >= 30


@pytest.mark.parametrize("width", [1, 3, 30])
def test_even_rows_have_no_outliers(width):
    assert not len(discover(np.random.default_rng(0).random((800, width))).outliers)


@pytest.mark.parametrize("seed", range(4))
def test_landmarks_and_a_sample_give_the_distances_of_all_pairs(seed, monkeypatch):
    monkeypatch.setattr(outliers, "_LANDMARKS", 100)
    monkeypatch.setattr(outliers, "_SHORTLIST", 200)
    data = Job.start(np.random.default_rng(seed).standard_t(2, (900, 3)), {}, for_search=True).data
    space, rows = Space.of(Profile.of([data], profiled_sample(data, 0))), data.take(np.arange(900))
    points = space.points(rows.values)
    squares = space.weights * (points[:, None] - points) ** 2
    plain = np.sort(np.sqrt(squares.sum(axis=2)))[:, 1:4].mean(axis=1)
    reference = outliers.Reference(data, space, [], rows.at(slice(0, None, 2)))
    lone = reference.lone_rows(rows, outliers.AMONG_OWN)[:3]
    assert [each.row for each in lone] == np.argsort(-plain)[:3].tolist()
    assert [each.reach for each in lone] == pytest.approx(np.sort(plain)[::-1][:3], rel=1e-4)
