"""The summary of a search for a rare class."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearkin.data.features import Features
from nearkin.data.metric import Floats, Rows
from nearkin.rare.explain import Explanation
from nearkin.rare.found import Found
from nearkin.report.explanation import (
    against_the_rest,
    columns_that_matter,
    members_and_rest,
    rule_block,
)
from nearkin.report.json import fields_of
from nearkin.report.origin import Origin
from nearkin.report.plots import curves
from nearkin.report.plots.columns import scatter
from nearkin.report.plots.groups import Group, sample_note
from nearkin.report.plots.marks import SEED
from nearkin.report.plots.projection import projection
from nearkin.report.summary import Advice, Block, Cell, Grid, Paragraph, Plot, Summary, text_of
from nearkin.report.wording import (
    PAGE_ROWS,
    clipped,
    count_cell,
    decimal_cell,
    percent,
    series,
    value_cell,
)
from nearkin.tables.names import counted, quoted

if TYPE_CHECKING:
    import polars as pl

_SEEDS_SPELLED_OUT = 3
_SEEDS_DRAWN = 50
_SEED_CHARACTERS = 200
_ROWS_PAST_THE_CUT = 10


class LabelMatch(NamedTuple):
    """How well members agree with a label that the search did not see."""

    label: Any
    of_seed: bool
    size: int
    precision: float
    recall: float


class Whole(NamedTuple):
    """What is known of a table on a cluster, of which a result holds only an excerpt."""

    rows: int
    match: LabelMatch | None


def findings(found: Found, explanation: Explanation, match: LabelMatch | None) -> dict[str, Any]:
    """Return the fields for JSON."""
    verdict = {"verdict": found.verdict, "is_ordinary": found.is_ordinary}
    return fields_of(found) | verdict | {"explanation": explanation, "label": match}


def match_label(labels: pl.Series | None, members: Rows, seeds: Rows) -> LabelMatch | None:
    """Score `members` against the seeds' commonest class or, if they have none, their own."""
    if labels is None:
        return None
    of_seed = labels[seeds].count() > 0
    known = labels[seeds if of_seed else members].drop_nulls()
    if known.is_empty():
        return None
    commonest = known.unique(maintain_order=True)[[int(known.unique_counts().to_numpy().argmax())]]
    alike = labels.eq_missing(commonest).to_numpy()
    hits, size = int(alike[members].sum()), int(alike.sum())
    return LabelMatch(commonest[0], of_seed, size, hits / len(members), hits / size)


def label_block(match: LabelMatch) -> Paragraph:
    """Return `match` in words."""
    whose = "the seed's class" if match.of_seed else "their commonest class"
    return Paragraph(
        f"{percent(match.precision)} of the members are {quoted(str(match.label))}, {whose} "
        f"(precision). They hold {percent(match.recall)} of its {counted(match.size, 'row')} "
        "(recall).",
        title="Against the label, which the search did not see",
    )


def summarise_found(
    found: Found,
    explanation: Explanation,
    origin: Origin,
    shown: int = 10,
    whole: Whole | None = None,
) -> Summary:
    """Say which rows are like the seeds and why. A terminal lists `shown` of them."""
    cut, positions = len(found.members), columns_that_matter(explanation)
    features, groups = _with_seeds(found, members_and_rest(explanation))
    verdict = f"{found.verdict} Isolation is {found.isolation:.2f}, on a scale from 0 to 1."
    blocks: list[Block] = [
        Paragraph(verdict, "warning" if found.is_ordinary else "plain"),
        *_seeds(found, origin),
        rule_block(explanation),
    ]
    if len(positions) > 1:
        blocks.append(_map(features, positions[:2], groups))
    listed = range(min(cut, max(shown, PAGE_ROWS)))
    members = _ranks("Members", found, origin, positions, listed)
    blocks.append(replace(members, terminal_rows=shown, total=cut))
    if match := whole.match if whole else match_label(origin.labels, found.members, found.seeds):
        blocks.append(label_block(match))
    blocks.append(
        Plot(
            "Score by rank",
            lambda: [curves.by_rank(found.scores, cut)],
            "Scores order the rows and are not probabilities. A steep fall marks an edge.",
        )
    )
    if further := range(cut, min(len(found.ranking), cut + _ROWS_PAST_THE_CUT)):
        blocks.append(_ranks("Just past the cut", found, origin, positions, further))
    blocks.append(against_the_rest(features, positions, groups))
    rows, notices = len(found.features.values), found.notices
    if whole and whole.rows > rows:
        notices += (f"The rule and any plots draw on {rows:,} rows: the nearest, and a sample.",)
    return Summary(
        origin.title("Find"),
        _headline(found, origin, whole.rows if whole else rows),
        blocks,
        _advice(found, origin, can_review=whole is None),
        notices,
    )


def _headline(found: Found, origin: Origin, rows: int) -> str:
    count, given = len(found.members), len(found.seeds) or len(found.examples)
    if len(found.seeds):
        seeds = series([origin.row_name(row) for row in found.seeds], 2)
    else:
        seeds = "the example" + "s" * (given > 1)
    some, verb = f"{count:,} of {counted(rows, 'row')}", "is" if count == 1 else "are"
    if found.is_ordinary:
        return f"No small group stands out around {seeds}, but {some} {verb} the most alike."
    return f"{some} ({percent(count / rows)}) {verb} like {seeds}."


def _seeds(found: Found, origin: Origin) -> list[Paragraph]:
    """The first seeds as the file has them, so that a wrong row is seen at once."""
    rows, features = found.seeds[:_SEEDS_SPELLED_OUT], found.features
    label = "" if origin.labels is None else " ({})"
    named = [
        (origin.row_name(row) + label.format(origin.label_of(row)), features.values[row])
        for row in rows
    ]
    named += [("example", values) for values in found.examples[:_SEEDS_SPELLED_OUT]]
    given = len(found.seeds) + len(found.examples)
    title = "Seed" if given == 1 else f"Seeds ({given:,})"
    return [
        Paragraph(f"{name}: {_spelled_out(features, values)}", "code", title * (place == 0))
        for place, (name, values) in enumerate(named)
    ]


def _spelled_out(features: Features, values: Floats) -> str:
    cells: list[str] = []
    for column, value in zip(features.columns, values, strict=True):
        if sum(map(len, cells)) > _SEED_CHARACTERS and len(cells) < len(values) - 1:
            return f"{', '.join(cells)} and {len(values) - len(cells):,} more columns"
        cells.append(f"{clipped(str(column.name), 40)}={text_of(value_cell(column, value))}")
    return ", ".join(cells)


def _ranks(title: str, found: Found, origin: Origin, positions: list[int], places: range) -> Grid:
    """The ranking at `places`, as a table for pages."""
    columns, values = found.features.columns, found.features.values
    labelled = origin.labels is not None
    header = ["rank", origin.row_heading, "score", *[origin.label] * labelled]
    rows: list[list[Cell]] = [
        [
            count_cell(place + 1),
            origin.row_cell(row),
            decimal_cell(found.scores[place], "#.3g"),
            *[origin.label_of(row)] * labelled,
            *(value_cell(columns[position], values[row, position]) for position in positions),
        ]
        for place, row in zip(places, found.ranking[places], strict=True)
    ]
    header += [clipped(str(columns[position].name), 40) for position in positions]
    return Grid(title, header, rows, terminal_rows=0, spare_columns=len(positions))


def _with_seeds(found: Found, groups: list[Group]) -> tuple[Features, list[Group]]:
    """The table, with the examples added below it, and the groups with the seeds in front."""
    features, seeds = found.features, found.seeds
    if len(found.examples):
        seeds = len(features.values) + np.arange(len(found.examples))
        features = Features(np.vstack([features.values, found.examples]), features.columns)
    return features, [Group("seed" + "s" * (len(seeds) > 1), seeds[:_SEEDS_DRAWN], SEED), *groups]


def _map(features: Features, positions: list[int], groups: list[Group]) -> Plot:
    return Plot(
        "Where the members lie",
        lambda: [projection(features, groups), *scatter(features, positions, groups)],
        "First all columns, scaled and flattened to their two principal components; then the two "
        f"columns that matter most, with equal values spread out a little.{sample_note(groups)}",
        [(group.name, group.mark) for group in groups],
    )


def _advice(found: Found, origin: Origin, can_review: bool) -> list[Advice]:
    advice = []
    if can_review and len(found.seeds):
        seeds = origin.settings.get("seed", found.seeds.tolist())
        advice.append(
            Advice(
                "Answering yes or no on a few rows finds more of the class, and more surely:",
                origin.command("review", seed=seeds),
                "review = nearkin.Review(X, found.seeds)",
            )
        )
    command = origin.command("find", *origin.settings, output="members.csv")
    return [*advice, Advice("To have every member:", command, "found.members")]
