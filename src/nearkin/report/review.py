"""The views of a review as it stands, and of a review applied to new rows."""

import shlex
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.report.comparison import telling_columns
from nearkin.report.dialogue import Dialogue
from nearkin.report.explanation import rule_block
from nearkin.report.found import label_block, match_label
from nearkin.report.json import fields_of
from nearkin.report.rows import RowNames, beside_rows, ids_field
from nearkin.report.summary import Advice, Block, Facts, Grid, Paragraph, Summary
from nearkin.report.view import Origin, View
from nearkin.report.wording import clipped, decimal_cell, value_cell
from nearkin.review.apply import Applied
from nearkin.review.review import Review
from nearkin.tables.names import counted


def summarise_review(review: Review, origin: Origin) -> Summary:
    """Return where a review stands."""
    dialogue, saved = Dialogue(review, origin), str(review.path or "")
    facts = Facts([("Answers", dialogue.tally()), *[("Saved in", saved)] * bool(saved)])
    applying = shlex.join(["nearkin", "apply", saved, "NEW_FILE"])
    call = f"nearkin.apply_review({saved!r}, new_rows)"
    advice = [Advice("Rank another table by what this review learned:", applying, call)] * bool(
        saved
    )
    blocks: list[Block] = [facts, rule_block(dialogue.explanation())]
    if match := match_label(review.data, review.members, review.seeds):
        blocks.append(label_block(match))
    if not review.exhausted:
        resuming = origin.command("review", "save"), "review.propose()"
        advice.insert(0, Advice("There may be more to find. Resume with:", *resuming))
    else:
        advice[:0] = _next_steps(review, origin)
    if finding := dialogue.finding():
        blocks.insert(1, Paragraph(finding))
    return Summary(origin.title("Review"), dialogue.headline(), blocks, advice)


def _next_steps(review: Review, origin: Origin) -> list[Advice]:
    resuming = partial(origin.command, "review", "save")
    seeding = resuming(add_seed="ROW"), "review.add_seeds(rows)"
    skips = Advice("Revisit the skipped rows:", resuming(ask="skipped"), "review.skipped")
    sampling = resuming(ask="random"), "review.sample(100)"
    return [
        Advice("If you know of another member, go on from it:", *seeding),
        *[skips] * bool(len(review.skipped)),
        Advice("For a bound on the members left, answer a random sample:", *sampling),
    ]


def summarise_applied(applied: Applied, origin: Origin) -> Summary:
    """Return the best of the new rows, with the columns that told the review's members apart."""
    evidence, values = applied.evidence, applied.data.features.values
    columns, best = applied.data.columns, applied.ranking[: origin.shown]
    names = RowNames(applied.data, best)
    telling = telling_columns(
        evidence.columns, evidence.answered[evidence.is_yes], evidence.sample
    )[:6]
    rows = [
        [names.cell(row), decimal_cell(score, ".2f")]
        + [value_cell(columns[place], values[row, place]) for place in telling]
        for row, score in zip(best, applied.scores, strict=False)
    ]
    header = [names.heading, "score", *(clipped(str(columns[p].name), 40) for p in telling)]
    note = (
        f"Learned from {counted(int(evidence.is_yes.sum()), 'confirmed row')} and "
        f"{int((~evidence.is_yes).sum()):,} rejected. A row that scores over 0.5 is a member."
    )
    count = len(applied.members)
    verb = "looks" if count == 1 else "look"
    return Summary(
        origin.title("Applied review"),
        f"{count:,} of {counted(len(values), 'row')} {verb} like the review's members.",
        [Grid("Best rows", header, rows, note, spare_columns=len(telling))],
        notices=applied.notices,
    )


def _fields(review: Review, origin: Origin) -> dict[str, Any]:
    rows = {"members": review.members, "confirmed": review.confirmed, "seeds": review.seeds}
    return rows | {
        "answers": review.answers,
        "exhausted": review.exhausted,
        "bound": review.bound,
        "explanation": Dialogue(review, origin).explanation(),
        "label": match_label(review.data, review.members, review.seeds),
        "path": review.path,
        **ids_field(review.data, **rows),
    }


def _rows(review: Review, as_text: bool) -> pl.DataFrame:
    rows = review.members
    grounds = Dialogue(review, Origin()).grounds(rows)
    return beside_rows(review.data, rows, as_text, found_by=grounds, score=review.scores[rows])


def _applied_fields(applied: Applied, _: Origin) -> dict[str, Any]:
    ids = ids_field(applied.data, members=applied.members, ranking=applied.ranking)
    return fields_of(applied) | ids


def _applied_rows(applied: Applied, as_text: bool) -> pl.DataFrame:
    member = np.arange(len(applied.ranking)) < len(applied.members)
    return beside_rows(applied.data, applied.ranking, as_text, score=applied.scores, member=member)


VIEW = View(summarise_review, _fields, _rows)
APPLIED_VIEW = View(summarise_applied, _applied_fields, _applied_rows)
