"""Numbers and users' text in the forms that summaries use."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nearkin.report.summary import Cell, Number

if TYPE_CHECKING:
    from nearkin.data.columns import Column

PAGE_ROWS = 200

# Control characters, marks that reorder text, and code points that no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Return `text` with control characters spelled out, as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clipped(text: str, longest: int) -> str:
    """Return `text` in at most `longest` characters, keeping both ends since either may tell."""
    if len(text) <= longest:
        return text
    tail = (longest - 1) // 3
    return f"{text[: longest - 1 - tail]}…{text[len(text) - tail :]}"


def series(words: Sequence[object], most: int = 8, last: str = "and") -> str:
    """Return `a, b and c`, or the first `most` and how many more there are."""
    most += len(words) == most + 1  # The last word says more than "1 more".
    shown = [clipped(str(word), 60) for word in words[:most]]
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def percent(share: float) -> str:
    """Return a share as a percentage that rounds to 0% or 100% only if it is exactly that."""
    if share in (0, 1):
        return f"{share:.0%}"
    nearest_end = min(abs(share), abs(1 - share))
    return f"{share:.{min(6, max(1, math.ceil(-math.log10(nearest_end)) - 2))}%}"


def count_cell(count: int) -> Number:
    """Return a count with its thousands marked."""
    return Number(f"{count:,}", count)


def share_cell(share: float) -> Number:
    """Return a share as a percentage."""
    return Number(percent(share), share)


def decimal_cell(value: float, form: str = ".3f") -> Number:
    """Return a score or a distance."""
    return Number(format(value, form), value)


def value_cell(column: Column, value: float) -> Cell:
    """Return one of a column's values in the table's own units."""
    text = clipped(column.show(value), 60)
    return text if column.has_levels or math.isnan(value) else Number(text, value)
