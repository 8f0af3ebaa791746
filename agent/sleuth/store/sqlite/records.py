"""A file's rows, as a worker sends them to the process that writes."""

from msgspec import Struct

from sleuth.graph import File
from sleuth.store.documents import Document

ScopeRow = tuple[int, int | None, str, str, int, str, bytes]


class FileRows(Struct, frozen=True, array_like=True, gc=False):
    file: File
    text: str
    scopes: list[ScopeRow]
    documents: list[Document]
    documents_checksum: int


class LinkRows(Struct, frozen=True, array_like=True, gc=False):
    """All that starts in one file. Each list holds the values of a table's rows, end to end."""

    file: str
    edges: list[int | str] = []
    """Their `from_test` is left to the writer, which has the file's scopes."""
    sites: list[int | str] = []
    externals: list[int | str] = []
    imports: list[int | str] = []
    entries: list[bytes] = []
