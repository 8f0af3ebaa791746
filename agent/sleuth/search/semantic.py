"""How near scopes are to a question in meaning. Vectors are made on demand, and kept."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from sleuth.search.embedder import Embedder, EmbeddingError, Vectors, model_folder
from sleuth.search.vector_cache import CacheError, VectorCache, as_stored
from sleuth.settings import Settings
from sleuth.store.errors import ReadOnlyError
from sleuth.store.protocol import EVERYTHING, HoldsVectors, Selection, Snapshot, VectorIndex

MAX_ON_DEMAND = 300
"""The most scopes that one search embeds."""
_MAX_RELINKED = 10_000
"""The most scopes of edited files that one search joins to their stored vectors again."""
RETRY_SECONDS = 60
"""How long after a failure to load the model the next try is made."""
_BATCH = 256
_LOADED: WeakValueDictionary[Path, Embedder] = WeakValueDictionary()
"""So that a server holds each model once, and not once for each repository."""


@dataclass(frozen=True, slots=True)
class _Matrix:
    generation: str
    ids: list[str]
    vectors: Vectors


class Semantic:
    """The embedding model and the vectors of one repository. It outlives snapshots."""

    def __init__(self, settings: Settings, repository: str) -> None:
        self._settings = settings
        self._repository = repository
        self._lock = threading.Lock()
        self._loaded: tuple[Embedder, VectorCache] | None = None
        self._failure, self._retry_at = "", 0.0
        self._matrix: _Matrix | None = None
        self._shared: VectorIndex | None = None

    def load(self) -> tuple[Embedder, VectorCache]:
        """Load the model once. A failure is kept for a while, so that not every search waits."""
        with self._lock:
            if self._loaded:
                return self._loaded
            if time.monotonic() < self._retry_at:
                raise EmbeddingError(self._failure)
            home = self._settings.home
            try:
                folder = model_folder(self._settings.embedding_model, home)
                embedder = _LOADED.get(folder) or _LOADED.setdefault(folder, Embedder(folder))
            except EmbeddingError as error:
                self._failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                raise
            self._loaded = embedder, VectorCache(home, embedder.fingerprint)
            return self._loaded

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.load()[0].embed([text])[0]
        return vector

    def similarities(
        self, query: Vectors, gists: Mapping[str, str], notes: list[str]
    ) -> dict[str, float]:
        if not gists:
            return {}
        scores = self._vectors(list(gists.values()), notes) @ query
        return dict(zip(gists, scores.tolist(), strict=True))

    def nearest(
        self, snapshot: Snapshot, query: Vectors, among: Collection[str] | None, limit: int
    ) -> list[str] | None:
        """The nearest of all scopes, or None unless all are embedded."""
        if shared := self._shared_vectors(snapshot):
            is_whole = self._caught_up(snapshot, shared)
            return shared.nearest(query.tolist(), among, limit) if is_whole else None
        matrix = self._whole_matrix(snapshot)
        if matrix is None:
            return None
        scores = matrix.vectors @ query
        if among is not None:
            scores[[id not in among for id in matrix.ids]] = -np.inf
        best = np.argsort(-scores, kind="stable")[:limit]
        return [matrix.ids[at] for at in best if scores[at] > -np.inf]

    def embed_all(self, snapshot: Snapshot, progress: Callable[[int, int], None]) -> None:
        """Embed every scope. Each batch is kept, so an interrupted run resumes."""
        if shared := self._shared_vectors(snapshot):
            if not self._share(shared, snapshot.gists(EVERYTHING), progress):
                raise EmbeddingError("The index changed while it was embedded. Run this again.")
            return
        embedder, cache = self.load()
        texts = list(dict.fromkeys(snapshot.gists(EVERYTHING).values()))
        for at in range(0, len(texts), _BATCH):
            batch = texts[at : at + _BATCH]
            cached = cache.get(batch)
            if absent := [text for text in batch if text not in cached]:
                cache.put(absent, embedder.embed(absent))
            progress(at + len(batch), len(texts))
        cache.mark_complete(self._repository)

    def _shared_vectors(self, snapshot: Snapshot) -> VectorIndex | None:
        if not isinstance(snapshot, HoldsVectors):
            return None
        shared = self._shared = snapshot.vectors(self.load()[0].fingerprint)
        return shared

    def _caught_up(self, snapshot: Snapshot, shared: VectorIndex) -> bool:
        """Whether all scopes have vectors, after embedding the few that edits have added."""
        if (finished := shared.finished()) != "once":
            return finished == "now"
        missing = shared.missing(_MAX_RELINKED + 1)
        if len(missing) > _MAX_RELINKED:
            return False
        gists = snapshot.gists(Selection(ids=missing))
        texts = set(gists.values())
        if len(texts - shared.get(texts).keys()) > MAX_ON_DEMAND:
            return False
        try:
            return self._share(shared, gists, lambda done, total: None)
        except ReadOnlyError:
            return not missing

    def _share(
        self, shared: VectorIndex, gists: Mapping[str, str], progress: Callable[[int, int], None]
    ) -> bool:
        ids = list(gists)
        for at in range(0, len(ids), _BATCH):
            batch = {id: gists[id] for id in ids[at : at + _BATCH]}
            absent = list(set(batch.values()) - shared.get(batch.values()).keys())
            vectors = self._vectors(absent, []).tolist() if absent else []
            shared.put(batch, dict(zip(absent, vectors, strict=True)))
            progress(at + len(batch), len(ids))
        return shared.finish()

    def _vectors(self, texts: Sequence[str], notes: list[str]) -> Vectors:
        """A cache that fails costs time, and changes no result."""
        embedder, cache = self.load()
        known: dict[str, Vectors] = {}
        try:
            known = cache.get(texts)
        except CacheError as error:
            notes.append(str(error))
        if self._shared and (unknown := set(texts) - known.keys()):
            for text, halves in self._shared.get(unknown).items():
                known[text] = np.frombuffer(halves, "<f2").astype(np.float32)
        if absent := [text for text in dict.fromkeys(texts) if text not in known]:
            fresh = as_stored(embedder.embed(absent))
            known.update(zip(absent, fresh, strict=True))
            try:
                cache.put(absent, fresh)
            except CacheError as error:
                notes.append(str(error))
        return np.stack([known[text] for text in texts])

    def _whole_matrix(self, snapshot: Snapshot) -> _Matrix | None:
        generation = snapshot.summary().generation
        if (matrix := self._matrix) and matrix.generation == generation:
            return matrix
        embedder, cache = self.load()
        try:
            if not cache.was_complete(self._repository):
                return None
            gists = snapshot.gists(EVERYTHING)
            known = cache.get(list(gists.values()))
            absent = list(set(gists.values()) - known.keys())
            if len(absent) > MAX_ON_DEMAND:
                return None
            if absent:
                fresh = as_stored(embedder.embed(absent))
                cache.put(absent, fresh)
                known.update(zip(absent, fresh, strict=True))
        except CacheError:
            return None
        ids = sorted(gists)
        self._matrix = _Matrix(generation, ids, np.stack([known[gists[id]] for id in ids]))
        return self._matrix
