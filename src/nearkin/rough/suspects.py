"""How doubtful each label is by the rest of the table, and how many labels seem to be wrong."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.data.metric import Codes, Floats, Mask, Rows
from nearkin.kernels.class_forest import ClassForest, Shape, rows_at_once
from nearkin.kernels.workers import Workers
from nearkin.rough import constants as fitted

_MOST_LEARNED, _MOST_CLASSES = 10_000, 500


class Doubts(NamedTuple):
    """What a forest that has not seen a row makes of its label.

    Attributes:
        against: The likeliest other class's votes, as a share of those and the own class's.
        sure: The votes for the likeliest class.
        is_blatant: Whether the label is all but ruled out, even if classes were equally common.
    """

    against: Floats
    sure: Floats
    is_blatant: Mask

    @classmethod
    def of(cls, matrix: Floats, rows: Rows, codes: Codes, seed: int, workers: Workers) -> "Doubts":
        """For `rows` of the matrix, whose classes are `codes`."""
        codes = np.unique(codes, return_inverse=True)[1].astype(np.int32)
        width, learned = matrix.shape[1], _learned(codes, seed)
        if not codes.any() or not width or codes.max() >= min(len(learned) / 2, _MOST_CLASSES):
            return cls(np.zeros(len(rows)), np.ones(len(rows)), np.zeros(len(rows), bool))
        most_tried = max(fitted.TRIED_COLUMNS, math.isqrt(width))
        shape = Shape(
            trees=fitted.TREES,
            tried=min(math.ceil(fitted.TRIED_SHARE * width), most_tried),
            fewest=min(fitted.SPLIT_ROWS, 2 + len(learned) // 10),
        )
        forest = ClassForest.grown(matrix, rows[learned], codes[learned], shape, seed, workers)
        sizes, step, facts = (
            np.bincount(codes[learned]),
            rows_at_once(width),
            np.empty((len(rows), 3)),
        )

        def judge(first: int, last: int) -> None:
            for start in range(first * step, last * step, step):
                part = slice(start, start + step)
                facts[part] = _judged(forest.votes(matrix, rows[part]), codes[part], sizes)

        workers.run(judge, -(-len(rows) // step))
        return cls(facts[:, 0], facts[:, 1], facts[:, 2] >= fitted.BLATANT)

    def wrong_labels(self, codes: Codes) -> float | None:
        """About how many there are, or None if the columns say too little about the labels.

        Classes overlap only at their edges, but wrong labels are as common where the forest is
        surest. So their rate there is taken for the whole table.
        """
        if not self._beats_guessing(codes):
            return None
        deep = self.sure >= min(fitted.SURE, np.quantile(self.sure, 1 - fitted.DEEP_SHARE))
        rate = float(np.mean(self.against[deep] > 0.5))
        # Where labels are merely hard, dissent goes on falling as the forest grows surer.
        deepest = self.against[self.sure >= np.quantile(self.sure, 1 - fitted.DEEPEST_SHARE)] > 0.5
        ceiling = deepest.mean() + fitted.LEEWAY * math.sqrt(rate * (1 - rate) / len(deepest))
        return min(rate, float(ceiling)) * len(codes)

    def _beats_guessing(self, codes: Codes) -> bool:
        """Any guess, however it favours a class, gives recalls that add up to 1."""
        _, classes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        recalls = np.bincount(classes, self.against < 0.5) / sizes
        error = math.sqrt(np.sum(recalls * (1 - recalls) / sizes))
        return bool(recalls.sum() - 1 > fitted.ERRORS_OVER_GUESSING * error)


def _learned(codes: Codes, seed: int) -> Rows:
    """A random sample, with more rows of the classes that it would miss."""
    sizes, order = np.bincount(codes), np.random.default_rng(seed).permutation(len(codes))
    fewest = min(fitted.FEWEST_LEARNED, _MOST_LEARNED // len(sizes))
    quotas = np.maximum(sizes * _MOST_LEARNED / len(codes), fewest)
    order = order[np.argsort(codes[order], kind="stable")]
    ranks = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[ranks < quotas[codes[order]]])


def _judged(votes: Floats, codes: Codes, sizes: Rows) -> Floats:
    """Rows × (the share against, the top vote, the share against among equally common classes)."""

    def against(votes: Floats) -> Floats:
        is_own = np.arange(len(sizes)) == codes[:, None]
        rival = np.where(is_own, 0, votes).max(axis=1)
        share: Floats = rival / np.maximum(rival + votes[is_own], 1e-300)
        return share

    return np.column_stack([against(votes), votes.max(axis=1), against(votes / sizes)])
