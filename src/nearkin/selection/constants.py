"""The constants of `select`, fitted on public tables. docs/select.md has the method."""

from typing import NamedTuple


class Tuning(NamedTuple):
    radii: tuple[float, ...]
    doubt: float  # in votes of an identical row
    wider: float  # candidates are compared at more than the best radius, where luck counts for less


# The score
_RADII = (0.32, 0.23, 0.16, 0.11, 0.08, 0.057, 0.04, 0.028, 0.02, 0.014, 0.01)
FOR_CLASSES, FOR_AMOUNTS = Tuning(_RADII, 1e-6, 1.5), Tuning((0.64, 0.45, *_RADII), 0.01, 2.6)
SMALL_CLASS = 2  # a class of n rows weighs n / (n + this), so that a tiny one cannot dictate
QUICK_RADII = (0.23, 0.057, 0.014)  # for every column's score alone

# The search
PRICE = 0.007  # a column must remove this share of what the score still lacks
OUT_OF_REACH = 0.02  # added to what it lacks, or the last traces would be chased for ever
PATIENCE = 2
FIRST_RADIUS = 0.1
SECOND_START = 6  # columns
CLEARLY_BETTER = 0.05  # in merit; a second start that wins by less has more likely overfitted
NEAR_EQUAL = 0.8  # the share of a column's worth that a stand-in wins back
COPY_LIKENESS = 0.9995  # a correlation that rounding a rescaled column still leaves
STAND_IN_LIKENESS = 0.3

# A giveaway's score alone, and the least that its absence costs, between no column's and 1
GIVEAWAY_SCORE, GIVEAWAY_LEAD = 0.75, 0.2

# The check's votes: the nearest rows, and the power of its class's size that a vote is divided by
VOTES = ((5, 0.5), (15, 1.0), (45, 1.0), (135, 1.0))
ERRORS_TO_WIDEN = 2  # standard errors, by which a wider vote must beat the first
