"""The questions of a review in the terminal. They are printed on standard error."""

import sys
from typing import cast

from nearkin.errors import InputError
from nearkin.io.names import quoted
from nearkin.report.comparison import Comparison
from nearkin.report.presenter import Question, ReviewPresenter
from nearkin.report.summary import Grid, GridColumn, UserText
from nearkin.report.terminal import console, plain, show_blocks
from nearkin.report.views.explanation import rule_block
from nearkin.report.wording import clipped
from nearkin.review.file_format import Answer

_CHOICES = ("yes", "no", "skip", "undo", "all", "rule", "quit")
_WORDS = {typed: word for word in _CHOICES for typed in (word, word[0])}
_PROMPT = "A member? [y]es [n]o [s]kip [u]ndo [a]ll columns [r]ule [q]uit: "


class TerminalReview:
    """Asks the presenter's questions, each with `show` columns of its row."""

    def __init__(self, presenter: ReviewPresenter, show: int) -> None:
        self._presenter, self._show, self._screen = presenter, show, console(stderr=True)

    def run(self) -> None:
        """Ask until the user quits, the input ends or no row is left."""
        seed = self._presenter.question(self._presenter.seed)
        assert seed is not None
        columns = _columns(_lines(seed, self._show), leave_out=("this row", "", "confirmed"))
        show_blocks([Grid(f"The seed is {seed.name}", columns)], self._screen)
        try:
            while self._ask_once():
                pass
        except KeyboardInterrupt:
            self._screen.print("\nStopped. Every answer is saved; start again to resume.")
            raise

    def _ask_once(self) -> bool:
        """Ask one question until it is answered or undone, and return whether to go on."""
        presenter, screen = self._presenter, self._screen
        question, step = presenter.question(), presenter.review.step
        if question is None:
            screen.print("\nNo row is left to ask about.")
            screen.print(plain(self._ways_to_go_on()))
        else:
            self._show_question(question, self._show)
        # With no row left the prompt stays, so that the last answer can be undone.
        prompt = _PROMPT if question else "[u]ndo [r]ule [q]uit: "
        while (word := self._read_word(prompt)) != "quit":
            if word == "undo":
                _, message = presenter.undo(step)
                screen.print(plain(message))
                return True
            if word == "rule":
                show_blocks([rule_block(presenter.review.explanation)], screen)
            elif question is None:
                break
            elif word == "all":
                self._show_question(question, None)
            else:
                is_recorded, message = presenter.record(question.row, cast(Answer, word))
                if not is_recorded:
                    screen.print(plain(message, "yellow"))
                return True
        return False

    def _show_question(self, question: Question, show: int | None) -> None:
        presenter, lines, notes = self._presenter, _lines(question, show), []
        spans = [span for line in lines for span in (*line.value.spans, *line.seed.spans)]
        if any(line.is_outside for line in lines):
            notes.append("* is outside what the confirmed rows hold.")
        if any(span.discriminative for span in spans):
            notes.append("Underlined words tell the confirmed rows from others.")
        if any(span.folded for span in spans):
            notes.append("[a]ll also opens long cells.")
        if show is not None and (hidden := question.not_shown(show)):
            notes.append(hidden)
        number, note = len(presenter.review.answers) + 1, " ".join([*notes, *question.notes])
        title = f"Question {number:,}: {question.name} (so far {presenter.tally()})"
        columns = _columns(lines, () if len(presenter.review.confirmed) > 1 else ("confirmed",))
        show_blocks([Grid(title, columns, note, optional_columns=1)], self._screen)
        if signal := presenter.signal():
            ways = self._ways_to_go_on() if presenter.mode == "likely" else ""
            self._screen.print(plain(f"{signal} {ways}".rstrip(), "bold yellow"))

    def _ways_to_go_on(self) -> str:
        ways = [f"--ask {mode} to {why}" for mode, why in self._presenter.other_modes().items()]
        ways.insert(0, "--add-seed ROW to go on from another member")
        return f"You can quit, and resume with {', or with '.join(ways)}."

    def _read_word(self, prompt: str) -> str:
        typed_by_hand = sys.stdin.isatty()
        while True:
            self._screen.print(plain(prompt, "bold"), end="", soft_wrap=True)
            line = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
            typed = line.strip().lower()
            if not line or not typed_by_hand:
                self._screen.print(plain(clipped(typed, 60)))
            if not line:
                return "quit"
            if typed in _WORDS:
                return _WORDS[typed]
            if typed and not typed_by_hand:
                # Going on would put each later answer on the wrong row.
                raise InputError(
                    f"{quoted(typed)} is not an answer: give y, n, s, u or q, one to a line. "
                    "The answers before it are saved."
                )


def _lines(question: Question, show: int | None) -> list[Comparison]:
    """Return the first `show` columns or, with None, every column with nothing folded."""
    lines = list(question.lines[:show])
    lines += [c._replace(column=f"{c.column} (not compared)") for c in question.not_compared]
    if show is None:
        return [c._replace(value=c.value.unfolded(), seed=c.seed.unfolded()) for c in lines]
    return lines


def _columns(lines: list[Comparison], leave_out: tuple[str, ...]) -> list[GridColumn]:
    columns: list[GridColumn] = [
        ("column", [UserText(line.column) for line in lines]),
        ("this row", [line.value for line in lines]),
        ("", ["*" if line.is_outside else "" for line in lines]),
        ("seed", [line.seed for line in lines]),
        ("confirmed", [line.confirmed for line in lines]),
        ("typical", [UserText(line.typical) for line in lines]),
    ]
    return [(heading, cells) for heading, cells in columns if heading not in leave_out]
