"""Turns one file on disk into all that the store and the linker need of it."""

import os
from hashlib import sha256

from msgspec import Struct

from sleuth.graph import File
from sleuth.index.formats import format_of
from sleuth.index.formats.content import Content
from sleuth.index.git import blob_id
from sleuth.index.linking import is_link_config
from sleuth.index.text import UnreadableError, read_bytes
from sleuth.index.treatment import USUAL, Treatment
from sleuth.store.sqlite.records import FileRows
from sleuth.store.sqlite.rows import file_rows


class FileToRead(Struct, frozen=True, array_like=True):
    path: str
    location: bytes
    size: int
    checksum: str
    """Git's id of the bytes that were last read at this path; empty if none were."""
    treatment: Treatment = USUAL


class Reading(Struct, frozen=True, array_like=True):
    path: str
    checksum: str = ""
    reason: str = ""
    """Why the file is skipped or, if it has rows, understood only in part."""
    rows: FileRows | None = None
    facts: bytes | None = None
    unchanged: bool = False
    try_again: bool = False
    """The failure may pass without the file changing."""


def needs_isolation(job: FileToRead) -> bool:
    """Whether only stopping a process can bound the work that this file may cause."""
    return format_of(job.path).isolated


def read(job: FileToRead) -> Reading:
    if reason := job.treatment.refusal(job.path):
        return Reading(job.path, reason=reason)
    form = format_of(job.path)
    checksum = ""
    try:
        data = read_bytes(os.fsdecode(job.location), max(form.max_bytes, job.treatment.max_bytes))
        checksum = blob_id(data)
        if checksum == job.checksum:
            return Reading(job.path, unchanged=True)
        return _reading(job.path, checksum, form.read(job.path, data, job.treatment))
    except UnreadableError as error:
        return Reading(job.path, checksum, str(error))
    except OSError as error:
        return Reading(job.path, reason=f"cannot be read: {error.strerror}", try_again=True)
    except Exception as error:  # no single file may cost the index
        return Reading(job.path, checksum, f"reading it failed ({type(error).__name__})")


def _reading(path: str, checksum: str, content: Content) -> Reading:
    text, parsed = content.text, content.parsed
    encoded = text.encode()
    lines = text.count("\n") + (not text.endswith("\n"))
    is_test = parsed.scopes[0].is_test
    file = File(path, content.language, lines, _digest(encoded), is_test, content.parts)
    facts = encoded if is_link_config(path) else parsed.facts or None
    reason = "; ".join(filter(None, (parsed.problem, *content.problems)))
    return Reading(path, checksum, reason, file_rows(file, text, parsed.scopes), facts)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
