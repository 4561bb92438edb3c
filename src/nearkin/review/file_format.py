"""The saved review: JSON Lines, a header and then one line per step. See docs/review.md."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from nearkin.arrays import Floats, slices
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.io.writing import REVIEW_FORMAT
from nearkin.models.rules.rule import OPERATORS, Condition, Rule
from nearkin.neighbors.metric import category_indices
from nearkin.review.records import Records
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Column, Kind, text_places
from nearkin.schema.components import Components
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Features
from nearkin.schema.schema import Schema
from nearkin.schema.text.tfidf import hashed_terms, idf_weights

VERSION, WITH_COMPONENTS = 2, 3  # Only a review of cells needs the later format.
READING = 2  # rises when the same file comes to be read into other values
_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 200_000, 200, 2000

Answer = Literal["yes", "no", "skip"]
Via = Literal["seed", "sample"]  # how a row came up, if not as a proposal


class Entry(NamedTuple):
    """An answer about a row, with the row's values, or the undoing of the latest answer."""

    row: int
    answer: Answer | Literal["undo"]
    record: Records | None = None
    via: Via | None = None

    def fields(self) -> dict[str, Any]:
        cells = {} if self.record is None else {"values": self.record.cells()[0]}
        via = {"via": self.via} if self.via else {}
        return {"row": self.row, "answer": self.answer, **via, **cells}

    @classmethod
    def parse(cls, record: Any, columns: Sequence[Column], height: int) -> Self:
        row, answer = record["row"], record["answer"]
        if type(row) is not int or not 0 <= row < height:
            raise ValueError(f"there is no row {row!r}")
        if answer not in ("yes", "no", "skip", "undo"):
            raise ValueError(f"{answer!r} is not an answer")
        if (via := record.get("via")) not in (None, "sample", answer == "yes" and "seed"):
            raise ValueError(f"a row cannot come via {via!r}")
        values = Records.parse([record["values"]], columns) if answer in ("yes", "no") else None
        return cls(row, answer, values, via)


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
    def of(cls, data: Dataset, seeds: list[int], random_state: int, digest: str) -> Self:
        size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_SAMPLED, _MOST_SAMPLED)
        columns = tuple(c._replace(categories=()) if c.kind == "text" else c for c in data.columns)
        return cls(
            height=data.height,
            digest=digest,
            schema=Schema(columns, components=data.schema.components),
            random_state=random_state,
            seeds=tuple(Entry(row, "yes", Records.of(data, [row])) for row in seeds),
            sample=Records.of(data, sample_rows(data.height, size, random_state)),
            version=WITH_COMPONENTS if data.schema.components else VERSION,
        )

    @property
    def columns(self) -> tuple[Column, ...]:
        """Those of a record: the table's, and then any components."""
        return self.schema.extended_columns

    def fields(self) -> dict[str, Any]:
        components = self.schema.components
        return {
            "format": REVIEW_FORMAT,
            "version": self.version,
            "reading": self.reading,
            "rows": self.height,
            "sha256": self.digest,
            "random_state": self.random_state,
            "columns": [column.to_dict() for column in self.schema.columns],
            **({"components": components._asdict()} if components else {}),
            "seeds": [seed.fields() for seed in self.seeds],
            "sample": self.sample.cells(),
        }

    @classmethod
    def parse(cls, record: Any) -> Self:
        if (version := record["version"]) not in (1, VERSION, WITH_COMPONENTS):
            raise InputError(
                f"it has format {version!r}, and this nearkin reads formats 1 to "
                f"{WITH_COMPONENTS}. Upgrade nearkin"
            )
        components = Components.from_dict(record.get("components"))
        schema = Schema(tuple(map(Column.from_dict, record["columns"])), components=components)
        columns = schema.extended_columns
        if any(column.kind not in get_args(Kind) for column in columns):
            raise ValueError("a column is of an unknown kind")
        height, random_state = int(record["rows"]), int(record["random_state"])
        seeds = tuple(Entry.parse(seed, columns, height) for seed in record["seeds"])
        if not columns or random_state < 0 or {seed.answer for seed in seeds} != {"yes"}:
            raise ValueError("its columns, seeds or random_state cannot be used")
        sample = Records.parse(record["sample"], columns)
        versions = version, int(record.get("reading", 1))
        return cls(height, record["sha256"], schema, random_state, seeds, sample, *versions)

    @cached_property
    def background(self) -> Features:
        """The sample, with its texts as log templates."""
        return self.sample.features(self.columns)

    @cached_property
    def idf_weights(self) -> dict[int, Floats]:
        """By text column. They come from the sample, so that no other row bears on a score."""
        weights = {}
        for place in text_places(self.columns):
            terms = hashed_terms(self.background.columns[place].categories)
            rows = category_indices(self.background.values[:, place])
            weights[place] = idf_weights(terms, np.bincount(rows, minlength=terms.shape[0]))
        return weights

    def difference(self, other: "Header") -> str:
        """In words, how the table of `other` differs from this one's. Empty if it does not."""
        if self.height != other.height:
            return f"it had {self.height:,} rows and now has {other.height:,}"
        pairs = zip(self.columns, other.columns, strict=False)
        if changed := [str(a.name) for a, b in pairs if a.categories != b.categories]:
            return f"the levels of {listed(changed)} differ"
        return "" if self.digest == other.digest else "its values or the order of its rows differ"


@dataclass(eq=False)
class History:
    """A header, the answers that still stand, oldest first, and a `rule` given since the last."""

    header: Header
    standing: list[Entry] = field(default_factory=list)
    steps: int = 0  # every answer and undoing so far
    rule: Rule | None = None

    def fields(self) -> dict[str, Any]:
        """One line with which a file can begin anew."""
        steps = [step.fields() for step in self.standing]
        return self.header.fields() | ({"steps": steps} if steps else {})

    @classmethod
    def parse(cls, record: Any) -> Self:
        history = cls(Header.parse(record))
        for step in record.get("steps", ()):
            history.take(step)
        return history

    def take(self, record: Any) -> None:
        """Go on with a line that follows the header."""
        if "rule" in record:
            self.rule = _rule_of(record["rule"])
        else:
            self.add(Entry.parse(record, self.header.columns, self.header.height))

    def add(self, step: Entry) -> None:
        if step.answer != "undo":
            self.standing.append(step)
        elif self.standing and self.standing[-1].row == step.row:
            self.standing.pop()
        else:
            raise ValueError(f"it undoes row {step.row}, which was not the last one answered")
        self.steps, self.rule = self.steps + 1, None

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


def rule_fields(rule: Rule) -> dict[str, Any]:
    def fields(position: int, operator: str, value: float) -> dict[str, Any]:
        return {"column": rule.columns[position].to_dict(), "test": operator, "value": value}

    return {"rule": [[fields(*condition) for condition in clause] for clause in rule.clauses]}


def _rule_of(record: Any) -> Rule:
    tests, places = [test for clause in record for test in clause], count()
    if not all(record) or any(test["test"] not in OPERATORS for test in tests):
        raise ValueError("its rule cannot be used")
    clauses = tuple(
        tuple(Condition(next(places), test["test"], float(test["value"])) for test in clause)
        for clause in record
    )
    return Rule(clauses, tuple(Column.from_dict(test["column"]) for test in tests))
