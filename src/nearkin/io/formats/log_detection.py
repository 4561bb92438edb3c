"""Tell a plain log from delimited text, since the messages of a log may hold any delimiter."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from nearkin.io.decoding import count_of, lines_of
from nearkin.io.delimited.layout import VALUE, HeaderEvidence
from nearkin.io.delimited.records import SAMPLE_LINES, find_separator, sample_rows, usual_width
from nearkin.io.formats.logs import numbered_lines

_FIELD = r'[^,;|\t"]'  # a character within the first field, whichever the delimiter
_TIME = r"\d:\d\d:\d\d"
_FRACTION = r"(?:[.,:]\d++(?![,;.]))?+"
_ZONE = r"(?:Z| ?[-+]\d\d:?\d\d| [A-Z]{2,4}(?=[,;|\t]))?+"
# Colour codes, "]" or ":", and then a space and text. In a table, a delimiter would follow.
_MESSAGE = r"(?:\x1b\[[\d;]*m|[]:])*+ +[^\s,;|]"
_SEVERITY = rf"{_FIELD}{{0,80}}?\b(?:DEBUG|INFO|WARN|WARNING|ERROR|FATAL)"
_SECONDS = r"\[ *\d+\.\d+|\d{10}\.\d+"  # since boot, as in dmesg, or since 1970, as in Squid
_LOGFMT = r'\w+=(?:"[^"]*+"|\S*+) +\w+='

EARLY_TIME = re.compile(rf"{_FIELD}{{0,40}}?{_TIME}")
TIMESTAMPED_ENTRY = re.compile(rf"{_FIELD}{{0,80}}?{_TIME}{_FRACTION}{_ZONE}{_MESSAGE}")
ENTRY = re.compile(rf"{TIMESTAMPED_ENTRY.pattern}|(?:{_SEVERITY}|{_SECONDS}){_MESSAGE}|{_LOGFMT}")
# A line that is one word, or names between commas
HEADER = re.compile(rb"(?:[^\s,]|(?<=[^\s,]) (?=[^\r\n]*,\S)|,(?!\d))++[\r\n]")
MILLISECOND_COMMA = re.compile(rf"(?<={_TIME}),(?=\d{{3}}[] :])".encode())  # log4j's 10:30:00,123
WORD_BESIDE_SPACE = re.compile(r"[^\W\d_]{2}\S* | \S*?[^\W\d_]{2}")
PROSE = re.compile(r'[^\s,;"]++( [^\s,;]++)++([,;] [^,;]++)++')  # A space follows each comma.
HEAD_BYTES = 1 << 18
LEAST_EVEN_SHARE = 0.9  # of a table's rows, which have its usual number of cells
LEAST_ENTRY_SHARE = 0.2  # of a log's unindented lines; the others may belong to stack traces


def is_log(data: bytes, suffixes: Sequence[str]) -> bool:
    """Tell whether UTF-8 `data` is lines of words that no delimiter splits into a table."""
    head = data[: data.find(b"\n", HEAD_BYTES) + 1 or None]
    if not (has_header := HEADER.match(head)):
        head = MILLISECOND_COMMA.sub(b".", head)
    lines = [line[:1000] for line in islice(lines_of(head), SAMPLE_LINES) if not line.isspace()]
    lines = [line for line in lines if not line[0].isspace()] or lines
    entry, least_share = (TIMESTAMPED_ENTRY, 0.5) if has_header else (ENTRY, LEAST_ENTRY_SHARE)
    has_entries = _share(lines, entry.match) > least_share
    has_times = _share(lines, EARLY_TIME.match) > LEAST_ENTRY_SHARE and EARLY_TIME.match(lines[0])
    is_named_table = ".csv" in suffixes or ".tsv" in suffixes
    may_be_log = has_entries or ".log" in suffixes or (has_times and not is_named_table)
    if not may_be_log or _share(lines, WORD_BESIDE_SPACE.search) <= 0.5:
        return False
    separator = find_separator(head)
    sample = sample_rows(head, separator)
    width = usual_width(sample)
    rows = [[cell.strip() for cell in row] for row in sample if len(row) == width]
    if width <= 1 or len(rows) + 1 <= LEAST_EVEN_SHARE * len(sample):
        return True
    if _has_header_or_values(rows, separator, lines[0]):
        return False
    if has_entries or separator == " " or _share(lines, PROSE.fullmatch) > 0.5:
        return True
    return b'"' not in head and not _is_even_throughout(data, separator, width)


def _share(lines: list[str], test: Callable[[str], object]) -> float:
    return sum(map(bool, map(test, lines))) / max(len(lines), 1)


def _has_header_or_values(rows: list[list[str]], separator: str, first_line: str) -> bool:
    """Tell whether the first row reads as names, or two thirds of the cells as numbers or dates."""
    first = separator.join(rows[0])
    is_entry = EARLY_TIME.match(first) or ENTRY.match(first)
    has_fields = separator != " " and not PROSE.match(first_line)
    if not is_entry and (HeaderEvidence(rows[0], rows[1:]).is_clear or has_fields):
        return True
    values = sum(bool(VALUE.fullmatch(cell)) for row in rows for cell in row)
    return 3 * values >= 2 * len(rows[0]) * len(rows)


def _is_even_throughout(data: bytes, separator: str, width: int) -> bool:
    """Count the whole file's delimiters: a later message or a stack trace may break the pattern."""
    in_times = len(MILLISECOND_COMMA.findall(data)) if separator == "," else 0
    return count_of(data, separator) - in_times == (width - 1) * numbered_lines(data).height
