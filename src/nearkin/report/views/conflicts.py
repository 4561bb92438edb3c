"""The view of a positive region, which is about the rows that lie outside it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.arrays import Rows, first_occurrences
from nearkin.io.names import column_title
from nearkin.neighbors.metric import SLACK, difference
from nearkin.report.plots.classes import classes_note, largest_classes
from nearkin.report.plots.scores import by_radius, class_overlap
from nearkin.report.plots.style import Figure
from nearkin.report.rows import annotated_rows, class_names, flagged_rows, id_column, ids_field
from nearkin.report.summary import Advice, Block, Facts, Grid, GridColumn, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.wording import PAGE_ROWS, numbers, percent, shortened
from nearkin.rough.conflicts import Pairs
from nearkin.rough.region import Region

_DIFFERENCES_SHOWN, _PAIRS_IN_TERMINAL = 3, 6


def _summary(region: Region, context: RunContext) -> Summary:
    """Say which classes overlap and which rows conflict."""
    facts = [
        ("Rows", f"{region.data.labelled_rows:,}"),
        ("Classes", f"{len(region.target.classes):,}"),
        ("Radius", f"{region.radius:g} ({region.metric})"),
        ("Precision", f"{region.precision:g}" if region.precision < 1 else ""),
        ("Dependency", f"{region.dependency:.4f}"),
    ]
    evidence = _evidence(region, context.shown) if region.data.in_memory else [_by_class(region)]
    blocks, advice = [Facts(facts), *evidence], [_advice(region, context)]
    return Summary(context.title("Conflicts"), _headline(region), blocks, advice, region.notices)


def _headline(region: Region) -> str:
    rows = region.data.labelled_rows
    count = round(rows * (1 - region.dependency))
    some = f"{count:,} of {rows:,} rows ({percent(count / rows)}) have" if count else "No row has"
    what = "a row of another class"
    if region.precision < 1:
        what = f"under {100 * region.precision:g}% of {'their' if count else 'its'} own class"
    headline = f"{some} {what} within radius {region.radius:g}."
    if not region.data.in_memory or len(region.target.classes) == 1:
        return headline
    if not region.conflicts.can_tell:
        return f"The columns say too little about the labels to tell which are wrong. {headline}"
    if not (suspects := len(region.conflicts.suspects)):
        return f"No label stands out as wrong. {headline}"
    return f"{suspects:,} {'labels are' if suspects > 1 else 'label is'} worth checking. {headline}"


def _evidence(region: Region, shown: int) -> Iterator[Block]:
    """Yield the blocks on pairs of conflicting rows, which only a table in memory has."""
    conflicts = region.conflicts
    if identical := conflicts.identical.sum():
        yield Paragraph(
            f"{identical:,} rows are identical to a row with a different label, in every column "
            "used. Either a label is wrong or the column that tells them apart is missing.",
            "warning",
        )
    if suspects := len(conflicts.suspects):
        yield _worst_rows(region, "Labels worth checking", suspects, shown)
    if count := len(conflicts.rows):
        yield _overlap(region)
    if count and not suspects:
        yield _worst_rows(region, "Rows most at odds with their neighbours", count, shown)
    if identical:
        yield _identical_rows(region, min(shown, 5))
    if len(region.target.classes) > 1:
        note = region.problem.settings.scoring.meaning
        yield Plot("Dependency against radius", lambda: [_dependency_curve(region)], note)


def _boundary_sizes(region: Region) -> Rows:
    """Count each class's rows in the boundary region."""
    codes, classes = (region.target.codes + 1) * region.boundary, len(region.target.classes)
    return np.asarray(np.bincount(codes, minlength=classes + 1))[1:]


def _by_class(region: Region) -> Grid:
    sizes, boundary = region.target.sizes, _boundary_sizes(region)
    codes = np.argsort(-boundary, kind="stable")[:PAGE_ROWS]
    columns = [
        ("class", class_names(region.target, codes)),
        ("rows", numbers(sizes[codes])),
        ("in conflict", numbers(boundary[codes])),
        ("of its class", numbers(boundary[codes] / sizes[codes], percent)),
    ]
    note = "On a cluster, conflicts are not paired or ranked."
    return Grid("By class", columns, note, terminal_rows=12, total=len(sizes))


def _overlap(region: Region) -> Grid:
    """Count the conflicts for each ordered pair of classes."""
    target, conflicts, sizes = region.target, region.conflicts, region.target.sizes
    own, other = target.codes[[conflicts.rows, conflicts.nearest]].astype(np.int64)
    keys, counts = np.unique(own * len(sizes) + other, return_counts=True)
    own, other = np.divmod(keys, len(sizes))
    shares, top = counts / sizes[own], np.argsort(-counts, kind="stable")[:PAGE_ROWS]
    columns = [
        ("class", class_names(target, own[top])),
        ("next to", class_names(target, other[top])),
        ("rows", numbers(counts[top])),
        ("of its class", numbers(shares[top], percent)),
    ]

    def heat_map() -> list[Figure]:
        codes, share_of = largest_classes(target), dict(zip(keys, shares, strict=True))
        matrix = [[share_of.get(a * len(sizes) + b, 0.0) for b in codes] for a in codes]
        return [class_overlap(class_names(target, codes), np.array(matrix))]

    note = "Each row counts once, against the class of its nearest conflicting row."
    plot = Plot("", heat_map, classes_note(target)) if len(sizes) > 2 else None
    return Grid("Which classes overlap", columns, note, _PAIRS_IN_TERMINAL, len(keys), beside=plot)


def _worst_rows(region: Region, title: str, count: int, shown: int) -> Grid:
    pairs = region.conflicts.listed.at(np.arange(min(count, max(shown, PAGE_ROWS))))
    names = shortened(list(map(column_title, region.data.names)))
    both_rows = np.column_stack([pairs.rows, pairs.nearest])
    columns = [
        *_pair_columns(region, pairs, "nearest"),
        ("distance", numbers(pairs.distances, ".3g")),
        ("score", numbers(pairs.scores, ".2f")),
        ("differ most in", [_differences(region, names, pair) for pair in both_rows]),
    ]
    note = (
        "Each stands beside its nearest row of another class, with its own values first. "
        "The score, from 0 to 1, is how much the other rows speak against its label."
    )
    return Grid(title, columns, note, terminal_rows=shown, total=count)


def _identical_rows(region: Region, shown: int) -> Grid:
    """List each pair of identical rows once, although both of its rows are conflicts."""
    pairs = region.conflicts.at(np.flatnonzero(region.conflicts.identical))
    lower, higher = np.sort([pairs.rows, pairs.nearest], axis=0)
    firsts = first_occurrences(lower * len(region.positive) + higher)
    columns = _pair_columns(region, pairs.at(firsts[:PAGE_ROWS]), "same as")
    title = "Identical rows with different labels"
    return Grid(title, columns, terminal_rows=shown, total=len(firsts))


def _pair_columns(region: Region, pairs: Pairs, heading: str) -> list[GridColumn]:
    """Return the two rows of each pair with their classes. The second row goes under `heading`."""
    data, target = region.data, region.target
    return [
        id_column(data, pairs.rows),
        ("class", class_names(target, target.codes[pairs.rows])),
        (heading, id_column(data, pairs.nearest)[1]),
        ("its class", class_names(target, target.codes[pairs.nearest])),
    ]


def _differences(region: Region, names: list[str], pair: Rows) -> str:
    """Name the columns that add most to the distance between two rows, with both values."""
    apart, features = difference(*region.problem.matrix[pair]), region.data.features
    order = np.argsort(-apart, kind="stable")[: np.count_nonzero(apart)]
    parts = []
    for position in order[:_DIFFERENCES_SHOWN]:
        values = features.columns[position].show_apart(features.values[pair, position])
        parts.append("{} {} vs {}".format(names[position], *shortened(values)))
    if len(order) > _DIFFERENCES_SHOWN:
        parts.append(f"+{len(order) - _DIFFERENCES_SHOWN:,} more")
    return ", ".join(parts) or "nothing: identical"


def _dependency_curve(region: Region) -> Figure:
    smaller = np.linspace(0, region.radius, 7).tolist()
    larger = [(region.radius or 0.05) * factor for factor in (1.25, 1.5, 2, 2.5, 3)]
    if region.precision < 1:
        curve = {radius: region.dependency_at(radius) for radius in smaller}
    else:  # The conflicts' distances give the dependency at smaller radii without a new search.
        distances, rows = region.conflicts.distances, len(region.target.rows)
        curve = {r: 1 - np.count_nonzero(distances <= r * SLACK) / rows for r in smaller}
    curve |= {radius: region.dependency_at(radius) for radius in larger}
    return by_radius(curve, region.radius, region.metric)


def _advice(region: Region, context: RunContext) -> Advice:
    if len(region.target.classes) == 1:
        return Advice("All rows have the same label. Check that the right column is the label.")
    listing = context.again("conflicts", output="conflicts.csv")
    if region.data.in_memory and len(region.conflicts.suspects):
        text = "Check the suspects' labels against their source. To list them, then every conflict:"
        return Advice(text, listing, "region.conflicts.suspects")
    if region.dependency < 1:
        return Advice("To list every conflict:", listing, "region.conflicts.rows")
    radius = float(f"{2 * region.radius or 0.1:.2g}")
    text = "To see where the classes come closest, try a larger radius:"
    call = f"nearkin.positive_region(X, y, {radius})"
    return Advice(text, context.again("conflicts", radius=radius), call)


def _fields(region: Region, _: RunContext) -> dict[str, Any]:
    fields, target = fields_of(region), region.target
    if not region.data.in_memory:
        del fields["positive"]
        fields["classes"] = list(map(target.shown, range(len(target.classes))))
        return fields | {"rows": target.sizes, "boundary_rows": _boundary_sizes(region)}
    ids = ids_field(region.data, region.conflicts, "rows", "nearest", "suspects")
    return fields | {"conflicts": region.conflicts} | ids


def _rows(region: Region, as_text: bool) -> pl.DataFrame | Iterator[pl.DataFrame]:
    data, target = region.data, region.target
    if not data.in_memory:
        return flagged_rows(data, region.boundary, as_text)
    pairs = region.conflicts.listed
    about: dict[str, Any] = {"score": pairs.scores, "nearest_row": pairs.nearest}
    if data.id is not None:
        about["nearest_id"] = data.ids(pairs.nearest)
    about["nearest_label"] = [target.classes[code] for code in target.codes[pairs.nearest]]
    about |= {"distance": pairs.distances, "identical": pairs.identical}
    about["suspect"] = np.arange(len(pairs.rows)) < len(region.conflicts.suspects)
    return annotated_rows(data, pairs.rows, as_text, **about, boundary=region.boundary[pairs.rows])


VIEW = View(Region, _summary, _rows, _fields)
