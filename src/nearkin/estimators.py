"""scikit-learn estimators. Like the functions, they take any frame, text and missing values."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
from scipy.sparse import csr_array
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted

from nearkin.arrays import Floats, Mask
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice
from nearkin.io.names import find_name
from nearkin.io.table import Table
from nearkin.models.scaling import Scale
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.metric import MetricName
from nearkin.rough.problem import Problem, Settings, Stop
from nearkin.rough.reduct import Reduct, reduct
from nearkin.rough.vote import RadiusVote
from nearkin.schema.continuous_target import Task
from nearkin.schema.raw_table import RawTable
from nearkin.selection.select import Selection, select
from nearkin.table_estimator import TableEstimator

_TIE_BREAK = 1e-9


@dataclass(eq=False, repr=False)
class _Scaled(TableEstimator):
    _: KW_ONLY
    scale: Scale = "auto"


class _Selector(SelectorMixin, _Scaled):  # type: ignore[misc]
    support_: Mask

    def transform(self, X: Any) -> Any:
        """Keep the chosen columns.

        Parameters
        ----------
        X : table
            Rows with the columns of the training table.

        Returns
        -------
        ndarray or frame
            The chosen columns in the training table's order, in the form that `set_output` asks.
        """
        check_is_fitted(self)
        if self._matches_by_name(X):
            names = self.feature_names_in_[self.support_].tolist()
            table = RawTable.of(X).including(names)
            return self._output(table.native, [find_name(n, table.names, False) for n in names])
        X = self._validate_table(X, reset=False)
        X = X.frame if isinstance(X, Table) else X
        if not nw.dependencies.is_into_dataframe(X):
            return X[:, self.support_]
        return self._output(nw.from_native(X), np.flatnonzero(self.support_).tolist())

    def _output(self, frame: Any, columns: list[Any]) -> Any:
        """Convert a frame directly. By way of an array, text would turn numbers into objects."""
        if not columns:  # A frame without columns may not know its height, but an array does.
            return np.empty((len(frame), 0))
        wanted = _get_output_config("transform", self)["dense"]
        return getattr(frame[:, columns], "to_numpy" if wanted == "default" else f"to_{wanted}")()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _store(self, found: Reduct | Selection) -> None:
        self.columns_, self.steps_, self.radius_ = found.columns, found.steps, found.radius
        self.support_ = np.array([name in found.columns for name in found.data.decisions])

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


@with_shared_parameters
@dataclass(eq=False, repr=False)
class ReductSelector(_Selector):
    """A scikit-learn transformer that keeps the columns of a rough-set reduct.

    Parameters
    ----------
    radius : float, optional
        The greatest distance between two neighbours. The default is that of `reduct`.
    %(prune, metric, scale, method, tolerance, precision, stop)
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    columns_ : list of str or int
        The reduct, in the order chosen.
    steps_ : list of ReductStep
        The forward selection.
    dependency_ : float
        The share of the training rows that `columns_` make positive.
    radius_ : float
        The radius that was given, or else the one chosen.
    support_ : ndarray of bool
        Whether each column of the training table is kept.

    See Also
    --------
    reduct : The same search as a function.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> nearkin.ReductSelector(radius=0.1).fit_transform(X, y).shape
    (178, 5)
    """

    radius: float | None = None
    _: KW_ONLY
    prune: bool = True
    metric: MetricName = "euclidean"
    method: RegionMethod = "auto"
    tolerance: float = 0.0
    precision: float = 1.0
    stop: Stop = "goal"

    def fit(self, X: Any, y: Any) -> Self:
        """Find the reduct.

        Parameters
        ----------
        X : table
            The training rows.
        y : array or series
            Each row's class.

        Returns
        -------
        self
        """
        X = self._validate_table(X, reset=True)
        found = reduct(X, self._validate_labels(X, y), **self.get_params())
        self._store(found)
        self.dependency_ = found.dependency
        return self


@with_shared_parameters
@dataclass(eq=False, repr=False)
class NeighborhoodSelector(_Selector):
    """A scikit-learn transformer that keeps the columns that best predict the label.

    Parameters
    ----------
    n_columns, task, scale
        As in `select`.
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    columns_ : list of str or int
        The chosen columns, best first.
    steps_ : list of SelectionStep
        Each column's gain and stand-ins.
    radius_ : float
        The kernel's radius that suits those columns best.
    support_ : ndarray of bool
        Whether each column of the training table is kept.

    See Also
    --------
    select : The same search as a function.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> nearkin.NeighborhoodSelector(n_columns=3).fit_transform(X, y).shape
    (178, 3)
    """

    n_columns: int | None = None
    _: KW_ONLY
    task: Task = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : table
            The training rows.
        y : array or series
            Each row's class, or its value of a continuous target.

        Returns
        -------
        self
        """
        X = self._validate_table(X, reset=True, least_rows=2)
        self._store(select(X, self._validate_labels(X, y, are_classes=False), **self.get_params()))
        return self


@dataclass(eq=False, repr=False)
class _Predictor(_Scaled):
    radius: float | None = None
    _: KW_ONLY
    metric: MetricName = "euclidean"

    def _fit_votes(self, X: Any, votes: csr_array) -> None:
        options = {name: value for name, value in self.get_params().items() if name != "vote"}
        settings = Settings(*map(options.pop, ("radius", "metric", "scale")))
        job = self._start_job(X, votes.shape[0], options)
        with job.workers():
            problem = Problem.prepare(job, settings)
            self._vote = RadiusVote(problem, votes)
        self.radius_, self._schema = problem.radius, job.data.schema

    def _tallies(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        if not self._matches_by_name(X):
            X = self._by_position(X, list(self._schema.decisions))
        values = self._schema.transform(X).values
        with workers.started(self.n_jobs):
            return self._vote.tallies(values)


@with_shared_parameters
@dataclass(eq=False, repr=False)
class NeighborhoodClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """A classifier that predicts by the vote of the training rows within a radius.

    The nearest training row settles a tie, and decides alone if the neighbourhood is empty.

    Parameters
    ----------
    %(radius, metric, scale)
    vote : {"balanced", "plain"}, default "balanced"
        With "balanced" every class has the same total weight, so that a small one can win. With
        "plain" every row has the same weight.
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, which are the columns of `predict_proba`.
    radius_ : float
        The radius that was given, or else the one chosen.

    See Also
    --------
    NeighborhoodRegressor : The same for a continuous target.

    Examples
    --------
    >>> import nearkin
    >>> model = nearkin.NeighborhoodClassifier(radius=0.15).fit([[0], [1], [2], [10]], list("aabb"))
    >>> model.predict([[1], [7]]).tolist()
    ['a', 'b']
    >>> model.predict_proba([[1]]).round(2).tolist()
    [[0.67, 0.33]]
    """

    _: KW_ONLY
    vote: Literal["balanced", "plain"] = "balanced"

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the scaling and the radius, and store the training rows.

        Parameters
        ----------
        X : table
            The training rows.
        y : array or series
            Each row's class.

        Returns
        -------
        self
        """
        check_choice("vote", self.vote, ["balanced", "plain"])
        X = self._validate_table(X, reset=True)
        self.classes_, codes, sizes = np.unique(self._validate_labels(X, y), False, True, True)
        weights = (sizes.max() / sizes)[codes] if self.vote == "balanced" else np.ones(len(codes))
        self._fit_votes(X, csr_array((weights, (np.arange(len(codes)), codes))))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Compute each class's share of the vote in each row's neighbourhood.

        Parameters
        ----------
        X : table
            Rows with the columns of the training table.

        Returns
        -------
        ndarray of float
            Rows × classes, in the order of `classes_`.
        """
        within, nearest = self._tallies(X)
        tally = within + _TIE_BREAK * nearest / nearest.sum(axis=1, keepdims=True)
        shares: Floats = tally / tally.sum(axis=1, keepdims=True)
        return shares

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the largest share of the vote.

        Parameters
        ----------
        X : table
            Rows with the columns of the training table.

        Returns
        -------
        ndarray
            One of `classes_` for each row.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        labels: np.ndarray = self.classes_[winners]
        return labels


@with_shared_parameters
@dataclass(eq=False, repr=False)
class NeighborhoodRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """A regressor that predicts the mean target of the training rows within a radius.

    If the neighbourhood is empty, the nearest training row decides.

    Parameters
    ----------
    %(radius, metric, scale)
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    radius_ : float
        The radius that was given, or else the one chosen.

    See Also
    --------
    NeighborhoodClassifier : The same for classes.

    Examples
    --------
    >>> import nearkin
    >>> model = nearkin.NeighborhoodRegressor(radius=0.15).fit([[0], [1], [2], [10]], [1, 2, 6, 20])
    >>> model.predict([[1], [7]]).tolist()
    [3.0, 20.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the scaling and the radius, and store the training rows.

        Parameters
        ----------
        X : table
            The training rows.
        y : array or series
            Each row's target, a number.

        Returns
        -------
        self
        """
        X = self._validate_table(X, reset=True)
        labels = self._validate_labels(X, y, are_classes=False)
        try:
            targets = labels.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"A regression needs numbers as y: {error}") from error
        self._fit_votes(X, csr_array(np.column_stack([targets, np.ones(len(targets))])))
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the mean target in each row's neighbourhood.

        Parameters
        ----------
        X : table
            Rows with the columns of the training table.

        Returns
        -------
        ndarray of float
            One value for each row.
        """
        within, nearest = self._tallies(X)
        sums, counts = np.where(within[:, 1:] > 0, within, nearest).T
        means: Floats = sums / counts
        return means
