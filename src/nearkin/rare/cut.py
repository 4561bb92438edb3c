"""Where a ranking stops being the seed's group, and how clearly that group stands apart.

The constants were fitted on public tables with known rare classes, and then rounded.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.data.metric import Floats

_RARE_SHARE = 0.03  # past this share of the table, size counts heavily against a group
_FEWEST_ROWS = 300  # a smaller table counts as this many, or a handful of rows would not be rare
_LOOK_AHEAD = 0.3
# Weak links, by which a heap of identical rows is a group only if little else is near it.
_COPY_LINK, _MOST_COPY_LINKS = 0.1, 20


@dataclass(frozen=True, eq=False)
class Sweep:
    """Facts about each row of a ranking. Distances are in units of the table's typical distance."""

    leaks: Floats  # the strength of the links that leave this row and those before it
    degrees: Floats
    copies: Floats
    table_rows: int
    to_seeds: Floats  # to the nearest seed
    to_table: Floats  # the root mean square distance to the table's rows

    def merits(self) -> Floats:
        """How good a group the first 1, 2, ... rows make."""
        sizes = np.arange(1, len(self.leaks) + 1)
        among_copies = _COPY_LINK * np.clip(self.copies - 1, 0, _MOST_COPY_LINKS)
        conductance = self.leaks / np.cumsum(self.degrees + among_copies)
        share = np.cumsum(self.copies) / max(self.table_rows, _FEWEST_ROWS)
        remoteness = np.cumsum(np.log(self.to_table)) / sizes
        clearance = _mean_ahead(np.log(self.to_seeds / self.to_table[0] + 0.01))
        merits: Floats = (
            -np.log(conductance + 0.01)
            - 0.6 * np.log1p((share / _RARE_SHARE) ** 2)
            - 0.05 * np.log(sizes)
            + 1.6 * remoteness
            + 0.2 * clearance
        )
        return merits

    def isolation(self, size: int) -> float:
        """From 0 to 1, how clearly the first `size` rows are few and apart."""
        return float(1 / (1 + np.exp(3 - self.merits()[size - 1])))


def _mean_ahead(values: Floats) -> Floats:
    """For each place, the mean of the next values: more of them for later places."""
    starts = np.minimum(np.arange(1, len(values) + 1), len(values) - 1)
    stops = np.minimum(starts + np.ceil(_LOOK_AHEAD * starts).astype(np.int64) + 1, len(values))
    sums = np.concatenate([[0], np.cumsum(values)])
    means: Floats = (sums[stops] - sums[starts]) / (stops - starts)
    return means
