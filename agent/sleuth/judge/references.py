"""Finds the places in a text that cite, in every form that people and models write them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER, blank
from sleuth.judge.verdict import Citation

_NUMBER = r"\d{1,9}"
_RANGE = rf"L?(?P<first>{_NUMBER})(?:(?:\s*[-\u2010-\u2015]\s*| to )L?(?P<last>{_NUMBER}))?"
_PATH = r"(?<![\w./@~^:-])(?P<file>(?:\w[\w./@~^+-]{0,80}:(?!/))?[\w./-]{1,300}\.[A-Za-z]\w*)"
_BRACKETS = re.compile(r"\[((?:[^\[\]\n]|\[{1,2}[^\[\]\n]*\]{1,2}){1,600})\]")
_ITEM = re.compile(
    r"[\s,;]*(?:(?P<query>q\d+)|(?P<run>x\d+)|commit:\s*(?P<sha>[0-9a-f]{4,40})"
    rf"|(?:(?P<file>(?:[^:;,\s]+:(?![\s\d]+[,;-]))??[^:;]+?)(?::\s*|#|,? lines? )|:?){_RANGE})"
    r"\s*(?=[,;]|$)"
)
_BARE_ITEM = re.compile(rf"[\s,;]*:?{_RANGE}\s*(?=[,;]|$)")
_LINK = re.compile(
    rf"\[(?P<words>[^\[\]\n]{{0,300}})\]\((?!\w+://)(?P<file>[^()\s#]{{1,300}})[#:]{_RANGE}\)"
)
_IN_PROSE = (
    re.compile(rf"`?{_PATH}(?::|#(?=L)){_RANGE}(?::\d+)?`?"),
    re.compile(rf"`?{_PATH}`?,? (?P<open>\()?(?:at |on )?lines? {_RANGE}(?(open)\)?)"),
    re.compile(rf"\b[Ll]ines? {_RANGE} (?:of|in) `?{_PATH}`?"),
)
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//|/\*|--|;|<!--) .*", re.MULTILINE)
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|local)(?:/|$)")
_USUAL_ENDINGS = """
    c cc cfg conf cpp cs css env go gradle h hpp html ini java js json jsx kt md php properties
    proto py rb rs rst sh sql swift tf toml ts tsx txt vue xml yaml yml
"""
_ENDINGS = frozenset(f".{ending}" for ending in _USUAL_ENDINGS.split())

Form = Literal["brackets", "prose", "comment"]
"""Brackets stand apart from their sentence. The other forms are part of it, or of its code."""


@dataclass(frozen=True, slots=True)
class Reference:
    """A place in the answer that cites."""

    start: int
    end: int
    citations: tuple[Citation, ...]
    form: Form = "brackets"
    words: str = ""
    """The text of a link."""


def find_references(text: str, exists: Callable[[str], bool]) -> list[Reference]:
    """With the citations as they are written, and unverified. `exists` knows the files."""
    references: list[Reference] = []
    prose = blank(FENCE, text)
    for read in (_links, _brackets, _mentions):
        found = list(read(prose, exists))
        prose = _without(prose, found)
        references += found
    for fence in FENCE.finditer(text):
        for comment in _COMMENT.finditer(text, *fence.span()):
            at = comment.start()
            references += [
                Reference(at + each.start, at + each.end, each.citations, "comment")
                for each in _mentions(comment[0], exists)
            ]
    meant = (each for each in references if not each.citations[0].label.startswith("path/to/"))
    return sorted(meant, key=lambda reference: reference.start)


def read_citations(content: str, exists: Callable[[str], bool]) -> Iterator[Citation]:
    """What stands in one pair of brackets. A bare range goes with the file before it."""
    at, file = 0, ""
    while match := _BARE_ITEM.match(content, at) or _ITEM.match(content, at):
        at, parts = match.end(), match.groupdict()
        if parts.get("query"):
            yield Citation(kind="query", query=match["query"])
        elif parts.get("run"):
            yield Citation(kind="run", query=match["run"])
        elif parts.get("sha"):
            yield Citation(kind="commit", sha=match["sha"])
        elif (file := (parts.get("file") or "").strip() or file) and is_file(file, exists):
            yield _lines(file, match)
        else:
            return


def is_file(name: str, exists: Callable[[str], bool]) -> bool:
    """Whether the name is meant as a file's, also where there is no such file."""
    if exists(name):
        return True
    if name.startswith(("self.", "this.")) or _HOST.match(name):
        return False
    ending = PurePosixPath(name).suffix
    return ending in _ENDINGS or ("/" in name and ending[1:].isalpha())


def _links(text: str, exists: Callable[[str], bool]) -> Iterator[Reference]:
    for match in _outside_code(_LINK, text):
        cited = _lines(unquote(match["file"]).removeprefix("/"), match)
        yield Reference(*match.span(), (cited,), "prose", match["words"])


def _brackets(text: str, exists: Callable[[str], bool]) -> Iterator[Reference]:
    for match in _outside_code(_BRACKETS, text):
        start, end = match.span()
        is_index = bool(re.match(r"\w", text[start - 1 : start], re.ASCII))

        def could_be(name: str, is_index: bool = is_index) -> bool:
            return exists(name) or (not is_index and bool(re.search(r"\w\w/\w|\w\.[a-z]+$", name)))

        citations = tuple(read_citations(match[1].replace("`", ""), could_be))
        if citations and not (is_index and citations[0].kind == "run"):
            ticks = text[start - 1 : start] == "`" == text[end : end + 1]
            yield Reference(start - ticks, end + ticks, citations)


def _mentions(text: str, exists: Callable[[str], bool]) -> Iterator[Reference]:
    """In a quotation, such as a line of a log, the path of a file from elsewhere cites nothing."""
    quoted = [range(*span.span(2)) for span in CODE_SPAN.finditer(text) if " " in span[2].strip()]
    for pattern in _IN_PROSE:
        found = []
        for match in pattern.finditer(text):
            is_logged = match["file"].startswith("/") or text.startswith(": ", match.end())
            is_quoted = is_logged and any(match.start("file") in span for span in quoted)
            if is_quoted and not exists(match["file"]):
                continue
            if is_file(match["file"], exists):
                start, end = match.span()
                if match[0].count("`") % 2:  # the backtick belongs to a longer span of code
                    start, end = start + match[0].startswith("`"), end - match[0].endswith("`")
                found.append(Reference(start, end, (_lines(match["file"], match),), "prose"))
        text = _without(text, found)
        yield from found


def _outside_code(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """A span of code that begins with the bracket is a citation in backticks."""
    masked = CODE_SPAN.sub(lambda span: span[0] if span[2][0] == "[" else " " * len(span[0]), text)
    return (match for match in pattern.finditer(text) if masked[match.start()] == "[")


def _lines(file: str, match: re.Match[str]) -> Citation:
    first, last = int(match["first"]), int(match["last"] or match["first"])
    return Citation(kind="lines", file=file.removeprefix("./"), start_line=first, end_line=last)


def _without(text: str, references: list[Reference]) -> str:
    parts, at = [], 0
    for reference in references:
        parts += [text[at : reference.start], FILLER * (reference.end - reference.start)]
        at = reference.end
    return "".join(parts) + text[at:]
