"""All that is kept of a rare class to score new rows: a plain value, which holds no rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.models.rare_class.drift import Histogram
from nearkin.models.rare_class.inputs import Terms, terms_of, with_punctuation
from nearkin.models.rare_class.scorer import Scorer
from nearkin.models.rare_class.trees import Trees
from nearkin.models.rules.rule import Rule
from nearkin.neighbors.duplicates import row_hashes
from nearkin.neighbors.metric import category_indices
from nearkin.schema.columns import Column, Name, text_places
from nearkin.schema.components import with_components
from nearkin.schema.encoders import Texts, text_hashes, texts_in
from nearkin.schema.features import Features
from nearkin.schema.raw_table import RawTable
from nearkin.schema.schema import Schema

MOST_CATEGORIES = 50  # A column with more keeps only those that the model needs.
_IMPORTANT = 0.1


class Scored(NamedTuple):
    """Some rows' scores, and by a column's place their counts in the bins of its histogram."""

    scores: Floats
    counts: dict[int, Rows]


@dataclass(frozen=True, eq=False)
class RareClassModel:
    """A model of one class against all other rows. Places are among the extended columns.

    Attributes
    ----------
    schema
        It has no roles and no log templates.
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
    scorer: Scorer
    exceptions: Mapping[int, float]
    rule: Rule
    importances: Mapping[int, float]
    histograms: Mapping[int, Histogram]
    confirmed: int
    rejected: int
    shortened: tuple[int, ...] = ()

    def resting_on(self, places: Collection[int]) -> list[int]:
        """Return those of `places` that the answer rests on, singly or else all together."""
        columns, weights = (
            self.schema.extended_columns,
            [self.importances.get(p, 0) for p in places],
        )
        alone = [
            place
            for place, weight in zip(places, weights, strict=True)
            if weight > _IMPORTANT or columns[place].name in self.rule.names
        ]
        together = [place for place, weight in zip(places, weights, strict=True) if weight]
        return alone or (together if sum(weights) > _IMPORTANT else [])

    def schema_for(self, cells: RawTable) -> Schema:
        """Return the schema without the columns that a completed table lacks, if that may be."""
        found = self.schema.locate(cells.names)
        absent = [place for place, name in enumerate(found) if name is None]
        if needed := [self.schema.names[place] for place in self.resting_on(absent)]:
            raise InputError(
                f"The new rows lack the column{'s' if needed[1:] else ''} {listed(needed)}, on "
                "which the answer rests."
            )
        present = (
            c for c, name in zip(self.schema.columns, found, strict=True) if name is not None
        )
        return replace(self.schema, columns=tuple(present))

    def score(self, cells: RawTable, present: Features) -> Scored:
        """Score rows, each by itself. `present` is what `schema_for` makes of their `cells`."""
        features, texts = self._completed(cells, present)
        marked = with_punctuation(features, texts)
        terms = terms_of(marked.columns)
        scores = self.scorer.on(terms).scores(marked.values)
        if self.exceptions:
            digests = row_digests(features, texts)
            rows = np.flatnonzero(np.isin(digests, list(self.exceptions)))
            scores[rows] = [self.exceptions[digest] for digest in digests[rows].tolist()]
        counts = {
            place: histogram.counts(monitored(self.scorer, terms, marked.values, place))
            for place, histogram in self.histograms.items()
        }
        return Scored(scores, counts)

    def drifted(self, counts: Mapping[int, Rows]) -> dict[Name, float]:
        """Return the distance of each column that has drifted, if the answer rests on it."""
        distances = {place: self.histograms[place].drift(counts[place]) for place in counts}
        places = self.resting_on([place for place, distance in distances.items() if distance])
        return {self.schema.extended_columns[place].name: distances[place] for place in places}

    def with_fewer_categories(self) -> "RareClassModel":
        """Forget the categories that nothing tests or counts, where a column has many."""
        model = self
        for place, column in enumerate(self.schema.columns):
            if len(column.categories) > MOST_CATEGORIES:
                model = model._shortened(place, column)
        return model

    def _shortened(self, place: int, column: Column) -> "RareClassModel":
        forests, histograms = (self.scorer.trees, self.scorer.prior), dict(self.histograms)

        def tests(trees: Trees) -> Rows:
            return np.flatnonzero((trees.columns == place) & (trees.steps > 0) & (trees.lows >= 0))

        def recoded(trees: Trees) -> Trees:
            lows, highs, nodes = trees.lows.copy(), trees.highs.copy(), tests(trees)
            lows[nodes] = highs[nodes] = kept.searchsorted(lows[nodes])
            return trees._replace(lows=lows, highs=highs)

        counted = histograms[place].points if place in histograms else np.empty(0)
        kept = np.unique(np.concatenate([counted, *(t.lows[tests(t)] for t in forests if t)]))
        if place in histograms:
            histograms[place] = histograms[place]._replace(
                points=kept.searchsorted(counted).astype(float)
            )
        columns, (trees, prior) = list(self.schema.columns), forests
        columns[place] = column._replace(categories=tuple(map(column.spell, kept)))
        return replace(
            self,
            schema=replace(self.schema, columns=tuple(columns)),
            scorer=Scorer(self.scorer.texts, recoded(trees), prior and recoded(prior)),
            histograms=histograms,
            shortened=(*self.shortened, place),
        )

    def _completed(self, cells: RawTable, present: Features) -> tuple[Features, Texts]:
        """Add the absent columns as missing values, and any components."""
        values, columns, names = present.values, list(self.schema.columns), set(present.names)
        places = [place for place, column in enumerate(columns) if column.name in names]
        if len(places) < len(columns):
            values = np.full((cells.height, len(columns)), np.nan)
            values[:, places] = present.values
        texts: dict[int, Sequence[str | None]] = {}
        for place in text_places(columns):
            [name] = Schema((columns[place],)).locate(cells.names)
            texts[place] = [None] * cells.height if name is None else texts_in(cells, name)
        for place, column in zip(places, present.columns, strict=True):
            columns[place] = column
        features = Features(values, tuple(columns))
        return with_components(features, self.schema.components, cells), texts


def monitored(scorer: Scorer, terms: Terms, values: Floats, place: int) -> Floats:
    """Return a column as its histogram counts it. Of a text, that is whether it is familiar."""
    if place not in scorer.texts:
        return values[:, place]
    flags = scorer.texts[place].are_familiar(terms[place])
    return np.append(np.nan, flags[1:])[category_indices(values[:, place])]


def row_digests(features: Features, texts: Texts) -> Rows:
    """Return a hash of each row's cells, which does not depend on how categories are numbered."""
    keys = features.values.copy()
    for place, column in enumerate(features.columns):
        if place in texts:
            keys[:, place] = text_hashes(texts[place])
        elif column.kind == "nominal":
            keys[:, place] = text_hashes([None, *column.categories])[
                category_indices(keys[:, place])
            ]
    return row_hashes(keys)
