"""A table with its meaning settled. `schema.inference.read_dataset` makes one from anything."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors.metric import category_indices
from nearkin.sampling import at_most, places_of, sample_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.components import with_components
from nearkin.schema.conversion import strings_of
from nearkin.schema.features import Extremes, Features
from nearkin.schema.partitions import Future, Partitions, Task, joined
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.role import Role, RoleDecision
from nearkin.schema.schema import Schema
from nearkin.schema.target import UNLABELLED, Target

Piece = tuple[int, int, int]  # a partition, and the start and stop of some of its rows
Pick = Callable[[RawTable], Any]  # what to take from a partition's cells
_CLUSTER_SAMPLE_ROWS = 20_000


class RowBatch(NamedTuple):
    """Rows in table order, with their unscaled values and their classes."""

    rows: Rows
    values: Floats
    codes: Codes

    def at(self, places: Any) -> "RowBatch":
        return RowBatch(*(array[places] for array in self))

    def labelled(self) -> "RowBatch":
        labelled = self.codes != UNLABELLED
        return self if labelled.all() else self.at(labelled)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The cells as they came, each column's role, the target, and the values that are compared.

    Attributes
    ----------
    partitions
        The cells, in memory or on a cluster.
    choices
        The roles that the caller named.
    for_search
        Whether it was read for a search, which compares text and no clock.
    schema
        Every column's role, and the columns that rows are compared on.
    kept
        The places in `columns` of those that `keep` named.
    id, group, clocks
        The columns that name the rows, their subjects and their times.
    values
        For each partition, its rows × `columns`.
    codes
        For each partition, its rows' classes. Without a target, all are of one.
    sizes, labelled_sizes
        For each partition, how many rows it has, and how many of them have a label.
    """

    partitions: Partitions
    choices: Mapping[str, Any]
    for_search: bool
    schema: Schema
    kept: list[int]
    id: Name | None
    group: Name | None
    clocks: list[Name]
    target: Target | None
    values: list[Future]
    codes: list[Future]
    sizes: Rows
    labelled_sizes: Rows
    extremes: Extremes
    notices: tuple[str, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.schema.columns

    @property
    def own_columns(self) -> tuple[Column, ...]:
        """The `columns` before any that were derived."""
        return tuple(column for column in self.columns if not column.derived)

    @property
    def decisions(self) -> Mapping[Name, RoleDecision]:
        return self.schema.decisions

    @property
    def height(self) -> int:
        return int(self.sizes.sum())

    @property
    def labelled_rows(self) -> int:
        return int(self.labelled_sizes.sum())

    @property
    def starts(self) -> Rows:
        """Each partition's first row."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def pieces(self) -> list[Piece]:
        """Each partition that has rows, whole."""
        return [(part, 0, rows) for part, rows in enumerate(self.sizes.tolist()) if rows]

    @property
    def names(self) -> list[Name]:
        return self.schema.names

    def with_roles(self, *roles: Role) -> list[Name]:
        return [name for name, decision in self.decisions.items() if decision.role in roles]

    def with_notice(self, notice: str) -> "Dataset":
        return replace(self, notices=(*self.notices, notice))

    @property
    def classes(self) -> Target:
        """The target of a dataset that was read for a job that needs one."""
        assert self.target
        return self.target

    @property
    def in_memory(self) -> bool:
        return self.partitions.in_memory

    @cached_property
    def features(self) -> Features:
        """Every row. On a cluster, `sample_with` gives some."""
        assert self.in_memory
        return Features(self.values[0], self.columns)

    @cached_property
    def extended(self) -> "Dataset":
        """The table with any components of its schema as further columns, to learn a model from."""
        if not self.schema.components:
            return self
        features = with_components(self.features, self.schema.components, self.partitions.head)
        return self._holding(features)

    @cached_property
    def searched(self) -> "Dataset":
        """The table as a search compares it, with any components in place of their genes."""
        if not self.schema.components:
            return self
        return self._holding(self.as_searched(self.features, self.partitions.head))

    def as_searched(self, features: Features, cells: RawTable) -> Features:
        """Other rows as `searched` has them, from their `cells` and the schema's `features`."""
        if not self.schema.components:
            return features
        others = [p for p, c in enumerate(self.columns) if p in self.kept or c.kind != "number"]
        columns = tuple(features.columns[place] for place in others)
        kept = Features(features.values[:, others], columns)
        return with_components(kept, self.schema.components, cells)

    def _holding(self, features: Features) -> "Dataset":
        schema = Schema(features.columns, self.decisions)
        return replace(self, schema=schema, values=[features.values], extremes=features.extremes)

    def map(self, task: Task, pieces: Iterable[Piece], *each: Any, **shared: Any) -> list[Future]:
        """Start `task(batch, *items, **shared)` on the rows of each piece."""
        starts = self.starts.tolist()
        held = [(self.values[p], self.codes[p], (starts[p], a, b)) for p, a, b in pieces]
        arguments = *zip(*held, strict=True), *each
        return self.partitions.runner.map(partial(_on_batch, task), *arguments, **shared)

    def ask(self, task: Task, parts: Any, *each: Any) -> list[Any]:
        """The results of `task(batch, *items)` on each of these partitions."""
        pieces = [(part, 0, int(self.sizes[part])) for part in parts]
        return self.partitions.runner.gather(self.map(task, pieces, *each))

    def take(self, ranks: Rows, labelled: bool = False) -> RowBatch:
        """The rows of these rising ranks, one at least, among all rows or among the labelled."""
        places = places_of(ranks, self.labelled_sizes if labelled else self.sizes)
        parts = [part for part, some in enumerate(places) if len(some)]
        batches = self.ask(partial(_take, labelled), parts, [places[part] for part in parts])
        return cast(RowBatch, joined(batches))

    def targets_at(self, rows: Rows) -> Floats:
        """A continuous target's values in these rising rows."""
        runner, places = self.partitions.runner, places_of(rows, self.sizes)
        return np.concatenate(runner.results(np.take, self.classes.values or [], places))

    def rows_at(self, rows: Rows) -> RowBatch:
        """These rows, one at least, in this order."""
        rising, order = np.unique(rows, return_inverse=True)
        return self.take(rising).at(order)

    def sample_with(self, rows: Rows | None = None) -> RowBatch:
        """What a rule or a plot draws on: all rows in memory, and else `rows` and a sample."""
        some = sample_rows(self.height, self.height if self.in_memory else _CLUSTER_SAMPLE_ROWS)
        return self.take(some if rows is None or self.in_memory else np.union1d(rows, some))

    def labelled_extremes(self) -> Extremes:
        if self.labelled_rows == self.height:
            return self.extremes
        parts = np.flatnonzero(self.labelled_sizes)
        return Extremes.joined(self.ask(lambda batch: Extremes.of(batch.labelled().values), parts))

    def category_counts(self, place: int) -> Rows:
        """A column's count of missing values, followed by the count of each category."""
        runner, size = self.partitions.runner, len(self.columns[place].categories) + 1
        counts = runner.map(partial(_category_counts, place, size), self.values)
        total: Rows = np.sum(runner.reduce(sum, counts, 8 * size), axis=0)
        return total

    def search(self, test: Callable[[Floats], Mask], most: int) -> tuple[int, Rows]:
        """How many rows' values pass a test, and about `most` of those rows, from all over."""
        return self.flagged(self.partitions.runner.map(test, self.values), most)

    def flagged(self, masks: list[Future], most: int) -> tuple[int, Rows]:
        """The same for the rows that each partition's mask flags."""
        task, starts = partial(_flagged, -(-most // len(self.sizes))), self.starts.tolist()
        counts, rows = zip(*self.partitions.runner.results(task, masks, starts), strict=True)
        return sum(counts), np.concatenate(rows)

    def read_at(self, pick: Pick, names: Sequence[Name], rows: Rows) -> list[Any]:
        """By partition, these rising rows of the array or frame that `pick` makes of its cells."""
        return self._read_at(lambda cells, places: pick(cells)[places], names, rows)

    def _read_at(self, task: Task, names: Sequence[Name], rows: Rows) -> list[Any]:
        places = places_of(rows, self.sizes)
        parts = [part for part, some in enumerate(places) if len(some)] or [0]
        tasks = self.partitions.read(task, names, [places[p] for p in parts], only=parts)
        return self.partitions.runner.gather(tasks)

    def cells_at(self, pick: Pick, names: Sequence[Name], rows: Rows) -> Any:
        """These rows, in this order, of the Polars frame that `pick` makes of each partition."""
        import polars as pl

        rising, order = np.unique(rows, return_inverse=True)
        return pl.concat(self.read_at(pick, names, rising), how="vertical_relaxed")[order]

    def stream(
        self, pick: Pick, names: Sequence[Name], flags: Any = None
    ) -> Iterator[tuple[Rows, Any]]:
        """The flagged rows, or all, with their cells as in `cells_at`, a partition at a time."""
        for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True):
            wanted = np.ones(size) if flags is None else np.asarray(flags[start : start + size])
            rows = start + np.flatnonzero(wanted)
            yield rows, self.cells_at(pick, names, rows)

    def texts(self, name: Name, rows: Rows) -> list[str | None]:
        """A column's cells in these rows, as trimmed text."""
        return list(self.cells_at(partial(RawTable.texts, name=name), [name], rows).to_series())

    def strings(self, name: Name, rows: Rows) -> list[str | None]:
        """A text column's cells in these rows, as a search and a rule read them."""
        rising, order = np.unique(rows, return_inverse=True)
        found = self._read_at(lambda cells, places: strings_of(cells, name, places), [name], rising)
        strings = [cell for some in found for cell in some]
        return [strings[place] for place in order.tolist()]

    def ids(self, rows: Rows) -> list[str | None]:
        return self.texts(self.id, rows)

    def rows_by_id(self, ids: Sequence[str]) -> dict[str, list[int]]:
        task, rows = partial(_with_ids, self.id, ids), dict[str, list[int]]()
        found = self.partitions.read(task, [self.id], self.starts.tolist())
        for text, row in chain(*self.partitions.runner.gather(found)):
            rows.setdefault(text, []).append(row)
        return rows


class Prepared:
    """Something that holds a dataset, and so is valid as a table."""

    data: Dataset


def _on_batch(
    task: Task, values: Floats, codes: Codes | None, span: Piece, *items: Any, **shared: Any
) -> Any:
    """`span` is a piece, with its partition's first row in place of the partition's number."""
    first, start, stop = span
    codes = np.zeros(stop - start, np.int32) if codes is None else codes[start:stop]
    batch = RowBatch(np.arange(first + start, first + stop), values[start:stop], codes)
    return task(batch, *items, **shared)


def _take(labelled: bool, batch: RowBatch, places: Rows) -> RowBatch:
    if len(places) == len(batch.rows):
        return batch
    return batch.at(np.flatnonzero(batch.codes != UNLABELLED)[places] if labelled else places)


def _category_counts(place: int, size: int, values: Floats) -> Rows:
    return np.bincount(category_indices(values[:, place]), minlength=size)


def _flagged(most: int, mask: Mask, start: int) -> tuple[int, Rows]:
    rows = start + np.flatnonzero(mask)
    return len(rows), at_most(rows, most)


def _with_ids(name: Name, ids: Sequence[str], cells: RawTable, start: int) -> list[tuple[str, int]]:
    texts = cells.texts(name).to_series()
    places = texts.is_in(list(ids)).arg_true()
    return list(zip(texts.gather(places), (start + place for place in places), strict=True))
