"""Swift's declarations and expressions."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_swift
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.swift.rules import TRAILING
from sleuth.index.languages.typed.walker import Labelled, TypedWalker
from sleuth.index.languages.walker import child, children, line_of, parts

_KINDS: dict[str, ScopeKind] = {"enum": "enum", "protocol": "interface"}
_BUILTINS = """print debugPrint dump assert assertionFailure precondition preconditionFailure
    fatalError min max abs zip stride swap type defer withUnsafePointer withUnsafeBytes
    withCheckedContinuation withCheckedThrowingContinuation withTaskCancellationHandler"""
_DIRECTIVE = re.compile(rb"^[ \t]*#(?:if|elseif|else|endif|warning|error)\b.*", re.MULTILINE)
_VOID = re.compile(rb"(?:(?<=\()|(?<=: ))\(\)(?=[,)])")
"""`()` as an argument, which the grammar lacks."""
_ACCESSOR_BLOCKS = ("computed_property", "willset_didset_block")


class SwiftWalker(TypedWalker):
    builtins = frozenset(_BUILTINS.split())
    containers: ClassVar[dict[str, f.Shape]] = {"Array": "list", "Set": "list", "Dictionary": "map"}
    literals = frozenset({"integer_literal", "real_literal", "boolean_literal", "directive"})

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_swift.language

    def mend(self, source: bytes) -> bytes:
        """The grammar allows `#if` in few places. Without it, every branch is read."""
        source = _VOID.sub(b"0 ", source)
        return _DIRECTIVE.sub(lambda match: b" " * len(match[0]), source)

    def begin(self, root: Node) -> None:
        self.definitions[0].stars = self.packages("")

    def add_own(self, name: str, value: int) -> None:
        if self.current:
            super().add_own(name, value)
        else:
            self.publish("", name, value)

    def on_import_declaration(self, node: Node) -> None:
        self.imports.append((self.text(child(node, "identifier")), line_of(node)))

    # Types

    def on_user_type(self, node: Node) -> int:
        path = children(node, "type_identifier")
        arguments = [self.visit(part) for part in parts(child(node, "type_arguments"))]
        return self.this() if self.text(node) == "Self" else self.named_type(path, arguments)

    def on_array_type(self, node: Node) -> int:
        return self.collection("list", [self.last_value(node)])

    def on_dictionary_type(self, node: Node) -> int:
        return self.collection("map", [self.last_value(node)])

    also_last_value: ClassVar = (
        "optional_type opaque_type existential_type type_annotation inheritance_specifier "
        "try_expression await_expression as_expression"
    )

    def _type_in(self, node: Node) -> int:
        """The type that is written directly in a parameter or after a function's arrow."""
        written = [part for part in parts(node) if part.type.endswith("_type")]
        return self.visit(written[-1]) if written else f.UNKNOWN

    def _generics(self, node: Node) -> None:
        for parameter in children(child(node, "type_parameters"), "type_parameter"):
            name = self.text(child(parameter, "type_identifier"))
            self.add_type_variable(name, self._type_in(parameter))
        self.visit(child(node, "type_constraints"))

    # Declarations

    def _declare(
        self, kind: ScopeKind, name: str, node: Node, body: Node | None = None, flags: int = 0
    ) -> int:
        marks = children(child(node, "modifiers"), "attribute")
        return self.declare(kind, name, node, body, flags, marks)

    def on_class_declaration(self, node: Node) -> None:
        word, name = self.field_text(node, "declaration_kind"), node.child_by_field_name("name")
        body = node.child_by_field_name("body")
        if word == "extension":
            last = self.text(name).partition("<")[0].rpartition(".")[2]
            index = self.extension(last, self.visit(name), node)
        else:
            index = self._declare(_KINDS.get(word, "class"), self.text(name), node, body)
        with self.enter(index):
            self._generics(node)
            bases = children(node, "inheritance_specifier")
            with self.among_bases():
                self.add_bases((self.text(base), self.visit(base)) for base in bases)
            self.visit_all(parts(body))

    also_on_class_declaration: ClassVar = "protocol_declaration"

    def on_typealias_declaration(self, node: Node) -> None:
        with self.enter(self._declare("type", self.field_text(node, "name"), node)) as alias:
            self._generics(node)
            alias.declared = self._type_in(node)

    also_on_typealias_declaration: ClassVar = "associatedtype_declaration"

    def on_enum_entry(self, node: Node) -> None:
        own = self.this()
        for name in children(node, "simple_identifier"):
            with self.enter(self._declare("variable", self.text(name), node)) as case:
                case.declared = own
                self.visit_all(parts(child(node, "enum_type_parameters")))

    def on_function_declaration(self, node: Node) -> None:
        word = node.type.removesuffix("_declaration")
        name = word if word in ("deinit", "subscript") else self.field_text(node, "name")
        body = node.child_by_field_name("body") or child(node, "computed_property")
        flags = (0 if body else f.STUB) | (f.CONSTRUCTOR if word == "init" else 0)
        index = self._declare("function", name, node, body, flags)
        if word == "subscript":
            self.add_own(f.INDEX, self.ref(index))
        with self.enter(index) as function:
            self._generics(node)
            for parameter in children(node, "parameter"):
                self._parameter(parameter)
            self.visit_all(node.children_by_field_name("default_value"))
            function.declared = self.this() if word == "init" else self._type_in(node)
            self.visit(body)

    also_on_function_declaration: ClassVar = (
        "protocol_function_declaration init_declaration deinit_declaration subscript_declaration"
    )

    def _parameter(self, node: Node) -> None:
        names = [self.text(name) for name in children(node, "simple_identifier")] or [""]
        declared, is_variadic = self._type_in(node), child(node, "...") is not None
        if is_variadic:
            self.definitions[self.current].flags |= f.VARIADIC
            declared = self.collection("list", [declared])
        has_default = self.text(node.next_sibling) == "="
        label = "" if names[0] == "_" else names[0]
        self.parameter(names[-1], declared, has_default or is_variadic, label)

    def on_property_declaration(self, node: Node) -> None:
        groups: list[list[Node]] = []
        for part in parts(node):
            if part.type == "pattern":
                groups.append([])
            if groups:
                groups[-1].append(part)
        for pattern, *rest in groups:
            name = self.field_text(pattern, "bound_identifier")
            if not name or self.in_body:
                self._bind(pattern, self._typed_value(rest), is_declaring=True)
                continue
            block = next((part for part in rest if part.type in _ACCESSOR_BLOCKS), None)
            with self.enter(self._declare("variable", name, node, block)):
                self.add_result(self._typed_value(rest))

    also_on_property_declaration: ClassVar = "protocol_property_declaration"

    def _typed_value(self, nodes: list[Node]) -> int:
        """Of an annotation, a value and accessors, the first that is there gives the type."""
        values = [self.visit(node) for node in nodes]
        return values[0] if values else f.UNKNOWN

    # Patterns and statements

    def _bind(self, pattern: Node, value: int, is_declaring: bool) -> None:
        is_declaring = is_declaring or child(pattern, "value_binding_pattern") is not None
        value = self._type_in(pattern) if child(pattern, "as", "is") else value
        value = f.UNKNOWN if child(pattern, "(") else value
        for part in parts(pattern):
            if part.type == "pattern":
                self.nested(lambda _, inner: self._bind(inner, value, is_declaring), part)
            elif part.type == "simple_identifier" and is_declaring and not self._is_case(part):
                self.locals[self.text(part)] = value
            else:
                self._read_part(part)

    def _is_case(self, node: Node) -> bool:
        return node.type == "simple_identifier" and self.source[node.start_byte - 1] == ord(".")

    def _read_part(self, node: Node) -> int:
        if self._is_case(node):
            return self.use(f.READS, self.member(f.UNKNOWN, self.text(node)), line_of(node))
        return self.visit(node)

    def on_pattern(self, node: Node) -> None:
        self._bind(node, f.UNKNOWN, is_declaring=False)

    def on_guard_statement(self, node: Node) -> None:
        """The grammar lists the parts of each `let name: Type = value` side by side."""
        name, declared = "", f.UNKNOWN
        unbound, bound = self.locals, self.locals.copy()
        self.locals = bound
        for position, part in enumerate(node.children):
            if node.field_name_for_child(position) == "bound_identifier":
                has_value = self.text(part.next_sibling)[:1] in ("=", ":")
                name, declared = self.text(part), f.UNKNOWN
                if not has_value:
                    self.locals[name], name = self.read_name(part), ""
            elif part.type == "else":
                self.locals = unbound
            elif part.type == "type_annotation":
                declared = self.visit(part)
            elif part.is_named:
                value = self._read_part(part)
                if name:
                    self.locals[name], name = declared or value, ""
        self.locals = bound

    def on_if_statement(self, node: Node) -> None:
        with self.local_scope():
            self.on_guard_statement(node)

    also_on_if_statement: ClassVar = "while_statement"
    also_block: ClassVar = "statements switch_entry"

    def on_catch_block(self, node: Node) -> None:
        with self.local_scope():
            self.locals["error"] = f.UNKNOWN
            self.visit_all(parts(node))

    def on_for_statement(self, node: Node) -> None:
        item, source = node.child_by_field_name("item"), node.child_by_field_name("collection")
        value = self.iterate(self.visit(source))
        with self.local_scope():
            if item is not None:
                self._bind(item, value, is_declaring=True)
            self.visit_all([part for part in parts(node) if part not in (item, source)])

    def on_control_transfer_statement(self, node: Node) -> None:
        value = self.last_value(node)
        if child(node, "return") and node.named_child_count:
            self.add_result(value)

    # Expressions

    def on_simple_identifier(self, node: Node) -> int:
        if self.text(node) == "Self" and (owner := self.enclosing(f.CLASS, f.EXTENSION)):
            return self.add(f.This(owner, "class"))
        return self.read_name(node)

    def on_self_expression(self, node: Node) -> int:
        return self.this()

    def on_super_expression(self, node: Node) -> int:
        return self.base()

    def on_line_string_literal(self, node: Node) -> int:
        self.visit_all(node.children_by_field_name("interpolation"))
        return f.EXTERNAL

    def on_array_literal(self, node: Node) -> int:
        return self.collection("list", [self.visit(item) for item in parts(node)])

    def on_postfix_expression(self, node: Node) -> int:
        return self.field(node, "target")

    def on_tuple_expression(self, node: Node) -> int:
        values = [self.visit(value) for value in node.children_by_field_name("value")]
        return values[0] if len(values) == 1 else f.UNKNOWN

    def on_nil_coalescing_expression(self, node: Node) -> int:
        return self.either([self.visit(part) for part in parts(node)])

    def _operand(self, node: Node) -> Node:
        """The grammar reads `a + b.c()` as a call of `a + b.c`, and `!f()` as one of `!f`."""
        while (found := parts(node)) and (
            node.child_by_field_name("op")
            or node.type in ("try_expression", "await_expression", "ternary_expression")
            or (node.type == "prefix_expression" and not self.text(node).startswith("."))
        ):
            self.visit_all(found[:-1])
            node = found[-1]
        return node

    def _callee(self, node: Node) -> int:
        """Like `visit`, but the last name is not recorded as read."""
        if node.type == "navigation_expression":
            target = node.child_by_field_name("target")
            of = self.visit(target and self._operand(target))
            name = self.field_text(node, "suffix").lstrip(". \n").strip("`")
            return of if name == "self" else self.member(of, name)
        if node.type == "prefix_expression":
            return self.member(f.UNKNOWN, self.text(node)[1:].strip("`"))
        is_name = node.type == "simple_identifier" and self.text(node) != "Self"
        return self.named(self.text(node)) if is_name else self.visit(node)

    def on_navigation_expression(self, node: Node) -> int:
        return self.use(f.READS, self._callee(node), node.end_point[0] + 1)

    def on_prefix_expression(self, node: Node) -> int:
        if self.field_text(node, "operation") == ".":
            return self.on_navigation_expression(node)
        return self.last_value(node)

    def on_call_expression(self, node: Node) -> int:
        function, suffixes = self._operand(node.children[0]), children(node, "call_suffix")
        if suffixes and self.text(suffixes[0]).startswith("["):
            of = self.visit(function)
            self._arguments(suffixes)
            return self.index(of)
        callee = self._callee(function)
        return self.invoke(callee, self._arguments(suffixes), function.end_point[0] + 1)

    def on_constructor_expression(self, node: Node) -> int:
        made = self.field(node, "constructed_type")
        arguments = self._arguments(children(node, "constructor_suffix"))
        if isinstance(instance := self.expressions[made], f.Instance):
            self.invoke(instance.of, arguments, line_of(node))
        return made

    def _arguments(self, suffixes: list[Node]) -> list[Labelled]:
        found, label = [], TRAILING
        for part in (part for suffix in suffixes for part in parts(suffix)):
            if part.type == "value_arguments":
                found += [
                    (self.field_text(given, "name"), self.field(given, "value"))
                    for given in parts(part)
                ]
            elif part.type == "simple_identifier":
                label = self.text(part)
            else:
                found.append((label, self.visit(part)))
        return found

    def on_lambda_literal(self, node: Node) -> int:
        index, written = self.define_closure(node), node.child_by_field_name("type")
        with self.enter(index):
            for item in parts(child(node, "capture_list")):
                if item.child_by_field_name("value"):
                    self.locals[self.field_text(item, "name")] = self.field(item, "value")
            for parameter in parts(child(written, "lambda_function_type_parameters")):
                self.parameter(self.field_text(parameter, "name"), self._type_in(parameter), True)
            if written is None:
                self.parameter("$0", f.UNKNOWN, True)
            self.add_result(self.visit(child(node, "statements")))
        return self.ref(index)
