"""The view of a review's model that was applied to new rows."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.arrays import Rows
from nearkin.io.names import counted
from nearkin.report.plots.scores import by_rank
from nearkin.report.rows import annotated_rows, id_column, ids_field, value_columns
from nearkin.report.summary import Block, Grid, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.wording import PAGE_ROWS, column_list, decimals, percent, word_list
from nearkin.review.apply import Applied

_COLUMNS_SHOWN = 6


def _summary(applied: Applied, context: RunContext) -> Summary:
    count, rows = len(applied.members), counted(applied.data.height, "row")
    verb = "looks" if count == 1 else "look"
    headline = f"{count:,} of {rows} {verb} like the review's members."
    if applied.drifted:
        headline = (
            f"The review cannot tell which of the {rows} are like its members: they have drifted "
            f"in {column_list(list(applied.drifted))}."
        )
        if count:
            headline += f" {count:,} {verb} like them, but that may be wrong either way."
    plot = Plot("Score by rank", lambda: [by_rank(applied.scores[: max(3 * count, 1000)], count)])
    blocks: list[Block] = [
        _drift_warning(applied),
        _rule_fit(applied),
        _best_rows(applied, context.shown),
    ]
    blocks += [_disputed_rows(applied, context.shown), plot]
    return Summary(context.title("Applied review"), headline, blocks, notices=applied.notices)


def _row_grid(applied: Applied, title: str, rows: Rows, note: str, shown: int) -> Grid:
    """List some of the new rows, on the columns that the answer rests on most."""
    data, model = applied.data, applied.model
    columns = model.schema.extended_columns
    by_importance = sorted(model.importances, key=model.importances.__getitem__, reverse=True)
    names = [*model.rule.names, *(columns[place].name for place in by_importance), *data.names]
    places = {name: place for place, name in enumerate(data.names)}
    order = [places[name] for name in dict.fromkeys(names) if name in places]
    values = value_columns(data, order[:_COLUMNS_SHOWN], data.rows_at(rows)) if len(rows) else []
    scores = np.empty(len(applied.scores))
    scores[applied.ranking] = applied.scores
    leading = [
        id_column(data, rows),
        ("score", decimals(scores[rows], ".2f")),
        ("rule", np.where(np.isin(rows, applied.matches), "yes", "no").tolist()),
    ]
    return Grid(title, leading + values, note, shown, optional_columns=len(values) - 1)


def _best_rows(applied: Applied, shown: int) -> Grid:
    best = applied.ranking[: max(shown, min(len(applied.members), PAGE_ROWS))]
    note = (
        f"Learned from {counted(applied.model.confirmed, 'confirmed row')} and "
        f"{applied.model.rejected:,} rejected. A row that scores over 0.5 is a member."
    )
    return _row_grid(applied, "Best rows", best, note, shown)


def _disputed_rows(applied: Applied, shown: int) -> Grid | None:
    if not len(rows := applied.disputed):
        return None
    title, note = "Where the rule and the model disagree", "These are worth a look by hand."
    grid = _row_grid(applied, title, rows[: max(shown, PAGE_ROWS)], note, shown)
    return grid._replace(total=len(rows))


def _drift_warning(applied: Applied) -> Paragraph | None:
    shares = word_list([f"{percent(share)} in {name}" for name, share in applied.drifted.items()])
    text = (
        f"Of the values, {shares} have moved from where the review saw them, and its answer rests "
        "on that. If the units or the spelling have changed, mend the file. If not, review these "
        "rows, or review the earlier ones again without that column."
    )
    return Paragraph(text, "warning") if applied.drifted else None


def _rule_fit(applied: Applied) -> Paragraph:
    both = len(np.intersect1d(applied.matches, applied.members))
    note = (
        f"It holds for {counted(len(applied.matches), 'row')}, of which {both:,} score over 0.5. "
        f"It misses {len(applied.members) - both:,} that do."
    )
    if not len(applied.matches) + len(applied.members):
        note = "It holds for no row."
    return Paragraph(applied.rule, "rule", "The review's rule", note)


def _fields(applied: Applied, _: RunContext) -> dict[str, Any]:
    rows = {"members": applied.members, "ranking": applied.ranking, "matches": applied.matches}
    rows["disputed"] = applied.disputed
    return fields_of(applied) | ids_field(applied.data, **rows)


def _rows(applied: Applied, as_text: bool) -> pl.DataFrame:
    data, rows = applied.data, applied.ranking
    member, rule = np.arange(len(rows)) < len(applied.members), np.isin(rows, applied.matches)
    return annotated_rows(data, rows, as_text, score=applied.scores, member=member, rule=rule)


VIEW = View(Applied, _summary, _rows, _fields, lambda applied: applied)
