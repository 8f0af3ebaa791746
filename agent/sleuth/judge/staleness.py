"""Whether any character of a citation's lines has changed since it was made."""

import re
from hashlib import sha256
from textwrap import dedent

from sleuth.judge.verdict import Citation
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.render.budget import MAX_LINE_CHARS

_NUMBERED = re.compile(r"^([0-9]{1,9}) (.*)$", re.MULTILINE)


def with_digest(citation: Citation, corpus: Corpus) -> Citation:
    """Most citations need none, as their text holds every character of their lines."""
    file, start, end = citation.file, citation.start_line, citation.end_line
    if not (citation.verified and file and start and end):
        return citation
    saved, text = _saved(citation), corpus.text(file, start, end)
    is_whole = text == "\n".join(saved.get(number, "") for number in range(start, end + 1))
    if is_whole and not _may_be_dedented(citation):
        return citation
    return citation.model_copy(update={"digest": _digest(text)})


def is_stale(citation: Citation, corpus: Corpus) -> bool:
    """Only the working tree can change. A path with a label is of another tree."""
    file, start, end = citation.file, citation.start_line, citation.end_line
    if not (citation.verified and file and start and end):
        return False
    if file not in corpus.files:
        return ":" not in file
    text = corpus.text(file, start, end)
    if citation.digest:
        return _digest(text) != citation.digest
    saved = _saved(citation)
    if not saved:
        return citation.stale
    lines = dict(
        enumerate((dedent(text) if _may_be_dedented(citation) else text).split("\n"), start)
    )
    docstrings = (scope.doc_lines for scope in corpus.scopes_in(file) if scope.doc_lines)
    folded = {number for first, last in docstrings for number in range(first + 1, last + 1)}
    return bool(saved.keys() - lines.keys()) or any(
        clip(line, MAX_LINE_CHARS) != saved.get(number, "")
        for number, line in lines.items()
        if number in saved or number not in folded
    )


def _saved(citation: Citation) -> dict[int, str]:
    return {int(number): text for number, text in _NUMBERED.findall(citation.text)}


def _may_be_dedented(citation: Citation) -> bool:
    """Older saved citations lack their shared indent. A definition at the top level had none."""
    lines = list(_saved(citation).values())
    name = (citation.within or ".").rpartition(" ")[2]
    is_top_level = "." not in name and bool(lines) and name in lines[0]
    return not is_top_level and any(line == line.lstrip() for line in lines)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
