"""Leave-one-out votes among all rows of a sample, for many sets of columns in one pass.

A row at distance d votes with weight (1 + d² / 8r²)⁻⁸. Near by that is a Gaussian of radius r, but
its tail is heavy, so that a row in a sparse place still hears from its nearest rows.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data.metric import APART, Codes, Floats, Rows
from nearkin.kernels.compiler import kernel, reordered

Single = np.float32
Singles = NDArray[Single]

# Sums over rows are whole multiples of this, so they do not depend on how rows are shared out.
QUANTUM = 2.0**-40
_PADDING = 64  # rows; a whole number of unrolled vector loops, so none ends in a scalar one
_FAR = np.float32(1e30)
_FAINTEST = np.float32(1e-4)  # its eighth power stays clear of the slow subnormal numbers


class Move(IntEnum):
    """How each trial column changes the base columns."""

    ADD = 0  # the base and this column
    DROP = 1  # the base without this column
    GROW = 2  # the base and all trial columns up to this one


class Voters(NamedTuple):
    cells: Singles  # columns × padded rows
    codes: Codes
    units: Codes  # a row hears no vote from its own unit
    weights: Singles
    mismatch: Single  # what unequal levels, or a gap and a value, differ by
    doubt: float  # a vote for no class, which tells when even the nearest rows are far

    @classmethod
    def of(
        cls,
        matrix: Floats,
        codes: Codes,
        units: Rows,
        weights: Floats,
        mismatch: float,
        doubt: float,
    ) -> "Voters":
        spare = 0, -len(codes) % _PADDING
        cells = np.ascontiguousarray(np.pad(matrix.T.astype(np.float32), [(0, 0), spare]))
        numbers = np.pad(codes, spare), np.pad(units.astype(np.int32), spare)
        shares = np.pad(weights.astype(np.float32), spare)
        return cls(cells, *numbers, shares, np.float32(mismatch), doubt)


@kernel
def agreement(
    voters: Voters, rows: Rows, shares: Floats, base: Rows, trials: Rows, move: int, radii: Floats
) -> Rows:
    """For each trial and radius, the sum over `rows` of share × √(own class's part of the vote).

    The sums are in units of `QUANTUM`.
    """
    sums = np.zeros((len(trials), len(radii)), np.int64)
    squares, sides = np.empty_like(voters.weights), np.empty_like(voters.weights)
    sign, mismatch = np.float32(-1 if move == Move.DROP else 1), voters.mismatch
    for place in range(len(rows)):
        row = rows[place]
        _start(voters.codes, voters.units, voters.weights, row, squares, sides)
        for column in base:
            _extend(squares, voters.cells[column], row, mismatch)
        least = _least(squares)
        for trial in range(len(trials)):
            cells = voters.cells[trials[trial]]
            for r in range(len(radii)):
                width = np.float32(8 * radii[r] ** 2)
                own, total = _votes(squares, least, sides, cells, row, sign, mismatch, width)
                doubt = voters.doubt * (1 + least / width) ** 8
                sums[trial, r] += int(np.sqrt(own / (total + doubt)) * shares[place] / QUANTUM)
            if move == Move.GROW:
                _extend(squares, cells, row, mismatch)
                least = _least(squares)
    return sums


@reordered
def _start(
    codes: Codes, units: Codes, weights: Singles, row: int, squares: Singles, sides: Singles
) -> None:
    """Squared distances on no columns, and weights that are negative for other classes' rows."""
    code, unit = codes[row], units[row]
    for other in range(len(codes)):
        weight = weights[other] if units[other] != unit else np.float32(0)
        squares[other] = np.float32(0) if weight > 0 else _FAR
        sides[other] = weight if codes[other] == code else -weight


@reordered
def _extend(squares: Singles, cells: Singles, row: int, mismatch: Single) -> None:
    value = cells[row]
    for other in range(len(cells)):
        squares[other] += _square(cells[other], value, mismatch)


@reordered
def _least(squares: Singles) -> Single:
    # Floats that are not negative order as their bits do, and only an integer minimum vectorises.
    bits = squares.view(np.int32)
    least = bits[0]
    for other in range(len(bits)):
        least = min(least, bits[other])
    return np.int32(least).view(np.float32)


@reordered
def _votes(
    squares: Singles,
    least: Single,
    sides: Singles,
    cells: Singles,
    row: int,
    sign: Single,
    mismatch: Single,
    width: Single,
) -> tuple[Single, Single]:
    """A row's votes from its class and from all, with a column added to `squares` or taken off."""
    own, total, value = np.float32(0), np.float32(0), cells[row]
    nearest = width + least  # votes are taken relative to a near row's, or all could underflow
    for other in range(len(squares)):
        square = squares[other] + sign * _square(cells[other], value, mismatch)
        vote = max(nearest / (width + square), _FAINTEST)
        vote *= vote
        vote *= vote
        vote *= vote * sides[other]
        own += max(vote, np.float32(0))
        total += abs(vote)
    return own, total


@reordered
def _square(a: Single, b: Single, mismatch: Single) -> Single:
    apart = abs(a - b)
    apart = apart if apart < np.float32(APART) else mismatch
    return apart * apart
