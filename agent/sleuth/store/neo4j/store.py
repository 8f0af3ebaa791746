"""One repository in the shared store: reading it, bringing it up to date, and removing it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from sleuth.store.errors import StoreError, UnpublishedError
from sleuth.store.neo4j import clearing, schema
from sleuth.store.neo4j.catalog import Catalog, Entry, State
from sleuth.store.neo4j.leases import WriteLease, pinned
from sleuth.store.neo4j.listings import Listings
from sleuth.store.neo4j.publishing import Update
from sleuth.store.neo4j.reader import Reader
from sleuth.store.neo4j.snapshot import Neo4jSnapshot
from sleuth.store.protocol import LogSource, Snapshot

Report = Callable[[str, int, int], None]


def _quiet(stage: str, done: int, total: int) -> None:
    pass


@dataclass(slots=True)
class _Pin:
    """A generation that is kept. Those who read it at one time share this, and what it has read."""

    entry: Entry
    listings: Listings
    release: Callable[[], None]
    readers: int = 1


class Neo4jStore:
    def __init__(self, catalog: Catalog, name: str) -> None:
        self.name = name
        self._catalog = catalog
        self._connection = catalog.connection
        self._pin: _Pin | None = None
        self._joining = threading.Lock()

    def published(self) -> State | None:
        """None until the first update is whole."""
        entry = self._catalog.find(self.name)
        return entry.read_state() if entry else None

    @contextmanager
    def snapshot(self) -> Iterator[Neo4jSnapshot]:
        """The visible generation, which is kept until the block ends."""
        pin = self._join()
        try:
            yield Neo4jSnapshot(pin.listings)
        finally:
            with self._joining:
                pin.readers -= 1
                is_last = not pin.readers
                if is_last and self._pin is pin:
                    self._pin = None
            if is_last:
                pin.release()

    @contextmanager
    def mirror(
        self, local: Snapshot, log: LogSource | None = None, report: Report = _quiet
    ) -> Iterator[tuple[Neo4jSnapshot, int]]:
        """A snapshot that equals `local`, even if others publish too; and the files that took."""
        changed = 0
        while True:
            changed += self.publish(local, log, report)
            with self.snapshot() as snapshot:
                if _source(local, log) in snapshot.state.sources:
                    yield snapshot, changed
                    return

    def publish(
        self, local: Snapshot, log: LogSource | None = None, report: Report = _quiet
    ) -> int:
        """Make the store equal `local`. Returns how many files were written or removed."""
        source = _source(local, log)
        entry = self._catalog.find(self.name)
        state = entry.read_state() if entry else None
        if state and source in state.sources:
            return 0
        if entry and entry.format < schema.FORMAT:
            self.remove(report)
        if state is None:
            schema.create_shared_indexes(self._connection)
        with self._lease(self._catalog.add(self.name), report) as lease:
            state = self._catalog.add(self.name).read_state()
            if state and source in state.sources:
                return 0
            report("publishing", 0, 0)
            clearing.clear(lease)
            if state is None:
                schema.create_word_index(self._connection, lease.uid)
            update = Update(lease, local, log)
            changed = update.publish(state, source, lambda *done: report("publishing", *done))
            clearing.clear(lease)
            return changed

    def remove(self, report: Report = _quiet) -> None:
        if entry := self._catalog.find(self.name):
            entry.read_state()  # refuses a newer format
            with self._lease(entry, report) as lease:
                clearing.remove(lease)

    @contextmanager
    def _lease(self, entry: Entry, report: Report) -> Iterator[WriteLease]:
        lease = WriteLease(self._connection, entry.uid)
        lease.wait(lambda: report("waiting", 0, 0))
        with lease.held():
            yield lease

    def _join(self) -> _Pin:
        while True:
            entry, state = self._visible()
            with self._joining:
                if self._pin and self._pin.entry == entry:
                    self._pin.readers += 1
                    return self._pin
            with ExitStack() as stack:
                stack.callback(self._clear_behind, entry.uid, state.generation)
                stack.enter_context(pinned(self._connection, entry.uid, state.generation))
                # If it is still the visible one, whoever replaces it will see the pin.
                if self._visible()[0] == entry:
                    listings = Listings(Reader(self._connection, entry.uid, state))
                    pin = self._pin = _Pin(entry, listings, stack.pop_all().close)
                    return pin

    def _visible(self) -> tuple[Entry, State]:
        entry = self._catalog.find(self.name)
        if entry is None or (state := entry.read_state()) is None:
            raise UnpublishedError(
                f"The store has no whole index of {self.name} that this Sleuth reads. "
                "Run `sleuth index` in a checkout of it."
            )
        return entry, state

    def _clear_behind(self, uid: str, generation: int) -> None:
        """Who leaves a replaced generation clears it, or else the next update does."""
        with suppress(StoreError):
            entry, state = self._visible()
            lease = WriteLease(self._connection, uid)
            if entry.uid == uid and state.generation > generation and lease.take():
                with lease.held():
                    clearing.clear(lease)


def _source(local: Snapshot, log: LogSource | None) -> str:
    return f"{local.summary().generation}/{log.head if log else ''}"
