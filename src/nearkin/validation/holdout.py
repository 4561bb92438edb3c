"""The result of a check on held-out rows."""

from dataclasses import dataclass, field

from nearkin.results import TABLE, Result
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset

STANDARD_ERRORS = 2  # A difference counts as clear if it exceeds so many standard errors.
_ERRORS_OVER_CHANCE = 2.5  # which guessing exceeds less than once in 100 times


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Holdout(Result):
    """How well chosen columns predict held-out rows, as `check_selection` returns it.

    The predictions are those of a k-nearest-neighbour vote.

    Attributes
    ----------
    accuracy : float
        The score with the columns that were chosen without the tested rows, or else with `columns`.
    full_accuracy : float
        The score with all columns.
    chance : float
        The score that guessing would reach.
    standard_error : float
        The standard error of `accuracy`. Copies count once, and so do a subject's rows.
    measure : str
        What the scores are: "balanced accuracy", or "R²" for a continuous target.
    rows_tested : int
        How many rows were predicted.
    rows_sampled : int
        How many rows there were to learn from and to test, which in a large table are a sample.
    held_out : str
        Which rows were tested, in words.
    columns : list of str or int
        The list that was given to be tested, if there was one.
    fold_columns : list of list
        The columns that were used in each fold.
    frequencies : dict
        For each column, the share of the resamples that chose it, highest first.
    resamples : int
        How many resamples there were. Only a check of `select` has any.
    notices : tuple of str
        What was left out or sampled.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> check = nearkin.check_selection(X, y, columns=[6, 9, 12])
    >>> check.measure, check.rows_tested, check.accuracy > 0.9
    ('balanced accuracy', 178, True)
    """

    accuracy: float
    full_accuracy: float
    chance: float
    standard_error: float
    measure: str
    rows_tested: int
    rows_sampled: int
    held_out: str
    columns: list[Name] = field(default_factory=list)
    fold_columns: list[list[Name]]
    frequencies: dict[Name, float] = field(default_factory=dict)
    resamples: int = 0
    notices: tuple[str, ...]
    data: Dataset = field(repr=False, metadata=TABLE)

    @property
    def beats_chance(self) -> bool:
        """Whether `accuracy` is more than 2.5 standard errors above `chance`."""
        return self.accuracy - self.chance > _ERRORS_OVER_CHANCE * self.standard_error

    @property
    def is_clearly_behind(self) -> bool:
        """Whether `accuracy` is more than two standard errors below `full_accuracy`."""
        return self.full_accuracy - self.accuracy > STANDARD_ERRORS * self.standard_error
