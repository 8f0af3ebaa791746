"""Blanks what the grammar cannot read: a bracket that is never closed, and the newest syntax."""

import re

_TOKEN = re.compile(
    rb"""\#[^\n]*
    | \"\"\"(?:[^\\]|\\.)*?(?:\"\"\"|\Z) | '''(?:[^\\]|\\.)*?(?:'''|\Z)
    | "(?:[^"\\\n]|\\.)*"? | '(?:[^'\\\n]|\\.)*'?
    | (?P<open>[(\[{]) | (?P<close>[)\]}])
    | (?P<definition>^(?:[ \t]*@\w[^\n]*\n){0,20}[ \t]*(?:async[ ]+)?(?:def|class)[ ])""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_TYPE_PARAMETERS = re.compile(rb"^[ \t]*(?:class|type|(?:async +)?def) +\w+ *\[", re.MULTILINE)
_PUNCTUATION = re.compile(rb"""[][(){},=]|"[^"\n]*"|'[^'\n]*'|#.*""")
_MAX_LIST_BYTES = 2_000


def blank_type_defaults(source: bytes) -> bytes:
    """Makes `class Shelf[T = Pot]` read as `class Shelf[T]`."""
    mended = bytearray(source)
    for head in _TYPE_PARAMETERS.finditer(source):
        depth = default = 0
        for mark in _PUNCTUATION.finditer(source, head.end(), head.end() + _MAX_LIST_BYTES):
            if depth == 0 and mark[0] == b"=":
                default = mark.start()
            elif depth == 0 and default and mark[0] in (b",", b"]"):
                span = slice(default, mark.start())
                mended[span], default = re.sub(rb"[^\n]", b" ", source[span]), 0
            depth += (mark[0] in (b"(", b"[", b"{")) - (mark[0] in (b")", b"]", b"}"))
            if depth < 0:
                break
    return bytes(mended)


def blank_unclosed(source: bytes) -> tuple[bytes, int]:
    """Blanks from each such bracket's line to the next definition. Also gives the first line."""
    mended = bytearray(source)
    depth = opened = first_line = 0
    for token in _TOKEN.finditer(source):
        if token.lastgroup == "open":
            opened = opened if depth else token.start()
            depth += 1
        elif token.lastgroup == "close":
            depth = max(depth - 1, 0)
        elif token.lastgroup == "definition" and depth:
            start, end = source.rfind(b"\n", 0, opened) + 1, token.start()
            mended[start:end] = re.sub(rb"[^\n]", b" ", source[start:end])
            first_line = first_line or source.count(b"\n", 0, start) + 1
            depth = 0
    return bytes(mended), first_line
