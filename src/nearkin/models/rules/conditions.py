"""Choosing one condition of a rule: its column, and a round threshold."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import product

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.models.rules.rule import IS_MISSING, IS_PRESENT, Condition
from nearkin.schema.features import Features

LEAST_GAIN = 1e-9
_REPEATS_FOR_EQUALITY = 5
_DIGIT_COST = 0.002  # the kappa that one digit fewer in a threshold is worth
_MICROSECONDS = (3600 * 10**6, 60 * 10**6, 10**6, 10**3, 1)
_DATE_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")


def best_conditions(
    sample: Features, is_member: Mask, members: int, others: int, count: int
) -> list[Condition]:
    """Return the `count` conditions with the highest FOIL gain, at most one for each column.

    The `sample` stands for so many `members` and `others`. A text is only tested for being missing.
    """
    position, value, up_to, equal, present = _value_counts(sample.values, is_member)
    sorts = [(c.is_categorical, c.kind == "text", c.is_temporal) for c in sample.columns]
    is_categorical, is_text, is_temporal = np.array(sorts)[position].T
    missing = np.isinf(value)
    category, ordered = is_categorical & ~is_text & ~missing, ~is_categorical & ~missing
    common_integer = (equal[0] >= _REPEATS_FOR_EQUALITY) & (value == np.round(value)) & ~is_temporal
    choices = {  # the rows that each operator keeps, and where it applies; the first wins a tie
        IS_MISSING: (equal, missing),
        IS_PRESENT: (present, missing),
        ">": (present - up_to, ordered),
        "<=": (up_to, ordered),
        "=": (equal, category | (ordered & common_integer)),
        "!=": (present - equal, category),
    }
    gains = np.zeros((len(choices), len(value)))
    for gain, ((kept, total), allowed) in zip(gains, choices.values(), strict=True):
        usable = np.flatnonzero(allowed & (kept > 0))
        shares = kept[usable] / is_member.sum(), (total - kept)[usable] / (~is_member).sum()
        gain[usable] = foil_gain(*shares, members, others)

    best, operators = gains.max(axis=0), list(choices)
    found: list[Condition] = []
    while len(found) < count and best[entry := int(best.argmax())] > LEAST_GAIN:
        operator = operators[gains[:, entry].argmax()]
        found.append(Condition(sample.columns[position[entry]], operator, float(value[entry])))
        best[position == position[entry]] = 0
    return found


def _value_counts(values: Floats, is_member: Mask) -> tuple[Rows, Floats, Rows, Rows, Rows]:
    """List each column's distinct values in rising order, with infinity for a missing value.

    Return each entry's column and value, and the rows whose cell is at most that value, equal to
    it, and not missing. Each of those three has the count of members above that of all rows.
    """
    cells = np.ascontiguousarray(np.where(np.isnan(values), np.inf, values).T)
    order = cells.argsort(axis=1)
    cells, is_member = np.take_along_axis(cells, order, axis=1), is_member[order]
    is_last, is_present = np.ones(cells.shape, bool), ~np.isinf(cells)
    is_last[:, :-1] = cells[:, 1:] != cells[:, :-1]
    position, last = np.nonzero(is_last)
    up_to = np.array([is_member.cumsum(axis=1)[position, last], last + 1])
    equal = np.where(np.diff(position, prepend=-1) > 0, up_to, np.diff(up_to, prepend=0))
    present = np.array([(is_member & is_present).sum(axis=1), is_present.sum(axis=1)])
    return position, cells[position, last], up_to, equal, present[:, position]


def foil_gain(of_members: Floats, of_others: Floats, members: int, others: int) -> Floats:
    """Return the gain of FOIL (Quinlan, 1990), for conditions that keep these shares of the rows.

    It is members kept × (log precision after − log precision before).
    """
    hits, misses = of_members * members, of_others * others
    gain: Floats = hits * np.log(hits / (hits + misses) * (1 + others / members))
    return gain


def best_threshold(
    condition: Condition, members: Floats, others: Floats, quality: Callable[[Rows, Rows], Floats]
) -> Condition:
    """`condition` with the threshold that best trades roundness against `quality(hits, misses)`.

    `members` and `others` are the column's cells in the rows that this condition decides.
    """
    # Mirrored, a bound from above is a bound from below.
    sign, strict, loose = (1, ">", ">=") if ">" in condition.operator else (-1, "<", "<=")
    members, others = (np.sort(sign * cells[~np.isnan(cells)]) for cells in (members, others))

    def score(cuts: Floats, operator: str) -> Floats:
        hits, misses = (
            len(cells) - cells.searchsorted(cuts, "right" if operator == strict else "left")
            for cells in (members, others)
        )
        # Rounding must not shed the last member, which the other conditions are tuned on.
        return np.where(hits, quality(hits, misses), -np.inf)

    lowest_kept = members[score(members, loose).argmax()]
    shed = others[: others.searchsorted(lowest_kept)]
    highest_shed = shed[-1] if len(shed) else lowest_kept
    middle = lowest_kept / 2 + highest_shed / 2
    near = _round_times if condition.column.unit else _round_numbers
    if condition.column.kind == "date":
        near = _round_dates
    options = [pair for end in (middle, lowest_kept, highest_shed) for pair in near(sign * end)]
    cuts, digits = np.array(options).T
    cuts *= sign
    # 0.1 lies below the float32 written as 0.1, and readers' tools disagree on which is greater.
    with np.errstate(over="ignore"):
        narrowed = cuts.astype(np.float32)
        doubtful = (narrowed != cuts) & np.isin(narrowed, [lowest_kept, highest_shed])
        off_centre = np.tile(np.abs(cuts - middle), 2)
    scores = np.array([score(cuts, strict), score(cuts, loose)]) - _DIGIT_COST * digits - doubtful
    if condition.column.is_temporal:  # Only >= and < treat a day, its midnight and its text alike.
        scores[int(sign < 0)] = -np.inf
    is_loose, best = divmod(int(np.lexsort((off_centre, -scores.ravel()))[0]), len(cuts))
    return Condition(condition.column, loose if is_loose else strict, float(sign * cuts[best]))


def _round_numbers(number: float) -> list[tuple[float, int]]:
    """Numbers on either side of `number`, each with its count of significant digits."""
    exact = Decimal(repr(float(number)))
    return [(0.0, 1)] + [
        (float(Context(digits, rounding).plus(exact)), digits)
        for digits in range(1, len(exact.as_tuple().digits) + 1)
        for rounding in (ROUND_FLOOR, ROUND_CEILING)
    ]


def _round_times(seconds: float) -> list[tuple[float, int]]:
    """The whole hours, minutes and so on around a time, finer ones costing more."""
    exact = round(seconds * 1e6)
    return [
        ((exact // unit + step) * unit / 1e6, digits)
        for digits, unit in enumerate(_MICROSECONDS)
        for step in (0, 1)
    ]


def _round_dates(seconds: float) -> list[tuple[float, int]]:
    """The starts of the years, months, days and so on around a moment, finer ones costing more."""
    moment, found = np.datetime64(round(seconds * 1e6), "us"), []
    for (digits, unit), step in product(enumerate(_DATE_UNITS), (0, 1)):
        start = (moment.astype(f"M8[{unit}]") + np.array(step, f"m8[{unit}]")).astype("M8[us]")
        if start < np.datetime64("10000"):  # Later years cannot be printed.
            found.append((int(start.astype(np.int64)) / 1e6, digits))
    return found
