"""Which classes sit next to which."""

from collections.abc import Sequence

import numpy as np

from nearkin.data.metric import Floats
from nearkin.report.plots.canvas import Figure, canvas, caption
from nearkin.report.plots.marks import INK

_MOST_WITH_FIGURES = 7


def heat_map(classes: Sequence[object], shares: Floats) -> Figure:
    """Return a square of the `shares` of each class's rows that conflict with each other class."""
    names = [caption(name, 14) for name in classes]
    figure, axes = canvas(
        float(np.clip(2.6 + 0.05 * len(names) + 0.04 * max(map(len, names)), 3.2, 4.6))
    )
    percents = np.ma.masked_equal(100 * shares, 0)
    top = 100 * shares.max()
    cells = axes.pcolormesh(percents, cmap="YlGnBu", vmin=0, vmax=top, ec="white", lw=0.5)
    middles = np.arange(len(names)) + 0.5
    size = 9 if len(names) <= 16 else 7.5
    slant = 0 if sum(len(name) + 1 for name in names) <= 56 - 3 * max(map(len, names)) else 90
    axes.set_xticks(middles, names, rotation=slant, size=size)
    axes.set_yticks(middles, names, size=size)
    axes.set(xlabel="class of the nearest conflicting row", ylabel="the row's own class")
    axes.set_facecolor("#f4f6f9")
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(cells, label="% of the class's rows", aspect=30).outline.set_visible(False)
    if len(names) <= _MOST_WITH_FIGURES:
        for own, other in np.argwhere(shares):
            value = percents[own, other]
            colour = "white" if value > top / 2 else INK
            words = "<0.1" if value < 0.1 else f"{value:.1f}"
            axes.text(
                other + 0.5, own + 0.5, words, ha="center", va="center", color=colour, size=8.5
            )
    return figure
