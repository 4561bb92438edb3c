"""The view of reducts by several criteria and radii."""

import polars as pl

from nearkin.io.names import counted
from nearkin.report.plots.scores import reducts_by_radius
from nearkin.report.summary import Advice, Block, Grid, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View
from nearkin.report.views.check import method_note, sample_clause
from nearkin.report.wording import numbers, percent, word_list
from nearkin.rough.radius_study import RadiusLine, RadiusStudy
from nearkin.validation.holdout import STANDARD_ERRORS


def summarise_study(study: RadiusStudy, context: RunContext) -> Summary:
    """Say which reduct has the fewest columns, of those that predict about as well as any."""
    table, blocks, advice = _rows(study), list[Block](), []
    headline = f"No reduct predicts {study.held_out} better than guessing."
    if line := _smallest_good_reduct(study):
        how = f" ({line.criterion})" if table["criterion"].n_unique() > 1 else ""
        headline = (
            f"A reduct at radius {line.radius:g}{how} predicts {study.held_out} with "
            f"{percent(line.accuracy)} balanced accuracy, against {percent(study.full_accuracy)} "
            f"for all columns{sample_clause(study.checks[0])}. Of the reducts that do about as "
            f"well as any, it is the smallest: {counted(len(line.columns), 'column')}."
        )
        blocks.append(Paragraph(word_list(line.columns, len(line.columns)), title="That reduct"))
        named = {"criterion": line.criterion} if "criterion" in context.job_options else {}
        command = context.again("reduct", radius=line.radius, **named)
        call = f"study.reducts[{study.lines.index(line)}]"
        advice = [Advice("See that reduct step by step:", command, call)]
    blocks += [
        _side_by_side(study, table),
        Plot("Against the radius", lambda: [reducts_by_radius(table, study.full_accuracy)]),
        _each_reduct(study, table),
    ]
    return Summary(context.title("Reducts"), headline, blocks, advice, study.notices)


def _side_by_side(study: RadiusStudy, table: pl.DataFrame) -> Grid:
    """Return the radii down and the criteria across, as papers do."""
    columns = [("radius", numbers(table["radius"].unique().sort(), "g"))]
    for lines in table.partition_by("criterion"):
        columns.append((f"{lines['criterion'][0]}: columns", numbers(lines["n_columns"])))
        columns.append(("accuracy", numbers(lines["accuracy"], percent)))
    note = (
        f"{method_note(study.checks[0])} Accuracies are balanced. All {len(study.data.columns):,} "
        f"columns reach {percent(study.full_accuracy)}, and guessing {percent(study.guessing)}. "
        f"Standard errors are up to {100 * max(table['standard_error']):.1f} points."
    )
    return Grid("Size and accuracy", columns, note)


def _each_reduct(study: RadiusStudy, table: pl.DataFrame) -> Grid:
    columns = [
        ("criterion", table["criterion"].to_list()),
        ("radius", numbers(table["radius"], "g")),
        ("value", numbers(table["dependency"], ".4f")),
        ("chance", numbers(table["chance"], ".4f")),
        ("reduct", [names or "none" for names in table["columns"]]),
    ]
    meanings = dict.fromkeys(each.problem.settings.scoring.meaning for each in study.reducts)
    return Grid("Each reduct", columns, f"{' '.join(meanings)} Chance is that on shuffled labels.")


def _smallest_good_reduct(study: RadiusStudy) -> RadiusLine | None:
    """Apply the one-standard-error rule: take the fewest columns that score that near the best.

    The best was picked from several, so it must beat guessing by an extra standard error.
    """
    best = max(study.lines, key=lambda line: line.accuracy)
    if best.accuracy - study.guessing <= (STANDARD_ERRORS + 1) * best.standard_error:
        return None
    near = [line for line in study.lines if line.accuracy >= best.accuracy - best.standard_error]
    return min(near, key=lambda line: (not line.columns, len(line.columns), -line.accuracy))


def _rows(study: RadiusStudy, as_text: bool = False) -> pl.DataFrame:
    table = {name: [getattr(line, name) for line in study.lines] for name in RadiusLine._fields}
    criteria, lists = table.pop("criterion"), table["columns"]
    table["columns"] = [", ".join(map(str, names)) for names in lists]
    return pl.DataFrame(table | {"n_columns": list(map(len, lists)), "criterion": criteria})


VIEW = View(RadiusStudy, summarise_study, _rows)
