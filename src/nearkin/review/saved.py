"""The saved review: JSON Lines, a header and then one line per step. See docs/review.md."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.features import Features
from nearkin.data.metric import Floats
from nearkin.data.sampling import sample_rows
from nearkin.errors import InputError
from nearkin.tables.names import listed
from nearkin.tables.write import REVIEW_FORMAT

VERSION = 1
_SAMPLE_ROWS, _SAMPLE_CELLS = 2000, 200_000

Answer = Literal["yes", "no", "skip"]
Via = Literal["seed", "sample"]  # how a row came up, if not as a proposal


class Entry(NamedTuple):
    """An answer about a row, with the row's values, or the undoing of the latest answer."""

    row: int
    answer: Answer | Literal["undo"]
    values: Floats | None = None
    via: Via | None = None

    def line(self) -> bytes:
        cells = {} if self.values is None else {"values": _cells(self.values)}
        via = {"via": self.via} if self.via else {}
        return _line({"row": self.row, "answer": self.answer, **via, **cells})

    @classmethod
    def parse(cls, record: Any, width: int, height: int) -> Self:
        row, answer = record["row"], record["answer"]
        if type(row) is not int or not 0 <= row < height:
            raise ValueError(f"there is no row {row!r}")
        if answer not in ("yes", "no", "skip", "undo"):
            raise ValueError(f"{answer!r} is not an answer")
        if (via := record.get("via")) not in (None, "sample", answer == "yes" and "seed"):
            raise ValueError(f"a row cannot come via {via!r}")
        values = _matrix([record["values"]], width)[0] if answer in ("yes", "no") else None
        return cls(row, answer, values, via)


@dataclass(frozen=True, eq=False)
class Header:
    """What a review is about. With the steps, it is enough to score rows of another table."""

    height: int
    digest: str
    columns: tuple[Column, ...]
    random_state: int
    seeds: tuple[Entry, ...]
    sample: Floats

    @classmethod
    def of(cls, features: Features, seeds: list[int], random_state: int, digest: str) -> Self:
        values = features.values
        size = min(_SAMPLE_ROWS, max(200, _SAMPLE_CELLS // values.shape[1]))
        return cls(
            height=len(values),
            digest=digest,
            columns=features.columns,
            random_state=random_state,
            seeds=tuple(Entry(row, "yes", values[row]) for row in seeds),
            sample=values[sample_rows(len(values), size, random_state)],
        )

    def line(self) -> bytes:
        return _line(
            {
                "format": REVIEW_FORMAT,
                "version": VERSION,
                "rows": self.height,
                "sha256": self.digest,
                "random_state": self.random_state,
                "columns": [_column_record(column) for column in self.columns],
                "seeds": [json.loads(seed.line()) for seed in self.seeds],
                "sample": [_cells(row) for row in self.sample],
            }
        )

    @classmethod
    def parse(cls, record: Any) -> Self:
        if record["version"] != VERSION:
            raise InputError(
                f"it has format {record['version']!r}, and this nearkin reads format {VERSION}. "
                "Upgrade nearkin"
            )
        columns = tuple(map(_column_of, record["columns"]))
        if any(column.kind not in ("number", "date", "nominal") for column in columns):
            raise ValueError("a column is of an unknown kind")
        height, random_state = int(record["rows"]), int(record["random_state"])
        seeds = tuple(Entry.parse(seed, len(columns), height) for seed in record["seeds"])
        if not columns or random_state < 0 or {seed.answer for seed in seeds} != {"yes"}:
            raise ValueError("its columns, seeds or random_state cannot be used")
        sample = _matrix(record["sample"], len(columns))
        return cls(height, record["sha256"], columns, random_state, seeds, sample)

    def difference(self, other: "Header") -> str:
        """In words, how the table of `other` differs from this one's. Empty if it does not."""
        if self.height != other.height:
            return f"it had {self.height:,} rows and now has {other.height:,}"
        pairs = zip(self.columns, other.columns, strict=False)
        if changed := [str(a.name) for a, b in pairs if a.levels != b.levels]:
            return f"the levels of {listed(changed)} differ"
        return "" if self.digest == other.digest else "its values or the order of its rows differ"


@dataclass(eq=False)
class History:
    """A header, and the answers that still stand, oldest first."""

    header: Header
    standing: list[Entry] = field(default_factory=list)
    steps: int = 0  # every answer and undoing so far

    def add(self, step: Entry) -> None:
        if step.answer != "undo":
            self.standing.append(step)
        elif self.standing and self.standing[-1].row == step.row:
            self.standing.pop()
        else:
            raise ValueError(f"it undoes row {step.row}, which was not the last one answered")
        self.steps += 1

    def in_order(self) -> list[Entry]:
        """Each row's latest step, oldest first."""
        latest = {step.row: step for step in self.standing}
        return [step for step in self.standing if latest[step.row] is step]

    def latest(self) -> dict[int, Entry]:
        """By row, the seeds and the answer that counts: a later one corrects an earlier one."""
        return {step.row: step for step in (*self.header.seeds, *self.standing)}


def digest_of(values: Floats) -> str:
    """The SHA-256 of a table's values. It does not depend on the machine or the sign of zero."""
    digest = hashlib.sha256()
    step = max(1, 32_768 // values.shape[1])
    for start in range(0, len(values), step):
        block = values[start : start + step] + 0.0
        block[np.isnan(block)] = np.inf
        digest.update(np.ascontiguousarray(block, "<f8").data)
    return digest.hexdigest()


def _column_record(column: Column) -> dict[str, Any]:
    usual = Column._field_defaults | {"kind": None, "levels": None}
    return {key: value for key, value in column._asdict().items() if value != usual.get(key)}


def _column_of(record: dict[str, Any]) -> Column:
    facts: Any = {key: tuple(v) if isinstance(v, list) else v for key, v in record.items()}
    return Column(**facts)


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, allow_nan=False, default=str).encode() + b"\n"


def _cells(values: Floats) -> list[float | None]:
    return [
        None if v != v else int(v) if v.is_integer() and abs(v) < 1e15 else v
        for v in values.tolist()
    ]


def _matrix(rows: Any, width: int) -> Floats:
    values = np.array(rows, np.float64)
    if values.shape != (len(rows), width) or np.isinf(values).any():
        raise ValueError(f"a row does not hold {width} values")
    return values
