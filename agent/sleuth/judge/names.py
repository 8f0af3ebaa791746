"""Finds the names, flags and endpoints in a statement that the repository does not have."""

import re
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module

from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER, blank
from sleuth.judge.references import is_file
from sleuth.judge.statements import Statement
from sleuth.query.corpus import Corpus
from sleuth.store.protocol import Selection

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]+")
ENDPOINT = re.compile(r"(?:\b(?:GET|POST|PUT|PATCH|DELETE) `?|`)(/[a-z][\w/{}<>:-]*)(?![\w/]|\.\w)")
DENIAL = re.compile(
    r"\b(?:no|not|never|neither|nor|nothing|none|nowhere|cannot)\b|n['\u2019]t\b", re.IGNORECASE
)

_NAME = re.compile(r"(?<![\w$%\\/@.-])[A-Za-z_$][\w$]*(?:(?:\.|::)[A-Za-z_$][\w$]*)*", re.ASCII)
_SNAKE = re.compile(r"[A-Za-z0-9]_+[A-Za-z0-9]|^_+[a-z]")
_CAMEL = re.compile(r"[a-z0-9][A-Z][a-z]|[A-Z]{2}[a-z]{3}")
_VERSIONED = re.compile(r"\b[A-Z]{2,}[0-9]+\b")
_VALUE = re.compile(
    r"""\b[a-z]{2,9}://\S+|\b[\w.+-]{1,64}@\S+"""
    r"""|"[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w)|<\w[^<>\n]{0,200}>|\{\w+\}|\]\([^()\s]*\)"""
    r"|\b[A-Z]\w*(?:-\w+)+|(?<==)[\w.-]+(?![\w(])"
)
_EXAMPLE = re.compile(r"(?:\be\.g\.|\bfor (?:example|instance)|\bsay|\bsuch as|\blike),? `?$", re.I)
_PLACEHOLDER = re.compile(r"(?i:my|your|some|example|foo|bar)(?:_|[A-Z]|$)")
_ABSENCE = re.compile(
    r"\b(?:no|not (?:find|see|have|define|use|call)|never \w+|neither|nor|nothing \w+|without)"
    r"(?: \w+){0,3} `?$",
    re.IGNORECASE,
)
_AFFIX = re.compile(r"\b(?:prefix|suffix|(?:end|start|begin)(?:s|n?ing)? (?:in|with))|\*_|_\*")
_IS_ABSENT = re.compile(r"(?:\(\))?`? (?:does not exist|is not defined|\w+ nowhere)")
_PYTHON_MODULES = """
    builtins asyncio collections concurrent.futures contextlib dataclasses datetime errno functools
    itertools json logging os os.path pathlib re signal socket subprocess sys threading time typing
"""
_OTHER_STANDARD = """
    AbortController Array ArrayList Date Error HashMap IOException IllegalArgumentException
    IllegalStateException JSON Map Math NullPointerException Number Object Promise RangeError Set
    String addEventListener atomic bufio bytes clearTimeout console context document
    encodeURIComponent errors filepath fmt forEach hashCode java localStorage parseFloat parseInt
    process setInterval setTimeout slices sort std strconv strings sync toString window
"""
PROSE_FILES = (".md", ".rst", ".txt", ".adoc")
_FILES_AT_ONCE = 50


class Names:
    def __init__(self, corpus: Corpus, at_hand: str, own: Collection[str] | None = None) -> None:
        """`at_hand` is text whose names count as known, such as the question.

        For a text from elsewhere, `own` holds its files. Neither those nor other documents then
        vouch for a name, because documents go out of date together.
        """
        self._corpus = corpus
        self._at_hand = "\n".join([at_hand, *corpus.files])
        self._own = own
        self._known: dict[str, bool] = {}

    def unknown(self, statement: Statement) -> list[str]:
        prose = prose_of(statement)
        cited = "\n".join(citation.text for citation in statement.citations)
        names = [part for parts in _code_names(prose, self._corpus) for part in parts]
        absent = [name for name in names if len(name) > 2 and not self._has_name(name)]
        if statement.is_heading:
            absent += [
                word
                for word in _VERSIONED.findall(prose)
                if not DENIAL.search(prose)
                and not any(self._has(each) for each in (word, word.lower(), word.title()))
            ]
        absent += [flag for flag in _flags(prose) if not self._has_flag(flag)]
        absent += [
            match[1]
            for match in ENDPOINT.finditer(prose)
            if match[0][0] != "`" and _is_asserted(prose, match) and not self._has_route(match[1])
        ]
        absent = [name for name in absent if not self._is_affix(name, prose)]
        return [name for name in dict.fromkeys(absent) if not _holds(cited, name)]

    def defined(self, statement: Statement) -> list[str]:
        """The names in it of functions and classes that this repository defines."""
        prose = prose_of(statement)
        names = {part for parts in _code_names(prose, self._corpus) for part in parts}
        names |= {span[2] for span in CODE_SPAN.finditer(prose)} - _standard()
        kinds = ("function", "method", "class")
        scopes = self._corpus.snapshot.find(Selection(names=names, kinds=kinds, is_test=False))
        return sorted(names & {scope.name for scope in scopes})

    def is_quoted(self, text: str) -> bool:
        """Whether the code has it as a string, as it has the path of a file that it writes."""
        return any(self._files_with(f"{quote}{text}{quote}") for quote in "\"'")

    def _has_name(self, name: str) -> bool:
        """A variable of the environment is often made from a prefix and a field's name."""
        if self._occurs(name) or (name.isupper() and self._occurs(name.lstrip("$"))):
            return True
        prefix, _, field = name.partition("_")
        is_made = "_" in field and self._has(f"{prefix}_") and self._occurs(field.lower())
        return name.isupper() and (self._occurs(name.lower()) or is_made)

    def _is_affix(self, name: str, prose: str) -> bool:
        """As `_test` is, where the statement speaks of names that end in it."""
        return name != name.strip("_") and bool(_AFFIX.search(prose)) and self._has(name)

    def _has_flag(self, flag: str) -> bool:
        """Many parsers derive `--dry-run` from `dry_run` or `dryRun`, and add `--no-` to it."""
        first, *rest = parts = flag[2:].removeprefix("no-").split("-")
        spellings = ["-".join(parts), "_".join(parts), first + "".join(map(str.title, rest))]
        return flag == "--help" or any(map(self._occurs, spellings))

    def _has_route(self, path: str) -> bool:
        """Routers join prefixes, so each fixed part is looked for by itself."""
        return all(self._occurs(part) for part in path.split("/") if re.fullmatch("[a-z_-]+", part))

    def _occurs(self, name: str) -> bool:
        if name not in self._known:
            self._known[name] = _holds(self._at_hand, name) or self._is_in_a_file(name)
        return self._known[name]

    def _has(self, text: str) -> bool:
        return text in self._at_hand or bool(self._files_with(text))

    def _files_with(self, text: str) -> list[str]:
        paths, own = self._corpus.snapshot.files_containing(text), self._own
        return [p for p in paths if own is None or not (p in own or p.endswith(PROSE_FILES))]

    def _is_in_a_file(self, name: str) -> bool:
        paths, texts = self._files_with(name), self._corpus.snapshot.texts
        batches = (paths[at : at + _FILES_AT_ONCE] for at in range(0, len(paths), _FILES_AT_ONCE))
        return any(_holds(text, name) for batch in batches for text in texts(batch).values())


def prose_of(statement: Statement) -> str:
    """Its text without blocks of code and citations."""
    text = blank(FENCE, statement.text)
    for each in () if statement.borrowed else statement.references:
        start, end = each.start - statement.start, each.end - statement.start
        text = text[:start] + each.words.ljust(end - start) + text[end:]
    return text


def _code_names(prose: str, corpus: Corpus) -> Iterator[list[str]]:
    """The parts of each name that is put forward as this repository's own."""
    unquoted = blank(CODE_SPAN, prose)
    text = blank(_VALUE, prose)
    for match in _NAME.finditer(text):
        parts = re.split(r"\.|::", match[0])
        is_called = text.startswith("(", match.end()) and not text.startswith("(s)", match.end())
        is_quoted = unquoted[match.start()] == FILLER
        is_outside = parts[0] in sys.stdlib_module_names or parts[0] in _standard()
        if (is_outside and len(parts) > 1) or is_file(match[0], corpus.files.__contains__):
            continue
        is_example = not is_called and _EXAMPLE.search(
            text, max(0, match.start() - 20), match.start()
        )
        if is_example or _PLACEHOLDER.match(match[0]) or not _is_asserted(text, match):
            continue
        yield [
            part
            for part in parts
            if part not in _standard()
            and (
                _SNAKE.search(part)
                or (_CAMEL.search(part) and (is_quoted or part[0].islower() or len(parts) > 1))
                or (is_called and part == parts[-1] and not part.isupper())
                or (is_quoted and len(parts) > 1 and parts[0][0].isupper())
            )
        ]


def _flags(prose: str) -> Iterator[str]:
    """Those that stand alone. In a whole command, the flag may be another program's."""
    for match in FLAG.finditer(CODE_SPAN.sub(_unless_a_command, prose)):
        if _is_asserted(prose, match):
            yield match[0]


def _unless_a_command(span: re.Match[str]) -> str:
    return span[0] if span[2].startswith("-") else " " * len(span[0])


def _is_asserted(text: str, match: re.Match[str]) -> bool:
    """False where the sentence says that there is no such thing."""
    before = text[max(0, match.start() - 60) : match.start()]
    return not (_ABSENCE.search(before) or _IS_ABSENT.match(text, match.end()))


@cache
def _standard() -> frozenset[str]:
    """Well-known names of the standard libraries."""
    owners = [*map(import_module, _PYTHON_MODULES.split()), str, bytes, dict, list, set, type]
    return frozenset([*_OTHER_STANDARD.split(), *(name for each in owners for name in dir(each))])


def _holds(text: str, name: str) -> bool:
    """The name leads the pattern, which lets the search skip ahead."""
    literal = re.escape(name)
    return bool(re.search(rf"{literal}(?<![\w$]{literal})(?![\w$])", text, re.ASCII))
