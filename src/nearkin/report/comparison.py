"""One row beside the confirmed rows and the table, column by column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.features import Features
from nearkin.data.metric import Floats, Rows
from nearkin.data.sampling import sample_rows
from nearkin.report.summary import text_of
from nearkin.report.wording import series, value_cell

_SAMPLE_ROWS = 2000


class Line(NamedTuple):
    """One column of the row in question. It is `unlike` if outside what confirmed rows hold."""

    column: str
    value: str
    seed: str
    confirmed: str = ""
    typical: str = ""
    unlike: bool = False


def compare(features: Features, row: int, confirmed: Rows) -> list[Line]:
    """Return a line per column, the telling ones first. The first of `confirmed` is the seed."""
    values = features.values
    known, sample = values[confirmed], values[sample_rows(len(values), _SAMPLE_ROWS)]
    lines = []
    for place in telling_columns(features.columns, known, sample):
        column, value, cells = features.columns[place], values[row, place], known[:, place]
        own, seed, typical = (
            text_of(value_cell(column, cell))
            for cell in (value, cells[0], _typical(column, sample[:, place]))
        )
        unlike = _is_outside(column, value, cells)
        lines.append(Line(str(column.name), own, seed, _extent(column, cells), typical, unlike))
    return lines


def telling_columns(columns: Sequence[Column], confirmed: Floats, sample: Floats) -> list[int]:
    """Return the columns' positions, those first in which `confirmed` is least like `sample`."""
    distances = []
    for place, column in enumerate(columns):
        cells = np.concatenate([confirmed[:, place], sample[:, place]])
        distinct, codes = np.unique(cells, return_inverse=True)
        inside, overall = (
            np.bincount(part, minlength=len(distinct)) / len(part)
            for part in np.split(codes, [len(confirmed)])
        )
        excess = inside - overall
        # The Cramér–von Mises distance, and for levels one that is the same on a rare flag.
        if column.kind == "nominal":
            distances.append(excess @ excess / 8)
        else:
            distances.append(overall @ (excess.cumsum() - excess / 2) ** 2)
    return sorted(range(len(columns)), key=lambda place: -distances[place])


def _extent(column: Column, cells: Floats) -> str:
    distinct, counts = np.unique(cells, return_counts=True)
    if column.kind == "nominal":
        return series([column.show(v) for v in distinct[np.argsort(-counts, kind="stable")]], 3)
    present = distinct[~np.isnan(distinct)]
    ends = " to ".join(dict.fromkeys(map(column.show, [*present[:1], *present[-1:]])))
    return " or ".join(filter(None, [ends, "missing" * (len(present) < len(distinct))]))


def _typical(column: Column, cells: Floats) -> float:
    present = np.sort(cells[~np.isnan(cells)])
    if 2 * len(present) < len(cells):
        return np.nan
    if column.kind == "nominal":
        return float(np.bincount(present.astype(np.int64)).argmax())
    return float(present[len(present) // 2])


def _is_outside(column: Column, value: float, known: Floats) -> bool:
    if np.isnan(value):
        return not np.isnan(known).any()
    if column.kind == "nominal":
        return value not in known
    return not ((known <= value).any() and (known >= value).any())
