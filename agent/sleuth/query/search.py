"""Search: BM25 finds candidates, embeddings add and reorder, and `ranking` has the last word."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from sleuth.graph import EdgeKind, Scope
from sleuth.query.corpus import Corpus
from sleuth.query.plans import Search
from sleuth.query.ranking import DEFAULT_ALPHA, Ranker, best_first, spread, with_company
from sleuth.query.rows import Found
from sleuth.store.protocol import EVERYTHING, Selection, Snapshot
from sleuth.words import query_terms, words

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic

Regime = Literal["lexical", "rerank", "full"]

POOL = 300
RERANKED = 45
RERANKED_FILES = 20
"""The best match of this many files is reranked too, however far down it is."""
MAX_TERMS = 64
_LINKS: tuple[EdgeKind, ...] = ("calls", "references", "inherits", "overrides")


@dataclass(slots=True)
class Ranked:
    hits: list[Found]
    runners_up: list[Found]
    """Strong hits that gave way to other files."""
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
    snapshot, terms = corpus.snapshot, query_terms(step.text)
    notes = [f"Only the first {MAX_TERMS} words were matched."] if len(terms) > MAX_TERMS else []
    matches = snapshot.match(terms[:MAX_TERMS], selection, POOL) if terms else []
    lexical = {scope.id: score for scope, score in matches}
    ranker = Ranker(step.text, corpus.files)
    scopes = [scope for scope, _ in matches]
    scopes = _shortlist(best_first(scopes, ranker.score(scopes, lexical, {}, 0)), step.top_k)

    alpha = {"lexical": 0.0, "semantic": 1.0}.get(step.mode, step.alpha)
    alpha = DEFAULT_ALPHA if alpha is None else alpha
    meaning = _by_meaning(snapshot, semantic, step, selection, scopes, notes) if alpha else None
    regime, scopes, similarities = meaning or ("lexical", scopes, {})
    scores = ranker.score(scopes, lexical, similarities, alpha if meaning else 0)
    edges = (edge for edge, _ in snapshot.edges(scores.keys(), "out", _LINKS))
    ranked = with_company(scopes, scores, edges)
    hits = (spread(ranked) if by_file else ranked)[: step.top_k]
    return Ranked(hits, [], regime, notes)


def _shortlist(ranked: list[Found], top_k: int) -> list[Scope]:
    firsts = list({found.scope.file: found for found in reversed(ranked)}.values())
    firsts.sort(key=lambda found: -found.score)
    chosen = ranked[: max(RERANKED, top_k)] + firsts[:RERANKED_FILES]
    return list({found.scope.id: found.scope for found in chosen}.values())


def _by_meaning(
    snapshot: Snapshot,
    semantic: "Semantic | None",
    step: Search,
    selection: Selection,
    scopes: list[Scope],
    notes: list[str],
) -> tuple[Regime, list[Scope], dict[str, float]] | None:
    """The scopes, with any that meaning adds, and their similarities. None without embeddings."""
    if semantic is None:
        notes.append("Embeddings are turned off, so only words were matched.")
        return None
    from sleuth.search.embedder import EmbeddingError

    try:
        query = semantic.embed_query(" ".join(words(step.text)) or step.text)  # split, as gists are
        among = None if selection == EVERYTHING else {s.id for s in snapshot.find(selection)}
        wider = semantic.nearest(snapshot, query, among, max(RERANKED, step.top_k))
        if wider is None and (step.mode == "semantic" or not scopes):
            wider = _small_set(snapshot, None if among is None else list(among))
        scopes = _joined(snapshot, scopes, wider or [])
        gists = snapshot.gists(Selection(ids=[scope.id for scope in scopes]))
        similarities = semantic.similarities(query, gists, notes)
    except EmbeddingError as error:
        notes.append(f"Only words matched: {error}")
        return None
    if wider is None and step.mode == "semantic":
        notes.append("Not all scopes are embedded, so the best word matches were reranked.")
    return "rerank" if wider is None else "full", scopes, similarities


def _small_set(snapshot: Snapshot, among: list[str] | None) -> list[str] | None:
    """All the selected scopes, if they are few enough to embed now."""
    from sleuth.search.semantic import MAX_ON_DEMAND

    if among is None and snapshot.summary().scopes <= MAX_ON_DEMAND:
        among = [scope.id for scope in snapshot.find(EVERYTHING)]
    return among if among is not None and len(among) <= MAX_ON_DEMAND else None


def _joined(snapshot: Snapshot, scopes: list[Scope], ids: list[str]) -> list[Scope]:
    absent = set(ids) - {scope.id for scope in scopes}
    return scopes + (snapshot.find(Selection(ids=absent)) if absent else [])
