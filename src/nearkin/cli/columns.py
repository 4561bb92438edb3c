"""The commands on a table's columns: `describe`, `conflicts`, `reduct` and `select`.

Each imports its job only when it runs, which keeps `--help` quick.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from nearkin.cli.command import SpreadCommand
from nearkin.cli.options import ShowOption, option

_Scale = Literal["auto", "minmax", "rank", "none"]
_NEIGHBOURS = ("radius", "metric", "scale", "method")


class DescribeCommand(SpreadCommand):
    """Show each column's role, why it has it, and how to change it."""

    def run(self) -> None:
        from nearkin.description import describe
        from nearkin.report.description import VIEW

        with self.table() as table:
            self.deliver(describe(table, **self.keywords()), VIEW)


@dataclass(frozen=True)
class _RoughCommand(SpreadCommand):
    radius: Annotated[
        float | None,
        option("How far a neighbour may be, in scaled units. Left out, it is chosen.", "R"),
    ] = None
    metric: Annotated[
        Literal["euclidean", "manhattan", "chebyshev"],
        option("euclidean, manhattan or chebyshev.", "NAME"),
    ] = "euclidean"
    scale: Annotated[
        _Scale, option("minmax, rank, none, or auto: ranks only where values are wild.", "NAME")
    ] = "auto"
    method: Annotated[
        Literal["auto", "brute", "buckets", "marked"],
        option("auto, brute, buckets or marked. All give the same answer.", "NAME"),
    ] = "auto"


@dataclass(frozen=True)
class ConflictsCommand(_RoughCommand):
    """List doubtful labels, and the rows next to a row of another class."""

    show: ShowOption = 10

    def run(self) -> None:
        from nearkin.report.conflicts import VIEW
        from nearkin.rough.region import positive_region

        with self.table() as table:
            self.deliver(positive_region(table, **self.keywords(*_NEIGHBOURS)), VIEW)


@dataclass(frozen=True)
class ReductCommand(_RoughCommand):
    """Find few columns that separate the classes as well as all do."""

    tolerance: Annotated[
        float, option("The share of the full dependency to give up: 0.01 stops at 99%.", "SHARE")
    ] = 0.0
    core: Annotated[bool, option("List the columns that every reduct needs.", "", "--core")] = False
    prune: Annotated[bool, option("Drop columns that later ones made needless.", "")] = True

    def run(self) -> None:
        from nearkin.report.reduct import VIEW
        from nearkin.rough.reduct import reduct

        with self.table() as table:
            self.deliver(reduct(table, **self.keywords(*_NEIGHBOURS, "tolerance", "prune")), VIEW)


@dataclass(frozen=True)
class SelectCommand(SpreadCommand):
    """Choose the few columns that predict the class best."""

    n_columns: Annotated[
        int | None, option("How many columns to choose. Left out, as many as pay.", "N", min=1)
    ] = None
    scale: Annotated[
        _Scale, option("minmax, rank, none, or auto: the mean of minmax and rank.", "NAME")
    ] = "auto"

    def run(self) -> None:
        from nearkin.report.selection import VIEW
        from nearkin.selection.select import select

        with self.table() as table:
            self.deliver(select(table, **self.keywords("n_columns", "scale")), VIEW)
