"""Reads the text of a PDF, page by page."""

import logging
from io import BytesIO
from typing import TYPE_CHECKING

from sleuth.graph import split_lines
from sleuth.index.formats.content import MAX_TEXT_BYTES, Content, join_parts
from sleuth.index.formats.outline import Outline
from sleuth.index.masking import mask
from sleuth.index.parsed import Parsed
from sleuth.index.text import UnreadableError, normalise
from sleuth.index.treatment import USUAL, Treatment

if TYPE_CHECKING:
    from pypdf import PageObject

MAX_PAGES = 300
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄ", ("ff", "fi", "fl", "ffi", "ffl"), strict=True)))


def read_pdf(path: str, data: bytes, treatment: Treatment = USUAL) -> Content:
    pages, total = _pages(data)
    text, parts = join_parts("page", pages)
    if not parts:
        raise UnreadableError("PDF with no text, such as a scan or a drawing")
    text, problems = mask(text, is_code=False)
    if len(pages) < total:
        problems += (f"only the first {len(pages)} of {total} pages are indexed",)
    if len(parts) < len(pages):
        problems += (f"no text could be read from {len(pages) - len(parts)} of its pages",)
    outline = Outline(path, "pdf", split_lines(text), treatment.is_test)
    for part in parts:
        outline.add(f"page {part.number}", part.start_line, part.end_line, outline.module)
    return Content(text, "pdf", Parsed(outline.scopes), parts, problems)


def _pages(data: bytes) -> tuple[list[str], int]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    logger = logging.getLogger("pypdf")
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())  # else each flaw in a file is printed
    try:
        reader = PdfReader(BytesIO(data))
        pages, size = [], 0
        for page in reader.pages[:MAX_PAGES]:
            pages.append(_text(page)[:MAX_TEXT_BYTES])
            size += len(pages[-1])
            if size >= MAX_TEXT_BYTES:
                break
        return pages, len(reader.pages)
    except (FileNotDecryptedError, DependencyError):
        raise UnreadableError("encrypted PDF") from None
    except Exception:  # pypdf meets a damaged file with errors of any type
        raise UnreadableError("broken PDF") from None


def _text(page: "PageObject") -> str:
    try:
        return normalise(page.extract_text()).translate(_LIGATURES)
    except Exception:
        return ""
