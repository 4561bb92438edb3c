"""A `Dataset` with the columns that its entities derive, or with a notice that suggests them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.schema.columns import Name
from nearkin.schema.conversion import numbers_of, unit_of
from nearkin.schema.dataset import Dataset
from nearkin.schema.entities.entity import Derived, Entity, times_in
from nearkin.schema.entities.fitting import EntityFit
from nearkin.schema.entities.pace import Pace, Timeline
from nearkin.schema.features import Extremes, Features, side_by_side
from nearkin.schema.partitions import Partitions
from nearkin.schema.roles.clocks import DAY, epoch_seconds
from nearkin.schema.roles.role import DERIVED

_ENTITY_NAME = re.compile(
    r"(?i)(.*[ _.-])?(account|acct|card|customer|client|user|member|merchant|seller|vendor|shop|"
    r"store|product|item|sku|terminal|device|sensor|meter|machine|host|ip|addr|address)"
    r"([ _.-]?(id|no|nr|num|number|code|name))?"
)
_FEWEST_NAMED, _FEWEST_UNNAMED, _ROWS_EACH = 20, 100, 3


def with_suggestion_of_per(data: Dataset) -> Dataset:
    """Entities are many values that each repeat, in a table that has an amount or a clock."""
    if not data.in_memory or data.partitions.head.is_array:
        return data
    categories = {column.name: len(column.categories) for column in data.columns}

    def are_entities(name: Name) -> bool:
        is_named = data.decisions[name].role == "group" or _ENTITY_NAME.fullmatch(str(name))
        count = categories.get(name) or (data.partitions.count_distinct(name)[0] if is_named else 0)
        return (_FEWEST_NAMED if is_named else _FEWEST_UNNAMED) <= count <= data.height / _ROWS_EACH

    names = list(filter(are_entities, data.with_roles("group", "nominal", "number")))
    if not (names and set(data.with_roles("number", "clock")).difference(names)):
        return data
    return data.with_notice(
        f"Many rows share each value of {listed(names, 3)}. To find rows that are odd for their "
        "own, name such a column with --per or per=."
    )


def with_entities(data: Dataset, names: Sequence[Name]) -> Dataset:
    """Fit the entities in these nominal columns, and add the columns that they derive."""
    if (table := data.partitions.head.table) and table.genes:
        raise InputError("per is not for a matrix of genes. Leave it out.")
    entities, derived, clock = [], list[Derived](), _clock_of(data)
    if not clock and (unread := data.with_roles("clock")):
        notice = f"per cannot tell the time from {listed(unread)}. Give one column of ISO times."
        data = data.with_notice(notice)
    for fit in (EntityFit(data.features, name) for name in names):
        timeline = clock and Timeline.of(fit.entities, clock[1])
        entities.append(fit.entity(clock[0].fitted(timeline) if clock and timeline else None))
        derived += entities[-1].derive(fit.read, timeline)
    return _adding(data, entities, derived)


def with_pooled_entities(later: Dataset, earlier: Dataset) -> tuple[Dataset, Dataset]:
    """Fit the entities again on two tables with the same columns, so that neither is favoured.

    The clock is left out, since what it gives depends on how long a table goes on.
    """
    values = np.vstack([_own(data).values for data in (later, earlier)])
    pooled = Features(values, later.own_columns)
    entities = [EntityFit(pooled, e.key.name).entity(None) for e in later.schema.entities]

    def again(data: Dataset) -> Dataset:
        derived = (entity.derive_from(data.partitions.head) for entity in entities)
        return _adding(data, entities, [column for some in derived for column in some])

    return again(later), again(earlier)


def _own(data: Dataset) -> Features:
    return Features(data.features.values[:, : len(data.own_columns)], data.own_columns)


def _adding(data: Dataset, entities: Iterable[Entity], derived: list[Derived]) -> Dataset:
    own, (columns, vectors) = _own(data), zip(*derived, strict=True)
    names = [column.name for column in columns]
    if clash := [name for name in own.names if name in names]:
        raise InputError(f"per would add {listed(clash)}, which the table has. Ignore those.")
    values = side_by_side([*own.values.T, *vectors], data.height)
    head = data.partitions.head.with_derived(dict(zip(names, values.T[-len(names) :], strict=True)))
    decisions = {name: data.decisions[name] for name in head.own_names}
    decisions |= dict.fromkeys(names, DERIVED)
    columns = own.columns + columns
    schema = replace(data.schema, columns=columns, decisions=decisions, entities=tuple(entities))
    table, extremes = Partitions(head), Extremes.of(values)
    return replace(data, partitions=table, schema=schema, values=[values], extremes=extremes)


def _clock_of(data: Dataset) -> tuple[Pace, Floats] | None:
    """The first clock that holds a whole time, or a date with any time of day, and its values."""
    cells, clocks = data.partitions.head, data.clocks or data.with_roles("clock")
    hours = [name for name in clocks if unit_of(cells, name) == "time"]
    for name in sorted(clocks, key=hours.__contains__):
        # A clock that was only inferred may be spelled in a way that cannot be read.
        with suppress(*() if data.clocks else [InputError]):
            times, [kind, *_] = times_in(cells, (name,)), numbers_of(cells, name) or ["date"]
            if kind == "date" and hours and not np.nansum(times % DAY):
                return Pace((name, hours[0]), True), times_in(cells, (name, hours[0]))
            is_dated = kind == "date" or name in hours or epoch_seconds(times) is not None
            if is_dated or len(clocks) == 1:
                return Pace((name,), is_dated), times
    return None
