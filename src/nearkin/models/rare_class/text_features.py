"""What the trees see of a text: how like the confirmed texts it is, and a few of its terms.

Terms outside the vocabulary count for nothing, so a new name is no evidence against a line.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from nearkin.arrays import Floats, Mask, Rows
from nearkin.models.rare_class.inputs import MARK_TERMS
from nearkin.neighbors.metric import category_indices
from nearkin.sampling import farthest_first
from nearkin.schema.text.templates import is_telling
from nearkin.schema.text.tfidf import WORDS, TermMatrix, idf_weights

_PROTOTYPES, _INDICATORS = 8, 8  # the latter of words, and as many of marks
_HALF_TRUSTED_USES = 5
_FEWEST_TO_FIX, _COMMON_SHARE = 3, 0.25
_TERMS_OF_A_WORD, _CHANGEABLE_SHARE = 3, 0.25  # A word is a term, and a part of two pairs.


class TextFeatures(NamedTuple):
    """The features of one text column.

    Attributes
    ----------
    vocabulary, weights
        The hashed terms that are in a confirmed text or recur in the others, and their IDF.
    prototypes
        The TF-IDF vectors of the mean confirmed text, and of a few that lie far apart.
    indicators
        The places in the vocabulary of the words and marks that tell the confirmed texts best.
    fixed
        The places of the words and pairs that all confirmed texts have, and few others.
    """

    vocabulary: Rows
    weights: Floats
    prototypes: TermMatrix
    indicators: Rows
    fixed: Rows

    @classmethod
    def of(cls, terms: TermMatrix, confirmed: Floats, others: Floats) -> Self:
        """From a text column's values in confirmed and in other rows."""
        inside, outside = (
            np.bincount(category_indices(cells), minlength=terms.shape[0])
            for cells in (confirmed, others)
        )
        used = np.unique(terms.indices)
        own, other = np.array([inside, outside], float) @ terms[:, used]
        is_kept = (own > 0) | (other > 1)
        vocabulary, own, other = used[is_kept], own[is_kept], other[is_kept]
        shares, other_shares = own / len(confirmed), other / max(len(others), 1)
        # A term that hardly recurs is mostly a name, unless many of the confirmed texts have it.
        trust = np.maximum(shares, 1 - _HALF_TRUSTED_USES / (own + other + _HALF_TRUSTED_USES))
        weights = (idf_weights(terms, outside)[vocabulary] * trust).round(4)

        vectors = _unit(terms[np.flatnonzero(inside)][:, vocabulary] * weights)
        mean = vectors.mean(axis=0)
        # The distance is minus the cosine, and the first pick is the text most like the mean.
        apart = farthest_first(
            lambda i: -(vectors @ vectors[[i]].toarray()[0]), vectors @ mean, _PROTOTYPES
        )
        prototypes = vstack([csr_array(mean[None]), vectors[apart]], "csr")
        prototypes.sort_indices()

        order, is_mark = np.argsort(other_shares - shares, kind="stable"), _are_marks(vocabulary)
        tells = is_telling(shares, other_shares) & (vocabulary < WORDS)
        best = [order[(tells & kind)[order]][:_INDICATORS] for kind in (~is_mark, is_mark)]
        is_fixed = (shares == 1) & (other_shares < _COMMON_SHARE) & ~is_mark
        fixed = np.flatnonzero(is_fixed & (own >= _FEWEST_TO_FIX))
        return cls(vocabulary, weights, prototypes, np.concatenate(best), fixed)

    @property
    def width(self) -> int:
        return int(2 * self.prototypes.shape[0] + len(self.indicators))

    def transform(self, terms: TermMatrix) -> Any:
        """Return texts × `width`: the cosine with each prototype, the share of each prototype's
        weight that the text contains, and the indicators.
        """
        known, prototypes = terms[:, self.vocabulary], self.prototypes
        parts = _unit(known * self.weights) @ prototypes.T, known @ prototypes.power(2).T
        features = [
            part.astype(np.float32).toarray() for part in (*parts, known[:, self.indicators])
        ]
        return np.hstack(features)

    def are_other_messages(self, terms: TermMatrix) -> Mask:
        """Flag the texts that lack more of the `fixed` terms than another name would explain."""
        return self._lacking(terms) > max(_TERMS_OF_A_WORD, _CHANGEABLE_SHARE * len(self.fixed))

    def are_same_message(self, terms: TermMatrix) -> Mask:
        """Flag the texts that have all the `fixed` terms, if those are more than a word's."""
        return np.asarray((self._lacking(terms) == 0) & (len(self.fixed) > _TERMS_OF_A_WORD))

    def _lacking(self, terms: TermMatrix) -> Rows:
        return np.asarray(len(self.fixed) - terms[:, self.vocabulary[self.fixed]].sum(axis=1))

    def are_familiar(self, terms: TermMatrix) -> Mask:
        """Flag the texts of whose words at least half are in the vocabulary."""
        is_word = (terms.indices < WORDS) & ~_are_marks(terms.indices)
        signs = is_word * np.where(np.isin(terms.indices, self.vocabulary), 1, -1)
        return np.add.reduceat(signs, terms.indptr[:-1]) >= 0

    def to_dict(self) -> dict[str, Any]:
        rows = self.prototypes.tolil()
        prototypes = [list(map(list, each)) for each in zip(rows.rows, rows.data, strict=True)]
        arrays = {name: array for name, array in self._asdict().items() if name != "prototypes"}
        return {name: array.tolist() for name, array in arrays.items()} | {"prototypes": prototypes}

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        vocabulary = np.arange(2 * WORDS)[record["vocabulary"]]
        places, weights = np.arange(len(vocabulary)), np.array(record["weights"], np.float64)
        prototypes = np.zeros((_PROTOTYPES + 1, len(places)))
        for number, (terms, values) in enumerate(record["prototypes"]):
            prototypes[number, terms] = values
        used, weights = csr_array(prototypes[: len(record["prototypes"])]), weights[places]
        return cls(vocabulary, weights, used, places[record["indicators"]], places[record["fixed"]])


def _are_marks(terms: Rows) -> Mask:
    return np.isin(terms, MARK_TERMS)


def _unit(vectors: TermMatrix) -> TermMatrix:
    vectors = csr_array(vectors)
    return csr_array(vectors / (np.sqrt(vectors.power(2).sum(axis=1)) + 1e-12)[:, None])
