"""Which rows a caller means: by position, by id, by a mask, or by example."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Rows
from nearkin.errors import InputError
from nearkin.io.names import counted, listed, quoted, tidy
from nearkin.io.table import Table, is_anndata
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features
from nearkin.schema.raw_table import RawTable, check_order, index_of
from nearkin.schema.roles.column_references import as_mask

_PLAINLY_ROWS = "Give rows as a set or a mask"


class Seeds(NamedTuple):
    """Either rows of the table without repeats, or examples: as they are, and as searched."""

    rows: Rows
    examples: Features
    searched: Features
    notices: tuple[str, ...]


def rows_meant(given: Any, data: Dataset, what: str, from_results: bool = False) -> Rows:
    """The positions meant by one row, several, or a mask. Messages call each a `what`.

    Text is an id if the table has them, and a number is a position. A number that is also another
    row's id is refused, unless such rows usually come `from_results`.
    """
    if _is_named_row(given, data):
        raise InputError(f"{what.capitalize()}s must be rows of the table, not a row's values.")
    items = _items(given)
    if (flagged := as_mask(items, data.height, "rows")) is not None:
        check_order(data.partitions.head.index, given, f"the mask of {what}s")
        return flagged
    could_be_ids = not (data.id is None or from_results or isinstance(given, set | range))
    if isinstance(items, np.ndarray) and items.dtype.kind in "iu" and not could_be_ids:
        items = items.astype(np.int64)
        if ((items >= 0) & (items < data.height)).all():
            return items
    texts = [tidy(str(item)) for item in items]
    asked = [t for t, i in zip(texts, items, strict=True) if could_be_ids or isinstance(i, str)]
    by_id = {} if data.id is None or not asked else data.rows_by_id(asked)
    rows = [_row(i, t, by_id.get(t, []), data, what) for i, t in zip(items, texts, strict=True)]
    return np.array(rows, np.int64)


def seeds_meant(given: Any, data: Dataset) -> Seeds:
    if (cells := _examples(given, data)) is None:
        rows = np.array(list(dict.fromkeys(rows_meant(given, data, "seed"))), np.int64)
        return Seeds(rows, _no_rows(data), _no_rows(data.searched), ())
    examples = data.schema.transform(cells)
    notices = tuple(
        f"The example has {listed(new)} in {quoted(known.name)}, which no row of the table has."
        for known, column in zip(data.columns, examples.columns, strict=True)
        if known.kind == "nominal" and (new := column.categories[len(known.categories) :])
    )
    return Seeds(np.empty(0, np.int64), examples, data.as_searched(examples, cells), notices)


def _no_rows(data: Dataset) -> Features:
    return Features(np.empty((0, len(data.columns))), data.columns)


def _examples(given: Any, data: Dataset) -> RawTable | None:
    """`given` as rows of values, or None if it refers to rows of the table."""
    if _is_named_row(given, data):
        given = given.to_dict()
    if isinstance(given, Mapping):
        return RawTable.of({name: c if np.ndim(c) else [c] for name, c in given.items()})
    if isinstance(given, list | tuple) and given and all(isinstance(g, Mapping) for g in given):
        return RawTable.of({name: [row.get(name) for row in given] for name in given[0]})
    is_table = isinstance(given, Table) or is_anndata(given)
    if is_table or hasattr(given, "columns") or hasattr(given, "toarray"):
        return RawTable.of(given)
    if isinstance(given, set | range) or not len(items := _items(given)):
        return RawTable.of(given) if getattr(given, "ndim", 0) == 2 else None
    if not np.ndim(items[0]):
        if not _is_row_of_values(items, data):
            return None
        items = [items]
    return _by_position(items, data)


def _by_position(rows: Any, data: Dataset) -> RawTable:
    """Rows without names hold all the table's columns, or just those that are compared."""
    cells = RawTable.of(rows)
    for names in data.partitions.head.own_names, [column.name for column in data.own_columns]:
        if len(names) == len(cells.names):
            return RawTable(dict(zip(names, cells.native.T, strict=True)), names, cells.height)
    return cells


def _items(given: Any) -> Any:
    if hasattr(given, "__array__") and np.ndim(given) and np.asarray(given).dtype != object:
        return np.asarray(given)
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def _is_named_row(given: Any, data: Dataset) -> bool:
    """Whether this is what pandas gives for one row: a series whose index names the columns."""
    index = index_of(given)
    if index is None or given.ndim != 1 or given.dtype == bool:
        return False
    if not {column.name for column in data.own_columns} <= set(index):
        return False
    # Where columns are numbered, any series has such an index. A row's is named after the row.
    rows = data.partitions.head.index
    is_named = rows is not None and given.name in rows and len(given) != data.height
    return is_named or not all(isinstance(name, Integral) for name in data.names)


def _is_row_of_values(items: Any, data: Dataset) -> bool:
    """Tell one value for each column from as many rows, and refuse what could be either.

    Whole numbers are rows unless they repeat, or the table has a row with just those values.
    """
    if len(items) not in (len(data.partitions.head.own_names), len(data.own_columns)):
        return False
    if all(isinstance(item, bool | np.bool_) for item in items):
        return len(items) != data.height
    if all(isinstance(item, str) for item in items):
        return data.id is None and not all(item.strip().isdecimal() for item in items)
    if not all(isinstance(item, Integral) for item in items):
        return not any(map(np.ndim, items))
    if len(items) == 1 or as_mask(items, data.height, "rows") is not None:
        return False
    try:
        [row] = data.schema.transform(_by_position([items], data)).values
    except InputError:
        return False
    if len(set(items)) == len(items) and not data.search(lambda v: (v == row).all(axis=1), 1)[0]:
        return False
    if not all(0 <= item < data.height for item in items):
        return True
    raise InputError(
        f"These {len(items)} whole numbers could be rows, or the values of one row. "
        f"{_PLAINLY_ROWS}, and an example as a dict or a 2-D array."
    )


def _row(item: Any, text: str, with_id: list[int], data: Dataset, what: str) -> int:
    is_text, last = isinstance(item, str), data.height - 1
    if not is_text and (not isinstance(item, Integral) or isinstance(item, bool)):
        hint = " Give an example row as a dict, a frame or a 2-D array." if what == "seed" else ""
        raise InputError(f"{what.capitalize()}s must be 0-based row positions, not {item}.{hint}")
    is_position = text.isdecimal() and len(text) < 20 and int(text) <= last
    if data.id is None or not (is_text or with_id):
        if is_position:
            return int(text)
        hint = " To give an id, name its column with --id or id=." if data.id is None else ""
        subject = f"{what.capitalize()} {quoted(item)}"
        raise InputError(f"{subject} is not a row: rows run from 0 to {last}.{hint}")
    if not with_id:
        some = listed([text for text in data.ids(np.arange(min(3, data.height))) if text])
        raise InputError(
            f"The {what} {quoted(text)} is not in the id column {quoted(data.id)}, whose ids look "
            f"like {some}."
        )
    if not is_text and is_position and with_id != [int(text)]:
        raise InputError(
            f"The {what} {text} could be a position, or the id of row {with_id[0]}. "
            f"{_PLAINLY_ROWS}, and an id as text."
        )
    if len(with_id) > 1:
        raise InputError(
            f"The {what} {quoted(text)} is the id of {counted(len(with_id), 'row')}, first "
            f"{with_id[0]} and {with_id[1]}. Leave out the id column and give the row."
        )
    return with_id[0]
