"""The summary of a selection, and of its check on unseen rows."""

from dataclasses import replace
from typing import Any, cast

from nearkin.report.classes import class_plots
from nearkin.report.json import fields_of
from nearkin.report.plots import curves
from nearkin.report.rows import chosen_columns
from nearkin.report.summary import Advice, Block, Cell, Facts, Grid, Paragraph, Plot, Summary
from nearkin.report.view import Origin, View
from nearkin.report.wording import count_cell, decimal_cell, percent, series, share_cell
from nearkin.selection.check import Holdout
from nearkin.selection.select import Selection
from nearkin.tables.names import counted

_STANDARD_ERRORS = 2


def summarise_selection(result: Selection, origin: Origin) -> Summary:
    """Say which columns were chosen, and how well they predict unseen rows."""
    check = result.check if result.columns and not origin.is_quick else None
    blocks: list[Block] = [
        Facts(
            [
                ("Rows", f"{result.data.labelled_rows:,}"),
                ("Classes", f"{len(result.data.classes.sizes):,}"),
                ("Radius", f"{result.radius:.3g}"),
                ("Score", f"{result.score:.3f} ({result.baseline:.3f} with no column)"),
            ]
        )
    ]
    if result.steps:
        blocks.append(_steps(result))
    if check is not None:
        blocks += _check(check, len(result.data.columns))
    if (without := result.without_giveaways) and without.steps:
        blocks.append(replace(_steps(without), title=f"Without {series(result.giveaways, 3)}"))
    blocks += class_plots(result.data, result.columns)
    return Summary(
        origin.title("Selection"),
        _headline(result, check),
        blocks,
        _advice(result, origin, check),
        result.notices,
    )


def _headline(result: Selection, check: Holdout | None) -> str:
    if not result.columns:
        return "No column helps to predict the class."
    some = f"{len(result.columns):,} of {counted(len(result.data.columns), 'column')}"
    headline = f"Chose {some}: {series(result.columns, 5)}."
    if check is not None:
        against = f", against {percent(check.full_accuracy)} for all" * _beats_guessing(check)
        headline += (
            f" Columns chosen this way predict {check.held_out} {_how_well(check)}{against}."
        )
    if without := result.without_giveaways:
        seem = "seems" if len(result.giveaways) == 1 else "seem"
        rest = f"the choice is {series(without.columns, 5) or 'empty'}"
        rest += "" if check is None else f", and predicts {_how_well(without.check)}"
        headline += (
            f" But {series(result.giveaways, 3)} {seem} to hold the answer; without that, {rest}."
        )
    return headline


def _how_well(check: Holdout) -> str:
    if not _beats_guessing(check):
        return "no better than guessing"
    return f"with {percent(check.accuracy)} balanced accuracy"


def _steps(result: Selection) -> Grid:
    any_stand_ins = any(step.stand_ins for step in result.steps)
    rows: list[list[Cell]] = [
        [
            count_cell(number),
            f"{step.column}{' (kept)' * (step.column in result.kept)}",
            decimal_cell(step.gain, "+.3f"),
            decimal_cell(step.score),
            *[series(step.stand_ins, 3, "or")] * any_stand_ins,
        ]
        for number, step in enumerate(result.steps, 1)
    ]
    scores = [step.score for step in result.steps]
    return Grid(
        "Step by step",
        ["step", "column", "gain", "score", *["stand-ins"] * any_stand_ins],
        rows,
        "The score is the share of a typical row's neighbours' vote that goes to its own class."
        + " A stand-in would do about as well in the column's place." * any_stand_ins,
        beside=Plot("", lambda: [curves.steps(result.columns, scores, "score", None)]),
    )


def _check(check: Holdout, total: int) -> list[Block]:
    fewest, *_, most = sorted(2 * [len(columns) for columns in check.fold_columns])
    rows: list[list[Cell]] = [
        [f"chosen ({fewest}{f' to {most}' * (most > fewest)})", share_cell(check.accuracy)],
        [f"all ({total:,})", share_cell(check.full_accuracy)],
        ["none (guessing)", share_cell(check.chance)],
    ]
    note = (
        f"Columns were chosen anew without the {counted(check.rows_tested, 'row')} tested, each of "
        "which was then predicted by its nearest rows. The standard error is "
        f"{100 * check.standard_error:.1f} points."
    )
    blocks: list[Block] = [
        Grid(f"On {check.held_out}", ["columns", "balanced accuracy"], rows, note)
    ]
    if not _beats_guessing(check):
        warning = "This is no better than guessing, so these columns may have been chosen by luck."
        blocks.append(Paragraph(warning, "warning"))
    return blocks


def _beats_guessing(check: Holdout) -> bool:
    return check.accuracy - check.chance > _STANDARD_ERRORS * check.standard_error


def _advice(result: Selection, origin: Origin, check: Holdout | None) -> list[Advice]:
    if not result.columns:
        return []
    if result.giveaways:
        ignored = [*cast(list[str], origin.reading.get("ignore", [])), *result.giveaways]
        command = origin.command("select", *origin.settings, ignore=ignored)
        text = "If a new row would not have that yet, leave it out:"
        return [Advice(text, command, f"nearkin.select(X, y, ignore={result.giveaways!r})")]
    if check is None:
        text = "The search has flattered its own score. Test the choice on unseen rows:"
        return [Advice(text, call="nearkin.check_selection(X, y)")]
    if check.full_accuracy - check.accuracy > _STANDARD_ERRORS * check.standard_error:
        more = min(2 * len(result.columns), len(result.data.columns))
        command = origin.command("select", *origin.settings, n_columns=more)
        return [Advice("All columns together did clearly better. Try more of them:", command)]
    command = origin.command("select", *origin.settings, output="selected.csv")
    return [Advice("Write the table with only these columns:", command)] * _beats_guessing(check)


def _fields(result: Selection, origin: Origin) -> dict[str, Any]:
    without = result.without_giveaways and _fields(result.without_giveaways, origin)
    check = result.check if result.columns else None
    return fields_of(result) | {"check": check, "without_giveaways": without}


VIEW = View(summarise_selection, _fields, chosen_columns)
