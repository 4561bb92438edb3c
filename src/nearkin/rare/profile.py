"""What a search knows of the table as a whole: a scaling, and some rows to compare a group with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.dataset import Dataset
from nearkin.data.features import Extremes
from nearkin.data.metric import GAP, Floats, Mask, Rows, difference, level_markers
from nearkin.data.sampling import sample_rows
from nearkin.data.scaling import Scaler, sorted_columns
from nearkin.data.sentinels import Sentinels
from nearkin.kernels.copies import first_copies
from nearkin.kernels.workers import ALONE
from nearkin.rare import constants as fitted

_SAMPLE_CELLS = 1_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 1_000, 20_000


@dataclass(frozen=True, eq=False)
class SoftScaler:
    """Scales numbers by asinh: linear around the median, and logarithmic in long tails."""

    nominal: Mask
    centres: Floats
    units: Floats
    spans: Floats
    floors: Floats
    ceilings: Floats
    sentinels: Sentinels

    @classmethod
    def fit(cls, columns: Sequence[Column], extremes: Extremes, sample: Floats) -> "SoftScaler":
        nominal = np.array([column.kind == "nominal" for column in columns])
        ordered = sorted_columns(sample)
        sentinels, (lows, highs, _) = Sentinels.set_aside(ordered, extremes, ~nominal)
        bottoms, centres, tops = _quantiles(ordered, [0.01, 0.5, 0.99], np.nan_to_num(lows))
        deviations = np.abs(ordered - centres[:, None])
        deviations[deviations == 0] = np.nan
        deviations.sort()
        units = _quantiles(deviations, [0.5], np.where(highs > lows, highs - lows, 1.0))[0]
        low, bottom, top, high = _soften(np.array([lows, bottoms, tops, highs]), centres, units)
        # A wild value lies far out, but neither squashes the others nor outweighs every column.
        spans = np.maximum(top - bottom, np.minimum(high - low, fitted.WIDEST_TAIL))
        spans = np.where(spans > 0, spans, 1.0)
        floors, ceilings = bottom - fitted.WIDEST_TAIL, top + fitted.WIDEST_TAIL
        return cls(nominal, centres, units, spans, floors, ceilings, sentinels)

    def transform(self, values: Floats) -> Floats:
        """A new matrix, with markers for levels and gaps (see `data.metric`)."""
        soft = _soften(values, self.centres, self.units)
        matrix = np.clip(soft, self.floors, self.ceilings) / self.spans
        matrix[:, self.nominal] = level_markers(values[:, self.nominal])
        matrix[np.isnan(matrix)] = GAP
        self.sentinels.mark(values, matrix)
        return matrix


@dataclass(frozen=True, eq=False)
class Profile:
    """A function of the row count, the columns' extremes and a seeded sample, and nothing else."""

    rows: int
    soft: SoftScaler  # for method="auto"
    minmax: Scaler  # for method="leri"
    background: Floats  # distinct rows in random order, soft-scaled
    spreads: Floats  # per column, the mean squared difference between two background rows

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Profile":
        sample = data.take(profiled_rows(data, seed)).values
        minmax = Scaler.fit(data.columns, data.extremes, sample, "minmax")
        sample = sample[np.unique(first_copies(sample, ALONE))]
        soft = SoftScaler.fit(data.columns, data.extremes, sample)
        chosen = np.random.default_rng(0).permutation(len(sample))[: fitted.BACKGROUND_ROWS]
        background = soft.transform(sample[chosen])
        pairs = [difference(background, np.roll(background, by, axis=0)) for by in range(1, 9)]
        spreads = np.mean([(apart**2).mean(axis=0) for apart in pairs], axis=0)
        return cls(data.height, soft, minmax, background, spreads + fitted.LEAST_SPREAD)

    def seed_weights(self, seeds: Floats) -> Floats:
        """Column weights that stress the columns in which these scaled rows are unusual."""
        return self._weights(
            _mean_squares(seeds, self.background) + fitted.LEAST_SPREAD, fitted.SEED_STRESS
        )

    def group_weights(self, group: Floats) -> Floats:
        """Column weights that stress the columns in which these rows are unusual and agree."""
        to_others = _mean_squares(group, self.background) + fitted.LEAST_SPREAD
        looseness = _mean_squares(group, group) / to_others + fitted.LEAST_LOOSENESS
        weights: Floats = self._weights(to_others, fitted.GROUP_STRESS) / np.sqrt(looseness)
        return weights

    def typical_distance(self, weights: Floats) -> float:
        """The root mean square distance between two of the table's rows."""
        return float(np.sqrt((weights * (self.spreads - fitted.LEAST_SPREAD)).sum())) or 1.0

    def _weights(self, to_others: Floats, stress: float) -> Floats:
        # Dividing by the root of the spread goes halfway from equal ranges to equal variances.
        weights: Floats = (to_others / self.spreads) ** stress / np.sqrt(self.spreads)
        return weights


def profiled_rows(data: Dataset, seed: int) -> Rows:
    size = min(max(_SAMPLE_CELLS // len(data.columns), _FEWEST_SAMPLED), _MOST_SAMPLED)
    return sample_rows(data.height, size, seed)


def _soften(values: Floats, centres: Floats, units: Floats) -> Floats:
    with np.errstate(over="ignore"):
        deviations = (values - centres) / units / fitted.LINEAR_DEVIATIONS
    soft: Floats = np.arcsinh(np.clip(deviations, -1e300, 1e300))
    return soft


def _quantiles(ordered: Floats, levels: list[float], otherwise: Floats) -> Floats:
    """Levels × columns, from sorted columns, gaps aside."""
    present = np.count_nonzero(ordered == ordered, axis=1)
    places = np.rint(np.outer(levels, present - 1)).astype(np.int64)
    return np.where(present, ordered[np.arange(len(ordered)), places], otherwise)


def _mean_squares(rows: Floats, others: Floats) -> Floats:
    """Per column, the mean squared difference between one of `rows` and one of `others`."""
    means: Floats = np.mean([(difference(others, row) ** 2).mean(axis=0) for row in rows], axis=0)
    return means
