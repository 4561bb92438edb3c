"""Where the table starts among a file's first rows, and whether it has a header."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from nearkin.errors import InputError
from nearkin.io.delimited.records import Rows, usual_width
from nearkin.io.limits import check_shape
from nearkin.io.names import SPACES, distinct_names
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.text_table import Record, ragged_row

# Looser than the parsers of numbers and dates: it only has to tell values from names.
VALUE = re.compile(
    r"[-+−(]?[$€£¥]?[-−]?[.,]?\d[\d.,:/'+\-\sTZ]{0,40}([eE][-+]?\d+)?[%$€£)]?|[-+]?[iI]nf"
)
MOST_TITLE_ROWS = 100
FIRST_YEAR, LAST_YEAR = 1800, 2200
ENOUGH = 5  # rows or columns, to show a pattern that is unlikely to be chance


class Layout(NamedTuple):
    """The column names, and how many of the file's non-empty rows come before the data.

    Attributes
    ----------
    names : list of str
        Distinct names. Without a header they are the positions.
    start : int
        The index of the first row of data.
    unnamed : collection of str
        The names that were made up. Their columns are dropped if they are empty.
    notes : sequence of str
        What was inferred, in words.
    header : sequence of str
        The header's cells, if there is one.
    text : collection of str
        The columns that the file declares to be text.
    """

    names: list[str]
    start: int
    unnamed: Collection[str] = ()
    notes: Sequence[str] = ()
    header: Sequence[str] = ()
    text: Collection[str] = ()


def find_layout(sample: Sequence[Record], options: ReadOptions) -> Layout:
    """Infer the layout from `sample`, the first non-empty rows after any skipped lines."""
    if not sample:
        raise InputError("It has no rows.")
    lines = [line for line, _ in sample]
    rows = [[cell.strip(SPACES) for cell in cells] for _, cells in sample]
    width, missing = usual_width(rows), set(options.all_missing_words)
    check_shape(1, width)
    top = _count_title_rows(rows, lines, width, missing) if options.skip is None else 0
    below = rows[top + 1 + options.skip_below :]
    if (first := _fit_header(rows[top], below, width)) is None:
        advice = ", or use --skip if it is a title or --delimiter if the cells are split wrongly"
        raise ragged_row(lines[top], len(rows[top]), width, advice)
    notes = [f"the table starts on line {lines[top]:,}"] if top else []
    if (has_header := options.header) is None:
        has_header = first != rows[top] or _is_header(first, below, missing, lines[top])
    if not has_header:
        names = [str(position) for position in range(width)]
        notes.append("no header, so columns go by position")
        return Layout(names, top + options.skip_below, names[-1:], notes)
    if first[1:] == rows[top]:
        notes.append("the header is one name short, so the first column is taken as row names")
    names = distinct_names(first)
    unnamed = [name for name, given in zip(names, first, strict=True) if not given]
    return Layout(names, top + 1 + options.skip_below, unnamed, notes, first)


def _fit_header(header: list[str], below: Rows, width: int) -> list[str] | None:
    """Return `header` with `width` names, or None if no program is known to write it so."""
    body = [row for row in below if len(row) == width]
    if len(header) >= width and not any(header[width:]):
        return header[:width]
    if any(VALUE.fullmatch(name) for name in header):
        return None
    if len(header) == width + 1 and header[0] == "#":  # NumPy's savetxt
        return header[1:]
    is_short = len(header) == width - 1 or width / 2 < len(header) < width
    if is_short and not any(any(row[len(header) :]) for row in body):  # Rows end in delimiters.
        return header + [""] * (width - len(header))
    keys = [row[0] for row in body]
    if len(header) == width - 1 > 1 and len(set(keys)) == len(keys):  # R's write.table
        are_row_numbers = keys == [str(number + 1) for number in range(len(keys))]
        if are_row_numbers or not any(VALUE.fullmatch(key) for key in keys):
            return ["", *header]
    return None


def _count_title_rows(rows: Rows, lines: list[int], width: int, missing: set[str]) -> int:
    """Count the rows above the table. They are only skipped if they cannot be data."""
    top, header = _first_table_row(rows, width, missing)
    if top == 0:
        return 0
    above, evidence = rows[:top], HeaderEvidence(header, rows[top + 1 :], missing)
    are_comments = all(row[0].startswith(("#", "%", "|")) for row in above)
    are_lone_cells = max(sum(map(bool, row)) for row in above) == 1
    are_titles = are_lone_cells and not any(VALUE.fullmatch("".join(row)) for row in above)
    follows_empty_line = lines[top] > lines[top - 1] + 1
    is_table_start = follows_empty_line or evidence.names_text_columns
    return top if evidence.is_clear or are_comments or (are_titles and is_table_start) else 0


def _first_table_row(rows: Rows, width: int, missing: set[str]) -> tuple[int, list[str]]:
    """Return the index and the cells of the first row that could start the table, or else 0.

    A row cannot if it does not fit the width, if it is half empty, or if it is a comment or a
    banner above a clear header.
    """
    filled = [sum(map(bool, row)) for row in rows]
    fullest = max(count for count, row in zip(filled, rows, strict=True) if len(row) == width)
    for top, row in enumerate(rows[: min(len(rows) - 1, MOST_TITLE_ROWS)]):
        below = rows[top + 1 :]
        has_unnamed_index = top == 0 and not row[0] and filled[top] != 1  # as pandas writes it
        is_half_empty = 2 * filled[top] <= fullest and not has_unnamed_index
        if is_half_empty or (header := _fit_header(row, below, width)) is None:
            continue
        may_be_banner = filled[top + 1] > filled[top] or row[0].startswith("#")
        if not may_be_banner or len(below[0]) != width:
            return top, header
        if not HeaderEvidence(below[0], below[1:], missing).is_clear:
            return top, header
    return 0, []


class HeaderEvidence:
    """Counts of how the cells of a possible header compare with the columns below them.

    Attributes
    ----------
    words, values : int
        The words, and the values, that stand above columns of numbers, dates or booleans.
    unique, repeated : int
        The cells above columns of text that do not, and that do, occur again in their column.
    """

    def __init__(self, header: list[str], below: Rows, missing: Collection[str] = ()) -> None:
        self.words = self.values = self.unique = self.repeated = 0
        body = [row for row in below if len(row) == len(header)]
        if 2 * body.count(header) < len(body) > ENOUGH:  # The header comes again in joined files.
            body = [row for row in body if row != header]
        for name, *cells in zip(header, *body, strict=True):
            present = [cell for cell in cells if cell not in missing]
            if name in missing or not present:
                continue
            if 2 * sum(map(is_value, present[:20])) > len(present[:20]):
                is_data = is_value(name) or name in present[1:]
                self.values += is_data
                self.words += not is_data
            elif name in present:
                self.repeated += 1
            else:
                self.unique += 1
        self.is_clear = self.words > 0 and self.values == 0
        self.names_text_columns = self.unique > self.repeated and self.values == 0


def is_value(cell: str) -> bool:
    """Tell whether `cell` looks like a number, a date or a boolean."""
    return VALUE.fullmatch(cell) is not None or cell.lower() in ("true", "false")


def _is_header(first: list[str], below: Rows, missing: set[str], line: int) -> bool:
    """Tell whether `first` holds names. A row that could be either is refused."""
    if not below:
        return not any(map(is_value, first))
    evidence = HeaderEvidence(first, below, missing)
    if evidence.words > evidence.values or evidence.names_text_columns:
        return True
    if evidence.repeated or not evidence.values:
        return False
    if _numbers_are_names(first, below, evidence.words > 0):
        return True
    if evidence.words:
        raise InputError(
            f"Line {line:,} mixes words and numbers, so it may be a header or a row. "
            "Say which with --header or --no-header."
        )
    return False


def _numbers_are_names(first: list[str], below: Rows, beside_words: bool) -> bool:
    """Tell headers such as 0, 1, 2, ..., years or wavelengths: monotonic, and unlike the data."""
    body = [row for row in below if len(row) == len(first)]
    numbers, outliers = [], 0
    for name, *cells in zip(first, *body, strict=True):
        if (number := _number(name)) is not None:
            numbers.append(number)
            column = [value for value in map(_number, cells) if value is not None] or [number]
            low, high = min(column), max(column)
            is_only_integer = name.isdecimal() and not any(map(str.isdecimal, cells))
            outliers += is_only_integer or not 2 * low - high <= number <= 2 * high - low
    steps = {after - before for before, after in pairwise(numbers)}
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    is_counting = steps == {1} and (numbers[0] == 0 or FIRST_YEAR <= numbers[0] <= LAST_YEAR)
    if is_counting and (beside_words or len(numbers) >= ENOUGH):
        return True
    is_large = min(len(numbers), len(body)) >= ENOUGH
    return (is_counting or beside_words or is_large) and 2 * outliers > len(numbers)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
