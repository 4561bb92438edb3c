"""What has changed between an earlier table and a later one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.job import Job
from nearkin.neighbors import workers
from nearkin.rare.discovery.changes import Comparison, Shift
from nearkin.rare.discovery.outliers import AMONG_EARLIER, BEYOND_EARLIER, LoneRow, Reference
from nearkin.rare.discovery.results import Change, Discovery
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.strata import Strata, stratified_rows
from nearkin.rare.discovery.tails import tails_of
from nearkin.rare.discovery.traits import Describer
from nearkin.rare.discovery.two_sample import FALL, RISE, Pool, Voter
from nearkin.rare.lookup.profile import Profile, profiled_sample
from nearkin.schema.columns import Column, Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.entities.deriving import with_pooled_entities
from nearkin.schema.inference import read_beside

_MOST_TIMES_AS_MANY, _FEWEST_POOLED = 4, 2_000  # rows of one table in the pool, beside the other's
_FEWEST_EARLIER = 100  # to show that a single row is new


class _Differences(NamedTuple):
    risen: list[Shift]
    fallen: list[Shift]
    lone: list[LoneRow]
    counters: list[Name]  # the columns that were left out


def changes_since(against: Any, job: Job, n_groups: int) -> Discovery:
    """Run `discover` on a job's data, against an earlier table."""
    later, earlier = _read_both(job.data, against)
    workers.begin("Comparing the tables")
    risen, fallen, lone, counters = _differences(later.searched, earlier.searched, job.seed)
    notices = later.notices
    if names := listed(counters):
        notices += (f"Not compared, since they go on where the earlier table ends: {names}.",)
    rises, falls = Describer(later, earlier, counters), Describer(earlier, later, counters)

    def change(shift: Shift, describer: Describer) -> Change:
        members, counts = shift.members, [len(shift.members), shift.other_count]
        count, earlier_count = counts if describer is rises else counts[::-1]
        rates = count / later.height, earlier_count / earlier.height
        return Change(
            exemplar=int(members[0]),
            members=members,
            traits=describer.row(shift.lone) if shift.lone else describer.clear_group(members),
            is_clearly_apart=True,
            evidence=shift.evidence,
            isolation=1 - min(rates) / max(rates),
            nearby=members,
            data=describer.data,
            count=count,
            rate=rates[0],
            earlier_count=earlier_count,
            earlier_rate=rates[1],
        )

    return Discovery(
        groups=[change(shift, rises) for shift in risen[:n_groups]],
        outliers=np.array([each.row for each in lone], np.int64),
        oddities=list(map(rises.row, lone)),
        vanished=[change(shift, falls) for shift in fallen[:n_groups]],
        earlier_rows=earlier.height,
        notices=notices,
        data=later,
        earlier=earlier,
        height=later.height,
        is_cut_short=len(risen) > n_groups,
    )


def _read_both(later: Dataset, X: Any) -> tuple[Dataset, Dataset]:
    """Return the later and the earlier table, each with the categories of both."""
    try:
        earlier = read_beside(X, later)
    except InputError as error:
        raise InputError(f"In the earlier table: {error}") from error
    later = replace(later, schema=replace(later.schema, columns=earlier.columns))
    return with_pooled_entities(later, earlier) if later.schema.entities else (later, earlier)


def _differences(later: Dataset, earlier: Dataset, seed: int) -> _Differences:
    """Compare the tables on a stratified sample of both, and count what is found in all rows."""
    now, before = profiled_sample(later, seed), profiled_sample(earlier, seed)
    sample, columns = np.vstack([now, before]), later.columns
    counters = [p for p, column in enumerate(columns) if _goes_on(column, before[:, p], now[:, p])]
    profile = Profile.of([later, earlier], sample)
    space = Space.of(profile, counters if len(counters) < len(columns) else [])
    strata = Strata(later, space, sample, seed), Strata(earlier, space, sample, seed + 1)
    pool, seen = _pool(*strata), strata[0].rows()
    voter = Voter(space, pool.points, seed)
    reference = Reference(earlier, space, tails_of(earlier, space), strata[1].rows())
    seen = seen if earlier.height >= _FEWEST_EARLIER else seen.at(slice(0))
    new, nothing = reference.lone_rows(seen, BEYOND_EARLIER), np.zeros(len(pool.points), bool)
    risen, flags = Comparison(later, earlier, voter, pool, RISE).shifts(new, nothing)
    # Beside a flood, everything else has a smaller share than it had. So the flood is set aside.
    mirrored = Pool(pool.points, ~pool.is_own)
    fallen, _ = Comparison(earlier, later, voter, mirrored, FALL).shifts([], flags)
    lone = reference.diverse(seen, [shift.members for shift in risen], AMONG_EARLIER)
    return _Differences(risen, fallen, lone, [columns[place].name for place in space.ignored])


def _pool(*strata: Strata) -> Pool:
    heights = [each.data.height for each in strata]
    most = max(_MOST_TIMES_AS_MANY * min(heights), _FEWEST_POOLED)
    drawn = stratified_rows(strata, [min(1, most / height) for height in heights])
    values = [each.data.take(rows).values for each, rows in zip(strata, drawn, strict=True)]
    is_later = np.repeat([True, False], list(map(len, drawn)))
    return Pool(strata[0].space.points(np.vstack(values)), is_later)


def _goes_on(column: Column, earlier: Floats, later: Floats) -> bool:
    """Whether cells run one way through both tables, as a day's number or a batch's name does."""
    cells = np.append(earlier, later)
    if column.kind == "text" or np.isnan(cells).any():
        return False
    if column.is_categorical:
        _, firsts, places = np.unique(cells, return_index=True, return_inverse=True)
        cells = firsts[places].astype(float)
    steps = np.diff(cells)
    return bool(steps[: len(earlier)].any() and min(steps.max(), -steps.min()) <= 0)
