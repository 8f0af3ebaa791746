"""`mentions`: where a scope's name stands as text, and no edge accounts for it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from sleuth.graph import EdgeKind, Scope
from sleuth.index.languages import LANGUAGES, family_of
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.corpus import Corpus
from sleuth.query.plans import MAX_ROWS
from sleuth.query.rows import Mention, Notes, Setting
from sleuth.store.protocol import Selection

MAX_NAMES = 1_000
_FEW_NAMES = 5
_FILES_AT_ONCE = 500
_STATEMENT_LINES = 50
_KINDS: tuple[EdgeKind, ...] = ("calls", "references", "imports", "inherits", "overrides")

_PROSE = re.compile(
    r"\.(?:mdx?|rst|txt|adoc|pdf|pot?|xli?f+)$|(?:^|/)(?:README|CHANGES|CHANGELOG|NEWS|LICENSE)$"
)
_TEMPLATE = re.compile(
    r"\.(?:x?html?|j2|jinja2?|njk|erb|haml|slim|twig|blade\.php|vue|svelte|astro|hbs|mustache"
    r"|ejs|pug|liquid|cshtml|razor|xaml|jsp|ftl|(?:go)?tmpl|tpl)$"
)
_CONFIGURATION = re.compile(
    r"\.(?:json[c5]?|ya?ml|toml|ini|cfg|conf|xml|properties|env|service|plist|\w+proj)(?:\.\w+)?$"
    r"|(?:^|/)(?:Dockerfile|Procfile|Makefile)[^/]*$"
)
_STRING = (
    r'"""[\s\S]*?"""'
    r"|'''[\s\S]*?'''|`(?:\\.|[^`\\])*`"
    r'|"(?:\\.|[^"\\\n])*"'
    r"|(?<![&<])'(?:\\.|[^'\\\n])*'"
)
_HASH_TOKENS = re.compile(rf"(?P<comment>#.*)|{_STRING}")
_SLASH_TOKENS = re.compile(rf"(?P<comment>//.*|/\*[\s\S]*?\*/)|{_STRING}")
_HASH_LANGUAGES = ("python", "ruby", "shell", "graphql", "terraform")
_DASH_TOKENS = re.compile(rf"(?P<comment>--.*)|{_STRING}")
_TOKENS = dict.fromkeys(_HASH_LANGUAGES, _HASH_TOKENS) | {"lua": _DASH_TOKENS, "sql": _DASH_TOKENS}


def mentions(
    corpus: Corpus, scopes: Sequence[Scope], clock: Deadline, notes: Notes
) -> list[Mention]:
    """One for each line and name. Likely uses come first, and comments and prose last."""
    families: dict[str, set[str]] = defaultdict(set)
    for scope in scopes:
        families[scope.name].add(family_of(scope.language))
    if not families:
        notes.append("mentions() started from no scope, so this proves nothing.")
        return []
    if len(families) > MAX_NAMES:
        raise QueryError(f"mentions() takes {MAX_NAMES:,} names at once. Narrow the query.")
    known = _KnownUses(corpus, list(families))
    longest_first = "|".join(map(re.escape, sorted(families, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)")
    found: list[Mention] = []
    for path, text in clock.each(_texts(corpus, list(families))):
        if matches := list(pattern.finditer(text)):
            found += _File(corpus, path, text, families).mentions(matches, known)
        if len(found) > MAX_ROWS:
            notes.cut("Counting stopped there.")
            break
    order = get_args(Setting)
    return sorted(found, key=lambda m: (m.is_idle, m.scope.is_test, order.index(m.setting)))


def _texts(corpus: Corpus, names: list[str]) -> Iterator[tuple[str, str]]:
    paths = list(corpus.files)
    if len(names) <= _FEW_NAMES:
        paths = sorted({p for name in names for p in corpus.snapshot.files_containing(name)})
    for first in range(0, len(paths), _FILES_AT_ONCE):
        yield from sorted(corpus.texts(paths[first : first + _FILES_AT_ONCE]).items())


class _KnownUses:
    """The lines at which the graph knows what a name means, be it this scope or a namesake."""

    def __init__(self, corpus: Corpus, names: list[str]) -> None:
        snapshot, wanted = corpus.snapshot, set(names)
        namesakes = {s.id: s for s in snapshot.find(Selection(names=names)) if s.name in wanted}
        self.definitions: dict[tuple[str, str], list[Scope]] = defaultdict(list)
        self.uses: dict[tuple[str, str], set[int]] = defaultdict(set)
        for scope in namesakes.values():
            if scope.kind not in ("module", "section"):
                self.definitions[scope.file, scope.name].append(scope)
        for edge, user in snapshot.edges(namesakes.keys(), "in", _KINDS):
            self.uses[user.file, namesakes[edge.target].name].add(edge.line)
        outside = [name for name in snapshot.external_names() if _last(name) in wanted]
        uses = snapshot.external_uses(outside)
        files = {s.id: s.file for s in snapshot.find(Selection(ids={use.source for use in uses}))}
        for use in uses:
            self.uses[files[use.source], _last(use.name)].add(use.line)
        modules = {scope.file: scope.name for scope in namesakes.values() if scope.kind == "module"}
        if modules:  # `from tax import rate` names the module, though its edge goes to `rate`
            for row in snapshot.imports(None):
                for name in wanted.intersection(re.split(r"\W+", row.module)):
                    if row.origin != "unresolved":
                        self.uses[row.file, name].add(row.line)


def _last(name: str) -> str:
    return name.rpartition(".")[2]


class _File:
    def __init__(self, corpus: Corpus, path: str, text: str, families: dict[str, set[str]]) -> None:
        self._corpus = corpus
        self._path = path
        self._families = families
        self._language = corpus.files[path].language
        self._lines = corpus.lines(path)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._setting = _setting_of_file(path, self._language)
        tokens = _TOKENS.get(self._language, _SLASH_TOKENS)
        self._tokens = [] if self._setting else list(tokens.finditer(text))
        self._token_starts = [token.start() for token in self._tokens]

    def mentions(self, matches: list[re.Match[str]], known: _KnownUses) -> Iterator[Mention]:
        by_name: dict[str, dict[int, Setting]] = defaultdict(dict)
        order = get_args(Setting).index
        for match in matches:
            line = bisect_right(self._line_starts, match.start())
            setting = self._setting or self._setting_in_code(match, line)
            lines = by_name[match[0]]
            lines[line] = min(setting, lines.get(line, setting), key=order)
        for name, lines in by_name.items():
            for line in self._unexplained(name, lines, known):
                owner = self._corpus.owner(self._path, line)
                setting = lines[line]
                if setting == "code" and self._is_namesake(name, line, owner):
                    setting = "namesake"
                yield Mention(self._path, line, self._lines[line - 1], owner, name, setting)

    def _unexplained(self, name: str, lines: dict[int, Setting], known: _KnownUses) -> list[int]:
        uses = known.uses[self._path, name]
        explained = set(uses)
        code = [line for line, setting in lines.items() if setting == "code"]
        # A definition starts at its decorators, and a statement may name the scope further down.
        starts = [scope.start_line for scope in known.definitions[self._path, name]]
        explained.update(start for start in starts if start in lines)
        for start in [*starts, *uses]:
            below = (n for n in code if start < n < start + _STATEMENT_LINES and n not in explained)
            if start not in lines and (line := next(below, None)):
                explained.add(line)
        return [line for line in lines if line not in explained]

    def _setting_in_code(self, match: re.Match[str], line: int) -> Setting:
        at = bisect_right(self._token_starts, match.start()) - 1
        if at < 0 or self._tokens[at].end() <= match.start():
            # A word in a shell script may be handed to a program in any language.
            is_argument = self._language == "shell" and "shell" not in self._families[match[0]]
            return "string" if is_argument else "code"
        if self._tokens[at]["comment"]:
            return "comment"
        documented = (scope.doc_lines for scope in self._corpus.scopes_in(self._path))
        return "comment" if any(d and d[0] <= line <= d[1] for d in documented) else "string"

    def _is_namesake(self, name: str, line: int, owner: Scope) -> bool:
        """An identifier of another language, or a parameter or variable of the function."""
        if family_of(self._language) not in self._families[name]:
            return True
        word = re.escape(name)
        if owner.kind not in ("function", "method"):
            return False
        if re.search(rf"(?:\.|->|::){word}(?!\w)", self._lines[line - 1]):
            return False
        binding = rf"(?m)^\s*{word}\s*:?=(?!=)|\b(?:let|var|val|const|for|as|mut) +{word}(?!\w)"
        is_parameter = re.search(rf"\(.*(?<!\w){word}(?!\w)", owner.signature)
        body = self._corpus.text(self._path, owner.start_line, line)
        return bool(is_parameter or re.search(binding, body))


def _setting_of_file(path: str, language: str) -> Setting | None:
    """None for code that is parsed."""
    if _TEMPLATE.search(path) or language == "jinja":
        return "template"
    if language in LANGUAGES:
        return None
    if _PROSE.search(path):
        return "prose"
    return "configuration" if _CONFIGURATION.search(path) else "unparsed"
