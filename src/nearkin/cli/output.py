"""`--json`, `--output` and `--report`, which the commands share."""

from __future__ import annotations

import inspect
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from nearkin.cli.options import option
from nearkin.cli.reading import SourceOptions, SpreadOptions
from nearkin.cli.source import Source, check_outputs, load
from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.report.json import to_json
from nearkin.report.origin import Origin
from nearkin.report.summary import Summary
from nearkin.tables.names import distinct_names
from nearkin.tables.write import write_frame, write_parts, write_text

if TYPE_CHECKING:
    import polars as pl

    from nearkin.cli.cluster import Spread
    from nearkin.data.metric import Rows


def output_option(text: str, *flags: str, metavar: str = "FILE", **details: Any) -> Any:
    """Return an option for the help's panel on output."""
    return option(text, metavar, *flags, rich_help_panel="Output", **details)


JsonOption = Annotated[
    bool, output_option("Print the result as JSON, and nothing else.", "--json", metavar="")
]
ShowOption = Annotated[int, output_option("How many rows to list.", metavar="N", min=0)]
RowsOption = Annotated[Path | None, output_option("Write the rows as CSV or Parquet.")]
ColumnsOption = Annotated[
    Path | None, output_option("Write the table with only the chosen columns, as CSV or Parquet.")
]
ReportOption = Annotated[Path | None, output_option("Write a page of HTML that works offline.")]


def origin_of(
    source: Source, options: SourceOptions, command: Callable[..., None], **settings: object
) -> Origin:
    """Describe a run of `command`, keeping the options and `settings` that are not defaults."""

    def given(function: Callable[..., Any], values: Mapping[str, object]) -> dict[str, object]:
        parameters = inspect.signature(function).parameters
        return {name: value for name, value in values.items() if value != parameters[name].default}

    reading = given(type(options), vars(options))
    file = str(reading.pop("file"))
    return Origin(file, source.label, source.ids, reading, given(command, settings))


def beside_rows(source: Source, rows: Rows, **facts: Any) -> pl.DataFrame:
    """Return `rows` of the table after their positions and `facts`."""
    return with_facts(source.rows(rows), row=rows, **facts)


def with_facts(table: pl.DataFrame, /, **facts: Any) -> pl.DataFrame:
    """Return `table` after the columns `facts`, which yield to its names."""
    import polars as pl

    leading = pl.DataFrame(facts)
    leading.columns = distinct_names([*table.columns, *leading.columns])[table.width :]
    return leading.hstack(table)


def ids_of(source: Source, **rows: Rows) -> dict[str, Any]:
    """Return the JSON field that gives the ids of each of `rows`, if the table has ids."""
    ids = source.ids
    return (
        {} if ids is None else {"ids": {name: ids[some].to_list() for name, some in rows.items()}}
    )


@dataclass(frozen=True)
class Outputs:
    """Where a command's result goes."""

    as_json: bool = False
    output: Path | None = None
    report: Path | None = None

    def load(self, options: SourceOptions, need_label: bool = False) -> Source:
        """Check that the outputs can be written, read the table, and say what was read."""
        source = load(options, need_label=need_label, output=self.output, also_writes=[self.report])
        terminal.notify(source.notices)
        return source

    @contextmanager
    def open(self, options: SpreadOptions, need_label: bool = False) -> Iterator[Source | Spread]:
        """As `load`, but with `--scheduler` the table is on a cluster while the block lasts."""
        if options.scheduler is None:
            yield self.load(options, need_label)
            return
        if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
            raise InputError(
                '--scheduler needs Dask. In nearkin\'s folder, run: pip install ".[dask]"'
            )
        check_outputs(options.file, self.output, [self.report])

        from nearkin.cli.cluster import open_spread

        with open_spread(options, need_label, self.output) as spread:
            terminal.notify(spread.notices)
            yield spread

    def deliver(
        self,
        source: Source | Spread,
        summary: Summary,
        fields: Mapping[str, Any],
        rows: Callable[[], pl.DataFrame | Iterator[pl.DataFrame]],
    ) -> None:
        """Write the files and print the result.

        Args:
            source: The table, whose notices a report repeats.
            summary: What the terminal and the report show.
            fields: What `--json` prints.
            rows: Makes what `--output` writes.
        """
        terminal.notify(summary.notices)
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.output is not None:
            table = rows()
            if isinstance(table, Iterator):
                write_parts(table, self.output)
            else:
                write_frame(table, self.output)
        if self.report is not None:
            from nearkin.report.html import page

            told = replace(summary, notices=(*source.notices, *summary.notices))
            write_text(page(told, shlex.join(["nearkin", *sys.argv[1:]])), self.report)
        if self.as_json:
            print(to_json(fields), flush=True)
        else:
            terminal.show(summary)
        terminal.notify(f"Wrote {path}." for path in (self.output, self.report) if path)
