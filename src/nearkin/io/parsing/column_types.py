"""Type inference: parse each column of text as numbers, dates or booleans, judged on all cells."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import polars as pl

from nearkin.io.names import counted, find_name, listed, quoted
from nearkin.io.options import DecimalMark, ReadOptions
from nearkin.io.parsing.dates import DATE, parse_dates, parse_times
from nearkin.io.parsing.numbers import (
    LARGEST_EXACT,
    is_exact,
    parse_numbers,
    strip_affixes,
    whole_if_possible,
)
from nearkin.io.parsing.text_table import TextTable
from nearkin.io.table import LONG_DIGITS, Table

FEW_VALUES = 10  # A column with at most this many distinct values may hold categories.
LOOKS_MISSING = r"^(?i:[-–—.*_]+|n[./]?[ad]\.?|null|missing|#.*[!?])$"
# A digit after at most a sign, a currency, or a word for debit or credit
STARTS_LIKE_NUMBER = r"^(\P{L}{0,4}|[A-Z]{1,3}[ $]|[DC][a-z]+\.? )\d"
HEXADECIMAL = "^0[xX]([0-9a-fA-F]{1,12})$"  # among whole numbers, as in Argus' ports
IPV4 = r"^(([01]?\d\d?|2[0-4]\d|25[0-5])\.){3}([01]?\d\d?|2[0-4]\d|25[0-5])$"
# A point that cannot be a thousands separator, as in 0.123 or 1.5
CLEAR_DECIMAL_POINT = re.compile(r"^-?0\.|\.(\d{1,2}|\d{4,})$")


def infer_types(
    cells: TextTable,
    options: ReadOptions,
    notes: Sequence[str],
    text: Collection[str] = (),
    unnamed: Collection[str] = (),
) -> Table:
    """Parse the columns of text. Those that already have another type keep it.

    Parameters
    ----------
    cells : TextTable
        The trimmed cells.
    options : ReadOptions
        The user's overrides.
    notes : sequence of str
        What the reader has to say of the file, starting with its format. They open the notices.
    text : collection of str
        The columns that the file declares to be text.
    unnamed : collection of str
        The columns that are dropped if they are empty.
    """
    frame = cells.frame
    text = {*text, *(find_name(wanted, frame.columns) for wanted in options.text)}
    frame = frame.drop(name for name in unnamed if not frame[name].count() and frame.width > 1)
    parser = _ColumnParser(cells, options)
    if floats := [column.name for column in frame if column.dtype == pl.Float64]:
        parser.marks.add(cells.mark)
        if cells.mark == "comma":
            parser.notes["decimal commas"] = floats
    columns = frame.to_dict()
    columns |= {
        c.name: parser.parse(c) for c in frame if c.dtype == pl.String and c.name not in text
    }
    columns |= {name: parser.settle_decimal_mark(columns[name]) for name in parser.undecided}
    usual = dict.fromkeys(columns, mark) if (mark := parser.usual_mark()) else {}
    return Table(
        pl.DataFrame(columns),
        notices=(*notes, *(f"{how} in {listed(names, 3)}" for how, names in parser.notes.items())),
        doubts=parser.doubts,
        typed={c.name: c for c in cells.raw if _must_keep_text(c, columns.get(c.name), cells)},
        reread=cells.reread,
        spellings=usual | parser.spellings,
        readings=parser.readings,
        rewritten=frozenset(parser.rewritten),
        stored_as_text=True,
    )


def _must_keep_text(raw: pl.Series, parsed: pl.Series | None, cells: TextTable) -> bool:
    """Tell whether `raw` can neither be restored from its values nor be read again."""
    if parsed is None or raw.dtype != pl.String:
        return False
    if parsed.dtype.is_float():
        return cells.reread is None
    return not parsed.cast(pl.String).equals(raw)


class _ColumnParser:
    """Parses columns one by one, and collects what they show about the file.

    Each step returns the parsed column, or the text as it is if it has no one clear reading.

    Attributes
    ----------
    marks : set
        The decimal marks that some column has shown beyond doubt.
    undecided : dict
        For each column such as 1,234, its values under both decimal marks.
    notes : dict
        For each conversion that the user is told of, the columns that it was applied to.
    doubts, spellings, readings, rewritten
        As in `Table`.
    """

    def __init__(self, cells: TextTable, options: ReadOptions) -> None:
        self.cells, self.options = cells, options
        self.marks: set[DecimalMark] = set()
        self.undecided: dict[str, dict[str, pl.Series]] = {}
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.doubts: dict[str, str] = {}
        self.spellings: dict[str, str] = {}
        self.readings: dict[str, dict[str, pl.Series]] = {}
        self.rewritten: set[str] = set()

    def usual_mark(self) -> DecimalMark | None:
        """Return the decimal mark that was given, or the only one that the file has shown."""
        return self.options.decimal or (next(iter(self.marks)) if len(self.marks) == 1 else None)

    def parse(self, text: pl.Series) -> pl.Series:
        """Parse a column, trying first the plain numbers that a cast can read."""
        stored = self.cells.numbers.get(text.name)
        if stored is not None and stored.count() == text.count():
            return whole_if_possible(stored)
        integers = text.cast(pl.Int64, strict=False)
        if integers.count() == text.count() and is_exact(integers):
            return _integers_unless_ids(text, integers)
        floats = text.cast(pl.Float64, strict=False)
        if floats.count() == text.count():
            return self._floats(text, floats) if stored is None else self._formatted_numbers(text)
        if integers.count():
            integers = integers.fill_null(text.str.extract(HEXADECIMAL).str.to_integer(base=16))
            if integers.count() == text.count():
                self.notes["hexadecimal numbers"].append(text.name)
                return integers
        return self._parse_by_pattern(text)

    def _parse_by_pattern(self, text: pl.Series) -> pl.Series:
        """Parse booleans, dates, times of day, or numbers with separators and units."""
        distinct = text.unique()
        if len(distinct) <= 100:
            words = {word.lower() for word in distinct.drop_nulls().to_list()}
            if words <= {"true", "false"}:
                return text.str.to_lowercase() == "true"
            if not re.search(r"\d", "".join(words)):
                return text
        if 2 * text.str.contains(DATE).sum() > text.count():
            return self._dates(text)
        if text.str.contains(r"^\d\d?:\d\d").all():
            times = parse_times(text)
            return times if times.count() == text.count() else text
        if self.options.decimal != "comma" and distinct.str.contains(IPV4).all():
            # They fit 1.234.567.890 too, which is how a saved review may have read them.
            self.readings[text.name] = {"comma": parse_numbers(text, "comma")}
            return text
        may_be_numbers = distinct.str.contains(STARTS_LIKE_NUMBER).any()
        return self._formatted_numbers(text) if may_be_numbers else text

    def settle_decimal_mark(self, text: pl.Series) -> pl.Series:
        """Parse an `undecided` column by the decimal mark that the rest of the file uses."""
        readings, mark = self.undecided[text.name], self.usual_mark()
        differs = readings["point"] != readings["comma"]
        has_comma, delimiter = "," in text[differs.arg_true()[0]], self.options.separator
        if mark is None and not has_comma and delimiter != ";" and not self.marks:
            mark = "point"
        if mark is None and has_comma and delimiter == "," and not differs.all():
            mark = "point"  # 45 beside 1,234: decimals would come in other lengths too.
        if mark is None:
            return self._doubt_reading(text, readings, "--decimal", ".15g")
        return self._accept(text, readings[mark], mark)

    def _floats(self, text: pl.Series, floats: pl.Series) -> pl.Series:
        """Check a cast to floats, which misreads 1.234 for a thousand and rounds long ids."""
        if any(CLEAR_DECIMAL_POINT.search(cell or "") for cell in text[:20].to_list()):
            self.marks.add("point")
            return floats
        if not text.str.contains("^[-+]?[0-9]+$").all():
            return self._formatted_numbers(text)
        if 2 * (floats.abs() >= LARGEST_EXACT).sum() >= floats.count():
            self.spellings[text.name] = LONG_DIGITS
            return text
        return floats

    def _formatted_numbers(self, text: pl.Series) -> pl.Series:
        """Parse numbers with units and separators, by the decimal mark that fits more cells."""
        bare, unit, has_debit_credit, mixed_units = strip_affixes(text)
        point, comma = parse_numbers(bare, "point"), parse_numbers(bare, "comma")
        if (stored := self.cells.numbers.get(text.name)) is not None:
            point, comma = stored.fill_null(point), stored.fill_null(comma)
        mark: DecimalMark = "point" if point.count() >= comma.count() else "comma"
        numbers = point if mark == "point" else comma
        if has_debit_credit or mixed_units is not None:
            self.rewritten.add(text.name)
        if mixed_units is not None:
            return self._doubt_units(text, numbers, mixed_units)
        if numbers.count() < text.count():
            return self._doubt_cells(text, numbers, "amounts" if has_debit_credit else "numbers")
        if has_debit_credit:
            self.notes["debits and credits with opposite signs"].append(text.name)
        if unit:
            self.notes[f"numbers without their {quoted(unit)}"].append(text.name)
        if point.count() != comma.count():
            self.marks.add(mark)
        elif not point.equals(comma):
            self.undecided[text.name] = {"point": point, "comma": comma}
            return text
        return self._accept(text, numbers, mark)

    def _accept(self, text: pl.Series, numbers: pl.Series, mark: DecimalMark) -> pl.Series:
        """Record the decimal mark, and return `numbers`: as integers if no cell has decimals."""
        if mark == "comma":
            self.notes["decimal commas"].append(text.name)
        if text.str.contains("[.,]").any():
            self.spellings[text.name] = mark
        has_decimals = text.str.contains("[.eE]" if mark == "point" else "[,eE]").any()
        return numbers if has_decimals else whole_if_possible(numbers)

    def _dates(self, text: pl.Series) -> pl.Series:
        """Parse dates in the order that was given, or else in the one that fits more cells."""
        order = self.options.dates or "day-first"
        dates = other = parse_dates(text, order)
        if self.options.dates is None and text.str.contains(r"^\d\d?[/-]\d").any():
            other = parse_dates(text, "month-first")
        if self.options.dates or dates.count() != other.count():
            if other.count() > dates.count():
                dates, order = other, "month-first"
            self.spellings[text.name] = order
        if dates.count() < text.count():
            return self._doubt_cells(text, dates, "dates")
        if other.count() < dates.count() or dates.equals(other):
            return dates
        readings = {"day-first": dates, "month-first": other}
        return self._doubt_reading(text, readings, "--dates", "%d %B")

    def _doubt_reading(
        self, text: pl.Series, readings: dict[str, pl.Series], option: str, style: str
    ) -> pl.Series:
        """Doubt a column with two `readings`, each under the value of `option` that picks it."""
        first, second = readings.values()
        row = (first != second).arg_true()[0]
        choices = (f"{values[row]:{style}} ({option} {name})" for name, values in readings.items())
        self.readings[text.name] = readings
        self.doubts[text.name] = (
            f"In column {quoted(text.name)}, {self.cells.cite(text, [row])} may be "
            f"{' or '.join(choices)}. Say which."
        )
        return text

    def _doubt_cells(self, text: pl.Series, values: pl.Series, kind: str) -> pl.Series:
        """Doubt a column that is of `kind` but for some cells, unless it holds categories."""
        rows = (text.is_not_null() & values.is_null()).arg_true()
        words = text.gather(rows).unique(maintain_order=True)
        if not values.count() or (kind == "numbers" and _are_categories(values, words, len(rows))):
            return text
        shown = self.cells.cite(text, rows[:5]) + (" and more" if len(rows) > 5 else "")
        self.doubts[text.name] = (
            f"Column {quoted(text.name)} holds {kind} but for {counted(len(rows), 'cell')}: "
            f"{shown}. Mend the file, or use --missing {' '.join(map(quoted, words[:5]))} to read "
            "a gap, --nominal to read the column as categories, or --ignore to leave it out."
        )
        if rows.to_list() == [0]:
            advice = " If that row holds units, use --skip-below 1; if names, --skip 1."
            self.doubts[text.name] += advice
        return text

    def _doubt_units(self, text: pl.Series, numbers: pl.Series, units: pl.Series) -> pl.Series:
        """Doubt quantities with a few different units. Integers with several may be codes."""
        units = units.fill_null("").filter(has_number := numbers.is_not_null())
        are_quantities = (numbers % 1 != 0).any() or units.filter(units != "").n_unique() == 1
        if are_quantities and numbers.n_unique() > FEW_VALUES >= units.n_unique() > 1:
            shown = self.cells.cite(text, has_number.arg_true().gather(units.arg_unique()[:3]))
            self.doubts[text.name] = (
                f"Column {quoted(text.name)} holds numbers with different units or signs: {shown}. "
                "Write them as plain numbers, or use --nominal or --ignore."
            )
        return text


def _integers_unless_ids(text: pl.Series, integers: pl.Series) -> pl.Series:
    """Zero-padded integers that are nearly all distinct are ids. An empty column is of floats."""
    if not text.count():
        return text.cast(pl.Float64)
    is_padded = text.str.contains("^0[0-9]{2}").any()
    return text if is_padded and text.n_unique() > 0.9 * len(text) else integers


def _are_categories(numbers: pl.Series, words: pl.Series, word_cells: int) -> bool:
    """Tell categories such as 2, 4 and "more" from a numeric column with stray `words` in it."""
    number_cells = numbers.count()
    words_are_rare = word_cells <= max((number_cells + word_cells) / 10, min(3, number_cells))
    are_continuous = numbers.n_unique() > FEW_VALUES and (
        len(words) <= FEW_VALUES or (number_cells > word_cells and (numbers % 1 != 0).any())
    )
    return not (words_are_rare or are_continuous or words.str.contains(LOOKS_MISSING).all())
