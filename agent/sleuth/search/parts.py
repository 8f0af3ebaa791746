"""Takes a long question apart, so that each thing that it asks about is searched for."""

import re

from sleuth.words import STOP_WORDS, identifiers, words

LONG_WORDS = 30
MAX_PARTS = 6
_LEAST_WORDS = 3

_BETWEEN_SENTENCES = re.compile(
    r"(?<=[.?!;])\s+|(?<=[\u3002\uff1f\uff01])|\n+|, (?:and )?(?=(?:what|how|why|where|whether) )"
)
_ASKS = re.compile(r"[?\uff1f]|\b(?:what|how|why|where|which|whether)\b", re.IGNORECASE)
_QUOTED = re.compile(
    r"""(?<!\w)(?:"([^"\n]+)"|'([^'\n]+)'|\u201c([^\u201d\n]{1,200})\u201d|`([^`\n]+)`)(?!\w)"""
)


def parts_of(text: str) -> list[str]:
    """The sentences of a long text. If there are too many, those that ask or name code."""
    if len(words(text)) <= LONG_WORDS:
        return []
    sentences = dict.fromkeys(sentence.strip() for sentence in _BETWEEN_SENTENCES.split(text))
    parts = [part for part in sentences if _substance(part) >= _LEAST_WORDS or identifiers(part)]
    pointed = [part for part in parts if _ASKS.search(part) or identifiers(part)]
    parts = pointed if len(pointed) > 1 else parts
    parts.sort(key=lambda part: (bool(identifiers(part)), _substance(part)), reverse=True)
    return parts[:MAX_PARTS] if len(sentences) > 1 else []


def quoted_strings(text: str) -> list[str]:
    """What a question quotes and the code may hold word for word: a message, a path, a flag."""
    found = ("".join(groups).strip() for groups in _QUOTED.findall(text))
    literal = (one for one in found if 4 <= len(one) <= 200 and re.search(r"\w[ /-]|[/-]\w", one))
    return list(dict.fromkeys(literal))


def _substance(text: str) -> int:
    return len(set(words(text)) - STOP_WORDS)
