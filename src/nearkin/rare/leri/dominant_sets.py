"""The inner steps of LERI: screening a neighbour list by dominant sets, and moving a probe.

The dominant set is found by infection and immunization dynamics (Rota Bulò, Pelillo and Bomze).
"""

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import inline, kernel
from nearkin.neighbors.metric import CODE_SPACING, Norm
from nearkin.neighbors.reduced_distance import pair_rdist

_TOLERANCE = 1e-9
_MOST_STEPS = 20_000
_TINY = 1e-300


@kernel
def reach_equilibrium(similarities: Floats, shares: Floats) -> None:
    """Write the `shares` that equal ones lead to. The rows that have one are the dominant set."""
    size = len(similarities)
    shares[:], payoffs = 1 / size, np.zeros(size)
    for i in range(size):
        for j in range(size):
            payoffs[i] += similarities[i, j] / size
    for _ in range(_MOST_STEPS):
        mean, best, excess = 0.0, 0, 0.0
        for i in range(size):
            mean += shares[i] * payoffs[i]
        for i in range(size):
            if abs(payoffs[i] - mean) > abs(excess) and (payoffs[i] > mean or shares[i] > 0):
                best, excess = i, payoffs[i] - mean
        if abs(excess) < _TOLERANCE:
            break
        # The move is `step` times (row `best` alone - shares); at `longest` it meets an edge.
        longest = 1.0 if excess > 0 else shares[best] / (shares[best] - 1)
        curvature = mean - 2 * payoffs[best]
        part = min(1.0, -excess / (longest * curvature)) if curvature < 0 else 1.0
        step = part * longest
        for i in range(size):
            shares[i] -= step * shares[i]
            payoffs[i] += step * (similarities[best, i] - payoffs[i])
        shares[best] = 0.0 if excess < 0 and part == 1 else shares[best] + step


@kernel
def screen(matrix: Floats, spreads: Floats, lists: Rows, passed: Mask, screenings: int) -> None:
    """Narrow `passed`, which marks entries of each list of rows, to dominant sets."""
    places, shares = np.empty(lists.shape[1], np.int64), np.empty(lists.shape[1])
    for p in range(len(lists)):
        for _ in range(screenings):
            size, spread_sum = 0, _TINY
            for place in range(lists.shape[1]):
                if passed[p, place]:
                    places[size] = place
                    size, spread_sum = size + 1, spread_sum + spreads[lists[p, place]]
            if size < 2:
                break
            similarities = np.zeros((size, size))
            for i in range(size):
                for j in range(i):
                    a, b = lists[p, places[i]], lists[p, places[j]]
                    apart = np.sqrt(pair_rdist(matrix, a, matrix, b, Norm.EUCLIDEAN))
                    similarities[i, j] = similarities[j, i] = np.exp(-apart * size / spread_sum)
            reach_equilibrium(similarities, shares[:size])
            for i in range(size):
                passed[p, places[i]] = shares[i] > 0


@kernel
def move(matrix: Floats, lists: Rows, weights: Floats, moved: Floats) -> None:
    """Write each list's weighted mean into `moved`. The weights of a list add up to 1."""
    for p in range(len(lists)):
        for column in range(matrix.shape[1]):
            moved[p, column] = _centre(matrix, lists[p], weights[p], column)


@inline
def _centre(matrix: Floats, rows: Rows, weights: Floats, column: int) -> float:
    """The mean of the numbers, unless one category, or the missing values, outweigh them."""
    total, support = 0.0, 0.0
    for i in range(len(rows)):
        if matrix[rows[i], column] < CODE_SPACING:
            total, support = total + weights[i] * matrix[rows[i], column], support + weights[i]
    centre = total / support
    for i in range(len(rows)):
        value, votes = matrix[rows[i], column], 0.0
        if value >= CODE_SPACING and value != centre:
            for j in range(i, len(rows)):
                votes += weights[j] if matrix[rows[j], column] == value else 0.0
            if votes > support:
                centre, support = value, votes
    return centre
