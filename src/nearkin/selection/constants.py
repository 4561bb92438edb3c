"""The constants of `select`, fitted on public tables. docs/select.md has the method."""

from typing import NamedTuple


class Tuning(NamedTuple):
    radii: tuple[float, ...]
    pseudocount: float  # added to the total vote, in votes of an identical row
    widening: float  # Candidates are compared at this multiple of the best radius, for less noise.


# The score
_RADII = (0.32, 0.23, 0.16, 0.11, 0.08, 0.057, 0.04, 0.028, 0.02, 0.014, 0.01)
CLASSIFICATION, REGRESSION = Tuning(_RADII, 1e-6, 1.5), Tuning((0.64, 0.45, *_RADII), 0.01, 2.6)
CLASS_SHRINKAGE = 2  # A class of n rows weighs n / (n + this), so that a tiny one cannot dominate.
UNIVARIATE_RADII = (0.23, 0.057, 0.014)

# The search, which maximises −log(1 + SCORE_OFFSET − score) − COLUMN_PENALTY × columns
COLUMN_PENALTY = 0.007
SCORE_OFFSET = 0.02  # Without it, tiny gains near a score of 1 would always be worth a column.
PATIENCE = 2  # steps without improvement, after which forward selection stops
FIRST_RADIUS = 0.1
SECOND_START_COLUMNS = 6
SECOND_START_MARGIN = 0.05  # A second start that wins by less has more likely overfitted.
STAND_IN_RECOVERY, STAND_IN_CORRELATION = 0.8, 0.3
COPY_CORRELATION = 0.9995  # what rounding a rescaled column still leaves

# Target leakage: a column's score alone and the loss without it, as shares of the most possible
LEAKAGE_SCORE, LEAKAGE_LOSS = 0.75, 0.2
# A column filled for one class: its share of that class, other classes' rows for each of those,
# and the probability of so many in one class by chance
LEAKAGE_SHARE, LEAKAGE_STRAYS, LEAKAGE_CHANCE = 0.1, 0.02, 1e-8
SPARSE_TABLE = 0.1  # the share of filled cells under which no column counts as such
