"""The empirical null distribution of the sweep-cut objective: what a table's random rows get.

Ordinary rows may form groups too, for instance one for each combination of categories.
"""

from functools import cached_property

import numpy as np

from nearkin.arrays import Floats
from nearkin.neighbors import workers
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.neighbours import LocalNeighbours, Query
from nearkin.rare.lookup.profile import Profile, profiled_sample
from nearkin.rare.pagerank.local_search import best_search, objective_of
from nearkin.schema.dataset import Dataset


class NullDistribution:
    """Searches from random rows of a sample, made once and only if a verdict turns on them."""

    def __init__(self, data: Dataset, profile: Profile, seed: int) -> None:
        self.data, self._profile, self._seed = data, profile, seed
        self._objectives: dict[int, float] = {}  # by the row searched from

    def is_exceeded_by(self, isolation: float) -> bool:
        """Whether `isolation` is high, and its objective beyond the critical one."""
        return isolation >= fitted.CLEARLY_APART and self.excess(objective_of(isolation), 0) > 0

    def excess(self, objective: float, enough: float) -> float:
        """Return objective − (the null's quantile at NULL_QUANTILE + NULL_EXCESS).

        The test is sequential. The highest of the first searches stands in for the quantile if the
        result is still over `enough`.
        """
        objective -= fitted.NULL_EXCESS
        if (least := objective - self._draw(fitted.FIRST_NULL_SEARCHES).max()) > enough:
            return float(least)
        usual = np.quantile(self._draw(fitted.NULL_SEARCHES), fitted.NULL_QUANTILE)
        return objective - float(usual)

    @cached_property
    def _sample(self) -> LocalNeighbours:
        values = profiled_sample(self.data, self._seed)
        return LocalNeighbours(values, self._profile.of_sample(values))

    def _draw(self, count: int) -> Floats:
        """Return the objectives of the first `count` searches."""
        table, rng = self._sample, np.random.default_rng(self._seed)
        drawn = table.firsts(rng.integers(len(table.unscaled), size=count)).tolist()
        rows = sorted(set(drawn).difference(self._objectives))

        def search(start: int, stop: int) -> None:
            for row in rows[start:stop]:
                query = Query(np.array([row]), table.unscaled[:0], np.empty(0, np.int64))
                found = best_search(table, table.profile, query, fitted.NULL_SUBGRAPH_SIZES)
                self._objectives[row] = objective_of(found.isolation)

        workers.run(search, len(rows), "Comparing with other rows", at_once=True)
        return np.array([self._objectives[row] for row in drawn])
