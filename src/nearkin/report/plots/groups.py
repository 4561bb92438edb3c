"""Rows in named groups, and the sample of them that a plot of points shows."""

from dataclasses import dataclass

import numpy as np

from nearkin.data.metric import Rows
from nearkin.data.sampling import sample_rows
from nearkin.data.target import Target
from nearkin.report.plots.marks import SEED
from nearkin.report.summary import Mark

MOST_CLASSES = 32
_MOST_POINTS = 8000


@dataclass(frozen=True, eq=False)
class Group:
    """Rows that are drawn alike."""

    name: str
    rows: Rows
    mark: Mark


def largest_classes(target: Target, most: int = MOST_CLASSES) -> list[int]:
    """Return the codes of the `most` largest classes, in the order of their names."""
    sizes = np.bincount(target.codes[target.rows])
    codes: list[int] = np.argsort(-sizes, kind="stable")[
        : min(most, np.count_nonzero(sizes))
    ].tolist()
    if all(isinstance(target.shown(code), int | float) for code in codes):
        return sorted(codes, key=target.shown)
    return sorted(codes, key=lambda code: str(target.shown(code)))


def classes_note(target: Target) -> str:
    """Return a sentence on the classes that plots leave out, if they leave any."""
    count = len(target.classes)
    return f" The {MOST_CLASSES} largest of {count:,} classes are shown." * (count > MOST_CLASSES)


def thinned(groups: list[Group]) -> list[Group]:
    """Return a seeded sample of each large group. Small groups stay whole."""
    sizes = np.array([len(group.rows) for group in groups])
    most = _MOST_POINTS
    while np.minimum(sizes, most).sum() > _MOST_POINTS:
        most -= 50
    return [Group(g.name, g.rows[sample_rows(len(g.rows), most)], g.mark) for g in groups]


def sample_note(groups: list[Group]) -> str:
    """Return a sentence on the rows that `thinned` leaves out, if it leaves any."""
    total, drawn = (
        sum(len(group.rows) for group in some if group.mark != SEED)  # Seeds are members too.
        for some in (groups, thinned(groups))
    )
    if drawn == total:
        return ""
    return f" A sample of {drawn:,} of the {total:,} rows is drawn; only large groups are thinned."
