"""`method="leri"`: grow a core from the seeds, learn a distance limit from it, and grow once more.

This is the method published as LERI. docs/find.md says which parts are rebuilt or changed.
In its terms, a *probe* is a query point, which starts at a row and moves to the weighted mean of
its neighbours, and a row's *spread* is its mean distance to its k nearest. A probe's neighbours are
screened down to their dominant set, by infection and immunization dynamics (Rota Bulò, Pelillo and
Bomze).
"""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, slices
from nearkin.errors import InputError, check_count
from nearkin.neighbors import workers
from nearkin.neighbors.compiler import inline, kernel
from nearkin.neighbors.metric import CODE_SPACING, Norm
from nearkin.neighbors.reduced_distance import pair_rdist
from nearkin.rare.lookup.neighbours import Neighbours, Query
from nearkin.schema.partitions import joined

_NO_ROW = -1
_NEIGHBOURS_AT_ONCE = 100_000
_TOLERANCE, _MOST_STEPS, _TINY = 1e-9, 20_000, 1e-300


@dataclass(frozen=True)
class LeriSettings:
    k: int = 4
    screenings: int = 2
    max_shifts: int = 10
    expansion: float = 2.0

    def __post_init__(self) -> None:
        for name, least in {"k": 1, "screenings": 1, "max_shifts": 0}.items():
            check_count(name, getattr(self, name), least)
        if not isinstance(self.expansion, Real) or not 0 < float(self.expansion) < math.inf:
            raise InputError(f"expansion must be a number above 0, not {self.expansion!r}.")


def leri(table: Neighbours, query: Query, settings: LeriSettings) -> tuple[Rows, int]:
    """The distinct rows found, in order of discovery, and how many of them are the core."""
    workers.begin("Growing the group")
    known: dict[int, None] = {}
    first = _Phase(table, query, settings, settings.k)
    first.grow(query.seeds, table.profile.minmax.transform(query.examples), known)
    core = np.array(list(known), np.int64)
    if start := _second_start(table, core, np.append(core, query.non_members), settings.k):
        k, row = start
        second = _Phase(table, query, settings, k)
        second.limit = settings.expansion * float(second.spreads(core).max())
        second.grow(np.array([row]), query.examples[:0], known)
    return np.array(list(known), np.int64), len(core)


@dataclass(eq=False)
class _Phase:
    table: Neighbours
    query: Query
    settings: LeriSettings
    k: int
    limit: float = math.inf  # on the spread of a row that passes
    _spreads: dict[int, float] = field(default_factory=dict)

    def grow(self, rows: Rows, examples: Floats, known: dict[int, None]) -> None:
        """Add to `known` until a round of probes passes no unknown row."""
        shifts, launched = self.settings.max_shifts, set[int]()
        points, moves_left = examples, np.full(len(examples), shifts)
        while True:
            known.update(dict.fromkeys(rows.tolist()))
            launched.update(rows.tolist())
            own = np.append(np.full(len(points), _NO_ROW), rows)  # A moved probe is no row.
            points = np.vstack([points, _points(self.table, rows)])
            moves_left = np.append(moves_left, np.full(len(rows), shifts))
            batches = slices(len(own), _NEIGHBOURS_AT_ONCE // self.k)
            parts = [self._step(points[some], own[some], moves_left[some]) for some in batches]
            passed, points, moves_left = joined(parts)
            in_order = dict.fromkeys(passed.tolist())
            if in_order.keys() <= known.keys():
                return
            # A row that was a probe before would only retrace its steps.
            rows = np.array([row for row in in_order if row not in launched], np.int64)

    def _step(self, points: Floats, own: Rows, moves_left: Rows) -> tuple[Rows, Floats, Rows]:
        """The rows that pass, and where the probes that go on move to, with their moves left."""
        lists, lengths = self.table.nearest(points, self.k + 1)
        passed = lists != own[:, None]  # A row is not its own neighbour.
        passed &= np.cumsum(passed, axis=1) <= self.k
        rows, local = np.unique(lists, return_inverse=True)
        matrix, spreads = _points(self.table, rows), self.spreads(rows)
        passed &= (spreads[local] <= self.limit) & ~np.isin(lists, self.query.non_members)
        screenings = int(self.settings.screenings)
        workers.run(
            lambda a, b: screen(matrix, spreads, local[a:b], passed[a:b], screenings), len(local)
        )
        moving = passed.any(axis=1) & (moves_left > 0)
        lengths, kept, around = lengths[moving], passed[moving], local[moving]
        means = np.mean(lengths, axis=1, where=kept, keepdims=True) + _TINY
        weights = np.exp(-np.where(kept, lengths, np.inf) / means)
        weights /= weights.sum(axis=1, keepdims=True)
        moved = np.empty((len(weights), matrix.shape[1]))
        workers.run(lambda a, b: move(matrix, around[a:b], weights[a:b], moved[a:b]), len(moved))
        return lists[passed], moved, moves_left[moving] - 1

    def spreads(self, rows: Rows) -> Floats:
        new = [row for row in rows.tolist() if row not in self._spreads]
        for part in slices(len(new), _NEIGHBOURS_AT_ONCE // self.k):
            _, lengths = self.table.nearest(_points(self.table, np.array(new[part])), self.k + 1)
            means = lengths.sum(axis=1) / max(1, lengths.shape[1] - 1)
            self._spreads.update(zip(new[part], means.tolist(), strict=True))
        return np.array([self._spreads[row] for row in rows.tolist()])


def _second_start(table: Neighbours, core: Rows, closed: Rows, k: int) -> tuple[int, int] | None:
    """Return the least larger k at which the core has a neighbour not `closed`, and that row."""
    if not len(core) or table.counts(closed).sum() == table.profile.rows:
        return None
    reach = k + 1
    while True:
        found: list[tuple[int, float, int]] = []
        for part in slices(len(core), _NEIGHBOURS_AT_ONCE // reach):
            lists, lengths = table.nearest(_points(table, core[part]), reach + 1)
            # A row comes first in its own list, so a place in it is also a neighbour's rank.
            who, ranks = np.nonzero(~np.isin(lists, closed))
            first = np.unique(who, return_index=True)[1]
            who, ranks = who[first], ranks[first]
            reached = np.maximum(ranks, k + 1)
            found += zip(reached, lengths[who, ranks], lists[who, ranks], strict=True)
        if found:
            rank, _, row = min(found)
            return int(rank), int(row)
        reach *= 2


def _points(table: Neighbours, rows: Rows) -> Floats:
    return table.profile.minmax.transform(table.values(rows))


@kernel
def reach_equilibrium(similarities: Floats, shares: Floats) -> None:
    """Write the `shares` that equal ones lead to. The rows that have one are the dominant set."""
    size = len(similarities)
    shares[:], payoffs = 1 / size, np.zeros(size)
    for i in range(size):
        for j in range(size):
            payoffs[i] += similarities[i, j] / size
    for _ in range(_MOST_STEPS):
        mean, best, excess = 0.0, 0, 0.0
        for i in range(size):
            mean += shares[i] * payoffs[i]
        for i in range(size):
            if abs(payoffs[i] - mean) > abs(excess) and (payoffs[i] > mean or shares[i] > 0):
                best, excess = i, payoffs[i] - mean
        if abs(excess) < _TOLERANCE:
            break
        # The move is `step` times (row `best` alone - shares); at `longest` it meets an edge.
        longest = 1.0 if excess > 0 else shares[best] / (shares[best] - 1)
        curvature = mean - 2 * payoffs[best]
        part = min(1.0, -excess / (longest * curvature)) if curvature < 0 else 1.0
        step = part * longest
        for i in range(size):
            shares[i] -= step * shares[i]
            payoffs[i] += step * (similarities[best, i] - payoffs[i])
        shares[best] = 0.0 if excess < 0 and part == 1 else shares[best] + step


@kernel
def screen(matrix: Floats, spreads: Floats, lists: Rows, passed: Mask, screenings: int) -> None:
    """Narrow `passed`, which marks entries of each list of rows, to dominant sets."""
    places, shares = np.empty(lists.shape[1], np.int64), np.empty(lists.shape[1])
    for p in range(len(lists)):
        for _ in range(screenings):
            size, spread_sum = 0, _TINY
            for place in range(lists.shape[1]):
                if passed[p, place]:
                    places[size] = place
                    size, spread_sum = size + 1, spread_sum + spreads[lists[p, place]]
            if size < 2:
                break
            similarities = np.zeros((size, size))
            for i in range(size):
                for j in range(i):
                    a, b = lists[p, places[i]], lists[p, places[j]]
                    apart = np.sqrt(pair_rdist(matrix, a, matrix, b, Norm.EUCLIDEAN))
                    similarities[i, j] = similarities[j, i] = np.exp(-apart * size / spread_sum)
            reach_equilibrium(similarities, shares[:size])
            for i in range(size):
                passed[p, places[i]] = shares[i] > 0


@kernel
def move(matrix: Floats, lists: Rows, weights: Floats, moved: Floats) -> None:
    """Write each list's weighted mean into `moved`. The weights of a list add up to 1."""
    for p in range(len(lists)):
        for column in range(matrix.shape[1]):
            moved[p, column] = _centre(matrix, lists[p], weights[p], column)


@inline
def _centre(matrix: Floats, rows: Rows, weights: Floats, column: int) -> float:
    """The mean of the numbers, unless one category, or the missing values, outweigh them."""
    total, support = 0.0, 0.0
    for i in range(len(rows)):
        if matrix[rows[i], column] < CODE_SPACING:
            total, support = total + weights[i] * matrix[rows[i], column], support + weights[i]
    centre = total / support
    for i in range(len(rows)):
        value, votes = matrix[rows[i], column], 0.0
        if value >= CODE_SPACING and value != centre:
            for j in range(i, len(rows)):
                votes += weights[j] if matrix[rows[j], column] == value else 0.0
            if votes > support:
                centre, support = value, votes
    return centre
