"""A text's words, in any script.

Its *template* is what a search sees of it: its words in lower case, with one `MASK` for each run
of ids, numbers and dates. "Job 7f3a failed on Dec 10" has the template "job # failed on #".
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

MASK = "#"
MONTHS_AND_DAYS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|"
    "oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mon|tue|wed|thu|fri|sat|sun"
)
CALENDAR_WORDS = rf"{MONTHS_AND_DAYS}|sept|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_TEXTS_AT_ONCE = 4096
_TELLING, _LEAST_SHARE = 5, 0.1  # times as common as in other texts; a share of a group's texts
_LETTER, _DIGIT, _JOINER, _ALONE, _OTHER = "a0_* "
# An escaped byte or a colour code, as it is or as loggers spell it. "%20UNION" is no id.
_ESCAPE = re.compile(
    r"[%\x1b\\#^](?:(?:(?<=\x1b)|(?<=\\)(?:x1[bB]|u001[bB]|033|e)|(?<=#)033|(?<=\^)\[)\[[0-9;]*+[mK]"
    r"|(?:(?<=%)|(?<=\\)x)[0-9A-Fa-f]{2})"
)
_FROM_DIGIT = re.compile(r"0[^ \n]+")
_DATED = rf"(?:(?:{MONTHS_AND_DAYS}) ){{0,2}}+0"
_MASKED = re.compile(rf"(?<![^ ]){_DATED}(?: {_DATED})*+")
# The words of a timestamp: months and days beside a number, and what follows a time of day.
_NAMES = rf"(?i:(?:{CALENDAR_WORDS})\b)"
_IN_TIMESTAMP = re.compile(
    rf"\b(?:{_NAMES}\W{{1,3}}){{1,2}}(?=\d)|(?<=\d)(?:st|nd|rd|th)?(?:\W{{1,3}}{_NAMES}){{1,2}}"
    r"|(?<=:\d\d)(?:[.,]\d+)?(?: [+-]\d{4})?(?: ?\(?(?:(?i:[ap]m)|UTC|[A-Z]{1,3}[SDEM]T|Z)\b){1,2}"
)
_TOKEN = re.compile(r"[a0_]+|\*")


class Word(NamedTuple):
    """A word in lower case, where it stands in its text, and the ids and numbers before it."""

    word: str
    start: int
    stop: int
    masks_before: int


class _CharacterClasses(dict[int, str]):
    """For `str.translate`: each character's sort. Without spaces, a character is a word alone."""

    def __missing__(self, code: int) -> str:
        sign, category = chr(code), unicodedata.category(chr(code))
        sort = _JOINER if sign in "-_" else _DIGIT if category[0] == "N" else _OTHER
        if category[0] in "LM":
            sort = _ALONE if unicodedata.name(sign, "").startswith(_UNSPACED) else _LETTER
        return self.setdefault(code, sort)


class _Plain(dict[int, str]):
    """For `str.translate`: words in lower case, with 0 for any digit and spaces between."""

    def __missing__(self, code: int) -> str:
        sign, sort = chr(code), _CHARACTER_CLASSES[code]
        return self.setdefault(code, {_LETTER: sign.lower(), _ALONE: f" {sign} "}.get(sort, sort))


_CHARACTER_CLASSES, _PLAIN = _CharacterClasses(), _Plain({ord("\n"): "\n"})


def templates_of(texts: Sequence[str]) -> list[str]:
    """Each text's template. Equal templates are mostly one object, so the list is small."""
    templates: list[str] = []
    known: dict[str, str] = {}
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        block = "\n".join(text.replace("\n", " ") for text in texts[start : start + _TEXTS_AT_ONCE])
        plain = without_escapes(unicodedata.normalize("NFKC", block)).translate(_PLAIN)
        # Searching for the digit, forwards and then backwards, is far quicker than for its word.
        lines = _FROM_DIGIT.sub("0", _FROM_DIGIT.sub("0", plain)[::-1])[::-1].split("\n")
        for line in set(lines).difference(known):
            known[line] = _MASKED.sub(MASK, " ".join(line.replace(_JOINER, " ").split()))
        templates += map(known.__getitem__, lines)
    return templates


def without_escapes(text: str) -> str:
    return _ESCAPE.sub(" ", text) if any(sign in text for sign in "%\x1b\\#^") else text


def words_in(text: str) -> Iterator[Word]:
    """The words of a text that are no part of an id or a number."""
    blanked, masks = _ESCAPE.sub(lambda code: " " * len(code[0]), text), 0
    for token in _TOKEN.finditer(blanked.translate(_CHARACTER_CLASSES)):
        if _DIGIT in token[0]:
            masks += 1
            continue
        for part in re.finditer("[^_]+", token[0]):
            start, stop = token.start() + part.start(), token.start() + part.end()
            yield Word(unicodedata.normalize("NFKC", text[start:stop]).lower(), start, stop, masks)


def phrases_in(text: str, longest: int) -> set[str]:
    """Every run of up to `longest` words, as it is typed, that holds no id, number or date."""
    words = list(words_in(_IN_TIMESTAMP.sub(lambda found: "0" * len(found[0]), text)))
    return {
        text[first.start : last.stop]
        for place, first in enumerate(words)
        for last in words[place : place + longest]
        if last.masks_before == first.masks_before
    }


def discriminative_words(inside: Sequence[str], outside: Sequence[str]) -> list[str]:
    """The words that are far commoner in the templates `inside`, the most telling first."""
    own = _shares(inside, set(" ".join(inside).split()))
    common = {word for word in own if is_telling(own[word], 0)}
    others = _shares(outside if common else [], common)
    words = [w for w in own if w != MASK and is_telling(own[w], others[w])]
    return sorted(words, key=lambda word: (others[word] - own[word], word))


def is_telling(share: Any, other_share: Any) -> Any:
    """Whether a word is far commoner in a group's texts than in others. It takes arrays too."""
    return (share > _TELLING * other_share) & (share > _LEAST_SHARE)


def _shares(templates: Sequence[str], words: set[str]) -> defaultdict[str, float]:
    shares = defaultdict[str, float](float)
    for template, count in Counter(templates).items():
        for word in words.intersection(template.split()):
            shares[word] += count / len(templates)
    return shares
