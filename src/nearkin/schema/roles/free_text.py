"""Text, told from keys and from categories by its cells."""

import re
from collections import Counter
from itertools import islice
from statistics import median

from nearkin.schema.row_sample import ColumnSample
from nearkin.schema.text.templates import MASK, templates_of

_FEWEST_TEXTS, _FEWEST_IN_TINY_TABLE = 11, 4
_SENTENCE_WORDS = 5
_ONE_OFFS = 0.03  # a category has few cells that occur once; text keeps bringing new ones
_FEWEST_TEMPLATES = 5
_RECURRING_WORDS = 0.5
_NAME_WORDS, _OWN_TEMPLATES = 3, 0.8  # so short, and so seldom alike, cells name their rows
_LONGEST_JUDGED = 1000
_PATH = re.compile(r"\.{0,2}/|\w+://|\w:\\|\\\\")
_CODE = re.compile(r"[|;<>`{}\\]|=[^=]|\$\(|&&|\.\./|--")  # shell, SQL, markup or a path
_MAIL = re.compile(r"\S+@\S+")
_NAME_WORD = re.compile(r"[^\W\d_]+")


def is_text(sample: ColumnSample) -> bool:
    """Whether cells consist of recurring words, and are too varied or long to be categories."""
    if sample.kind != "string":
        return False
    counts = Counter(sample.cells.tolist())
    fewest = _FEWEST_IN_TINY_TABLE if len(counts) == len(sample.cells) else _FEWEST_TEXTS
    if len(counts) < fewest:
        return False
    texts = [text[:_LONGEST_JUDGED] for text in counts]
    if 2 * len(counts) > len(sample.cells) and sum(bool(_CODE.search(text)) for text in texts) > 1:
        return True  # Whatever was typed into a field. As a key, it would hide the payloads.
    templates = [template.split() for template in templates_of(texts)]
    words = [[word for word in template if word != MASK] for template in templates]
    usual = median(map(len, words))
    if not usual or 2 * sum(map(_names_someone, texts)) > len(texts):
        return False
    phrases = sum(" " in text or not text.isascii() for text in texts)
    if usual >= _SENTENCE_WORDS and 2 * phrases > len(texts):
        return True
    variety, are_paths = len({*map(tuple, templates)}), all(map(_PATH.match, texts))
    if usual <= _NAME_WORDS and variety > _OWN_TEMPLATES * len(sample.cells) and not are_paths:
        return False
    uses = Counter(word for some in words for word in set(some))
    has_templates = median(map(len, templates)) > 1 and variety >= _FEWEST_TEMPLATES
    return (
        list(counts.values()).count(1) >= _ONE_OFFS * len(sample.cells)
        and sum(n for n in uses.values() if n > 1) >= _RECURRING_WORDS * uses.total()
        and (usual > 1 or has_templates or are_paths)
    )


def _names_someone(text: str) -> bool:
    """Whether this is a mail address, or a few capitalised words: a person, a firm or a place."""
    if _MAIL.fullmatch(text):
        return True
    words = [word[0] for word in islice(_NAME_WORD.finditer(text), _SENTENCE_WORDS + 1)]
    if len(words) > _SENTENCE_WORDS or re.search(r"\d", text) or text.isupper():
        return False
    return all(word[0].isupper() for word in words)
