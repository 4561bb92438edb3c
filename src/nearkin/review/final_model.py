"""From a training set to the model that is kept: its rule, and what the answer rests on."""

import numpy as np

from nearkin.models.rare_class.drift import Histogram
from nearkin.models.rare_class.inputs import terms_of
from nearkin.models.rare_class.model import RareClassModel, monitored, row_digests
from nearkin.models.rare_class.scorer import MEMBER_SCORE, Scorer, TableScorer
from nearkin.models.rules.covering import learn_rule
from nearkin.models.rules.rule import Rule
from nearkin.review.learner import TrainingSet
from nearkin.review.records import Records
from nearkin.schema.features import Features

_PERMUTED_ROWS, _LEAST_IMPORTANCE = 100, 0.005
_LARGEST_ERROR = 0.25  # in an answered row's score


def final_model(training: TrainingSet, scorer: Scorer, rule: Rule | None) -> RareClassModel:
    """Without a `rule` of the whole table, one is learned from the training set's own rows."""
    examples, schema, is_yes = training.examples, training.header.schema, training.is_yes
    on_examples = scorer.on(examples.terms)
    rule = rule or rule_of(training, scorer)
    importances = _permutation_importances(training, on_examples)
    is_other = on_examples.scores(examples.sample) <= MEMBER_SCORE
    histograms = {
        place: Histogram.of(
            not column.is_categorical,
            monitored(scorer, examples.terms, training.confirmed, place),
            monitored(scorer, examples.terms, examples.sample[is_other], place),
        )
        for place, column in enumerate(examples.columns)
        # A pace depends on how long a batch goes on, so a change in it is no drift.
        if (place in importances or column.name in rule.names) and column.derived != "pace"
    }
    digests = row_digests(Features(examples.answered, examples.columns), training.records.texts)
    is_wrong = np.abs(on_examples.scores(examples.answered) - is_yes) > _LARGEST_ERROR
    exceptions = {int(each): float(is_yes[digests == each].mean()) for each in digests[is_wrong]}
    answers = int(is_yes.sum()), int((~is_yes).sum())
    model = RareClassModel(schema, scorer, exceptions, rule, importances, histograms, *answers)
    return model.with_fewer_categories()


def rule_of(training: TrainingSet, scorer: Scorer) -> Rule:
    """Learn a rule from just these rows. It is mostly that of the whole table."""
    header, records, answered = training.header, training.header.sample, training.rows
    if len(records.values) < header.height:
        records, answered = Records.joined([training.records, records]), np.arange(len(answered))
    inputs = records.inputs(header.columns)
    is_member = scorer.on(terms_of(inputs.columns)).scores(inputs.values) > MEMBER_SCORE
    is_member[answered] = training.is_yes
    # A rule names no component.
    features = Features(inputs.values[:, : len(header.schema.columns)], header.schema.columns)
    return learn_rule(features, records.texts, is_member)[0]


def _permutation_importances(training: TrainingSet, scorer: TableScorer) -> dict[int, float]:
    """By place, the score that confirmed rows lose when they get a column from random rows."""
    rng, (_, trees, prior) = np.random.default_rng(0), scorer.scorer
    confirmed = rng.choice(training.confirmed, _PERMUTED_ROWS)
    ordinary = rng.choice(training.examples.sample, _PERMUTED_ROWS)
    whole, losses = scorer.scores(confirmed).mean(), {}
    tested = {*trees.columns.tolist(), *(prior or trees).columns.tolist(), *scorer.text_features}
    for place in sorted(tested.intersection(range(confirmed.shape[1]))):
        mixed = confirmed.copy()
        mixed[:, place] = ordinary[:, place]
        losses[place] = round(float(whole - scorer.scores(mixed).mean()), 3)
    return {place: loss for place, loss in losses.items() if loss >= _LEAST_IMPORTANCE}
