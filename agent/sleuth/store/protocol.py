"""The few batched operations that a store offers. Everything else is in the plan engine."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct, structs

from sleuth.graph import Commit, Edge, EdgeKind, Entry, ExternalUse, File, Import, Scope, Site, Skip

Direction = Literal["in", "out"]


@dataclass(frozen=True, slots=True)
class Selection:
    """Scopes that meet every field that is not None. An empty collection matches nothing."""

    ids: Collection[str] | None = None
    names: Collection[str] | None = None
    """Exact but for ASCII case."""
    files: Collection[str] | None = None
    kinds: Collection[str] | None = None
    parent_ids: Collection[str] | None = None
    is_test: bool | None = None


EVERYTHING = Selection()


@dataclass(frozen=True, slots=True)
class Summary:
    generation: str
    """Differs between any two states of any two indexes, so it can key a cache."""
    files: int
    scopes: int
    edges: int


class FileUse(Struct, frozen=True, order=True, gc=False):
    """All that one file does with one scope of another file."""

    file: str
    target: str
    target_file: str
    count: int
    line: int
    """That of the first use."""


DEPENDING: tuple[EdgeKind, ...] = ("calls", "references", "imports", "inherits")


def edge_order(edge: Edge) -> tuple[object, ...]:
    return edge.source, edge.line, edge.target, *structs.astuple(edge)


def entry_order(entry: Entry) -> tuple[str, int, str, str, str, tuple[str, ...]]:
    return entry.file, entry.line, entry.kind, entry.name, entry.handler or "", entry.guards


class Snapshot(Protocol):
    """One unchanging state of an index. Any thread may use it."""

    def summary(self) -> Summary: ...

    def files(self) -> list[File]:
        """Every indexed file, by path."""

    def skipped(self) -> list[Skip]: ...

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        """The stored text of each of these files that is indexed."""

    def files_containing(self, literal: str) -> list[str]:
        """The paths of the files whose text holds exactly this string."""

    def find(self, selection: Selection) -> list[Scope]:
        """The selected scopes, by file and then by first line, outer before inner."""

    def match(
        self, terms: Sequence[str], selection: Selection, limit: int
    ) -> list[tuple[Scope, float]]:
        """The selected scopes with any of these words, by BM25, best and highest first.

        The selection applies before the cut. The store stems both sides, as English. A term may
        be a `words.Prefix`.
        """

    def gists(self, selection: Selection) -> dict[str, str]:
        """By scope id, the short text that stands for the scope when it is embedded."""

    def edges(
        self, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
    ) -> list[tuple[Edge, Scope]]:
        """The edges into or out of these scopes, each with the scope at its far end.

        `contains` is not among the stored edges: it is `Scope.parent_id`. Where many scopes reach
        many overrides, each keeps a `dispatch` edge, but not each pair: see `store.dispatch`.
        """

    def sites_named(self, names: Collection[str]) -> list[Site]:
        """The unresolved uses of these names."""

    def sites_in(self, ids: Collection[str]) -> list[Site]:
        """The unresolved uses that these scopes own."""

    def external_names(self) -> list[str]:
        """Every name from outside the repository that is used, in order."""

    def external_uses(self, names: Collection[str]) -> list[ExternalUse]:
        """The uses of exactly these external names."""

    def external_uses_in(self, ids: Collection[str]) -> list[ExternalUse]:
        """The uses of external names that these scopes own."""

    def entries(self) -> list[Entry]:
        """Every way in, by file and line."""

    def in_degrees(self, ids: Collection[str]) -> dict[str, int]:
        """How many other scopes outside tests have an edge to each of these; 0 is left out.

        A use of a method counts for that method, and not for its overrides.
        """

    def most_used(self, limit: int) -> list[tuple[Scope, int]]:
        """The scopes outside tests, modules apart, with the highest of those counts."""

    def uses_from(self, paths: Collection[str]) -> list[FileUse]:
        """The resolved `DEPENDING` edges that leave these files, in order.

        A helper's call of a function that it was handed is left out: it does not depend on that.
        """

    def imports(self, paths: Collection[str] | None) -> list[Import]: ...

    def all_edges(self, *, as_stored: bool = False) -> Iterator[Edge]:
        """`as_stored` gives `runs_for` edges in place of the `dispatch` edges that they make."""


class Store(Protocol):
    """The index of one repository."""

    def snapshot(self) -> AbstractContextManager[Snapshot]: ...


class VectorIndex(Protocol):
    """One model's vectors for the scopes of one snapshot, kept and ranked by the store."""

    def finished(self) -> Literal["now", "once", "never"]:
        """When `finish` last succeeded: for this snapshot, for another, or for none."""

    def missing(self, limit: int) -> list[str]:
        """Up to `limit` ids that have no vector."""

    def get(self, texts: Collection[str]) -> dict[str, bytes]:
        """The stored vectors of these texts, as little-endian 16-bit floats."""

    def put(self, gists: Mapping[str, str], fresh: Mapping[str, Sequence[float]]) -> None:
        """Store the `fresh` vectors by text, and give each scope id the vector of its gist."""

    def finish(self) -> bool:
        """Whether every scope has a vector, which is then recorded."""

    def nearest(
        self, query: Sequence[float], among: Collection[str] | None, limit: int
    ) -> list[str]:
        """Scope ids, nearest first. `among` applies before the cut."""


@runtime_checkable
class HoldsVectors(Protocol):
    """A snapshot whose store keeps vectors. For any other they are ranked in memory."""

    def vectors(self, model: str) -> VectorIndex: ...


@dataclass(frozen=True, slots=True)
class RecentCommits:
    commits: list[Commit]
    """Newest first."""
    is_cut: bool
    is_shallow: bool


class LogSource(Protocol):
    """Where a store that serves machines with no checkout gets its commit log."""

    @property
    def head(self) -> str:
        """Differs whenever `recent` would."""

    def recent(self) -> RecentCommits: ...
