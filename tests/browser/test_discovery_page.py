"""The page and the notebook view of `discover` say what the terminal says."""

import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin

MARKUP = "Failed login for <img src=x onerror=planted=1>"


def day(week):
    rng = np.random.default_rng(week)
    return log(week, 900)[0].with_columns(size=rng.normal(50, 5, 900))


@pytest.mark.parametrize("render", [nearkin.to_html, lambda found: found._repr_html_()])
def test_both_tables_stand_side_by_side(browser, render):
    new, old = day(1), day(0)
    new = new.with_columns(new["message"].scatter(range(90), MARKUP))
    new = new.with_columns(new["size"].scatter(range(500, 540), 500.0))
    old = old.with_columns(
        old["message"].scatter(range(3), MARKUP).scatter(range(200, 260), "backup ran")
    )
    with browser.new_page(viewport={"width": 1100, "height": 900}) as page:
        page.set_content(render(nearkin.discover(new, against=old)))
        first = page.locator("tbody tr").first.locator("td").all_inner_texts()
        assert first[1].startswith("failed login for img")
        assert first[2:6] == ["3", "90", "0.33%", "10%"]
        assert page.locator(".nk-card pre").first.inner_text() == MARKUP
        assert "size is 500 (earlier 4" in page.locator(".nk-card h2").nth(1).inner_text()
        assert "New: 40 rows (4.4%), from none." in page.locator(".nk-card").nth(1).inner_text()
        assert page.locator(".nk-lines").first.inner_text().startswith("Gone: no rows, from 60")
        assert page.locator("figure").first.bounding_box()["width"] > 280
        assert page.evaluate("typeof planted") == "undefined"


def test_groups_that_do_not_stand_apart_are_folded_away(browser):
    x = np.random.default_rng(0).normal(size=(900, 3))
    x[:20, 0], x[77, 1] = x[:20, 0] / 9 + 20, 60
    with browser.new_page() as page:
        page.set_content(nearkin.to_html(nearkin.discover(pl.DataFrame(x, list("abc")))))
        assert page.locator(".nk-card h2").inner_text().startswith("1. a is 19.")
        assert page.locator(".nk-lines li").first.inner_text().startswith("row 77: b is 60")
        assert page.locator("tbody tr:visible").count() == 1
        page.locator("summary").click()
        assert page.locator("tbody tr:visible").count() > 10
