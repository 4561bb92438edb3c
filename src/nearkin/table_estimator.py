"""What every scikit-learn estimator here shares: it takes any frame, text and missing values."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from nearkin.errors import InputError
from nearkin.io.options import Case
from nearkin.io.table import Table, is_anndata
from nearkin.job import Job
from nearkin.sampling import RandomState
from nearkin.schema.columns import Name
from nearkin.schema.raw_table import RawTable, check_order, check_walkable, index_of
from nearkin.schema.roles.column_references import ColumnRefs
from nearkin.schema.target import Labels


@dataclass(eq=False, repr=False)
class TableEstimator(BaseEstimator):  # type: ignore[misc]
    _: KW_ONLY
    keep: ColumnRefs = None
    nominal: ColumnRefs = None
    ignore: ColumnRefs = None
    group: Name | None = None
    case: Case | None = None
    n_jobs: int | None = -1
    random_state: RandomState = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _matches_by_name(self, X: Any) -> bool:
        """Whether `X` is a file's table, which need only have the columns that are used."""
        return (isinstance(X, Table) or is_anndata(X)) and hasattr(self, "feature_names_in_")

    def _validate_table(self, X: Any, reset: bool, least_rows: int = 1) -> Any:
        """`X` once its width and names are recorded or checked. A frame keeps its dtypes."""
        check_walkable(X)
        if isinstance(X, Mapping) and not issparse(X):  # SciPy's DOK matrix is a dict too.
            X = pl.DataFrame(RawTable.of(X).as_they_came(list(X)))
        if isinstance(X, Table) or is_anndata(X):
            table = RawTable.of(X).table
            assert table
            self._validate_table(table.frame, reset)
            return table
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # Otherwise numbers beside text would turn into text.
        if nw.dependencies.is_into_dataframe(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        any_cells = {"dtype": None, "accept_sparse": "csr", "ensure_all_finite": False}
        return validate_data(self, X, reset=reset, ensure_min_samples=least_rows, **any_cells)

    def _validate_labels(self, X: Any, y: Any, are_classes: bool = True) -> np.ndarray:
        """`y`, once it is clear that it lines up with `X` and that every row has a label."""
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        check_order(index_of(X), y, "y")
        labels: np.ndarray = column_or_1d(y, warn=True)
        if Labels.given(y).sizes.total() < len(labels):
            raise InputError("y contains NaN or another gap, and every row needs a label.")
        assert_all_finite(labels, input_name="y")
        if are_classes:
            check_classification_targets(labels)
        return labels

    def _start_job(self, X: Any, rows: int, options: Mapping[str, Any], **reading: Any) -> Job:
        # Labels are given only so that a file's own stays out of the columns.
        return Job.start(X, options, np.zeros(rows, bool), **reading).without_target()

    def _by_position(self, X: Any, fitted: Sequence[Name]) -> Any:
        """`X` under the `fitted` table's names. As in scikit-learn, a frame may follow an array."""
        table = RawTable.of(self._validate_table(X, reset=False))
        return {name: table.column(own) for name, own in zip(fitted, table.names, strict=True)}
