"""A column that rows are compared on: how its cells became floats, and the way back."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np

from nearkin.arrays import Floats

Name = Hashable
Kind = Literal["number", "date", "nominal", "text"]
Unit = Literal["time", "duration"]
Derivation = Literal["multiple", "quotient", "difference", "share", "size", "pace"]
_DIGITS_SHOWN, _DIGITS_TYPED = 6, 12
ROUNDING_32 = 5e-7  # a few units in the last place of a float32
LARGEST_RESIDUE = 1e-5  # of a subtraction that should have left 0


class Column(NamedTuple):
    """A fitted column: all that is needed to read new cells as the first ones were read.

    A number is encoded as it is, a date as seconds since 1970, and a category as its index.

    Attributes
    ----------
    name : str or int
    kind : {"number", "date", "nominal", "text", "phrase"}
    categories : tuple of str
        For a text, these are its log templates.
    missing : tuple of str
        The further words for a missing value in its file.
    as_typed : bool
        Whether the categories came as text, so that 1.1 and 1.10 are two.
    merged : bool
        Whether categories that differ only in letter case are one.
    spelling : str or None
        The decimal mark or the order of dates in its file.
    origin : int
        What was subtracted from numbers that are too long for floats.
    constant : float or None
        The one value of a column that varied only by rounding.
    unit : {"time", "duration", None}
        For numbers that are seconds, whether they are times of day or durations.
    slots : tuple of str
        Where the numbers in a text count as words.
    phrase : str
        The words that a "phrase" column looks for in its text. It is 1 where they are.
    derived : {"multiple", "quotient", "difference", "share", "size", "pace", None}
        For a column that `per` derives, what it holds. The first three compare an amount, or one
        over another, with its entity's usual value.
    scatter : float
        For those three, the typical size of such a difference, or of the log of such a ratio.

    Examples
    --------
    >>> import nearkin
    >>> [shop] = nearkin.describe({"shop": ["web", "web", "mall"]}).schema.columns
    >>> shop.kind, shop.categories
    ('nominal', ('mall', 'web'))
    """

    name: Name
    kind: Kind | Literal["phrase"] = "number"
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    as_typed: bool = False
    merged: bool = False
    spelling: str | None = None
    origin: int = 0
    constant: float | None = None
    unit: Unit | None = None
    slots: tuple[str, ...] = ()
    phrase: str = ""
    derived: Derivation | None = None
    scatter: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """The column for JSON. Fields that have their default are left out, but for two."""
        fields = {k: v for k, v in self._asdict().items() if v != self._field_defaults.get(k)}
        categories = fields.pop("categories", ())
        return {"name": self.name, "kind": self.kind, "levels": categories} | fields

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Column":
        """The column that `to_dict` wrote."""
        fields: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in record.items()}
        return cls(categories=fields.pop("levels", ()), **fields)

    @property
    def is_categorical(self) -> bool:
        """Whether values are only equal or unequal, and have no order."""
        return self.kind in ("nominal", "text", "phrase")

    @property
    def is_temporal(self) -> bool:
        """Whether the values are dates, times of day or durations."""
        return self.kind == "date" or self.unit is not None

    def show(self, value: float, digits: int = _DIGITS_SHOWN) -> str:
        """A value in the table's own units: whole if it looks typed, and else in a few digits."""
        if np.isnan(value):
            return "missing"
        is_typed = value % 1 == 0 or float(f"{value:.{_DIGITS_TYPED}g}") == value
        if self.kind != "number" or self.origin or self.unit or (is_typed and abs(value) < 1e16):
            return self.spell(value)
        whole = len(f"{abs(value):.0f}") if abs(value) < 1e16 else 0
        return f"{value:.{max(digits, whole)}g}"

    def show_apart(self, values: Iterable[float]) -> list[str]:
        """`show` for each, with as many digits as it takes for unequal values to read unequal."""
        values = list(values)
        distinct = len(np.unique(values))
        for digits in range(_DIGITS_SHOWN, 18):
            texts = [self.show(value, digits) for value in values]
            if len(set(texts)) >= distinct:
                break
        return texts

    def spell(self, value: float) -> str:
        """A value that is not missing, with every digit."""
        if self.is_categorical:
            return self.categories[int(value)] if value < len(self.categories) else "(new level)"
        if self.unit:
            return _on_the_clock(value)
        if self.kind == "date":
            seconds, fraction = _in_seconds(value)
            moment = str(np.datetime64(seconds, "s")).replace("T", " ")
            return f"{moment}.{fraction:06}" if fraction else moment.removesuffix(" 00:00:00")
        return spell(self.origin + Decimal(spell(value)) if self.origin else value)

    def templates(self, values: Floats) -> list[str]:
        """A text column's values as templates. A missing value has no words."""
        return ["" if value != value else self.categories[int(value)] for value in values.tolist()]

    def denoised(self, values: Floats) -> Floats:
        """`values`, with those that differ from `constant` only by rounding set to it."""
        constant = self.constant or 0.0
        slack = ROUNDING_32 * abs(constant) or LARGEST_RESIDUE
        return np.where(np.abs(values - constant) <= slack, constant, values)


def text_places(columns: Sequence[Column]) -> list[int]:
    return [place for place, column in enumerate(columns) if column.kind == "text"]


def _in_seconds(value: float) -> tuple[int, int]:
    """Whole seconds, and microseconds."""
    return divmod(round(Decimal(float(value)) * 10**6), 10**6)


def _on_the_clock(value: float) -> str:
    """Seconds as 06:55:46. A duration's hours go on past 24."""
    seconds, fraction = _in_seconds(abs(value))
    sign = "-" if value < 0 else ""
    text = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{fraction:06}".rstrip("0") if fraction else text


def spell(cell: object) -> str:
    """A cell's text, the same whichever type carried it: 1 and 1.0, True and "true"."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float | np.floating):
        return repr(float(cell) + 0.0).removesuffix(".0")
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)


def is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating | Decimal | np.datetime64):
        return bool(cell != cell)
    # pandas' NA and NaT are recognised by name, since pandas may not be installed.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")
