import re
import sys
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_tables import cases
from sklearn.datasets import load_wine

import nearkin
from nearkin import InputError
from nearkin.neighbors import neighbourhoods
from nearkin.rough import criteria

CRITERIA = ["fuzzy", "entropy"]
TIE = 1e-6


def definition(case, criterion):
    apart, score = case.apart, getattr(oracle, criterion)
    return lambda columns: score(apart[:, :, columns], case.y, case.radius, case.metric)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=150)
@given(cases(rows=(2, 9, 17, 60, 180), widths=(1, 2, 3, 5, 7)), st.sampled_from([0, 0.01, 0.2]))
def test_both_passes_follow_the_definition(criterion, case, tolerance):
    score, every = definition(case, criterion), list(range(len(case.table)))
    found = nearkin.reduct(
        case.X, case.y, criterion=criterion, tolerance=tolerance, **case.settings
    )
    assert found.full_dependency == pytest.approx(score(every), abs=1e-8)
    assert found.dependency == pytest.approx(score(found.columns), abs=1e-8)
    goal = score(every) - tolerance * (score(every) - min(score([]), 0))
    chosen = [step.column for step in found.steps]
    for k, step in enumerate(found.steps):
        scores = {a: score([*chosen[:k], a]) for a in every if a not in chosen[:k]}
        assert score(chosen[:k]) < goal
        assert step.dependency == pytest.approx(scores[step.column], abs=1e-8)
        if (best := max(scores.values())) > score(chosen[:k]) + TIE:
            assert step.column == next(a for a in scores if scores[a] > best - 1e-11)
    assert found.dependency >= goal - TIE
    for column in found.columns:
        assert score([a for a in found.columns if a != column]) < goal


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=30)
@given(cases(rows=(60, 400, 900), widths=(3, 5, 18)))
def test_the_engines_path_and_the_threads_do_not_matter(criterion, case):
    def steps(seconds, threads):
        with (
            mock.patch.object(neighbourhoods._Traversal, "estimate_seconds", return_value=seconds),
            mock.patch.object(neighbourhoods, "_FEW_ROWS", 0 if seconds else 3000),
        ):
            found = nearkin.reduct(
                case.X, case.y, criterion=criterion, n_jobs=threads, **case.settings
            )
        return found.columns, found.steps

    assert steps(0, 1) == steps(np.inf, 1) == steps(0, 3) == steps(np.inf, 3)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_unlabelled_rows_play_no_part(criterion):
    X, y = load_wine(return_X_y=True)
    some = np.arange(len(y)) % 5 > 0
    with_gaps = nearkin.reduct(X, np.where(some, y, np.nan), 0.2, criterion=criterion)
    assert with_gaps.steps == nearkin.reduct(X[some], y[some], 0.2, criterion=criterion).steps


@pytest.mark.parametrize("criterion", CRITERIA)
def test_memory_is_far_from_a_cell_for_each_pair(criterion):
    X = np.random.default_rng(0).random((20_000, 4))
    y = X[:, 1] + X[:, 3] > 1
    nearkin.reduct(X[:200], y[:200], 0.05, criterion=criterion)
    tracemalloc.start()
    found = nearkin.reduct(X, y, 0.05, criterion=criterion)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sorted(found.columns[:2]) == [1, 3]
    assert peak < len(X) ** 2 / 10


@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_entry_point_takes_a_criterion(criterion):
    X, y = load_wine(return_X_y=True)
    columns = nearkin.reduct(X, y, 0.2, criterion=criterion).columns
    assert columns != nearkin.reduct(X, y, 0.2).columns
    selector = nearkin.ReductSelector(radius=0.2, criterion=criterion).fit(X, y)
    assert selector.get_support(indices=True).tolist() == sorted(columns)
    [line] = nearkin.compare_radii(X, y, [0.2], criterion=criterion).lines
    assert (line.criterion, line.columns) == (criterion, columns)


def test_a_wrong_criterion_is_refused():
    with pytest.raises(InputError, match=r"entropy.*fuzzy"):
        nearkin.reduct(np.eye(3), [0, 1, 0], criterion="gini")
    with pytest.raises(InputError, match="precision is for the dependency"):
        nearkin.reduct(np.eye(3), [0, 1, 0], criterion="fuzzy", precision=0.9)


def test_the_guides_new_criterion_needs_only_its_file(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    [code] = re.findall(r"(?ms)^## Adding a criterion.*?^```python\n(.*?)^```", guide)
    (tmp_path / "purity.py").write_text(code, encoding="utf-8")
    monkeypatch.setattr(criteria, "__path__", [*criteria.__path__, str(tmp_path)])
    X, y = load_wine(return_X_y=True)
    found = nearkin.reduct(X, y, 0.2, scale="minmax", criterion="purity")
    assert "mean purity" in nearkin.to_html(found)
    del sys.modules[f"{criteria.__name__}.purity"]
    apart = oracle.differences(list(X[:, found.columns].T), "minmax")
    purities = oracle.shares(apart, y[:, None] == y, 0.2, "euclidean")
    assert found.dependency == pytest.approx(purities.mean())
    assert found.dependency > 0.98
