"""Label noise, as the out-of-bag votes of extremely randomised trees show it."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.models.class_forest import class_forest
from nearkin.rough import constants as fitted


class OutOfBagVotes(NamedTuple):
    """For each row, the votes of the trees that were not trained on it.

    Attributes
    ----------
    against : ndarray of float
        other / (other + own), from the votes for the likeliest other class and for the row's own.
    confidence : ndarray of float
        The share of the votes that the likeliest class gets.
    is_ruled_out : ndarray of bool
        Whether the label is all but impossible, even if classes were equally common.
    is_testable : ndarray of bool
        False for a class's only row, since no tree can vote for its label. It is true even then if
        the trees are confident of another class, as they are for a misspelled label.
    """

    against: Floats
    confidence: Floats
    is_ruled_out: Mask
    is_testable: Mask

    @classmethod
    def of(cls, matrix: Floats, rows: Rows, codes: Codes, seed: int) -> "OutOfBagVotes":
        """The votes on `rows` of the matrix, whose classes are `codes`."""
        codes, width = np.unique(codes, return_inverse=True)[1].astype(np.int32), matrix.shape[1]
        if not codes.any() or not width:
            return cls(np.zeros(len(rows)), np.ones(len(rows)), *np.zeros((2, len(rows)), bool))
        votes = class_forest(matrix, rows, codes, seed).votes(matrix, rows, codes)
        own, other = votes[:, 0], votes[:, 1:].T  # the other class's: plain, and class-balanced
        against, balanced = other / np.maximum(other + own, 1e-300)
        confidence = np.maximum(own, other[0])
        is_testable = (np.bincount(codes)[codes] > 1) | (confidence >= fitted.CONFIDENT_VOTE)
        return cls(against, confidence, balanced >= fitted.RULED_OUT_VOTE, is_testable)

    def wrong_labels(self, codes: Codes) -> float | None:
        """Estimate the number of wrong labels. It is None if the forest does not beat guessing.

        Classes overlap only at their edges, whereas wrong labels fall anywhere. So the out-of-bag
        error among the most confident predictions estimates the noise rate of the whole table.
        """
        against, confidence = self.against[self.is_testable], self.confidence[self.is_testable]
        if not _beats_guessing(against, codes[self.is_testable]):
            return None
        is_error = against > 0.5
        least = min(fitted.CONFIDENT_VOTE, np.quantile(confidence, 1 - fitted.CONFIDENT_SHARE))
        rate = float(is_error[confidence >= least].mean())
        # Where labels are merely hard to predict, the error goes on falling as confidence rises.
        top = is_error[confidence >= np.quantile(confidence, 1 - fitted.MOST_CONFIDENT_SHARE)]
        cap = top.mean() + fitted.CAP_ERRORS * math.sqrt(rate * (1 - rate) / len(top))
        return min(rate, float(cap)) * len(confidence)


def _beats_guessing(against: Floats, codes: Codes) -> bool:
    """A z-test of the sum of the classes' recalls, which is 1 for any way of guessing."""
    _, classes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, against < 0.5) / sizes
    error = math.sqrt(np.sum(recalls * (1 - recalls) / sizes))
    return bool(recalls.sum() - 1 > fitted.ERRORS_OVER_GUESSING * error)
