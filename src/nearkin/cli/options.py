"""The options of every command that reads a table."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from nearkin.io.options import Case, DateOrder, DecimalMark, Format, ReadOptions

ROLES = ("label", "id", "ignore", "nominal", "keep", "text", "time", "group", "per")
OUTPUTS = ("as_json", "output", "report", "show", "sql")


def option(text: str, metavar: str | None, *flags: str, **details: Any) -> Any:
    """Return an option whose value the help calls `metavar`."""
    return typer.Option(*flags, help=text, metavar=metavar, **details)


def output_option(text: str, *flags: str, metavar: str = "FILE", **details: Any) -> Any:
    """Return an option for the help's panel on output."""
    return option(text, metavar, *flags, rich_help_panel="Output", **details)


def _column(text: str, metavar: str = "COLUMN...") -> Any:
    return option(text, metavar, rich_help_panel="Columns (name or position)")


def _reading(text: str, metavar: str | None = None, *flags: str) -> Any:
    return option(text, metavar, *flags, show_default=False, rich_help_panel="Reading the file")


ShowOption = Annotated[int, output_option("How many rows to list.", metavar="N", min=0)]
DIALECTS = ("sqlite", "duckdb", "postgres")
_SQL_HELP = f"Print only the rule, as a WHERE clause. Optionally for {', '.join(DIALECTS)}."
SqlOption = Annotated[str | None, output_option(_SQL_HELP, "--sql", metavar="[DIALECT]")]
ReportOption = Annotated[Path | None, output_option("Write a page of HTML that works offline.")]
SchedulerOption = Annotated[
    str | None,
    _reading("Run on Dask, with FILE a Parquet folder or glob: an address or local.", "ADDRESS"),
]
Several = list[str] | None


@dataclass(frozen=True)
class TableOptions:
    """The flags that all commands share, in the order in which the help lists them."""

    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table; - is standard input.")]
    label: Annotated[
        str | None, _column("The column of classes, or select's target.", "COLUMN")
    ] = None
    id: Annotated[str | None, _column("The column that names the rows.", "COLUMN")] = None
    ignore: Annotated[Several, _column("Leave these out, of reports too.")] = None
    nominal: Annotated[Several, _column("Categories or codes, compared as typed.")] = None
    keep: Annotated[
        Several, _column("Use these whatever their role. reduct and select take them first.")
    ] = None
    text: Annotated[Several, _column("Messages or URLs: a search goes by their words.")] = None
    time: Annotated[Several, _column("Rows' times. A check holds out the latest.")] = None
    group: Annotated[
        str | None, _column("Repeated subjects. A check holds them out whole.", "COLUMN")
    ] = None
    per: Annotated[
        Several, _column("Entities, such as accounts: a search compares a row with its own.")
    ] = None
    case: Annotated[Case | None, _reading("Whether Yes and yes are one level or two.")] = None
    format: Annotated[Format | None, _reading(", ".join(get_args(Format)) + ".", "NAME")] = None
    pattern: Annotated[
        str | None, _reading("Fields of a log: access, syslog, or named groups.", "REGEX")
    ] = None
    encoding: Annotated[str | None, _reading("If not UTF-8: cp1252, utf-16, ...", "NAME")] = None
    delimiter: Annotated[str | None, _reading("A character, tab or space.", "MARK")] = None
    header: Annotated[
        bool | None, _reading("Whether a row of names comes first.", "", "--header/--no-header")
    ] = None
    skip: Annotated[int | None, _reading("Lines to skip above the table.", "N")] = None
    skip_below: Annotated[int, _reading("Rows to skip below the header (units).", "N")] = 0
    skip_footer: Annotated[int | None, _reading("Rows to skip at the end (totals).", "N")] = None
    sheet: Annotated[str | None, _reading("A sheet, MATLAB variable or h5ad layer.", "NAME")] = None
    as_stored: Annotated[
        bool, _reading("Neither normalise counts nor compensate FCS.", "", "--as-stored")
    ] = False
    decimal: Annotated[DecimalMark | None, _reading("The decimal mark.")] = None
    dates: Annotated[
        DateOrder | None, _reading("day-first or month-first, for 01/02/2024.", "ORDER")
    ] = None
    missing: Annotated[Several, _reading("More words for a gap.", "WORD...")] = None
    not_missing: Annotated[
        Several, _reading("Words, such as NA, that are real values.", "WORD...")
    ] = None
    as_json: Annotated[bool, output_option("Print only JSON.", "--json", metavar="")] = False
    output: Annotated[
        Path | None, output_option("Write the rows found, or the columns chosen: CSV or Parquet.")
    ] = None
    jobs: Annotated[int, option("Threads to use; -1 is one for each core.", "N")] = -1
    random_state: Annotated[int, option("Seeds every sample that is drawn.", "N", min=0)] = 0

    def read_options(self) -> ReadOptions:
        names = [field.name for field in fields(ReadOptions) if field.name not in ROLES]
        return ReadOptions(**{name: v for name in names if (v := getattr(self, name)) is not None})
