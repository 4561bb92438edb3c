"""What every command does before and after its job: read the table, and deliver the result."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from typer.models import ParameterInfo

from nearkin.cli.options import DIALECTS, ROLES, TableOptions, output_option, reading
from nearkin.errors import InputError, check_choice, needs_extra
from nearkin.io import writing as write
from nearkin.io.options import ReadOptions
from nearkin.report import terminal
from nearkin.report.view import RunContext, View, json_line

# The options for parsing cells, which apply to a second file too.
_CELL_OPTIONS = ("encoding", "header", "decimal", "dates", "missing", "not_missing", "as_stored")
_READ_OPTIONS = tuple(field.name for field in fields(ReadOptions) if field.name not in ROLES)
_OUTPUT_OPTIONS = ("as_json", "output", "report", "show", "sql")


class Command(TableOptions):
    """The base of the commands. A subclass's options are its flags, and its docstring its help."""

    # The values in a command that lacks these flags. A bare --sql gives an empty string.
    report: Path | None = None
    model: Path | None = None
    scheduler: str | None = None
    sql: str | None = None
    show: int = 0

    def __init__(self, **given: Any) -> None:
        vars(self).update(given)
        if self.as_json and self.sql is not None:
            raise InputError("Give either --json, which holds the SQL too, or --sql.")
        if self.sql:
            check_choice("--sql", self.sql, DIALECTS)
        self._written = [path for path in (self.output, self.report, self.model) if path]

    @classmethod
    def flags(cls) -> dict[str, ParameterInfo]:
        """Return the options and arguments by name, with those of a base class first."""
        declared = (each for base in reversed(cls.__mro__) for each in vars(base).items())
        return {name: flag for name, flag in declared if isinstance(flag, ParameterInfo)}

    def run(self) -> None:
        raise NotImplementedError

    def run_job(self, job: Callable[..., Any], view: View, *own: str, **more: Any) -> None:
        """Call a job on the table with `keywords(*own)` and `more`, and deliver its result."""
        with self.table() as table:
            self.deliver(job(table, **self.keywords(*own), **more), view)

    def keywords(self, *own: str) -> dict[str, Any]:
        """Return the shared options and the command's `own`, as keywords for the library."""
        named = {name: getattr(self, name) for name in (*ROLES, "random_state", *own)}
        if named.get("scale") == "none":
            named["scale"] = None
        return named | {"n_jobs": self.jobs, "progress": True}

    def read_options(self, names: tuple[str, ...] = _READ_OPTIONS) -> ReadOptions:
        return ReadOptions(**{name: v for name in names if (v := getattr(self, name)) is not None})

    @contextmanager
    def table(self, *other_inputs: Path | None) -> Iterator[Any]:
        """Check that the outputs can be written, and keep the table open during the block."""
        file = Path("/dev/stdin") if str(self.file) == "-" else self.file
        for at, path in enumerate(self._written):
            write.check_output(path, [file, *self._written[:at], *filter(None, other_inputs)])
        if self.output:
            write.check_table_name(self.output)
        if self.scheduler is None:
            from nearkin.io.read import read_with

            table = read_with(self.file, self.read_options())
            terminal.notify(table.notices[:1])
            yield table
        else:
            tls = ["cryptography"] if self.scheduler == "local" else []
            needs_extra("dask", "--scheduler", "dask", "distributed", "pandas", "pyarrow", *tls)
            from nearkin.distributed.files import opened

            with opened(self.file, self.read_options(), self.scheduler) as (distributed, notice):
                terminal.notify([notice])
                yield distributed

    def other_table(self, path: Path, what: str) -> Any:
        """Read a second file, whose cells are parsed as the first's but whose layout may differ."""
        from nearkin.io.read import read_with

        try:
            return read_with(path, self.read_options(_CELL_OPTIONS), strict=False)
        except InputError as error:
            raise InputError(f"In {what}: {error}") from error

    def context(self) -> RunContext:
        """Describe this run by the options that are not defaults, apart from its outputs."""
        flags, values = self.flags(), vars(self)
        names = [name for name in flags if name not in _OUTPUT_OPTIONS]
        given = {name: values[name] for name in names if values[name] != flags[name].default}
        shared = {name: given.pop(name) for name in DaskCommand.flags() if name in given}
        return RunContext(str(shared.pop("file")), shared, given, self.show)

    def deliver(self, result: Any, view: View) -> None:
        """Write the files and print the result."""
        summary = view.summary(result, self.context())
        terminal.notify(summary.notices)
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.output:
            write.write_frame(view.rows(result, write.is_for_text(self.output)), self.output)
        if self.report:
            from nearkin.report.html import page

            notices = result.data.partitions.head.table.notices[0], *summary.notices
            command = shlex.join(["nearkin", *sys.argv[1:]])
            write.write_text(page(summary._replace(notices=notices), command), self.report)
        if view.rule and self.sql is not None:
            terminal.notify([summary.headline])
            rule = view.rule(result)
            # Only a named dialect raises the error that says why a rule has no clause.
            clause = rule.to_sql(self.sql) if self.sql else rule.sql or rule.to_sql("sqlite")
            terminal.print_code(clause)
        elif self.as_json:
            print(json_line(view.fields(result, self.context())), flush=True)
        else:
            terminal.show(summary)
        terminal.notify(f"Wrote {path}." for path in self._written)


class DaskCommand(Command):
    """A command that also writes a report, and runs on a cluster."""

    report: Path | None = output_option("Write a page of HTML that works offline.", "FILE")
    scheduler: str | None = reading(
        "Run on Dask, with FILE a Parquet folder or glob: an address or local.", "ADDRESS"
    )
