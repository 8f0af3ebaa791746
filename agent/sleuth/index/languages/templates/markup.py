"""Finds the tags, attributes and expressions in HTML that a JavaScript framework extends."""

import re
from collections.abc import Iterator
from typing import NamedTuple

COMMENT_OR_RAW = (
    r"<!--[\s\S]*?(?:-->|\Z)"
    r"|<(?P<raw>script|style|i18n|docs)(?![\w.:-])"
    r"(?P<options>(?:[^<>\"']++|\"[^\"]*+\"|'[^']*+')*+)"
    r"(?:(?<=/)>|>(?P<body>[\s\S]*?)(?:</(?P=raw)\s*>|\Z))"
)
"""Matches a comment, or an element whose body is not markup."""
_MUSTACHE = r"\{\{(?!\{)(?P<code>(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)\}\}"
_ATTRIBUTE = re.compile(r"""\s*+([^\s"'<>=]++)(?:\s*=\s*(?:"([^"]*+)"|'([^']*+)'|([^\s>]++)))?""")
_PIECE = re.compile(rf"{COMMENT_OR_RAW}|{_MUSTACHE}|<(?P<tag>[A-Za-z][\w.:-]*)")
_BRACKETS = re.compile(r"""[][(){}]|"(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|/\*.*?\*/""")


class Piece(NamedTuple):
    """A tag has only a name, an interpolation only a value, and an attribute both."""

    offset: int
    name: str
    value: str | None


def pieces(text: str) -> Iterator[Piece]:
    """For markup whose interpolations are written `{{ … }}`."""
    at = 0
    while match := _PIECE.search(text, at):
        at = match.end()
        if match["code"]:
            yield Piece(match.start(), "", match["code"])
        elif match["tag"]:
            yield Piece(match.start(), match["tag"], None)
            while attribute := _ATTRIBUTE.match(text, at):
                at, last = attribute.end(), attribute.lastindex or 1
                start, value = attribute.start(last), attribute[last] if last > 1 else ""
                yield Piece(start, attribute[1], value)
                for inner in re.finditer(_MUSTACHE, value) if "{{" in value else ():
                    yield Piece(start + inner.start(), "", inner["code"])


def closing(text: str, opening: int) -> int:
    """The offset of the bracket that closes the one at `opening`; else the end of the text."""
    depth = 0
    for match in _BRACKETS.finditer(text, opening):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if not depth:
            return match.start()
    return len(text)
