"""What is kept of a column of entities, and the columns that it derives for any rows.

Each part's `derive` takes the rows' entities as indices into `Entity.key`'s categories. An entity
that is new has a higher index, and a missing one has -1.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.io.forks import check_polars_runs
from nearkin.io.names import column_title
from nearkin.neighbors.metric import category_indices
from nearkin.neighbors.workers import in_parallel
from nearkin.schema.columns import Column, Derivation, Name
from nearkin.schema.encoders import encode_columns, locate, moments_in
from nearkin.schema.entities.pace import Pace, Timeline
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.clocks import epoch_seconds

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

    def column(self, of: str) -> Column:
        title = " per ".join(column_title(column.name) for column in self.columns)
        if not self.is_positive:
            return Column(f"{title} - usual for {of}", derived="difference", scatter=self.scatter)
        kind: Derivation = "quotient" if self.columns[1:] else "multiple"
        return Column(f"{title} / usual for {of}", derived=kind, scatter=self.scatter)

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
        import polars as pl

        check_polars_runs()
        categories, width = read(self.column), len(self.column.categories)
        pairs = np.where(categories < width, entities * width + categories, -1).astype(np.int64)
        known = (pl.Series(each, dtype=pl.Int64) for each in (self.pairs, self.counts))
        counts = pl.Series(pairs).replace_strict(*known, default=0).to_numpy()
        column = Column(f"share of {column_title(self.column.name)} for {of}", derived="share")
        return column, np.where(np.isnan(categories), np.nan, (counts + 1) / (sizes + 1))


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

    def derive(self, read: Reader, timeline: Timeline | None) -> Iterator[Derived]:
        """Yield the derived columns of some rows. Only their pace depends on the other rows."""
        of, entities = column_title(self.key.name), indices_of(read(self.key))
        sizes = np.append(self.sizes, 0.0)[entities.clip(max=len(self.sizes))]
        yield from in_parallel([partial(u.derive, of, entities, read) for u in self.usuals])
        yield from (shares.derive(of, entities, sizes, read) for shares in self.shares)
        yield Column(f"rows for {of}", derived="size"), np.where(entities < 0, np.nan, sizes)
        if self.pace and timeline:
            yield from self.pace.derive(of, timeline)

    def derive_from(self, cells: RawTable) -> Iterator[Derived]:
        """The same for any table. Columns are left out if it lacks what they are derived from."""

        def has(*names: Name) -> bool:
            return None not in locate(names, cells.own_names)

        @cache
        def read(column: Column) -> Floats:
            [(_, values)] = encode_columns(cells, locate([column.name], cells.own_names), [column])
            return values

        if not has(self.key.name):
            return iter(())
        timeline = None
        if self.pace and has(*self.pace.clocks):
            timeline = Timeline.of(indices_of(read(self.key)), times_in(cells, self.pace.clocks))
        usuals = tuple(u for u in self.usuals if has(*(column.name for column in u.columns)))
        shares = tuple(each for each in self.shares if has(each.column.name))
        return self._replace(usuals=usuals, shares=shares).derive(read, timeline)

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


def times_in(cells: RawTable, clocks: tuple[Name, ...]) -> Floats:
    """One clock, or the sum of a date and a time of day. A count from 1970 becomes seconds."""
    times: Floats = moments_in(locate(clocks, cells.own_names), cells).sum(axis=1)
    seconds = epoch_seconds(times)
    return times if seconds is None else seconds


def indices_of(categories: Floats) -> Rows:
    return category_indices(categories) - 1


def _divided(numerators: Floats, denominators: Floats) -> Floats:
    with np.errstate(all="ignore"):
        quotients = numerators / denominators
    return np.where(np.isinf(quotients), np.nan, quotients)
