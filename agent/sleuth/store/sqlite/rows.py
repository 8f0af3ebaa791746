"""Turns a file's scopes and links into rows. It needs no database, so workers do it."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from types import GenericAlias
from typing import get_type_hints

from msgspec import msgpack, structs

from sleuth.graph import Edge, Entry, ExternalUse, File, Import, Scope, Site
from sleuth.store.documents import Document, documents
from sleuth.store.sqlite.records import FileRows, LinkRows, ScopeRow
from sleuth.store.sqlite.schema import node

_node = lru_cache(maxsize=20_000)(node)
_encode = msgpack.Encoder().encode
# A record is a list of the fields in order, which is half the size of a map.
_decode_fields = msgpack.Decoder(GenericAlias(tuple, tuple(get_type_hints(Scope).values()))).decode


def file_rows(file: File, text: str, scopes: Sequence[Scope]) -> FileRows:
    nodes = {scope.id: node(scope.id) for scope in scopes}
    rows: list[ScopeRow] = [
        (
            nodes[scope.id],
            (nodes.get(parent) or node(parent)) if (parent := scope.parent_id) else None,
            scope.name,
            scope.kind,
            int(scope.is_test),
            scope.id,
            _encode(structs.astuple(scope)),
        )
        for scope in scopes
    ]
    found = documents(scopes, text)
    return FileRows(file, text, rows, found, checksum(found))


def link_rows(
    path: str,
    edges: Sequence[Edge],
    sites: Sequence[Site],
    imports: Sequence[Import],
    externals: Sequence[ExternalUse] = (),
    entries: Sequence[Entry] = (),
) -> LinkRows:
    values: list[int | str] = []
    for e in edges:
        # Only an int, a float or a str is bound directly. A bool or None costs five times as much.
        fits = 1 if e.fits else 0
        values += e.kind, _node(e.source), _node(e.target), e.line, e.certainty, e.rule, fits
        values += e.passed_by, "\0".join(e.receivers), 0
    return LinkRows(
        path,
        values,
        _use_values(sites),
        _use_values(externals),
        [value for i in imports for value in (i.module, i.line, i.origin)],
        [_encode(entry) for entry in entries],
    )


def _use_values(uses: Sequence[Site | ExternalUse]) -> list[int | str]:
    values: list[int | str] = []
    for use in uses:
        values += use.kind, _node(use.source), use.name, use.line
    return values


def decode_scope(record: bytes) -> Scope:
    return Scope(*_decode_fields(record))


def checksum(found: Sequence[Document]) -> int:
    return zlib.crc32(_encode(found))
