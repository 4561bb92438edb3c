"""Orange's files, whose header gives each column's type and role: in three lines, or as `cD#y`."""

import re
from dataclasses import replace
from itertools import islice, zip_longest
from typing import NamedTuple

from nearkin.io.decoding import lines_of
from nearkin.io.delimited.layout import Layout
from nearkin.io.delimited.reader import parse_body, read_body, read_delimited
from nearkin.io.delimited.records import records_of
from nearkin.io.limits import check_shape
from nearkin.io.names import distinct_names
from nearkin.io.options import ReadOptions
from nearkin.io.table import Table

NOMINAL, TEXT = ("d", "discrete", "categorical"), ("s", "string", "text")
TYPES = (*NOMINAL, *TEXT, "c", "continuous", "n", "numeric", "t", "time", "")
LABEL = {"c", "class"}
ROLES = {*LABEL, "m", "meta", "i", "ignore", "w", "weight"}
FLAGGED_NAME = re.compile(r"(?=[^#])([cimw]*)([CDNST]?)([cimw]*)#(.+)")


class Column(NamedTuple):
    """What a header declares of a column. A kind with spaces in it lists the categories."""

    name: str
    kind: str
    roles: set[str]


def read_orange(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`. A file without one of Orange's headers is plain delimited text."""
    columns, header_lines = read_header(data)
    if not columns:
        return read_delimited(data, options)
    declared = dict(zip(distinct_names([c.name for c in columns]), columns, strict=True))
    nominal = [name for name, c in declared.items() if c.kind in NOMINAL or " " in c.kind]
    strings = [name for name, c in declared.items() if c.kind in TEXT]
    labels = [name for name, c in declared.items() if c.roles & LABEL]
    label = labels[0] if len(labels) == 1 else None
    ignore = [name for name, c in declared.items() if (c.roles or c.kind in TEXT) and name != label]
    unnamed = [name for name, c in declared.items() if not c.name.strip()]
    layout = Layout(list(declared), 0, unnamed, text={*nominal, *strings})
    options = replace(options.with_missing("~", "."), delimiter="\t", skip=header_lines)
    table = parse_body(read_body(data, layout, options, fill=True), layout, options, ["Orange"])
    return replace(table, label=label, nominal=tuple(nominal), ignore=tuple(ignore))


def read_header(data: bytes) -> tuple[list[Column], int]:
    """Return the columns that UTF-8 `data` declares, if any, and the number of lines that do so."""
    head = list(islice(lines_of(data), 4))
    rows = dict(records_of(head[:3], "\t")) | {4: "".join(head[3:]).split("\t")}
    # The flags are on the third line, or on the fourth if an empty line comes before them.
    words = {cell.strip() for cell in rows[4]} - {""}
    last = 4 if 3 not in rows and words and words <= {"class", "meta", "ignore", "weight"} else 3
    check_shape(1, len(names := rows.get(1, [])))
    cells = zip_longest(names, rows.get(2, []), rows.get(last, []), fillvalue="")
    columns = [Column(name, kind.strip(), _roles(flags)) for name, kind, flags in cells]
    are_valid = all((c.kind in TYPES or " " in c.kind) and c.roles <= ROLES for c in columns)
    if len(head) >= 3 and (2 in rows or last in rows) and are_valid:
        return columns[: len(names)], last
    has_flagged_name = any(FLAGGED_NAME.fullmatch(name.strip()) for name in names)
    return list(map(_flagged_column, names)) if has_flagged_name else [], 1


def _roles(flags: str) -> set[str]:
    return {word for word in re.split(r"(?<!\\) +", flags.strip()) if word and "=" not in word}


def _flagged_column(cell: str) -> Column:
    """Before a `#`, a capital gives the kind and small letters give the roles."""
    if match := FLAGGED_NAME.fullmatch(cell.strip()):
        return Column(match[4], match[2].lower(), set(match[1] + match[3]))
    return Column(cell, "", set())
