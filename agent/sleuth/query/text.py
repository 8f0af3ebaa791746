"""`grep` and `read`, over the text that the snapshot holds."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sleuth.graph import Scope
from sleuth.query.bounds import BadPatternError, Deadline, Pattern, QueryError
from sleuth.query.corpus import Corpus
from sleuth.query.plans import MAX_ROWS, Grep, Read
from sleuth.query.rows import Excerpt, Hit, Notes
from sleuth.store.protocol import Selection

MAX_COUNTED_HITS = 100_000
_FILES_AT_ONCE = 500
_PLAIN = re.compile(r"(?:\\b)?([\w \-:=,/'\"@#<>]+)(?:\\b)?")
_PROSE = (".md", ".rst", ".txt", ".po", ".html")


def grep(corpus: Corpus, request: Grep, clock: Deadline, notes: Notes) -> tuple[list[Hit], int]:
    """The first hits, one a line, with code before tests and prose; and how many there are."""
    paths = _searched(corpus, request, notes)
    plain = _PLAIN.fullmatch(request.pattern)
    literal = plain[1] if plain else None
    try:
        pattern = Pattern(request.pattern)
    except BadPatternError:
        literal, pattern = request.pattern, Pattern(re.escape(request.pattern))
        notes.append("It is not a valid regular expression, so it was taken as plain text.")
    if literal and len(paths) > _FILES_AT_ONCE:
        paths = list(set(paths).intersection(corpus.snapshot.files_containing(literal)))
    paths.sort(key=lambda path: (path.endswith(_PROSE), corpus.files[path].is_test, path))

    places: list[tuple[str, int, str]] = []
    total = 0
    inline_tests = {} if request.tests else _inline_tests(corpus, paths)
    for place in clock.each(_matching_lines(corpus, paths, pattern)):
        if any(place[1] in lines for lines in inline_tests.get(place[0], ())):
            continue
        total += 1
        if total <= MAX_ROWS:
            places.append(place)
        elif total == MAX_COUNTED_HITS:
            notes.cut("Counting stopped there.")
            break
    corpus.load_scopes(path for path, _, _ in places)
    return [Hit(path, line, text, corpus.owner(path, line)) for path, line, text in places], total


def _searched(corpus: Corpus, request: Grep, notes: Notes) -> list[str]:
    found = {wanted: corpus.paths(wanted) for wanted in listed(request.file) or ["."]}
    absent = [corpus.explain_absent(wanted) for wanted, matching in found.items() if not matching]
    if len(absent) == len(found):
        raise QueryError(absent[0])
    notes.extend(absent)
    paths = {path for matching in found.values() for path in matching}
    for unwanted in listed(request.exclude):
        paths.difference_update(corpus.paths(unwanted))
    return [path for path in paths if request.tests or not corpus.files[path].is_test]


def listed(paths: str | list[str] | None) -> list[str]:
    return [paths] if isinstance(paths, str) else paths or []


def _inline_tests(corpus: Corpus, paths: list[str]) -> dict[str, list[range]]:
    """The lines of tests that stand beside the code, as in Rust."""
    spans = defaultdict(list)
    for scope in corpus.snapshot.find(Selection(files=paths, is_test=True)):
        spans[scope.file].append(range(scope.start_line, scope.end_line + 1))
    return spans


def _matching_lines(
    corpus: Corpus, paths: list[str], pattern: Pattern
) -> Iterator[tuple[str, int, str]]:
    for first in range(0, len(paths), _FILES_AT_ONCE):
        batch = paths[first : first + _FILES_AT_ONCE]
        texts = corpus.texts(batch)
        for path in batch:
            text, line, start = texts[path].removesuffix("\n"), 1, 0
            while start <= len(text) and (at := pattern.find(text, start)) is not None:
                line += text.count("\n", start, at)
                end = text.find("\n", at)
                end = len(text) if end < 0 else end
                candidate = text[text.rfind("\n", 0, at) + 1 : end]
                if (
                    pattern.find(candidate) is not None
                ):  # in the whole text, \s also takes line ends
                    yield path, line, candidate
                line, start = line + 1, end + 1


def read(corpus: Corpus, request: Read) -> Excerpt:
    path = corpus.one_path(request.file)
    length = len(corpus.lines(path))
    start, end = request.start or 1, min(request.end or length, length)
    if start > length:
        raise QueryError(f"{path} has {length} lines, so it has no line {start}.")
    if start > end:
        raise QueryError(f"read() takes a first and a last line, and {end} is before {start}.")
    return Excerpt(path, start, end, corpus.text(path, start, end))


def scope_at(corpus: Corpus, file: str, line: int) -> Scope:
    """The path may be a traceback's, under another machine's folders."""
    parts = file.replace("\\", "/").split("/")
    tails = ("/".join(parts[first:]) for first in range(1, len(parts)))
    if not corpus.paths_ending(file) and (file.startswith("/") or "\\" in file):
        file = next((tail for tail in tails if corpus.qualified(tail) in corpus.files), file)
    excerpt = read(corpus, Read(file=file, start=line, end=line))
    return corpus.owner(excerpt.file, line)
