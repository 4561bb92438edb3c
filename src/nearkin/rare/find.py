"""From one row of a rare class to the others."""

from typing import Any

from nearkin.data.features import ColumnRefs, gather
from nearkin.rare.found import Found
from nearkin.rare.index import Index
from nearkin.rare.leri import LeriSettings
from nearkin.rare.search import FindMethod, Request


def find(
    X: Any,
    seeds: Any,
    method: FindMethod = "auto",
    *,
    non_members: Any = (),
    top: int | None = None,
    nominal: ColumnRefs = None,
    ignore: ColumnRefs = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: int = 0,
    k: int = LeriSettings.k,
    screenings: int = LeriSettings.screenings,
    max_shifts: int = LeriSettings.max_shifts,
    expansion: float = LeriSettings.expansion,
) -> Found:
    """Find the rows that belong with the seeds.

    Args:
        X: A NumPy array, a pandas, Polars or Arrow table, or an `Index`.
        seeds: Known members: 0-based rows, or example rows as a dict, a frame or a 2-D array.
        method: "auto", which needs no tuning, or the published "leri".
        non_members: Rows known not to belong. They and their copies are never returned.
        top: Return this many rows, or the seeds if they are more, in place of the group found.
        nominal: Columns whose numbers are codes.
        ignore: Columns to leave out, such as a label.
        n_jobs: Threads; -1 is one per core.
        progress: Show progress on standard error.
        random_state: Seeds the sample from which the scaling is learned. An `Index` has its own.
        k: For "leri", the neighbours of a probe in the first phase.
        screenings: For "leri", the screening passes per neighbour list.
        max_shifts: For "leri", how often a probe may move.
        expansion: For "leri", the second phase's distance limit over the core's largest spread.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> X = np.vstack([rng.normal(6, 0.5, (20, 3)), rng.normal(0, 1, (2000, 3))])
        >>> sorted(find(X, [0]).members) == list(range(20))
        True
    """
    features = gather(X, nominal=nominal, ignore=ignore)
    settings = LeriSettings(k, screenings, max_shifts, expansion)
    request = Request.of(features, len(features.values), seeds, method, non_members, top, settings)
    if not isinstance(X, Index):
        X = Index(features, n_jobs=n_jobs, progress=progress, random_state=random_state)
    found: Found = X.answer(request, n_jobs, progress)
    return found
