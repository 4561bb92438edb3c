"""A random sample of the rows that no answer covered, and the bound that its answers give."""

from bisect import bisect_left
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Rows, count, first_occurrences
from nearkin.review.file_format import History

_RISK = 0.05
_ROWS_PER_MEMBER_LEFT = 100  # what a full sample without members shows
_UNKNOWN, _SKIPPED, _NO, _YES = range(4)


class Bound(NamedTuple):
    """What a random sample shows about the rows that no answer covered when it began.

    Attributes
    ----------
    rows : int
        How many such rows there were.
    sampled : int
        How many of them were drawn. A drawn row whose answer was known counts without being asked.
    found : int
        How many of those were members.
    most_left : int
        With 95% confidence, at most this many of the rows that still have no answer are members.
        It is the exact hypergeometric bound.

    Examples
    --------
    >>> import nearkin
    >>> review = nearkin.Review({"x": [n**0.5 for n in range(201)]}, [0])
    >>> review.answer(review.sample(50), [False] * 50)
    >>> review.bound
    Bound(rows=200, sampled=50, found=0, most_left=10)
    """

    rows: int
    sampled: int
    found: int
    most_left: int


class Audit:
    """The first draw fixes the population and its order, so that no later answer spoils the sample.

    Attributes
    ----------
    order
        The population, shuffled.
    groups, states
        For each of those rows, its distinct row, and what is known of it.
    sampled
        How many of them have been drawn.
    """

    def __init__(self, history: History, firsts: Rows) -> None:
        """`firsts` has each row's distinct row."""
        steps, height = [*history.header.seeds, *history.standing], len(firsts)
        before = takewhile(lambda step: step.via != "sample", steps)
        covered = firsts[[step.row for step in before if step.answer != "skip"]]
        order = np.random.default_rng([history.header.random_state, height]).permutation(height)
        order = order[np.isin(firsts[order], covered, invert=True, kind="table")]
        self.order, self.groups = order, firsts[order]

        drawn = [step.row for step in steps if step.via == "sample"]
        by_group, latest = np.full(height, _UNKNOWN), history.latest().values()
        by_group[firsts[drawn]] = _SKIPPED
        for state, answer in (_NO, "no"), (_YES, "yes"):
            by_group[firsts[[step.row for step in latest if step.answer == answer]]] = state
        self.states = by_group[self.groups]
        is_drawn = np.isin(order, drawn, kind="table" if drawn else None)
        self.sampled = int(np.flatnonzero(is_drawn).max(initial=-1)) + 1

    def next_draws(self, n: int | None = None) -> Rows:
        """Return `n` rows, or those that a full sample still needs, with no two identical."""
        places = np.flatnonzero(self.states[: self._full_size() if n is None else None] == _UNKNOWN)
        return self.order[places[first_occurrences(self.groups[places])][:n]]

    def bound(self) -> Bound | None:
        """The exact hypergeometric bound. A drawn row without an answer may be a member."""
        if not self.sampled:
            return None
        rows, full = len(self.order), self.states[: self._full_size()]
        is_complete = len(full) > self.sampled and _UNKNOWN not in full  # The rest were known.
        draws = full if is_complete else self.states[: self.sampled]
        k, n = count(draws != _NO), len(draws)  # k possible members in n draws
        too_many = bisect_left(range(rows + 1), True, key=lambda m: _is_unlikely(k, rows, m, n))
        most_left = min(too_many - 1 - count(self.states == _YES), count(self.states < _NO))
        return Bound(rows, n, count(draws == _YES), max(most_left, 0))

    def _full_size(self) -> int:
        rows = len(self.order)
        too_many = rows // _ROWS_PER_MEMBER_LEFT + 1
        return bisect_left(range(rows), True, key=lambda n: _is_unlikely(0, rows, too_many, n))


def _is_unlikely(found: int, rows: int, members: int, draws: int) -> bool:
    """Whether so many `members` would seldom give as few as `found`."""
    from scipy.stats import hypergeom

    return bool(hypergeom.cdf(found, rows, members, draws) < _RISK)
