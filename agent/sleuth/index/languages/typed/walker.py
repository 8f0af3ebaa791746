"""Classes, functions and names, in languages that declare types and may leave out `this`.

Bodies are read at once. Only local variables are resolved here, and any other name is `Free`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from typing import ClassVar

from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import one_line
from sleuth.index.languages.unplaced import UNPLACED
from sleuth.index.languages.walker import Walker, line_of, parts

Labelled = tuple[str, int]
"""An argument: its label, which may be empty, and its value."""

_ROLES = {"function": f.FUNCTION, "method": f.FUNCTION, "variable": f.VARIABLE, "type": f.ALIAS}


class TypedWalker(Walker):
    implicit_this = True
    containers: ClassVar[dict[str, f.Shape]] = {}
    """The standard types whose last type argument is that of their items."""

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.aliases: set[int] = set()
        """The values in `locals` that stand for an import, so that reading one is a use."""
        self._in_bases = False

    # Definitions

    @property
    def in_body(self) -> bool:
        return self.definitions[self.current].role in (f.FUNCTION, f.VARIABLE)

    def declare(
        self,
        kind: ScopeKind,
        name: str,
        node: Node,
        body: Node | None = None,
        flags: int = 0,
        marks: Sequence[Node] = (),
    ) -> int:
        """A definition with a scope, bound to its name. `marks` are its annotations."""
        if kind == "function" and self.definitions[self.current].role in (f.CLASS, f.EXTENSION):
            kind = "method"
        outline = self.outline(kind, node, body)
        outline.signature = outline.signature.removesuffix(" =")
        outline.decorators = tuple(one_line(self.text(mark)).lstrip("@") for mark in marks)
        top = marks[0] if marks and marks[0].start_byte < node.start_byte else node
        outline.start_line = line_of(top)
        self.add_doc_comment(outline, top, ("///", "/**"))
        index = self.define(_ROLES.get(kind, f.CLASS), name, line_of(node), outline, flags)
        self.add_own(name, self.ref(index))
        if flags & f.CONSTRUCTOR:
            self.add_own(f.INIT, self.ref(index))
        if marks:
            with self.enter(index):
                self.visit_all(list(marks))
        return index

    def add_own(self, name: str, value: int) -> None:
        self.add_member(self.current, name, value)
        self.locals.pop(name, None)
        if self.definitions[self.current].role == f.EXTENSION:
            self.publish(UNPLACED, name, f.UNKNOWN)

    @contextmanager
    def enter(self, index: int) -> Iterator[f.Definition]:
        """Reads a definition's body, which sees the local variables around it."""
        around = self.locals
        with self.inside(index) as definition:
            self.locals = around.copy()
            yield definition

    @contextmanager
    def local_scope(self) -> Iterator[None]:
        """The variables that are bound in it end with it."""
        around, self.locals = self.locals, self.locals.copy()
        yield
        self.locals = around

    def extension(self, name: str, extended: int, node: Node) -> int:
        index = self.define(f.EXTENSION, name, line_of(node))
        self.definitions[index].declared = extended
        return index

    @contextmanager
    def among_bases(self) -> Iterator[None]:
        """Here the members of the type being read are not in sight."""
        self._in_bases = True
        yield
        self._in_bases = False

    def add_bases(self, written: Iterable[tuple[str, int]]) -> None:
        outline = self.outlines.get(self.current)
        for name, base in written:
            self.definitions[self.current].bases += (base,)
            if outline:
                outline.base_names += (name,)

    def parameter(
        self, name: str, declared: int, is_optional: bool = False, label: str | None = None
    ) -> None:
        function = self.definitions[self.current]
        self.locals[name] = declared or self.add(f.Argument(self.current, len(function.parameters)))
        default = f.UNKNOWN if is_optional else None
        function.parameters += (f.Parameter(name if label is None else label, declared, default),)

    # Names

    def text(self, node: Node | None) -> str:
        """A name is the same with and without the backticks that let it be a keyword."""
        text = super().text(node)
        return text[1:-1] if text[:1] == "`" and text.find("`", 1) == len(text) - 1 else text

    def named(self, name: str, owner: int | None = None) -> int:
        """What a bare name means. A type that is not found is taken for a library's."""
        if (value := self.locals.get(name)) is not None:
            return value
        is_outside = name[:1].isupper() or name in self.builtins
        return self.add(f.Free(self.current if owner is None else owner, name, is_outside))

    def read_name(self, node: Node) -> int:
        name = self.text(node)
        value = self.named(name)
        is_variable = name in self.locals and value not in self.aliases
        return value if is_variable else self.use(f.READS, value, line_of(node))

    def member(self, of: int, name: str) -> int:
        """Unlike `attribute`, it keeps a member of a literal, which an extension may define."""
        return self.add(f.Attribute(of, name))

    def named_type(self, path: Sequence[Node], arguments: Sequence[int] = ()) -> int:
        """A value of the type `a.B<arguments>`."""
        if not path:
            return f.UNKNOWN
        first = self.text(path[0])
        if len(path) == 1 and (variable := self.type_variable(first)):
            return variable
        if arguments and first in self.containers:
            return self.collection(self.containers[first], arguments[-1:])
        found = self.named(first, self.definitions[self.current].parent if self._in_bases else None)
        for name in path[1:]:
            found = self.member(self.use(f.READS, found, line_of(name)), self.text(name))
        return self.instance(self.use(f.NAMES_TYPE, found, line_of(path[-1])), tuple(arguments))

    # Expressions

    def invoke(self, callee: int, arguments: Sequence[Labelled], line: int) -> int:
        """Records a call, and gives its result."""
        if callee <= f.NOTHING:
            return f.UNKNOWN
        for position, (_, value) in enumerate(arguments):
            if type(passed := self.expressions[value]) is f.Ref:
                self.definitions[passed.definition].passed_to = (callee, position)
        labels = tuple(dropwhile(lambda label: not label, (label for label, _ in arguments)))
        call = f.Call(callee, tuple(value for _, value in arguments), labels)
        return self.use(f.CALLS, self.add(call), line)

    def block(self, node: Node) -> int:
        """The handler of a node whose variables end with it. Its value is that of its last part."""
        with self.local_scope():
            return self.last_value(node)

    def last_value(self, node: Node) -> int:
        values = [self.visit(part) for part in parts(node)]
        return values[-1] if values else f.UNKNOWN
