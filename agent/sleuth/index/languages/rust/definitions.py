"""Rust's named items. Their names are gathered first, and what they mean is read afterwards."""

import re
from functools import partial
from typing import ClassVar

from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import dotted_module
from sleuth.index.languages.rust.attributes import Attributes
from sleuth.index.languages.rust.names import FALLBACK, TRAITS
from sleuth.index.languages.rust.routes import AxumRouters
from sleuth.index.languages.rust.standard import ELEMENT, ITEM
from sleuth.index.languages.rust.templates import named_functions
from sleuth.index.languages.walker import line_of, parts

_PATH = re.compile(r'(?:^|, ?)path ?= ?"([^"]+)"')
_MODULE_FILE = re.compile(r"\.(?:mod|lib)$")
_ATTRIBUTE_MACRO = re.compile(r"\w+(?:::\w+)*")
_BUILT_IN = {"test", "cfg", "derive", "doc", "allow", "inline", "path"}
_DERIVED = {"Clone": "clone", "Default": "default"}
_ASSOCIATED = {
    ("Deref", "Target"): FALLBACK,
    ("Future", "Output"): ITEM,
    ("IntoFuture", "Output"): ITEM,
    ("Iterator", "Item"): ITEM,
    ("IntoIterator", "Item"): ITEM,
    ("Index", "Output"): ELEMENT,
}
"""The associated types that say what the language's own syntax takes out of a value."""


class Definitions(Attributes):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.traits: dict[int, str] = {}
        """The name of the trait that each `impl` implements."""
        self._rules: dict[str, tuple[int, Node]] = {}
        self._may_route = "axum" in text
        self.definitions[0].stars = (self.add(f.Package(self.macro_package())),)
        self.outlines[0].module = _MODULE_FILE.sub("", dotted_module(path))

    def _item(
        self, role: int, kind: ScopeKind, node: Node, body: Node | None, mark: str = ""
    ) -> int:
        name = self.name_of(node.child_by_field_name("name")) or "_"
        index = self.define(role, name, line_of(node), self.described(kind, node, body))
        self.add_member(self.current, mark + name, self.ref(index))
        if not mark and self.definitions[self.current].role not in (f.CLASS, f.EXTENSION):
            self.origins[self.current, name] = ""
            self.locals.pop(name, None)
        for text in self.outlines[index].decorators:
            if (applied := _ATTRIBUTE_MACRO.match(text)) and applied[0] not in _BUILT_IN:
                self.later(index, partial(self._apply, applied[0], line_of(node)))
        return index

    def _apply(self, path: str, line: int) -> None:
        """An attribute such as `#[tokio::main]` is a macro that runs on the item."""
        if "::" in path or self.origin(path):
            self.use(f.READS, self.resolve(path.split("::")), line)

    # Modules, functions and values

    def on_mod_item(self, node: Node) -> None:
        name, body = (
            self.name_of(node.child_by_field_name("name")),
            node.child_by_field_name("body"),
        )
        outline = self.described("type", node, body)
        if body is None:
            paths = [path for text in outline.decorators for path in _PATH.findall(text)]
            self.file_module(name, paths, line_of(node))
            return
        index = self.define(f.NAMESPACE, name, line_of(node), outline)
        self.inline_module(index)
        with self.inside(index):
            self.visit_all(body.named_children)

    def on_macro_definition(self, node: Node) -> None:
        brace = next((child for child in node.children if child.type in "{(["), None)
        index = self._item(f.FUNCTION, "function", node, brace, ".")
        self.publish(self.macro_package(), f".{self.definitions[index].name}", self.ref(index))
        self.later(index, lambda: self.macro_body(node))
        self._rules[self.definitions[index].name] = index, node

    def generate(self, name: str, tokens: Node, invocation: Node) -> bool:
        if name not in self._rules:
            return False
        macro, rules = self._rules[name]
        made = False
        for function_name, first, body in named_functions(rules, tokens, self.text):
            root = self.reparse(first, body)
            template = root and root.named_child(0)
            if template and template.type == "function_item":
                self._generated(function_name, template, invocation, macro)
                made = True
        return made

    def _generated(self, name: str, template: Node, invocation: Node, macro: int) -> None:
        is_method = self.definitions[self.current].role in (f.CLASS, f.EXTENSION)
        outline = self.described("method" if is_method else "function", invocation)
        index = self.define(f.FUNCTION, name, line_of(invocation), outline, f.VARIADIC)
        self.add_member(self.current, name, self.ref(index))
        if not is_method:
            self.origins[self.current, name] = ""

        def read() -> None:
            self.call(self.ref(macro), (), line_of(invocation))
            # Its code stands in the macro, so the macro is what uses the names in it.
            self.user = macro
            self._function(template, template.child_by_field_name("body"))

        self.later(index, read)

    def on_function_item(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        is_method = self.definitions[self.current].role in (f.CLASS, f.EXTENSION)
        index = self._item(f.FUNCTION, "method" if is_method else "function", node, body)
        # Rust has no overloads, so every call fits.
        self.definitions[index].flags |= f.VARIADIC | (0 if body else f.STUB)
        self.later(index, lambda: self._function(node, body))

    also_on_function_item: ClassVar = "function_signature_item"

    def _function(self, node: Node, body: Node | None) -> None:
        self.generics(node)
        for parameter in parts(node.child_by_field_name("parameters")):
            if parameter.type == "self_parameter":
                self.locals["self"] = self.self_type()
            elif self.field_text(parameter, "pattern") == "self":
                self.locals["self"] = self.field(parameter, "type")
            elif parameter.type == "parameter":
                self.parameter(parameter)
        result = self.field(node, "return_type")
        modifiers = [self.text(p) for p in parts(node) if p.type == "function_modifiers"]
        is_async = "async" in "".join(modifiers)
        self.definitions[self.current].declared = (
            self.wrap("holder", result) if is_async else result
        )
        if self._may_route and not self.in_test():
            self.routers = AxumRouters(self)
        self.visit(body)
        if self.routers:
            self.routers.finish(self.current)
            self.routers = None

    def on_const_item(self, node: Node) -> None:
        index = self._item(f.VARIABLE, "variable", node, None)
        is_key = self.around_macro == "thread_local"

        def read() -> None:
            declared = self.field(node, "type")
            self.definitions[index].declared = self.wrap("holder", declared) if is_key else declared
            self.field(node, "value")

        self.later(index, read)

    also_on_const_item: ClassVar = "static_item"

    # Types

    def on_type_item(self, node: Node) -> None:
        owner, index = self.current, self._item(f.ALIAS, "type", node, None)
        syntax = _ASSOCIATED.get((self.traits.get(owner, ""), self.definitions[index].name))

        def read() -> None:
            self.generics(node)
            declared = self.field(node, "type") or self.field(node, "bounds")
            self.definitions[index].declared = declared
            if syntax:
                self.add_field(owner, [syntax], declared)

        self.later(index, read)

    also_on_type_item: ClassVar = "associated_type"

    def _class(self, kind: ScopeKind, node: Node) -> tuple[int, Node | None]:
        body = node.child_by_field_name("body")
        is_tuple = body is not None and body.type == "ordered_field_declaration_list"
        index = self._item(f.CLASS, kind, node, None if is_tuple else body)
        # Any trait in scope may give it more methods, so one that it lacks may still be ours.
        self.add_member(index, FALLBACK, f.UNKNOWN)
        return index, body

    def on_struct_item(self, node: Node) -> None:
        index, body = self._class("enum" if node.type == "enum_item" else "class", node)
        written = " ".join(self.outlines[index].decorators)
        made = [
            name
            for trait, name in _DERIVED.items()
            if re.search(rf"derive\([^)]*\b{trait}\b", written)
        ]
        if self.around_macro == "pin_project" or "pin_project" in written:
            # A projection has the fields of the type itself.
            made += ["project", "project_ref"]

        def read() -> None:
            variables = tuple(self.type_variable(name) or f.UNKNOWN for name in self.generics(node))
            this = self.self_types[index] = self.instance(self.ref(index), variables)
            if made:
                self.add_method(index, " ".join(made), this)
            self._fields(body, index, ".")

        self.later(index, read)

    also_on_struct_item: ClassVar = "enum_item union_item"

    def _fields(self, body: Node | None, owner: int, prefix: str) -> None:
        if body and body.type == "ordered_field_declaration_list":
            for position, written in enumerate(body.children_by_field_name("type")):
                self.add_field(owner, [f"{prefix}{position}"], self.visit(written))
            return
        for node in body.named_children if body else ():
            if node.type not in ("field_declaration", "enum_variant"):
                self.visit(node)
                continue
            name = self.name_of(node.child_by_field_name("name"))
            outline = self.described("variable", node)
            # The flag leaves the plain id to a method of the same name.
            index = self.define(f.VARIABLE, name, line_of(node), outline, f.TYPE_ONLY)
            is_variant = node.type == "enum_variant"
            self.add_member(owner, name if is_variant else prefix + name, self.ref(index))
            with self.inside(index) as variable:
                variable.declared = self.self_type() if is_variant else self.field(node, "type")
                if "pin" in outline.decorators:
                    variable.declared = self.wrap("pinned", variable.declared)
                self.field(node, "value")
                self._fields(node.child_by_field_name("body"), owner, f"{name}.")

    def on_trait_item(self, node: Node) -> None:
        index, body = self._class("interface", node)
        written = [b for b in parts(node.child_by_field_name("bounds")) if b.type != "lifetime"]
        self.outlines[index].base_names = tuple(self.text(b).partition("<")[0] for b in written)
        self.self_types[index] = self.add(f.This(index))
        self.definitions[index].package = TRAITS

        def read() -> None:
            self.generics(node)
            self.definitions[index].bases = tuple(map(self.visit, written))

        self.later(index, read)
        with self.inside(index):
            self.visit(body)
