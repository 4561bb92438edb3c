"""Searches, reviews and models with `per`."""

import pickle

import numpy as np
import polars as pl
import pytest
from made_up_payments import RATIO, payments

import nearkin as nk
from nearkin.report.comparison import compare


def reviewed(table, odd, **options):
    review = nk.Review(table, {int(odd[0])}, **options)
    for _ in range(8):
        rows = review.propose(5)
        review.answer(rows, np.isin(rows, odd))
    return review


def test_each_search_finds_what_is_odd_for_its_account():
    table, odd = payments()
    first = nk.discover(table, per="account").groups[0]
    assert (sorted(first.members), first.is_clearly_apart) == (odd.tolist(), True)
    assert first.explanation.columns == [RATIO]
    assert sorted(nk.find(table, odd[:2], per="account").members) == odd.tolist()
    assert not set(odd) <= set(nk.find(table, odd[:2]).ranking[:50])


def test_an_index_and_an_example_from_outside():
    (table, odd), (later, others) = payments(), payments(1)
    index = nk.Index(table, per="account")
    for example in later[others[:3]], later[others[:3]].to_dicts():
        assert len(np.intersect1d(index.find(example).ranking[:12], odd)) >= 11
    assert RATIO not in nk.reduct(index, "country", 0.1).data.names


def test_a_rule_takes_later_rows_and_refuses_sql_by_name():
    (table, odd), (later, others) = payments(), payments(1)
    why = nk.explain(table, odd, per="account")
    assert (
        np.flatnonzero(pickle.loads(pickle.dumps(why)).matches(later)).tolist() == others.tolist()
    )
    assert why.sql == ""
    with pytest.raises(nk.InputError, match=f"{RATIO}.*derived by per"):
        why.to_sql("duckdb")
    plain = nk.explain(table, table["amount"] > 1000, per="account")
    assert plain.sql.startswith('"amount" >')


@pytest.mark.parametrize("noise", ["lognormal", "exponential", "normal"])
@pytest.mark.parametrize("accounts", [100, 2500])
def test_ordinary_scatter_is_no_group(noise, accounts):
    table, _ = payments(frauds=0, accounts=accounts)
    rng = np.random.default_rng(0)
    factors = {
        "lognormal": rng.lognormal(0, 0.5, 3000),
        "exponential": rng.exponential(size=3000),
        "normal": np.abs(rng.normal(1, 0.5, 3000)),
    }
    table = table.with_columns(pl.col("amount") * factors[noise]).drop("country")
    assert not any(g.is_clearly_apart for g in nk.discover(table, per="account").groups)


def test_prices_that_are_wrong_by_any_factor_form_groups_at_both_ends():
    rng = np.random.default_rng(0)
    product, qty = rng.integers(60, size=4000), rng.lognormal(3, 1, 4000)
    logs = np.append(rng.choice([-1, 1], 200) * rng.exponential(2, 200), np.zeros(3800))
    value = qty * 1.1**product * np.exp(logs + rng.normal(0, 0.1, 4000))
    groups = nk.discover({"product": product, "qty": qty, "value": value}, per="product").groups
    assert sorted(np.sign(logs[g.members]).mean().round(1) for g in groups[:2]) == [-1, 1]
    assert sum(len(g.members) for g in groups[:2]) > 80


@pytest.mark.parametrize("rows", [3000, 400])
def test_against_an_earlier_table(rows):
    earlier = payments(frauds=0)[0]
    quiet = nk.discover(payments(1, rows, frauds=0)[0], against=earlier, per="account")
    assert quiet.groups == quiet.vanished == []
    later, odd = payments(1, rows)
    [change] = nk.discover(later, against=earlier, per="account").groups
    assert set(odd) <= set(change.members)
    assert change.count <= 15


def test_a_review_and_its_model_carry_the_usual_values(tmp_path):
    (table, odd), (later, others) = payments(), payments(1)
    review = reviewed(table, odd, per="account", path=tmp_path / "r.jsonl")
    nk.write(review.model, tmp_path / "m.json")
    for saved in review.model, tmp_path / "r.jsonl", tmp_path / "m.json":
        applied = nk.apply_review(saved, later)
        assert (sorted(applied.members), applied.drifted) == (others.tolist(), {})
        assert nk.apply_review(saved, later[others[:1]]).members.tolist() == [0]
    assert np.flatnonzero(review.model.predict(later)).tolist() == others.tolist()
    assert review.model.n_features_in_ == table.width
    assert RATIO in nk.to_html(applied)
    assert nk.to_frame(applied)[RATIO][:12].min() > 8
    strangers = pl.concat([later[:7].with_columns(pl.col("account") * 99), later[7:]])
    assert "In 7 of the 3,000 rows" in nk.apply_review(review.model, strangers).notices[-1]
    with pytest.raises(nk.InputError, match=f"lack.*{RATIO}"):
        nk.apply_review(review.model, later.drop("account"))
    assert sorted(nk.apply_review(review.model, later.drop("time")).members) == others.tolist()


def test_a_review_resumes_with_its_own_entities_also_on_a_grown_table(tmp_path):
    (table, odd), (later, others), path = payments(), payments(1), tmp_path / "r.jsonl"
    review = reviewed(table, odd, per="account", path=path)
    for options in {}, {"per": "account"}:
        assert (
            nk.Review(table, path=path, **options).propose(3).tolist() == review.propose(3).tolist()
        )
    with pytest.raises(nk.InputError, match="learned per 'account'"):
        nk.Review(table, path=path, per="country")
    grown = nk.Review(pl.concat([table, later]), path=path)
    assert sorted(grown.members) == [*odd, *(len(table) + others)]


def test_per_cannot_join_a_review_that_began_without_it(tmp_path):
    table, odd = payments()
    nk.Review(table, {int(odd[0])}, path=tmp_path / "r.jsonl")
    with pytest.raises(nk.InputError, match="learned without per"):
        nk.Review(table, path=tmp_path / "r.jsonl", per="account")


def test_the_classifier():
    (table, odd), (later, others) = payments(), payments(1)
    model = nk.RareClassClassifier(per="account").fit(table, np.isin(np.arange(3000), odd))
    assert np.flatnonzero(model.predict(later)).tolist() == others.tolist()


def test_a_question_shows_the_usual_value():
    table, odd = payments()
    first, *_ = compare(nk.Review(table, odd[:6], per="account").data, odd[7], odd[0], odd[:6])
    row = table.row(int(odd[7]), named=True)
    usual = table.filter(account=row["account"])["amount"].median()
    assert first.column == RATIO
    assert f"({row['amount']:g}; usually " in first.value.text
    assert float(first.value.text.split()[-1][:-1]) == pytest.approx(usual, rel=0.02)


def test_a_review_goes_on_to_the_other_rows_of_a_rigged_terminal():
    table, _ = payments(frauds=0, rows=8000)
    terminal = np.random.default_rng(1).integers(600, size=8000)
    seeds = {int(np.argmax(terminal == rigged)) for rigged in range(4)}
    review = nk.Review(table.with_columns(terminal=terminal), seeds, per=["account", "terminal"])
    for _ in range(20):
        rows = review.propose(5)
        review.answer(rows, terminal[rows] < 4)
    assert len(review.confirmed) > 0.6 * np.count_nonzero(terminal < 4)


def test_a_few_departures_from_fixed_prices_are_the_first_group():
    product = np.random.default_rng(0).integers(200, size=5000)
    price = (3 + product * 0.37).round(2)
    price[::500] *= 4
    first = nk.discover({"product": product, "price": price}, per="product").groups[0]
    assert (sorted(first.members), first.is_clearly_apart) == ([*range(0, 5000, 500)], True)


def test_steady_traffic_holds_no_group():
    rng, rows = np.random.default_rng(1), 40_000
    table = {
        "account": rng.integers(3000, size=rows),
        "shop": rng.integers(6000, size=rows),
        "amount": rng.lognormal(3, 0.5, rows),
        "time": (1.7e15 + np.sort(rng.uniform(0, rows * 3e7, rows))).astype("datetime64[us]"),
    }
    assert not any(g.is_clearly_apart for g in nk.discover(table, per=["account", "shop"]).groups)
