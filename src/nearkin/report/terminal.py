"""Summaries in the terminal. Whatever is printed here is text: never markup, never an escape."""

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

from nearkin.report.summary import (
    Advice,
    Block,
    Card,
    Cell,
    Facts,
    Grid,
    Key,
    Marked,
    Number,
    Paragraph,
    Piece,
    Plot,
    Quoted,
    Summary,
    text_of,
)
from nearkin.report.wording import LONGEST_NAME, conditions_of, printable, shortened

_WIDEST = 110
_GUTTER = 2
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
    if paragraph.tone == "rule":
        fits = cell_len(paragraph.text) + 2 <= screen.width
        for line in [paragraph.text] if fits else conditions_of(paragraph.text):
            screen.print(plain(f"  {line}", "cyan"), soft_wrap=True)
    elif paragraph.tone == "code":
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


def _texts(cells: Sequence[Cell]) -> list[Text]:
    """A column's cells. Those of the user's table are shortened together, so as to stay unlike."""
    short = iter(shortened([c.text for c in cells if isinstance(c, Quoted)], LONGEST_NAME))
    return [plain(next(short)) if isinstance(cell, Quoted) else _text(cell) for cell in cells]


def _text(cell: Cell) -> Text:
    if not isinstance(cell, Marked):
        return plain(text_of(cell))
    text = Text()
    for is_folded, pieces in groupby(cell.pieces, attrgetter("folded")):
        for piece in [Piece("…")] if is_folded else pieces:
            text += plain(piece.text, "bold underline " * piece.tells + "yellow" * piece.differs)
    return text


def _show_grid(grid: Grid, screen: Console) -> None:
    rows = grid.rows[: grid.terminal_rows]
    header = map(plain, shortened(grid.header, LONGEST_NAME))
    cells = [[row[place] for row in rows] for place in range(len(grid.header))]
    columns = [[name, *_texts(own)] for name, own in zip(header, cells, strict=True)]
    widths = [max(text.cell_len for text in column) for column in columns]
    while len(columns) > len(cells) - grid.spare_columns and not _fit(widths, screen):
        del columns[-1], widths[-1]
    least = list(map(_least_width, columns, cells))
    if not _fit(least, screen):
        _show_records(columns, screen)
        return
    while not _fit(widths, screen):  # The widest of those that can wrap gives way.
        widths[max(range(len(widths)), key=lambda p: widths[p] * (widths[p] > least[p]))] -= 1
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    for column, width, numeric in zip(columns, widths, grid.numeric, strict=False):
        justify: JustifyMethod = "right" if numeric else "left"
        table.add_column(column[0], justify=justify, overflow="fold", width=width)
    for row in list(zip(*columns, strict=True))[1:]:
        table.add_row(*row)
    screen.print(table)


def _fit(widths: Sequence[int], screen: Console) -> bool:
    return sum(widths) + _GUTTER * (len(widths) - 1) <= screen.width


def _least_width(column: Sequence[Text], cells: Sequence[Cell]) -> int:
    """Ids and numbers are never broken, and other words only if they are very long."""
    whole = [cell_len(printable(cell.text)) for cell in cells if isinstance(cell, Key | Number)]
    words = [min(cell_len(word), _LONGEST_WORD) for text in column for word in text.plain.split()]
    # Long text in a narrow column would be a ribbon.
    ribbon = min(max(text.cell_len for text in column) // 4, _LONGEST_WORD)
    return max([*whole, *words, ribbon])


def _show_records(columns: Sequence[Sequence[Text]], screen: Console) -> None:
    """A table that is too wide for the screen, as a line for each cell."""
    header, *rows = zip(*columns, strict=True)
    indent = min(max(name.cell_len for name in header), _LONGEST_WORD)
    for number, row in enumerate(rows):
        if number:
            screen.print()
        for name, text in zip(header, row, strict=True):
            if text.plain:
                gap = " " * (max(indent - name.cell_len, 0) + _GUTTER)
                screen.print(Text.assemble((name.plain, "dim"), gap, text), soft_wrap=True)
