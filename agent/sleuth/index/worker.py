"""The process that reads and links batches of files for the pool."""

import gc
import signal
import sys
from collections.abc import Iterable, Mapping
from functools import cache

from msgspec import msgpack

from sleuth.index import pool
from sleuth.index.linkers import as_rows
from sleuth.index.linking.repository import PACKAGE_PREFIX
from sleuth.index.linking.shard import Shard
from sleuth.index.reading import FileToRead, Reading, read
from sleuth.processes import Parent


def main(parent: Parent) -> None:
    memory = _ParentsMemory(parent)
    shard = cache(lambda: Shard(memory))
    gc.disable()
    parent.send("ready")
    while True:
        result: object
        match parent.inbox.get():
            case pool.ReadFiles(jobs, seconds):
                result = [_read(job, seconds) for job in jobs]
            case pool.FirstPass(paths, recalled, packages):
                if packages is not None:
                    memory.packages = packages
                memory.recalled = recalled
                result = shard().first_pass(paths)
            case pool.SecondPass(paths, recalled):
                memory.recalled = recalled
                result = [as_rows(linked) for linked in shard().second_pass(paths)]
        parent.send(msgpack.encode(result))


def _read(job: FileToRead, seconds: int) -> Reading:
    """An alarm with no handler ends the process even in the middle of native code."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(seconds)
    reading = read(job)
    gc.collect(0)  # only now, when all that parsing made is dead or kept for good
    if sys.platform != "win32":
        signal.alarm(0)
    return reading


class _ParentsMemory:
    """The parent's `Memory`, which is not committed yet and so cannot be opened here."""

    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self.recalled: dict[str, bytes | None] = {}
        self.packages: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        if key in self.recalled:
            return self.recalled[key]
        if key.startswith(PACKAGE_PREFIX):
            return self.packages.get(key)
        self._parent.send(key)
        value: bytes | None = self._parent.inbox.get()
        return value

    def get_many(self, keys: Iterable[str]) -> dict[str, bytes]:
        return {key: value for key in keys if (value := self.get(key)) is not None}

    def put_many(self, values: Mapping[str, bytes]) -> None:
        raise TypeError("a shard only reads")

    def delete_many(self, keys: Iterable[str]) -> None:
        raise TypeError("a shard only reads")
