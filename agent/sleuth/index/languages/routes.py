"""For routes that a framework declares in a small language of its own, which a walker reads."""

import re
from typing import NamedTuple

from sleuth.index import facts as f
from sleuth.index.languages.builder import FactBuilder

COMPUTED = "…"
"""Stands for a part of a path that is not written out."""


class Declared(NamedTuple):
    """A route; or, with no methods, all the routes of the file or function in `target`."""

    line: int
    path: str
    methods: tuple[str, ...]
    target: int = f.UNKNOWN
    """For a route, its handler. Of an `Either`, the first option that is the repository's."""
    guards: tuple[str, ...] = ()


def joined_path(*pieces: str) -> str:
    return "/" + "/".join(part for piece in pieces for part in piece.split("/") if part)


def singular(word: str) -> str:
    """Enough of English to name a resource's parameter."""
    return re.sub(r"(?:(?<=ss|us|ch|sh)e|(?<=x)e)?s$", "", re.sub(r"ies$", "y", word))


def declare(builder: FactBuilder, route: Declared, router: int = 0) -> None:
    """`router` is the definition, a file or a function, through which others include it."""
    texts = [(route.path,), route.methods, route.guards]
    arguments = (builder.ref(router), *(builder.add(f.String(parts)) for parts in texts))
    builder.use(f.DECLARES_ROUTE, builder.add(f.Call(route.target, arguments)), route.line)
