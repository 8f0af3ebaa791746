"""What passes between the pipeline, the parsers and the linker."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from msgspec import Struct

from sleuth.graph import Edge, Entry, ExternalUse, Import, Scope, Site


class Parsed(Struct, frozen=True):
    """One file, as parsed alone. It depends on nothing but the file's path and text."""

    scopes: list[Scope]
    """The module first, then the rest in source order, outer before inner."""
    facts: bytes = b""
    """What the linker needs of this file, encoded; empty if nothing."""
    problem: str = ""
    """Why the file is understood only in part, for the list of what was skipped."""


class Links(Struct, frozen=True):
    """All that starts in one file and points elsewhere."""

    file: str
    edges: list[Edge]
    sites: list[Site]
    imports: list[Import]
    externals: list[ExternalUse] = []
    entries: list[Entry] = []


class Memory(Protocol):
    """What the linker keeps between updates. It commits or rolls back with the update."""

    def get(self, key: str) -> bytes | None: ...

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]: ...

    def put_many(self, values: Mapping[str, bytes]) -> None: ...

    def delete_many(self, keys: Iterable[str]) -> None: ...
