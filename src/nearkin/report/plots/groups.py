"""Rows in named groups, and the sample of them that a plot of points shows."""

from dataclasses import dataclass

import numpy as np

from nearkin.data.labels import Labels
from nearkin.data.metric import Rows
from nearkin.data.scaling import sample_rows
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


def largest_classes(labels: Labels, most: int = MOST_CLASSES) -> list[int]:
    """Return the codes of the `most` largest classes, in the order of their names."""
    sizes = np.bincount(labels.codes[labels.rows])
    codes: list[int] = np.argsort(-sizes, kind="stable")[
        : min(most, np.count_nonzero(sizes))
    ].tolist()
    if all(isinstance(label, int | float) for label in labels.classes):
        return sorted(codes, key=lambda code: labels.classes[code])
    return sorted(codes, key=lambda code: str(labels.classes[code]))


def classes_note(labels: Labels) -> str:
    """Return a sentence on the classes that plots leave out, if they leave any."""
    count = len(labels.classes)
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
