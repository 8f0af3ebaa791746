"""Source as escaped HTML, a string for each line."""

from contextlib import suppress
from html import escape

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.lexers.special import TextLexer
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

from sleuth.server.web.effort import Effort

_MAX_CHARS = 200_000
_MAX_LINE_CHARS = 2_000
"""Some lexers take quadratic time in a line's length. Text past either limit stays plain."""


def lines(text: str, language: str, file: str = "", effort: Effort | None = None) -> list[str]:
    plain, effort = text.split("\n"), effort or Effort()
    if effort.is_spent or len(text) > _MAX_CHARS or max(map(len, plain)) > _MAX_LINE_CHARS:
        return [escape(line) for line in plain]
    found: list[list[str]] = [[]]
    # Unlike `get_tokens`, this leaves blank lines and line ends alone, so line numbers hold.
    for _, kind, value in _lexer(language, file).get_tokens_unprocessed(f"{text}\n"):
        if effort.is_spent:
            return [escape(line) for line in plain]
        while kind not in STANDARD_TYPES and kind.parent:
            kind = kind.parent
        name = STANDARD_TYPES[kind]
        for at, part in enumerate(value.split("\n")):
            if at:
                found.append([])
            styled = name and part.strip()
            found[-1].append(
                f'<span class="{name}">{escape(part)}</span>' if styled else escape(part)
            )
    if len(found) != len(plain) + 1:  # a lexer that drops or adds a line would shift a citation
        return [escape(line) for line in plain]
    return ["".join(line) for line in found[:-1]]


def _lexer(language: str, file: str) -> Lexer:
    with suppress(ClassNotFound):
        if language != "text":
            return get_lexer_by_name("tsx" if file.endswith(".tsx") else language)
    with suppress(ClassNotFound):
        return get_lexer_for_filename(file)
    return TextLexer()
