"""A plain log, as a table of its lines."""

import io
import re
from collections.abc import Sequence
from itertools import islice

import polars as pl

from nearkin.errors import InputError
from nearkin.tables.bulk import count_of
from nearkin.tables.content import BLOCK, lines_of, with_line_feeds
from nearkin.tables.layout import VALUE
from nearkin.tables.limits import check_shape
from nearkin.tables.options import ReadOptions
from nearkin.tables.records import SAMPLE_ROWS, find_separator, sample_of
from nearkin.tables.table import Table
from nearkin.tables.text import trim_columns

# A time of day before any delimiter, and a space after it. In a table, a delimiter would follow.
STAMPED = re.compile(
    r'[^,;|\t"]{0,80}?\d:\d\d:\d\d(?:[.,:]\d++(?![,;.]))?+'
    r"(?:Z| ?[-+]\d\d:?\d\d| [A-Z]{2,4}(?=[,;|\t]))?+"
    r"[]:]? +[^\s,;|]"
)
WORDS = re.compile(r"[^\W\d_]{2}\S* | \S*?[^\W\d_]{2}")
EVEN = 0.9


def is_log(data: bytes, suffixes: Sequence[str], options: ReadOptions) -> bool:
    """Tell whether UTF-8 `data` is lines of words: stamped with times, or uneven and named .log."""
    if options.delimiter or options.header is not None or options.skip is not None:
        return False
    lines = [line for line in islice(lines_of(data), SAMPLE_ROWS) if not line.isspace()]
    is_stamped = 2 * sum(bool(STAMPED.match(line)) for line in lines) > len(lines)
    if not (is_stamped or ".log" in suffixes) or not lines:
        return False
    separator = find_separator(data, 0)
    try:
        rows = [cells for _, cells in sample_of(data, separator, 0) if not cells[0].startswith("#")]
    except InputError:  # A table would close its quotes.
        return True
    widths = list(map(len, rows[1:]))
    is_even = bool(widths) and widths.count(max(widths, key=widths.count)) > EVEN * len(widths)
    if not is_even or len(rows[-1]) == 1:
        return 2 * sum(bool(WORDS.search(line[:1000])) for line in lines) > len(lines)
    has_header = not STAMPED.match(lines[0])
    values = sum(bool(VALUE.fullmatch(cell.strip())) for row in rows for cell in row)
    return is_stamped and not has_header and 3 * values < 2 * sum(map(len, rows))


def read_log(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data` as the one column `line`."""
    raw = numbered_lines(data).filter(pl.col("number") > (options.skip or 0)).select("line")
    frame = trim_columns(raw, ["line"], [""])
    return Table(frame, typed=raw.to_dict(), notices=("a log, with a row for each line",))


def numbered_lines(data: bytes) -> pl.DataFrame:
    """Return the `number` and the text of each `line` that is not empty."""
    data = with_line_feeds(data)
    check_shape(count_of(data, "\n"), 1)
    stream = io.BytesIO(data)
    blocks = iter(lambda: stream.read(BLOCK) + stream.readline(), b"")
    texts = pl.Series("line", [block.decode().removesuffix("\n") for block in blocks], pl.String)
    split = texts.str.split("\n").explode().str.strip_suffix("\r")
    lines = split.to_frame().with_row_index("number", offset=1)
    return lines.filter(pl.col("line").str.contains(r"\S"))
