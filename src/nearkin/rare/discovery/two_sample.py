"""Where one of two pooled samples has more than its share of the rows.

Each row gets a score that its own label has no say in: the out-of-bag vote of a forest that tells
the samples apart (a classifier two-sample test), and its novelty among the other sample's rows. A
scan statistic (Kulldorff, 1997) then tests every top part of that ranking. Its critical value holds
for the best of all those parts, and was measured on tables that were split at random.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from nearkin.arrays import Floats, Mask, count
from nearkin.models.forest import Forest
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.metric import decode_categories
from nearkin.rare.discovery.space import Space
from nearkin.schema.text.tfidf import word_uses

_TREES, _BAG_SHARE, _FEWEST_TRIED = 150, 0.75, 12
_SMOOTH_SPLITS, _FINE_SPLIT = (32, 128), 8  # the fewest rows in a node that is split
_NEAREST, _NEIGHBOURHOOD, _NOVELTY_WEIGHT = 5, 15, 0.4
_MOST_WORDS, _MOST_SCANS, _LEAST_VOTE = 128, 3, 0.2


class Test(NamedTuple):
    critical: float  # log-likelihood ratio
    least_ratio: float  # of the two rates, in the pool
    least_whole_ratio: float  # the same for each group, in the whole tables


# Ten new rows alone, between tables of one size, have a log-likelihood ratio of 6.9.
RISE, FALL = Test(6.7, 2.5, 2.0), Test(10.0, 10.0, 8.0)


def log_likelihood_ratio(own: Any, other: Any, own_rows: Any, other_rows: Any) -> Any:
    """Half the G statistic of regions that hold so many of each sample's rows."""
    overall = (own + other) / np.maximum(own_rows + other_rows, 1)
    return sum(
        rel_entr(inside, rows * overall) + rel_entr(rows - inside, rows * (1 - overall))
        for inside, rows in ((own, own_rows), (other, other_rows))
    )


class Pool(NamedTuple):
    """The points of both samples, and which are of the sample whose surplus is sought."""

    points: Floats
    is_own: Mask

    def at(self, flags: Mask) -> "Pool":
        return Pool(self.points[flags], self.is_own[flags])

    def top(self, scores: Floats, least_ratio: float) -> tuple[Mask, float]:
        """Flag the top part of a ranking with the clearest surplus, and return its statistic."""
        order = np.argsort(-scores, kind="stable")
        own, other = (np.cumsum(each[order], dtype=float) for each in (self.is_own, ~self.is_own))
        may_end = np.diff(scores[order], append=-np.inf) < 0
        may_end &= own / own[-1] >= least_ratio * other / other[-1]
        ratios = np.where(may_end, log_likelihood_ratio(own, other, own[-1], other[-1]), 0)
        return (scores >= scores[order[ratios.argmax()]]) & (ratios.max() > 0), float(ratios.max())


class Voter:
    """Forests on the points, with a further column for each of a text's commonest words."""

    def __init__(self, space: Space, points: Floats, seed: int) -> None:
        self.space, self._seed, self._words = space, seed, {}
        for place, vectors in space.texts.items():
            uses = word_uses(vectors[decode_categories(points[:, place])])
            splits = np.minimum(uses, len(points) - uses)
            words = np.argsort(-splits, kind="stable")[: min(count(splits), _MOST_WORDS)]
            self._words[place] = words

    def matrix(self, points: Floats) -> Floats:
        flags = [
            self.space.texts[place][decode_categories(points[:, place])][:, words].toarray() > 0
            for place, words in self._words.items()
        ]
        return np.hstack([points, *flags])

    def out_of_bag(self, points: Floats, labels: Mask, min_split: int) -> tuple[Forest, Floats]:
        """Grow a forest, and return it with each row's share of the votes for a true label."""
        matrix, rng = self.matrix(points), np.random.default_rng([self._seed, min_split])
        rows, width = np.arange(len(matrix)), matrix.shape[1]
        bags = rng.random((_TREES, len(rows))) < _BAG_SHARE
        bags[~bags.any(axis=1)] = True
        tried = min(math.ceil(width / 2), max(_FEWEST_TRIED, math.isqrt(width)))
        forest = Forest.grown(matrix, rows, labels.astype(np.int32), bags, rng, tried, min_split)
        return forest, _votes(forest, matrix)


def _votes(forest: Forest, matrix: Floats) -> Floats:
    return forest.votes(matrix, np.arange(len(matrix)), np.ones(len(matrix), np.int32))[:, 0]


class Surplus(NamedTuple):
    """A region: the pool's rows in it, and the vote that puts any other row in it."""

    flags: Mask
    forest: Forest
    least_vote: float

    @classmethod
    def of(cls, pool: Pool, voter: Voter, test: Test) -> "Surplus | None":
        """Return None if no scan reaches the critical value."""
        found = np.zeros(len(pool.is_own), bool)
        for _ in range(_MOST_SCANS):  # A large change would hide a faint one.
            rest = pool.at(~found)
            if min(count(rest.is_own), count(~rest.is_own)) < 2:
                break
            flags, statistic = rest.top(_scores(rest, voter), test.least_ratio)
            if statistic < test.critical:
                break
            found[~found] = flags
        if not found.any():
            return None
        # A second forest learns the region itself, and so draws its edge better than the first.
        forest, votes = voter.out_of_bag(pool.points, found & pool.is_own, _FINE_SPLIT)
        copies = Duplicates(pool.points).inverse
        votes = (np.bincount(copies, votes) / np.bincount(copies))[copies]
        flags = pool.top(votes, test.least_ratio)[0]
        flags &= votes > _LEAST_VOTE * votes.max()  # or a lucky run would join a sharp region
        least = (votes[flags].min(initial=1) + votes[~flags].max(initial=0)) / 2
        return cls(flags, forest._replace(bags=np.zeros_like(forest.bags)), least)

    def holds(self, matrix: Floats) -> Mask:
        return _votes(self.forest, matrix) >= self.least_vote


def _scores(pool: Pool, voter: Voter) -> Floats:
    votes = np.mean([voter.out_of_bag(*pool, split)[1] for split in _SMOOTH_SPLITS], axis=0)
    return _standard(votes) + _NOVELTY_WEIGHT * _novelty(pool, voter.space)


def _novelty(pool: Pool, space: Space) -> Floats:
    """The distance to the other sample's rows, by itself and as a local outlier factor."""
    others = np.flatnonzero(~pool.is_own)
    near, lengths = space.nearest(pool.points, pool.points[others], _NEIGHBOURHOOD + 1)
    lengths = np.where(pool.is_own[:, None], lengths[:, :-1], lengths[:, 1:])  # not to itself
    lengths = lengths[:, :_NEAREST].mean(axis=1)
    local, floor = lengths[others][near].mean(axis=1), lengths.mean() + 1e-9
    factor = (lengths + floor / 10) / (local + floor / 10)
    return _standard(_standard(np.log(lengths + floor / 2)) + _standard(np.log(factor)))


def _standard(values: Floats) -> Floats:
    return (values - float(values.mean())) / float(values.std() + 1e-6)
