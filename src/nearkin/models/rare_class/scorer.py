"""A row's score: the forest's vote, raised by any cold-start prior."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.models.forest import rows_at_once
from nearkin.models.rare_class.inputs import Terms
from nearkin.models.rare_class.text_features import TextFeatures
from nearkin.models.rare_class.trees import Trees
from nearkin.neighbors import workers
from nearkin.neighbors.metric import category_indices

MEMBER_SCORE = 0.5  # A member scores over this.


class Scorer(NamedTuple):
    """Both forests test a row's columns, and after those the features of each of its `texts`."""

    texts: Mapping[int, TextFeatures]
    trees: Trees
    prior: Trees | None = None

    def on(self, terms: Terms) -> "TableScorer":
        """Prepare for a table whose texts have these terms."""
        others = {p: text.are_other_messages(terms[p]) for p, text in self.texts.items()}
        return TableScorer(self, features_by_text(self.texts, terms), others)


class TableScorer(NamedTuple):
    """A scorer, and by text column what it makes of each of one table's distinct texts."""

    scorer: Scorer
    text_features: Mapping[int, Any]
    are_other_messages: Mapping[int, Mask]

    def scores(self, values: Floats, rows: Rows | None = None, trees: int | None = None) -> Floats:
        """Score `rows`, or all rows, from 0 to 1, with all the trees or just the first `trees`."""

        def score(part: slice) -> Floats:
            block = values[part] if rows is None else values.take(rows[part], axis=0)
            cells, prior = with_text_features(block, self.text_features), self.scorer.prior
            scores = with_prior(self.scorer.trees.votes(cells, trees), prior and prior.votes(cells))
            for place, flags in self.are_other_messages.items():
                scores[flags[category_indices(block[:, place])]] *= MEMBER_SCORE
            return scores

        count, size = len(values if rows is None else rows), rows_at_once(values.shape[1])
        return np.concatenate([np.empty(0), *workers.map_blocks(score, count, size, "Scoring")])


def features_by_text(texts: Mapping[int, TextFeatures], terms: Terms) -> dict[int, Any]:
    return {place: text.transform(terms[place]) for place, text in texts.items()}


def with_text_features(values: Floats, by_text: Mapping[int, Any]) -> Floats:
    found = [features[category_indices(values[:, place])] for place, features in by_text.items()]
    return np.hstack([values, *found]) if found else values


def with_prior(votes: Floats, prior: Floats | None) -> Floats:
    return votes if prior is None else votes + (1 - votes) * prior
