"""The summary of a positive region on a cluster, where boundary rows are counted but not paired."""

from typing import Any

import numpy as np

from nearkin.data.metric import Rows
from nearkin.report.conflicts import region_facts, region_headline
from nearkin.report.origin import Origin
from nearkin.report.summary import Advice, Cell, Grid, Summary
from nearkin.report.wording import PAGE_ROWS, clipped, count_cell, share_cell


def summarise_boundary(region: Any, sizes: Rows, boundary: Rows, origin: Origin) -> Summary:
    """Say how many of each class's `sizes` rows lie on the `boundary` of a `ClusterRegion`."""
    rows: list[list[Cell]] = [
        [
            clipped(str(region.classes[code]), 60),
            count_cell(sizes[code]),
            count_cell(boundary[code]),
            share_cell(boundary[code] / sizes[code]),
        ]
        for code in np.argsort(-boundary, kind="stable")[:PAGE_ROWS]
    ]
    header = ["class", "rows", "in conflict", "of its class"]
    command = origin.command("conflicts", *origin.settings, output="boundary.parquet")
    text = "On a cluster, conflicts are not paired or ranked. To write the rows that have one:"
    return Summary(
        origin.title("Conflicts"),
        region_headline(int(boundary.sum()), int(sizes.sum()), region.radius),
        [
            region_facts(region, int(sizes.sum()), len(sizes)),
            Grid("By class", header, rows, terminal_rows=12, total=len(sizes)),
        ],
        [Advice(text, command)] * bool(boundary.any()),
        region.notices,
    )
