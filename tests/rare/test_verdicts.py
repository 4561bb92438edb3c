from unittest.mock import patch

import numpy as np
from scipy.stats import binom

from nearkin import Index, explain, find, to_html
from nearkin.rare import constants, null_distribution
from nearkin.rare.pagerank.local_search import best_search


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


def test_an_index_measures_its_other_rows_once_and_only_as_many_as_it_needs():
    X = np.random.default_rng(0).normal(size=(2500, 6))
    X[:25] = clumps()[:25] + 3
    for table, seeds, counts in (X, (0, 1, 2), range(14, 17)), (clumps(), (0, 30), range(44, 49)):
        with patch.object(null_distribution, "best_search", wraps=best_search) as searches:
            index = Index(table)
            assert len({index.find([seed]).is_clearly_apart for seed in seeds}) == 1
        assert searches.call_count in counts


def test_stopping_the_null_early_changes_few_verdicts_whatever_share_of_rows_beats_the_group():
    share, first = np.linspace(0, 1, 201), constants.FIRST_NULL_SEARCHES
    allowed = int((1 - constants.NULL_QUANTILE) * (constants.NULL_SEARCHES - 1))
    later = binom.sf(allowed, constants.NULL_SEARCHES - first, share)
    assert ((1 - share) ** first * later).max() < 0.01


def test_a_rule_for_a_handful_of_rows_or_their_copies_makes_no_claim():
    X = clumps()
    assert "measured against these members" in to_html(explain(X, range(25)))
    X[:25] = X[0]
    for members in [30], range(25):
        assert explain(X, members).is_tentative
        assert "(precision)" not in to_html(explain(X, members))
