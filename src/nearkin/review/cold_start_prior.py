"""The cold-start prior: what `find` says of each row, while a review has few answers."""

from collections.abc import Sequence

import numpy as np

from nearkin.arrays import Floats
from nearkin.rare.lookup.protocol import Neighbours, Query
from nearkin.rare.membership.ranking import by_probability
from nearkin.rare.pagerank.local_search import best_search
from nearkin.review import constants as fitted
from nearkin.review.file_format import Entry


class ColdStartPrior:
    """The membership model's probabilities, with the yeses as seeds and the noes as non-members."""

    def __init__(self, table: Neighbours) -> None:
        self._table = table
        self._kept: tuple[object, Floats] | None = None

    def chances(self, seeds: Sequence[Entry], answers: Sequence[Entry]) -> Floats:
        used = max(count for count in fitted.SEARCH_ANSWERS if count <= len(answers))
        known = [(step.row, step.answer == "yes") for step in (*seeds, *answers[:used])]
        if self._kept is None or self._kept[0] != known:
            self._kept = known, self._search(known)
        return self._kept[1]

    def _search(self, known: list[tuple[int, bool]]) -> Floats:
        table, (rows, is_yes) = self._table, map(np.array, zip(*known, strict=True))
        query = Query.of_rows(table, rows[is_yes], rows[~is_yes])
        search = best_search(table, table.profile, query, fitted.SUBGRAPH_SIZES)
        ranked, probabilities, _ = by_probability(search)
        chances = np.zeros(table.profile.rows)
        chances[ranked] = probabilities
        return chances[table.firsts(np.arange(table.profile.rows))]
