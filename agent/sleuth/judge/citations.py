"""Finds the citations in an answer, and checks each against what the model was shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER, blank
from sleuth.judge.verdict import Citation
from sleuth.query.clipping import clip, clip_middle
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence, SeenReceipt
from sleuth.query.render.blocks import summarise
from sleuth.query.render.page import numbered
from sleuth.query.rows import local_name

_RANGE = r"L?(\d{1,9})(?:\s*[-\u2010-\u2015]\s*L?(\d{1,9}))?"
_BRACKETS = re.compile(r"\[((?:[^\[\]\n]|\[{1,2}[^\[\]\n]*\]{1,2}){1,600})\]")
_ITEM = re.compile(
    rf"[\s,;]*(?:(?P<query>q\d+)|commit:\s*(?P<sha>[0-9a-f]{{4,40}})"
    rf"|:?{_RANGE}|(?P<file>[^:;]+?)(?::\s*|#){_RANGE})\s*(?=[,;]|$)"
)
_BARE = re.compile(rf"`?(?<![\w./-])([\w./-]+\.\w+):{_RANGE}`?")
_PATH_LIKE = re.compile(r"/|\w\.[A-Za-z]\w*$")
_LISTED_CHARS = 2_500


@dataclass(frozen=True, slots=True)
class Reference:
    """A place in the answer that cites."""

    start: int
    end: int
    citations: tuple[Citation, ...]


class Verifier:
    def __init__(self, corpus: Corpus, evidence: Evidence) -> None:
        self._corpus = corpus
        self._evidence = evidence

    def references(self, answer: str) -> list[Reference]:
        text = blank(FENCE, answer)
        quoted = [span.span() for span in CODE_SPAN.finditer(text) if span[2][0] != "["]
        references = []
        for match in _BRACKETS.finditer(text):
            if any(start < match.start() < end for start, end in quoted):
                continue
            if citations := tuple(self._read(match[1].replace("`", ""))):
                start, end = match.span()
                ticks = text[start - 1 : start] == "`" == text[end : end + 1]
                references.append(Reference(start - ticks, end + ticks, citations))
                text = text[:start] + FILLER * (end - start) + text[end:]
        endings = {PurePosixPath(path).suffix for path in self._corpus.files}
        for match in _BARE.finditer(text):
            if PurePosixPath(match[1]).suffix in endings:  # so `example.com:80` is no citation
                references.append(
                    Reference(*match.span(), (self._lines(match[1], match[2], match[3]),))
                )
        return sorted(references, key=lambda reference: reference.start)

    def _read(self, content: str) -> Iterator[Citation]:
        """A bracket may list several; a bare range goes with the file before it."""
        at, file = 0, None
        while match := _ITEM.match(content, at):
            at = match.end()
            if match["query"]:
                yield self._query(match["query"])
            elif match["sha"]:
                yield self._commit(match["sha"])
            elif file := (match["file"] or "").strip() or file:
                if not _PATH_LIKE.search(file) and not self._corpus.paths_ending(file):
                    return
                yield self._lines(
                    file, *(match.group(6, 7) if match["file"] else match.group(3, 4))
                )

    def _lines(self, name: str, first: str, last: str | None) -> Citation:
        paths = self._corpus.paths_ending(name)
        paths = [path for path in paths if self._evidence.lines.get(path)] or paths
        file = paths[0] if len(paths) == 1 else name
        start, end = int(first), int(last or first)
        shown = self._shown(file, start, end)
        part = self._corpus.part(file, shown[0] if shown else start)
        return Citation(
            kind="lines",
            verified=bool(shown),
            file=file,
            start_line=start,
            end_line=end,
            cell=part.number if part and part.unit == "cell" else None,
            page=part.number if part and part.unit == "page" else None,
            within=self._within(file, shown),
            text="\n".join(numbered(self._corpus.lines(file), shown)),
        )

    def _within(self, file: str, lines: list[int]) -> str | None:
        if parts := dict.fromkeys(filter(None, (self._corpus.part(file, n) for n in lines))):
            return (
                ", ".join(f"{part.unit} {part.number}" for part in parts)
                if len(parts) > 1
                else None
            )
        owners = (self._corpus.owner(file, line) for line in lines[:1] + lines[-1:])
        names = [f"{scope.kind} {local_name(scope)}" for scope in owners if scope.kind != "module"]
        return " to ".join(dict.fromkeys(names)) or None

    def _shown(self, file: str, start: int, end: int) -> list[int]:
        """The cited lines, if all were shown. A range may span blanks and a folded docstring."""
        seen, lines = self._evidence.lines.get(file, set()), self._corpus.lines(file)
        if not 1 <= start <= end <= len(lines):
            return []
        written = [number for number in range(start, end + 1) if lines[number - 1].strip()]
        folded = self._evidence.folded.get(file, set())
        if not written or not {written[0], written[-1]} <= seen or set(written) - seen - folded:
            return []
        return [number for number in written if number in seen]

    def _query(self, id: str) -> Citation:
        seen = self._evidence.receipts.get(id)
        return Citation(kind="query", query=id, verified=bool(seen), text=_account(seen))

    def _commit(self, sha: str) -> Citation:
        shown = [full for full in self._evidence.commits if full.startswith(sha)]
        if len(shown) != 1:
            return Citation(kind="commit", sha=sha)
        diff = clip(self._evidence.diffs.get(shown[0], ""), _LISTED_CHARS)
        text = f"{self._evidence.commits[shown[0]]}\n{diff}".strip()
        return Citation(kind="commit", sha=sha, verified=True, text=text)


def _account(seen: SeenReceipt | None) -> str:
    """The host's record of a query; with the program, if that printed figures of its own."""
    if seen is None:
        return ""
    rows = clip("\n".join(map(summarise, seen.receipt.rows)), _LISTED_CHARS)
    parts = [str(seen.receipt), rows]
    if seen.printed:
        parts += ["The program:", clip_middle(seen.program, 1_500)]
        parts += ["It computed and printed:", clip_middle(seen.printed, 1_000)]
    return "\n".join(filter(None, parts))
