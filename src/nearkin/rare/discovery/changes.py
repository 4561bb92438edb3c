"""The groups of rows that one table has more of than another: new, surged or vanished."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import Duplicates, row_hashes
from nearkin.rare.discovery.outliers import LoneRow
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.two_sample import Pool, Surplus, Voter, log_likelihood_ratio, votes_on
from nearkin.sampling import at_most
from nearkin.schema.dataset import Dataset, RowBatch

_LINKS, _USUAL_RANK, _MOST_COMPARED = 15, 3, 300
_CELLS_AT_ONCE = 1_000_000
_NEARBY = 0.9  # in typical distances
_NO_GROUP = -1


class Shift(NamedTuple):
    """A group's rows in the table that has the surplus, exemplar first, and their count in the other."""

    members: Rows
    other_count: int
    evidence: float
    lone: LoneRow | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """A search for what the table `own` has more of, on a `pool` of both tables' rows."""

    own: Dataset
    other: Dataset
    voter: Voter
    pool: Pool
    least_ratio: float
    critical: float

    def shifts(self, lone: list[LoneRow]) -> tuple[list[Shift], Mask]:
        """Return the groups, the clearest first, and flag their rows in the pool.

        The `lone` rows of `own` are new beyond doubt, although they may be too few for any count.
        """
        surplus, pool = (
            Surplus.of(self.pool, self.voter, self.least_ratio, self.critical),
            self.pool,
        )
        flags = surplus.flags if surplus else np.zeros(len(pool.is_own), bool)
        if lone:
            added = self.voter.space.points(
                self.own.rows_at(np.array([r.row for r in lone])).values
            )
            pool = Pool(np.vstack([pool.points, added]), np.append(pool.is_own, [True] * len(lone)))
            flags = np.append(flags, [True] * len(lone))
        if not flags.any():
            return [], flags
        groups = self._grouped(pool, flags, len(lone))
        assign = _Assigner.of(self.voter, surplus, pool.points, groups)
        (rows, numbers), (_, others) = map(assign.rows_of, (self.own, self.other))
        counts, shifts = np.bincount(others, minlength=groups.max() + 1), []
        for number in np.unique(numbers):
            members = rows[numbers == number]
            known = next((each for each in lone if each.row in members), None)
            sizes = len(members), counts[number], self.own.height, self.other.height
            if sizes[0] / sizes[2] >= 0.8 * self.least_ratio * sizes[1] / sizes[3]:
                evidence = max(
                    log_likelihood_ratio(*sizes) / self.critical, known.oddness if known else 1.01
                )
                members = self._exemplar_first(members)
                shifts.append(Shift(members, int(counts[number]), float(np.log(evidence)), known))
        return sorted(shifts, key=lambda s: -s.evidence), groups[: len(self.pool.is_own)] >= 0

    def _grouped(self, pool: Pool, flags: Mask, lone: int) -> Rows:
        """Number each flagged row's group. The pool ends with its `lone` rows."""
        copies, space, own = Duplicates(pool.points), self.voter.space, pool.is_own
        points, is_flagged = pool.points[copies.distinct], np.bincount(copies.inverse, flags) > 0
        parts = np.full(len(points), _NO_GROUP)
        parts[is_flagged] = _components(points[is_flagged], points[~is_flagged], space)

        def is_clear() -> Mask:
            numbers = parts[copies.inverse] + 1
            counts = np.bincount(numbers, own), np.bincount(numbers, ~own)
            passes = log_likelihood_ratio(*counts, own.sum(), (~own).sum()) >= self.critical
            passes[numbers[len(own) - lone :]] = True
            return is_flagged & passes[parts + 1]

        # Parts that prove nothing alone join a group nearby, or else are tested all together.
        clear = np.flatnonzero(is_clear())
        strays = np.setdiff1d(np.flatnonzero(is_flagged), clear)
        parts[strays] = len(parts)
        if len(clear):
            nearest, lengths = space.metric.nearest(points[strays], points[clear], 1)
            is_near = lengths[:, 0] < _NEARBY * space.metric.typical
            parts[strays[is_near]] = parts[clear[nearest[is_near, 0]]]
        return np.where(is_clear() | (not len(clear)), parts, _NO_GROUP)[copies.inverse]

    def _exemplar_first(self, members: Rows) -> Rows:
        """Move the medoid of some members to the front."""
        some, space = at_most(members, _MOST_COMPARED), self.voter.space
        points = space.points(self.own.take(some).values)
        exemplar = some[space.metric.between(points, points).sum(axis=1).argmin()]
        return np.append(exemplar, members[members != exemplar])


def _components(points: Floats, usual: Floats, space: Space) -> Rows:
    """Link points that are nearer to each other than either is to the usual rows."""
    reach = np.full(len(points), np.inf)
    if len(usual):
        reach = space.to_nearest(points, usual, _USUAL_RANK)[:, -1]
    near, lengths = space.metric.nearest(points, points, min(_LINKS, len(points)))
    rows, places = np.nonzero(lengths <= np.minimum(reach[:, None], reach[near]))
    links = coo_array((np.ones(len(rows)), (rows, near[rows, places])), (len(points),) * 2)
    numbers: Rows = connected_components(links.tocsr(), directed=False)[1]
    return numbers


class _Assigner(NamedTuple):
    """Gives any row its group: that of its copy in the pool or else, if the forest takes it for a
    member, that of the nearest member."""

    voter: Voter
    surplus: Surplus | None
    hashes: Rows  # of the pool's points, rising
    groups: Rows  # for each hash
    members: Floats
    member_groups: Rows

    @classmethod
    def of(cls, voter: Voter, surplus: Surplus | None, points: Floats, groups: Rows) -> "_Assigner":
        hashes, at = np.unique(row_hashes(points), return_index=True)
        each = [
            at_most(at[groups[at] == n], _MOST_COMPARED) for n in np.unique(groups[groups >= 0])
        ]
        some = np.concatenate(each)
        if surplus:  # No later row is in a tree's bag.
            surplus = surplus._replace(
                forest=surplus.forest._replace(bags=np.zeros_like(surplus.forest.bags))
            )
        return cls(voter, surplus, hashes, groups[at], points[some], groups[some])

    def rows_of(self, data: Dataset) -> tuple[Rows, Rows]:
        """Return a table's rows that are in any group, and their groups."""
        found = data.partitions.runner.gather(data.map(self._in_batch, data.pieces))
        rows, groups = np.hstack(found)
        return rows, groups

    def _in_batch(self, batch: RowBatch) -> Rows:
        size = _CELLS_AT_ONCE // batch.values.shape[1]
        groups = np.concatenate(
            workers.map_blocks(
                lambda part: self._groups(batch.values[part]),
                len(batch.rows),
                size,
                "Counting the changes",
            )
        )
        return np.array([batch.rows, groups])[:, groups >= 0]

    def _groups(self, values: Floats) -> Rows:
        space, copies = self.voter.space, Duplicates(values)
        points = space.points(values[copies.distinct])
        at = self.hashes.searchsorted(hashes := row_hashes(points)).clip(max=len(self.hashes) - 1)
        groups = np.where(is_pooled := self.hashes[at] == hashes, self.groups[at], _NO_GROUP)
        if self.surplus and len(rest := np.flatnonzero(~is_pooled)):
            votes = votes_on(self.surplus.forest, self.voter.matrix(points[rest]))
            rest = rest[votes >= self.surplus.least_vote]
            groups[rest] = self.member_groups[
                space.metric.nearest(points[rest], self.members, 1)[0][:, 0]
            ]
        return groups[copies.inverse]
