"""A few short runs of rows from all over a table: enough to tell messages, clocks and ids."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from nearkin.arrays import Rows
from nearkin.errors import InputError
from nearkin.sampling import places_of
from nearkin.schema.columns import Name
from nearkin.schema.conversion import numbers_of, strings_of, unit_of
from nearkin.schema.partitions import Partitions
from nearkin.schema.raw_table import RawTable

_RUNS, _RUN_ROWS = 200, 10
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")

CellKind = Literal["number", "date", "time", "duration", "string"]


class ColumnSample(NamedTuple):
    """Some of a column's present cells, in the table's order, and the words of its name."""

    name: Name
    kind: CellKind
    cells: np.ndarray
    words: list[str]
    is_partial: bool  # whether the table has further rows

    @property
    def never_repeats(self) -> bool:
        """Whether these are strings that all differ, and as many as a sample can hold."""
        return self.kind == "string" and len(set(self.cells)) == _RUNS * _RUN_ROWS


def sample_columns(table: Partitions, names: Sequence[Name]) -> list[ColumnSample]:
    """The same rows, however the table is partitioned. Empty columns are left out."""
    if not names:
        return []
    runner = table.runner
    sizes = np.array(runner.gather(table.read(attrgetter("height"), ())))
    starts = np.linspace(0, max(0, sizes.sum() - _RUN_ROWS), _RUNS).astype(np.int64)
    rows = np.unique(starts[:, None] + np.arange(min(_RUN_ROWS, sizes.sum())))

    def sampled(cells: RawTable, places: Rows) -> list[tuple[CellKind, np.ndarray]]:
        return [_sampled(cells, name, places) for name in names]

    parts = runner.gather(table.read(sampled, names, places_of(rows, sizes)))
    samples, is_partial = [], len(rows) < sizes.sum()
    for name, *seen in zip(names, *parts, strict=True):
        seen = [(kind, cells) for kind, cells in seen if len(cells)]
        if len({kind for kind, _ in seen}) == 1:
            cells = np.concatenate([some for _, some in seen])
            samples.append(ColumnSample(name, seen[0][0], cells, words_of(name), is_partial))
    return samples


def words_of(name: Name) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(str(name))]


def _sampled(cells: RawTable, name: Name, places: Rows) -> tuple[CellKind, np.ndarray]:
    try:
        numbers = numbers_of(cells, name)
    except InputError:  # Lists, say. The full pass refuses them, if the job would use them.
        return "string", np.empty(0)
    if numbers:
        values = numbers[1][places]
        kind: CellKind = "date" if numbers[0] == "date" else "number"
        return unit_of(cells, name) or kind, values[np.isfinite(values)]
    strings = strings_of(cells, name, places)
    return "string", np.array([cell for cell in strings if cell is not None], object)
