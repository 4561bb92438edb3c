"""Ids that pass: those of processes, requests and connections, which later rows do not share."""

import re

import numpy as np

from nearkin.data.glimpse import Glimpse
from nearkin.data.words import MASK, patterns_of

_BY_NAME = re.compile(
    r"(.* )?(p?pid|tid|(proc|process|thread|session|req|request|trace|span|correlation|conn|"
    r"connection|flow) ?(id|uid|guid))"
)
_PORT = re.compile(r"(.* )?([sd]|src|dst)?port( .*)?|(.* )?(orig|resp) p|[sd]pt")
_SOURCE = re.compile(r"\b(s(rc)?port|spt|src|source|client|orig)\b")
_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}|[\da-fA-F]*(:[\da-fA-F]*){2,7}")
_FIRST_FREE_PORT, _LAST_PORT = 1024, 65_535
_FEWEST_SOURCE_PORTS, _FEWEST_PORTS = 10, 50
_FEWEST_BURSTS, _SHORTEST_ID = 10, 8
_LONGEST_BURST = 0.1  # as a share of the table
_MOSTLY = 0.9


def is_named_like_passing_ids(seen: Glimpse) -> bool:
    return bool(_BY_NAME.fullmatch(" ".join(seen.words)))


def are_ephemeral_ports(seen: Glimpse) -> bool:
    """Whether the system chose these ports. A column of services' ports is worth comparing."""
    name = " ".join(seen.words)
    if seen.sort != "number" or not _PORT.fullmatch(name) or seen.cells.max() > _LAST_PORT:
        return False
    free = seen.cells[seen.cells >= _FIRST_FREE_PORT]
    if _SOURCE.search(name):
        return len(set(free)) >= min(_FEWEST_SOURCE_PORTS, max(1, len(seen.cells) // 2))
    _, counts = np.unique(free, return_counts=True)
    rare = counts[counts <= max(1, len(seen.cells) / _FEWEST_PORTS)]
    return len(rare) >= _FEWEST_PORTS and bool(rare.sum() >= _MOSTLY * len(seen.cells))


def come_in_bursts(seen: Glimpse) -> bool:
    """Whether a log's column holds long ids, each in a short stretch of rows. Hosts come back."""
    if seen.sort != "string" or _ADDRESS.fullmatch(seen.cells[0]):
        return False
    ids, first, counts = np.unique(seen.cells, return_index=True, return_counts=True)
    last = len(seen.cells) - 1 - np.unique(seen.cells[::-1], return_index=True)[1]
    is_short = (last - first)[counts > 1] <= _LONGEST_BURST * len(seen.cells)
    if len(is_short) < _FEWEST_BURSTS or is_short.mean() < _MOSTLY:
        return False
    are_ids = [
        p == MASK and len(i) >= _SHORTEST_ID for i, p in zip(ids, patterns_of([*ids]), strict=True)
    ]
    return bool(np.mean(are_ids) >= _MOSTLY)
