"""`nearkin find`: from one row of a rare class to the others."""

from pathlib import Path
from typing import Annotated, Any, Literal

from nearkin.cli.options import (
    JsonOption,
    ReportOption,
    RowsOption,
    ShowOption,
    SpreadOptions,
    option,
)
from nearkin.cli.output import Run
from nearkin.errors import InputError
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table

_SHARED_WITH_EXAMPLES = ("encoding", "header", "decimal", "dates", "missing", "not_missing")


def _leri(text: str, metavar: str = "N") -> Any:
    return option(text, metavar, rich_help_panel="With --method leri")


def find(
    options: SpreadOptions,
    seed: Annotated[
        list[str] | None, option("Known members: 0-based rows, or ids with --id.", "ROW...")
    ] = None,
    example: Annotated[
        Path | None, option("Or a file of known members from outside the table.", "FILE")
    ] = None,
    non_member: Annotated[list[str] | None, option("Rows known not to belong.", "ROW...")] = None,
    top: Annotated[
        int | None, option("Return this many rows, in place of the group found.", "N", min=1)
    ] = None,
    method: Annotated[
        Literal["auto", "leri"], option("auto, or leri for the published method.", "NAME")
    ] = "auto",
    k: Annotated[int, _leri("Neighbours of a probe in the first phase.")] = 4,
    screenings: Annotated[int, _leri("Screening passes for each neighbour list.")] = 2,
    max_shifts: Annotated[int, _leri("How often a probe may move.")] = 10,
    expansion: Annotated[float, _leri("The distance limit over the core's spread.", "M")] = 2.0,
    show: ShowOption = 10,
    as_json: JsonOption = False,
    output: RowsOption = None,
    report: ReportOption = None,
) -> None:
    """Find the rows that are like one odd row. A --label only scores the result."""
    if bool(seed) == bool(example):
        raise InputError(
            "Give either --seed, with a 0-based row of the table, or --example, with a file of "
            "rows from outside it."
        )
    run = Run(find, options, as_json, output, report)
    settings: dict[str, Any] = {
        "top": top,
        "method": method,
        "k": k,
        "screenings": screenings,
        "max_shifts": max_shifts,
        "expansion": expansion,
    }
    with run.table(example) as table:
        from nearkin.rare import find as job
        from nearkin.report.found import VIEW

        seeds = seed if example is None else _read_examples(example, options)
        keywords = settings | options.keywords()
        found = job.find(table, seeds, non_members=non_member or (), progress=True, **keywords)
        origin = run.origin(show, seed=seed, example=example, non_member=non_member, **settings)
        run.deliver(found, VIEW, origin)


def _read_examples(path: Path, options: SpreadOptions) -> Table:
    from nearkin.tables.read import read_with

    shared = {name: getattr(options.reading(), name) for name in _SHARED_WITH_EXAMPLES}
    try:
        return read_with(path, ReadOptions(**shared), strict=False)
    except InputError as error:
        raise InputError(f"In the example: {error}") from error
