"""Search: BM25 finds candidates, embeddings add and reorder, and `ranking` has the last word."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Literal

from sleuth.graph import EdgeKind, Scope
from sleuth.query.corpus import Corpus
from sleuth.query.plans import Search
from sleuth.query.rows import Found
from sleuth.search.human_languages import MULTILINGUAL_MODEL, foreign_language, search_terms
from sleuth.search.parts import parts_of
from sleuth.search.ranking import DEFAULT_ALPHA, Ranker, fused, is_catalogue, spread
from sleuth.store.protocol import EVERYTHING, Selection, Snapshot
from sleuth.words import words

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic

Regime = Literal["lexical", "rerank", "full"]

POOL = 300
WORDS_ONLY = "Only words matched"
RERANKED = 45
RERANKED_FILES = 20
"""The best match of this many files is reranked too, however far down it is."""
RERANKED_A_PART = 18
MAX_TERMS = 256
_TERMS_A_MATCH = 64
_LINKS: tuple[EdgeKind, ...] = ("calls", "references", "inherits", "overrides")


@dataclass(slots=True)
class Ranked:
    hits: list[Found]
    regime: Regime
    notes: list[str]


def search(
    corpus: Corpus,
    semantic: "Semantic | None",
    step: Search,
    selection: Selection = EVERYTHING,
    *,
    by_file: bool = False,
) -> Ranked:
    """The scopes that answer best; or `by_file`, the best scope of each of the best files."""
    language = foreign_language(step.text, corpus.snapshot)
    run = _Search(corpus, semantic, selection, by_file)
    ranked = run.rank(step, RERANKED)
    if parts := parts_of(step.text):
        steps = [step.model_copy(update={"text": part}) for part in parts]
        ranked = fused([ranked, *(run.rank(part, RERANKED_A_PART) for part in steps)])
    order = spread(ranked, run.scopes) if by_file else ranked
    best = islice(order.items(), step.top_k)
    hits = [Found(run.scopes[id], score, strength=ranked[id]) for id, score in best]
    if language:
        run.explain_language(language)
    return Ranked(hits, run.regime, list(dict.fromkeys(run.notes)))


class _Search:
    def __init__(
        self, corpus: Corpus, semantic: "Semantic | None", selection: Selection, by_file: bool
    ) -> None:
        self._corpus = corpus
        self._snapshot = corpus.snapshot
        self._semantic = semantic
        self._selection = selection
        self._by_file = by_file
        self.scopes: dict[str, Scope] = {}
        self.regime: Regime = "lexical"
        self.notes: list[str] = []

    def rank(self, step: Search, reranked: int) -> dict[str, float]:
        """Scores by scope id, best first."""
        lexical = self._by_words(search_terms(step.text))
        ranker = Ranker(step.text, self._corpus.files, by_file=self._by_file)
        by_words = ranker.score((self.scopes[id] for id in lexical), lexical, {}, 0)
        scopes = _shortlist([self.scopes[id] for id in by_words], reranked, step.top_k)

        alpha = {"lexical": 0.0, "semantic": 1.0}.get(step.mode, step.alpha)
        alpha = DEFAULT_ALPHA if alpha is None else alpha
        meaning = self._by_meaning(step, scopes, reranked) if alpha else None
        self.regime, scopes, similarities = meaning or ("lexical", scopes, {})
        self.scopes.update((scope.id, scope) for scope in scopes)
        scores = ranker.score(scopes, lexical, similarities, alpha if meaning else 0)
        edges = (edge for edge, _ in self._snapshot.edges(scores.keys(), "out", _LINKS))
        return ranker.with_company(scores, self.scopes, edges)

    def explain_language(self, language: str) -> None:
        """For a text in a language that the code is not written in."""
        semantic = self._semantic
        if not (semantic and self.regime != "lexical" and semantic.load()[0].is_multilingual):
            cure = f"with SLEUTH_EMBEDDING_MODEL={MULTILINGUAL_MODEL} after `sleuth index --embed`"
        elif self.regime != "full":
            cure = "by meaning after `sleuth index --embed`"
        else:
            return
        self.notes.append(
            f"This is in {language}, and the code has few of its words, so any hits may be "
            f"unrelated. Search in the code's language, or {cure}."
        )

    def _by_words(self, terms: list[str]) -> dict[str, float]:
        """BM25 is a sum over terms, so a long text is matched a batch of them at a time."""
        if len(terms) > MAX_TERMS:
            self.notes.append(f"Only the first {MAX_TERMS} different words were matched together.")
        scores: dict[str, float] = defaultdict(float)
        for at in range(0, min(len(terms), MAX_TERMS), _TERMS_A_MATCH):
            batch = terms[at : at + _TERMS_A_MATCH]
            matches = self._snapshot.match(batch, self._selection, POOL)
            files = Counter(scope.file for scope, _ in matches)
            if sum(count for path, count in files.items() if is_catalogue(path)) > POOL // 2:
                matches = self._snapshot.match(batch, self._selection, 10 * POOL)
            for scope, score in matches:
                self.scopes[scope.id] = scope
                scores[scope.id] += score
        return scores

    def _by_meaning(
        self, step: Search, scopes: list[Scope], reranked: int
    ) -> tuple[Regime, list[Scope], dict[str, float]] | None:
        """The scopes, with any that meaning adds, and their similarities; or None if it cannot."""
        snapshot, semantic, selection = self._snapshot, self._semantic, self._selection
        notes = self.notes
        if semantic is None:
            notes.append("Embeddings are turned off, so only words were matched.")
            return None
        from sleuth.search.embedder import EmbeddingError

        try:
            query = semantic.embed_query(" ".join(words(step.text)) or step.text)  # as gists are
            among = None if selection == EVERYTHING else {s.id for s in snapshot.find(selection)}
            wider = semantic.nearest(snapshot, query, among, max(reranked, step.top_k))
            if wider is None and (step.mode == "semantic" or not scopes):
                wider = _small_set(snapshot, None if among is None else list(among))
            scopes = _joined(snapshot, scopes, wider or [])
            gists = snapshot.gists(Selection(ids=[scope.id for scope in scopes]))
            similarities = semantic.similarities(query, gists, notes)
        except EmbeddingError as error:
            notes.append(f"{WORDS_ONLY}: {error}")
            return None
        if wider is None and step.mode == "semantic":
            notes.append("Not all scopes are embedded, so the best word matches were reranked.")
        return "rerank" if wider is None else "full", scopes, similarities


def _shortlist(ranked: list[Scope], reranked: int, top_k: int) -> list[Scope]:
    firsts: dict[str, Scope] = {}
    for scope in ranked:
        firsts.setdefault(scope.file, scope)
    files = RERANKED_FILES * reranked // RERANKED
    chosen = ranked[: max(reranked, top_k)] + list(firsts.values())[:files]
    return list({scope.id: scope for scope in chosen}.values())


def _small_set(snapshot: Snapshot, among: list[str] | None) -> list[str] | None:
    """All the selected scopes, if they are few enough to embed now."""
    from sleuth.search.semantic import MAX_ON_DEMAND

    if among is None and snapshot.summary().scopes <= MAX_ON_DEMAND:
        among = [scope.id for scope in snapshot.find(EVERYTHING)]
    return among if among is not None and len(among) <= MAX_ON_DEMAND else None


def _joined(snapshot: Snapshot, scopes: list[Scope], ids: list[str]) -> list[Scope]:
    absent = set(ids) - {scope.id for scope in scopes}
    return scopes + (snapshot.find(Selection(ids=absent)) if absent else [])
