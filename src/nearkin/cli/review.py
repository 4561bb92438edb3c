"""`nearkin review`: say yes or no to proposed rows, in the terminal or in a browser."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nearkin.cli.options import JobsOption, option
from nearkin.cli.output import (
    JsonOption,
    Outputs,
    RowsOption,
    beside_rows,
    ids_of,
    origin_of,
    output_option,
)
from nearkin.cli.reading import SourceOptions
from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.tables.names import counted
from nearkin.tables.write import check_output

if TYPE_CHECKING:
    import polars as pl


def review(
    options: SourceOptions,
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
    jobs: JobsOption = -1,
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
    check_output(path, [options.file, *filter(None, [output])])
    outputs = Outputs(as_json, output)
    source = outputs.load(options)

    from nearkin.report.found import match_label
    from nearkin.report.review import Dialogue, summarise_review
    from nearkin.review.review import Review

    seeds = source.seed_rows(seed or ())
    state = Review(
        source.frame, seeds, path=path, ask_twins=False, nominal=source.nominal, n_jobs=jobs
    )
    dialogue = Dialogue(state, source.frame, origin_of(source, options, review, save=save))
    resumed = f"Resuming after {counted(len(state.answers), 'answer')}. " if state.answers else ""
    terminal.notify([*state.notices, f"{resumed}Each answer is saved at once in {path}."])

    def member_rows() -> pl.DataFrame:
        rows = state.members
        return beside_rows(source, rows, found_by=dialogue.grounds(rows), score=state.scores[rows])

    if web:
        from nearkin.web.server import serve

        serve(dialogue, member_rows, port, browse)
    else:
        from nearkin.cli.asking import ask

        ask(dialogue, show)

    state.refresh()
    explanation, members = dialogue.explanation(), state.members
    match = match_label(source.label, members, state.seeds)
    fields = {
        "members": members,
        "confirmed": state.confirmed,
        "seeds": state.seeds,
        "answers": state.answers,
        "exhausted": state.exhausted,
        "explanation": explanation,
        "label": match,
        "path": str(path),
        **ids_of(source, members=members, confirmed=state.confirmed, seeds=state.seeds),
    }
    summary = summarise_review(dialogue, explanation, match)
    outputs.deliver(source, summary, fields, member_rows)


def _saved_file(table: Path, save: Path | None, web: bool) -> Path:
    if str(table) == "-" and not (web and save):
        raise InputError("Answers come from standard input, so the table cannot. Name its file.")
    return save or Path(f"{table.stem}.review.jsonl")
