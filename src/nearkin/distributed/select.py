"""`select` on a cluster, which only has to draw the sample."""

from functools import partial
from typing import Any

import numpy as np

from nearkin.data.features import ColumnRefs, Features
from nearkin.data.labels import Labels
from nearkin.data.metric import Codes, Rows
from nearkin.data.scaling import Scale
from nearkin.distributed.cluster import Cluster
from nearkin.distributed.problem import labelled_table
from nearkin.distributed.table import Block
from nearkin.selection.check import Holdout, check_on
from nearkin.selection.sample import Sample, draw, rows_at, sample_notices
from nearkin.selection.select import Selection, select_on


def select(
    n_columns: int | None, keep: ColumnRefs, scale: Scale, n_jobs: int, progress: bool, **table: Any
) -> Selection:
    """`nearkin.select` for a Dask table. The result's evidence is the sample."""
    cluster = Cluster(n_jobs, progress)
    with cluster.working() as workers:
        sample = sample_by_class(cluster, **table)
        workers.begin("Choosing columns")
        return select_on(sample, n_columns, keep, scale, workers)


def check_selection(
    n_columns: int | None, keep: ColumnRefs, scale: Scale, n_jobs: int, progress: bool, **table: Any
) -> Holdout:
    """`nearkin.check_selection` for a Dask table."""
    cluster = Cluster(n_jobs, progress)
    with cluster.working() as workers:
        sample = sample_by_class(cluster, **table)
        workers.begin("Checking on unseen rows")
        return check_on(sample, n_columns, keep, scale, workers, table["random_state"])


def sample_by_class(
    cluster: Cluster, X: Any, y: Any, nominal: ColumnRefs, ignore: ColumnRefs, random_state: int
) -> Sample:
    table = labelled_table(cluster, X, y, nominal, ignore)
    cluster.workers.begin("Drawing a sample")
    counts = np.array(
        cluster.gather(cluster.map(partial(_count, len(table.classes)), table.codes()))
    )
    totals, parts = counts.sum(axis=0), np.flatnonzero(table.labelled)
    places, before = draw(totals, len(table.columns), random_state), counts.cumsum(axis=0) - counts
    blocks = table.map(partial(_drawn, places), table.whole(parts), before[parts])
    _, values, codes = Block.joined(cluster.gather(blocks))
    notices = table.notices + sample_notices(totals, places)
    features = Features(np.ascontiguousarray(values), table.columns, notices)
    return Sample(features, Labels(codes, table.classes), int(totals.sum()))


def _count(classes: int, codes: Codes) -> Rows:
    return np.bincount(codes + 1, minlength=classes + 1)[1:]


def _drawn(places: dict[int, Rows], block: Block, before: Rows) -> Block:
    return block.at(rows_at(block.codes, places, before))
