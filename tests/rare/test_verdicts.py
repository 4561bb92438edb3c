import numpy as np

from nearkin import Index, explain, find, to_html
from nearkin.rare.null_distribution import NullDistribution


def clumps():
    rng = np.random.default_rng(0)
    return np.repeat(rng.normal(size=(100, 6)), 25, axis=0) + rng.normal(0, 0.01, (2500, 6))


def test_where_every_row_has_a_tight_group_hardly_any_stands_clearly_apart():
    index = Index(clumps())
    results = [index.find([seed]) for seed in range(0, 1000, 25)]
    assert min(found.isolation for found in results) > 0.65
    assert sum("clearly apart" in found.verdict for found in results) <= 2


def test_the_one_tight_group_of_a_table_does():
    X = np.random.default_rng(0).normal(size=(2500, 6))
    X[:25] = clumps()[:25] + 3
    assert "clearly apart" in find(X, [0]).verdict
    assert not find(X, [100]).is_clearly_apart


def test_an_index_measures_its_other_rows_once(monkeypatch):
    calls, index = [], Index(clumps())
    monkeypatch.setattr(NullDistribution.critical_objective, "func", lambda _: calls.append(1) or 0)
    assert all(index.find([seed]).is_clearly_apart for seed in (0, 30, 60))
    assert calls == [1]


def test_a_rule_for_a_handful_of_rows_or_their_copies_makes_no_claim():
    X = clumps()
    assert "measured against these members" in to_html(explain(X, range(25)))
    X[:25] = X[0]
    for members in [30], range(25):
        assert explain(X, members).is_tentative
        assert "(precision)" not in to_html(explain(X, members))
