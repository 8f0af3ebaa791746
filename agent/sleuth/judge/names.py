"""Finds code names in an answer that the repository and the question do not have."""

import re

from sleuth.judge.citations import Reference
from sleuth.judge.markdown import FENCE, blank
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.words import identifiers

_SEPARATOR = re.compile(r"\.|::")
_FILES_AT_ONCE = 50


def unknown_names(
    answer: str, references: list[Reference], question: str, corpus: Corpus, evidence: Evidence
) -> list[str]:
    prose = blank(FENCE, answer)
    for reference in reversed(references):
        prose = f"{prose[: reference.start]} {prose[reference.end :]}"
    names = [part for name in identifiers(prose) for part in _SEPARATOR.split(name)]
    seen = [line for path in evidence.lines if path for line in corpus.lines(path)]
    at_hand = "\n".join([question, *corpus.files, *seen, *evidence.commits.values()])
    return [
        name
        for name in dict.fromkeys(names)
        if len(name) > 2 and not _holds(at_hand, name) and not _occurs(name, corpus)
    ]


def _holds(text: str, name: str) -> bool:
    """The name leads the pattern, which lets the search skip ahead."""
    literal = re.escape(name)
    return bool(re.search(rf"{literal}(?<![\w$]{literal})(?![\w$])", text, re.ASCII))


def _occurs(name: str, corpus: Corpus) -> bool:
    whole = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.ASCII)
    paths = corpus.snapshot.files_containing(name)
    batches = (paths[at : at + _FILES_AT_ONCE] for at in range(0, len(paths), _FILES_AT_ONCE))
    return any(whole.search(text) for b in batches for text in corpus.snapshot.texts(b).values())
