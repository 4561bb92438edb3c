"""Options that several commands take."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nearkin.tables.options import Case, DateOrder, DecimalMark, Format, ReadOptions

_ROLES = ("label", "id", "ignore", "nominal", "keep", "text", "time", "group")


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


RadiusOption = Annotated[
    float | None,
    option("How far a neighbour may be, in scaled units. Left out, it is chosen.", "R"),
]
MetricOption = Annotated[
    Literal["euclidean", "manhattan", "chebyshev"],
    option("euclidean, manhattan or chebyshev.", "NAME"),
]
ScaleOption = Annotated[
    Literal["auto", "minmax", "rank", "none"],
    option("minmax, rank, none, or auto: ranks only for columns with wild values.", "NAME"),
]
MethodOption = Annotated[
    Literal["auto", "brute", "buckets", "marked"],
    option("auto, brute, buckets or marked. All give the same answer.", "NAME"),
]
JobsOption = Annotated[int, option("Threads to use; -1 is one for each core.", "N")]
JsonOption = Annotated[
    bool, output_option("Print the result as JSON, and nothing else.", "--json", metavar="")
]
ShowOption = Annotated[int, output_option("How many rows to list.", metavar="N", min=0)]
RowsOption = Annotated[Path | None, output_option("Write the rows as CSV or Parquet.")]
ColumnsOption = Annotated[
    Path | None, output_option("Write the table with only the chosen columns, as CSV or Parquet.")
]
ReportOption = Annotated[Path | None, output_option("Write a page of HTML that works offline.")]
Several = list[str] | None


@dataclass(frozen=True)
class TableOptions:
    """The options of every command that reads a table."""

    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table; - is standard input.")]
    label: Annotated[str | None, _column("The column of classes.", "COLUMN")] = None
    id: Annotated[str | None, _column("The column that names the rows.", "COLUMN")] = None
    ignore: Annotated[Several, _column("Leave these out, of reports too.")] = None
    nominal: Annotated[Several, _column("Categories or codes, compared as typed.")] = None
    keep: Annotated[
        Several, _column("Use these whatever their role. reduct and select take them first.")
    ] = None
    text: Annotated[Several, _column("Messages or URLs: not compared.")] = None
    time: Annotated[Several, _column("When a row was recorded: not compared.")] = None
    group: Annotated[str | None, _column("Repeated subjects: not compared.", "COLUMN")] = None
    case: Annotated[Case | None, _reading("Whether Yes and yes are one level or two.")] = None
    format: Annotated[
        Format | None,
        _reading("csv, parquet, excel, arff, keel, orange, mat, libsvm or npy.", "NAME"),
    ] = None
    encoding: Annotated[str | None, _reading("If not UTF-8: cp1252, utf-16, ...", "NAME")] = None
    delimiter: Annotated[str | None, _reading("A character, tab or space.", "MARK")] = None
    header: Annotated[
        bool | None, _reading("Whether a row of names comes first.", "", "--header/--no-header")
    ] = None
    skip: Annotated[int | None, _reading("Lines to skip above the table.", "N")] = None
    skip_below: Annotated[int, _reading("Rows to skip below the header (units).", "N")] = 0
    skip_footer: Annotated[int | None, _reading("Rows to skip at the end (totals).", "N")] = None
    sheet: Annotated[str | None, _reading("The Excel sheet or MATLAB variable.", "NAME")] = None
    decimal: Annotated[DecimalMark | None, _reading("The decimal mark.")] = None
    dates: Annotated[
        DateOrder | None, _reading("day-first or month-first, for 01/02/2024.", "ORDER")
    ] = None
    missing: Annotated[Several, _reading("More words for a gap.", "WORD...")] = None
    not_missing: Annotated[
        Several, _reading("Words, such as NA, that are real values.", "WORD...")
    ] = None

    def reading(self) -> ReadOptions:
        names = [field.name for field in fields(ReadOptions) if field.name not in _ROLES]
        return ReadOptions(**{name: v for name in names if (v := getattr(self, name)) is not None})

    def keywords(self) -> dict[str, Any]:
        """Return what these options are called in the library."""
        return {name: getattr(self, name) for name in _ROLES}


@dataclass(frozen=True)
class JobOptions(TableOptions):
    """The options of a command that draws samples."""

    jobs: JobsOption = -1
    random_state: Annotated[int, option("Seeds every sample that is drawn.", "N", min=0)] = 0

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"n_jobs": self.jobs, "random_state": self.random_state}


@dataclass(frozen=True)
class SpreadOptions(JobOptions):
    """The options of a command that also runs on a cluster."""

    scheduler: Annotated[
        str | None,
        _reading(
            "Run on Dask, with FILE a Parquet folder or glob: an address or local.", "ADDRESS"
        ),
    ] = None
