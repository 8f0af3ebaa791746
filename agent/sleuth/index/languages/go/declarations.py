"""Go's packages, imports, types, functions and variables."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_go
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.go.bodies import Bodies
from sleuth.index.languages.go.names import EMBEDS, INTERFACES, OWN_NAME, package_of, usual_name
from sleuth.index.languages.outline import Outline
from sleuth.index.languages.walker import line_of, parts

_COMMENTS = ("//", "/*")
_DIRECTIVE = re.compile(r"^(?:go:|nolint\b|lint:|export ).*\n?", re.MULTILINE)
_KINDS: dict[str, ScopeKind] = {"struct_type": "class", "interface_type": "interface"}


class GoWalker(Bodies):
    top_level = re.compile(rb"^(?://.*\n){0,200}(?:func|type|var|const) ", re.MULTILINE)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._extensions: dict[str, int] = {}
        self._typed: Node | None = None
        """The type that a constant with no value takes from the one above it."""
        self.definitions[0].package = package_of(path.rpartition("/")[0])

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_go.language

    def on_package_clause(self, node: Node) -> None:
        name = "".join(map(self.text, parts(node)))
        package = self.definitions[0].package = package_of(self.path.rpartition("/")[0], name)
        holder = self.define(f.NAMESPACE, OWN_NAME, 1)
        self.add_member(holder, name, self.add(f.Package(package)))
        self.add_member(0, OWN_NAME, self.ref(holder))
        outline = self._describe(self.outlines[0], node)
        outline.start_line, outline.module = 1, name

    def on_import_spec(self, node: Node) -> None:
        path, line = self.field_text(node, "path").strip('"`'), line_of(node)
        module = self.import_module(path, line)
        alias = self.field_text(node, "name")
        name = alias or usual_name(path)
        if name == ".":
            self.definitions[0].stars += (module,)
        elif alias or f"{name}.".encode() in self.source:
            self.imported[name] = path, line
        else:
            # Every import is used, so this package goes by another name.
            self.definitions[0].stars += (self.attribute(module, OWN_NAME),)

    def _describe(self, outline: Outline, node: Node) -> Outline:
        self.add_doc_comment(outline, node, _COMMENTS)
        found = _DIRECTIVE.findall(outline.docstring)
        outline.decorators = tuple(d.strip() for d in found if d.startswith("go:"))
        outline.docstring = _DIRECTIVE.sub("", outline.docstring).strip()
        return outline

    def _spec_outline(self, kind: ScopeKind, spec: Node, body: Node | None = None) -> Outline:
        """A declaration with no parentheses belongs to its one spec, keyword and comment too."""
        before = spec.prev_sibling
        alone = before and before.type in ("type", "var", "const")
        node = (spec.parent if alone else None) or spec
        return self._describe(self.outline(kind, node, body), node)

    # Functions

    def on_function_declaration(self, node: Node) -> None:
        self._function(node, "function", 0)

    def on_method_declaration(self, node: Node) -> None:
        receiver = next(iter(parts(node.child_by_field_name("receiver"))), node)
        name, _, variables = self.field_text(receiver, "type").strip("(*) \t").partition("[")
        if (owner := self._extensions.get(name)) is None:
            owner = self._extensions[name] = self.define(f.EXTENSION, name, line_of(node), parent=0)
            self.definitions[owner].declared = self.instance(self.add(f.Free(0, name)))
        names = {
            variable: self.add(f.TypeVariable(owner, position))
            for position, variable in enumerate(re.findall(r"\w+", variables))
        }
        this = self.instance(self.add(f.Free(0, name)), tuple(names.values()))
        names[self.field_text(receiver, "name")] = this
        index = self._function(node, "method", owner, names)
        self.add_shape(index, node)

    def _function(
        self, node: Node, kind: ScopeKind, owner: int, names: dict[str, int] | None = None
    ) -> int:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        outline = self._describe(self.outline(kind, node, body), node)
        index = self.define(f.FUNCTION, name, line_of(node), outline, 0 if body else f.STUB, owner)
        self.add_member(owner, name, self.ref(index))

        def read() -> None:
            self.type_parameters(node)
            self.locals.update(names or {})
            self.signature(node)
            self.visit(body)

        self.later(index, read)
        return index

    # Variables

    def on_var_spec(self, node: Node) -> None:
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        if self.current:
            declared = self.field(node, "type")
            values = self.values(node.child_by_field_name("value"), len(names))
            for name, value in zip(names, values, strict=True):
                is_open = self._is_function(declared) and value > f.NOTHING
                self.locals[self.text(name)] = value if is_open or not declared else declared
            return
        variables = [self._variable(n, self._spec_outline("variable", node)) for n in names]
        with self.inside(variables[0] if variables else 0):
            declared = self.field(node, "type") or self._repeated_type()
            values = self.values(node.child_by_field_name("value"), len(names))
        for index, value in zip(variables, values, strict=True):
            self.definitions[index].declared = declared
            self.add_result(value if node.child_by_field_name("value") else f.NOTHING, index)

    also_on_var_spec: ClassVar = "const_spec"

    def on_const_declaration(self, node: Node) -> None:
        self._typed = None
        for spec in parts(node):
            if spec.child_by_field_name("value"):
                self._typed = spec.child_by_field_name("type")
            self.visit(spec)
        self._typed = None

    def _repeated_type(self) -> int:
        return self.as_type(self.type_name(self._typed)) if self._typed else f.UNKNOWN

    def _variable(self, name: Node, outline: Outline | None) -> int:
        written = self.text(name)
        index = self.define(f.VARIABLE, written, line_of(name), outline if written != "_" else None)
        self.bind_definition(index)
        return index

    # Types

    def on_type_spec(self, node: Node) -> None:
        name, written = self.field_text(node, "name"), node.child_by_field_name("type") or node
        kind = _KINDS.get(written.type, "type")
        brace = written.child(1) if kind != "type" else None
        role = f.ALIAS if node.type == "type_alias" and kind == "type" else f.CLASS
        index = self.define(role, name, line_of(node), self._spec_outline(kind, node, brace))
        if self.current:
            self.locals[name] = self.ref(index)
        else:
            self.bind_definition(index)
        around = self.locals
        with self.inside(index) as definition:
            self.locals = around.copy()
            self.type_parameters(node)
            if kind != "type":
                self._members(written)
            elif role == f.ALIAS:
                definition.declared = self.visit(written)
            elif written is not node:
                self._underlying(self.visit(written))

    also_on_type_spec: ClassVar = "type_alias"

    def _underlying(self, value: int) -> None:
        """A named function, slice or map can still be called, indexed and ranged over."""
        if self._is_function(value):
            self.add_member(self.current, f.CALL, value)
        elif value > f.NOTHING:
            for name, item in ((f.INDEX, self.index(value)), (f.NEXT, self.iterate(value))):
                gives = self.define(f.FUNCTION, name, 1)
                self.definitions[gives].declared = item
                self.add_member(self.current, name, self.ref(gives))

    def on_struct_type(self, node: Node) -> int:
        index = self.define(f.CLASS, "", line_of(node))
        around = self.locals
        with self.inside(index):
            self.locals = around.copy()
            self._members(node)
        return self.instance(self.ref(index))

    def on_interface_type(self, node: Node) -> int:
        return self.on_struct_type(node) if parts(node) else f.EXTERNAL

    def _members(self, node: Node) -> None:
        members = parts(node)
        if node.type == "interface_type":
            self.definitions[self.current].package = INTERFACES
        elif members:
            members = parts(members[0])
        for member in members:
            if member.type == "method_elem":
                self._required_method(member)
            elif names := member.children_by_field_name("name"):
                self._fields(member, names)
            elif len(parts(member)) == 1 or member.type == "field_declaration":
                self._embedded(member)
            else:
                self.visit(member)

    def _member_outline(self, kind: ScopeKind, node: Node) -> Outline | None:
        """The members of an unnamed type have no scope."""
        is_named = self.current in self.outlines
        return self._describe(self.outline(kind, node), node) if is_named else None

    def _required_method(self, node: Node) -> None:
        name, outline = self.field_text(node, "name"), self._member_outline("method", node)
        index = self.define(f.FUNCTION, name, line_of(node), outline, f.STUB)
        self.add_member(self.current, name, self.ref(index))
        # With type parameters, the types as written say nothing of what fits.
        if not _is_generic(node):
            self.add_shape(index, node)
        self.enclosed(index, node)

    def _fields(self, node: Node, names: list[Node]) -> None:
        around = self.locals.copy()
        fields = [self._variable(n, self._member_outline("variable", node)) for n in names]
        with self.inside(fields[0]):
            self.locals = around
            declared = self.field(node, "type")
        self.locals = around
        for index in fields:
            self.definitions[index].declared = declared

    def _embedded(self, node: Node) -> None:
        """An embedded type is a base, and in a struct also a field with the type's name."""
        written = node.child_by_field_name("type") or node
        base, name = self.visit(written), self.text(written).partition("[")[0]
        if base:
            self.definitions[self.current].bases += (base,)
        if outline := self.outlines.get(self.current):
            outline.base_names += (name,)
        mark = "" if node.type == "field_declaration" else EMBEDS
        self.add_member(self.current, mark + name.rpartition(".")[2], base)


def _is_generic(method: Node) -> bool:
    spec = method.parent and method.parent.parent
    return bool(spec and spec.child_by_field_name("type_parameters"))
