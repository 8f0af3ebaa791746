"""Looks for lines that bear on a statement, beyond those that it cites."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import snowballstemmer

from sleuth.graph import Scope
from sleuth.judge.citations import Verifier
from sleuth.judge.markdown import CODE_SPAN
from sleuth.judge.names import PROSE_FILES
from sleuth.judge.statements import Statement
from sleuth.judge.verdict import Citation
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.query.plans import Search
from sleuth.query.search import search
from sleuth.store.protocol import Selection
from sleuth.words import STOP_WORDS, identifiers, words

_LINES = 24
_ENCLOSING_LINES = 70
_MOST = 6
_LEAST_CHARS = 200
_NAMESAKES = 4
_HOLDERS = 12
_RECORD = re.compile(r"(?<![\w./])[qx]\d+(?![\w./])")


class _Span(NamedTuple):
    file: str
    start: int
    end: int


class Finder:
    def __init__(
        self,
        corpus: Corpus,
        evidence: Evidence | None,
        own: Collection[str] = (),
    ) -> None:
        """`own` holds the files that the text came from, which cannot prove it."""
        self._corpus = corpus
        self._evidence = evidence
        self._own = own
        self._any_lines = Verifier(corpus, None)
        self._stemmer = snowballstemmer.stemmer("english")

    def find(
        self, statement: Statement, chars: int, wanted: str = "", seen: Collection[Citation] = ()
    ) -> list[Citation]:
        """The likeliest first, in about `chars`. `wanted` is what the judge asked to see."""
        text = statement.words
        terms = self._terms(f"{text} {wanted}")
        asked = list(self._asked_for(wanted, terms))
        ways = [self._enclosing(statement), self._in_the_run(terms)]
        if not asked or not statement.citations:
            ways += [self._named(text, terms), self._searched(f"{text} {statement.context}", terms)]
        covered = {line for cited in (*seen, *statement.citations) for line in lines_of(cited)}
        found: list[Citation] = []
        spans = chain(asked, filter(None, chain.from_iterable(zip_longest(*ways))))
        for span in islice(spans, 4 * _MOST):
            cited = self._any_lines.lines(*span)
            lines = lines_of(cited)
            fresh = lines - covered
            is_around = any(lines_of(own) & lines for own in statement.citations)
            if span.file in self._own or len(fresh) < (1 if is_around else len(lines) / 3 or 1):
                continue
            if len(cited.text) <= chars or not found:
                found.append(cited)
                covered |= lines
                chars -= len(cited.text)
            if len(found) == _MOST or chars < _LEAST_CHARS:
                break
        records = [c for c in self._records(wanted) if c not in (*seen, *statement.citations)]
        return records + found + self._constants(found, covered)

    def _records(self, wanted: str) -> list[Citation]:
        """The runs and receipts that the judge asks for by their labels."""
        labels = dict.fromkeys(_RECORD.findall(wanted)) if self._evidence else ()
        verifier = Verifier(self._corpus, self._evidence)
        return [c for label in list(labels)[:2] for c in verifier.read(label) if c.verified]

    def _constants(self, found: list[Citation], covered: set[tuple[str, int]]) -> list[Citation]:
        """A claim gives a limit as a number, where the code that applies it has only a name."""
        used = [
            self._any_lines.lines(scope.file, scope.start_line, scope.end_line)
            for cited in found
            for scope in self._corpus.scopes_in(cited.file or "")
            if scope.name.isupper()
            and len(scope.name) > 1
            and scope.name in re.findall(r"\w+", cited.text)
            and scope.end_line - scope.start_line < 3
            and (scope.file, scope.start_line) not in covered
        ]
        return list(dict.fromkeys(used))[:_NAMESAKES]

    def _enclosing(self, statement: Statement) -> Iterator[_Span]:
        for cited in statement.citations:
            if cited.verified and cited.file and cited.start_line and cited.end_line:
                first = self._corpus.owner(cited.file, cited.start_line).start_line
                last = self._corpus.owner(cited.file, cited.end_line).end_line
                spare = max(_ENCLOSING_LINES - (cited.end_line - cited.start_line), 12)
                first = max(first, cited.start_line - spare * 2 // 3)
                yield _Span(cited.file, first, min(last, cited.end_line + spare // 3))

    def _asked_for(self, wanted: str, terms: set[str]) -> Iterator[_Span]:
        """A list of lines, names or words. Each gets its best place before any gets a second."""
        parts = [part.strip("` ") for part in re.split("[,;]", wanted)[:_MOST]]
        ways = [self._place(part, terms) for part in parts if not _RECORD.fullmatch(part)]
        return (span for each in zip_longest(*ways) for span in each if span)

    def _place(self, wanted: str, terms: set[str]) -> list[_Span]:
        for cited in self._any_lines.read(wanted):
            if cited.file and cited.start_line and cited.end_line:
                length = len(self._corpus.lines(cited.file))
                last = min(cited.end_line, cited.start_line + _ENCLOSING_LINES, length)
                return [_Span(cited.file, cited.start_line, last)]
        defined = sorted(self._definitions(f"`{wanted}`", terms, 2 * _LINES), reverse=True)
        places = sorted(self._places(f"`{wanted}`", terms), reverse=True)
        spans = (span for _, span in defined + places)
        return list(dict.fromkeys(spans))[:2] or list(islice(self._searched(wanted, terms), 1))

    def _in_the_run(self, terms: set[str]) -> Iterator[_Span]:
        """The stretches of what the model was shown that share most words with the statement."""
        shown = self._evidence.lines.items() if self._evidence else ()
        ranked = sorted(
            (self._best(file, sorted(lines), terms) for file, lines in shown if lines), reverse=True
        )
        return (span for score, span in ranked[:2] if score >= max(2, len(terms) / 3))

    def _definitions(self, text: str, terms: set[str], size: int) -> Iterator[tuple[int, _Span]]:
        snapshot = self._corpus.snapshot
        names = {re.split(r"\.|::", name)[-1] for name in identifiers(text)}
        said = set(re.findall(r"\w+", text))
        for name in sorted(names)[:_HOLDERS]:
            scopes = [s for s in snapshot.find(Selection(names=[name])) if s.name == name]
            scopes = [scope for scope in scopes if not scope.is_test] or scopes
            scopes = [scope for scope in scopes if _owner(scope) in said] or scopes
            if len(scopes) <= _NAMESAKES:
                yield from (self._of_scope(scope, terms, size) for scope in scopes)

    def _named(self, text: str, terms: set[str]) -> Iterator[_Span]:
        """The definitions of its names, and the places of its quotations and files."""
        ranked = [(score + 2, span) for score, span in self._definitions(text, terms, _LINES)]
        ranked += self._places(text, terms)
        return (span for _, span in sorted(ranked, reverse=True))

    def _places(self, text: str, terms: set[str]) -> Iterator[tuple[int, _Span]]:
        snapshot = self._corpus.snapshot
        for quoted in [span[2] for span in CODE_SPAN.finditer(text) if len(span[2]) > 3][:_HOLDERS]:
            for file in self._corpus.paths_ending(quoted)[:2]:
                yield self._best(file, self._all_lines(file), terms)
            holders = [path for path in snapshot.files_containing(quoted) if self._is_code(path)]
            for file in holders if len(holders) <= _HOLDERS else ():
                lines = self._corpus.lines(file)
                hits = [n for n, line in enumerate(lines, 1) if quoted in line][:_NAMESAKES]
                for hit in hits:
                    near = range(max(1, hit - 6), min(len(lines), hit + 8) + 1)
                    yield self._best(file, list(near), terms)

    def _searched(self, text: str, terms: set[str]) -> Iterator[_Span]:
        if not text.strip():
            return
        step = Search(text=text.strip()[:500], top_k=20, mode="lexical")
        hits = search(self._corpus, None, step, by_file=False).hits
        scopes = sorted((hit.scope for hit in hits), key=lambda s: not self._is_code(s.file))
        yield from (self._of_scope(scope, terms)[1] for scope in scopes[:_MOST])

    def _is_code(self, path: str) -> bool:
        return not (path.endswith((*PROSE_FILES, ".json")) or self._corpus.files[path].is_test)

    def _all_lines(self, file: str) -> list[int]:
        return list(range(1, len(self._corpus.lines(file)) + 1))

    def _of_scope(self, scope: Scope, terms: set[str], size: int = _LINES) -> tuple[int, _Span]:
        numbers = self._all_lines(scope.file)[scope.start_line - 1 : scope.end_line]
        return self._best(scope.file, numbers or [1], terms, size)

    def _best(
        self, file: str, numbers: list[int], terms: set[str], size: int = _LINES
    ) -> tuple[int, _Span]:
        """The stretch of these lines that holds most of the terms, and how many it holds."""
        lines = self._corpus.lines(file)
        held = {n: terms & self._terms(lines[n - 1][:300]) for n in numbers if n <= len(lines)}
        starts = [numbers[0], *(n for n in held if held[n] and numbers[-1] - numbers[0] >= size)]

        def score(start: int) -> int:
            return len({term for n in range(start, start + size) for term in held.get(n, ())})

        start = max(starts, key=score)
        span = _Span(file, max(numbers[0], start - 2), min(numbers[-1], start + size - 1))
        return score(start), span

    def _terms(self, text: str) -> set[str]:
        return set(self._stemmer.stemWords(set(words(text)) - STOP_WORDS))


def _owner(scope: Scope) -> str:
    """The last name before its own: its class's, or its module's."""
    return "".join(re.findall(r"\w+", scope.qualified_name)[-2:-1])


def lines_of(cited: Citation) -> set[tuple[str, int]]:
    """The lines whose text a citation holds."""
    numbers = re.findall(r"^\d+", cited.text, re.MULTILINE) if cited.file else []
    return {(cited.file or "", int(number)) for number in numbers}
