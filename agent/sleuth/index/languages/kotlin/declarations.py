"""Kotlin's packages, imports, classes, objects, functions and properties."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import ClassVar

import tree_sitter_kotlin
from tree_sitter import Node, Range

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.kotlin.expressions import TYPES, KotlinExpressions
from sleuth.index.languages.nominal.names import COMPANION, RECEIVER
from sleuth.index.languages.nominal.walker import Arguments, last
from sleuth.index.languages.walker import child, children, line_of, parts

_BODIES = ("class_body", "enum_class_body")
_SOFT_KEYWORD = re.compile(
    rb"\bwhere\b(?! +\w+ *:)|(?<=[})\w] )get(?= +[\w(])|\bsuspend(?= *\{)|\bdynamic\b"
)
# The grammar wants a line end or a semicolon after a class's last member.
_ONE_LINE_BODY = re.compile(
    rb"(\b(?:class|object|interface) [^{\n]{0,300}\{ [^\n]{0,300}[^;{\s]) (?=\}$)", re.M
)
_ANNOTATED_CLASS = re.compile(
    rb"(?P<marks>(?:@[\w.:]+(?:\((?:[^()]|\([^()]*\)){0,500}\))?\s+){1,9})"
    rb"(?P<modifiers>(?:[a-z]+ ){0,5}?)(?P<keyword>class|object|interface) "
)
_GUARD = re.compile(rb"^( *is [\w.<>*, ]+?) if [^{}]{1,500}?(?=->)", re.M)


def _after(node: Node | None, mark: str) -> Node | None:
    """The child that follows a mark such as `=`."""
    found = [c for c in node.children if not c.is_extra] if node else []
    return next((b for a, b in pairwise(found) if a.type == mark), None)


class KotlinWalker(KotlinExpressions):
    top_level = re.compile(rb"^(?:[a-z]+ )*(?:class|interface|object|fun) ", re.M)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._hidden_marks: dict[int, list[Node]] = {}
        """By the first byte of its keyword, the annotations that were hidden from a class."""

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_kotlin.language

    def parse(self, source: bytes, span: Range | None = None) -> Node:
        """The grammar takes `@Bean open class A` for an infix call, and reports no error."""
        root = super().parse(source, span)

        # Hiding the modifiers is often enough. If not, the annotations are parsed apart.
        for part in ("modifiers", "marks"):
            mended = bytearray(source)
            for match in _ANNOTATED_CLASS.finditer(source):
                keyword = root.descendant_for_byte_range(*match.span("keyword"))
                if keyword and keyword.type == "identifier":
                    mended[match.start(part) : match.end(part)] = re.sub(rb".", b" ", match[part])
                    if part == "marks":
                        self._hidden_marks[match.start("keyword")] = self._marks(match)
            if mended != source:
                source = bytes(mended)
                root = super().parse(source, span)
        return root

    def _marks(self, match: re.Match[bytes]) -> list[Node]:
        """They are read at their own place, but before a function."""
        source, start = match.string[: match.end("marks")] + b"fun f() {}\n", match.start()
        first = source.count(b"\n", 0, start), start - source.rfind(b"\n", 0, start) - 1
        root = super().parse(source, Range(first, (source.count(b"\n"), 0), start, len(source)))
        return children(child(child(root, "function_declaration"), "modifiers"), "annotation")

    def mend(self, source: bytes) -> bytes:
        """Names are read from the source itself, so one that the grammar reserves can change."""
        source = _SOFT_KEYWORD.sub(lambda match: b"_" * len(match[0]), source)
        source = _GUARD.sub(
            lambda match: match[1] + re.sub(rb".", b" ", match[0][len(match[1]) :]), source
        )
        source = _ONE_LINE_BODY.sub(rb"\1;", source)
        return re.sub(rb'\$\$+"[^"\n]+"', lambda match: b'""'.ljust(len(match[0])), source)

    def text(self, node: Node | None) -> str:
        found = super().text(node)
        return found.strip("`") if node and node.type == "identifier" else found

    def annotations(self, node: Node) -> list[Node]:
        keyword = child(node, "class", "object", "interface") if self._hidden_marks else None
        hidden = self._hidden_marks.get(keyword.start_byte) if keyword else None
        return hidden or children(child(node, "modifiers"), "annotation")

    def _has(self, node: Node | None, modifier: str) -> bool:
        written = child(node, "modifiers") or node
        return any(self.text(part) == modifier for part in parts(written))

    def _path(self, node: Node | None) -> list[str]:
        return [self.text(name) for name in parts(child(node, "qualified_identifier"))]

    def begin(self, root: Node) -> None:
        self.open_package(".".join(self._path(child(root, "package_header"))), 1)
        # Java calls the functions of `orders.kt` through a class `OrdersKt`.
        stem = self.path.rpartition("/")[2].partition(".")[0]
        package = self.add(f.Package(self.definitions[self.current].package or ""))
        self.add_hidden(f"{stem[:1].upper()}{stem[1:]}Kt", package)

    def on_package_header(self, node: Node) -> None:
        """`begin` has read it."""

    def on_import(self, node: Node) -> None:
        if names := self._path(node):
            alias = self.text(_after(node, "as")) or names[-1]
            self.import_path(names, "" if child(node, "*") else alias, line_of(node))

    # Classes

    def on_class_declaration(self, node: Node) -> None:
        kind: ScopeKind = "enum" if self._has(node, "enum") else "class"
        kind = "interface" if child(node, "interface") else kind
        name = self.field_text(node, "name") or "Companion"
        flags = f.SIGNATURE if child(node, "fun") else 0
        index = self.declare(kind, node, name, child(node, *_BODIES), flags)
        self.bind_overload(index)
        own = self.instance(self.ref(index))
        if node.type != "class_declaration":
            self.add_hidden(COMPANION, own, index)
            self.add_hidden("INSTANCE", self.ref(index), index)
        if node.type == "companion_object":
            self.add_hidden(COMPANION, own)
        self._class_body(index, node)

    also_on_class_declaration: ClassVar = "object_declaration companion_object"

    def on_object_literal(self, node: Node) -> int:
        index = self.define(f.CLASS, "", line_of(node))
        self._class_body(index, node)
        return self.instance(self.ref(index))

    def _class_body(self, index: int, node: Node) -> None:
        with self.enter(index) as cls:
            self._type_parameters(node)
            if primary := child(node, "primary_constructor"):
                self._primary_constructor(primary)
            specifiers = [last(s) or s for s in parts(child(node, "delegation_specifiers"))]
            self.set_bases(s if s.type in TYPES else child(s, *TYPES) or s for s in specifiers)
            for specifier in specifiers:
                if specifier.type == "constructor_invocation":
                    self.delegate(True, self.arguments(specifier), line_of(specifier))
                self.visit(_after(specifier, "by"))
            if self._has(node, "enum"):
                cls.bases += (self.builtin("Enum"),)
            self.visit(child(node, *_BODIES))

    def _type_parameters(self, node: Node) -> None:
        written = parts(child(node, "type_parameters")) + parts(child(node, "type_constraints"))
        self.add_type_variables(
            {self.text(child(p, "identifier")): child(p, *TYPES) for p in written}
        )

    def _primary_constructor(self, node: Node) -> None:
        """It has no scope apart from its class, whose initializers see its parameters."""
        index = self.define(f.FUNCTION, "", line_of(node), flags=f.CONSTRUCTOR)
        self.bind_overload(index)
        written = children(child(node, "class_parameters"), "class_parameter")
        with self.enter(index) as constructor:
            for p in written:
                self._parameter(p, _after(p, "="), self._has(p, "vararg"))
        for p, parameter in zip(written, constructor.parameters, strict=True):
            if child(p, "val", "var"):
                self.locals.pop(parameter.name, None)
                self.add_field(p, parameter.name, parameter.declared)
            else:
                self.locals[parameter.name] = parameter.declared

    def on_enum_entry(self, node: Node) -> None:
        own, body = self.instance(self.ref(self.current)), child(node, "class_body")
        with self.enter(self.add_field(node, self.text(child(node, "identifier")), own, body)):
            self.delegate(False, self.arguments(node), line_of(node))
            if body:
                with self.enter(self.define(f.CLASS, "", line_of(body))) as anonymous:
                    anonymous.bases = (own,)
                    self.visit(body)

    def on_type_alias(self, node: Node) -> None:
        index = self.declare("type", node, self.text(child(node, "identifier")))
        self.bind_overload(index)
        with self.enter(index) as alias:
            alias.role = f.ALIAS
            self._type_parameters(node)
            alias.declared = self.declared_in(node)

    # Functions

    def on_function_declaration(self, node: Node) -> None:
        body = child(node, "function_body")
        name = self.field_text(node, "name")
        index = self.declare(self.function_kind(), node, name, body, 0 if body else f.STUB)
        self.bind_overload(index)
        self._function(index, node)

    def on_anonymous_function(self, node: Node) -> int:
        index = self.define(f.FUNCTION, "", line_of(node))
        self._function(index, node)
        return self.ref(index)

    def on_secondary_constructor(self, node: Node) -> None:
        name = self.definitions[self.current].name
        index = self.declare("method", node, name, child(node, "block"), f.CONSTRUCTOR)
        self.bind_overload(index)
        self._function(index, node)

    def on_constructor_delegation_call(self, node: Node) -> None:
        self.delegate(child(node, "super") is not None, self.arguments(node), line_of(node))

    def _function(self, index: int, node: Node) -> None:
        with self.enter(index) as function:
            self._type_parameters(node)
            parameters = child(node, "function_value_parameters")
            for written in children(node, *TYPES):
                if parameters and written.start_byte < parameters.start_byte:
                    self.add_hidden(RECEIVER, self.type_of(written))
                else:
                    function.declared = self.type_of(written)
            self._parameters(parameters)
            self.visit_all(children(node, "constructor_delegation_call", "block"))
            self.add_result(value := self._body(node))
            self.expect(value, function.declared)

    def _body(self, node: Node) -> int:
        """The value of a body that is an expression."""
        body = child(node, "function_body")
        value = self.visit(last(body))
        return value if child(body, "=") else f.EXTERNAL

    def _parameters(self, node: Node | None) -> None:
        written = [
            None,
            *(c for c in (node.children if node else ()) if not c.is_extra),
            None,
            None,
        ]
        for before, p, mark, value in zip(*(written[n:] for n in range(4)), strict=False):
            if p and p.type == "parameter":
                default = value if mark and mark.type == "=" else None
                self._parameter(p, default, self._has(before, "vararg"))

    def _parameter(self, node: Node, default: Node | None, is_variadic: bool) -> None:
        name, declared = self.text(child(node, "identifier")), self.declared_in(node)
        if is_variadic:
            self.variadic(name, declared)
        else:
            self.parameter(name, declared, self.default(default))

    # Properties

    def on_property_declaration(self, node: Node) -> None:
        variable = child(node, "variable_declaration", "multi_variable_declaration")
        if variable is None:
            return
        above = node.parent
        if above and above.type not in {*_BODIES, "source_file", "ERROR"}:
            self.bind_local(variable, self._initial_value(node))
            return
        name = self.text(child(variable, "identifier"))
        accessors = children(node, "getter", "setter")
        index = self.add_field(node, name, f.UNKNOWN, next(iter(accessors), None))
        with self.enter(index) as field:
            self._type_parameters(node)
            if receiver := child(node, *TYPES):
                self.add_hidden(RECEIVER, self.type_of(receiver))
            field.declared = self.declared_in(variable)
            values = [self._initial_value(node)]
            self.expect(values[0], field.declared)
            self.locals.pop(name, None)
            self.locals["field"] = field.declared
            values += [self._accessor(accessor, field.declared) for accessor in accessors]
            if not field.declared:
                self.add_result(next(filter(None, values), f.UNKNOWN))
        self.locals.pop(name, None)

    def _initial_value(self, node: Node) -> int:
        delegate = last(child(node, "property_delegate"))
        if delegate is None:
            return self.visit(_after(node, "="))
        value = self.visit(delegate)
        made = self.expressions[value]
        if isinstance(made, f.Call) and made.arguments and self.text(delegate).startswith("lazy"):
            initializer = self.unnamed_function(made.arguments[-1])
            return self.either(initializer.results) if initializer else f.UNKNOWN
        given = Arguments((self.this(), f.UNKNOWN))
        return self.invoke("getValue", value, given, line_of(delegate), how=f.CALLS_IMPLICITLY)

    def _accessor(self, node: Node, declared: int) -> int:
        body = child(node, "function_body")
        if body is None:
            return f.UNKNOWN
        with self.accessor(node, node.type[:3], body):
            if name := child(node, "identifier"):
                self.parameter(self.text(name), declared)
            return self._body(node)
