"""What the trees see of a text: its likeness to the confirmed texts, and its telling words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from nearkin.data.bags import Bags, cosines, word_number
from nearkin.data.columns import Column
from nearkin.data.metric import Floats, level_places
from nearkin.data.words import telling_words
from nearkin.review import constants as fitted


class Clues(NamedTuple):
    """`probes` are the mean confirmed text, a few confirmed ones far apart, and then `words`."""

    probes: Bags
    words: int

    @classmethod
    def of(cls, column: Column, bags: Bags, confirmed: Floats, others: Floats) -> "Clues":
        """From a text column's values in confirmed and in other rows."""
        own = bags[np.unique(level_places(confirmed))]
        mean = csr_array(np.full((1, own.shape[0]), 1 / own.shape[0], own.dtype)) @ own
        apart, likeness = [int(cosines(mean, own).argmax())], np.zeros(own.shape[0])
        while len(apart) < min(fitted.ANCHOR_TEXTS, own.shape[0]):
            likeness = np.maximum(likeness, cosines(own[apart[-1:]], own)[0])
            apart.append(int(likeness.argmin()))
        words = telling_words(column.patterns(confirmed), column.patterns(others))
        numbers = [word_number(word) for word in words[: fitted.TELLING_WORDS]]
        ones, starts = np.ones(len(numbers), own.dtype), np.arange(len(numbers) + 1)
        flags = csr_array((ones, np.array(numbers, np.int32), starts), (len(numbers), own.shape[1]))
        return cls(vstack([mean, own[apart], flags], "csr"), len(numbers))

    def in_bags(self, bags: Bags) -> Floats:
        """Bags × clues."""
        clues = cosines(self.probes, bags).T
        flags = slice(clues.shape[1] - self.words, None)
        clues[:, flags] = clues[:, flags] > 0
        return clues


def with_clues(values: Floats, clues: Mapping[int, Floats]) -> Floats:
    """`values` without their text columns, and then those columns' clues, which are by bag."""
    if not clues:
        return values
    found = [by_bag[level_places(values[:, place])] for place, by_bag in clues.items()]
    return np.hstack([np.delete(values, list(clues), axis=1), *found])
