"""Go's statements and expressions."""

import re
from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.go.types import Types
from sleuth.index.languages.walker import line_of, parts

_NAMED_TYPES = ("type_identifier", "qualified_type", "generic_type")
_FIRST_WORD = re.compile(r'["`]([\w:.-]+)')
_ROUTE_PART = re.compile(r"$|[/:]|[A-Z]{3,7}(?: /|$)|https?://")
_GIVE_THEIR_ARGUMENT = {
    *(f.Imported("sync", name) for name in ("OnceFunc", "OnceValue", "OnceValues")),
    *(f.Imported("slices", name) for name in ("Clone", "Concat", "Delete", "DeleteFunc", "Insert")),
    f.Imported("maps", "Clone"),
    f.Imported("cmp", "Or"),
}
"""Generic functions of the standard library whose result is as good as their first argument."""


class Bodies(Types):
    literals = frozenset({
        "raw_string_literal", "int_literal", "float_literal",
        "imaginary_literal", "rune_literal", "true", "false", "iota", "nil", "comment",
    })  # fmt: skip

    # Statements

    def on_block(self, node: Node) -> None:
        around = self.locals.copy()
        self.visit_all(node.named_children)
        self.locals = around

    also_on_block: ClassVar = (
        "for_statement expression_switch_statement expression_case default_case communication_case"
    )

    def on_if_statement(self, node: Node) -> None:
        around = self.locals.copy()
        # A loop, so that a long chain of `else if` has no depth.
        branch: Node | None = node
        while branch and branch.type == "if_statement":
            for name in ("initializer", "condition", "consequence"):
                self.field(branch, name)
            branch = branch.child_by_field_name("alternative")
        self.visit(branch)
        self.locals = around

    def on_type_switch_statement(self, node: Node) -> None:
        around = self.locals.copy()
        self.field(node, "initializer")
        alias, value = self.field_text(node, "alias"), self.field(node, "value")
        for case in (part for part in parts(node) if part.type.endswith("_case")):
            written = [t for t in case.children_by_field_name("type") if t.is_named]
            types = [self.visit(t) for t in written]
            self.locals[alias] = types[0] if len(types) == 1 else value
            self.visit(next((p for p in parts(case) if p.type == "statement_list"), None))
        self.locals = around

    def on_statement_list(self, node: Node) -> None:
        self.on_block(node)

    def on_return_statement(self, node: Node) -> None:
        """The signature gives the type. Which named object it is matters for a router."""
        for value in self.values(next(iter(parts(node)), None), 1):
            if isinstance(made := self.expressions[value], f.Call) and made.label:
                self.add_result(value)

    def values(self, right: Node | None, count: int) -> list[int]:
        """What each of `count` names is given."""
        nodes = parts(right) if right and right.type == "expression_list" else [right]
        values = [self.visit(node) for node in nodes]
        if count > 1 and len(nodes) == 1 and nodes[0] and nodes[0].type == "call_expression":
            return [self.index(values[0], self.key(str(n))) for n in range(count)]
        # What is left over is the `ok` of a lookup, an assertion or a receive.
        return (values + [f.EXTERNAL] * count)[:count]

    def on_short_var_declaration(self, node: Node) -> None:
        names = parts(node.child_by_field_name("left"))
        self._assign(node, names, self.values(node.child_by_field_name("right"), len(names)))

    also_on_short_var_declaration: ClassVar = "receive_statement assignment_statement"

    def on_range_clause(self, node: Node) -> None:
        over = self.field(node, "right")
        names = parts(node.child_by_field_name("left"))
        self._assign(node, names, [self.iterate(over), self.index(over)])

    def _assign(self, node: Node, names: list[Node], values: list[int]) -> None:
        declares = any(child.type == ":=" for child in node.children)
        for target, value in zip(names, values, strict=False):
            name = self.text(target)
            if declares:
                self.locals[name] = self.labelled(value, name)
            elif name in self.locals and self._is_function(self.locals[name]):
                self.locals[name] = self.either((self.locals[name], value))
            else:
                # An assignment never changes a variable's type.
                self.visit(target)

    def _is_function(self, value: int) -> bool:
        node = self.expressions[value]
        return isinstance(node, f.Ref) and self.definitions[node.definition].role == f.FUNCTION

    # Expressions

    def on_interpreted_string_literal(self, node: Node) -> int:
        text = self.text(node)[1:-1]
        return self.joined(text) if _ROUTE_PART.match(text) else f.EXTERNAL

    def on_selector_expression(self, node: Node) -> int:
        return self.use(f.READS, self._callee(node), node.end_point[0] + 1)

    def _callee(self, node: Node) -> int:
        if node.type == "selector_expression":
            return self.selected(
                node.child_by_field_name("operand"), self.field_text(node, "field")
            )
        if node.type == "identifier":
            return self.lookup(self.text(node))
        operand = node.child_by_field_name("operand")
        if node.type == "index_expression" and operand:
            self.field(node, "index")
            return self._generic_or_item(self.nested(Bodies._callee, operand))
        return self.visit(node)

    def _generic_or_item(self, named: int) -> int:
        """The syntax does not say whether `f[x]()` has a type argument or an index."""
        is_shared = isinstance(self.expressions[named], f.Free | f.Imported)
        return self.either((named, self.index(named))) if is_shared else self.index(named)

    def on_call_expression(self, node: Node) -> int:
        function = node.child_by_field_name("function") or node
        callee = self.nested(Bodies._callee, function)
        self.field(node, "type_arguments")
        arguments = [self.visit(part) for part in parts(node.child_by_field_name("arguments"))]
        named = self.expressions[callee]
        if isinstance(named, f.Free) and arguments:
            if named.name in ("new", "make"):
                is_name = isinstance(self.expressions[arguments[0]], f.Free | f.Imported)
                return self.instance(arguments[0]) if is_name else arguments[0]
            if named.name == "append":
                return arguments[0]
        if function.type == "parenthesized_expression" and self.text(function).startswith("(*"):
            return self.instance(callee)
        if named in _GIVE_THEIR_ARGUMENT and arguments:
            return arguments[0]
        if callee == f.EXTERNAL:
            return callee
        return self.call(callee, arguments, function.end_point[0] + 1)

    def on_type_conversion_expression(self, node: Node) -> int:
        written, operand = node.child_by_field_name("type"), self.field(node, "operand")
        if written is None or written.type != "generic_type":
            return self.visit(written)
        # The grammar reads `f[T](x)` and `table[key](x)` as conversions.
        self.field(written, "type_arguments")
        return self.call(self._generic_or_item(self.type_name(written)), [operand], line_of(node))

    def on_type_assertion_expression(self, node: Node) -> int:
        self.field(node, "operand")
        return self.field(node, "type")

    def on_type_instantiation_expression(self, node: Node) -> int:
        self.visit_all(parts(node)[1:])
        written = node.child_by_field_name("type") or node
        return self.use(f.READS, self.type_name(written), line_of(node))

    def on_index_expression(self, node: Node) -> int:
        self.field(node, "index")
        return self.index(self.field(node, "operand"))

    def on_slice_expression(self, node: Node) -> int:
        self.visit_all(parts(node)[1:])
        return self.field(node, "operand")

    def on_unary_expression(self, node: Node) -> int:
        value = self.field(node, "operand")
        return self.index(value) if self.field_text(node, "operator") == "<-" else value

    def on_binary_expression(self, node: Node) -> int:
        """The left operand gives the type. A loop, so that a long sum has no depth."""
        left: Node | None = node
        rest = []
        while left and left.type == "binary_expression":
            rest.append(self.field(left, "right"))
            left = left.child_by_field_name("left")
        value = self.visit(left)
        typed = f.UNKNOWN if self.as_plain(value) == f.EXTERNAL else self.as_plain(value)
        if any(type(self.expressions[part]) is f.String for part in (value, *rest)):
            return self.joined(value, *reversed(rest), value=typed)
        return typed

    def on_func_literal(self, node: Node) -> int:
        index = self.define_closure(node)
        self.enclosed(index, node)
        return self.ref(index)

    def on_composite_literal(self, node: Node) -> int:
        written = node.child_by_field_name("type")
        value = self.visit(written)
        if written and written.type == "qualified_type" and self.text(written).endswith(".Command"):
            return self._command(node, written, value)
        if written and written.type in _NAMED_TYPES:
            self.call(self.type_name(written), (), line_of(node), f.CALLS_IMPLICITLY)
        stack = [(node.child_by_field_name("body"), value)]
        while stack:
            body, of = stack.pop()
            for element in parts(body):
                held = self._element(element, of) if element.type == "keyed_element" else None
                for part in parts(element.child_by_field_name("value") or element):
                    if part.type == "literal_value":
                        stack.append((part, self.index(of) if held is None else held))
                    else:
                        self.visit(part)
        return value

    def _command(self, node: Node, written: Node, value: int) -> int:
        """Such a literal describes a command, so rules see it as a call with keywords."""
        fields: dict[str, int] = {}
        for element in parts(node.child_by_field_name("body")):
            given = next(iter(parts(element.child_by_field_name("value") or element)), None)
            held = self.visit(given)
            if element.type == "keyed_element":
                self._element(element, value)
                word = _FIRST_WORD.match(self.text(given))
                fields[self.field_text(element, "key")] = self.joined(word[1]) if word else held
        call = f.Call(self.type_name(written), tuple(fields.values()), tuple(fields))
        self.use(f.CALLS, self.add(call), line_of(node))
        return value

    def _element(self, element: Node, of: int) -> int | None:
        """The field that a literal's `key: value` sets; None if the key is an index."""
        key = next(iter(parts(element.child_by_field_name("key"))), None)
        if key and key.type == "identifier" and not isinstance(self.expressions[of], f.Collection):
            return self.use(f.READS, self.attribute(of, self.text(key)), line_of(key))
        self.visit(key)
        return None
