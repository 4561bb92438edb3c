"""The user's cluster, and how much one task on it may hold.

Every task is a pure function of its inputs, and nothing is scattered. So Dask can spill any result,
and recompute it when a worker dies.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count, cycle, product
from operator import getitem
from typing import Any

import dask
import dask.array as da
from dask.utils import parse_bytes
from distributed import as_completed, get_client

from nearkin.arrays import Rows, slices
from nearkin.errors import InputError
from nearkin.neighbors import workers
from nearkin.schema.dataset import Dataset, Piece
from nearkin.schema.partitions import Future, Runner, Task

_IDLE_WORKER_BYTES = 400_000_000  # Python, pandas, Numba and the kernels
_SHARDS_PER_THREAD = 20  # a task holds a shard, its halo and a tree, beside Dask's own buffers
_SMALLEST_SHARD, _LARGEST_SHARD = 2**22, 2**28
_LOCAL_BYTES = 2**28  # a reduct moves to the client once its undecided rows fit in this
_BYTES_BESIDE_VALUES = 16  # a row's position, class and flags


class Cluster(Runner):
    """A `Runner` on the current Dask client."""

    def __init__(self) -> None:
        try:
            self.client = get_client()
        except ValueError:
            raise InputError(
                "A Dask table needs a cluster. Connect with dask.distributed.Client(ADDRESS), or "
                "pass X.compute() if the table fits in memory."
            ) from None
        running = self.client.scheduler_info()["workers"].values()
        owners = [[at] for at, threads in self.client.nthreads().items() for _ in range(threads)]
        self.threads, self._turns = max(1, len(owners)), cycle(owners or [[]])
        fitting = [
            (each["memory_limit"] - _IDLE_WORKER_BYTES) // each["nthreads"] // _SHARDS_PER_THREAD
            for each in running
            if each["memory_limit"]
        ]
        largest = max(_SMALLEST_SHARD, min([_LARGEST_SHARD, *fitting]))
        self.shard_bytes = parse_bytes(dask.config.get("nearkin.cell-bytes", largest))
        self.local_bytes = parse_bytes(dask.config.get("nearkin.local-bytes", _LOCAL_BYTES))
        self._priorities = count()

    def rows_per_shard(self, width: int) -> int:
        return max(2, self.shard_bytes // row_bytes(width))

    def pieces(self, data: Dataset) -> list[Piece]:
        """Cut the table's partitions into ranges of rows that are no larger than a shard."""
        step = self.rows_per_shard(len(data.columns))
        return [
            (part, size * piece // pieces, size * (piece + 1) // pieces)
            for part, size in enumerate(data.sizes.tolist())
            for pieces in [-(-size // step)]
            for piece in range(pieces)
        ]

    def array(self, chunks: list[Future], sizes: Rows, dtype: type) -> Any:
        sized = zip(chunks, sizes.tolist(), strict=True)
        return da.concatenate([da.from_delayed(chunk, (size,), dtype) for chunk, size in sized])

    def share(self, value: object) -> Future:
        """Broadcast a value for many tasks, so that it is sent to each worker once."""
        return self.client.submit(lambda: value, pure=False)

    def map(self, task: Task, *each: Iterable[Any], **shared: Future) -> list[Future]:
        # Later tasks go first, so that a result is used and freed before the next one is made.
        lists, priority = map(list, each), next(self._priorities)
        return list(self.client.map(task, *lists, pure=False, priority=priority, **shared))

    def spread(self, task: Task, items: Iterable[Any]) -> list[Future]:
        """Like `map`, but on the threads in turn. Dask may put all the tasks on one worker."""
        priority, submit = next(self._priorities), partial(self.client.submit, pure=False)
        return [
            submit(task, item, priority=priority, workers=owner, allow_other_workers=True)
            for item, owner in zip(items, self._turns, strict=False)
        ]

    def split(self, wholes: list[Future], length: int) -> list[list[Future]]:
        """Split futures of sequences into futures of the first items, of the second, and so on."""
        items = self.map(getitem, *zip(*product(wholes, range(length)), strict=True))
        return [items[at::length] for at in range(length)]

    def wait(self, futures: Sequence[Future]) -> None:
        """Wait for the futures, showing progress."""
        for done, future in enumerate(as_completed(futures), 1):
            if future.status == "error":
                future.result()  # raises, without waiting for the others
            workers.show("", done, len(futures))

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self.wait(futures)
        return list(self.client.gather(futures))

    def reduce(self, merge: Task, futures: list[Future], size: int, **shared: Future) -> list[Any]:
        """Gather results of about `size` bytes, by a tree reduction until they fit in a shard."""
        together = max(2, self.shard_bytes // max(int(size), 1))
        while len(futures) > together:
            groups = [futures[part] for part in slices(len(futures), together)]
            futures = self.map(merge, groups, **shared)
        return self.gather(futures)


def row_bytes(width: int) -> int:
    return 8 * width + _BYTES_BESIDE_VALUES
