"""Rendering a summary in the terminal. No text is ever read as markup or as an escape sequence."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nearkin.report import summary as model
from nearkin.report.wording import clipped, conditions_of, printable, shortened

_WIDEST, _LONGEST_WORD = 110, 18
_GUTTER, _INDENT = 2, "   "

Parts = Iterable[RenderableType]


def console(stderr: bool = False) -> Console:
    """Return a console that reads no markup or emoji codes and adds no colours of its own."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    screen.width = min(screen.width, _WIDEST)
    return screen


def plain(text: str, style: str = "", wrap: bool = True) -> Text:
    """Return users' text in a form that is safe to print."""
    return Text(printable(text), style, overflow=None if wrap else "ignore")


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
    _show_section(screen, summary.headline)
    show_blocks(summary.blocks, screen)
    if summary.advice:
        show_advice("Next", summary.advice, screen)


def show_advice(title: str, advice: Iterable[model.Advice], screen: Console) -> None:
    """Print what to do next. Commands are not wrapped, so that they can be copied."""
    _show_section(screen, title)
    for step in advice:
        screen.print(plain(step.text))
        if step.command:
            screen.print(plain(f"  {step.command}", "cyan"), soft_wrap=True)


def show_blocks(blocks: Iterable[model.Block], screen: Console) -> None:
    """Print each block that a terminal can show."""
    for block in blocks:
        match block:
            case model.Paragraph():
                _show_section(screen, block.title, _paragraph(block, screen), block.note)
            case model.Facts():
                _show_section(screen, block.title, [_facts(block)])
            case model.Grid(terminal_rows=shown) if shown != 0:
                _show_section(screen, block.title, _grid(block, screen), block.full_note(shown))
            case model.Cards(cards, shown) if cards and shown:
                hidden = len(cards[shown:])
                note = f"And {hidden:,} more; --show {len(cards)} lists them." if hidden else ""
                _show_section(screen, "", _cards(cards[:shown], screen), note)
            case model.Lines(title, items, shown, most_lines) if items and shown:
                title += f" ({shown} of {len(items)})" if items[shown:] else ""
                _show_section(screen, title, _indented(items[:shown], screen, most_lines))


def _show_section(screen: Console, title: str, body: Parts = (), note: str = "") -> None:
    heading = [plain(title, "bold")] if title else []
    footing = [plain(note, "dim")] if note else []
    screen.print(Group("", *heading, *body, *footing), crop=False)


def _paragraph(paragraph: model.Paragraph, screen: Console) -> Parts:
    text, tone = paragraph.text, paragraph.tone
    if tone == "rule":
        lines = [text] if cell_len(text) + 2 <= screen.width else conditions_of(text)
        return [plain(f"  {line}", "cyan", wrap=False) for line in lines]
    if tone == "code":
        return [Padding.indent(plain(text, "cyan"), 2)]
    return [plain(text, "yellow" if tone == "warning" else "")]


def _facts(facts: model.Facts) -> Table:
    table = Table.grid(padding=(0, _GUTTER))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for name, value in facts.pairs:
        if value:
            table.add_row(plain(name), plain(value))
    return table


def _cards(cards: Iterable[model.Card], screen: Console) -> Parts:
    for card in cards:
        yield Text(f"\n{_INDENT}").join(_cut(plain(card.title, "bold"), screen, 2))
        yield from _indented(card.lines, screen)


def _indented(items: Iterable[model.Paragraph], screen: Console, most_lines: int = 1) -> Parts:
    """Cut each item to so many lines. Code keeps its end, since a log's lines begin alike."""
    room = most_lines * (screen.width - len(_INDENT))
    for item in items:
        text = plain(item.text)
        if item.tone == "code":
            text = Text(clipped(text.plain, room, tail_share=0.82), "cyan")
        yield from (Text(_INDENT) + line for line in _cut(text, screen, most_lines))


def _cut(text: Text, screen: Console, most_lines: int) -> Iterator[Text]:
    """Wrap `text` for an indent. If it goes on, its last line is filled up to an ellipsis."""
    width = screen.width - len(_INDENT)
    lines = text.wrap(screen, width)
    for number, line in enumerate(lines[:most_lines], 1):
        line.rstrip()
        if number == most_lines < len(lines):
            line.append(f" {lines[number].plain.rstrip()}…").truncate(width, overflow="ellipsis")
        yield line


def _grid(grid: model.Grid, screen: Console) -> Parts:
    """Lay a table out. If it is too wide, drop its optional columns, and then wrap the others."""

    def fit(widths: Sequence[int]) -> bool:
        return sum(widths) + _GUTTER * (len(widths) - 1) <= screen.width

    headings = shortened([heading for heading, _ in grid.columns])
    cells = [column[: grid.terminal_rows] for _, column in grid.columns]
    columns = [_column_texts([name, *own]) for name, own in zip(headings, cells, strict=True)]
    widths = [max(text.cell_len for text in column) for column in columns]
    while len(columns) > len(cells) - grid.optional_columns and not fit(widths):
        del columns[-1], widths[-1]
    header, *rows = zip(*columns, strict=True)
    if not fit(least := list(map(_least_width, columns, cells))):
        return _records(header, rows)
    while not fit(widths):
        can_wrap = [position for position, width in enumerate(widths) if width > least[position]]
        widths[max(can_wrap, key=widths.__getitem__)] -= 1
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    table.header_style = table.border_style = "dim"
    for name, width, numeric in zip(header, widths, grid.numeric, strict=False):
        table.add_column(name, justify="right" if numeric else "left", overflow="fold", width=width)
    for row in rows:
        table.add_row(*row)
    return [table]


def _column_texts(cells: Sequence[model.Cell]) -> list[Text]:
    """Render a column. The user's cells are shortened together, so that they stay different."""
    short = iter(shortened([cell for cell in cells if isinstance(cell, model.UserText)]))
    return [_text(next(short) if isinstance(cell, model.UserText) else cell) for cell in cells]


def _text(cell: model.Cell) -> Text:
    if not isinstance(cell, model.Highlighted):
        return plain(model.text_of(cell))
    text = Text()
    for is_folded, spans in groupby(cell.spans, lambda span: span.folded):
        for span in [model.Span("…")] if is_folded else spans:
            style = "bold underline" if span.discriminative else ""
            text += plain(span.text, f"{style} yellow" if span.differs else style)
    return text


def _least_width(column: Sequence[Text], cells: Sequence[model.Cell]) -> int:
    """Return the width at which no id or number is broken, and no word unless it is very long."""
    whole = [_text(c).cell_len for c in cells if isinstance(c, model.RowId | model.Number)]
    words = [min(cell_len(word), _LONGEST_WORD) for text in column for word in text.plain.split()]
    # A long text would be hard to read if it were wrapped to many very short lines.
    readable = min(max(text.cell_len for text in column) // 4, _LONGEST_WORD)
    return max([*whole, *words, readable])


def _records(header: Sequence[Text], rows: Sequence[Sequence[Text]]) -> Parts:
    """Give each cell a line, for a table that is too wide for the screen."""
    indent = min(max(name.cell_len for name in header), _LONGEST_WORD)
    for number, row in enumerate(rows):
        if number:
            yield ""
        for name, text in zip(header, row, strict=True):
            if text.plain:
                padding = " " * (max(indent - name.cell_len, 0) + _GUTTER)
                yield Text.assemble((name.plain, "dim"), padding, text, overflow="ignore")
