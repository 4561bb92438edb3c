"""Numbers as people and spreadsheets spell them."""

from typing import NamedTuple

import polars as pl

from nearkin.io.options import DecimalMark

LARGEST_EXACT = 2**53
SIGN, EXPONENT = "[-+]?", "([eE][-+]?[0-9]+)?"
# Thousands separators: 1,234,567, the Indian 12,34,567 and 1 234; with a decimal comma, 1.234.567.
POINT_GROUPS = "[1-9][0-9]{0,2}([, ][0-9]{2,3})*[, ][0-9]{3}"
COMMA_GROUPS = "[1-9][0-9]{0,2}([. ][0-9]{3})+"
NUMBER_PATTERNS: dict[DecimalMark, str] = {
    "point": rf"^{SIGN}(([0-9]*|{POINT_GROUPS})(\.[0-9]*)?{EXPONENT}|(?i:inf(inity)?))$",
    "comma": rf"^{SIGN}(([0-9]*|{COMMA_GROUPS})(,[0-9]*)?{EXPONENT}|(?i:inf))$",
}
ASCII_FORMS = {
    **dict.fromkeys("\xa0\u2009\u202f'’", " "),
    **dict.fromkeys("−–", "-"),
    **{chr(ord(mark) + 0xFEE0): mark for mark in "0123456789.,+-%"},  # Full-width forms.
}
# In CURRENCY and UNIT the second group is the affix, and the others stay.
CURRENCY = r"^([-+(]?)((?:[A-Z]{1,2})?\p{Sc}|(?:USD|EUR|GBP|CHF) ) ?"
UNIT = r"([0-9])( ?(?:%|\p{Sc}|°[CF]?|[a-zµ]{1,3})| \p{L}[\p{L}/²³]*)( ?[-)]?)$"
# (5.00), 5.00- or - 5.00
NEGATIVE = r"^(?:\( ?([0-9.,][0-9., ]*?) ?\)|([0-9.,][0-9., ]*?) ?-|- ([0-9.,][0-9., ]*))$"
BARE_NUMBER = r"^[^\p{L}]*[1-9][^\p{L}]*$"  # not zero, which needs no sign
SIDE = r"(dr|db|debit|cr|credit)\.?"
DEBIT_CREDIT = rf"(?i)^(?:{SIDE} )?(.*?[0-9)\p{{Sc}}])(?: ?{SIDE})?$"


class StrippedNumbers(NamedTuple):
    """Cells that are reduced to digits, separators and a leading sign.

    Attributes
    ----------
    text : polars.Series
        The cells.
    unit : str
        The currency or unit that was removed, if any.
    has_debit_credit : bool
        Whether the signs came from words for debit and credit.
    mixed_units : polars.Series or None
        Each cell's unit, if they differ, so that the numbers cannot be compared.
    """

    text: pl.Series
    unit: str
    has_debit_credit: bool
    mixed_units: pl.Series | None


def strip_affixes(text: pl.Series) -> StrippedNumbers:
    """Remove currencies, units and accounting signs from the likes of $(5.00), 5.00 DR and 5 kg."""
    text, is_negative = _strip_debit_credit(text.str.replace_many(ASCII_FORMS))
    unit, mixed_units = "", None
    for pattern, remainder in ((CURRENCY, "${1}"), (UNIT, "${1}${3}")):
        units = text.str.extract(pattern, 2).str.strip_chars()
        if 2 * units.count() <= text.count():  # The column has a unit only if most cells do.
            continue
        unit, *other_units = units.drop_nulls().unique()
        # A word after only some numbers may be a sign or a factor. A symbol may just be left out.
        is_word = pattern == UNIT and unit[0].isalpha()
        if other_units or (is_word and (units.is_null() & text.str.contains(BARE_NUMBER)).any()):
            mixed_units = units
        text = text.str.replace(pattern, remainder)
    text = text.str.replace(NEGATIVE, "-${1}${2}${3}")
    if is_negative is not None:
        text = ("-" + text).zip_with(is_negative, text).alias(text.name)
    return StrippedNumbers(text, unit, is_negative is not None, mixed_units)


def _strip_debit_credit(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Return the cells without DR and CR, and a mask of the negative ones, or None if none apply.

    Debits are negative. On a card statement the debits are bare, and the credits are negative.
    """
    if not text.str.contains("(?i)d[rb]|cr|debit").any():
        return text, None
    before, amounts, after = text.str.extract_groups(DEBIT_CREDIT).struct.unnest()
    initials = before.fill_null(after).str.head(1).str.to_lowercase()
    is_credit, is_debit = initials.eq_missing("c"), initials.eq_missing("d")
    has_bare = text.str.contains(BARE_NUMBER).any()
    is_decibels = (after == "dB").any()
    if not initials.count() or is_decibels or (has_bare and is_credit.any() and is_debit.any()):
        return text, None
    is_negative = is_credit if has_bare and not is_debit.any() else is_debit
    return amounts.fill_null(text).alias(text.name), is_negative


def parse_numbers(text: pl.Series, mark: DecimalMark) -> pl.Series:
    """Return `text` as floats with `mark` before the decimals, and null where it is no number."""
    marks = {",": "", " ": ""} if mark == "point" else {".": "", " ": "", ",": "."}
    cell = pl.first()
    number = cell.str.replace_many(marks).cast(pl.Float64, strict=False)
    is_number = cell.str.contains(NUMBER_PATTERNS[mark])
    return text.to_frame().select(pl.when(is_number).then(number)).to_series()


def is_exact(integers: pl.Series) -> bool:
    """Tell whether floats can hold each of `integers`."""
    ends = (integers.min(), integers.max())
    return all(abs(end) < LARGEST_EXACT for end in ends if isinstance(end, int))


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    """Return `numbers` as integers if that loses nothing."""
    if not numbers.dtype.is_float():
        return numbers
    integers = numbers.cast(pl.Int64, strict=False)
    return integers if integers.cast(numbers.dtype).equals(numbers) else numbers
