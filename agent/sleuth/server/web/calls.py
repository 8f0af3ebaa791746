"""How the scopes that an answer cites call each other."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from sleuth.graph import Certainty, Edge, Scope, ScopeKind
from sleuth.judge.verdict import Citation
from sleuth.query.corpus import Corpus
from sleuth.query.rows import local_name
from sleuth.query.traversal import could_be
from sleuth.store.protocol import Snapshot

MAX_SCOPES = 24
_STRONGEST_FIRST = ("resolved", "dispatch", "candidate")


class NamedScope(BaseModel):
    id: str
    name: str
    kind: ScopeKind | Literal["external"]
    file: str = Field(description="Empty for a name that is defined outside the repository.")
    start_line: int
    end_line: int
    parent_id: str | None
    is_test: bool


class Call(BaseModel):
    source: str
    target: str
    line: int = Field(description="In the source's file.")
    certainty: Certainty


class CallGraph(BaseModel):
    scopes: list[NamedScope]
    calls: list[Call] = Field(description="The most certain call between each two scopes.")
    cut: bool = Field(description=f"Only the first {MAX_SCOPES} scopes are here.")


def among(snapshot: Snapshot, citations: Sequence[Citation]) -> CallGraph:
    corpus = Corpus(snapshot)
    cited = {scope.id: scope for citation in citations for scope in _holders(corpus, citation)}
    scopes = dict(list(cited.items())[:MAX_SCOPES])
    edges = [edge for edge, _ in snapshot.edges(scopes, "out", ["calls"]) if edge.target in scopes]
    edges += [
        Edge("calls", site.source, target.id, site.line, "candidate")
        for site in snapshot.sites_in(scopes)
        for target in scopes.values()
        if site.kind == "calls" and could_be(site, scopes[site.source], target)
    ]
    calls: dict[tuple[str, str], Call] = {}
    for edge in sorted(edges, key=lambda e: (_STRONGEST_FIRST.index(e.certainty), e.line)):
        calls.setdefault(
            (edge.source, edge.target), Call.model_validate(edge, from_attributes=True)
        )
    return CallGraph(
        scopes=[named(scope) for scope in scopes.values()],
        calls=[call for call in calls.values() if call.source != call.target],
        cut=len(cited) > MAX_SCOPES,
    )


def _holders(corpus: Corpus, citation: Citation) -> Iterator[Scope]:
    """The scope in which the lines begin, and each function that begins within them."""
    file, start, end = citation.file, citation.start_line, citation.end_line
    if file not in corpus.files or start is None or end is None or not corpus.scopes_in(file):
        return
    yield corpus.owner(file, start)
    for scope in corpus.scopes_in(file):
        if scope.kind in ("function", "method") and start <= scope.start_line <= end:
            yield scope


def named(scope: Scope) -> NamedScope:
    found = NamedScope.model_validate(scope, from_attributes=True)
    return found.model_copy(update={"name": local_name(scope)})
