"""What a search knows of the table as a whole: its scalings, background rows and column weights.

The weights compare some rows S with the background B, one column at a time. With m(S, T) the mean
squared difference between a row of S and a row of T::

    contrast  = m(S, B) / m(B, B)
    surprisal = −log(share of the pairs from S and B within NEAR_RADIUS √m(B, B))
    scatter   = m(S, S) / m(S, B)

    seed weight  = contrast^SEED_CONTRAST_POWER  × surprisal^SURPRISAL_POWER / √m(B, B)
    group weight = contrast^GROUP_CONTRAST_POWER × surprisal^SURPRISAL_POWER / √(m(B, B) × scatter)

So a column counts for more where the rows lie far out, where few others are near them, and where
they agree. Dividing by √m(B, B) goes halfway from equal ranges to equal variances. The constants
that end in FLOOR are added to keep each term positive and finite.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import diags_array, vstack

from nearkin.arrays import Floats
from nearkin.models.scaling import Scaler
from nearkin.neighbors.duplicates import Duplicates
from nearkin.neighbors.metric import category_indices, difference
from nearkin.rare import constants as fitted
from nearkin.rare.lookup.weighted_metric import Texts, WeightedMetric, text_squares
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Column, text_places
from nearkin.schema.dataset import Dataset
from nearkin.schema.features import Extremes
from nearkin.schema.text.tfidf import hashed_terms, idf_weights, weighted

_SAMPLE_CELLS = 1_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 1_000, 20_000


@dataclass(frozen=True, eq=False)
class Profile:
    """It depends only on the row count, the columns' extremes, the texts' counts and a sample."""

    rows: int
    asinh: Scaler  # for method="auto"
    minmax: Scaler  # for method="leri"
    background: Floats  # distinct rows in random order, scaled by `asinh`
    mean_squares: Floats  # per column, the mean squared difference between two background rows
    texts: Texts
    idf_weights: Mapping[int, Floats]
    factors: Floats | float = 1.0  # multiply the weights of the columns that are not text

    @classmethod
    def of(cls, tables: Sequence[Dataset], sample: Floats) -> "Profile":
        """Profile tables that have the same columns as one, from a `sample` of them all."""
        columns, extremes = tables[0].columns, Extremes.joined(data.extremes for data in tables)
        minmax = Scaler.fit(columns, extremes, sample, "minmax")
        sample = sample[Duplicates(sample).distinct]
        asinh = Scaler.fit(columns, extremes, sample, "asinh")
        chosen = np.random.default_rng(0).permutation(len(sample))[: fitted.BACKGROUND_ROWS]
        background = asinh.transform(sample[chosen])
        pairs = [difference(background, np.roll(background, by, axis=0)) for by in range(1, 9)]
        mean_squares = np.mean([(apart**2).mean(axis=0) for apart in pairs], axis=0)
        texts, weights = {}, {}
        for place in text_places(columns):
            terms = hashed_terms(columns[place].categories)
            counts = np.sum([data.category_counts(place) for data in tables], axis=0)
            weights[place] = idf_weights(terms, counts, fitted.HALF_TRUSTED_USES)
            texts[place], cells = weighted(terms, weights[place]), background[:, place]
            mean_squares[place] = text_squares(texts[place], cells, cells).mean()
        mean_squares += fitted.MEAN_SQUARE_FLOOR
        rows = sum(data.height for data in tables)
        return cls(rows, asinh, minmax, background, mean_squares, texts, weights)

    def of_sample(self, values: Floats) -> "Profile":
        """Return the profile of just the profiled sample, with other templates' vectors emptied."""
        texts = {}
        for place, vectors in self.texts.items():
            uses = np.bincount(category_indices(values[:, place]), minlength=vectors.shape[0])
            texts[place] = diags_array(uses > 0, dtype=vectors.dtype, format="csr") @ vectors
        return replace(self, rows=len(values), texts=texts)

    def with_categories(self, columns: Sequence[Column]) -> "Profile":
        """Return the profile with vectors for the further log templates that `columns` have."""
        texts = dict(self.texts)
        for place, vectors in self.texts.items():
            if new := columns[place].categories[vectors.shape[0] - 1 :]:
                more = weighted(hashed_terms(new), self.idf_weights[place])
                texts[place] = vstack([vectors, more[1:]], "csr")
        return replace(self, texts=texts)

    def seed_weights(self, seeds: Floats) -> Floats:
        """Return weights that favour the columns in which these scaled rows are unusual."""
        return self._weights(*self._compare(seeds, self.background), fitted.SEED_CONTRAST_POWER)

    def group_weights(self, group: Floats) -> Floats:
        """Return weights that favour the columns in which these rows are unusual and agree."""
        between, near_share = self._compare(group, self.background)
        within, _ = self._compare(group, group)
        scatter = within / (between + fitted.MEAN_SQUARE_FLOOR) + fitted.SCATTER_FLOOR
        weights = self._weights(between, near_share, fitted.GROUP_CONTRAST_POWER)
        return weights / np.sqrt(scatter)

    def metric(self, weights: Floats, text_weight: float) -> WeightedMetric:
        """Return the metric with these weights, those of text multiplied by `text_weight`."""
        factors = np.ones(len(weights)) * self.factors
        factors[list(self.texts)] = text_weight
        weights = weights * factors
        mean_square = (weights * (self.mean_squares - fitted.MEAN_SQUARE_FLOOR)).sum()
        return WeightedMetric(weights, self.texts, float(np.sqrt(mean_square)) or 1.0)

    def _weights(self, between: Floats, near_share: Floats, contrast_power: float) -> Floats:
        surprisal = fitted.SURPRISAL_FLOOR - np.log(near_share + fitted.NEAR_SHARE_FLOOR)
        contrast = (between + fitted.MEAN_SQUARE_FLOOR) / self.mean_squares
        weights: Floats = contrast**contrast_power * surprisal**fitted.SURPRISAL_POWER
        return weights / np.sqrt(self.mean_squares)

    def _compare(self, rows: Floats, others: Floats) -> tuple[Floats, Floats]:
        """Return each column's mean squared difference, and its share of near pairs."""
        texts = {p: text_squares(self.texts[p], rows[:, p], others[:, p]) for p in self.texts}
        total, near = np.zeros((2, rows.shape[1]))
        for number, row in enumerate(rows):
            squares = difference(others, row) ** 2
            for place, between in texts.items():
                squares[:, place] = between[number]
            total += squares.mean(axis=0)
            near += (squares <= fitted.NEAR_RADIUS**2 * self.mean_squares).mean(axis=0)
        return total / len(rows), near / len(rows)


def profiled_sample(data: Dataset, seed: int) -> Floats:
    """Return the unscaled values of the rows that a table is profiled on."""
    size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_SAMPLED, _MOST_SAMPLED)
    return data.take(sample_rows(data.height, size, seed)).values
