"""How closely an entity's rows follow each other in time."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.compiler import lean_kernel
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
    """The `rows` that have an entity and a time, by entity and then by time, out of `height`."""

    height: int
    rows: Rows
    entities: Rows
    times: Floats

    @classmethod
    def of(cls, entities: Rows, times: Floats) -> Self:
        rows = np.flatnonzero((entities >= 0) & ~np.isnan(times))
        rows = rows[np.argsort(times[rows], kind="stable")]
        # Sorting one number that holds both is several times as fast as sorting by two columns.
        keys = np.sort(entities[rows] << _PLACE_BITS | np.arange(len(rows)))
        rows = rows[keys & 2**_PLACE_BITS - 1]
        return cls(len(times), rows, keys >> _PLACE_BITS, times[rows])


@lean_kernel
def _look_back(timeline: Timeline, window: float, gaps: Floats, counts: Floats) -> None:
    """Write each row's time since its entity's last, and its rows in (time − window, time]."""
    entities, times, first, end = timeline.entities, timeline.times, 0, 0
    for at, row in enumerate(timeline.rows):
        if at and entities[at - 1] == entities[at]:
            gaps[row] = times[at] - times[at - 1]
        else:
            first = at
        while first < at and times[first] <= times[at] - window:
            first += 1
        while end < len(times) and entities[end] == entities[at] and times[end] <= times[at]:
            end += 1
        counts[row] = end - first


class Pace(NamedTuple):
    """A table's clock, and the `window` in which an entity's recent rows are counted.

    Times are in seconds if the clock `is_dated`, and else in its own unit.
    """

    clocks: tuple[Name, ...]
    is_dated: bool
    window: float = 0.0

    def fitted(self, timeline: Timeline) -> "Pace | None":
        """Take a round window near the median gap, unless each entity's rows have one time."""
        gaps = np.diff(timeline.times)
        if not len(gaps := gaps[(np.diff(timeline.entities) == 0) & (gaps > 0)]):
            return None
        usual = float(np.median(gaps))
        nearest = min(_WINDOWS, key=lambda window: abs(np.log(window / usual)))
        return self._replace(window=nearest if self.is_dated else float(f"{usual:.1g}"))

    def derive(self, of: str, timeline: Timeline) -> list[tuple[Column, Floats]]:
        unit = "seconds" if self.is_dated else self.clocks[0]
        window = _WINDOWS[int(self.window)] if self.is_dated else f"{spell(self.window)} {unit}"
        gaps, counts = np.full((2, timeline.height), np.nan)
        _look_back(timeline, float(self.window), gaps, counts)
        return [
            (Column(f"{unit} since last for {of}", derived="pace"), gaps),
            (Column(f"rows in last {window} for {of}", derived="pace"), counts),
        ]
