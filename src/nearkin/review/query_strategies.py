"""Which rows to ask about: the query strategies of the review's active learning.

The first questions use uncertainty sampling. Later ones go to the likeliest members (certainty
sampling), and half of them explore once those stop being members.
"""

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, first_occurrences
from nearkin.models.rare_class.scorer import MEMBER_SCORE, Scorer, with_prior
from nearkin.models.rare_class.text_features import terms_of
from nearkin.models.scaling import Scaler
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.metric import category_indices
from nearkin.neighbors.weighted_euclidean import distances, smallest, tile
from nearkin.review import constants as fitted
from nearkin.review.learner import Learner
from nearkin.sampling import farthest_first, sample_rows
from nearkin.schema.features import Features

_SCREENING_TREES = 12
_SHORTLIST = 2000
_MOST_AVOIDED = 500  # answered rows that exploration keeps away from


class Pool:
    """A table as the model reads it. The trees cannot tell the rows in one of `groups` apart."""

    def __init__(self, inputs: Features) -> None:
        self.values, self.columns = inputs.values, inputs.columns
        self.terms, self.groups = terms_of(inputs.columns), Duplicates(inputs.values)


class Questions:
    """Chooses among the rows of a pool, by a forest's votes and each row's chance in any prior."""

    def __init__(self, pool: Pool, learner: Learner, prior: Floats | None) -> None:
        self._pool, self._learner, self._prior = pool, learner, prior
        self._forest, self._scorer = learner.quick_forest(), Scorer(learner.texts, pool.terms)
        if learner.header.schema.entities:
            by_entity = self._by_entity()
            self._prior = by_entity if prior is None else np.maximum(prior, by_entity)

    def choose(self, rows: Rows, n: int, exploring: int) -> Rows:
        """Return `n` of the `rows`: the likeliest, any uncertain ones, then `exploring` more."""
        count, firsts = n - exploring, self._pool.groups.firsts
        listed, scores = self._shortlist(rows, count)
        groups, answered = firsts[listed], firsts[self._learner.rows]
        wanted = min(count, max(0, fitted.UNCERTAINTY_QUESTIONS + 1 - len(answered)))
        uncertain = listed[_most_uncertain(scores, groups, answered, wanted)]
        if self._pool.terms:
            scores = _demote_answered_templates(scores, groups, answered, self._learner.is_yes)
        best = listed[np.argsort(-scores, kind="stable")[:count]]
        best = np.append(best[~np.isin(best, uncertain)][: count - len(uncertain)], uncertain)
        if not exploring:
            return best
        return np.append(best, self._explore(rows[~np.isin(rows, best)], listed, exploring))

    def _votes(self, rows: Rows, trees: int | None = None) -> Floats:
        """Return the votes of the first so many `trees`, or of all."""
        forest = self._forest._replace(roots=self._forest.roots[:trees])
        return self._scorer.scores([forest], self._pool.values, rows)

    def _raised(self, votes: Floats, rows: Rows) -> Floats:
        return votes if self._prior is None else with_prior(votes, self._prior[rows])

    def _by_entity(self) -> Floats:
        """Return each row's chance from the answers on its entities.

        A member that the other members do not predict may be one because of its entity, such as a
        rigged terminal. The chance is Σ (1 − cross-validated score of a member) / (answers + 1).
        """
        pool, learner = self._pool, self._learner
        keys = [entity.key.name for entity in learner.header.schema.entities]
        places = [place for place, column in enumerate(pool.columns) if column.name in keys]
        surprise, chances = learner.surprises(places), np.zeros(len(pool.values))
        for place in places:
            entities = category_indices(pool.values[:, place])
            answered, count = entities[learner.rows], entities.max() + 1
            sums, answers = (np.bincount(answered, weights, count) for weights in (surprise, None))
            sums[0] = 0  # the rows without an entity
            np.maximum(chances, (sums / (answers + 1))[entities], out=chances)
        return chances

    def _shortlist(self, rows: Rows, n: int) -> tuple[Rows, Floats]:
        """Return at least the `n` best of `rows`, in the table's order, and their scores."""
        groups, is_listed = self._pool.groups.firsts[rows], np.zeros(len(self._pool.values), bool)
        is_listed[groups] = True
        # A few trees look at the whole table, and all of them at the best of it.
        if len(distinct := np.flatnonzero(is_listed)) > (keep := _SHORTLIST + 3 * n):
            rough = self._raised(self._votes(distinct, _SCREENING_TREES), distinct)
            distinct = np.sort(distinct[smallest(-rough, keep)[0]])
            is_listed.fill(False)
            is_listed[distinct] = True
        listed = np.flatnonzero(is_listed[groups])
        votes = self._votes(distinct)[distinct.searchsorted(groups[listed])]
        return rows[listed], self._raised(votes, rows[listed])

    def _explore(self, rows: Rows, listed: Rows, n: int) -> Rows:
        """Return `n` of `rows`, to look for a part of the class that borders on none found so far.

        It is a farthest-first traversal from the answered rows, by distance² × a power of the vote.
        The `listed` rows join a sample as candidates, since a sample may miss a very rare class.
        """
        pool, answered = self._pool, self._learner.rows
        drawn = rows[sample_rows(len(rows), max(n, len(self._learner.sample)), len(answered))]
        rows = np.union1d(drawn, rows[np.isin(rows, listed[:_SHORTLIST], kind="table")])
        avoided = answered[sample_rows(len(answered), _MOST_AVOIDED)]
        both = Features(pool.values[np.append(rows, avoided)], pool.columns)
        matrix = Scaler.of(both).transform(both.values)
        tiles, weights = tile(matrix[: len(rows)]), np.ones(matrix.shape[1])

        def squares_from(place: int | slice) -> Floats:
            nearest: Floats = distances(tiles, np.atleast_2d(matrix[place]), weights).min(0)
            return nearest**2

        plausibility = (self._votes(rows) + fitted.LEAST_PLAUSIBILITY) ** fitted.PLAUSIBILITY_POWER
        to_answered = squares_from(slice(len(rows), None))
        return rows[farthest_first(squares_from, to_answered, n, plausibility)]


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
