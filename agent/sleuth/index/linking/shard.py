"""Links some of the files. A file's links do not depend on which others share its shard."""

from collections.abc import Sequence

from sleuth.index import frameworks
from sleuth.index.languages import LANGUAGES, family_of, load
from sleuth.index.linking.board import Boards, Posts, board_key
from sleuth.index.linking.file_linker import FileLinker
from sleuth.index.linking.memo import Memo
from sleuth.index.linking.repository import Loaded, Repository, content_key
from sleuth.index.linking.resolver import Resolver, Rules
from sleuth.index.parsed import Links, Memory

Linked = tuple[Links, bytes]
"""A file's links, and all that they depend on outside it, packed."""

_MAX_ANSWERS = 300_000
_MAX_LOADED_FILES = 3_000


def first_pass_keys(paths: Sequence[str]) -> list[str]:
    """What the first pass of these files is sure to read from the memory."""
    return [content_key(path) for path in paths]


def second_pass_keys(paths: Sequence[str]) -> list[str]:
    """What their second pass is likely to read."""
    return [board_key(path) for path in paths]


class Shard:
    """Made once `memory` has the new facts, which it only reads."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._memo = Memo()
        self._repository = Repository(memory, self._memo)
        self._resolvers = Loaded(self._resolver)
        self._boards = Boards(memory)
        self._linkers: dict[str, FileLinker] = {}

    def first_pass(self, paths: Sequence[str]) -> dict[str, Posts]:
        """What each of these files posts."""
        sent = {}
        for path in paths:
            family = family_of(self._repository.facts[path].language)
            linker = self._linkers[path] = FileLinker(path, self._resolvers[family])
            linker.first_pass()
            sent[path] = {target: list(posts) for target, posts in linker.uses.posts.items()}
            if self._repository.facts[path].is_test and not linker.uses.passed:
                self._repository.unload(path)  # few read a test, and its second pass seldom will
            self._bound_memory()
        return sent

    def second_pass(self, paths: Sequence[str]) -> list[Linked]:
        """Finishes files of the first pass. By now the posts of all shards are on the boards."""
        linked = []
        for path in paths:
            linker = self._linkers.pop(path)
            linked.append((linker.second_pass(self._boards), linker.reads))
            self._bound_memory()
        return linked

    def _resolver(self, family: str) -> Resolver:
        rules = next(row.rules for name, row in LANGUAGES.items() if family_of(name) == family)
        chosen = load(f"{rules}.rules:RULES") if rules else Rules()
        return Resolver(self._repository, self._memo, chosen, frameworks.table_of(family))

    def _bound_memory(self) -> None:
        if len(self._memo.answers) > _MAX_ANSWERS:
            self._memo.answers.clear()
        if len(self._repository.facts) > _MAX_LOADED_FILES:
            for path in list(self._repository.facts):
                self._repository.unload(path)
