"""The order of search results: word and meaning scores, fused, then adjusted by a few rules.

`docs/search.md` lists the rules, and `eval/search.py` measures them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from Stemmer import Stemmer

from sleuth.graph import Edge, File, Scope
from sleuth.query.rows import Found
from sleuth.words import STOP_WORDS, identifiers, words

DEFAULT_ALPHA = 0.55
NEIGHBOUR_BONUS = 0.25
FILE_EVIDENCE_POWER = 0.35
SPREAD = 0.25
"""What a file's second hit counts for, against the best hit of another file."""

_ASIDE = re.compile(r"(^|/)_?(examples?|samples?|demos?|bench|benchmarks?|vendor|third_party)/")
_FOLDER_FILES = ("__init__", "index", "mod")
_ASKS_FOR_TESTS = {"test", "tests", "tested", "testing", "spec", "fixture", "fixtures"}
_ASKS_FOR_ASIDES = {"example", "examples", "sample", "demo", "benchmark", "benchmarks"}
_ASKS_FOR_PROSE = {"docs", "documentation", "documented", "readme", "changelog", "guide"}

Scores = Mapping[str, float]


class Ranker:
    """Ranks for one search text."""

    def __init__(self, text: str, files: Mapping[str, File]) -> None:
        self._files = files
        self._stemmer = Stemmer("english")
        self._asked = set(words(text))
        self._stems = self._stems_of(text)
        is_one_name = len(text.split()) == 1
        names = [text.strip("`()")] if is_one_name else identifiers(text)
        self._names = {re.split(r"\.|::", name)[-1] for name in names}
        self._definition_weight = 1.8 if is_one_name else 1.2
        self._file_weights: dict[str, float] = {}

    def score(
        self, scopes: Sequence[Scope], lexical: Scores, semantic: Scores, alpha: float
    ) -> dict[str, float]:
        top_lexical = max(lexical.values(), default=0.0) or 1.0
        top_semantic = max([1e-6, *semantic.values()])
        return {
            scope.id: self._weigh(scope)
            * (
                (1 - alpha) * lexical.get(scope.id, 0.0) / top_lexical
                + alpha * max(0.0, semantic.get(scope.id, 0.0)) / top_semantic
            )
            for scope in scopes
        }

    def _weigh(self, scope: Scope) -> float:
        """A question is about the implementation unless it says otherwise."""
        # BM25 favours a short scope, though a long one more often holds the mechanism.
        weight: float = min(100, scope.end_line - scope.start_line + 1) ** 0.08
        if scope.name in self._names and scope.kind not in ("module", "section"):
            weight *= self._definition_weight
        if scope.is_stub:
            weight *= 0.6
        if scope.is_test and not self._asked & _ASKS_FOR_TESTS:
            weight *= 0.72
        if scope.kind == "section" or scope.language in ("markdown", "rst", "text"):
            weight *= 1 if self._asked & _ASKS_FOR_PROSE else 0.5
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
        return weight

    def _stems_of(self, text: str) -> set[str]:
        return set(self._stemmer.stemWords(set(words(text)) - STOP_WORDS))


def with_company(scopes: Sequence[Scope], scores: Scores, edges: Iterable[Edge]) -> list[Found]:
    """Raise a hit for the other hits that it is linked to or shares a file with. Best first."""
    top = max(scores.values(), default=0.0) or 1.0
    neighbour: dict[str, float] = defaultdict(float)
    for edge in edges:
        if edge.source != edge.target and edge.source in scores and edge.target in scores:
            neighbour[edge.source] = max(neighbour[edge.source], scores[edge.target] / top)
            neighbour[edge.target] = max(neighbour[edge.target], scores[edge.source] / top)
    linked = best_first(
        scopes, {i: s * (1 + NEIGHBOUR_BONUS * neighbour[i]) for i, s in scores.items()}
    )
    in_file: dict[str, float] = defaultdict(float)
    for found, nth in _numbered_in_file(linked):
        in_file[found.scope.file] += found.score / 2**nth
    raised = {f.scope.id: f.score * in_file[f.scope.file] ** FILE_EVIDENCE_POWER for f in linked}
    return best_first(scopes, raised)


def best_first(scopes: Sequence[Scope], scores: Scores) -> list[Found]:
    """With scores from 0 to 1."""
    top = max(scores.values(), default=0.0) or 1.0
    ordered = sorted(scopes, key=lambda scope: (-scores[scope.id], scope.id))
    return [Found(s, scores[s.id] / top, strength=scores[s.id] / top) for s in ordered]


def spread(ranked: Sequence[Found]) -> list[Found]:
    """Favour the best hit of each file. One hit leads to the rest of its file, and to no other."""
    lowered = [
        Found(found.scope, found.score * SPREAD ** min(nth, 2), strength=found.strength)
        for found, nth in _numbered_in_file(ranked)
    ]
    return sorted(lowered, key=lambda found: -found.score)


def _numbered_in_file(ranked: Sequence[Found]) -> Iterable[tuple[Found, int]]:
    seen: Counter[str] = Counter()
    for found in ranked:
        yield found, seen[found.scope.file]
        seen[found.scope.file] += 1
