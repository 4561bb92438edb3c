"""Samples of a large table that keep its rare kinds of row: stratified, with equal allocation.

Rows are stratified in several ways: by their nearest centre with their distance from it, by the
category in each nominal or text column, and not at all. In each way a stratum may give the same
number of rows, and a row gets the best of its chances. Those depend only on its values, so a sample
is the same however the table is partitioned, and favours neither of two tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.duplicates import row_hashes
from nearkin.neighbors.metric import category_indices
from nearkin.rare.discovery.space import Space, scanned
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.partitions import Future

_CENTRES, _BANDS = 64, 12
_NEAREST_BAND, _BANDS_PER_DOUBLING = 0.25, 2.5  # in typical distances
_SAMPLE_CELLS = 4_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED, _MOST_STRATIFIED = 2_000, 100_000, 10_000


@dataclass(frozen=True, eq=False)
class Strata:
    """A table's strata around centres that lie far apart among the rows of a `sample`."""

    data: Dataset
    space: Space
    sample: Floats
    seed: int

    def rows(self) -> RowBatch:
        """Return all rows or, of a large table, a random sample joined with a stratified one."""
        size = rows_within(_SAMPLE_CELLS, len(self.data.columns), _FEWEST_SAMPLED, _MOST_SAMPLED)
        rows = sample_rows(self.data.height, size, self.seed)
        if self.data.height > size:
            rows = np.union1d(rows, stratified_rows([self], [1.0])[0])
        return self.data.take(rows)

    @cached_property
    def _cells(self) -> list[Future]:
        some = self.space.points(self.sample[sample_rows(len(self.sample), _FEWEST_SAMPLED)])
        centres = self.space.far_apart(some, _CENTRES)
        return scanned(self.data, partial(_cells_of, self.space, centres), "Looking for odd rows")

    @cached_property
    def sizes(self) -> list[Rows]:
        """The number of rows in each stratum, for each way of stratifying."""
        runner = self.data.partitions.runner
        counts = runner.map(partial(np.bincount, minlength=_CENTRES * _BANDS), self._cells)
        of_categories = map(self.data.category_counts, self._categorical)
        return [np.sum(runner.gather(counts), axis=0), *of_categories]

    @property
    def _categorical(self) -> list[int]:
        return [place for place, column in enumerate(self.data.columns) if column.is_categorical]

    def draw(self, chances: list[Floats]) -> Rows:
        """Return a Poisson sample, from each stratum's inclusion probability."""
        task = partial(_drawn, self._categorical, chances, self.seed)
        drawn = self.data.map(task, self.data.pieces, self._cells)
        return np.concatenate(self.data.partitions.runner.gather(drawn))


def stratified_rows(tables: Sequence[Strata], shares: Sequence[float]) -> list[Rows]:
    """Sample tables at the same rate in each stratum, after thinning each to its share."""
    pairs, width = list(zip(tables, shares, strict=True)), len(tables[0].data.columns)
    size = rows_within(_SAMPLE_CELLS, width, _FEWEST_SAMPLED, _MOST_STRATIFIED)
    if sum(share * each.data.height for each, share in pairs) <= size:
        return [sample_rows(t.data.height, round(s * t.data.height), t.seed) for t, s in pairs]
    ways = zip(*(each.sizes for each in tables), strict=True)
    cells, *categories = (np.dot(shares, way) for way in ways)
    chances = [np.maximum(_chances(cells, size / 2), size / 2 / cells.sum())]
    chances += [_chances(sizes, size / 4 / len(categories)) for sizes in categories]
    return [each.draw([share * way for way in chances]) for each, share in pairs]


def _chances(sizes: Floats, total: float) -> Floats:
    """The chances at which each stratum gives the same number of rows, and `total` in all."""
    quotas = np.sort(np.append(0, sizes))
    totals = np.cumsum(quotas) + quotas * np.arange(len(quotas))[::-1]
    quota = np.interp(total, totals, quotas)
    chances: Floats = np.minimum(1, quota / sizes.clip(min=1e-9))
    return chances


def _cells_of(space: Space, centres: Floats, batch: RowBatch) -> Rows:
    nearest, lengths = space.nearest_of(space.points(batch.values), centres)
    bands = _BANDS_PER_DOUBLING * np.log2(lengths / space.typical / _NEAREST_BAND + 1e-9)
    cells: Rows = _BANDS * nearest + (bands + 1).clip(0, _BANDS - 1).astype(int)
    return cells


def _drawn(
    categorical: list[int], chances: list[Floats], seed: int, batch: RowBatch, cells: Rows
) -> Rows:
    best = chances[0][cells]
    for place, own in zip(categorical, chances[1:], strict=True):
        best = np.maximum(best, own[category_indices(batch.values[:, place])])
    lots = row_hashes(np.column_stack([batch.rows, np.full(len(cells), float(seed))])) / 2**63
    return batch.rows[lots < best]
