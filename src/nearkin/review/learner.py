"""What a review learns: a forest on the answers, with a sample of the table as the background."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearkin.data.bags import Bags, terms_of, weighted
from nearkin.data.columns import Column
from nearkin.data.features import Features
from nearkin.data.metric import Floats, Mask, Rows
from nearkin.kernels.copies import first_copies
from nearkin.kernels.forest import NODE, Nodes, grow_tree, mean_scores
from nearkin.kernels.workers import Workers
from nearkin.review import constants as fitted
from nearkin.review.clues import Clues, with_clues
from nearkin.review.records import Records
from nearkin.review.saved import Header, History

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


class Candidates(NamedTuple):
    """A table's rows, ready to be scored.

    Attributes:
        keys: What tells rows apart, with text as it is typed.
        twins: The rows with the same keys, which share an answer.
        alike: The rows with the same values, which the trees cannot tell apart.
        bags: By a text column's place, the bags of its patterns.
    """

    values: Floats
    columns: tuple[Column, ...]
    keys: Floats
    twins: Twins
    alike: Twins
    bags: Mapping[int, Bags]

    @classmethod
    def of(cls, features: Features, keys: Floats, header: Header, workers: Workers) -> "Candidates":
        bags, alike = _bags(features.columns, header), Twins.of(features.values, workers)
        twins = Twins.of(keys, workers) if bags else alike
        return cls(features.values, features.columns, keys, twins, alike, bags)


class Forest(NamedTuple):
    """`clues` are those of the table that it scores."""

    nodes: Nodes
    roots: Rows
    clues: Mapping[int, Floats]

    def scores(
        self, values: Floats, rows: Rows, workers: Workers, trees: int = fitted.TREES
    ) -> Floats:
        """From 0 to 1, the vote of the first `trees` for each of `rows`."""

        def chunk(start: int, stop: int) -> Floats:
            seen, some = values, rows[start:stop]
            if self.clues:
                seen, some = with_clues(values[some], self.clues), np.arange(len(some))
            return mean_scores(self.nodes, self.roots[:trees], seen, some)

        return np.concatenate([np.empty(0), *workers.run(chunk, len(rows), "Scoring", first=256)])


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a review learns from: the rows answered yes or no, and a sample of the table.

    Its text columns have levels of their own: the patterns of just these rows.
    """

    columns: Sequence[Column]
    rows: Rows  # the answered ones
    records: Records
    answered: Floats
    is_yes: Mask
    sample: Floats
    bags: Mapping[int, Bags]
    random_state: int

    @classmethod
    def of(cls, history: History) -> "Evidence":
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
            bags=_bags(answered.columns, header),
            random_state=header.random_state,
        )

    def membership(
        self, table: Candidates, workers: Workers, lifts: Floats | None = None
    ) -> Floats:
        """A score from 0 to 1 for each row. One identical to answered rows takes their answers.

        `lifts` raise the votes, as in `lifted`.
        """
        (firsts, groups), answered = table.twins, self.records.keys()
        votes = self.forest(table.bags, workers).scores(table.values, table.alike.firsts, workers)
        scores = lifted(votes[table.alike.groups[firsts]], lifts, firsts)
        step = len(answered) + _CELLS_AT_ONCE // len(self.columns)
        for start in range(0, len(scores), step):
            block = slice(start, start + step)
            said = self._share_of_yes(answered, table.keys[firsts[block]], workers)
            scores[block] = np.where(np.isnan(said), scores[block], said)
        return scores[groups]

    def forest(self, bags: Mapping[int, Bags], workers: Workers) -> Forest:
        """For a table with these `bags`.

        Each tree takes its own draw from the sample to be non-members, as most rows are.
        """
        background = self.sample[np.isnan(self._share_of_yes(self.answered, self.sample, workers))]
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
        clues = {
            place: Clues.of(self.columns[place], own, values[is_yes, place], values[~is_yes, place])
            for place, own in self.bags.items()
        }
        values = with_clues(values, {p: clues[p].in_bags(self.bags[p]) for p in clues})
        nominal = np.zeros(values.shape[1], bool)
        plain = [column.kind == "nominal" for column in self.columns if column.kind != "text"]
        nominal[: len(plain)] = plain
        tries = math.ceil(math.sqrt(values.shape[1]))
        rng = np.random.default_rng([self.random_state, len(self.answered)])
        trees = []
        for _ in range(fitted.TREES):
            rows = [r if len(r) <= n else r[rng.integers(len(r), size=n)] for r, n in draws]
            trees.append(grow_tree(values, is_yes, np.concatenate(rows), nominal, tries, rng))
        nodes, roots = b"".join(map(bytes, trees)), np.cumsum([0, *map(len, trees[:-1])])
        return Forest(
            np.frombuffer(nodes, NODE), roots, {p: clues[p].in_bags(bags[p]) for p in clues}
        )

    def _share_of_yes(self, answered: Floats, rows: Floats, workers: Workers) -> Floats:
        """For each of `rows`, among the `answered` that equal it; NaN where there are none."""
        copies = first_copies(np.concatenate([answered, rows]), workers)
        own, wanted = np.split(copies, [len(answered)])
        yeses, answers = (np.bincount(own, w, len(copies))[wanted] for w in (self.is_yes, None))
        return yeses / np.where(answers, answers, np.nan)


def lifted(votes: Floats, lifts: Floats | None, rows: Rows) -> Floats:
    """The `votes` for some rows, each raised towards 1 by that row's share in `lifts`."""
    return votes if lifts is None else votes + (1 - votes) * lifts[rows]


def _bags(columns: Sequence[Column], header: Header) -> dict[int, Bags]:
    weights = header.term_weights
    return {place: weighted(terms_of(columns[place].levels), weights[place]) for place in weights}
