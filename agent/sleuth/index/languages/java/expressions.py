"""Java's types, expressions and statements."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.nominal.names import ARRAY, POSITIONAL
from sleuth.index.languages.nominal.walker import Arguments, NominalWalker, last
from sleuth.index.languages.walker import child, children, line_of, parts


class JavaExpressions(NominalWalker):
    literals = frozenset({"break_statement", "continue_statement", "module_declaration"})
    literal_types: ClassVar = {
        "string_literal": "String",
        "character_literal": "char",
        "true": "boolean",
        "false": "boolean",
    }

    # Types

    def type_of(self, node: Node | None) -> int:
        return self.visit(node)

    def on_type_identifier(self, node: Node) -> int:
        return f.UNKNOWN if self.text(node) == "var" else self.named_type(node)

    def on_scoped_type_identifier(self, node: Node, generics: tuple[int, ...] = ()) -> int:
        outer, *_, name = parts(node)
        qualifier = self.expressions[self.visit(outer)]
        of = qualifier.of if isinstance(qualifier, f.Instance) else f.UNKNOWN
        return self.named_type(name, of, generics)

    def on_generic_type(self, node: Node) -> int:
        name = node.named_children[0]
        generics = self.type_arguments(node)
        if name.type == "scoped_type_identifier":
            return self.on_scoped_type_identifier(name, generics)
        return self.named_type(name, None, generics)

    def type_arguments(self, node: Node) -> tuple[int, ...]:
        return tuple(self.visit(argument) for argument in parts(child(node, "type_arguments")))

    def on_wildcard(self, node: Node) -> int:
        return self.visit(last(node))

    also_on_wildcard: ClassVar = "annotated_type"

    def on_array_type(self, node: Node) -> int:
        return self.dimensions(self.field(node, "element"), node)

    def dimensions(self, item: int, node: Node) -> int:
        """Brackets may also follow a variable's name."""
        for written in node.children_by_field_name("dimensions"):
            for _ in children(written, "["):
                item = self.builtin(ARRAY, item)
        return item

    def on_integral_type(self, node: Node) -> int:
        return self.builtin(self.text(node))

    also_on_integral_type: ClassVar = "floating_point_type boolean_type void_type"

    # Literals and names

    def on_decimal_integer_literal(self, node: Node) -> int:
        return self.builtin("long" if self.text(node).endswith(("l", "L")) else "int")

    also_on_decimal_integer_literal: ClassVar = (
        "hex_integer_literal octal_integer_literal binary_integer_literal"
    )

    def on_decimal_floating_point_literal(self, node: Node) -> int:
        return self.builtin("float" if self.text(node).endswith(("f", "F")) else "double")

    def on_null_literal(self, node: Node) -> int:
        return f.NOTHING

    def on_class_literal(self, node: Node) -> int:
        return self.builtin("Class", self.visit(last(node)))

    def on_identifier(self, node: Node) -> int:
        return self.value_named(node)

    def on_this(self, node: Node) -> int:
        return self.this()

    def on_super(self, node: Node) -> int:
        return self.base()

    def on_field_access(self, node: Node) -> int:
        of, name = self.field(node, "object"), node.child_by_field_name("field")
        if name is None or name.type == "this":
            return self.instance(of)
        return self.value_named(name, of)

    # Calls

    def arguments(self, node: Node) -> Arguments:
        return Arguments(tuple(map(self.visit, parts(node.child_by_field_name("arguments")))))

    def on_method_invocation(self, node: Node) -> int:
        receiver, name = node.child_by_field_name("object"), node.child_by_field_name("name")
        of = self.visit(receiver) if receiver else None
        arguments, generics = self.arguments(node), self.type_arguments(node)
        return self.invoke(self.text(name), of, arguments, line_of(name or node), generics)

    def on_explicit_constructor_invocation(self, node: Node) -> None:
        to_base = self.field_text(node, "constructor") == "super"
        self.delegate(to_base, self.arguments(node), line_of(node))

    def on_method_reference(self, node: Node) -> None:
        of, name = self.visit(node.named_children[0]), node.children[-1]
        if name.type == "identifier":
            self.refer_to_method(name, of)

    def on_lambda_expression(self, node: Node) -> int:
        index = self.define_closure(node)
        with self.enter(index):
            written = node.child_by_field_name("parameters")
            self.parameters(
                [written] if written and written.type == "identifier" else parts(written)
            )
            self.add_result(self.field(node, "body"))
        return self.ref(index)

    def parameters(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.visit_all(children(node, "modifiers"))
            if node.type == "identifier":
                self.parameter(self.text(node), f.UNKNOWN)
            elif node.type == "formal_parameter":
                declared = self.dimensions(self.field(node, "type"), node)
                self.parameter(self.field_text(node, "name"), declared)
            elif node.type == "spread_parameter":
                written = next((p for p in parts(node) if p.type != "modifiers"), None)
                self.variadic(self.text(last(node)), self.type_of(written))

    def on_annotation(self, node: Node) -> int:
        name = node.child_by_field_name("name")
        written = [
            (self.field_text(argument, "key") or POSITIONAL, self.visit(argument))
            for argument in parts(node.child_by_field_name("arguments"))
        ]
        is_simple = name and name.type == "identifier"
        return self.applied(self.type_name(name), written) if name and is_simple else f.UNKNOWN

    def on_element_value_array_initializer(self, node: Node) -> int:
        return self.collection("list", map(self.visit, parts(node)))

    also_on_annotation: ClassVar = "marker_annotation"

    def on_element_value_pair(self, node: Node) -> int:
        return self.field(node, "value")

    # Operators

    def on_cast_expression(self, node: Node) -> int:
        declared = self.field(node, "type")
        self.expect(self.field(node, "value"), declared)
        return declared

    def on_ternary_expression(self, node: Node) -> int:
        self.field(node, "condition")
        first, second = self.field(node, "consequence"), self.field(node, "alternative")
        return self.either((first, second))

    def on_assignment_expression(self, node: Node) -> int:
        self.field(node, "right")
        return self.field(node, "left")

    def on_unary_expression(self, node: Node) -> int:
        return self.visit(last(node))

    also_on_unary_expression: ClassVar = "update_expression"

    def on_array_access(self, node: Node) -> int:
        self.field(node, "index")
        return self.index(self.field(node, "array"))

    def on_array_creation_expression(self, node: Node) -> int:
        self.visit_all(children(node, "dimensions_expr", "array_initializer"))
        return self.dimensions(self.field(node, "type"), node)

    def on_instanceof_expression(self, node: Node) -> int:
        self.field(node, "left")
        self.field(node, "pattern")
        declared = self.field(node, "right")
        if name := self.field_text(node, "name"):
            self.locals[name] = declared
        return self.builtin("boolean")

    def on_type_pattern(self, node: Node) -> None:
        found = parts(node)
        self.locals[self.text(found[-1])] = self.type_of(found[0]) if found[1:] else f.UNKNOWN

    also_on_type_pattern: ClassVar = "record_pattern_component"

    # Statements

    also_scoped: ClassVar = (
        "block for_statement catch_clause try_with_resources_statement switch_block"
    )

    def on_local_variable_declaration(self, node: Node) -> None:
        declared = self.field(node, "type")
        for variable in node.children_by_field_name("declarator"):
            self._local(variable, declared)

    def on_resource(self, node: Node) -> None:
        if node.child_by_field_name("name"):
            self._local(node, self.field(node, "type"))
        else:
            self.visit_all(node.named_children)

    def _local(self, variable: Node, declared: int) -> None:
        value = self.field(variable, "value")
        self.expect(value, declared)
        self.locals[self.field_text(variable, "name")] = (
            self.dimensions(declared, variable) or value
        )

    def on_enhanced_for_statement(self, node: Node) -> None:
        item = self.iterate(self.field(node, "value"))
        with self.block():
            self.locals[self.field_text(node, "name")] = self.field(node, "type") or item
            self.field(node, "body")

    def on_catch_formal_parameter(self, node: Node) -> None:
        types = [self.type_of(written) for written in parts(child(node, "catch_type"))]
        self.locals[self.field_text(node, "name")] = self.either(types)

    def on_return_statement(self, node: Node) -> None:
        self.expect(self.visit(last(node)), self.definitions[self.current].declared)

    def on_labeled_statement(self, node: Node) -> None:
        self.visit(last(node))
