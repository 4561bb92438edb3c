"""The view of a reduct."""

from itertools import combinations
from typing import Any

from nearkin.io.names import counted
from nearkin.report.plots.scores import by_step
from nearkin.report.rows import chosen_columns
from nearkin.report.summary import Advice, Block, Facts, Grid, GridColumn, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views import check as checks
from nearkin.report.views.classes import class_plots
from nearkin.report.wording import column_list, decimals, integers, percent, word_list
from nearkin.rough.reduct import Reduct, why_empty
from nearkin.rough.search import quick_score
from nearkin.schema.columns import Name
from nearkin.validation.holdout import Holdout

_SMALL_GAIN = 0.01
_NEAR_CHANCE = 0.05  # of the dependency; a note follows if shuffled labels come so near it
_MOST_SCORED, _MOST_PAIRED = 24, 4  # columns, in the search for the best two


def summarise_reduct(result: Reduct, context: RunContext) -> Summary:
    """Say how well such a reduct predicts held-out rows, and which columns this one has."""
    reasons, title = why_empty(result), result.problem.settings.scoring.title
    check = None if reasons or context.in_notebook else result.check
    facts = [
        ("Rows", f"{result.labelled_rows:,}"),
        ("Radius", f"{result.radius:g} ({result.metric})"),
        (title.capitalize(), f"{result.dependency:z.4f}"),
        ("With all columns", f"{result.full_dependency:z.4f}"),
    ]
    if result.precision < 1:
        facts.insert(2, ("Precision", f"{result.precision:g}"))
    if not reasons:
        facts.append(("On shuffled labels", f"{result.chance:z.4f}"))
    if context.job_options.get("core"):
        facts.append(
            ("Core (in every reduct)", word_list(result.core, len(result.core)) or "empty")
        )
    blocks: list[Block] = [Facts(facts), *(checks.check_blocks(check) if check else [])]
    blocks.append(None if reasons else _chance_note(result, title))
    if result.steps:
        blocks += [_steps(result), *class_plots(result.data, result.columns, _best_two(result))]
    headline = " ".join(reasons) or _headline(result, check, title)
    advice = [] if len(result.data.classes.sizes) == 1 else _advice(result, context, check)
    notices = dict.fromkeys(result.notices + (check.notices if check else ()))
    return Summary(
        context.title("Reduct"), headline, blocks, advice, [n for n in notices if n not in reasons]
    )


def _headline(result: Reduct, check: Holdout | None, title: str) -> str:
    chosen, total = len(result.columns), len(result.data.columns)
    some = f"{chosen:,} of {counted(total, 'column')}"
    ending = "s" if chosen == 1 else ""
    if result.full_dependency - result.dependency > 1e-9:
        claim = f"{some} come{ending} near the value that all of them reach"
        if result.full_dependency > 0:
            share = percent(result.dependency / result.full_dependency)
            claim = f"{some} keep{ending} {share} of the {title} that all of them reach"
    elif chosen == total:
        claim = "The reduct keeps every column"
    else:
        claim = f"{some} separate{ending} the classes as well as all of them do"
    lead = f"A reduct found this way predicts {checks.performance(check)}. " if check else ""
    return f"{lead}{claim}: {column_list(result.columns, 5)}."


def _chance_note(result: Reduct, title: str) -> Paragraph | None:
    if result.dependency - result.chance > _NEAR_CHANCE * (abs(result.dependency) or 1):
        return None
    return Paragraph(
        f"At this radius these columns reach about the same {title} on shuffled labels, so that "
        "figure says little. The accuracy on held-out rows says whether they predict the class."
    )


def _best_two(result: Reduct) -> list[Name]:
    """Return the pair that predicts best, of the first two columns and the best by themselves."""
    if len(result.columns) <= 2 or not (score := quick_score(result.problem)):
        return result.columns[:2]
    places = list(map(result.data.names.index, result.columns[:_MOST_SCORED]))
    strong = sorted(places, key=lambda place: -score([place]))[:_MOST_PAIRED]
    pairs = combinations([a for a in places if a in strong or a in places[:2]], 2)
    return [result.data.names[place] for place in max(pairs, key=score)]


def _steps(result: Reduct) -> Grid:
    names, gains, scores = zip(*result.steps, strict=True)
    title, meaning, *_ = result.problem.settings.scoring
    columns: list[GridColumn] = [
        ("step", integers(range(1, len(names) + 1))),
        ("column", list(map(str, names))),
        ("significance", decimals(gains, "+.4f")),
        (title, decimals(scores, ".4f")),
    ]
    remarks = dict.fromkeys(result.dropped, "dropped again")
    remarks |= {result.data.names[position]: "kept on request" for position in result.data.kept}
    if remarks:
        columns.append(("remark", [remarks.get(name, "") for name in names]))
    note = f"{meaning} A column's significance is how much it added to that."
    if result.dropped:
        note += " Later columns made the dropped ones needless."
    goal = result.full_dependency
    plot = Plot("", lambda: [by_step(names, scores, title, goal, result.dropped)])
    return Grid("Step by step", columns, note, beside=plot)


def _advice(result: Reduct, context: RunContext, check: Holdout | None) -> list[Advice]:
    advice, radius, is_dependency = [], result.radius, result.criterion == "dependency"
    criterion = "" if is_dependency else f", criterion={result.criterion!r}"

    def try_again(text: str, option: str, value: float) -> None:
        value = float(f"{value:.2g}")
        command = context.command("reduct", *context.job_options, **{option: value})
        advice.append(Advice(text, command, f"nearkin.reduct(X, y, {option}={value}{criterion})"))

    if radius and (not result.full_dependency if is_dependency else not result.columns):
        try_again("Try a smaller radius:", "radius", radius / 4)
    elif check and check.is_clearly_behind and not checks.sample_clause(check):
        try_again(
            "All columns did clearly better. A larger radius keeps more:",
            "radius",
            2 * radius or 0.1,
        )
    elif not result.tolerance and _ends_in_small_gains(result):
        try_again("The last columns serve very few rows. To stop at 99%:", "tolerance", _SMALL_GAIN)
    if context.in_notebook:
        advice.append(Advice("Test such a reduct on unseen rows:", call="found.check"))
    if is_dependency and result.full_dependency < 1:
        command = context.command("conflicts", "metric", "scale", "precision", radius=radius)
        precision = f", precision={result.precision}" if result.precision < 1 else ""
        call = f"nearkin.positive_region(X, y, {radius}, {result.metric!r}{precision})"
        advice.append(Advice("See the rows that even all columns cannot separate:", command, call))
    text = "A reduct separates these rows. For columns that predict new ones:"
    return [*advice, Advice(text, context.command("select"), "nearkin.select(X, y)")]


def _ends_in_small_gains(result: Reduct) -> bool:
    enough = (1 - _SMALL_GAIN) * result.full_dependency
    return len(result.steps) > 2 and result.steps[-3].dependency >= enough > 0


def _fields(result: Reduct, context: RunContext) -> dict[str, Any]:
    core = ["core"] if context.job_options.get("core") else []
    return fields_of(result, "chance", "beats_chance", "check", *core)


VIEW = View(Reduct, summarise_reduct, chosen_columns, _fields)
