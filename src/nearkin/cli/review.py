"""`nearkin review`: say yes or no to proposed rows, in the terminal or in a browser."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.options import (
    JobOptions,
    JsonOption,
    RowsOption,
    option,
    output_option,
)
from nearkin.cli.output import Run
from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.tables.names import counted
from nearkin.tables.write import check_writable


def review(
    options: JobOptions,
    seed: Annotated[
        list[str] | None,
        option(
            "Rows known to be members: 0-based, or ids with --id. Optional on resuming.", "ROW..."
        ),
    ] = None,
    save: Annotated[
        Path | None,
        option("Where answers are kept. Left out, NAME.review.jsonl in this folder.", "FILE"),
    ] = None,
    web: Annotated[bool, option("Review in a browser.", "", "--web")] = False,
    port: Annotated[
        int, option("The port for --web; 0 takes a free one.", "N", min=0, max=65535)
    ] = 0,
    browse: Annotated[
        bool, typer.Option("--open/--no-open", help="Whether --web opens the browser.", metavar="")
    ] = True,
    show: Annotated[
        int, output_option("How many columns to show of a row.", metavar="N", min=1)
    ] = 12,
    as_json: JsonOption = False,
    output: RowsOption = None,
) -> None:
    """Say yes or no to proposed rows, until a rare class is found. Starting again resumes."""
    path = _saved_file(options.file, save, web)
    if not seed and not path.exists():
        raise InputError(
            f"Give a known member with --seed. There is no review in {path} to resume."
        )
    check_writable(path, [options.file])
    run = Run(review, options, as_json, output)
    with run.table(path) as table:
        from nearkin.report.dialogue import Dialogue
        from nearkin.report.review import VIEW
        from nearkin.review.review import Review

        state = Review(table, seed or (), path=path, ask_twins=False, **options.keywords())
    dialogue = Dialogue(state, run.origin(save=save))
    resumed = f"Resuming after {counted(len(state.answers), 'answer')}. " if state.answers else ""
    terminal.notify([*state.notices, f"{resumed}Each answer is saved at once in {path}."])
    if web:
        from nearkin.web.server import serve

        serve(dialogue, port, browse)
    else:
        from nearkin.cli.asking import ask

        ask(dialogue, show)
    state.refresh()
    run.deliver(state, VIEW, dialogue.origin)


def _saved_file(table: Path, save: Path | None, web: bool) -> Path:
    if str(table) == "-" and not (web and save):
        raise InputError("Answers come from standard input, so the table cannot. Name its file.")
    return save or Path(f"{table.stem}.review.jsonl")
