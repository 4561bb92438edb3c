"""Rows as the model reads them. A text is its log template, and the punctuation that it holds."""

from collections.abc import Mapping, Sequence
from string import punctuation

import numpy as np
from scipy.sparse import csr_array

from nearkin.arrays import Floats, Rows, slices
from nearkin.neighbors.metric import category_indices
from nearkin.schema.columns import Column, text_places
from nearkin.schema.encoders import Strings, Texts
from nearkin.schema.features import Features
from nearkin.schema.text.tfidf import TermMatrix, hashed_terms, word_number

Terms = Mapping[int, TermMatrix]  # each text column's `terms_of`, by its place

MARK_TERMS = np.array([word_number(f"<{mark}>") for mark in punctuation], np.int32)
_BIT_OF_BYTE = np.array([(1 << punctuation.find(chr(n)) + 1) >> 1 for n in range(256)], np.uint32)
_TEXTS_AT_ONCE = 8192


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
        places = rows.astype(np.int32), MARK_TERMS[bits]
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
