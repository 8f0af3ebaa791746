"""Reads many files on every core. One that crashes or stalls its worker costs only itself."""

import signal
import sys
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import msgpack

from sleuth.index import pool
from sleuth.index.reading import FileToRead, Reading, needs_isolation, read

PARALLEL_FROM_BYTES = 1_000_000
_BATCH_BYTES = 200_000
_BYTES_PER_OPEN = 1_000

_decode = msgpack.Decoder(list[Reading]).decode


def read_all(jobs: Sequence[FileToRead], workers: pool.Pool) -> Iterator[Reading]:
    """A reading for each job, in order."""
    is_big = sum(job.size + _BYTES_PER_OPEN for job in jobs) >= PARALLEL_FROM_BYTES
    if not is_big and not any(map(needs_isolation, jobs)):
        return map(read, jobs)
    tasks = (partial(_read_batch, batch) for batch in _batches(jobs))
    return pool.in_order(pool.share(tasks, workers.lanes if is_big else workers.lanes[:1]))


def _read_batch(batch: list[FileToRead], lane: pool.Lane) -> list[Reading]:
    try:
        return _decode(lane.ask(pool.ReadFiles(batch, pool.SECONDS_PER_FILE)))
    except pool.NoWorkerError:
        return [read(job) for job in batch]
    except pool.WorkerDiedError as death:
        status = death.status
    if len(batch) > 1:
        return [reading for job in batch for reading in _read_batch([job], lane)]
    if sys.platform != "win32" and status == -signal.SIGALRM:
        reason = f"took longer than the limit of {pool.SECONDS_PER_FILE} seconds to parse"
    else:
        reason = "the parser crashed on it"
    return [Reading(batch[0].path, reason=reason)]


def _batches(jobs: Sequence[FileToRead]) -> Iterator[list[FileToRead]]:
    batch: list[FileToRead] = []
    size = 0
    for job in jobs:
        batch.append(job)
        size += job.size + _BYTES_PER_OPEN
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
