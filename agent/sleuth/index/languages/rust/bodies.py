"""Rust's statements and expressions."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.rust.routes import AxumRouters
from sleuth.index.languages.rust.standard import ELEMENT, ITEM
from sleuth.index.languages.rust.types import HOLDS_ITEM, Types
from sleuth.index.languages.walker import line_of, parts

_CHAINED = {
    "call_expression": "function",
    "generic_function": "function",
    "field_expression": "value",
}
_WRAPS = ("new", "pin", "new_unchecked")


def is_item(node: Node) -> bool:
    return node.type.endswith("_item") or node.type in (
        "use_declaration", "extern_crate_declaration", "macro_definition"
    )  # fmt: skip


class Bodies(Types):
    literals = frozenset({
        "string_literal", "raw_string_literal", "integer_literal", "float_literal", "char_literal",
        "boolean_literal", "unit_expression", "unit_type", "primitive_type", "never_type",
        "lifetime", "label", "removed_trait_bound", "visibility_modifier", "token_tree",
    })  # fmt: skip

    routers: AxumRouters | None = None
    """Set while a function is read, in a file that may build routers."""

    @contextmanager
    def block(self) -> Iterator[None]:
        around = self.locals.copy()
        yield
        if self.routers:
            around |= self.routers.reassigned(around, self.locals)
        self.locals = around

    # Statements

    def on_block(self, node: Node) -> int:
        with self.block():
            return self.statements(node.named_children)

    def statements(self, nodes: list[Node]) -> int:
        """Items come first, as they are visible all through the block. Gives its value."""
        self.visit_all([node for node in nodes if is_item(node) or node.is_extra])
        value = f.EXTERNAL
        for node in nodes:
            if not is_item(node) and not node.is_extra:
                value = self.visit(node)
        return value

    def on_expression_statement(self, node: Node) -> int:
        values = self.each(node)
        return values[-1] if values and node.children[-1].type != ";" else f.NOTHING

    also_on_expression_statement: ClassVar = (
        "parenthesized_expression unsafe_block const_block reference_expression unary_expression "
        "else_clause"
    )

    def on_let_declaration(self, node: Node) -> None:
        declared, value = self.field(node, "type"), self.field(node, "value")
        self.field(node, "alternative")
        self.destructure(node.child_by_field_name("pattern"), declared or value)

    also_on_let_declaration: ClassVar = "let_condition"

    def on_assignment_expression(self, node: Node) -> None:
        self.field(node, "left")
        name, value = self.field_text(node, "left"), self.field(node, "right")
        if self.locals.get(name) == f.UNKNOWN or (self.routers and self.routers.holds(value)):
            self.locals[name] = value

    def on_if_expression(self, node: Node) -> int:
        values = []
        # A loop, so that a long chain of `else if` has no depth.
        branch: Node | None = node
        while branch and branch.type == "if_expression":
            with self.block():
                self.field(branch, "condition")
                values.append(self.field(branch, "consequence"))
            branch = next(iter(parts(branch.child_by_field_name("alternative"))), None)
        return self.either([*values, self.visit(branch)])

    def on_while_expression(self, node: Node) -> None:
        with self.block():
            self.visit_all(node.named_children)

    def on_for_expression(self, node: Node) -> None:
        item = self.member(self.field(node, "value"), ITEM)
        with self.block():
            self.destructure(node.child_by_field_name("pattern"), item)
            self.field(node, "body")

    def on_match_expression(self, node: Node) -> int:
        subject, values = self.field(node, "value"), []
        for arm in parts(node.child_by_field_name("body")):
            with self.block():
                if pattern := arm.child_by_field_name("pattern"):
                    self.destructure(pattern.child(0), subject)
                    self.field(pattern, "condition")
                values.append(self.field(arm, "value"))
        return self.either(values)

    def on_return_expression(self, node: Node) -> int:
        self.visit_all(node.named_children)
        return f.NOTHING

    also_on_return_expression: ClassVar = "break_expression continue_expression"

    # Expressions

    def on_identifier(self, node: Node) -> int:
        if (value := self.locals.get(self.name_of(node))) is not None:
            return value
        named = self.use(f.READS, self.named(node), line_of(node))
        name = self.text(node)
        # A unit struct is its own value.
        return self.as_type(named) if name[:1].isupper() and not name.isupper() else named

    def on_self(self, node: Node) -> int:
        return self.locals.get("self", f.UNKNOWN)

    def on_scoped_identifier(self, node: Node) -> int:
        return self.use(f.READS, self.named(node), line_of(node))

    def on_type_cast_expression(self, node: Node) -> int:
        self.field(node, "value")
        return self.field(node, "type")

    def on_tuple_expression(self, node: Node) -> int:
        return self.wrap("tuple", *self.each(node))

    def on_array_expression(self, node: Node) -> int:
        return self.wrap("holder", *self.each(node)[:1])

    def on_async_block(self, node: Node) -> int:
        return self.wrap("holder", *self.each(node)[-1:])

    def on_index_expression(self, node: Node) -> int:
        of = self.each(node)[0]
        return of if parts(node)[-1].type == "range_expression" else self.member(of, ELEMENT)

    def on_struct_expression(self, node: Node) -> int:
        written = node.child_by_field_name("name")
        value, prefix = self._construct(written, (), line_of(node))
        for initializer in parts(node.child_by_field_name("body")):
            name = initializer.child_by_field_name("field")
            if initializer.type == "shorthand_field_initializer":
                name = initializer.named_children[-1]
            self.visit_all(initializer.named_children)
            if name and value > f.NOTHING:
                self.use(f.READS, self.attribute(value, prefix + self.name_of(name)), line_of(name))
        return value

    def _construct(
        self, path: Node | None, arguments: tuple[int, ...], line: int
    ) -> tuple[int, str]:
        """A struct or a variant: its value, and what the names of its fields start with."""
        names, named = self.segments(path)[1], self.named(path)
        if names == ["Self"] and (owner := self.enclosing(f.EXTENSION)):
            self.call(self.add(f.This(owner, "class")), arguments, line)
        else:
            self.call(named, arguments, line)
        if len(names) > 1 and names[-2][:1].isupper():
            return self.as_type(self.resolve(names[:-1])), f"{names[-1]}."
        return self.as_type(named), "."

    def on_closure_expression(self, node: Node) -> int:
        index, around = self.define_closure(node, f.VARIADIC), self.locals
        with self.inside(index) as closure:
            self.locals = around.copy()
            written = node.child_by_field_name("parameters")
            for parameter in written.children if written else ():
                if parameter.type not in ("|", ",") and not parameter.is_extra:
                    self.parameter(parameter)
            closure.declared = self.field(node, "return_type")
            self.add_result(self.field(node, "body"))
        return self.ref(index)

    def parameter(self, node: Node) -> None:
        is_typed = node.type == "parameter"
        declared = self.field(node, "type") if is_typed else f.UNKNOWN
        value = self.add_parameter("", declared, f.UNKNOWN)
        self.destructure(node.child_by_field_name("pattern") if is_typed else node, value)

    # Chains

    def on_call_expression(self, node: Node) -> int:
        """From the start of `a.b()?.c().await` to its end, in a loop, as builders run long."""
        chain = [node]
        while inner := self._inner(chain[-1]):
            chain.append(inner)
        start = chain.pop()
        chain = [link for link in chain[::-1] if self._is_step(link)]
        is_path = start.type in ("identifier", "scoped_identifier")
        if is_path and chain and chain[0].type == "call_expression":
            value = self._call_path(start, first := chain.pop(0))
            if self.routers:
                self.routers.called(self.text(start).rpartition(":")[2], first, value)
        else:
            value = self.visit(start) if start is not node else f.UNKNOWN
        line = line_of(start)
        for link, after in zip_longest(chain, chain[1:]):
            if link.type == "call_expression":
                value = self.call(value, self._arguments(link, value), line)
                if self.routers:
                    self.routers.called("", link, value)
            elif link.type == "field_expression":
                name, line = self.name_of(link.child_by_field_name("field")), link.end_point[0] + 1
                if after and after.type == "call_expression":
                    value = self.add(f.Attribute(value, name))
                else:
                    value = self.use(f.READS, self.attribute(value, f".{name}"), line)
            else:
                value = self.member(value, ITEM)
        return value

    also_on_call_expression: ClassVar = (
        "field_expression try_expression await_expression generic_function"
    )

    def _inner(self, node: Node) -> Node | None:
        if node.type in ("try_expression", "await_expression"):
            return node.child(0)
        return node.child_by_field_name(_CHAINED[node.type]) if node.type in _CHAINED else None

    def _is_step(self, link: Node) -> bool:
        if link.type == "generic_function":
            self.field(link, "type_arguments")
        return link.type != "generic_function"

    def _arguments(self, call: Node, callee: int) -> tuple[int, ...]:
        nodes = [n for n in parts(call.child_by_field_name("arguments")) if not is_item(n)]
        values = list(map(self.visit, nodes))
        for position, node in enumerate(nodes):
            given = self.expressions[values[position]]
            if node.type == "closure_expression" and isinstance(given, f.Ref):
                self.definitions[given.definition].passed_to = callee, position
            elif node.type.endswith("identifier") and isinstance(given, f.Free | f.Attribute):
                # A function that a test passes says nothing about what the code calls.
                values[position] = f.UNKNOWN if self.in_test() else values[position]
        return tuple(values)

    def in_test(self) -> bool:
        index = self.current
        while index >= 0 and not (index in self.outlines and self.outlines[index].is_test):
            index = self.definitions[index].parent
        return index >= 0

    def _call_path(self, path: Node, call: Node) -> int:
        names, line = self.segments(path)[1], path.end_point[0] + 1
        name = names[-1] if names else ""
        if path.type == "identifier" and name in self.locals:
            return self.call(self.locals[name], self._arguments(call, f.UNKNOWN), line)
        callee = self.named(path)
        if callee == f.EXTERNAL and len(names) > 1 and name.islower() and names[-2][:1].isupper():
            callee = self.add(f.Attribute(self.key(names[-2]), name))  # perhaps through a trait
        arguments = self._arguments(call, callee)
        if name in HOLDS_ITEM and (len(names) == 1 or names[-2] == "Poll"):
            self.call(callee, arguments, line)
            return self.wrap("holder", *arguments[:1])
        if name[:1].isupper():
            return self._construct(path, arguments, line)[0]
        value = self.call(callee, arguments, line)
        if len(arguments) == 1 and (kind := self.standard_kind(names[:-1])):
            if name in _WRAPS:
                return self.wrap(kind, *arguments)
            if name == "clone":
                return arguments[0]
        return value
