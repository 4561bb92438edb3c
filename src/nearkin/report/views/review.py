"""The views of a review as it stands, and of a review that was applied to new rows."""

import shlex
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from nearkin.io.names import counted
from nearkin.report.comparison import discriminative_columns
from nearkin.report.plots.scores import by_rank
from nearkin.report.presenter import Question, ReviewPresenter
from nearkin.report.rows import annotated_rows, id_column, ids_field, value_columns
from nearkin.report.summary import Advice, Block, Facts, Grid, GridColumn, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views.explanation import marker_grid, rule_block
from nearkin.report.views.found import label_block, match_label
from nearkin.report.wording import PAGE_ROWS, column_list, decimals, percent, word_list
from nearkin.review.apply import Applied
from nearkin.review.review import Review

_COLUMNS_IN_QUESTION, _COLUMNS_IN_RANKING = 12, 6


def _summary(review: Review, context: RunContext) -> Summary:
    presenter, advice = ReviewPresenter(review), _resuming_advice(review, context)
    facts = [("Answers", presenter.tally())]
    if saved := str(review.path or ""):
        facts.append(("Saved in", saved))
        command = shlex.join(["nearkin", "apply", saved, "NEW_FILE"])
        call = f"nearkin.apply_review({saved!r}, new_rows)"
        advice.append(Advice("Rank another table by what this review learned:", command, call))
    blocks: list[Block] = [Facts(facts)]
    if context.in_notebook and (question := presenter.question()):
        blocks.append(_question_grid(question))
        call = f"review.answer([{question.row}], [True])  # or False"
        advice.insert(0, Advice("Answer for that row with:", call=call))
    if left := presenter.members_left():
        blocks.append(Paragraph(left))
    blocks += [rule_block(review.explanation), marker_grid(review.explanation)]
    blocks.append(label_block(review.data, review.members, review.seeds))
    return Summary(context.title("Review"), presenter.headline(), blocks, advice)


def _question_grid(question: Question) -> Grid:
    lines, note = question.lines[:_COLUMNS_IN_QUESTION], " ".join(question.notes)
    columns: list[GridColumn] = [
        ("column", [line.column for line in lines]),
        ("this row", [line.value.unfolded() for line in lines]),
        ("seed", [line.seed.unfolded() for line in lines]),
        ("typical", [line.typical for line in lines]),
    ]
    return Grid(f"Is {question.name} a member?", columns, note, total=len(question.lines))


def _resuming_advice(review: Review, context: RunContext) -> list[Advice]:
    resume = partial(context.command, "review", "save")
    if not review.exhausted:
        return [Advice("There may be more to find. Resume with:", resume(), "review.propose()")]
    text = "If you know of another member, go on from it:"
    advice = [Advice(text, resume(add_seed="ROW"), "review.add_seeds(rows)")]
    if len(review.skipped):
        advice.append(Advice("Revisit the skipped rows:", resume(ask="skipped"), "review.skipped"))
    text = "For a bound on the members left, answer a random sample:"
    return [*advice, Advice(text, resume(ask="random"), "review.sample(100)")]


def _fields(review: Review, _: RunContext) -> dict[str, Any]:
    rows = {"members": review.members, "confirmed": review.confirmed, "seeds": review.seeds}
    return rows | {
        "answers": review.answers,
        "exhausted": review.exhausted,
        "bound": review.bound,
        "explanation": review.explanation,
        "label": match_label(review.data, review.members, review.seeds),
        "path": review.path,
        **ids_field(review.data, **rows),
    }


def _rows(review: Review, as_text: bool) -> pl.DataFrame:
    rows, found_by = review.members, ReviewPresenter(review).found_by()
    return annotated_rows(review.data, rows, as_text, found_by=found_by, score=review.scores[rows])


def _applied_summary(applied: Applied, context: RunContext) -> Summary:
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
    blocks = [_drift_warning(applied), _rule_fit(applied), _best_rows(applied, context.shown), plot]
    return Summary(context.title("Applied review"), headline, blocks, notices=applied.notices)


def _best_rows(applied: Applied, shown: int) -> Grid:
    """List the best of the new rows, on the columns that set the review's members apart."""
    data, training, is_yes = applied.data, applied.training, applied.training.is_yes
    best = applied.ranking[: max(shown, min(len(applied.members), PAGE_ROWS))]
    order = discriminative_columns(training.columns, training.answered[is_yes], training.sample)
    order = [place for place in order if place < len(data.columns)]  # The rest are components.
    values = (
        value_columns(data, order[:_COLUMNS_IN_RANKING], data.rows_at(best)) if len(best) else []
    )
    columns = [
        id_column(data, best),
        ("score", decimals(applied.scores[: len(best)], ".2f")),
        ("rule", np.where(np.isin(best, applied.matches), "yes", "no").tolist()),
    ]
    note = (
        f"Learned from {counted(int(is_yes.sum()), 'confirmed row')} and "
        f"{int((~is_yes).sum()):,} rejected. A row that scores over 0.5 is a member."
    )
    return Grid("Best rows", columns + values, note, shown, optional_columns=len(values) - 1)


def _drift_warning(applied: Applied) -> Paragraph | None:
    shares = word_list([f"{percent(share)} in {name}" for name, share in applied.drifted.items()])
    text = (
        f"Of these rows, {shares} lie outside what the review saw, and its answer rests on "
        "that. If the units or the spelling have changed, mend the file. If not, review these "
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


def _applied_fields(applied: Applied, _: RunContext) -> dict[str, Any]:
    rows = {"members": applied.members, "ranking": applied.ranking, "matches": applied.matches}
    return fields_of(applied) | ids_field(applied.data, **rows)


def _applied_rows(applied: Applied, as_text: bool) -> pl.DataFrame:
    data, rows = applied.data, applied.ranking
    member, rule = np.arange(len(rows)) < len(applied.members), np.isin(rows, applied.matches)
    return annotated_rows(data, rows, as_text, score=applied.scores, member=member, rule=rule)


VIEW = View(Review, _summary, _rows, _fields, attrgetter("explanation.sql"))
APPLIED_VIEW = View(Applied, _applied_summary, _applied_rows, _applied_fields, attrgetter("sql"))
