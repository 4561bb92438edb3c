"""A table and an earlier one, read so that a value means the same in both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import InputError
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.changes import Comparison, Shift
from nearkin.rare.discovery.outliers import AMONG_EARLIER, BEYOND_EARLIER, LoneRow, Reference
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.strata import Strata, stratified_rows
from nearkin.rare.discovery.tails import tails_of
from nearkin.rare.discovery.two_sample import Pool, Voter
from nearkin.rare.lookup.profile import Profile, profiled_rows
from nearkin.schema.columns import Column
from nearkin.schema.dataset import Dataset
from nearkin.schema.inference import read_beside

_MOST_TIMES_AS_MANY, _FEWEST_POOLED = 4, 2_000  # rows of one table in the pool, beside the other's
_FEWEST_EARLIER = 100  # to show that a single row is new


def read_both(later: Dataset, X: Any) -> tuple[Dataset, Dataset]:
    """Return the later and the earlier table, each with the categories of both."""
    try:
        earlier = read_beside(X, later)
    except InputError as error:
        raise InputError(f"In the earlier table: {error}") from error
    return replace(later, schema=replace(later.schema, columns=earlier.columns)), earlier


@dataclass(frozen=True, eq=False)
class TwoTables:
    """The tables as a search compares them."""

    later: Dataset
    earlier: Dataset
    seed: int

    @cached_property
    def _samples(self) -> list[Floats]:
        return [t.take(profiled_rows(t, self.seed)).values for t in (self.later, self.earlier)]

    @cached_property
    def counters(self) -> list[int]:
        """The columns that go on where the earlier table left off, unless no other is left."""
        columns, (later, earlier) = self.later.columns, self._samples
        found = [p for p, c in enumerate(columns) if _goes_on(c, earlier[:, p], later[:, p])]
        return found if len(found) < len(columns) else []

    @cached_property
    def _space(self) -> Space:
        profile = Profile.of_tables([self.later, self.earlier], np.vstack(self._samples))
        return Space(replace(profile, nominal_weight=fitted.NOMINAL_WEIGHT), self.counters)

    def compare(self) -> tuple[list[Shift], list[Shift], list[LoneRow]]:
        """Return the groups that have risen, those that have vanished, and other novel rows."""
        later, earlier, space = self.later, self.earlier, self._space
        sample = np.vstack(self._samples)
        strata = [Strata(t, space, sample, self.seed + n) for n, t in enumerate((later, earlier))]
        most = max(_MOST_TIMES_AS_MANY * min(later.height, earlier.height), _FEWEST_POOLED)
        drawn = stratified_rows(strata, [min(1, most / t.height) for t in (later, earlier)])
        values = [each.data.take(rows).values for each, rows in zip(strata, drawn, strict=True)]
        pool = Pool(
            space.points(np.vstack(values)), np.repeat([True, False], list(map(len, drawn)))
        )
        voter, new, odd = Voter.of(space, pool.points, self.seed), [], []
        if earlier.height >= _FEWEST_EARLIER:
            reference = Reference(earlier, space, tails_of(earlier, space), strata[1].rows())
            seen = strata[0].rows()
            new = reference.lone_rows(seen, BEYOND_EARLIER)
        rises = Comparison(later, earlier, voter, pool, fitted.LEAST_RISE, fitted.CRITICAL_RISE)
        risen, flags = rises.shifts(new)
        # Beside a flood, everything else has a smaller share than it had.
        rest = Pool(pool.points, ~pool.is_own).at(~flags)
        falls = Comparison(earlier, later, voter, rest, fitted.LEAST_FALL, fitted.CRITICAL_FALL)
        if earlier.height >= _FEWEST_EARLIER:
            taken = np.concatenate([[], *(shift.members for shift in risen)])
            odd = reference.lone_rows(seen.at(~np.isin(seen.rows, taken)), AMONG_EARLIER)
            odd = reference.unlike_each_other(later, odd)
        return risen, falls.shifts([])[0], odd


def _goes_on(column: Column, earlier: Floats, later: Floats) -> bool:
    """Whether the cells run one way through both tables, as a day's number or a batch's name does."""
    cells = np.append(earlier, later)
    if column.kind == "text" or np.isnan(cells).any():
        return False
    if column.is_categorical:
        cells = np.unique(cells, return_index=True)[1][np.unique(cells, return_inverse=True)[1]]
    steps = np.diff(cells)
    return bool(steps[: len(earlier)].any() and min(steps.max(), -steps.min()) <= 0)
