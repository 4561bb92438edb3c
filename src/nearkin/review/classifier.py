"""The scikit-learn estimator of a rare class."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin.arrays import Floats, Mask, count
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError
from nearkin.models.rare_class.model import RareClassModel
from nearkin.neighbors import workers
from nearkin.review.apply import model_of
from nearkin.review.cold_start_prior import ColdStartPrior, prior_weight
from nearkin.review.file_format import Header
from nearkin.review.learner import Learner
from nearkin.review.records import Records
from nearkin.schema.columns import Name
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.column_references import ColumnRefs
from nearkin.schema.schema import completed
from nearkin.table_estimator import TableEstimator

UNLABELLED = -1


@with_shared_parameters
@dataclass(eq=False, repr=False)
class RareClassClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """A classifier for a few members, a few non-members and many unlabelled rows.

    It is the model of a `Review`: extremely randomised trees with positive-unlabelled bagging and,
    up to 40 labels, a cold-start prior from `find`. It keeps no rows. `write` stores it as JSON.

    Parameters
    ----------
    %(text, time, per, keep, nominal, ignore, group, case, n_jobs, random_state)

    Attributes
    ----------
    classes_ : ndarray
        The label of the other rows, and that of the members.
    rule_ : str
        A short rule for the members.

    See Also
    --------
    apply_review : Also checks new rows for drift, and against the rule.
    read_model : Reads a stored one.

    References
    ----------
    F. Mordelet and J.-P. Vert, "A bagging SVM to learn from positive and unlabeled examples",
    Pattern Recognition Letters 37, 2014, pp. 201–209.

    Examples
    --------
    >>> import nearkin
    >>> X, y = [[0.0], [0.1], [0.2], [0.3], [9.0], [9.1]], [0, -1, -1, -1, 1, -1]
    >>> nearkin.RareClassClassifier().fit(X, y).predict([[0.15], [8.8]])
    array([0, 1])
    """

    _: KW_ONLY
    text: ColumnRefs = None
    time: ColumnRefs = None
    per: ColumnRefs = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the class.

        Parameters
        ----------
        X : table
            The training rows, labelled or not.
        y : array or series
            1 for a member, 0 for a non-member and -1 for an unlabelled row. Of any other two
            labels, the greater marks the members. That includes -1 and 1, if 1 is no rarer.

        Returns
        -------
        self
        """
        X = self._validate_table(X, reset=True)
        labels = self._validate_labels(X, y)
        self.classes_, is_labelled = _classes_of(labels)
        job = self._start_job(X, len(labels), self.get_params(), for_search=True)
        rows = np.flatnonzero(is_labelled)
        is_yes, prior = labels[rows] == self.classes_[1], None
        with job.workers():
            if prior_weight(len(rows)) and not is_labelled.all():
                answers = list(zip(rows.tolist(), is_yes.tolist(), strict=True))
                prior = ColdStartPrior(job, answers).sample
            header, records = Header.of(job.data, [], job.seed), Records.of(job.data, rows)
            self.model_ = Learner(header, rows, records, is_yes, prior).model()
        self.rule_, self._names = self.model_.rule.text, job.data.partitions.head.own_names
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Score each row by itself. The scores are votes, and are not calibrated.

        Parameters
        ----------
        X : table
            New rows. Columns go by name if both tables have names, and else by position.

        Returns
        -------
        ndarray of float
            Rows × 2, in the order of `classes_`.
        """
        check_is_fitted(self)
        has_names = isinstance(X, Mapping) or hasattr(X, "columns") or self._matches_by_name(X)
        if self._names and not (has_names and hasattr(self, "feature_names_in_")):
            X = self._by_position(X, self._names)
        cells = completed(RawTable.of(X), self.model_.schema)
        with workers.started(self.n_jobs):
            scores, _ = self.model_.score(cells, self.model_.schema_for(cells).transform(cells))
        return np.column_stack([1 - scores, scores])

    def predict(self, X: Any) -> np.ndarray:
        """Predict that the rows that score over 0.5 are members.

        Parameters
        ----------
        X : table
            New rows.

        Returns
        -------
        ndarray
            One of `classes_` for each row.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        labels: np.ndarray = self.classes_[winners]
        return labels


def read_model(path: str | os.PathLike[str]) -> RareClassClassifier:
    """Read a model's file, or fit the model of a saved review.

    Parameters
    ----------
    path : str or path
        What `write`, ``nearkin review --model`` or a `Review` wrote.

    Returns
    -------
    RareClassClassifier
        It predicts 1 for a member and 0 for any other row, and takes columns by name.

    Raises
    ------
    InputError
        If the file is damaged, is over 100 MB, or has a newer format.

    Examples
    --------
    >>> import nearkin
    >>> import tempfile
    >>> review = nearkin.Review({"x": [0.0, 0.1, 0.2, 9.0, 9.1]}, [3])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nearkin.write(review.model, f"{folder}/model.json")
    ...     nearkin.read_model(f"{folder}/model.json").predict({"x": [0.15, 9.05]})
    array([0, 1])
    """
    return fitted_classifier(model_of(path), [])


def fitted_classifier(
    model: RareClassModel, names: Sequence[Name], **parameters: Any
) -> RareClassClassifier:
    """Wrap a `model` of a table whose columns, if known, have these `names`."""
    estimator = RareClassClassifier(**parameters)
    estimator.model_, estimator.rule_, estimator._names = model, model.rule.text, list(names)
    estimator.classes_ = np.array([0, 1])
    if names:
        estimator.n_features_in_ = len(names)
    if names and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)
    return estimator


def _classes_of(labels: np.ndarray) -> tuple[np.ndarray, Mask]:
    """Return the two classes, and which rows have one."""
    is_labelled = labels != UNLABELLED
    classes = np.unique(labels[is_labelled])
    if classes.tolist() == [1] and not is_labelled.all():
        if 2 * count(is_labelled) < len(labels):
            return np.array([0, 1], labels.dtype), is_labelled
        return np.unique(labels), np.ones_like(is_labelled)
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported. y has {len(classes)} classes.")
    if len(classes) < 2:
        raise InputError("y has one class at most. Mark members with 1, and others with 0 or -1.")
    return classes, is_labelled
