"""Summaries in the terminal. Whatever is printed here is text: never markup, never an escape."""

import sys
from collections.abc import Iterable
from itertools import cycle

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nearkin.report.summary import (
    Advice,
    Block,
    Card,
    Cell,
    Facts,
    Grid,
    Marked,
    Paragraph,
    Plot,
    Summary,
    text_of,
)
from nearkin.report.wording import printable

_WIDEST = 110
_GUTTER = 2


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
    """Print code unbroken. A program gets every character, and a terminal none that it obeys."""
    print(printable(code) if sys.stdout.isatty() else code, flush=True)


def show(summary: Summary) -> None:
    """Print a summary on standard output, without its notices and plots."""
    screen = console()
    screen.print()
    screen.print(plain(summary.headline, "bold"))
    show_blocks(summary.blocks, screen)
    if summary.advice:
        show_advice("Next", summary.advice, screen)


def show_advice(title: str, advice: Iterable[Advice], screen: Console) -> None:
    """Print what to do next, with each command unbroken so that it can be copied."""
    screen.print()
    screen.print(plain(title, "bold"))
    for step in advice:
        _show_step(step, screen)


def show_blocks(blocks: Iterable[Block], screen: Console) -> None:
    """Print each block after an empty line."""
    for block in blocks:
        if isinstance(block, Card):
            _show_card(block, screen)
            continue
        if isinstance(block, Plot) or (isinstance(block, Grid) and block.terminal_rows == 0):
            continue
        screen.print()
        if block.title:
            screen.print(plain(block.title, "bold"))
        if isinstance(block, Facts):
            screen.print(_facts(block))
            continue
        if isinstance(block, Grid):
            _show_grid(block, screen)
            note = block.note_on(block.terminal_rows)
        else:
            _show_paragraph(block, screen)
            note = block.note
        if note:
            screen.print(plain(note, "dim"))


def _show_card(card: Card, screen: Console) -> None:
    if card.in_terminal:
        screen.print()
        screen.print(plain(card.title, "bold"))
        for paragraph in card.paragraphs():
            _show_paragraph(paragraph, screen)
            if paragraph.note:
                screen.print(plain(paragraph.note, "dim"))
        _show_step(card.advice, screen)


def _show_step(step: Advice, screen: Console) -> None:
    screen.print(plain(step.text))
    if step.command:
        screen.print(plain(f"  {step.command}", "cyan"), soft_wrap=True)


def _show_paragraph(paragraph: Paragraph, screen: Console) -> None:
    if paragraph.tone == "code":
        screen.print(Padding.indent(plain(paragraph.text, "cyan"), 2))
    else:
        screen.print(plain(paragraph.text, "yellow" if paragraph.tone == "warning" else ""))


def _facts(facts: Facts) -> Table:
    table = Table.grid(padding=(0, _GUTTER))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for name, value in facts.pairs:
        table.add_row(plain(name), plain(value))
    return table


def _cell(cell: Cell) -> Text:
    if not isinstance(cell, Marked):
        return plain(text_of(cell))
    return Text.assemble(*map(plain, cell.pieces, cycle(["", "bold underline"])))


def _show_grid(grid: Grid, screen: Console) -> None:
    rows = [list(map(_cell, row)) for row in grid.rows[: grid.terminal_rows]]
    header = [plain(name) for name in grid.header]
    columns = zip(header, *rows, strict=True)
    widths = [max(cell_len(cell.plain) for cell in column) + _GUTTER for column in columns]
    kept = len(header)
    while kept > len(header) - grid.spare_columns and sum(widths[:kept]) - _GUTTER > screen.width:
        kept -= 1
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    for name, numeric in zip(header[:kept], grid.numeric, strict=False):
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row[:kept])
    screen.print(table)
