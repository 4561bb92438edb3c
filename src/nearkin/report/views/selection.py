"""The view of a selection, with its check on held-out rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import numpy as np

from nearkin.io.names import counted
from nearkin.report.plots.classes import class_plots
from nearkin.report.plots.scores import by_step
from nearkin.report.rows import chosen_columns
from nearkin.report.summary import Advice, Block, Facts, Grid, GridColumn, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views import check as checks
from nearkin.report.wording import PAGE_ROWS, column_list, numbers, word_list
from nearkin.schema.columns import Name
from nearkin.selection.select import Selection
from nearkin.validation.holdout import Holdout

_STRONG_SHARE, _LEAST_LEAD, _OFTEN = 0.7, 0.02, 0.4  # These are for `_passed_over`.
_CLEAR_GAIN = 0.02


def _summary(result: Selection, context: RunContext) -> Summary:
    """Say which columns were chosen, and how well they predict held-out rows."""
    check = result.check if result.columns and not context.in_notebook else None
    classes = ("Classes", f"{len(result.data.classes.sizes):,}")
    facts = [
        ("Rows", f"{result.data.labelled_rows:,}"),
        ("Target", "continuous") if result.task == "regression" else classes,
        ("Radius", f"{result.radius:.3g}"),
        ("Score", f"{result.score:z.3f} ({result.baseline:z.3f} with no column)"),
    ]
    blocks: list[Block] = [Facts(facts)]
    if result.steps:
        blocks += _steps("Step by step", result, check), _passed_over(result, check)
    if check is not None:
        blocks += checks.check_blocks(check)
    if (without := result.without_giveaways) and without.steps:
        title = f"Without {column_list(result.giveaways, 3)}"
        blocks.append(_steps(title, without, check and without.check))
    blocks += class_plots(result.data, result.columns, _best_two(result))
    headline = _headline(result, check)
    advice = list(_advice(result, context, check)) if result.columns else []
    return Summary(context.title("Selection"), headline, blocks, advice, result.notices)


def _best_two(result: Selection) -> list[Name]:
    """Return the search's first two columns, unless one that was kept clearly gained more."""
    gains = {step.column: step.gain for step in result.steps}
    scores = {name: gains[name] - _CLEAR_GAIN for name in result.kept}
    scores |= {name: max(gains[name], 0) for name in result.columns[len(result.kept) :][:2]}
    best = sorted(scores, key=lambda name: -scores[name])[:2]
    return [name for name in gains if name in best]


def _headline(result: Selection, check: Holdout | None) -> str:
    if not result.columns:
        return "No column helps to predict the label."
    some = f"{len(result.columns):,} of {counted(len(result.data.columns), 'column')}"
    headline = f"Chose {some}: {column_list(result.columns, 5)}."
    if check is not None:
        headline += f" Columns chosen this way predict {checks.performance(check)}."
        headline += checks.instability(check, _mean_frequency(result, check))
    if without := result.without_giveaways:
        seem = "seems" if len(result.giveaways) == 1 else "seem"
        rest = f"the choice is {column_list(without.columns, 5) or 'empty'}"
        if check is not None:
            rest += f", and predicts {checks.how_well(without.check)}"
        leaking = column_list(result.giveaways, 3)
        headline += f" But {leaking} {seem} to hold the answer; without that, {rest}."
    return headline


def _mean_frequency(result: Selection, check: Holdout) -> float:
    """Return how often resamples chose the chosen columns, as a mean weighted by their gains."""
    steps = [step for step in result.steps if step.column not in result.kept]
    weights = [max(step.gain, 1e-9) for step in steps]
    shares = [check.frequencies[step.column] for step in steps]
    return float(np.average(shares, weights=weights)) if steps else 1.0


def _steps(title: str, result: Selection, check: Holdout | None) -> Grid:
    names, scores = [s.column for s in result.steps], [s.score for s in result.steps]
    columns = [
        ("step", numbers(range(1, len(names) + 1))),
        ("column", [f"{name} (kept)" if name in result.kept else str(name) for name in names]),
        ("gain", numbers([step.gain for step in result.steps], "+.3f")),
        ("score", numbers(scores, ".3f")),
        *_by_itself(result, check, names),
    ]
    meaning = "the share of a typical row's neighbours' vote that goes to its own class"
    if result.task == "regression":
        meaning = "the R² with which rows' neighbours predict them"
    note = f"The score is {meaning}. Alone is a column's score by itself."
    if check is not None:
        note += " Chosen counts the resamples of the rows that chose it too."
    if any(step.stand_ins for step in result.steps):
        columns.append(("stand-ins", [word_list(step.stand_ins, 3, "or") for step in result.steps]))
        note += " A stand-in would do about as well in the column's place."
    plot = Plot("", lambda: [by_step(result.columns, scores, "score")])
    return Grid(title, columns, note, beside=plot)


def _passed_over(result: Selection, check: Holdout | None) -> Grid | None:
    """List the columns that were not chosen, although they are strong or resamples chose them.

    A column is strong if its lead over the baseline is a good share of the best column's lead.
    """
    best_lead = max(result.alone.values()) - result.baseline
    strong = result.baseline + max(_STRONG_SHARE * best_lead, _LEAST_LEAD)
    often = check.frequencies if check else {}
    others = {name: score for name, score in result.alone.items() if name not in result.columns}
    names = [name for name in others if others[name] >= strong or often.get(name, 0) >= _OFTEN]
    if not names:
        return None
    shown = names[:1] + sorted(names[1:], key=lambda name: -often.get(name, 0))[: PAGE_ROWS - 1]
    columns = [("column", list(map(str, shown))), *_by_itself(result, check, shown)]
    return Grid("Strong, but not chosen", columns, terminal_rows=5, total=len(names))


def _by_itself(result: Selection, check: Holdout | None, names: list[Name]) -> list[GridColumn]:
    """Return each column's score by itself and, after a check, how many resamples chose it."""
    alone = ("alone", numbers([result.alone[name] for name in names], ".3f"))
    return [alone, checks.times_chosen(check, names)] if check else [alone]


def _advice(result: Selection, context: RunContext, check: Holdout | None) -> Iterator[Advice]:
    again = partial(context.again, "select")
    if leaking := result.giveaways:
        ignored = [*cast(list[str], context.shared_options.get("ignore", [])), *leaking]
        text = "If a new row would not have that yet, leave it out:"
        yield Advice(text, again(ignore=ignored), f"nearkin.select(X, y, ignore={leaking!r})")
    elif check is None:
        text = "The search has flattered its own score. Test the choice on unseen rows:"
        yield Advice(text, call="nearkin.check_selection(X, y)")
    elif check.is_clearly_behind:
        command = again(n_columns=min(2 * len(result.columns), len(result.data.columns)))
        yield Advice("All columns together did clearly better. Try more of them:", command)
    elif check.beats_chance:
        yield Advice("Write the table with only these columns:", again(output="selected.csv"))


def _fields(result: Selection, context: RunContext) -> dict[str, Any]:
    without = result.without_giveaways and _fields(result.without_giveaways, context)
    check = result.check if result.columns else None
    return fields_of(result) | {"check": check, "without_giveaways": without}


VIEW = View(Selection, _summary, chosen_columns, _fields)
