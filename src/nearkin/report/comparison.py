"""Comparing one row with the confirmed rows and with the table, column by column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows, commonest
from nearkin.io.names import column_title
from nearkin.report.highlighting import LONG_CELL, highlight_pair
from nearkin.report.rows import as_typed
from nearkin.report.summary import Highlighted
from nearkin.report.wording import clipped, word_list
from nearkin.sampling import sample_rows
from nearkin.schema.columns import Column
from nearkin.schema.dataset import Dataset
from nearkin.schema.entities.entity import indices_of
from nearkin.schema.text.templates import discriminative_words

SAMPLE_ROWS = 2000  # So many rows stand for the table when distributions are compared.
_LONGEST_TYPICAL, _WORDS_LISTED = 200, 4


class Comparison(NamedTuple):
    """One column of the row that a review asks about.

    Attributes
    ----------
    column : str
    value, seed : Highlighted
        The row's cell and the seed's.
    confirmed : str
        The range, the categories or the discriminative words of the confirmed rows.
    typical : str
        The table's median or commonest category.
    is_outside : bool
        Whether the value is outside the confirmed rows' range or categories.
    """

    column: str
    value: Highlighted
    seed: Highlighted
    confirmed: str = ""
    typical: str = ""
    is_outside: bool = False

    @property
    def is_long(self) -> bool:
        """Whether its cells need more room than a table's column has."""
        return max(len(self.value.text), len(self.seed.text)) > LONG_CELL


def compare(data: Dataset, row: int, seed_row: int, confirmed: Rows) -> list[Comparison]:
    """Compare `row` in each column, the most discriminative first."""
    values, pair = data.features.values, np.array([row, seed_row])
    members, sample = values[confirmed], values[sample_rows(len(values), SAMPLE_ROWS)]
    lines = []
    for position in discriminative_columns(data.columns, members, sample):
        column, known, overall = data.columns[position], members[:, position], sample[:, position]
        present = known[~np.isnan(known)]
        ends = [present.min(), present.max()] if len(present) else []
        # The values are formatted together, so that they get enough digits to be told apart.
        texts = column.show_apart([*values[pair, position], _typical(column, overall), *ends])
        if column.kind == "text":
            words = discriminative_words(column.templates(known), column.templates(overall))
            value, seed = highlight_pair(as_typed(data, column.name, pair), words)
            listed = words if len(words) <= _WORDS_LISTED else [*words[:_WORDS_LISTED], "…"]
            extent = ", ".join(listed)
        else:
            value, seed = highlight_pair(_with_usual(data, column, pair) or texts[:2])
            extent = _extent(column, known, texts[3:])
        typical = clipped(texts[2], _LONGEST_TYPICAL)
        is_outside = _is_outside(column, values[row, position], known)
        lines.append(Comparison(str(column.name), value, seed, extent, typical, is_outside))
    return lines


def _with_usual(data: Dataset, column: Column, rows: Rows) -> list[str]:
    """For a comparison with an entity's usual value, each row's cell with both its terms."""

    def read(source: Column) -> Floats:
        cells: Floats = data.features.values[rows, data.names.index(source.name)]
        return cells

    for entity in data.schema.entities:
        for usual in entity.usuals:
            if usual.column(column_title(entity.key.name)).name == column.name:
                usuals = [float(f"{u:.4g}") for u in usual.usual(indices_of(read(entity.key)))]
                terms = read(column).tolist(), usual.own(read).tolist(), usuals
                shown = ([column.show(value, 3) for value in each] for each in terms)
                return [f"{a} ({own}; usually {b})" for a, own, b in zip(*shown, strict=True)]
    return []


def not_compared(data: Dataset, row: int, seed: int) -> list[Comparison]:
    """Return the cells of `row` and `seed` in the columns that the model ignores, but the id."""
    lines = []
    for name in data.with_roles("clock", "group", "key"):
        if name != data.id:
            own, other = highlight_pair(as_typed(data, name, np.array([row, seed])))
            lines.append(Comparison(str(name), own, other))
    return lines


def discriminative_columns(columns: Sequence[Column], members: Floats, sample: Floats) -> list[int]:
    """Return the columns' positions, by falling distance between `members` and `sample`.

    The distance is that of Cramér and von Mises. For categories it is the sum of the squared
    differences in their shares, divided by 8 so that both distances agree on a rare flag.
    """
    distances = []
    for column, inside, outside in zip(columns, members.T, sample.T, strict=True):
        distinct, codes = np.unique(np.append(inside, outside), return_inverse=True)
        parts = np.split(codes, [len(inside)])
        own, overall = (np.bincount(part, minlength=len(distinct)) / len(part) for part in parts)
        excess = own - overall
        if column.is_categorical:
            distances.append(excess @ excess / 8)
        else:
            distances.append(overall @ (excess.cumsum() - excess / 2) ** 2)
    return sorted(range(len(columns)), key=lambda position: -distances[position])


def _extent(column: Column, cells: Floats, ends: list[str]) -> str:
    """Describe `cells` by their commonest categories, or by the `ends` of their range."""
    if column.is_categorical:
        return word_list(list(map(column.show, commonest(cells))), 3)
    span = " to ".join(dict.fromkeys(ends))
    if np.isnan(cells).any():
        return f"{span} or missing" if span else "missing"
    return span


def _typical(column: Column, cells: Floats) -> float:
    """Return the median or the mode, or NaN if most values are missing."""
    present = np.sort(cells[~np.isnan(cells)])
    if 2 * len(present) < len(cells):
        return np.nan
    return float(commonest(present)[0] if column.is_categorical else present[len(present) // 2])


def _is_outside(column: Column, value: float, known: Floats) -> bool:
    if np.isnan(value):
        return not np.isnan(known).any()
    if column.is_categorical:
        return value not in known
    return not ((known <= value).any() and (known >= value).any())
