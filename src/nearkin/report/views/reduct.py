"""The view of a reduct."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from nearkin.io.names import counted
from nearkin.report.plots.classes import class_plots
from nearkin.report.plots.scores import by_step
from nearkin.report.rows import chosen_columns
from nearkin.report.summary import Advice, Block, Facts, Grid, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views import check as checks
from nearkin.report.wording import column_list, numbers, percent, word_list
from nearkin.rough.reduct import Reduct, why_empty
from nearkin.rough.search import quick_score
from nearkin.schema.columns import Name
from nearkin.validation.holdout import Holdout

_SMALL_GAIN = 0.01
_NEAR_CHANCE = 0.05  # of the dependency; a note follows if shuffled labels come so near it
_MOST_SCORED, _MOST_PAIRED = 24, 4  # columns, in the search for the best two


def _summary(result: Reduct, context: RunContext) -> Summary:
    """Say how well such a reduct predicts held-out rows, and which columns this one has."""
    reasons, title = why_empty(result), result.problem.settings.scoring.title
    check = None if reasons or context.in_notebook else result.check
    facts = [
        ("Rows", f"{result.labelled_rows:,}"),
        ("Radius", f"{result.radius:g} ({result.metric})"),
        ("Precision", f"{result.precision:g}" if result.precision < 1 else ""),
        (title.capitalize(), f"{result.dependency:z.4f}"),
        ("With all columns", f"{result.full_dependency:z.4f}"),
        ("On shuffled labels", "" if reasons else f"{result.chance:z.4f}"),
    ]
    if context.job_options.get("core"):
        core = word_list(result.core, len(result.core))
        facts.append(("Core (in every reduct)", core or "empty"))
    blocks: list[Block] = [Facts(facts), *(checks.check_blocks(check) if check else [])]
    blocks.append(None if reasons else _chance_note(result, title))
    if result.steps:
        blocks += [_steps(result), *class_plots(result.data, result.columns, _best_two(result))]
    headline = " ".join(reasons) or _headline(result, check, title)
    advice = list(_advice(result, context, check)) if len(result.data.classes.sizes) > 1 else []
    notices = dict.fromkeys(result.notices + (check.notices if check else ()))
    unsaid = [notice for notice in notices if notice not in reasons]
    return Summary(context.title("Reduct"), headline, blocks, advice, unsaid)


def _headline(result: Reduct, check: Holdout | None, title: str) -> str:
    chosen, total, goal = len(result.columns), len(result.data.columns), result.full_dependency
    some, ending = f"{chosen:,} of {counted(total, 'column')}", "s" if chosen == 1 else ""
    if goal - result.dependency > 1e-9:
        claim = f"{some} come{ending} near the value that all of them reach"
        if goal > 0:
            share = percent(result.dependency / goal)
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
    columns = [
        ("step", numbers(range(1, len(names) + 1))),
        ("column", list(map(str, names))),
        ("significance", numbers(gains, "+.4f")),
        (title, numbers(scores, ".4f")),
    ]
    remarks = dict.fromkeys(result.dropped, "dropped again")
    remarks |= {result.data.names[position]: "kept on request" for position in result.data.kept}
    if remarks:
        columns.append(("remark", [remarks.get(name, "") for name in names]))
    note = f"{meaning} A column's significance is how much it added to that."
    if result.dropped:
        note += " Later columns made the dropped ones needless."
    plot = Plot("", lambda: [by_step(names, scores, title, result.full_dependency, result.dropped)])
    return Grid("Step by step", columns, note, beside=plot)


def _advice(result: Reduct, context: RunContext, check: Holdout | None) -> Iterator[Advice]:
    radius, goal, steps = result.radius, result.full_dependency, result.steps
    is_dependency = result.criterion == "dependency"

    def retry(text: str, option: str, value: float) -> Advice:
        value = float(f"{value:.2g}")
        criterion = "" if is_dependency else f", criterion={result.criterion!r}"
        call = f"nearkin.reduct(X, y, {option}={value}{criterion})"
        return Advice(text, context.again("reduct", **{option: value}), call)

    ends_in_small_gains = len(steps) > 2 and steps[-3].dependency >= (1 - _SMALL_GAIN) * goal > 0
    if radius and not (goal if is_dependency else result.columns):
        yield retry("Try a smaller radius:", "radius", radius / 4)
    elif check and check.is_clearly_behind and not checks.sample_clause(check):
        larger = 2 * radius or 0.1
        yield retry("All columns did clearly better. A larger radius keeps more:", "radius", larger)
    elif ends_in_small_gains and not result.tolerance:
        text = "The last columns serve very few rows. To stop at 99%:"
        yield retry(text, "tolerance", _SMALL_GAIN)
    if context.in_notebook:
        yield Advice("Test such a reduct on unseen rows:", call="found.check")
    if is_dependency and goal < 1:
        command = context.command("conflicts", "metric", "scale", "precision", radius=radius)
        precision = f", precision={result.precision}" if result.precision < 1 else ""
        call = f"nearkin.positive_region(X, y, {radius}, {result.metric!r}{precision})"
        yield Advice("See the rows that even all columns cannot separate:", command, call)
    text = "A reduct separates these rows. For columns that predict new ones:"
    yield Advice(text, context.command("select"), "nearkin.select(X, y)")


def _fields(result: Reduct, context: RunContext) -> dict[str, Any]:
    core = ["core"] if context.job_options.get("core") else []
    return fields_of(result, "chance", "beats_chance", "check", *core)


VIEW = View(Reduct, _summary, chosen_columns, _fields)
