"""Figures in one style, and as SVG to go inside a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nearkin.report.plots.marks import INK
from nearkin.report.wording import clipped, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis as Axis
    from matplotlib.figure import Figure as Figure
else:  # Matplotlib loads only when a page is drawn.
    Axes = Axis = Figure = object

WIDTH = 4.6
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, in whatever script it is.
    "svg.hashsalt": "nearkin",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#8a94a0",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": "#5a6572",
    "ytick.color": "#5a6572",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "grid.color": "#e8ebef",
    "axes.axisbelow": True,
}
_STYLE_LOCK = threading.Lock()  # Matplotlib's settings belong to the whole process.


def blank(height: float) -> Figure:
    """Return an empty figure, `height` inches tall and half a page wide."""
    from matplotlib.figure import Figure

    return Figure(figsize=(WIDTH, height), layout="constrained")


def canvas(height: float = 3.2) -> tuple[Figure, Axes]:
    """Return a figure with one pair of axes."""
    figure = blank(height)
    return figure, figure.add_subplot()


def caption(text: object, longest: int = 22) -> str:
    """Return users' text in a form that fits on an axis."""
    return clipped(printable(str(text)), longest)


def drawn(draw: Callable[[], Sequence[Figure]]) -> list[str]:
    """Call `draw` in nearkin's style, whatever the caller's is, and return each figure as SVG."""
    import matplotlib.style

    with _STYLE_LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return [_svg(figure) for figure in draw()]


def _svg(figure: Figure) -> str:
    file = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", dpi=170, metadata=no_metadata)
    svg = file.getvalue()
    # Matplotlib's style sheet would apply to the whole page, and its groups' ids would repeat.
    return re.sub(r'<style.*?</style>|(?<=<g) id="\w+[\w.]*"', "", svg[svg.index("<svg") :])
