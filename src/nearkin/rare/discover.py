"""A table's rare groups, with no example to start from."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.data.metric import Rows
from nearkin.data.sampling import sample_rows
from nearkin.errors import InputError, check_count
from nearkin.job import Job, Options, with_options
from nearkin.kernels.workers import Workers
from nearkin.rare import constants as fitted
from nearkin.rare.diffusion import best_search
from nearkin.rare.discovery import Discovery, RareGroup
from nearkin.rare.earlier import Earlier
from nearkin.rare.find import prepared_for
from nearkin.rare.leads import Leads
from nearkin.rare.neighbours import Neighbours, Query
from nearkin.rare.verdict import is_ordinary

_MOST_GROUPS = 1000
_FEWEST_SOUGHT = 25  # so that a short list is the best of a longer one
_LEADS_PER_GROUP, _SEARCHES_PER_GROUP = 6, 3
_COMPARED_MEMBERS = 16


class _Attempt(NamedTuple):
    """What one search gave. `members` are distinct rows, and none if there is nothing to list."""

    members: Rows
    nearby: Rows
    isolation: float
    is_known: bool


@with_options
def discover(
    X: Any, n_groups: int = _FEWEST_SOUGHT, *, against: Any = None, **options: Unpack[Options]
) -> Discovery:
    """List the table's small groups, the most isolated first, and each unlike the others.

    Args:
        X: A NumPy array, a pandas, Polars or Arrow table, or an `Index`.
        n_groups: The most groups to list.
        against: An earlier table with the same columns. Groups that it had too are passed over.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X = np.vstack([rng.normal(6, 0.5, (20, 3)), rng.normal(0, 1, (2000, 3))])
        >>> sorted(discover(X).groups[0].members) == list(range(20))
        True
    """
    check_count("n_groups", n_groups, 1)
    if n_groups > _MOST_GROUPS:
        raise InputError(f"n_groups is past the limit of {_MOST_GROUPS:,}.")
    job, sought = Job.start(X, options, for_search=True), max(n_groups, _FEWEST_SOUGHT)
    # The searches have threads of their own, whose many short stages show no progress.
    with job.workers("Scaling") as workers, Workers(job.n_jobs) as quiet:
        neighbours, yardstick = prepared_for(X, job, workers)
        table = neighbours(quiet)
        profile, found, known = table.profile, [], 0
        earlier = None if against is None else Earlier.of(against, job.data, profile, workers)
        workers.begin("Looking for odd rows")
        gauge = profile.gauge(np.ones(len(job.data.columns)), 1, workers)
        leads = Leads.of(job.data, table, gauge, _LEADS_PER_GROUP * sought, job.seed)
        if earlier:
            leads.gaps = np.minimum(leads.gaps, earlier.gaps(leads.points, gauge))
        attempts = islice(_attempts(table, leads, earlier, quiet), _SEARCHES_PER_GROUP * sought)
        for number, attempt in enumerate(attempts):
            known += attempt.is_known
            found += [attempt] * bool(len(attempt.members))
            if len(found) == sought:
                break
            done = max(_SEARCHES_PER_GROUP * len(found), number)
            workers.show("Finding groups", done, _SEARCHES_PER_GROUP * sought)
        found.sort(key=lambda attempt: -attempt.isolation)
        groups = [
            RareGroup(
                exemplar=int(each.members[0]),
                members=table.copies(each.members),
                isolation=each.isolation,
                is_clearly_apart=yardstick.is_cleared_by(each.isolation, workers),
                nearby=each.nearby,
                data=job.data,
            )
            for each in found[:n_groups]
            if not is_ordinary(found[0].isolation)
        ]
    return Discovery(groups, known if earlier else None, job.data.notices, job.data)


def _attempts(
    table: Neighbours, leads: Leads, earlier: Earlier | None, workers: Workers
) -> Iterator[_Attempt]:
    """Search from one lead after another, each time among the rows that no group has yet."""
    profile, taken = table.profile, np.empty(0, np.int64)
    largest = fitted.LARGEST_SHARE * max(profile.rows, fitted.FEWEST_ROWS)
    # A group that outgrows a pool of a fifth of the table is not rare.
    pools = [size for size in fitted.LEAD_POOLS if size <= max(profile.rows / 5, fitted.POOLS[1])]
    while lead := leads.take():
        row, seeds = lead
        query = Query(np.union1d(row, seeds), leads.points[:0], taken[:0])
        diffusion, ranked, isolation = best_search(table, profile, query, workers, pools)
        whole = ranked.rows[: ranked.size]
        members = np.append(row, whole[(whole != row) & ~np.isin(whole, taken)])
        size = int(table.counts(members).sum())
        is_splinter = len(members) < fitted.LEAST_OWN_SHARE * len(whole)
        if is_splinter or size < fitted.FEWEST_MEMBERS:
            yield _Attempt(members[:0], ranked.rows, isolation, False)
            continue
        taken = np.append(taken, members)
        some = members[sample_rows(len(members), _COMPARED_MEMBERS)]
        points = profile.soft.transform(table.values(some))
        leads.close(members)
        leads.know(points)
        is_small = size <= min(largest, profile.rows / 2)
        is_known = bool(is_small and earlier and earlier.had(table, members, diffusion.gauge))
        is_listed = is_small and not is_known
        yield _Attempt(members if is_listed else members[:0], ranked.rows, isolation, is_known)
