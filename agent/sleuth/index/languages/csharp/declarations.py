"""The namespaces, usings, types and members of C#."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_c_sharp
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.csharp.expressions import CSharpExpressions, initializer
from sleuth.index.languages.nominal.names import RECEIVER, USINGS
from sleuth.index.languages.nominal.walker import last
from sleuth.index.languages.walker import child, children, line_of, parts

_KINDS: dict[str, ScopeKind] = {"enum_declaration": "enum", "interface_declaration": "interface"}
_DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(if|elif|else|endif)\b")
_XML_TAG = re.compile(r'</?(?:summary|remarks|para|c)>|<(?:see|\w*paramref) \w+="([^"]*)" ?/>')


class CSharpWalker(CSharpExpressions):
    doc_marks = ("///", "/**")
    _extension_block: Node | None = None

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_c_sharp.language

    def mend(self, source: bytes) -> bytes:
        """Keeps the first branch of each `#if`, as together the branches may not parse."""
        lines = source.split(b"\n")
        skipping: list[bool] = []
        for number, line in enumerate(lines):
            match = _DIRECTIVE.match(line)
            if match and match[1] == b"if":
                skipping.append(False)
            elif match and skipping:
                skipping[-1:] = [] if match[1] == b"endif" else [True]
            if match or any(skipping):
                lines[number] = b" " * len(line)
        return b"\n".join(lines)

    def annotations(self, node: Node) -> list[Node]:
        return [
            a for group in children(node, "attribute_list") for a in children(group, "attribute")
        ]

    def declare(
        self, kind: ScopeKind, node: Node, name: str, body: Node | None = None, flags: int = 0
    ) -> int:
        index = super().declare(kind, node, name, body, flags)
        if outline := self.outlines.get(index):
            outline.docstring = _XML_TAG.sub(r"\1", outline.docstring).strip()
            outline.signature = outline.signature.rpartition("#endif ")[2]
        return index

    def _has(self, node: Node, modifier: str) -> bool:
        return any(self.text(written) == modifier for written in children(node, "modifier"))

    def on_preproc_if(self, node: Node) -> None:
        """Its condition names no variable."""
        condition = node.child_by_field_name("condition")
        self.visit_all([part for part in node.named_children if part != condition])

    also_on_preproc_if: ClassVar = "preproc_elif"

    # Namespaces

    def begin(self, root: Node) -> None:
        self.open_package("", 1)

    def on_file_scoped_namespace_declaration(self, node: Node) -> None:
        for name in re.findall(r"\w+", self.field_text(node, "name")):
            around = self.definitions[self.current].package
            self.open_package(f"{around}.{name}" if around else name, line_of(node))
        self.visit_all(parts(node)[1:])

    def on_namespace_declaration(self, node: Node) -> None:
        around = self.current
        self.on_file_scoped_namespace_declaration(node)
        self.current = around

    def on_using_directive(self, node: Node) -> None:
        target, alias = last(node), self.field_text(node, "name")
        path = self.text(target).removeprefix("global::").partition("<")[0]
        self.imports.append((path, line_of(node)))
        named, around = self.add(f.Package("")), self.current
        for name in re.findall(r"\w+", path):
            named = self.add(f.Lookup(name, "type", 0, named))
        self.use(f.NAMES_TYPE, named, line_of(node))
        if alias:
            self.add_member(0, alias, named)
        elif child(node, "global"):
            self.open_package(USINGS, line_of(node))
            self.add_hidden(USINGS, named)
            self.current = around
        else:
            self.definitions[around].stars += (named,)

    # Types

    def on_class_declaration(self, node: Node) -> None:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        flags = f.PARTIAL if self._has(node, "partial") else 0
        index = self.declare(_KINDS.get(node.type, "class"), node, name, body, flags)
        self._publish_type(index, node)
        with self.enter(index) as cls:
            self._type_parameters(node)
            if parameters := child(node, "parameter_list"):
                self._primary_constructor(parameters, node.type == "record_declaration")
            listed = child(node, "base_list")
            bases = [base for base in parts(listed) if base.type != "argument_list"]
            self.set_bases(b.children[0] if child(b, "argument_list") else b for b in bases)
            for base in (*bases, listed):
                if base and child(base, "argument_list"):
                    self.delegate(True, self.arguments(base), line_of(base))
            if node.type == "enum_declaration":
                cls.bases = (self.builtin("Enum"),)
            self.visit(body)

    also_on_class_declaration: ClassVar = (
        "struct_declaration interface_declaration record_declaration enum_declaration"
    )

    def _publish_type(self, index: int, node: Node) -> None:
        """`Box` and `Box<T>` are different types."""
        count = len(parts(child(node, "type_parameter_list")))
        name = self.definitions[index].name
        self.add_hidden(f"{name}`{count}" if count else name, self.ref(index))

    def _type_parameters(self, node: Node) -> None:
        written = parts(child(node, "type_parameter_list"))
        bounds: dict[str, Node | None] = {self.field_text(p, "name"): None for p in written}
        for clause in children(node, "type_parameter_constraints_clause"):
            types = (part.child_by_field_name("type") for part in parts(clause))
            bounds[self.text(child(clause, "identifier"))] = next(filter(None, types), None)
        self.add_type_variables(bounds)

    def _primary_constructor(self, node: Node, makes_properties: bool) -> None:
        index = self.define(f.FUNCTION, "", line_of(node), flags=f.CONSTRUCTOR)
        self.bind_overload(index)
        with self.enter(index) as constructor:
            self.parameters(node)
        for p, parameter in zip(parts(node), constructor.parameters, strict=False):
            if makes_properties:
                self.add_field(p, parameter.name, parameter.declared)
            else:
                self.locals[parameter.name] = parameter.declared

    def on_delegate_declaration(self, node: Node) -> None:
        index = self.declare("type", node, self.field_text(node, "name"), flags=f.SIGNATURE)
        self._publish_type(index, node)
        with self.enter(index):
            self._type_parameters(node)
            signature = self.define(f.FUNCTION, "", line_of(node), flags=f.STUB)
            self.add_hidden(f.CALL, self.ref(signature))
            with self.enter(signature) as function:
                self.parameters(node.child_by_field_name("parameters"))
                function.declared = self.declared_in(node)

    def on_extension_declaration(self, node: Node) -> None:
        """Each member of `extension(Box box) { … }` is read as if it took `this Box box`."""
        self._extension_block = node
        self.visit_all(parts(child(node, "extension_body")))
        self._extension_block = None

    def _extend(self, index: int) -> None:
        """Gives the member being read the receiver of the extension block that it stands in."""
        member, block = self.definitions[index], self._extension_block
        receiver = child(block, "receiver_parameter")
        if block is None or receiver is None or self.definitions[member.parent].role != f.CLASS:
            return
        self._type_parameters(block)
        declared = self.locals[self.field_text(receiver, "name")] = self.declared_in(receiver)
        self.add_hidden(RECEIVER, declared)
        member.flags |= f.TAKES_SELF if member.role == f.FUNCTION else 0
        self.add_hidden(member.name, self.ref(index), self.enclosing(f.NAMESPACE))

    # Members

    def on_enum_member_declaration(self, node: Node) -> None:
        own = self.instance(self.ref(self.current))
        with self.enter(self.add_field(node, self.field_text(node, "name"), own)):
            self.field(node, "value")

    def on_field_declaration(self, node: Node) -> None:
        group = child(node, "variable_declaration") or node
        for variable in children(group, "variable_declarator"):
            name = self.field_text(variable, "name")
            with self.enter(self.add_field(node, name, f.UNKNOWN)) as field:
                field.declared = self.declared_in(group)
                self.value_of_type(initializer(variable), field.declared)
            self.locals.pop(name, None)

    also_on_field_declaration: ClassVar = "event_field_declaration"

    def on_property_declaration(self, node: Node) -> None:
        name = self.field_text(node, "name") or "this"
        accessors, value = node.child_by_field_name("accessors"), node.child_by_field_name("value")
        index = self.add_field(node, name, f.UNKNOWN, accessors or value)
        if node.type == "indexer_declaration":
            self.add_hidden(f.INDEX, self.ref(index))
        with self.enter(index) as field:
            self._extend(index)
            field.declared = self.declared_in(node)
            self.parameters(node.child_by_field_name("parameters"))
            self.value_of_type(value, field.declared)
            for accessor in parts(accessors):
                if body := accessor.child_by_field_name("body"):
                    word = self.field_text(accessor, "name")
                    with self.accessor(accessor, word, body):
                        self.definitions[self.current].declared = field.declared
                        if word != "get":
                            self.parameter("value", field.declared)
                        self.visit(body)
        self.locals.pop(name, None)

    also_on_property_declaration: ClassVar = "indexer_declaration event_declaration"

    def _method_name(self, node: Node) -> str:
        if "operator" in node.type:
            return "operator " + (
                self.field_text(node, "operator") or self.field_text(node, "type")
            )
        return ("~" if node.type == "destructor_declaration" else "") + self.field_text(
            node, "name"
        )

    def on_method_declaration(self, node: Node) -> None:
        name, body = self._method_name(node), node.child_by_field_name("body")
        flags = 0 if body else f.STUB
        if node.type == "constructor_declaration":
            flags = f.CONSTRUCTOR
        index = self.declare(self.function_kind(), node, name, body, flags)
        if not (flags == f.CONSTRUCTOR and self._has(node, "static")):
            self.bind_overload(index)
        with self.enter(index) as method:
            self._extend(index)
            self._type_parameters(node)
            self.parameters(node.child_by_field_name("parameters"))
            method.declared = self.type_of(node.child_by_field_name("returns")) or self.declared_in(
                node
            )
            self.visit(child(node, "constructor_initializer"))
            self.visit(body)
        if method.flags & f.TAKES_SELF and not self._extension_block:
            # An extension is in sight wherever its namespace is.
            self.add_hidden(name, self.ref(index), self.enclosing(f.NAMESPACE))

    also_on_method_declaration: ClassVar = (
        "constructor_declaration destructor_declaration operator_declaration "
        "conversion_operator_declaration local_function_statement"
    )
