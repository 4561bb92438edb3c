"""The three forms in which a kind of result leaves the library."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from nearkin.report.origin import Origin
from nearkin.report.summary import Summary

if TYPE_CHECKING:
    import polars as pl


class View(NamedTuple):
    """`rows` is told whether they are for a text file, and may give them in parts."""

    summary: Callable[[Any, Origin], Summary]
    fields: Callable[[Any, Origin], dict[str, Any]]
    rows: Callable[[Any, bool], pl.DataFrame | Iterator[pl.DataFrame]]
