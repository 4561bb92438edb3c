"""A random sample of the rows that no answer covered, and the bound that its answers give."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Rows, count, first_occurrences
from nearkin.neighbors.duplicates import Duplicates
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


class Audit(NamedTuple):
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

    order: Rows
    groups: Rows
    states: Rows
    sampled: int

    @classmethod
    def of(cls, history: History, duplicates: Duplicates) -> "Audit":
        steps, firsts = [*history.header.seeds, *history.standing], duplicates.firsts
        drawn = [step for step in steps if step.via == "sample"]
        start = next((n for n, step in enumerate(steps) if step.via == "sample"), len(steps))
        covered = firsts[[step.row for step in steps[:start] if step.answer != "skip"]]
        height = len(firsts)
        order = np.random.default_rng([history.header.random_state, height]).permutation(height)
        order = order[np.isin(firsts[order], covered, invert=True, kind="table")]

        by_group, latest = np.full(height, _UNKNOWN), history.latest().values()
        by_group[firsts[[step.row for step in drawn]]] = _SKIPPED
        for state, answer in (_NO, "no"), (_YES, "yes"):
            by_group[firsts[[step.row for step in latest if step.answer == answer]]] = state
        is_drawn = np.isin(order, [step.row for step in drawn], kind="table" if drawn else None)
        states, sampled = by_group[firsts[order]], np.flatnonzero(is_drawn).max(initial=-1) + 1
        return cls(order, firsts[order], states, int(sampled))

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
        too_many = bisect_left(
            range(rows + 1),
            True,
            key=lambda m: _is_unlikely(count(draws != _NO), rows, m, len(draws)),
        )
        most_left = min(too_many - 1 - count(self.states == _YES), count(self.states < _NO))
        return Bound(rows, len(draws), count(draws == _YES), max(most_left, 0))

    def _full_size(self) -> int:
        rows = len(self.order)
        too_many = rows // _ROWS_PER_MEMBER_LEFT + 1
        return bisect_left(range(rows), True, key=lambda n: _is_unlikely(0, rows, too_many, n))


def _is_unlikely(found: int, rows: int, members: int, draws: int) -> bool:
    """Whether so many `members` would seldom give as few as `found`."""
    from scipy.stats import hypergeom

    return bool(hypergeom.cdf(found, rows, members, draws) < _RISK)
