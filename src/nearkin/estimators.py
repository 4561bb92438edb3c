"""scikit-learn estimators. They take what the functions take: text columns, gaps and any frame."""

from dataclasses import replace
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from nearkin.data.features import ColumnRefs, Name, align, cells_of, gather, names_of
from nearkin.data.metric import Floats, Mask, MetricName
from nearkin.data.scaling import Scale
from nearkin.errors import InputError
from nearkin.kernels.engines import RegionMethod
from nearkin.kernels.workers import Workers
from nearkin.rough.reduct import reduct
from nearkin.rough.vote import RadiusVote
from nearkin.selection.select import select


class _OnTables(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _table(self, X: Any, reset: bool, least_rows: int = 1) -> Any:
        """`X` once its width and names are recorded or checked. A frame keeps its kinds."""
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # or numbers beside text would turn into text
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=nw.dependencies.is_into_dataframe(X),
            dtype=None,
            accept_sparse="csr",
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
        )

    def _labels(self, y: Any) -> np.ndarray:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        labels: np.ndarray = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        return labels


class _Selector(SelectorMixin, _OnTables):  # type: ignore[misc]
    support_: Mask

    def transform(self, X: Any) -> Any:
        """The chosen columns, in the order of `X`."""
        check_is_fitted(self)
        X = self._table(X, reset=False)
        if not nw.dependencies.is_into_dataframe(X):
            return X[:, self.support_]
        chosen = nw.from_native(X)[:, np.flatnonzero(self.support_).tolist()]
        # By way of an array, text beside numbers would make every column one of objects.
        wanted = _get_output_config("transform", self)["dense"]
        return getattr(chosen, "to_numpy" if wanted == "default" else f"to_{wanted}")()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _choose(self, X: Any, columns: list[Name]) -> None:
        names = list(range(X.shape[1])) if hasattr(X, "toarray") else names_of(cells_of(X))
        self.columns_, self.support_ = columns, np.array([name in columns for name in names])

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class ReductSelector(_Selector):
    """Keep the columns of a `reduct`, whose parameters these are.

    Attributes:
        columns_: The reduct, in the order chosen.
        steps_: The forward pass.
        dependency_: The share of the training rows that `columns_` make positive.
        radius_: The radius given, or else the one chosen.

    >>> from sklearn.datasets import load_wine
    >>> ReductSelector(radius=0.1).fit_transform(*load_wine(return_X_y=True)).shape
    (178, 5)
    """

    def __init__(
        self,
        radius: float | None = None,
        *,
        prune: bool = True,
        metric: MetricName = "euclidean",
        scale: Scale = "auto",
        method: RegionMethod = "auto",
        keep: ColumnRefs = None,
        tolerance: float = 0.0,
        nominal: ColumnRefs = None,
        ignore: ColumnRefs = None,
        n_jobs: int | None = -1,
        random_state: int = 0,
    ) -> None:
        self.radius = radius
        self.prune = prune
        self.metric = metric
        self.scale = scale
        self.method = method
        self.keep = keep
        self.tolerance = tolerance
        self.nominal = nominal
        self.ignore = ignore
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X = self._table(X, reset=True)
        found = reduct(X, self._labels(y), **self.get_params())
        self._choose(X, found.columns)
        self.steps_, self.dependency_, self.radius_ = found.steps, found.dependency, found.radius
        return self


class NeighborhoodSelector(_Selector):
    """Keep the columns that `select` chooses, whose parameters these are.

    Attributes:
        columns_: The chosen columns, best first.
        steps_: Each one's gain and stand-ins.
        radius_: The width of the neighbourhood that suits them best.
    """

    def __init__(
        self,
        n_columns: int | None = None,
        *,
        keep: ColumnRefs = None,
        scale: Scale = "auto",
        nominal: ColumnRefs = None,
        ignore: ColumnRefs = None,
        n_jobs: int | None = -1,
        random_state: int = 0,
    ) -> None:
        self.n_columns = n_columns
        self.keep = keep
        self.scale = scale
        self.nominal = nominal
        self.ignore = ignore
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X = self._table(X, reset=True, least_rows=2)
        found = select(X, self._labels(y), **self.get_params())
        self._choose(X, found.columns)
        self.steps_, self.radius_ = found.steps, found.radius
        return self


class NeighborhoodClassifier(ClassifierMixin, _OnTables):  # type: ignore[misc]
    """Predict the class that most training rows within the radius have.

    The nearest training row settles a tie, and decides alone for an empty neighbourhood.
    The parameters are those of `positive_region`.

    Attributes:
        classes_: The labels, sorted: the columns of `predict_proba`.
        radius_: The radius given, or else the one chosen.

    >>> model = NeighborhoodClassifier(radius=0.15).fit([[0], [1], [2], [10]], list("aabb"))
    >>> model.predict([[1], [7]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        radius: float | None = None,
        *,
        metric: MetricName = "euclidean",
        scale: Scale = "auto",
        nominal: ColumnRefs = None,
        ignore: ColumnRefs = None,
        n_jobs: int | None = -1,
        random_state: int = 0,
    ) -> None:
        self.radius = radius
        self.metric = metric
        self.scale = scale
        self.nominal = nominal
        self.ignore = ignore
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X = self._table(X, reset=True)
        self.classes_, codes = np.unique(self._labels(y), return_inverse=True)
        features = gather(X, nominal=self.nominal, ignore=self.ignore)
        if len(codes) != len(features.values):
            raise InputError(f"X has {len(features.values):,} rows, but y has {len(codes):,}.")
        self._places = list(map(names_of(cells_of(X[:1])).index, features.names))
        with Workers(self.n_jobs) as workers:
            self._vote = RadiusVote.of(
                features, codes, self.radius, self.metric, self.scale, workers, self.random_state
            )
        self.radius_ = self._vote.radius
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of each row's neighbourhood."""
        check_is_fitted(self)
        cells = cells_of(self._table(X, reset=False))
        # As everywhere in scikit-learn, columns go by position: a frame may follow an array.
        names, known = names_of(cells), zip(self._vote.columns, self._places, strict=True)
        values = align(cells, [replace(column, name=names[place]) for column, place in known])
        with Workers(self.n_jobs) as workers:
            return self._vote.shares(values, workers)

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        labels: np.ndarray = self.classes_[winners]
        return labels
