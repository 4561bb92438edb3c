"""The forms in which a result leaves the library, and what they may know beyond it."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from nearkin.report.summary import Summary

Asking = Literal["likely", "skipped", "random"]  # which rows a review asks about


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a result came from. The default is a call in Python, of which nothing is known.

    Attributes:
        file: The table's path, as given.
        reading: The options that were given of those that the commands share.
        settings: The command's other options that were given, apart from its outputs.
        shown: How many rows a terminal lists.
        is_quick: Whether to leave out what takes longer than the job itself.
    """

    file: str = ""
    reading: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, object] = field(default_factory=dict)
    shown: int = 10
    is_quick: bool = False

    @property
    def stem(self) -> str:
        """The table's name, without its folder and its ending."""
        return PurePath(self.file).stem.lstrip("-") or "table"

    def title(self, job: str) -> str:
        """Return the title of a page."""
        name = self.file.replace("\\", "/").rpartition("/")[2]
        return job if name in ("", "-") else f"{job} · {name}"

    def command(self, name: str, *carried: str, **options: object) -> str:
        """Return a command on the same table, with the `carried` settings and these `options`."""
        given = {key: value for key, value in self.settings.items() if key in carried}
        file = f"./{self.file}" if self.file.startswith("-") and self.file != "-" else self.file
        words = ["nearkin", name, file]
        for key, value in {**self.reading, **given, **options}.items():
            words += _words(key.replace("_", "-"), value)
        return shlex.join(words)


class View(NamedTuple):
    """`rows` gives a Polars frame, whole or in parts, and is told if it is for a text file."""

    summary: Callable[[Any, Origin], Summary]
    fields: Callable[[Any, Origin], dict[str, Any]]
    rows: Callable[[Any, bool], Any]
    sql: Callable[[Any], str] | None = None


def _words(flag: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    values = [] if value is None else value if isinstance(value, list) else [value]
    return [word for item in values for word in (f"--{flag}", str(item))]
