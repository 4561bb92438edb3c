"""The document model of a report, which the terminal and the HTML templates both render.

Every string here is plain text. The renderers escape it, so users' text may go anywhere.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple


class Number(NamedTuple):
    """A cell that is aligned and sorted as a number."""

    text: str
    value: float


class RowId(str):
    """A row's id. It is never cut or wrapped, so that it can be searched for and copied."""


class UserText(str):
    """A cell of the user's table. A page shows it whole, and a terminal may shorten it."""


class Span(NamedTuple):
    """A run of characters with one style.

    Attributes
    ----------
    text : str
    discriminative : bool
        Whether it is a word that sets the confirmed rows apart from the others.
    differs : bool
        Whether it differs from the cell that it is compared with.
    folded : bool
        Whether it is hidden until the reader asks for the whole cell.
    """

    text: str
    discriminative: bool = False
    differs: bool = False
    folded: bool = False


class Highlighted(NamedTuple):
    """A cell whose text is made of styled spans."""

    spans: Sequence[Span]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    def unfolded(self) -> "Highlighted":
        return Highlighted([span._replace(folded=False) for span in self.spans])


Cell = str | Number | RowId | UserText | Highlighted
GridColumn = tuple[str, Sequence[Cell]]  # A heading and the cells below it.


class Paragraph(NamedTuple):
    """Sentences, a line of code, or a rule, which is wrapped only between its conditions."""

    text: str
    tone: Literal["plain", "warning", "code", "rule"] = "plain"
    title: str = ""
    note: str = ""


class Facts(NamedTuple):
    """A few named values. One that is empty is left out."""

    pairs: Sequence[tuple[str, str]]
    title: str = ""


class Grid(NamedTuple):
    """A table in a report.

    Attributes
    ----------
    title : str
    columns : sequence of (str, sequence of cells)
    note : str
    terminal_rows : int or None
        How many rows a terminal shows, if not all. With 0 the table appears only in pages.
    total : int
        How many rows there are, if `columns` hold only the first of them.
    optional_columns : int
        How many of the last columns a narrow terminal may leave out.
    beside : Plot or None
        A plot that a page puts next to the table.
    is_folded : bool
        Whether a page hides the table under its title until it is asked for.
    """

    title: str
    columns: Sequence[GridColumn]
    note: str = ""
    terminal_rows: int | None = None
    total: int = 0
    optional_columns: int = 0
    beside: "Plot | None" = None
    is_folded: bool = False

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(cells for _, cells in self.columns), strict=True))

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        return [any(isinstance(cell, Number) for cell in cells) for _, cells in self.columns]

    def full_note(self, shown: int | None = None) -> str:
        """Return the note, after a sentence on how many rows are shown if some are left out."""
        seen, total = len(self.rows[:shown]), max(self.total, len(self.rows))
        some = f"The first {seen:,} of {total:,}." if seen < total else ""
        return f"{some} {self.note}".strip()


class PointStyle(NamedTuple):
    """How a group is drawn: its colour, its Matplotlib marker, and that marker as a character."""

    colour: str
    marker: str
    symbol: str


class Plot(NamedTuple):
    """A picture for pages. `draw` returns Matplotlib figures, and is called only for a page."""

    title: str
    draw: Callable[[], Sequence[Any]]
    note: str = ""
    legend: Sequence[tuple[str, PointStyle]] = ()


class Advice(NamedTuple):
    """Something to do next, as a `command` for the shell and as a `call` for a notebook."""

    text: str
    command: str = ""
    call: str = ""


class Card(NamedTuple):
    """One of several findings. A terminal has only its title and `lines`, cut to fit.

    A page goes on with its `details`, which are computed only then, and its advice.
    """

    title: str
    lines: list[Paragraph]
    details: Callable[[], list[Paragraph | None]]
    advice: Advice


class Cards(NamedTuple):
    """Findings, of which a terminal shows the first."""

    items: Sequence[Card]
    terminal_items: int


class Lines(NamedTuple):
    """A list, of which a terminal shows the first items, each cut to a few lines."""

    title: str
    items: Sequence[Paragraph]
    terminal_items: int
    terminal_lines: int = 1


# The renderers skip None, and Cards and Lines without items.
Block = Paragraph | Facts | Grid | Plot | Cards | Lines | None


class Summary(NamedTuple):
    """A report: the answer in a sentence, then the evidence, then what to do next."""

    title: str
    headline: str
    blocks: Sequence[Block] = ()
    advice: Sequence[Advice] = ()
    notices: Sequence[str] = ()


def text_of(cell: Cell) -> str:
    """Return the text of a cell."""
    return cell if isinstance(cell, str) else cell.text
