"""Formatting of numbers, lists and users' text for reports."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise, takewhile

from rich.cells import cell_len

from nearkin.io.names import column_title
from nearkin.report.summary import Cell, Number

PAGE_ROWS = 200  # The most rows that a table in a page lists.
_LONGEST_NAME = 60  # The most characters of a name in a sentence or in a terminal.
_CONDITION = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|.)+?(?= (?:and|or) |$)')

# Control characters, bidirectional overrides, and code points that no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Return `text` with control characters spelled out, as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clipped(text: str, width: int, tail_share: float = 1 / 3) -> str:
    """Return `text` with its middle replaced by an ellipsis, if it is wider than `width`."""
    if cell_len(text[: width + 1]) <= width >= len(text):
        return text
    tail = int((width - 1) * tail_share)
    return f"{_prefix(text, width - 1 - tail)}…{_prefix(text[::-1], tail)[::-1]}"


def shortened(texts: Sequence[str], width: int = _LONGEST_NAME) -> list[str]:
    """Return each of `texts` clipped to `width`, in such a way that different texts stay different.

    Texts that would read the same show the part where they differ or, failing that, get a number.
    """
    collisions: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        collisions.setdefault(clipped(text, width), []).append(text)
    short: dict[str, str] = {}
    for usual, group in collisions.items():
        ordered = sorted(group)
        shared = [0, *map(common_prefix_length, pairwise(ordered)), 0]
        for text, lengths in zip(ordered, pairwise(shared), strict=True):
            short[text] = usual if len(group) == 1 else _excerpt(text, max(lengths), width)
    uses, seen = Counter(short.values()), Counter[str]()
    for text, form in short.items():
        if uses[form] > 1:
            seen[form] += 1
            short[text] = f"{form} #{seen[form]}"
    return [short[text] for text in texts]


def common_prefix_length(texts: Sequence[Sequence[str]]) -> int:
    """Return how many first characters, or tokens, all of `texts` have in common."""
    alike = (len(set(items)) == 1 for items in zip(*texts, strict=False))
    return sum(takewhile(bool, alike))


def _excerpt(text: str, position: int, width: int) -> str:
    """Return the start of `text`, an ellipsis, and the text from the word at `position` on."""
    head, before = _prefix(text, width // 4).rstrip(), max(position - width // 4, 0)
    start = max(max(text.rfind(separator, before, position) for separator in " _/") + 1, before)
    rest, room = text[max(start, len(head)) :], width - cell_len(head) - 1
    return f"{head}…{rest if cell_len(rest) <= room else _prefix(rest, room - 1) + '…'}"


def _prefix(text: str, width: int) -> str:
    """Return the longest prefix that fits. Chinese and Japanese characters are two cells wide."""
    ends = accumulate(map(cell_len, text[:width]))
    return text[: sum(end <= width for end in ends)]


def word_list(words: Sequence[object], most: int = 8, conjunction: str = "and") -> str:
    """Return `a, b and c`, or the first `most` words and how many more there are."""
    if len(words) == most + 1:  # The last word says more than "1 more" would.
        most += 1
    shown = shortened([str(word) for word in words[:most]])
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def column_list(names: Sequence[object], most: int = 8) -> str:
    """Return a `word_list` of columns, such as `a and b` or `columns 0 and 3`."""
    if len(names) > 1 and not any(isinstance(name, str) for name in names):
        return f"columns {word_list(names, most)}"
    return word_list(list(map(column_title, names)), most)


def conditions_of(rule: str) -> list[str]:
    """Split a rule's text before each `and` and `or` that is outside quotes.

    The conditions that go on inside brackets are indented.
    """
    parts = [part.strip() for part in _CONDITION.findall(rule)]
    has_brackets = any(part.startswith("or ") for part in parts)
    return [f"    {part}" if has_brackets and part.startswith("and ") else part for part in parts]


def percent(share: float) -> str:
    """Return a share as a percentage that rounds to 0% or 100% only if it is exactly that."""
    if share in (0, 1):
        return f"{share:.0%}"
    nearest_end = min(abs(share), abs(1 - share))
    return f"{share:.{min(6, max(1, math.ceil(-math.log10(nearest_end)) - 2))}%}"


def numbers(values: Iterable[float], form: str | Callable[[float], str] = ",") -> Sequence[Cell]:
    """Return a cell for each of `values`. `form` is a format, or a function such as `percent`."""
    if callable(form):
        return [Number(form(value), value) for value in values]
    spec = form.replace(".", "z.")  # With z, nothing reads -0.000.
    return [Number(format(value, spec), value) for value in values]
