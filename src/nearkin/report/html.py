"""Summaries as HTML: a page that works offline, and the same view in a notebook."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup

from nearkin.report.summary import (
    Card,
    Facts,
    Grid,
    Marked,
    Number,
    Paragraph,
    Plot,
    Summary,
    text_of,
)
from nearkin.report.wording import conditions_of, printable


def page(summary: Summary, command: str) -> str:
    """Return a whole page, which ends with the `command` that made it."""
    return _render("page.html", summary, command, _inline)


def fragment(summary: Summary) -> str:
    """Return the page's content alone, for a notebook."""
    return _render("view.html", summary, "", _as_image)


def templates(*packages: str, **more: Any) -> Environment:
    """Return the reports' templates behind those of `packages`. Users' text stays text in them."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "nearkin.report")]),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        **more,
    )
    environment.filters.update(conditions=conditions_of, text=text_of)
    for kind in Paragraph, Card, Facts, Grid, Marked, Number:
        environment.tests[kind.__name__] = lambda thing, kind=kind: isinstance(thing, kind)
    return environment


def _render(template: str, summary: Summary, command: str, embed: Callable[[str], Markup]) -> str:
    def pictures(plot: Plot) -> list[Markup]:
        from nearkin.report.plots.canvas import drawn

        return list(map(embed, drawn(plot.draw)))

    return (
        templates()
        .get_template(template)
        .render(summary=summary, command=command, version=version("nearkin"), pictures=pictures)
    )


def _inline(svg: str) -> Markup:
    return Markup(svg)  # Matplotlib has escaped the text.


def _as_image(svg: str) -> Markup:
    """Until a notebook is trusted, Jupyter strips an SVG down to its words, but keeps an image."""
    whole = svg.replace("</svg>", f"<style>{_picture_style()}</style></svg>")
    source = f"data:image/svg+xml;base64,{b64encode(whole.encode()).decode()}"
    return Markup('<img src="{}" alt="A plot">').format(source)


@cache
def _picture_style() -> str:
    return templates().get_template("picture.css").render()
