import sys

import hostile
import pytest
from sklearn.datasets import load_wine

import nearkin
from nearkin.cli.app import main


@pytest.fixture(scope="module", params=hostile.JOBS)
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    path = folder / "report.html"
    words = ["nearkin", *hostile.arguments(request.param, folder), "--report", str(path)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
    return path


@pytest.fixture
def tab(browser):
    """A tab in which nothing may go wrong, and nothing be asked of the network."""
    tab, trouble = browser.new_page(), []
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("pageerror", trouble.append)
    tab.on("request", lambda ask: ask.url.startswith(("file:", "data:")) or trouble.append(ask.url))
    yield tab
    tab.close()
    assert trouble == []


def test_a_report_draws_on_a_wide_screen_and_on_a_phone(tab, report):
    tab.goto(report.as_uri())
    for width in (1200, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        widths = [svg.bounding_box()["width"] for svg in tab.locator("figure svg").all()]
        assert len(widths) >= (1 if "Discover" in tab.title() else 2)
        assert min(widths) > 280
    assert "holds rows of the data" in tab.inner_text("footer")
    assert tab.locator("pre").last.inner_text().endswith(f"--report {report}")


def test_markup_shows_as_text_and_ignored_columns_are_absent(tab, report):
    tab.goto(report.as_uri())
    assert tab.evaluate("typeof planted") == "undefined"
    assert tab.locator("img, b, i, u, key").count() == 0
    assert tab.locator("script").count() == 1
    assert hostile.NUMBER in " ".join(tab.locator("table").all_inner_texts())
    plotted = " ".join(tab.locator("svg text").all_text_contents())
    assert hostile.NUMBER in plotted or "[/]$a^$" in plotted
    source = report.read_text(encoding="utf-8")
    for absent in (hostile.SECRET, "swordfish", "987654", "987,654", "\x1b", "\u202e"):
        assert absent not in source
    commands = "".join(tab.locator("pre").all_inner_texts())
    assert source.count("private") == commands.count("--ignore private")


def test_tables_sort_both_ways(tab, report):
    tab.goto(report.as_uri())
    for folded in tab.locator("summary").all():
        folded.click()
    table = max(tab.locator("table").all(), key=lambda table: table.locator("tr").count())
    for heading in table.locator("th.nk-number").all():
        place = heading.evaluate("cell => cell.cellIndex") + 1
        cells = table.locator(f"td:nth-child({place})[data-value]")
        for falling in (False, True):
            heading.locator("button").press("Enter")
            values = cells.evaluate_all("cells => cells.map(cell => Number(cell.dataset.value))")
            assert values == sorted(values, reverse=falling)
    assert table.locator("th[aria-sort=descending]").count() == 1


def test_notebook_views_sort_and_leave_the_notebook_alone(tab):
    view = nearkin.reduct(*load_wine(return_X_y=True), radius=0.1)._repr_html_()
    notebook = "<main><h1>a</h1><p>b</p><pre>c</pre><table><tr><th>d</table><svg></svg></main>"
    styles = """() => [document.body, ...document.querySelectorAll("main *")].map(element =>
        [...getComputedStyle(element)].filter(name => !/size$|height|width|origin/.test(name))
        .map(name => getComputedStyle(element).getPropertyValue(name)))"""
    tab.set_content(notebook)
    before = tab.evaluate(styles)
    tab.set_content(notebook + view + view)
    assert tab.evaluate(styles) == before
    table = tab.locator(".nearkin table").last
    table.get_by_role("button", name="column").click()
    assert table.locator("td:nth-child(2)").all_inner_texts() == ["0", "5", "6", "9", "12"]
