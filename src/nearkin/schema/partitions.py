"""Where a table's cells are, and where tasks on them run.

A `Dataset` is built and questioned through these two classes alone. They serve a table in memory,
which is one partition; `nearkin.distributed` overrides them for many partitions on a cluster.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from nearkin.arrays import Rows
from nearkin.schema.columns import Name
from nearkin.schema.conversion import count_distinct
from nearkin.schema.raw_table import RawTable

Future: TypeAlias = Any  # a task's result, wherever it is kept: in memory, the result itself
Task = Callable[..., Any]
Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


def joined(parts: Sequence[Arrays]) -> Arrays:
    """Tuples of arrays with an entry for each row, as one such tuple."""
    if len(parts) == 1:
        return parts[0]
    make: Any = getattr(parts[0], "_make", tuple)
    return cast(Arrays, make(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


class Runner:
    def map(self, task: Task, *each: Iterable[Any], **shared: Future) -> list[Future]:
        """Start `task(*items, **shared)` for the items of `each`, which may be futures."""
        return [task(*items, **shared) for items in zip(*each, strict=True)]

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        return list(futures)

    def results(self, task: Task, *each: Iterable[Any]) -> list[Any]:
        return self.gather(self.map(task, *each))

    def reduce(self, merge: Task, futures: list[Future], size: int) -> list[Any]:
        """Gather results of about `size` bytes, merging runs of them until they fit together."""
        return futures

    def array(self, chunks: list[Future], sizes: Rows, dtype: type) -> Any:
        """One array of `chunks`, which stay where they are."""
        return chunks[0]


class Partitions:
    """A table's cells as they came, in runs of rows. `head` has its names and declarations."""

    in_memory, most_categories = True, float("inf")

    def __init__(self, head: RawTable) -> None:
        self.head, self.runner = head, Runner()
        self._counts: dict[Name, tuple[int, int]] = {}

    def including(self, references: Iterable[Any]) -> "Partitions":
        """The table with the further columns that are named, singly or in lists."""
        lists = ([each] if isinstance(each, str) else each for each in references)
        names = (name for each in lists if np.iterable(each) for name in each)
        return Partitions(self.head.including(names)) if self.head.is_selection else self

    def read(self, task: Task, names: Sequence[Name], *each: Any, only: Any = None) -> list[Future]:
        """Start `task(cells, *items)` on all partitions, or `only` some, with these columns."""
        return self.runner.map(task, [self.head], *each)

    def split(self, y: Any) -> list[Any]:
        """One value for each row, cut like the table."""
        return [y]

    def count_distinct(self, name: Name) -> tuple[int, int]:
        """A column's different cells, and all its cells, missing values aside."""
        if name not in self._counts:
            self._counts[name] = count_distinct(self.head, name)
        return self._counts[name]
