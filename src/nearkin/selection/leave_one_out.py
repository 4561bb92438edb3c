"""The leave-one-out Nadaraya–Watson estimate on a sample, for many sets of columns in one pass.

Row i is predicted as Σ K(dᵢⱼ) wⱼ yⱼ / (Σ K(dᵢⱼ) wⱼ + pseudocount), over the rows j of other groups.
For classes, yⱼ is 1 if j has the class of i. The kernel K(d) = (1 + d² / 8r²)⁻⁸ is close to a
Gaussian of radius r, but its tail is heavy, so a row in a sparse region still has neighbours.
"""

from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import inline, lean_kernel
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.neighbors.simd import (
    WIDTH,
    Lanes,
    Singles,
    add_product,
    aligned,
    choose,
    greatest,
    load,
    spread,
    store,
    sum_of,
)
from nearkin.schema.continuous_target import are_continuous

# Sums over rows are whole multiples of this, so they do not depend on how rows are shared out.
QUANTUM = 2.0**-40
_STEP = 2 * WIDTH
_FAR = np.float32(1e15)
_LEAST_RATIO = np.float32(1e-4)  # Its eighth power stays clear of the slow subnormal numbers.


class Trials(NamedTuple):
    """Sets of columns, each to be scored at every radius: the `base` with one of the `columns`."""

    base: Rows
    columns: Rows
    drops: bool  # whether a column leaves the base, and does not join it
    radii: Floats
    pseudocount: float  # It shrinks the estimate towards 0 where even the nearest rows are far.


class Voters(NamedTuple):
    """The sample as the kernel reads it. Arrays are padded with rows that have no weight."""

    cells: Singles  # columns × rows
    coded: Mask  # the columns that hold a category code or a missing value
    targets: Singles  # classes, or a continuous target with a mean of 0
    groups: Singles  # A row gets no vote from its own group.
    weights: Singles
    continuous: bool
    mismatch: float  # the difference between two categories, or a missing and a present value

    @classmethod
    def of(
        cls, matrix: Floats, targets: np.ndarray, groups: Rows, weights: Floats, mismatch: float
    ) -> Self:
        height, width = matrix.shape
        lines = aligned((width + 3) * (height + -height % _STEP), np.float32).reshape(width + 3, -1)
        lines[:, height:] = 0
        lines[:width, :height], lines[width:, :height] = matrix.T, [targets, groups, weights]
        cells, coded = lines[:width], matrix.max(axis=0) >= CODE_SPACING
        return cls(cells, coded, lines[-3], lines[-2], lines[-1], are_continuous(targets), mismatch)


def tally(voters: Voters, trials: Trials, rows: Rows, shares: Floats) -> Rows:
    """For each trial and radius, the sum over `rows` of share × outcome, in units of `QUANTUM`.

    A row's outcome is the root of its own class's share of the vote or, for a continuous target,
    the squared error of its estimate.
    """
    sums = np.zeros((len(trials.columns), len(trials.radii)), np.int64)
    scratch = _Scratch(*aligned(3 * len(voters.weights), np.float32).reshape(3, -1))
    _tally(voters, trials, rows, shares, scratch, sums)
    return sums


class _Scratch(NamedTuple):
    """The voters as they stand to the one row that is being predicted."""

    squares: Singles  # of their distances on the base columns
    weights: Singles
    weighted: Singles  # weight × target, or the weight of the voters of its own class


@lean_kernel
def _tally(
    voters: Voters, trials: Trials, rows: Rows, shares: Floats, scratch: _Scratch, sums: Rows
) -> None:
    sign = np.float32(-1 if trials.drops else 1)
    for place, row in enumerate(rows):
        _start(voters, row, scratch)
        for column in trials.base:
            _extend(voters, row, column, scratch.squares)
        least = _least(scratch.squares)
        for trial, column in enumerate(trials.columns):
            for r, radius in enumerate(trials.radii):
                width = np.float32(8 * radius**2)
                votes, total = _votes(voters, scratch, row, column, sign, least, width)
                mean = votes / (total + trials.pseudocount * (1 + np.float64(least) / width) ** 8)
                outcome = (mean - voters.targets[row]) ** 2 if voters.continuous else np.sqrt(mean)
                sums[trial, r] += int(outcome * shares[place] / QUANTUM)


@inline
def _start(voters: Voters, row: int, scratch: _Scratch) -> None:
    zero = spread(np.float32(0))
    for at in range(0, len(voters.weights), WIDTH):
        is_outside = load(voters.groups, at) != voters.groups[row]
        weights = choose(is_outside, load(voters.weights, at), zero)
        targets = load(voters.targets, at)
        own = choose(targets == voters.targets[row], weights, zero)
        store(scratch.squares, at, choose(weights > zero, zero, spread(_FAR)))
        store(scratch.weights, at, weights)
        store(scratch.weighted, at, weights * targets if voters.continuous else own)


@inline
def _extend(voters: Voters, row: int, column: int, squares: Singles) -> None:
    cells, value = voters.cells[column], voters.cells[column, row]
    for at in range(0, len(squares), WIDTH):
        apart = _difference(voters, load(cells, at), value, voters.coded[column])
        store(squares, at, add_product(load(squares, at), apart, apart))


@inline
def _least(squares: Singles) -> np.float32:
    least = load(squares, 0)
    for at in range(0, len(squares), _STEP):
        least = min(least, min(load(squares, at), load(squares, at + WIDTH)))
    return -greatest(least * np.float32(-1))  # type: ignore[no-any-return]


@inline
def _votes(
    voters: Voters,
    scratch: _Scratch,
    row: int,
    column: int,
    sign: np.float32,
    least: np.float32,
    width: np.float32,
) -> tuple[float, float]:
    """The estimate's numerator and denominator, with a column added to the base or dropped."""
    cells, value, is_coded = voters.cells[column], voters.cells[column, row], voters.coded[column]
    votes = total = spread(np.float32(0))
    # Votes are taken relative to a near row's, or all could underflow.
    nearest, farthest = spread(width + least), (width + least) / _LEAST_RATIO
    for at in range(0, len(cells), _STEP):
        a = _difference(voters, load(cells, at), value, is_coded)
        b = _difference(voters, load(cells, at + WIDTH), value, is_coded)
        a = min(add_product(load(scratch.squares, at) + width, a * sign, a), farthest)
        b = min(add_product(load(scratch.squares, at + WIDTH) + width, b * sign, b), farthest)
        both = nearest / (a * b)  # One slow division serves both.
        a, b = _eighth_power(both * b), _eighth_power(both * a)
        votes = add_product(votes, a, load(scratch.weighted, at))
        votes = add_product(votes, b, load(scratch.weighted, at + WIDTH))
        total = add_product(total, a, load(scratch.weights, at))
        total = add_product(total, b, load(scratch.weights, at + WIDTH))
    return sum_of(votes), sum_of(total)


@inline
def _eighth_power(lanes: Lanes) -> Lanes:
    lanes = lanes * lanes
    lanes = lanes * lanes
    return lanes * lanes


@inline
def _difference(voters: Voters, values: Lanes, value: np.float32, is_coded: bool) -> Lanes:
    apart, mismatch = values - value, spread(np.float32(voters.mismatch))
    return choose(abs(apart) < np.float32(CODE_SPACING), apart, mismatch) if is_coded else apart
