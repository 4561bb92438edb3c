"""Rows as a review keeps them. The trees see a log template, but an answer is about the text."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.schema.columns import Column, text_places
from nearkin.schema.dataset import Dataset
from nearkin.schema.encoders import with_templates
from nearkin.schema.features import Features

Strings = Sequence[str | None]


class Records(NamedTuple):
    """`values` are rows × extended columns. By a text column's place, `texts` has its cells.

    That column's values mean nothing, since a saved review has no list of log templates.
    """

    values: Floats
    texts: dict[int, Strings]

    @classmethod
    def of(cls, data: Dataset, rows: Any) -> Self:
        places: Rows = np.asarray(rows, np.int64)
        texts = {p: data.strings(data.names[p], places) for p in text_places(data.columns)}
        return cls(data.extended.features.values[places], dict(texts))

    @classmethod
    def joined(cls, some: Sequence[Self]) -> Self:
        texts = {p: [cell for each in some for cell in each.texts[p]] for p in some[0].texts}
        return cls(np.concatenate([each.values for each in some]), dict(texts))

    @classmethod
    def parse(cls, rows: Any, columns: Sequence[Column]) -> Self:
        """From what `cells` gave."""
        if any(not isinstance(row, list) or len(row) != len(columns) for row in rows):
            raise ValueError(f"a row does not hold {len(columns)} values")
        texts = {place: [row[place] for row in rows] for place in text_places(columns)}
        if not all(isinstance(cell, str | None) for some in texts.values() for cell in some):
            raise ValueError("a text is no string")
        if texts:
            rows = [[None if p in texts else cell for p, cell in enumerate(row)] for row in rows]
        values = np.array(rows, np.float64).reshape(len(rows), len(columns))
        if np.isinf(values).any():
            raise ValueError("a value is infinite")
        return cls(values, dict(texts))

    def cells(self) -> list[list[Any]]:
        """The rows for JSON."""
        rows: list[list[Any]] = [
            [None if v != v else int(v) if v.is_integer() and abs(v) < 1e15 else v for v in row]
            for row in self.values.tolist()
        ]
        for place, strings in self.texts.items():
            for row, cell in zip(rows, strings, strict=True):
                row[place] = cell
        return rows

    def features(self, columns: Sequence[Column]) -> Features:
        """Return the rows under `columns`, whose categories gain these texts' log templates."""
        values, known = self.values.copy() if self.texts else self.values, list(columns)
        for place, strings in self.texts.items():
            known[place], values[:, place] = with_templates(known[place], strings)
        return Features(values, tuple(known))

    def keys(self) -> Floats:
        """Values that are equal for identical rows alone: a hash stands for each text."""
        keys = self.values.copy() if self.texts else self.values
        for place, strings in self.texts.items():
            keys[:, place] = [np.nan if cell is None else _hash(cell) for cell in strings]
        return keys


def keys_of(data: Dataset) -> Floats:
    """`Records.keys` for every row of a table."""
    if not text_places(data.columns):
        return data.extended.features.values
    return Records.of(data, np.arange(data.height)).keys()


def _hash(text: str) -> int:
    """As many bits as a float holds, and the same in any process."""
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=7).digest()) >> 3
