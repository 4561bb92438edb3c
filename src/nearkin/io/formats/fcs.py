"""Flow cytometry's FCS 2.0 to 3.2: a row for each event, on a linear scale and compensated."""

import math
import re
from collections import Counter

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.io.limits import check_shape
from nearkin.io.names import counted, distinct_names, listed, quoted, tidy
from nearkin.io.options import ReadOptions
from nearkin.io.table import Table

_FLOAT_BYTES = {"F": 4, "D": 8}
# Keywords are UTF-8 from version 3.1 on. Older cytometers wrote the likes of µ in Latin-1.
_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}
_SPILLOVER = ("$SPILLOVER", "SPILLOVER", "SPILL", "$SPILL")


class DataSet:
    """The HEADER, TEXT and DATA segments of the data set at the start of `content`.

    Keywords are in capitals, and no value is blank.
    """

    def __init__(self, content: memoryview) -> None:
        self.content, self.version = content, bytes(content[3:6]).decode()
        offsets = [int(bytes(content[at : at + 8]).strip() or 0) for at in range(10, 42, 8)]
        text_start, text_end, self.data_start, self.data_end = offsets
        self.keywords = _keywords(content[text_start : text_end + 1])
        first, last = int(self.number("$BEGINSTEXT")), int(self.number("$ENDSTEXT"))
        if first and content[first : first + 1] == content[text_start : text_start + 1]:
            self.keywords = _keywords(content[first : last + 1]) | self.keywords

    def number(self, keyword: str) -> float:
        """A keyword's number, or 0 if it is absent, broken or negative."""
        try:
            number = float(self.keywords.get(keyword, ""))
        except ValueError:
            return 0
        return number if 0 < number < math.inf else 0

    def required(self, keyword: str) -> float:
        if not (number := self.number(keyword)):
            raise InputError(f"Its keyword {keyword} is no number above 0, and the events need it.")
        return number

    def cells(self, widths: list[int]) -> list[np.ndarray]:
        """Return DATA as events × little-endian bytes, for channels of these `widths`.

        HEADER and TEXT both give its offsets, but only TEXT can hold those of over eight digits.
        """
        in_text = int(self.number("$BEGINDATA")), int(self.number("$ENDDATA"))
        offsets, width = [(self.data_start, self.data_end), in_text], sum(widths)
        spans = [(start, end + 1 - start) for start, end in offsets if start]
        count = int(self.number("$TOT")) or max((n // width for _, n in spans), default=0)
        check_shape(count, len(widths))
        size = count * width
        # Many cytometers declare the end one byte late.
        starts = {s for s, n in spans if n in (size, size + 1) and s + size <= len(self.content)}
        if count and len(starts) != 1:
            raise InputError(f"Its data do not make the {count:,} events that it declares.")
        stored = np.frombuffer(self.content, np.uint8, size, min(starts, default=0))
        channels = np.hsplit(stored.reshape(-1, width), np.cumsum(widths[:-1], dtype=int))
        return [cells[:, ::-1] for cells in channels] if self._is_big_endian() else channels

    def _is_big_endian(self) -> bool:
        declared = self.keywords.get("$BYTEORD", "")
        order = [place.strip().lstrip("0") for place in declared.split(",")]
        rising = [str(place + 1) for place in range(len(order))]
        if order not in (rising, rising[::-1]):
            raise InputError(
                f"Its byte order {quoted(declared)} is neither little- nor big-endian. "
                "Export it as FCS 3.1."
            )
        return order != rising


class Channel:
    """The channel with this `number`, from 1, as its keywords $PnN, $PnS and so on describe it."""

    def __init__(self, flow: DataSet, number: int) -> None:
        self.flow, self.key, get = flow, f"$P{number}", flow.keywords.get
        self.detector = tidy(get(f"{self.key}N", f"P{number}"))
        self.is_time = "time" in (self.detector.lower(), get(f"{self.key}TYPE", "").lower())
        marker = "" if self.is_time else tidy(get(f"{self.key}S", ""))
        self.marker = marker or self.detector
        own_type, self.amplifier = get(f"{self.key}DATATYPE"), get(f"{self.key}E", "0,0")
        self.data_type = (own_type or get("$DATATYPE", "")).upper()
        self.is_rewritten = bool(own_type) or not self.amplifier.startswith("0")

    def width(self) -> int:
        """The bytes that a value takes."""
        if (kind := self.data_type) in _FLOAT_BYTES:
            return _FLOAT_BYTES[kind]
        if kind != "I":
            raise InputError(f"Its data type is {quoted(kind)}. Export it as integers or floats.")
        if (bits := self.flow.required(f"{self.key}B")) not in range(8, 65, 8):
            raise InputError(f"Its integers have {bits:g} bits. Export it with whole bytes.")
        return int(bits) // 8

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Return seconds, or values with the amplifier undone. Only integers can be logarithmic.

        With $PnE = decades,lowest, a logarithmic x stands for lowest * 10 ** (decades * x / $PnR).
        Only linear values have a gain.
        """
        values = self._decoded(cells).astype(np.float64)
        if self.is_time:
            return (values * (self.flow.number("$TIMESTEP") or 1)).round(6)  # from float32 ticks
        declared = self.amplifier if self.data_type == "I" else "0,0"
        try:
            decades, lowest = map(float, declared.split(","))
        except ValueError as error:
            raise InputError(f"Its {self.key}E, {quoted(declared)}, is not two numbers.") from error
        if decades > 0:
            return 10 ** (decades * values / self.flow.required(f"{self.key}R")) * (lowest or 1)
        return values / (self.flow.number(f"{self.key}G") or 1)

    def _decoded(self, cells: np.ndarray) -> np.ndarray:
        """Decode little-endian bytes. An integer's bits above its range are masked."""
        if self.data_type != "I":
            return np.ascontiguousarray(cells).view(f"<f{cells.shape[1]}")[:, 0]
        padded = np.zeros((len(cells), 8), np.uint8)
        padded[:, : cells.shape[1]] = cells
        bits = (math.ceil(self.flow.number(f"{self.key}R") or 2**64) - 1).bit_length()
        return np.asarray(padded.view("<u8")[:, 0] & np.uint64(2 ** min(bits, 64) - 1))


def read_fcs(data: bytes, options: ReadOptions) -> Table:
    """Read one data set. A broken keyword is an error only if the events cannot do without it."""
    flow = _data_set(data, options.sheet)
    if flow.keywords.get("$MODE", "L").upper() != "L":
        raise InputError("It holds histograms. Export its events in list mode.")
    check_shape(1, count := int(flow.required("$PAR")))
    channels = [Channel(flow, number + 1) for number in range(count)]
    stored = flow.cells([channel.width() for channel in channels])
    events = np.empty((len(stored[0]), count), order="F")
    for place, channel in enumerate(channels):
        events[:, place] = channel.values(stored[place])
    detectors = [channel.detector for channel in channels]
    changes = [] if options.as_stored else _compensate(events, flow.keywords, detectors)
    named = dict(zip(_channel_names(channels), channels, strict=True))
    return Table(
        pl.DataFrame(events, list(named), orient="row", nan_to_null=True),
        clocks=tuple(name for name, channel in named.items() if channel.is_time),
        is_cytometry=True,
        rewritten=frozenset(name for name, channel in named.items() if channel.is_rewritten),
        notices=(f"FCS {flow.version}",),
        changes=tuple(changes),
    )


def _data_set(data: bytes, wanted: str | None) -> DataSet:
    """Follow the chain of data sets, and return the `wanted` one or the only one."""
    last = DataSet(memoryview(data))
    sets = {"0": last}
    while (step := int(last.number("$NEXTDATA"))) and bytes(last.content[step:][:3]) == b"FCS":
        sets[str(len(sets))] = last = DataSet(last.content[step:])
    if (wanted or "0") not in sets or (wanted is None and len(sets) > 1):
        how_many = counted(len(sets), "data set")
        raise InputError(f"It holds {how_many}. Name one with --sheet, counting from 0.")
    return sets[wanted or "0"]


def _keywords(segment: memoryview) -> dict[str, str]:
    """Parse a TEXT segment. Its first byte is the delimiter, which is doubled inside a value."""
    text = bytes(segment).decode(errors="surrogateescape").translate(_LATIN_1)
    if not text:
        raise InputError("It has no keywords.")
    mark, escaped = text[0], re.escape(text[0])
    pairs = re.findall(f"([^{escaped}]++)(?:{escaped}((?:[^{escaped}]|{escaped}{{2}})*+))?", text)
    values = ((key.strip().upper(), value.replace(2 * mark, mark).strip()) for key, value in pairs)
    return {key: value for key, value in values if value}


def _channel_names(channels: list[Channel]) -> list[str]:
    """A channel goes by its marker. Channels that share one add their detector."""
    uses = Counter(channel.marker for channel in channels)
    pairs = ((channel.marker, channel.detector) for channel in channels)
    return distinct_names([m if uses[m] == 1 or m == d else f"{m} ({d})" for m, d in pairs])


def _compensate(events: np.ndarray, keywords: dict[str, str], detectors: list[str]) -> list[str]:
    """Multiply `events` in place by the inverse of the spillover matrix, and return notices."""
    if not (declared := next(filter(None, map(keywords.get, _SPILLOVER)), None)):
        unnamed = "Its $COMP matrix names no channels, and was not applied."
        return [unnamed] if "$COMP" in keywords else []
    size, *cells = map(tidy, declared.split(","))
    try:
        named = cells[: int(size)]
        spillover = np.array(cells[len(named) :], np.float64).reshape(len(named), len(named))
        compensation = np.linalg.inv(np.asarray_chkfinite(spillover))
    except ValueError:
        return ["Did not apply the file's compensation, since its matrix cannot be inverted."]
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
        f"Applied the file's own compensation to {counted(len(places), 'channel')}; --as-stored "
        "or read_table(..., as_stored=True) leaves it out."
    ]
