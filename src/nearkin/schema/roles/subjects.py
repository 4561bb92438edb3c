"""Columns that name repeated subjects, such as patients, whose rows are not independent.

They are told by their name or, under any name, by their values: the label is constant within each
subject, and its rows lie together.
"""

import re
from collections.abc import Iterator

import numpy as np

from nearkin.arrays import Codes, Floats, Rows, count, mid_ranks
from nearkin.errors import InputError
from nearkin.io.names import quoted
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.continuous_target import quantile_classes
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.roles import role
from nearkin.schema.roles.declared import DeclaredRoles
from nearkin.schema.schema import Schema
from nearkin.schema.statistics import ColumnStatistics

_SUBJECTS = (
    "subject|subj|patient|participant|person|individual|volunteer|respondent|donor|animal|mouse|"
    "rat|speaker|customer|client|user|student|employee|household"
)
_SUFFIXES = "id|no|nr|nbr|num|number|code"
_PLAINLY = re.compile(rf"(?i)id|.*({_SUBJECTS})[ _.-]?id|({_SUBJECTS})[ _.-]?({_SUFFIXES})")
_PERHAPS = re.compile(rf"(?i)({_SUBJECTS})([ _.-]?name)?")
_ID = re.compile(r"(?i:.*[ _.-](id|no|code))|.*[a-z](Id|ID)")
_FEWEST_NUMBERED, _FEWEST_NAMED = 5, 20
_SUBJECTS_PER_CLASS = 3
_STRAY_LABELS = 0.05  # as a share of those that are not the commonest
_MOST_MISSING = 0.05
_MOST_ROWS, _FEWEST_ROWS, _SAMPLE_CELLS, _SCREENED_ROWS = 20_000, 2_000, 1_000_000, 300
_FEWEST_SUBJECTS, _FEWEST_OTHERS = 10, 3  # in all, and outside the largest class
_FEWEST_REPEATED = 0.25  # the share of the rows whose subject has further rows
_LARGEST_SUBJECT = 0.2  # as a share of the rows
_SUBJECT_EFFECT = 0.3  # as a share of a column's variance
_MEDIAN_SQUARE = 0.455  # of a standard normal variable
_CHANGES = 0.2  # of the label from one number to the next; a threshold gives next to none


def subjects_by_name(statistics: ColumnStatistics, declared: DeclaredRoles) -> role.Decisions:
    """The id if it repeats, or else the column with most values among those named like subjects."""
    found, most = role.Decisions(), 0
    if declared.id not in (None, *declared.kept, *declared.per):
        distinct, present = statistics.table.count_distinct(declared.id)
        if distinct < present:
            return {declared.id: role.REPEATED_ID}
    for place, (name, kind) in enumerate(zip(statistics.names, statistics.kinds, strict=True)):
        is_named = isinstance(name, str) and (_PLAINLY.fullmatch(name) or _PERHAPS.fullmatch(name))
        if not is_named or name in (*declared.kept, *declared.named_nominal):
            continue
        distinct, present = statistics.table.count_distinct(name)
        is_whole = statistics.extremes.lows[place] % 1 == statistics.extremes.highs[place] % 1 == 0
        is_plainly_named = _PLAINLY.fullmatch(str(name))
        are_enough = distinct > max(most, 1 if is_plainly_named else 2)
        if kind in ("number", "nominal") and is_whole and are_enough and distinct < present:
            is_sure = is_plainly_named or _are_many(statistics, place, distinct)
            found = {name: role.SUBJECTS if is_sure else role.UNSURE._replace(role=kind)}
            most = distinct
    return found


def _are_many(statistics: ColumnStatistics, place: int, distinct: int) -> bool:
    """Whether a column has too many values to be a few school subjects, or a yes or no."""
    words = statistics.categories([place])[place] if distinct < _FEWEST_NAMED else ()
    are_numbered = all(re.search(r"\d", word) for word in words)
    return distinct >= (_FEWEST_NUMBERED if are_numbered else _FEWEST_NAMED)


def refuse_possible_subjects(schema: Schema, values: Floats, codes: Codes) -> None:
    """Before a check without a group, stop at a column that could as well be one as a category."""
    for column, cells in zip(schema.columns, values.T, strict=True):
        decision = schema.decisions[column.name]
        if decision.reason == role.UNSURE.reason:
            why = "is named like a subject but has few values"
        elif decision == role.BY_KIND[column.kind] and (pure := _count_pure(column, cells, codes)):
            why = f"has {pure:,} values that repeat, each within one class"
        else:
            continue
        raise InputError(
            f"Column {quoted(column.name)} {why}, so it may name subjects or be a real category. "
            "If each value is a subject, name it with --group or group=; if not, with --nominal or "
            "nominal=."
        )


def _count_pure(column: Column, values: Floats, codes: Codes) -> int:
    """How many categories there are, if they are many and each of one class; or else 0."""
    is_id = isinstance(column.name, str) and _ID.fullmatch(column.name)
    if not (column.kind == "nominal" or is_id) or np.isnan(values).mean() > _MOST_MISSING:
        return 0
    categories, category_of = np.unique(values, return_inverse=True)
    are_many = _FEWEST_NAMED <= len(categories) <= len(values) / 2
    return len(categories) if are_many and _are_pure(category_of, codes) else 0


def _are_pure(categories: Rows, codes: Codes) -> bool:
    """Whether the categories, numbered from 0, are several for each class and nearly all pure."""
    sizes, distinct = np.bincount(codes), int(categories.max()) + 1
    pairs, counts = np.unique(categories * len(sizes) + codes, return_counts=True)
    commonest = np.zeros(distinct, np.int64)
    np.maximum.at(commonest, pairs // len(sizes), counts)
    is_pure = len(codes) - commonest.sum() <= _STRAY_LABELS * (len(codes) - sizes.max())
    return bool(is_pure and distinct >= _SUBJECTS_PER_CLASS * np.count_nonzero(sizes))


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
        if column.kind != "date" and data.decisions[column.name] == role.BY_KIND.get(column.kind):
            yield column.name, sample.values[:, place], not column.is_categorical
    for name, decision in data.decisions.items():
        if decision in (role.DISTINCT_TEXT, role.LONG_IDS, role.TRANSIENT_IDS):
            number: dict[str | None, float] = {None: np.nan}
            cells = data.strings(name, sample.rows)
            yield name, np.array([number.setdefault(cell, len(number)) for cell in cells]), False


def _are_subjects(cells: Floats, is_ordered: bool, codes: Codes, numbers: Floats) -> bool:
    _, categories, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    is_repeated = (sizes[categories] > 1) & ~np.isnan(cells)
    if np.isnan(cells).mean() > _MOST_MISSING or is_repeated.mean() < _FEWEST_REPEATED:
        return False
    if count(sizes > 1) < _FEWEST_SUBJECTS or sizes.max() > _LARGEST_SUBJECT * len(cells):
        return False
    categories, codes = np.unique_inverse(categories[is_repeated])[1], codes[is_repeated]
    if not _are_pure(categories, codes):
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
