"""The search for the set of columns with the best score for its size."""

import numpy as np

from nearkin.data.metric import Floats
from nearkin.kernels.votes import Move
from nearkin.selection import constants as fitted
from nearkin.selection.score import TIE, Scorer, Trail, best

_FEW = 16
_POOL = 64  # of a wider table, the best columns alone and the best together go on
_MOST_CHOSEN = 64
_MOST_STAND_INS = 5


class Search:
    """Every trail that it returns begins with the `keep` columns."""

    def __init__(self, scorer: Scorer, keep: list[int]) -> None:
        self._scorer, self._kept = scorer, scorer.trail([], keep)
        self._free = _without(scorer.varying, keep)
        self._together, alone, radius = self._free, self._free, fitted.WIDER * fitted.FIRST_RADIUS
        while len(left := self._together) > _POOL:
            scores = scorer.roughly(keep + left, left, Move.DROP, radius)
            self._together = _top(left, -scores, max(_POOL, len(left) // 2))
        if len(alone) > _POOL:
            alone = _top(alone, scorer.roughly(keep, alone, Move.ADD, radius), _POOL)
        self._pool = sorted({*self._together, *alone})

    def choose(self) -> Trail:
        """The columns that are worth their price, best first."""
        if not self._free:
            return self._kept
        # Columns that matter only together show when one of them is taken away from all the rest.
        found = self._grown(self._kept)
        second = self._worthwhile(
            self._by_elimination(self._together, fitted.FIRST_RADIUS, fitted.SECOND_START)
        )
        if self._merits(second)[-1] > self._merits(found.head(len(second)))[-1]:
            second = self._grown(second)
            if self._merits(second)[-1] > self._merits(found)[-1] + fitted.CLEARLY_BETTER:
                found = second
        backward = self._worthwhile(self._by_elimination(self._added(found), found.radii[-1]))
        forward = self._kept
        while len(forward) < len(backward):
            forward = self._with_best(forward, backward.columns)
        orders = [self._worthwhile(forward), backward]
        size = min(map(len, orders))
        return orders[best(np.array([np.mean(order.scores[:size]) for order in orders]))]

    def resized(self, trail: Trail, size: int) -> Trail:
        """The first `size` columns, going on past the stopping point if need be."""
        size = min(size, len(self._kept) + len(self._free))
        while len(trail) < size:
            trail = self._with_best(trail, self._free, max(1, len(trail) // _FEW * 2))
        return trail.head(size)

    def stand_ins(self, trail: Trail) -> list[list[int]]:
        """For each column, the others that win back nearly all that is lost without it."""
        scorer, chosen = self._scorer, trail.columns
        others = _without(self._pool, chosen)
        if not others or not chosen:
            return [[] for _ in chosen]
        radius = fitted.WIDER * trail.radii[-1]
        [whole] = scorer.adding(chosen[:-1], chosen[-1:], radius)
        found = []
        for column, without in zip(chosen, scorer.dropping(chosen, chosen, radius), strict=True):
            scores = scorer.adding(_without(chosen, [column]), others, radius)
            needed = whole - (1 - fitted.NEAR_EQUAL) * max(whole - without, 0)
            ranked = _ranked(scores)[:_MOST_STAND_INS] if whole > without + TIE else []
            found.append([others[place] for place in ranked if scores[place] >= needed])
        return found

    def _grown(self, trail: Trail) -> Trail:
        """Add the best column again and again, until a few in a row have not paid."""
        most = len(self._kept) + min(len(self._free), _MOST_CHOSEN)
        while len(trail) < min(most, len(self._worthwhile(trail)) + fitted.PATIENCE):
            trail = self._with_best(trail, self._pool)
        return self._worthwhile(trail)

    def _with_best(self, trail: Trail, pool: list[int], count: int = 1) -> Trail:
        candidates = sorted(_without(pool, trail.columns))
        radius = fitted.WIDER * (trail.radii[-1] if trail else fitted.FIRST_RADIUS)
        scores = self._scorer.adding(trail.columns, candidates, radius)
        added = [candidates[place] for place in _ranked(scores)[:count]]
        near = trail.radii[-1] if len(trail) > 2 else None  # after that the radius moves slowly
        return trail + self._scorer.trail(trail.columns, added, near)

    def _by_elimination(self, columns: list[int], radius: float, most: int = _MOST_CHOSEN) -> Trail:
        """Drop the least missed columns until none is left. The `most` last to go come first."""
        kept, left = self._kept.columns, sorted(columns)
        dropped: list[int] = []
        while len(left) > 1:
            if len(left) > 2 * _FEW:
                scores = self._scorer.roughly(kept + left, left, Move.DROP, fitted.WIDER * radius)
            else:
                scores = self._scorer.dropping(kept + left, left, fitted.WIDER * radius)
            order = [left[place] for place in _ranked(-scores)]
            staying = len(left) - (len(left) // 3 if len(left) > _FEW else 1)
            left, dropped = sorted(order[:staying]), order[staying:] + dropped
        return self._kept + self._scorer.trail(kept, (left + dropped)[:most])

    def _worthwhile(self, trail: Trail) -> Trail:
        """The best beginning of a trail: the kept columns, or one column, at least."""
        least = max(len(self._kept), 1)
        return trail.head(least + best(self._merits(trail)[least - 1 :])) if trail else trail

    def _added(self, trail: Trail) -> list[int]:
        return trail.columns[len(self._kept) :]

    @staticmethod
    def _merits(trail: Trail) -> Floats:
        lacking = 1 + fitted.OUT_OF_REACH - np.array(trail.scores)
        merits: Floats = -np.log(lacking) - fitted.PRICE * np.arange(len(trail))
        return merits


def _ranked(scores: Floats) -> list[int]:
    """Places from the highest score down. Of scores that only rounding parts, the first leads."""
    order = np.argsort(-scores, kind="stable")
    levels = np.cumsum(np.diff(scores[order], prepend=scores.max()) < -TIE / 10)
    ranked: list[int] = order[np.lexsort((order, levels))].tolist()
    return ranked


def _top(columns: list[int], scores: Floats, count: int) -> list[int]:
    return sorted(columns[place] for place in _ranked(scores)[:count])


def _without(columns: list[int], unwanted: list[int]) -> list[int]:
    gone = set(unwanted)
    return [column for column in columns if column not in gone]
