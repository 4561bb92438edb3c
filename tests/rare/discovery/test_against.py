import numpy as np
import polars as pl
import pytest
from made_up_logs import log
from scipy.stats import chi2_contingency

import nearkin as library
from nearkin import discover
from nearkin.rare.discovery.two_sample import log_likelihood_ratio

FAILED = "Failed login for guest from 203.0.113.9"


def normal(seed, rows, width=5):
    return np.random.default_rng(seed).normal(size=(rows, width))


def log_with(week, rows, failed):
    frame = log(week, rows)[0]
    return frame.with_columns(frame["message"].scatter(list(failed), FAILED)) if failed else frame


def reported(found):
    return [sorted(group.members) for group in found.groups]


@pytest.mark.parametrize("count", [1, 3, 45, 800])
def test_a_new_message_of_any_size(count):
    found = discover(log_with(1, 900, range(50, 50 + count)), against=log(0, 900)[0])
    [change] = found.groups
    assert sorted(change.members) == list(range(50, 50 + count))
    assert (change.count, change.rate, change.earlier_count) == (count, count / 900, 0)
    assert (change.traits[0].value, found.vanished) == ("failed login for guest from #", [])


def test_a_burst_has_its_counts_in_both_tables():
    found = discover(log_with(1, 900, range(150)), against=log_with(0, 3000, range(0, 3000, 500)))
    assert reported(found) == [list(range(150))]
    assert found.groups[0].verdict == "Surged: 150 rows (17%), from 6 (0.2%)."


@pytest.mark.parametrize(
    ("rows", "earlier"), [(900, 900), (200, 5000), (5000, 200), (1, 900), (9, 1)]
)
def test_a_quiet_day(rows, earlier):
    for new, old in [
        (normal(1, rows), normal(0, earlier)),
        (log(1, 900)[0], log(0, earlier + 99)[0]),
    ]:
        found = discover(new, against=old)
        assert (found.groups, found.vanished, len(found.outliers)) == ([], [], 0)
        assert found.verdict.startswith("Nothing is new")


def test_a_flood_hides_no_small_group_no_lone_row_and_nothing_that_vanished():
    new = np.vstack(
        [normal(1, 300) + 6, normal(2, 15) / 3 - 5, [[0, 0, 90, 0, 0]], normal(3, 1000)]
    )
    old = np.vstack([normal(4, 50) + np.array([0, 7, 0, 0, -7]), normal(5, 1000)])
    found = discover(new, against=old)
    assert sorted(reported(found)) == [list(range(300)), list(range(300, 315)), [315]]
    [gone] = found.vanished
    assert (sorted(gone.members), gone.count) == (list(range(50)), 0)
    assert found.verdict.endswith("against the earlier 1,050. 1 group has vanished.")
    assert discover(new, 2, against=old).verdict.startswith("At least 2 groups")


def test_counts_are_of_the_whole_tables_when_only_a_sample_is_compared(monkeypatch):
    monkeypatch.setattr("nearkin.rare.discovery.strata._MOST_STRATIFIED", 2000)
    new, old = normal(0, 12_000, 3), normal(1, 30_000, 3)
    new[:4000] += 9
    old[:60] += 9
    [change] = discover(new, against=old).groups
    assert (sorted(change.members), change.earlier_count) == (list(range(4000)), 60)


def test_missing_values_and_a_new_category_are_changes():
    kinds = np.random.default_rng(0).choice(["card", "cash"], 1000)
    new = pl.DataFrame(normal(1, 1000)).with_columns(kind=kinds)
    old = pl.DataFrame(normal(0, 1000)).with_columns(kind=kinds)
    new[7, "kind"] = "gold"
    [change] = discover(new, against=old).groups
    assert (change.members.tolist(), change.traits[0][:2]) == ([7], ("kind", "gold"))
    lost = old.with_columns(old["column_2"].scatter(range(200), None))
    assert discover(lost, against=old.reverse()).groups[0].traits[0][:2] == ("column_2", "missing")


def test_columns_that_only_count_on_are_left_out_but_a_shifted_one_is_not():
    def day(seed, runs):
        x = normal(seed, 900, 2)
        return {"run": np.repeat(runs, 900 // len(runs)), "x": x[:, 0], "y": x[:, 1]}

    found = discover(day(0, [64]), against=day(1, [61, 62, 63]))
    assert (found.groups, found.notices[-1].endswith("ends: 'run'.")) == ([], True)
    whole = discover(normal(0, 300) + np.array([20, 0, 0, 0, 0]), against=normal(1, 300))
    assert (reported(whole), whole.groups[0].traits[0].column) == ([list(range(300))], 0)
    assert "side by side" in library.to_html(whole)


def test_an_unseen_line_is_only_an_outlier_where_such_lines_are_usual():
    old = log(0, 900)[0]
    old[5, "message"] = "kernel panic and reboot"
    found = discover(log_with(1, 900, [60]), against=old)
    assert (found.groups, found.outliers.tolist()) == ([], [60])


def test_the_statistic_is_half_of_g():
    for own, other in np.random.default_rng(0).integers(1, 90, (20, 2)):
        table = [[own, 100 - own], [other, 700 - other]]
        g = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert log_likelihood_ratio(own, other, 100, 700) == pytest.approx(g / 2)


def test_no_output_replaces_the_earlier_table(tmp_path):
    pl.DataFrame(normal(0, 200)).write_csv(path := tmp_path / "old.csv")
    found = discover(pl.DataFrame(normal(1, 200)), against=library.read_table(path))
    with pytest.raises(library.InputError):
        library.write(found, path)
