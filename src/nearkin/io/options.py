"""The options that override what the readers infer. Importing this does not load Polars."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

from nearkin.errors import InputError

TextFormat = Literal[
    "csv", "arff", "keel", "orange", "libsvm", "jsonl", "json", "zeek", "w3c", "log", "mtx"
]
BinaryFormat = Literal["parquet", "feather", "excel", "mat", "npy", "fcs", "h5"]
Format = Literal[TextFormat, BinaryFormat]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["day-first", "month-first"]
Case = Literal["merge", "keep"]

MISSING_WORDS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_table`, which describes them. None means "infer it"."""

    format: Format | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    skip_below: int = 0
    skip_footer: int | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    text: Sequence[str] = ()
    case: Case | None = None
    as_stored: bool = False
    pattern: str | None = None

    def __post_init__(self) -> None:
        choices = {"format": Format, "decimal": DecimalMark, "dates": DateOrder, "case": Case}
        for name, kind in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(kind)):
                raise InputError(f"{name} is {value!r}; use one of {', '.join(get_args(kind))}.")
        for name in ("skip", "skip_below", "skip_footer"):
            if (getattr(self, name) or 0) < 0:
                raise InputError(f"{name} counts lines, so it cannot be negative.")
        for name in ("missing", "not_missing", "text"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"{name} takes a list, as in {name}=[{getattr(self, name)!r}].")
        if not isinstance(self.pattern, str | None):
            raise InputError("pattern takes a regular expression as text, or a preset's name.")
        mark = self.separator
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise InputError(
                f"{self.delimiter!r} cannot be the delimiter. "
                "Give one ASCII character, or 'tab' or 'space'."
            )

    def check_honoured(self, honoured: Sequence[str], what: str) -> None:
        """Refuse an option that `what` would ignore. Skipping no lines asks for nothing."""
        for name in (field.name for field in fields(self) if field.name not in honoured):
            if (value := getattr(self, name)) or (name == "header" and value is False):
                flag = "no-header" if value is False else name.replace("_", "-")
                raise InputError(f"--{flag} does not apply to {what}. Leave it out.")

    def with_missing(self, *words: str) -> "ReadOptions":
        """Return the options with a format's own words for a missing value."""
        added = [word for word in words if word not in self.not_missing]
        return replace(self, missing=(*self.missing, *added))

    @property
    def separator(self) -> str | None:
        """The delimiter as a character."""
        return self.delimiter and DELIMITER_NAMES.get(self.delimiter, self.delimiter)

    @property
    def missing_words(self) -> tuple[str, ...]:
        """The user's own words for a missing value, trimmed as cells are."""
        return tuple(word.strip() for word in self.missing)

    @property
    def all_missing_words(self) -> list[str]:
        """The cell texts that stand for a missing value."""
        words = (*MISSING_WORDS, *self.missing_words)
        return [word for word in dict.fromkeys(words) if not word or word not in self.not_missing]
