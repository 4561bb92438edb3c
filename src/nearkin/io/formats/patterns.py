"""Fields that a regular expression's named groups take out of a log's lines.

Polars' regular expressions are finite automata, so no pattern can take exponential time.
"""

from dataclasses import replace

import polars as pl

from nearkin.errors import InputError
from nearkin.io.limits import check_shape
from nearkin.io.names import counted, quoted
from nearkin.io.parsing.column_types import infer_types
from nearkin.io.parsing.dates import parse_access_times
from nearkin.io.parsing.text_table import TextTable
from nearkin.io.table import Table

_IN_QUOTES = r'(?:[^"\\]|\\.)*'
PRESETS = {
    # The common and the combined log format of Apache and nginx, perhaps after a virtual host
    "access": (
        r"^(?:\S+ )??(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "
        rf'"(?:(?P<method>[A-Z]+) (?P<path>{_IN_QUOTES}?)(?: HTTP/[\d.]+)?|{_IN_QUOTES})" '
        r"(?P<status>\d{3}) (?:-|(?P<bytes>\d+))"
        rf'(?: "(?:-|(?P<referer>{_IN_QUOTES}))" "(?:-|(?P<agent>{_IN_QUOTES}))")?'
    ),
    # RFC 3164, with its own time or with that of RFC 3339
    "syslog": (
        r"^(?:<\d+>)?(?P<time>[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) +"
        r"(?P<host>\S+) +(?:(?P<program>[^\s\[:]+)(?:\[[^\]]*\])?: *)?(?P<message>.*)"
    ),
}
_FEWEST_MATCHED, _NEARLY_ALL = 0.01, 0.9  # of the lines


def with_fields(log: Table, pattern: str) -> Table:
    """Return a plain log with a typed column for each named group, after its `line`."""
    options, lines = replace(log.options, pattern=pattern), log.frame["line"]
    raw = _extracted(lines, pattern)
    matched = raw.select(pl.any_horizontal(pl.all() != "").sum()).item()
    if matched <= _FEWEST_MATCHED * len(lines):
        raise InputError(
            f"The pattern {quoted(pattern)} matches {matched:,} of the "
            f"{counted(len(lines), 'line')}, the first of which is {quoted(lines[0])}."
        )
    cells = TextTable.of(raw, options.all_missing_words)
    cells = replace(cells, frame=cells.frame.with_columns(map(parse_access_times, cells.frame)))
    text = [name for name in options.text if name != "line"]
    empty = [c.name for c in cells.frame if not c.count()]  # Later lines may have words.
    table = infer_types(cells, replace(options, text=text), log.notices, empty)
    fit = f"the pattern matches {matched:,} lines" if matched < len(lines) else "all lines match"
    return replace(
        table,
        frame=log.frame.hstack(table.frame),
        typed={**log.typed, **table.typed},
        notices=(*table.notices, fit),
        options=options,
        path=log.path,
        format="log",
        split=("line",) if pattern in PRESETS and matched >= _NEARLY_ALL * len(lines) else (),
    )


def _extracted(lines: pl.Series, pattern: str) -> pl.DataFrame:
    """Return the text of each named group. The pattern is tried on one line first."""
    regex = PRESETS.get(pattern, pattern)
    try:
        groups = lines[:1].str.extract_groups(regex).struct.fields
    except pl.exceptions.PolarsError as error:
        why = str(error).split("error: ")[-1].splitlines()[0].rstrip(".")
        raise InputError(f"The pattern {quoted(pattern)} cannot be used: {why}.") from error
    names = [name for name in groups if not name.isdecimal()]
    if not names or "line" in names:
        raise InputError(
            f"A pattern is {' or '.join(PRESETS)}, or has named groups such as (?P<ip>\\S+), none "
            f"of them called line. {quoted(pattern)} is neither."
        )
    check_shape(len(lines), len(groups))
    return lines.str.extract_groups(regex).struct.unnest().select(names)
