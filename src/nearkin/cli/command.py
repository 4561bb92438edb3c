"""What every command does before and after its job: read the table, and deliver the result."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from nearkin.cli.options import (
    DIALECTS,
    OUTPUTS,
    ROLES,
    ReportOption,
    SchedulerOption,
    TableOptions,
)
from nearkin.errors import InputError, check_choice, needs_extra
from nearkin.io import writing as write
from nearkin.io.options import ReadOptions
from nearkin.report import terminal
from nearkin.report.view import RunContext, View, json_line

# The options for parsing cells, which apply to a second file too.
_CELL_OPTIONS = ("encoding", "header", "decimal", "dates", "missing", "not_missing", "as_stored")
_WRITTEN = "output", "report", "model"


@dataclass(frozen=True)
class Command(TableOptions):
    """The base of the commands. A subclass's fields are its flags, and its docstring its help."""

    def __post_init__(self) -> None:
        if self.as_json and self._sql is not None:
            raise InputError("Give either --json, which holds the SQL too, or --sql.")
        if self._sql:
            check_choice("--sql", self._sql, DIALECTS)

    @property
    def _sql(self) -> Any:
        """The dialect, or an empty string for a bare --sql."""
        return getattr(self, "sql", None)

    def run(self) -> None:
        raise NotImplementedError

    def keywords(self, *own: str) -> dict[str, Any]:
        """Return the shared options and the command's `own`, as keywords for the library."""
        named = {name: getattr(self, name) for name in (*ROLES, "random_state", *own)}
        if named.get("scale") == "none":
            named["scale"] = None
        return named | {"n_jobs": self.jobs, "progress": True}

    @contextmanager
    def table(self, *other_inputs: Path | None) -> Iterator[Any]:
        """Check that the outputs can be written, and keep the table open during the block."""
        taken = [Path("/dev/stdin") if str(self.file) == "-" else self.file]
        for path in filter(None, (getattr(self, name, None) for name in _WRITTEN)):
            write.check_output(path, [*taken, *filter(None, other_inputs)])
            taken.append(path)
        if self.output is not None:
            write.check_table_name(self.output)
        if (scheduler := getattr(self, "scheduler", None)) is None:
            from nearkin.io.read import read_with

            table = read_with(self.file, self.read_options())
            terminal.notify(table.notices[:1])
            yield table
        else:
            tls = ["cryptography"] if scheduler == "local" else []
            needs_extra("dask", "--scheduler", "dask", "distributed", "pandas", "pyarrow", *tls)
            from nearkin.distributed.files import opened

            with opened(self.file, self.read_options(), scheduler) as (distributed, notice):
                terminal.notify([notice])
                yield distributed

    def other_table(self, path: Path, what: str) -> Any:
        """Read a second file, whose cells are parsed as the first's but whose layout may differ."""
        from nearkin.io.read import read_with

        shared = {name: getattr(self.read_options(), name) for name in _CELL_OPTIONS}
        try:
            return read_with(path, ReadOptions(**shared), strict=False)
        except InputError as error:
            raise InputError(f"In {what}: {error}") from error

    def context(self) -> RunContext:
        """Describe this run by the options that are not defaults, apart from its outputs."""
        given = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        given = {name: value for name, value in given.items() if name not in OUTPUTS}
        shared = {f.name: given.pop(f.name) for f in fields(DaskCommand) if f.name in given}
        return RunContext(str(shared.pop("file")), shared, given, getattr(self, "show", 0))

    def deliver(self, result: Any, view: View) -> None:
        """Write the files and print the result."""
        summary, report = view.summary(result, self.context()), getattr(self, "report", None)
        terminal.notify(summary.notices)
        # Files come first, so that a reader who closes the pipe early still gets them.
        if self.output is not None:
            write.write_frame(view.rows(result, write.is_for_text(self.output)), self.output)
        if report is not None:
            from nearkin.report.html import page

            notices = result.data.partitions.head.table.notices[0], *summary.notices
            command = shlex.join(["nearkin", *sys.argv[1:]])
            write.write_text(page(summary._replace(notices=notices), command), report)
        if view.rule and self._sql is not None:
            terminal.notify([summary.headline])
            rule = view.rule(result)
            # Where there is no clause, any dialect's refusal gives the cause.
            sql = "" if self._sql else rule.sql
            terminal.print_code(sql or rule.to_sql(self._sql or DIALECTS[0]))
        elif self.as_json:
            print(json_line(view.fields(result, self.context())), flush=True)
        else:
            terminal.show(summary)
        terminal.notify(
            f"Wrote {path}." for name in _WRITTEN if (path := getattr(self, name, None))
        )


@dataclass(frozen=True)
class DaskCommand(Command):
    """A command that also writes a report, and runs on a cluster."""

    report: ReportOption = None
    scheduler: SchedulerOption = None
