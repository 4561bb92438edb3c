"""Groups of rows on one column, on two, and on the first two principal components of all."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.cells import cell_len

from nearkin.arrays import Floats, Rows, commonest
from nearkin.models.scaling import Scaler
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.report.plots import groups as grouping
from nearkin.report.plots import style
from nearkin.report.plots.axis import AxisScale
from nearkin.report.plots.groups import CLASS_STYLES, MEMBER, REST, SEED, PlotGroup
from nearkin.report.plots.style import BLUE, GREY, LINE, PAPER, Axes, Figure
from nearkin.schema.features import Features

HISTOGRAM_NOTE = "Each strip is a histogram of all its rows, scaled to its own peak."
_LAYERS = 8
_PANELS_ACROSS, _PANELS_IN_FIGURE = 4, 16
_MOST_INDICATORS, _MOST_DIMENSIONS = 8, 200

Points = tuple[Floats, Floats]


class Distributions:
    """Some `groups` of the rows of `features`, to be drawn on the columns at `positions`."""

    def __init__(self, features: Features, groups: list[PlotGroup], positions: Sequence[int] = ()):
        self.features, self.positions = features, positions
        self.groups = [group for group in groups if len(group.rows)]
        self.legend = [(group.name, group.style) for group in self.groups]

    def histograms(self, name: str) -> list[Figure]:
        """Return a figure for each column. The groups together are called `name`."""
        [name] = style.short_labels([name], 14)
        return [self._histogram(position, f"{name} (rows)") for position in self.positions]

    def _histogram(self, position: int, ylabel: str) -> Figure:
        groups, values = self.groups[::-1], self.features.values[:, position]
        scale, strips = self._scale(position, self.groups, 40), len(groups)
        height = max(0.17 * strips, min(0.45 * strips, 2))
        figure, axes = style.new_axes(0.9 + 0.15 * scale.label.count("\n") + height)
        for line, group in enumerate(groups):
            places = scale.coordinates(values[group.rows]).clip(max=1)
            counts, edges = np.histogram(places, scale.edges)
            heights = 0.88 * counts / counts.max()
            heights[counts > 0] = heights[counts > 0].clip(min=0.04)  # Even a single row must show.
            axes.axhline(line, color=LINE, linewidth=0.6, zorder=0)
            axes.stairs(line + heights, edges, baseline=line, fill=True, color=group.style.colour)
        if scale.is_discrete and scale.bins <= 16:
            axes.vlines(scale.edges, 0, strips, PAPER, linewidth=2.5)
            axes.grid(axis="x")
        short = style.short_labels([group.name for group in groups], 18, 2 if strips <= 5 else 1)
        names = [f"{text} ({len(g.rows):,})" for text, g in zip(short, groups, strict=True)]
        axes.set_yticks(np.arange(strips) + 0.35, names)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        room = 60 - max(map(cell_len, "\n".join(names).splitlines()))
        figure.set_figheight(figure.get_figheight() + scale.apply(axes.xaxis, room))
        axes.set(xlabel=scale.label, ylabel=ylabel, ylim=(0, strips))
        return figure

    def scatter(self) -> list[Figure]:
        """Return the groups on the first two columns: in one plot or, if many, in a panel each."""
        groups, random = grouping.subsample(self.groups), np.random.default_rng(0)
        x, y = (self._scale(position, groups, 36) for position in self.positions[:2])
        pairs = (self.features.values[g.rows[:, None], self.positions[:2]].T for g in groups)
        points = [(x.jittered(across, random), y.jittered(up, random)) for across, up in pairs]
        if len(groups) > len(CLASS_STYLES):
            parts = np.array_split(range(len(groups)), math.ceil(len(groups) / _PANELS_IN_FIGURE))
            return [_small_multiples(x, y, groups, points, part) for part in parts]
        figure, axes = style.new_axes(3.9)
        _draw_points(axes, groups, points)
        figure.set_figheight(figure.get_figheight() + x.apply(axes.xaxis, room=44) / 2)
        y.apply(axes.yaxis)
        axes.set(xlabel=x.label, ylabel=y.label)
        return [figure]

    def _scale(self, position: int, groups: list[PlotGroup], width: int) -> AxisScale:
        [title] = style.axis_titles(self.features.names, [position], width)
        values = [self.features.values[group.rows, position] for group in groups]
        return AxisScale.of(self.features.columns[position], values, title)

    def projection(self, named: bool = False) -> Figure:
        """Return the groups on two principal components, with their names if they are `named`."""
        groups = grouping.subsample(self.groups)
        points, leading = _weighted_pca(self.features, groups)
        figure, axes = style.new_axes(4.6 if named else 3.9)
        _draw_points(axes, groups, points)
        look: dict[str, Any] = {"textcoords": "offset points", "size": 8, "zorder": 9}
        for (name, _, own), (x, y) in zip(groups, points, strict=True):
            if named and name:
                box = {"boxstyle": "round,pad=0.15", "fc": PAPER, "ec": own.colour, "alpha": 0.8}
                axes.annotate(name, (np.median(x), np.median(y)), (4, 4), bbox=box, **look)
        first, second = style.axis_titles(self.features.names, leading, 28)
        axes.set(xlabel=f"component 1 (led by {first})", ylabel=f"component 2 (led by {second})")
        axes.locator_params(nbins=5)
        return figure


def _draw_points(axes: Axes, groups: list[PlotGroup], points: list[Points]) -> None:
    """Draw each group's `points`, with grey ones at the back and seeds in front."""
    total = sum(len(x) for x, _ in points)
    for group, (x, y) in zip(groups, points, strict=True):
        look: dict[str, Any] = {"color": group.style.colour, "marker": group.style.marker}
        if group.style == SEED:
            axes.scatter(x, y, 190, edgecolors=PAPER, zorder=4, clip_on=False, **look)
            continue
        # Equal points show the groups' true mix. Only members and small groups get larger ones.
        count = len(x) if group.style == MEMBER or len(x) <= grouping.FEWEST_POINTS else total
        size = np.interp(np.log10(count), [1.5, 3.6], [24, 6])
        look |= {"alpha": _alpha(count), "lw": 0, "rasterized": True}
        # Large groups are interleaved in layers, so that none hides another or a small one.
        layers = min(_LAYERS, 1 + len(x) // 300)
        for layer in range(layers):
            zorder = 0.9 if group.style == REST else 2 - layer / _LAYERS
            axes.scatter(x[layer::layers], y[layer::layers], size, zorder=zorder, **look)


def _alpha(points: int) -> float:
    return float(np.interp(np.log10(points + 1), [1.5, 3.6], [0.9, 0.4]))


def _small_multiples(
    x: AxisScale, y: AxisScale, groups: list[PlotGroup], points: list[Points], shown: Rows
) -> Figure:
    """Return a panel for each group whose index is in `shown`, with all groups in grey behind."""
    lines = math.ceil(len(shown) / _PANELS_ACROSS)
    figure = style.new_figure(0.6 + 1.1 * lines)
    background = np.concatenate(points, axis=1)[:, ::3]
    titles = style.short_labels([group.name for group in groups], 13)
    for panel, index in enumerate(shown):
        axes = figure.add_subplot(lines, _PANELS_ACROSS, panel + 1)
        axes.plot(*background, ".", color=GREY, alpha=0.25, ms=2.5, mew=0, rasterized=True)
        count = len(groups[index].rows)
        size, alpha = 4 if count > 30 else 7, _alpha(count)
        axes.plot(*points[index], ".", color=BLUE, alpha=alpha, ms=size, mew=0, rasterized=True)
        axes.set_title(titles[index], fontsize=9, pad=2)
        x.apply(axes.xaxis, room=16, most=4, labelled=panel + _PANELS_ACROSS >= len(shown))
        y.apply(axes.yaxis, most=5, labelled=panel % _PANELS_ACROSS == 0)
        axes.tick_params(labelsize=7.5, length=2, pad=1.5)
    figure.supxlabel(x.label, fontsize="medium")
    figure.supylabel(y.label, fontsize="medium")
    return figure


def _weighted_pca(features: Features, groups: list[PlotGroup]) -> tuple[list[Points], list[int]]:
    """Return each group's points, and the column with the largest loading on each component.

    Every group weighs the same, so that a small group can turn the components towards itself.
    """
    sizes = [len(group.rows) for group in groups]
    drawn = Features(features.values[np.concatenate([g.rows for g in groups])], features.columns)
    matrix, sources = _one_hot(Scaler.of(drawn).transform(drawn.values))
    weights = np.repeat(1 / np.maximum(sizes, 20), sizes)
    matrix -= np.average(matrix, axis=0, weights=weights)
    widest = np.argsort(-(weights @ matrix**2), kind="stable")[:_MOST_DIMENSIONS]
    matrix, sources = matrix[:, widest], sources[widest]
    loadings = np.linalg.eigh((matrix.T * weights) @ matrix)[1][:, :-3:-1]
    parts = np.split(matrix @ loadings, np.cumsum(sizes)[:-1])
    leading = sources[np.abs(loadings).argmax(axis=0)]
    return [(part[:, 0], part[:, 1]) for part in parts], leading.tolist()


def _one_hot(scaled: Floats) -> tuple[Floats, Rows]:
    """Add an indicator for each common category code. Also return each new column's source."""
    vectors, sources = [], []
    for position, column in enumerate(scaled.T):
        is_code = column >= CODE_SPACING
        common = commonest(column[is_code])[:_MOST_INDICATORS]
        vectors += [np.where(is_code, 0.5, column), *((column == c) * 0.5**0.5 for c in common)]
        sources += [position] * (1 + len(common))
    return np.column_stack(vectors), np.array(sources)
