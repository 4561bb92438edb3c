import html
import re
import shlex

import polars as pl


def test_the_demo_saves_tables_on_which_its_figures_come_out_again(nearkin, tmp_path):
    run = nearkin("demo", "--save", "out")
    assert run.out.splitlines()[-1] == "  nearkin find FILE --seed ROW"
    digits = pl.read_csv("out/digits.csv")["digit"]
    assert (digits[0], (digits == 0).sum()) == (0, 30)
    assert "Each of the 30 zeros in turn" in run.words

    pages = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").glob("*.html")}
    assert len(pages) == 5
    assert run.words.index("What is rare here?") < run.words.index("I have one odd row")
    results = {}
    for name in ("cancer-reduct.html", "digits-find.html"):
        command = html.unescape(re.findall("<pre>(.*)</pre>", pages[name])[-1])
        results[name] = nearkin(*shlex.split(command)[1:-2], "--json").json
    assert f"{len(results['cancer-reduct.html']['columns'])} of 30 columns" in run.words
    assert f"It finds {len(results['digits-find.html']['members'])} rows" in run.words


def test_the_demo_overwrites_nobodys_table(nearkin, tmp_path):
    (tmp_path / "digits.csv").write_text("mine")
    run = nearkin("demo", "--save", ".")
    assert (run.code, (tmp_path / "digits.csv").read_text()) == (2, "mine")
