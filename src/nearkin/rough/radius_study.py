"""Reducts by several criteria and radii, side by side, each with its accuracy on unseen rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError
from nearkin.job import Job, Options
from nearkin.models.scaling import Scale
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.metric import MetricName
from nearkin.results import TABLE, Result
from nearkin.rough.problem import Settings, Stop
from nearkin.rough.reduct import Reduct, check_reducts, search_each
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import draw_sample

RADII = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4)


class RadiusLine(NamedTuple):
    """One criterion at one radius, in a `RadiusStudy`.

    Attributes
    ----------
    radius : float
        The radius.
    columns : list of str or int
        The reduct of the whole table at that radius.
    dependency : float
        The criterion of `columns`, which by default is the share of rows that they make positive.
    chance : float
        The same on permuted labels.
    accuracy : float
        The balanced accuracy on held-out rows, of reducts that were found without those rows.
    standard_error : float
        The standard error of `accuracy`.
    criterion : str
        The criterion.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> [line] = nearkin.compare_radii(X, y, [0.1]).lines
    >>> line.radius, line.columns, line.dependency
    (0.1, [12, 9, 6, 5, 0], 1.0)
    """

    radius: float
    columns: list[Name]
    dependency: float
    chance: float
    accuracy: float
    standard_error: float
    criterion: str


@dataclass(frozen=True, eq=False, repr=False)
class RadiusStudy(Result):
    """Reducts at several radii, as `compare_radii` returns them.

    Accuracies are balanced, and cross-validated as in `check_selection`.

    Attributes
    ----------
    lines : list of RadiusLine
        For each criterion in turn, one for each radius from the smallest up.
    full_accuracy : float
        The accuracy with all columns.
    guessing : float
        The accuracy that guessing would reach.
    rows_tested : int
        How many rows were predicted.
    held_out : str
        Which rows those were, in words.
    notices : tuple of str
        What was left out, rescaled or sampled.
    reducts : list of Reduct
        The full result behind each of `lines`.
    checks : list of Holdout
        The cross-validation behind each of `lines`.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> study = nearkin.compare_radii(X, y, [0.1])
    >>> study.rows_tested, study.reducts[0].columns
    (178, [12, 9, 6, 5, 0])
    """

    lines: list[RadiusLine]
    full_accuracy: float
    guessing: float
    rows_tested: int
    held_out: str
    notices: tuple[str, ...]
    reducts: list[Reduct] = field(repr=False)
    checks: list[Holdout] = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)


@with_shared_parameters
def compare_radii(
    X: Any,
    y: Any = None,
    radii: Iterable[float] = RADII,
    *,
    criterion: str | Iterable[str] = "dependency",
    prune: bool = True,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    tolerance: float | None = None,
    precision: float = 1.0,
    stop: Stop = "goal",
    **options: Unpack[Options],
) -> RadiusStudy:
    """Find a reduct at each of several radii, and measure how well each predicts unseen rows.

    For the accuracies, each reduct is found again without the rows that it then predicts.

    Parameters
    ----------
    %(X, y)
    radii : iterable of float, default (0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
        The radii to compare, in scaled units.
    criterion : str or iterable of str, default "dependency"
        "dependency", "fuzzy" or "entropy", as in `reduct`. Several are each tried at every radius.
    %(prune, metric, scale, method, tolerance, precision, stop, options)

    Returns
    -------
    RadiusStudy
        For each criterion and radius, the reduct, its dependency and its accuracy.

    See Also
    --------
    reduct : Finds the reduct at one radius.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> [len(line.columns) for line in nearkin.compare_radii(X, y, [0.1, 0.3]).lines]
    [5, 9]
    """
    given = list(radii) if isinstance(radii, Iterable) else [radii]
    if not given or None in given:
        raise InputError("Give the radii to compare, as numbers.")
    if not (criteria := [criterion] if isinstance(criterion, str) else list(criterion)):
        raise InputError("Give at least one criterion.")
    shared = metric, scale, method, precision, prune, tolerance, stop
    settings = [Settings(radius, *shared, name) for name in criteria for radius in given]
    settings = sorted(set(settings), key=lambda s: (criteria.index(s.criterion), s.radius))
    job = Job.start(X, options, y, needs_label=True)
    for each in settings:
        each.check_place(job.data)
    sample = draw_sample(job.data, job.seed, scale)
    with job.workers():
        reducts = list(search_each(job, settings))
        checks = check_reducts(job, sample, settings)
    return RadiusStudy(
        lines=list(map(_line, reducts, checks)),
        full_accuracy=checks[0].full_accuracy,
        guessing=checks[0].chance,
        rows_tested=checks[0].rows_tested,
        held_out=checks[0].held_out,
        notices=tuple(dict.fromkeys(reducts[0].problem.notices + checks[0].notices)),
        reducts=reducts,
        checks=checks,
        data=job.data,
    )


def _line(found: Reduct, check: Holdout) -> RadiusLine:
    figures = found.dependency, found.chance, check.accuracy, check.standard_error
    return RadiusLine(found.radius, found.columns, *figures, found.criterion)
