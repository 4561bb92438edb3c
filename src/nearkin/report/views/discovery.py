"""The view of a table's groups, lone rows and changes. Each begins with what it is."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from nearkin.io.names import counted, rate
from nearkin.rare.discovery.results import Change, Discovery, RareGroup
from nearkin.rare.discovery.traits import Trait
from nearkin.report.plots.distributions import HISTOGRAM_NOTE, histograms, projection
from nearkin.report.plots.groups import CLASS_STYLES, MEMBER, MOST_POINTS, REST, PlotGroup
from nearkin.report.plots.style import Figure
from nearkin.report.rows import annotated_rows, as_typed, id_column, ids_field, row_names
from nearkin.report.summary import (
    Advice,
    Block,
    Card,
    Cards,
    Folded,
    Grid,
    GridColumn,
    Lines,
    Number,
    Paragraph,
    Plot,
    Summary,
)
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views.explanation import marker_sentence, rule_block
from nearkin.report.views.found import label_block, match_label, rows_as_text
from nearkin.report.wording import column_title, integers, percent, word_list
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features

_MOST_PLOTTED = 6


def summarise_discovery(found: Discovery, context: RunContext) -> Summary:
    """Show the clear groups and the lone rows, and fold the other groups away."""
    numbered = list(enumerate(found.groups, 1))
    clear = [(number, group) for number, group in numbered if group.is_clearly_apart]
    others = [(number, group) for number, group in numbered if group.is_ordinary]
    blocks: list[Block] = [_grid("Groups", found, clear)]
    cards = [_card(found, *each, context) for each in clear]
    blocks.append(Cards(cards, context.shown) if cards else None)
    # Changes take more of the screen than groups do.
    shown = -(-context.shown // 3) if found.earlier and clear else context.shown
    blocks += [_vanished(found, shown), _lone_rows(found, shown)]
    if clear or found.vanished:
        blocks.append(_both_tables(found) if found.earlier else _map(found.data, clear))
    if others:
        title = f"Not apart from the rest: {counted(len(others), 'other group')}"
        note = "They are the table's more unusual regions, where a class that blends in often lies."
        blocks.append(Folded(title, [_grid("", found, others), Paragraph(note)]))
    advice = _advice(found, [group for _, group in clear], context)
    return Summary(context.title("Discover"), found.verdict, blocks, advice, found.notices)


def _advice(found: Discovery, clear: list[RareGroup], context: RunContext) -> list[Advice]:
    if not (found.groups or len(found.outliers)):
        text = "A class that blends into the rest may still be there. If you know one of its rows:"
        command = context.command("review", seed="ROW")
        return [] if found.earlier else [Advice(text, command, "nearkin.Review(X, [row])")]
    others = len(found.groups) - len(clear)
    files = {"report": "groups.html", "output": "groups.csv"}
    command = context.command("discover", *context.job_options, **files)
    also = f", with {counted(others, 'doubtful group')}" if others else ""
    advice = [Advice(f"For all of it{also}:", command, "nearkin.to_frame(found)")]
    return [_review_advice(group, "group 1", context) for group in clear[:1]] + advice


def _in_words(traits: Sequence[Trait], usually: str) -> str:
    """Return what some rows are: any text's template, and then the markers or the other columns."""
    words = [trait.value for trait in traits if trait.is_text]
    if markers := [column_title(t.column) for t in traits if not (t.usual or t.is_text)]:
        words.append(f"high {word_list(markers)}")
    for column, value, usual, _ in (trait for trait in traits if trait.usual):
        words.append(f"{column_title(column)} is {value} ({usually} {usual})")
    return "; ".join(words)


def _what(found: Discovery, group: RareGroup) -> str:
    other = "now" if group in found.vanished else "earlier"
    return _in_words(group.traits, other if found.earlier_rows else "usually")


def _example(data: Dataset, row: int, traits: Sequence[Trait]) -> str:
    """Return a row's cell in the first text among the traits, as it was typed."""
    texts = (as_typed(data, t.column, np.array([row]))[0] for t in traits if t.is_text)
    return next(texts, "")


def _oddities(found: Discovery) -> list[str]:
    """Return what is odd about each lone row. Its text stands whole, in place of the template."""
    words = []
    for row, traits in zip(found.outliers.tolist(), found.oddities, strict=True):
        typed = [
            t._replace(value=_example(found.data, row, [t])) if t.is_text else t for t in traits
        ]
        words.append(_in_words(typed, "earlier" if found.earlier_rows else "usually"))
    return words


def _grid(title: str, found: Discovery, numbered: list[tuple[int, RareGroup]]) -> Grid | None:
    if not numbered:
        return None
    numbers, groups = zip(*numbered, strict=True)
    data = groups[0].data
    columns: list[GridColumn] = [
        ("group", integers(numbers)),
        ("what it is", [_what(found, group) for group in groups]),
    ]
    if changes := [group for group in groups if isinstance(group, Change)]:
        columns += [
            ("rows before", integers(each.earlier_count for each in changes)),
            ("rows now", integers(each.count for each in changes)),
            ("rate before", [Number(rate(c.earlier_rate), c.earlier_rate) for c in changes]),
            ("rate now", [Number(rate(each.rate), each.rate) for each in changes]),
        ]
    else:
        columns.append(("rows", integers(len(group.members) for group in groups)))
    columns.append(("example", id_column(data, np.array([group.exemplar for group in groups]))[1]))
    if data.target:
        columns.append((data.target.title, [_label(group) for group in groups]))
    return Grid(title, columns, terminal_rows=0)


def _label(group: RareGroup) -> str:
    match = match_label(group.data, group.members)
    return f"{match.label} ({percent(match.precision)})" if match else ""


def _card(found: Discovery, number: int, group: RareGroup, context: RunContext) -> Card:
    data, size = group.data, len(group.members)
    counts = f"{counted(size, 'row')} ({rate(size / data.height)})."
    facts = (
        f"{group.verdict if found.earlier else counts} See {row_names(data, [group.exemplar])[0]}."
    )
    if data.target and (label := _label(group)):
        facts += f" {data.target.title}: {label}."
    lines = [Paragraph(facts)]
    if example := _example(data, group.exemplar, group.traits):
        lines.insert(0, Paragraph(example, "code"))
    title, advice = f"{number}. {_what(found, group)}", _review_advice(group, "it", context)
    return Card(title, lines, partial(_details, group), advice)


def _details(group: RareGroup) -> list[Paragraph | None]:
    data, why = group.data, group.explanation
    [exemplar] = rows_as_text(data, group.members[:1], list(map(data.names.index, why.columns)))
    rule = rule_block(why)
    if why.columns:
        fit = f"Its recall is {percent(why.recall)}, and its precision {percent(why.precision)}."
        rule = Paragraph(f"Rule: {why.rule}", "rule", note=rule.note if why.is_tentative else fit)
    whole = Paragraph(exemplar, "code") if len(data.columns) > 1 else None
    return [whole, rule, marker_sentence(why), label_block(data, group.members)]


def _vanished(found: Discovery, shown: int) -> Lines | None:
    lines = [Paragraph(f"{each.verdict} {_what(found, each)}") for each in found.vanished]
    return Lines("Vanished", lines, shown, 2) if lines else None


def _lone_rows(found: Discovery, shown: int) -> Lines | None:
    if not len(found.outliers):
        return None
    names = row_names(found.data, found.outliers)
    lines = [
        Paragraph(f"{name}: {words}", "code" if any(t.is_text for t in traits) else "plain")
        for name, words, traits in zip(names, _oddities(found), found.oddities, strict=True)
    ]
    unlike = "Rows unlike the earlier ones, but too few to show a change"
    return Lines(unlike if found.earlier else "Lone rows, the oddest first", lines, shown)


def _review_advice(group: RareGroup, name: str, context: RunContext) -> Advice:
    call, options = f"nearkin.Review(X, {{{group.exemplar}}})", _seed_options(group)
    if not group.data.in_memory:
        command = context.command("find", **options)
        return Advice(f"To rank the rows around {name}:", command, call.replace("Review", "find"))
    # Each group gets a file of its own, since a saved review keeps to its first seeds.
    save = f"{context.stem}.{group.exemplar}.review.jsonl"
    return Advice(f"To review {name}:", context.command("review", **options, save=save), call)


def _seed_options(group: RareGroup) -> dict[str, Any]:
    """Return the options that make a group's exemplar the seed.

    With `--id`, seeds are ids. If the id is missing or repeats, `--group` replaces `--id`.
    """
    data = group.data
    if data.id is None:
        return {"seed": group.exemplar}
    [own] = data.ids(group.members[:1])
    if own is not None and data.group != data.id:
        return {"seed": own}
    return {"id": None, "group": data.id, "seed": group.exemplar}


def _map(data: Dataset, clear: list[tuple[int, RareGroup]]) -> Plot:
    def draw() -> list[Figure]:
        members = np.concatenate([group.members for _, group in clear])
        batch = data.sample_with(np.sort(members))
        groups = [
            PlotGroup(str(number), batch.rows.searchsorted(group.members), style)
            for (number, group), style in zip(clear, cycle(CLASS_STYLES))
        ]
        if len(rest := np.flatnonzero(~np.isin(batch.rows, members))):
            groups.append(PlotGroup("", rest, REST))
        return [projection(Features(batch.values[:, places], columns), groups, named=True)]

    # Other categories would spread the rows by their combinations, and hide the groups.
    named = {trait.column for _, group in clear for trait in group.traits}
    places = [p for p, c in enumerate(data.columns) if c.name in named or c.kind != "nominal"]
    columns = tuple(data.columns[place] for place in places)
    note = "The columns, flattened to two principal components. Groups may overlap here."
    if data.height > MOST_POINTS:
        note += " Only a sample is drawn, with more than their share of the groups."
    return Plot("Where the groups lie", draw, note)


def _both_tables(found: Discovery) -> Plot | None:
    """Return both tables' histograms on the columns that tell the changes."""
    data, traits = found.data, (t for g in (*found.groups, *found.vanished) for t in g.traits)
    names = [
        name
        for name in dict.fromkeys(t.column for t in traits if not t.is_text)
        if name in data.names
    ]

    def draw() -> list[Figure]:
        assert found.earlier
        members = np.concatenate([found.outliers[:0], *(g.members for g in found.groups)])
        now, before = data.sample_with(members), found.earlier.sample_with()
        features, height = (
            Features(np.vstack([now.values, before.values]), data.columns),
            len(now.rows),
        )
        strips = [
            PlotGroup("before", height + np.arange(len(before.rows)), REST),
            PlotGroup("now", np.arange(height), CLASS_STYLES[1]),
            PlotGroup("changed", now.rows.searchsorted(members), MEMBER),
        ]
        strips = [strip for strip in strips if len(strip.rows)]
        return [
            histograms(features, p, strips, "table")
            for p in features.positions(names[:_MOST_PLOTTED])
        ]

    return Plot("The two tables, side by side", draw, HISTOGRAM_NOTE) if names else None


def _fields(found: Discovery, _: RunContext) -> dict[str, Any]:
    def described(group: RareGroup, *further: str) -> dict[str, Any]:
        return (
            fields_of(group, "verdict", "is_ordinary", *further)
            | {"label": match_label(group.data, group.members)}
            | ids_field(group.data, members=group.members)
        )

    groups = [described(group, "explanation") for group in found.groups]
    lists = {"groups": groups, "vanished": list(map(described, found.vanished))}
    return fields_of(found, "verdict") | lists | ids_field(found.data, outliers=found.outliers)


def _rows(found: Discovery, as_text: bool) -> pl.DataFrame:
    """The groups' rows, and then the lone rows, which may also be in a group that is not apart."""
    members = [group.members for group in found.groups]
    groups, lone = len(members), len(found.outliers)
    words = [*(_what(found, group) for group in found.groups), *_oddities(found)]
    about = {
        "group": pl.Series([*range(1, groups + 1), *[None] * lone], dtype=pl.Int64),
        "apart": pl.Series(
            [*(g.is_clearly_apart for g in found.groups), *[None] * lone], dtype=pl.Boolean
        ),
        "outlier": pl.Series([*[None] * groups, *range(1, lone + 1)], dtype=pl.Int64),
        "what": pl.Series(words, dtype=pl.String),
    }
    each = np.repeat(np.arange(groups + lone), [*map(len, members), *[1] * lone])
    rows = np.concatenate([*members, found.outliers])
    return annotated_rows(
        found.data, rows, as_text, **{k: v.gather(each) for k, v in about.items()}
    )


VIEW = View(Discovery, summarise_discovery, _rows, _fields)
