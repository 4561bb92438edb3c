"""What a review learns from its answers: forests, and in the end the model that is kept."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator, default_rng

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.models.forest import Forest
from nearkin.models.rare_class.drift import Histogram
from nearkin.models.rare_class.model import RareClassModel, row_digests
from nearkin.models.rare_class.scorer import MEMBER_SCORE, Scorer
from nearkin.models.rare_class.text_features import TextFeatures, stacked, terms_of
from nearkin.models.rare_class.trees import Trees
from nearkin.models.recurrence import transient_columns
from nearkin.models.rules.covering import learn_rule
from nearkin.models.rules.rule import Rule
from nearkin.models.scaling import Scaler
from nearkin.neighbors.duplicates import first_copies
from nearkin.neighbors.metric import category_indices
from nearkin.review import constants as fitted
from nearkin.review.cold_start_prior import prior_weight
from nearkin.review.file_format import Header, History, PriorSample
from nearkin.review.records import Records
from nearkin.schema.columns import Column
from nearkin.schema.features import Features

_ANSWERS_PER_TREE = 1000  # of each kind
_FEWEST_TO_VALIDATE = 2  # confirmed rows
_PERMUTED_ROWS, _LEAST_IMPORTANCE = 100, 0.005
_LARGEST_ERROR = 0.25  # in an answered row's score


class Learner:
    """Fits forests to the answers on some `rows`, which are in the table's order.

    Attributes
    ----------
    sample
        The random rows that stand for the table.
    texts
        By place, the fitted features of each text column.
    """

    def __init__(
        self, header: Header, rows: Rows, records: Records, is_yes: Mask, prior: PriorSample | None
    ) -> None:
        self.header, self.rows, self._records, self.is_yes = header, rows, records, is_yes
        self._prior = prior if prior_weight(len(rows)) else None
        parts = [header.background, records.inputs(header.columns)]
        if self._prior:
            parts.append(self._prior.records.inputs(header.columns))
        (sample, answered, *self._nearby), self._columns = stacked(parts)
        self.sample, self._answered, self._confirmed = sample, answered, answered[is_yes]

        # The unlabelled rows are the random ones that differ from all answered rows.
        is_new = first_copies(np.concatenate([answered, sample]))[len(rows) :] >= len(rows)
        self._unlabelled, self._terms = sample[is_new], terms_of(self._columns)
        others = np.concatenate([answered[~is_yes], self._unlabelled])
        self.texts = {
            place: TextFeatures.of(terms, self._confirmed[:, place], others[:, place])
            for place, terms in self._terms.items()
        }
        self._scorer = Scorer(self.texts, self._terms)

    @classmethod
    def of(cls, history: History, prior: PriorSample | None = None) -> Self:
        steps = [step for _, step in sorted(history.latest().items()) if step.record]
        rows = np.array([step.row for step in steps])
        records = Records.joined([step.record for step in steps if step.record])
        is_yes = np.array([step.answer == "yes" for step in steps])
        return cls(history.header, rows, records, is_yes, prior)

    @cached_property
    def forests(self) -> list[Trees]:
        """The forest and any prior's, without the transient columns if the others do as well."""
        trees = self.quick_forest()
        left_out = transient_columns(self._columns, self._confirmed, self.sample)
        if left_out and self._does_without(left_out, trees):
            trees = self._forest(np.ones_like(self.is_yes), left_out)
        else:
            left_out = []
        return [trees, self._prior_forest(self._prior, left_out)] if self._prior else [trees]

    def quick_forest(self) -> Trees:
        """Fit the forest alone, on all columns, which is enough to choose questions."""
        return self._forest(np.ones_like(self.is_yes), [])

    def surprises(self, left_out: list[int]) -> Floats:
        """For each answered row, how far a forest of the other half of the members falls short.

        It is 0 for a non-member, and for all rows while the members are too few to tell.
        """
        surprises, halves = np.zeros(len(self.rows)), np.cumsum(self.is_yes) % 2
        for half in (0, 1) if count(self.is_yes) >= _FEWEST_TO_VALIDATE else ():
            is_tested = self.is_yes & (halves == half)
            trees = self._forest(~is_tested, left_out)
            surprises[is_tested] = 1 - self._scorer.scores([trees], self._answered[is_tested])
        return surprises

    def model(self, rule: Rule | None = None) -> RareClassModel:
        """Without a `rule` of the whole table, one is learned from the rows at hand."""
        rule, importances = rule or self._own_rule(), self._permutation_importances()
        named, others = rule.names, self.sample[self._scores(self.sample) <= MEMBER_SCORE]
        histograms = {
            place: Histogram.of(
                not column.is_categorical,
                self._scorer.monitored(self._confirmed, place),
                self._scorer.monitored(others, place),
            )
            for place, column in enumerate(self._columns)
            # A pace depends on how long a batch goes on, so a change in it is no drift.
            if (place in importances or column.name in named) and column.derived != "pace"
        }
        digests = row_digests(Features(self._answered, self._columns), self._records.texts)
        wrong = digests[np.abs(self._scores(self._answered) - self.is_yes) > _LARGEST_ERROR]
        exceptions = {int(each): float(self.is_yes[digests == each].mean()) for each in wrong}
        schema, answers = self.header.schema, (count(self.is_yes), count(~self.is_yes))
        return RareClassModel(
            schema, self.texts, self.forests, exceptions, rule, importances, histograms, *answers
        ).with_fewer_categories()

    def _scores(self, values: Floats) -> Floats:
        return self._scorer.scores(self.forests, values)

    def _own_rule(self) -> Rule:
        """Learn a rule from the answered and random rows. It is mostly that of the whole table."""
        header, records, answered = self.header, self.header.sample, self.rows
        if len(records.values) < header.height:
            records, answered = Records.joined([self._records, records]), np.arange(len(answered))
        inputs = records.inputs(header.columns)
        scorer = Scorer(self.texts, terms_of(inputs.columns))
        is_member = scorer.scores(self.forests, inputs.values) > MEMBER_SCORE
        is_member[answered] = self.is_yes
        # A rule names no component.
        features = Features(inputs.values[:, : len(header.schema.columns)], header.schema.columns)
        return learn_rule(features, records.texts, is_member)[0]

    def _permutation_importances(self) -> dict[int, float]:
        """By place, the score that confirmed rows lose when they get a column from random rows."""
        rng = default_rng(0)
        confirmed = rng.choice(self._confirmed, _PERMUTED_ROWS)
        ordinary = rng.choice(self.sample, _PERMUTED_ROWS)
        whole, losses = self._scores(confirmed).mean(), {}
        tested = set(self.texts).union(*(trees.columns.tolist() for trees in self.forests))
        for place in sorted(tested.intersection(range(len(self._columns)))):
            mixed = confirmed.copy()
            mixed[:, place] = ordinary[:, place]
            losses[place] = round(float(whole - self._scores(mixed).mean()), 3)
        return {place: loss for place, loss in losses.items() if loss >= _LEAST_IMPORTANCE}

    @cached_property
    def _background(self) -> Floats:
        """The rows to take as non-members. The confirmed message with another name in it is none,
        until one such has been refused.
        """
        is_kept = np.ones(len(self._unlabelled), bool)
        for place, text in self.texts.items():
            is_same = text.are_same_message(self._terms[place])
            answered = category_indices(self._answered[:, place])
            if not is_same[answered[~self.is_yes]].any():
                is_same[answered] = False  # In these, other columns may make the difference.
                is_kept &= ~is_same[category_indices(self._unlabelled[:, place])]
        return self._unlabelled[is_kept]

    def _does_without(self, places: list[int], whole: Trees) -> bool:
        """Whether a forest that learns from the earlier answers errs no more without these columns.

        It is tested on the later answers, and on the random rows as the `whole` forest takes them.
        """
        if count(self.is_yes) < _FEWEST_TO_VALIDATE:
            return False
        is_earlier = self.rows < np.median(self.rows[self.is_yes])
        predicted = self._scorer.scores([whole], self._unlabelled) > MEMBER_SCORE
        truth = np.append(predicted, self.is_yes[~is_earlier])
        values = np.concatenate([self._unlabelled, self._answered[~is_earlier]])

        def errors(left_out: list[int]) -> int:
            scores = self._scorer.scores([self._forest(is_earlier, left_out)], values)
            return count((scores > MEMBER_SCORE) != truth)

        return errors(places) <= errors([])

    def _forest(self, is_used: Mask, left_out: list[int]) -> Trees:
        """Positive-unlabelled bagging: each tree takes its own draw from the background to be
        non-members, as most rows are.
        """
        answered, background = self._answered[is_used], self._background
        is_yes = np.append(self.is_yes[is_used], np.zeros(len(background), bool))
        rng = default_rng([self.header.random_state, len(answered)])
        bags = np.zeros((fitted.TREES, len(is_yes)), bool)
        unlabelled = len(answered) + np.arange(len(background))
        for rows, most in [
            (np.flatnonzero(is_yes), _ANSWERS_PER_TREE),
            (np.flatnonzero(~is_yes[: len(answered)]), _ANSWERS_PER_TREE),
            (unlabelled, min(fitted.BACKGROUND_PER_TREE, len(background) // 5 + 1)),
        ]:
            drawn = rows if len(rows) <= most else rng.choice(rows, (fitted.TREES, most))
            bags[np.arange(fitted.TREES)[:, None], drawn] = True
        return self._grown(np.concatenate([answered, background]), is_yes, bags, rng, left_out)

    def _prior_forest(self, prior: PriorSample, left_out: list[int]) -> Trees:
        """Distil the prior: a row's chance is the share of the trees in which it is a member."""
        # Of identical rows, an answer outranks the prior, and the prior outranks the sample.
        every = np.concatenate([self._answered, *self._nearby, self.sample])
        chances = np.concatenate([self.is_yes, prior.chances, np.zeros(len(self.sample))])
        firsts = np.unique(first_copies(every))
        nearby, chances = every[firsts], chances[firsts]
        as_member = chances > (np.arange(fitted.PRIOR_TREES)[:, None] + 0.5) / fitted.PRIOR_TREES
        likely = as_member[0]
        values = np.concatenate([nearby[likely], nearby])
        is_yes = np.arange(len(values)) < count(likely)
        bags = np.hstack([as_member[:, likely], ~as_member])
        trees = self._grown(values, is_yes, bags, default_rng(self.header.random_state), left_out)
        return trees._replace(scores=(prior_weight(len(self.rows)) * trees.scores).round(5))

    def _grown(
        self, values: Floats, is_yes: Mask, bags: Mask, rng: Generator, left_out: list[int]
    ) -> Trees:
        cells = self._scorer.cells(values)
        cells[:, [*left_out, *self.texts]] = np.nan  # No tree splits a constant column.
        columns = (*self._columns, *[Column("text")] * (cells.shape[1] - values.shape[1]))
        scaler = Scaler.of(Features(cells, columns), "minmax").centred_on(cells[is_yes.argmax()])
        rows, tried = np.arange(len(cells)), math.ceil(math.sqrt(len(columns)))
        matrix, codes = scaler.transform(cells), is_yes.astype(np.int32)
        return Trees.of(Forest.grown(matrix, rows, codes, bags, rng, tried), scaler)
