"""Reports on tables whose ids, names and numbers do not fit in a few characters."""

import hashlib
import io
import re
from unicodedata import normalize

import numpy as np
import polars as pl
import pypdf
import pytest
from colours import brightness
from PIL import Image

import nearkin
from nearkin.report.demo import cancer_table, digits_table

JAPANESE = "患者の入院時における血液検査で測定された非常に長い名前の指標"
CLASSES = [f"Customer complaint about the {what} of the parcel, escalated" for what in "ABC"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 3, 300)
    return pl.DataFrame(
        {
            "id": [hashlib.sha256(b"%d" % row).hexdigest() for row in range(300)],
            "lat": (51.5073 + rng.normal(kinds, 0.6) * 1e-5).round(7),
            "card": 4_111_111_111_110_000 + rng.integers(0, 900, 300),
            f"{JAPANESE}甲{JAPANESE}": rng.normal(kinds, 0.6),
            f"{JAPANESE}乙{JAPANESE}": rng.normal(kinds, 0.6),
            "y": np.array(CLASSES)[kinds],
        }
    )


@pytest.fixture
def show(browser):
    with browser.new_page() as page:

        def show(result, width=1280):
            page.set_viewport_size({"width": width, "height": 800})
            page.set_content(nearkin.to_html(result))
            return page

        yield show


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title))


def test_ids_are_whole_numbers_differ_and_a_wide_screen_is_used(show, table):
    page = show(nearkin.positive_region(table, "y", 0.2, id="id"), 1700)
    grid = page.locator(".nk-scroll", has_text="differ most in")
    assert set(grid.locator("td:nth-child(1)").all_inner_texts()) <= set(table["id"])
    pairs = re.findall(r"(\S+) vs ([^\s,]+)", grid.inner_text())
    assert any(re.fullmatch(r"4111\d{12}", own) for own, _ in pairs)
    assert all(own != other for own, other in pairs)
    assert grid.evaluate("box => box.scrollWidth <= box.clientWidth && box.clientWidth > 1500")


def test_long_names_read_differently_and_leave_room_for_the_plot(show, table):
    page = show(nearkin.reduct(table, "y", 0.01, id="id", keep=table.columns[1:5]))
    for figure in page.locator("figure").all():
        labels = [t for t in figure.locator("text").all_text_contents() if "…" in t and len(t) > 9]
        assert len(labels) == len(set(labels))
        paper, axes = (path.bounding_box() for path in figure.locator("path").all()[:2])
        assert 0.4 < axes["width"] / paper["width"] < 1
    titles = [f.text_content() for f in section(page, "Each column").locator("figure").all()]
    assert ["甲" in titles[2], "乙" in titles[3]] == [True, True]


@pytest.mark.parametrize(
    "labels", [[-10, -2, -1, 3], [0.125, 0.25, 0.5, 1.5], [2**62, 2**62 + 1, 2**62 + 9, 2**62 + 10]]
)
def test_labels_sort_by_value(show, labels):
    page = show(nearkin.positive_region(np.arange(8.0)[:, None], labels * 2, 0.2))
    grid = section(page, "Which classes overlap")
    for falling in False, True:
        grid.locator("th button").first.click()
        cells = list(dict.fromkeys(grid.locator("td:nth-child(1)").all_inner_texts()))
        assert cells == [str(label) for label in sorted(labels, reverse=falling)]


def test_the_best_two_are_not_the_useless_ones_that_were_kept(show):
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=600) for name in ("junk", "noise", "north", "east")}
    chosen = nearkin.select(table, table["north"] + table["east"] > 0, keep=["junk", "noise"])
    words = section(show(chosen), "best two").locator("text").all_text_contents()
    assert set(words) & set(table) == {"north", "east"}


def test_a_scatter_shows_the_real_mix_of_classes(show):
    rng = np.random.default_rng(0)
    X = rng.random((40_000, 2))
    page = show(nearkin.reduct(X, rng.random(40_000) < 0.2, 0.001, keep=[0, 1]))
    scatter = section(page, "best two")
    assert "in their true mix" in scatter.inner_text()
    pixels = np.array(Image.open(io.BytesIO(scatter.locator("svg").screenshot())), int)
    warmth = pixels[..., 0] - pixels[..., 2]  # The rarer class is orange, and the other blue.
    assert 0.12 < warmth.clip(min=0).sum() / np.abs(warmth).sum() < 0.3


def test_all_seeds_are_counted(show):
    X = np.random.default_rng(0).normal(size=(600, 2)) + 9 * (np.arange(600) < 90)[:, None]
    page = show(nearkin.find(X, set(range(80))))
    assert "seeds (80)" in section(page, "against the rest").text_content()
    assert "50 of the 80 seeds are drawn" in section(page, "Where the members lie").inner_text()


def test_a_dropped_column_is_marked_in_the_plot(show):
    result = nearkin.reduct(cancer_table(), "diagnosis", 0.2)
    assert result.dropped
    assert "dropped again" in section(show(result), "Step by step").locator("svg").text_content()


def test_a_report_follows_a_dark_system_but_not_on_paper(show, table):
    page = show(nearkin.reduct(table, "y", 0.01, id="id"))
    for media, is_dark in {"screen": True, "print": False}.items():
        page.emulate_media(media=media, color_scheme="dark")
        for part in "body", "td":
            assert (brightness(page.locator(part).first, "backgroundColor") < 60) == is_dark
        assert (brightness(page.locator("svg path").first, "fill") < 60) == is_dark
        assert (brightness(page.locator("svg text").first, "fill") > 150) == is_dark


@pytest.mark.parametrize("job", ["conflicts", "find"])
def test_on_a4_tables_are_whole_and_headings_repeat(show, job):
    if job == "conflicts":
        result = nearkin.positive_region(cancer_table(), np.arange(569) % 2, 0.4)
    else:
        result = nearkin.find(digits_table(), [0], top=150, label="digit")
    page = show(result)
    grid = max(page.locator("table").all(), key=lambda table: table.locator("tr").count())
    headings, *rows = ("".join(text.split()) for text in grid.locator("tr").all_text_contents())
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    texts = ["".join(normalize("NFKC", sheet.extract_text()).split()) for sheet in sheets]
    with_rows = [text for text in texts if any(row in text for row in rows)]
    assert len(with_rows) > 1
    assert all(headings in text for text in with_rows)
    assert [row for row in rows if row not in "".join(texts)] == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 703
