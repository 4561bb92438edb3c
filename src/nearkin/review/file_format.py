"""The saved review: JSON Lines, a header and then one line per step. See docs/review.md."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, slices
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.io.writing import REVIEW_FORMAT
from nearkin.models.rules.rule import Rule
from nearkin.review.records import Records, background_rows
from nearkin.schema.columns import Column
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features
from nearkin.schema.schema import Schema, schema_fields, schema_from_fields

VERSION, LATEST_VERSION = 2, 3  # Only fitted steps, or a table that grew, need the latest.
READING = 2  # rises when the same file comes to be read into other values

Answer = Literal["yes", "no", "skip"]
# How a row came up, if not as a proposal. "earlier" is any way, before the table grew.
Via = Literal["seed", "sample", "earlier"]


class Entry(NamedTuple):
    """An answer about a row, with the row's values, or the undoing of its latest answer."""

    row: int
    answer: Answer | Literal["undo"]
    record: Records | None = None
    via: Via | None = None

    @classmethod
    def of(cls, data: Dataset, row: int, answer: Answer, via: Via | None = None) -> Self:
        return cls(row, answer, None if answer == "skip" else Records.of(data, [row]), via)

    def fields(self) -> dict[str, Any]:
        cells = {} if self.record is None else {"values": self.record.cells()[0]}
        via = {"via": self.via} if self.via else {}
        return {"row": self.row, "answer": self.answer, **via, **cells}

    @classmethod
    def parse(cls, record: Any, columns: Sequence[Column], height: int) -> Self:
        row, answer, via = record["row"], record["answer"], record.get("via")
        if type(row) is not int or not 0 <= row < height:
            raise ValueError(f"there is no row {row!r}")
        if answer not in ("yes", "no", "skip", "undo"):
            raise ValueError(f"{answer!r} is not an answer")
        if via not in (None, "sample", "earlier") and (via, answer) != ("seed", "yes"):
            raise ValueError(f"a row cannot come via {via!r}")
        values = Records.parse([record["values"]], columns) if answer in ("yes", "no") else None
        return cls(row, answer, values, via)


class PriorSample(NamedTuple):
    """Rows near the seeds, each with the probability that the cold-start prior gives it."""

    rows: list[int]
    chances: list[float]
    records: Records


@dataclass(frozen=True, eq=False)
class Header:
    """What a review is about. With the steps, it is enough to score rows of another table."""

    height: int
    digest: str
    schema: Schema  # without roles, and without the templates of its texts
    random_state: int
    seeds: tuple[Entry, ...]
    sample: Records
    version: int = VERSION
    reading: int = READING

    @classmethod
    def of(cls, data: Dataset, seeds: list[int], random_state: int, digest: str = "") -> Self:
        columns = tuple(c._replace(categories=()) if c.kind == "text" else c for c in data.columns)
        schema = replace(data.schema, columns=columns, decisions={}, is_selection=False)
        yeses = tuple(Entry.of(data, row, "yes") for row in seeds)
        sample = Records.of(data, background_rows(data, random_state))
        version = VERSION if schema == Schema(columns) else LATEST_VERSION
        return cls(data.height, digest, schema, random_state, yeses, sample, version)

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those of a record: the table's, and then any components."""
        return self.schema.extended_columns

    def fields(self) -> dict[str, Any]:
        return {
            "format": REVIEW_FORMAT,
            "version": self.version,
            "reading": self.reading,
            "rows": self.height,
            "sha256": self.digest,
            "random_state": self.random_state,
            **schema_fields(self.schema),
            "seeds": [seed.fields() for seed in self.seeds],
            "sample": self.sample.cells(),
        }

    @classmethod
    def parse(cls, record: Any) -> Self:
        if (version := record["version"]) not in (1, VERSION, LATEST_VERSION):
            raise InputError(
                f"it has format {version!r}, and this nearkin reads formats 1 to "
                f"{LATEST_VERSION}. Upgrade nearkin"
            )
        schema = schema_from_fields(record)
        columns = schema.extended_columns
        height, random_state = int(record["rows"]), int(record["random_state"])
        seeds = tuple(Entry.parse(seed, columns, height) for seed in record["seeds"])
        if not columns or random_state < 0 or {seed.answer for seed in seeds} != {"yes"}:
            raise ValueError("its columns, seeds or random_state cannot be used")
        sample = Records.parse(record["sample"], columns)
        reading = int(record.get("reading", 1))
        return cls(height, record["sha256"], schema, random_state, seeds, sample, version, reading)

    @cached_property
    def background(self) -> Features:
        """The sample, as the model reads it."""
        return self.sample.inputs(self.columns)

    def difference(self, data: Dataset, digest: str) -> str:
        """In words, how a table with this `digest` differs from this one. Empty if it does not."""
        if self.height != data.height:
            return f"it had {self.height:,} rows and now has {data.height:,}"
        pairs = zip(self.columns, data.columns, strict=False)
        nominal = ((old, new) for old, new in pairs if old.kind == "nominal")
        if changed := [str(old.name) for old, new in nominal if old.categories != new.categories]:
            return f"the levels of {listed(changed)} differ"
        return "" if self.digest == digest else "its values or the order of its rows differ"


@dataclass(eq=False)
class History:
    """A header, the answers that still stand, oldest first, and a `rule` given since the last.

    `prior` is the latest that the file holds, and `nearby` has the cells of every prior's rows.
    """

    header: Header
    standing: list[Entry] = field(default_factory=list)
    steps: int = 0  # every answer and undoing so far
    rule: Rule | None = None
    prior: PriorSample | None = None
    nearby: dict[int, Any] = field(default_factory=dict)

    def fields(self) -> dict[str, Any]:
        """One line with which a file can begin anew."""
        steps = [step.fields() for step in self.standing]
        return self.header.fields() | ({"steps": steps} if steps else {})

    @classmethod
    def parse(cls, record: Any) -> Self:
        history = cls(Header.parse(record))
        for step in record.get("steps", ()):
            history.take(step)
        history._take_prior(record)
        return history

    def prior_fields(self, prior: PriorSample) -> dict[str, Any]:
        """What a line must add for the file to hold this `prior`. No row is written twice."""
        if self.prior and (self.prior.rows, self.prior.chances) == (prior.rows, prior.chances):
            return {}
        new = [place for place, row in enumerate(prior.rows) if row not in self.nearby]
        values = prior.records.at(new).cells()
        return {"prior": {"rows": prior.rows, "chances": prior.chances, "values": values}}

    def _take_prior(self, record: Any) -> None:
        if prior := record.get("prior"):
            rows, chances = list(prior["rows"]), list(map(float, prior["chances"]))
            new = [row for row in rows if row not in self.nearby]
            self.nearby.update(zip(new, prior["values"], strict=True))
            cells = [self.nearby[row] for row, _ in zip(rows, chances, strict=True)]
            self.prior = PriorSample(rows, chances, Records.parse(cells, self.header.columns))

    def copy(self) -> Self:
        return replace(self, standing=list(self.standing))

    def take(self, record: Any) -> None:
        """Go on with a line that follows the header."""
        self._take_prior(record)
        if "rule" in record:
            self.rule = Rule.from_lists(record["rule"])
        else:
            self.add(Entry.parse(record, self.header.columns, self.header.height))

    def add(self, *steps: Entry) -> Self:
        for step in steps:
            if step.answer != "undo":
                self.standing.append(step)
            elif own := [n for n, earlier in enumerate(self.standing) if earlier.row == step.row]:
                del self.standing[own[-1]]
            else:
                raise ValueError(f"it undoes row {step.row}, which has no answer")
            self.steps, self.rule = self.steps + 1, None
        return self

    @property
    def seeds(self) -> list[int]:
        """The rows of the first seeds, then of those added."""
        added = [step for step in self.standing if step.via == "seed"]
        return [seed.row for seed in (*self.header.seeds, *added)]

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
    for part in slices(len(values), 32_768 // values.shape[1]):
        block = values[part] + 0.0
        block[np.isnan(block)] = np.inf
        digest.update(np.ascontiguousarray(block, "<f8").data)
    return digest.hexdigest()
