"""The whole graph as plain records."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import structs

from sleuth.graph import Edge, Scope
from sleuth.query.rows import scope_fields
from sleuth.query.traversal import could_be
from sleuth.store.protocol import EVERYTHING, Snapshot

MAX_CANDIDATES = 5
"""A name that more scopes share gets no candidate edges: they would outnumber all the rest."""


def export(snapshot: Snapshot) -> Iterator[dict[str, object]]:
    scopes = {scope.id: scope for scope in snapshot.find(EVERYTHING)}
    named: dict[str, list[Scope]] = defaultdict(list)
    for scope in scopes.values():
        named[scope.name].append(scope)
        fields = scope_fields(scope, 0)
        del fields["score"]
        yield {"type": "scope", **fields}
    edges = [
        Edge("contains", s.parent_id, s.id, s.start_line) for s in scopes.values() if s.parent_id
    ]
    edges += (
        Edge("contains", edge.target, edge.source, edge.line) if edge.kind == "member_of" else edge
        for edge in snapshot.all_edges()
    )
    for site in snapshot.sites_in(scopes.keys()):
        if len(named[site.name]) <= MAX_CANDIDATES:
            targets = (t for t in named[site.name] if could_be(site, scopes[site.source], t))
            edges += (Edge(site.kind, site.source, t.id, site.line, "candidate") for t in targets)
    distinct = {structs.replace(edge, passed_by="", fits=True) for edge in edges}
    for edge in sorted(
        distinct, key=lambda e: (e.source, e.line, e.kind, e.target, e.certainty, e.rule)
    ):
        ends = {"from": edge.source, "to": edge.target}
        yield {
            "type": "edge",
            "kind": edge.kind,
            **ends,
            "line": edge.line,
            "certainty": edge.certainty,
            "rule": edge.rule,
        }
