"""A table's rare groups and lone rows, or what has changed in it, with no example to start from."""

from typing import Any, Unpack

import numpy as np

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_count
from nearkin.io.names import listed
from nearkin.job import Job, Options
from nearkin.neighbors import workers
from nearkin.rare.constants import ORDINARY
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.changes import Shift
from nearkin.rare.discovery.evidence import Judge
from nearkin.rare.discovery.groups import Groups
from nearkin.rare.discovery.outliers import AMONG_OWN, Reference
from nearkin.rare.discovery.results import Change, Discovery, RareGroup
from nearkin.rare.discovery.space import Space
from nearkin.rare.discovery.strata import Strata
from nearkin.rare.discovery.tails import tails_of
from nearkin.rare.discovery.traits import Describer
from nearkin.rare.discovery.two_tables import differences, read_both
from nearkin.rare.find import prepared_for
from nearkin.rare.lookup.profile import profiled_rows
from nearkin.rare.null_distribution import NullDistribution

_MOST_GROUPS, _MOST_OUTLIERS = 1000, 10


@with_shared_parameters
def discover(
    X: Any,
    n_groups: int = fitted.GROUPS_IN_ROUND,
    *,
    against: Any = None,
    **options: Unpack[Options],
) -> Discovery:
    """List a table's small groups and lone rows, or what has changed since an earlier table.

    Groups come from local clustering, as in `find`, and from the tails of the columns. Each is
    tested against what columns without structure would give. Changes come from a classifier
    two-sample test.

    Parameters
    ----------
    %(X)
    n_groups : int, default 25
        The most groups to list. A longer list begins as a shorter one does.
    against : table, optional
        An earlier table with the same columns, of any size. The groups are then those that are new
        or have surged, from one row to most of the table.
    %(options)

    Returns
    -------
    Discovery
        The groups, the clearest first, the lone rows, and a verdict.

    See Also
    --------
    find : Searches from a row that is known to be rare.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> sorted(nearkin.discover(X).groups[0].members.tolist())
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """
    check_count("n_groups", n_groups, 1)
    if n_groups > _MOST_GROUPS:
        raise InputError(f"n_groups is past the limit of {_MOST_GROUPS:,}.")
    job = Job.start(X, options, for_search=True)
    with job.workers("Scaling"):
        if against is None:
            return _in_one_table(X, job, n_groups)
        return _changes(job, against, n_groups)


def _in_one_table(X: Any, job: Job, n_groups: int) -> Discovery:
    table, data, seed = prepared_for(X, job)[0], job.data.searched, job.seed
    # All rows of an entity have its size, so any large entity would be a tight group.
    space = Space.of(table.profile, [p for p, c in enumerate(data.columns) if c.derived == "size"])
    sample = data.take(profiled_rows(data, seed)).values
    workers.begin("Looking for odd rows")
    seen, tails = Strata(data, space, sample, seed).rows(), tails_of(data, space)
    is_derived = np.array([bool(column.derived) for column in data.columns])
    judge = Judge(table, sample, NullDistribution(data, space.profile, seed), is_derived)
    rounds = Groups(data, space, judge, tails, seen, seed).rounds()
    found = next(rounds, [])
    grouped = [table.copies(each.members) for each in found if each.evidence > 0]
    if not grouped and all(each.isolation < ORDINARY for each in found):
        found = []
    if n_groups > fitted.GROUPS_IN_ROUND:
        while 0 < len(found) < n_groups and (more := next(rounds, [])):
            found += more
    reference, describer = Reference(data, space, tails, seen), Describer.of(job.data, job.data)
    groups = []
    for each in found[:n_groups]:
        members, is_clear = table.copies(each.members), each.evidence > 0
        traits = (describer.clear_group if is_clear else describer.group)(members)
        measures = is_clear, each.evidence, each.isolation
        groups.append(RareGroup(int(members[0]), members, traits, *measures, each.nearby, job.data))
    lone = reference.diverse(seen, grouped, AMONG_OWN)[:_MOST_OUTLIERS]
    rest = found[n_groups:] or found[-1:]
    return Discovery(
        groups=groups,
        outliers=np.array([each.row for each in lone], np.int64),
        oddities=list(map(describer.row, lone)),
        vanished=[],
        earlier_rows=None,
        notices=job.data.notices,
        data=job.data,
        earlier=None,
        height=data.height,
        is_cut_short=len(found) >= n_groups and rest[0].evidence > 0,
    )


def _changes(job: Job, against: Any, n_groups: int) -> Discovery:
    later, earlier = read_both(job.data, against)
    workers.begin("Comparing the tables")
    risen, fallen, lone, counters = differences(later.searched, earlier.searched, job.seed)
    notices = later.notices
    if counters:
        names = listed(counters)
        notices += (f"Not compared, since they go on where the earlier table ends: {names}.",)
    rises, falls = Describer.of(later, earlier, counters), Describer.of(earlier, later, counters)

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
        outliers=np.array([each.row for each in lone[:_MOST_OUTLIERS]], np.int64),
        oddities=list(map(rises.row, lone[:_MOST_OUTLIERS])),
        vanished=[change(shift, falls) for shift in fallen[:n_groups]],
        earlier_rows=earlier.height,
        notices=notices,
        data=later,
        earlier=earlier,
        height=later.height,
        is_cut_short=len(risen) > n_groups,
    )
