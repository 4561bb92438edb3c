"""Which columns may tell the members apart now, but not in later rows."""

import re
from collections.abc import Sequence

import numpy as np

from nearkin.arrays import Floats
from nearkin.schema.columns import Column
from nearkin.schema.text.templates import CALENDAR_WORDS

_ID_OR_DATE = re.compile(rf"(?is)(\D*+\d){{4}}.*|{CALENDAR_WORDS}")
_FEWEST_MEMBERS, _FEWEST_ROWS = 4, 20
_LEAST_OVERLAP = 0.1


def transient_columns(columns: Sequence[Column], members: Floats, sample: Floats) -> list[int]:
    """Return the places of the columns to do without, if the others fit as well.

    The `members` and the `sample` are in the table's order, which stands for time. A column is
    transient if the members' categories are mostly ids, addresses or dates, if the later members
    mostly have other categories than the earlier ones, or if it is a number that only grows.
    """

    def is_transient(place: int, column: Column) -> bool:
        if column.kind == "nominal":
            cells = members[~np.isnan(members[:, place]), place]
            earlier, later = np.array_split(cells, 2)
            categories, counts = np.unique(cells, return_counts=True)
            are_ids = [bool(_ID_OR_DATE.fullmatch(column.spell(each))) for each in categories]
            is_changing = len(cells) >= _FEWEST_MEMBERS and np.isin(later, earlier).mean() < 0.7
            return bool(2 * (counts @ are_ids) > len(cells) or is_changing)
        if column.is_categorical or len(sample) < _FEWEST_ROWS:
            return False
        earlier, later = np.array_split(sample[:, place], 2)
        is_beyond = (later < np.fmin.reduce(earlier)) | (later > np.fmax.reduce(earlier))
        return bool(is_beyond.mean() > 1 - _LEAST_OVERLAP)

    return [place for place, column in enumerate(columns) if is_transient(place, column)]
