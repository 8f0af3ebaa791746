"""PHP's classes and functions, and the walker that puts the whole unit together."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_php
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.php.expressions import NAMES, Expressions
from sleuth.index.languages.php.names import ROOT
from sleuth.index.languages.walker import line_of, parts

_KINDS: dict[str, ScopeKind] = {"interface_declaration": "interface", "enum_declaration": "enum"}
_PROTOCOL = {"__construct": f.INIT, "__invoke": f.CALL, "offsetGet": f.INDEX, "current": f.NEXT}
_TEST_TAG = re.compile(r"@test\b")


class PhpWalker(Expressions):
    def grammar(self) -> Callable[[], object]:
        return tree_sitter_php.language_php

    def _outline(self, kind: ScopeKind, node: Node, body: Node | None = None) -> Outline:
        outline = self.outline(kind, node, body)
        if attributes := node.child_by_field_name("attributes"):
            outline.decorators = tuple(one_line(self.text(a)) for a in _attributes(node))
            head = self.source[attributes.end_byte : body.start_byte if body else node.end_byte]
            outline.signature = one_line(head.decode(errors="replace")).rstrip(" ;,")
        self.add_doc_comment(outline, node, ("/**",))
        if _TEST_TAG.search(outline.docstring):
            outline.decorators += ("test",)
        return outline

    def _bind(self, index: int, name: str) -> None:
        owner = self.definitions[index].parent
        if self.definitions[owner].role == f.CLASS:
            self.add_member(owner, name, self.ref(index))
        else:
            self.publish(self.namespace or ROOT, name, self.ref(index))

    def _head(self, node: Node) -> dict[str, str]:
        """Reads the attributes and the doc comment of the current definition."""
        for attribute in _attributes(node):
            named = self.class_named(self.text(attribute.children[0]))
            self.invoke(named, attribute.child_by_field_name("parameters"), line_of(attribute))
        documented = self.doc_comment(node)
        for name in documented.get("template", "").split():
            self.add_type_variable(name)
        return documented

    # Classes

    def on_class_declaration(self, node: Node) -> int:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        outline = self._outline(_KINDS.get(node.type, "class"), node, body)
        index = self.define(
            f.CLASS, name, line_of(node.child_by_field_name("name") or node), outline
        )
        if name:
            self._bind(index, name)
        # A trait's methods come before those of the parent.
        clauses = [part for part in parts(body) if part.type == "use_declaration"]
        clauses += [p for p in parts(node) if p.type in ("base_clause", "class_interface_clause")]
        before = self.parent_class
        with self.inside(index) as definition:
            self._head(node)
            self.parent_class = f.UNKNOWN
            for clause in clauses:
                for base in (part for part in parts(clause) if part.type in NAMES):
                    named = self.scope(base)
                    definition.bases += (self.instance(named),)
                    outline.base_names += (self.text(base),)
                    if clause.type == "base_clause":
                        self.parent_class = named
            # Properties first, so that methods can add to what they hold.
            self.visit_all(sorted(parts(body), key=lambda part: part.type == "method_declaration"))
        self.parent_class = before
        return self.ref(index)

    also_on_class_declaration: ClassVar = (
        "interface_declaration trait_declaration enum_declaration anonymous_class"
    )

    def on_use_declaration(self, node: Node) -> None:
        """The traits are bases; what is left is `insteadof` and `as`."""
        for rule in (r for part in parts(node) if part.type == "use_list" for r in parts(part)):
            first, last = rule.children[0], rule.children[-1]
            trait, _, method = self.text(first).rpartition("::")
            value = self.attribute(self.class_named(trait) if trait else self.base(), method)
            if rule.type == "use_instead_of_clause":
                self.add_member(self.current, method, value)
            elif last.type == "name":
                self.add_member(self.current, self.text(last), value)

    def on_object_creation_expression(self, node: Node) -> int:
        made = next(iter(parts(node)), None)
        is_unnamed = made is not None and made.type == "anonymous_class"
        listed = [p for p in parts(made if is_unnamed else node) if p.type == "arguments"]
        is_named = made is not None and made.type in NAMES
        callee = self.class_named(self.text(made)) if is_named else self.visit(made)
        return self.invoke(callee, next(iter(listed), None), line_of(node))

    # Variables

    def _variable(self, name: str, statement: Node, owner: int | None = None) -> int:
        outline = self._outline("variable", statement)
        index = self.define(f.VARIABLE, name.lstrip("$"), line_of(statement), outline, 0, owner)
        self._bind(index, name)
        return index

    def on_property_declaration(self, node: Node) -> None:
        for element in (part for part in parts(node) if part.type == "property_element"):
            with self.inside(self._variable(self.field_text(element, "name"), node)) as definition:
                documented = self._head(node).get("var", "")
                definition.declared = self.declared(node.child_by_field_name("type"), documented)
                self.field(element, "default_value")
                self.visit_all([part for part in parts(node) if part.type == "property_hook_list"])

    def on_const_declaration(self, node: Node) -> None:
        for element in (part for part in parts(node) if part.type == "const_element"):
            with self.inside(self._variable(self.text(element.children[0]), node)):
                self.add_result(self.visit(element.children[-1]))

    def on_enum_case(self, node: Node) -> None:
        enum = self.instance(self.ref(self.current))
        with self.inside(self._variable(self.field_text(node, "name"), node)) as definition:
            definition.declared = enum
            self.field(node, "value")

    # Functions

    def on_function_definition(self, node: Node) -> None:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        name = self.text(written)
        is_method = node.type == "method_declaration"
        outline = self._outline("method" if is_method else "function", node, body)
        flags = f.CONSTRUCTOR if name == "__construct" else 0
        index = self.define(f.FUNCTION, name, line_of(written or node), outline, flags)
        self._bind(index, name)
        if is_method and name in _PROTOCOL:
            self._bind(index, _PROTOCOL[name])
        with self.inside(index):
            self._signature(node)
            self.visit(body)

    also_on_function_definition: ClassVar = "method_declaration"

    def on_anonymous_function(self, node: Node) -> int:
        index, visible = self.define_closure(node), self.locals.copy()
        with self.inside(index):
            self.locals = visible
            self._signature(node)
            value = self.field(node, "body")
            self.add_result(value if node.type == "arrow_function" else f.NOTHING)
        self.routes.closures[node.start_byte] = self.ref(index)
        return self.ref(index)

    also_on_anonymous_function: ClassVar = "arrow_function"

    def _signature(self, node: Node) -> None:
        function, documented = self.definitions[self.current], self._head(node)
        returned = self.declared(
            node.child_by_field_name("return_type"), documented.get("return", "")
        )
        function.declared = returned if returned != f.NOTHING else f.UNKNOWN
        for parameter in parts(node.child_by_field_name("parameters")):
            name = self.field_text(parameter, "name").lstrip("& ")
            declared = self.declared(
                parameter.child_by_field_name("type"), documented.get(name, "")
            )
            given = parameter.child_by_field_name("default_value")
            if parameter.type == "variadic_parameter":
                function.flags |= f.VARIADIC
                self.locals[name] = self.collection("list", [declared])
                continue
            value = self.add_parameter(name, declared, self.visit(given) if given else None)
            if parameter.type == "property_promotion_parameter":
                self.add_result(value, self._variable(name, parameter, function.parent))


def _attributes(node: Node) -> list[Node]:
    return [a for group in parts(node.child_by_field_name("attributes")) for a in parts(group)]
