"""The questions of a review in the terminal. They are printed on standard error."""

import sys

from rich.console import Console

from nearkin.errors import InputError
from nearkin.io.names import quoted
from nearkin.report.comparison import Comparison
from nearkin.report.presenter import Question, ReviewPresenter
from nearkin.report.summary import Grid, GridColumn, UserText
from nearkin.report.terminal import console, plain, show_blocks
from nearkin.report.views.explanation import rule_block
from nearkin.report.wording import clipped
from nearkin.review.file_format import Answer

_ANSWERS: dict[str, Answer] = {"yes": "yes", "no": "no", "skip": "skip"}
_WORDS = (*_ANSWERS, "undo", "all", "rule", "quit")
_PROMPT = "A member? [y]es [n]o [s]kip [u]ndo [a]ll columns [r]ule [q]uit: "


def ask(presenter: ReviewPresenter, show: int) -> None:
    """Ask until the user quits, the input ends or no row is left. `show` columns are shown."""
    screen = console(stderr=True)
    seed = presenter.question(presenter.seed)
    assert seed is not None
    cells = dict(_columns(_lines(seed, show)))
    columns = [(heading, cells[heading]) for heading in ("column", "seed", "typical")]
    show_blocks([Grid(f"The seed is {seed.name}", columns)], screen)
    try:
        while _ask_once(presenter, show, screen):
            pass
    except KeyboardInterrupt:
        screen.print("\nStopped. Every answer is saved; start again to resume.")
        raise


def _ask_once(presenter: ReviewPresenter, show: int, screen: Console) -> bool:
    """Ask one question until it is answered or undone, and return whether to go on."""
    question, step = presenter.question(), presenter.review.step
    if question is None:
        screen.print("\nNo row is left to ask about.")
        screen.print(plain(_ways_to_go_on(presenter)))
    else:
        _show_question(presenter, question, show, screen)
    # With no row left the prompt stays, so that the last answer can be undone.
    while (word := _read_word(_PROMPT if question else "[u]ndo [r]ule [q]uit: ", screen)) != "quit":
        if word == "undo":
            _, message = presenter.undo(step)
            screen.print(plain(message))
            return True
        if word == "rule":
            show_blocks([rule_block(presenter.review.explanation)], screen)
        elif question is None:
            break
        elif word == "all":
            _show_question(presenter, question, None, screen)
        else:
            is_recorded, message = presenter.record(question.row, _ANSWERS[word])
            if not is_recorded:
                screen.print(plain(message, "yellow"))
            return True
    return False


def _lines(question: Question, show: int | None) -> list[Comparison]:
    """Return the first `show` columns or, with None, every column with nothing folded."""
    lines = list(question.lines[:show])
    lines += [c._replace(column=f"{c.column} (not compared)") for c in question.not_compared]
    if show is None:
        return [c._replace(value=c.value.unfolded(), seed=c.seed.unfolded()) for c in lines]
    return lines


def _columns(lines: list[Comparison], with_confirmed: bool = False) -> list[GridColumn]:
    columns: list[GridColumn] = [
        ("column", [UserText(line.column) for line in lines]),
        ("this row", [line.value for line in lines]),
        ("", ["*" if line.is_outside else "" for line in lines]),
        ("seed", [line.seed for line in lines]),
    ]
    if with_confirmed:
        columns.append(("confirmed", [line.confirmed for line in lines]))
    return [*columns, ("typical", [UserText(line.typical) for line in lines])]


def _show_question(
    presenter: ReviewPresenter, question: Question, show: int | None, screen: Console
) -> None:
    review, lines, notes = presenter.review, _lines(question, show), []
    spans = [span for line in lines for span in (*line.value.spans, *line.seed.spans)]
    if any(line.is_outside for line in lines):
        notes.append("* is outside what the confirmed rows hold.")
    if any(span.discriminative for span in spans):
        notes.append("Underlined words tell the confirmed rows from others.")
    if any(span.folded for span in spans):
        notes.append("[a]ll also opens long cells.")
    if show is not None and (hidden := question.not_shown(show)):
        notes.append(hidden)
    title = f"Question {len(review.answers) + 1:,}: {question.name} (so far {presenter.tally()})"
    columns, note = _columns(lines, len(review.confirmed) > 1), " ".join([*notes, *question.notes])
    show_blocks([Grid(title, columns, note, optional_columns=1)], screen)
    if signal := presenter.signal():
        ways = _ways_to_go_on(presenter) if presenter.mode == "likely" else ""
        screen.print(plain(f"{signal} {ways}".rstrip(), "bold yellow"))


def _ways_to_go_on(presenter: ReviewPresenter) -> str:
    ways = [f"--ask {mode} to {words}" for mode, words in presenter.other_modes().items()]
    ways.insert(0, "--add-seed ROW to go on from another member")
    return f"You can quit, and resume with {', or with '.join(ways)}."


def _read_word(prompt: str, screen: Console) -> str:
    typed_by_hand = sys.stdin.isatty()
    while True:
        screen.print(plain(prompt, "bold"), end="", soft_wrap=True)
        line = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
        typed = line.strip().lower()
        if not line or not typed_by_hand:
            screen.print(plain(clipped(typed, 60)))
        if not line:
            return "quit"
        for word in _WORDS:
            if typed in (word, word[0]):
                return word
        if typed and not typed_by_hand:
            # Going on would put each later answer on the wrong row.
            raise InputError(
                f"{quoted(typed)} is not an answer: give y, n, s, u or q, one to a line. "
                "The answers before it are saved."
            )
