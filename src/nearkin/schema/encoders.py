"""How each kind of fitted `Column` turns a table's cells into floats."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache, partial
from hashlib import blake2b

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.names import find_name, listed, quoted
from nearkin.schema import conversion
from nearkin.schema.case_variants import folded
from nearkin.schema.columns import Column, Kind, Name, spell
from nearkin.schema.features import side_by_side
from nearkin.schema.raw_table import RawTable, vector_of

Strings = Sequence[str | None]
Texts = Mapping[int, Strings]  # each text column's cells, by its place
_TRUTHS = {"false": "0", "true": "1"}


def encode_columns(
    table: RawTable, names: Sequence[Name], columns: Sequence[Column]
) -> Iterator[tuple[Column, Floats]]:
    """Yield each fitted column with any further categories, and the values of `names` under it."""
    strings = lru_cache(1)(partial(texts_in, table))  # A rule may name several phrases of a text.
    for column, name in zip(columns, names, strict=True):
        if column.kind == "nominal":
            yield _categories(table, name, column)
        elif column.kind == "text":
            yield with_templates(column, strings(name))
        elif column.kind == "phrase":
            yield column, phrase_flags(strings(name), column.phrase)
        else:
            yield column, _numbers(table, name, column)


def locate(wanted: Sequence[Name], names: Sequence[Name]) -> list[Name | None]:
    """For each of `wanted`, the one of `names` that it is but for case or type, or else None."""
    found = {name: name for name in names}
    for name in set(wanted).difference(found):
        with suppress(InputError):
            found[name] = find_name(name, names, False)
    return [found.get(name) for name in wanted]


def with_templates(known: Column, strings: Strings) -> tuple[Column, Floats]:
    """A text column whose categories go on with the templates of these cells, and their values."""
    categories = conversion.templates_as_categories(strings, known.slots)
    place = {category: n for n, category in enumerate(known.categories)}
    codes = [place.setdefault(template, len(place)) for template in categories.texts]
    return known._replace(categories=tuple(place)), categories.recoded(codes)


def texts_in(cells: RawTable, name: Name) -> list[str | None]:
    """A text column's cells, as a search and a rule read them."""
    return conversion.strings_of(cells, name)


def text_hashes(strings: Strings) -> Floats:
    """As many bits of a hash as a float holds, the same in any process. NaN for a missing cell."""

    def hashed(text: str) -> int:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=7).digest()
        return int.from_bytes(digest) >> 3

    return np.array([np.nan if text is None else hashed(text) for text in strings], np.float64)


def phrase_flags(strings: Strings, phrase: str) -> Floats:
    """1 for a cell that contains the phrase as typed, 0 for any other, NaN for a missing one."""
    return np.array([np.nan if text is None else phrase in text for text in strings], np.float64)


def categories_in(cells: RawTable, name: Name) -> tuple[list[str], Rows]:
    """A column's categories as typed, and each row's place among them; -1 for a missing value."""
    texts, _, codes, _ = conversion.categories_of(cells, name)
    return texts, codes


def moments_in(names: Sequence[Name], cells: RawTable) -> Floats:
    """Rows × clocks, as numbers that rise with time."""
    return side_by_side([_moments(cells, name) for name in names], cells.height)


def _moments(cells: RawTable, name: Name) -> Floats:
    if found := _parsed(cells, name, Column(name, "date")):
        return found[1]
    from nearkin.io.parsing.dates import parse_syslog_times

    times = parse_syslog_times(cells.texts(name).to_series())
    if times is not None and (found := conversion.vector_numbers(times.to_numpy(), name)):
        return found[1]
    doubt = cells.table.doubts.get(str(name)) if cells.table else None
    raise InputError(doubt or f"The time {quoted(name)} must hold dates or numbers.")


def infinity_message(row: int, name: Name) -> str:
    return (
        f"Row {row} holds an infinity in column {name!r}. Replace it with a number, or read it as "
        "a gap with --missing inf -inf."
    )


def _numbers(cells: RawTable, name: Name, known: Column) -> Floats:
    table, found = cells.table, _parsed(cells, name, known)
    if found is None or (found[0] != known.kind and not np.isnan(found[1]).all()):
        change = f"Column {name!r} was {known.kind} and is now {found[0] if found else 'text'}."
        raise InputError(table.doubts.get(str(name), change) if table else change)
    values = floats = found[1]
    if known.origin:
        values = conversion.counted_from(known.origin, cells, name, floats)
    if known.missing:
        codes = [float(key) for key in map(_value_key, known.missing) if isinstance(key, Decimal)]
        values = np.where(np.isin(floats, codes), np.nan, values)
    return values if known.constant is None else known.denoised(values)


def _parsed(cells: RawTable, name: Name, known: Column) -> tuple[Kind, Floats] | None:
    """A column's kind and values, or None if it holds neither numbers nor dates.

    A few rows may leave ambiguous, or as text, what the whole table showed to be either.
    """
    readings = cells.table.readings.get(str(name)) if cells.table else None
    if readings and known.spelling and known.spelling in readings:
        return conversion.vector_numbers(vector_of(readings[known.spelling], str(name)), name)
    if (found := conversion.numbers_of(cells, name)) or readings is not None:
        return found
    categories = conversion.categories_of(cells, name)
    texts = [t.replace(",", ".") if known.spelling == "comma" else t for t in categories.texts]
    words = [None if text in known.missing else _TRUTHS.get(text, text) for text in texts]
    try:
        if known.kind == "number":
            parsed = np.array([word and _number(word, known) for word in words], np.float64)
        else:
            parsed = np.array(words, "M8[us]")
    except ValueError:
        return None
    found = conversion.vector_numbers(parsed, name)
    return found and (found[0], categories.recoded(found[1]))


def _number(word: str, known: Column) -> float:
    if known.unit and ":" in word:
        hours, minutes, seconds = map(float, f"{word}:0".split(":")[:3])
        return 3600 * hours + 60 * minutes + seconds
    return int(word, 16) if word.lower().startswith("0x") else float(word)


def _categories(cells: RawTable, name: Name, known: Column) -> tuple[Column, Floats]:
    """Text meets text as typed. Where either side has lost its spelling, values meet values."""
    place = {category: code for code, category in enumerate(known.categories)}
    categories = conversion.categories_of(cells, name, place)
    by_case = {folded(category): code for category, code in place.items()} if known.merged else {}
    by_value: dict[object, list[str]] = {}
    for category in () if known.as_typed and categories.as_typed else known.categories:
        by_value.setdefault(_value_key(category), []).append(category)

    def code_of(text: str, value: object) -> float:
        alike = by_value.get(_value_key(spell(value)), []) if by_value else []
        if len(alike) > 1 and not categories.as_typed:
            raise InputError(
                f"Column {quoted(name)} now holds {text}, which may be any of the levels "
                f"{listed(alike)}. Give the column as text."
            )
        if text in place or len(alike) == 1:
            return place[text if text in place else alike[0]]
        if text in known.missing:
            return np.nan
        if known.merged and by_case.setdefault(folded(text), len(place)) < len(place):
            return by_case[folded(text)]
        return place.setdefault(text, len(place))

    codes = list(map(code_of, categories.texts, categories.values))
    return known._replace(categories=tuple(place)), categories.recoded(codes)


def _value_key(text: str) -> object:
    try:
        return number if (number := Decimal(text)).is_finite() else text
    except InvalidOperation:
        return text.lower() if text.lower() in _TRUTHS else text
