"""The order of search results: word and meaning scores, fused, then adjusted by a few rules.

`docs/search.md` lists the rules, and `eval/functions.py` and `eval/search.py` measure them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import snowballstemmer

from sleuth.graph import Edge, File, Scope
from sleuth.words import STOP_WORDS, identifiers, words

DEFAULT_ALPHA = 0.55
NEIGHBOUR_BONUS = 0.25
CALLEE_BONUS = 0.3
FILE_EVIDENCE_POWER = 0.35
SPREAD = 0.25
"""What a file's second hit counts for, against the best hit of another file."""

_FUSION_OFFSET = 3
"""Small, so that the best hit of one part outranks what is middling for several."""

_TRANSLATIONS = re.compile(
    r"\.(pot?|xlf|xliff|arb|ftl|resx|strings)$|(^|/)messages_\w+\.properties$"
    r"|(^|/)(_?locales?|i18n|l10n|lang|translations?)/.*\.(json|ya?ml|xml|toml|properties|ini)$",
    re.IGNORECASE,
)
_CHANGELOG = re.compile(
    r"(^|/)(change_?logs?|changes|history|news|release[-_]?notes|releases|whats[-_]?new)"
    r"([-_.][\d.]+)?(/.*)?\.(md|rst|txt|adoc)$|(^|/)(changelog|changes|news)$",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"(^|/)_?(examples?|samples?|demos?|bench|benchmarks?|vendor|third_party)/")
_FOLDER_FILES = ("__init__", "index", "mod")
_ASKS_FOR_TESTS = {"test", "tests", "tested", "testing", "spec", "fixture", "fixtures"}
_ASKS_FOR_ASIDES = {"example", "examples", "sample", "demo", "benchmark", "benchmarks"}
_ASKS_FOR_PROSE = {"docs", "documentation", "documented", "readme", "changelog", "guide"}
_ASKS_FOR_TRANSLATIONS = {"translation", "translations", "translated", "msgid", "msgstr"}
_ASKS_FOR_CHANGES = {"changelog", "release", "released", "changed", "introduced", "deprecated"}

Scores = Mapping[str, float]


class Ranker:
    """Ranks for one search text: for the scopes that answer it, or `by_file` for their files."""

    def __init__(self, text: str, files: Mapping[str, File], *, by_file: bool = False) -> None:
        self._by_file = by_file
        self._files = files
        self._stemmer = snowballstemmer.stemmer("english")
        self._asked = set(words(text))
        self._stems = self._stems_of(text)
        is_one_name = len(text.split()) == 1
        names = [text.strip("`()")] if is_one_name else identifiers(text)
        self._names = {re.split(r"\.|::", name)[-1] for name in names}
        self._definition_weight = 1.8 if is_one_name else 1.2
        self._file_weights: dict[str, float] = {}

    def score(
        self, scopes: Iterable[Scope], lexical: Scores, semantic: Scores, alpha: float
    ) -> dict[str, float]:
        top_lexical = max(lexical.values(), default=0.0) or 1.0
        top_semantic = max([1e-6, *semantic.values()])
        scores = {
            scope.id: self._weigh(scope)
            * (
                (1 - alpha) * lexical.get(scope.id, 0.0) / top_lexical
                + alpha * max(0.0, semantic.get(scope.id, 0.0)) / top_semantic
            )
            for scope in scopes
        }
        return best_first(scores)

    def with_company(
        self, scores: Scores, scopes: Mapping[str, Scope], edges: Iterable[Edge]
    ) -> dict[str, float]:
        """Raise a hit for the other hits that it is linked to or shares a file with."""
        neighbour: dict[str, float] = defaultdict(float)
        caller: dict[str, float] = defaultdict(float)
        for edge in edges:
            if edge.source != edge.target and edge.source in scores and edge.target in scores:
                neighbour[edge.source] = max(neighbour[edge.source], scores[edge.target])
                neighbour[edge.target] = max(neighbour[edge.target], scores[edge.source])
                if edge.kind == "calls" and not self._by_file:  # the work is done further down
                    caller[edge.target] = max(caller[edge.target], scores[edge.source])
        linked = best_first(
            {
                id: score * (1 + NEIGHBOUR_BONUS * neighbour[id]) * (1 + CALLEE_BONUS * caller[id])
                for id, score in scores.items()
            }
        )
        in_file: dict[str, float] = defaultdict(float)
        for id, nth in _places_in_file(linked, scopes):
            in_file[scopes[id].file] += linked[id] / 2**nth
        return best_first(
            {id: s * in_file[scopes[id].file] ** FILE_EVIDENCE_POWER for id, s in linked.items()}
        )

    def _weigh(self, scope: Scope) -> float:
        """A question is about the implementation unless it says otherwise."""
        # BM25 favours a short scope, though a long one more often holds the mechanism.
        weight: float = min(100, scope.end_line - scope.start_line + 1) ** 0.08
        if scope.name in self._names and scope.kind not in ("module", "section"):
            weight *= self._definition_weight
        elif not self._by_file and scope.kind not in ("function", "method", "section"):
            weight *= 0.6 if scope.kind == "module" else 0.7  # these name what functions do
        if scope.is_stub:
            weight *= 0.6
        if scope.is_test and not self._asked & _ASKS_FOR_TESTS:
            weight *= 0.72 if self._by_file else 0.5
        if scope.kind == "section" or scope.language in ("markdown", "rst", "text"):
            prose = 0.5 if self._by_file else 0.35
            weight *= 1 if self._asked & _ASKS_FOR_PROSE else prose
        if scope.file not in self._file_weights:
            self._file_weights[scope.file] = self._weigh_file(scope.file)
        return weight * self._file_weights[scope.file]

    def _weigh_file(self, path: str) -> float:
        *folders, name = path.rpartition(".")[0].split("/")
        title = self._stems_of(folders[-1] if folders and name in _FOLDER_FILES else name)
        named = len(title & self._stems) / len(title) if title else 0
        weight: float = (self._files[path].lines + 1) ** 0.08 * (
            1.42 if named == 1 else 1.22**named
        )
        if _ASIDE.search(path) and not self._asked & _ASKS_FOR_ASIDES:
            weight *= 0.55
        if _TRANSLATIONS.search(path) and not self._asked & _ASKS_FOR_TRANSLATIONS:
            weight *= 0.3
        if _CHANGELOG.search(path) and not self._asked & _ASKS_FOR_CHANGES:
            weight *= 0.5
        return weight

    def _stems_of(self, text: str) -> set[str]:
        return set(self._stemmer.stemWords(set(words(text)) - STOP_WORDS))


def is_catalogue(path: str) -> bool:
    """Translations and changelogs repeat the words of the code, and hold none of it."""
    return bool(_TRANSLATIONS.search(path) or _CHANGELOG.search(path))


def best_first(scores: Scores) -> dict[str, float]:
    """In order, and scaled so that the best is 1."""
    top = max(scores.values(), default=0.0) or 1.0
    return {id: scores[id] / top for id in sorted(scores, key=lambda id: (-scores[id], id))}


def fused(rankings: Sequence[Scores]) -> dict[str, float]:
    """Reciprocal rank fusion. The first ranking is of the whole text, and counts twice."""
    scores: dict[str, float] = defaultdict(float)
    for ranking in (rankings[0], *rankings):
        for rank, id in enumerate(ranking):
            scores[id] += 1 / (_FUSION_OFFSET + rank)
    return best_first(scores)


def spread(ranked: Scores, scopes: Mapping[str, Scope]) -> dict[str, float]:
    """Favour the best hit of each file. One hit leads to the rest of its file, and to no other."""
    places = _places_in_file(ranked, scopes)
    return best_first({id: ranked[id] * SPREAD ** min(nth, 2) for id, nth in places})


def _places_in_file(ranked: Scores, scopes: Mapping[str, Scope]) -> Iterable[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for id in ranked:
        yield id, seen[scopes[id].file]
        seen[scopes[id].file] += 1
