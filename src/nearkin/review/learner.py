"""What a review learns: a forest on the answers, with a sample of the table as the background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.data.columns import Column
from nearkin.data.metric import Floats, Mask, Rows
from nearkin.kernels.copies import first_copies
from nearkin.kernels.forest import NODE, Nodes, grow_tree, mean_scores
from nearkin.kernels.workers import Workers
from nearkin.review import constants as fitted
from nearkin.review.saved import History

_CELLS_AT_ONCE = 1_000_000
_ANSWERS_PER_TREE = 1000  # of each kind


class Twins(NamedTuple):
    """Identical rows: the first row of each group, and the group of each row."""

    firsts: Rows
    groups: Rows

    @classmethod
    def of(cls, values: Floats, workers: Workers) -> "Twins":
        copies = first_copies(values, workers)
        is_first = copies == np.arange(len(values))
        return cls(np.flatnonzero(is_first), is_first.cumsum()[copies] - 1)


class Forest(NamedTuple):
    nodes: Nodes
    roots: Rows

    def scores(
        self, values: Floats, rows: Rows, workers: Workers, trees: int = fitted.TREES
    ) -> Floats:
        """From 0 to 1, the vote of the first `trees` for each of `rows`."""

        def chunk(start: int, stop: int) -> Floats:
            return mean_scores(self.nodes, self.roots[:trees], values, rows[start:stop])

        return np.concatenate([np.empty(0), *workers.run(chunk, len(rows), "Scoring", first=256)])


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a review learns from: the rows answered yes or no, and a sample of the table."""

    columns: Sequence[Column]
    answered: Floats
    is_yes: Mask
    sample: Floats
    random_state: int

    @classmethod
    def of(cls, history: History) -> "Evidence":
        header, latest = history.header, history.latest()
        steps = [latest[row] for row in sorted(latest) if latest[row].answer != "skip"]
        answered = np.array([step.values for step in steps])
        is_yes = np.array([step.answer == "yes" for step in steps])
        return cls(header.columns, answered, is_yes, header.sample, header.random_state)

    def membership(self, values: Floats, twins: Twins, workers: Workers) -> Floats:
        """A score from 0 to 1 for each row. One identical to answered rows takes their answers."""
        scores = self.forest(workers).scores(values, twins.firsts, workers)
        step = len(self.answered) + _CELLS_AT_ONCE // len(self.columns)
        for start in range(0, len(scores), step):
            block = slice(start, start + step)
            said = self._share_of_yes(values[twins.firsts[block]], workers)
            scores[block] = np.where(np.isnan(said), scores[block], said)
        return scores[twins.groups]

    def forest(self, workers: Workers) -> Forest:
        """Each tree takes its own draw from the sample to be non-members, as most rows are."""
        background = self.sample[np.isnan(self._share_of_yes(self.sample, workers))]
        values = np.concatenate([self.answered, background])
        is_yes = np.concatenate([self.is_yes, np.zeros(len(background), bool)])
        draws = [
            (np.flatnonzero(self.is_yes), _ANSWERS_PER_TREE),
            (np.flatnonzero(~self.is_yes), _ANSWERS_PER_TREE),
            (
                np.arange(len(self.answered), len(values)),
                min(fitted.BACKGROUND_PER_TREE, len(background) // 5 + 1),
            ),
        ]
        nominal = np.array([column.kind == "nominal" for column in self.columns])
        tries = math.ceil(math.sqrt(len(self.columns)))
        rng = np.random.default_rng([self.random_state, len(self.answered)])
        trees = []
        for _ in range(fitted.TREES):
            rows = [r if len(r) <= n else r[rng.integers(len(r), size=n)] for r, n in draws]
            trees.append(grow_tree(values, is_yes, np.concatenate(rows), nominal, tries, rng))
        roots = np.cumsum([0, *map(len, trees[:-1])])
        return Forest(np.frombuffer(b"".join(map(bytes, trees)), NODE), roots)

    def _share_of_yes(self, values: Floats, workers: Workers) -> Floats:
        """For each row, among the answered rows identical to it; NaN where there are none."""
        copies = first_copies(np.concatenate([self.answered, values]), workers)
        own, wanted = np.split(copies, [len(self.answered)])
        yeses, answers = (np.bincount(own, w, len(copies))[wanted] for w in (self.is_yes, None))
        return yeses / np.where(answers, answers, np.nan)
