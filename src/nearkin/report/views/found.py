"""The view of a search for a rare class, with the parts that discoveries and reviews share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.arrays import Rows
from nearkin.io.names import counted, quoted
from nearkin.rare.found import Found
from nearkin.report import rows as table_rows
from nearkin.report.plots.distributions import Distributions
from nearkin.report.plots.groups import SEED, PlotGroup, sample_note
from nearkin.report.plots.scores import by_rank
from nearkin.report.summary import Advice, Block, Grid, Paragraph, Plot, Summary, text_of
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views.explanation import contrast, histograms, marker_grid, rule_block
from nearkin.report.wording import PAGE_ROWS, clipped, numbers, percent, shortened, word_list
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features
from nearkin.schema.target import UNLABELLED

_SEEDS_SHOWN = 3
_MOST_COLUMNS_IN_ORDER = 40
_LONGEST_ROW_TEXT = 200
_ROWS_PAST_THE_CUT = 10
_SURE_ENOUGH = 0.7


class LabelMatch(NamedTuple):
    """How well the members agree with a class of a label that the search did not see."""

    label: Any
    of_seed: bool
    size: int
    precision: float
    recall: float


def match_label(data: Dataset, members: Rows, seeds: Rows | None = None) -> LabelMatch | None:
    """Score `members` against the commonest class of the seeds or, failing that, their own."""
    if data.target is None:
        return None
    seeds = members[:0] if seeds is None else seeds
    rows, _, codes = data.take(np.union1d(members, seeds))
    of_members, of_seeds = (codes[rows.searchsorted(some)] for some in (members, seeds))
    of_seed = bool((of_seeds != UNLABELLED).any())
    known = Counter(c for c in (of_seeds if of_seed else of_members).tolist() if c != UNLABELLED)
    if not known:
        return None
    [(code, _)] = known.most_common(1)
    hits, size = int((of_members == code).sum()), int(data.target.sizes[code])
    return LabelMatch(data.target.shown(code), of_seed, size, hits / len(members), hits / size)


def label_block(data: Dataset, members: Rows, seeds: Rows | None = None) -> Paragraph | None:
    """Return the result of `match_label` in words, if there is one."""
    if not (match := match_label(data, members, seeds)):
        return None
    whose = "the seed's class" if match.of_seed else "their commonest class"
    return Paragraph(
        f"{percent(match.precision)} of the members are {quoted(str(match.label))}, {whose} "
        f"(precision). They hold {percent(match.recall)} of its {counted(match.size, 'row')} "
        "(recall).",
        title="Against the label, which the search did not see",
    )


def _summary(found: Found, context: RunContext) -> Summary:
    """Say which rows are like the seeds, and why."""
    plots, cut = _contrast_with_seeds(found), len(found.members)
    verdict = f"{found.verdict} Isolation is {found.isolation:.2f}, on a scale from 0 to 1."
    listed = range(min(cut, max(context.shown, PAGE_ROWS)))
    further = range(cut, min(len(found.ranking), cut + _ROWS_PAST_THE_CUT))
    members = _ranking("Members", found, plots.positions, listed)
    on_scores = "A score is the probability that the row belongs with the seeds."
    if found.expected_precision is None:
        on_scores = "Scores order the rows and are not probabilities."
    blocks: list[Block] = [
        Paragraph(verdict, "warning" if found.is_ordinary else "plain"),
        *_seed_paragraphs(found, plots.positions),
        rule_block(found.explanation),
        _map(plots) if len(plots.positions) > 1 else None,
        marker_grid(found.explanation),
        members._replace(terminal_rows=context.shown, total=cut),
        label_block(found.data, found.members, found.seeds),
        Plot("Score by rank", lambda: [by_rank(found.scores, cut)], on_scores),
        _ranking("Just past the cut", found, plots.positions, further) if further else None,
        histograms(plots),
    ]
    notices, seen = found.notices, len(found.explanation.training_rows.rows)
    if seen < found.data.height:
        notices += (f"The rule and any plots draw on {seen:,} rows: the nearest, and a sample.",)
    advice = list(_advice(found, context))
    return Summary(context.title("Find"), _headline(found), blocks, advice, notices)


def _headline(found: Found) -> str:
    count, rows = len(found.members), found.data.height
    seeds = "the examples" if len(found.examples) > 1 else "the example"
    if len(found.seeds):
        named = table_rows.row_names(found.data, found.seeds)
        seeds = named[0] if len(named) == 1 else word_list(named, 2)
    some, verb = f"{count:,} of {counted(rows, 'row')}", "is" if count == 1 else "are"
    text, expect = f"{some} ({percent(count / rows)}) {verb} like {seeds}.", "Expect"
    if found.is_ordinary:
        text = f"No small group stands out around {seeds}, but {some} {verb} the most alike."
        expect = "If its class is rare, expect"
    precision, recall = found.expected_precision, found.expected_recall
    if precision is not None and recall is not None:
        text += f" {expect} {_roughly(precision)} of these to be right,"
        text += f" and {_roughly(recall)} of the class to be among them."
        if min(precision, recall) < _SURE_ENOUGH:
            remedy = "A review" if found.data.in_memory else "More seeds"
            text += f" {remedy} would improve on that."
    return text


def _roughly(share: float) -> str:
    """To the nearest twentieth, since the model is no surer than that."""
    twentieths = round(20 * share)
    return {0: "hardly any", 20: "nearly all"}.get(twentieths, f"about {5 * twentieths}%")


def _seed_paragraphs(found: Found, important: Sequence[int]) -> list[Paragraph]:
    """Show the first seeds as the file has them, so that a wrong row is noticed at once."""
    seeds = found.seeds[:_SEEDS_SHOWN]
    lines = rows_as_text(found.data, seeds, important) if len(seeds) else []
    for values in found.examples[:_SEEDS_SHOWN]:
        cells = {str(c.name): c.show(v) for c, v in zip(found.columns, values, strict=True)}
        lines.append(f"example: {_assignments(cells)}")
    given = len(found.seeds) + len(found.examples)
    title = "Seed" if given == 1 else f"Seeds ({given:,})"
    return [Paragraph(line, "code", "" if index else title) for index, line in enumerate(lines)]


def rows_as_text(data: Dataset, rows: Rows, important: Sequence[int]) -> list[str]:
    """Return a line for each of a few rows. In a wide table, the `important` columns come first."""
    batch, lines = data.rows_at(rows), []
    width = len(data.columns)
    first = important if width > _MOST_COLUMNS_IN_ORDER else ()
    columns = table_rows.value_columns(data, dict.fromkeys([*first, *range(width)]), batch)
    for index, name in enumerate(table_rows.row_names(data, rows)):
        label = f" ({data.target.shown(batch.codes[index])!s})" if data.target else ""
        cells = {heading: text_of(column[index]) for heading, column in columns}
        lines.append(f"{name}{label}: {_assignments(cells)}")
    return lines


def _assignments(row: Mapping[str, str]) -> str:
    """Return a row as `a=1, b=2`, with only its first columns if it is long."""
    parts: list[str] = []
    for name, text in zip(shortened(list(row)), row.values(), strict=True):
        if sum(map(len, parts)) > _LONGEST_ROW_TEXT and len(parts) < len(row) - 1:
            return f"{', '.join(parts)} and {len(row) - len(parts):,} more columns"
        parts.append(f"{name}={clipped(text, _LONGEST_ROW_TEXT)}")
    return ", ".join(parts)


def _ranking(title: str, found: Found, positions: Sequence[int], ranks: range) -> Grid:
    """Return the rows at the 0-based `ranks`, as a table that only pages show."""
    data, training = found.data, found.explanation.training_rows
    batch = training.at(training.rows.searchsorted(found.ranking[ranks]))
    columns = [
        ("rank", numbers(rank + 1 for rank in ranks)),
        table_rows.id_column(data, batch.rows),
        ("score", numbers(found.scores[ranks], ".2f")),
    ]
    if data.target:
        columns.append((data.target.title, table_rows.class_names(data.target, batch.codes)))
    values = table_rows.value_columns(data, positions, batch)
    return Grid(title, columns + values, terminal_rows=0, optional_columns=len(values) - 1)


def _contrast_with_seeds(found: Found) -> Distributions:
    """Add the seeds as a group. Examples from outside the table are appended to its rows."""
    base = contrast(found.explanation)
    features, seeds = base.features, found.explanation.training_rows.rows.searchsorted(found.seeds)
    if len(found.examples):
        seeds = len(features.values) + np.arange(len(found.examples))
        features = Features(np.vstack([features.values, found.examples]), found.columns)
    group = PlotGroup("seeds" if len(seeds) > 1 else "seed", seeds, SEED)
    return Distributions(features, [group, *base.groups], base.positions)


def _map(plots: Distributions) -> Plot:
    note = (
        "First all columns, scaled and flattened to their two principal components; then the two "
        "columns that matter most, with equal values spread out a little."
    ) + sample_note(plots.groups)
    title = "Where the members lie"
    return Plot(title, lambda: [plots.projection(), *plots.scatter()], note, plots.legend)


def _advice(found: Found, context: RunContext) -> Iterator[Advice]:
    if found.data.in_memory and len(found.seeds):
        text = "Answering yes or no on a few rows finds more of the class, and more surely:"
        seeds = context.job_options.get("seed", found.seeds.tolist())
        call = "review = nearkin.Review(X, found.seeds)"
        yield Advice(text, context.command("review", seed=seeds), call)
    command = context.again("find", output="members.csv")
    yield Advice("To have every member:", command, "found.members")


def _fields(found: Found, _: RunContext) -> dict[str, Any]:
    fields = fields_of(found, "verdict", "is_ordinary", "explanation")
    fields["label"] = match_label(found.data, found.members, found.seeds)
    return fields | table_rows.ids_field(found.data, found, "members", "ranking")


def _rows(found: Found, as_text: bool) -> pl.DataFrame:
    scores = found.scores[: len(found.members)]
    return table_rows.annotated_rows(found.data, found.members, as_text, score=scores)


VIEW = View(Found, _summary, _rows, _fields, lambda found: found.explanation)
