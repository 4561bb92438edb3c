"""Subjects under any name: the label is constant within each, and their rows lie together."""

from collections.abc import Iterator

import numpy as np

from nearkin.arrays import Codes, Floats, Rows, count, mid_ranks
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Name
from nearkin.schema.continuous_target import quantile_classes
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.roles.role import BY_KIND, DISTINCT_TEXT, LONG_IDS, TRANSIENT_IDS
from nearkin.schema.roles.subjects import MOST_MISSING, are_pure

_MOST_ROWS, _FEWEST_ROWS, _SAMPLE_CELLS, _SCREENED_ROWS = 20_000, 2_000, 1_000_000, 300
_FEWEST_SUBJECTS, _FEWEST_OTHERS = 10, 3  # in all, and outside the largest class
_FEWEST_REPEATED = 0.25  # the share of the rows whose subject has further rows
_LARGEST_SUBJECT = 0.2  # as a share of the rows
_SUBJECT_EFFECT = 0.3  # as a share of a column's variance
_MEDIAN_SQUARE = 0.455  # of a standard normal variable
_CHANGES = 0.2  # of the label from one number to the next; a threshold gives next to none


def subjects_by_values(data: Dataset) -> Name | None:
    """The column, if any, that would let a job recognise subjects instead of learning classes."""
    if data.group is not None or data.partitions.head.is_array or not data.target:
        return None
    if not data.labelled_rows or not (len(data.target.classes) > 1 or data.target.is_continuous):
        return None
    size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_ROWS, _MOST_ROWS)
    sample = data.take(sample_rows(data.labelled_rows, size), labelled=True)
    codes = sample.codes
    if data.target.is_continuous:
        codes = quantile_classes(data.targets_at(sample.rows))
    numbers = sample.values[:, [not column.is_categorical for column in data.columns]]
    found = {
        name: len(np.unique(cells))
        for name, cells, is_ordered in _candidates(data, sample, codes)
        if _are_subjects(cells, is_ordered, codes, numbers)
    }
    # Of patients and their visits, the patients hold out more.
    return min(found, key=found.__getitem__) if found else None


def _candidates(
    data: Dataset, sample: RowBatch, codes: Codes
) -> Iterator[tuple[Name, Floats, bool]]:
    """Nominal, integer and id columns as numbers, each with whether its order is meaningful."""
    few = sample_rows(len(codes), _SCREENED_ROWS)
    order = np.argsort(sample.values[few], axis=0)
    ordered, labels = np.take_along_axis(sample.values[few], order, 0), codes[few][order]
    repeats = ordered[1:] == ordered[:-1]
    strays = (repeats & (labels[1:] != labels[:-1])).sum(axis=0)
    is_candidate = ~(ordered % 1 > 0).any(axis=0) & (strays <= 2 + 0.1 * repeats.sum(axis=0))
    for place in np.flatnonzero(is_candidate).tolist():
        column = data.columns[place]
        if column.kind != "date" and data.decisions[column.name] == BY_KIND.get(column.kind):
            yield column.name, sample.values[:, place], not column.is_categorical
    for name, decision in data.decisions.items():
        if decision in (DISTINCT_TEXT, LONG_IDS, TRANSIENT_IDS):
            number: dict[str | None, float] = {None: np.nan}
            cells = data.strings(name, sample.rows)
            yield name, np.array([number.setdefault(cell, len(number)) for cell in cells]), False


def _are_subjects(cells: Floats, is_ordered: bool, codes: Codes, numbers: Floats) -> bool:
    _, categories, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    is_repeated = (sizes[categories] > 1) & ~np.isnan(cells)
    if np.isnan(cells).mean() > MOST_MISSING or is_repeated.mean() < _FEWEST_REPEATED:
        return False
    if count(sizes > 1) < _FEWEST_SUBJECTS or sizes.max() > _LARGEST_SUBJECT * len(cells):
        return False
    categories, codes = np.unique_inverse(categories[is_repeated])[1], codes[is_repeated]
    if not are_pure(categories, codes):
        return False
    classes = np.empty(categories.max() + 1, np.int64)
    classes[categories] = codes
    if len(classes) - np.bincount(classes).max() < _FEWEST_OTHERS:
        return False
    is_arbitrary = not is_ordered or np.mean(np.diff(classes) != 0) >= _CHANGES
    are_adjacent = np.count_nonzero(np.diff(categories)) < 1.5 * len(classes)
    if is_arbitrary and are_adjacent:
        return True
    return any(_is_subject_effect(c, categories, classes) for c in numbers[is_repeated].T)


def _is_subject_effect(values: Floats, categories: Rows, classes: Rows) -> bool:
    """Whether a measurement varies within categories, and jumps between those of one class.

    This is the intraclass correlation of ranks, from successive differences (as in von Neumann's
    ratio), so that a smooth trend along the categories counts for nothing.
    """
    ranks, sizes = mid_ranks(values, values), np.bincount(categories)
    means = np.bincount(categories, ranks) / sizes
    within = np.sum((ranks - means[categories]) ** 2) / (len(categories) - len(sizes))
    order = np.argsort(classes, kind="stable")
    steps = np.diff(means[order])[np.diff(classes[order]) == 0]
    by_chance = within * np.mean(1 / sizes)
    between = np.median(steps**2) / (2 * _MEDIAN_SQUARE) - by_chance
    return bool(within > 0 and between >= max(_SUBJECT_EFFECT * ranks.var(), 2 * by_chance))
