"""The types, expressions and statements of C#."""

from itertools import pairwise
from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.nominal.names import ANONYMOUS, ARRAY, POSITIONAL, RECEIVER
from sleuth.index.languages.nominal.walker import Arguments, NominalWalker, last
from sleuth.index.languages.walker import child, children, line_of, parts

_NAMES = ("identifier", "generic_name", "qualified_name", "alias_qualified_name")
_MEMBERS = ("member_access_expression", "member_binding_expression")
_REAL_TYPES = {"f": "float", "m": "decimal"}


class CSharpExpressions(NominalWalker):
    literals = frozenset({"goto_statement"})
    literal_types: ClassVar = {
        "string_literal": "String",
        "verbatim_string_literal": "String",
        "raw_string_literal": "String",
        "character_literal": "char",
        "boolean_literal": "boolean",
    }
    tested = f.UNKNOWN
    """What stands before the `?.` being read."""

    # Types

    def type_of(self, node: Node | None) -> int:
        return self.nested(CSharpExpressions._type, node) if node else f.UNKNOWN

    def declared_in(self, node: Node) -> int:
        return self.type_of(node.child_by_field_name("type"))

    def _type(self, node: Node) -> int:
        if node.type == "predefined_type":
            return self.builtin(self.text(node))
        if node.type == "array_type":
            self.field(node, "rank")
            return self.builtin(ARRAY, self.declared_in(node))
        if node.type == "tuple_type":
            return self.builtin("ValueTuple", *map(self.declared_in, parts(node)))
        if node.type not in _NAMES:
            return self.declared_in(node)
        of = None
        if qualifier := node.child_by_field_name("qualifier"):
            outer = self.expressions[self.type_of(qualifier)]
            of = outer.of if isinstance(outer, f.Instance) else f.UNKNOWN
        elif node.type == "alias_qualified_name":
            of = self.add(f.Package(""))
        name, generics = self._split(node.child_by_field_name("name") or node)
        return f.UNKNOWN if self.text(name) == "dynamic" else self.named_type(name, of, generics)

    def _split(self, name: Node) -> tuple[Node, tuple[int, ...]]:
        """A name and its type arguments."""
        if name.type != "generic_name":
            return name, ()
        written = child(name, "type_argument_list")
        unbound = (f.UNKNOWN,) * (len(children(written, ",")) + 1)
        return name.children[0], tuple(map(self.type_of, parts(written))) or unbound

    # Literals and names

    def on_integer_literal(self, node: Node) -> int:
        return self.builtin("long" if self.text(node).endswith(("l", "L")) else "int")

    def on_real_literal(self, node: Node) -> int:
        return self.builtin(_REAL_TYPES.get(self.text(node)[-1:].lower(), "double"))

    def on_null_literal(self, node: Node) -> int:
        return f.NOTHING

    def on_interpolated_string_expression(self, node: Node) -> int:
        self.visit_all(children(node, "interpolation"))
        return self.builtin("String")

    def on_anonymous_object_creation_expression(self, node: Node) -> int:
        self.visit_all([a for a, b in pairwise(node.children) if b.type != "="])
        return self.builtin(ANONYMOUS)

    def on_identifier(self, node: Node) -> int:
        name, generics = self._split(node)
        return self.value_named(name, None, generics)

    also_on_identifier: ClassVar = "generic_name"
    also_type_of: ClassVar = "predefined_type"

    def on_qualified_name(self, node: Node) -> int:
        named = self.expressions[self.type_of(node)]
        return named.of if isinstance(named, f.Instance) else f.UNKNOWN

    also_on_qualified_name: ClassVar = "alias_qualified_name"

    def on_this(self, node: Node) -> int:
        return self.this()

    def on_base(self, node: Node) -> int:
        return self.base()

    def _receiver(self, node: Node) -> int:
        return self.field(node, "expression") if node.type == _MEMBERS[0] else self.tested

    def on_member_access_expression(self, node: Node) -> int:
        of = self._receiver(node)
        name, generics = self._split(node.child_by_field_name("name") or node)
        return self.value_named(name, of, generics)

    also_on_member_access_expression: ClassVar = "member_binding_expression"

    def on_conditional_access_expression(self, node: Node) -> int:
        self.tested = self.field(node, "condition")
        return self.visit(last(node))

    # Calls

    def arguments(self, node: Node) -> Arguments:
        written = []
        for argument in parts(child(node, "argument_list")):
            value = self.visit(argument.children[-1] if argument.children else None)
            written.append((self.field_text(argument, "name") or POSITIONAL, value))
        return Arguments.of(written)

    def on_invocation_expression(self, node: Node) -> int:
        callee, of = node.child_by_field_name("function") or node, None
        if callee.type in _MEMBERS:
            callee, of = callee.child_by_field_name("name") or callee, self._receiver(callee)
        elif callee.type not in _NAMES[:2] or self.text(callee) in self.locals:
            return self.call(self.visit(callee), self.arguments(node).values, line_of(node))
        name, generics = self._split(callee)
        arguments = self.arguments(node)
        if of is None and self.text(name) == "nameof":
            return self.builtin("String")
        return self.invoke(self.text(name), of, arguments, line_of(name), generics)

    def on_object_creation_expression(self, node: Node) -> int:
        return self._create(node, self.declared_in(node))

    def on_implicit_object_creation_expression(self, node: Node) -> int:
        return self._create(node, f.UNKNOWN)

    def _create(self, node: Node, made: int) -> int:
        value = self.construct(made, self.arguments(node), line_of(node))
        for entry in parts(child(node, "initializer_expression")):
            name = entry.child_by_field_name("left")
            if entry.type == "assignment_expression" and name and name.type == "identifier":
                self.value_named(name, value)
                self.field(entry, "right")
            else:
                self.visit(entry)
        return value

    def value_of_type(self, node: Node | None, declared: int) -> int:
        """Visits a value whose type is known, which is what a bare `new()` makes."""
        if node and node.type == "implicit_object_creation_expression":
            return self._create(node, declared)
        value = self.visit(node)
        self.expect(value, declared)
        return value

    def on_constructor_initializer(self, node: Node) -> None:
        self.delegate(child(node, "base") is not None, self.arguments(node), line_of(node))

    def on_lambda_expression(self, node: Node) -> int:
        index = self.define_closure(node)
        with self.enter(index):
            self.parameters(node.child_by_field_name("parameters"))
            self.add_result(self.visit(last(node)))
        return self.ref(index)

    also_on_lambda_expression: ClassVar = "anonymous_method_expression"

    def parameters(self, node: Node | None) -> None:
        if node is None:
            return
        if node.type == "implicit_parameter":
            self.parameter(self.text(node), f.UNKNOWN)
        for p in children(node, "parameter"):
            name, declared = self.field_text(p, "name"), self.declared_in(p)
            if any(self.text(modifier) == "this" for modifier in children(p, "modifier")):
                self.add_hidden(RECEIVER, declared)
                self.definitions[self.current].flags |= f.TAKES_SELF
                self.locals[name] = declared
            else:
                self.parameter(name, declared, self.default(last(p) if child(p, "=") else None))
        # The grammar gives `params` no node of its own.
        if name := self.field_text(node, "name"):
            self.variadic(name, self.iterate(self.declared_in(node)))

    def on_attribute(self, node: Node) -> int:
        name = node.child_by_field_name("name")
        given = parts(child(node, "attribute_argument_list"))
        written = [
            (self.text(parts(a)[0]) if len(parts(a)) > 1 else POSITIONAL, self.visit(last(a) or a))
            for a in given
        ]
        if name and name.type == "identifier":
            for text in (self.text(name), self.text(name) + "Attribute"):
                found = f.Lookup(text, "type", self.current)
                self.use(f.NAMES_TYPE, self.add(found), line_of(name))
            return self.applied(self.add(f.Lookup(self.text(name), "type", self.current)), written)
        return f.UNKNOWN

    # Operators

    def on_cast_expression(self, node: Node) -> int:
        self.field(node, "value")
        return self.declared_in(node)

    also_declared_in: ClassVar = "default_expression"

    def on_as_expression(self, node: Node) -> int:
        self.field(node, "left")
        return self.type_of(node.child_by_field_name("right"))

    def on_typeof_expression(self, node: Node) -> int:
        self.declared_in(node)
        return self.builtin("Type")

    def on_array_creation_expression(self, node: Node) -> int:
        self.visit(child(node, "initializer_expression"))
        return self.declared_in(node)

    def on_implicit_array_creation_expression(self, node: Node) -> int:
        items = [self.visit(item) for item in parts(child(node, "initializer_expression"))]
        return self.builtin(ARRAY, items[0] if items else f.UNKNOWN)

    def on_conditional_expression(self, node: Node) -> int:
        self.field(node, "condition")
        return self.either((self.field(node, "consequence"), self.field(node, "alternative")))

    def on_assignment_expression(self, node: Node) -> int:
        self.field(node, "right")
        return self.field(node, "left")

    def on_postfix_unary_expression(self, node: Node) -> int:
        return self.visit(last(node))

    also_on_postfix_unary_expression: ClassVar = "prefix_unary_expression"

    def on_await_expression(self, node: Node) -> int:
        return self.unwrap(self.visit(last(node)))

    def on_element_access_expression(self, node: Node) -> int:
        self.field(node, "subscript")
        return self.index(self.field(node, "expression"))

    def on_declaration_expression(self, node: Node) -> int:
        declared = self.locals[self.field_text(node, "name")] = self.declared_in(node)
        return declared

    also_on_declaration_expression: ClassVar = "declaration_pattern catch_declaration"

    # Statements

    also_scoped: ClassVar = "block for_statement using_statement catch_clause switch_expression_arm"

    def on_variable_declaration(self, node: Node) -> None:
        declared = self.declared_in(node)
        for variable in children(node, "variable_declarator"):
            value = self.value_of_type(initializer(variable), declared)
            self.locals[self.field_text(variable, "name")] = declared or value
            self._destructure(child(variable, "tuple_pattern"))

    def _destructure(self, pattern: Node | None) -> None:
        for name in children(pattern, "identifier"):
            self.locals[self.text(name)] = f.UNKNOWN

    def on_foreach_statement(self, node: Node) -> None:
        item = self.iterate(self.field(node, "right"))
        with self.block():
            self.locals[self.field_text(node, "left")] = self.declared_in(node) or item
            self._destructure(node.child_by_field_name("left"))
            self.field(node, "body")

    def on_return_statement(self, node: Node) -> None:
        value = next((c for c in reversed(node.children) if c.type != ";"), None)
        self.value_of_type(value, self.definitions[self.current].declared)

    also_on_return_statement: ClassVar = "arrow_expression_clause"


def initializer(variable: Node) -> Node | None:
    return variable.children[-1] if child(variable, "=") else None
