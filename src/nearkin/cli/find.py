"""`nearkin find`: from one row of a rare class to the others."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from nearkin.cli.options import JobsOption, option
from nearkin.cli.output import (
    JsonOption,
    Outputs,
    ReportOption,
    RowsOption,
    ShowOption,
    beside_rows,
    ids_of,
    origin_of,
)
from nearkin.cli.reading import SpreadOptions
from nearkin.cli.source import Source
from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.report.origin import Origin
from nearkin.tables.names import listed, quoted
from nearkin.tables.write import check_output

if TYPE_CHECKING:
    import polars as pl

    from nearkin.rare.found import Found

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
    jobs: JobsOption = -1,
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
    for path in filter(None, (output, report)):
        check_output(path, filter(None, [example]))
    outputs = Outputs(as_json, output, report)
    settings: dict[str, Any] = {
        "top": top,
        "method": method,
        "k": k,
        "screenings": screenings,
        "max_shifts": max_shifts,
        "expansion": expansion,
    }
    with outputs.open(options) as source:
        head, seeds = source.head, source.seed_rows(seed or ())
        non_members = source.seed_rows(non_member or (), "non-member")

        from nearkin.api import find as find_rows

        found = find_rows(
            source.X,
            seeds if example is None else _read_examples(example, options, head),
            non_members=non_members,
            nominal=source.nominal,
            ignore=None if isinstance(source, Source) else source.y,
            n_jobs=jobs,
            progress=True,
            **settings,
        )
        origin = origin_of(
            head, options, find, seed=seed, example=example, non_member=non_member, **settings
        )
        if isinstance(source, Source):
            _deliver(found, source, origin, outputs, show)
        else:
            from nearkin.cli.on_cluster import deliver_found

            deliver_found(found, source, origin, outputs, show)


def _deliver(found: Found, source: Source, origin: Origin, outputs: Outputs, show: int) -> None:
    from nearkin.rare.explain import explain
    from nearkin.report.found import findings, match_label, summarise_found

    members, explanation = found.members, explain(found.features, found.members)
    fields = findings(found, explanation, match_label(source.label, members, found.seeds))
    outputs.deliver(
        source,
        summarise_found(found, explanation, origin, show),
        fields | ids_of(source, members=members, ranking=found.ranking),
        lambda: beside_rows(source, members, score=found.scores[: len(members)]),
    )


def _read_examples(path: Path, options: SpreadOptions, source: Source) -> pl.DataFrame:
    """Read rows whose kinds of column the table has settled, since a row or two cannot."""
    import polars as pl

    from nearkin.data.features import gather
    from nearkin.tables.read import read_table

    features = gather(source.frame, nominal=source.nominal)
    levels = {str(c.name): c.levels for c in features.columns if c.kind == "nominal"}
    text = [name for name in levels if source.frame[name].dtype == pl.String]
    given = {
        name: value
        for name in _SHARED_WITH_EXAMPLES
        if (value := getattr(options, name)) is not None
    }
    try:
        examples = read_table(path, text=text, **given)
    except InputError as error:
        raise InputError(f"In the example: {error}") from error
    for name, doubt in examples.doubts.items():
        if name in features.names and name not in levels:
            raise InputError(f"In the example: {doubt}")
    terminal.notify(
        f"The example has {listed(new)} in {quoted(name)}, which no row of the table has."
        for name in text
        if options.scheduler is None  # on a cluster, `source` is only the first rows
        and (
            new := sorted(
                set(examples.frame[name].drop_nulls().cast(pl.String)) - set(levels[name])
            )
        )
    )
    return examples.frame
