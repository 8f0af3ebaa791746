"""What a scope is searched by, in any store."""

import re
from collections.abc import Sequence
from posixpath import splitext
from typing import Final, NamedTuple

from sleuth.graph import Scope, split_lines
from sleuth.words import ascii_terms, folded, is_unspaced, normalised, terms, words

DOCUMENTS_VERSION = 2
"""Raise it when `documents` or `words.terms` changes. Weights and gists apply at read time."""

GIST_WORDS = 60
_BLANK: Final = bytes(c if c > 127 or chr(c).isalnum() or chr(c) == "_" else 32 for c in range(256))
_KNOWN_TERMS: Final[dict[str, str]] = {}
_MAX_KNOWN: Final = 300_000
_REPEAT: Final = re.compile(r"#\d+")


class Document(NamedTuple):
    """Each field is lower-case terms, joined by spaces."""

    name: str
    path: str
    docstring: str
    body: str


WEIGHTS = {"name": 6.0, "path": 2.0, "docstring": 2.0, "body": 1.0}


def documents(scopes: Sequence[Scope], text: str) -> list[Document]:
    """A document for each of one file's scopes, which come outer before inner."""
    paths: dict[str | None, str] = {}
    found = []
    for scope, body in zip(scopes, _own_texts(scopes, split_lines(text)), strict=True):
        if (path := paths.get(scope.parent_id)) is None:
            path = _terms(f"{splitext(scope.file)[0]} {_enclosing_names(scope)}")
            paths[scope.parent_id] = path
        docstring = scope.docstring and _terms(scope.docstring)
        found.append(Document(_terms(scope.name), path, docstring, _terms(body)))
    return found


def gist(scope: Scope, lines: Sequence[str]) -> str:
    """The short text that is embedded for a scope. `lines` are those of its whole file."""
    name = "" if scope.kind == "module" else f"{_enclosing_names(scope)} {scope.name}"
    place = " ".join(
        splitext(scope.file)[0].split("/")[-2:]
    )  # a long path would crowd the rest out
    found = words(f"{place} {name} {scope.docstring[:1_000]}")
    hidden = _folded(scope)
    for number in range(scope.start_line, min(scope.end_line, len(lines)) + 1):
        if len(found) >= GIST_WORDS:
            break
        if number not in hidden:
            found += words(lines[number - 1][:1_000])
    return " ".join(found[:GIST_WORDS])


def _new_terms(text: str) -> str:
    """Plain words, numbers and snake case, which are most of any text, need no regex."""
    if text.isascii():
        whole = text.replace("_", "")
        if whole.isalpha() and whole.islower():
            parts = text.replace("_", " ").split()
            return f"{' '.join(parts)} {whole}" if len(parts) > 1 else whole
        if text.isdigit():
            return text
        return text.lower() if text.isalpha() and text[1:].islower() else ascii_terms(text)
    word = normalised(text)
    is_one_word = word.isalpha() and word[1:].islower() and not is_unspaced(word)
    return folded(word) if is_one_word else terms(text)


def _terms(text: str) -> str:
    """`words.terms`, but faster: bytes are split at ASCII punctuation without a regex."""
    found = []
    for chunk in text.encode().translate(_BLANK).decode().split():
        if chunk.islower() and chunk.isalpha() and chunk.isascii():
            found.append(chunk)
            continue
        if (known := _KNOWN_TERMS.get(chunk)) is None:
            if len(_KNOWN_TERMS) > _MAX_KNOWN:
                _KNOWN_TERMS.clear()
            known = _KNOWN_TERMS[chunk] = _new_terms(chunk)
        if known:
            found.append(known)
    return " ".join(found)


def _enclosing_names(scope: Scope) -> str:
    """From the parent's id, since a qualified name may repeat the path."""
    return _REPEAT.sub("", (scope.parent_id or "").removeprefix(scope.file))


def _folded(scope: Scope) -> range:
    """The lines that say no more than the docstring does."""
    if not scope.doc_lines or scope.start_line == scope.end_line:
        return range(0)
    return range(scope.doc_lines[0], scope.doc_lines[1] + 1)


def _own_texts(scopes: Sequence[Scope], lines: list[str]) -> list[str]:
    """Each scope's lines without its children's.

    A variable leaves its lines to a function or class too: `self.x = ...` is what `__init__` does,
    and fields are what a class is.
    """
    children: dict[str | None, list[Scope]] = {}
    for scope in scopes:
        children.setdefault(scope.parent_id, []).append(scope)
    texts = []
    for scope in scopes:
        own, at = [], scope.start_line - 1
        for child in children.get(scope.id, ()):
            shared = child.kind == "variable" and scope.kind != "module"
            if not shared and child.start_line <= scope.end_line:
                own += lines[at : child.start_line - 1]
                at = max(at, child.end_line)
        texts.append("\n".join(own + lines[at : scope.end_line]))
    return texts
