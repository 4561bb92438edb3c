from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import cases
from sklearn.datasets import load_digits

from nearkin import Index, InputError, find
from nearkin.rare import constants
from nearkin.rare.lookup.neighbours import LocalNeighbours
from nearkin.rare.pagerank import subgraph

METHODS = ["auto", "leri"]


def planted(rare=40, others=3000, width=4, seed=0):
    """The first `rare` rows are a group of their own."""
    rng = np.random.default_rng(seed)
    return np.vstack([rng.normal(4, 0.4, (rare, width)), rng.normal(0, 1, (others, width))])


def is_first(found, count):
    return sorted(found.members) == list(range(count))


@pytest.fixture(scope="module")
def logins():
    rng, attack = np.random.default_rng(0), np.arange(1500) < 30
    seconds = np.where(attack, np.nan, rng.exponential(30, 1500))
    return pl.DataFrame(
        {
            "bytes": np.where(attack, rng.normal(9e4, 3e3, 1500), rng.lognormal(6, 1, 1500)),
            "service": np.where(attack, "ftp", rng.choice(["http", "smtp", "ftp"], 1500)),
            "seconds": pl.Series(seconds, nan_to_null=True),
        }
    )


@pytest.mark.parametrize(("rare", "others"), [(4, 20), (3, 500), (40, 3000), (300, 600)])
def test_a_group_of_any_size_is_found_without_tuning(rare, others):
    assert is_first(find(planted(rare, others), [1]), rare)


def test_a_handful_of_rows_is_rare_in_a_small_table():
    assert not find(planted(4, 20), [1]).is_ordinary


def test_a_constant_column_changes_nothing():
    X = planted(10, 200)
    assert find(np.c_[X, np.ones(210)], 0).isolation == pytest.approx(find(X, 0).isolation)


def test_a_tight_group_inside_uniform_rows():
    rng = np.random.default_rng(0)
    found = find(np.vstack([rng.normal(0.5, 0.005, (60, 10)), rng.random((30_000, 10))]), 0)
    assert is_first(found, 60)
    assert "clearly apart" in found.verdict


def test_a_group_that_differs_in_two_of_many_columns():
    X = np.random.default_rng(0).normal(size=(2000, 30))
    X[:40, :2] += 7
    assert is_first(find(X, [0]), 40)


def test_a_rare_digit():
    X, y = load_digits(return_X_y=True)
    rows = np.append(np.flatnonzero(y == 0)[:25], np.flatnonzero(y != 0))
    found = find(X[rows], [0])
    assert sorted(found.ranking[:25]) == list(range(25))
    assert 25 <= len(found.members) <= 27


def test_a_group_that_is_all_copies_of_one_row():
    X = planted()
    X[:40] = X[0]
    assert is_first(find(X, [5]), 40)


def test_ordinary_rows_are_called_ordinary():
    index = Index(planted())
    found = [index.find([row]) for row in range(100, 110)]
    assert all(one.is_ordinary and "ordinary row" in one.verdict for one in found)
    assert index.find([0]).isolation > 0.9


def test_text_and_gaps(logins):
    assert is_first(find(logins, [3]), 30)


@pytest.mark.parametrize("wild", [1e12, -1e300])
def test_a_wild_value_does_not_hide_its_column(wild):
    X = np.random.default_rng(0).normal(size=(2000, 4))
    X[:40, 0] += 10
    X[-1, 0] = wild
    assert set(find(X, [0]).members) - {1999} == set(range(40))


def test_units_do_not_matter():
    X = planted()
    rescaled = X * [1e-9, 1, -1e9, 7] + [0, 1e4, 0, -3]
    assert find(X, [0]).scores == pytest.approx(find(rescaled, [0]).scores, abs=0.02)
    assert is_first(find(rescaled, [0]), 40)


def test_seeds_in_two_groups_find_both():
    X = planted(60)
    X[30:60] *= -1
    assert is_first(find(X, [0]), 30)
    found = find(X, [45, 0, 45])
    assert is_first(found, 60)
    assert found.members[:2].tolist() == found.seeds.tolist() == [45, 0]


def test_more_seeds_than_are_linked(monkeypatch):
    monkeypatch.setattr(subgraph, "_MOST_KNOWN_NODES", 10)
    assert is_first(find(planted(), np.arange(3040) < 35), 40)


def test_a_non_member_splits_off_the_group_next_door():
    X = planted(60, width=3)
    X[30:60, 0] += 1.6
    X[0], X[30] = [4, 4, 4], [5.6, 4, 4]
    assert is_first(find(X, [0]), 60)
    members = find(X, [0], non_members=[30]).members
    assert (members < 30).sum() >= 27
    assert (members >= 30).sum() <= 3


def test_a_far_non_member_changes_nothing():
    assert is_first(find(planted(), [0], non_members=range(100, 400)), 40)


@pytest.mark.parametrize("form", [dict, lambda row: [row, row], lambda row: pl.DataFrame([row])])
def test_an_example_from_outside_the_table(logins, form):
    found = find(logins, form({"seconds": None, "service": "ftp", "bytes": 88_000, "note": "x"}))
    assert is_first(found, 30)
    assert not len(found.seeds)
    assert found.examples[0, 0] == 88_000


@pytest.mark.parametrize("method", METHODS)
def test_an_example_that_is_in_the_table_acts_as_that_row(method):
    X = planted(others=300)
    assert (find(X, X[[7]], method).ranking == find(X, [7], method).ranking).all()


@pytest.mark.parametrize("method", METHODS)
def test_an_example_near_the_group(method):
    found = find(planted(others=300), [[4, 4, 4, 4]], method)
    assert (found.ranking[:5] < 40).all()


def test_an_example_that_is_like_nothing_is_not_called_a_clear_group():
    found = find(planted(0), [[500, 500, -500, 500]])
    assert found.is_ordinary


@pytest.mark.parametrize("top", [1, 25, 900, 5000])
def test_top_overrides_the_cut(top):
    X = planted()
    whole, found = find(X, [0]), find(X, [0], top=top)
    assert len(found.members) == min(top, len(X))
    assert len(found.ranking) >= min(3 * top, len(X))
    assert (found.members[:1000] == whole.ranking[: min(top, 1000)]).all()
    assert found.isolation == whole.isolation


def test_a_large_group_grows_and_thins_the_pool():
    found = find(planted(5000, 150_000), [0])
    assert is_first(found, 5000)
    assert len(np.unique(found.ranking)) >= 15_000


def test_a_group_past_the_largest_subgraph_gets_a_notice(monkeypatch):
    monkeypatch.setattr(constants, "SUBGRAPH_SIZES", (600, 200))
    assert "may go on" in find(planted(500, 20_000), [0]).notices[0]


@pytest.mark.parametrize("method", METHODS)
def test_look_ups_follow_the_group_and_not_the_table(monkeypatch, method):
    asked = Counter()

    def count(name):
        look_up = getattr(LocalNeighbours, name)

        def counted(source, points, *others):
            asked[source.profile.rows] += len(points) * others[-1]
            return look_up(source, points, *others)

        monkeypatch.setattr(LocalNeighbours, name, counted)

    count("closest")
    count("nearest")
    for others in (5_000, 100_000):
        find(planted(others=others), [0], method, **({"expansion": 1} if method == "leri" else {}))
    assert 0 < asked[100_040] <= 2 * asked[5_040]


@settings(max_examples=120)
@given(cases(), st.sampled_from(METHODS), st.integers(0, 1000))
def test_what_holds_on_any_table(case, method, draw):
    rng, same = np.random.default_rng(draw), (case.apart == 0).all(axis=2)
    seeds = rng.choice(len(same), min(len(same), rng.integers(1, 4)), replace=False)
    unlike = np.flatnonzero(~same[seeds].any(axis=0))
    refused = rng.permutation(unlike)[: rng.choice([0, 0, 2, 1000])]
    options = {"non_members": refused, "nominal": case.settings["nominal"]}
    seeds = seeds[: 1 if len(seeds) == len(case.table) else None]  # or they may be a row's values
    found = find(case.X, seeds, method, n_jobs=1, **options)

    assert found.members[: len(seeds)].tolist() == seeds.tolist()
    assert (found.members == found.ranking[: len(found.members)]).all()
    assert sorted(found.ranking) == np.flatnonzero(~same[refused].any(axis=0)).tolist()
    assert sorted(found.members) == np.flatnonzero(same[found.members].any(axis=0)).tolist()
    assert found.scores[0] == 1
    assert (np.diff(found.scores, append=0) <= 0).all()
    among = same[np.ix_(found.ranking, found.ranking)]
    assert (found.scores == found.scores[among.argmax(axis=1)]).all()
    assert 0 <= found.isolation <= 1
    again = find(case.X, seeds, method, n_jobs=3, **options)
    assert (again.ranking == found.ranking).all()
    assert again.isolation == found.isolation


@pytest.mark.parametrize("method", METHODS)
def test_identical_rows_only(method):
    found = find(np.ones((200_000, 3)), [9], method)
    assert len(found.members) == 200_000
    assert (found.is_ordinary, found.isolation) == (True, 0)
    assert len(find(np.ones((5, 3)), [[2, 2, 2]], method).ranking) == 5


def test_an_index_serves_threads_and_is_valid_as_a_table():
    X = planted().astype(np.float32)[:, ::-1]
    X.flags.writeable = False
    index, rows = Index(X), [0, 50, 1, 60]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(index.find, rows))
    for row, found in zip(rows, results, strict=True):
        assert (found.ranking == find(X, [row]).ranking).all()
    assert is_first(find(index, [0]), 40)
    assert repr(index) == "Index(rows=3040, columns=4)"


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        ([], {}, "at least one seed"),
        (np.empty((0, 4)), {}, "at least one seed"),
        ([-1], {}, "Seed -1 is not a row"),
        ([3040], {}, "0 to 3039"),
        ([0.5, 1, 2], {}, "example row as a dict"),
        ("seven", {}, "'seven' is not a row"),
        (None, {}, "not None"),
        ([True], {}, "A mask needs"),
        ([0, [1]], {}, "row positions"),
        ([[1, 2]], {}, "lack the column 2"),
        ([0], {"non_members": [0]}, "Row 0 is named as a non-member"),
        ([0], {"non_members": [9999]}, "Non-member 9999"),
        ([0], {"top": 0}, "top must be"),
        ([0], {"method": "best"}, "method must be"),
        ([0], {"random_state": -1}, "random_state"),
    ],
)
def test_bad_input_is_named(seeds, options, message):
    with pytest.raises(InputError, match=message):
        find(planted(), seeds, **options)


def test_an_index_takes_the_options_of_find():
    assert is_first(Index(planted()).find([0], n_jobs=1, progress=False), 40)
