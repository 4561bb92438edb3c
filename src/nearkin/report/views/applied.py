"""The view of a review's model that was applied to new rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.arrays import Rows
from nearkin.io.names import counted
from nearkin.report.plots.scores import by_rank
from nearkin.report.rows import annotated_rows, id_column, ids_field, value_columns
from nearkin.report.summary import Block, Grid, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.wording import PAGE_ROWS, column_list, numbers, percent, word_list
from nearkin.review.apply import Applied

_COLUMNS_SHOWN = 6


def _summary(applied: Applied, context: RunContext) -> Summary:
    count, rows = len(applied.members), counted(applied.data.height, "row")
    verb = "looks" if count == 1 else "look"
    headline = f"{count:,} of {rows} {verb} like the review's members."
    if applied.drifted:
        headline = f"The review cannot tell which of the {rows} are like its members: "
        headline += f"they have drifted in {column_list(list(applied.drifted))}."
        if count:
            headline += f" {count:,} {verb} like them, but that may be wrong either way."
    blocks = list(_evidence(applied, context.shown))
    return Summary(context.title("Applied review"), headline, blocks, notices=applied.notices)


def _evidence(applied: Applied, shown: int) -> Iterator[Block]:
    model, count, matches = applied.model, len(applied.members), len(applied.matches)
    if drift := [f"{percent(share)} in {name}" for name, share in applied.drifted.items()]:
        yield Paragraph(
            f"Of the values, {word_list(drift)} have moved from where the review saw them, and its "
            "answer rests on that. If the units or the spelling have changed, mend the file. If "
            "not, review these rows, or review the earlier ones again without that column.",
            "warning",
        )

    both, fit = len(np.intersect1d(applied.matches, applied.members)), "It holds for no row."
    if matches or count:
        fit = f"It holds for {counted(matches, 'row')}, of which {both:,} score over 0.5."
        fit += f" It misses {count - both:,} that do."
    yield Paragraph(applied.rule, "rule", "The review's rule", fit)

    answers = f"{counted(model.confirmed, 'confirmed row')} and {model.rejected:,} rejected"
    note = f"Learned from {answers}. A row that scores over 0.5 is a member."
    best = applied.ranking[: max(shown, min(count, PAGE_ROWS))]
    yield _row_grid(applied, "Best rows", best, note, shown)
    if len(applied.disputed):
        title, note = "Where the rule and the model disagree", "These are worth a look by hand."
        yield _row_grid(applied, title, applied.disputed, note, shown)
    yield Plot("Score by rank", lambda: [by_rank(applied.scores[: max(3 * count, 1000)], count)])


def _row_grid(applied: Applied, title: str, rows: Rows, note: str, shown: int) -> Grid:
    """List the first of these new rows, on the columns that the answer rests on most."""
    data, model = applied.data, applied.model
    total, rows = len(rows), rows[: max(shown, PAGE_ROWS)]
    by_importance = sorted(model.importances, key=model.importances.__getitem__, reverse=True)
    columns = model.schema.extended_columns
    places = {name: place for place, name in enumerate(data.names)}
    names = dict.fromkeys([*model.rule.names, *(columns[p].name for p in by_importance), *places])
    order = [places[name] for name in names if name in places]
    values = value_columns(data, order[:_COLUMNS_SHOWN], data.rows_at(rows)) if total else []
    scores = np.empty(len(applied.scores))
    scores[applied.ranking] = applied.scores
    holds = np.where(np.isin(rows, applied.matches), "yes", "no").tolist()
    leading = [id_column(data, rows), ("score", numbers(scores[rows], ".2f")), ("rule", holds)]
    return Grid(title, leading + values, note, shown, total, optional_columns=len(values) - 1)


def _fields(applied: Applied, _: RunContext) -> dict[str, Any]:
    ids = ids_field(applied.data, applied, "members", "ranking", "matches", "disputed")
    return fields_of(applied) | ids


def _rows(applied: Applied, as_text: bool) -> pl.DataFrame:
    data, rows = applied.data, applied.ranking
    member, rule = np.arange(len(rows)) < len(applied.members), np.isin(rows, applied.matches)
    return annotated_rows(data, rows, as_text, score=applied.scores, member=member, rule=rule)


VIEW = View(Applied, _summary, _rows, _fields, lambda applied: applied)
