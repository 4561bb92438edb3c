"""The view of a result: its summary, its JSON and its rows, and the context of its run."""

import dataclasses
import json
import math
import shlex
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from nearkin.report.summary import Summary

QueryMode = Literal["likely", "skipped", "random"]  # Which rows a review asks about.


class RunContext(NamedTuple):
    """The context in which a job was run. The defaults stand for a call from Python.

    Attributes
    ----------
    file : str
        The table's path, as it was given.
    shared_options : mapping
        The options that were given, of those that all commands share.
    job_options : mapping
        The other options that were given, apart from those for output.
    shown : int
        How many rows a terminal lists.
    in_notebook : bool
        Whether the summary is for a notebook, which leaves out what takes longer than the job.
    """

    file: str = ""
    shared_options: Mapping[str, object] = {}
    job_options: Mapping[str, object] = {}
    shown: int = 10
    in_notebook: bool = False

    @property
    def stem(self) -> str:
        """The table's name, without its folder and its extension."""
        return PurePath(self.file).stem.lstrip("-") or "table"

    def title(self, job: str) -> str:
        """Return the title of a page."""
        name = self.file.replace("\\", "/").rpartition("/")[2]
        return job if name in ("", "-") else f"{job} · {name}"

    def command(self, name: str, *carried: str, **options: object) -> str:
        """Return a command line on the same table, with these `options`.

        It repeats the shared options, and those job options whose names are in `carried`.
        """
        given = {key: value for key, value in self.job_options.items() if key in carried}
        file = f"./{self.file}" if self.file.startswith("-") and self.file != "-" else self.file
        words = ["nearkin", name, file]
        for key, value in {**self.shared_options, **given, **options}.items():
            flag = key.replace("_", "-")
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, bool):
                    words.append(f"--{flag}" if item else f"--no-{flag}")
                elif item is not None:
                    words += f"--{flag}", str(item)
        return shlex.join(words)

    def again(self, name: str, **options: object) -> str:
        """Return the command line of this run, whose job is `name`, with `options` changed."""
        return self.command(name, *self.job_options, **options)


class View(NamedTuple):
    """The functions that present one type of result.

    Attributes
    ----------
    result_type : type
    summary : callable
        Returns what the terminal and the page show.
    rows : callable
        Returns a Polars frame, or an iterator of its parts. Its second argument says whether the
        rows go to a text file.
    fields : callable
        Returns the JSON fields. By default these are the result's own.
    rule : callable or None
        For a result with a rule, returns the object that has its `sql` and `to_sql`.
    """

    result_type: type
    summary: Callable[[Any, RunContext], Summary]
    rows: Callable[[Any, bool], Any]
    fields: Callable[[Any, RunContext], dict[str, Any]] = lambda result, _: fields_of(result)
    rule: Callable[[Any], Any] | None = None


def fields_of(result: Any, *properties: str) -> dict[str, Any]:
    """Return the fields that a result's repr shows, followed by the named `properties`."""
    names = [field.name for field in dataclasses.fields(result) if field.repr]
    return {name: getattr(result, name) for name in (*names, *properties)}


def json_line(fields: Mapping[str, Any]) -> str:
    """Return `fields` as one line of strict JSON in ASCII. NaN and infinity become null."""
    return json.dumps(_to_builtins(fields), allow_nan=False, default=str)


def _to_builtins(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _to_builtins(fields_of(value))
    if hasattr(value, "_asdict"):
        return _to_builtins(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): _to_builtins(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # This recognises NumPy's types without importing NumPy.
        return value.tolist() if value.dtype.kind in "biu" else _to_builtins(value.tolist())
    if isinstance(value, list | tuple):
        return [_to_builtins(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
