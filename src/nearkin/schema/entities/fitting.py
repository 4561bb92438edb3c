"""Which columns to derive for a column of entities, and each entity's usual values."""

from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows, count
from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs
from nearkin.io.names import quoted
from nearkin.neighbors.workers import in_parallel
from nearkin.schema.columns import Column, Name, spell
from nearkin.schema.entities.entity import Entity, Reader, Shares, Usual, indices_of
from nearkin.schema.entities.pace import Pace
from nearkin.schema.features import Features

# How many columns are derived for each column of entities
_FEWEST_AMOUNTS, _MOST_AMOUNTS, _MOST_QUOTIENTS, _MOST_SHARES, _MOST_PAIRED = 3, 6, 2, 3, 16
_DEPENDENT_PRIOR, _LARGEST_PRIOR = 10, 100  # in rows; under the first, the entity matters
_TELLING = 0.85  # a quotient's spread, over that which unrelated amounts give
_FIXED = 0.05  # An amount is fixed if so few pairs of an entity's rows differ in it.
_ROUNDING = 1e-9
_LEAST_KAPPA = 0.3  # the agreement in a category between an entity's rows, beyond chance
_MOST_CODES, _ROWS_PER_CODE = 12, 10  # Whole numbers with so few values are categories.
_MOSTLY_POSITIVE, _COMPARED_ROWS, _DIGITS = 0.9, 20_000, 9


class _Scatter(NamedTuple):
    """How an amount varies `within` entities, and the `typical` size of a residual.

    `prior` is the variance within entities over that between them. It is the number of rows that
    the table's usual value counts for, as in Bühlmann's credibility.
    """

    within: float
    prior: float
    typical: float


class EntityFit:
    """The fitting of one nominal column's entities, on the other columns of `features`."""

    def __init__(self, features: Features, name: Name) -> None:
        check_polars_runs()
        self._others = [column for column in features.columns if column.name != name]
        self._key = features.columns[features.names.index(name)]
        self._values: dict[Name, Floats] = dict(zip(features.names, features.values.T, strict=True))
        self.entities = indices_of(self.read(self._key))
        self._sizes = np.bincount(self.entities + 1, minlength=len(self._key.categories) + 1)[1:]
        if self._sizes.max(initial=0) < 2:
            raise InputError(f"No value of {quoted(name)} repeats, so per has no rows to compare.")
        self._pairs = _sample_pairs(self.entities, self._sizes)

    def read(self, column: Column) -> Floats:
        return self._values[column.name]

    def entity(self, pace: Pace | None) -> Entity:
        numbers = [c for c in self._others if c.kind == "number" and c.unit != "time"]
        codes = [column for column in numbers if not column.origin and self._holds_codes(column)]
        usuals = self._usuals([c for c in numbers if not (c.origin or c in codes)])
        shares = self._shares([*(c for c in self._others if c.kind == "nominal"), *codes])
        return Entity(self._key, tuple(self._sizes.tolist()), usuals, shares, pace)

    def _as_nominal(self, column: Column) -> Column:
        if column.kind == "nominal":
            return column
        values = self.read(column)
        distinct = np.unique(values[~np.isnan(values)])
        nominal = Column(column.name, "nominal", tuple(map(spell, distinct)), column.missing)
        codes = distinct.searchsorted(values)
        self._values[column.name] = np.where(np.isnan(values), np.nan, codes)
        return nominal

    def _holds_codes(self, column: Column) -> bool:
        values = self._compared(column)[0]
        distinct = np.unique(values[~np.isnan(values)])
        are_few = len(distinct) <= min(_MOST_CODES, len(values) / _ROWS_PER_CODE)
        return are_few and not (distinct % 1).any()

    def _usuals(self, amounts: list[Column]) -> tuple[Usual, ...]:
        """The amounts that depend most on the entity, and the quotients that vary least for one."""
        singles = (Usual((column,), self._is_positive(column)) for column in amounts)
        scatters = {usual: self._scatter(usual) for usual in singles}
        ranked = [usual for usual, scatter in scatters.items() if scatter.within]
        ranked.sort(key=lambda usual: scatters[usual].prior)
        telling = {}
        for a, b in combinations([u for u in ranked if u.is_positive][:_MOST_PAIRED], 2):
            pair = sorted(a.columns + b.columns, key=lambda c: -np.nanmedian(self._compared(c)))
            quotient = Usual(tuple(pair), is_positive=True)
            scatter = scatters[quotient] = self._scatter(quotient)
            telling[quotient] = scatter.within / np.hypot(scatters[a].within, scatters[b].within)
        quotients = [usual for usual, ratio in telling.items() if 0 < ratio < _TELLING]
        dependent = sum(scatters[usual].prior < _DEPENDENT_PRIOR for usual in ranked)
        chosen = ranked[: np.clip(dependent, _FEWEST_AMOUNTS, _MOST_AMOUNTS)]
        chosen += sorted(quotients, key=telling.__getitem__)[:_MOST_QUOTIENTS]
        return self._with_values({usual: scatters[usual] for usual in chosen})

    def _compared(self, column: Column) -> Floats:
        """A column's values in the three lines of `_sample_pairs`."""
        return self.read(column)[self._pairs]

    def _is_positive(self, column: Column) -> bool:
        values = self._compared(column)
        return bool(np.sum(values > 0) > _MOSTLY_POSITIVE * np.sum(np.abs(values) > 0))

    def _scatter(self, usual: Usual) -> _Scatter:
        own, another, random = _on_scale(usual, self._compared)
        steps, total = np.abs(own - another), _spread(own - random)
        if (within := _spread(steps)) <= _ROUNDING * total:
            # A fixed price may be wrong in too few rows for the sample to have one.
            return _Scatter(_ROUNDING * self._ever_varies(usual, total), _ROUNDING, 0.0)
        prior = 1 / max((total / within) ** 2 - 1, 1 / _LARGEST_PRIOR)
        moves = steps[steps > _ROUNDING * total]
        is_fixed = len(moves) <= _FIXED * count(~np.isnan(steps))  # Any departure is then odd.
        return _Scatter(within, prior, 0.0 if is_fixed else np.median(moves) / np.sqrt(2))

    def _ever_varies(self, usual: Usual, spread: float) -> bool:
        values, some_value = _on_scale(usual, self.read), np.empty(len(self._sizes))
        rows = np.flatnonzero((self.entities >= 0) & ~np.isnan(values))
        some_value[self.entities[rows]] = values[rows]
        departures = np.abs(values[rows] - some_value[self.entities[rows]])
        return bool((departures > _ROUNDING * (spread or 1)).any())

    def _with_values(self, scatters: dict[Usual, _Scatter]) -> tuple[Usual, ...]:
        """Each entity's median is drawn towards the table's, as if by `prior` further rows."""
        import polars as pl

        scaled = in_parallel([partial(_on_scale, usual, self.read) for usual in scatters])
        lines = {str(n): line for n, line in enumerate(scaled)}
        frame = pl.DataFrame({"entity": self.entities, **lines}, nan_to_null=True)
        counts = pl.exclude("entity").count().name.prefix("rows ")
        found = frame.group_by("entity").agg(pl.exclude("entity").median(), counts)
        found = found.filter(pl.col("entity") >= 0).sort("entity").fill_null(0)
        table, usuals = frame.select(pl.exclude("entity").median()), []
        for name, (usual, scatter) in zip(lines, scatters.items(), strict=True):
            overall = table[name].item() or 0.0
            medians, rows = found[name].to_numpy(), found[f"rows {name}"].to_numpy()
            values = overall + np.append((medians - overall) * rows / (rows + scatter.prior), 0)
            values = np.exp(values) if usual.is_positive else values
            [typical] = _rounded(scatter.typical)
            usuals.append(usual._replace(values=_rounded(values), scatter=typical))
        return tuple(usuals)

    def _shares(self, columns: list[Column]) -> tuple[Shares, ...]:
        """For the categories that entities keep to most, by Cohen's kappa, but not without fail."""
        kappas, found = [], list[Shares]()
        for column in columns:
            own, another, random = self._compared(column)
            chance = np.mean(own == random)
            kappas.append((np.mean(own == another) - chance) / max(1 - chance, 1e-9))
        for place in np.argsort(np.negative(kappas), kind="stable"):
            if kappas[place] < _LEAST_KAPPA or len(found) == _MOST_SHARES:
                break
            column = self._as_nominal(columns[place])
            categories, width = self.read(column), len(column.categories)
            pairs = (self.entities * width + categories)[(self.entities >= 0) & (categories >= 0)]
            distinct, counts = np.unique(pairs.astype(np.int64), return_counts=True)
            if not np.diff(distinct // width).all():  # Some entity has two categories.
                found.append(Shares(column, tuple(distinct.tolist()), tuple(counts.tolist())))
        return tuple(found)


def _sample_pairs(entities: Rows, sizes: Rows) -> Rows:
    """Three lines: some rows, for each another row of its entity, and for each a random one.

    They are drawn from as many whole entities as make a sample.
    """
    rng, is_drawn = np.random.default_rng(0), np.zeros(len(sizes) + 1, bool)
    repeated = rng.permutation(np.flatnonzero(sizes > 1))
    is_drawn[repeated[: max(100, int(_COMPARED_ROWS / sizes[repeated].mean()))]] = True
    rows = rng.permutation(np.flatnonzero(is_drawn[entities]))
    rows = rows[np.argsort(entities[rows], kind="stable")]
    places = rng.permutation(np.flatnonzero(np.diff(entities[rows]) == 0))[:_COMPARED_ROWS]
    return np.array([rows[places], rows[places + 1], np.roll(rows[places], 1)])


def _on_scale(usual: Usual, read: Reader) -> Floats:
    """The rows' own values or, where ratios are taken, their logs."""
    values = usual.own(read)
    return np.log(np.where(values > 0, values, np.nan)) if usual.is_positive else values


def _spread(differences: Floats) -> float:
    """A power mean, which outliers hardly move, and which unlike a median is 0 only if all are."""
    roots = np.sqrt(np.abs(differences[~np.isnan(differences)]))
    return float(roots.mean() ** 2) if len(roots) else 0.0


def _rounded(values: Floats | float) -> tuple[float, ...]:
    """To as many digits as a file needs."""
    values = np.atleast_1d(values)
    exponents = np.floor(np.log10(np.abs(values).clip(min=1e-290)))
    scales = 10.0 ** (_DIGITS - 1 - exponents).clip(min=0)
    return tuple((np.rint(values * scales) / scales).tolist())
