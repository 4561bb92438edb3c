"""Which rows to ask about: the query strategies of the review's active learning.

The first questions use uncertainty sampling. Later ones go to the likeliest members (certainty
sampling), and half of them explore once those stop being members.
"""

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, first_occurrences
from nearkin.models.rare_class.scorer import MEMBER_SCORE, TableScorer, with_prior
from nearkin.models.scaling import Scaler
from nearkin.neighbors.metric import category_indices
from nearkin.neighbors.weighted_euclidean import distances, smallest, tile
from nearkin.review import constants as fitted
from nearkin.review.candidates import Candidates
from nearkin.review.learner import TrainingSet
from nearkin.sampling import farthest_first, sample_rows
from nearkin.schema.features import Features

_SCREENING_TREES = 12
_SHORTLIST = 2000
_MOST_AVOIDED = 500  # answered rows that exploration keeps away from


def questions(
    table: Candidates,
    training: TrainingSet,
    prior: Floats | None,
    rows: Rows,
    n: int,
    exploring: int,
) -> Rows:
    """Return `n` of the open `rows`: the likeliest, any uncertain ones, then `exploring` more."""
    scorer, count = training.quick_scorer().on(table.terms), n - exploring
    if keys := [entity.key.name for entity in training.header.schema.entities]:
        places = [place for place, column in enumerate(table.columns) if column.name in keys]
        by_entity = _by_entity(table, training, places)
        prior = by_entity if prior is None else np.maximum(prior, by_entity)
    listed, scores = _shortlist(scorer, table, prior, rows, count)
    groups, answered = table.by_values.firsts[listed], table.by_values.firsts[training.rows]
    wanted = min(count, max(0, fitted.UNCERTAINTY_QUESTIONS + 1 - len(answered)))
    uncertain = listed[_most_uncertain(scores, groups, answered, wanted)]
    if table.terms:
        scores = _demote_answered_templates(scores, groups, answered, training.is_yes)
    best = listed[np.argsort(-scores, kind="stable")[:count]]
    best = np.append(best[~np.isin(best, uncertain)][: count - len(uncertain)], uncertain)
    if not exploring:
        return best
    rest = rows[~np.isin(rows, best)]
    return np.append(best, _explore(scorer, training, table, rest, listed, exploring))


def _by_entity(table: Candidates, training: TrainingSet, places: list[int]) -> Floats:
    """Return each row's chance from the answers on its entities, whose columns are at `places`.

    A member that the other members do not predict may be one because of its entity, such as a
    rigged terminal. So the chance is Σ (1 − cross-validated score of a member) / (answers + 1).
    """
    surprise, chances = training.surprises(places), np.zeros(len(table.values))
    for place in places:
        entities = category_indices(table.values[:, place])
        answered, count = entities[training.rows], entities.max() + 1
        sums, answers = (np.bincount(answered, weights, count) for weights in (surprise, None))
        sums[0] = 0  # the rows without an entity
        np.maximum(chances, (sums / (answers + 1))[entities], out=chances)
    return chances


def _shortlist(
    scorer: TableScorer, table: Candidates, prior: Floats | None, rows: Rows, n: int
) -> tuple[Rows, Floats]:
    """Return at least the `n` best of `rows`, in the table's order, and their scores."""
    groups, is_listed = table.by_values.firsts[rows], np.zeros(len(table.values), bool)
    is_listed[groups] = True
    # A few trees look at the whole table, and all of them at the best of it.
    if len(distinct := np.flatnonzero(is_listed)) > (keep := _SHORTLIST + 3 * n):
        rough = scorer.scores(table.values, distinct, _SCREENING_TREES)
        distinct = np.sort(distinct[smallest(-_raised(rough, prior, distinct), keep)[0]])
        is_listed.fill(False)
        is_listed[distinct] = True
    listed = np.flatnonzero(is_listed[groups])
    votes = scorer.scores(table.values, distinct)[distinct.searchsorted(groups[listed])]
    return rows[listed], _raised(votes, prior, rows[listed])


def _raised(votes: Floats, prior: Floats | None, rows: Rows) -> Floats:
    return with_prior(votes, None if prior is None else prior[rows])


def _most_uncertain(scores: Floats, groups: Rows, answered: Rows, n: int) -> Rows:
    """Return the places of the scores nearest to 0.5, one for each group that is not `answered`.

    There are none if all scores are clear, or the likely members are few enough to ask one by one.
    """
    if n == 0 or np.count_nonzero(scores > MEMBER_SCORE) < fitted.FEWEST_LIKELY_MEMBERS:
        return groups[:0]
    firsts = first_occurrences(groups)
    firsts = firsts[~np.isin(groups[firsts], answered)]
    margins = np.abs(scores[firsts] - MEMBER_SCORE)
    least = np.argsort(margins, kind="stable")[:n]
    return firsts[least[margins[least] < fitted.UNCERTAIN_MARGIN]]


def _demote_answered_templates(
    scores: Floats, groups: Rows, answered: Rows, is_yes: Mask
) -> Floats:
    """Cap the scores of messages that were answered already, with other ids and numbers.

    A confirmed message then waits behind anything plausible, and a refused one behind everything.
    """
    yeses, noes = (np.bincount(answered, w, groups.max(initial=0) + 1) for w in (is_yes, ~is_yes))
    yeses, noes = yeses[groups], noes[groups]
    ceilings = np.where((yeses >= fitted.SETTLING_YESES) & (noes == 0), fitted.SETTLED_SCORE, 1)
    return np.where((noes > 0) & (yeses == 0), -1, np.minimum(scores, ceilings))


def _explore(
    scorer: TableScorer,
    training: TrainingSet,
    table: Candidates,
    rows: Rows,
    listed: Rows,
    n: int,
) -> Rows:
    """Return `n` of `rows`, to look for a part of the class that borders on none of those found.

    It is a farthest-first traversal from the answered rows, by distance² × vote^PLAUSIBILITY_POWER.
    The `listed` rows join a sample as candidates, since a sample may miss a very rare class.
    """
    drawn = rows[sample_rows(len(rows), max(n, len(training.examples.sample)), len(training.rows))]
    rows = np.union1d(drawn, rows[np.isin(rows, listed[:_SHORTLIST], kind="table")])
    answered = training.rows[sample_rows(len(training.rows), _MOST_AVOIDED)]
    both = Features(table.values[np.append(rows, answered)], table.columns)
    matrix = Scaler.of(both).transform(both.values)
    tiles, weights = tile(matrix[: len(rows)]), np.ones(matrix.shape[1])

    def squares_from(place: int | slice) -> Floats:
        nearest: Floats = distances(tiles, np.atleast_2d(matrix[place]), weights).min(0)
        return nearest**2

    votes = scorer.scores(table.values, rows)
    plausibility = (votes + fitted.LEAST_PLAUSIBILITY) ** fitted.PLAUSIBILITY_POWER
    to_answered = squares_from(slice(len(rows), None))
    return rows[farthest_first(squares_from, to_answered, n, plausibility)]
