"""Facts to edges: the one resolver, for every language."""

import gc
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from sleuth.index.linking.board import Boards, Posts
from sleuth.index.linking.fingerprints import Read, digest, overlaps
from sleuth.index.linking.memo import Memo
from sleuth.index.linking.repository import Repository, is_link_config
from sleuth.index.linking.shard import Linked, Shard
from sleuth.index.parsed import Memory

__all__ = ["LocalLinker", "is_link_config", "link"]


class _OfFile(Protocol):
    @property
    def file(self) -> str: ...


L = TypeVar("L", bound=_OfFile, covariant=True)
"""A file's links, in whatever form the linker gives them."""


class Linker(Protocol[L]):
    """Whoever takes files through their two passes."""

    def first_pass(self, paths: Sequence[str]) -> dict[str, Posts]:
        """What each of these files posts."""

    def second_pass(self) -> Iterable[tuple[L, bytes]]:
        """Finishes every file that has had its first pass. Gives its links, and what they read."""


class LocalLinker:
    """One shard, in this process."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._paths: list[str] = []

    @cached_property
    def _shard(self) -> Shard:
        return Shard(self._memory)

    def first_pass(self, paths: Sequence[str]) -> dict[str, Posts]:
        self._paths += paths
        return self._shard.first_pass(paths)

    def second_pass(self) -> Iterable[Linked]:
        for path in self._paths:
            yield from self._shard.second_pass([path])


def link(
    changed: Mapping[str, bytes],
    removed: Collection[str],
    memory: Memory,
    linker: Linker[L],
) -> Generator[L, None, None]:
    """The links of every file whose links may differ from before, as a cold build would give.

    `changed` has the facts of each added or edited file, and the text of each such config file.
    `memory` is up to date once the result has been read to its end.
    """
    with _no_collection():
        yield from _Update(memory, linker).run(changed, removed)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Linking makes millions of objects and next to no cycles, so collecting is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Update(Generic[L]):
    def __init__(self, memory: Memory, linker: Linker[L]) -> None:
        self._memory = memory
        self._linker = linker
        self._waiting: set[str] = set()
        """The files that are not being linked again, so far."""

    def run(self, changed: Mapping[str, bytes], removed: Collection[str]) -> Iterator[L]:
        memory = self._memory
        repository = Repository(memory, Memo())
        gone = sorted(repository.paths.intersection(removed).difference(changed))
        differing = repository.update(changed, gone)
        self._waiting = repository.paths.copy()
        sent: dict[str, Posts] = {path: {} for path in gone}
        sent |= self._first_pass(changed)
        sent |= self._first_pass(self._readers(differing))
        passed_to, registered = Boards(memory).replace(sent)
        del sent
        self._first_pass(passed_to | self._readers(registered))
        for links, reads in self._linker.second_pass():
            memory.put_many({f"reads:{links.file}": reads})
            yield links
        memory.delete_many([f"reads:{path}" for path in gone])

    def _first_pass(self, paths: Iterable[str]) -> dict[str, Posts]:
        due = self._waiting.intersection(paths)
        self._waiting -= due
        files = sorted(path for path in due if not is_link_config(path))
        return self._linker.first_pass(files) if files else {}

    def _readers(self, reads: Collection[Read]) -> set[str]:
        """The files, not yet linked again, that have read any of these."""
        if not reads or not self._waiting:
            return set()
        changed = set(map(digest, reads))
        stored = self._memory.get_many(f"reads:{path}" for path in self._waiting)
        return {
            key.removeprefix("reads:")
            for key, packed in stored.items()
            if overlaps(packed, changed)
        }
