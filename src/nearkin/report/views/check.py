"""The view of a check on held-out rows. The view of a selection ends with the same blocks."""

from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from nearkin.errors import InputError
from nearkin.io.names import counted
from nearkin.report.rows import chosen_columns
from nearkin.report.summary import Block, Grid, GridColumn, Paragraph, Summary
from nearkin.report.view import RunContext, View
from nearkin.report.wording import PAGE_ROWS, column_list, numbers, percent
from nearkin.validation.holdout import Holdout

_STABLE_FREQUENCY = 0.6  # A choice is stable if this share of the resamples repeat it.


def _summary(check: Holdout, context: RunContext) -> Summary:
    subject = "Columns chosen this way predict"
    if check.columns:
        verb = "predicts" if len(check.columns) == 1 else "predict"
        subject = f"{column_list(check.columns, 5)} {verb}"
    headline, blocks = f"{subject} {performance(check)}.", check_blocks(check)
    if chosen := {name: share for name, share in check.frequencies.items() if share}:
        # This is the mean number of other resamples that also chose a resample's column.
        again = sum(s * (s * check.resamples - 1) for s in chosen.values()) / sum(chosen.values())
        headline += instability(check, again / max(check.resamples - 1, 1))
        names = list(chosen)[:PAGE_ROWS]
        columns = [("column", list(map(str, names))), times_chosen(check, names)]
        title = "How often resamples chose a column"
        blocks.append(Grid(title, columns, terminal_rows=10, total=len(chosen)))
    return Summary(context.title("Check"), headline, blocks, notices=check.notices)


def check_blocks(check: Holdout) -> list[Block]:
    """Return the score of the chosen columns, beside those of all columns and of none."""
    sizes, error = [len(columns) for columns in check.fold_columns], check.standard_error
    size = f"{min(sizes)} to {max(sizes)}" if max(sizes) > min(sizes) else sizes[0]
    which = "given" if check.columns else "chosen anew"
    names = [f"{which} ({size})", f"all ({len(check.data.columns):,})", "none (guessing)"]
    scores = numbers([check.accuracy, check.full_accuracy, check.chance], partial(_score, check))
    shown_error = f"{error:.3f}" if check.measure == "R²" else f"{100 * error:.1f} points"
    note, warning = f"{method_note(check)} The standard error is {shown_error}.", None
    if check.columns:
        note += " If these rows had a say in the list, the figure flatters it."
    elif not check.beats_chance:
        text = "This is no better than guessing, so these columns may have been chosen by luck."
        warning = Paragraph(text, "warning")
    columns = [("columns", names), (check.measure, scores)]
    return [Grid(f"On {check.held_out}", columns, note), warning]


def method_note(check: Holdout) -> str:
    """Return sentences on how rows were held out and predicted."""
    folds, rows = len(check.fold_columns), counted(check.rows_sampled, "row")
    source = f"a sample of {rows}" if sample_clause(check) else f"the {rows}"
    held = f"{check.rows_tested:,} of {source} were held out"
    if folds > 1:
        some = "all" if check.rows_tested == check.rows_sampled else f"{check.rows_tested:,}"
        held = f"In cross-validation, {some} of {source} were held out in {folds} turns"
    text = f"{held}, and predicted by the nearest of the others."
    if check.columns:
        return text
    return f"{text} Columns were chosen anew from those alone, so even their number may differ."


def sample_clause(check: Holdout) -> str:
    """Return words that can end a sentence on a score, if that comes from a sample of the rows."""
    sampled, rows = check.rows_sampled, check.data.labelled_rows
    return f", in a sample of {sampled:,} of the {rows:,} rows" if sampled < rows else ""


def how_well(check: Holdout) -> str:
    """Return words that can follow "predict", such as `with an R² of 0.500`."""
    if not check.beats_chance:
        return "no better than guessing"
    score = _score(check, check.accuracy)
    return f"with an R² of {score}" if check.measure == "R²" else f"with {score} balanced accuracy"


def performance(check: Holdout) -> str:
    """Return which rows are predicted and `how_well`, beside the score of all columns."""
    full = _score(check, check.full_accuracy)
    against = f", against {full} for all columns" if check.beats_chance else ""
    return f"{check.held_out} {how_well(check)}{against}{sample_clause(check)}"


def instability(check: Holdout, frequency: float) -> str:
    """Return a warning sentence if resamples repeat the choice with a low `frequency`."""
    if frequency >= _STABLE_FREQUENCY or check.resamples < 2:
        return ""
    shares = list(check.frequencies.values())
    always = f"only {shares.count(1)}" if 1 in shares else "none"
    return (
        f" The choice is unstable: {check.resamples} resamples chose "
        f"{counted(sum(map(bool, shares)), 'different column')}, and {always} every time."
    )


def times_chosen(check: Holdout, names: Iterable[object]) -> GridColumn:
    """Return how many of the resamples chose each of the columns `names`."""
    shares, total = [check.frequencies.get(name, 0) for name in names], check.resamples
    return "chosen", numbers(shares, lambda share: f"{round(share * total)} of {total}")


def _score(check: Holdout, value: float) -> str:
    return f"{value:z.3f}" if check.measure == "R²" else percent(value)


def _rows(check: Holdout, as_text: bool) -> Iterator[pl.DataFrame]:
    if not check.columns:
        raise InputError("A check of the search has no rows of its own. Write the selection.")
    return chosen_columns(check, as_text)


VIEW = View(Holdout, _summary, _rows)
