"""How closely an entity's rows follow each other in time."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.schema.columns import Column, Name, spell

_WINDOWS = {
    1: "second",
    10: "10 seconds",
    60: "minute",
    600: "10 minutes",
    3600: "hour",
    21_600: "6 hours",
    86_400: "day",
    604_800: "week",
    2_592_000: "30 days",
}
_PLACE_BITS = 32


class Timeline(NamedTuple):
    """The `rows` that have an entity and a time, in the order of their `times`.

    Each of the rising `keys` holds an entity in its high bits, and in its low bits a place in that
    order. Sorting those is several times as fast as sorting by two columns.
    """

    height: int
    rows: Rows
    times: Floats
    keys: Rows

    @classmethod
    def of(cls, entities: Rows, times: Floats) -> Self:
        rows = np.flatnonzero((entities >= 0) & ~np.isnan(times))
        rows = rows[np.argsort(times[rows], kind="stable")]
        keys = np.sort(entities[rows] << _PLACE_BITS | np.arange(len(rows)))
        return cls(len(times), rows, times[rows], keys)

    def gaps(self) -> Floats:
        """For each row, the time since its entity's row before it."""
        entities, places = np.divmod(self.keys, 2**_PLACE_BITS)
        gaps = np.diff(self.times[places], prepend=np.nan)
        return self._by_row(places, np.where(np.diff(entities, prepend=-1), np.nan, gaps))

    def counts(self, window: float) -> Floats:
        """For each row at time t, its entity's rows after t − `window` and up to t."""
        places = self.keys % 2**_PLACE_BITS
        ends = (self.times.searchsorted(self.times - back, "right") for back in (0, window))
        last, first = (self.keys.searchsorted(self.keys - places + end[places]) for end in ends)
        return self._by_row(places, last - first)

    def _by_row(self, places: Rows, values: np.ndarray) -> Floats:
        by_row = np.full(self.height, np.nan)
        by_row[self.rows[places]] = values
        return by_row


class Pace(NamedTuple):
    """A table's clock, and the `window` in which an entity's recent rows are counted.

    Times are in seconds if the clock `is_dated`, and else in its own unit.
    """

    clocks: tuple[Name, ...]
    is_dated: bool
    window: float = 0.0

    def fitted(self, timeline: Timeline) -> "Pace | None":
        """Take a round window near the median gap, unless each entity's rows have one time."""
        gaps = timeline.gaps()
        if not len(gaps := gaps[gaps > 0]):
            return None
        usual = np.median(gaps)
        nearest = min(_WINDOWS, key=lambda window: abs(np.log(window / usual)))
        return self._replace(window=nearest if self.is_dated else float(f"{usual:.1g}"))

    def derive(self, of: str, timeline: Timeline) -> list[tuple[Column, Floats]]:
        unit = "seconds" if self.is_dated else self.clocks[0]
        window = _WINDOWS[int(self.window)] if self.is_dated else f"{spell(self.window)} {unit}"
        counts = timeline.counts(self.window)
        return [
            (Column(f"{unit} since last for {of}", derived="pace"), timeline.gaps()),
            (Column(f"rows in last {window} for {of}", derived="pace"), counts),
        ]
