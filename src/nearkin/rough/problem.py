"""A neighbourhood decision system: a scaled table, its labels, a metric and a radius."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal, get_args

import numpy as np

from nearkin.arrays import Codes
from nearkin.errors import InputError, check_choice
from nearkin.job import Job
from nearkin.models.scaling import SAMPLE_ROWS, SCALES, Scale, Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import Positions, RegionMethod
from nearkin.neighbors.metric import Ball, MetricName
from nearkin.rough import constants as fitted
from nearkin.rough.criteria import Criterion, criterion_named
from nearkin.rough.criteria.dependency import at_precision
from nearkin.rough.greedy import GreedyState
from nearkin.rough.scored import ScoredState, VariablePrecisionSpace, neighbourhoods
from nearkin.rough.space import LocalSpace, Space, space_of
from nearkin.sampling import sample_rows
from nearkin.schema.dataset import Dataset

Stop = Literal["goal", "textbook"]


@dataclass(frozen=True)
class Settings:
    """The parameters of a rough-set job, which are checked before any work is done."""

    radius: float | None
    metric: MetricName
    scale: Scale
    method: RegionMethod = "auto"
    precision: float = 1.0
    prune: bool = True
    tolerance: float | None = None
    stop: Stop = "goal"
    criterion: str = "dependency"

    def __post_init__(self) -> None:
        Ball.of(0 if self.radius is None else self.radius, self.metric)
        check_choice("scale", self.scale, SCALES)
        check_choice("method", self.method, get_args(RegionMethod))
        if not isinstance(self.precision, Real) or not 0.5 <= self.precision <= 1:
            raise InputError(
                f"The precision must be from 0.5 to 1, not {self.precision!r}. It is the share of "
                "a row's neighbourhood that must have its label."
            )
        check_choice("stop", self.stop, get_args(Stop))
        criterion_named(self.criterion)
        if self.precision < 1 and self.criterion != "dependency":
            raise InputError(f"A precision is for the dependency, not for {self.criterion!r}.")
        if not isinstance(self.tolerance, Real | None) or not 0 <= (self.tolerance or 0) <= 0.5:
            raise InputError(
                f"The tolerance must be from 0 to 0.5, not {self.tolerance!r}. It is the share of "
                "the dependency that may be given up: 0.01 stops at 99%."
            )

    def check_place(self, data: Dataset) -> None:
        """Refuse what a cluster cannot do."""
        what = "A precision under 1" if self.precision < 1 else f"The criterion {self.criterion!r}"
        if not (self.is_classical or data.in_memory):
            raise InputError(f"{what} needs a table in memory, not on a cluster.")

    @property
    def scoring(self) -> Criterion:
        """The criterion, with the precision and the tolerance that were asked for."""
        found = criterion_named(self.criterion)
        found = at_precision(self.precision) if self.precision < 1 else found
        return found if self.tolerance is None else found._replace(tolerance=self.tolerance)

    @property
    def is_classical(self) -> bool:
        """Whether the criterion is the size of the positive region, with no row in conflict."""
        return self.criterion == "dependency" and self.precision == 1


@dataclass(frozen=True, eq=False)
class Problem:
    """What a positive region, a reduct or a vote is computed on."""

    job: Job
    settings: Settings
    scaler: Scaler
    space: Space
    varying: list[int]  # the columns that are not constant
    radius: float  # the one given, or else the default

    @classmethod
    def prepare(cls, job: Job, settings: Settings, for_reduct: bool = False) -> "Problem":
        """Scale the table and settle the radius, both from the labelled rows alone."""
        settings.check_place(job.data)
        workers.begin("Scaling")
        data, extremes = job.data, job.data.labelled_extremes()
        sample = np.empty((0, len(data.columns)))
        if settings.scale in ("auto", "rank"):
            sample = data.take(sample_rows(data.labelled_rows, SAMPLE_ROWS), labelled=True).values
        scaler = Scaler.fit(data.columns, extremes, sample, settings.scale)
        varying = np.flatnonzero(extremes.varies).tolist()
        space: Space
        if settings.precision < 1:
            space = VariablePrecisionSpace(data, scaler, varying, settings.precision)
        else:
            space = space_of(data.partitions, data, scaler, varying)
        problem = cls(job, settings, scaler, space, varying, float(settings.radius or 0))
        return problem._at_default_radius(for_reduct) if settings.radius is None else problem

    def at(self, radius: float) -> "Problem":
        """The problem at a chosen radius. It keeps two digits, so that a report of it is exact."""
        return replace(self, radius=float(f"{radius:.2g}"))

    @property
    def notices(self) -> tuple[str, ...]:
        chosen = (f"No radius was given, so {self.radius:g} was chosen.",)
        notices = self.job.data.notices + self.scaler.notices
        return notices + chosen if self.settings.radius is None else notices

    @property
    def ball(self) -> Ball:
        return Ball.of(self.radius, self.settings.metric)

    @property
    def matrix(self) -> np.ndarray:
        """Every row, scaled, of a table in memory."""
        return self._local.matrix

    def greedy_state(self, method: RegionMethod) -> GreedyState:
        """The state of a reduct search in which no column has been chosen yet."""
        if self.settings.is_classical:
            return self.space.greedy_state(self.ball, method, self.job.seed)
        return ScoredState(self._local, self.settings.scoring, self.ball, method, self.job.seed)

    def mean_score(self, ball: Ball, columns: Positions, codes: Codes | None = None) -> float:
        """The criterion on some columns, with `codes` as the labels if they are given."""
        if self.settings.is_classical:
            return self.space.count_positive(ball, columns, codes) / self.job.data.labelled_rows
        near = neighbourhoods(self._local.labelled_points(codes), columns, ball, "auto")
        return float(self.settings.scoring.scores(near).mean())

    @property
    def _local(self) -> LocalSpace:
        assert isinstance(self.space, LocalSpace)
        return self.space

    def _at_default_radius(self, for_reduct: bool) -> "Problem":
        """Choose the radius from a sample's distances. Zeros come from copies, and are left out.

        A region gets median(distance to the k-th nearest row). A reduct gets quantile(distance to
        the nearest row of another class, 0.1) / 3. That is well inside the margin between classes,
        so a few columns can keep them that far apart.
        """
        workers.begin("Choosing a radius")
        data, norm = self.job.data, self.ball.norm
        ranks = sample_rows(data.labelled_rows, fitted.RADIUS_SAMPLE_ROWS, self.job.seed)
        _, values, codes = data.take(ranks, labelled=True)
        typical = min(fitted.TYPICAL_NEIGHBOURS + 1, data.labelled_rows)  # A row finds itself.
        k, excluded = (1, codes) if for_reduct else (typical, None)
        distances = self.space.nearest(self.scaler.transform(values), k, norm, excluded)[:, -1]
        if not len(distances := distances[(distances > 0) & np.isfinite(distances)]):
            return self.at(0)
        if not for_reduct:
            return self.at(float(np.median(distances)))
        radius = float(np.quantile(distances, fitted.ENEMY_QUANTILE)) / fitted.ENEMY_DIVISOR
        return self.at(min(radius, fitted.LARGEST_SCALED_RADIUS) if self.settings.scale else radius)
