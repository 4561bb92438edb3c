"""The view of a table's groups, lone rows and changes. Each begins with what it is."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from nearkin.io.names import column_title, counted, rate
from nearkin.rare.discovery.results import Change, Discovery, RareGroup
from nearkin.rare.discovery.traits import Trait
from nearkin.report.plots.distributions import HISTOGRAM_NOTE, Distributions
from nearkin.report.plots.groups import CLASS_STYLES, MEMBER, MOST_POINTS, REST, PlotGroup
from nearkin.report.plots.style import Figure
from nearkin.report.rows import annotated_rows, as_typed, id_column, ids_field, row_names
from nearkin.report.summary import Advice, Block, Card, Cards, Grid, Lines, Paragraph, Plot, Summary
from nearkin.report.view import RunContext, View, fields_of
from nearkin.report.views.explanation import marker_sentence, rule_block
from nearkin.report.views.found import label_block, match_label, rows_as_text
from nearkin.report.wording import numbers, percent, word_list
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features

_MOST_PLOTTED = 6

Numbered = dict[int, RareGroup]  # Some of the groups, under their ranks among all.


def _summary(found: Discovery, context: RunContext) -> Summary:
    """Show the clear groups and the lone rows, and fold the other groups away."""
    clear = {n: group for n, group in enumerate(found.groups, 1) if group.is_clearly_apart}
    others = {n: group for n, group in enumerate(found.groups, 1) if group.is_ordinary}
    # Changes take more of the screen than groups do.
    shown = -(-context.shown // 3) if found.earlier and clear else context.shown
    vanished = [Paragraph(f"{each.verdict} {_what(found, each)}") for each in found.vanished]
    blocks: list[Block] = [
        _grid("Groups", found, clear) if clear else None,
        Cards([_card(found, *each, context) for each in clear.items()], context.shown),
        Lines("Vanished", vanished, shown, terminal_lines=2),
        _lone_rows(found, shown) if len(found.outliers) else None,
    ]
    if clear or vanished:
        blocks.append(_both_tables(found) if found.earlier else _map(found.data, clear))
    if others:
        title = f"Not apart from the rest: {counted(len(others), 'other group')}"
        note = "They are the table's more unusual regions, where a class that blends in often lies."
        blocks.append(_grid(title, found, others)._replace(note=note, is_folded=True))
    advice = list(_advice(found, list(clear.values()), context))
    return Summary(context.title("Discover"), found.verdict, blocks, advice, found.notices)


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


def _as_typed(data: Dataset, row: int, traits: Sequence[Trait]) -> Iterator[Trait]:
    """Yield the traits, with a row's own text in place of each template."""
    for trait in traits:
        own = as_typed(data, trait.column, np.array([row]))[0] if trait.is_text else trait.value
        yield trait._replace(value=own)


def _oddities(found: Discovery) -> Iterator[str]:
    """Yield what is odd about each lone row."""
    usually = "earlier" if found.earlier_rows else "usually"
    for row, traits in zip(found.outliers, found.oddities, strict=True):
        yield _in_words(list(_as_typed(found.data, row, traits)), usually)


def _lone_rows(found: Discovery, shown: int) -> Lines:
    names = row_names(found.data, found.outliers)
    lines = [
        Paragraph(f"{name}: {words}", "code" if any(t.is_text for t in traits) else "plain")
        for name, words, traits in zip(names, _oddities(found), found.oddities, strict=True)
    ]
    unlike = "Rows unlike the earlier ones, but too few to show a change"
    return Lines(unlike if found.earlier else "Lone rows, the oddest first", lines, shown)


def _grid(title: str, found: Discovery, numbered: Numbered) -> Grid:
    data, groups = found.data, numbered.values()
    columns = [("group", numbers(numbered)), ("what it is", [_what(found, g) for g in groups])]
    if changes := [group for group in groups if isinstance(group, Change)]:
        columns += [
            ("rows before", numbers(each.earlier_count for each in changes)),
            ("rows now", numbers(each.count for each in changes)),
            ("rate before", numbers([each.earlier_rate for each in changes], rate)),
            ("rate now", numbers([each.rate for each in changes], rate)),
        ]
    else:
        columns.append(("rows", numbers(len(group.members) for group in groups)))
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
    facts = group.verdict if found.earlier else counts
    facts += f" See {row_names(data, [group.exemplar])[0]}."
    if data.target and (label := _label(group)):
        facts += f" {data.target.title}: {label}."
    lines = [Paragraph(facts)]
    texts = (t.value for t in _as_typed(data, group.exemplar, group.traits) if t.is_text)
    if example := next(texts, ""):
        lines.insert(0, Paragraph(example, "code"))
    title, advice = f"{number}. {_what(found, group)}", _review_advice(group, "it", context)
    return Card(title, lines, lambda: _details(group), advice)


def _details(group: RareGroup) -> list[Paragraph | None]:
    data, why = group.data, group.explanation
    [exemplar] = rows_as_text(data, group.members[:1], list(map(data.names.index, why.columns)))
    rule = rule_block(why)
    if why.columns:
        fit = f"Its recall is {percent(why.recall)}, and its precision {percent(why.precision)}."
        rule = Paragraph(f"Rule: {why.rule}", "rule", note=rule.note if why.is_tentative else fit)
    whole = Paragraph(exemplar, "code") if len(data.columns) > 1 else None
    return [whole, rule, marker_sentence(why), label_block(data, group.members)]


def _advice(found: Discovery, clear: list[RareGroup], context: RunContext) -> Iterator[Advice]:
    if clear:
        yield _review_advice(clear[0], "group 1", context)
    if found.groups or len(found.outliers):
        others = len(found.groups) - len(clear)
        also = f", with {counted(others, 'doubtful group')}" if others else ""
        command = context.again("discover", report="groups.html", output="groups.csv")
        yield Advice(f"For all of it{also}:", command, "nearkin.to_frame(found)")
    elif not found.earlier:
        text = "A class that blends into the rest may still be there. If you know one of its rows:"
        yield Advice(text, context.command("review", seed="ROW"), "nearkin.Review(X, [row])")


def _review_advice(group: RareGroup, name: str, context: RunContext) -> Advice:
    data, row = group.data, group.exemplar
    call, options = f"nearkin.Review(X, {{{row}}})", dict[str, Any](seed=row)
    if data.id is not None:
        # With `--id`, seeds are ids. If the id is missing or repeats, `--group` replaces `--id`.
        [own] = data.ids(group.members[:1])
        is_unique = own is not None and data.group != data.id
        options = {"seed": own} if is_unique else {"id": None, "group": data.id, "seed": row}
    if not data.in_memory:
        command = context.command("find", **options)
        return Advice(f"To rank the rows around {name}:", command, call.replace("Review", "find"))
    # Each group gets a file of its own, since a saved review keeps to its first seeds.
    save = f"{context.stem}.{row}.review.jsonl"
    return Advice(f"To review {name}:", context.command("review", **options, save=save), call)


def _map(data: Dataset, clear: Numbered) -> Plot:
    def draw() -> list[Figure]:
        members = np.concatenate([group.members for group in clear.values()])
        batch = data.sample_with(np.sort(members))
        groups = [
            PlotGroup(str(number), batch.rows.searchsorted(group.members), style)
            for (number, group), style in zip(clear.items(), cycle(CLASS_STYLES))
        ]
        groups.append(PlotGroup("", np.flatnonzero(~np.isin(batch.rows, members)), REST))
        # Other categories would spread the rows by their combinations, and hide the groups.
        named = {trait.column for group in clear.values() for trait in group.traits}
        kept = {p: c for p, c in enumerate(data.columns) if c.name in named or c.kind != "nominal"}
        features = Features(batch.values[:, list(kept)], tuple(kept.values()))
        return [Distributions(features, groups).projection(named=True)]

    note = "The columns, flattened to two principal components. Groups may overlap here."
    if data.height > MOST_POINTS:
        note += " Only a sample is drawn, with more than their share of the groups."
    return Plot("Where the groups lie", draw, note)


def _both_tables(found: Discovery) -> Plot | None:
    """Return both tables' histograms on the columns that tell the changes."""
    data, changes = found.data, [*found.groups, *found.vanished]
    named = dict.fromkeys(t.column for each in changes for t in each.traits if not t.is_text)
    positions = [data.names.index(name) for name in named if name in data.names][:_MOST_PLOTTED]

    def draw() -> list[Figure]:
        assert found.earlier
        members = np.concatenate([found.outliers[:0], *(g.members for g in found.groups)])
        now, before = data.sample_with(members), found.earlier.sample_with()
        features = Features(np.vstack([now.values, before.values]), data.columns)
        strips = [
            PlotGroup("before", len(now.rows) + np.arange(len(before.rows)), REST),
            PlotGroup("now", np.arange(len(now.rows)), CLASS_STYLES[1]),
            PlotGroup("changed", now.rows.searchsorted(members), MEMBER),
        ]
        return Distributions(features, strips, positions).histograms("table")

    return Plot("The two tables, side by side", draw, HISTOGRAM_NOTE) if positions else None


def _fields(found: Discovery, _: RunContext) -> dict[str, Any]:
    def described(group: RareGroup, *further: str) -> dict[str, Any]:
        fields = fields_of(group, "verdict", "is_ordinary", *further)
        fields["label"] = match_label(group.data, group.members)
        return fields | ids_field(group.data, group, "members")

    groups = [described(group, "explanation") for group in found.groups]
    lists = {"groups": groups, "vanished": list(map(described, found.vanished))}
    return fields_of(found, "verdict") | lists | ids_field(found.data, found, "outliers")


def _rows(found: Discovery, as_text: bool) -> pl.DataFrame:
    """The groups' rows, and then the lone rows, which may also be in a group that is not apart."""
    groups = enumerate(found.groups, 1)
    findings: list[Any] = [(n, g.is_clearly_apart, None, _what(found, g)) for n, g in groups]
    findings += [(None, None, n, words) for n, words in enumerate(_oddities(found), 1)]
    schema = {"group": int, "apart": bool, "outlier": int, "what": str}
    sizes = [len(group.members) for group in found.groups] + [1] * len(found.outliers)
    about = pl.DataFrame(findings, schema, orient="row")[np.repeat(np.arange(len(sizes)), sizes)]
    rows = np.concatenate([*(group.members for group in found.groups), found.outliers])
    return annotated_rows(found.data, rows, as_text, **about.to_dict())


VIEW = View(Discovery, _summary, _rows, _fields)
