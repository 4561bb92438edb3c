"""Weka's ARFF, dense and sparse, and KEEL, which is a dialect of it."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl

from nearkin.errors import InputError
from nearkin.tables.content import lines_of
from nearkin.tables.kinds import interpret
from nearkin.tables.limits import MOST_SPARSE_CELLS, check_shape
from nearkin.tables.names import SPACES, distinct_names, quoted, tidy
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table
from nearkin.tables.text import Record, TextTable, stack

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
VALUE = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,]*+)\s*+(,|$)""")
SPARSE_VALUE = re.compile(rf"""\s*+([0-9]{{1,18}})\s++({QUOTED}|(?!['"])[^,]*+)\s*+(,|$)""")
BEFORE_COMMENT = re.compile(rf"""(?:(?<!\w)(?:{QUOTED})|[^%'"]|(?<=\w)['"%])*+""")
ATTRIBUTE = re.compile(rf"""({QUOTED}|[^\s{{]++)\s*+(.+)""")
NUMBER_TYPE = re.compile(r"(numeric|real|integer)\b", re.IGNORECASE)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
GAPS = ("?", "<null>", "")

NumberedLines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # number, nominal, string or date
    omitted: str = "0"  # What a sparse row means by leaving it out.
    date_format: str = ""


def read_arff(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`. The label is KEEL's output or else an attribute named `class`."""
    lines = _content(data)
    attributes, roles = _header(lines)
    names = distinct_names([attribute.name for attribute in attributes])
    gaps = [gap for gap in (*GAPS, *options.missing) if not gap or gap not in options.not_missing]
    first = next(lines, None)
    if first is None:
        raise InputError("It has no rows after @data.")
    is_sparse = first[1].startswith("{")
    if is_sparse:
        rows = sum(not line.startswith("@") for _, line in _content(data))
        check_shape(rows, len(names), MOST_SPARSE_CELLS)
    cells = stack(_records(chain([first], lines), attributes), names, gaps)

    kinds = {name: attribute.kind for name, attribute in zip(names, attributes, strict=True)}
    for attribute in attributes:
        if options.dates is None and (order := re.match("[dM]", attribute.date_format)):
            is_day = order[0] == "d"
            options = dataclasses.replace(options, dates="day-first" if is_day else "month-first")
    options = dataclasses.replace(options, decimal="point", skip_footer=0)
    text = [name for name, kind in kinds.items() if kind in ("nominal", "string")]
    table = interpret(_without_gap_words(cells, kinds, options), options, text=text)
    _check_numbers(table, kinds, cells)

    outputs = [name for name in names if name in roles.get("output", ())]
    outputs = outputs or [name for name in names if name.lower() == "class"][:1]
    label = outputs[0] if len(outputs) == 1 else None
    inputs = roles.get("input", set(names) - set(outputs))
    return dataclasses.replace(
        table,
        label=label,
        nominal=tuple(name for name, kind in kinds.items() if kind == "nominal"),
        ignore=tuple(name for name in names if name not in inputs and name != label),
        notices=("KEEL" if roles else "sparse ARFF" if is_sparse else "ARFF", *table.notices),
    )


def _content(data: bytes) -> NumberedLines:
    """Yield the lines that say something, without comments."""
    for number, line in enumerate(lines_of(data), 1):
        if "%" in line and (before := BEFORE_COMMENT.match(line)):
            line = before[0] if line.startswith("%", before.end()) else line
        if line := line.strip(SPACES):
            yield number, line


def _header(lines: NumberedLines) -> tuple[list[_Attribute], dict[str, set[str]]]:
    """Read up to @data. Return the attributes, and KEEL's input and output names."""
    attributes: list[_Attribute] = []
    roles: dict[str, set[str]] = {}
    for number, line in lines:
        word, *rest = line.split(maxsplit=1) or [""]
        word = word.lower()
        if word == "@data" and attributes:
            return attributes, roles
        if word == "@attribute" and rest:
            attributes.append(_attribute(number, rest[0]))
            check_shape(1, len(attributes))
        elif word in ("@input", "@inputs", "@output", "@outputs") and rest:
            roles[word[1:].removesuffix("s")] = set(map(tidy, _values(number, rest[0])))
        elif word != "@relation":
            raise InputError(f"Line {number:,} should be an @attribute but is {quoted(line)}.")
    raise InputError("It has no @data line.")


def _attribute(number: int, declaration: str) -> _Attribute:
    if match := ATTRIBUTE.fullmatch(declaration):
        name, kind = _unquoted(match[1]), match[2]
        if kind.startswith("{") and kind.endswith("}"):
            return _Attribute(name, "nominal", _values(number, kind[1:-1])[0])
        if NUMBER_TYPE.match(kind):
            return _Attribute(name, "number")
        if kind.lower() == "string":
            return _Attribute(name, "string", "")
        if kind.lower().startswith("date"):
            return _Attribute(name, "date", "", _unquoted(kind[4:].strip()))
    raise InputError(
        f"Line {number:,} declares {quoted(declaration)}, which is not a name and then numeric, "
        "string, date or {levels}."
    )


def _records(lines: NumberedLines, attributes: list[_Attribute]) -> Iterator[Record]:
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in lines:
        if line.startswith("{"):
            yield number, _sparse_row(number, line, omitted)
            continue
        values = _values(number, line)
        if len(values) == 1 < len(attributes):
            values = [_unquoted(value) for value in re.findall(rf"{QUOTED}|\S+", line)]
        elif len(values) == len(attributes) + 1 and line.endswith(","):
            values.pop()
        yield number, values


def _values(number: int, line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return line.split(",")
    return [_unquoted(match[1]) for match in _tokens(number, line, VALUE)]


def _sparse_row(number: int, line: str, omitted: list[str]) -> list[str]:
    if not line.endswith("}"):
        raise InputError(f"Line {number:,} opens a sparse row but does not end in }}.")
    row = omitted.copy()
    if inside := line[1:-1].strip():
        for match in _tokens(number, inside, SPARSE_VALUE):
            if (position := int(match[1])) >= len(row):
                raise InputError(
                    f"Line {number:,} sets column {position:,}, but they run from 0 to "
                    f"{len(row) - 1:,}."
                )
            row[position] = _unquoted(match[2])
    return row


def _tokens(number: int, line: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    position = 0
    while match := pattern.match(line, position):
        yield match
        if not match[0].endswith(","):
            return
        position = match.end()
    raise InputError(f"Line {number:,} cannot be read from {quoted(line[position:])} on.")


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), value[1:-1])


def _without_gap_words(cells: TextTable, kinds: dict[str, str], options: ReadOptions) -> TextTable:
    """Read NA as a gap among numbers only: among declared levels it is a level."""
    gaps = set(options.gaps)
    columns = []
    for column in cells.frame:
        is_clean = column.cast(pl.Float64, strict=False).count() == column.count()
        if kinds[column.name] in ("number", "date") and not is_clean:
            column = column.set(column.is_in(gaps).fill_null(False), None)
        columns.append(column)
    return dataclasses.replace(cells, frame=pl.DataFrame(columns))


def _check_numbers(table: Table, kinds: dict[str, str], cells: TextTable) -> None:
    """Refuse a column that is declared numeric and is mostly words."""
    for column in table.frame:
        is_text = column.dtype == pl.String and column.name not in table.doubts
        if is_text and kinds[column.name] == "number":
            words = column.is_not_null() & column.cast(pl.Float64, strict=False).is_null()
            if words.any():
                row = words.arg_true()[0]
                raise InputError(
                    f"Column {quoted(column.name)} is declared numeric but has "
                    f"{quoted(column[row])} on {cells.where(row)}. Mend it, or use --missing."
                )
