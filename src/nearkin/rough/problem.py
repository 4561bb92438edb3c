"""A labelled table, scaled and with its radius: what a region or a reduct is computed on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.data.features import ColumnRefs, Features
from nearkin.data.labels import UNLABELLED, Labels, gather_labelled
from nearkin.data.metric import Ball, Floats, Mask, MetricName, Norm, count
from nearkin.data.scaling import Scale, Scaler
from nearkin.kernels.engines import Engine, Positions, RegionMethod
from nearkin.kernels.tree_engine import start_engine
from nearkin.kernels.workers import Workers
from nearkin.rough.radius import Purpose, choose_radius, radius_notice

_CELLS_WORTH_A_THREAD = 2**18


@dataclass(frozen=True, eq=False)
class Problem:
    features: Features
    labels: Labels
    matrix: Floats
    varying: list[int]  # the columns that can make a difference
    radius: float
    metric: MetricName
    notices: tuple[str, ...]
    n_jobs: int | None
    progress: bool

    @classmethod
    def pose(
        cls,
        purpose: Purpose,
        X: Any,
        y: Any,
        radius: float | None,
        metric: MetricName,
        scale: Scale,
        nominal: ColumnRefs,
        ignore: ColumnRefs,
        n_jobs: int | None,
        progress: bool,
        random_state: int,
    ) -> "Problem":
        Ball.of(0 if radius is None else radius, metric)  # refuse bad settings before any work
        features, labels = gather_labelled(X, y, nominal=nominal, ignore=ignore)
        labelled = features
        if labels.notices:  # rows without a label have no say in the scaling either
            labelled = replace(features, values=features.values[labels.rows])
        scaler, varying = Scaler.fit(labelled, scale), np.flatnonzero(labelled.varies).tolist()
        values, notices = features.values, features.notices + scaler.notices
        matrix = np.empty(values.shape)
        with Workers(n_jobs, progress, "Scaling") as workers:
            first = 1 + _CELLS_WORTH_A_THREAD // values.shape[1]
            workers.run(
                lambda a, b: scaler.transform(values[a:b], matrix[a:b]),
                len(values),
                first=first,
                at_once=True,
            )
            if radius is None:
                workers.begin("Choosing a radius")
                norm = Norm.named(metric)
                radius = choose_radius(
                    purpose, matrix, labels.rows, labels.codes, norm, scale, workers, random_state
                )
                notices += (radius_notice(radius),)
        return cls(
            features, labels, matrix, varying, float(radius), metric, notices, n_jobs, progress
        )

    @property
    def ball(self) -> Ball:
        return Ball.of(self.radius, self.metric)

    @property
    def labelled(self) -> Mask:
        labelled: Mask = self.labels.codes != UNLABELLED
        return labelled

    def workers(self, stage: str) -> Workers:
        return Workers(self.n_jobs, self.progress, stage)

    def engine(self, workers: Workers, method: RegionMethod = "auto") -> Engine:
        return start_engine(
            self.matrix, self.labels.codes, self.labelled, self.ball, workers, method
        )

    def dependency(self, columns: Positions, stage: str) -> float:
        labelled = self.labelled
        with self.workers(stage) as workers:
            positive = self.engine(workers).positive(labelled, columns)
        return count(positive) / count(labelled)

    def shuffled(self, generator: np.random.Generator) -> "Problem":
        """The same rows, with their labels dealt out at random."""
        codes, labelled = self.labels.codes.copy(), self.labelled
        codes[labelled] = generator.permutation(codes[labelled])
        return replace(self, labels=replace(self.labels, codes=codes))
