"""What a question can read beyond its snapshot. The workspace supplies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from sleuth.graph import Scope
from sleuth.index.commits import CommitLog
from sleuth.store.protocol import Snapshot

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic


@dataclass(frozen=True, slots=True)
class Tree:
    """Another revision, an installed package or another repository, with an index of its own."""

    label: str
    """Has no colon. To a program and in an answer, the tree's paths read `label:path`."""
    snapshot: Snapshot
    """With plain paths. It stays open until the question ends."""
    semantic: "Semantic | None" = None
    log: CommitLog | None = None
    notes: Sequence[str] = ()
    """What whoever reads it must know, such as that the lock file pins another version."""
    kind: Literal["revision", "package", "repository"] = "repository"
    modules: Sequence[str] = ()
    """The names by which other code imports it."""


@dataclass(frozen=True, slots=True)
class Head:
    sha: str
    branch: str | None
    describe: str
    dirty: bool


@dataclass(frozen=True, slots=True)
class Touched:
    """The scopes that a change touches."""

    ids: Sequence[str]
    notes: Sequence[str] = ()
    tree: Tree | None = None
    """The tree that has these ids, if it is not the question's own."""


class Surroundings(Protocol):
    """Each method may block, and raises `SleuthError` with one line for the program's author."""

    def head(self) -> Head: ...

    def changes(self, rev: str | None) -> Touched: ...

    def revision(self, rev: str) -> Tree: ...

    def package(self, name: str) -> Tree: ...

    def repositories(self) -> Sequence[Tree]:
        """The others that the question was asked with."""

    def definitions(self, external_name: str) -> tuple[Tree, list[Scope]] | None:
        """Where another repository or an installed package defines the name."""
