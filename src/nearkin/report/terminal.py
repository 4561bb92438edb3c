"""Rendering a summary in the terminal. No text is ever read as markup or as an escape sequence."""

import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nearkin.report import summary as model
from nearkin.report.wording import LONGEST_NAME, clipped, conditions_of, printable, shortened

_WIDEST = 110
_GUTTER, _INDENT = 2, "   "
_LONGEST_WORD = 18


def console(stderr: bool = False) -> Console:
    """Return a console that reads no markup or emoji codes and adds no colours of its own."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    screen.width = min(screen.width, _WIDEST)
    return screen


def plain(text: str, style: str = "") -> Text:
    """Return users' text in a form that is safe to print."""
    return Text(printable(text), style)


def notify(notices: Iterable[str], style: str = "dim") -> None:
    """Print each notice as a line on standard error."""
    screen = console(stderr=True)
    for notice in notices:
        screen.print(plain(notice, style), soft_wrap=not screen.is_terminal)


def print_code(code: str) -> None:
    """Print code without wrapping. Control characters are spelled out only for a terminal."""
    print(printable(code) if sys.stdout.isatty() else code, flush=True)


def show(summary: model.Summary) -> None:
    """Print a summary on standard output, without its notices and plots."""
    screen = console()
    _show_title(summary.headline, screen)
    show_blocks(summary.blocks, screen)
    if summary.advice:
        show_advice("Next", summary.advice, screen)


def show_advice(title: str, advice: Iterable[model.Advice], screen: Console) -> None:
    """Print what to do next. Commands are not wrapped, so that they can be copied."""
    _show_title(title, screen)
    for step in advice:
        _show_step(step, screen)


def show_blocks(blocks: Iterable[model.Block], screen: Console) -> None:
    """Print each block that a terminal can show, after an empty line."""
    for block in blocks:
        match block:
            case model.Paragraph():
                _show_title(block.title, screen)
                _show_paragraph(block, screen)
            case model.Facts():
                _show_title(block.title, screen)
                _show_facts(block, screen)
            case model.Grid() if block.terminal_rows != 0:
                _show_title(block.title, screen)
                _show_grid(block, screen)
                _show_note(block.full_note(block.terminal_rows), screen)
            case model.Cards() if block.terminal_items:
                _show_cards(block, screen)
            case model.Lines() if block.terminal_items:
                shown, total = block.items[: block.terminal_items], len(block.items)
                some = f" ({len(shown)} of {total})" if len(shown) < total else ""
                _show_title(block.title + some, screen)
                for item in shown:
                    _show_cut(item, screen, block.terminal_lines)


def _show_cards(cards: model.Cards, screen: Console) -> None:
    screen.print()
    for card in cards.items[: cards.terminal_items]:
        _show_cut(model.Paragraph(card.title), screen, 2, is_title=True)
        for line in card.lines:
            _show_cut(line, screen)
    if (hidden := len(cards.items) - cards.terminal_items) > 0:
        _show_note(f"And {hidden:,} more; --show {len(cards.items)} lists them.", screen)


def _show_cut(
    paragraph: model.Paragraph, screen: Console, most_lines: int = 1, is_title: bool = False
) -> None:
    """Print at most so many indented lines. Code keeps its end, since a log's lines begin alike."""
    text, width = printable(paragraph.text), screen.width - len(_INDENT)
    if is_code := paragraph.tone == "code":
        text = clipped(text, most_lines * width, tail_share=0.82)
    lines = Text(text, "bold" if is_title else "cyan" if is_code else "").wrap(screen, width)
    for number, line in enumerate(lines[:most_lines]):
        line.rstrip()
        if number + 1 == most_lines < len(lines):
            line.append(" " + lines[most_lines].plain.rstrip() + "…").truncate(
                width, overflow="ellipsis"
            )
        screen.print(Text("" if is_title and not number else _INDENT) + line)


def _show_title(title: str, screen: Console) -> None:
    screen.print()
    if title:
        screen.print(plain(title, "bold"))


def _show_note(note: str, screen: Console) -> None:
    if note:
        screen.print(plain(note, "dim"))


def _show_step(step: model.Advice, screen: Console) -> None:
    screen.print(plain(step.text))
    if step.command:
        screen.print(plain(f"  {step.command}", "cyan"), soft_wrap=True)


def _show_paragraph(paragraph: model.Paragraph, screen: Console) -> None:
    if paragraph.tone == "rule":
        fits = cell_len(paragraph.text) + 2 <= screen.width
        for line in [paragraph.text] if fits else conditions_of(paragraph.text):
            screen.print(plain(f"  {line}", "cyan"), soft_wrap=True)
    elif paragraph.tone == "code":
        screen.print(Padding.indent(plain(paragraph.text, "cyan"), 2))
    else:
        screen.print(plain(paragraph.text, "yellow" if paragraph.tone == "warning" else ""))
    _show_note(paragraph.note, screen)


def _show_facts(facts: model.Facts, screen: Console) -> None:
    table = Table.grid(padding=(0, _GUTTER))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for name, value in facts.pairs:
        table.add_row(plain(name), plain(value))
    screen.print(table)


def _column_texts(cells: Sequence[model.Cell]) -> list[Text]:
    """Render a column. The user's cells are shortened together, so that they stay different."""
    own = [cell.text for cell in cells if isinstance(cell, model.UserText)]
    short = iter(shortened(own, LONGEST_NAME))
    return [_text(next(short) if isinstance(cell, model.UserText) else cell) for cell in cells]


def _text(cell: model.Cell) -> Text:
    if not isinstance(cell, model.Highlighted):
        return plain(model.text_of(cell))
    text = Text()
    for is_folded, spans in groupby(cell.spans, attrgetter("folded")):
        for span in [model.Span("…")] if is_folded else spans:
            style = "bold underline" if span.discriminative else ""
            text += plain(span.text, f"{style} yellow" if span.differs else style)
    return text


def _show_grid(grid: model.Grid, screen: Console) -> None:
    """Print a table. If it is too wide, drop its optional columns, and then wrap the others."""
    headings = shortened([heading for heading, _ in grid.columns], LONGEST_NAME)
    cells = [column[: grid.terminal_rows] for _, column in grid.columns]
    columns = [_column_texts([name, *own]) for name, own in zip(headings, cells, strict=True)]
    widths = [max(text.cell_len for text in column) for column in columns]
    while len(columns) > len(cells) - grid.optional_columns and not _fit(widths, screen):
        del columns[-1], widths[-1]
    least = list(map(_least_width, columns, cells))
    header, *rows = zip(*columns, strict=True)
    if not _fit(least, screen):
        _show_records(header, rows, screen)
        return
    while not _fit(widths, screen):
        can_wrap = [position for position, width in enumerate(widths) if width > least[position]]
        widths[max(can_wrap, key=widths.__getitem__)] -= 1
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    for heading, width, numeric in zip(header, widths, grid.numeric, strict=False):
        justify: JustifyMethod = "right" if numeric else "left"
        table.add_column(heading, justify=justify, overflow="fold", width=width)
    for row in rows:
        table.add_row(*row)
    screen.print(table)


def _fit(widths: Sequence[int], screen: Console) -> bool:
    return sum(widths) + _GUTTER * (len(widths) - 1) <= screen.width


def _least_width(column: Sequence[Text], cells: Sequence[model.Cell]) -> int:
    """Return the width at which no id or number is broken, and no word unless it is very long."""
    whole = [plain(c.text).cell_len for c in cells if isinstance(c, model.RowId | model.Number)]
    words = [min(cell_len(word), _LONGEST_WORD) for text in column for word in text.plain.split()]
    # A long text would be hard to read if it were wrapped to many very short lines.
    readable = min(max(text.cell_len for text in column) // 4, _LONGEST_WORD)
    return max([*whole, *words, readable])


def _show_records(header: Sequence[Text], rows: Sequence[Sequence[Text]], screen: Console) -> None:
    """Print a table that is too wide for the screen with a line for each cell."""
    indent = min(max(name.cell_len for name in header), _LONGEST_WORD)
    for number, row in enumerate(rows):
        if number:
            screen.print()
        for name, text in zip(header, row, strict=True):
            if text.plain:
                padding = " " * (max(indent - name.cell_len, 0) + _GUTTER)
                screen.print(Text.assemble((name.plain, "dim"), padding, text), soft_wrap=True)
