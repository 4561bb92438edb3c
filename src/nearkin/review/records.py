"""Rows as a review keeps them. The trees see a log template, but an answer is about the text."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.models.rare_class.text_features import with_punctuation
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Column, text_places
from nearkin.schema.dataset import Dataset
from nearkin.schema.encoders import Texts, text_hashes, with_templates
from nearkin.schema.features import Features

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 200_000, 200, 2000


class Records(NamedTuple):
    """`values` are rows × extended columns. By a text column's place, `texts` has its cells.

    That column's values mean nothing, since a saved review has no list of log templates.
    """

    values: Floats
    texts: Texts

    @classmethod
    def of(cls, data: Dataset, rows: Any = None) -> Self:
        """Some `rows`, or else all, whose values are then the table's own and no copy."""
        places = np.arange(data.height) if rows is None else np.asarray(rows, np.int64)
        texts = {p: data.strings(data.names[p], places) for p in text_places(data.columns)}
        values = data.extended.features.values
        return cls(values if rows is None else values[places], texts)

    @classmethod
    def joined(cls, some: Sequence[Self]) -> Self:
        texts = {p: [cell for each in some for cell in each.texts[p]] for p in some[0].texts}
        return cls(np.concatenate([each.values for each in some]), texts)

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
        return cls(values, texts)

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

    def at(self, places: Sequence[int]) -> "Records":
        texts = {place: [cells[n] for n in places] for place, cells in self.texts.items()}
        return Records(self.values[list(places)], texts)

    def inputs(self, columns: Sequence[Column]) -> Features:
        """Return the rows as the model reads them. Each text column gets their categories."""
        values, known = self.values.copy() if self.texts else self.values, list(columns)
        for place, strings in self.texts.items():
            known[place], values[:, place] = with_templates(known[place], strings)
        return with_punctuation(Features(values, tuple(known)), self.texts)

    def keys(self) -> Floats:
        """Values that are equal for identical rows alone: a hash stands for each text."""
        keys = self.values.copy() if self.texts else self.values
        for place, strings in self.texts.items():
            keys[:, place] = text_hashes(strings)
        return keys


def background_rows(data: Dataset, random_state: int) -> Rows:
    """The random rows that stand for the table."""
    size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_SAMPLED, _MOST_SAMPLED)
    return sample_rows(data.height, size, random_state)
