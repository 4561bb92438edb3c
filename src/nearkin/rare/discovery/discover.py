"""A table's rare groups and lone rows, or what has changed in it, with no example to start from."""

from typing import Any, Unpack

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_count
from nearkin.job import Job, Options
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.discovery.one_table import rare_in
from nearkin.rare.discovery.results import Discovery
from nearkin.rare.discovery.two_tables import changes_since
from nearkin.rare.find import prepared_for

_MOST_GROUPS = 1000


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
            return rare_in(prepared_for(X, job)[0], job, n_groups)
        return changes_since(against, job, n_groups)
