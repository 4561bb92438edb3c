"""One pass over a Dask frame, after which columns and classes mean the same in every partition."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from dask.base import is_dask_collection
from dask.delayed import delayed

from nearkin.data.columns import Column, Name, encode
from nearkin.data.features import cells_of, column_of, is_key, refuse_infinities
from nearkin.data.labels import UNLABELLED, encode_labels
from nearkin.data.metric import Codes, Floats, count
from nearkin.distributed.cluster import Cluster, Future
from nearkin.errors import InputError

MOST_LEVELS = 1_000_000
_BYTES_PER_LEVEL = 100
_MISALIGNED = (
    "y must hold one label per row, in the same partitions as X. "
    "Make it a column of X, and give its name."
)


class Vocabulary(NamedTuple):
    """What the codes stand for: each column's levels, and the classes by first appearance."""

    levels: tuple[tuple[str, ...], ...]
    classes: tuple[Any, ...]


class Survey(NamedTuple):
    """A partition in a few numbers."""

    rows: int
    labelled: int
    kinds: tuple[str, ...]
    present: tuple[int, ...]
    levels: tuple[int, ...]
    classes: int
    infinite: tuple[int, Floats] | None  # the first row with an infinity, and its values


class Notes(NamedTuple):
    """All of a partition but its values."""

    codes: Codes
    vocabulary: Vocabulary
    survey: Survey


class Part(NamedTuple):
    """A partition under its own vocabulary."""

    values: Floats  # columns × rows
    notes: Notes


def partitions_of(collection: Any) -> list[Any]:
    # Dask would otherwise merge the partitions of a narrow selection, such as the label alone.
    with dask.config.set({"optimization.tune.active": False}):
        return list(collection.to_delayed())


def read(
    cluster: Cluster, frame: Any, names: list[Name], nominal: set[Name], y: Any
) -> tuple[list[Future], list[Future], list[Survey]]:
    """Each partition's `Part`, `Notes` and `Survey`. `y` is None, a column's name or the labels."""
    if isinstance(y, str | int):
        frames = partitions_of(frame[[*names, y]])
        task, labels = partial(_read_with_label, names, nominal, y), [()] * len(frames)
    else:
        frames, task = partitions_of(frame[names]), partial(_read, names, nominal)
        labels = [(part,) for part in _label_partitions(cluster, frames, y)]
    call = delayed(task, name="read")
    calls = [call(part, *more) for part, more in zip(frames, labels, strict=True)]
    parts = cluster.client.compute(calls)
    notes = cluster.map(attrgetter("notes"), parts)
    return parts, notes, cluster.gather(cluster.map(attrgetter("survey"), notes))


def agree(
    cluster: Cluster,
    frame: Any,
    names: list[Name],
    nominal: set[Name],
    notes: list[Future],
    surveys: list[Survey],
) -> tuple[dict[int, Column], tuple[Any, ...]]:
    """The columns that are no keys, by their place in `names`, and the classes."""
    rows, present = sum(s.rows for s in surveys), np.sum([s.present for s in surveys], axis=0)
    levels = np.array([survey.levels for survey in surveys])

    def looks_like_a_key(place: int, distinct: int) -> bool:
        return names[place] not in nominal and is_key(distinct, present[place], rows)

    # A key's levels are as large as the table, so they are counted before they are collected.
    kept = [
        place
        for place, most in enumerate(levels.sum(axis=0))
        if most <= MOST_LEVELS
        or not looks_like_a_key(place, frame[names[place]].nunique().compute())
    ]
    size = _BYTES_PER_LEVEL * (levels[:, kept].max(axis=0).sum() + max(s.classes for s in surveys))
    words = cluster.map(partial(_vocabulary_of, kept), notes)
    merge = partial(_merge, [names[place] for place in kept])
    whole = merge(cluster.thin(merge, words, size))
    columns = {
        place: Column(names[place], _kind(names[place], place, surveys), tuple(sorted(known)))
        for place, known in zip(kept, whole.levels, strict=True)
        if not looks_like_a_key(place, len(known))
    }
    first_row = 0
    for survey in surveys:
        if survey.infinite:
            row, values = survey.infinite
            refuse_infinities(values[None], [Column(name) for name in names], first_row + row)
        first_row += survey.rows
    return columns, whole.classes


def _label_partitions(cluster: Cluster, frames: list[Any], y: Any) -> Sequence[Any]:
    if y is None:
        return [None] * len(frames)
    if is_dask_collection(y):
        if y.ndim != 1 or y.npartitions != len(frames):
            raise InputError(_MISALIGNED)
        return partitions_of(y)
    labels = encode_labels(y)
    ends = np.cumsum(cluster.gather(cluster.client.compute(list(map(delayed(len), frames)))))
    if len(labels.codes) != ends[-1]:
        raise InputError(f"X has {ends[-1]:,} rows, but y has {len(labels.codes):,}.")
    whole = pd.Categorical.from_codes(labels.codes, pd.Index(labels.classes, dtype=object))
    return [whole[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]


def _read_with_label(names: list[Name], nominal: set[Name], label: Name, frame: Any) -> Part:
    return _read(names, nominal, frame, frame[label])


def _read(names: list[Name], nominal: set[Name], frame: Any, labels: Any) -> Part:
    rows, shards = len(frame), cells_of(frame)
    values, columns, present = np.empty((len(names), rows)), [], []
    for place, name in enumerate(names):
        column, values[place] = encode(name, column_of(shards, name), name in nominal)
        columns.append(column)
        present.append(rows - count(np.isnan(values[place])))
    codes, classes = np.zeros(rows, np.int32), [None]
    if labels is not None:
        if len(labels) != rows:
            raise InputError(_MISALIGNED)
        codes, distinct = pd.factorize(labels)
        codes, classes = codes.astype(np.int32), distinct.tolist()
    infinite = np.flatnonzero(np.isinf(values).any(axis=0))
    survey = Survey(
        rows=rows,
        labelled=count(codes != UNLABELLED),
        kinds=tuple(column.kind for column in columns),
        present=tuple(present),
        levels=tuple(len(column.levels) for column in columns),
        classes=len(classes),
        infinite=(int(infinite[0]), values[:, infinite[0]].copy()) if len(infinite) else None,
    )
    vocabulary = Vocabulary(tuple(column.levels for column in columns), tuple(classes))
    return Part(values, Notes(codes, vocabulary, survey))


def _vocabulary_of(places: list[int], notes: Notes) -> Vocabulary:
    levels, classes = notes.vocabulary
    return Vocabulary(tuple(levels[place] for place in places), classes)


def _merge(names: list[Name], parts: list[Vocabulary]) -> Vocabulary:
    def union(what: str, fix: str, lists: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
        distinct = tuple(dict.fromkeys(item for items in lists for item in items))
        if len(distinct) > MOST_LEVELS:
            raise InputError(f"{what} is past a cluster's limit of {MOST_LEVELS:,} levels. {fix}")
        return distinct

    levels = tuple(
        union(f"Column {name!r}", "Ignore it.", [part.levels[place] for part in parts])
        for place, name in enumerate(names)
    )
    fix = "If it is continuous, cut it into a few ranges."
    return Vocabulary(levels, union("The label", fix, [part.classes for part in parts]))


def _kind(name: Name, place: int, surveys: list[Survey]) -> Any:
    """A partition that has only gaps in a column cannot tell its kind."""
    telling = [survey for survey in surveys if survey.present[place]] or surveys[:1]
    kinds = sorted({survey.kinds[place] for survey in telling})
    if len(kinds) > 1:
        raise InputError(
            f"Column {name!r} is {kinds[0]} in one partition and {kinds[1]} in another. "
            "Give it one type with astype, or name it as nominal."
        )
    return kinds[0]
