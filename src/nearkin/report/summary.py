"""What is said about a result, apart from how it is shown.

Every string here is plain text. Renderers escape it, so users' text may go anywhere.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple


class Number(NamedTuple):
    """A cell that is aligned and sorted as a number."""

    text: str
    value: float


class Key(NamedTuple):
    """A row's id. It is never cut or broken, so that it can be searched for and copied."""

    text: str


class Quoted(NamedTuple):
    """A cell of the user's table. A page shows it whole, and a terminal may shorten it."""

    text: str


class Piece(NamedTuple):
    """Some words, which may tell a class, differ from another cell's, or be folded away."""

    text: str
    tells: bool = False
    differs: bool = False
    folded: bool = False


class Marked(NamedTuple):
    """A text in pieces."""

    pieces: Sequence[Piece]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def unfolded(self) -> "Marked":
        return Marked([piece._replace(folded=False) for piece in self.pieces])


Cell = str | Number | Key | Quoted | Marked


@dataclass(frozen=True)
class Paragraph:
    """Sentences, a line of `code`, or a `rule`, which is broken only between its conditions."""

    text: str
    tone: Literal["plain", "warning", "code", "rule"] = "plain"
    title: str = ""
    note: str = ""


@dataclass(frozen=True)
class Facts:
    """A few named values."""

    pairs: Sequence[tuple[str, str]]
    title: str = ""


@dataclass(frozen=True)
class Grid:
    """A table.

    Attributes:
        terminal_rows: How many rows a terminal shows, if not all. With 0 it is for pages only.
        total: How many rows there are, if `rows` are only the first.
        spare_columns: How many of the last columns a narrow terminal may leave out.
        beside: A plot that a page puts next to the table.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    terminal_rows: int | None = None
    total: int = 0
    spare_columns: int = 0
    beside: "Plot | None" = None

    def note_on(self, shown: int | None = None) -> str:
        """Return the note, which begins by saying so if only the first `shown` rows are seen."""
        seen, total = len(self.rows[:shown]), max(self.total, len(self.rows))
        return (f"The first {seen:,} of {total:,}. " * (seen < total) + self.note).strip()

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers."""
        places = range(len(self.header))
        return [any(isinstance(row[place], Number) for row in self.rows) for place in places]


class Mark(NamedTuple):
    """How a group of rows is drawn: a Matplotlib `marker`, and the same as a `sign` in text."""

    colour: str
    marker: str
    sign: str


@dataclass(frozen=True)
class Plot:
    """A picture for pages. Nothing is computed or imported for it until `draw` is called."""

    title: str
    draw: Callable[[], Sequence[Any]]  # gives Matplotlib figures
    note: str = ""
    legend: Sequence[tuple[str, Mark]] = ()


@dataclass(frozen=True)
class Advice:
    """Something to do next, as a `command` for the shell and as a `call` for a notebook."""

    text: str
    command: str = ""
    call: str = ""


@dataclass(frozen=True)
class Card:
    """One of several findings, with its own next step. Its `paragraphs` are made when shown."""

    title: str
    paragraphs: Callable[[], Sequence[Paragraph]]
    advice: Advice
    in_terminal: bool = True


Block = Paragraph | Facts | Grid | Plot | Card


@dataclass(frozen=True)
class Summary:
    """The answer in a sentence, then the evidence, then what to do next."""

    title: str
    headline: str
    blocks: Sequence[Block] = ()
    advice: Sequence[Advice] = ()
    notices: Sequence[str] = ()


def text_of(cell: Cell) -> str:
    """Return the words in a cell."""
    return cell if isinstance(cell, str) else cell.text
