"""Class labels as small integers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.data.columns import encode, is_gap
from nearkin.data.features import (
    ColumnRefs,
    Features,
    cells_of,
    column_of,
    gather,
    listed,
    names_of,
    resolve,
)
from nearkin.data.metric import Codes, Rows, count
from nearkin.errors import InputError
from nearkin.tables.table import Table

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Labels:
    """`codes` index into `classes`, which stand in order of first appearance.

    That order keeps results independent of how labels are spelled. A row without a label has -1.
    """

    codes: Codes
    classes: tuple[Any, ...]

    @property
    def rows(self) -> Rows:
        """The rows that have a label."""
        return np.flatnonzero(self.codes != UNLABELLED)

    @property
    def notices(self) -> tuple[str, ...]:
        return unlabelled_notices(count(self.codes == UNLABELLED))

    def code_of(self, label: object) -> int:
        if label not in self.classes:
            shown = ", ".join(map(repr, self.classes[:10]))
            raise InputError(f"There is no class {label!r}. The classes begin with {shown}.")
        return self.classes.index(label)


def gather_labelled(
    X: Any, y: Any = None, *, nominal: ColumnRefs = None, ignore: ColumnRefs = None
) -> tuple[Features, Labels]:
    """Features and labels. `y` is an array, a series, a column of `X`, or None for a `Table`'s own.

    The features' notices count the rows without a label.
    """
    if y is None and isinstance(X, Table):
        y = X.label
    if y is None:
        raise InputError("Give the labels as y: an array, a series or the name of a column.")
    if isinstance(y, str | int | np.integer):
        cells = cells_of(X)
        [name] = resolve(y, names_of(cells))  # type: ignore[arg-type]
        y, ignore = column_of(cells, name), [*listed(ignore), name]
        if isinstance(X, Table):
            X = replace(X, label=str(name))
    features, labels = gather(X, nominal=nominal, ignore=ignore), encode_labels(y)
    if len(labels.codes) != len(features.values):
        raise InputError(f"X has {len(features.values):,} rows, but y has {len(labels.codes):,}.")
    if notices := labels.notices:
        features = replace(features, notices=features.notices + notices)
    return features, labels


def encode_labels(y: Any) -> Labels:
    cells = _one_column(y)
    if isinstance(cells, np.ndarray) and _are_small_counts(cells):
        codes = cells.astype(np.int64, copy=False)  # no sort needed
    else:
        codes = np.nan_to_num(encode("y", cells, nominal=True)[1], nan=UNLABELLED).astype(np.int64)
    rows = len(codes)
    first = np.full(codes.max(initial=0) + 2, rows)  # the spare last slot takes the unlabelled
    first[codes[::-1]] = np.arange(rows - 1, -1, -1)
    first_rows = np.sort(first[:-1][first[:-1] < rows])
    renumbered = np.full(len(first), UNLABELLED, np.int32)
    renumbered[codes[first_rows]] = np.arange(len(first_rows))
    firsts = cells[first_rows]
    classes = tuple(firsts.tolist() if isinstance(firsts, np.ndarray) else firsts.to_list())
    check_classes(classes, rows)
    return Labels(renumbered[codes], classes)


def check_classes(classes: tuple[Any, ...], rows: int) -> None:
    """Refuse labels that are all missing, or that are a measurement and not classes."""
    if not classes:
        raise InputError("No row has a label.")
    if not all(isinstance(label, int | float) for label in classes):
        return
    if all(float(label).is_integer() for label in classes):
        continuous = len(classes) > max(20, rows / 5)
    else:
        continuous = len(classes) > min(20, max(3, rows / 2))
    if continuous:
        raise InputError(
            f"The label looks continuous: {len(classes):,} different numbers in {rows:,} rows. "
            "nearkin needs classes. Cut it into a few ranges or, if each number is a class, "
            "give the labels as text."
        )


def unlabelled_notices(missing: int) -> tuple[str, ...]:
    rows = "1 row that has" if missing == 1 else f"{missing:,} rows that have"
    return (f"Left out {rows} no label.",) if missing else ()


def _one_column(y: Any) -> Any:
    """`y` as a 1-D NumPy array or a Narwhals series."""
    if hasattr(y, "to_numpy") and len(getattr(y, "shape", [0])) == 1:
        import narwhals as nw

        series = nw.from_native(y, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return series
    if isinstance(y, list | tuple) and any(map(is_gap, y)):
        y = np.array(y, object)  # or NumPy would spell a gap among text as "nan"
    cells = np.asarray(y)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise InputError(f"y must hold one label per row, but its shape is {cells.shape}.")
    return cells.ravel()


def _are_small_counts(cells: np.ndarray) -> bool:
    return cells.dtype.kind in "iub" and cells.size > 0 and 0 <= cells.min() <= cells.max() < 4096
