import re
from datetime import date, timedelta

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.results import Result

RANDOM = np.random.default_rng(0)
JOBS = {
    "region": lambda X, y: nearkin.positive_region(X, y, 0.3),
    "reduct": lambda X, y: nearkin.reduct(X, y, 0.01),
    "select": nearkin.select,
    "find": lambda X, _: nearkin.find(X, [0]),
    "explain": lambda X, _: nearkin.explain(X, [0]),
}
AWKWARD = {
    "one column": (np.array([[0.0], [1.0], [1.0]]), ["a", "b", "b"]),
    "identical rows": (np.ones((6, 2)), [0, 1] * 3),
    "gaps, dates and a missing label": (
        pl.DataFrame(
            {
                "day": [date(2020, 1, 1) + timedelta(n) if n % 5 else None for n in range(20)],
                "town": ["x", None, "y", "x"] * 5,
                "empty": pl.Series([None] * 20, dtype=pl.Float64),
            }
        ),
        ["a", "b", None, "a", "b"] * 4,
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", AWKWARD)
@pytest.mark.parametrize("job", JOBS)
def test_awkward_tables_have_views(job, table):
    view = JOBS[job](*AWKWARD[table])._repr_html_()
    assert re.search("<h1>[^<]+[.]</h1>", view)
    assert not re.search(r">[^<]*\b(nan|None|nearkin (reduct|conflicts|select|find) )", view)


def test_many_classes_get_a_panel_each_and_the_page_says_which_are_left_out():
    y = np.repeat([f"kind{n:02}" for n in range(34)], [5] * 32 + [2] * 2)
    view = nearkin.to_html(nearkin.reduct(RANDOM.random((len(y), 2)), y, 0.01, keep=[0, 1]))
    assert "The 32 largest of 34 classes" in view
    assert ">kind31</text>" in view
    assert "kind32" not in view


def test_a_view_neither_takes_nor_changes_the_callers_plot_style():
    explanation = nearkin.explain(RANDOM.random((40, 1)), [0, 1])
    usual = explanation._repr_html_()
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert explanation._repr_html_() == usual
        assert mpl.rcParams["text.usetex"]


def test_a_result_without_a_view_leaves_the_notebook_its_repr():
    assert Result()._repr_html_() is None


def test_an_arrays_columns_are_called_columns():
    X = np.c_[RANDOM.random((40, 2)), np.arange(40) < 12]
    assert "A rule on column 2 describes" in nearkin.explain(X, range(12))._repr_html_()


def test_showing_a_review_leaves_its_file_alone(tmp_path):
    review = nearkin.Review(RANDOM.random((3000, 3)), [0], path=tmp_path / "r.jsonl")
    saved = review.path.read_bytes()
    assert f"Is row {review.propose()[0]} a member?" in review._repr_html_()
    assert review.path.read_bytes() == saved


def test_the_bands_of_a_target_that_differs_in_late_digits_read_differently():
    X = RANDOM.random((300, 2))
    page = nearkin.to_html(nearkin.select(X, (51.5073 + X.sum(axis=1) * 1e-5).round(7)))
    assert len(set(re.findall(r"</span> (51\.5073\d* to [\d.]+)</li>", page))) == 5
