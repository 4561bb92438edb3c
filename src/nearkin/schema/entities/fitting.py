"""Which columns to derive for a column of entities, and each entity's usual values."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs
from nearkin.io.names import listed, quoted
from nearkin.schema.columns import Column, Name
from nearkin.schema.conversion import numbers_of, unit_of
from nearkin.schema.dataset import Dataset
from nearkin.schema.encoders import encode_columns
from nearkin.schema.entities.entity import (
    Derived,
    Entity,
    Lags,
    Pace,
    Reader,
    Shares,
    Usual,
    indices_of,
    reader_of,
    times_in,
)
from nearkin.schema.features import Extremes, side_by_side
from nearkin.schema.partitions import Partitions
from nearkin.schema.roles.role import DERIVED

_MOST_AMOUNTS, _MOST_QUOTIENTS, _MOST_SHARES, _MOST_PAIRED = 6, 2, 3, 16  # for each entity column
_MOST_PRIOR_ROWS = 100  # that the table's usual value may weigh as much as
_TELLING_SPREAD = 0.85  # of a quotient within entities, over what unrelated amounts would give
_LEAST_KAPPA = 0.3  # the agreement in a category between an entity's rows, beyond chance
_MOST_CODES, _ROWS_PER_CODE = 12, 10  # Whole numbers with so few values are categories.
_MOSTLY_POSITIVE, _COMPARED_ROWS, _DIGITS = 0.9, 20_000, 6


def with_entities(data: Dataset, names: Sequence[Name]) -> Dataset:
    """Fit the entities in these columns, and add the columns that they derive to the table."""
    check_polars_runs()
    fitted = [_Fit(data, name).entity_and_columns() for name in names]
    columns, vectors = zip(*(each for _, derived in fitted for each in derived), strict=True)
    added = {column.name: vector for column, vector in zip(columns, vectors, strict=True)}
    if clash := [name for name in data.names if name in added]:
        raise InputError(f"per would add {listed(clash)}, which the table has. Ignore those.")
    values = side_by_side([*data.features.values.T, *vectors], data.height)
    schema = replace(
        data.schema,
        columns=data.columns + columns,
        decisions={**data.decisions, **dict.fromkeys(added, DERIVED)},
        entities=tuple(entity for entity, _ in fitted),
    )
    head = data.partitions.head.with_derived(dict(zip(added, values.T[-len(added) :], strict=True)))
    return replace(
        data,
        partitions=Partitions(head),
        schema=schema,
        values=[values],
        extremes=Extremes.of(values),
    )


class _Pairs(NamedTuple):
    """Some rows, each beside `another` of its entity and beside a `random` one."""

    rows: Rows
    another: Rows
    random: Rows

    @classmethod
    def of(cls, entities: Rows) -> "_Pairs":
        """From the rows of as many whole entities as make a sample."""
        rng, count = np.random.default_rng(0), entities.max() + 1
        is_drawn = rng.permutation(count) < max(count * _COMPARED_ROWS / len(entities), 100)
        rows = rng.permutation(np.flatnonzero(np.append(is_drawn, False)[entities]))
        rows = rows[np.argsort(entities[rows], kind="stable")]
        places = rng.permutation(np.flatnonzero(np.diff(entities[rows]) == 0))[:_COMPARED_ROWS]
        return cls(rows[places], rows[places + 1], np.roll(rows[places], 1))


class _Fit:
    """The fitting of one column of entities."""

    def __init__(self, data: Dataset, name: Name) -> None:
        self._data, self._cells = data, data.partitions.head
        self._known = dict(zip(data.names, data.features.values.T, strict=True))
        self._key = self._as_nominal(name)
        self._entities = indices_of(self._known[name])
        self._sizes = np.bincount(self._entities + 1, minlength=len(self._key.categories) + 1)[1:]
        if self._sizes.max(initial=0) < 2:
            raise InputError(f"No value of {quoted(name)} repeats, so per has no rows to compare.")
        self._pairs = _Pairs.of(self._entities)

    @property
    def _read(self) -> Reader:
        return reader_of(self._cells, self._known)

    def entity_and_columns(self) -> tuple[Entity, list[Derived]]:
        others = [column for column in self._data.columns if column.name != self._key.name]
        numbers = [c for c in others if c.kind == "number" and not (c.origin or c.unit == "time")]
        codes = [column for column in numbers if self._holds_codes(column)]
        usuals = self._usuals([column for column in numbers if column not in codes])
        shares = self._shares([*(c for c in others if c.kind == "nominal"), *codes])
        pace, lags = self._pace()
        entity = Entity(self._key, tuple(self._sizes.tolist()), usuals, shares, pace)
        return entity, list(entity.derive(self._read, lags))

    def _as_nominal(self, name: Name) -> Column:
        """A column as categories, whose values are known from then on."""
        for column in self._data.columns:
            if (column.name, column.kind) == (name, "nominal"):
                return column
        [(column, self._known[name])] = encode_columns(
            self._cells, [name], [Column(name, "nominal")]
        )
        return column

    def _holds_codes(self, column: Column) -> bool:
        values = self._known[column.name][self._pairs.rows]
        distinct = np.unique(values[~np.isnan(values)])
        are_few = len(distinct) <= min(_MOST_CODES, len(values) / _ROWS_PER_CODE)
        return are_few and not (distinct % 1).any()

    def _usuals(self, amounts: list[Column]) -> tuple[Usual, ...]:
        """The amounts that depend most on the entity, and the quotients that vary least for one."""
        steps, ranked = {}, []
        for column in amounts:
            compared = self._known[column.name][np.array(self._pairs)]
            is_positive = np.sum(compared > 0) > _MOSTLY_POSITIVE * np.sum(~np.isnan(compared))
            own, another, random = _logs(compared) if is_positive else compared
            if within := _spread(own - another):
                steps[usual := Usual((column,), bool(is_positive))] = own - another
                ranked.append((within / (_spread(own - random) or 1), usual))
        singles, quotients = [usual for _, usual in sorted(ranked, key=lambda r: r[0])], []
        for a, b in combinations([u for u in singles if u.is_positive][:_MOST_PAIRED], 2):
            spread = _spread(steps[a] - steps[b]) / np.hypot(_spread(steps[a]), _spread(steps[b]))
            if 1e-9 < spread < _TELLING_SPREAD:
                pair = sorted(a.columns + b.columns, key=self._typical, reverse=True)
                quotients.append((spread, Usual(tuple(pair), is_positive=True)))
        telling = [usual for _, usual in sorted(quotients, key=lambda q: q[0])][:_MOST_QUOTIENTS]
        return tuple(map(self._with_values, singles[:_MOST_AMOUNTS] + telling))

    def _typical(self, column: Column) -> float:
        return float(np.nanmedian(self._known[column.name][self._pairs.rows]))

    def _with_values(self, usual: Usual) -> Usual:
        """The table's usual weighs within / between variance, as in Bühlmann's credibility."""
        values = usual.own(self._read)
        values = _logs(values) if usual.is_positive else values
        own, another, random = values[np.array(self._pairs)]
        within, total = _spread(own - another) ** 2, _spread(own - random) ** 2
        prior_rows = within / max(total - within, within / _MOST_PRIOR_ROWS, 1e-300)
        medians = shrunk_medians(values, self._entities, prior_rows)
        steps = np.abs(own - another)
        scatter = np.median(steps[steps > 0]) / np.sqrt(2) if within else 0.0
        values = np.exp(medians) if usual.is_positive else medians
        return usual._replace(values=_rounded(values), scatter=_rounded(np.array(scatter))[0])

    def _shares(self, columns: list[Column]) -> tuple[Shares, ...]:
        """For the categories that entities keep to most, by Cohen's kappa, but not without fail."""
        kappas, found = [], list[Shares]()
        for column in columns:
            own, another, random = self._known[column.name][np.array(self._pairs)]
            chance = np.mean(own == random)
            kappas.append((np.mean(own == another) - chance) / max(1 - chance, 1e-9))
        for place in np.argsort(np.negative(kappas), kind="stable"):
            if kappas[place] < _LEAST_KAPPA or len(found) == _MOST_SHARES:
                break
            column = self._as_nominal(columns[place].name)
            shares = shares_of(column, self._known[column.name], self._entities)
            if not np.diff(np.array(shares.pairs) // len(column.categories)).all():
                found.append(shares)
        return tuple(found)

    def _pace(self) -> tuple[Pace | None, Lags | None]:
        if not (pace := _clock_of(self._data)):
            return None, None
        times = times_in(self._cells, pace.clocks)
        lags = Lags.of(self._entities, times)
        if not len(gaps := lags.gaps[lags.gaps > 0]):
            return None, None
        return pace._replace(usual_gap=_rounded(np.median(gaps))[0], tick=float(gaps.min())), lags


def shrunk_medians(values: Floats, entities: Rows, prior_rows: float) -> Floats:
    """Each entity's median, drawn towards the table's as if by `prior_rows` rows, and then that."""
    import polars as pl

    value = pl.col("value")
    frame = pl.DataFrame({"entity": entities, "value": values}).filter(value.is_not_nan())
    found = frame.group_by("entity").agg(value.median(), pl.len()).filter(pl.col("entity") >= 0)
    places, medians, sizes = (column.to_numpy() for column in found)
    usual = np.full(entities.max() + 2, frame["value"].median() or 0.0)
    usual[places] += (medians - usual[-1]) * sizes / (sizes + prior_rows)
    return usual


def shares_of(column: Column, categories: Floats, entities: Rows) -> Shares:
    pairs = (entities * len(column.categories) + categories)[(entities >= 0) & (categories >= 0)]
    distinct, counts = np.unique(pairs.astype(np.int64), return_counts=True)
    return Shares(column, tuple(distinct.tolist()), tuple(counts.tolist()))


def _clock_of(data: Dataset) -> Pace | None:
    """The first clock that can be read. A date is joined by a time of day, if there is one."""
    cells, clocks = data.partitions.head, data.clocks or data.with_roles("clock")
    hours = [name for name in clocks if unit_of(cells, name) == "time"]
    for name in sorted(clocks, key=hours.__contains__):
        with suppress(*() if data.clocks else [InputError]):
            kind, times = numbers_of(cells, name) or ("date", times_in(cells, (name,)))
            is_day = kind == "date" and not np.nansum(times % 86_400)
            if kind == "date" or name in hours or len(clocks) == 1:
                return Pace((name, *hours[:is_day]), kind == "date" or name in hours)
    return None


def _logs(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _spread(differences: Floats) -> float:
    """A power mean, which outliers hardly move, and which unlike a median is 0 only if all are."""
    roots = np.sqrt(np.abs(differences[~np.isnan(differences)]))
    return float(roots.mean() ** 2) if len(roots) else 0.0


def _rounded(values: Floats | np.floating) -> tuple[float, ...]:
    """To a few digits of the largest, or of each if all are positive, which keeps a file short."""
    values = np.atleast_1d(values)
    sizes = values if values.min() > 0 else np.abs(values).max() or 1.0
    scales = 10.0 ** (_DIGITS - np.floor(np.log10(sizes)).clip(-300, _DIGITS))
    return tuple((np.rint(values * scales) / scales).tolist())
