"""Dates and times in their common spellings."""

import re
from datetime import UTC, datetime
from functools import cache

import polars as pl

from nearkin.errors import InputError
from nearkin.io.options import DateOrder

# For each pattern, its format when the day comes first, and when the month does.
DATE_FORMATS = {
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",) * 2,
    r"\d{4}/\d\d?/\d\d?": ("%Y/%m/%d",) * 2,
    r"\d{4}\.\d\d?\.\d\d?": ("%Y.%m.%d",) * 2,
    r"\d\d?/\d\d?/\d{4}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?/\d\d?/\d\d": ("%d/%m/%y", "%m/%d/%y"),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",) * 2,
    r"\d\d\.\d\d\.\d\d": ("%d.%m.%y",) * 2,
    r"\d\d? [A-Za-z]{3,9} \d{4}": ("%d %B %Y",) * 2,
    r"\d\d?-[A-Za-z]{3}-\d{4}": ("%d-%B-%Y",) * 2,
    r"\d\d?-[A-Za-z]{3}-\d\d": ("%d-%B-%y",) * 2,
    r"\d\d[A-Za-z]{3}\d{4}": ("%d%B%Y",) * 2,
    r"[A-Za-z]{3,9} \d\d?, \d{4}": ("%B %d, %Y",) * 2,
    r"[A-Za-z]{3,9} \d\d? \d{4}": ("%B %d %Y",) * 2,
}
TIME_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
ZONED_FORMATS = ("%H:%M:%S%.f%#z", "%H:%M%#z", "%H:%M:%S%.f %#z")
TIME_SUFFIXES = ("", *(f" {time}" for time in TIME_FORMATS + ZONED_FORMATS))
DATE = f"^({'|'.join(DATE_FORMATS)})($|[ T,])"
JAVA_TOKEN = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|%")
# Java's pattern letters, and strptime's for them
JAVA_LETTERS = {"yy": "y", "MMM": "b", "MMMM": "B", "EEEE": "A"} | dict(
    zip("yMdDEHhmsSazZX", "YmdjaHIMSfpZzz", strict=True)
)


def parse_dates(text: pl.Series, order: DateOrder) -> pl.Series:
    """Return `text` as dates or, if any has a time of day, as UTC times. Other cells are null."""
    text = text.str.replace(r"(\d)(?:T|, )(\d\d?:)", "${1} ${2}").str.strip_suffix(" UTC")
    times = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    for pattern, formats in DATE_FORMATS.items():
        rows = text.str.contains(f"^{pattern}($| )").arg_true()
        for time in TIME_SUFFIXES:
            if rows.is_empty():
                break
            directives = formats[order == "month-first"] + time
            found = text.gather(rows).str.to_datetime(directives, time_unit="us", strict=False)
            times = times.scatter(rows, found.dt.replace_time_zone(None))
            rows = rows.filter(found.is_null())
    return _as_dates_if_midnight(times)


def parse_access_times(text: pl.Series) -> pl.Series:
    """Return UTC times if all cells are like 17/May/2015:10:05:03 +0000, and else the `text`."""
    if text.count() and text.str.contains(r"^\d\d/\w{3}/\d{4}:").all():
        for zone in " %z", "":  # A pattern may leave the zone out.
            times = text.str.to_datetime(f"%d/%b/%Y:%H:%M:%S{zone}", time_unit="us", strict=False)
            if times.count() == text.count():
                return times.dt.replace_time_zone(None)
    return text


def parse_syslog_times(text: pl.Series) -> pl.Series | None:
    """Return times if all cells are like Dec 9 06:55:46. They begin in an arbitrary leap year."""
    dated = "2000 " + text.str.replace_all(" +", " ")
    times = dated.str.to_datetime("%Y %b %d %H:%M:%S%.f", time_unit="us", strict=False)
    if times.count() < text.count():
        return None
    years = (times.dt.month().forward_fill().diff() / -12).round().fill_null(0).cum_sum()
    return times + (years * 366 * 86_400e6).cast(pl.Duration("us"))


def parse_by_java_pattern(text: pl.Series, pattern: str) -> pl.Series:
    """Return `text` as `parse_dates` does, by a pattern of Java's SimpleDateFormat."""
    directives = JAVA_TOKEN.sub(_directive, pattern)

    def parse(cell: str | None) -> datetime | None:
        try:
            found = datetime.strptime(cell or "", directives)
        except (ValueError, re.error):
            return None
        return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found

    times = pl.Series(text.name, list(map(cache(parse), text)), pl.Datetime("us"))
    return _as_dates_if_midnight(times) if re.search("%[YymbBdj]", directives) else times.dt.time()


def _directive(token: re.Match[str]) -> str:
    """Translate a run of letters, or a quoted literal, of a Java pattern for `strptime`."""
    if not (letters := token[0])[0].isalpha():
        literal = (letters[1:-1].replace("''", "'") or "'") if letters[0] == "'" else letters
        return literal.replace("%", "%%")
    if (directive := JAVA_LETTERS.get(letters[:4]) or JAVA_LETTERS.get(letters[0])) is None:
        raise InputError(f"Its date pattern has {letters!r}, which is not read. Use ISO dates.")
    return f"%{directive}"


def _as_dates_if_midnight(times: pl.Series) -> pl.Series:
    days = times.cast(pl.Date)
    return days if days.cast(times.dtype).equals(times) else times


def parse_times(text: pl.Series) -> pl.Series:
    """Return `text` as times of day. Other cells are null."""
    readings = (pl.first().str.to_time(time, strict=False) for time in TIME_FORMATS)
    return text.to_frame().select(pl.coalesce(readings)).to_series()
