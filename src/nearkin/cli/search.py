"""The commands that search for rare rows: `discover` without an example, and `find` with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from nearkin.cli.command import DaskCommand
from nearkin.cli.options import Several, ShowOption, SqlOption, option, output_option
from nearkin.errors import InputError


@dataclass(frozen=True)
class DiscoverCommand(DaskCommand):
    """List small groups and lone rows, or what has changed. A --label only scores them."""

    n_groups: Annotated[int, option("The most groups to list.", "N", min=1)] = 25
    against: Annotated[
        Path | None,
        option("An earlier table: list what is new, has surged or is gone.", "OLD_FILE"),
    ] = None
    show: Annotated[
        int, output_option("How many groups and lone rows to show.", metavar="N", min=0)
    ] = 3

    def run(self) -> None:
        from nearkin.rare.discovery.discover import discover
        from nearkin.report.views.discovery import VIEW

        with self.table(self.against) as table, self._earlier() as earlier:
            self.deliver(discover(table, against=earlier, **self.keywords("n_groups")), VIEW)

    @contextmanager
    def _earlier(self) -> Iterator[Any]:
        """With a scheduler, Parquet stays on the cluster. Any other file is read here."""
        path = self.against
        if path and self.scheduler and (path.suffix == ".parquet" or not path.is_file()):
            from nearkin.distributed.files import opened

            with opened(path, self.read_options(), None) as (table, _):
                yield table
        else:
            yield path and self.other_table(path, "the earlier table")


def _leri(text: str, metavar: str = "N") -> Any:
    return option(text, metavar, rich_help_panel="With --method leri")


@dataclass(frozen=True)
class FindCommand(DaskCommand):
    """Find the rows that are like one odd row. A --label only scores the result."""

    seed: Annotated[Several, option("Members: 0-based rows, or ids with --id.", "ROW...")] = None
    example: Annotated[
        Path | None, option("Or a file of known members from outside the table.", "FILE")
    ] = None
    non_member: Annotated[Several, option("Rows known not to belong.", "ROW...")] = None
    top: Annotated[
        int | None, option("Return this many rows, in place of the group found.", "N", min=1)
    ] = None
    method: Annotated[
        Literal["auto", "leri"], option("auto, or leri for the published method.", "NAME")
    ] = "auto"
    k: Annotated[int, _leri("Neighbours of a probe in the first phase.")] = 4
    screenings: Annotated[int, _leri("Screening passes for each neighbour list.")] = 2
    max_shifts: Annotated[int, _leri("How often a probe may move.")] = 10
    expansion: Annotated[float, _leri("The distance limit over the core's spread.", "M")] = 2.0
    show: ShowOption = 10
    sql: SqlOption = None

    def run(self) -> None:
        from nearkin.rare.find import find
        from nearkin.report.views.found import VIEW

        if bool(self.seed) == bool(self.example):
            raise InputError(
                "Give either --seed, with a 0-based row of the table, or --example, with a file of "
                "rows from outside it."
            )
        keywords = self.keywords("top", "method", "k", "screenings", "max_shifts", "expansion")
        with self.table(self.example) as table:
            seeds = self.other_table(self.example, "the example") if self.example else self.seed
            self.deliver(find(table, seeds, non_members=self.non_member or (), **keywords), VIEW)
