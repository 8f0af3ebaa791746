"""Links many files on several cores, with a shard in each worker."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from msgspec import msgpack

from sleuth.index import pool
from sleuth.index.linking import LocalLinker
from sleuth.index.linking.board import Posts
from sleuth.index.linking.repository import PACKAGE_PREFIX
from sleuth.index.linking.shard import Linked, Shard, first_pass_keys, second_pass_keys
from sleuth.index.pool import FirstPass, SecondPass
from sleuth.store.sqlite.memory import Memory
from sleuth.store.sqlite.records import LinkRows
from sleuth.store.sqlite.rows import link_rows

LinkedRows = tuple[LinkRows, bytes]

PARALLEL_FROM_FILES = 150
MAX_SHARDS = 4
"""Each shard resolves the code that all files use again, and holds it in memory."""
_BATCH_FILES = 16

_decode_posts = msgpack.Decoder(dict[str, Posts]).decode
_decode_linked = msgpack.Decoder(list[LinkedRows]).decode


def as_rows(linked: Linked) -> LinkedRows:
    """Workers do this too, since they would otherwise wait for the one process that stores."""
    links, reads = linked
    found = links.edges, links.sites, links.imports, links.externals, links.entries
    return link_rows(links.file, *found), reads


class Linkers:
    """The linker of an update.

    `report` gets the work done so far, in files. `meanwhile` runs once the workers are busy.
    """

    def __init__(
        self,
        workers: pool.Pool,
        memory: Memory,
        report: Callable[[int], None],
        meanwhile: Callable[[], None],
    ) -> None:
        self._memory = memory
        self._meanwhile = meanwhile
        self._alone = LocalLinker(memory)
        self._shards = {lane: _Remote(lane, memory) for lane in workers.lanes[:MAX_SHARDS]}
        self._batches: list[tuple[_Remote, Sequence[str]]] = []
        self._report = report
        self._passes = 0

    def first_pass(self, paths: Sequence[str]) -> dict[str, Posts]:
        if len(paths) < PARALLEL_FROM_FILES or len(self._shards) == 1:
            self._count(len(paths))
            return self._alone.first_pass(paths)
        batches = [paths[at : at + _BATCH_FILES] for at in range(0, len(paths), _BATCH_FILES)]
        packages = self._memory.with_prefix(PACKAGE_PREFIX)
        tasks = [partial(self._begin, batch, packages) for batch in batches]
        futures = list(pool.share(tasks, list(self._shards)))
        self._meanwhile()
        sent: dict[str, Posts] = {}
        for future in futures:
            shard, posts = future.result()
            self._batches.append((shard, list(posts)))
            sent |= posts
            self._count(len(posts))
        return sent

    def second_pass(self) -> Iterator[LinkedRows]:
        futures = (s.lane.thread.submit(s.second_pass, batch) for s, batch in self._batches)
        for linked in chain(pool.in_order(futures), map(as_rows, self._alone.second_pass())):
            self._count(1)
            yield linked

    def _begin(
        self, batch: Sequence[str], packages: dict[str, bytes], lane: pool.Lane
    ) -> "tuple[_Remote, dict[str, Posts]]":
        shard = self._shards[lane]
        return shard, shard.first_pass(batch, packages)

    def _count(self, passes: int) -> None:
        self._passes += passes
        self._report(self._passes // 2)


class _Remote:
    """The shard in a worker. If the worker is lost, one in this process does its work anew."""

    def __init__(self, lane: pool.Lane, memory: Memory) -> None:
        self.lane = lane
        self._memory = memory
        self._stand_in: Shard | None = None
        self._has_packages = False

    def first_pass(self, paths: Sequence[str], packages: dict[str, bytes]) -> dict[str, Posts]:
        recalled = self._recalled(first_pass_keys(paths))
        reply = self._ask(FirstPass(paths, recalled, None if self._has_packages else packages))
        self._has_packages = True
        return reply.first_pass(paths) if isinstance(reply, Shard) else _decode_posts(reply)

    def second_pass(self, paths: Sequence[str]) -> list[LinkedRows]:
        reply = self._ask(SecondPass(paths, self._recalled(second_pass_keys(paths))))
        if not isinstance(reply, Shard):
            return _decode_linked(reply)
        reply.first_pass(paths)  # what the worker had found went with it
        return [as_rows(linked) for linked in reply.second_pass(paths)]

    def _recalled(self, keys: list[str]) -> dict[str, bytes | None]:
        return {key: self._memory.get(key) for key in keys}

    def _ask(self, request: FirstPass | SecondPass) -> bytes | Shard:
        if self._stand_in is None:
            try:
                return self.lane.ask(request, self._memory.get)
            except (pool.NoWorkerError, pool.WorkerDiedError):
                self._stand_in = Shard(self._memory)
        return self._stand_in
