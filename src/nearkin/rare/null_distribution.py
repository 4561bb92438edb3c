"""The empirical null distribution of the sweep-cut objective: what a table's random rows get.

Ordinary rows may form groups too, for instance one for each combination of categories.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearkin.neighbors import workers
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.in_memory import LocalNeighbours
from nearkin.rare.lookup.profile import Profile, profiled_rows
from nearkin.rare.lookup.protocol import Query
from nearkin.rare.pagerank.local_search import best_search
from nearkin.rare.pagerank.sweep_cut import objective_of
from nearkin.schema.dataset import Dataset


@dataclass(frozen=True, eq=False)
class NullDistribution:
    """Searches from random rows of a sample, made once and only if a verdict turns on them."""

    data: Dataset
    profile: Profile
    seed: int

    def is_exceeded_by(self, isolation: float) -> bool:
        """Whether `isolation` is high, and its objective beyond the critical one."""
        is_high = isolation >= fitted.CLEARLY_APART
        return is_high and objective_of(isolation) > self.critical_objective

    @cached_property
    def critical_objective(self) -> float:
        """The null's quantile at NULL_QUANTILE, plus NULL_EXCESS."""
        values = self.data.take(profiled_rows(self.data, self.seed)).values
        table = LocalNeighbours(values, self.profile.of_sample(values))
        rng = np.random.default_rng(self.seed)
        drawn = table.firsts(rng.integers(len(values), size=fitted.NULL_SEARCHES))
        rows, places = np.unique(drawn, return_inverse=True)

        def objective(row: int) -> float:
            query = Query(np.array([row]), values[:0], rows[:0])
            found = best_search(table, table.profile, query, fitted.NULL_SUBGRAPH_SIZES)
            return objective_of(found.isolation)

        runs = workers.run(
            lambda start, stop: list(map(objective, rows[start:stop])),
            len(rows),
            "Comparing with other rows",
            at_once=True,
        )
        quantile = np.quantile(np.concatenate(runs)[places], fitted.NULL_QUANTILE)
        return float(quantile) + fitted.NULL_EXCESS
