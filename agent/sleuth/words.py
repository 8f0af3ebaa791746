"""Splits identifiers and prose into the words that search compares."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)
"""On first use: a class of many characters takes milliseconds, and every command imports this."""

_MARKS = "\u0300-\u036f\u0900-\u0963\u0981-\u0df3\u0e31-\u0e3a\u0e47-\u0e4e"
"""Accents and vowel signs, which are part of a word though `\\w` does not match them."""
_TOKEN = rf"\w[\w{_MARKS}]*"
_ASCII_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_UNSPACED = "\u0e01-\u0e4e\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_LETTER = f"[{_UNSPACED}]"
_OTHER_PART = f"([{_UNSPACED}]+)|([^_{_UNSPACED}]+)"
_THAI_MARKS = "[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]"
_OPTIONAL_MARKS = "[\u00ad\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f]"
"""The soft hyphen, and the vowels that Hebrew and Arabic seldom write."""
_ACCENTED = "ёάέήίόύώ"
_OPTIONAL_ACCENT = f"[{_ACCENTED}]"
_WITHOUT_ACCENTS = str.maketrans(_ACCENTED, "еαεηιουω")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_QUOTED = re.compile(r"`([^`\n]+)`")
_LETTER = "A-Za-z_$\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0386-\u0481"
_NAME = f"[{_LETTER}][{_LETTER}0-9\u0300-\u036f]*"
_DOTTED = rf"(?<![{_LETTER}0-9]){_NAME}(?:(?:\.|::){_NAME})*"
_CODE_LIKE = re.compile(r"[_$]|::|\w\w\.\w|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")

_STOP_TEXT = """
    a about after all also an and any are as at be been before being between both but by can could
    did do does doing done each for from had has have how i if in into is it its me my of on or
    our should so some such than that the their them then there these they this those to us was
    we were what when where whether which while who whom whose why will with within would you your
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())


class Prefix(str):
    """A search term that stands for every word that starts with it."""

    __slots__ = ()


def normalised(text: str) -> str:
    """One spelling of what Unicode can write in several ways: accents, ligatures, wide letters."""
    if text.isascii():
        return text
    return _compiled(_OPTIONAL_MARKS).sub("", unicodedata.normalize("NFKC", text))


def folded(word: str) -> str:
    """In lower case, and without the accents that writers of Russian and Greek may leave out."""
    word = word.casefold()
    return word.translate(_WITHOUT_ACCENTS) if _compiled(_OPTIONAL_ACCENT).search(word) else word


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that is searched by pairs of letters."""
    return not word.isascii() and _compiled(_UNSPACED_LETTER).search(word) is not None


@lru_cache(maxsize=200_000)
def split_identifier(token: str) -> tuple[str, ...]:
    """`parseHTTPHeader` gives `parse`, `http`, `header`. Unspaced scripts give letter pairs."""
    if token.isascii():
        return tuple(part.lower() for part in _ASCII_PART.findall(token))
    parts: list[str] = []
    for unspaced, spaced in _compiled(_OTHER_PART).findall(token):
        if letters := _compiled(_THAI_MARKS).sub("", unspaced):
            parts += [letters[at : at + 2] for at in range(max(1, len(letters) - 1))]
        elif spaced:
            parts += [folded(part) for part in _HUMP.split(spaced)]
    return tuple(parts)


def _tokens(text: str) -> list[str]:
    return _compiled(_TOKEN).findall(normalised(text))


def words(text: str) -> list[str]:
    """The lower-case words of the text, in order, with identifiers split."""
    return [part for token in _tokens(text) for part in split_identifier(token)]


def ascii_terms(token: str) -> str:
    """`terms` of a single token that is all ASCII."""
    parts = _ASCII_PART.findall(token)
    return " ".join((*parts, "".join(parts)) if len(parts) > 1 else parts).lower()


@lru_cache(maxsize=200_000)
def _token_terms(token: str) -> str:
    return ascii_terms(token) if token.isascii() else " ".join(split_identifier(token))


def terms(text: str) -> str:
    """`words`, joined by spaces, with each compound also whole: `send file sendfile`."""
    return " ".join(map(_token_terms, _tokens(text)))


def query_terms(text: str) -> list[str]:
    """The distinct terms of a question, without stop words unless it has nothing else."""
    found = list(dict.fromkeys(terms(text).split()))
    return [term for term in found if term not in STOP_WORDS] or found


def identifiers(text: str) -> list[str]:
    """The names in prose that look like code: quoted, called, dotted, or in snake or camel case."""
    quoted = {name for span in _QUOTED.findall(text) for name in _compiled(_DOTTED).findall(span)}
    found = (
        match[0]
        for match in _compiled(_DOTTED).finditer(text)
        if match[0] in quoted or text.startswith("(", match.end()) or _CODE_LIKE.search(match[0])
    )
    return list(dict.fromkeys(found))
