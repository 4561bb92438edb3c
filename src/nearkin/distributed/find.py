"""`find` on a cluster."""

from dataclasses import dataclass, fields
from typing import Any

from nearkin.data.features import ColumnRefs
from nearkin.distributed.cluster import Cluster
from nearkin.distributed.neighbours import SpreadNeighbours
from nearkin.distributed.table import SpreadTable
from nearkin.rare.found import Found
from nearkin.rare.leri import LeriSettings
from nearkin.rare.profile import Profile, rows_to_sample
from nearkin.rare.search import FindMethod, Request, search


@dataclass(frozen=True, eq=False, repr=False)
class ClusterFound(Found):
    """A `Found` whose `features` have the columns but not the rows, so it has no notebook view."""

    def _repr_html_(self) -> None:
        return None


def find(
    X: Any,
    seeds: Any,
    method: FindMethod,
    non_members: Any,
    top: int | None,
    nominal: ColumnRefs,
    ignore: ColumnRefs,
    n_jobs: int,
    progress: bool,
    random_state: int,
    **leri: Any,
) -> ClusterFound:
    """`nearkin.find` for a Dask table."""
    settings, cluster = LeriSettings(**leri), Cluster(n_jobs, progress)
    with cluster.working() as workers:
        table = SpreadTable.of(cluster, X, None, nominal, ignore)
        rows = int(table.sizes.sum())
        workers.begin("Scaling")
        outline, some = table.outline(rows_to_sample(rows, len(table.columns), random_state))
        request = Request.of(outline, rows, seeds, method, non_members, top, settings)
        profile = Profile.of(rows, table.columns, outline.lows, outline.highs, some.values)
        source = SpreadNeighbours(table, profile, trees=method == "leri")
        del table  # the source holds the rows now
        found = search(source, outline, request, workers)
    return ClusterFound(**{field.name: getattr(found, field.name) for field in fields(found)})
