"""Few columns that predict the label on rows not yet seen."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from nearkin.data.features import ColumnRefs, Features, Name
from nearkin.data.labels import Labels, gather_labelled
from nearkin.data.scaling import Scale
from nearkin.errors import InputError
from nearkin.kernels.workers import Workers
from nearkin.results import Result
from nearkin.selection.sample import Sample, sample_by_class
from nearkin.selection.score import RADII, Scorer, Trail
from nearkin.selection.search import Search


class SelectionStep(NamedTuple):
    """A chosen column, what it added to the score, the score after it, and its near equals."""

    column: Name
    gain: float
    score: float
    stand_ins: list[Name]

    def __repr__(self) -> str:
        figures = f"gain={self.gain:.4g}, score={self.score:.4g}"
        return f"SelectionStep(column={self.column!r}, {figures}, stand_ins={self.stand_ins!r})"


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """Columns that predict the label.

    Attributes:
        columns: The kept columns, then the chosen ones, best first.
        steps: One for each of `columns`.
        score: How much of a typical row's neighbours' vote goes to its own class, from 0 to 1. The
            search has maximised it, so it flatters: `check_selection` gives an honest accuracy.
        baseline: The score without any column.
        radius: The width of the neighbourhood that suits `columns` best, in scaled units.
        kept: The columns that `keep` asked for.
        notices: What was left out or sampled.
    """

    columns: list[Name]
    steps: list[SelectionStep]
    score: float
    baseline: float
    radius: float
    kept: list[Name]
    notices: tuple[str, ...]
    features: Features = field(repr=False)
    labels: Labels = field(repr=False)
    labelled_rows: int = field(repr=False)


def select(
    X: Any,
    y: Any = None,
    n_columns: int | None = None,
    *,
    keep: ColumnRefs = None,
    scale: Scale = "auto",
    nominal: ColumnRefs = None,
    ignore: ColumnRefs = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    random_state: int = 0,
) -> Selection:
    """Choose the few columns on which rows' neighbours best predict their class.

    Args:
        X: A NumPy array, a pandas, Polars or Arrow table, or what `read_table` returns.
        y: The classes: an array, a series or a column of `X`. A file may declare its own.
        n_columns: How many columns to return, `keep` included. Left out, as many as pay.
        keep: Columns that must be in. They come first.
        scale: "minmax", "rank", None, or "auto": the mean of min-max and rank.
        nominal: Columns whose values are names, even if they look like numbers.
        ignore: Columns to leave out.
        n_jobs: The number of threads; -1 is one per core.
        progress: Show progress on standard error.
        random_state: Seeds the sample that is drawn from a large table.

    >>> X = np.random.default_rng(0).random((400, 10))
    >>> sorted(select(X, (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)).columns)
    [3, 8]
    """
    features, labels = gather_labelled(X, y, nominal=nominal, ignore=ignore)
    sample = sample_by_class(features, labels, random_state)
    with Workers(n_jobs, progress, "Choosing columns") as workers:
        selection = select_on(sample, n_columns, keep, scale, workers)
    return replace(selection, features=features, labels=labels)


def select_on(
    sample: Sample, n_columns: int | None, keep: ColumnRefs, scale: Scale, workers: Workers
) -> Selection:
    """The selection as a function of the sampled rows alone, wherever the table lives."""
    features, names = sample.features, sample.features.names
    kept = checked_keep(features, keep, n_columns)
    scorer = Scorer(features, sample.labels.codes, scale, workers)
    search = Search(scorer, kept)
    worthwhile = search.choose()
    trail = worthwhile if n_columns is None else search.resized(worthwhile, n_columns)
    stand_ins = search.stand_ins(worthwhile.head(len(trail)))
    stand_ins += [[]] * (len(trail) - len(stand_ins))
    scores, chosen = [scorer.baseline, *trail.scores], set(trail.columns)
    steps = [
        SelectionStep(
            names[column], after - before, after, [names[a] for a in others if a not in chosen]
        )
        for column, before, after, others in zip(
            trail.columns, scores, trail.scores, stand_ins, strict=False
        )
    ]
    return Selection(
        columns=[step.column for step in steps],
        steps=steps,
        score=scores[-1],
        baseline=scorer.baseline,
        radius=float(trail.radii[-1] if trail else RADII[0]) * scorer.unit,
        kept=[names[column] for column in kept],
        notices=features.notices + _lone_rows(sample.labels) + _shortfall(trail, n_columns),
        features=features,
        labels=sample.labels,
        labelled_rows=sample.drawn_from,
    )


def checked_keep(features: Features, keep: ColumnRefs, n_columns: int | None) -> list[int]:
    """The positions of `keep`, once it is clear that `n_columns` has room for them."""
    kept = features.positions(keep)
    if n_columns is None:
        return kept
    if not isinstance(n_columns, Integral) or n_columns < 1:
        raise InputError(f"n_columns must be a whole number, 1 or more, not {n_columns!r}.")
    if n_columns < len(kept):
        raise InputError(f"n_columns is {n_columns}, but it includes the {len(kept)} to keep.")
    return kept


def _lone_rows(labels: Labels) -> tuple[str, ...]:
    lone = np.flatnonzero(np.bincount(labels.codes) == 1)
    if not len(lone):
        return ()
    shown = ", ".join(repr(labels.classes[code]) for code in lone[:5])
    more = f" and {len(lone) - 5:,} more" if len(lone) > 5 else ""
    return (f"One row is too few to learn what predicts a class: {shown}{more}.",)


def _shortfall(trail: Trail, n_columns: int | None) -> tuple[str, ...]:
    if len(trail) >= (n_columns or 1):
        return ()
    if not trail:
        return ("Every column is constant, so none was chosen.",)
    return (f"Chose {len(trail):,} of the {n_columns:,} columns asked for: no other one varies.",)
