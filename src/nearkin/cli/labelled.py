"""The commands for a table with a label: `conflicts`, `reduct` and `select`.

Each imports its job only when it runs, which keeps `--help` quick.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from nearkin.cli.options import (
    ColumnsOption,
    JsonOption,
    MethodOption,
    MetricOption,
    RadiusOption,
    ReportOption,
    RowsOption,
    ScaleOption,
    ShowOption,
    SpreadOptions,
    option,
)
from nearkin.cli.output import Run


def conflicts(
    options: SpreadOptions,
    radius: RadiusOption = None,
    metric: MetricOption = "euclidean",
    scale: ScaleOption = "auto",
    method: MethodOption = "auto",
    show: ShowOption = 10,
    as_json: JsonOption = False,
    output: RowsOption = None,
    report: ReportOption = None,
) -> None:
    """List the rows that sit next to a row of another class."""
    run = Run(conflicts, options, as_json, output, report)
    with run.table() as table:
        from nearkin.report.conflicts import VIEW
        from nearkin.rough.region import positive_region

        settings = {"radius": radius, "metric": metric, "scale": scale}
        region = positive_region(table, method=method, **_keywords(options, settings))
        run.deliver(region, VIEW, run.origin(show, **settings))


def reduct(
    options: SpreadOptions,
    radius: RadiusOption = None,
    metric: MetricOption = "euclidean",
    scale: ScaleOption = "auto",
    method: MethodOption = "auto",
    tolerance: Annotated[
        float, option("The share of the full dependency to give up: 0.01 stops at 99%.", "SHARE")
    ] = 0.0,
    core: Annotated[
        bool, option("List the columns that every reduct needs.", "", "--core")
    ] = False,
    prune: Annotated[bool, option("Drop columns that later ones made needless.", "")] = True,
    as_json: JsonOption = False,
    output: ColumnsOption = None,
    report: ReportOption = None,
) -> None:
    """Find few columns that separate the classes as well as all do."""
    run = Run(reduct, options, as_json, output, report)
    with run.table() as table:
        from nearkin.report.reduct import VIEW
        from nearkin.rough import reduct as job

        settings = {"radius": radius, "metric": metric, "scale": scale}
        settings |= {"tolerance": tolerance, "prune": prune}
        result = job.reduct(table, method=method, **_keywords(options, settings))
        run.deliver(result, VIEW, run.origin(0, core=core, **settings))


def select(
    options: SpreadOptions,
    n_columns: Annotated[
        int | None, option("How many columns to choose. Left out, as many as pay.", "N", min=1)
    ] = None,
    scale: Annotated[
        Literal["auto", "minmax", "rank", "none"],
        option("minmax, rank, none, or auto: the mean of minmax and rank.", "NAME"),
    ] = "auto",
    as_json: JsonOption = False,
    output: ColumnsOption = None,
    report: ReportOption = None,
) -> None:
    """Choose the few columns that predict the class best."""
    run = Run(select, options, as_json, output, report)
    with run.table() as table:
        from nearkin.report.selection import VIEW
        from nearkin.selection import select as job

        settings = {"n_columns": n_columns, "scale": scale}
        result = job.select(table, **_keywords(options, settings))
        run.deliver(result, VIEW, run.origin(0, **settings))


def _keywords(options: SpreadOptions, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The library's keyword arguments for a command's `settings`."""
    scale = None if settings["scale"] == "none" else settings["scale"]
    return {**settings, **options.keywords(), "scale": scale, "progress": True}
