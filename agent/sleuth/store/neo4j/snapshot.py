"""Reads one generation of a repository. No operation costs a round trip for each scope."""

from collections.abc import Collection, Iterator, Sequence
from heapq import nlargest
from types import GenericAlias
from typing import Any, get_args, get_type_hints

from msgspec import json

from sleuth.graph import (
    Edge,
    EdgeKind,
    Entry,
    ExternalUse,
    File,
    Import,
    Scope,
    ScopeKind,
    Site,
    Skip,
    split_lines,
)
from sleuth.store.dispatch import Dispatch, Link, Ways, edges_of
from sleuth.store.documents import Document, gist
from sleuth.store.neo4j import terms as scoring
from sleuth.store.neo4j.listings import Listings
from sleuth.store.neo4j.reader import ALL_SCOPES, defined, scopes_by
from sleuth.store.neo4j.schema import EDGE_TYPES, name_key, own_label, valid
from sleuth.store.neo4j.vectors import Neo4jVectors
from sleuth.store.protocol import (
    DEPENDING,
    Direction,
    FileUse,
    RecentCommits,
    Selection,
    Summary,
    edge_order,
)

CANDIDATES = 1_000
"""Lucene's best are scored again: this many, or three times the limit."""
MAX_PHRASES = 200
"""Lucene takes 1,024 clauses, and each phrase is one for each field."""

_KINDS = {name: kind for kind, name in EDGE_TYPES.items() if kind != "contains"}
_USING = "|".join(name for name, kind in _KINDS.items() if kind not in ("member_of", "runs_for"))
_USES = f"""MATCH (s)<-[e:{_USING}]-(user) WHERE {valid("e")} AND user <> s
    WITH DISTINCT s, user {defined("user", "u")} AND NOT u.is_test WITH s, count(*) AS uses"""
_NAMED = """UNWIND $keys AS wanted MATCH (n:SleuthName {key: wanted})
    USING INDEX n:SleuthName(key)"""
_OWNED = scopes_by("key", "keys")
_DETAILS = "e.line, e.certainty, e.rule, e.fits, e.passed_by, e.receivers"
_ARROWS = {"out": "-[e:{}]->", "in": "<-[e:{}]-"}
_WORDS = "CALL db.index.fulltext.queryNodes($index, query) YIELD node AS d"
_CONDITIONS = {
    "ids": "s.key IN $ids",
    "files": "s.file_key IN $files",
    "names": "d.name_key IN $names",
    "parent_ids": "EXISTS { (s)<-[c:CONTAINS]-(p) WHERE p.key IN $parent_ids AND "
    + valid("c")
    + " }",
    "kinds": "d.kind IN $kinds",
    "is_test": "d.is_test = $is_test",
}
# The first of these fields that a selection has is the one that finds its scopes.
_STARTS = {
    "ids": scopes_by("key", "ids") + defined(),
    "names": f"""UNWIND $names AS wanted MATCH (d:SleuthDefinition {{name_key: wanted}})
        USING INDEX d:SleuthDefinition(name_key) MATCH (s)-[:DEFINED_AS]->(d) WHERE {valid("d")}""",
    "parent_ids": f"""{scopes_by("key", "parent_ids", "parent")}
        MATCH (parent)-[e:CONTAINS]->(s) WHERE {valid("e")} {defined()}""",
    "files": scopes_by("file_key", "files") + defined(),
}
_decode_fields = json.Decoder(GenericAlias(tuple, tuple(get_type_hints(Scope).values()))).decode


class Neo4jSnapshot:
    """For one question or request."""

    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self._reader = reader = listings.reader
        self._parts = reader.parts
        self._collect = reader.collect
        self._words = own_label(reader.uid, "words")
        self._counts = listings.counts
        self._named: dict[str, list[Scope]] = {}
        """The scopes of each name that was sought alone, as a question returns to a name often."""
        self._by_id: dict[str, Scope] = {}
        self.state = reader.state

    def summary(self) -> Summary:
        state = self.state
        generation = f"{self._reader.uid}/{state.generation}"
        return Summary(generation, state.files, state.scopes, state.edges)

    def files(self) -> list[File]:
        return list(self._listings.files)

    def skipped(self) -> list[Skip]:
        return list(self._listings.skipped)

    def recent_commits(self) -> RecentCommits | None:
        records = self._parts("log", [""], "p.record")
        return json.decode(records[0], type=RecentCommits) if records else None

    def vectors(self, model: str) -> Neo4jVectors:
        return Neo4jVectors(self._reader, model)

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        return dict(self._parts("file", paths, "[p.path, p.text]"))

    def files_containing(self, literal: str) -> list[str]:
        if literal.encode(errors="replace").decode() != literal:
            return []
        value = "CASE WHEN p.text CONTAINS $literal THEN p.path END"
        return sorted(self._parts("file", None, value, literal=literal))

    def find(self, selection: Selection) -> list[Scope]:
        ids, names = selection.ids, selection.names
        if ids and selection == Selection(ids=ids) and len(ids) == 1:
            if known := self._by_id.get(next(iter(ids))):
                return [known]
        elif names and selection == Selection(names=names) and len(names) == 1:
            if (name := next(iter(names))) not in self._named:
                self._named[name] = self._find(selection)
                self._by_id.update((scope.id, scope) for scope in self._named[name])
            return list(self._named[name])
        return self._find(selection)

    def _find(self, selection: Selection) -> list[Scope]:
        given = self._parameters(selection)
        if [] in given.values():
            return []
        first = next((field for field in _STARTS if field in given), None)
        start = _STARTS[first] if first else f"{ALL_SCOPES} {defined()}"
        rest = "".join(f" AND {_CONDITIONS[field]}" for field in given if field != first)
        rows = self._collect(start + rest, "[d.record, d.place]", **given)
        placed = [(_scope(record), place) for record, place in rows]
        return [scope for scope, _ in sorted(placed, key=lambda pair: (pair[0].file, pair[1]))]

    def match(
        self, terms: Sequence[str], selection: Selection, limit: int
    ) -> list[tuple[Scope, float]]:
        phrases = scoring.phrases_of(terms)
        rarities = self._rarities(phrases)
        if not rarities or limit <= 0:
            return []
        given = self._parameters(selection)
        conditions = "".join(f" AND {_CONDITIONS[field]}" for field in given)
        rarest = sorted(rarities, key=rarities.__getitem__, reverse=True)[:MAX_PHRASES]
        rows = self._collect(
            f"""WITH $query AS query {_WORDS} MATCH (s)-[:DEFINED_AS]->(d)
            WHERE {valid("d")} {conditions} WITH d LIMIT $limit""",
            f"[d.record, {', '.join(f'd.{field}_terms' for field in Document._fields)}]",
            index=self._words,
            query=scoring.lucene_query(rarest),
            limit=min(max(CANDIDATES, 3 * limit), self.state.scopes),
            **given,
        )
        mean = self.state.terms / self.state.scopes
        scores = [scoring.bm25(row[1:], rarities, mean) for row in rows]
        least = min(nlargest(limit, scores), default=0)
        hits = [(_scope(row[0]), s) for row, s in zip(rows, scores, strict=True) if s >= least]
        return sorted(hits, key=lambda hit: (-hit[1], hit[0].id))[:limit]

    def gists(self, selection: Selection) -> dict[str, str]:
        scopes = self.find(selection)
        texts = self.texts({scope.file for scope in scopes})
        lines = {path: split_lines(text) for path, text in texts.items()}
        return {scope.id: gist(scope, lines[scope.file]) for scope in scopes}

    def edges(
        self, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
    ) -> list[tuple[Edge, Scope]]:
        return edges_of(self._stored_edges, ids, direction, kinds)

    def _stored_edges(self, ids: Collection[str], ways: Ways) -> dict[Direction, list[Link]]:
        found: dict[Direction, list[Link]] = {way: [] for way in ways}
        matches = [
            f"MATCH (s){_ARROWS[way].format(types)}(far) RETURN e, far, '{way}' AS way"
            for way, kinds in ways.items()
            if (types := "|".join(name for name, kind in _KINDS.items() if kind in kinds))
        ]
        if not matches or not ids:
            return found
        rows = self._collect(
            f"""{scopes_by("key", "ids")} CALL (s) {{ {" UNION ALL ".join(matches)} }}
            WITH s, e, far, way WHERE {valid("e")}
            WITH far, collect([way, s.id, type(e), {_DETAILS}]) AS edges {defined("far")}""",
            "[d.record, edges]",
            ids=self._reader.keys(ids),
        )
        for record, edges in rows:
            far = _scope(record)
            for way, near, name, *details in edges:
                source, target = (near, far.id) if way == "out" else (far.id, near)
                found[way].append((_edge(name, source, target, *details), far))
        return found

    def sites_named(self, names: Collection[str]) -> list[Site]:
        return [Site(*row) for row in self._uses("UNRESOLVED", _NAMED, names)]

    def sites_in(self, ids: Collection[str]) -> list[Site]:
        return [Site(*row) for row in self._uses("UNRESOLVED", _OWNED, ids)]

    def external_names(self) -> list[str]:
        return list(self._listings.external_names)

    def external_uses(self, names: Collection[str]) -> list[ExternalUse]:
        return [ExternalUse(*row) for row in self._uses("EXTERNAL", _NAMED, names)]

    def external_uses_in(self, ids: Collection[str]) -> list[ExternalUse]:
        return [ExternalUse(*row) for row in self._uses("EXTERNAL", _OWNED, ids)]

    def entries(self) -> list[Entry]:
        return list(self._listings.entries)

    def in_degrees(self, ids: Collection[str]) -> dict[str, int]:
        clauses = f"{scopes_by('key', 'ids')} {_USES}"
        return dict(self._collect(clauses, "[s.id, uses]", ids=self._reader.keys(ids)))

    def most_used(self, limit: int) -> list[tuple[Scope, int]]:
        rows = self._collect(
            f"""{ALL_SCOPES} {defined()} AND NOT d.is_test AND d.kind <> 'module' WITH s {_USES}
            ORDER BY uses DESC, s.id LIMIT $limit {defined()}""",
            "[d.record, uses]",
            limit=min(max(limit, 0), self.state.scopes),
        )
        found = [(_scope(record), uses) for record, uses in rows]
        return sorted(found, key=lambda pair: (-pair[1], pair[0].id))

    def uses_from(self, paths: Collection[str]) -> list[FileUse]:
        keys = self._reader.keys(paths)
        rows = self._collect(
            f"""{scopes_by("file_key", "files")}
            MATCH (s)-[e:{"|".join(EDGE_TYPES[kind] for kind in DEPENDING)}]->(far)
            WHERE {valid("e")} AND e.certainty = 'resolved' AND e.passed_by = ''
            AND far.file_key <> s.file_key
            WITH s.file_key AS near, far, count(*) AS uses, min(e.line) AS line
            WITH far, collect([near, uses, line]) AS users {defined("far")}""",
            "[d.record, users]",
            files=keys,
        )
        path_of = {self._reader.keys([path])[0]: path for path in paths}
        return sorted(
            FileUse(path_of[near], far.id, far.file, uses, line)
            for far, users in ((_scope(record), users) for record, users in rows)
            for near, uses, line in users
        )

    def imports(self, paths: Collection[str] | None) -> list[Import]:
        lists = map(json.Decoder(list[Import]).decode, self._parts("links", paths, "p.record"))
        found = (imported for listed in lists for imported in listed)
        return sorted(found, key=lambda imported: (imported.file, imported.line, imported.module))

    def all_edges(self, *, as_stored: bool = False) -> Iterator[Edge]:
        rows = self._collect(
            f"{ALL_SCOPES} MATCH (s)-[e:{'|'.join(_KINDS)}]->(far) WHERE {valid('e')}",
            f"[type(e), s.id, far.id, {_DETAILS}]",
        )
        stored = sorted((_edge(*row) for row in rows), key=edge_order)
        return iter(stored if as_stored else Dispatch(stored).expand(stored))

    def _uses(self, relationship: str, start: str, wanted: Collection[str]) -> list[Any]:
        if not wanted:
            return []
        value = "[e.kind, s.id, n.name, e.line]"
        clauses = f"{start} MATCH (s)-[e:{relationship}]->(n) WHERE {valid('e')}"
        rows = self._collect(clauses, value, keys=self._reader.keys(wanted))
        return sorted(rows, key=lambda row: (row[1], row[3], row[2], row[0]))

    def _rarities(self, phrases: list[str]) -> dict[str, float]:
        """Two words with one stem count twice, as they do in FTS5."""
        if unknown := set(phrases) - self._counts.keys():
            self._counts.update(
                self._collect(
                    f"""UNWIND $phrases AS phrase CALL (phrase) {{
                        WITH phrase[1] AS query {_WORDS} WHERE {valid("d")} RETURN count(*) AS count
                    }}""",
                    "[phrase[0], count]",
                    index=self._words,
                    phrases=[[phrase, scoring.lucene_query([phrase])] for phrase in unknown],
                )
            )
        return {
            phrase: phrases.count(phrase) * scoring.rarity(count, self.state.scopes)
            for phrase in phrases
            if (count := self._counts[phrase])
        }

    def _parameters(self, selection: Selection) -> dict[str, object]:
        given: dict[str, object] = {
            field: self._reader.keys(texts)
            for field in ("ids", "files", "parent_ids")
            if (texts := getattr(selection, field)) is not None
        }
        if selection.names is not None:
            given["names"] = list({name_key(self._reader.uid, name) for name in selection.names})
        if selection.kinds is not None:
            given["kinds"] = [kind for kind in get_args(ScopeKind) if kind in selection.kinds]
        if selection.is_test is not None:
            given["is_test"] = selection.is_test
        return given


def _edge(name: str, *fields: Any) -> Edge:
    source, target, line, certainty, rule, fits, passed_by, receivers = fields
    classes = tuple(receivers or ())
    return Edge(_KINDS[name], source, target, line, certainty, rule, fits, passed_by, classes)


def _scope(record: str) -> Scope:
    return Scope(*_decode_fields(record))
