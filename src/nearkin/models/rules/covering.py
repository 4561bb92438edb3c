"""The search for a rule of a few conditions that holds for the members and for few other rows."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows, count
from nearkin.models.recurrence import transient_columns
from nearkin.models.rules.conditions import best_conditions, best_threshold
from nearkin.models.rules.phrases import best_phrases
from nearkin.models.rules.rule import BOUNDS, Clause, Condition, Rule
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.encoders import Texts, phrase_flags
from nearkin.schema.features import Features

MOST_CONDITIONS = 6
_LONGEST_CLAUSE = 4
_FIRST_CONDITIONS = 3  # tried for each clause
_CONDITION_COST = 0.01  # the kappa that a condition must add to be worth reading
_TRANSIENCE_COST = 0.025  # the objective that doing without transient columns is worth
_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 150_000, 300, 3000


def learn_rule(features: Features, texts: Texts, is_member: Mask) -> tuple[Rule, Mask]:
    """Return a rule, and the rows for which it holds. The rows are in the table's order.

    A rule that names a transient column gives way to one without it that fits about as well.
    """
    sample = features.values[sample_rows(len(is_member), _MOST_SAMPLED)]
    transient = transient_columns(features.columns, features.values[is_member], sample)
    best, left_out = _Covering(features, texts, is_member, []).run(), list[int]()
    least = best.objective - _TRANSIENCE_COST
    while named := [place for place in transient if features.names[place] in best.rule.names]:
        transient.remove(named[0])
        without = _Covering(features, texts, is_member, [*left_out, named[0]]).run()
        if without.objective >= least:
            best, left_out = without, [*left_out, named[0]]
    return best.rule, best.matches


class _Learned(NamedTuple):
    rule: Rule
    matches: Mask
    objective: float


class _Covering:
    """Sequential covering: each clause is grown, tuned and pruned on the rows not yet matched.

    FOIL gain on a sample only suggests conditions. The objective is counted on all rows: it is
    Cohen's kappa of the rule, less _CONDITION_COST for each condition. A suggested phrase becomes
    a column of flags, which costs one pass over its text.
    """

    def __init__(self, table: Features, texts: Texts, is_member: Mask, left_out: list[int]) -> None:
        self._table, self._is_member, self._size = table, is_member, np.count_nonzero(is_member)
        self._usable = [place for place in range(len(table.columns)) if place not in left_out]
        # The most varied text is the message itself. It comes first, and so wins ties.
        self._texts = sorted(texts.items(), key=lambda text: -len(set(text[1][:_MOST_SAMPLED])))
        self._phrases: dict[Column, Floats] = {}
        self._contiguous: dict[Name, Floats] = {}
        self._matched = np.zeros_like(is_member)

    def run(self) -> _Learned:
        clauses: list[Clause] = []
        while room := min(_LONGEST_CLAUSE, MOST_CONDITIONS - sum(map(len, clauses))):
            self._add_phrases(())
            if not (firsts := self._next_conditions((), _FIRST_CONDITIONS)):
                break
            self._add_phrases((firsts[0],))  # Phrases are costly, so only the best gets more.
            grown = [self._prune(self._grow(first, room)) for first in firsts]
            best = max(grown, key=self._objective)
            # A further clause for a single row would only name that row.
            gains_little = self._objective(best) <= self._kappa(0, 0) or self._counts(best)[0] < 2
            if clauses and gains_little:
                break
            self._matched |= self._passing(best)
            clauses.append(tuple(self._plainest(condition).standalone() for condition in best))
        objective = self._kappa(0, 0) - _CONDITION_COST * sum(map(len, clauses)) if clauses else 0
        matches = self._matched if clauses else ~self._matched
        return _Learned(Rule(tuple(clauses)), matches, objective)

    def _grow(self, first: Condition, room: int) -> Clause:
        clause: Clause = (first,)
        while len(clause) < room and (further := self._next_conditions(clause, 1)):
            clause += (*further,)
        return clause

    def _prune(self, clause: Clause) -> Clause:
        """The best of `clause` and of what is left as its weakest conditions go, one by one."""
        stages = [self._tune(clause)]
        while len(last := stages[-1]) > 1:
            shorter = [last[:place] + last[place + 1 :] for place in range(len(last))]
            stages.append(self._tune(max(shorter, key=self._objective)))
        return max(stages, key=self._objective)

    def _tune(self, clause: Clause) -> Clause:
        """Give each of the clause's bounds its best round threshold, in turn."""
        for place, condition in enumerate(clause):
            if condition.operator in BOUNDS:
                before, after = clause[:place], clause[place + 1 :]
                rows, cells = self._passing(before + after), self._cells(condition.column)
                members, others = cells[rows & self._is_member], cells[rows & ~self._is_member]
                clause = (*before, best_threshold(condition, members, others, self._kappa), *after)
        return clause

    def _plainest(self, condition: Condition) -> Condition:
        """`flag = 0` in place of `flag < 1`, where both select the same rows."""
        if condition.operator in BOUNDS and not condition.column.is_temporal:
            cells = self._cells(condition.column)
            passed = cells[condition.holds(cells)]
            if passed.min() == passed.max() and passed[0] in (0, 1):
                return Condition(condition.column, "=", float(passed[0]))
        return condition

    def _next_conditions(self, clause: Clause, most: int) -> list[Condition]:
        members, others = self._sides(clause)
        if not (len(members) and len(others) and self._usable):
            return []
        width = len(self._table.columns) + len(self._phrases)
        size = rows_within(_SAMPLE_CELLS, width, _FEWEST_SAMPLED, _MOST_SAMPLED)
        inside = members[sample_rows(len(members), size // 3)]
        rows = np.append(inside, others[sample_rows(len(others), size)])
        # Phrases come first in the sample, and so win ties.
        columns = (*self._phrases, *(self._table.columns[place] for place in self._usable))
        flags = [cells[rows] for cells in self._phrases.values()]
        values = np.column_stack([*flags, self._table.values[rows][:, self._usable]])
        sample = Features(values, columns)
        return best_conditions(sample, self._is_member[rows], len(members), len(others), most)

    def _add_phrases(self, clause: Clause) -> None:
        """Add a column for each phrase that would be a good next condition of `clause`."""
        for place, strings in self._texts:
            text = self._table.columns[place]
            for phrase in best_phrases(strings, text.slots, *self._sides(clause), bool(clause)):
                if (column := Column(text.name, "phrase", phrase=phrase)) not in self._phrases:
                    self._phrases[column] = phrase_flags(strings, phrase)

    def _sides(self, clause: Clause) -> tuple[Rows, Rows]:
        """Return the members and the other rows that pass `clause` and are not yet matched."""
        rows = self._passing(clause)
        return np.flatnonzero(rows & self._is_member), np.flatnonzero(rows & ~self._is_member)

    def _objective(self, clause: Clause) -> float:
        return float(self._kappa(*self._counts(clause))) - _CONDITION_COST * len(clause)

    def _counts(self, clause: Clause) -> tuple[int, int]:
        """Return how many more members and other rows the rule would match with `clause`."""
        rows = self._passing(clause)
        hits = count(rows & self._is_member)
        return hits, count(rows) - hits

    def _kappa(self, hits: Any, misses: Any) -> Any:
        """Cohen's kappa of the rule so far, were it to match this many more members and others.

        For rare members it is the F1. For common ones it gives nothing for matching every row.
        """
        picked = np.count_nonzero(self._matched) + hits + misses
        by_chance = picked * self._size / len(self._matched)
        beyond_chance = hits + np.count_nonzero(self._matched & self._is_member) - by_chance
        return 2 * beyond_chance / (self._size + picked - 2 * by_chance)

    def _passing(self, clause: Clause) -> Mask:
        rows = ~self._matched
        for condition in clause:
            rows &= condition.holds(self._cells(condition.column))
        return rows

    def _cells(self, column: Column) -> Floats:
        if column.kind == "phrase":
            return self._phrases[column]
        if column.name not in self._contiguous:
            place = self._table.names.index(column.name)
            self._contiguous[column.name] = np.ascontiguousarray(self._table.values[:, place])
        return self._contiguous[column.name]
