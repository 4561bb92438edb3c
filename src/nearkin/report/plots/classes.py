"""Plots of the classes on the chosen columns, for the views of reducts and selections."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from nearkin.arrays import Rows
from nearkin.report.plots.distributions import HISTOGRAM_NOTE, Distributions
from nearkin.report.plots.groups import CLASS_STYLES, REST, PlotGroup, sample_note
from nearkin.report.summary import Plot, PointStyle
from nearkin.schema.columns import Column, Name
from nearkin.schema.continuous_target import quantile_classes
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features
from nearkin.schema.target import Target

_MOST_COLUMNS, _MOST_CLASSES = 12, 32
_BAND_COLOURS = "#d9c514", "#5ec962", "#21918c", "#3f6cb0", "#7a3fa0"


def class_plots(data: Dataset, columns: list[Name], best_two: list[Name]) -> list[Plot]:
    """Return the classes on the `best_two` of the chosen `columns`, and on each of them."""
    batch = data.sample_with()
    features = Features(batch.values, data.columns)
    target = replace(data.classes, codes=batch.codes)
    groups = _target_bands(data, batch.rows) if target.is_continuous else _class_groups(target)
    positions = features.positions(columns[:_MOST_COLUMNS])
    note = HISTOGRAM_NOTE
    if len(columns) > len(positions):
        note += f" The first {len(positions)} columns are shown."
    note += classes_note(target)
    if len(target.rows) < data.labelled_rows:
        note += f" All plots show a sample of {len(target.rows):,} rows."
    title = f"Each column by {'band of the target' if target.is_continuous else 'class'}"
    plots = Distributions(features, groups, positions)
    each = Plot(title, lambda: plots.histograms(target.title), note)
    if len(positions) < 2:
        return [each] if positions else []
    return [_scatter(features, target, features.positions(best_two), groups), each]


def largest_classes(target: Target, most: int = _MOST_CLASSES) -> list[int]:
    """Return the codes of the `most` largest classes, in the order of their labels."""
    sizes = np.bincount(target.codes[target.rows])  # `commonest` would sort every row.
    codes = [int(code) for code in np.argsort(-sizes, kind="stable")[:most] if sizes[code]]
    if all(isinstance(target.shown(code), int | float) for code in codes):
        return sorted(codes, key=target.shown)
    return sorted(codes, key=lambda code: str(target.shown(code)))


def classes_note(target: Target) -> str:
    """Return a sentence on the classes that plots leave out, if there are any."""
    if len(target.classes) <= _MOST_CLASSES:
        return ""
    return f" The {_MOST_CLASSES} largest of {len(target.classes):,} classes are shown."


def _class_groups(target: Target, most: int = _MOST_CLASSES) -> list[PlotGroup]:
    """Return the largest classes. If there are too few styles for them, all get the first."""
    codes = largest_classes(target, most)
    styles = CLASS_STYLES if len(codes) <= len(CLASS_STYLES) else CLASS_STYLES[:1]
    return [
        PlotGroup(str(target.shown(code)), np.flatnonzero(target.codes == code), style)
        for code, style in zip(codes, cycle(styles))
    ]


def _target_bands(data: Dataset, rows: Rows) -> list[PlotGroup]:
    """Return the quintiles of a continuous target, coloured from light to dark."""
    targets = data.targets_at(rows)
    present = np.flatnonzero(~np.isnan(targets))
    codes = quantile_classes(targets[present])
    members = [present[codes == code] for code in range(codes.max() + 1)]
    ends = [end for inside in members for end in (targets[inside].min(), targets[inside].max())]
    texts = list(map(_abbreviated, ends))
    if len(set(texts)) <= len(set(ends)) // 2:  # The values differ only in later digits.
        texts = Column("").show_apart(ends)
    names = [" to ".join(dict.fromkeys(pair)) for pair in zip(texts[::2], texts[1::2], strict=True)]
    if data.classes.is_hidden:
        names = [f"band {number + 1}" for number in range(len(members))]
    return list(map(PlotGroup, names, members, [PointStyle(c, "o", "●") for c in _BAND_COLOURS]))


def _abbreviated(value: float) -> str:
    """Return a number in a few digits, with thousands as k and millions as M."""
    if 1e4 <= abs(value) < 1e9:
        return f"{value / 1e3:.3g}k" if abs(value) < 1e6 else f"{value / 1e6:.3g}M"
    return f"{value:.4g}" if abs(value) < 1e4 else f"{value:.3g}"


def _scatter(features: Features, target: Target, pair: list[int], groups: list[PlotGroup]) -> Plot:
    in_panels = len(groups) > len(CLASS_STYLES)
    # Small panels have no room for the names of categories.
    if in_panels and any(features.columns[position].kind == "nominal" for position in pair):
        groups, in_panels = _class_groups(target, len(CLASS_STYLES) - 1), False
        rest = np.setdiff1d(target.rows, np.concatenate([group.rows for group in groups]))
        smaller = len(target.classes) - len(groups)
        groups.append(PlotGroup(f"{smaller:,} smaller classes", rest, REST))
    note = "Rows that share a level or a whole number are spread out a little."
    note += sample_note(groups)
    if in_panels:
        note = f"Each panel has one class in blue, over all in grey.{classes_note(target)} {note}"
    title = f"The {'target' if target.is_continuous else 'classes'} on the best two columns"
    plots = Distributions(features, groups, pair)
    return Plot(title, plots.scatter, note, [] if in_panels else plots.legend)
