"""The phrases of a text that a rule might name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from nearkin.arrays import Rows
from nearkin.models.rules.conditions import LEAST_GAIN, foil_gain
from nearkin.sampling import sample_rows
from nearkin.schema.text.status_codes import phrases_with_codes
from nearkin.schema.text.templates import phrases_in, templates_of

_SUGGESTED = 2
_SAMPLED_MEMBERS, _SAMPLED_OTHERS, _CANDIDATES = 200, 1000, 300
_MOST_WORDS, _OPENING = 4, 1000  # of a phrase; the characters of a text that phrases come from
_SHORT = 10  # characters; so short a phrase may well turn up in another message
_ADDRESS = re.compile(r"\w[.@]\w")
_FEWEST_NAMES, _LONGEST_TEMPLATE = 3, 40


def best_phrases(
    texts: Sequence[str | None], slots: Sequence[str], members: Rows, others: Rows, may_lack: bool
) -> list[str]:
    """Return the few phrases with the highest FOIL gain on a sample of `members` and `others`.

    The members must contain the phrase, unless they `may_lack` it.
    """
    if not len(members) or not len(others):
        return []
    inside = _sample(texts, members, _SAMPLED_MEMBERS)
    outside = _sample(texts, others, _SAMPLED_OTHERS)
    names = _variable_words([*inside, *outside])
    tests = [(phrase, True) for phrase in _commonest(inside, slots, names)]
    if may_lack:
        tests += [(phrase, False) for phrase in _commonest(outside, slots, names)]
    by_counts: dict[tuple[int, int], str] = {}
    for phrase, has in tests:
        hits, misses = (
            sum(n for text, n in some.items() if text is not None and (phrase in text) == has)
            for some in (inside, outside)
        )
        if hits:
            by_counts.setdefault((hits, misses), phrase)
    shares = np.array(list(by_counts)).reshape(-1, 2) / [inside.total(), outside.total()]
    gains = foil_gain(shares[:, 0], shares[:, 1], len(members), len(others))
    best = np.argsort(-gains, kind="stable")[:_SUGGESTED]
    return [list(by_counts.values())[place] for place in best if gains[place] > LEAST_GAIN]


def _sample(texts: Sequence[str | None], rows: Rows, size: int) -> Counter[str | None]:
    return Counter(texts[row] for row in rows[sample_rows(len(rows), size)])


def _commonest(texts: Counter[str | None], slots: Sequence[str], names: set[str]) -> list[str]:
    """Return the commonest phrases, in the order of preference among those that fit equally.

    A message's fixed words come before a name or an address. They mostly open the message.
    """
    uses, starts = Counter[str](), dict[str, int]()
    for text, count in texts.most_common(_SAMPLED_MEMBERS):
        opening = (text or "")[:_OPENING]
        for phrase in phrases_in(opening, _MOST_WORDS) | phrases_with_codes(opening, slots):
            uses[phrase] += count
            starts.setdefault(phrase, opening.find(phrase))

    def preference(phrase: str) -> tuple[bool, int, bool, int, int, str]:
        words = re.findall(r"\w+", phrase.lower())
        is_variable = bool(_ADDRESS.search(phrase) or names.intersection(words))
        enough = min(len(phrase), _SHORT if len(words) > 1 else _SHORT - 1)
        return is_variable, -enough, ": " in phrase, starts[phrase], len(phrase), phrase

    commonest = sorted(sorted(uses, key=preference), key=uses.__getitem__, reverse=True)
    return sorted(commonest[:_CANDIDATES], key=preference)


def _variable_words(texts: Iterable[str | None]) -> set[str]:
    """The words at which several log templates differ that are otherwise the same, and those that
    are in all of them, as the host's name is.
    """
    choices = defaultdict[tuple[str, ...], set[str]](set)
    templates = [each.split() for each in {*templates_of([t[:_OPENING] for t in texts if t])}]
    for words in templates:
        for place, word in enumerate(words if 2 < len(words) <= _LONGEST_TEMPLATE else ()):
            choices[(*words[:place], "", *words[place + 1 :])].add(word)
    names = [some for some in choices.values() if len(some) >= _FEWEST_NAMES]
    return set[str]().union(*names, set.intersection(*map(set, templates or [[]])))
