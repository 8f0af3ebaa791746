"""Java's packages, imports, classes and members."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_java
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.java.expressions import JavaExpressions
from sleuth.index.languages.nominal.names import ARRAY
from sleuth.index.languages.walker import child, children, line_of, parts

_KINDS: dict[str, ScopeKind] = {
    "enum_declaration": "enum",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
}


class JavaWalker(JavaExpressions):
    top_level = re.compile(rb"^(?:(?:public|final|abstract) )*(?:class|interface|enum) ", re.M)

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_java.language

    def annotations(self, node: Node) -> list[Node]:
        return children(child(node, "modifiers"), "annotation", "marker_annotation")

    def _path(self, node: Node | None) -> list[str]:
        return re.findall(r"[\w$]+", self.text(child(node, "scoped_identifier", "identifier")))

    def begin(self, root: Node) -> None:
        self.open_package(".".join(self._path(child(root, "package_declaration"))), 1)

    def on_package_declaration(self, node: Node) -> None:
        """`begin` has read it."""

    def on_import_declaration(self, node: Node) -> None:
        if names := self._path(node):
            self.import_path(names, "" if child(node, "asterisk") else names[-1], line_of(node))

    # Classes

    def on_class_declaration(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        index = self.declare(
            _KINDS.get(node.type, "class"), node, self.field_text(node, "name"), body
        )
        self.bind_overload(index)
        with self.enter(index) as cls:
            cls.flags |= f.SIGNATURE if node.type == "interface_declaration" else 0
            self._type_parameters(node)
            clauses = children(node, "superclass", "super_interfaces", "extends_interfaces")
            self.set_bases(b for c in clauses for b in parts(child(c, "type_list") or c))
            if node.type == "enum_declaration":
                self._enum_members()
            elif node.type == "record_declaration":
                self._record_members(node, body)
            self.visit(body)

    also_on_class_declaration: ClassVar = (
        "interface_declaration enum_declaration record_declaration annotation_type_declaration"
    )

    def _type_parameters(self, node: Node) -> None:
        self.add_type_variables(
            {
                self.text(child(p, "type_identifier")): next(
                    iter(parts(child(p, "type_bound"))), None
                )
                for p in parts(node.child_by_field_name("type_parameters"))
            }
        )

    def _enum_members(self) -> None:
        """Adds what the compiler does."""
        enum, own = self.definitions[self.current], self.instance(self.ref(self.current))
        enum.bases += (self.builtin("Enum"),)
        for name, result, parameters in (
            ("values", self.builtin(ARRAY, own), ()),
            ("valueOf", own, (f.Parameter("name", self.builtin("String")),)),
        ):
            index = self.define(f.FUNCTION, name, enum.line)
            self.definitions[index].declared = result
            self.definitions[index].parameters = parameters
            self.bind_overload(index)

    def _record_members(self, node: Node, body: Node | None) -> None:
        """A component is a field, which also stands for its accessor, and a parameter."""
        components = parts(node.child_by_field_name("parameters"))
        compact = child(body, "compact_constructor_declaration")
        if compact:
            name = self.field_text(compact, "name")
            block = compact.child_by_field_name("body")
            index = self.declare("method", compact, name, block, f.CONSTRUCTOR)
        else:
            index = self.define(f.FUNCTION, "", line_of(node), flags=f.CONSTRUCTOR)
        with self.enter(index) as constructor:
            self.parameters(components)
            if compact:
                self.field(compact, "body")
        written = (
            c.child_by_field_name("parameters") for c in children(body, "constructor_declaration")
        )
        if self._types(components) not in (self._types(parts(w)) for w in written):
            self.bind_overload(index)
        for component, parameter in zip(components, constructor.parameters, strict=False):
            field = self.add_field(component, parameter.name, parameter.declared)
            self.definitions[field].flags |= f.PROPERTY

    def _types(self, parameters: list[Node]) -> list[str]:
        return [self.field_text(parameter, "type") for parameter in parameters]

    def on_compact_constructor_declaration(self, node: Node) -> None:
        """It is read with the record's components."""

    def on_object_creation_expression(self, node: Node) -> int:
        written = node.child_by_field_name("type")
        if (outer := node.children[0]).type != "new" and written:
            made = self.named_type(written, self.visit(outer))
        else:
            made = self.type_of(written)
        value = self.construct(made, self.arguments(node), line_of(written or node))
        body = child(node, "class_body")
        return self._anonymous_class(made, body) if body else value

    def _anonymous_class(self, base: int, body: Node) -> int:
        index = self.define(f.CLASS, "", line_of(body))
        with self.enter(index) as anonymous:
            anonymous.bases = (base,)
            self.visit(body)
        return self.instance(self.ref(index))

    # Members

    def on_enum_constant(self, node: Node) -> None:
        own, body = self.instance(self.ref(self.current)), node.child_by_field_name("body")
        with self.enter(self.add_field(node, self.field_text(node, "name"), own, body)):
            self.delegate(
                False, self.arguments(node), line_of(node.child_by_field_name("name") or node)
            )
            if body:
                self._anonymous_class(own, body)

    def on_field_declaration(self, node: Node) -> None:
        for variable in node.children_by_field_name("declarator"):
            name, value = self.field_text(variable, "name"), variable.child_by_field_name("value")
            self.locals.pop(name, None)
            body = child(value, "class_body")
            with self.enter(self.add_field(node, name, f.UNKNOWN, body)) as field:
                field.declared = self.dimensions(self.field(node, "type"), variable)
                self.expect(self.visit(value), field.declared)

    also_on_field_declaration: ClassVar = "constant_declaration"

    def on_method_declaration(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        flags = 0 if body else f.STUB
        if node.type == "constructor_declaration":
            flags = f.CONSTRUCTOR
        index = self.declare(self.function_kind(), node, self.field_text(node, "name"), body, flags)
        self.bind_overload(index)
        with self.enter(index) as method:
            self._type_parameters(node)
            self.parameters(parts(node.child_by_field_name("parameters")))
            method.declared = self.dimensions(self.field(node, "type"), node)
            self.visit(child(node, "throws"))
            self.visit(body)

    also_on_method_declaration: ClassVar = (
        "constructor_declaration annotation_type_element_declaration"
    )
