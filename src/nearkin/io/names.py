"""Column names: making them distinct, finding them, and quoting users' text in messages."""

import difflib
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from nearkin.errors import InputError

LONGEST_QUOTE = 60
# Fixed-width exports pad with NULs, and DOS ended files with Ctrl-Z.
SPACES = " \t\r\n\x0b\x0c\0\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def column_title(name: object) -> str:
    """Return a column's name, or `column 3` for one that has only a position."""
    return name if isinstance(name, str) else f"column {name}"


def quoted(text: object) -> str:
    """Return a short form of `text` in quotes, with control characters spelled out."""
    if not isinstance(text, str):
        return str(text)
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")


def listed(texts: Sequence[object], most: int = 6) -> str:
    """Return the first `most` of `texts`, quoted, and how many more there are."""
    shown = ", ".join(quoted(text) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tidy(text: str) -> str:
    """Return `text` without outer spaces and with its accents composed."""
    return unicodedata.normalize("NFC", text.strip(SPACES).strip()).replace("\xa0", " ")


def distinct_names(header: Sequence[str]) -> list[str]:
    """Return `header` with empty names as `unnamed_<position>` and repeats as `name_2`, ..."""
    given = [tidy(name) for name in header]
    taken = set(given)
    repeats: dict[str, int] = {}
    names = []
    for position, written in enumerate(given):
        name = stem = written or f"unnamed_{position}"
        if (name.startswith("^") and name.endswith("$")) or name == "*":
            name = stem = f"({name})"  # Polars would take it for a pattern that picks columns.
        if stem in repeats or (stem != written and stem in taken):
            while name in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                name = f"{stem}_{repeats[stem]}"
        repeats.setdefault(stem, 1)
        taken.add(name)
        names.append(name)
    return names


def stored_index(about: Mapping[str, Any] | None) -> tuple[str, ...]:
    """Return the columns that pandas' or Dask's metadata names as the index. A range has none."""
    names = (about or {}).get("index_columns", ())
    return tuple(tidy(name) for name in names if isinstance(name, str))


def find_name(wanted: Any, names: Sequence[Any], by_position: bool = True) -> Any:
    """Return the one of `names` that `wanted` means: a name or, failing that, a position."""
    if not isinstance(wanted, bool) and wanted in names:
        return names[names.index(wanted)]
    text, spelled = tidy(str(wanted)), {str(name): name for name in names}
    if text in spelled:
        return spelled[text]
    if by_position and text.isdecimal() and len(text) < 10 and int(text) < len(names):
        return names[int(text)]
    folded = [name for name in spelled if name.casefold() == text.casefold()]
    if len(folded) == 1:
        return spelled[folded[0]]
    near = folded or difflib.get_close_matches(text, spelled)
    hint = f"Did you mean {listed(near)}?" if near else f"The columns are {listed(names, 12)}."
    positions = f" A position from 0 to {len(names) - 1} works too." if by_position else ""
    raise InputError(f"There is no column {quoted(wanted)}. {hint}{positions}")


def rate(share: float) -> str:
    """A share as a percentage with two significant digits, and 100% only if it is all."""
    shown = format(Decimal(f"{100 * share:.2g}"), "f")
    return "over 99%" if shown == "100" and share < 1 else f"{shown}%"
