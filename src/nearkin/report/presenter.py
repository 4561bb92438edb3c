"""The questions and messages of a review, which the terminal and the browser both show."""

from collections.abc import Sequence
from typing import NamedTuple

from nearkin.arrays import Rows
from nearkin.io.names import counted
from nearkin.report.comparison import Comparison, compare, not_compared
from nearkin.report.rows import row_names
from nearkin.report.view import QueryMode
from nearkin.report.wording import word_list
from nearkin.review.file_format import Answer
from nearkin.review.review import Review


class Question(NamedTuple):
    """A row to be judged, with a line for each column. The most discriminative come first."""

    row: int
    name: str
    lines: Sequence[Comparison]
    not_compared: Sequence[Comparison]
    notes: Sequence[str]

    def not_shown(self, shown: int) -> str:
        """Return a sentence on the columns after the first `shown`, if there are any."""
        hidden = self.lines[shown:]
        starred = sum(line.is_outside for line in hidden)
        among = f", {starred:,} with a *" if starred else ""
        return f"Not shown: {counted(len(hidden), 'column')}{among}." if hidden else ""


class ReviewPresenter(NamedTuple):
    """Puts the state of a review into words, and passes answers on to it."""

    review: Review
    mode: QueryMode = "likely"

    def name(self, row: int) -> str:
        """Return what a row is called, such as `row 12` or `order A-12`."""
        return row_names(self.review.data, [row])[0]

    @property
    def seed(self) -> int:
        """The row that questions are compared with: the latest seed."""
        return int(self.review.seeds[-1])

    def question(self, row: int | None = None) -> Question | None:
        """Return the question on `row` or, by default, on the next row. None means none is left."""
        review = self.review
        rows = self._next_rows().tolist() if row is None else [row]
        if not rows:
            return None
        row, notes = rows[0], []
        lines = compare(review.data, row, self.seed, review.confirmed)
        ignored = not_compared(review.data, row, self.seed)
        if self.mode == "random":
            notes.append("This row was drawn at random.")
        elif self.mode == "likely" and review.scouts_among(1):
            notes.append("This is a long shot, in search of other parts of the class.")
        if duplicates := len(review.twins([row])) - 1:
            but = ", apart from the columns not compared" if ignored else ""
            notes.append(f"The answer also holds for {counted(duplicates, 'identical row')}{but}.")
        return Question(row, self.name(row), lines, ignored, notes)

    def _next_rows(self) -> Rows:
        if self.mode == "skipped":
            return self.review.skipped[:1]
        return self.review.sample() if self.mode == "random" else self.review.propose()

    def record(self, row: int, answer: Answer) -> tuple[bool, str]:
        """Record an answer unless `row` has one. Return whether it was recorded, and a message."""
        if self.review.answer_once(row, answer, despite_skip=self.mode != "likely"):
            return True, f"Saved: {answer} for {self.name(row)}."
        earlier = self.review.answers.get(row, "yes")
        return False, f"Not recorded: {self.name(row)} already has the answer {earlier}."

    def undo(self, step: int) -> tuple[bool, str]:
        """Undo the last answer if the review is at `step`. Return whether it was, and a message."""
        if (row := self.review.undo(at_step=step)) is not None:
            return True, f"Took back the answer on {self.name(row)}."
        if step == self.review.step:
            return False, "There is nothing to undo."
        why = "the review had moved on elsewhere. This is where it stands."
        return False, f"Nothing was undone: {why}"

    def tally(self) -> str:
        """Return how many answers of each kind there are."""
        said = list(self.review.answers.values())
        return f"{said.count('yes'):,} yes, {said.count('no'):,} no, {said.count('skip'):,} skipped"

    def members_left(self) -> str:
        """Return what the stopping rule and any random sample say of the members not yet found."""
        return " ".join(filter(None, [self._stop(), self._bound()]))

    def _stop(self) -> str:
        review = self.review
        if (noes := review.noes_in_a_row) < review.patience:
            return ""
        known = "nothing more lies near the rows found"
        if len(review.twins(review.confirmed)) == len(review.seeds):
            known = "the seeds led nowhere" if len(review.seeds) > 1 else "the seed led nowhere"
        return f"The last {noes:,} answers were all no: {known}. Members may still lie elsewhere."

    def _bound(self) -> str:
        if not (bound := self.review.bound):
            return ""
        return (
            f"A random sample of {bound.sampled:,} of the {bound.rows:,} open rows held "
            f"{counted(bound.found, 'member')}. With 95% confidence, at most "
            f"{bound.most_left:,} of the rows without an answer are members."
        )

    def signal(self) -> str:
        """Return what to say beside a question: that it is time to stop, or how a sample stands."""
        if self.mode != "random":
            return self._stop() if self.mode == "likely" else ""
        plan = "The sample is large enough, and you can stop."
        if count := self.review.rows_to_sample:
            plan = f"Answer {counted(count, 'more random row')} for a full sample."
            if not ((bound := self.review.bound) and bound.found):
                plan += " If none is a member, at most 1% of the open rows are."
        return f"{self._bound()} {plan}".lstrip()

    def other_modes(self) -> dict[QueryMode, str]:
        """Return the other kinds of rows that can be asked about, each in a few words."""
        review = self.review
        modes: dict[QueryMode, tuple[object, str]] = {
            "likely": (True, "return to the likely rows"),
            "skipped": (len(review.skipped), "revisit the skips"),
            "random": (review.rows_to_sample, "bound the members left with random rows"),
        }
        return {mode: words for mode, (rows, words) in modes.items() if rows and mode != self.mode}

    def add_seed(self, reference: str) -> tuple[bool, str]:
        """Add the seed with this position or id. Return whether it was new, and a message."""
        review, known, told = self.review, len(self.review.seeds), len(self.review.notices)
        review.add_seeds([reference])
        if len(review.seeds) == known:
            return False, "That row is a seed already."
        return True, " ".join([f"The seed is now {self.name(self.seed)}.", *review.notices[told:]])

    def found_by(self) -> list[str]:
        """Return why each member is one: seed, yes, identical or predicted."""
        review = self.review
        reasons = dict.fromkeys(review.twins(review.confirmed).tolist(), "identical")
        reasons |= dict.fromkeys(review.confirmed.tolist(), "yes")
        reasons |= dict.fromkeys(review.seeds.tolist(), "seed")
        return [reasons.get(row, "predicted") for row in review.members.tolist()]

    def headline(self) -> str:
        """Return how many members there are, and how they were found."""
        reasons, confirmed = self.found_by(), len(self.review.confirmed)
        parts = ["all confirmed" if confirmed == len(reasons) > 1 else f"{confirmed:,} confirmed"]
        for reason, words in (("identical", "identical to those"), ("predicted", "predicted")):
            if count := reasons.count(reason):
                parts.append(f"{count:,} {words}")
        table = counted(self.review.data.height, "row")
        return f"{counted(len(reasons), 'member')} in {table}: {word_list(parts)}."
