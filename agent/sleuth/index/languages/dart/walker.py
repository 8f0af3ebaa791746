"""Dart's libraries and declarations."""

from collections.abc import Callable
from typing import ClassVar

import tree_sitter_dart
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.dart.expressions import Expressions
from sleuth.index.languages.walker import child, children, line_of, parts

_IMPORTS = "<imports>"
"""The member by which a library hands what it imports to its parts."""
_VARIABLES = ("initialized_identifier_list", "static_final_declaration_list")
_CLASSES: dict[str, ScopeKind] = {
    "class_definition": "class",
    "mixin_declaration": "class",
    "extension_type_declaration": "class",
    "enum_declaration": "enum",
}


class DartWalker(Expressions):
    def grammar(self) -> Callable[[], object]:
        return tree_sitter_dart.language

    def read_file(self, root: Node) -> None:
        """The file's own definition has the imports, and the library inside it the exports."""
        self.current = self.exports = self.define(f.NAMESPACE, "<library>", 1)
        self.add_own(_IMPORTS, self.ref(0))
        self._members(root)

    # Libraries

    def _uri(self, node: Node) -> str:
        written = self.text(child(child(node, "configurable_uri") or node, "uri"))
        return written.removeprefix("r").strip("'\"")

    def on_import_specification(self, node: Node) -> None:
        uri = self._uri(node)
        whole = self.import_module(uri, line_of(node))
        holder = 0 if node.type == "import_specification" else self.exports
        listed = [c for c in children(node, "combinator") if self.text(c).startswith("show")]
        if prefix := child(node, "identifier"):
            self.add_member(0, self.text(prefix), whole)
        elif not listed:
            self.definitions[holder].stars += (whole,)
        for name in (name for shown in listed for name in parts(shown) if not prefix):
            value = self.import_name(uri, self.text(name), line_of(name))
            self.add_member(holder, self.text(name), value)

    also_on_import_specification: ClassVar = "library_export part_directive"

    def on_library_name(self, node: Node) -> None:
        if name := self.text(child(node, "dotted_identifier_list")):
            self.publish("<libraries>", name, self.ref(self.exports))

    def on_part_of_directive(self, node: Node) -> None:
        if name := self.text(child(node, "dotted_identifier_list")):
            library = self.search(self.packages("<libraries>"), name)
        else:
            library = self.import_module(self._uri(node), line_of(node))
        self.definitions[0].stars = (library, self.member(library, _IMPORTS))

    # Declarations

    def _members(self, body: Node | None) -> None:
        """A member's annotations, its type and its body may each be a sibling of it."""
        nodes = parts(body)
        before: list[Node] = []
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            pieces = parts(node) if node.type in ("declaration", "method_signature") else [node]
            marks = [mark for mark in before if mark.type == "annotation"]
            if signature := next((p for p in pieces if p.type.endswith("_signature")), None):
                has_body = following is not None and following.type == "function_body"
                self._function(node, signature, following if has_body else None, marks)
            elif pieces and pieces[-1].type in _VARIABLES:
                self._variables(node, [*before, *pieces], marks)
            elif node.type in _CLASSES:
                self._class(node)
            elif node.type.endswith(("_declaration", "_directive", "_export", "_name", "_alias")):
                self.visit(node)
            elif node.type == "enum_constant":
                with self.enter(self.declare("variable", self.field_text(node, "name"), node)) as c:
                    c.declared = self.this()
                    self.visit_all(children(node, "argument_part"))
            elif node.type != "function_body":
                before.append(node)
                continue
            before = []

    def _generics(self, node: Node) -> None:
        for parameter in parts(child(node, "type_parameters")):
            name = self.text(child(parameter, "type_identifier"))
            self.add_type_variable(name, self.visit(child(parameter, "type_bound")))

    def _class(self, node: Node) -> None:
        body, marks = child(node, "class_body", "enum_body"), children(node, "annotation")
        name = self.text(child(node, "identifier"))
        with self.enter(self.declare(_CLASSES[node.type], name, node, body, marks=marks)):
            self._generics(node)
            above = child(node, "superclass")
            # A mixin's members come before those of the superclass.
            lists = [child(above or node, "mixins"), above, child(node, "interfaces"), node]
            with self.among_bases():
                self.add_bases(base for listed in lists for base in self.types_in(parts(listed)))
            self.nested(DartWalker._members, body or node.children[-1])

    def on_extension_declaration(self, node: Node) -> None:
        for name, extended in self.types_in(parts(node))[:1]:
            with self.enter(self.extension(name, extended, node)):
                self._generics(node)
                self._members(node.child_by_field_name("body"))

    def on_type_alias(self, node: Node) -> None:
        name, *rest = parts(node) or [node]
        with self.enter(self.declare("type", self.text(name), node)) as alias:
            self._generics(node)
            alias.declared = next((value for _, value in self.types_in(rest)), f.UNKNOWN)

    def _variables(self, node: Node, pieces: list[Node], marks: list[Node]) -> None:
        for variable in parts(pieces[-1]):
            name, *value = parts(variable) or [variable]
            with self.enter(self.declare("variable", self.text(name), node, marks=marks)) as field:
                field.declared = next((found for _, found in self.types_in(pieces)), f.UNKNOWN)
                self.add_result(self.value_of(value))

    def _function(self, node: Node, head: Node, body: Node | None, marks: list[Node]) -> None:
        names = [self.text(name) for name in children(head, "identifier")]
        name = (
            names[-1] if names else self.text(head).partition("operator")[2].split("(")[0].strip()
        )
        is_constructor = "constructor" in head.type
        flags = f.PROPERTY if head.type == "getter_signature" else 0
        if is_constructor and len(names) == 1:
            flags, name = f.CONSTRUCTOR, "new"  # as `Cart.new` names it
        elif not is_constructor and body is None:
            flags |= f.STUB
        index = self.declare("function", name, node, flags=flags, marks=marks)
        if name == "call":
            self.add_own(f.CALL, self.ref(index))
        if body is not None and index in self.outlines:
            self.outlines[index].end_line = self.outline("function", body).end_line
        with self.enter(index) as function:
            self._generics(head)
            written = self.type_in(head)
            function.declared = self.this() if is_constructor else written
            self.parameters(child(head, "formal_parameter_list"))
            self.visit_all([*children(node, "initializers", "redirection"), *filter(None, [body])])

    def on_local_function_declaration(self, node: Node) -> None:
        written = child(node, "lambda_expression")
        if written and (head := child(written, "function_signature")):
            self._function(head, head, child(written, "function_body"), [])

    def on_initializer_list_entry(self, node: Node) -> None:
        """`super(…)`, `this.named(…)`, or what sets a field."""
        if (arguments := child(node, "arguments")) is None:
            self.visit_all(parts(node))
            return
        of = self.base() if child(node, "super") else self.this()
        callee = self.member(of, self.text(child(node, "identifier")) or f.INIT)
        self.invoke(callee, self.arguments(arguments), line_of(node))

    also_on_initializer_list_entry: ClassVar = "redirection"
