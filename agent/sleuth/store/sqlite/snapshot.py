"""Reads one unchanging state of the index."""

import json
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import msgpack

from sleuth.graph import (
    Edge,
    EdgeKind,
    Entry,
    ExternalUse,
    File,
    Import,
    Scope,
    Site,
    Skip,
    split_lines,
)
from sleuth.store.dispatch import Dispatch, Link, Ways, edges_of
from sleuth.store.documents import WEIGHTS, Document, gist
from sleuth.store.errors import CorruptIndexError
from sleuth.store.protocol import (
    DEPENDING,
    EVERYTHING,
    Direction,
    FileUse,
    Selection,
    Summary,
    edge_order,
    entry_order,
)
from sleuth.store.sqlite.failures import explained
from sleuth.store.sqlite.pruning import best_hits
from sleuth.store.sqlite.rows import decode_scope
from sleuth.store.sqlite.schema import ROWS_PER_FILE, node, rows_of
from sleuth.words import Prefix

# A list travels as one JSON parameter, so its length has no limit.
_LISTED = "IN (SELECT value FROM json_each(?))"
_OF_FILE = f"BETWEEN number * {ROWS_PER_FILE} AND (number + 1) * {ROWS_PER_FILE} - 1"
_BM25 = f"bm25(search, {', '.join(str(WEIGHTS[field]) for field in Document._fields)})"
# Were an index of the selection to drive this join, it would be walked once for each hit.
_MATERIALIZED = "MATERIALIZED" if sqlite3.sqlite_version_info >= (3, 35) else ""
"""Only a hint, which the SQLite of RHEL 9 cannot read."""
_JOIN_HITS = "CROSS JOIN scopes NOT INDEXED ON row = +search.rowid"
_USES = "NOT from_test AND source != target AND edges.kind NOT IN ('member_of', 'runs_for')"
_DETAILS = "line, certainty, rule, fits, passed_by, receivers"
_NO_LIMIT = 1 << 40
_decode_file = msgpack.Decoder(File).decode
_decode_entry = msgpack.Decoder(Entry).decode


class SqliteSnapshot:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._db = connection
        self._folder = folder
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def summary(self) -> Summary:
        meta = dict(self._rows("SELECT key, value FROM meta"))
        with self._reading():
            return Summary(meta["generation"], meta["files"], meta["scopes"], meta["edges"])

    def files(self) -> list[File]:
        rows = self._rows("SELECT record FROM files ORDER BY path")
        with self._reading():
            return [_decode_file(record) for (record,) in rows]

    def skipped(self) -> list[Skip]:
        rows = self._rows("SELECT path, reason FROM manifest WHERE reason != '' ORDER BY path")
        return [Skip(*row) for row in rows]

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        sql = f"SELECT path, text FROM files JOIN texts USING (number) WHERE path {_LISTED}"
        return dict(self._rows(sql, _listed(paths)))

    def files_containing(self, literal: str) -> list[str]:
        rows = self._rows(
            "SELECT path FROM texts CROSS JOIN files USING (number) "
            "WHERE instr(CAST(text AS BLOB), ?) OR ? ORDER BY path",
            literal.encode(errors="surrogatepass"),
            not literal,
        )
        return [path for (path,) in rows]

    def find(self, selection: Selection) -> list[Scope]:
        condition, values = _condition(selection)
        rows = self._rows(f"SELECT record FROM scopes WHERE {condition} ORDER BY row", *values)
        return sorted(self._scopes(rows), key=attrgetter("file", "start_line"))

    def match(
        self, terms: Sequence[str], selection: Selection, limit: int
    ) -> list[tuple[Scope, float]]:
        phrases = list(dict.fromkeys(map(_quoted, terms)))
        if not phrases or limit <= 0:
            return []
        sql = "SELECT count(*) FROM search WHERE search MATCH ?"
        counts = {phrase: self._rows(sql, phrase)[0][0] for phrase in phrases}
        rank = partial(self._rank, phrases, selection, min(limit, _NO_LIMIT))
        return best_hits(counts, self.summary().scopes, limit, rank)

    def gists(self, selection: Selection) -> dict[str, str]:
        found = {}
        for path, scopes in groupby(self.find(selection), attrgetter("file")):
            lines = split_lines(self.texts([path]).get(path, ""))
            found.update({scope.id: gist(scope, lines) for scope in scopes})
        return found

    def edges(
        self, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
    ) -> list[tuple[Edge, Scope]]:
        return edges_of(self._stored_edges, ids, direction, kinds)

    def _stored_edges(self, ids: Collection[str], ways: Ways) -> dict[Direction, list[Link]]:
        return {way: self._one_way(ids, way, kinds) for way, kinds in ways.items()}

    def _one_way(
        self, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
    ) -> list[tuple[Edge, Scope]]:
        near, far = ("source", "target") if direction == "out" else ("target", "source")
        by_node = {node(scope_id): scope_id for scope_id in ids}
        rows = self._rows(
            f"""SELECT record, edges.kind, {near}, {_DETAILS}
            FROM edges CROSS JOIN scopes ON node = {far}
            WHERE {near} {_LISTED} AND edges.kind {_LISTED}""",
            json.dumps(list(by_node)),
            _listed(kinds),
        )
        found = []
        with self._reading():
            for scope, (_, kind, at, *details) in zip(self._scopes(rows), rows, strict=True):
                ends = (by_node[at], scope.id) if direction == "out" else (scope.id, by_node[at])
                found.append((_edge(kind, *ends, *details), scope))
        return found

    def sites_named(self, names: Collection[str]) -> list[Site]:
        return [Site(*row) for row in self._uses("sites", "uses.name", _listed(names))]

    def sites_in(self, ids: Collection[str]) -> list[Site]:
        return [Site(*row) for row in self._uses("sites", "source", _nodes(ids))]

    def external_names(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT DISTINCT name FROM externals ORDER BY 1")]

    def external_uses(self, names: Collection[str]) -> list[ExternalUse]:
        return [ExternalUse(*row) for row in self._uses("externals", "uses.name", _listed(names))]

    def external_uses_in(self, ids: Collection[str]) -> list[ExternalUse]:
        return [ExternalUse(*row) for row in self._uses("externals", "source", _nodes(ids))]

    def entries(self) -> list[Entry]:
        rows = self._rows("SELECT record FROM entries")
        with self._reading():
            return sorted((_decode_entry(record) for (record,) in rows), key=entry_order)

    def in_degrees(self, ids: Collection[str]) -> dict[str, int]:
        by_node = {node(scope_id): scope_id for scope_id in ids}
        rows = self._rows(
            f"SELECT target, count(DISTINCT source) FROM edges WHERE target {_LISTED} AND {_USES} "
            "GROUP BY target",
            json.dumps(list(by_node)),
        )
        return {by_node[target]: count for target, count in rows}

    def most_used(self, limit: int) -> list[tuple[Scope, int]]:
        rows = self._rows(
            f"""SELECT record, uses FROM (
                SELECT target, count(DISTINCT source) AS uses FROM edges WHERE {_USES}
                GROUP BY target
            ) CROSS JOIN scopes ON node = target
            WHERE NOT is_test AND kind != 'module' ORDER BY uses DESC, id LIMIT ?""",
            min(max(limit, 0), _NO_LIMIT),
        )
        return list(zip(self._scopes(rows), (row[1] for row in rows), strict=True))

    def uses_from(self, paths: Collection[str]) -> list[FileUse]:
        rows = self._rows(
            f"""SELECT near, id, path, uses, line FROM (
                SELECT path AS near, number AS own, target, count(*) AS uses, min(line) AS line
                FROM files CROSS JOIN edges ON row {_OF_FILE}
                WHERE path {_LISTED} AND kind {_LISTED} AND certainty = 'resolved'
                AND passed_by = '' GROUP BY number, target
            ) CROSS JOIN scopes ON node = target CROSS JOIN files ON number = row / {ROWS_PER_FILE}
            WHERE number != own ORDER BY near, id""",
            _listed(paths),
            _listed(DEPENDING),
        )
        return [FileUse(*row) for row in rows]

    def imports(self, paths: Collection[str] | None) -> list[Import]:
        condition, values = ("1", []) if paths is None else (f"path {_LISTED}", [_listed(paths)])
        rows = self._rows(
            f"SELECT module, path, line, origin FROM files CROSS JOIN imports ON row {_OF_FILE} "
            f"WHERE {condition} ORDER BY path, line, module",
            *values,
        )
        return [Import(*row) for row in rows]

    def all_edges(self, *, as_stored: bool = False) -> Iterator[Edge]:
        dispatch = None if as_stored else Dispatch(self._edges_where("edges.kind = 'runs_for'"))
        for (number,) in self._rows("SELECT number FROM files ORDER BY path"):
            stored = self._edges_where("edges.row BETWEEN ? AND ?", *rows_of(number))
            yield from dispatch.expand(stored) if dispatch else sorted(stored, key=edge_order)

    def _edges_where(self, condition: str, *values: object) -> list[Edge]:
        rows = self._rows(
            f"""SELECT edges.kind, near.id, far.id, {_DETAILS} FROM edges
            CROSS JOIN scopes AS near ON near.node = source
            CROSS JOIN scopes AS far ON far.node = target WHERE {condition}""",
            *values,
        )
        with self._reading():
            return [_edge(*row) for row in rows]

    def _rank(
        self, phrases: list[str], selection: Selection, limit: int, needed: Sequence[str] | None
    ) -> list[tuple[Scope, float]]:
        condition, values = _condition(selection)
        if needed:
            # The plus keeps this a filter: as a look-up, each row would start the search anew.
            condition += " AND +search.rowid IN (SELECT rowid FROM search WHERE search MATCH ?)"
            values.append(" OR ".join(needed))
        join = "" if selection == EVERYTHING else _JOIN_HITS
        # Ties are broken by id, since rows depend on the order in which files were added. Only
        # the hits that reach the cut are looked up for that.
        rows = self._rows(
            f"""WITH hits AS {_MATERIALIZED} (
                SELECT search.rowid AS hit, -{_BM25} AS score FROM search {join}
                WHERE search MATCH ? AND {condition}
            )
            SELECT record, score FROM hits CROSS JOIN scopes ON row = hit
            WHERE score >= (SELECT min(score) FROM (SELECT score FROM hits ORDER BY 1 DESC LIMIT ?))
            ORDER BY score DESC, id LIMIT ?""",
            " OR ".join(phrases),
            *values,
            limit,
            limit,
        )
        return list(zip(self._scopes(rows), (row[1] for row in rows), strict=True))

    def _uses(self, table: str, column: str, wanted: str) -> list[Any]:
        return self._rows(
            f"""SELECT uses.kind, id, uses.name, line
            FROM {table} AS uses CROSS JOIN scopes ON node = source
            WHERE {column} {_LISTED} ORDER BY id, line, uses.name, uses.kind""",
            wanted,
        )

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, explained(self._folder):
            return self._db.execute(sql, values).fetchall()

    def _scopes(self, rows: list[Any]) -> list[Scope]:
        with self._reading():
            return [decode_scope(row[0]) for row in rows]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """SQLite has no checksums, so damage can show as a missing value or one of another type."""
        try:
            with explained(self._folder):
                yield
        except (KeyError, TypeError) as error:
            raise CorruptIndexError("a record cannot be read") from error


def _condition(selection: Selection) -> tuple[str, list[object]]:
    clauses: list[tuple[str, object]] = []
    if selection.ids is not None:
        clauses.append((f"node {_LISTED}", _nodes(selection.ids)))
    if selection.parent_ids is not None:
        clauses.append((f"parent {_LISTED}", _nodes(selection.parent_ids)))
    if selection.names is not None:
        clauses.append((f"scopes.name {_LISTED}", _listed(selection.names)))
    if selection.kinds is not None:
        clauses.append((f"kind {_LISTED}", _listed(selection.kinds)))
    if selection.is_test is not None:
        clauses.append(("is_test = ?", selection.is_test))
    if selection.files is not None:
        rows = f"SELECT own.row FROM files CROSS JOIN scopes AS own ON own.row {_OF_FILE}"
        clauses.append(
            (f"scopes.row IN ({rows} WHERE files.path {_LISTED})", _listed(selection.files))
        )
    return " AND ".join(sql for sql, _ in clauses) or "1", [value for _, value in clauses]


def _listed(texts: Iterable[str]) -> str:
    """SQLite would cut a JSON string at a NUL, and so match a name that was not asked for."""
    return json.dumps([text for text in texts if "\0" not in text])


def _nodes(ids: Iterable[str]) -> str:
    return json.dumps([node(scope_id) for scope_id in ids])


def _quoted(term: str) -> str:
    """A term as a string of the FTS5 query language, in which nothing is an operator."""
    plain = term.encode(errors="replace").decode().replace("\0", " ").replace('"', " ")
    return f'"{plain}" *' if isinstance(term, Prefix) else f'"{plain}"'


def _edge(*row: Any) -> Edge:
    kind, source, target, line, certainty, rule, fits, passed_by, packed = row
    receivers = tuple(packed.split("\0")) if packed else ()
    return Edge(kind, source, target, line, certainty, rule, bool(fits), passed_by, receivers)
