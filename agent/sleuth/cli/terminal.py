"""The two consoles. All text from files and models passes `plain` on its way to them."""

import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from rich.console import Console
    from rich.style import Style

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Without the characters that move the cursor, start an escape or reverse the text."""
    return _CONTROL.sub("\ufffd", text)


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def file_style(root: "Path | None", file: str) -> "Style":
    """A link to the file. A path with a label, as in `v2:a.py`, is of another tree and has none."""
    from rich.style import Style

    return Style(color="cyan", link=(root / file).as_uri() if root and ":" not in file else None)


def shortened(path: str, width: int) -> str:
    """Without its beginning, if it is wider than that."""
    from rich.cells import cell_len

    if cell_len(path) <= width:
        return path
    while path and cell_len(path) >= width:
        path = path[1:]
    return f"…{path[path.index('/') :] if '/' in path else path}"


def out(text: str) -> None:
    print(plain(text))


def out_json(value: object) -> None:
    """ASCII only, so that it holds no control character and suits any console."""
    print(json.dumps(value))


def say(text: str) -> None:
    print(plain(text), file=sys.stderr)


def say_all(notes: Iterable[str]) -> None:
    for note in notes:
        say(note)
