"""The kinds of file that Sleuth reads, by suffix. Any other is taken as source or plain text."""

from collections.abc import Callable
from posixpath import splitext
from typing import NamedTuple

from sleuth.index.formats.content import MAX_TEXT_BYTES, Content
from sleuth.index.formats.notebook import read_notebook
from sleuth.index.formats.pdf import read_pdf
from sleuth.index.formats.source import read_source
from sleuth.index.treatment import Treatment


class Format(NamedTuple):
    read: Callable[[str, bytes, Treatment], Content]
    max_bytes: int
    isolated: bool = False
    """Read only in a worker, which can be stopped."""


SOURCE = Format(read_source, MAX_TEXT_BYTES)
FORMATS = {
    ".ipynb": Format(read_notebook, 40_000_000),
    ".pdf": Format(read_pdf, 30_000_000, isolated=True),
}


def format_of(path: str) -> Format:
    return FORMATS.get(splitext(path)[1].lower(), SOURCE)
