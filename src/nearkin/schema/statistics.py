"""One pass over a table's partitions, for the column statistics that roles are decided on."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np

from nearkin.arrays import Floats, Mask, count
from nearkin.errors import InputError
from nearkin.schema import conversion
from nearkin.schema.columns import LARGEST_RESIDUE, ROUNDING_32, Column, Kind, Name
from nearkin.schema.features import Extremes, first_infinity, side_by_side
from nearkin.schema.raw_table import RawTable
from nearkin.schema.target import Labels, LabelSource

LABEL = -1  # the label's place among the columns with categories
_BYTES_PER_CATEGORY = 100
_FIRST_ROWS = 32  # enough to show that most columns do not count rows
_ROUNDING = 1e-13  # a few hundred units in the last place
_RESIDUE_BITS = 16

CategoryCounts = dict[int, Counter[Any]]  # by a column's place, how often each category occurs
Given = dict[Name, Column]


class _Summary(NamedTuple):
    """A partition in brief. Dicts and sets go by a column's place, and skip most columns."""

    height: int
    extremes: Extremes
    kinds: dict[int, Kind]  # of those that hold no numbers
    categories: dict[int, tuple[int, int]]  # how many there are, and how many cells have one
    as_typed: set[int]
    long: dict[int, int]  # the whole numbers that are too long for floats, less all others
    residue_margins: dict[int, int]  # of columns with only tiny values
    unrepeated: dict[int, bool]  # of whole numbers that all differ, whether they rise
    infinity: tuple[int, int] | None  # the first one's row and column
    label_kind: str
    has_values: bool  # not if its categories have other codes than the whole table's


class _Scanned(NamedTuple):
    """A partition under its own categories."""

    summary: _Summary
    categories: CategoryCounts
    values: Floats | None
    labels: Labels | None


class ColumnStatistics:
    """What the partitions of a table together say of its columns `names`, and of its `labels`.

    Attributes
    ----------
    given
        The columns that are read as "nominal" or as "text", whatever their cells.
    origins
        By place, what was subtracted from whole numbers that are too long for floats.
    label_kinds
        `Labels.numbers` of the partitions that have any label.
    has_values
        Whether all `partitions` kept their values.
    as_typed
        The places of the columns whose categories came as text.
    mixed
        The columns whose kind differs between partitions.
    """

    def __init__(
        self, labels: LabelSource, names: list[Name], given: Given, origins: dict[int, int]
    ) -> None:
        self.table, self.labels = labels.table, labels
        self.names, self.given, self.origins = names, given, origins
        runner, in_memory = self.table.runner, self.table.in_memory
        self.partitions = labels.map(partial(_scan, names, given, origins, in_memory), names)
        summaries: list[_Summary] = runner.results(attrgetter("summary"), self.partitions)
        self._summaries = summaries

        self.sizes = np.array([each.height for each in summaries], np.int64)
        self.height = int(self.sizes.sum())
        self.labelled_sizes = self._category_sizes(LABEL)[1] if labels.exists else self.sizes
        self.label_kinds = {summaries[p].label_kind for p in np.flatnonzero(self.labelled_sizes)}
        self.has_values = all(each.has_values for each in summaries)
        self.extremes = Extremes.joined(each.extremes for each in summaries)
        self.as_typed = {place for each in summaries for place in each.as_typed}
        self._long = sorted({place for each in summaries for place in each.long})

        self.kinds: list[Kind] = ["number"] * len(names)
        self.mixed: list[Name] = []
        for place in {place for each in summaries for place in each.kinds}:
            filled = [each for each in summaries if not np.isnan(each.extremes.lows[place])]
            found = {each.kinds.get(place, "number") for each in filled or summaries}
            self.kinds[place] = min(found)
            if len(found) > 1 and filled:
                self.mixed.append(names[place])

    @classmethod
    def of(cls, labels: LabelSource, names: list[Name], given: Given) -> "ColumnStatistics":
        """The pass is made again if it shows that a column must be read in another way."""
        found = cls(labels, names, given, {})
        found = found.with_nominal(found.mixed)  # As in one partition, mixed cells are categories.
        lows, highs, _ = found.extremes
        origins = {p: int(lows[p]) for p in found._long if highs[p] - lows[p] < conversion.LONG}
        return cls(labels, names, found.given, origins) if origins else found

    def with_nominal(self, names: Iterable[Name]) -> "ColumnStatistics":
        """The statistics with these columns, if any, read again as categories."""
        if not (nominal := {name: Column(name, "nominal") for name in names}):
            return self
        return ColumnStatistics(self.labels, self.names, self.given | nominal, self.origins)

    @cached_property
    def constants(self) -> dict[int, float]:
        """By place, the value of each column that varies only by rounding, as a sum of shares."""
        lows, highs, _ = self.extremes
        with np.errstate(over="ignore", invalid="ignore"):
            spans, sizes = highs - lows, np.maximum(-lows, highs)
            narrow = (lows.astype(np.float32) == lows) & (highs.astype(np.float32) == highs)
        is_slight = spans <= np.where(narrow, ROUNDING_32, _ROUNDING) * sizes
        places = np.flatnonzero(is_slight & (spans > 0) & (spans < 1e-3)).tolist()
        constants = {place: float(lows[place] + spans[place] / 2) for place in places}
        is_around_zero = (sizes < LARGEST_RESIDUE) & (lows <= 0) & (highs >= 0) & (spans > 0)
        for place in np.flatnonzero(is_around_zero).tolist():
            if sum(each.residue_margins.get(place, 0) for each in self._summaries) > 0:
                constants[place] = 0.0
        return constants

    def mostly_long(self) -> list[Name]:
        """The columns of mostly whole numbers that no origin brings within the reach of floats."""
        margins = {p: sum(s.long.get(p, -s.height) for s in self._summaries) for p in self._long}
        return [self.names[place] for place, margin in margins.items() if margin >= 0]

    def rises(self, place: int) -> bool:
        """Whether a column holds whole numbers that rise from each row to the next."""
        filled = [each for each in self._summaries if each.height]
        in_turn = (a.extremes.highs[place] < b.extremes.lows[place] for a, b in pairwise(filled))
        return all(each.unrepeated.get(place) for each in filled) and all(in_turn)

    def never_repeats(self, place: int) -> bool:
        """Whether a column holds whole numbers that all differ."""
        if not all(place in each.unrepeated for each in self._summaries if each.height):
            return False
        is_plain = len(self._summaries) == 1 or self.rises(place)
        return is_plain or self.table.count_distinct(self.names[place])[0] == self.height

    def has_enough_categories(self, place: int, enough: Callable[[int, int], bool]) -> bool:
        """Whether `enough(categories, cells)`. Bounds mostly spare a count across partitions."""
        counts, cells = self._category_sizes(place)
        least, most, present = int(counts.max()), int(counts.sum()), int(cells.sum())
        if enough(least, present) == enough(most, present):
            return enough(least, present)
        return enough(*self.table.count_distinct(self.names[place]))

    def _category_sizes(self, place: int) -> Any:
        """Each partition's number of categories in a column, and each one's cells that have any."""
        return np.array([each.categories.get(place, (0, 0)) for each in self._summaries]).T

    def categories(self, places: list[int]) -> CategoryCounts:
        """The whole table's categories in these columns, in order of first appearance."""
        runner = self.table.runner
        titles = {p: "The label" if p == LABEL else f"Column {self.names[p]!r}" for p in places}
        most = np.max(sum(self._category_sizes(place)[0] for place in places))
        merge = partial(_merge, titles, self.table.most_categories)
        counts = runner.map(lambda part: merge([part.categories]), self.partitions)
        return merge(runner.reduce(merge, counts, most * _BYTES_PER_CATEGORY))

    def infinity(self) -> tuple[int, Name] | None:
        """The row and the column of the first one."""
        for each, start in zip(self._summaries, self.sizes.cumsum() - self.sizes, strict=True):
            if each.infinity:
                return start + each.infinity[0], self.names[each.infinity[1]]
        return None


def _scan(
    names: list[Name],
    given: Given,
    origins: dict[int, int],
    is_whole_table: bool,
    table: RawTable,
    labels: Labels | None,
) -> _Scanned:
    if table.is_numbers and not given:
        array = table.native
        array = array if len(names) == array.shape[1] else array[:, np.array(names, np.int64)]
        values = np.array(array, np.float64, order="C", copy=bool(origins) or None)
        kinds, categories = dict[int, Kind](), dict[int, conversion.Categories]()
    else:
        values, kinds, categories = _convert(table, names, given)
    for place, origin in origins.items():
        values[:, place] = conversion.counted_from(origin, table, names[place], values[:, place])
    counts = {place: each.counts() for place, each in categories.items()}
    if labels:
        counts[LABEL] = labels.sizes
    extremes = Extremes.of(values)
    largest = np.fmax(-extremes.lows, extremes.highs)
    tiny = np.flatnonzero((largest > 0) & (largest < LARGEST_RESIDUE)).tolist()
    summary = _Summary(
        height=table.height,
        extremes=extremes,
        kinds=kinds,
        categories={place: (len(each), each.total()) for place, each in counts.items()},
        as_typed={place for place, each in categories.items() if each.as_typed},
        long=_long_margins(table, names, values, largest),
        residue_margins={place: _residue_margin(values[:, place]) for place in tiny},
        unrepeated={} if table.is_array else _unrepeated(values, extremes.has_missing),
        infinity=first_infinity(values) if np.isinf(largest).any() else None,
        label_kind=labels.numbers if labels else "",
        has_values=is_whole_table or not categories,
    )
    if not summary.has_values:
        return _Scanned(summary, counts, None, None)
    return _Scanned(summary, counts, values, labels)


def _convert(
    table: RawTable, names: list[Name], given: Given
) -> tuple[Floats, dict[int, Kind], dict[int, conversion.Categories]]:
    """The columns as floats, the kinds of those that hold no numbers, and any categories."""
    vectors, kinds, categories = [], dict[int, Kind](), {}
    for place, name in enumerate(names):
        if name not in given and (numbers := conversion.numbers_of(table, name)):
            kind, vector = numbers
        else:
            kind = cast(Kind, given[name].kind) if name in given else "nominal"
            if kind == "text":
                strings = conversion.strings_of(table, name)
                found = conversion.templates_as_categories(strings, given[name].slots)
            else:
                found = conversion.categories_of(table, name)
            categories[place], vector = found, found.recoded(np.arange(len(found.texts)))
        vectors.append(vector)
        if kind != "number":
            kinds[place] = kind
    return side_by_side(vectors, table.height), kinds, categories


def _residue_margin(values: Floats) -> int:
    """How many more values than not are rounding residue, zeros and missing values aside.

    Cancellation leaves only a number's last few bits. A measurement in small units has them all.
    """
    leading = np.ldexp(np.frexp(values[np.abs(values) > 0])[0], _RESIDUE_BITS)
    return 2 * count(np.abs(leading - np.rint(leading)) < 1e-6) - len(leading)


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
    places = [place for place in candidates if never_repeat(values[:, place])]
    return {place: bool((np.diff(values[:, place]) > 0).all()) for place in places}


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
