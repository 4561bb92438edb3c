"""A Dask frame's own rows by position, as Polars frames, for showing and writing results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from dask.delayed import delayed

from nearkin.data.metric import Mask, Rows
from nearkin.distributed.cluster import Cluster
from nearkin.distributed.reading import partitions_of
from nearkin.distributed.table import places_of


@dataclass(frozen=True, eq=False)
class Partitions:
    """Nothing is kept: every test reads the partitions that it needs again."""

    cluster: Cluster
    parts: list[Any]
    sizes: Rows

    @classmethod
    def of(cls, cluster: Cluster, frame: Any) -> "Partitions":
        counting = [delayed(len)(part) for part in partitions_of(frame[list(frame.columns[:1])])]
        sizes = np.array(cluster.gather(cluster.client.compute(counting)), np.int64)
        return cls(cluster, partitions_of(frame), sizes)

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    def take(self, rows: Rows | Sequence[int]) -> pl.DataFrame:
        """One or more rows, in the order given."""
        rising, order = np.unique(rows, return_inverse=True)
        places = enumerate(places_of(rising, self.sizes))
        tasks = [self._start(part, partial(_at, some)) for part, some in places if len(some)]
        taken: pl.DataFrame = pl.concat(self.cluster.gather(tasks), how="vertical_relaxed")
        return taken[order]

    def search(self, test: Callable[[pl.DataFrame], Mask], most: int) -> tuple[int, Rows]:
        """How many rows pass a test, and about `most` of them, spread over the table."""
        task = partial(_passing, test, -(-most // len(self.parts)))
        counts, places = zip(
            *self.cluster.gather([self._start(part, task) for part in range(len(self.parts))]),
            strict=True,
        )
        starts = np.cumsum(self.sizes) - self.sizes
        return sum(counts), np.concatenate([a + b for a, b in zip(starts, places, strict=True)])

    def stream(self, pick: Callable[[pl.DataFrame], pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """What `pick` makes of each partition, one at a time."""
        for part in range(len(self.parts)):
            yield self._start(part, pick).result()

    def flagged(self, flags: Any) -> Iterator[tuple[Rows, pl.DataFrame]]:
        """The rows that a Dask array flags, with their positions, a partition at a time."""
        for part, stop in enumerate(np.cumsum(self.sizes).tolist()):
            start = stop - int(self.sizes[part])
            places = np.flatnonzero(flags[start:stop].compute())
            yield start + places, self._start(part, partial(_at, places)).result()

    def _start(self, part: int, task: Callable[[pl.DataFrame], Any]) -> Any:
        return self.cluster.client.compute(delayed(partial(_on_polars, task))(self.parts[part]))


def _on_polars(task: Callable[[pl.DataFrame], Any], part: Any) -> Any:
    return task(pl.from_pandas(part))


def _at(places: Rows, frame: pl.DataFrame) -> pl.DataFrame:
    return frame[places]


def _passing(
    test: Callable[[pl.DataFrame], Mask], most: int, frame: pl.DataFrame
) -> tuple[int, Rows]:
    places = np.flatnonzero(test(frame)) if len(frame) else np.empty(0, np.int64)
    return len(places), places[:: max(1, -(-len(places) // most))]
