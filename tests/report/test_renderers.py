import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from nearkin.report import terminal
from nearkin.report.highlighting import highlight_pair
from nearkin.report.summary import Advice, Facts, Grid, Number, Paragraph, RowId, Summary
from nearkin.report.view import RunContext, json_line
from nearkin.report.wording import (
    clipped,
    conditions_of,
    numbers,
    percent,
    printable,
    shortened,
    word_list,
)
from nearkin.schema.columns import Column


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.256, "25.6%"), (0.99996, "99.996%"), (2e-6, "0.0002%")],
)
def test_a_share_never_rounds_to_none_or_all(share, text):
    assert percent(share) == text


def test_words_are_listed_clipped_and_made_printable():
    assert [word_list("abc"[:n], 1) for n in range(4)] == ["", "a", "a and b", "a and 2 more"]
    assert clipped("dst_host_srv_serror_rate", 13) == "dst_host…rate"
    assert printable("é\x1b[2J\x9b\n\u202e日") == "é\\x1b[2J\\x9b\\n\\u202e日"


def test_json_is_strict_and_leaves_out_evidence():
    class Step(NamedTuple):
        gain: float

    @dataclass
    class Outcome:
        steps: list
        scores: np.ndarray
        evidence: object = field(repr=False)

    outcome = Outcome([Step(np.float32(0.5))], np.array([1, np.nan, -np.inf]), object())
    assert json.loads(json_line({"outcome": outcome, "sure": np.True_})) == {
        "outcome": {"steps": [{"gain": 0.5}], "scores": [1, None, None]},
        "sure": True,
    }


def test_every_part_of_a_summary_stays_text_in_a_colour_terminal(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = "[red]:smile:\x1b]x"
    blocks = [
        Paragraph(text, "code", text, text),
        Facts([(text, text)], text),
        Grid(text, [(text, [text])], text),
    ]
    terminal.show(Summary(text, text, blocks, [Advice(text, text)]))
    terminal.notify([text])
    out, err = capsys.readouterr()
    assert [part.count("[red]:smile:\\x1b]x") for part in (out, err)] == [13, 1]


def test_a_narrow_terminal_drops_optional_columns_and_counts_hidden_rows(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    columns = [("n", [Number("1", 1)] * 3), ("first", ["a" * 20] * 3), ("second", ["b" * 20] * 3)]
    grid = Grid("", columns, terminal_rows=2, total=50, optional_columns=2)
    terminal.show(Summary("", "", [grid]))
    out = capsys.readouterr().out
    assert (out.count("a" * 20), out.count("b")) == (2, 0)
    assert "The first 2 of 50." in out


def test_a_suggested_command_is_quoted_for_the_shell():
    reading = {"label": "$(x)", "ignore": ["a b", "c"], "header": False}
    context = RunContext("-my.csv", reading, {"scale": "rank", "tolerance": 0.1})
    assert context.command("conflicts", "scale", radius=0.2) == (
        "nearkin conflicts ./-my.csv --label '$(x)' --ignore 'a b' --ignore c --no-header "
        "--scale rank --radius 0.2"
    )


@given(st.lists(st.text("ab 日", max_size=40), max_size=8), st.integers(12, 30))
def test_shortened_texts_fit_and_stay_unlike(middles, longest):
    texts = [f"{'x' * 20}{middle}{'y' * 20}" for middle in middles]
    short = shortened(texts, longest)
    assert len(set(short)) == len(set(texts)) == len(set(zip(texts, short, strict=True)))
    assert all(cell_len(text.partition(" #")[0]) <= longest for text in short)


def test_shortened_texts_show_where_they_differ():
    texts = [f"complaint about the {what} of the parcel, escalated" for what in ("delay", "price")]
    assert shortened(texts, 16) == ["comp…delay of t…", "comp…price of t…"]


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([51.5073012, 123456.78], ["51.5073012", "123456.78"]),
        ([4111111111111111, 4111111111111112], ["4111111111111111", "4111111111111112"]),
        ([1 / 3, 2 / 3, np.nan, np.nan], ["0.333333", "0.666667", "missing", "missing"]),
        ([1 / 3, 1 / 3 + 1e-8], ["0.33333333", "0.33333334"]),
        ([1e7 / 3, 1e20], ["3333333", "1e+20"]),
    ],
)
def test_numbers_have_digits_enough(values, texts):
    assert Column("x").show_apart(map(float, values)) == texts


def test_no_figure_is_minus_zero():
    assert [numbers([-1e-9], form)[0].text for form in ("+.3f", ".3f")] == ["+0.000", "0.000"]


def test_a_rule_is_broken_only_between_its_conditions():
    parts = ['(shop = "a and \\" or b"', "    and x > 1)", 'or "y and z" is missing']
    assert conditions_of(" ".join(map(str.strip, parts))) == parts


@given(st.text("ab 1", max_size=400), st.text("ab 1", max_size=400), st.text("ab", max_size=3))
def test_highlighted_cells_are_whole_and_their_difference_is_not_folded(before, after, middle):
    texts = f"{before} {middle} {after}", f"{before} zz {after}"
    own, other = highlight_pair(list(texts))
    assert (own.text, other.text) == texts
    assert not any(span.folded for span in other.spans if "z" in span.text)


def test_a_terminal_never_breaks_an_id(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for length in 30, 64, 200:
        ids = ["a" * length, "b" * length]
        grid = Grid(
            "",
            [
                ("id", [RowId(ids[0])]),
                ("nearest", [RowId(ids[1])]),
                ("words", ["some more words " * 3]),
            ],
        )
        terminal.show(Summary("", "", [grid]))
        assert set(ids) <= set(capsys.readouterr().out.split())
