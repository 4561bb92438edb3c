"""Rendering a summary as HTML: a page that works offline, and the same view in a notebook."""

from base64 import b64encode
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup

from nearkin.report.plots.style import render_svgs
from nearkin.report.summary import Summary, text_of
from nearkin.report.wording import conditions_of, printable


def page(summary: Summary, command: str) -> str:
    """Return a whole page, which ends with the `command` that made it."""
    # Matplotlib escapes the text in an SVG.
    shown = {"command": command, "version": version("nearkin"), "embed": Markup}
    return templates().get_template("page.html").render(shown, summary=summary)


def fragment(summary: Summary) -> str:
    """Return the page's content alone, for a notebook."""
    return templates().get_template("view.html").render(summary=summary, embed=_as_image)


def templates(*packages: str, **options: Any) -> Environment:
    """Return the templates of `packages` and of the reports. They escape all that they print."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "nearkin.report")]),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
    environment.filters.update(conditions=conditions_of, svgs=render_svgs, text=text_of)
    environment.tests["a"] = lambda thing, kind: type(thing).__name__ == kind
    return environment


def _as_image(svg: str) -> Markup:
    """Wrap an SVG in an image, since Jupyter strips inline SVG from an untrusted notebook."""
    style = templates().get_template("picture.css").render()
    source = b64encode(svg.replace("</svg>", f"<style>{style}</style></svg>").encode()).decode()
    return Markup('<img src="data:image/svg+xml;base64,{}" alt="A plot">').format(source)
