"""The summary of a positive region: the rows that lie outside it."""

import numpy as np

from nearkin.data.metric import SLACK, Floats, Rows, difference
from nearkin.report.classes import class_name
from nearkin.report.origin import Origin
from nearkin.report.plots import curves, overlap
from nearkin.report.plots.groups import classes_note, largest_classes
from nearkin.report.reduct import DEPENDENCY_NOTE
from nearkin.report.summary import Advice, Block, Cell, Facts, Grid, Paragraph, Plot, Summary
from nearkin.report.wording import (
    PAGE_ROWS,
    clipped,
    count_cell,
    decimal_cell,
    percent,
    share_cell,
)
from nearkin.rough.region import Region

_DIFFERENCES_SHOWN = 3
_PAIRS_IN_TERMINAL = 6


def summarise_region(region: Region, origin: Origin, shown: int = 10) -> Summary:
    """Say which classes overlap and which rows conflict, of which a terminal lists `shown`."""
    conflicts, rows = region.conflicts, len(region.labels.rows)
    count, identical = len(conflicts.rows), int(conflicts.identical.sum())
    blocks: list[Block] = [region_facts(region, rows, len(region.labels.classes))]
    if count:
        if identical:
            blocks.append(_identical_warning(identical))
        blocks += [_overlap(region), _worst(region, origin, shown)]
        if identical:
            blocks.append(_identical(region, origin, min(shown, 5)))
    if len(region.labels.classes) > 1:
        blocks.append(
            Plot(
                "Dependency against radius",
                lambda: [curves.by_radius(_dependencies(region), region.radius, region.metric)],
                DEPENDENCY_NOTE,
            )
        )
    headline = region_headline(count, rows, region.radius)
    return Summary(
        origin.title("Conflicts"), headline, blocks, _advice(region, origin), region.notices
    )


def region_headline(count: int, rows: int, radius: float) -> str:
    """Say that `count` of the `rows` have a conflict."""
    some = f"{count:,} of {rows:,} rows ({percent(count / rows)}) have" if count else "No row has"
    return f"{some} a row of another class within radius {radius:g}."


def region_facts(region: Region, rows: int, classes: int) -> Facts:
    """Return the figures that every summary of a region opens with."""
    return Facts(
        [
            ("Rows", f"{rows:,}"),
            ("Classes", f"{classes:,}"),
            ("Radius", f"{region.radius:g} ({region.metric})"),
            ("Dependency", f"{region.dependency:.4f}"),
        ]
    )


def _identical_warning(count: int) -> Paragraph:
    return Paragraph(
        f"{count:,} rows are identical to a row with a different label, in every column "
        "used. Either a label is wrong or the column that tells them apart is missing.",
        "warning",
    )


def _overlap(region: Region) -> Grid:
    labels, conflicts = region.labels, region.conflicts
    sizes = np.bincount(labels.codes[labels.rows])
    own, other = (
        labels.codes[rows].astype(np.int64) for rows in (conflicts.rows, conflicts.nearest)
    )
    keys, counts = np.unique(own * len(sizes) + other, return_counts=True)
    own, other = np.divmod(keys, len(sizes))
    rows: list[list[Cell]] = [
        [
            class_name(labels, own[pair]),
            class_name(labels, other[pair]),
            count_cell(counts[pair]),
            share_cell(counts[pair] / sizes[own[pair]]),
        ]
        for pair in np.argsort(-counts, kind="stable")[:PAGE_ROWS]
    ]

    def shares(codes: list[int]) -> Floats:
        place = np.full(len(sizes), len(codes))  # Classes that are not drawn go to a spare line.
        place[codes] = range(len(codes))
        square = np.zeros((len(codes) + 1, len(codes) + 1))
        square[place[own], place[other]] = counts / sizes[own]
        return square[:-1, :-1]

    codes = largest_classes(labels)
    names = [class_name(labels, code) for code in codes]
    return Grid(
        "Which classes overlap",
        ["class", "next to", "rows", "of its class"],
        rows,
        "Each row counts once, against the class of its nearest conflicting row.",
        terminal_rows=_PAIRS_IN_TERMINAL,
        total=len(keys),
        beside=Plot("", lambda: [overlap.heat_map(names, shares(codes))], classes_note(labels))
        if len(sizes) > 2
        else None,
    )


def _worst(region: Region, origin: Origin, shown: int) -> Grid:
    conflicts = region.conflicts
    rows: list[list[Cell]] = [
        [
            *_pair(region, origin, place),
            decimal_cell(conflicts.distances[place], ".3g"),
            _differences(region, np.array([conflicts.rows[place], conflicts.nearest[place]])),
            decimal_cell(conflicts.scores[place], ".2f"),
        ]
        for place in range(min(len(conflicts.rows), max(shown, PAGE_ROWS)))
    ]
    return Grid(
        "Rows most at odds with their neighbours",
        [
            origin.row_heading,
            "class",
            "nearest",
            "its class",
            "distance",
            "differ most in",
            "score",
        ],
        rows,
        "Each stands beside its nearest row of another class, with its own values first. "
        "The score is the share of its nearest rows' vote that goes to other classes.",
        terminal_rows=shown,
        total=len(conflicts.rows),
        spare_columns=1,
    )


def _identical(region: Region, origin: Origin, shown: int) -> Grid:
    conflicts = region.conflicts
    places = np.flatnonzero(conflicts.identical)
    pairs = np.sort([conflicts.rows[places], conflicts.nearest[places]], axis=0)
    _, firsts = np.unique(pairs[0] * len(region.positive) + pairs[1], return_index=True)
    return Grid(
        "Identical rows with different labels",
        [origin.row_heading, "class", "same as", "its class"],
        [_pair(region, origin, place) for place in places[np.sort(firsts)[:PAGE_ROWS]]],
        terminal_rows=shown,
        total=len(firsts),
    )


def _pair(region: Region, origin: Origin, place: int) -> list[Cell]:
    labels, conflicts = region.labels, region.conflicts
    return [
        cell
        for row in (conflicts.rows[place], conflicts.nearest[place])
        for cell in (origin.row_cell(row), class_name(labels, labels.codes[row]))
    ]


def _differences(region: Region, pair: Rows) -> str:
    """The columns that add most to the distance between two rows, with both values."""
    apart = difference(*region.problem.matrix[pair])
    order = np.argsort(-apart, kind="stable")[: np.count_nonzero(apart)]
    parts = []
    for position in order[:_DIFFERENCES_SHOWN]:
        column = region.features.columns[position]
        own, other = (clipped(column.show(v), 30) for v in region.features.values[pair, position])
        parts.append(f"{clipped(str(column.name), 40)} {own} vs {other}")
    if len(order) > _DIFFERENCES_SHOWN:
        parts.append(f"+{len(order) - _DIFFERENCES_SHOWN:,} more")
    return ", ".join(parts) or "nothing: identical"


def _dependencies(region: Region) -> dict[float, float]:
    """Up to the region's radius the conflicts' distances tell. Past it the table is asked."""
    distances, rows = region.conflicts.distances, len(region.labels.rows)
    known = {
        radius: 1 - np.count_nonzero(distances <= radius * SLACK) / rows
        for radius in np.linspace(0, region.radius, 7).tolist()
    }
    wider = [(region.radius or 0.05) * factor for factor in (1.25, 1.5, 2, 2.5, 3)]
    return known | {radius: region.dependency_at(radius) for radius in wider}


def _advice(region: Region, origin: Origin) -> list[Advice]:
    if len(region.labels.classes) == 1:
        return [Advice("All rows have the same label. Check that the right column is the label.")]
    if len(region.conflicts.rows):
        return [
            Advice(
                "Check the first rows' labels against their source. To list every conflict:",
                origin.command("conflicts", *origin.settings, output="conflicts.csv"),
                "region.conflicts.rows",
            )
        ]
    radius = float(f"{2 * region.radius or 0.1:.2g}")
    return [
        Advice(
            "To see where the classes come closest, try a larger radius:",
            origin.command("conflicts", *origin.settings, radius=radius),
            f"nearkin.positive_region(X, y, {radius})",
        )
    ]
