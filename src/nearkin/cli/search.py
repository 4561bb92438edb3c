"""The commands that search for rare rows: `discover` without an example, and `find` with one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from nearkin.cli.command import DaskCommand
from nearkin.cli.options import SHOW, SQL, Several, choice, option, output_option
from nearkin.errors import InputError

_leri = partial(option, rich_help_panel="With --method leri")


class DiscoverCommand(DaskCommand):
    """List small groups and lone rows, or what has changed. A --label only scores them."""

    n_groups: int = option("The most groups to list.", "N", default=25, min=1)
    against: Path | None = option(
        "An earlier table: list what is new, has surged or is gone.", "OLD_FILE"
    )
    show: int = output_option("How many groups and lone rows to show.", "N", default=3, min=0)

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


class FindCommand(DaskCommand):
    """Find the rows that are like one odd row. A --label only scores the result."""

    seed: Several = option("Members: 0-based rows, or ids with --id.", "ROW...")
    example: Path | None = option("Or a file of known members from outside the table.", "FILE")
    non_member: Several = option("Rows known not to belong.", "ROW...")
    top: int | None = option("Return this many rows, in place of the group found.", "N", min=1)
    method: Literal["auto", "leri"] = choice("auto, or leri for the published method.")
    k: int = _leri("Neighbours of a probe in the first phase.", "N", default=4)
    screenings: int = _leri("Screening passes for each neighbour list.", "N", default=2)
    max_shifts: int = _leri("How often a probe may move.", "N", default=10)
    expansion: float = _leri("The distance limit over the core's spread.", "M", default=2.0)
    show: int = SHOW
    sql: str | None = SQL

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
