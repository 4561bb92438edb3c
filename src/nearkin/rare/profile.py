"""What a search knows of the table as a whole: a scaling, and some rows to compare a group with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data.features import Column
from nearkin.data.metric import GAP, Floats, Mask, Rows, difference, level_markers
from nearkin.data.scaling import Scaler, sample_rows
from nearkin.errors import check_random_state
from nearkin.kernels.copies import first_copies
from nearkin.kernels.workers import Workers

_SAMPLE_CELLS = 1_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 1_000, 20_000
_BACKGROUND_ROWS = 512
_LINEAR_DEVIATIONS = 3  # a column is near-linear this many median deviations from its median
_WIDEST_TAIL = 8.0  # in asinh units, which makes about 3,000 times the central values
_LEAST_SPREAD = 1e-4
_LEAST_LOOSENESS = 0.05


def rows_to_sample(rows: int, width: int, random_state: int) -> Rows:
    """The rows whose values `Profile.of` takes."""
    check_random_state(random_state)
    size = min(max(_SAMPLE_CELLS // width, _FEWEST_SAMPLED), _MOST_SAMPLED)
    return sample_rows(rows, size, random_state)


@dataclass(frozen=True, eq=False)
class SoftScaler:
    """Scales numbers by asinh: linear around the median, and logarithmic in long tails."""

    nominal: Mask
    centres: Floats
    units: Floats
    spans: Floats
    floors: Floats
    ceilings: Floats

    @classmethod
    def fit(
        cls, columns: Sequence[Column], lows: Floats, highs: Floats, sample: Floats
    ) -> "SoftScaler":
        nominal = np.array([column.kind == "nominal" for column in columns])
        bottoms, centres, tops = _quantiles(sample, [0.01, 0.5, 0.99], np.nan_to_num(lows))
        deviations = np.abs(sample - centres)
        deviations[deviations == 0] = np.nan
        units = _quantiles(deviations, [0.5], np.where(highs > lows, highs - lows, 1.0))[0]
        low, bottom, top, high = _soften(np.array([lows, bottoms, tops, highs]), centres, units)
        # A wild value lies far out, but neither squashes the others nor outweighs every column.
        spans = np.maximum(top - bottom, np.minimum(high - low, _WIDEST_TAIL))
        spans = np.where(spans > 0, spans, 1.0)
        return cls(nominal, centres, units, spans, bottom - _WIDEST_TAIL, top + _WIDEST_TAIL)

    def transform(self, values: Floats) -> Floats:
        """A new matrix, with markers for levels and gaps (see `data.metric`)."""
        soft = _soften(values, self.centres, self.units)
        matrix = np.clip(soft, self.floors, self.ceilings) / self.spans
        matrix[:, self.nominal] = level_markers(values[:, self.nominal])
        matrix[np.isnan(matrix)] = GAP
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
    def of(
        cls, rows: int, columns: Sequence[Column], lows: Floats, highs: Floats, sample: Floats
    ) -> "Profile":
        """`sample` holds the unscaled values of `rows_to_sample`."""
        minmax = Scaler.from_summary(columns, lows, highs, sample, "minmax")
        with Workers(1) as workers:
            sample = sample[np.unique(first_copies(sample, workers))]
        soft = SoftScaler.fit(columns, lows, highs, sample)
        chosen = np.random.default_rng(0).permutation(len(sample))[:_BACKGROUND_ROWS]
        background = soft.transform(sample[chosen])
        pairs = [difference(background, np.roll(background, by, axis=0)) for by in range(1, 9)]
        spreads = np.mean([(apart**2).mean(axis=0) for apart in pairs], axis=0)
        return cls(rows, soft, minmax, background, spreads + _LEAST_SPREAD)

    def seed_weights(self, seeds: Floats) -> Floats:
        """Column weights that stress the columns in which these scaled rows are unusual."""
        return self._weights(_mean_squares(seeds, self.background) + _LEAST_SPREAD, 0.5)

    def group_weights(self, group: Floats) -> Floats:
        """Column weights that stress the columns in which these rows are unusual and agree."""
        to_others = _mean_squares(group, self.background) + _LEAST_SPREAD
        looseness = _mean_squares(group, group) / to_others + _LEAST_LOOSENESS
        weights: Floats = self._weights(to_others, 0.7) / np.sqrt(looseness)
        return weights

    def typical_distance(self, weights: Floats) -> float:
        """The root mean square distance between two of the table's rows."""
        return float(np.sqrt((weights * (self.spreads - _LEAST_SPREAD)).sum())) or 1.0

    def _weights(self, to_others: Floats, stress: float) -> Floats:
        # Dividing by the root of the spread goes halfway from equal ranges to equal variances.
        weights: Floats = (to_others / self.spreads) ** stress / np.sqrt(self.spreads)
        return weights


def _soften(values: Floats, centres: Floats, units: Floats) -> Floats:
    with np.errstate(over="ignore"):
        deviations = (values - centres) / units / _LINEAR_DEVIATIONS
    soft: Floats = np.arcsinh(np.clip(deviations, -1e300, 1e300))
    return soft


def _quantiles(values: Floats, levels: list[float], otherwise: Floats) -> Floats:
    """Levels × columns, gaps aside."""
    ordered = np.sort(np.ascontiguousarray(values.T))
    present = np.count_nonzero(ordered == ordered, axis=1)
    places = np.rint(np.outer(levels, present - 1)).astype(np.int64)
    return np.where(present, ordered[np.arange(len(ordered)), places], otherwise)


def _mean_squares(rows: Floats, others: Floats) -> Floats:
    """Per column, the mean squared difference between one of `rows` and one of `others`."""
    means: Floats = np.mean([(difference(others, row) ** 2).mean(axis=0) for row in rows], axis=0)
    return means
