"""Texts as TF-IDF vectors, which are compared by their cosine.

A term is a word or a pair of words. Terms are hashed (the hashing trick), so the vectors of any
two tables can be compared.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, vstack

from nearkin.arrays import Floats, Rows

TermMatrix: TypeAlias = Any  # a SciPy CSR array of texts × terms

WORDS = 2**19  # pairs come after the words, and take as many places
_TEMPLATES_AT_ONCE = 16_384
_PAIR_WEIGHT = 0.5
_MISSING, _NO_WORD = "(gap)", "(blank)"  # no text has these words


def hashed_terms(templates: Sequence[str]) -> TermMatrix:
    """A row for a missing value and then one per template, with 1 for each of its terms."""
    texts, number = [_MISSING, *(p or _NO_WORD for p in templates)], lru_cache(WORDS)(word_number)

    def block(start: int) -> TermMatrix:
        some = texts[start : start + _TEMPLATES_AT_ONCE]
        words = np.array(list(map(number, " ".join(some).split(" "))))
        rows = np.repeat(np.arange(len(some)), [text.count(" ") + 1 for text in some])
        follows = rows[1:] == rows[:-1]
        pairs = WORDS + (words[:-1] * 40_503 + words[1:])[follows] % WORDS
        at = np.append(rows, rows[1:][follows]), np.append(words, pairs)
        places = tuple(each.astype(np.int32) for each in at)
        return csr_array((np.ones(len(at[0]), bool), places), (len(some), 2 * WORDS))

    return vstack([block(start) for start in range(0, len(texts), _TEMPLATES_AT_ONCE)], "csr")


def word_number(word: str) -> int:
    return crc32(word.encode()) % WORDS


def word_uses(vectors: TermMatrix) -> Rows:
    """For each hashed word, the number of vectors that have it."""
    return np.bincount(vectors.indices[vectors.indices < WORDS], minlength=WORDS)


def idf_weights(terms: TermMatrix, counts: Rows, half_trusted: float = 0.0) -> Floats:
    """From how many rows have each term vector, the weight of each term: less for a common one.

    A word that hardly recurs is mostly a name. One in `half_trusted` rows counts for half.
    """
    uses = counts.astype(np.float32) @ terms + 1
    weights: Floats = (1 + np.log((counts.sum() + 1) / uses)) * uses / (uses + half_trusted)
    weights[WORDS:] *= _PAIR_WEIGHT
    return weights


def weighted(terms: TermMatrix, weights: Floats) -> TermMatrix:
    """Term vectors of length 1."""
    data = weights[terms.indices]
    lengths = np.sqrt(np.add.reduceat(data * data, terms.indptr[:-1]))
    data /= np.repeat(lengths, np.diff(terms.indptr))
    return csr_array((data, terms.indices, terms.indptr), terms.shape)
