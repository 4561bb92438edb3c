"""Numbers as people and spreadsheets spell them."""

import polars as pl

from nearkin.tables.options import DecimalMark

LARGEST_EXACT = 2**53
SIGN, EXPONENT = "[-+]?", "([eE][-+]?[0-9]+)?"
GROUPED = "[1-9][0-9]{{0,2}}({0}[0-9]{{2,3}})*{0}[0-9]{{3}}"
SPELLINGS: dict[DecimalMark, str] = {
    "point": rf"^{SIGN}(([0-9]*|{GROUPED.format('[, ]')})(\.[0-9]*)?{EXPONENT}|(?i:inf(inity)?))$",
    "comma": rf"^{SIGN}(([0-9]*|[1-9][0-9]{{0,2}}([. ][0-9]{{3}})+)(,[0-9]*)?{EXPONENT}|(?i:inf))$",
}
PLAIN_FORMS = {
    **dict.fromkeys("\xa0\u2009\u202f'’", " "),
    **dict.fromkeys("−–", "-"),
    **{chr(ord(mark) + 0xFEE0): mark for mark in "0123456789.,+-%"},  # Full-width forms.
}
CURRENCY = r"^([-+(]?)((?:[A-Z]{1,2})?\p{Sc}|(?:USD|EUR|GBP|CHF) ) ?"
UNIT = r"([0-9])( ?(?:%|\p{Sc}|°[CF]?|[a-zµ]{1,3})| \p{L}[\p{L}/²³]*)(\)?)$"


def undressed(text: pl.Series) -> tuple[pl.Series, str]:
    """Return `text` with plain signs and digits and without its usual unit, and that unit."""
    text = text.str.replace_many(PLAIN_FORMS)
    unit = ""
    for pattern, rest in ((CURRENCY, "${1}"), (UNIT, "${1}${3}")):
        units = text.str.extract(pattern, 2).str.strip_chars()
        found = units.drop_nulls()
        if 2 * len(found) > text.count() and found.n_unique() == 1:
            text, unit = text.str.replace(pattern, rest), found[0]
    return text.str.replace(r"^(?:\(([0-9.,][0-9., ]*)\)|([0-9.,][0-9., ]*)-)$", "-${1}${2}"), unit


def parse_numbers(text: pl.Series, mark: DecimalMark) -> pl.Series:
    """Return `text` as floats with `mark` before the decimals, and null where it is no number."""
    marks = {",": "", " ": ""} if mark == "point" else {".": "", " ": "", ",": "."}
    cell = pl.first()
    number = cell.str.replace_many(marks).cast(pl.Float64, strict=False)
    return text.to_frame().select(pl.when(cell.str.contains(SPELLINGS[mark])).then(number))[:, 0]


def with_hexadecimal(text: pl.Series, wholes: pl.Series) -> pl.Series:
    """Return `wholes`, filled in where `text` has the likes of 0x0303, as Argus' ports do."""
    digits = text.str.extract("^0[xX]([0-9a-fA-F]{1,12})$")
    return wholes.fill_null(digits.str.to_integer(base=16))


def is_exact(wholes: pl.Series) -> bool:
    """Tell whether floats can hold each of `wholes`."""
    ends = (wholes.min(), wholes.max())
    return all(abs(end) < LARGEST_EXACT for end in ends if isinstance(end, int))


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    """Return `numbers` as integers if that loses nothing."""
    if not numbers.dtype.is_float():
        return numbers
    wholes = numbers.cast(pl.Int64, strict=False)
    return wholes if wholes.cast(numbers.dtype).equals(numbers) else numbers
