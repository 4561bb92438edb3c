"""scikit-learn estimators. Like the functions, they take any frame, text and missing values."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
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
from nearkin.neighbors.metric import MetricName, Norm
from nearkin.prediction.radius_vote import RadiusVote
from nearkin.prediction.voters import Classes, Numbers
from nearkin.prediction.weighted_vote import WeightedVote
from nearkin.rough.problem import Problem, Settings, Stop
from nearkin.rough.reduct import Reduct, reduct
from nearkin.schema.continuous_target import Task
from nearkin.schema.raw_table import RawTable
from nearkin.selection.select import Selection, select
from nearkin.table_estimator import TableEstimator


class _Selector(SelectorMixin, TableEstimator):  # type: ignore[misc]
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
    %(prune, metric, scale, method, criterion, tolerance, precision, stop)
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    columns_ : list of str or int
        The reduct, in the order chosen.
    steps_ : list of ReductStep
        The forward selection.
    dependency_ : float
        The criterion of `columns_`: by default, the share of training rows that they make positive.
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
    scale: Scale = "auto"
    method: RegionMethod = "auto"
    criterion: str = "dependency"
    tolerance: float | None = None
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
    scale: Scale = "auto"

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
class _Predictor(TableEstimator):
    radius: float | None = None
    _: KW_ONLY
    metric: MetricName | None = None
    scale: Scale = "auto"

    def _fit_vote(self, X: Any, target: Classes | Numbers) -> None:
        own, radius, scale = ("radius", "metric", "scale", "vote"), self.radius, self.scale
        options = {name: value for name, value in self.get_params().items() if name not in own}
        metric: MetricName = self.metric or ("manhattan" if radius is None else "euclidean")
        settings = Settings(radius, metric, scale)
        job = self._start_job(X, len(target.codes), options)
        names, self._schema = job.data.names, job.data.schema
        self._vote: RadiusVote | WeightedVote
        with job.workers():
            if radius is not None:
                self._vote = RadiusVote(Problem.prepare(job, settings), target)
                self.weights_ = dict.fromkeys(names, 1.0)
                self.radius_, self.n_neighbors_ = float(radius), None
            else:
                self._vote = vote = WeightedVote(job, target, scale, Norm.named(metric))
                self.weights_ = dict(zip(names, vote.embedding.by_column(len(names)), strict=True))
                self.radius_, self.n_neighbors_ = vote.radius, vote.k

    def _tallies(self, X: Any) -> Floats:
        check_is_fitted(self)
        if not self._matches_by_name(X):
            X = self._by_position(X, list(self._schema.decisions))
        values = self._schema.transform(X).values
        with workers.started(self.n_jobs):
            return self._vote.tallies(values)


@with_shared_parameters
@dataclass(eq=False, repr=False)
class NeighborhoodClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """A classifier that predicts by the vote of the nearest training rows.

    It weighs the columns by their importance, and tunes the vote by leave-one-out on those rows.
    With a `radius` it is the textbook's neighbourhood classifier, in which the nearest training row
    settles a tie, and decides alone if the neighbourhood is empty.

    Parameters
    ----------
    radius : float, optional
        With a radius, all columns weigh the same, and so do all rows within that distance.
    metric : {"euclidean", "manhattan", "chebyshev"}, optional
        The default is "manhattan", or "euclidean" with a radius.
    scale : {"auto", "minmax", "rank", None}, default "auto"
        "auto" is the mean of min-max and rank or, with a radius, what it is in `positive_region`.
    vote : {"balanced", "plain"}, default "balanced"
        "balanced" aims at balanced accuracy, so that a small class can win; with a radius, every
        class has the same total weight. With "plain" every row has the same weight.
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, which are the columns of `predict_proba`.
    weights_ : dict
        Each column's weight in the distance, from 0 to 1.
    n_neighbors_ : int or None
        How many distinct rows vote, unless a radius was given.
    radius_ : float
        The radius that was given, or else the typical weighted distance at which votes fall to 0.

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
        """Learn the scaling and the weights, and store the training rows.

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
        self.classes_, codes = np.unique(self._validate_labels(X, y), return_inverse=True)
        self._fit_vote(X, Classes(codes, is_balanced=self.vote == "balanced"))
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
        tally = self._tallies(X)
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
    """A regressor that predicts the weighted mean target of the nearest training rows.

    It weighs the columns by their importance, and tunes the vote by leave-one-out on those rows.
    With a `radius` it takes the plain mean within that, or else the nearest training row's target.

    Parameters
    ----------
    radius, metric, scale
        As in `NeighborhoodClassifier`.
    %(keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    weights_ : dict
        Each column's weight in the distance, from 0 to 1.
    n_neighbors_ : int or None
        How many distinct rows vote, unless a radius was given.
    radius_ : float
        The radius that was given, or else the typical weighted distance at which votes fall to 0.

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
        """Learn the scaling and the weights, and store the training rows.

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
        self._fit_vote(X, Numbers(targets))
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
        sums, counts = self._tallies(X).T
        means: Floats = sums / counts
        return means
