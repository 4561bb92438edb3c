"""Delimited text as rows of cells, and the choice of its delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nearkin.errors import InputError
from nearkin.io.decoding import lines_of
from nearkin.io.names import SPACES
from nearkin.io.parsing.text_table import Record

Rows = list[list[str]]
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SAMPLE_LINES = 2_000
SAMPLE_ROWS = 200
SAMPLE_CELLS = 50_000
FEWEST_SAMPLE_ROWS = 6
SPACED_NUMBERS = re.compile(r"([-+.\d?]+ +){2}[-+.\d?]")
NO_COMMA_OR_DECIMAL = re.compile(r"[^,]*|[-+]?[\d.]+,\d+([eE][-+]?\d+)?")


def records_of(
    lines: Iterable[str], separator: str, skip: int = 0, padded: bool = True
) -> Iterator[Record]:
    """Yield the non-empty rows after the first `skip` lines. A space stands for any run of them.

    Spaces before a cell are dropped if the text is `padded`, so that a quote may follow them.
    """
    held: list[str] = []

    def feed() -> Iterator[str]:
        for text in islice(lines, skip, None):
            held.append(text.replace("\t", " ").strip() + "\n" if separator == " " else text)
            yield held[-1]

    line = skip + 1
    try:
        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=padded):
            if len(held) > 1:  # A quote that is never closed would swallow rows unnoticed.
                next(csv.reader(held, delimiter=separator, skipinitialspace=padded, strict=True))
            if "".join(cells).strip(SPACES):
                yield line, cells
            line += len(held)
            held.clear()
    except csv.Error as error:
        raise InputError(
            f"Line {line:,} has a quote that is never closed, or a cell past the limit of "
            f"{csv.field_size_limit():,} characters. Mend that line."
        ) from error


def sample_of(data: bytes, separator: str, skip: int) -> list[Record]:
    """Return the first rows, enough to judge the layout by."""
    lines = islice(lines_of(data), skip + SAMPLE_LINES)
    sample: list[Record] = []
    try:
        sample.extend(first_rows(records_of(lines, separator, skip)))
    except InputError:
        # The sample may end inside a quoted cell. Real faults come up again in the full reading.
        if len(sample) < 2:
            raise
    return sample


def first_rows(records: Iterable[Record]) -> Iterator[Record]:
    """Yield the start of `records`: fewer rows the wider they are."""
    cells = 0
    for count, record in enumerate(islice(records, SAMPLE_ROWS), 1):
        yield record
        cells += len(record[1])
        if cells > SAMPLE_CELLS and count >= FEWEST_SAMPLE_ROWS:
            return


def sample_rows(data: bytes, separator: str, skip: int = 0) -> Rows:
    """Return the sample's cells without its comments, or no rows if it leaves a quote open."""
    try:
        rows = [cells for _, cells in sample_of(data, separator, skip)]
    except InputError:
        return []
    return [row for row in rows if not row[0].startswith("#")] or rows


def usual_width(rows: Rows) -> int:
    """Return the row length that most of the cells lie in, or the first row's if none repeats."""
    counts = Counter(map(len, rows))
    repeated = [width for width, count in counts.items() if count > 1] or list(counts)[:1]
    return max(repeated, key=lambda width: counts[width] * width, default=0)


def find_separator(data: bytes, skip: int = 0) -> str:
    """Return the delimiter that splits the first rows most evenly."""
    samples = {separator: sample_rows(data, separator, skip) for separator in SEPARATORS}
    shares = {separator: _even_share(rows) for separator, rows in samples.items()}
    best = max("\t;|,", key=shares.__getitem__)
    if shares[best] <= 0.5:
        return " " if shares[" "] > 0.5 else best if shares[best] else ","
    rows, spaced = samples[best], samples[" "]
    if best == "\t" and shares[" "] >= shares[best]:
        # Tabs may be doubled, or mixed with spaces, to line the columns up.
        is_evener = shares[" "] > shares[best] and usual_width(spaced) == usual_width(rows)
        return " " if is_evener or all(SPACED_NUMBERS.match(row[0]) for row in rows) else best
    if best == "," and shares[" "] >= shares[best]:  # The commas may be decimal marks.
        return " " if all(map(NO_COMMA_OR_DECIMAL.fullmatch, chain(*spaced))) else best
    return best


def _even_share(rows: Rows) -> float:
    """Return the share of rows of the usual width. Possible titles above them count for half."""
    width = usual_width(rows)
    fits = [len(row) == width for row in rows]
    return sum(fits) / (len(fits) - fits.index(True) / 2) if width > 1 else 0
