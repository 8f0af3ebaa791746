"""Dart's types, statements and expressions.

The grammar gives neither `a.b(c)` nor `List<Item>?` a node: their parts stand side by side.
"""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.typed.walker import Labelled, TypedWalker
from sleuth.index.languages.walker import child, children, line_of, parts

_BUILTINS = """print identical int double num bool dynamic expect expectLater test testWidgets group
    setUp tearDown setUpAll tearDownAll runApp jsonEncode jsonDecode unawaited"""
_STEPS = frozenset(
    {"selector", "unconditional_assignable_selector", "conditional_assignable_selector"}
    | {"cascade_selector", "argument_part"}
)
_PARAMETERS = ("formal_parameter", "constructor_param", "super_formal_parameter")


class Expressions(TypedWalker):
    builtins = frozenset(_BUILTINS.split())
    containers: ClassVar[dict[str, f.Shape]] = {
        **dict.fromkeys(("List", "Set", "Iterable", "Stream"), "list"),
        **dict.fromkeys(("Future", "FutureOr"), "promise"),
        "Map": "map",
    }
    literals = frozenset({"decimal_integer_literal", "true", "false", "label"})
    _cascaded = f.UNKNOWN
    """What the `..` being read applies to."""

    # Types

    def types_in(self, nodes: list[Node]) -> list[tuple[str, int]]:
        """Each type that is written among these siblings, with its name."""
        written: list[tuple[list[Node], list[int]]] = []

        def add_arguments(_: object, listed: Node) -> None:
            written[-1][1].extend(value for _, value in self.types_in(parts(listed)))

        for node in nodes:
            if node.type == "type_identifier":
                if not written or self.source[node.start_byte - 1] != ord("."):
                    written.append(([], []))
                written[-1][0].append(node)
            elif node.type == "type_arguments" and written:
                self.nested(add_arguments, node)
            elif node.type in ("function_type", "record_type"):
                self.visit(node)
        return [(self.text(path[-1]), self.named_type(path, given)) for path, given in written]

    def type_in(self, node: Node) -> int:
        found = self.types_in(parts(node))
        return found[0][1] if found else f.UNKNOWN

    also_type_in: ClassVar = (
        "type_cast type_test type_arguments typed_identifier normal_parameter_type type_bound"
    )

    def on_type_identifier(self, node: Node) -> int:
        return self.named_type([node])

    # Expressions

    def value_of(self, nodes: list[Node]) -> int:
        """Reads siblings that spell expressions, and gives the value of the last."""
        value = f.UNKNOWN
        steps = [
            (child(node, *_STEPS) if node.type == "selector" else None) or node for node in nodes
        ]
        for node, following in zip(steps, [*steps[1:], None], strict=False):
            is_called = following is not None and following.type == "argument_part"
            if node.type == "argument_part":
                self.visit(child(node, "type_arguments"))
                value = self.invoke(value, self.arguments(child(node, "arguments")), line_of(node))
            elif node.type == "cascade_section":
                self._cascade(value, node)
            elif node.type in _STEPS:
                value = self._select(value, node, is_called)
            elif node.type == "identifier" and is_called:
                value = self.named(self.text(node))
            else:
                value = self.visit(node)
        return value

    def _cascade(self, of: int, node: Node) -> None:
        around, self._cascaded = self._cascaded, of
        self.nested(Expressions.on_argument, node)
        self._cascaded = around

    def _select(self, of: int, node: Node, is_called: bool) -> int:
        of = self._cascaded if node.type == "cascade_selector" else of
        if index := child(node, "index_selector"):
            self.visit(index)
            return self.index(of)
        if (name := child(node, "identifier")) is None:
            return of
        value = self.member(of, self.text(name))
        return value if is_called else self.use(f.READS, value, line_of(name))

    def visit_all(self, nodes: list[Node]) -> None:
        self.value_of(nodes)

    def on_argument(self, node: Node) -> int:
        return self.value_of(parts(node))

    also_on_argument: ClassVar = (
        "parenthesized_expression unary_expression named_argument type_cast_expression "
        "assignable_expression"
    )

    def arguments(self, node: Node | None) -> list[Labelled]:
        return [(self.text(child(a, "label")).rstrip(": "), self.visit(a)) for a in parts(node)]

    also_read_name: ClassVar = "identifier identifier_dollar_escaped"

    def on_this(self, node: Node) -> int:
        return self.this()

    def on_super(self, node: Node) -> int:
        return self.base()

    def on_string_literal(self, node: Node) -> int:
        self.visit_all(children(node, "template_substitution"))
        return f.EXTERNAL

    def on_list_literal(self, node: Node) -> int:
        self.value_of(parts(node))
        return self.collection("list", [self.visit(child(node, "type_arguments"))])

    def on_await_expression(self, node: Node) -> int:
        return self.unwrap(self.on_argument(node))

    def on_annotation(self, node: Node) -> int:
        name, names = node.child_by_field_name("name"), list[Node]()
        while name is not None:
            names.insert(0, name.child_by_field_name("name") or name)
            name = name.child_by_field_name("scope")
        return self._made(node, names)

    def on_new_expression(self, node: Node) -> int:
        return self._made(node, children(node, "type_identifier", "identifier"))

    def _made(self, node: Node, names: list[Node]) -> int:
        """What the dotted `names` mean, called with the node's arguments if it has any."""
        callee = self.named(self.text(names[0])) if names else f.UNKNOWN
        for name in names[1:]:
            callee = self.member(self.use(f.READS, callee, line_of(name)), self.text(name))
        self.visit(child(node, "type_arguments"))
        if (arguments := child(node, "arguments")) is None:
            return self.use(f.READS, callee, line_of(node))
        return self.invoke(callee, self.arguments(arguments), line_of(node))

    also_on_new_expression: ClassVar = "const_object_expression constructor_invocation"

    def on_relational_expression(self, node: Node) -> int:
        """The grammar reads the call `f<T>(x)` as two comparisons."""
        left, *rest = parts(node) or [node]
        inner = parts(left) if left.type == node.type else []
        is_call = len(rest) > 1 and self.source.startswith(b">(", rest[0].start_byte)
        if len(inner) < 3 or not is_call:
            self.value_of(parts(node))
            return f.EXTERNAL
        cut = next((n for n, part in enumerate(inner) if self.text(part) == "<"), len(inner))
        callee = self.value_of(inner[:cut])
        self.value_of(inner[cut:])
        self.value_of(rest)
        return self.invoke(callee, [("", f.UNKNOWN)], line_of(rest[0]))

    # Functions and statements

    def parameters(self, node: Node | None, is_optional: bool = False) -> None:
        for part in parts(node):
            if part.type == "optional_formal_parameters" and not is_optional:
                self.parameters(part, True)
            elif part.type in _PARAMETERS:
                field = child(part, *_PARAMETERS)
                name = self.text(child(field or part, "identifier"))
                declared = self.member(self.this(), name) if field else self.type_in(part)
                self.parameter(name, declared, is_optional)
            else:
                self.visit(part)

    def on_function_expression(self, node: Node) -> int:
        index = self.define_closure(node)
        with self.enter(index):
            self.parameters(node.child_by_field_name("parameters"))
            self.field(node, "body")
        return self.ref(index)

    def on_return_statement(self, node: Node) -> None:
        if child(node, "block"):
            self.visit_all(parts(node))
        elif node.named_child_count:
            self.add_result(self.on_argument(node))

    also_on_return_statement: ClassVar = "function_body function_expression_body"

    def on_block(self, node: Node) -> None:
        with self.local_scope():
            self.visit_all(parts(node))

    also_on_block: ClassVar = "for_statement for_element try_statement"

    def on_initialized_variable_definition(self, node: Node) -> None:
        name = node.child_by_field_name("name") or child(node, "identifier")
        found = parts(node)
        at = found.index(name) if name in found else -1
        types, value = self.types_in(found[: max(at, 0)]), self.value_of(found[at + 1 :])
        if child(node, "in"):
            value = self.iterate(value)
        self.locals[self.text(name)] = types[0][1] if types else value

    also_on_initialized_variable_definition: ClassVar = "initialized_identifier variable_pattern"

    def on_for_loop_parts(self, node: Node) -> None:
        if node.child_by_field_name("name"):
            self.on_initialized_variable_definition(node)
        else:
            self.visit_all(parts(node))

    def on_catch_parameters(self, node: Node) -> None:
        self.locals |= dict.fromkeys(map(self.text, parts(node)), f.UNKNOWN)
