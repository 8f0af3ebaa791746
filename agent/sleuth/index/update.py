"""Applies a set of changes to the store: read, parse, store, then link."""

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sleuth.index.changes import Changes, nothing_to_index
from sleuth.index.linkers import Linkers
from sleuth.index.linking import link
from sleuth.index.pool import Pool
from sleuth.index.readers import read_all
from sleuth.index.reading import FileToRead, Reading
from sleuth.store.sqlite.records import LinkRows
from sleuth.store.sqlite.writer import Entry, Writer


def apply(
    changes: Changes, writer: Writer, root: Path, report: Callable[[str, int, int], None]
) -> tuple[int, int]:
    """Returns how many files were parsed, and how many were removed."""
    update = _Update(changes, writer)
    for path in changes.gone:
        update.forget(path)
    for path, reason in changes.skipped.items():
        update.record(Reading(path, reason=reason), stamp="")
    jobs = [
        FileToRead(
            path,
            os.fsencode(found.location),
            found.size,
            update.entry(path).checksum,
            found.treatment,
        )
        for path, found in sorted(changes.suspects.items())
    ]
    with closing(Pool()) as workers:
        for done, reading in enumerate(read_all(jobs, workers), 1):
            update.record(reading, changes.suspects[reading.path].stamp)
            if update.parsed:
                report("parsing", done, len(jobs))
        if not writer.file_count:
            raise nothing_to_index(root, (entry.reason for entry in update.entries.values()))
        update.link(workers, report)
    return update.parsed, update.removed


class _Update:
    def __init__(self, changes: Changes, writer: Writer) -> None:
        self.parsed = 0
        self.removed = 0
        self.entries = dict(changes.known)
        self._writer = writer
        self._facts: dict[str, bytes] = {}
        self._unlinked: list[str] = []

    def entry(self, path: str) -> Entry:
        return self.entries.get(path) or Entry("")

    def forget(self, path: str) -> None:
        if self.entries.pop(path).linked:
            self._unlinked.append(path)
        self.removed += self._writer.remove_file(path)
        self._writer.remove_entry(path)
        self._writer.mark_changed()

    def record(self, reading: Reading, stamp: str) -> None:
        path, before = reading.path, self.entry(reading.path)
        if reading.unchanged:
            entry = before._replace(stamp=stamp)
        else:
            stamp = "" if reading.try_again else stamp
            entry = Entry(stamp, reading.checksum, reading.reason, int(reading.facts is not None))
            self._store(reading, before)
        if entry != self.entries.get(path):
            self.entries[path] = entry
            self._writer.put_entry(path, entry)

    def link(self, workers: Pool, report: Callable[[str, int, int], None]) -> None:
        if not self._facts and not self._unlinked:
            return
        total = len(self._facts)
        report("linking", 0, total)
        memory = self._writer.memory

        def on_done(done: int) -> None:
            report("linking", min(done, total), total)

        linker = Linkers(workers, memory, on_done, self._writer.catch_up)
        with closing(link(self._facts, self._unlinked, memory, linker)) as linked:
            for rows in linked:
                self._writer.put_links(rows)
        report("linking", total, total)

    def _store(self, reading: Reading, before: Entry) -> None:
        if reading.rows:
            self._writer.put_file(reading.rows)
            self.parsed += 1
        else:
            self.removed += self._writer.remove_file(reading.path)
        if reading.reason != before.reason:
            self._writer.mark_changed()
        if reading.facts is not None:
            self._facts[reading.path] = reading.facts
        elif before.linked:
            self._unlinked.append(reading.path)
            self._writer.put_links(LinkRows(reading.path))
