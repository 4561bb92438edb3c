"""The rule that a saved review's own rows give."""

import numpy as np

from nearkin.kernels.workers import Workers
from nearkin.rare.rule import Rule
from nearkin.rare.rule_search import learn_rule
from nearkin.review import constants as fitted
from nearkin.review.learner import Candidates, Evidence
from nearkin.review.records import Records
from nearkin.review.saved import Header


def rule_of_saved_rows(header: Header, evidence: Evidence, workers: Workers) -> Rule:
    """It is mostly the review's own, above all if the sample is the whole table."""
    records, answered = header.sample, evidence.rows
    if len(records.values) < header.height:
        records, answered = Records.joined([evidence.records, records]), np.arange(len(answered))
    features = records.features(header.columns)
    scores = evidence.membership(Candidates.of(features, records.keys(), header, workers), workers)
    scores[answered] = evidence.is_yes
    return learn_rule(features, records.texts, scores > fitted.MEMBER_SCORE)[0]
