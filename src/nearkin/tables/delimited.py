"""CSV and other delimited text."""

import dataclasses
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from nearkin.tables.bulk import count_of, read_in_bulk
from nearkin.tables.content import lines_of
from nearkin.tables.kinds import interpret
from nearkin.tables.layout import Layout, find_layout
from nearkin.tables.limits import check_shape
from nearkin.tables.names import find_name, quoted
from nearkin.tables.options import ReadOptions
from nearkin.tables.records import SEPARATORS, find_separator, records_of, sample_of
from nearkin.tables.table import Table
from nearkin.tables.text import Record, TextTable, stack

ADVICE = ", or use --skip-footer if it is a note at the end"
# Polars takes long to set up each column, which only pays on enough rows.
FEWEST_BULK_LINES = 500


def read_delimited(data: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 `data`, working out whatever `options` leave open."""
    skip, separator = options.skip or 0, options.separator
    if not skip and (hint := re.match(rb'"?sep=([\t -!#-~])"?[\r\n]', data)):
        skip, separator = 1, separator or hint[1].decode()
    check_shape(count_of(data, "\n") or count_of(data, "\r"), 1)
    separator = separator or find_separator(data, skip)
    layout = find_layout(sample_of(data, separator, skip), options)
    options = dataclasses.replace(options, delimiter=separator)
    table = interpret(read_body(data, layout, skip, options), options, unnamed=layout.unnamed)
    how = f"split at {SEPARATORS.get(separator, quoted(separator))}"
    return dataclasses.replace(table, notices=(how, *layout.notes, *table.notices))


def read_body(
    data: bytes, layout: Layout, skip: int, options: ReadOptions, text: Collection[str] = ()
) -> TextTable:
    """Return the rows of data, split at `options.separator`. `text` columns stay as typed."""
    separator = options.separator or ","
    lines = count_of(data, "\n")
    check_shape(lines, len(layout.names))
    if lines >= FEWEST_BULK_LINES and not options.skip_footer:
        sample = sample_of(data, separator, skip)[layout.start :]
        text = {*text, *(find_name(wanted, layout.names) for wanted in options.text)}
        cells = read_in_bulk(data, layout.names, sample, options, text)
        if cells is not None:
            return cells
    padded = separator == " " or re.search(rb'[%s\r\n] +"' % re.escape(separator.encode()), data)
    records = islice(records_of(lines_of(data), separator, skip, bool(padded)), layout.start, None)
    return stack(_all_but(records, options.skip_footer or 0), layout.names, options.gaps, ADVICE)


def _all_but(records: Iterable[Record], last: int) -> Iterator[Record]:
    held: deque[Record] = deque()
    for record in records:
        held.append(record)
        if len(held) > last:
            yield held.popleft()
