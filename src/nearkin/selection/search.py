"""Forward selection and backward elimination of columns, by their score less a penalty on size."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearkin.arrays import Floats
from nearkin.selection import constants as fitted
from nearkin.selection.score import TIE, Path, Scorer, best, columns_of

_FEW = 16  # Past this many columns, a step adds or drops several.
_POOL = 64  # Of a wider table, this many by either kind of screening enter the search.
_MOST_CHOSEN = 64
_MOST_STAND_INS = 5


class Search:
    """Every path that it returns begins with the `keep` columns, and has none of the `excluded`."""

    def __init__(self, scorer: Scorer, keep: list[int], excluded: Sequence[int] = ()) -> None:
        self.scorer, self.excluded, self._kept = scorer, excluded, scorer.path([], keep)
        self._copies = scorer.correlation.copies
        self._allowed = _without(scorer.varying, [*keep, *excluded])
        self._candidates = _without(self._allowed, self._copies(keep))
        self._joint_pool, self._pool = self._screened(keep)
        self._merge_copies()

    def choose(self) -> Path:
        """The columns that are worth their penalty, best first."""
        if not self._candidates:
            return self._kept
        found = self._best_of_two_starts()
        added = columns_of(found[len(self._kept) :])
        # The same columns are put in order in both directions, and the better order is taken.
        backward = self._best_prefix(self._backward_elimination(added, found[-1].radius))
        forward = self._kept
        while len(forward) < len(backward):
            forward = self._with_best(forward, columns_of(backward))
        orders = [self._best_prefix(forward), backward]
        size = min(map(len, orders))
        return orders[best(np.mean([[step.score for step in o[:size]] for o in orders], axis=1))]

    def resized(self, path: Path, size: int) -> Path:
        """The first `size` columns, going on past the stopping point if need be."""
        while len(path) < size:
            chosen = columns_of(path)
            if not (remaining := _without(self._candidates, chosen + self._copies(chosen))):
                break
            path = self._with_best(path, remaining, max(1, len(path) // _FEW * 2))
        return path[:size]

    def stand_ins(self, path: Path) -> list[list[int]]:
        """For each column, its copies, and correlated columns that recover most of its gain."""
        if not path:
            return []
        scorer, chosen, radius = self.scorer, columns_of(path), path[-1].radius
        [whole], found = scorer.adding(chosen[:-1], chosen[-1:], radius), []
        reduced = scorer.trials(chosen, chosen, radius, drops=True)
        for column, without in zip(chosen, reduced, strict=True):
            # Near the top score any column would recover the little that is lost.
            is_correlated = scorer.correlation.to(column) >= fitted.STAND_IN_CORRELATION
            stand_ins = [a for a in self._copies([column]) if a in self._allowed]
            others = [a for a in _without(self._pool, chosen + stand_ins) if is_correlated[a]]
            if others and whole > without + TIE:
                scores = scorer.adding(_without(chosen, [column]), others, radius)
                needed = whole - (1 - fitted.STAND_IN_RECOVERY) * (whole - without)
                stand_ins += _ranked(others, scores)[: np.count_nonzero(scores >= needed)]
            found.append(stand_ins[:_MOST_STAND_INS])
        return found

    def with_copies(self, columns: list[int]) -> list[int]:
        """Those of these columns and their copies that may be chosen."""
        return sorted({*columns, *self._copies(columns)}.intersection(self._allowed))

    def _screened(self, keep: list[int]) -> tuple[list[int], list[int]]:
        """Two pools: the candidates that are best jointly, and those with the best singly added.

        The first is what remains of halving the candidates, dropping the least missed each time.
        """
        jointly = singly = self._candidates
        trials = partial(self.scorer.trials, radius=fitted.FIRST_RADIUS, quick=True)
        while len(jointly) > _POOL:
            scores = trials(keep + jointly, jointly, drops=True)
            jointly = sorted(_ranked(jointly, -scores)[: max(_POOL, len(jointly) // 2)])
        if len(singly) > _POOL:
            singly = _ranked(singly, trials(keep, singly, drops=False))[:_POOL]
        return jointly.copy(), sorted({*jointly, *singly})

    def _merge_copies(self) -> None:
        """In both pools, replace a column and its copies by the leftmost of them."""
        for column in self._pool.copy():
            if column in self._pool and (copies := self._copies([column])):
                alike = {column, *copies}
                leftmost = min(alike.intersection(self._candidates))
                for pool in self._pool, self._joint_pool:
                    pool[:] = sorted({leftmost if a in alike else a for a in pool})

    def _best_of_two_starts(self) -> Path:
        """Forward selection from no column, and from the last survivors of backward elimination.

        The second start finds columns that matter only together, as in an XOR.
        """
        first = self._forward_selection(self._kept)
        survivors = self._backward_elimination(
            self._joint_pool, fitted.FIRST_RADIUS, fitted.SECOND_START_COLUMNS
        )
        start = self._best_prefix(survivors)
        if _objectives(start)[-1] > _objectives(first[: len(start)])[-1]:
            second = self._forward_selection(start)
            if _objectives(second)[-1] > _objectives(first)[-1] + fitted.SECOND_START_MARGIN:
                return second
        return first

    def _forward_selection(self, path: Path) -> Path:
        """Add the best column again and again, until `PATIENCE` steps have not improved on it."""
        most = len(self._kept) + min(len(self._pool), _MOST_CHOSEN)
        while len(path) < min(most, len(self._best_prefix(path)) + fitted.PATIENCE):
            path = self._with_best(path, self._pool)
        return self._best_prefix(path)

    def _with_best(self, path: Path, pool: list[int], count: int = 1) -> Path:
        chosen, radius = columns_of(path), path[-1].radius if path else fitted.FIRST_RADIUS
        candidates = sorted(_without(pool, chosen))
        added = _ranked(candidates, self.scorer.adding(chosen, candidates, radius))[:count]
        added = [a for n, a in enumerate(added) if a not in self._copies(added[:n])]
        near = radius if len(path) > 2 else None  # After two columns the best radius moves slowly.
        return path + self.scorer.path(chosen, added, near)

    def _backward_elimination(
        self, columns: list[int], radius: float, most: int = _MOST_CHOSEN
    ) -> Path:
        """Drop the least useful columns in turn. The path has the `most` last to go, last first."""
        kept, remaining = columns_of(self._kept), sorted(columns)
        dropped: list[int] = []
        while (size := len(remaining)) > 1:
            base, quick = kept + remaining, size > 2 * _FEW
            scores = self.scorer.trials(base, remaining, radius, drops=True, quick=quick)
            order = _ranked(remaining, -scores)
            staying = size - (size // 3 if size > _FEW else 1)
            remaining, dropped = sorted(order[:staying]), order[staying:] + dropped
        return self._kept + self.scorer.path(kept, (remaining + dropped)[:most])

    def _best_prefix(self, path: Path) -> Path:
        """The prefix with the highest objective. It has the kept columns, and at least one."""
        least = max(len(self._kept), 1)
        return path[: least + best(_objectives(path)[least - 1 :])] if path else path


def _objectives(path: Path) -> Floats:
    """What the search maximises, for each prefix of a path."""
    losses = 1 + fitted.SCORE_OFFSET - np.array([step.score for step in path])
    objectives: Floats = -np.log(losses) - fitted.COLUMN_PENALTY * np.arange(len(path))
    return objectives


def _ranked(columns: list[int], scores: Floats) -> list[int]:
    """From the highest score down. Columns whose scores differ only by rounding stay in order."""
    order = np.argsort(-scores, kind="stable")
    ranks = np.cumsum(np.diff(scores[order], prepend=scores.max()) < -TIE / 10)
    return [columns[place] for place in order[np.lexsort((order, ranks))]]


def _without(columns: list[int], unwanted: list[int]) -> list[int]:
    gone = set(unwanted)
    return [column for column in columns if column not in gone]
