"""The colours, sizes and labels that all figures share, and their conversion to SVG."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from nearkin.io.names import column_title
from nearkin.report.wording import printable, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.axis import Axis as Axis
    from matplotlib.figure import Figure as Figure
else:  # Matplotlib loads only when a page is drawn.
    Axes = Axis = Figure = object

PAPER, INK, FAINT, LINE, WASH = "#ffffff", "#1c2530", "#5a6572", "#dde2e8", "#f4f6f9"
# In a page these colours follow its theme, under the same names in templates/theme.css.
_THEMED = {"paper": PAPER, "ink": INK, "faint": FAINT, "line": LINE, "wash": WASH}
BLUE, RED, GREY = "#1583c6", "#d55e00", "#98a1ac"  # These show on light and on dark pages.

_WIDTH = 4.6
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
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "grid.color": LINE,
    "figure.facecolor": PAPER,
    "axes.axisbelow": True,
}
_STYLE_LOCK = threading.Lock()  # Matplotlib's settings belong to the whole process.


def new_figure(height: float) -> Figure:
    """Return an empty figure that is `height` inches tall and half a page wide."""
    from matplotlib.figure import Figure

    return Figure(figsize=(_WIDTH, height), layout="constrained")


def new_axes(height: float = 3.2) -> tuple[Figure, Axes]:
    """Return a new figure and its one pair of axes."""
    figure = new_figure(height)
    return figure, figure.add_subplot()


def short_labels(texts: Sequence[object], width: int, lines: int = 1) -> list[str]:
    """Return users' texts as labels of at most `width` by `lines`, no two of them the same."""
    short = shortened([printable(str(text)) for text in texts], width * lines)
    return short if lines == 1 else [_wrapped(text, width) for text in short]


def axis_titles(names: Sequence[object], positions: Sequence[int], width: int) -> list[str]:
    """Return titles for the columns at `positions`, unlike those of any other of `names`."""
    titles = shortened([printable(column_title(name)) for name in names], 2 * width)
    return [_wrapped(titles[position], width) for position in positions]


def _wrapped(text: str, width: int) -> str:
    letters = max(1, width * len(text) // max(cell_len(text), 1))
    return "\n".join(textwrap.wrap(text, letters)) if cell_len(text) > width else text


def render_svgs(draw: Callable[[], Sequence[Figure]]) -> list[str]:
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
    svg = re.sub(r'<style.*?</style>|(?<=<g) id="\w+[\w.]*"', "", svg[svg.index("<svg") :])
    for name, colour in _THEMED.items():
        svg = re.sub(f": {colour}(?=[^<>]*>)", f": var(--{name}, {colour})", svg)  # in tags only
    return svg
