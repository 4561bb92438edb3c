"""A reduct: few columns that separate the classes as well as all of them do, by some criterion."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Unpack

import numpy as np

from nearkin.dependent_rows import dependent_groups
from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError
from nearkin.job import Job, Options
from nearkin.models.scaling import Scale, Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.metric import MetricName
from nearkin.results import TABLE, Result
from nearkin.rough import constants as fitted
from nearkin.rough.problem import Problem, Settings, Stop
from nearkin.rough.search import TIE, backward_elimination, forward_selection, goal_of, quick_score
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.target import UNLABELLED
from nearkin.validation.cross_validation import cross_validate
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import Sample, draw_sample


class ReductStep(NamedTuple):
    """One step of a reduct's forward selection.

    Attributes
    ----------
    column : str or int
        The column that was added.
    significance : float
        What it added to the criterion of the columns before it.
    dependency : float
        The criterion after the step.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.reduct({"size": [1, 2, 8, 9], "age": [3, 7, 3, 7]}, list("aabb"), 0.2).steps
    [ReductStep(column='size', significance=1.0, dependency=1.0)]
    """

    column: Name
    significance: float
    dependency: float


@dataclass(frozen=True, eq=False, repr=False)
class Reduct(Result):
    """Columns that separate the classes as well as all columns do, as `reduct` returns them.

    Attributes
    ----------
    columns : list of str or int
        The reduct, in the order chosen. An array's columns are given by position.
    steps : list of ReductStep
        The forward selection, including columns that were dropped again.
    dropped : list of str or int
        The columns that backward elimination found redundant.
    dependency : float
        The criterion of `columns`. By default it is the share of the labelled rows that they make
        positive.
    full_dependency : float
        The same for all columns.
    radius : float
        The radius that was given, or else the one chosen.
    criterion, metric, precision, tolerance, stop
        The arguments that `reduct` was called with, or their defaults.
    distances_computed : int
        How many pairs of rows were compared.
    notices : tuple of str
        What was left out, rescaled or chosen, and why the reduct is empty if it is.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> found = nearkin.reduct(X, y, radius=0.1)
    >>> found.columns, found.dependency
    ([12, 9, 6, 5, 0], 1.0)
    >>> found.core, found.beats_chance, found.check.accuracy > 0.9
    ([], True, True)
    """

    columns: list[Name]
    steps: list[ReductStep]
    dropped: list[Name]
    dependency: float
    full_dependency: float
    radius: float
    criterion: str
    metric: MetricName
    precision: float
    tolerance: float
    stop: Stop
    distances_computed: int
    notices: tuple[str, ...]
    labelled_rows: int = field(repr=False)
    problem: Problem = field(repr=False, metadata=TABLE)

    @property
    def data(self) -> Dataset:
        """The table as it was read, which reports draw on."""
        return self.problem.job.data

    @cached_property
    def core(self) -> list[Name]:
        """The columns without which all the others miss the goal, computed on first use."""
        problem, names = self.problem, self.data.names
        with problem.job.workers("Finding the core"):
            state = problem.greedy_state("auto")
            goal = goal_of(state, self.tolerance)
            return [
                name
                for name in self.columns
                if state.falls_short([a for a in problem.varying if names[a] != name], goal)
            ]

    @cached_property
    def check(self) -> Holdout | None:
        """How well reducts found in this way predict held-out rows, computed on first use.

        It is cross-validated as in `check_selection`, and None if no row can be held out.
        """
        job, settings = self.problem.job, replace(self.problem.settings, radius=self.radius)
        with job.workers("Checking on unseen rows"), suppress(InputError):
            sample = draw_sample(job.data, job.seed, settings.scale, is_strict=False)
            return check_reducts(job, sample, [settings])[0]
        return None

    @property
    def beats_chance(self) -> bool:
        """Whether, by `check`, such reducts predict held-out rows clearly better than guessing."""
        return self.check is not None and self.check.beats_chance

    @cached_property
    def chance(self) -> float:
        """The mean `dependency` of `columns` on permuted labels, computed on first use.

        Dependent rows that share a label are one block, which is given a single new label.
        """
        problem, target, columns = self.problem, self.data.classes, _positions(self)
        generator, scores = np.random.default_rng(problem.job.seed), []
        # One permutation of all rows has to be drawn in one place, so the codes are kept narrow.
        codes = np.array(target.codes.astype(np.min_scalar_type(-len(target.classes))))
        labelled = codes != UNLABELLED
        with problem.job.workers("Trying shuffled labels"):
            blocks = dependent_groups(self.data)[labelled] * len(target.classes) + codes[labelled]
            blocks, block_of = np.unique(blocks, return_inverse=True)
            shuffles = min(20, math.ceil(20_000 / self.labelled_rows))  # Small tables vary more.
            for _ in range(shuffles):
                codes[labelled] = generator.permutation(blocks % len(target.classes))[block_of]
                scores.append(problem.mean_score(problem.ball, columns, codes))
        return float(np.mean(scores))


@with_shared_parameters
def reduct(
    X: Any,
    y: Any = None,
    radius: float | None = None,
    prune: bool = True,
    metric: MetricName = "euclidean",
    scale: Scale = "auto",
    method: RegionMethod = "auto",
    *,
    criterion: str = "dependency",
    tolerance: float | None = None,
    precision: float = 1.0,
    stop: Stop = "goal",
    **options: Unpack[Options],
) -> Reduct:
    """Find few columns that separate the classes as well as all columns do.

    Forward selection adds the column that raises the criterion most, the leftmost on a tie.
    Backward elimination then drops the columns that have become redundant. Columns under `keep`
    come first, and are never dropped.

    Parameters
    ----------
    %(X, y)
    radius : float, optional
        The greatest distance between two neighbours, in scaled units. By default up to four radii
        are tried, and the smallest is taken whose reduct predicts about as well as all columns.
    %(prune, metric, scale, method, criterion, tolerance, precision, stop, options)

    Returns
    -------
    Reduct
        The columns, the steps that chose them and their dependency.

    See Also
    --------
    compare_radii : Finds a reduct at each of several radii.
    select : Chooses columns to predict new rows, whereas a reduct separates the given ones.
    ReductSelector : The same search as a scikit-learn transformer.

    References
    ----------
    Q. Hu, D. Yu, J. Liu and C. Wu, "Neighborhood rough set based heterogeneous feature subset
    selection", Information Sciences, 2008, pp. 3577–3594.

    R. Jensen and Q. Shen, "New approaches to fuzzy-rough feature selection", IEEE Transactions on
    Fuzzy Systems 17, 2009, pp. 824–838.

    Q. Hu, L. Zhang, D. Zhang, W. Pan, S. An and W. Pedrycz, "Measuring relevance between discrete
    and continuous features based on neighborhood mutual information", Expert Systems with
    Applications 38, 2011, pp. 10737–10750.

    Examples
    --------
    >>> import nearkin
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> nearkin.reduct(X, y, radius=0.1).columns
    [12, 9, 6, 5, 0]
    >>> nearkin.reduct(X, y, radius=0.1, criterion="entropy").columns
    [6, 9, 12, 10]
    """
    settings = Settings(radius, metric, scale, method, precision, prune, tolerance, stop, criterion)
    job = Job.start(X, options, y, needs_label=True)
    with job.workers():
        problem = Problem.prepare(job, settings, for_reduct=True)
        return _with_best_radius(problem) if radius is None else _search(problem)


def _search(problem: Problem) -> Reduct:
    settings, data = problem.settings, problem.job.data
    names, rows, tolerance = data.names, data.labelled_rows, settings.scoring.tolerance
    workers.begin("Measuring all columns together")
    state = problem.greedy_state(settings.method)
    one_class, is_textbook = len(data.classes.sizes) == 1, settings.stop == "textbook"
    # Without monotonicity fewer columns can beat all, so the textbook search has no upper limit.
    is_unlimited = is_textbook and not (state.is_monotone or tolerance)
    wanted = math.inf if is_unlimited else goal_of(state, tolerance) - state.initial
    wanted = 0 if one_class else wanted
    added, gains = forward_selection(state, problem.varying, data.kept, wanted, is_textbook)
    total = state.attainable if one_class else state.initial + sum(gains)
    spare = max(sum(gains) - wanted, TIE)
    columns = backward_elimination(state, added, data.kept, spare) if settings.prune else added
    if columns != added and (spare >= 1 or not state.is_monotone):
        total = state.reached(columns)
    result = Reduct(
        columns=[names[a] for a in columns],
        steps=[
            ReductStep(names[a], gain / rows, (state.initial + so_far) / rows)
            for a, gain, so_far in zip(added, gains, accumulate(gains), strict=True)
        ],
        dropped=[names[a] for a in added if a not in columns],
        dependency=total / rows,
        full_dependency=state.attainable / rows,
        radius=problem.radius,
        criterion=settings.criterion,
        metric=settings.metric,
        precision=settings.precision,
        tolerance=tolerance,
        stop=settings.stop,
        distances_computed=state.distances,
        notices=problem.notices,
        labelled_rows=rows,
        problem=problem,
    )
    return replace(result, notices=result.notices + why_empty(result))


def _with_best_radius(problem: Problem) -> Reduct:
    """Widen the radius until the reduct predicts about as well as all columns, or take the best.

    A larger radius needs more columns and more time, so the smallest that will do is taken.
    """
    first = _search(problem)
    can_widen = problem.radius and len(first.columns) < len(problem.varying)
    if not (score := quick_score(problem) if can_widen else None):
        return first
    tried, scores, on_all = [first], [score(_positions(first))], score(problem.varying)
    for factor in fitted.RADIUS_FACTORS:
        if scores[-1] >= on_all - fitted.SCORE_MARGIN:
            return tried[-1]
        tried.append(_search(problem.at(factor * problem.radius)))
        scores.append(score(_positions(tried[-1])))
    return tried[int(np.argmax(scores))]


def search_each(job: Job, settings: Sequence[Settings]) -> Iterator[Reduct]:
    """Search under settings that differ only in their radius and their criterion."""
    problem = Problem.prepare(job, settings[0])
    for each in settings:
        assert each.radius is not None
        yield _search(replace(problem, settings=each, radius=float(each.radius)))


def check_reducts(job: Job, sample: Sample, settings: Sequence[Settings]) -> list[Holdout]:
    """Cross-validate the search under each of the `settings`, all of which have a radius."""
    nominal = np.array([column.is_categorical for column in job.data.columns])
    roles = {"nominal": nominal, "keep": job.data.kept, "random_state": job.seed, "n_jobs": 1}

    def choose(training: Sample, _: Scaler) -> list[list[Any]]:
        fold = Job.start(training.features.values, roles, training.targets, task="classification")
        return [found.columns for found in search_each(fold, settings)]  # named by position

    return cross_validate(job, sample, choose)


def _positions(result: Reduct) -> list[int]:
    return list(map(result.data.names.index, result.columns))


def why_empty(result: Reduct) -> tuple[str, ...]:
    """Why no column is needed, or none was found. Kept columns may stand in the reduct even so."""
    if len(result.data.classes.sizes) == 1:
        return ("All rows have the same label, so no column is needed to tell classes apart.",)
    if result.criterion != "dependency":
        what = f"At radius {result.radius:g} no column tells the classes any further apart"
        return () if result.columns else (f"{what}, so none is needed. Try a smaller radius.",)
    if not result.full_dependency:
        advice = (
            "Try a smaller radius." if result.radius else "Identical rows have different labels."
        )
        many = "a neighbour" if result.precision == 1 else "too many neighbours"
        return (
            f"At radius {result.radius:g} every row has {many} of another class even with all "
            f"columns, so no column is needed. {advice}",
        )
    if result.columns:
        return ()
    if result.dependency:
        return (
            f"One class has {result.dependency:.1%} of the rows, so at a precision of "
            f"{result.precision:g} they are all positive with no column. Try a higher precision.",
        )
    return (
        f"At radius {result.radius:g} no single column makes a row positive, so the textbook's "
        'search stops at once. Without --stop or stop="textbook" it goes on.',
    )
