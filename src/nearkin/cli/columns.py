"""The commands on a table's columns: `describe`, `conflicts`, `reduct` and `select`.

Each imports its job only when it runs, which keeps `--help` quick.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from nearkin.cli.command import DaskCommand
from nearkin.cli.options import Several, ShowOption, option
from nearkin.errors import InputError

_Scale = Literal["auto", "minmax", "rank", "none"]
_RADIUS_HELP = "How far a neighbour may be, in scaled units. Left out, it is chosen."
_REGION_OPTIONS = ("metric", "scale", "method", "precision")


class DescribeCommand(DaskCommand):
    """Show each column's role, why it has it, and how to change it."""

    def run(self) -> None:
        from nearkin.description import describe
        from nearkin.report.views.description import VIEW

        with self.table() as table:
            self.deliver(describe(table, **self.keywords()), VIEW)


@dataclass(frozen=True)
class _RoughCommand(DaskCommand):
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
    precision: Annotated[
        float, option("The share of a row's neighbours that must have its label.", "SHARE")
    ] = 1.0


@dataclass(frozen=True)
class ConflictsCommand(_RoughCommand):
    """List doubtful labels, and the rows next to a row of another class."""

    radius: Annotated[float | None, option(_RADIUS_HELP, "R")] = None
    show: ShowOption = 10

    def run(self) -> None:
        from nearkin.report.views.conflicts import VIEW
        from nearkin.rough.region import positive_region

        with self.table() as table:
            self.deliver(positive_region(table, **self.keywords("radius", *_REGION_OPTIONS)), VIEW)


@dataclass(frozen=True)
class ReductCommand(_RoughCommand):
    """Find few columns that separate the classes as well as all do."""

    radius: Annotated[
        list[float] | None, option(f"{_RADIUS_HELP} Several are compared.", "R...")
    ] = None
    criterion: Annotated[
        Several,
        option("dependency (the default), fuzzy or entropy. Several are compared.", "NAME..."),
    ] = None
    tolerance: Annotated[
        float | None,
        option("The share of what all columns reach to give up: 0.01 stops at 99%.", "SHARE"),
    ] = None
    core: Annotated[bool, option("List the columns that every reduct needs.", "", "--core")] = False
    prune: Annotated[bool, option("Drop columns that later ones made needless.", "")] = True
    stop: Annotated[
        Literal["goal", "textbook"],
        option("goal, or textbook: stop at the first step without gain.", "NAME"),
    ] = "goal"

    def run(self) -> None:
        keywords = self.keywords(*_REGION_OPTIONS, "tolerance", "prune", "stop")
        radii, criteria = self.radius or [], self.criterion or ["dependency"]
        if len(radii) > 1 or len(criteria) > 1:
            return self._compare(
                keywords | {"criterion": criteria} | ({"radii": radii} if radii else {})
            )
        from nearkin.report.views.reduct import VIEW
        from nearkin.rough.reduct import reduct

        keywords |= {"radius": radii[0] if radii else None, "criterion": criteria[0]}
        with self.table() as table:
            self.deliver(reduct(table, **keywords), VIEW)

    def _compare(self, keywords: dict[str, Any]) -> None:
        from nearkin.report.views.radius_study import VIEW
        from nearkin.rough.radius_study import compare_radii

        if self.core:
            raise InputError("--core needs one radius and one criterion.")
        with self.table() as table:
            self.deliver(compare_radii(table, **keywords), VIEW)


@dataclass(frozen=True)
class SelectCommand(DaskCommand):
    """Choose the few columns that predict the class, or a number, best."""

    n_columns: Annotated[
        int | None, option("How many columns to choose. Left out, as many as pay.", "N", min=1)
    ] = None
    columns: Annotated[Several, option("Test these, instead of choosing.", "COLUMN...")] = None
    task: Annotated[
        Literal["auto", "classification", "regression"],
        option("classification, regression, or auto: regression for many numbers.", "NAME"),
    ] = "auto"
    scale: Annotated[
        _Scale, option("minmax, rank, none, or auto: the mean of minmax and rank.", "NAME")
    ] = "auto"

    def run(self) -> None:
        from nearkin.report.views import check, selection
        from nearkin.selection.select import check_selection, select

        keywords = self.keywords("n_columns", "task", "scale")
        with self.table() as table:
            if self.columns:
                self.deliver(check_selection(table, columns=self.columns, **keywords), check.VIEW)
            else:
                self.deliver(select(table, **keywords), selection.VIEW)
