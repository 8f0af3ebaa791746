"""Divides an index into the parts that are compared and replaced one by one."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec import msgpack, structs

from sleuth.graph import Edge, Entry, ExternalUse, File, Import, Scope, Site
from sleuth.store.protocol import EVERYTHING, Snapshot


class Part(NamedTuple):
    """A file's text and scopes, the links that start in a file, or a list with no path."""

    kind: Literal["file", "links", "skipped", "log"]
    path: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.path}"


@dataclass(slots=True)
class Contents:
    file: File
    scopes: list[Scope] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    externals: list[ExternalUse] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def digests(self) -> dict[Part, str]:
        lists = self.edges, self.sites, self.imports, self.externals
        links = [sorted(map(structs.astuple, of)) for of in lists]
        return {
            Part("file", self.file.path): digest((self.file, self.scopes)),
            Part("links", self.file.path): digest((links, self.entries)),
        }


def contents_by_path(snapshot: Snapshot) -> dict[str, Contents]:
    found = {file.path: Contents(file) for file in snapshot.files()}
    home: dict[str, Contents] = {}
    for scope in snapshot.find(EVERYTHING):
        contents = home[scope.id] = found[scope.file]
        contents.scopes.append(scope)
        if scope.parent_id:
            contents.edges.append(Edge("contains", scope.parent_id, scope.id, scope.start_line))
    for edge in snapshot.all_edges(as_stored=True):
        home[edge.source].edges.append(edge)
    for site in snapshot.sites_in(home.keys()):
        home[site.source].sites.append(site)
    for use in snapshot.external_uses_in(home.keys()):
        home[use.source].externals.append(use)
    for entry in snapshot.entries():
        found[entry.file].entries.append(entry)
    for imported in snapshot.imports(None):
        found[imported.file].imports.append(imported)
    return found


def digest(value: object) -> str:
    return blake2b(msgpack.encode(value), digest_size=16).hexdigest()
