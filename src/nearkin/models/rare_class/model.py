"""All that is kept of a rare class to score new rows: a plain value, which holds no rows."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.models.rare_class.drift import Histogram
from nearkin.models.rare_class.scorer import Scorer
from nearkin.models.rare_class.text_features import TextFeatures, terms_of, with_punctuation
from nearkin.models.rare_class.trees import Trees
from nearkin.models.rules.rule import Rule
from nearkin.neighbors.duplicates import row_hashes
from nearkin.neighbors.metric import category_indices
from nearkin.schema.columns import Name
from nearkin.schema.components import with_components
from nearkin.schema.encoders import Strings, Texts, locate, text_hashes, texts_in
from nearkin.schema.features import Features
from nearkin.schema.raw_table import RawTable
from nearkin.schema.schema import Schema

MOST_CATEGORIES = 50  # A column with more keeps only those that the model needs.
_IMPORTANT = 0.1


@dataclass(frozen=True, eq=False)
class RareClassModel:
    """A model of one class against all other rows. Places are among the extended columns.

    Attributes
    ----------
    schema
        It has no roles and no log templates.
    texts
        By place, the features of each text column.
    forests
        The forest of the answers, and then that of any cold-start prior.
    exceptions
        By its digest, the answer on each row that the trees get wrong.
    importances
        By place, the mean score that the confirmed rows lose if they get random values there.
    histograms
        By place, the distribution of each column that has some importance or is in the rule.
    confirmed, rejected
        How many members and non-members it learned from.
    shortened
        The places of the columns that have lost categories.
    """

    schema: Schema
    texts: Mapping[int, TextFeatures]
    forests: list[Trees]
    exceptions: Mapping[int, float]
    rule: Rule
    importances: Mapping[int, float]
    histograms: Mapping[int, Histogram]
    confirmed: int
    rejected: int
    shortened: tuple[int, ...] = ()

    def resting_on(self, places: Collection[int]) -> list[int]:
        """Return those of `places` that the answer rests on, singly or else all together."""
        columns, named = self.schema.extended_columns, self.rule.names
        weights = {place: self.importances.get(place, 0) for place in places}
        alone = [p for p in places if weights[p] > _IMPORTANT or columns[p].name in named]
        together = [place for place in places if weights[place]]
        return alone or (together if sum(weights.values()) > _IMPORTANT else [])

    def schema_for(self, cells: RawTable) -> Schema:
        """Return the schema without the columns that a completed table lacks, if that may be."""
        found = self.schema.locate(cells.names)
        absent = [place for place, name in enumerate(found) if name is None]
        if needed := [self.schema.names[place] for place in self.resting_on(absent)]:
            raise InputError(
                f"The new rows lack the column{'s' if needed[1:] else ''} {listed(needed)}, on "
                "which the answer rests."
            )
        present = [self.schema.columns[p] for p, name in enumerate(found) if name is not None]
        return replace(self.schema, columns=tuple(present))

    def score(self, cells: RawTable, present: Features) -> tuple[Floats, dict[int, Rows]]:
        """Return each row's score, and by place the rows' counts in the bins of each histogram.

        `present` is what `schema_for` makes of the `cells`.
        """
        features, texts = self._completed(cells, present)
        marked = with_punctuation(features, texts)
        scorer = Scorer(self.texts, terms_of(marked.columns))
        scores = scorer.scores(self.forests, marked.values)
        if self.exceptions:
            digests = row_digests(features, texts)
            rows = np.flatnonzero(np.isin(digests, list(self.exceptions)))
            scores[rows] = [self.exceptions[digest] for digest in digests[rows].tolist()]
        return scores, {
            place: histogram.counts(scorer.monitored(marked.values, place))
            for place, histogram in self.histograms.items()
        }

    def drifted(self, counts: Mapping[int, Rows]) -> dict[Name, float]:
        """Return the distance of each column that has drifted, if the answer rests on it."""
        distances = {place: self.histograms[place].drift(counts[place]) for place in counts}
        places = self.resting_on([place for place, distance in distances.items() if distance])
        return {self.schema.extended_columns[place].name: distances[place] for place in places}

    def with_fewer_categories(self) -> "RareClassModel":
        """Forget the categories that nothing tests or counts, where a column has many."""
        columns = list(self.schema.columns)
        shortened = tuple(p for p, c in enumerate(columns) if len(c.categories) > MOST_CATEGORIES)
        forests, histograms = deepcopy((self.forests, self.histograms))
        for place in shortened:
            tests = [(trees, trees.category_tests(place)) for trees in forests]
            counted = histograms[place].points if place in histograms else np.empty(0)
            kept = np.unique(np.hstack([counted, *(trees.lows[nodes] for trees, nodes in tests)]))
            counted[:] = kept.searchsorted(counted)
            for trees, nodes in tests:
                trees.lows[nodes] = trees.highs[nodes] = kept.searchsorted(trees.lows[nodes])
            categories = tuple(map(columns[place].spell, kept))
            columns[place] = columns[place]._replace(categories=categories)
        model = replace(self, forests=forests, histograms=histograms, shortened=shortened)
        return replace(model, schema=replace(self.schema, columns=tuple(columns)))

    def _completed(self, cells: RawTable, present: Features) -> tuple[Features, Texts]:
        """Add the absent columns as missing values, and any components."""
        values, columns, names = present.values, list(self.schema.columns), set(present.names)
        places = [place for place, column in enumerate(columns) if column.name in names]
        if len(places) < len(columns):
            values = np.full((cells.height, len(columns)), np.nan)
            values[:, places] = present.values
        texts: dict[int, Strings] = {}
        for place in self.texts:
            [name] = locate([columns[place].name], cells.names)
            texts[place] = [None] * cells.height if name is None else texts_in(cells, name)
        for place, column in zip(places, present.columns, strict=True):
            columns[place] = column
        features = Features(values, tuple(columns))
        return with_components(features, self.schema.components, cells), texts


def row_digests(features: Features, texts: Texts) -> Rows:
    """Return a hash of each row's cells, which does not depend on how categories are numbered."""
    keys = features.values.copy()
    for place, column in enumerate(features.columns):
        if place in texts:
            keys[:, place] = text_hashes(texts[place])
        elif column.kind == "nominal":
            hashes = text_hashes([None, *column.categories])
            keys[:, place] = hashes[category_indices(keys[:, place])]
    return row_hashes(keys)
