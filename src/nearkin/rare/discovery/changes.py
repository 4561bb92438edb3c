"""The groups of rows that one table has more of than another: new, surged or vanished."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from nearkin.arrays import Floats, Mask, Rows, commonest, components_of, count
from nearkin.neighbors.duplicates import Duplicates, row_hashes
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.rare.discovery.constants import FEWEST_MEMBERS
from nearkin.rare.discovery.outliers import LoneRow
from nearkin.rare.discovery.space import Space, scanned
from nearkin.rare.discovery.two_sample import Pool, Surplus, Test, Voter, log_likelihood_ratio
from nearkin.sampling import at_most
from nearkin.schema.dataset import Dataset, RowBatch

_LINKS, _USUAL_RANK, _MOST_COMPARED = 15, 3, 300
_NEARBY = 0.9  # in typical distances
_MOSTLY = 0.8
_NO_GROUP = -1
Cause = tuple[int, float]  # a column's place, and a category's code or a number's side


class Shift(NamedTuple):
    """A group's rows in the table with the surplus, exemplar first, and its count in the other."""

    members: Rows
    other_count: int
    evidence: float
    lone: LoneRow | None  # its oddest row, if it has only a few


@dataclass(frozen=True, eq=False)
class Comparison:
    """A search for what the table `own` has more of, on a `pool` of both tables' rows."""

    own: Dataset
    other: Dataset
    voter: Voter
    pool: Pool
    test: Test

    def shifts(self, lone: list[LoneRow], explained: Mask) -> tuple[list[Shift], Mask]:
        """Return the groups, the clearest first, and flag their rows in the pool.

        The `lone` rows of `own` are new beyond doubt, although they may be too few for any count.
        The `explained` rows of the pool are of other changes, and take no part.
        """
        surplus = Surplus.of(self.pool.at(~explained), self.voter, self.test)
        flags, added = np.zeros(len(explained), bool), np.ones(len(lone), bool)
        flags[~explained] = surplus.flags if surplus else False
        if not (flags.any() or lone):
            return [], flags
        points = np.vstack([self.pool.points, *(each.point for each in lone)])
        pool = Pool(points, np.append(self.pool.is_own, added))
        groups = self._grouped(pool, np.append(flags, added), len(lone))
        assigner = _Assigner(self.voter, surplus, points, groups)
        (rows, numbers), (_, others) = map(assigner.rows_of, (self.own, self.other))
        shifts = [
            self._shift(rows[numbers == number], count(others == number), lone)
            for number in np.unique(numbers)
        ]
        return sorted(filter(None, shifts), key=lambda s: -s.evidence), groups[: len(flags)] >= 0

    def _shift(self, members: Rows, others: int, lone: list[LoneRow]) -> Shift | None:
        """Return None if the whole tables do not bear out what their samples showed."""
        heights, space = (self.own.height, self.other.height), self.voter.space
        if len(members) / heights[0] < self.test.least_whole_ratio * others / heights[1]:
            return None
        oddest = next((each for each in lone if each.row in members), None)
        by_counts = log_likelihood_ratio(len(members), others, *heights) / self.test.critical
        evidence = float(np.log(max(by_counts, oddest.oddness if oddest else 1.01)))
        some = at_most(members, _MOST_COMPARED)
        points = space.points(self.own.take(some).values)
        medoid = some[space.between(points, points).sum(axis=1).argmin()]
        members = np.append(medoid, members[members != medoid])
        return Shift(members, others, evidence, oddest if len(members) < FEWEST_MEMBERS else None)

    def _grouped(self, pool: Pool, flags: Mask, lone: int) -> Rows:
        """Number each flagged row's group. The pool ends with its `lone` rows."""
        copies, space, own = Duplicates(pool.points), self.voter.space, pool.is_own
        points, is_flagged = pool.points[copies.distinct], np.bincount(copies.inverse, flags) > 0
        parts = np.full(len(points), _NO_GROUP)
        parts[is_flagged], causes = _components(points[is_flagged], points[~is_flagged], space)

        def is_clear() -> Mask:
            """Test each part beside the unflagged rows alone, so that a flood hides no other."""
            numbers = parts[copies.inverse] + 1
            ours, theirs = np.bincount(numbers, own), np.bincount(numbers, ~own)
            ratios = log_likelihood_ratio(ours, theirs, ours + ours[0], theirs + theirs[0])
            passes = ratios >= self.test.critical
            passes[numbers[len(own) - lone :]] = True
            return np.asarray(is_flagged & passes[parts + 1])

        # Parts that prove nothing alone join a group nearby, or else are tested all together.
        clear = np.flatnonzero(is_clear())
        strays = np.setdiff1d(np.flatnonzero(is_flagged), clear)
        parts[strays] = len(parts)
        if not len(clear):
            return parts[copies.inverse]
        nearest, lengths = space.nearest_of(points[strays], points[clear])
        is_near = lengths < _NEARBY * space.typical
        parts[strays[is_near]] = parts[clear[nearest[is_near]]]
        _follow_categories(parts, points, causes, space)
        return np.where(is_clear(), parts, _NO_GROUP)[copies.inverse]


def _components(points: Floats, usual: Floats, space: Space) -> tuple[Rows, dict[Cause, int]]:
    """Link points that are nearer to each other than either is to the usual rows.

    Components that differ from those rows by the same cause are joined. Also return each cause's.
    """
    if not len(usual):
        return np.zeros(len(points), np.int64), {}
    nearest, lengths = space.nearest(points, usual, _USUAL_RANK)
    nearest, reach = nearest[:, 0], lengths[:, -1]
    near, lengths = space.nearest(points, points, _LINKS)
    rows, places = np.nonzero(lengths <= np.minimum(reach[:, None], reach[near]))
    links = coo_array((np.ones(len(rows)), (rows, near[rows, places])), (len(points),) * 2)
    numbers = components_of(links.tocsr())
    causes, joined = dict[Cause, int](), np.arange(numbers.max() + 1)
    for number in range(len(joined)):
        inside = np.flatnonzero(numbers == number)
        if cause := _cause(points[inside], usual[nearest[inside]], space):
            joined[number] = causes.setdefault(cause, number)
    return joined[numbers], causes


def _cause(points: Floats, usual: Floats, space: Space) -> Cause | None:
    """The column that makes most of the mean step from usual rows."""
    is_coded = np.maximum(points, usual) >= CODE_SPACING
    steps = np.where(is_coded, points != usual, points - usual).mean(axis=0)
    squares = space.weights * steps**2
    if 2 * squares[place := int(squares.argmax())] <= squares.sum():
        return None
    mode = commonest(points[:, place])[0]
    if mode < CODE_SPACING:
        return place, np.sign(steps[place])
    return (place, mode) if np.mean(points[:, place] == mode) >= _MOSTLY else None


def _follow_categories(parts: Rows, points: Floats, causes: dict[Cause, int], space: Space) -> None:
    """Give a part that one category makes all its flagged points, and none of another category."""
    is_free = ~np.isin(parts, [_NO_GROUP, *causes.values()])
    for (place, value), number in causes.items():
        if value >= CODE_SPACING and place not in space.texts and number in parts:
            has_it = points[:, place] == value
            parts[(parts == number) & ~has_it] = len(parts)
            parts[is_free & has_it] = number


class _Assigner:
    """Gives any row its group.

    That is the group of its copy in the pool or else, if it is in the surplus, the nearest group.
    """

    def __init__(self, voter: Voter, surplus: Surplus | None, points: Floats, groups: Rows) -> None:
        self.voter, self.surplus = voter, surplus
        self.hashes, at = np.unique(row_hashes(points), return_index=True)
        self.groups, numbers = groups[at], np.unique(groups[groups >= 0])
        some = np.concatenate([at_most(at[self.groups == n], _MOST_COMPARED) for n in numbers])
        self.members, self.member_groups = points[some], groups[some]

    def rows_of(self, data: Dataset) -> Rows:
        """Return 2 × members: a table's rows that are in any group, and their groups."""
        found = scanned(data, self._in_batch, "Counting the changes")
        return np.hstack(data.partitions.runner.gather(found))

    def _in_batch(self, batch: RowBatch) -> Rows:
        space, copies = self.voter.space, Duplicates(batch.values)
        points = space.points(batch.values[copies.distinct])
        at = self.hashes.searchsorted(hashes := row_hashes(points)).clip(max=len(self.hashes) - 1)
        groups = np.where(is_pooled := self.hashes[at] == hashes, self.groups[at], _NO_GROUP)
        if self.surplus and len(rest := np.flatnonzero(~is_pooled)):
            rest = rest[self.surplus.holds(self.voter.matrix(points[rest]))]
            groups[rest] = self.member_groups[space.nearest_of(points[rest], self.members)[0]]
        groups = groups[copies.inverse]
        return np.array([batch.rows, groups])[:, groups >= 0]
