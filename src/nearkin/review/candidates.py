"""The rows of a review's table, ready to be scored."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats
from nearkin.models.rare_class.inputs import Terms, terms_of, with_punctuation
from nearkin.models.rare_class.scorer import Scorer
from nearkin.neighbors.duplicates import Duplicates
from nearkin.review.file_format import Entry
from nearkin.schema.columns import Column
from nearkin.schema.encoders import Texts
from nearkin.schema.features import Features


class Candidates(NamedTuple):
    """A table as the model reads it.

    Attributes
    ----------
    by_keys
        The rows that are the same as typed, which share an answer.
    by_values
        The rows with the same values, log templates and marks, which the trees cannot tell apart.
    """

    values: Floats
    columns: tuple[Column, ...]
    terms: Terms
    by_keys: Duplicates
    by_values: Duplicates

    @classmethod
    def of(cls, features: Features, texts: Texts, keys: Floats) -> Self:
        features = with_punctuation(features, texts)
        by_values = Duplicates(features.values)
        by_keys = Duplicates(keys) if texts else by_values
        return cls(
            features.values, features.columns, terms_of(features.columns), by_keys, by_values
        )

    def scores(self, scorer: Scorer, steps: Iterable[Entry]) -> Floats:
        """Return each row's answer, or else its copies' share of yeses, or else its score."""
        groups, firsts = self.by_values, self.by_keys.firsts
        scores = scorer.on(self.terms).scores(self.values, groups.distinct)[groups.inverse]
        said = {step.row: step.answer == "yes" for step in steps if step.record}
        rows, is_yes = list(said), list(said.values())
        yeses, answers = (np.bincount(firsts[rows], w, len(firsts))[firsts] for w in (is_yes, None))
        np.divide(yeses, answers, out=scores, where=answers > 0)
        scores[rows] = is_yes
        return scores
