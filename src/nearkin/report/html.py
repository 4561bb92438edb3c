"""Summaries as HTML: a page that works offline, and the same view in a notebook."""

from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from nearkin.report.summary import Card, Facts, Grid, Paragraph, Plot, Summary
from nearkin.report.wording import printable


def page(summary: Summary, command: str) -> str:
    """Return a whole page, which ends with the `command` that made it."""
    return _render("page.html", summary, command)


def fragment(summary: Summary) -> str:
    """Return the page's content alone, for a notebook."""
    return _render("view.html", summary, "")


def templates(package: str, **more: Any) -> Environment:
    """Return a package's templates, in which users' text stays text."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        **more,
    )


def _render(template: str, summary: Summary, command: str) -> str:
    environment = templates("nearkin.report")
    environment.tests.update(
        paragraph=lambda block: isinstance(block, Paragraph),
        card=lambda block: isinstance(block, Card),
        facts=lambda block: isinstance(block, Facts),
        grid=lambda block: isinstance(block, Grid),
    )
    return environment.get_template(template).render(
        summary=summary, command=command, version=version("nearkin"), pictures=_pictures
    )


def _pictures(plot: Plot) -> list[Markup]:
    from nearkin.report.plots.canvas import drawn

    return [Markup(svg) for svg in drawn(plot.draw)]  # Matplotlib has escaped the text.
