"""What a review learns: a forest on the answers, with a sample of the table as the background."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, slices
from nearkin.models.forest import Forest, rows_at_once
from nearkin.models.rules.covering import learn_rule
from nearkin.models.rules.rule import Rule
from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.neighbors.duplicates import Duplicates, first_copies
from nearkin.review import constants as fitted
from nearkin.review.file_format import Header, History
from nearkin.review.records import Records
from nearkin.review.text_features import TextFeatures, with_text_features
from nearkin.schema.columns import Column
from nearkin.schema.features import Features
from nearkin.schema.text.tfidf import TermMatrix, hashed_terms, weighted

_CELLS_AT_ONCE = 1_000_000
_ANSWERS_PER_TREE = 1000  # of each kind


class Candidates(NamedTuple):
    """A table's rows, ready to be scored.

    Attributes
    ----------
    keys
        What tells rows apart, with text as it is typed.
    by_keys
        The rows with the same keys, which share an answer.
    by_values
        The rows with the same values and log templates, which the trees cannot tell apart.
    tfidf
        By a text column's place, the hashed TF-IDF vectors of its log templates.
    """

    values: Floats
    columns: tuple[Column, ...]
    keys: Floats
    by_keys: Duplicates
    by_values: Duplicates
    tfidf: Mapping[int, TermMatrix]

    @classmethod
    def of(cls, features: Features, keys: Floats, header: Header) -> "Candidates":
        tfidf, by_values = _tfidf(features.columns, header), Duplicates(features.values)
        by_keys = Duplicates(keys) if tfidf else by_values
        return cls(features.values, features.columns, keys, by_keys, by_values, tfidf)


class Classifier(NamedTuple):
    """A fitted forest, with the `text_features` of the table that it scores."""

    text_features: Mapping[int, Floats]
    scaler: Scaler
    forest: Forest

    def scores(self, values: Floats, rows: Rows, trees: int = fitted.TREES) -> Floats:
        """From 0 to 1, the vote of the first `trees` for each of `rows`."""

        def score(part: slice) -> Floats:
            features = with_text_features(values.take(rows[part], axis=0), self.text_features)
            return self.forest.scores(self.scaler.transform(features), trees)

        size = rows_at_once(len(self.scaler.spans))
        return np.concatenate([np.empty(0), *workers.map_blocks(score, len(rows), size, "Scoring")])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that a review learns from: the rows answered yes or no, and a sample of the table.

    Its text columns have categories of their own: the log templates of just these rows.
    """

    columns: Sequence[Column]
    rows: Rows  # the answered ones
    records: Records
    answered: Floats
    is_yes: Mask
    sample: Floats
    tfidf: Mapping[int, TermMatrix]
    random_state: int

    @classmethod
    def of(cls, history: History) -> "TrainingSet":
        header, latest = history.header, history.latest()
        steps = [latest[row] for row in sorted(latest)]
        steps = [step for step in steps if step.record]
        records = Records.joined([step.record for step in steps if step.record])
        answered = records.features(header.background.columns)
        return cls(
            columns=answered.columns,
            rows=np.array([step.row for step in steps]),
            records=records,
            answered=answered.values,
            is_yes=np.array([step.answer == "yes" for step in steps]),
            sample=header.background.values,
            tfidf=_tfidf(answered.columns, header),
            random_state=header.random_state,
        )

    def membership(self, table: Candidates, prior: Floats | None = None) -> Floats:
        """Return a score from 0 to 1 for each row: the forest's vote, raised by any `prior`.

        A row that is identical to answered rows gets their share of yeses instead.
        """
        voted, rows = table.by_values.distinct, table.by_keys.distinct
        scores, answered = np.zeros(len(table.values)), self.records.keys()
        scores[voted] = self.classifier(table.tfidf).scores(table.values, voted)
        scores[rows] = with_prior(scores[table.by_values.firsts[rows]], prior, rows)
        step = len(answered) + _CELLS_AT_ONCE // len(self.columns)
        for part in slices(len(rows), step):
            block = rows[part]
            said = self._share_of_yes(answered, table.keys[block])
            scores[block] = np.where(np.isnan(said), scores[block], said)
        return scores[table.by_keys.firsts]

    def classifier(self, tfidf: Mapping[int, TermMatrix]) -> Classifier:
        """Fit the trees, to score a table whose log templates have these `tfidf` vectors.

        This is positive-unlabelled bagging: each tree takes its own draw from the sample to be
        non-members, as most rows are.
        """
        background = self.sample[np.isnan(self._share_of_yes(self.answered, self.sample))]
        values = np.concatenate([self.answered, background])
        is_yes = np.concatenate([self.is_yes, np.zeros(len(background), bool)])
        own_features, table_features = {}, {}
        for place, own in self.tfidf.items():
            cells = values[:, place]
            text = TextFeatures.of(self.columns[place], own, cells[is_yes], cells[~is_yes])
            own_features[place] = text.transform(own)
            table_features[place] = text.transform(tfidf[place])
        values = with_text_features(values, own_features)
        plain = [column for column in self.columns if column.kind != "text"]
        columns = (*plain, *[Column("text feature")] * (values.shape[1] - len(plain)))
        scaler = Scaler.of(Features(values, columns), "minmax").centred_on(values[is_yes.argmax()])
        rng = np.random.default_rng([self.random_state, len(self.answered)])
        rows, bags = np.arange(len(values)), self._bags(len(background), rng)
        tried, codes = math.ceil(math.sqrt(len(columns))), is_yes.astype(np.int32)
        forest = Forest.grown(scaler.transform(values), rows, codes, bags, rng, tried)
        return Classifier(table_features, scaler, forest)

    def rule(self, header: Header) -> Rule:
        """Learn a rule from just these rows. It is mostly that of the whole reviewed table."""
        records, answered = header.sample, self.rows
        if len(records.values) < header.height:
            records, answered = Records.joined([self.records, records]), np.arange(len(answered))
        features = records.features(header.columns)
        scores = self.membership(Candidates.of(features, records.keys(), header))
        scores[answered] = self.is_yes
        named = len(header.schema.columns)  # A rule names no component.
        features = Features(features.values[:, :named], features.columns[:named])
        return learn_rule(features, records.texts, scores > fitted.MEMBER_SCORE)[0]

    def _bags(self, background: int, rng: np.random.Generator) -> Mask:
        """Flag each tree's rows, among the answered rows and then the `background`."""
        bags = np.zeros((fitted.TREES, len(self.answered) + background), bool)
        unlabelled = len(self.answered) + np.arange(background)
        for rows, most in [
            (np.flatnonzero(self.is_yes), _ANSWERS_PER_TREE),
            (np.flatnonzero(~self.is_yes), _ANSWERS_PER_TREE),
            (unlabelled, min(fitted.BACKGROUND_PER_TREE, background // 5 + 1)),
        ]:
            drawn = rows if len(rows) <= most else rng.choice(rows, (fitted.TREES, most))
            bags[np.arange(fitted.TREES)[:, None], drawn] = True
        return bags

    def _share_of_yes(self, answered: Floats, rows: Floats) -> Floats:
        """Return, for each of `rows`, the share of yeses among identical answered rows, or NaN."""
        copies = first_copies(np.concatenate([answered, rows]))
        own, wanted = np.split(copies, [len(answered)])
        yeses, answers = (np.bincount(own, w, len(copies))[wanted] for w in (self.is_yes, None))
        return yeses / np.where(answers, answers, np.nan)


def with_prior(votes: Floats, prior: Floats | None, rows: Rows) -> Floats:
    """Return vote + (1 − vote) × prior for these `rows`, which `votes` follow."""
    return votes if prior is None else votes + (1 - votes) * prior[rows]


def _tfidf(columns: Sequence[Column], header: Header) -> dict[int, TermMatrix]:
    weights = header.idf_weights
    return {p: weighted(hashed_terms(columns[p].categories), weights[p]) for p in weights}
