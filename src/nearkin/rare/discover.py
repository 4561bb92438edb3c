"""A table's rare groups, with no example to start from."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.arrays import Rows
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_count
from nearkin.job import Job, Options
from nearkin.neighbors import workers
from nearkin.rare import constants as fitted
from nearkin.rare.discovery import Discovery, RareGroup
from nearkin.rare.earlier_table import EarlierTable
from nearkin.rare.find import prepared_for
from nearkin.rare.lookup.protocol import Neighbours, Query, scaled_rows
from nearkin.rare.pagerank.local_search import Search, best_search
from nearkin.rare.starting_points import StartingPoints
from nearkin.sampling import sample_rows

_MOST_GROUPS = 1000
_FEWEST_SOUGHT = 25  # so that a short list is the best of a longer one
_STARTS_PER_GROUP, _SEARCHES_PER_GROUP = 6, 3
_COMPARED_MEMBERS, _SPACED_MEMBERS, _OTHER_ROWS = 16, 100, 2000


class _Attempt(NamedTuple):
    """What one search gave, as distinct rows with the exemplar first."""

    members: Rows
    nearby: Rows
    isolation: float
    is_known: bool  # to the earlier table


@with_shared_parameters
def discover(
    X: Any, n_groups: int = _FEWEST_SOUGHT, *, against: Any = None, **options: Unpack[Options]
) -> Discovery:
    """List the table's small groups, the most isolated first, and each unlike the others.

    Starting points are chosen by farthest-first traversal, and each is searched as in `find`.

    Parameters
    ----------
    %(X)
    n_groups : int, default 25
        The most groups to list.
    against : table, optional
        An earlier table with the same columns. Groups that it had too are passed over.
    %(options)

    Returns
    -------
    Discovery
        The groups, and a verdict on whether any stands apart.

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
    job, sought = Job.start(X, options, for_search=True), max(n_groups, _FEWEST_SOUGHT)
    with job.workers("Scaling"):
        table, null_distribution = prepared_for(X, job)
        profile = table.profile
        earlier = None if against is None else EarlierTable.of(against, job.data, profile)
        workers.begin("Looking for odd rows")
        metric = profile.metric(np.ones(len(profile.mean_squares)), 1)
        starts = StartingPoints.of(
            job.data.searched, table, metric, _STARTS_PER_GROUP * sought, job.seed
        )
        if earlier:
            to_earlier = earlier.kth_distances(starts.points, metric)
            starts.novelty = np.minimum(starts.novelty, to_earlier)
        narrow = starts.narrowed(fitted.FEWEST_MEMBERS)
        found, known = _groups(table, _attempts(table, starts, earlier), sought)
        if not known and all(each.isolation < fitted.ORDINARY for each in found):
            # A very small group is missed if its search is also seeded with rows outside it.
            found, known = _groups(table, _attempts(table, narrow, earlier), sought)
        groups = [
            RareGroup(
                exemplar=int(each.members[0]),
                members=table.copies(each.members),
                isolation=each.isolation,
                is_clearly_apart=null_distribution.is_exceeded_by(each.isolation),
                nearby=each.nearby,
                data=job.data,
            )
            for each in found[:n_groups]
            if found[0].isolation >= fitted.ORDINARY
        ]
    return Discovery(groups, known if earlier else None, job.data.notices, job.data)


def _groups(
    table: Neighbours, searches: Iterator[_Attempt], sought: int
) -> tuple[list[_Attempt], int]:
    """Search until there are `sought` new groups. Return those, and how many were known."""
    attempts, most = list[_Attempt](), _SEARCHES_PER_GROUP * sought
    found, known = list[_Attempt](), 0
    for attempt in islice(searches, most):
        attempts.append(attempt)
        found, known = _disjoint_groups(table, attempts)
        if len(found) >= sought:
            break
        workers.show("Finding groups", max(_SEARCHES_PER_GROUP * len(found), len(attempts)), most)
    return found, known


def _attempts(
    table: Neighbours, starts: StartingPoints, earlier: EarlierTable | None
) -> Iterator[_Attempt]:
    """Search from one starting point after another."""
    # A group that outgrows a subgraph of a fifth of the table is not rare.
    largest = max(table.profile.rows / 5, fitted.SUBGRAPH_SIZES[1])
    sizes = [size for size in fitted.DISCOVER_SUBGRAPH_SIZES if size <= largest]
    while starts.is_open.any():
        start = starts.take()
        row, neighbours = int(starts.rows[start]), starts.neighbours[start]
        with workers.without_progress():  # A search has many short stages.
            members, found = _search_from(table, row, neighbours, sizes)
        some = members[sample_rows(len(members), _COMPARED_MEMBERS)]
        starts.mark_known(scaled_rows(table, some))
        # A loose group may have swept up a tight one, which should still get its own search.
        is_loose = found.isolation < fitted.CLEARLY_APART
        starts.close(members, starts.core_distances[start] / fitted.DENSER if is_loose else 0)
        is_known = bool(earlier and earlier.had(table, members, found.local_search.metric))
        yield _Attempt(members, found.rows, found.isolation, is_known)


def _disjoint_groups(table: Neighbours, attempts: list[_Attempt]) -> tuple[list[_Attempt], int]:
    """The new small groups, most isolated first and with no row twice, and how many are known."""
    rows, taken = table.profile.rows, np.empty(0, np.int64)
    largest = min(fitted.LARGEST_SHARE * max(rows, fitted.FEWEST_ROWS), rows / 2)
    small = []
    for each in sorted(attempts, key=lambda attempt: -attempt.isolation):
        is_own = ~np.isin(each.members, taken)
        size = table.counts(each.members[is_own]).sum()
        if is_own.mean() >= fitted.LEAST_OWN_SHARE and fitted.FEWEST_MEMBERS <= size <= largest:
            small.append(each._replace(members=each.members[is_own]))
            taken = np.append(taken, small[-1].members)
    new = [each for each in small if not each.is_known]
    return new, len(small) - len(new)


def _search_from(
    table: Neighbours, row: int, neighbours: Rows, sizes: list[int]
) -> tuple[Rows, Search]:
    """Return the group of a row and its neighbours, with its exemplar first, and the search."""

    def search(first: int, seeds: Rows) -> tuple[Rows, Search]:
        query = Query(np.union1d(first, seeds), table.values(seeds[:0]), seeds[:0], is_rare=True)
        found = best_search(table, table.profile, query, sizes)
        others = np.setdiff1d(found.rows[: found.size], first, assume_unique=True)
        return np.append(first, others), found

    members, found = search(row, neighbours)
    rest = members[~np.isin(members, _outlying_seeds(table, neighbours, found))]
    if 0 < len(rest) < len(members):
        again = search(int(rest[0]), rest[: fitted.FEWEST_MEMBERS])
        if again[1].isolation >= fitted.CLEARLY_APART:
            return again
    return members, found


def _outlying_seeds(table: Neighbours, seeds: Rows, found: Search) -> Rows:
    """Return the seeds that are members only because they were seeds, such as a lone outlier.

    Their core distance within the group is over OUTLIER_CORE_RATIO times the median, and the
    nearest row outside the group is within OUTLIER_MARGIN times that distance.
    """
    metric = found.local_search.metric
    members, others = found.rows[: found.size], found.rows[found.size :][:_OTHER_ROWS]
    rows = np.union1d(seeds, members[sample_rows(len(members), _SPACED_MEMBERS)])
    if len(rows) <= fitted.FEWEST_MEMBERS or not len(others):
        return seeds[:0]
    inside, outside = scaled_rows(table, rows), scaled_rows(table, others)
    core_distances = metric.nearest(inside, inside, fitted.FEWEST_MEMBERS)[1][:, -1]
    is_far = core_distances > fitted.OUTLIER_CORE_RATIO * np.median(core_distances)
    to_others = metric.nearest(inside, outside, 1)[1][:, 0]
    is_unclear = to_others < fitted.OUTLIER_MARGIN * core_distances
    return rows[np.isin(rows, seeds) & is_far & is_unclear]
