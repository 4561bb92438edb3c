"""Plots of scores: step by step, by radius, by rank, and for each pair of classes."""

from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl
from rich.cells import cell_len

from nearkin.arrays import Floats
from nearkin.report.plots import style
from nearkin.report.plots.style import BLUE, GREY, INK, PAPER, RED, WASH, Axes, Figure

_MOST_NAMED_STEPS = 16
_MOST_ANNOTATED_CLASSES = 7
_HEAT_COLOURS = "#f4fab8", "#97d6b9", "#41b6c4", "#2072b1"
_ON_DARK, _ON_LIGHT = "#fefefe", "#111111"  # A heat map keeps its colours in a dark page.


def by_step(
    names: Sequence[object],
    scores: Sequence[float],
    score_name: str,
    goal: float | None = None,
    dropped: Collection[object] = (),
) -> Figure:
    """Return the `scores` that are reached as the columns `names` are added, from the top down.

    `goal` is the score of all columns together. The columns that were `dropped` again are hollow.
    """
    figure, axes = style.new_axes(1.0 + 0.22 * min(max(len(names), 5), _MOST_NAMED_STEPS))
    steps = np.arange(1, len(names) + 1)
    axes.plot(scores, steps, "o-", color=BLUE, ms=5, clip_on=False, zorder=3)
    gone = np.array([name in dropped for name in names])
    if gone.any():
        hollow: dict[str, Any] = {"color": RED, "mfc": PAPER, "ms": 7, "label": "dropped again"}
        axes.plot(np.array(scores)[gone], steps[gone], "o", clip_on=False, zorder=4, **hollow)
        axes.legend(loc="lower left", frameon=False, handletextpad=0, borderaxespad=0)
    axes.set(xlabel=score_name, ylabel="step", ylim=(len(names) + 0.5, 0.3))
    axes.locator_params(axis="y", integer=True)
    if len(names) <= _MOST_NAMED_STEPS:
        axes.set_yticks(steps, style.short_labels(names, 30))
        axes.set_ylabel("column added")
    axes.locator_params(axis="x", nbins=5)
    axes.grid()
    if goal is not None:
        axes.axvline(goal, color=INK, linestyle="--", linewidth=1)
        axes.text(goal, 0.3, "all columns", ha="right", va="bottom", size=9)
        axes.set_xlim(left=0 if min(scores) >= 0 else None)
    return figure


def by_radius(dependencies: Mapping[float, float], radius: float, metric: str) -> Figure:
    """Return the dependency at each radius, with a line at the `radius` in use."""
    figure, axes = style.new_axes()
    radii = sorted(dependencies)
    axes.plot(radii, [dependencies[r] for r in radii], "o-", color=BLUE, ms=4, clip_on=False)
    _labelled_line(axes, radius, f"this page: {radius:.4g}")
    axes.set(xlabel=f"radius ({metric})", ylabel="dependency", ylim=(0, 1.02), xlim=(0, None))
    axes.grid()
    return figure


def reducts_by_radius(table: pl.DataFrame, full_accuracy: float) -> Figure:
    """Return the accuracy of each criterion's reduct at each radius, above its size."""
    figure = style.new_figure(4.6)
    shares, counts = figure.subplots(2, sharex=True, height_ratios=[3, 1.6])
    by_criterion = table.partition_by("criterion")
    for lines, colour, marker in zip(by_criterion, cycle([BLUE, RED, GREY, INK]), cycle("os^D")):
        look: dict[str, Any] = {"color": colour, "marker": marker, "ms": 4}
        errors, label = lines["standard_error"], lines["criterion"][0]
        shares.errorbar(lines["radius"], lines["accuracy"], errors, label=label, **look)
        counts.plot(lines["radius"], lines["n_columns"], clip_on=False, **look)
    shares.axhline(full_accuracy, color=INK, linestyle="--", linewidth=1, label="all columns")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    shares.set(ylabel="balanced accuracy")
    counts.set(xlabel="radius", ylabel="columns", ylim=(0, 1.15 * max(*table["n_columns"], 1)))
    counts.locator_params(axis="y", integer=True, nbins=4)
    shares.grid()
    counts.grid()
    return figure


def by_rank(scores: Floats, cut: int) -> Figure:
    """Return the `scores` of a ranking, whose first `cut` rows are the members."""
    figure, axes = style.new_axes()
    spaced = np.geomspace(1, len(scores), 600).round().astype(int)
    ranks = np.unique(np.append(spaced, [cut, cut + 1]).clip(1, len(scores)))
    before, after = ranks[ranks <= cut], ranks[ranks >= cut]
    axes.plot(after, scores[after - 1], color=GREY, linewidth=2)
    axes.plot(before, scores[before - 1], "o-" if cut < 20 else "-", color=BLUE, linewidth=2, ms=4)
    _labelled_line(axes, cut + 0.5, f"cut after {cut:,}")
    axes.set(xlabel="rank (log scale)", ylabel="score", xscale="log")
    last = scores[:cut][scores[:cut] > 0].min(initial=1)
    if last < 0.1:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(last) - 1), linscale=0.5)
        axes.set(ylabel="score (log scale)", ylim=(0, 1.3))
        axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid()
    return figure


def _labelled_line(axes: Axes, x: float, label: str) -> None:
    axes.axvline(x, color=RED, linestyle="--", linewidth=1.2)
    above = axes.get_xaxis_transform()
    axes.text(x, 1.01, label, ha="center", va="bottom", size=9, transform=above)


def class_overlap(classes: Sequence[object], shares: Floats) -> Figure:
    """Return a heat map of the `shares` of each class that conflict with each other class."""
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("overlap", _HEAT_COLOURS)
    names = style.short_labels(classes, 16)
    longest = max(map(cell_len, names))
    figure, axes = style.new_axes(np.clip(2.6 + 0.05 * len(names) + 0.04 * longest, 3.2, 4.6))
    percents, top = np.ma.masked_equal(100 * shares, 0), 100 * shares.max()
    cells = axes.pcolormesh(percents, cmap=colours, vmin=0, vmax=top, ec=PAPER, lw=0.5)
    middles = np.arange(len(names)) + 0.5
    size = 9 if len(names) <= 16 else 7.5
    rotation = 0 if len(names) * (longest + 1) <= 56 - 2 * longest else 90
    axes.set_xticks(middles, names, rotation=rotation, size=size)
    axes.set_yticks(middles, names, size=size)
    axes.set(xlabel="class of the nearest conflicting row", ylabel="the row's own class")
    axes.set_facecolor(WASH)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(cells, label="% of the class's rows", aspect=30).outline.set_visible(False)
    if len(names) <= _MOST_ANNOTATED_CLASSES:
        for own, other in np.argwhere(shares):
            value = percents[own, other]
            colour = _ON_DARK if value > 0.8 * top else _ON_LIGHT
            text = "<0.1" if value < 0.1 else f"{value:.1f}"
            axes.text(other + 0.5, own + 0.5, text, ha="center", va="center", c=colour, size=8.5)
    return figure
