"""The view of a review as it stands."""

import shlex
from typing import Any

import polars as pl

from nearkin.io.names import counted
from nearkin.report.presenter import Question, ReviewPresenter
from nearkin.report.rows import annotated_rows, ids_field
from nearkin.report.summary import Advice, Block, Facts, Grid, GridColumn, Paragraph, Summary
from nearkin.report.view import RunContext, View
from nearkin.report.views.explanation import marker_grid, rule_block
from nearkin.report.views.found import label_block, match_label
from nearkin.review.review import Review

_COLUMNS_IN_QUESTION = 12


def _summary(review: Review, context: RunContext) -> Summary:
    presenter = ReviewPresenter(review)
    resume = Advice("There may be more to find. Resume with:", _resume(context), "review.propose()")
    advice = ways_to_go_on(review, context) if review.exhausted else [resume]
    facts = [("Answers", presenter.tally())]
    if saved := str(review.path or ""):
        facts.append(("Saved in", saved))
        model = str(context.job_options.get("model", saved))
        command = shlex.join(["nearkin", "apply", model, "NEW_FILE"])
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


def ways_to_go_on(review: Review, context: RunContext) -> list[Advice]:
    """Return what can be done after a stop."""
    text = "If you know of another member, go on from it:"
    advice = [Advice(text, _resume(context, add_seed="ROW"), "review.add_seeds(rows)")]
    if len(review.skipped):
        text = "Revisit the skipped rows:"
        advice.append(Advice(text, _resume(context, ask="skipped"), "review.skipped"))
    if count := review.rows_to_sample:
        text = f"For a bound on the members left, answer {counted(count, 'random row')}:"
        advice.append(Advice(text, _resume(context, ask="random"), f"review.sample({count})"))
    return advice


def _resume(context: RunContext, **options: object) -> str:
    carried = context.job_options
    browse = {"open": carried["browse"]} if "browse" in carried else {}
    return context.command("review", "save", "model", "web", "port", **browse, **options)


def _fields(review: Review, _: RunContext) -> dict[str, Any]:
    rows = "members", "confirmed", "seeds"
    names = *rows, "answers", "exhausted", "bound", "explanation"
    fields = {name: getattr(review, name) for name in names}
    label = match_label(review.data, review.members, review.seeds)
    return fields | {"label": label, "path": review.path} | ids_field(review.data, review, *rows)


def _rows(review: Review, as_text: bool) -> pl.DataFrame:
    rows, found_by = review.members, ReviewPresenter(review).found_by()
    return annotated_rows(review.data, rows, as_text, found_by=found_by, score=review.scores[rows])


VIEW = View(Review, _summary, _rows, _fields, lambda review: review.explanation)
