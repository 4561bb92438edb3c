"""`nearkin review` and `nearkin apply`: say yes or no to proposed rows, and use the answers."""

from pathlib import Path
from signal import SIGINT, SIGTERM

import typer

from nearkin.cli.command import Command, DaskCommand
from nearkin.cli.interrupt import until_signalled
from nearkin.cli.options import SHOW, SQL, Several, option, output_option
from nearkin.errors import InputError
from nearkin.io.names import counted
from nearkin.io.writing import check_writable, write_text
from nearkin.report import terminal
from nearkin.report.view import QueryMode

FOUND, CANNOT_TELL = 3, 4  # An error exits with 2, and a crash with 1.
_FAIL_HELP = f"Exit with {FOUND} if there are members, or {CANNOT_TELL} if the rows have drifted."


class ReviewCommand(Command):
    """Say yes or no to proposed rows, until a rare class is found. Starting again resumes."""

    seed: Several = option(
        "Members: 0-based rows, or ids with --id. Optional on resuming.", "ROW..."
    )
    save: Path | None = option(
        "Where answers are kept. Left out, NAME.review.jsonl in this folder.", "FILE"
    )
    add_seed: Several = option("More members, for a saved review.", "ROW...")
    remove_seed: Several = option("Takes back an --add-seed.", "ROW...")
    ask: QueryMode = option(
        "Which rows: likely, skipped, or random to bound what is left.", "KIND", default="likely"
    )
    web: bool = option("Review in a browser.", "", "--web", default=False)
    port: int = option("For --web; 0 takes a free one.", "N", default=0, min=0, max=65535)
    browse: bool = option("Whether --web opens a browser.", "", "--open/--no-open", default=True)
    show: int = output_option("Columns to show of a row.", "N", default=12, min=1)
    model: Path | None = output_option("Write the model, for apply: JSON without rows.", "FILE")
    sql: str | None = SQL

    def run(self) -> None:
        from nearkin.cli.prompts import ask
        from nearkin.report.export import to_json
        from nearkin.report.presenter import ReviewPresenter
        from nearkin.report.views.review import VIEW
        from nearkin.review.review import Review

        if str(self.file) == "-" and not (self.web and self.save):
            raise InputError(
                "Answers come from standard input, so the table cannot. Name its file."
            )
        path = self.save or Path(f"{self.file.stem}.review.jsonl")
        if not self.seed and not path.exists():
            raise InputError(f"Give a known member with --seed. There is no review in {path}.")
        check_writable(path, [self.file])
        with self.table(path) as table:
            keywords = self.keywords()
            keywords["progress"] = False  # A progress bar would disturb the questions.
            review = Review(table, self.seed or (), path=path, ask_twins=False, **keywords)
        if self.remove_seed:
            review.remove_seeds(self.remove_seed)
        if self.add_seed:
            review.add_seeds(self.add_seed)
        answers = len(review.answers)
        resumed = f"Resuming after {counted(answers, 'answer')}. " if answers else ""
        terminal.notify([*review.notices, f"{resumed}Each answer is saved at once in {path}."])
        presenter = ReviewPresenter(review, self.ask)
        if self.web:
            from nearkin.web.server import serve

            presenter.question()  # This compiles the kernels before the page is opened.
            with until_signalled(SIGTERM, SIGINT):
                serve(presenter, self.context(), self.show, self.port, self.browse)
        else:
            with until_signalled(SIGTERM):
                ask(presenter, self.show)
        review.refresh()
        review.save_rule()
        if self.model:
            write_text(to_json(review.model), self.model)
        self.deliver(review, VIEW)


class ApplyCommand(DaskCommand):
    """Rank the rows of a new table by what a review learned."""

    saved: Path = typer.Argument(metavar="SAVED", help="A model's file or a saved review.")
    fail_if_found: bool = option(_FAIL_HELP, "", "--fail-if-found", default=False)
    show: int = SHOW
    sql: str | None = SQL

    def run(self) -> None:
        from nearkin.report.views.applied import VIEW
        from nearkin.review.apply import apply_review, model_of

        model = model_of(self.saved)  # This reports swapped arguments before a table is read.
        with self.table(self.saved) as table:
            applied = apply_review(model, table, **self.keywords())
            self.deliver(applied, VIEW)
        if self.fail_if_found and (applied.drifted or len(applied.members)):
            raise typer.Exit(CANNOT_TELL if applied.drifted else FOUND)
