"""The records of the code graph, which the index writes and every query reads.

Paths are relative to the repository's root, with `/`. Lines count from 1 and include the end.
Stored text has `\\n` as its only line end, so lines are split on that and never by `splitlines`.
"""

from typing import Literal

from msgspec import Struct

ScopeKind = Literal[
    "module", "class", "interface", "enum", "type", "function", "method", "variable", "section"
]
EdgeKind = Literal[
    "calls", "references", "imports", "inherits", "overrides", "contains", "member_of", "runs_for"
]
"""`member_of` goes from a member that is defined outside its type to that type.

`runs_for` goes from an override to each method whose uses may run it. Only a store sees it.
"""
Certainty = Literal["resolved", "dispatch", "candidate"]
Origin = Literal["internal", "stdlib", "external", "unresolved"]
"""`unresolved` is neither found in the repository, nor declared, nor in the standard library."""
EntryKind = Literal["route", "job", "schedule", "signal", "command", "main"]
WRAPPER_RULE = "python.decorator"
"""Marks the edge from a call of a decorated function to the wrapper that runs first."""
DUCK_RULE = "python.duck"
"""Marks an edge to a member of a class that fits the use, though nothing is seen to pass one."""


class Scope(Struct, frozen=True, gc=False):
    """A named range of lines: the unit of search, and a node of the graph."""

    id: str
    """The file for a module, else `file::Outer.name`, with `#2` for a repeat. No line is in it."""
    name: str
    qualified_name: str
    kind: ScopeKind
    file: str
    start_line: int
    end_line: int
    language: str
    parent_id: str | None = None
    signature: str = ""
    docstring: str = ""
    decorators: tuple[str, ...] = ()
    base_names: tuple[str, ...] = ()
    is_test: bool = False
    is_stub: bool = False
    """An overload signature or a declaration whose implementation is another scope."""
    doc_lines: tuple[int, int] | None = None
    """Where the docstring or doc comment stands, so that a long one can be folded."""


class Edge(Struct, frozen=True, gc=False):
    """A relation between two scope ids. `line` is in the source's file."""

    kind: EdgeKind
    source: str
    target: str
    line: int
    certainty: Certainty = "resolved"
    rule: str = ""
    """The framework rule that made it, such as `celery.delay`. Empty for plain code."""
    fits: bool = True
    """False for a call with too few or too many arguments for the target's parameters."""
    passed_by: str = ""
    """For a helper's call of a function that it was handed, the id of the scope that handed it."""
    receivers: tuple[str, ...] = ()
    """The classes through which a member is used, or for which an override runs.

    A store derives `dispatch` edges where the two meet.
    """


class Site(Struct, frozen=True, gc=False):
    """A use of `name` that could not be resolved. Any scope of that name is a candidate."""

    kind: EdgeKind
    source: str
    name: str
    line: int


class ExternalUse(Struct, frozen=True, gc=False):
    """A use of something that is defined outside the repository."""

    kind: EdgeKind
    source: str
    name: str
    """The module as it is imported, then each member, joined by dots: `flask.Flask.route`."""
    line: int


class Entry(Struct, frozen=True, gc=False):
    """A way into the program. `file` and `line` say where it is registered."""

    kind: EntryKind
    name: str
    """For a route, its methods and full path: `GET,POST /items/<id>`. A computed part is `…`."""
    handler: str | None
    """The id of the scope that runs, if that is the repository's."""
    file: str
    line: int
    rule: str = ""
    guards: tuple[str, ...] = ()
    """The decorators, middleware and permission classes that stand before the handler."""


class Import(Struct, frozen=True, gc=False):
    module: str
    file: str
    line: int
    origin: Origin


class Part(Struct, frozen=True, gc=False):
    """The lines of stored text that came from one notebook cell or PDF page, counted from 1."""

    unit: Literal["cell", "page"]
    number: int
    start_line: int
    end_line: int


class File(Struct, frozen=True, gc=False):
    path: str
    language: str
    lines: int
    digest: str
    """A hash of the stored text."""
    is_test: bool = False
    parts: tuple[Part, ...] = ()


class Skip(Struct, frozen=True, gc=False):
    """A file or folder that is not in the index, or only in part."""

    file: str
    reason: str


class Commit(Struct, frozen=True, gc=False):
    sha: str
    date: str
    """ISO 8601."""
    author: str
    message: str
    files: tuple[str, ...]


def split_lines(text: str) -> list[str]:
    """The lines of stored text, numbered as an editor numbers them."""
    return text.removesuffix("\n").split("\n")
