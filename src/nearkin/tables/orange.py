"""Orange's tab-separated files, whose header has a line of types and a line of roles."""

import dataclasses
import re
from itertools import islice

from nearkin.tables.content import lines_of
from nearkin.tables.delimited import read_body, read_delimited
from nearkin.tables.kinds import interpret
from nearkin.tables.layout import Layout
from nearkin.tables.limits import check_shape
from nearkin.tables.names import distinct_names
from nearkin.tables.options import ReadOptions
from nearkin.tables.records import records_of
from nearkin.tables.table import Table
from nearkin.tables.text import is_blank

NOMINAL, TEXT = ("d", "discrete"), ("s", "string", "text")
TYPES = (*NOMINAL, *TEXT, "c", "continuous", "t", "time", "")
LABEL, NOT_FEATURE = {"c", "class"}, {"m", "meta", "i", "ignore", "w", "weight"}


def is_orange(data: bytes) -> bool:
    """Tell whether UTF-8 `data` opens with Orange's three header lines."""
    return _header(data) is not None


def _header(data: bytes) -> tuple[list[str], list[str], list[set[str]]] | None:
    head = list(islice(lines_of(data), 3))
    rows = dict(records_of(head, "\t"))
    names = distinct_names(rows.get(1, []))
    check_shape(1, len(names))
    types, flags = (
        [cell.strip() for cell in rows.get(line, [])] + [""] * len(names) for line in (2, 3)
    )
    roles = [
        {word for word in re.split(r"(?<!\\) +", f) if word and "=" not in word} for f in flags
    ]
    if (
        len(head) < 3
        or not names
        or is_blank(types + flags)
        or not all(kind in TYPES or " " in kind for kind in types)
        or not all(role <= LABEL | NOT_FEATURE for role in roles)
    ):
        return None
    return names, types, roles


def read_orange(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`. A file without Orange's three header lines is plain delimited text."""
    if (header := _header(data)) is None:
        return read_delimited(data, options)
    names, types, roles = header
    declared = list(zip(names, types, roles, strict=False))
    nominal = [name for name, kind, _ in declared if kind in NOMINAL or " " in kind]
    text = {*nominal, *(name for name, kind, _ in declared if kind in TEXT)}
    labels = [name for name, _, role in declared if role & LABEL]
    label = labels[0] if len(labels) == 1 else None
    options = dataclasses.replace(options, delimiter="\t", missing=(*options.missing, "~"))
    table = interpret(read_body(data, Layout(names, 0), 3, options, text), options, text=text)
    return dataclasses.replace(
        table,
        label=label,
        nominal=tuple(nominal),
        ignore=tuple(name for name, _, role in declared if role and name != label),
        notices=("Orange", *table.notices),
    )
