"""What is kept of a column of entities, and the columns that it derives for any rows.

Each part's `derive` takes the rows' entities as indices into `Entity.key`'s categories. An entity
that is new has a higher index, and a missing one has -1.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.io.forks import check_polars_runs
from nearkin.schema.columns import Column, Derivation, Name
from nearkin.schema.encoders import encode_columns, locate, moments_in
from nearkin.schema.raw_table import RawTable

RECENT_ROWS, _HOUR = 5, 3600
Derived = tuple[Column, Floats]
Reader = Callable[[Column], Floats]  # a fitted column's values in the rows at hand


class Usual(NamedTuple):
    """Each entity's usual value of an amount, or of one amount over another.

    The last of `values` is the whole table's. A row's value is divided by its entity's if the
    amount `is_positive` as a rule, and else that is subtracted.
    """

    columns: tuple[Column, ...]
    is_positive: bool
    values: tuple[float, ...] = ()
    scatter: float = 0.0

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        columns, values = map(Column.from_dict, record["columns"]), map(float, record["values"])
        return cls(tuple(columns), bool(record["is_positive"]), tuple(values), record["scatter"])

    @property
    def title(self) -> str:
        return " per ".join(title_of(column.name) for column in self.columns)

    def column(self, of: str) -> Column:
        if not self.is_positive:
            return Column(
                f"{self.title} - usual for {of}", derived="difference", scatter=self.scatter
            )
        kind: Derivation = "quotient" if self.columns[1:] else "multiple"
        return Column(f"{self.title} / usual for {of}", derived=kind, scatter=self.scatter)

    def own(self, read: Reader) -> Floats:
        """The rows' own values."""
        amounts, *divisors = map(read, self.columns)
        return _divided(amounts, divisors[0]) if divisors else amounts

    def usual(self, entities: Rows) -> Floats:
        return np.array(self.values).take(entities.clip(max=len(self.values) - 1))

    def derive(self, of: str, entities: Rows, read: Reader) -> Derived:
        own, usual = self.own(read), self.usual(entities)
        return self.column(of), _divided(own, usual) if self.is_positive else own - usual


class Shares(NamedTuple):
    """The `counts` of the rising `pairs`, each of which is entity × categories + category."""

    column: Column
    pairs: tuple[int, ...]
    counts: tuple[int, ...]

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        pairs, counts = np.array([record["pairs"], record["counts"]], np.int64).tolist()
        return cls(Column.from_dict(record["column"]), tuple(pairs), tuple(counts))

    def derive(self, of: str, entities: Rows, sizes: Floats, read: Reader) -> Derived:
        """(rows with this category + 1) / (rows + 1), so nothing is rare for a small entity."""
        categories, width, known = (
            read(self.column),
            len(self.column.categories),
            np.array(self.pairs),
        )
        pairs = np.where(categories < width, entities * width + categories, -1).astype(np.int64)
        places = known.searchsorted(pairs).clip(max=len(known) - 1)
        counts = np.where(known[places] == pairs, np.array(self.counts)[places], 0)
        column = Column(f"share of {title_of(self.column.name)} for {of}", derived="share")
        return column, np.where(np.isnan(categories), np.nan, (counts + 1) / (sizes + 1))


class Pace(NamedTuple):
    """The table's clock, the usual gap between an entity's rows, and the least step of the clock.

    Times are in seconds if the clock `is_dated`, and else in its own unit.
    """

    clocks: tuple[Name, ...]
    is_dated: bool
    usual_gap: float = 0.0
    tick: float = 0.0

    def derive(self, of: str, lags: "Lags") -> list[Derived]:
        """The rate is over the last few rows. Any that an entity lacks count as usual gaps."""
        unit = title_of(self.clocks[0])
        since, per = ("seconds", "hour") if self.is_dated else (unit, unit)
        spans = np.maximum(lags.spans + (RECENT_ROWS - lags.counts) * self.usual_gap, self.tick)
        rates = RECENT_ROWS * (_HOUR if self.is_dated else 1) / spans
        return [
            (Column(f"{since} since last for {of}", derived="pace"), lags.gaps),
            (Column(f"recent rows per {per} for {of}", derived="pace"), rates),
        ]


class Lags(NamedTuple):
    """For each row, the time since its entity's last row, and since `counts` rows back."""

    gaps: Floats
    spans: Floats
    counts: Floats

    @classmethod
    def of(cls, entities: Rows, times: Floats) -> Self:
        """Rows of the same time keep their order. One without a time or an entity gets NaN."""
        import polars as pl

        check_polars_runs()
        entity, time, place = pl.col("entity"), pl.col("time"), pl.int_range(pl.len())
        frame = pl.DataFrame({"entity": entities, "time": times}).with_row_index("row")
        frame = frame.filter(time.is_not_nan(), entity >= 0).sort(entity, time, maintain_order=True)
        first = (place * (entity != entity.shift(fill_value=-1))).cum_max()
        frame = frame.with_columns(count=(place - first).clip(upper_bound=RECENT_ROWS))
        count = pl.col("count")
        frame = frame.with_columns(
            gap=pl.when(count > 0).then(time.diff()), span=time - time.gather(place - count)
        )
        lags, rows = np.full((3, len(times)), np.nan), frame["row"].to_numpy()
        for line, name in zip(lags, ("gap", "span", "count"), strict=True):
            line[rows] = frame[name].to_numpy()
        return cls(*lags)


class Entity(NamedTuple):
    """A column of entities, as it was fitted on one table.

    Attributes
    ----------
    key : Column
        Its categories are the entities.
    sizes : tuple of int
        Each entity's number of rows.
    usuals : tuple of Usual
        Each entity's usual amounts.
    shares : tuple of Shares
        How often each entity has each category.
    pace : Pace or None
        The table's clock, if it has one.

    Examples
    --------
    >>> import nearkin
    >>> table = {"shop": list("aaabb"), "sale": [5, 6, 70, 80, 90]}
    >>> [shops] = nearkin.describe(table, per="shop").schema.entities
    >>> shops.key.categories, shops.sizes
    (('a', 'b'), (3, 2))
    """

    key: Column
    sizes: tuple[int, ...]
    usuals: tuple[Usual, ...] = ()
    shares: tuple[Shares, ...] = ()
    pace: Pace | None = None

    def derive(self, read: Reader, lags: Lags | None) -> Iterator[Derived]:
        """Yield the derived columns of some rows. Only their `lags` depend on the other rows."""
        of, entities = title_of(self.key.name), indices_of(read(self.key))
        sizes = np.append(self.sizes, 0.0)[entities.clip(max=len(self.sizes))]
        yield from (usual.derive(of, entities, read) for usual in self.usuals)
        yield from (shares.derive(of, entities, sizes, read) for shares in self.shares)
        yield Column(f"rows for {of}", derived="size"), np.where(entities < 0, np.nan, sizes)
        if self.pace and lags:
            yield from self.pace.derive(of, lags)

    def derive_from(self, cells: RawTable) -> Iterator[Derived]:
        """The same for any table. Columns are left out if it lacks what they are derived from."""

        def has(*names: Name) -> bool:
            return None not in locate(names, cells.own_names)

        if not has(self.key.name):
            return iter(())
        read, lags = reader_of(cells), None
        if self.pace and has(*self.pace.clocks):
            lags = Lags.of(indices_of(read(self.key)), times_in(cells, self.pace.clocks))
        usuals = tuple(u for u in self.usuals if has(*(column.name for column in u.columns)))
        shares = tuple(each for each in self.shares if has(each.column.name))
        return self._replace(usuals=usuals, shares=shares).derive(read, lags)

    def to_dict(self) -> dict[str, Any]:
        """The entity for JSON."""
        usuals = [u._asdict() | {"columns": [c.to_dict() for c in u.columns]} for u in self.usuals]
        shares = [each._asdict() | {"column": each.column.to_dict()} for each in self.shares]
        parts = {"usuals": usuals, "shares": shares, "pace": self.pace and self.pace._asdict()}
        return {"key": self.key.to_dict(), "sizes": self.sizes, **parts}

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        """The entity that `to_dict` wrote."""
        key, sizes = Column.from_dict(record["key"]), tuple(map(int, record["sizes"]))
        usuals = tuple(map(Usual.from_dict, record["usuals"]))
        if {len(key.categories), *(len(usual.values) - 1 for usual in usuals)} != {len(sizes)}:
            raise ValueError("its entities cannot be used")
        pace = record["pace"] and Pace(**record["pace"] | {"clocks": (*record["pace"]["clocks"],)})
        return cls(key, sizes, usuals, tuple(map(Shares.from_dict, record["shares"])), pace)


def reader_of(cells: RawTable, known: dict[Name, Floats] | None = None) -> Reader:
    """Return a function that encodes each column of `cells` once, unless it is `known`."""
    values = dict(known or {})

    def read(column: Column) -> Floats:
        if column.name not in values:
            names = locate([column.name], cells.own_names)
            [(_, values[column.name])] = encode_columns(cells, names, [column])
        return values[column.name]

    return read


def times_in(cells: RawTable, clocks: tuple[Name, ...]) -> Floats:
    """One clock, or the sum of a date and a time of day."""
    times: Floats = moments_in(locate(clocks, cells.own_names), cells).sum(axis=1)
    return times


def indices_of(categories: Floats) -> Rows:
    return np.fmax(categories, -1).astype(np.int64)


def title_of(name: Name) -> str:
    return name if isinstance(name, str) else f"column {name}"


def _divided(numerators: Floats, denominators: Floats) -> Floats:
    with np.errstate(all="ignore"):
        quotients = numerators / denominators
    return np.where(np.isinf(quotients), np.nan, quotients)
