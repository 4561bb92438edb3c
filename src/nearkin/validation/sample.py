"""The rows that a selection or a check looks at: a stratified sample that favours small classes."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.dependent_rows import dependent_groups
from nearkin.errors import InputError, check_choice
from nearkin.models.scaling import SCALES, Scale, Scaler
from nearkin.sampling import rows_of_ranks, stratified_ranks
from nearkin.schema.continuous_target import classes_of, quantile_classes
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.features import Features
from nearkin.schema.partitions import joined
from nearkin.schema.roles.subjects import refuse_possible_subjects

MOST_ROWS, FEWEST_ROWS = 4000, 1000
_PAIR_CELLS = 1.2e9  # rows² × columns, which is what one pass over all columns costs
_ROWS_PER_CLASS, _FEWEST_RESAMPLED = 4, 400
Targets = np.ndarray  # classes as integers, or a continuous target as floats


class Sample(NamedTuple):
    """Labelled rows, with the notices of the whole table."""

    rows: Rows
    features: Features
    targets: Targets
    groups: Rows  # Copies share a group, and so do a subject's rows.
    scale: Scale
    notices: tuple[str, ...]

    def at(self, places: Rows | Mask) -> "Sample":
        features = Features(self.features.values[places], self.features.columns)
        rows, targets, groups = self.rows[places], self.targets[places], self.groups[places]
        return Sample(rows, features, targets, groups, self.scale, self.notices)

    def subsamples(self, count: int, seed: int) -> Iterator["Sample"]:
        """Random fifths of the groups, or up to half of a small sample, that can be learned."""
        rng, n_groups = np.random.default_rng(seed), self.groups.max() + 1
        share = max(0.2, min(0.5, _FEWEST_RESAMPLED / len(self.rows)))
        for _ in range(count):
            some = self.at(rng.permutation(n_groups)[self.groups] < max(share * n_groups, 2))
            if _can_be_learned(some.targets, some.groups):
                yield some

    def fit_scaler(self) -> Scaler:
        return blended_scaler(self.features, self.scale)


def blended_scaler(features: Features, scale: Scale) -> Scaler:
    """Where neighbours predict, "auto" is the mean of min-max and rank."""
    return Scaler.of(features, "blend" if scale == "auto" else scale)


def draw_sample(data: Dataset, seed: int, scale: Scale, is_strict: bool = True) -> Sample:
    """The rows are in table order, and do not depend on how the table is partitioned.

    A column that may name subjects is refused or, unless `is_strict`, left to a notice.
    """
    check_choice("scale", scale, SCALES)
    target, runner = data.classes, data.partitions.runner
    sizes, parts = target.sizes, np.flatnonzero(data.labelled_sizes)
    if len(sizes) < 2 and not target.is_continuous:
        raise InputError("The label has only one class, so there is nothing to predict.")
    quotas = _quotas(sizes, len(data.columns))
    counts = np.array(runner.gather(runner.map(partial(_count, len(sizes)), data.codes)))
    before = (counts.cumsum(axis=0) - counts)[parts]
    draw = partial(_drawn, stratified_ranks(sizes, quotas, seed))
    drawn: RowBatch = joined(data.ask(draw, parts, before))
    features, groups = Features(drawn.values, data.columns), dependent_groups(data, drawn)
    targets: Targets = data.targets_at(drawn.rows) if target.is_continuous else drawn.codes
    if target.is_continuous and not np.ptp(targets):
        raise InputError("The label has only one value, so there is nothing to predict.")
    notices = (*data.notices, *_notices(sizes, quotas))
    if data.group is None and not data.partitions.head.is_array:
        classes = quantile_classes(targets) if target.is_continuous else drawn.codes
        try:
            refuse_possible_subjects(data.schema, drawn.values, classes)
        except InputError as doubt:
            if is_strict:
                raise
            notices += (f"The accuracy may be too high. {doubt}",)
    if not _can_be_learned(targets, groups):
        what = "copies of one row" if data.group is None else f"of one {data.group!r}"
        whose = "rows" if target.is_continuous else "rows of each class"
        raise InputError(f"The {whose} are all {what}, so nothing predicts new ones.")
    return Sample(drawn.rows, features, targets, groups, scale, notices)


def _can_be_learned(targets: Targets, groups: Rows) -> bool:
    """Whether the labels differ, and some row can be voted for from another group."""
    return bool(np.ptp(targets)) and bool(groups_by_class(classes_of(targets), groups).max() > 1)


def groups_by_class(codes: Codes | Rows, groups: Rows) -> Rows:
    """For each class, the number of groups that have a row of it."""
    return np.bincount(np.unique(groups * (codes.max() + 1) + codes) % (codes.max() + 1))


def systematic_sample(targets: Targets, weights: Floats, most: int) -> tuple[Rows, Floats]:
    """At most `most` rows, and the share of the score that each stands for.

    They are drawn at even steps of cumulative weight, with the rows in order of their targets.
    """
    if len(targets) <= most:
        return np.arange(len(targets)), weights / weights.sum()
    order = np.argsort(targets, kind="stable")
    marks = (np.arange(most) + 0.5) / most * weights.sum()
    rows, counts = np.unique(order[weights[order].cumsum().searchsorted(marks)], return_counts=True)
    return rows, counts / most


def _count(classes: int, codes: Codes) -> Rows:
    return np.bincount(codes + 1, minlength=classes + 1)[1:]


def _quotas(counts: Rows, n_columns: int) -> dict[int, int]:
    """How many rows to draw of each class: equal shares, as far as the classes have rows.

    Classes are numbered by first appearance, so the spelling of labels plays no part.
    """
    if counts.max() < 2 <= len(counts):
        raise InputError("No two rows share a label. Check that the right column is the label.")
    room = min(max(math.isqrt(int(_PAIR_CELLS / n_columns)), FEWEST_ROWS), MOST_ROWS)
    largest = np.argsort(-counts, kind="stable")
    fitting = np.minimum(counts[largest], _ROWS_PER_CLASS).cumsum() <= room
    quotas = {}
    # Smallest first: what a small class leaves of its equal share goes to the larger ones.
    for left, code in reversed(list(enumerate(largest[fitting].tolist(), 1))):
        quotas[code] = min(int(counts[code]), room // left)
        room -= quotas[code]
    return quotas


def _drawn(ranks: dict[int, Rows], part: RowBatch, before: Rows) -> RowBatch:
    return part.at(rows_of_ranks(ranks, part.codes, before))


def _notices(counts: Rows, quotas: dict[int, int]) -> Iterator[str]:
    if (taken := sum(quotas.values())) < counts.sum():
        how = "by class" if len(counts) > 1 else "at random"
        yield f"Predictions rest on {taken:,} of {counts.sum():,} rows, drawn {how}."
    if len(quotas) < len(counts):
        yield f"Only the {len(quotas):,} largest of {len(counts):,} classes were scored."
