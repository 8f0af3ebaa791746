"""Splits, stems and scores words as SQLite's FTS5 does, so that both stores rank alike.

Lucene finds the candidates. Its own scores saturate field by field, and count generations that a
reader cannot see.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import log, sqrt
from operator import mul

import snowballstemmer

from sleuth.store.documents import WEIGHTS, Document
from sleuth.words import Prefix

_TOKEN = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_K1, _B = 1.2, 0.75
_WEIGHTS = [WEIGHTS[field] for field in Document._fields]


def stored_terms(text: str) -> str:
    """Each stem between two spaces of its own, so that `str.count` counts a word or a phrase."""
    return "".join(map(_stems, text.split()))


def phrases_of(terms: Sequence[str]) -> list[str]:
    """As `stored_terms`. A prefix of one word lacks the space after it."""
    phrases = []
    for term, is_prefix in dict.fromkeys((term, isinstance(term, Prefix)) for term in terms):
        if phrase := stored_terms(term):
            phrases.append(phrase[:-1] if is_prefix and phrase.count(" ") == 2 else phrase)
    return phrases


def term_count(document: Document) -> int:
    return sum(field.count(" ") for field in document) // 2


def lucene_query(phrases: list[str]) -> str:
    """Phrases come from `phrases_of`, and so hold nothing but letters, digits and spaces."""
    quoted = " ".join(f'"{p}"' if p.endswith(" ") else f"{p[1:]}*" for p in phrases)
    return " ".join(
        f"{field}_terms:({quoted})^{sqrt(WEIGHTS[field]):.2f}" for field in Document._fields
    )


def rarity(count: int, total: int) -> float:
    return max(log((max(total - count, 0) + 0.5) / (count + 0.5)), 1e-6)


def bm25(fields: Sequence[str], rarities: Mapping[str, float], mean_length: float) -> float:
    """`fields` are those of a `Document`, in their order."""
    whole, score = "".join(fields), 0.0
    damping = _K1 * (1 - _B + _B * (whole.count(" ") // 2) / mean_length)
    for phrase, worth in rarities.items():
        if phrase in whole:
            count = sum(map(mul, _WEIGHTS, [text.count(phrase) for text in fields]))
            score += worth * count * (_K1 + 1) / (count + damping)
    return score


@lru_cache(maxsize=200_000)
def _stems(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
    stem = snowballstemmer.stemmer("porter").stemWord  # one of them must not serve two threads
    tokens = _TOKEN.findall(word.lower())
    return "".join(f" {stem(token) if 2 < len(token) <= 64 else token} " for token in tokens)
