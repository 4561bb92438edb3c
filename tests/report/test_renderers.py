import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

from nearkin.report import terminal
from nearkin.report.json import json_line
from nearkin.report.summary import Advice, Facts, Grid, Number, Paragraph, Summary
from nearkin.report.view import Origin
from nearkin.report.wording import clipped, percent, printable, series


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.256, "25.6%"), (0.99996, "99.996%"), (2e-6, "0.0002%")],
)
def test_a_share_never_rounds_to_none_or_all(share, text):
    assert percent(share) == text


def test_words_are_listed_clipped_and_made_printable():
    assert [series("abc"[:n], 1) for n in range(4)] == ["", "a", "a and b", "a and 2 more"]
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
        Grid(text, [text], [[text]], text),
    ]
    terminal.show(Summary(text, text, blocks, [Advice(text, text)]))
    terminal.notify([text])
    out, err = capsys.readouterr()
    assert [part.count("[red]:smile:\\x1b]x") for part in (out, err)] == [13, 1]


def test_a_narrow_terminal_drops_spare_columns_and_counts_hidden_rows(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    rows = [[Number("1", 1), "a" * 20, "b" * 20]] * 3
    grid = Grid("", ["n", "first", "second"], rows, terminal_rows=2, total=50, spare_columns=2)
    terminal.show(Summary("", "", [grid]))
    out = capsys.readouterr().out
    assert (out.count("a" * 20), out.count("b")) == (2, 0)
    assert "The first 2 of 50." in out


def test_a_suggested_command_is_quoted_for_the_shell():
    reading = {"label": "$(x)", "ignore": ["a b", "c"], "header": False}
    origin = Origin("-my.csv", reading=reading, settings={"scale": "rank", "tolerance": 0.1})
    assert origin.command("conflicts", "scale", radius=0.2) == (
        "nearkin conflicts ./-my.csv --label '$(x)' --ignore 'a b' --ignore c --no-header "
        "--scale rank --radius 0.2"
    )
