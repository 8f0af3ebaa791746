"""The linker's msgspec records. They stand apart because mypyc cannot compile their classes."""

import re
from collections.abc import Iterator

from msgspec import Struct

_CONSTRUCTED = re.compile(r"(\b[A-Z]\w*)\(\)")


class Value(Struct, frozen=True, gc=False, cache_hash=True):
    """What an expression may evaluate to. The kinds are in `values`."""

    kind: int
    file: str = ""
    index: int = 0
    held: tuple["Value", ...] = ()


class External(Struct, frozen=True, gc=False, cache_hash=True):
    name: str
    """The module, then each member, with `()` for each call: `flask.Flask().route`."""
    of: "External | Value | None" = None
    """What it is a member or the result of."""
    file: str = ""
    call: int = 0
    """For a result, the call in `file` that gave it."""
    holder: str = ""
    """For a value that is known only by its type, the parameter or variable that has it."""

    def chain(self) -> Iterator["External"]:
        """Itself, and all that it was reached through."""
        link: External | Value | None = self
        while isinstance(link, External):
            yield link
            link = link.of

    def owner(self) -> Value | None:
        """The repository's class, instance or function at the start of the chain."""
        of = self.of
        while isinstance(of, External):
            of = of.of
        return of

    def shown(self) -> str:
        """Its name for users, in which an instance is spelled as its class."""
        name = self.name.removesuffix("()")
        return _CONSTRUCTED.sub(r"\1", name) if "(" in name else name


# What files post on boards.


class Passed(Struct, frozen=True, gc=False, array_like=True, tag=0):
    """A parameter is given a value of this kind, of the definition `key` in `file`."""

    function: str
    position: int
    kind: int
    file: str
    key: str


class Handed(Struct, frozen=True, gc=False, array_like=True, tag=2):
    """The scope `by` passes the function with this scope id to a function of the file."""

    scope_id: str
    by: str


class Routed(Struct, frozen=True, gc=False, array_like=True, order=True, tag=3):
    router: str
    path: str
    methods: tuple[str, ...]
    handler: str
    source: str
    """The scope that registers it."""
    is_test: bool


class Mounted(Struct, frozen=True, gc=False, array_like=True, order=True, tag=4):
    child: str
    parent: str
    prefix: str
    replaced: str = ""
    """The child's own prefix, if this one takes its place."""
    guards: tuple[str, ...] = ()
    is_test: bool = False


class Registered(Struct, frozen=True, gc=False, array_like=True, order=True, tag=5):
    key: str
    handler: str
    is_test: bool
