"""A reduct: few columns that separate the classes as well as all of them do, by some criterion."""

import math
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
from nearkin.models.scaling import Scale
from nearkin.neighbors.conflicts.engine import RegionMethod
from nearkin.neighbors.metric import MetricName
from nearkin.results import TABLE, Result
from nearkin.rough.problem import Problem, Settings, Stop
from nearkin.rough.search import Outcome, check_reducts, goal_of, search, with_best_radius
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.target import UNLABELLED
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import draw_sample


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
        problem, target = self.problem, self.data.classes
        columns = list(map(self.data.names.index, self.columns))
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
        return reduct_of(with_best_radius(problem) if radius is None else search(problem))


def reduct_of(found: Outcome) -> Reduct:
    """Give a search's outcome in the table's own names, and as means over its rows."""
    problem, settings = found.problem, found.problem.settings
    names, rows = problem.job.data.names, problem.job.data.labelled_rows
    totals = (found.initial + total for total in accumulate(found.gains))
    steps = zip(found.added, found.gains, totals, strict=True)
    result = Reduct(
        columns=[names[a] for a in found.columns],
        steps=[ReductStep(names[a], gain / rows, total / rows) for a, gain, total in steps],
        dropped=[names[a] for a in found.added if a not in found.columns],
        dependency=found.total / rows,
        full_dependency=found.attainable / rows,
        radius=problem.radius,
        criterion=settings.criterion,
        metric=settings.metric,
        precision=settings.precision,
        tolerance=settings.scoring.tolerance,
        stop=settings.stop,
        distances_computed=found.distances,
        notices=problem.notices,
        labelled_rows=rows,
        problem=problem,
    )
    return replace(result, notices=result.notices + why_empty(result))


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
