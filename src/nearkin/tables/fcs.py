"""Flow cytometry's FCS files, read by FlowIO."""

import io
import warnings
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import InputError, needs_extra
from nearkin.tables.limits import check_shape
from nearkin.tables.names import counted, distinct_names, listed, tidy
from nearkin.tables.options import ReadOptions
from nearkin.tables.table import Table

_WAY_BACK = "--as-stored or read_table(..., as_stored=True)"


def read_fcs(data: bytes, options: ReadOptions) -> Table:
    """Read a row for each event, on a linear scale and compensated as the file says."""
    needs_extra("cells", "An FCS file", "flowio")
    flow = _data_set(data, options.sheet)
    check_shape(flow.event_count, flow.channel_count)
    if flow.events is None or len(flow.events) != flow.event_count * flow.channel_count:
        raise InputError(f"Its data do not make the {flow.event_count:,} events that it declares.")
    events, names = np.asfortranarray(flow.as_array()), _names(flow)
    changes = [] if options.as_stored else _compensate(events, flow)
    clocks = [] if flow.time_index is None else [flow.time_index]
    events[:, clocks] = events[:, clocks].round(6)  # Seconds, from ticks in float32.
    return Table(
        pl.DataFrame(
            [pl.Series(n, c, nan_to_null=True) for n, c in zip(names, events.T, strict=True)]
        ),
        clocks=tuple(names[place] for place in clocks),
        measured=frozenset(names),
        notices=(f"FCS {flow.version}",),
        changes=tuple(changes),
    )


def _data_set(data: bytes, wanted: str | None) -> Any:
    from flowio import FlowData

    def at(start: int, only_text: bool) -> Any:
        # Many cytometers declare the end of the data one byte late. The count of events tells.
        with warnings.catch_warnings(action="ignore"):
            file = io.BytesIO(data)
            return FlowData(file, True, only_text=only_text, nextdata_offset=start)

    starts = [0]
    while (step := int(at(starts[-1], only_text=True).text.get("nextdata", 0))) > 0:
        starts.append(starts[-1] + step)
    places = {str(place): start for place, start in enumerate(starts)}
    if (wanted or "0") not in places or (wanted is None and len(starts) > 1):
        sets = counted(len(starts), "data set")
        raise InputError(f"It holds {sets}. Name one with --sheet, counting from 0.")
    return at(places[wanted or "0"], only_text=False)


def _names(flow: Any) -> list[str]:
    """A channel goes by its marker. Channels that share one add their detector."""
    detectors = list(map(tidy, flow.pnn_labels))
    markers = [tidy(marker) or own for marker, own in zip(flow.pns_labels, detectors, strict=True)]
    if flow.time_index is not None:
        markers[flow.time_index] = detectors[flow.time_index]
    uses = Counter(markers)
    return distinct_names(
        [
            m if uses[m] == 1 or m == d else f"{m} ({d})"
            for m, d in zip(markers, detectors, strict=True)
        ]
    )


def _compensate(events: np.ndarray, flow: Any) -> list[str]:
    """Undo the spillover in place, and say what was done."""
    if not (declared := flow.text.get("spillover") or flow.text.get("spill")):
        return ["Its $COMP matrix names no channels, and was not applied."] * ("comp" in flow.text)
    size, *cells = map(tidy, declared.split(","))
    detectors = list(map(tidy, flow.pnn_labels))
    try:
        named = cells[: int(size)]
        spillover = np.array(cells[len(named) :], np.float64).reshape(len(named), len(named))
        compensation = np.linalg.inv(spillover)
    except ValueError as error:
        raise InputError(
            f"Its spillover matrix cannot be inverted. {_WAY_BACK} reads it without."
        ) from error
    if np.array_equal(spillover, np.eye(len(named))):
        return []
    by_name = {str(number): number - 1 for number in range(1, len(detectors) + 1)}
    by_name |= {name: place for place, name in enumerate(detectors)}
    if absent := [name for name in named if name not in by_name]:
        return [
            f"Did not apply the file's compensation, since it has no channel {listed(absent, 3)}. "
            "An export that is already compensated looks so."
        ]
    places = [by_name[name] for name in named]
    events[:, places] = events[:, places] @ compensation
    return [
        f"Applied the file's own compensation to {counted(len(places), 'channel')}; {_WAY_BACK} "
        "leaves it out."
    ]
