"""The rows that a selection looks at: a seeded sample that favours small classes."""

import math
from dataclasses import dataclass

import numpy as np

from nearkin.data.features import Features
from nearkin.data.labels import UNLABELLED, Labels
from nearkin.data.metric import Codes, Rows
from nearkin.errors import InputError, check_random_state

MOST_ROWS, FEWEST_ROWS = 4000, 1000
_PAIR_CELLS = 1.2e9  # rows² × columns, which is what one pass over all columns costs
_ROWS_PER_CLASS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows in table order, with the whole table's columns, classes and notices."""

    features: Features
    labels: Labels
    drawn_from: int  # labelled rows


def sample_by_class(features: Features, labels: Labels, random_state: int) -> Sample:
    codes = labels.codes
    counts = np.bincount(codes + 1, minlength=len(labels.classes) + 1)[1:]
    places = draw(counts, len(features.columns), random_state)
    rows = rows_at(codes, places, np.zeros_like(counts))
    notices = features.notices + sample_notices(counts, places)
    sampled = Features(features.values[rows], features.columns, notices)
    return Sample(sampled, Labels(codes[rows], labels.classes), int(counts.sum()))


def draw(counts: Rows, n_columns: int, random_state: int) -> dict[int, Rows]:
    """Which rows to take, from the classes' sizes alone: j under c means "row j of class c".

    Classes are numbered by first appearance, so the spelling of labels plays no part.
    """
    check_random_state(random_state)
    if len(counts) < 2:
        raise InputError("The label has only one class, so there is nothing to predict.")
    if counts.max() < 2:
        raise InputError("No two rows share a label. Check that the right column is the label.")
    room = min(max(math.isqrt(int(_PAIR_CELLS / n_columns)), FEWEST_ROWS), MOST_ROWS)
    largest = np.argsort(-counts, kind="stable")
    fitting = np.minimum(counts[largest], _ROWS_PER_CLASS).cumsum() <= room
    generator, places = np.random.default_rng(random_state), {}
    # Smallest first: what a small class leaves of its equal share goes to the larger ones.
    for left, code in reversed(list(enumerate(largest[fitting].tolist(), 1))):
        size = min(int(counts[code]), room // left)
        places[code] = np.sort(generator.choice(counts[code], size, replace=False))
        room -= size
    return places


def rows_at(codes: Codes, places: dict[int, Rows], before: Rows) -> Rows:
    """The drawn rows of a part of the table that has `before[c]` rows of class c ahead of it."""
    keys = (codes - UNLABELLED).astype(np.min_scalar_type(len(before)))  # narrow keys sort fastest
    order = np.argsort(keys, kind="stable")
    ends = np.bincount(keys, minlength=len(before) + 1).cumsum()
    found = []
    for code, wanted in places.items():
        members, local = order[ends[code] : ends[code + 1]], wanted - before[code]
        found.append(members[local[(local >= 0) & (local < len(members))]])
    return np.sort(np.concatenate(found))


def sample_notices(counts: Rows, places: dict[int, Rows]) -> tuple[str, ...]:
    taken, notices = sum(map(len, places.values())), []
    if taken < counts.sum():
        notices.append(
            f"Columns were scored on {taken:,} of {counts.sum():,} rows, drawn by class."
        )
    if len(places) < len(counts):
        notices.append(f"Only the {len(places):,} largest of {len(counts):,} classes were scored.")
    return tuple(notices)
