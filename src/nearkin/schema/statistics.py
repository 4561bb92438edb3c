"""One pass over a table's partitions, for the column statistics that roles are decided on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, Self, cast

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.errors import InputError
from nearkin.schema import conversion
from nearkin.schema.columns import (
    LARGEST_RESIDUE,
    Column,
    Kind,
    Name,
    residue_margin,
    rounded_constants,
)
from nearkin.schema.features import Extremes, side_by_side
from nearkin.schema.partitions import Future, Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.target import Labels, lined_up

LABEL = -1  # the label's place among the columns with categories
_BYTES_PER_CATEGORY = 100
_FIRST_ROWS = 32  # enough to show that most columns do not count rows

CategoryCounts = dict[int, Counter[Any]]  # by a column's place, how often each category occurs


class LabelSource(NamedTuple):
    """The label's column, or else each partition's labels, or neither.

    For a continuous target, `continuous` has each partition's numbers.
    """

    name: Name | None
    given: list[Any] | None
    continuous: list[Future] | None = None
    notices: Sequence[str] = ()

    def map(self, table: Partitions, task: Callable[..., Any], names: list[Name]) -> list[Future]:
        """Start `task(partition, labels)` on each. One reading gives both, so they line up."""
        is_continuous = self.continuous is not None
        return self._read(table, partial(_with_labels, task, self.name, is_continuous), names)

    def as_numbers(self, table: Partitions) -> list[Future]:
        """Each partition's labels as floats, or None if they are not numbers."""
        return self._read(table, partial(_label_numbers, self.name), [])

    def _read(self, table: Partitions, task: Callable[..., Any], names: list[Name]) -> list[Future]:
        wanted = names if self.name is None or self.name in names else [*names, self.name]
        return table.read(task, wanted, *filter(None, [self.given]))


class _Summary(NamedTuple):
    """A partition in brief. Dicts and sets go by a column's place, and skip most columns."""

    height: int
    extremes: Extremes
    dates: set[int]
    categories: dict[int, tuple[int, int]]  # how many there are, and how many cells have one
    as_typed: set[int]
    long: dict[int, int]  # the whole numbers that are too long for floats, less all others
    residue_margins: dict[int, int]  # of columns with only tiny values
    unrepeated: dict[int, bool]  # of whole numbers that all differ, whether they rise
    infinity: tuple[int, int] | None  # the first one's row and column
    label_kind: str

    def kind(self, place: int) -> Kind:
        return (
            "nominal" if place in self.categories else "date" if place in self.dates else "number"
        )


class _Scanned(NamedTuple):
    """A partition under its own categories. It keeps no values if other partitions have theirs."""

    summary: _Summary
    categories: CategoryCounts
    values: Floats | None
    labels: Labels | None


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """What the partitions together say of the columns `names`.

    `given` has the columns that are read as "nominal" or as "text", whatever their cells. `origins`
    has what was subtracted from whole numbers that are too long for floats.
    """

    table: Partitions
    names: list[Name]
    given: Mapping[Name, Column]
    partitions: list[Future]
    summaries: list[_Summary]
    kinds: list[Kind]
    origins: dict[int, int]
    extremes: Extremes

    @classmethod
    def of(
        cls,
        table: Partitions,
        names: list[Name],
        given: Mapping[Name, Column],
        labels: LabelSource,
        origins: dict[int, int],
    ) -> Self:
        """The pass is made again if it shows that a column must be read in another way."""
        parts = labels.map(table, partial(_scan, names, given, origins, table.in_memory), names)
        summaries: list[_Summary] = table.runner.gather(
            table.runner.map(attrgetter("summary"), parts)
        )
        kinds: list[Kind] = ["number"] * len(names)
        for place in {p for each in summaries for p in (*each.dates, *each.categories)} - {LABEL}:
            name = names[place]
            filled = [each for each in summaries if not np.isnan(each.extremes.lows[place])]
            found = {each.kind(place) for each in filled or summaries}
            if len(found) > 1 and filled:  # As in one partition, mixed cells are categories.
                return cls.of(
                    table, names, {name: Column(name, "nominal"), **given}, labels, origins
                )
            kinds[place] = cast(Kind, given[name].kind) if name in given else min(found)
        lows, highs, _ = extremes = Extremes.joined(each.extremes for each in summaries)
        long = {p for each in summaries for p in each.long if highs[p] - lows[p] < conversion.LONG}
        if long and not origins:
            return cls.of(table, names, given, labels, {p: int(lows[p]) for p in long})
        return cls(table, names, given, parts, summaries, kinds, origins, extremes)

    @property
    def sizes(self) -> Rows:
        return np.array([each.height for each in self.summaries], np.int64)

    @cached_property
    def height(self) -> int:
        return int(self.sizes.sum())

    @property
    def has_values(self) -> bool:
        """Whether all partitions kept their values."""
        return self.table.in_memory or all(
            set(each.categories) <= {LABEL} for each in self.summaries
        )

    @property
    def labelled_sizes(self) -> Rows:
        return np.array([each.categories[LABEL][1] for each in self.summaries], np.int64)

    @property
    def label_kinds(self) -> set[str]:
        """`Labels.numbers` of the partitions that have any label."""
        return {each.label_kind for each in self.summaries if each.categories[LABEL][0]}

    @cached_property
    def constants(self) -> dict[int, float]:
        """By place, the value of each column that varies only by rounding."""
        lows, highs, _ = self.extremes
        is_tiny = np.fmax(-lows, highs) < LARGEST_RESIDUE
        around_zero = np.flatnonzero(is_tiny & (lows <= 0) & (highs >= 0) & (lows < highs)).tolist()
        margins = {
            p: sum(each.residue_margins.get(p, 0) for each in self.summaries) for p in around_zero
        }
        return rounded_constants(lows, highs) | {p: 0.0 for p in around_zero if margins[p] > 0}

    def is_typed(self, place: int) -> bool:
        """Whether a column's categories came as text."""
        return any(place in each.as_typed for each in self.summaries)

    def mostly_long(self) -> list[Name]:
        """The columns of mostly whole numbers that no origin brings within the reach of floats."""
        places = sorted({place for each in self.summaries for place in each.long})
        margins = {
            p: sum(each.long.get(p, -each.height) for each in self.summaries) for p in places
        }
        return [self.names[place] for place in places if margins[place] >= 0]

    def rises(self, place: int) -> bool:
        """Whether a column holds whole numbers that rise from each row to the next."""
        filled = [each for each in self.summaries if each.height]
        in_turn = (a.extremes.highs[place] < b.extremes.lows[place] for a, b in pairwise(filled))
        return all(each.unrepeated.get(place) for each in filled) and all(in_turn)

    def never_repeats(self, place: int) -> bool:
        """Whether a column holds whole numbers that all differ."""
        if not all(place in each.unrepeated for each in self.summaries if each.height):
            return False
        is_plain = len(self.summaries) == 1 or self.rises(place)
        return is_plain or self.table.count_distinct(self.names[place])[0] == self.height

    def has_enough_categories(self, place: int, enough: Callable[[int, int], bool]) -> bool:
        """Whether `enough(categories, cells)`. Bounds mostly spare a count across partitions."""
        counts, cells = np.array([each.categories.get(place, (0, 0)) for each in self.summaries]).T
        least, most, present = int(counts.max()), int(counts.sum()), int(cells.sum())
        if enough(least, present) == enough(most, present):
            return enough(least, present)
        return enough(*self.table.count_distinct(self.names[place]))

    def categories(self, places: list[int]) -> CategoryCounts:
        """The whole table's categories in these columns, in order of first appearance."""
        runner = self.table.runner
        titles = {p: "The label" if p == LABEL else f"Column {self.names[p]!r}" for p in places}
        most = max(
            sum(each.categories.get(p, (0, 0))[0] for p in places) for each in self.summaries
        )
        merge = partial(_merge, titles, self.table.most_categories)
        counts = runner.map(lambda part: merge([part.categories]), self.partitions)
        return merge(runner.reduce(merge, counts, most * _BYTES_PER_CATEGORY))

    def infinity(self) -> tuple[int, Name] | None:
        """The row and the column of the first one."""
        start = 0
        for each in self.summaries:
            if each.infinity:
                return start + each.infinity[0], self.names[each.infinity[1]]
            start += each.height
        return None


def _with_labels(
    task: Callable[..., Any], name: Name | None, is_continuous: bool, table: RawTable, y: Any = None
) -> Any:
    if is_continuous and (numbers := _label_numbers(name, table, y)) is not None:
        return task(table, Labels.of_continuous(numbers))
    if y is not None:
        return task(table, Labels.given(y, table))
    return task(table, None if name is None else Labels.read(table, name))


def _label_numbers(name: Name | None, table: RawTable, y: Any = None) -> Floats | None:
    found = conversion.numbers_of(*((table, name) if y is None else (lined_up(y, table), "y")))
    return found[1] if found and found[0] == "number" else None


def _scan(
    names: list[Name],
    given: Mapping[Name, Column],
    origins: dict[int, int],
    is_whole_table: bool,
    table: RawTable,
    labels: Labels | None,
) -> _Scanned:
    if table.is_numbers and not given:
        array = table.native
        array = array if len(names) == array.shape[1] else array[:, np.array(names, np.int64)]
        values = np.array(array, np.float64, order="C", copy=bool(origins) or None)
        dates, categories = set[int](), dict[int, conversion.Categories]()
    else:
        values, dates, categories = _convert(table, names, given)
    for place, origin in origins.items():
        values[:, place] = conversion.counted_from(origin, table, names[place], values[:, place])
    counts = {place: each.counts() for place, each in categories.items()}
    if labels:
        counts[LABEL] = labels.sizes
    extremes = Extremes.of(values)
    largest = np.fmax(-extremes.lows, extremes.highs)
    tiny = np.flatnonzero((largest > 0) & (largest < LARGEST_RESIDUE)).tolist()
    is_infinite = np.isinf(largest).any()
    summary = _Summary(
        height=table.height,
        extremes=extremes,
        dates=dates,
        categories={place: (len(each), each.total()) for place, each in counts.items()},
        as_typed={place for place, each in categories.items() if each.as_typed},
        long=_long_margins(table, names, values, largest),
        residue_margins={place: residue_margin(values[:, place]) for place in tiny},
        unrepeated={} if table.is_array else _unrepeated(values, extremes.has_missing),
        infinity=divmod(int(np.isinf(values).argmax()), len(names)) if is_infinite else None,
        label_kind=labels.numbers if labels else "",
    )
    if categories and not is_whole_table:
        return _Scanned(summary, counts, None, None)
    return _Scanned(summary, counts, values, labels)


def _convert(
    table: RawTable, names: list[Name], given: Mapping[Name, Column]
) -> tuple[Floats, set[int], dict[int, conversion.Categories]]:
    """The columns as floats, the places of the dates, and the categories of those that have any."""
    vectors, dates, categories = [], set(), {}
    for place, name in enumerate(names):
        if name not in given and (numbers := conversion.numbers_of(table, name)):
            if numbers[0] == "date":
                dates.add(place)
            vectors.append(numbers[1])
            continue
        if name in given and given[name].kind == "text":
            strings = conversion.strings_of(table, name)
            found = conversion.templates_as_categories(strings, given[name].slots)
        else:
            found = conversion.categories_of(table, name)
        categories[place] = found
        vectors.append(found.recoded(np.arange(len(found.texts))))
    return side_by_side(vectors, table.height), dates, categories


def _long_margins(
    table: RawTable, names: list[Name], values: Floats, largest: Floats
) -> dict[int, int]:
    margins = {}
    for place in np.flatnonzero((largest >= conversion.LONG) & np.isfinite(largest)).tolist():
        if (exact := conversion.exact_numbers(table, names[place])) is not None:
            are_whole = exact.dtype != object or all(number == int(number) for number in exact)
            long = count(np.abs(values[:, place]) >= conversion.LONG) if are_whole else 0
            margins[place] = 2 * long - len(exact)
    return margins


def _unrepeated(values: Floats, has_missing: Mask) -> dict[int, bool]:
    def never_repeat(some: Floats) -> Any:
        ordered = np.sort(some, axis=0)
        return (some == np.rint(some)).all(axis=0) & (ordered[1:] > ordered[:-1]).all(axis=0)

    candidates = np.flatnonzero(~has_missing & never_repeat(values[:_FIRST_ROWS])).tolist()
    return {
        p: bool((np.diff(values[:, p]) > 0).all()) for p in candidates if never_repeat(values[:, p])
    }


def _merge(titles: dict[int, str], most: float, parts: list[CategoryCounts]) -> CategoryCounts:
    whole: CategoryCounts = {place: Counter() for place in titles}
    for place, counts in whole.items():
        for part in parts:
            counts.update(part.get(place, ()))
        check_levels(titles[place], len(counts), most)
    return whole


def check_levels(title: str, levels: int, most: float) -> None:
    if levels > most:
        raise InputError(f"{title} is past a cluster's limit of {most:,} levels.")
