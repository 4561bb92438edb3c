"""A row's score: the forest's vote, raised by any cold-start prior."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.models.forest import rows_at_once
from nearkin.models.rare_class.text_features import Terms, TextFeatures
from nearkin.models.rare_class.trees import Trees
from nearkin.neighbors import workers
from nearkin.neighbors.metric import category_indices

MEMBER_SCORE = 0.5  # A member scores over this.


class Scorer:
    """Scores the rows of one table. It works out the features of each distinct text only once."""

    def __init__(self, texts: Mapping[int, TextFeatures], terms: Terms) -> None:
        self._texts, self._terms = texts, terms
        self._features = {place: text.transform(terms[place]) for place, text in texts.items()}
        self._are_other = {p: text.are_other_messages(terms[p]) for p, text in texts.items()}

    def cells(self, values: Floats) -> Floats:
        """Return what trees test: the rows' columns, and then the features of their texts."""
        found = [each[category_indices(values[:, place])] for place, each in self._features.items()]
        return np.hstack([values, *found]) if found else values

    def scores(self, forests: Sequence[Trees], values: Floats, rows: Rows | None = None) -> Floats:
        """Score `rows`, or all rows, from 0 to 1. A second forest is the prior's."""

        def score(part: slice) -> Floats:
            block = values[part] if rows is None else values.take(rows[part], axis=0)
            cells = self.cells(block)
            scores = reduce(with_prior, (trees.votes(cells) for trees in forests))
            for place, flags in self._are_other.items():
                scores[flags[category_indices(block[:, place])]] *= MEMBER_SCORE
            return scores

        count, size = len(values if rows is None else rows), rows_at_once(values.shape[1])
        return np.concatenate([np.empty(0), *workers.map_blocks(score, count, size, "Scoring")])

    def monitored(self, values: Floats, place: int) -> Floats:
        """Return a column as its histogram counts it. Of a text, that is whether it is familiar."""
        if place not in self._texts:
            return values[:, place]
        flags = self._texts[place].are_familiar(self._terms[place])
        return np.append(np.nan, flags[1:])[category_indices(values[:, place])]


def with_prior(votes: Floats, prior: Floats) -> Floats:
    return votes + (1 - votes) * prior
