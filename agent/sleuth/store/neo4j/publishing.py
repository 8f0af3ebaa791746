"""Writes what differs from a local index as the next generation, and then makes that visible.

A part's node is written or closed before anything that belongs to it, so those nodes also tell
where an update that was killed may have left something.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import json, structs

from sleuth.graph import ExternalUse, Scope, Site
from sleuth.store.documents import Document, documents
from sleuth.store.neo4j.catalog import State
from sleuth.store.neo4j.leases import WriteLease
from sleuth.store.neo4j.parts import Contents, Part, contents_by_path, digest
from sleuth.store.neo4j.schema import (
    EDGE_TYPES,
    FOREVER,
    LINK_TYPES,
    key,
    keys,
    name_key,
    own_label,
    valid,
)
from sleuth.store.neo4j.terms import stored_terms, term_count
from sleuth.store.protocol import LogSource, Snapshot

T = TypeVar("T")
FILES_AT_ONCE = 50
ROWS_AT_ONCE = 2_000
KNOWN_SOURCES = 50

_SPAN = "since: $next, until: $forever"
_FROM_SCOPE = "UNWIND $rows AS row MATCH (a:SleuthScope {key: row[0]})"
_CLOSE = """UNWIND $rows AS file MATCH (s:SleuthScope {{file_key: file}})
    USING INDEX s:SleuthScope(file_key)
    MATCH (s){} WHERE x.until = $forever SET x.until = $next"""


class Update:
    def __init__(self, lease: WriteLease, local: Snapshot, log: LogSource | None) -> None:
        self._lease = lease
        self._uid = lease.uid
        self._local = local
        self._log = log
        self._contents = contents_by_path(local)
        self._digests = {Part("skipped"): digest(local.skipped())}
        if log:
            self._digests[Part("log")] = log.head
        for contents in self._contents.values():
            self._digests |= contents.digests()

    def publish(self, before: State | None, source: str, report: Callable[[int, int], None]) -> int:
        """Returns how many files were written or removed."""
        self._generation, stored = self._stored_digests()
        self._next = self._generation + 1
        stale = [part for part in stored if stored[part] != self._digests.get(part)]
        fresh = [part for part in self._digests if stored.get(part) != self._digests[part]]
        if before and not stale and not fresh:
            sources = [source, *before.sources][:KNOWN_SOURCES]
            self._show(structs.replace(before, sources=sources))
            return 0
        self._close(stale)
        self._put_lists(fresh)
        done, total = 0, sum(bool(part.path) for part in fresh)
        report(done, total)
        for kind, put in (("file", self._put_files), ("links", self._put_links)):
            for paths in batches([part.path for part in fresh if part.kind == kind], FILES_AT_ONCE):
                put([self._contents[path] for path in paths])
                done += len(paths)
                report(done, total)
        self._show(self._new_state(source))
        return len({part.path for part in stale + fresh} - {""})

    def _stored_digests(self) -> tuple[int, dict[Part, str]]:
        [[generation, rows]] = self._lease.connection.run(
            """MATCH (r:SleuthRepository {uid: $uid}) RETURN r.generation, COLLECT {
                MATCH (p:SleuthPart) WHERE p.key STARTS WITH $uid AND p.until = $forever
                RETURN [p.kind, p.path, p.digest]
            }""",
            uid=self._uid,
            forever=FOREVER,
        )
        return generation, {Part(kind, path): found for kind, path, found in rows}

    def _close(self, parts: Sequence[Part]) -> None:
        self._write(
            "UNWIND $rows AS key MATCH (p:SleuthPart {key: key}) USING INDEX p:SleuthPart(key) "
            "WHERE p.until = $forever SET p.until = $next",
            keys(self._uid, map(str, parts)),
        )
        owned = {"file": "-[:DEFINED_AS]->(x:SleuthDefinition)", "links": f"-[x:{LINK_TYPES}]->()"}
        for kind, pattern in owned.items():
            files = keys(self._uid, (part.path for part in parts if part.kind == kind))
            self._write(_CLOSE.format(pattern), files, FILES_AT_ONCE)

    def _put_lists(self, fresh: Sequence[Part]) -> None:
        if Part("skipped") in fresh:
            self._put_parts({Part("skipped"): {"record": _record(self._local.skipped())}})
        if self._log and Part("log") in fresh:
            self._put_parts({Part("log"): {"record": _record(self._log.recent())}})

    def _put_parts(self, parts: Mapping[Part, Mapping[str, object]]) -> None:
        rows = [
            {
                "key": key(self._uid, str(part)),
                "digest": self._digests[part],
                **part._asdict(),
                **own,
            }
            for part, own in parts.items()
        ]
        self._write(f"UNWIND $rows AS row CREATE (p:SleuthPart {{{_SPAN}}}) SET p += row", rows)

    def _put_files(self, files: Sequence[Contents]) -> None:
        texts = self._local.texts([contents.file.path for contents in files])
        parts = {}
        rows: list[list[object]] = []
        for contents in files:
            path, scopes = contents.file.path, contents.scopes
            found = [Document(*map(stored_terms, doc)) for doc in documents(scopes, texts[path])]
            parts[Part("file", path)] = {
                "record": _record(contents.file),
                "text": texts[path],
                "terms": sum(map(term_count, found)),
            }
            rows += map(self._scope_row, scopes, found, range(len(scopes)))
        self._put_parts(parts)
        self._write(
            f"""UNWIND $rows AS row MERGE (s:SleuthScope {{key: row[0]}})
            ON CREATE SET s.id = row[1], s.name = row[2], s.file = row[3], s.file_key = row[4],
                s.repository = r.name, s.tenant = r.tenant
            CREATE (s)-[:DEFINED_AS]->(d:SleuthDefinition {{{_SPAN}}})
            SET d += row[5], d:$($label)""",
            rows,
            label=own_label(self._uid, "words"),
        )

    def _scope_row(self, scope: Scope, document: Document, place: int) -> list[object]:
        definition = {
            "record": _record(structs.astuple(scope)),
            "place": place,
            "kind": scope.kind,
            "is_test": scope.is_test,
            "start_line": scope.start_line,
            "end_line": scope.end_line,
            "name_key": name_key(self._uid, scope.name),
            **{f"{field}_terms": terms for field, terms in document._asdict().items()},
        }
        file_key = key(self._uid, scope.file)
        return [key(self._uid, scope.id), scope.id, scope.name, scope.file, file_key, definition]

    def _put_links(self, files: Sequence[Contents]) -> None:
        uid = self._uid
        self._put_parts(
            {
                Part("links", c.file.path): {
                    "record": _record(c.imports),
                    "entries": _record(c.entries) if c.entries else None,
                }
                for c in files
            }
        )
        for kind, name in EDGE_TYPES.items():
            self._write(
                f"""{_FROM_SCOPE} MATCH (b:SleuthScope {{key: row[1]}})
                CREATE (a)-[:{name} {{
                    {_SPAN}, line: row[2], certainty: row[3], rule: row[4], fits: row[5],
                    passed_by: row[6], receivers: CASE row[7] WHEN [] THEN null ELSE row[7] END
                }}]->(b)""",
                [
                    [key(uid, e.source), key(uid, e.target), *structs.astuple(e)[3:]]
                    for contents in files
                    for e in contents.edges
                    if e.kind == kind
                ],
            )
        self._put_uses("UNRESOLVED", [site for contents in files for site in contents.sites])
        self._put_uses("EXTERNAL", [use for contents in files for use in contents.externals])

    def _put_uses(self, relationship: str, uses: Sequence[Site | ExternalUse]) -> None:
        uid = self._uid
        self._write(
            f"""{_FROM_SCOPE} MERGE (n:SleuthName {{key: row[1]}}) ON CREATE SET n.name = row[2]
            CREATE (a)-[:{relationship} {{{_SPAN}, line: row[3], kind: row[4]}}]->(n)""",
            [[key(uid, u.source), key(uid, u.name), u.name, u.line, u.kind] for u in uses],
        )

    def _new_state(self, source: str) -> State:
        [[terms]] = self._lease.connection.run(
            f"MATCH (p:SleuthPart) WHERE p.key STARTS WITH $uid AND {valid('p')} "
            "RETURN sum(p.terms)",
            uid=self._uid,
            generation=self._next,
        )
        sizes = self._local.summary()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return State(self._next, now, sizes.files, sizes.scopes, sizes.edges, terms, [source])

    def _show(self, state: State) -> None:
        self._lease.write(
            "SET r.state = $state, r.generation = $generation",
            state=_record(state),
            generation=state.generation,
        )

    def _write(
        self, clauses: str, rows: Sequence[object], size: int = ROWS_AT_ONCE, **parameters: object
    ) -> None:
        for batch in batches(rows, size):
            self._lease.write(clauses, rows=batch, next=self._next, **parameters)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    listed = list(items)
    return (listed[at : at + size] for at in range(0, len(listed), size))


def _record(value: object) -> str:
    return json.encode(value).decode()
