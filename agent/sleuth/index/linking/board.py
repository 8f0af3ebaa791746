"""What files tell each other against the direction of their imports.

A file cannot see who passes arguments to its functions. So those files post it on that file's
board, and take it down again when they change.
"""

from collections.abc import Iterable, Mapping

from msgspec import msgpack

from sleuth.index.linking.fingerprints import Read
from sleuth.index.linking.records import Handed, Mounted, Passed, Registered, Routed
from sleuth.index.linking.repository import Loaded
from sleuth.index.linking.routes import RouteTable
from sleuth.index.parsed import Memory

REGISTRY = "<registry>"
"""The board that all files share, for what frameworks join by a key."""
ROUTES_READ: Read = (REGISTRY, "<routes>")

Post = Passed | Handed | Routed | Mounted | Registered
Posts = dict[str, list[Post]]
"""By the file that they are for, or on a board by the file that they are from."""

_decode = msgpack.Decoder(Posts).decode


def board_key(file: str) -> str:
    return f"board:{file}"


def key_read(key: str) -> Read:
    return (REGISTRY, key)


class Boards:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._boards = Loaded(lambda file: _decode(memory.get(board_key(file)) or b"\x80"))
        self._routes: RouteTable | None = None
        self._registered: dict[str, list[Registered]] | None = None

    def replace(self, sent: Mapping[str, Posts]) -> tuple[set[str], set[Read]]:
        """Replaces all posts of these files. Gives whose arguments changed, and what else did."""
        before = self._memory.get_many(f"posted:{source}" for source in sent)
        passed_to: set[str] = set()
        reads: set[Read] = set()
        touched: set[str] = set()
        for source, posts in sent.items():
            for target in {*msgpack.decode(before.get(f"posted:{source}", b"\x90")), *posts}:
                board = self._boards[target]
                old, new = board.pop(source, []), posts.get(target, [])
                if new:
                    board[source] = new
                for post in set(old).symmetric_difference(new):
                    touched.add(target)
                    if isinstance(post, Passed | Handed):
                        passed_to.add(target)
                    else:
                        reads.add(
                            key_read(post.key) if isinstance(post, Registered) else ROUTES_READ
                        )
        stored: dict[str, object] = {f"posted:{s}": sorted(posts) for s, posts in sent.items()}
        stored |= {board_key(target): self._boards[target] for target in touched}
        self._memory.put_many(
            {key: msgpack.encode(value) for key, value in stored.items() if value}
        )
        self._memory.delete_many([key for key, value in stored.items() if not value])
        return passed_to, reads

    def _posts(self, file: str) -> Iterable[Post]:
        return (post for posts in self._boards[file].values() for post in posts)

    def passed(self, file: str) -> list[Passed]:
        found = {post for post in self._posts(file) if isinstance(post, Passed)}
        return sorted(found, key=lambda p: (p.function, p.position, p.file, p.key, p.kind))

    def handed(self, file: str) -> list[Handed]:
        return [post for post in self._posts(file) if isinstance(post, Handed)]

    @property
    def routes(self) -> RouteTable:
        if self._routes is None:
            posts = list(self._posts(REGISTRY))
            routes = [post for post in posts if isinstance(post, Routed)]
            self._routes = RouteTable(routes, [post for post in posts if isinstance(post, Mounted)])
        return self._routes

    def registered(self, key: str) -> list[Registered]:
        if self._registered is None:
            self._registered = self._by_key()
        return self._registered.get(key, [])

    def _by_key(self) -> dict[str, list[Registered]]:
        found: dict[str, list[Registered]] = {}
        for post in sorted(p for p in self._posts(REGISTRY) if isinstance(p, Registered)):
            found.setdefault(post.key, []).append(post)
        return found
