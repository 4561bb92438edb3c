"""What is to be predicted: class labels as small integers, or a continuous target."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Rows, count
from nearkin.errors import InputError
from nearkin.io.names import listed, quoted
from nearkin.schema.case_variants import folded
from nearkin.schema.columns import Name, spell
from nearkin.schema.continuous_target import NumericLabel, Task, is_continuous, too_many_for_classes
from nearkin.schema.conversion import NO_CATEGORY, categories_of, numbers_of
from nearkin.schema.partitions import Future, Partitions
from nearkin.schema.raw_table import RawTable, check_order, vector_of

UNLABELLED = NO_CATEGORY
_CODE = "[A-Z]{2,5}"
_FIRST_ROWS = 4096  # which mostly show every class


@dataclass(frozen=True, eq=False)
class Target:
    """`codes` index into `classes`, which stand in order of first appearance.

    That order keeps results independent of how labels are spelled.

    Attributes
    ----------
    name
        The label's column, if it is one of the table's.
    codes
        One for each row, and -1 without a label. A Dask array for a table on a cluster.
    sizes
        The rows of each class in the whole table.
    is_hidden
        Whether the column was ignored, so that no report may spell a class.
    values
        For a continuous target, each partition's values, with NaN for no label. All labelled rows
        are then of one class.
    """

    name: Name | None
    codes: Any
    classes: tuple[Any, ...]
    sizes: Rows
    is_hidden: bool = False
    values: list[Any] | None = None

    @property
    def is_continuous(self) -> bool:
        return self.values is not None

    @property
    def labelled(self) -> Any:
        """A flag for each row that has a label."""
        return self.codes != UNLABELLED

    @property
    def rows(self) -> Rows:
        return np.flatnonzero(self.labelled)

    @property
    def title(self) -> str:
        unnamed = "target" if self.is_continuous else "class"
        return unnamed if self.name is None or self.is_hidden else str(self.name)

    def shown(self, code: int) -> Any:
        """What a report calls a class."""
        if code == UNLABELLED:
            return "missing"
        return f"class {code + 1}" if self.is_hidden else self.classes[code]

    def code_of(self, label: object) -> int:
        for wanted in label, spell(label):
            if wanted in self.classes:
                return self.classes.index(wanted)
        known = listed(self.classes, 10)
        raise InputError(f"There is no class {label!r}. The classes are {known}.")


class Labels(NamedTuple):
    """The labels of some rows, with their classes' sizes in order of first appearance."""

    codes: Codes
    sizes: Counter[Any]
    numbers: str  # "whole" or "fractional" if the labels are numbers, however they are spelled

    @classmethod
    def given(cls, y: Any) -> "Labels":
        """From an array or a series."""
        return cls.read(_lined_up(y, None), "y")

    @classmethod
    def read(cls, cells: RawTable, name: Name) -> "Labels":
        """Classes keep their type, unless that would lose how they were typed, as 1.10 or 007."""
        texts, values, codes, _ = categories = categories_of(cells, name)
        are_plain = len(set(values)) == len(values) and all(
            text in (spell(value), str(value)) for text, value in zip(texts, values, strict=True)
        )
        order, sizes = _by_first_appearance(codes, len(texts)), list(categories.counts().values())
        classes = [v.item() if isinstance(v, np.generic) else v for v in values]
        numbers = ""
        if values and all(isinstance(label, int | float) for label in classes):
            numbers = "whole" if all(label % 1 == 0 for label in classes) else "fractional"
        return cls(
            np.append(np.argsort(order), UNLABELLED).astype(np.int32).take(codes),
            Counter({(classes if are_plain else texts)[k]: sizes[k] for k in order.tolist()}),
            numbers,
        )

    def among(self, classes: list[Any]) -> Codes:
        """The codes under the whole table's `classes`, which lack only merged spellings."""
        code = {label: number for number, label in enumerate(classes)}
        by_case = {folded(label): code[label] for label in classes if isinstance(label, str)}
        own = [code[label] if label in code else by_case[folded(label)] for label in self.sizes]
        is_same = own == list(range(len(own)))
        return self.codes if is_same else np.array([*own, UNLABELLED], np.int32)[self.codes]


class LabelSource:
    """Where a table's labels are: in `y`, or else in the column `name`, or nowhere.

    If `task` makes them a continuous target, `continuous` has each partition's numbers.
    """

    def __init__(self, table: Partitions, name: Name | None, y: Any, task: Task | None) -> None:
        self.table, self.name = table, name if y is None else None
        self.exists = name is not None or y is not None
        self._given = [] if y is None else [table.split(y)]
        self.continuous, self.notices = None, list[str]()
        if task not in (None, "classification"):
            numbers = self._read(partial(_label_numbers, self.name), [])
            summaries = table.runner.results(NumericLabel.of, numbers)
            found, self.notices = is_continuous(summaries, task)
            self.continuous = numbers if found else None

    def map(self, task: Callable[..., Any], names: list[Name]) -> list[Future]:
        """Start `task(partition, labels)` on each. One reading gives both, so they line up."""
        return self._read(partial(_with_labels, task, self.name, bool(self.continuous)), names)

    def _read(self, task: Callable[..., Any], names: list[Name]) -> list[Future]:
        wanted = names if self.name is None or self.name in names else [*names, self.name]
        return self.table.read(task, wanted, *self._given)


def _with_labels(
    task: Callable[..., Any], name: Name | None, is_continuous: bool, cells: RawTable, y: Any = None
) -> Any:
    if is_continuous and (numbers := _label_numbers(name, cells, y)) is not None:
        codes = np.where(np.isnan(numbers), UNLABELLED, 0).astype(np.int32)
        return task(cells, Labels(codes, +Counter({"all": count(codes == 0)}), ""))
    if y is not None:
        return task(cells, Labels.read(_lined_up(y, cells), "y"))
    return task(cells, None if name is None else Labels.read(cells, name))


def _label_numbers(name: Name | None, cells: RawTable, y: Any = None) -> Floats | None:
    found = numbers_of(cells, name) if y is None else numbers_of(_lined_up(y, cells), "y")
    return found[1] if found and found[0] == "number" else None


def _lined_up(y: Any, cells: RawTable | None) -> RawTable:
    """An array or a series as the column "y", if it has a value for each row of the `cells`."""
    vector = vector_of(y, "y")
    if cells and cells.height != len(vector):
        raise InputError(f"X has {cells.height:,} rows, but y has {len(vector):,}.")
    check_order(cells and cells.index, y, "y")
    return RawTable({"y": vector}, ["y"], len(vector))


def _by_first_appearance(codes: Rows, classes: int) -> Rows:
    first = np.full(classes + 1, len(codes))  # the spare last slot takes the unlabelled
    for some in codes[:_FIRST_ROWS], codes:
        first[some[::-1]] = np.arange(len(some) - 1, -1, -1)
        if (first[:-1] < len(codes)).all():
            break
    return np.argsort(first[:-1])


def check_classes(classes: int, numbers: set[str], rows: int) -> None:
    """Refuse labels that are all missing, or that are a measurement and not so many classes."""
    if not classes:
        raise InputError("No row has a label.")
    if "" not in numbers and too_many_for_classes(classes, "fractional" in numbers, rows):
        raise InputError(
            f"The label looks continuous: {classes:,} different numbers in {rows:,} rows. "
            "Regions and reducts need classes; select takes a continuous target. Otherwise cut it "
            "into a few ranges or, if each number is a class, name it as nominal or give the "
            "labels as text."
        )


def doubts_about_na(cells: RawTable, name: Name | None, classes: Counter[Any]) -> list[str]:
    """Beside classes such as EU and AS, a file's NA may as well be North America as missing."""
    table, codes = cells.table, [label for label in classes if re.fullmatch(_CODE, str(label))]
    are_all_codes = len(codes) == len(classes) > 0
    if not (table and are_all_codes) or "NA" in (*codes, *table.options.missing):
        return []
    typed = cells.typed(name, with_missing=True)
    rows = 0 if typed is None else int((typed.str.strip_chars() == "NA").sum())
    are_pairs = 2 * sum(len(code) == 2 for code in codes) > len(codes)
    if not rows or not (are_pairs or rows >= min(classes.values())):
        return []
    return [
        f"In the label {quoted(name)}, NA may be a class like {listed(codes[:2])}, or a gap. Say "
        'which with --not-missing NA or --missing NA (not_missing=["NA"] or missing=["NA"]).'
    ]
