"""Python's classes and functions, and the walker that puts the whole unit together."""

import builtins
import re
from collections.abc import Callable
from typing import Final

import tree_sitter_python
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.python import fixtures
from sleuth.index.languages.python.recovery import blank_type_defaults, blank_unclosed
from sleuth.index.languages.python.statements import Statements, last_name
from sleuth.index.languages.templates.jinja_names import publish_registered
from sleuth.index.languages.walker import line_of, parts

_PROTOCOL_METHODS: Final = {
    "__call__": f.CALL, "__next__": f.NEXT, "__anext__": f.NEXT, "__getitem__": f.INDEX,
    "__await__": f.AWAIT, "__enter__": f.ENTER, "__aenter__": f.ENTER, "__get__": f.GET,
}  # fmt: skip
_MARKER_BASES: Final = {"object", "Generic", "ABC"}
_TYPING_MODULE: Final = re.compile("typ(?:ing|es)|compat")
_ENUM_BASES: Final = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
_ACCESSORS: Final = {"setter", "deleter"}
_CLASS_RECEIVERS: Final = {"__new__", "__init_subclass__", "__class_getitem__"}
_BARE_DEFINITION: Final = 5
"""The children of a function with no type parameters and no result type."""


class PythonWalker(Statements):
    builtins = frozenset(n for n in dir(builtins) if n != "_") | {"__file__", "__path__"}
    named_builtins = "builtins", frozenset({"eval", "exec", "open", "__import__"})
    top_level = re.compile(rb"^(?:@.*\n)*(?:(?:async +)?def|class) ", re.MULTILINE)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._names_fixtures = "fixture" in text
        self._class_fixtures: dict[int, dict[str, int]] = {}
        """By class, each fixture of this file's classes that it sees, and the class that has it."""

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_python.language

    def mend(self, source: bytes) -> bytes:
        mended, line = blank_unclosed(blank_type_defaults(source))
        if line:
            self.problem = f"syntax error near line {line}; the code around it is indexed"
        return mended

    def begin(self, root: Node) -> None:
        self._add_docstring(self.outlines[0], root)

    def on_decorated_definition(self, node: Node) -> None:
        inner = node.child_by_field_name("definition")
        decorators = [d for c in parts(node) if c.type == "decorator" for d in parts(c)[:1]]
        if inner is None:
            return
        values = [self.visit(decorator) for decorator in decorators]
        texts = tuple(one_line(self.text(decorator)) for decorator in decorators)
        is_class = inner.type == "class_definition"
        index = self._class(inner) if is_class else self._function(inner, texts)
        if outline := self.outlines.get(index):
            outline.start_line, outline.decorators = line_of(node), texts
        self.definitions[index].decorators = tuple(values)
        publish_registered(self, index, texts)
        for name in fixtures.used_by(texts) if self.is_test else ():
            with self.inside(index):
                self._fixture(name, line_of(node))
        decorated = self.ref(index)
        for decorator, value in reversed(list(zip(decorators, values, strict=True))):
            self.call(value, [decorated], line_of(decorator))
            made = self.expressions[value]
            with self.inside(index):
                self.use(
                    f.READS, made.callee if isinstance(made, f.Call) else value, line_of(decorator)
                )

    def on_class_definition(self, node: Node) -> None:
        self._class(node)

    def _class(self, node: Node) -> int:
        body, listed = (
            node.child_by_field_name("body"),
            parts(node.child_by_field_name("superclasses")),
        )
        bases = [base for base in listed if base.type != "keyword_argument"]
        names = tuple(one_line(self.text(base)) for base in bases)
        short = {last_name(name) for name in names}
        is_protocol = any(map(self._is_typings_protocol, names))
        markers = _MARKER_BASES | {"Protocol"} if is_protocol else _MARKER_BASES
        kind: ScopeKind = "enum" if short & _ENUM_BASES else "class"
        outline = self._outline("interface" if is_protocol else kind, node, body)
        outline.base_names = names
        outline.is_test = any(name.endswith("TestCase") for name in short) and self.is_test
        index = self.define(f.CLASS, self.field_text(node, "name"), line_of(node), outline)
        if self.is_test and self._names_fixtures:
            self._note_fixtures(index, body, short)
        visible = self.locals
        with self.inside(index) as definition:
            definition.flags |= f.STRUCTURAL if is_protocol else 0
            if not self.is_test:
                definition.package = f.MEMBERS
                mixed = sorted(short - markers)
                definition.members.update({f.MIXES + name: () for name in mixed if mixed[1:]})
            self.locals = visible.copy()
            self._type_parameters(node)
            self.visit_all([base for base in listed if base.type == "keyword_argument"])
            for base, name in zip(bases, names, strict=True):
                value = (
                    self.instance(self.visit(base))
                    if base.type == "call"
                    else self.annotation(base)
                )
                if last_name(name) not in markers:
                    standard = isinstance(self.expressions[value], f.Collection) or not value
                    definition.bases += (f.EXTERNAL if standard and base.type != "call" else value,)
            self.locals = {}
            self.visit_all(body.named_children if body else [])
        self.bind_definition(index)
        return index

    def _is_typings_protocol(self, base: str) -> bool:
        """Networking code has ordinary classes of that name, such as `asyncio.Protocol`."""
        if last_name(base) != "Protocol":
            return False
        origin = self.origin(self.lookup(base.partition("[")[0].partition(".")[0]))
        if isinstance(origin, f.Imported):
            return bool(_TYPING_MODULE.search(f"{origin.module} {origin.name}"))
        return not isinstance(origin, f.Ref)

    def on_function_definition(self, node: Node) -> None:
        self._function(node, ())

    def _function(self, node: Node, decorators: tuple[str, ...]) -> int:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        owner = self.current
        is_method = self.definitions[owner].role == f.CLASS
        marks = {last_name(decorator) for decorator in decorators}
        flags = f.STUB if "overload" in marks else 0
        if is_method and any(mark.lower().endswith("property") for mark in marks):
            flags |= f.PROPERTY
        if is_method and name in ("__init__", "__new__"):
            flags |= f.CONSTRUCTOR
        receiver = None
        if is_method and "staticmethod" not in marks:
            on_class = name in _CLASS_RECEIVERS or bool(marks & {"classmethod", "classproperty"})
            receiver = self.add(f.This(owner, "class" if on_class else "instance"))
            flags |= 0 if on_class else f.TAKES_SELF
        outline = self._outline("method" if is_method else "function", node, body)
        index = self.define(f.FUNCTION, name, line_of(node), outline, flags)
        takes_fixtures = "fixture" in marks or (self.is_test and name.startswith("test"))
        self._signature(index, node, receiver, takes_fixtures)
        if not (marks & _ACCESSORS and self.bound(owner, name)):
            self.bind_definition(index)
        if "setter" in marks:
            self.add_member(owner, f"{name}=", self.ref(index))
        if is_method and name in _PROTOCOL_METHODS and not flags & f.STUB:
            self.add_member(owner, _PROTOCOL_METHODS[name], self.ref(index))
        self._read_later(index, lambda: self.visit_all(body.named_children if body else []))
        return index

    def on_lambda(self, node: Node) -> int:
        index = self.define(f.FUNCTION, "", line_of(node))
        self._signature(index, node, None, takes_fixtures=False)
        self._read_later(index, lambda: self.add_result(self.field(node, "body")))
        return self.ref(index)

    def _read_later(self, index: int, read: Callable[[], None]) -> None:
        def with_parameters() -> None:
            self.locals = {
                name: values[0] for name, values in self.definitions[index].members.items()
            }
            read()

        self.later(index, with_parameters)

    def _signature(
        self, index: int, node: Node, receiver: int | None, takes_fixtures: bool
    ) -> None:
        listed = node.child_by_field_name("parameters")
        is_bare = node.child_count == _BARE_DEFINITION and self.text(listed) == "(self)"
        if is_bare and receiver is not None:  # most methods
            self.add_member(index, "self", receiver)
            return
        parameters = parts(listed)
        # Defaults see the names around the function, but are uses of the function's own.
        user, self.user = self.user, index if index in self.outlines else self.user
        given = [p.child_by_field_name("value") for p in parameters]
        defaults = [self.visit(value) if value else None for value in given]
        self.user = user
        with self.inside(index) as definition:
            self._type_parameters(node)
            types = [self.annotation(p.child_by_field_name("type")) for p in parameters]
            definition.declared = self.annotation(node.child_by_field_name("return_type"))
            for parameter, declared, default in zip(parameters, types, defaults, strict=True):
                name = self.text(next(iter(parts(parameter)), parameter))
                if self.source[parameter.start_byte] in b"*/":
                    if name not in ("*", "/"):
                        definition.flags |= f.VARIADIC
                        is_map = self.text(parameter).startswith("**")
                        self.bind(
                            name.lstrip("*"),
                            self.collection("map" if is_map else "list", [declared]),
                        )
                elif receiver is not None:
                    self.bind(name, receiver)
                else:
                    if takes_fixtures and default is None:
                        provided = self._fixture(name, line_of(parameter))
                        declared = declared or provided
                    self.add_parameter(name, declared, default)
                receiver = None

    def _fixture(self, name: str, line: int) -> int:
        """What a fixture gives. That of a class hides those of its file and folders."""
        asker = self.definitions[self.current]
        cls = self.current if asker.role == f.CLASS else asker.parent
        if name != asker.name and (holder := self._class_fixtures.get(cls, {}).get(name)):
            fixture = self.attribute(self.add(f.This(holder)), name)
        elif name != asker.name or cls in self._class_fixtures:
            fixture = self.add(f.Imported(f.FIXTURES, name))
        else:
            return f.UNKNOWN
        return self.unwrap(self.add(f.Call(self.use(f.READS, fixture, line))))

    def _note_fixtures(self, cls: int, body: Node | None, bases: set[str]) -> None:
        """Before the body is read, since a test may stand above its fixture."""
        holders = dict(self._class_fixtures.get(self.current, {}))
        for other, seen in self._class_fixtures.items():
            if self.definitions[other].name in bases:
                holders |= {name: cls for name, holder in seen.items() if holder == other}
        for member in parts(body):
            if member.type == "decorated_definition":
                *decorators, inner = parts(member)
                if "fixture" in (last_name(self.text(d).removeprefix("@")) for d in decorators):
                    holders[self.field_text(inner, "name")] = cls
        if holders:
            self._class_fixtures[cls] = holders

    def fixture_by_name(self, argument: Node) -> int:
        outline = self.outlines.get(self.current)
        names = fixtures.quoted(self.text(argument))
        names = names or fixtures.among_cases(outline.decorators if outline else ())
        given = [self._fixture(name, line_of(argument)) for name in names]
        return self.either(given) if given else f.UNKNOWN

    def _type_parameters(self, node: Node) -> None:
        for parameter in parts(node.child_by_field_name("type_parameters")):
            inner = parts(next(iter(parts(parameter)), None))
            bound = self.annotation(inner[1]) if len(inner) == 2 else f.UNKNOWN
            self.add_type_variable(self.text(parameter).partition(":")[0].strip("* "), bound)

    def _outline(self, kind: ScopeKind, node: Node, body: Node | None) -> Outline:
        colon: Node | None = node.child(max(node.child_count - 2, 0))
        if colon is None or colon.type != ":":  # a comment may follow it
            colon = next((child for child in reversed(node.children) if child.type == ":"), body)
        outline = self.outline(kind, node, colon)
        self._add_docstring(outline, body)
        return outline
