"""What Java, Kotlin and C# share: classes in packages, and names that static types decide.

Bodies are read at once. Only local variables are resolved here; any other name is a `Lookup`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any, ClassVar, Literal, NamedTuple

from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.nominal.names import (
    ARITHMETIC,
    ARRAY,
    GENERICS,
    POSITIONAL,
)
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.walker import Walker, line_of, parts

Wants = Literal["type", "value", "call", "new"]

_ROLES: dict[ScopeKind, int] = {
    "function": f.FUNCTION,
    "method": f.FUNCTION,
    "variable": f.VARIABLE,
}
_TEST_MARKS = frozenset(
    {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Fact", "Theory"}
    | {"TestCase", "TestCaseSource", "TestMethod", "DataTestMethod", "TestClass", "TestFixture"}
)
_COMPARISONS = frozenset({"==", "!=", "===", "!==", "<", ">", "<=", ">=", "&&", "||"})


class Arguments(NamedTuple):
    values: tuple[int, ...] = ()
    keywords: tuple[str, ...] = ()
    """The names of the last values."""

    @classmethod
    def of(cls, written: list[tuple[str, int]]) -> "Arguments":
        """From the name and value of each."""
        names = dropwhile(lambda name: name == POSITIONAL, (name for name, _ in written))
        return cls(tuple(value for _, value in written), tuple(names))


def last(node: Node | None) -> Node | None:
    return next(reversed(parts(node)), None)


class NominalWalker(Walker):
    implicit_this = True
    doc_marks: ClassVar[tuple[str, ...]] = ("/**",)
    literal_types: ClassVar[dict[str, str]] = {}
    """By type of node, the name of the built-in type of its value."""
    _in_bases = False
    _in_annotation = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()

        def literal(name: str) -> Callable[[Any, Node], int]:
            if name == "String":
                return NominalWalker.string
            return lambda self, node: self.builtin(name)

        cls._handlers |= {node: literal(name) for node, name in cls.literal_types.items()}

    def annotations(self, node: Node) -> list[Node]:
        """The annotations or attributes of a declaration."""
        raise NotImplementedError

    def type_of(self, node: Node | None) -> int:
        """A value of the type that is written here."""
        raise NotImplementedError

    # Packages

    def open_package(self, name: str, line: int) -> None:
        """What follows is defined in this package."""
        self.current = self.define(f.NAMESPACE, name or "<root>", line)
        self.definitions[self.current].package = name

    def import_path(self, names: list[str], alias: str, line: int) -> None:
        """Imports a class or a member by its full name; with no alias, all that is inside it."""
        if not names:
            return
        self.imports.append((".".join(names), line))
        # By convention, the first capital ends the package.
        rest = len(names) - bool(alias)
        cut = next((n for n, name in enumerate(names) if name[:1].isupper()), rest)
        found = self.add(f.Imported(".".join(names[:cut])))
        if cut < len(names):
            found = self.import_name(".".join(names[:cut]), names[cut], line)
        for name in names[cut + 1 :]:
            found = self.attribute(found, name)
        if alias:
            self.add_member(0, alias, found)
        else:
            self.definitions[0].stars += (found,)

    # Types

    def builtin(self, name: str, *arguments: int) -> int:
        return self.instance(self.key(name), arguments)

    def string(self, node: Node) -> int:
        """Its text is kept where it may be a route's path."""
        text, typed = self.text(node).lstrip("@")[1:-1], self.builtin("String")
        return self.joined(text, value=typed) if self._in_annotation or text[:1] == "/" else typed

    def applied(self, annotation: int, written: list[tuple[str, int]]) -> int:
        """An annotation with its arguments, each with its name. No use is recorded."""
        return self.add(f.Call(annotation, *Arguments.of(written)))

    def type_name(self, name: Node, of: int | None = None, generics: Sequence[int] = ()) -> int:
        """The class that a name means, recorded as a use."""
        # The members of a class are not in sight among its bases.
        owner = self.definitions[self.current].parent if self._in_bases else self.current
        found = f.Lookup(self.text(name), "type", owner, of, None, tuple(generics))
        return self.use(f.NAMES_TYPE, self.add(found), line_of(name))

    def named_type(self, name: Node, of: int | None = None, generics: Sequence[int] = ()) -> int:
        if of is None and (variable := self.type_variable(self.text(name))):
            return variable
        return self.instance(self.type_name(name, of, generics), tuple(generics))

    def add_type_variables(self, bounds: dict[str, Node | None]) -> None:
        # A bound may name any of the variables.
        for name in bounds:
            self.add_type_variable(name)
        for name, bound in bounds.items():
            self.add_hidden(GENERICS, self.add_type_variable(name, self.type_of(bound)))

    # Definitions

    def declare(
        self, kind: ScopeKind, node: Node, name: str, body: Node | None = None, flags: int = 0
    ) -> int:
        """A definition with a scope, not yet bound to its name."""
        outline = self.outline(kind, node, body)
        self.add_doc_comment(outline, node, self.doc_marks)
        marks = self.annotations(node)
        if marks:
            self._show_annotations(outline, node, marks, body)
        at = node.child_by_field_name("name") or node
        index = self.define(_ROLES.get(kind, f.CLASS), name, line_of(at), outline, flags)
        if marks:
            with self.enter(index) as definition:
                self._in_annotation = True
                definition.decorators = tuple(filter(None, map(self.visit, marks)))
                self._in_annotation = False
        return index

    def _show_annotations(
        self, outline: Outline, node: Node, marks: list[Node], body: Node | None
    ) -> None:
        outline.decorators = tuple(one_line(self.text(mark)).lstrip("@") for mark in marks)
        names = (text.partition("(")[0].rpartition(".")[2] for text in outline.decorators)
        outline.is_test = not _TEST_MARKS.isdisjoint(names)
        end = body.start_byte if body else node.end_byte
        start, kept = node.start_byte, []
        for mark in marks:
            around = mark.parent if mark.parent and mark.parent.type == "attribute_list" else mark
            kept.append(self.source[start : around.start_byte])
            start = around.end_byte
        kept.append(self.source[start : min(end, start + 2000)])
        outline.signature = one_line(b"".join(kept).decode(errors="replace")).rstrip(" :;{,")

    def bind_overload(self, index: int) -> None:
        """Binds a definition. Unlike `bind_definition`, an overload never replaces another."""
        definition = self.definitions[index]
        name = f.INIT if definition.flags & f.CONSTRUCTOR else definition.name
        self.add_hidden(name, self.ref(index), definition.parent)

    def add_hidden(self, name: str, value: int, owner: int | None = None) -> None:
        """Adds a member that stays in the facts, even if its owner is a function."""
        owner = self.current if owner is None else owner
        members = self.definitions[owner].members
        members[name] = (*members.get(name, ()), value)
        self.keep(owner, name)

    def function_kind(self) -> ScopeKind:
        return "method" if self.definitions[self.current].role == f.CLASS else "function"

    def set_bases(self, written: Iterable[Node]) -> None:
        nodes = list(written)
        self._in_bases = True
        self.definitions[self.current].bases += tuple(self.type_of(node) for node in nodes)
        self._in_bases = False
        if outline := self.outlines.get(self.current):
            outline.base_names = tuple(one_line(self.text(n)).partition("<")[0] for n in nodes)

    @contextmanager
    def enter(self, index: int) -> Iterator[f.Definition]:
        """Reads a definition's body, which sees the local variables around it."""
        around = self.locals
        with self.inside(index) as definition:
            self.locals = around.copy()
            yield definition

    @contextmanager
    def block(self) -> Iterator[None]:
        around = self.locals
        self.locals = around.copy()
        yield
        self.locals = around

    def scoped(self, node: Node) -> None:
        """The handler of a node whose variables end with it."""
        with self.block():
            self.visit_all(node.named_children)

    def parameter(self, name: str, declared: int, default: int | None = None) -> None:
        function = self.definitions[self.current]
        position = len(function.parameters)
        function.parameters += (f.Parameter(name, declared, default),)
        self.locals[name] = declared or self.add(f.Argument(self.current, position))

    def default(self, node: Node | None) -> int | None:
        """Visits a parameter's default. Only that it has one is kept."""
        self.visit(node)
        return f.UNKNOWN if node else None

    def variadic(self, name: str, item: int) -> None:
        """A parameter that takes any number of arguments, which its default marks."""
        self.definitions[self.current].flags |= f.VARIADIC
        self.parameter(name, self.builtin(ARRAY, item), f.NOTHING)

    def add_field(self, node: Node, name: str, declared: int, body: Node | None = None) -> int:
        index = self.declare("variable", node, name, body)
        self.definitions[index].declared = declared
        self.bind_overload(index)
        return index

    @contextmanager
    def accessor(self, node: Node, name: str, body: Node | None) -> Iterator[None]:
        """The getter or setter of the property being read, which reaches it by a reference."""
        index = self.declare("method", node, name, body)
        self.use(f.READS, self.ref(index), line_of(node))
        with self.enter(index):
            yield

    # Expressions

    def value_named(self, name: Node, of: int | None = None, generics: Sequence[int] = ()) -> int:
        text = self.text(name)
        if of is None and text in self.locals:
            return self.locals[text]
        found = f.Lookup(text, "value", self.current, of, None, tuple(generics))
        return self.use(f.READS, self.add(found), line_of(name))

    def invoke(
        self,
        name: str,
        of: int | None,
        arguments: Arguments,
        line: int,
        generics: Sequence[int] = (),
        *,
        wants: Wants = "call",
        how: int = f.CALLS,
    ) -> int:
        """Records a call, and gives its result."""
        given = self.add(f.Call(f.UNKNOWN, *arguments))
        callee = self.add(f.Lookup(name, wants, self.current, of, given, tuple(generics)))
        for position, value in enumerate(arguments.values):
            if function := self.unnamed_function(value):
                function.passed_to = function.passed_to or (callee, position)
        return self.use(how, self.add(f.Call(callee, *arguments)), line)

    def unnamed_function(self, value: int) -> f.Definition | None:
        """The lambda that an expression is."""
        node = self.expressions[value]
        if not isinstance(node, f.Ref):
            return None
        found = self.definitions[node.definition]
        is_unnamed = not found.name or node.definition in self.closures
        is_lambda = found.role == f.FUNCTION and is_unnamed and not found.flags & f.SIGNATURE
        return found if is_lambda else None

    def construct(self, made: int, arguments: Arguments, line: int) -> int:
        """Calls a constructor of the type that `made` is a value of."""
        node = self.expressions[made]
        named = self.expressions[node.of] if isinstance(node, f.Instance) else None
        if not isinstance(named, f.Lookup):
            return made
        self._uses.pop((f.NAMES_TYPE, self.user, self.add(named), line), None)
        return self.invoke(named.name, named.of, arguments, line, named.generics, wants="new")

    def delegate(self, to_base: bool, arguments: Arguments, line: int) -> None:
        """One constructor calls another."""
        self.invoke(f.INIT, self.base() if to_base else self.this(), arguments, line)

    def refer_to_method(self, name: Node, of: int | None) -> None:
        found = f.Lookup(self.text(name), "call", self.current, of)
        self.use(f.READS, self.add(found), line_of(name))

    def on_parenthesized_expression(self, node: Node) -> int:
        return self.visit(last(node))

    def on_binary_expression(self, node: Node) -> int:
        # A loop rather than recursion, so that a long chain of operators has no depth.
        chain = [node]
        while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
            chain.append(left)
        operands = [self.visit(left), *(self.field(link, "right") for link in reversed(chain))]
        operator = self.field_text(node, "operator")
        if operator in _COMPARISONS:
            return self.builtin("boolean")
        if operator in ("?:", "??"):
            return operands[0]
        return self.builtin(ARITHMETIC, *list(dict.fromkeys(operands))[-8:])
