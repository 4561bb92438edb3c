"""A table prepared once for many searches."""

from typing import Any

from nearkin.data.features import ColumnRefs, gather
from nearkin.kernels.workers import Workers
from nearkin.rare.found import Found
from nearkin.rare.leri import LeriSettings
from nearkin.rare.local import DistinctRows, LocalNeighbours
from nearkin.rare.profile import Profile, rows_to_sample
from nearkin.rare.search import FindMethod, Request, search


class Index:
    """Encode, scale and merge a table's rows once. An index is also valid as `X` in any call.

    An index may keep a reference to a float64 array: do not change the array while it is in use.

    Args:
        X: A NumPy array, or a pandas, Polars or Arrow table.
        nominal: Columns whose numbers are codes.
        ignore: Columns to leave out.
        n_jobs: Threads; -1 is one per core.
        progress: Show progress on standard error.
        random_state: Seeds the sample of rows from which the scaling is learned.
    """

    def __init__(
        self,
        X: Any,
        *,
        nominal: ColumnRefs = None,
        ignore: ColumnRefs = None,
        n_jobs: int | None = -1,
        progress: bool = False,
        random_state: int = 0,
    ) -> None:
        self.features = features = gather(X, nominal=nominal, ignore=ignore)
        self._n_jobs, self._progress = n_jobs, progress
        values = features.values
        sample = values[rows_to_sample(len(values), values.shape[1], random_state)]
        with Workers(n_jobs, progress) as workers:
            profile = Profile.of(
                len(values), features.columns, features.lows, features.highs, sample
            )
            self._table = DistinctRows(values, profile, workers)

    def __len__(self) -> int:
        return len(self.features.values)

    def __repr__(self) -> str:
        distinct, columns = len(self._table.rows), len(self.features.columns)
        return f"Index(rows={len(self)}, distinct={distinct}, columns={columns})"

    def find(
        self,
        seeds: Any,
        method: FindMethod = "auto",
        *,
        non_members: Any = (),
        top: int | None = None,
        **leri: Any,
    ) -> Found:
        """`nearkin.find` on this table, with the index's `n_jobs` and `progress`."""
        settings = LeriSettings(**leri)
        request = Request.of(self.features, len(self), seeds, method, non_members, top, settings)
        return self.answer(request, self._n_jobs, self._progress)

    def answer(self, request: Request, n_jobs: int | None, progress: bool) -> Found:
        """Search with arguments that are already checked."""
        with Workers(n_jobs, progress) as workers:
            return search(LocalNeighbours(self._table, workers), self.features, request, workers)
