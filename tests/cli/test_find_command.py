import numpy as np
import polars as pl
import pytest

RARE = 15


@pytest.fixture
def orders(tmp_path):
    """The first rows are large and come from branch 007."""
    random, rare = np.random.default_rng(0), np.arange(900) < RARE
    frame = pl.DataFrame(
        {
            "order": [f"A-{row}" for row in range(900)],
            "amount": random.normal(np.where(rare, 900, 100), 20).round(2),
            "weight": random.normal(np.where(rare, 60, 20), 3).round(2),
            "branch": np.where(rare, "007", "north"),
            "kind": np.where(rare, "fraud", "fine"),
        }
    )
    frame.write_csv(tmp_path / "orders.csv")
    return ["find", "orders.csv", "--label", "kind"]


def test_find_shows_the_seed_the_rule_and_the_score(nearkin, orders):
    shown = nearkin(*orders, "--seed", 3).words
    assert "15 of 900 rows (1.7%) are like row 3. Expect " in shown
    assert "would improve" not in shown
    assert f"row 3 (fraud): amount={pl.read_csv('orders.csv')['amount'][3]:g}," in shown
    assert "It holds for 100% of the members" in shown
    assert "100% of the members are 'fraud'" in shown
    assert "ordinary" not in shown


def test_the_label_only_scores(nearkin, orders):
    scored = nearkin(*orders, "--seed", 3, "--top", 30, "--json").json
    blind = nearkin(*orders[:2], "--ignore", "kind", "--seed", 3, "--top", 30, "--json").json
    assert scored["ranking"] == blind["ranking"]
    assert (scored["label"]["precision"], scored["label"]["recall"]) == (0.5, 1)
    assert blind["label"] is None


def test_seeds_and_non_members_may_be_ids(nearkin, orders):
    words = ["--id", "order", "--seed", "A-2", "A-5", "--non-member", "A-7", "--output", "out.csv"]
    result = nearkin(*orders, *words, "--json").json
    assert result["ids"]["members"][:2] == ["A-2", "A-5"]
    assert 7 not in result["ranking"]
    assert pl.read_csv("out.csv")["order"].to_list() == result["ids"]["members"]


def test_an_ordinary_seed_is_called_ordinary(nearkin, orders):
    assert "looks like an ordinary row" in nearkin(*orders, "--seed", 500).words


def test_an_example_is_read_with_the_tables_kinds_of_column(nearkin, orders, tmp_path):
    (tmp_path / "odd.csv").write_text("branch,weight,amount\n007,61,905\n")
    run = nearkin(*orders, "--example", "odd.csv", "--json", "--report", "page.html")
    assert sorted(run.json["members"]) == list(range(RARE))
    assert run.json["label"]["label"] == "fraud"
    assert "amount=905, weight=61, branch=007" in (tmp_path / "page.html").read_text("utf-8")


def test_an_example_is_checked_and_never_overwritten(nearkin, orders, tmp_path):
    (tmp_path / "odd.csv").write_text("branch,weight,amount\nNorth,61,905\n")
    assert "'North' in 'branch'" in nearkin(*orders, "--example", "odd.csv").err
    assert "also an input" in nearkin(*orders, "--example", "odd.csv", "--output", "odd.csv").err
    (tmp_path / "odd.csv").write_text("branch,amount\n007,905\n")
    run = nearkin(*orders, "--example", "odd.csv")
    assert run.code == 2
    assert "'weight'" in run.err


def test_leri_takes_its_parameters(nearkin, orders):
    from nearkin import find

    settings = {"k": 5, "screenings": 1, "max_shifts": 3, "expansion": 1.5}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    result = nearkin(*orders, "--seed", 3, "--method", "leri", *words, "--json").json
    expected = find(pl.read_csv("orders.csv").drop("kind"), [3], "leri", **settings)
    assert result["members"] == expected.members.tolist()
    assert result["core"] == expected.core.tolist()
