import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest

from nearkin.neighbors.cosine_index import cosine_distances
from nearkin.schema.text.templates import discriminative_words, phrases_in, templates_of, words_in
from nearkin.schema.text.tfidf import hashed_terms, idf_weights, weighted


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Job 7f3a FAILED on Sun Dec 10 06:55:46", "job # failed on #"),
        ("req-38101a0b-abcd-447d took 0.25s", "# took #"),
        ("it may rain in March", "it may rain in march"),
        ("/item?id=1%20UNION%20select", "item id # union select"),
        ("how-to_bake\nbread", "how to bake bread"),
        ("Ошибка диска sda1", "ошибка диска #"),
        ("磁盘3已满", "磁 盘 # 已 满"),
        ("डिस्क भरी है ४२", "डिस्क भरी है #"),
        ("\uff24\uff49sk cafe\u0301", "disk café"),
        ("has \x1b[1;31mfailed\x1b[0m", "has failed"),
        (r"#033[31ma \u001b[32mb ^[[0mc \x20d", "a b c d"),
        ("?!", ""),
    ],
)
def test_patterns(text, pattern):
    assert templates_of(["a", text, "b 1"]) == ["a", pattern, "b #"]


def plain_pattern(text):
    tokens = re.findall(r"[盘满]|(?:(?![盘满])[\w-])+", unicodedata.normalize("NFKC", text).lower())
    words = [w for t in tokens for w in (["#"] if re.search(r"\d", t) else re.findall("[^-_]+", t))]
    return re.sub("#( #)+", "#", " ".join(words))


def random_texts(count):
    rng, signs = np.random.default_rng(0), list("xYzé盘满07-_ .:\n\0")
    return ["".join(rng.choice(np.array(signs, object), rng.integers(14))) for _ in range(count)]


def test_patterns_and_words_are_those_of_a_plain_reading():
    texts = random_texts(5000)
    patterns = templates_of(texts)
    assert patterns == list(map(plain_pattern, texts))
    for text, pattern in zip(texts, patterns, strict=True):
        assert [each.word for each in words_in(text)] == pattern.replace("#", "").split()


def test_cosines_are_those_of_plain_weighted_sets():
    patterns = sorted(set(templates_of(random_texts(80))) - {""})
    counts = np.arange(len(patterns) + 1)
    bags = weighted(terms := hashed_terms(patterns), idf_weights(terms, counts))[1:]
    words = [pattern.split() for pattern in patterns]
    sets = [{*some, *pairwise(some)} for some in words]
    every = list(set().union(*sets))
    has = np.array([[term in some for term in every] for some in sets])
    weights = 1 + np.log((counts.sum() + 1) / (counts[1:] @ has + 1))
    vectors = has * weights * [1 if isinstance(term, str) else 0.5 for term in every]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    some, others = (np.random.default_rng(0).integers(len(words), size=n) for n in (9, 300))
    for a, b in (some, others), (np.sort(others), some), (some[:0], some):
        assert np.allclose(cosine_distances(bags, a, b), 1 - vectors[a] @ vectors[b].T, atol=1e-5)


def test_a_phrase_is_as_typed_and_spans_no_id():
    assert phrases_in("Disk: FULL sda1 now", 3) == {"Disk", "FULL", "Disk: FULL", "now"}


def test_telling_words_are_common_inside_and_rare_outside():
    inside, outside = ["data storage #", "data storage fault"], ["data cache #", "user #"]
    assert discriminative_words(inside, outside) == ["storage", "fault"]
