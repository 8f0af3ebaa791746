"""Reads the source of a Jupyter notebook's cells, and never their output."""

import json
import re
from operator import attrgetter

import msgspec
from msgspec import Struct, field

from sleuth.graph import split_lines
from sleuth.index.formats.content import MAX_TEXT_BYTES, Content, join_parts
from sleuth.index.formats.outline import Outline
from sleuth.index.formats.source import parse_or_divide
from sleuth.index.masking import mask
from sleuth.index.parsed import Parsed
from sleuth.index.text import UnreadableError, decode, normalise
from sleuth.index.treatment import USUAL, Treatment

_RUNS_PYTHON = re.compile(r"\s*%%(?:time|timeit|capture|prun|debug|python3?)\b")
_TIMED = re.compile(r"(\s*)%(?:time|timeit|prun)\s+(?:-[nrp]\s*\d+\s+|-[a-z]\s+)*(\S.*)")
_MAGIC = re.compile(r"(\s*)(?:%%?[A-Za-z]|!(?!=)|\?|[\w.]+\?\??\s*$)")
_CAPTURED = re.compile(r"(\s*\w[\w, ]*=\s*)(?:!|%[A-Za-z])")


class _Cell(Struct):
    cell_type: str = "raw"
    source: str | list[str] | None = None
    input: str | list[str] | None = None
    """Where format 3 keeps code."""

    def text(self) -> str:
        return normalise("".join(self.source or self.input or ""))


class _Worksheet(Struct):
    cells: list[_Cell]


class _Kernel(Struct):
    language: str | None = None
    name: str | None = None


class _Metadata(Struct):
    kernelspec: _Kernel | None = None
    language_info: _Kernel | None = None

    def language(self) -> str:
        stated = self.language_info and self.language_info.name
        return (stated or (self.kernelspec and self.kernelspec.language) or "python").lower()


class _Notebook(Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] | None = None
    metadata: _Metadata = field(default_factory=_Metadata)


def read_notebook(path: str, data: bytes, treatment: Treatment = USUAL) -> Content:
    cells, is_python = _load(data)
    text, parts = join_parts("cell", (cell.text() for cell in cells))
    if len(text) > (limit := max(MAX_TEXT_BYTES, treatment.max_bytes)):
        raise UnreadableError(f"its cells are larger than the limit of {limit / 1e6:g} MB")
    text, problems = mask(text, is_code=is_python)
    lines = split_lines(text)
    code = [""] * len(lines)
    prose = []
    for part in parts:
        span = slice(part.start_line - 1, part.end_line)
        is_code = is_python and cells[part.number - 1].cell_type == "code"
        if is_code and (python := _as_python(lines[span])):
            code[span] = python
        else:
            prose.append(part)
    language = "python" if is_python else "notebook"
    outline = Outline(path, language, lines, treatment.is_test)
    parsed = Parsed(outline.scopes[:1])
    if is_python:
        parsed = parse_or_divide(path, "\n".join(code) + "\n", language, outline.module.is_test)
    for part in prose:
        outline.add(f"cell {part.number}", part.start_line, part.end_line, outline.module)
    inner = sorted([*parsed.scopes[1:], *outline.scopes[1:]], key=attrgetter("start_line"))
    parsed = Parsed([parsed.scopes[0], *inner], parsed.facts, parsed.problem)
    return Content(text, language, parsed, parts, problems)


def _load(data: bytes) -> tuple[list[_Cell], bool]:
    try:
        # Outputs may hold NaN or half a surrogate pair, which only Python's own reader accepts.
        notebook = msgspec.convert(json.loads(decode(data), strict=False), _Notebook)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UnreadableError(f"broken notebook: {error}") from None
    if notebook.cells is None and notebook.worksheets is None:
        raise UnreadableError("broken notebook: it has no cells")
    cells = notebook.cells or [cell for sheet in notebook.worksheets or () for cell in sheet.cells]
    return cells, "python" in notebook.metadata.language()


def _as_python(lines: list[str]) -> list[str]:
    """The cell with IPython's own syntax made harmless, line for line; empty if it is no Python."""
    first = next(line for line in lines if line.strip())
    if first.lstrip().startswith("%%") and not _RUNS_PYTHON.match(first):
        return []
    python: list[str] = []
    depth, continued = 0, False
    for line in lines:
        plain = "" if continued else line if depth > 0 else _without_magic(line)
        continued = plain != line and line.endswith("\\")
        # Inside brackets, a line that starts with % goes on with an expression.
        if not plain.lstrip().startswith("#"):
            depth += sum(map(plain.count, "([{")) - sum(map(plain.count, ")]}"))
        python.append(plain)
    return python


def _without_magic(line: str) -> str:
    if found := _TIMED.fullmatch(line):
        return found[1] + found[2]
    if found := _MAGIC.match(line):
        return f"{found[1]}pass"
    if found := _CAPTURED.match(line):
        return f"{found[1]}None"
    return line
