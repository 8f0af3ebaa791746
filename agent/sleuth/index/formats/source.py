"""Reads a file that is text: as code, by its headings, or in windows."""

from posixpath import splitext

from sleuth.graph import split_lines
from sleuth.index.detect import is_bundle
from sleuth.index.formats.content import Content
from sleuth.index.formats.markdown import markdown_headings
from sleuth.index.formats.outline import Heading, Outline
from sleuth.index.formats.rst import rst_headings
from sleuth.index.languages import LANGUAGES, language_of, parse_code
from sleuth.index.masking import is_private_key, mask
from sleuth.index.parsed import Parsed
from sleuth.index.text import UnreadableError, decode
from sleuth.index.treatment import USUAL, Treatment

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".qmd", ".rmd")
_RST = (".rst", ".rest")


def read_source(path: str, data: bytes, treatment: Treatment = USUAL) -> Content:
    text = decode(data)
    if is_bundle(text):
        raise UnreadableError("minified or generated bundle")
    if is_private_key(text):
        raise UnreadableError("may hold secrets: it is a private key")
    language = treatment.language or language_of(path, text) or "text"
    row = LANGUAGES.get(language)
    text, problems = mask(text, is_code=bool(row and row.quotes_strings))
    if row:
        parsed = parse_or_divide(path, text, language, treatment.is_test)
        if row.is_mostly_text and len(parsed.scopes) == 1:
            outline = Outline(path, language, split_lines(text), parsed.scopes[0].is_test)
            outline.add_windows()
            parsed = Parsed(parsed.scopes + outline.scopes[1:], parsed.facts, parsed.problem)
        return Content(text, language, parsed, problems=problems)
    lines = split_lines(text)
    language, headings = _structure(path, lines)
    outline = Outline(path, language, lines, treatment.is_test)
    if headings:
        outline.add_headings(headings)
    else:
        outline.add_windows()
    return Content(text, language, Parsed(outline.scopes), problems=problems)


def parse_or_divide(path: str, text: str, language: str, is_test: bool | None) -> Parsed:
    """Whatever one file does to a parser, its text stays searchable and the rest is indexed."""
    try:
        return parse_code(path, text, language, is_test)
    except ImportError as error:
        package = (error.name or "").partition(".")[0].replace("_", "-")
        problem = f"not parsed, because {package} is not installed; indexed as plain text"
    except Exception as error:
        problem = f"indexed as plain text, because parsing failed ({type(error).__name__})"
    outline = Outline(path, language, split_lines(text), is_test)
    outline.add_windows()
    return Parsed(outline.scopes, problem=problem)


def _structure(path: str, lines: list[str]) -> tuple[str, list[Heading]]:
    suffix = splitext(path)[1].lower()
    if suffix in _MARKDOWN:
        return "markdown", markdown_headings(lines)
    if suffix in _RST:
        return "rst", rst_headings(lines)
    # Sphinx projects often keep reStructuredText in .txt files.
    if suffix == ".txt" and (headings := rst_headings(lines)) and headings[0].line <= 20:
        return "rst", headings
    return "text", []
