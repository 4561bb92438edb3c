"""The commands on a table's columns: `describe`, `conflicts`, `reduct` and `select`.

Each imports its job only when it runs, which keeps `--help` quick.
"""

from typing import Literal

from nearkin.cli.command import DaskCommand
from nearkin.cli.options import SHOW, Several, choice, option
from nearkin.errors import InputError

_Metric = Literal["euclidean", "manhattan", "chebyshev"]
_Method = Literal["auto", "brute", "buckets", "marked"]
_Scale = Literal["auto", "minmax", "rank", "none"]
_Task = Literal["auto", "classification", "regression"]
_RADIUS_HELP = "How far a neighbour may be, in scaled units. Left out, it is chosen."
_REGION_OPTIONS = ("metric", "scale", "method", "precision")


class DescribeCommand(DaskCommand):
    """Show each column's role, why it has it, and how to change it."""

    def run(self) -> None:
        from nearkin.description import describe
        from nearkin.report.views.description import VIEW

        self.run_job(describe, VIEW)


class _RoughCommand(DaskCommand):
    metric: _Metric = choice("euclidean, manhattan or chebyshev.", default="euclidean")
    scale: _Scale = choice("minmax, rank, none, or auto: ranks only where values are wild.")
    method: _Method = choice("auto, brute, buckets or marked. All give the same answer.")
    precision: float = option(
        "The share of a row's neighbours that must have its label.", "SHARE", default=1.0
    )


class ConflictsCommand(_RoughCommand):
    """List doubtful labels, and the rows next to a row of another class."""

    radius: float | None = option(_RADIUS_HELP, "R")
    show: int = SHOW

    def run(self) -> None:
        from nearkin.neighbors.cost_model import few_searches
        from nearkin.report.views.conflicts import VIEW
        from nearkin.rough.region import positive_region

        with few_searches():
            self.run_job(positive_region, VIEW, "radius", *_REGION_OPTIONS)


class ReductCommand(_RoughCommand):
    """Find few columns that separate the classes as well as all do."""

    radius: list[float] | None = option(f"{_RADIUS_HELP} Several are compared.", "R...")
    criterion: Several = option(
        "dependency (the default), fuzzy or entropy. Several are compared.", "NAME..."
    )
    tolerance: float | None = option(
        "The share of what all columns reach to give up: 0.01 stops at 99%.", "SHARE"
    )
    core: bool = option("List the columns that every reduct needs.", "", "--core", default=False)
    prune: bool = option("Drop columns that later ones made needless.", "", default=True)
    stop: Literal["goal", "textbook"] = choice(
        "goal, or textbook: stop at the first step without gain.", default="goal"
    )

    def run(self) -> None:
        from nearkin.report.views.radius_study import VIEW as STUDY_VIEW
        from nearkin.report.views.reduct import VIEW
        from nearkin.rough.radius_study import RADII, compare_radii
        from nearkin.rough.reduct import reduct

        own = *_REGION_OPTIONS, "tolerance", "prune", "stop"
        radii, criteria = self.radius or [], self.criterion or ["dependency"]
        if len(radii) <= 1 and len(criteria) == 1:
            radius = radii[0] if radii else None
            self.run_job(reduct, VIEW, *own, radius=radius, criterion=criteria[0])
        elif self.core:
            raise InputError("--core needs one radius and one criterion.")
        else:
            self.run_job(compare_radii, STUDY_VIEW, *own, radii=radii or RADII, criterion=criteria)


class SelectCommand(DaskCommand):
    """Choose the few columns that predict the class, or a number, best."""

    n_columns: int | None = option(
        "How many columns to choose. Left out, as many as pay.", "N", min=1
    )
    columns: Several = option("Test these, instead of choosing.", "COLUMN...")
    task: _Task = choice("classification, regression, or auto: regression for many numbers.")
    scale: _Scale = choice("minmax, rank, none, or auto: the mean of minmax and rank.")

    def run(self) -> None:
        from nearkin.report.views import check, selection
        from nearkin.selection.select import check_selection, select

        if self.columns:
            self.run_job(check_selection, check.VIEW, "columns", "n_columns", "task", "scale")
        else:
            self.run_job(select, selection.VIEW, "n_columns", "task", "scale")
