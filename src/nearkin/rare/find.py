"""From one row of a rare class to the others."""

from typing import Any, Unpack, get_args

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice, check_count
from nearkin.job import Job, Options
from nearkin.rare.found import Found
from nearkin.rare.leri import LeriSettings
from nearkin.rare.lookup.neighbours import Neighbours, neighbours_of
from nearkin.rare.lookup.profile import Profile, profiled_sample
from nearkin.rare.null_distribution import NullDistribution
from nearkin.rare.search import FindMethod, Request, search
from nearkin.schema.dataset import Prepared
from nearkin.schema.row_references import rows_meant, seeds_meant

Searchable = tuple[Neighbours, NullDistribution]


@with_shared_parameters
def find(
    X: Any,
    seeds: Any,
    method: FindMethod = "auto",
    *,
    non_members: Any = (),
    top: int | None = None,
    k: int = LeriSettings.k,
    screenings: int = LeriSettings.screenings,
    max_shifts: int = LeriSettings.max_shifts,
    expansion: float = LeriSettings.expansion,
    **options: Unpack[Options],
) -> Found:
    """Find the rows that belong with the seeds.

    The rows around the seeds are joined into nearest-neighbour graphs under several metrics, and
    ranked in each by personalised PageRank. A small model that was fitted on public tables turns
    those ranks into probabilities, and the members are the cut with the best expected F1.

    Parameters
    ----------
    %(X)
    seeds : rows or examples
        Known members: 0-based rows, ids or a mask; or example rows as a dict, a frame, a series or
        an array.
    method : {"auto", "leri"}, default "auto"
        "auto" needs no tuning. "leri" is the published method of that name.
    non_members : rows, optional
        Rows known not to belong. They and their copies are never returned.
    top : int, optional
        Return this many rows, or the seeds if they are more, in place of the group found.
    k : int, default 4
        For "leri", the number of neighbours in the first phase.
    screenings : int, default 2
        For "leri", the screening passes for each list of neighbours.
    max_shifts : int, default 10
        For "leri", how often a query point (a *probe*) may move to the mean of its neighbours.
    expansion : float, default 2.0
        For "leri", the second phase's distance limit over the core's largest spread.
    %(options)

    Returns
    -------
    Found
        The members, a longer ranking with probabilities, and what to expect of the members.

    See Also
    --------
    Index : Prepares a table once for many searches.
    discover : Lists small groups without a seed.
    Review : Finds more of a class from yes and no answers.

    References
    ----------
    R. Andersen, F. Chung and K. Lang, "Using PageRank to locally partition a graph", Internet
    Mathematics 4(1), 2007, pp. 35–64. The graphs and the model here are nearkin's own.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> sorted(nearkin.find(X, [0]).members.tolist())
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    """
    settings = LeriSettings(k, screenings, max_shifts, expansion)
    check_choice("method", method, get_args(FindMethod))
    if method != "leri" and settings != LeriSettings():
        raise InputError("k, screenings, max_shifts and expansion belong to method 'leri'.")
    if top is not None:
        check_count("top", top, 1)
    job = Job.start(X, options, for_search=True)
    known = seeds_meant(seeds, job.data)
    if not len(known.rows) + len(known.examples.values):
        raise InputError("Give at least one seed: a row's position, or an example row.")
    refused = rows_meant(non_members, job.data, "non-member")
    request = Request(job.data, known, refused, method, top, settings)
    with job.workers("Scaling"):
        return search(*prepared_for(X, job), request)


@with_shared_parameters
class Index(Prepared):
    """A table whose rows are encoded, scaled and merged once, for many searches.

    An index is also valid as ``X`` in any call. It keeps a reference to its table, so do not change
    the table while the index is in use. Its own ``random_state`` holds for every search.

    Parameters
    ----------
    %(X, options)

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> index = nearkin.Index(X)
    >>> [len(index.find([seed]).members) for seed in (0, 5)]
    [10, 10]
    """

    def __init__(self, X: Any, **options: Unpack[Options]) -> None:
        job = Job.start(X, options, for_search=True)
        self._threads: dict[str, Any] = {"n_jobs": job.n_jobs, "progress": job.progress}
        with job.workers("Scaling"):
            self.prepared: Searchable = prepared_for(X, job)
        self.data = job.data

    def __len__(self) -> int:
        return self.data.height

    def __repr__(self) -> str:
        return f"Index(rows={len(self)}, columns={len(self.data.columns)})"

    def find(self, seeds: Any, method: FindMethod = "auto", **options: Any) -> Found:
        """Run `nearkin.find` on this table.

        Parameters
        ----------
        seeds, method, **options
            As in `nearkin.find`. ``n_jobs`` and ``progress`` default to those of the index.

        Returns
        -------
        Found
            The rows like the seeds.

        Examples
        --------
        >>> import nearkin
        >>> nearkin.Index([[0.0], [0.1], [0.2], [9.0], [9.1]]).find([3], top=2).members
        array([3, 4])
        """
        return find(self, seeds, method, **(self._threads | options))


def prepared_for(X: Any, job: Job) -> Searchable:
    """Return the job's look-ups and null distribution. An `Index` has them already."""
    if isinstance(X, Index) and X.data is job.data:
        return X.prepared
    data = job.data.searched
    profile = Profile.of([data], profiled_sample(data, job.seed))
    neighbours = neighbours_of(data.partitions, data, profile)
    return neighbours, NullDistribution(data, profile, job.seed)
