"""Wrapper feature selection: few columns that predict the label on rows not yet seen."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple, Unpack, get_args

import numpy as np

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice, check_count
from nearkin.io.names import listed, quoted
from nearkin.job import Job, Options
from nearkin.models.scaling import Scale, Scaler
from nearkin.neighbors import workers
from nearkin.results import TABLE, Result
from nearkin.schema.columns import Name
from nearkin.schema.continuous_target import Task
from nearkin.schema.dataset import Dataset
from nearkin.schema.roles.column_references import ColumnRefs, columns_meant
from nearkin.schema.target import Target
from nearkin.selection.leakage import find_giveaways
from nearkin.selection.score import Scorer, columns_of
from nearkin.selection.search import Search
from nearkin.validation.cross_validation import FOLDS, cross_validate
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import Sample, draw_sample


class SelectionStep(NamedTuple):
    """One column of a `Selection`.

    Attributes
    ----------
    column : str or int
        The column.
    gain : float
        What it added to the score of the columns before it.
    score : float
        The score after the step.
    stand_ins : list of str or int
        Its copies, and correlated columns that would recover 80% of what is lost without it.

    Examples
    --------
    >>> import nearkin
    >>> table = {"kg": [1, 2, 3, 7, 8, 9], "lb": [2.2, 4.4, 6.6, 15.4, 17.6, 19.8]}
    >>> [step] = nearkin.select(table, list("aaabbb")).steps
    >>> step.column, step.stand_ins
    ('kg', ['lb'])
    """

    column: Name
    gain: float
    score: float
    stand_ins: list[Name]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Result):
    """Columns that predict the label, as `select` returns them.

    Attributes
    ----------
    columns : list of str or int
        The kept columns, then the chosen ones, best first.
    steps : list of SelectionStep
        One for each of `columns`.
    task : str
        "classification" or "regression".
    score : float
        For classes, the share of a typical row's neighbours' vote that goes to its own class. For a
        continuous target, the R² of the neighbours' weighted mean. The search has maximised it, so
        it is optimistic, and `check` gives the figure for unseen rows.
    baseline : float
        The score without any column.
    alone : dict
        Every column's score by itself, highest first.
    radius : float
        The kernel's radius that suits `columns` best, in scaled units.
    kept : list of str or int
        The columns that `keep` asked for.
    giveaways : list of str or int
        Columns that suggest target leakage: each predicts very well by itself or is filled for
        one class only, and the others do worse. They may have been recorded after the outcome.
    without_giveaways : Selection or None
        If there are `giveaways`, the selection from the other columns.
    notices : tuple of str
        What was left out or sampled.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((400, 10))
    >>> y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    >>> selection = nearkin.select(X, y)
    >>> sorted(selection.columns), selection.task, selection.giveaways
    ([3, 8], 'classification', [])
    >>> selection.check.accuracy > 0.9
    True
    """

    columns: list[Name]
    steps: list[SelectionStep]
    task: Task
    score: float
    baseline: float
    alone: dict[Name, float] = field(default_factory=dict)
    radius: float
    kept: list[Name]
    giveaways: list[Name] = field(default_factory=list)
    without_giveaways: "Selection | None" = None
    notices: tuple[str, ...]
    data: Dataset = field(repr=False, metadata=TABLE)
    checker: Callable[[], Holdout] = field(repr=False, metadata=TABLE)

    @cached_property
    def check(self) -> Holdout:
        """What `check_selection` gives for the same arguments, computed on first use."""
        return self.checker()


@with_shared_parameters
def select(
    X: Any,
    y: Any = None,
    n_columns: int | None = None,
    *,
    task: Task = "auto",
    scale: Scale = "auto",
    **options: Unpack[Options],
) -> Selection:
    """Choose the few columns on which rows' neighbours best predict their label.

    A set of columns is scored by a leave-one-out Nadaraya–Watson vote on a sample of at most 4,000
    rows. The search combines forward selection with backward elimination, so it also finds columns
    that matter only together.

    Parameters
    ----------
    %(X)
    y : array, series or column name, optional
        Classes, or a continuous target. A file may declare its own.
    n_columns : int, optional
        How many columns to choose, counting those under `keep`, which come first. By default the
        search stops when a further column is not worth its penalty.
    task : {"auto", "classification", "regression"}, default "auto"
        "auto" takes a label of many different numbers as a continuous target.
    scale : {"auto", "minmax", "rank", None}, default "auto"
        How each numeric column is mapped to the range from 0 to 1. Here "auto" is the mean of
        min-max and rank. None leaves numbers as they are.
    %(options)

    Returns
    -------
    Selection
        The columns, best first, with their gains and stand-ins.

    See Also
    --------
    check_selection : Measures how well columns chosen this way predict unseen rows.
    NeighborhoodSelector : The same search as a scikit-learn transformer.
    reduct : Finds columns that separate the given rows.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((400, 10))
    >>> y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    >>> sorted(nearkin.select(X, y).columns)
    [3, 8]
    """
    job = _start(X, y, n_columns, task, options)
    sample, names = draw_sample(job.data, job.seed, scale), job.data.names
    with job.workers("Choosing columns"):
        search = Search(Scorer(sample, sample.fit_scaler()), job.data.kept)

        @cache
        def without(excluded: tuple[int, ...]) -> Selection:
            rest = Search(search.scorer, job.data.kept, excluded) if excluded else search
            return _selection(job, sample, rest, n_columns)

        alone = search.scorer.univariate(sample.features.positions(without(()).columns))
        leaking = find_giveaways(sample, search, alone, lambda columns: without(columns).score)
    ranking = {names[a]: float(alone[a]) for a in np.argsort(-alone, kind="stable")}
    giveaways = [names[column] for column in leaking]
    others = {name: score for name, score in ranking.items() if name not in giveaways}
    rest = replace(without(leaking), alone=others) if leaking else None
    return replace(without(()), alone=ranking, giveaways=giveaways, without_giveaways=rest)


def _selection(job: Job, sample: Sample, search: Search, n_columns: int | None) -> Selection:
    """Run a search. The caller fills in the scores `alone` and the giveaways."""
    data, names, scorer, best = job.data, job.data.names, search.scorer, search.choose()
    path = search.resized(best, n_columns or len(best))
    steps, score, chosen = [], scorer.baseline, columns_of(path)
    for step, others in zip_longest(path, search.stand_ins(best[: len(path)])):
        stand_ins = [names[a] for a in others or () if a not in chosen]
        steps.append(SelectionStep(names[step.column], step.score - score, step.score, stand_ins))
        score = step.score
    return Selection(
        columns=[step.column for step in steps],
        steps=steps,
        task="regression" if data.classes.is_continuous else "classification",
        score=score,
        baseline=scorer.baseline,
        radius=float(path[-1].radius if path else scorer.tuning.radii[0]) * scorer.span,
        kept=[names[column] for column in data.kept],
        notices=(*sample.notices, *_notices(data.classes, len(path), n_columns)),
        data=data,
        checker=partial(_check_search, job, sample, n_columns, search.excluded),
    )


def _notices(target: Target, chosen: int, asked: int | None) -> Iterator[str]:
    if not target.is_continuous and (lone := np.flatnonzero(target.sizes == 1).tolist()):
        classes = listed([target.shown(code) for code in lone], 5)
        yield f"One row is too few to learn what predicts a class: {classes}."
    if not chosen:
        yield "Every column is constant, so none was chosen."
    elif asked and chosen < asked:
        why = "the others are constant or copies"
        yield f"Chose {chosen:,} of the {asked:,} columns asked for: {why}."


@with_shared_parameters
def check_selection(
    X: Any,
    y: Any = None,
    n_columns: int | None = None,
    *,
    columns: ColumnRefs = None,
    task: Task = "auto",
    scale: Scale = "auto",
    **options: Unpack[Options],
) -> Holdout:
    """Measure how well the columns that `select` picks predict unseen rows, beside all columns.

    This is grouped, stratified cross-validation. A fifth of each class is held out, and scaling and
    selection are repeated without it. Copies stay together, and so do the rows of a `group`.
    Further fifths follow until 750 such groups have been tested and the standard error is 0.015 or
    less. With `time`, the latest fifth is held out.

    Parameters
    ----------
    %(X)
    y, n_columns, task, scale
        As in `select`.
    columns : columns, optional
        A list to test in place of a selection. It cannot be combined with `n_columns`.
    %(options)

    Returns
    -------
    Holdout
        The accuracy with the chosen columns and with all, and how often each column was chosen.

    See Also
    --------
    select : Its result has the same check as ``check``.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((400, 10))
    >>> y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    >>> check = nearkin.check_selection(X, y)
    >>> check.accuracy > check.full_accuracy, check.frequencies[3]
    (True, 1.0)
    """
    if columns is not None and n_columns is not None:
        raise InputError("Give either the columns to test or how many to choose, not both.")
    job = _start(X, y, n_columns, task, options, columns)
    sample = draw_sample(job.data, job.seed, scale)
    if columns is None:
        return _check_search(job, sample, n_columns)
    places = _places_of(columns, job.data)
    with job.workers("Checking on unseen rows"):
        [check] = cross_validate(job, sample, lambda *_: [places])
    return replace(check, columns=check.fold_columns[0])


def _check_search(
    job: Job, sample: Sample, n_columns: int | None, excluded: Sequence[int] = ()
) -> Holdout:
    """Cross-validate the search among all but the `excluded` columns, and measure its stability."""
    names = job.data.names

    def choose(training: Sample, scaler: Scaler) -> list[list[int]]:
        search = Search(Scorer(training, scaler), job.data.kept, excluded)
        path = search.choose()
        return [columns_of(search.resized(path, n_columns or len(path)))]

    with job.workers("Checking on unseen rows"):
        [check] = cross_validate(job, sample, choose, excluded)
        workers.begin("Choosing again on resamples")
        choices = check.fold_columns.copy()
        for some in sample.subsamples(FOLDS - len(choices), job.seed):
            choices.append([names[column] for column in choose(some, some.fit_scaler())[0]])
    times = Counter(name for chosen in choices for name in chosen)
    shares = {name: times[name] / len(choices) for name in sorted(names, key=lambda n: -times[n])}
    return replace(check, frequencies=shares, resamples=len(choices))


def _start(
    X: Any, y: Any, n_columns: int | None, task: Task, options: Options, columns: ColumnRefs = None
) -> Job:
    check_choice("task", task, get_args(Task))
    job = Job.start(X, options, y, needs_label=True, task=task, mentioned=columns)
    if n_columns is not None:
        check_count("n_columns", n_columns, 1)
        if n_columns < (kept := len(job.data.kept)):
            raise InputError(f"n_columns is {n_columns}, but it includes the {kept} to keep.")
    return job


def _places_of(columns: ColumnRefs, data: Dataset) -> list[int]:
    if not (names := columns_meant(columns, data.partitions.head.names)):
        raise InputError("Name at least one column to test.")
    places = {name: place for place, name in enumerate(data.names)}
    for name in names:
        if name not in places:
            why = data.decisions[name]
            way = f" --{why.change} or {why.change}= brings it back." if why.change else ""
            raise InputError(f"Cannot test {quoted(name)}, which is left out ({why.reason}).{way}")
    return [places[name] for name in names]
