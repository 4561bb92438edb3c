"""`Neighbours` for a table on a cluster, by scatter and gather.

Each piece of the table has its own index. A row that is among the k nearest in the whole table is
also among the k nearest in its piece. So the same query, run on the union of the pieces' results,
gives the whole table's result.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from nearkin.arrays import Floats, Rows
from nearkin.distributed.cluster import row_bytes
from nearkin.distributed.table import DaskTable
from nearkin.neighbors.duplicates import Duplicates, first_copies
from nearkin.neighbors.lookup import Lookup
from nearkin.neighbors.top_k import NO_ROW
from nearkin.rare.lookup.neighbours import LocalNeighbours
from nearkin.rare.lookup.profile import Profile
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.partitions import Task, joined

Query = Callable[[LocalNeighbours], Any]
Candidates = tuple[Rows, Floats]  # rising rows that may be in a result, and their unscaled values


class DaskNeighbours:
    """`Neighbours` on a cluster."""

    def __init__(self, table: DaskTable, data: Dataset, profile: Profile) -> None:
        self.profile, self._cluster, self._width = profile, table.runner, len(data.columns)
        pieces = table.runner.pieces(data)
        self._shared_profile = table.runner.share(replace(profile, texts={}, idf_weights={}))
        self._starts = [int(data.starts[part]) + start for part, start, _ in pieces]
        self._indexes = data.map(_index, pieces, profile=self._shared_profile)
        self._has_trees = False
        self._values = _RowCache(lambda rows: data.take(rows).values, np.empty((0, self._width)))
        self._duplicates = _RowCache(self._find_duplicates, np.empty((0, 2), np.int64))

    def values(self, rows: Rows) -> Floats:
        return self._values.of(rows)

    def firsts(self, rows: Rows) -> Rows:
        return self._duplicates.of(rows)[:, 0]

    def counts(self, rows: Rows) -> Rows:
        return self._duplicates.of(rows)[:, 1]

    def copies(self, rows: Rows) -> Rows:
        repeated = np.flatnonzero(self.counts(rows) > 1)
        if not len(repeated):
            return rows.copy()
        found = self._cluster.gather(self._on_all_pieces(_copies, self.values(rows[repeated])))
        positions, copies = joined(found)
        single = np.flatnonzero(self.counts(rows) == 1)
        positions, copies = np.append(repeated[positions], single), np.append(copies, rows[single])
        return copies[np.argsort(positions, kind="stable")]

    def closest(
        self, points: Floats, weights: Floats, to_templates: Mapping[int, Floats], k: int
    ) -> Rows:
        query = methodcaller("closest", points, weights, to_templates, k)
        return self._run(query, len(points) * k)[0]

    def nearest(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        if not self._has_trees:
            self._indexes, self._has_trees = self._cluster.map(_with_tree, self._indexes), True
        return self._run(methodcaller("nearest", points, k), len(points) * k)

    def around(self, points: Floats, k: int) -> tuple[Rows, Floats]:
        return self._run(methodcaller("around", points, k), k)

    def _run(self, query: Query, most: int) -> tuple[Rows, Any]:
        """Run a query that returns at most `most` rows, with their distances if it gives any."""
        cluster, size = self._cluster, most * row_bytes(self._width)
        shared = {"query": cluster.share(query), "profile": self._shared_profile}
        lists = cluster.map(_candidates, self._indexes, self._starts, query=shared["query"])
        rows, values = joined(cluster.reduce(_merge_candidates, lists, size, **shared))
        self._values.add(rows, values)
        positions, distances = _answer(LocalNeighbours(values, self.profile), query)
        return rows[positions], distances

    def _on_all_pieces(self, task: Task, wanted: Floats) -> list[Any]:
        shared = self._cluster.share(wanted)
        return self._cluster.map(task, self._indexes, self._starts, wanted=shared)

    def _find_duplicates(self, rows: Rows) -> Rows:
        """Return, for each row, the first row with its values and the number of such rows."""
        tasks = self._on_all_pieces(_duplicates, self.values(rows))
        return _merge_duplicates(self._cluster.reduce(_merge_duplicates, tasks, 16 * len(rows)))


class _RowCache:
    """A cache of values by row, since every request to the cluster is a pass over the table."""

    def __init__(self, fetch: Callable[[Rows], np.ndarray], empty: np.ndarray) -> None:
        self._get, self._rows, self._known = fetch, np.empty(0, np.int64), empty

    def of(self, rows: Rows) -> np.ndarray:
        if len(new := np.setdiff1d(rows, self._rows)):
            self.add(new, self._get(new))
        return self._known[np.searchsorted(self._rows, rows)]

    def add(self, rows: Rows, known: np.ndarray) -> None:
        self._rows, firsts = np.unique(np.append(self._rows, rows), return_index=True)
        self._known = np.concatenate([self._known, known])[firsts]


@sizeof.register((LocalNeighbours, Duplicates, Lookup))  # type: ignore[untyped-decorator]
def _size_of_index(index: object) -> int:
    """Tell Dask an index's size, which it spills by and would otherwise put at a few bytes."""
    return sum(map(sizeof, vars(index).values()))


def _index(piece: RowBatch, profile: Profile) -> LocalNeighbours:
    return LocalNeighbours(piece.values, profile)


def _with_tree(index: LocalNeighbours) -> LocalNeighbours:
    (with_tree := copy(index)).lookup.tree()
    return with_tree


def _answer(index: LocalNeighbours, query: Query) -> tuple[Rows, Any]:
    answer = query(index)
    return answer if isinstance(answer, tuple) else (answer, None)


def _candidates(index: LocalNeighbours, first_row: int, query: Query) -> Candidates:
    positions = np.unique(_answer(index, query)[0])
    return first_row + positions, index.values(positions)


def _merge_candidates(lists: list[Candidates], query: Query, profile: Profile) -> Candidates:
    rows, values = joined(lists)
    positions, values = _candidates(LocalNeighbours(values, profile), 0, query)
    return rows[positions], values


def _matches(index: LocalNeighbours, wanted: Floats) -> tuple[Rows, Rows]:
    """Return the positions of the wanted values that a piece holds, and its first row of each."""
    rows = index.distinct
    for column, some in enumerate(wanted.T):  # Their bounding box rules out most rows.
        values = index.unscaled[rows, column]
        rows = rows[~((values < np.fmin.reduce(some)) | (values > np.fmax.reduce(some)))]
    duplicates = first_copies(np.concatenate([index.values(rows), wanted]))[len(rows) :]
    matched = np.flatnonzero(duplicates < len(rows))
    return matched, rows[duplicates[matched]]


def _duplicates(index: LocalNeighbours, first_row: int, wanted: Floats) -> Rows:
    """Return, for each of the wanted values, a piece's first row with it and how many have it."""
    duplicates, (matched, rows) = np.tile([NO_ROW, 0], (len(wanted), 1)), _matches(index, wanted)
    duplicates[matched, 0], duplicates[matched, 1] = first_row + rows, index.counts(rows)
    return duplicates


def _merge_duplicates(parts: list[Rows]) -> Rows:
    duplicates = np.array(parts)
    return np.column_stack([duplicates[..., 0].min(axis=0), duplicates[..., 1].sum(axis=0)])


def _copies(index: LocalNeighbours, first_row: int, wanted: Floats) -> tuple[Rows, Rows]:
    """Return each row that has one of the wanted values, after that value's position."""
    matched, rows = _matches(index, wanted)
    return np.repeat(matched, index.counts(rows)), first_row + index.copies(rows)
