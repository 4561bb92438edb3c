"""Boundary rows and suspected wrong labels, each paired with its nearest enemy.

A row's *nearest enemy* is the nearest row of another class.
"""

from dataclasses import dataclass, field, fields

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.errors import InputError
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.kdtree.splits import in_kd_order
from nearkin.neighbors.lookup import Lookup
from nearkin.results import Result
from nearkin.rough import constants as fitted
from nearkin.rough.problem import Problem
from nearkin.rough.suspects import OutOfBagVotes
from nearkin.schema.partitions import joined
from nearkin.schema.target import UNLABELLED, Target

_ROWS_AT_ONCE, _ROWS_IN_CACHE = 2**18, 2048


@dataclass(frozen=True, eq=False, repr=False)
class Pairs(Result):
    """Rows, each paired with its nearest row of another class.

    They are ordered by falling score, then by rising distance, then by position.

    Attributes
    ----------
    rows : ndarray of int
        Positions in the input, from 0.
    nearest : ndarray of int
        For each of `rows`, its nearest row of another class.
    distances : ndarray of float
        The distance to that row, in scaled units.
    scores : ndarray of float
        The evidence against the row's label, from 0 to 1. It is 0.2 × the share of its 20 nearest
        rows' vote that goes to other classes, plus 0.8 × a forest's out-of-bag vote against the
        label. It is not a probability.
    identical : ndarray of bool
        Whether the two rows are the same in every column used.

    See Also
    --------
    Conflicts : The pairs of the boundary, with the suspected wrong labels.

    Examples
    --------
    >>> import nearkin
    >>> region = nearkin.positive_region([[0], [1], [1], [9]], ["a", "a", "b", "b"], radius=0.1)
    >>> pairs = region.conflicts.listed
    >>> sorted(zip(pairs.rows.tolist(), pairs.nearest.tolist()))
    [(1, 2), (2, 1)]
    >>> pairs.identical
    array([ True,  True])
    """

    rows: Rows
    nearest: Rows
    distances: Floats
    scores: Floats
    identical: Mask

    def at(self, places: Rows | Mask) -> "Pairs":
        """Take some of the pairs.

        Parameters
        ----------
        places : ndarray of int or bool
            Indices into `rows`, or a mask over it.

        Returns
        -------
        Pairs

        Examples
        --------
        >>> import nearkin
        >>> conflicts = nearkin.positive_region([[0], [1], [1], [9]], list("aabb"), 0.2).conflicts
        >>> sorted(conflicts.at(conflicts.identical).rows.tolist())
        [1, 2]
        """
        return Pairs(*(getattr(self, each.name)[places] for each in fields(Pairs)))


@dataclass(frozen=True, eq=False, repr=False)
class Conflicts(Pairs):
    """The boundary rows as `Pairs`, and the rows whose labels may be wrong.

    Attributes
    ----------
    rows, nearest, distances, scores, identical : ndarray
        As in `Pairs`, for every row of the boundary.
    suspects : ndarray of int
        The rows whose labels are worth checking, worst first. The length of the list follows the
        estimated number of wrong labels, and its rows need not be on the boundary.
    ranking : ndarray of int
        Every labelled row, the likeliest wrong label first. It starts with the `suspects`.
    can_tell : bool
        Whether the columns predict the labels better than guessing. If not, `suspects` is empty,
        which does not mean that the labels are right.
    listed : Pairs
        The suspects' pairs, followed by those of the rest of the boundary.

    See Also
    --------
    positive_region : Its result has these as ``conflicts``.

    Examples
    --------
    >>> import nearkin
    >>> X = [[x] for x in [*range(100), *range(200, 300)]]
    >>> y = ["low"] * 100 + ["high"] * 100
    >>> y[50] = "high"
    >>> conflicts = nearkin.positive_region(X, y, radius=1, scale=None).conflicts
    >>> conflicts.suspects.tolist(), sorted(conflicts.rows.tolist())
    ([50], [49, 50, 51])
    >>> int(conflicts.ranking[0]), len(conflicts.ranking)
    (50, 200)
    """

    suspects: Rows
    ranking: Rows
    can_tell: bool
    listed: Pairs = field(repr=False)


def find_conflicts(problem: Problem, target: Target, boundary: Mask) -> Conflicts:
    """Score and pair the boundary rows, and the others whose label a forest votes against."""
    if not problem.job.data.in_memory:
        raise InputError(
            "Conflicts are paired and scored only for a table in memory. "
            "On a cluster, .boundary flags the rows that have one."
        )
    labelled, codes = target.rows, target.codes[target.rows]
    with problem.job.workers("Weighing the labels"):
        forest = OutOfBagVotes.of(problem.matrix, labelled, codes, problem.job.seed)
        scored = np.flatnonzero(boundary[labelled] | (forest.against > 0.5))
        workers.begin("Pairing conflicts")
        copies = _labelled_copies(problem.matrix, target.codes)
        firsts = copies.firsts[labelled]
        enemies, distances, neighbour_vote = _query(problem, target.codes, copies, firsts[scored])
    # Copies share the mean of their out-of-bag votes, so that they get the same score.
    evidence = np.bincount(firsts, forest.against)[firsts] / copies.counts[firsts]
    weight = fitted.NEIGHBOUR_WEIGHT
    scores = np.round(weight * neighbour_vote + (1 - weight) * evidence[scored], 12)
    order = np.lexsort((distances, -scores))
    pairs = Pairs(labelled[scored], enemies, distances, scores, distances == 0).at(order)
    is_suspect = (pairs.scores >= fitted.MIN_SUSPECT_SCORE) & (neighbour_vote[order] > 0.5)
    wrong_labels = forest.wrong_labels(codes)
    is_suspect &= _makes_the_list(forest, scored[order], wrong_labels)
    rest = np.flatnonzero(boundary[pairs.rows] & ~is_suspect)
    # Rows that were not scored are seldom wrong, so the forest's vote alone ranks them.
    evidence[scored] = scores
    suspects, ranking = pairs.rows[is_suspect], labelled[np.argsort(-evidence, kind="stable")]
    return Conflicts(
        **vars(pairs.at(boundary[pairs.rows])),
        suspects=suspects,
        ranking=np.append(suspects, ranking[~np.isin(ranking, suspects)]),
        can_tell=wrong_labels is not None,
        listed=pairs.at(np.append(np.flatnonzero(is_suspect), rest)),
    )


def _makes_the_list(forest: OutOfBagVotes, ranking: Rows, wrong_labels: float | None) -> Mask:
    """Flag about as many rows of the ranking as labels are wrong, and any that is ruled out."""
    if wrong_labels is None:
        return np.zeros(len(ranking), bool)
    is_testable = forest.is_testable[ranking]
    is_leading = is_testable.cumsum() <= round(wrong_labels)
    return is_testable & (is_leading | forest.is_ruled_out[ranking])


def _labelled_copies(matrix: Floats, codes: Codes) -> Duplicates:
    """Rows that agree in values and in class, which are looked up once and vote together."""
    keys = np.column_stack([Duplicates(matrix).firsts.astype(np.float64), codes])
    return Duplicates(keys)


def _query(
    problem: Problem, codes: Codes, copies: Duplicates, rows: Rows
) -> tuple[Rows, Floats, Floats]:
    """Each row's nearest enemy, the distance to it, and its neighbours' vote against its label."""
    lookup = Lookup(problem.matrix, copies.distinct[codes[copies.distinct] != UNLABELLED], codes)
    asked, places = np.unique(rows), np.empty(len(codes), np.int64)
    if len(asked) > 16 * _ROWS_IN_CACHE:  # In this order, the rows that are searched stay cached.
        asked = in_kd_order(problem.matrix, asked, np.array(problem.varying, np.int64))
    places[asked] = np.arange(len(asked))
    batches = np.array_split(asked, 1 + len(asked) // _ROWS_AT_ONCE)
    enemies, distances, votes = joined(
        [_query_batch(lookup, b, copies.counts, problem.ball.norm) for b in batches]
    )
    return enemies[places[rows]], distances[places[rows]], votes[places[rows]]


def _query_batch(
    lookup: Lookup, rows: Rows, counts: Rows, norm: int
) -> tuple[Rows, Floats, Floats]:
    codes, k = lookup.codes, min(fitted.VOTERS + 1, len(lookup.rows))
    neighbours, distances = lookup.nearest(lookup.matrix[rows], k, norm)

    def vote(part: slice) -> tuple[Rows, Floats, Floats]:
        voters, own = neighbours[part], rows[part, None]
        is_enemy = codes[voters] != codes[own]
        weights = _rank_weights(counts[voters] - (voters == own), distances[part])
        first = np.arange(len(own)), is_enemy.argmax(axis=1)
        against = (weights * is_enemy).sum(axis=1) / weights.sum(axis=1)
        return voters[first], distances[part][first], np.round(against, 12)

    enemies, enemy_distances, votes = joined(
        workers.map_blocks(vote, len(rows) or 1, _ROWS_IN_CACHE)
    )
    is_farther = codes[enemies] == codes[rows]
    farther = lookup.nearest(lookup.matrix[rows[is_farther]], 1, norm, codes[rows[is_farther]])
    enemies[is_farther], enemy_distances[is_farther] = (each[:, 0] for each in farther)
    return enemies, enemy_distances, votes


def _rank_weights(counts: Rows, distances: Floats) -> Floats:
    """The weights of neighbours that each stand for `counts` rows, nearest first.

    The row of rank i weighs qⁱ up to rank `VOTERS`, with q = `RANK_DECAY`. Equally far rows of
    ranks a to b − 1 share their sum evenly, and that is in proportion to qᵃ − qᵇ.
    """
    ends = np.cumsum(counts, axis=1)
    is_tied = np.diff(distances, axis=1) <= 1e-9 * distances[:, 1:]
    a = np.where(np.pad(is_tied, [(0, 0), (1, 0)]), 0, ends - counts)
    a = np.maximum.accumulate(a, axis=1)
    b = np.where(np.pad(is_tied, [(0, 0), (0, 1)]), ends[:, -1:], ends)
    b = np.minimum.accumulate(b[:, ::-1], axis=1)[:, ::-1]
    powers = fitted.RANK_DECAY ** np.arange(fitted.VOTERS + 1)
    totals = powers.take(a, mode="clip") - powers.take(b, mode="clip")
    weights: Floats = totals * counts / np.maximum(b - a, 1)
    return weights
