"""The options of every command that reads a table."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import typer

from nearkin.io.options import Case, DateOrder, DecimalMark, Format

ROLES = ("label", "id", "ignore", "nominal", "keep", "text", "time", "group", "per")
DIALECTS = ("sqlite", "duckdb", "postgres")
Several = list[str] | None


def option(text: str, metavar: str | None, *flags: str, default: Any = None, **details: Any) -> Any:
    """Return an option whose value the help calls `metavar`. That of a switch is empty."""
    return typer.Option(default, *flags, help=text, metavar=metavar, **details)


choice = partial(option, metavar="NAME", default="auto")
reading = partial(option, show_default=False, rich_help_panel="Reading the file")
output_option = partial(option, rich_help_panel="Output")
_column = partial(option, metavar="COLUMN", rich_help_panel="Columns (name or position)")
_columns = partial(_column, metavar="COLUMN...")

SHOW = output_option("How many rows to list.", "N", default=10, min=0)
SQL = output_option(
    f"Print only the rule, as a WHERE clause. Optionally for {', '.join(DIALECTS)}.", "[DIALECT]"
)


class TableOptions:
    """The flags that all commands share, in the order in which the help lists them."""

    file: Path = typer.Argument(metavar="FILE", help="The table; - is standard input.")
    label: str | None = _column("The column of classes, or select's target.")
    id: str | None = _column("The column that names the rows.")
    ignore: Several = _columns("Leave these out, of reports too.")
    nominal: Several = _columns("Categories or codes, compared as typed.")
    keep: Several = _columns("Use these whatever their role. reduct and select take them first.")
    text: Several = _columns("Messages or URLs: a search goes by their words.")
    time: Several = _columns("Rows' times. A check holds out the latest.")
    group: str | None = _column("Repeated subjects. A check holds them out whole.")
    per: Several = _columns("Entities, such as accounts: a search compares a row with its own.")
    case: Case | None = reading("Whether Yes and yes are one level or two.", None)
    format: Format | None = reading(", ".join(get_args(Format)) + ".", "NAME")
    pattern: str | None = reading("Fields of a log: access, syslog, or named groups.", "REGEX")
    encoding: str | None = reading("If not UTF-8: cp1252, utf-16, ...", "NAME")
    delimiter: str | None = reading("A character, tab or space.", "MARK")
    header: bool | None = reading("Whether a row of names comes first.", "")
    skip: int | None = reading("Lines to skip above the table.", "N")
    skip_below: int = reading("Rows to skip below the header (units).", "N", default=0)
    skip_footer: int | None = reading("Rows to skip at the end (totals).", "N")
    sheet: str | None = reading("A sheet, MATLAB variable or h5ad layer.", "NAME")
    as_stored: bool = reading(
        "Neither normalise counts nor compensate FCS.", "", "--as-stored", default=False
    )
    decimal: DecimalMark | None = reading("The decimal mark.", None)
    dates: DateOrder | None = reading("day-first or month-first, for 01/02/2024.", "ORDER")
    missing: Several = reading("More words for a gap.", "WORD...")
    not_missing: Several = reading("Words, such as NA, that are real values.", "WORD...")
    as_json: bool = output_option("Print only JSON.", "", "--json", default=False)
    output: Path | None = output_option(
        "Write the rows found, or the columns chosen: CSV or Parquet.", "FILE"
    )
    jobs: int = option("Threads to use; -1 is one for each core.", "N", default=-1)
    random_state: int = option("Seeds every sample that is drawn.", "N", default=0, min=0)
