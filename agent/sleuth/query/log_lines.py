"""Finds the format string behind a line of a log."""

import re
from collections.abc import Iterable, Iterator

from sleuth.index.comparison import is_code
from sleuth.query.corpus import Corpus
from sleuth.query.rows import Hit
from sleuth.store.protocol import Selection

MAX_MESSAGES = 8
_MIN_CONSTANT_CHARS = 12
_CANDIDATE_FILES = 15
_MAX_LINE_CHARS = 600
SEVERE = re.compile(r"(?i)error|exception|fatal|critical|panic|fail|warn")
_LITERAL = re.compile(r'"((?:[^"\\]|\\.)+)"|\'((?:[^\'\\]|\\.)+)\'|`([^`]+)`')
_HOLE = re.compile(r"[$#]?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*l{0,2}[a-zA-Z]|\$\w+|\\[nrt]")
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")


def messages(lines: Iterable[str]) -> list[str]:
    """One of each shape: the severe before the rest, and the latest first."""
    shapes = {" ".join(_WORD.findall(cut)): cut for cut in (n[:_MAX_LINE_CHARS] for n in lines)}
    worded = [line for shape, line in shapes.items() if shape.count(" ") >= 2]
    worded.sort(key=lambda line: bool(SEVERE.search(line)))
    return worded[::-1][:MAX_MESSAGES]


def written_at(corpus: Corpus, message: str) -> list[Hit]:
    """The lines of code whose literal accounts for the most of the message."""
    words = _WORD.findall(message)
    scopes = corpus.snapshot.match(words[-30:], Selection(is_test=False), 3 * _CANDIDATE_FILES)
    paths = list(dict.fromkeys(scope.file for scope, _ in scopes if is_code(scope.language)))
    if pairs := re.findall(r"(?=\b([^\W\d_]{3,} [^\W\d_]{3,})\b)", message):
        paths = [*corpus.snapshot.files_containing(max(pairs, key=len))[:_CANDIDATE_FILES], *paths]
    files = (corpus.files[path] for path in dict.fromkeys(paths[: 2 * _CANDIDATE_FILES]))
    scored = [
        (max(_explained(line, message), default=0), file.path, number, line)
        for file in files
        if is_code(file.language) and not file.is_test
        for number, line in enumerate(corpus.lines(file.path), 1)
    ]
    best = max([_MIN_CONSTANT_CHARS, *(score for score, *_ in scored)])
    places = [row[1:] for row in scored if row[0] == best]
    return [Hit(file, line, text, corpus.owner(file, line)) for file, line, text in places[:3]]


def _explained(line: str, message: str) -> Iterator[int]:
    """For each literal whose constant parts stand in the message in order, their length."""
    for literal in _LITERAL.finditer(line[:_MAX_LINE_CHARS]):
        parts = [re.sub(r"\\(.)", r"\1", part).strip() for part in _HOLE.split(literal[0][1:-1])]
        at = 0
        for part in parts:
            if (at := message.find(part, at)) < 0:
                break
            at += len(part)
        else:
            if " " in " ".join(parts).strip():  # one word is a key or a logger's name
                yield sum(map(len, parts))
