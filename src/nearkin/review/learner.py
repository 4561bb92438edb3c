"""What a review learns: a forest on the answers, with a sample of the table as the background."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.models.forest import Forest
from nearkin.models.rare_class.inputs import Terms, stacked, terms_of
from nearkin.models.rare_class.scorer import (
    MEMBER_SCORE,
    Scorer,
    features_by_text,
    with_text_features,
)
from nearkin.models.rare_class.text_features import TextFeatures
from nearkin.models.rare_class.trees import Trees
from nearkin.models.recurrence import transient_columns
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


class Examples(NamedTuple):
    """A training set's rows, as the model reads them.

    Attributes
    ----------
    sample, background
        The random rows, and those of them that differ from all answered rows.
    nearby, chances
        The rows from which the prior is learned, and its probability for each.
    """

    columns: tuple[Column, ...]
    terms: Terms
    answered: Floats
    sample: Floats
    background: Floats
    nearby: Floats
    chances: Floats


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that a model is learned from. The answered `rows` are in the table's order."""

    header: Header
    rows: Rows
    records: Records
    is_yes: Mask
    prior: PriorSample | None

    @classmethod
    def of(cls, history: History, prior: PriorSample | None = None) -> Self:
        steps = [step for _, step in sorted(history.latest().items()) if step.record]
        return cls(
            header=history.header,
            rows=np.array([step.row for step in steps]),
            records=Records.joined([step.record for step in steps if step.record]),
            is_yes=np.array([step.answer == "yes" for step in steps]),
            prior=prior if prior_weight(len(steps)) else None,
        )

    @cached_property
    def examples(self) -> Examples:
        known, prior = self.header.columns, self.prior or PriorSample([], [], self.records.at([]))
        parts = self.header.background, self.records.inputs(known), prior.records.inputs(known)
        (sample, answered, nearby), columns = stacked(parts)
        is_new = first_copies(np.concatenate([answered, sample]))[len(answered) :] >= len(answered)
        # Of identical rows, an answer outranks the prior, and the prior outranks the sample.
        every = np.concatenate([answered, nearby, sample])
        chances = np.concatenate([self.is_yes, prior.chances, np.zeros(len(sample))])
        firsts = np.unique(first_copies(every)) if self.prior else self.rows[:0]
        rows = answered, sample, sample[is_new], every[firsts], chances[firsts]
        return Examples(columns, terms_of(columns), *rows)

    def scorer(self) -> Scorer:
        """Fit the forest and any prior, without the transient columns if the others do as well."""
        examples, scorer = self.examples, self.quick_scorer()
        left_out = transient_columns(examples.columns, self.confirmed, examples.sample)
        if left_out and self._does_without(left_out, scorer):
            trees = self._answers_forest(np.ones_like(self.is_yes), left_out)
        else:
            trees, left_out = scorer.trees, []
        return Scorer(self._texts, trees, self._prior_forest(left_out) if self.prior else None)

    def quick_scorer(self) -> Scorer:
        """Fit the forest alone, on all columns, which is enough to choose questions."""
        return Scorer(self._texts, self._answers_forest(np.ones_like(self.is_yes), []))

    def surprises(self, left_out: list[int]) -> Floats:
        """For each answered row, how far a forest of the other half of the members falls short.

        It is 0 for a non-member, and for all rows while the members are too few to tell.
        """
        surprises, halves = np.zeros(len(self.rows)), np.cumsum(self.is_yes) % 2
        for half in (0, 1) if count(self.is_yes) >= _FEWEST_TO_VALIDATE else ():
            is_tested = self.is_yes & (halves == half)
            scorer = Scorer(self._texts, self._answers_forest(~is_tested, left_out))
            scores = scorer.on(self.examples.terms).scores(self.examples.answered[is_tested])
            surprises[is_tested] = 1 - scores
        return surprises

    @property
    def confirmed(self) -> Floats:
        return self.examples.answered[self.is_yes]

    @cached_property
    def _texts(self) -> dict[int, TextFeatures]:
        examples, confirmed = self.examples, self.confirmed
        others = np.concatenate([examples.answered[~self.is_yes], examples.background])
        return {
            place: TextFeatures.of(terms, confirmed[:, place], others[:, place])
            for place, terms in examples.terms.items()
        }

    @cached_property
    def _background(self) -> Floats:
        """The rows to take as non-members. The confirmed message with another name in it is none,
        until one such has been refused.
        """
        examples, is_kept = self.examples, np.ones(len(self.examples.background), bool)
        for place, text in self._texts.items():
            is_same = text.are_same_message(examples.terms[place])
            answered = category_indices(examples.answered[:, place])
            if not is_same[answered[~self.is_yes]].any():
                is_same[answered] = False  # In these, other columns may make the difference.
                is_kept &= ~is_same[category_indices(examples.background[:, place])]
        return examples.background[is_kept]

    def _does_without(self, places: list[int], scorer: Scorer) -> bool:
        """Whether a forest that learns from the earlier answers errs no more without these columns.

        It is tested on the later answers, and on the background as `scorer` takes it.
        """
        if count(self.is_yes) < _FEWEST_TO_VALIDATE:
            return False
        examples = self.examples
        is_earlier = self.rows < np.median(self.rows[self.is_yes])
        on_table, values = scorer.on(examples.terms), examples.background
        truth = np.append(on_table.scores(values) > MEMBER_SCORE, self.is_yes[~is_earlier])
        values = np.concatenate([values, examples.answered[~is_earlier]])

        def errors(left_out: list[int]) -> int:
            early = scorer._replace(trees=self._answers_forest(is_earlier, left_out))
            return count((on_table._replace(scorer=early).scores(values) > MEMBER_SCORE) != truth)

        return errors(places) <= errors([])

    def _answers_forest(self, is_used: Mask, left_out: list[int]) -> Trees:
        """Positive-unlabelled bagging: each tree takes its own draw from the background to be
        non-members, as most rows are.
        """
        answered, background = self.examples.answered[is_used], self._background
        is_yes = np.append(self.is_yes[is_used], np.zeros(len(background), bool))
        rng = np.random.default_rng([self.header.random_state, len(answered)])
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

    def _prior_forest(self, left_out: list[int]) -> Trees:
        """Distil the prior: a row's chance is the share of the trees in which it is a member."""
        nearby, chances = self.examples.nearby, self.examples.chances
        as_member = chances > (np.arange(fitted.PRIOR_TREES)[:, None] + 0.5) / fitted.PRIOR_TREES
        likely = as_member[0]
        values = np.concatenate([nearby[likely], nearby])
        is_yes = np.arange(len(values)) < count(likely)
        bags = np.hstack([as_member[:, likely], ~as_member])
        rng = np.random.default_rng(self.header.random_state)
        trees = self._grown(values, is_yes, bags, rng, left_out)
        return trees._replace(scores=(prior_weight(len(self.rows)) * trees.scores).round(5))

    def _grown(
        self,
        values: Floats,
        is_yes: Mask,
        bags: Mask,
        rng: np.random.Generator,
        left_out: list[int],
    ) -> Trees:
        cells = with_text_features(values, features_by_text(self._texts, self.examples.terms))
        cells[:, [*left_out, *self._texts]] = np.nan  # No tree splits a constant column.
        columns = (*self.examples.columns, *[Column("text")] * (cells.shape[1] - values.shape[1]))
        scaler = Scaler.of(Features(cells, columns), "minmax").centred_on(cells[is_yes.argmax()])
        rows, tried = np.arange(len(cells)), math.ceil(math.sqrt(len(columns)))
        matrix, codes = scaler.transform(cells), is_yes.astype(np.int32)
        return Trees.of(Forest.grown(matrix, rows, codes, bags, rng, tried), scaler)
