"""A group is clear where there plainly is one, and nowhere else."""

import numpy as np
import polars as pl
import pytest

from nearkin import discover
from nearkin.job import Job
from nearkin.rare.discovery import strata, tails
from nearkin.rare.discovery.space import Space
from nearkin.rare.lookup.profile import Profile, profiled_sample

ROWS = 1000
NOISE = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "tails": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "counts": lambda rng, shape: rng.poisson(0.3, shape).astype(float),
    "zeros": lambda rng, shape: rng.lognormal(0, 1, shape) * (rng.random(shape) < 0.15),
    "missing": lambda rng, shape: np.where(
        rng.random(shape) < 0.02, np.nan, rng.normal(size=shape)
    ),
    "a line": lambda rng, shape: rng.lognormal(0, 0.3, (ROWS, 1)) * rng.normal(1, 0.01, shape),
}


def clear(table):
    return [sorted(group.members) for group in discover(table).groups if group.is_clearly_apart]


def with_levels(rng, x):
    levels = {
        name: rng.choice(list("abcde"), len(x), p=[0.5, 0.3, 0.1, 0.07, 0.03]) for name in "pq"
    }
    return pl.DataFrame(x, orient="row").fill_nan(None).with_columns(**levels)


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("kind", NOISE)
def test_noise_has_no_clear_group_until_one_is_planted(kind, width):
    rng = np.random.default_rng(width)
    x = NOISE[kind](rng, (ROWS, width))
    assert clear(with_levels(rng, x)) == []
    x[:20, :2] = (4 * np.nanmax(x[:, :2], axis=0) + 3) * rng.normal(1, 0.02, x[:20, :2].shape)
    [members] = clear(with_levels(rng, x))
    assert max(members) < 20 <= len(members) + 1


def test_combinations_of_categories_are_no_groups():
    found = discover(np.random.default_rng(1).choice(list("abc"), (1200, 5)))
    assert found.verdict == "No small group stands apart in the 1,200 rows."


@pytest.mark.parametrize(("value", "rows"), [(0, 20), (0, 200), (-9999, 30)])
def test_impossible_values_are_one_group_and_are_named(value, rows):
    rng = np.random.default_rng(0)
    x = rng.lognormal(1.7, 0.2, (4000, 1)) * rng.normal(1, 0.01, (4000, 3))
    x[:rows, 2] = value
    first, *others = discover(with_levels(rng, x)).groups
    assert (sorted(first.members), first.traits[0][:2]) == (
        list(range(rows)),
        ("column_2", str(value)),
    )
    assert not any(group.is_clearly_apart for group in others)


def test_far_more_rows_than_a_tail_accounts_for_need_no_gap():
    rng = np.random.default_rng(0)
    amounts = np.append(rng.uniform(180, 900, 40), np.abs(rng.normal(50, 35, 8000)))
    rows = np.concatenate(clear({"run": np.arange(8040) // 1200, "amount": amounts}))
    assert rows.max() < 40 <= len(rows) + 10


def test_a_group_in_the_void_between_correlated_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2)) @ [[1, 1], [0.15, -0.15]]
    x[:25] = rng.normal([1.5, -1.5], 0.1, (25, 2))
    assert clear(with_levels(rng, x)) == [list(range(25))]


def space_of(table):
    data = Job.start(table, {}, for_search=True).data
    return data, Space.of(Profile.of([data], profiled_sample(data, 0)))


@pytest.mark.parametrize("seed", range(5))
def test_a_tail_s_edge_and_scale_are_those_of_its_sorted_values(seed, monkeypatch):
    monkeypatch.setattr(tails, "_MOST_KEPT", 50)
    x = np.random.default_rng(seed).standard_t(3, (400, 2))
    data, space = space_of(x)
    for tail in tails.tails_of(data, space):
        depths = np.sort(tail.sign * space.profile.asinh.asinh_of(tail.place, x[:, tail.place]))[
            ::-1
        ]
        assert tail.edge(4) == pytest.approx((depths[3], (depths[3:33] - depths[33]).mean()))


def test_a_stratified_sample_keeps_rare_rows_and_favours_neither_table(monkeypatch):
    monkeypatch.setattr(strata, "_MOST_STRATIFIED", 3000)
    x = np.random.default_rng(0).normal(size=(40_000, 3))
    x[:5] += 30
    data, space = space_of({"x": x[:, 0], "y": x[:, 1], "kind": ["usual"] * 39_997 + ["rare"] * 3})
    both = [strata.Strata(data, space, data.features.values, seed) for seed in (0, 1)]
    one, other = strata.stratified_rows(both, [1.0, 1.0])
    assert {*range(5), *range(39_997, 40_000)} <= set(one) & set(other)
    assert 1000 < len(one) < 1800
    assert abs(len(one) - len(other)) < 150


def test_free_text_describes_a_group_only_if_its_words_do():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijk"), 6)) for _ in range(900)]
    notes, size = [" ".join(row) for row in rng.choice(words, (600, 12))], rng.normal(size=600)
    size[:12] += 40
    assert [t.column for t in discover({"note": notes, "size": size}).groups[0].traits] == ["size"]
    notes[:12] = [f"refund {note}" for note in notes[:12]]
    first = discover({"note": notes, "size": size}).groups[0].traits[0]
    assert first.value == "has the words refund"


@pytest.mark.parametrize("seed", range(4))
def test_a_small_table_s_very_long_tail_is_no_group(seed):
    found = discover({"kg": np.random.default_rng(seed).lognormal(0, 3.3, 83)})
    assert not any(group.is_clearly_apart for group in found.groups)
