"""Columns that say when a row was recorded. Later rows have other times, so none recurs."""

import re

import numpy as np

from nearkin.arrays import Floats
from nearkin.schema.columns import Column, Name
from nearkin.schema.row_sample import CellKind, ColumnSample
from nearkin.schema.text.templates import MONTHS_AND_DAYS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TIME = _words(
    "time timestamp datetime date ts tstamp stamp epoch clock when at created recorded logged "
    "datum zeit zeitstempel fecha hora heure 时间 日期 時間 日時 дата время"
)
_OF_THE_ROW = _words(
    "event log record row start end first last sample generated received observed elapsed "
    "transaction trans txn tx order invoice sale purchase payment visit sample reading "
    "utc unix local day hour s sec secs seconds ms millis us ns on of"
)
_DAYS = _words("year yr month mon day date")
_HOURS = _words("hour hr minute min second sec millisecond ms weekday")
_BIRTH = re.compile(r"birth|born|\bdob\b|bday|geburt|naissance|nacimiento|生日|出生|生年|рожд")
_SCATTER = _words("fsc ssc")  # light scatter, which every flow cytometer measures

_DATE = re.compile(
    rf"(?i)\d{{4}}[-./]\d\d?[-./]\d|\d[-./]\d\d?[-./]\d{{4}}|\d/\d\d?/\d\d|\d{{8}}[-T ]\d"
    rf"|\b({MONTHS_AND_DAYS})\b"
)
_TIME_OF_DAY = re.compile(r"(?<![\d:])\d\d?:\d\d?(?!\d)|-\d\d\.\d\d\.\d\d")
_STAMP = re.compile(rf"(?i)([\d\W_]++|{MONTHS_AND_DAYS}|[ap]m|[a-z]{{1,3}}t\b|utc|[tz])++")
_EPOCHS = (6e8, 4.2e9)  # 1989 to 2103
DAY, _DECADE = 86_400, 3.2e8
_DATE_PARTS, _FEWEST_IN_ORDER = 3, 10
_MOSTLY = 0.9
_MOST_WRAPS = 0.15  # of a calendar's steps, as from Sunday to Monday


def clocks_among(samples: list[ColumnSample], are_events: bool) -> set[Name]:
    """The columns that each hold a row's time, or that hold it together.

    A cytometer's own file has its events in the order of recording, so any channel that runs with
    them is a clock. An export may have been sorted.
    """
    is_export = any(_SCATTER.intersection(sample.words) for sample in samples)

    def is_clock(sample: ColumnSample) -> bool:
        is_channel = are_events or (is_export and not {"t", "time"}.isdisjoint(sample.words))
        if is_channel and (sample.words == ["time"] or _never_falls(sample)):
            return True
        return not are_events and _is_clock(sample)

    clocks = list(filter(is_clock, samples))
    together = {sample.name for sample in clocks + _calendar(samples, clocks)}
    return together if len(together) > 1 else {sample.name for sample in clocks}


def _calendar(samples: list[ColumnSample], clocks: list[ColumnSample]) -> list[ColumnSample]:
    """Columns such as Month, Day and Time. One alone is a measurement, and so are hours alone."""
    days = [sample for sample in samples if " ".join(sample.words) in _DAYS]
    hours = [sample for sample in samples if " ".join(sample.words) in _HOURS]
    if len(days) < _DATE_PARTS:
        days, hours = list(filter(_mostly_advances, days)), list(filter(_mostly_advances, hours))
    if any(map(_is_whole_time, clocks)):
        return days  # Someone has derived the hours, for their cycle.
    times = [sample for sample in samples if _is_named(sample) and _kind(sample) == "time"]
    return days + hours + times if days or clocks else []


def with_moment(cell: str) -> str:
    """A clock's cell and, if it counts from 1970, the time that it stands for."""
    if not re.fullmatch(r"\d{9,19}(\.\d+)?", cell):
        return cell
    seconds = epoch_seconds(np.array([float(cell)]))
    return cell if seconds is None else f"{cell} ({Column('', 'date').spell(int(seconds[0]))})"


def _is_clock(sample: ColumnSample) -> bool:
    kind, is_named, cells = _kind(sample), _is_named(sample), sample.cells
    if kind == "string" or _BIRTH.search(" ".join(sample.words)):
        return False
    may_be_time = not sample.words or not _TIME.isdisjoint(sample.words)
    if kind == "date":
        is_instant = _is_whole_time(sample) and 2 * len(set(cells)) > len(cells)
        return is_named or (may_be_time and is_instant) or _is_in_order(sample)
    if kind == "number" and (seconds := epoch_seconds(cells)) is not None:
        is_brief = float(np.ptp(seconds)) < _DECADE
        return bool(sample.words and may_be_time) or (is_brief and _is_in_order(sample))
    if is_named and kind == "number" and ((cells >= 1900_01_01) & (cells < 2100_01_01)).all():
        return True  # Dates are packed, as in 20240131.
    return (is_named or (kind == "time" and not sample.words)) and _is_in_order(sample)


def _is_named(sample: ColumnSample) -> bool:
    """Whether a name speaks of the row's own time: `created_at`, but not `response_time`."""
    words = set(sample.words)
    return sample.name == "t" or (bool(words & _TIME) and words <= _TIME | _OF_THE_ROW)


def _kind(sample: ColumnSample) -> CellKind:
    """Logs spell their times in more ways than any reader knows, so strings are judged too."""
    first = sample.cells[:50]
    if sample.kind != "string" or not all(map(_STAMP.fullmatch, first)):
        return sample.kind
    if all(_DATE.search(cell) and re.search(r"\d", cell) for cell in first):
        return "date"
    if all(map(_TIME_OF_DAY.search, first)):
        return "date" if all(re.search(r"\d[-/]\d+[ T]", cell) for cell in first) else "time"
    return "string"


def _is_whole_time(sample: ColumnSample) -> bool:
    """Whether a column gives both the day and the time of day."""
    if sample.kind == "string":
        return _kind(sample) == "date" and bool(_TIME_OF_DAY.search(sample.cells[0]))
    if sample.kind == "date":
        return bool((sample.cells % DAY).any())
    return sample.kind == "number" and epoch_seconds(sample.cells) is not None


def epoch_seconds(cells: Floats) -> Floats | None:
    """The cells as seconds since 1970, if they can be that or its thousandths, and so on."""
    low, high = (end.reduce(cells, initial=np.nan) for end in (np.fmin, np.fmax))
    for unit in 1, 1e3, 1e6, 1e9:
        if _EPOCHS[0] <= low / unit <= high / unit < _EPOCHS[1]:
            return cells / unit
    return None


def _is_in_order(sample: ColumnSample) -> bool:
    """Whether cells run one way: step by step, as in files joined, or on the whole, as in logs."""
    ranks = _ranks(sample)
    if len(ranks) < _FEWEST_IN_ORDER or not len(steps := np.diff(ranks)[np.diff(ranks) != 0]):
        return False
    trend = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    return bool(max(np.mean(steps > 0), np.mean(steps < 0), abs(trend)) >= _MOSTLY)


def _never_falls(sample: ColumnSample) -> bool:
    """Whether numbers keep rising, but for a counter that starts again now and then."""
    steps = np.diff(sample.cells) if sample.kind == "number" else np.empty(0)
    return bool(np.sum(steps > 0) >= _FEWEST_IN_ORDER * (1 + np.sum(steps < 0)))


def _mostly_advances(sample: ColumnSample) -> bool:
    """Whether a part of a calendar seldom goes back from one row to the next."""
    steps = np.diff(_ranks(sample))
    return bool(min(np.sum(steps < 0), np.sum(steps > 0)) <= _MOST_WRAPS * len(steps))


def _ranks(sample: ColumnSample) -> np.ndarray:
    return np.unique(sample.cells, return_inverse=True)[1]
