"""The columns that `per` derives, against their definitions."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from made_up_payments import RATIO, payments

import nearkin as nk
from nearkin.schema import partitions


def derived(table, new=None, **options):
    described = nk.describe(table, **options)
    features = described.data.features if new is None else described.schema.transform(new)
    return dict(zip(features.names, features.values.T, strict=True))


def awkward(seed):
    """Missing values everywhere, tied and unsorted times, and entities of one row."""
    rng = np.random.default_rng(seed)
    shop = rng.zipf(1.5, 300) % 40
    table = pd.DataFrame(
        {
            "shop": [f"s{n}" for n in shop],
            "sale": (1.0 + shop) ** 2 * rng.lognormal(0, 0.3, 300),
            "margin": 3.0 * shop - 20 + rng.normal(size=300),
            "till": np.where(rng.random(300) < 0.9, shop % 3, 3).astype(str),
            "step": 5.0 * rng.integers(60, size=300),
        }
    )
    return table.mask(rng.random(table.shape) < 0.05)


@pytest.mark.parametrize("seed", range(6))
def test_each_column_follows_its_definition(seed):
    table = awkward(seed)
    [shops] = nk.describe(table, per="shop", time="step").schema.entities
    found = derived(table, per="shop", time="step")
    window, expected = shops.pace.window, []
    for row in table.itertuples():
        own = table[table.shop == row.shop]
        before = own.step[
            (own.step < row.step) | ((own.step == row.step) & (own.index < row.Index))
        ]
        recent = own.step.between(row.step - window, row.step, inclusive="right").sum()
        share = ((own.till == row.till).sum() + 1) / (len(own) + 1)
        share = np.nan if pd.isna(row.till) else share
        expected.append([share, len(own) or np.nan, row.step - before.max(), recent or np.nan])
    names = "share of till", "rows", "step since last", f"rows in last {window:g} step"
    for name, values in zip(names, np.transpose(expected), strict=True):
        np.testing.assert_allclose(found[f"{name} for shop"], values, err_msg=name)

    for amount, residuals in [
        (np.log(table.sale), np.log(found["sale / usual for shop"])),
        (table.margin, found["margin - usual for shop"]),
    ]:
        by_shop, overall = amount.groupby(table.shop), amount.median()
        medians, rows = by_shop.transform("median"), by_shop.transform("count")
        weights = ((amount - residuals - overall) / (medians - overall))[
            abs(medians - overall) > 0.3
        ]
        priors = (rows / weights - rows).dropna()  # The weight is rows / (rows + prior).
        assert priors.median() > 0
        np.testing.assert_allclose(priors, priors.median(), rtol=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_schema_repeats_its_own_table_also_from_json(seed):
    table = awkward(seed)
    described = nk.describe(table, per="shop", time="step")
    schema = nk.Schema.from_json(described.schema.to_json())
    assert schema == described.schema
    np.testing.assert_array_equal(schema.transform(table).values, described.data.features.values)


def test_only_the_clocks_columns_look_at_the_later_batch():
    (table, _), (later, _) = payments(), payments(1)
    whole, part = (derived(table, new, per="account") for new in (later, later[1::2]))
    same = [name for name in whole if np.array_equal(whole[name][1::2], part[name], equal_nan=True)]
    assert [name for name in whole if name not in same] == [
        "seconds since last for account",
        "rows in last day for account",
    ]


def test_a_new_entity_gets_the_tables_usual():
    table, _ = payments()
    new = table[:2].with_columns(account=pl.Series([7, None]), amount=500.0)
    found = derived(table, new, per="account")
    assert found[RATIO] == pytest.approx(500 / table["amount"].median(), rel=1e-3)
    np.testing.assert_array_equal(found["rows for account"], [0, np.nan])


def test_an_entity_of_one_row_is_trusted_only_as_far_as_entities_differ():
    rng = np.random.default_rng(0)
    account, noise = np.append(rng.integers(50, size=1000), 99), rng.lognormal(0, 0.5, 1001)
    noise[-1] = 20
    alike, unlike = (
        derived({"account": account, "amount": usual * noise}, per="account")[RATIO][-1]
        for usual in (1, 1.2 ** (account % 50))
    )
    assert alike > 15
    assert 1 < unlike < 2


def test_a_price_is_a_telling_quotient_and_unrelated_amounts_give_none():
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(40, size=2000), rng.lognormal(3, 1, 2000).round() + 1
    value = quantity * (2.0 + product) * rng.lognormal(0, 0.05, 2000)
    table = {"product": product, "qty": quantity, "value": value, "km": rng.lognormal(size=2000)}
    names = [name for name in derived(table, per="product") if " per " in name]
    assert names == ["value per qty / usual for product"]


def test_a_fixed_price_that_is_wrong_in_one_row_of_a_large_table():
    rng = np.random.default_rng(0)
    product, quantity = rng.integers(9000, size=200_000), 1.0 + rng.integers(50, size=200_000)
    price = 1.0 + product / 10
    table = {"product": product, "qty": quantity, "value": quantity * price, "weight": price**2}
    compared = {name.split(" /")[0] for name in derived(table, per="product") if "/" in name}
    assert compared == {"value", "qty"}
    table["value"][7] *= 9
    prices = derived(table, per="product")["value per qty / usual for product"]
    assert prices == pytest.approx(np.where(np.arange(200_000) == 7, 9, 1))


def test_entities_that_hardly_ever_repeat():
    account = np.append(np.arange(100_000), [5, 5])
    table = {"account": account, "amount": np.random.default_rng(0).lognormal(size=100_002)}
    assert np.isfinite(derived(table, per="account")[RATIO]).all()


def test_a_wide_table_gets_few_columns_and_the_amounts_that_depend_on_the_entity():
    rng = np.random.default_rng(0)
    X, entity = rng.lognormal(size=(1000, 300)), rng.integers(30, size=1000)
    X[:, 200:220] *= 1.3 ** entity[:, None]
    names = list(derived(np.column_stack([X, entity]), per=300))[301:]
    assert len(names) <= 9
    assert all(200 <= int(name.split()[1]) < 220 for name in names[:6])


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64, pl.String])
def test_entities_are_matched_whatever_their_type(kind, tmp_path):
    (table, _), (later, _) = payments(), payments(1)
    expected = derived(table, later, per="account")[RATIO]
    table.write_csv(tmp_path / "t.csv")
    other = later.cast({"account": kind}).rename({"account": "Account"})
    for fitted in (
        table,
        pd.DataFrame(table.to_dict(as_series=False)),
        nk.read_table(tmp_path / "t.csv"),
    ):
        np.testing.assert_array_equal(derived(fitted, other, per="account")[RATIO], expected)


def test_a_date_and_a_time_of_day_are_one_clock():
    table, _ = payments()
    parts = table.with_columns(date=pl.col("time").dt.date(), time=pl.col("time").dt.time())
    one, two = derived(table, per="account"), derived(parts, per="account", time=["date", "time"])
    name = "seconds since last for account"
    np.testing.assert_array_equal(one[name], two[name])


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_count_from_1970_is_a_clock_in_seconds(unit):
    table, name = payments()[0], "rows in last day for account"
    counted = table.with_columns(pl.col("time").dt.epoch(unit))
    expected = derived(table, per="account")[name]
    np.testing.assert_array_equal(derived(counted, per="account")[name], expected)
    np.testing.assert_array_equal(derived(table, counted, per="account")[name], expected)


def test_a_clock_that_cannot_be_read_gets_a_notice():
    table = payments()[0].with_columns(pl.col("time").dt.strftime("%a %b %d %H:%M:%S %Y"))
    assert "per cannot tell the time" in nk.describe(table, per="account").notices[-1]


def test_an_amount_that_is_often_zero_is_still_divided():
    table = payments()[0].with_columns(pl.col("amount") * (pl.int_range(3000) % 3 == 0))
    assert np.median(derived(table, per="account")[RATIO][::3]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("role", ["id", "group", "text", "nominal", "keep"])
def test_entities_may_have_another_role_too(role):
    table, _ = payments()
    both = derived(table, per="account", **{role: "account"})
    np.testing.assert_array_equal(both[RATIO], derived(table, per="account")[RATIO])


def test_one_notice_suggests_per():
    table, _ = payments()

    def suggestions(job, X, *args, **options):
        return [notice for notice in job(X, *args, **options).notices if "--per" in notice]

    [notice] = suggestions(nk.describe, table)
    assert "'account'" in notice
    assert suggestions(nk.find, table, [0]) == [notice]
    assert not suggestions(nk.describe, table, per="account")
    assert not suggestions(nk.describe, table.drop("account"))
    assert not suggestions(nk.describe, table.with_columns(account=pl.col("amount") / 7))
    assert not suggestions(nk.reduct, table, "country", 0.1)


def test_the_suggestion_counts_no_column_again(monkeypatch):
    counting = Mock(wraps=partitions.count_distinct)
    monkeypatch.setattr(partitions, "count_distinct", counting)
    table = payments()[0].rename({"account": "customer_id"})
    assert any("--per" in notice for notice in nk.describe(table).notices)
    assert [call.args[1] for call in counting.call_args_list].count("customer_id") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": "acount"}, "acount"),
        ({"per": "line"}, "No value of 'line' repeats"),
        ({"per": "account", "ignore": "account"}, "label or ignored"),
        ({"per": "account", "label": "account"}, "label or ignored"),
        ({"per": "country"}, "would add 'rows for country'"),
    ],
)
def test_bad_entities_are_refused(options, message):
    table = payments()[0].with_row_index("line").with_columns(pl.lit(1).alias("rows for country"))
    with pytest.raises(nk.InputError, match=message):
        nk.find(table, [0], **options)


def test_jobs_on_labels_refuse_per():
    with pytest.raises(nk.InputError, match="per is for find"):
        nk.select(payments()[0], "country", per="account")
