"""A Dask frame as encoded partitions on the cluster. Rows are positions in the whole table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np

from nearkin.data.columns import Column
from nearkin.data.features import ColumnRefs, Features, cells_of, key_notices, names_of, resolve
from nearkin.data.labels import UNLABELLED, check_classes, unlabelled_notices
from nearkin.data.metric import Codes, Floats, Rows
from nearkin.distributed.cluster import Cluster, Future
from nearkin.distributed.reading import Notes, Part, agree, read
from nearkin.errors import InputError


class Block(NamedTuple):
    """Rows in table order, with their unscaled values and their classes."""

    rows: Rows
    values: Floats
    codes: Codes

    def at(self, places: Any) -> "Block":
        return Block(self.rows[places], self.values[places], self.codes[places])

    def labelled(self) -> "Block":
        labelled = self.codes != UNLABELLED
        return self if labelled.all() else self.at(labelled)

    @classmethod
    def joined(cls, blocks: Iterable["Block"]) -> "Block":
        return cls(*(np.concatenate(arrays) for arrays in zip(*blocks, strict=True)))


class Coding(NamedTuple):
    """The whole table's columns, by their place in a `Part`, and its classes."""

    columns: dict[int, Column]
    classes: tuple[Any, ...]

    def codes(self, notes: Notes) -> Codes:
        known = {label: code for code, label in enumerate(self.classes)}
        renumbered = [*(known[label] for label in notes.vocabulary.classes), UNLABELLED]
        return np.array(renumbered, np.int32)[notes.codes]

    def block(self, part: Part, first_row: int, start: int, stop: int) -> Block:
        values = part.values[:, start:stop]
        if len(self.columns) < len(values) or any(c.levels for c in self.columns.values()):
            values = values[list(self.columns)]
        for vector, (place, column) in zip(values, self.columns.items(), strict=True):
            if levels := part.notes.vocabulary.levels[place]:
                known = {level: code for code, level in enumerate(column.levels)}
                renumbered = np.array([*(known[level] for level in levels), np.nan])
                vector[:] = renumbered[np.nan_to_num(vector, nan=-1).astype(np.int64)]
        codes = self.codes(part.notes._replace(codes=part.notes.codes[start:stop]))
        return Block(np.arange(first_row + start, first_row + stop), values.T, codes)


@dataclass(frozen=True, eq=False)
class SpreadTable:
    """Without labels, every row counts as labelled, and all are of one class."""

    cluster: Cluster
    parts: list[Future]
    notes: list[Future]
    coding: Future
    sizes: Rows
    labelled: Rows  # by partition, like `sizes`
    columns: tuple[Column, ...]
    classes: tuple[Any, ...]
    notices: tuple[str, ...]

    @classmethod
    def of(
        cls, cluster: Cluster, X: Any, y: Any, nominal: ColumnRefs, ignore: ColumnRefs
    ) -> "SpreadTable":
        """What `gather_labelled` does, or `gather` if `y` is None."""
        if X.ndim != 2:
            raise InputError(f"X must be a table of rows and columns, not a {type(X).__name__}.")
        frame = dd.from_dask_array(X.rechunk({1: -1})) if isinstance(X, da.Array) else X
        every = names_of(cells_of(frame._meta))
        as_nominal, left_out = set(resolve(nominal, every)), resolve(ignore, every)
        if isinstance(y, str | int | np.integer):
            [y] = resolve([y], every)  # type: ignore[list-item]
            left_out.append(y)
        names = [name for name in every if name not in left_out]
        cluster.workers.begin("Reading the table")
        parts, notes, surveys = read(cluster, frame, names, as_nominal, y)
        sizes, labelled = np.array([(survey.rows, survey.labelled) for survey in surveys]).T
        if not sizes.any():
            raise InputError("The table has no rows.")
        columns, classes = agree(cluster, frame, names, as_nominal, notes, surveys)
        notices = key_notices([name for place, name in enumerate(names) if place not in columns])
        if not columns:
            raise InputError(" ".join(["No columns are left to compare rows on.", *notices]))
        check_classes(classes, int(sizes.sum()))
        notices += unlabelled_notices(int((sizes - labelled).sum()))
        coding, kept = cluster.share(Coding(columns, classes)), tuple(columns.values())
        return cls(cluster, parts, notes, coding, sizes, labelled, kept, classes, notices)

    @property
    def starts(self) -> Rows:
        """Each partition's first row."""
        return np.cumsum(self.sizes) - self.sizes

    def pieces(self) -> list[tuple[int, int, int]]:
        """A partition, start and stop for runs of rows that are no larger than a shard."""
        step = self.cluster.rows_per_shard(len(self.columns))
        return [
            (part, size * piece // pieces, size * (piece + 1) // pieces)
            for part, size in enumerate(self.sizes.tolist())
            for pieces in [-(-size // step)]
            for piece in range(pieces)
        ]

    def map(
        self,
        task: Callable[..., Any],
        pieces: Iterable[tuple[int, int, int]],
        *each: Iterable[Any],
        **shared: Future,
    ) -> list[Future]:
        """Start `task(block, *items, **shared)` on the block of each piece."""
        starts = self.starts.tolist()
        places = [(self.parts[part], (starts[part], *span)) for part, *span in pieces]
        arguments = *zip(*places, strict=True), *each
        return self.cluster.map(partial(_on_block, task), *arguments, coding=self.coding, **shared)

    def whole(self, parts: Iterable[int]) -> list[tuple[int, int, int]]:
        """Partitions as pieces."""
        return [(int(part), 0, int(self.sizes[part])) for part in parts]

    def codes(self) -> list[Future]:
        """Each partition's classes."""
        return self.cluster.map(_codes, self.notes, coding=self.coding)

    def take(self, ranks: Rows) -> Block:
        """The labelled rows of these ranks, which must rise."""
        places = places_of(ranks, self.labelled)
        parts = [part for part, some in enumerate(places) if len(some)]
        tasks = self.map(_take, self.whole(parts), [places[part] for part in parts])
        return Block.joined(self.cluster.gather(tasks))

    def outline(self, ranks: Rows) -> tuple[Features, Block]:
        """Three made-up rows with the labelled rows' extremes and gaps, and `take(ranks)`."""
        places, parts = places_of(ranks, self.labelled), np.flatnonzero(self.labelled)
        tasks = self.map(_outline, self.whole(parts), [places[part] for part in parts])
        extremes, blocks = zip(*self.cluster.gather(tasks), strict=True)
        outline = Features(_extremes(np.concatenate(extremes)), self.columns, self.notices)
        return outline, Block.joined(blocks)


def places_of(ranks: Rows, sizes: Rows) -> list[Rows]:
    """Rising `ranks` among all items, as places within each group of `sizes` items."""
    ends = np.cumsum(sizes)
    groups = np.split(ranks, np.searchsorted(ranks, ends[:-1]))
    return [some - start for some, start in zip(groups, ends - sizes, strict=True)]


def _on_block(
    task: Callable[..., Any], part: Part, span: tuple[int, int, int], *items: Any, **shared: Any
) -> Any:
    return task(shared.pop("coding").block(part, *span), *items, **shared)


def _codes(notes: Notes, coding: Coding) -> Codes:
    return coding.codes(notes)


def _take(block: Block, places: Rows) -> Block:
    return block.at(np.flatnonzero(block.codes != UNLABELLED)[places])


def _outline(block: Block, places: Rows) -> tuple[Floats, Block]:
    block = block.labelled()
    return _extremes(block.values), block.at(places)


def _extremes(values: Floats) -> Floats:
    """The third row is a gap wherever the column has one."""
    return np.array([extreme.reduce(values) for extreme in (np.fmin, np.fmax, np.minimum)])
