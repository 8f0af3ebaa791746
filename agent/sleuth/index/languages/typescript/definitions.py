"""Functions, classes, object literals and TypeScript's declarations of types."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.typescript.expressions import Expressions
from sleuth.index.languages.walker import line_of, parts

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_WRAPPERS = ("export_statement", "ambient_declaration", "expression_statement")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_MODIFIERS = ("accessibility_modifier", "readonly")


class Definitions(Expressions):
    def documented(self, kind: ScopeKind, node: Node, body: Node | None = None) -> Outline:
        """The outline of a definition, widened to its `export`, decorators and JSDoc."""
        top = node
        while (parent := top.parent) and (
            parent.type in _WRAPPERS
            or (parent.type in _DECLARATIONS and parent.named_child_count == 1)
        ):
            top = parent
        outline = self.outline(kind, top, body)
        decorators = top.children_by_field_name("decorator")
        decorators += node.children_by_field_name("decorator") if top != node else []
        if decorators:
            end = body.start_byte if body else top.end_byte
            header = self.source[decorators[-1].end_byte : end].decode(errors="replace")
            outline.signature = one_line(header).rstrip(" ;")
        while node.type == "method_definition" and (above := top.prev_named_sibling):
            if above.type != "decorator":
                break
            top = above
            decorators.insert(0, above)
        outline.start_line = line_of(top)
        outline.decorators = tuple(one_line(self.text(d)[1:]) for d in decorators)
        outline.signature = outline.signature.removesuffix(" =>")
        self.add_doc_comment(outline, top, ("/**",))
        return outline

    def property_name(self, node: Node | None) -> str:
        return one_line(self.string(node) or self.text(node))

    def decorate(self, index: int, decorators: list[Node]) -> None:
        for decorator in decorators:
            value = self.on_parenthesized_expression(decorator)
            self.definitions[index].decorators += (value,)
            self.call(value, [self.ref(index)], line_of(decorator))
            made = self.expressions[value]
            with self.inside(index):
                self.use(
                    f.READS, made.callee if isinstance(made, f.Call) else value, line_of(decorator)
                )

    # Functions

    def function(
        self,
        node: Node,
        name: str = "",
        outline: Outline | None = None,
        receiver: int = f.UNKNOWN,
        flags: int = 0,
        parent: int | None = None,
    ) -> int:
        index = self.define(f.FUNCTION, name, line_of(node), outline, flags, parent)
        return self._read_later(index, node, receiver)

    def _read_later(self, index: int, node: Node, receiver: int) -> int:
        if node.type != "arrow_function":
            self.receivers[index] = receiver
        # A signature is read late too, so that it sees the types that are declared below it.
        self.later(index, lambda: self._read_function(node))
        return index

    def _read_function(self, node: Node) -> None:
        definition = self.definitions[self.current]
        self.type_parameters(node)
        if node.type in FUNCTIONS and (own_name := self.field_text(node, "name")):
            self.bind(own_name, self.ref(self.current))
        if single := node.child_by_field_name("parameter"):
            self.add_parameter(self.text(single))
        for parameter in parts(node.child_by_field_name("parameters")):
            self._parameter(parameter)
        result = node.child_by_field_name("return_type") or node.child_by_field_name("type")
        definition.declared = self.annotation(result)
        body = node.child_by_field_name("body")
        if body is not None and body.type == "statement_block":
            self.visit_all(body.named_children)
        elif body is not None:
            self.give_back(self.visit(body))

    def _parameter(self, node: Node) -> None:
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        declared = self.annotation(node.child_by_field_name("type"))
        given = node.child_by_field_name("value") or node.child_by_field_name("right")
        default = (
            self.visit(given) if given else f.NOTHING if node.type == "optional_parameter" else None
        )
        self.visit_all(node.children_by_field_name("decorator"))
        if pattern.type == "this":
            self.receivers[self.current] = declared
        elif pattern.type == "rest_pattern":
            self.definitions[self.current].flags |= f.VARIADIC
            self.bind(self.text(pattern).lstrip(". "), declared or f.EXTERNAL)
        elif pattern.type == "identifier":
            value = self.add_parameter(self.text(pattern), declared, default)
            if any(child.type in _MODIFIERS for child in node.children):
                owner = self.definitions[self.current].parent
                self.field_of(owner, self.text(pattern), self.outline("variable", node), value)
        else:
            for name, value in self.destructure(pattern, self.add_parameter("", declared, default)):
                self.bind(name, value)

    def field_of(self, owner: int, name: str, outline: Outline | None, value: int) -> int:
        """The variable of this name in `owner`, new if need be, which now may hold `value`."""
        variable = self.variable(owner, name)
        if variable is None:
            line = outline.start_line if outline else 0
            variable = self.define(f.VARIABLE, name, line, outline, parent=owner)
            self.bind_definition(variable)
        self.add_result(value, variable)
        return variable

    def on_arrow_function(self, node: Node) -> int:
        if name := self.field_text(node, "name"):
            outline = self.outline("function", node, node.child_by_field_name("body"))
            return self.ref(self.function(node, name, outline))
        return self.ref(self._read_later(self.define_closure(node), node, f.UNKNOWN))

    also_on_arrow_function: ClassVar = "function_expression generator_function"

    def on_function_type(self, node: Node) -> int:
        return self.ref(self.function(node, flags=f.SIGNATURE))

    also_on_function_type: ClassVar = "constructor_type"

    def on_function_declaration(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        outline = self.documented("function", node, body)
        flags = 0 if body else f.STUB | f.SIGNATURE
        index = self.function(node, self.field_text(node, "name"), outline, flags=flags)
        self.bind_definition(index)
        if body and self.definitions[index].name[:1].isupper() and b"this." in self._bytes(body):
            self.receivers[index] = self.add(f.This(self.prototype_of(index)))

    also_on_function_declaration: ClassVar = "generator_function_declaration function_signature"

    def _bytes(self, node: Node) -> bytes:
        return self.source[node.start_byte : node.end_byte]

    def prototype_of(self, function: int) -> int:
        """The class that stands for the `prototype` of a constructor function."""
        if known := self.bound(function, ".prototype"):
            return known[0]
        prototype = self.define(
            f.CLASS, "prototype", self.definitions[function].line, parent=function
        )
        self.add_property(function, "prototype", self.ref(prototype))
        return prototype

    def add_property(self, owner: int, name: str, value: int) -> None:
        # The dot keeps a function's properties apart from its locals.
        name = "." + name if self.definitions[owner].role == f.FUNCTION else name
        self.add_member(owner, name, value)
        self.keep(owner, name)

    def named_value(
        self,
        node: Node,
        name: str,
        statement: Node,
        owner: int | None = None,
        receiver: int = f.UNKNOWN,
    ) -> int | None:
        """If `node` is a function or a class, defines it under the name that it is given."""
        while node.type in ("parenthesized_expression", "satisfies_expression") and parts(node):
            node = parts(node)[0]
        if node.type == "class":
            return self.nested(lambda _, cls: self._class(cls, name, statement), node) or None
        if node.type not in FUNCTIONS:
            return None
        kind: ScopeKind = "method" if receiver else "function"
        outline = self.documented(kind, statement, node.child_by_field_name("body"))
        return self.function(node, name, outline, receiver, parent=owner)

    # Classes

    def on_class_declaration(self, node: Node) -> None:
        self.bind_definition(self._class(node, self.field_text(node, "name"), node))

    also_on_class_declaration: ClassVar = "abstract_class_declaration"

    def on_class(self, node: Node) -> int:
        return self.ref(self._class(node, self.field_text(node, "name"), node))

    def _class(self, node: Node, name: str, statement: Node) -> int:
        body = node.child_by_field_name("body")
        outline = self.documented("class", statement, body)
        index = self.define(f.CLASS, name, line_of(node), outline)
        self.receivers[index] = self.add(f.This(index))
        exported = node.parent.children_by_field_name("decorator") if node.parent else []
        self.decorate(index, exported + node.children_by_field_name("decorator"))
        with self.inside(index):
            self.type_parameters(node)
            for heritage in (c for c in node.named_children if c.type == "class_heritage"):
                for clause in parts(heritage):
                    self._inherit(clause, outline)
            self._members(body)
        return index

    def _inherit(self, clause: Node, outline: Outline) -> None:
        if clause.type in ("implements_clause", "extends_type_clause"):
            bases = [(base, self.annotation(base)) for base in parts(clause)]
        else:
            base = clause.child_by_field_name("value") or clause
            bases = [(base, self.instance(self.visit(base), self.type_arguments(clause)))]
        outline.base_names += tuple(one_line(self.text(base)) for base, _ in bases)
        self.definitions[self.current].bases += tuple(value for _, value in bases)

    def _members(self, body: Node | None, scoped: bool = True) -> None:
        decorators: list[Node] = []
        for member in parts(body):
            index = None
            match member.type:
                case "decorator":
                    decorators.append(member)
                    continue
                case "method_definition" | "method_signature" | "abstract_method_signature":
                    index = self._method(
                        member, scoped, body is not None and body.type == "class_body"
                    )
                case "public_field_definition" | "field_definition" | "property_signature":
                    index = self._field(member, scoped)
                case "call_signature" | "construct_signature":
                    self.add_member(self.current, f.CALL, self.on_function_type(member))
                case "index_signature":
                    self.add_member(self.current, f.INDEX, self.on_function_type(member))
                case _:
                    self.visit(member)
            if index is not None:
                self.decorate(index, decorators + member.children_by_field_name("decorator"))
            decorators = []

    def _receiver(self, member: Node) -> int:
        if self.definitions[self.current].role != f.CLASS:
            return self.ref(self.current)
        is_static = any(child.type == "static" for child in member.children)
        return self.add(f.This(self.current, "class" if is_static else "instance"))

    def _method(self, node: Node, scoped: bool = True, in_class: bool = False) -> int:
        name, body = (
            self.property_name(node.child_by_field_name("name")),
            node.child_by_field_name("body"),
        )
        words = {child.type for child in node.children}
        flags = f.PROPERTY if "get" in words else 0
        flags |= f.CONSTRUCTOR if name == "constructor" and in_class else 0
        flags |= 0 if body else f.SIGNATURE
        flags |= f.STUB if in_class and node.type == "method_signature" else 0
        outline = self.documented("method", node, body) if scoped else None
        index = self.function(node, name, outline, self._receiver(node), flags)
        if "set" not in words:
            self.bind_definition(index)
        return index

    def _field(self, node: Node, scoped: bool) -> int:
        name = self.property_name(
            node.child_by_field_name("name") or node.child_by_field_name("property")
        )
        given, owner = node.child_by_field_name("value"), self.current
        if given and (index := self.named_value(given, name, node, receiver=self._receiver(node))):
            self.receivers[index] = self._receiver(node)
            self.bind_definition(index)
            return index
        index = self.field_of(
            owner, name, self.documented("variable", node) if scoped else None, f.NOTHING
        )
        self.definitions[index].declared = self.annotation(node.child_by_field_name("type"))
        self.add_result(self.labelled(self.visit(given), name) if given else f.NOTHING, index)
        return index

    def on_object(self, node: Node) -> int:
        index = self.define(f.NAMESPACE, "", line_of(node), flags=f.LITERAL)
        self.fill_object(index, node)
        return self.ref(index)

    def fill_object(self, index: int, node: Node) -> None:
        for member in parts(node):
            given = member.child_by_field_name("value")
            name = self.property_name(member.child_by_field_name("key") or member)
            if member.type == "method_definition":
                with self.inside(index):
                    self._method(member)
            elif member.type == "spread_element":
                spread = self.on_parenthesized_expression(member)
                self.definitions[index].stars = (spread, *self.definitions[index].stars)
            elif given and given.type in FUNCTIONS:
                owner = self.definitions[index]
                receiver = self.add(f.This(index)) if owner.role == f.CLASS else self.ref(index)
                if function := self.named_value(given, name, member, index, receiver):
                    self.bind_definition(function)
            else:
                self.field(member, "key")
                self.add_member(index, name, self.visit(given or member))

    # Types

    def on_interface_declaration(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        outline = self.documented("interface", node, body)
        index = self.define(
            f.CLASS, self.field_text(node, "name"), line_of(node), outline, f.TYPE_ONLY
        )
        self.bind_definition(index)

        def read() -> None:
            self.type_parameters(node)
            for clause in (c for c in node.named_children if c.type == "extends_type_clause"):
                self._inherit(clause, outline)
            self._members(body)

        self.later(index, read)

    def on_object_type(self, node: Node) -> int:
        scoped = self.definitions[self.current].role == f.ALIAS
        index = self.define(f.CLASS, "", line_of(node), flags=f.TYPE_ONLY)
        with self.inside(index):
            self._members(node, scoped)
        return self.instance(self.ref(index))

    def on_type_alias_declaration(self, node: Node) -> None:
        outline = self.documented("type", node)
        index = self.define(
            f.ALIAS, self.field_text(node, "name"), line_of(node), outline, f.TYPE_ONLY
        )
        self.bind_definition(index)

        def read() -> None:
            self.type_parameters(node)
            self.definitions[index].declared = self.annotation(node.child_by_field_name("value"))

        self.later(index, read)

    def on_enum_declaration(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        outline = self.documented("enum", node, body)
        index = self.define(f.CLASS, self.field_text(node, "name"), line_of(node), outline)
        self.bind_definition(index)
        for member in parts(body):
            name = self.property_name(member.child_by_field_name("name") or member)
            self.field_of(index, name, self.documented("variable", member), f.EXTERNAL)
            self.field(member, "value")

    def on_internal_module(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        name = self.property_name(node.child_by_field_name("name"))
        index = self.define(f.NAMESPACE, name, line_of(node), self.documented("type", node, body))
        self.bind_definition(index)
        with self.inside(index):
            self.visit_all(parts(body))

    also_on_internal_module: ClassVar = "module"
