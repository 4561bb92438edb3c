"""One run of a command: its table in, and its result out to the terminal, JSON, rows or a page."""

import inspect
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nearkin.cli.options import TableOptions
from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.report.json import json_line
from nearkin.report.origin import Origin
from nearkin.report.view import View
from nearkin.tables.write import (
    check_output,
    check_table_name,
    is_for_text,
    write_frame,
    write_text,
)


@dataclass(frozen=True)
class Run:
    """A `command`, its shared options, and where its result goes."""

    command: Callable[..., None]
    options: TableOptions
    as_json: bool = False
    output: Path | None = None
    report: Path | None = None

    @contextmanager
    def table(self, *other_inputs: Path | None) -> Iterator[Any]:
        """Check that the outputs can be written, and open the table for as long as the block."""
        file = self.options.file
        taken = [Path("/dev/stdin") if str(file) == "-" else file, *filter(None, other_inputs)]
        for path in filter(None, (self.output, self.report)):
            check_output(path, taken)
            taken.append(path)
        if self.output is not None:
            check_table_name(self.output)
        if (scheduler := getattr(self.options, "scheduler", None)) is None:
            from nearkin.tables.read import read_with

            table = read_with(file, self.options.reading())
            terminal.notify(table.notices[:1])
            yield table
            return
        if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
            raise InputError(
                '--scheduler needs Dask. In nearkin\'s folder, run: pip install ".[dask]"'
            )
        from nearkin.distributed.files import opened

        with opened(file, self.options.reading(), scheduler, self.output) as (spread, notice):
            terminal.notify([notice])
            yield spread

    def origin(self, shown: int = 10, **settings: object) -> Origin:
        """Describe this run, keeping the options and `settings` that are not defaults."""

        def given(function: Callable[..., Any], values: Mapping[str, object]) -> dict[str, object]:
            usual = inspect.signature(function).parameters
            return {name: value for name, value in values.items() if value != usual[name].default}

        shared = given(type(self.options), vars(self.options))
        return Origin(str(shared.pop("file")), shared, given(self.command, settings), shown)

    def deliver(self, result: Any, view: View, origin: Origin) -> None:
        """Write the files and print the result."""
        summary = view.summary(result, origin)
        terminal.notify(summary.notices)
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.output is not None:
            write_frame(view.rows(result, is_for_text(self.output)), self.output)
        if self.report is not None:
            from nearkin.report.html import page

            read = result.data.parts.head.table.notices[:1]
            told = replace(summary, notices=(*read, *summary.notices))
            write_text(page(told, shlex.join(["nearkin", *sys.argv[1:]])), self.report)
        if self.as_json:
            print(json_line(view.fields(result, origin)), flush=True)
        else:
            terminal.show(summary)
        terminal.notify(f"Wrote {path}." for path in (self.output, self.report) if path)
