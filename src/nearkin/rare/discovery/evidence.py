"""The evidence that a group from a search is neither chance nor a cut through a continuum.

A group must pass four tests. Each gives the log of the ratio by which it does, and the evidence is
the least of these, so it is positive only for a group that passes all.

1. Its isolation is high.
2. There is a valley between it and the nearest other rows, and no single category, zero or missing
   value makes that valley.
3. No search could pick such rows if each column were shuffled. This is a two-part code (minimum
   description length): what the group's narrow ranges save must pay for naming its rows,
   log C(n, k), which allows for every group that might be tried. Shuffling fills the voids between
   correlated columns, so a group also passes by a gap that is too wide for chance, as in `tails`.
4. The table's random rows seldom form a group that is as isolated.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, rel_entr

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.metric import MISSING_CODE, decode_categories, difference
from nearkin.rare.discovery import constants as fitted
from nearkin.rare.lookup.neighbours import Neighbours, scaled_rows
from nearkin.rare.lookup.weighted_metric import WeightedMetric
from nearkin.rare.null_distribution import NullDistribution
from nearkin.rare.pagerank.local_search import objective_of
from nearkin.sampling import at_most
from nearkin.schema.text.tfidf import WORDS, TermMatrix, word_uses

_MOST_MEMBERS, _MOST_OTHERS, _FEWEST_OTHERS = 200, 1_000, 10
_COVERED_SHARES = 1.0, 0.9, 0.7  # of a group's rows, by a range in one column
_RANGE_COST = 2.0  # in nats, beside log(rows): for the share, and for the range's width


class Candidate(NamedTuple):
    """A group as distinct rows, with the exemplar first."""

    members: Rows
    nearby: Rows
    isolation: float
    metric: WeightedMetric
    evidence: float = -np.inf


class GroupTests:
    """Weighs groups against a `sample` of their table's unscaled rows."""

    def __init__(self, table: Neighbours, sample: Floats, null: NullDistribution) -> None:
        self.table, self._sample, self._null = table, sample, null
        self._is_derived = np.array([bool(column.derived) for column in null.data.columns])

    def evidence(self, group: Candidate) -> float:
        """The first test that fails settles it, since the later cost more."""
        members, objective = group.members, objective_of(group.isolation)
        others = group.nearby[~np.isin(group.nearby, members)]
        least = objective - objective_of(fitted.LEAST_ISOLATION)
        if least <= 0 or not len(others):
            return min(least, 0.0)
        valley, gap = self._valley_and_gap(members, others[:_MOST_OTHERS], group.metric)
        least = min(least, valley)
        if least > max(gap, 0):  # A wider gap passes the third test by itself.
            least = min(least, max(gap, self._compression(members)))
        if least > 0:
            least = min(least, self._null.excess(objective, least))
        return least

    def _valley_and_gap(
        self, members: Rows, others: Rows, metric: WeightedMetric
    ) -> tuple[float, float]:
        """Compare members and as many of the nearest others, by their distances to the members."""
        table, few = self.table, fitted.FEWEST_MEMBERS
        size, some = table.counts(members).sum(), at_most(members, _MOST_MEMBERS)
        group = scaled_rows(table, some.repeat(table.counts(some).clip(max=few)))
        points = np.vstack([group, scaled_rows(table, others)])
        usual = np.sort(group, axis=0)[len(group) // 2]
        is_tied = ((group == usual).mean(axis=0) >= 0.5) | (usual >= MISSING_CODE)
        # Derived counts and their missing values step together, so none of them makes a valley.
        metric = replace(metric, weights=metric.weights * ~(is_tied & self._is_derived))
        step = _largest_step(points, group, usual, metric.plain_weights * is_tied)
        squares = metric.squares_to(group)(points) - step
        own, theirs = np.split(np.sqrt(np.sort(squares).clip(min=0)), [len(group)])
        nearest = np.sort(theirs[:, : few - 1].mean(axis=1))[: max(len(members), _FEWEST_OTHERS)]
        inside, top = np.quantile(own[:, 1:few].mean(axis=1), [0.5, 0.75])
        bottom, outside = np.quantile(nearest, [0.1, 0.5])
        spread = 1.01 * outside - bottom + top - inside + 1e-3 * metric.typical
        needed = fitted.LEAST_SEPARATION + fitted.SEPARATION_ERRORS / np.sqrt(size)
        width = max(np.median(own[:, -1]), fitted.LEAST_WIDTH * metric.typical)
        log_odds = np.log(table.profile.rows / fitted.FALSE_ALARMS)
        gap = theirs.min() / width / max(1, np.expm1(log_odds / size))
        valley, gap = np.log(np.maximum([(outside - inside) / spread / needed, gap], 0.01))
        return float(valley), float(gap)

    @cached_property
    def _points(self) -> Floats:
        """The scaled sample as columns × rows, each column sorted."""
        return np.sort(self.table.profile.asinh.transform(self._sample).T, axis=1)

    def _compression(self, members: Rows) -> float:
        """The nats per member that are saved by coding the group apart from the other rows."""
        profile, counts = self.table.profile, self.table.counts(members)
        rows, size = profile.rows, int(counts.sum())
        some = scaled_rows(self.table, at_most(members.repeat(counts), _MOST_MEMBERS))
        saved = 0.0
        for place, (own, all_rows) in enumerate(zip(np.sort(some.T), self._points, strict=True)):
            if place in profile.texts:
                inside, overall = (_word_shares(profile.texts[place], c) for c in (own, all_rows))
                inside, overall, cost = inside[inside > 0], overall[inside > 0], np.log(WORDS)
            else:
                inside, overall = _narrowest(own, all_rows, bool(profile.asinh.is_numeric[place]))
                cost = np.log(size) + _RANGE_COST
            overall = np.maximum(overall, np.maximum(inside * size / rows, 1 / len(all_rows)))
            gains = size * (rel_entr(inside, overall) + rel_entr(1 - inside, 1 - overall)) - cost
            gains = gains[(inside > overall) & (gains > 0)]
            saved += gains.sum() if place in profile.texts else gains.max(initial=0)
        naming = -np.log(rows + 1) - betaln(size + 1, rows - size + 1)
        return float((saved - naming + np.log(fitted.FALSE_ALARMS)) / size)


def _largest_step(points: Floats, group: Floats, usual: Floats, weights: Floats) -> Any:
    """Points × group: the squares in each point's farthest column from the `usual` member."""
    places = (weights * difference(points, usual) ** 2).argmax(axis=1)
    cells = points[np.arange(len(points)), places]
    return weights[places, None] * difference(cells[:, None], group.T[places]) ** 2


def _narrowest(own: Floats, overall: Floats, is_numeric: bool) -> tuple[Floats, Floats]:
    """For some shares of the sorted cells `own`, the least share of `overall` in a range of them.

    A range of categories is one category, and missing values are in no range.
    """
    present, shares = own[own != MISSING_CODE], []
    below, through = overall.searchsorted(present), overall.searchsorted(present, "right")
    for count in {int(np.ceil(share * len(own))) for share in _COVERED_SHARES}:
        first, last = np.arange(len(present) - count + 1), np.arange(count - 1, len(present))
        widths = (through[last] - below[first])[is_numeric | (present[first] == present[last])]
        shares.append((count / len(own), widths.min(initial=len(overall)) / len(overall)))
    inside, outside = np.transpose(shares)
    return inside, outside


def _word_shares(vectors: TermMatrix, codes: Floats) -> Floats:
    return word_uses(vectors[decode_categories(codes)]) / len(codes)
