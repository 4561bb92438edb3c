"""What the trees see of a text: how like the confirmed texts it is, and a few of its terms.

A text is read as its log template and the punctuation that it holds. Terms outside the vocabulary
count for nothing, so a new name is no evidence against a line.
"""

from collections.abc import Mapping, Sequence
from string import punctuation
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from nearkin.arrays import Floats, Mask, Rows, slices
from nearkin.neighbors.metric import category_indices
from nearkin.sampling import farthest_first
from nearkin.schema.columns import Column, text_places
from nearkin.schema.encoders import Strings, Texts
from nearkin.schema.features import Features
from nearkin.schema.text.templates import is_telling
from nearkin.schema.text.tfidf import WORDS, TermMatrix, hashed_terms, idf_weights, word_number

Terms = Mapping[int, TermMatrix]  # each text column's `terms_of`, by its place

_MARK_TERMS = np.array([word_number(f"<{mark}>") for mark in punctuation], np.int32)
_BIT_OF_BYTE = np.array([(1 << punctuation.find(chr(n)) + 1) >> 1 for n in range(256)], np.uint32)
_TEXTS_AT_ONCE = 8192
_PROTOTYPES, _INDICATORS = 8, 8  # the latter of words, and as many of marks
_HALF_TRUSTED_USES = 5
_FEWEST_TO_FIX, _COMMON_SHARE = 3, 0.25
_TERMS_OF_A_WORD, _CHANGEABLE_SHARE = 3, 0.25  # A word is a term, and a part of two pairs.


def with_punctuation(features: Features, texts: Texts) -> Features:
    """Split each log template by its texts' marks, which tell `|id;` from `id`.

    A text column's categories become a template, a tab, and a bit mask of the marks.
    """
    values, columns = features.values.copy() if texts else features.values, list(features.columns)
    for place, strings in texts.items():
        keys = category_indices(values[:, place]) << 32 | _marks_in(strings)
        keys, codes = np.unique(np.append(0, keys), return_inverse=True)
        templates = columns[place].categories
        categories = (f"{templates[(key >> 32) - 1]}\t{key % 2**32}" for key in keys[1:].tolist())
        columns[place] = columns[place]._replace(categories=tuple(categories))
        values[:, place] = np.where(codes[1:], codes[1:] - 1, np.nan)
    return Features(values, tuple(columns))


def _marks_in(strings: Strings) -> Rows:
    marks = np.zeros(len(strings), np.int64)
    for part in slices(len(strings), _TEXTS_AT_ONCE):
        block = "\0" + "\0".join([(text or "").replace("\0", " ") for text in strings[part]])
        codes = np.frombuffer(block.encode(errors="surrogatepass"), np.uint8)
        marks[part] = np.bitwise_or.reduceat(_BIT_OF_BYTE.take(codes), np.flatnonzero(codes == 0))
    return marks


def terms_of(columns: Sequence[Column]) -> Terms:
    """For each text column, the hashed words, pairs of words and marks of its categories."""

    def terms(column: Column) -> TermMatrix:
        pairs = [category.split("\t") for category in column.categories]
        words = hashed_terms([template for template, _ in pairs])
        masks = np.array([0, *(int(mask) for _, mask in pairs)], "<u4").view(np.uint8)
        rows, bits = np.nonzero(np.unpackbits(masks, bitorder="little").reshape(-1, 32))
        places = rows.astype(np.int32), _MARK_TERMS[bits]
        return words + csr_array((np.ones(len(rows), bool), places), words.shape)

    return {place: terms(columns[place]) for place in text_places(columns)}


def stacked(parts: Sequence[Features]) -> tuple[list[Floats], tuple[Column, ...]]:
    """Return each part's values under common columns, which have the texts of all."""
    blocks, columns = [part.values.copy() for part in parts], list(parts[0].columns)
    for place in text_places(columns):
        known: dict[str, int] = {}
        for part, block in zip(parts, blocks, strict=True):
            codes = [known.setdefault(text, len(known)) for text in part.columns[place].categories]
            block[:, place] = np.array([np.nan, *codes])[category_indices(block[:, place])]
        columns[place] = columns[place]._replace(categories=tuple(known))
    return blocks, tuple(columns)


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

        order = np.argsort(other_shares - shares, kind="stable")
        is_mark = np.isin(vocabulary, _MARK_TERMS)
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
        known = terms[:, self.vocabulary]
        cosines = _unit(known * self.weights) @ self.prototypes.T
        parts = cosines, known @ self.prototypes.power(2).T, known[:, self.indicators]
        return np.hstack([part.astype(np.float32).toarray() for part in parts])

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
        is_word = (terms.indices < WORDS) & ~np.isin(terms.indices, _MARK_TERMS)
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


def _unit(vectors: TermMatrix) -> TermMatrix:
    vectors = csr_array(vectors)
    return csr_array(vectors / (np.sqrt(vectors.power(2).sum(axis=1)) + 1e-12)[:, None])
