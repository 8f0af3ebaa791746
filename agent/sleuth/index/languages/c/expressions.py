"""Expressions and local variables in C and C++."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.c.names import Declarator, Names, declarator, split_name
from sleuth.index.languages.walker import line_of, parts

DESTRUCTOR = "<delete>"
_CASTS = {"static_cast", "dynamic_cast", "reinterpret_cast", "const_cast"}
_MAKERS = {"make_unique", "make_shared"}
_NAMES = {"identifier", "qualified_identifier", "template_function"}
_TYPES = {"type_identifier", "qualified_identifier", "template_type"}
_INDIRECT = {"pointer_declarator", "reference_declarator"}


class Expressions(Names):
    literals = frozenset({"comment", "null"})

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if (value := self.locals.get(name)) is not None:
            return value
        return self.use(f.READS, self.lookup(name), line_of(node))

    def on_qualified_identifier(self, node: Node) -> int:
        self.template_arguments(node)
        return self.use(f.READS, self.named(node), line_of(node))

    also_on_qualified_identifier: ClassVar = "template_function"

    def on_this(self, node: Node) -> int:
        return self.this()

    def on_field_expression(self, node: Node) -> int:
        return self.use(f.READS, self.nested(Expressions._member, node), node.end_point[0] + 1)

    def _member(self, node: Node) -> int:
        receiver, member = self.field(node, "argument"), node.child_by_field_name("field")
        if member is None:
            return f.UNKNOWN
        if member.type == "qualified_identifier":
            return self.named(member)
        if member.type == "dependent_name":
            member = member.children[-1]
        if self.is_cpp and self.field_text(node, "operator") == "->":
            receiver = self.unwrap(receiver)
        self.template_arguments(member)
        return self.attribute(receiver, self.plain(member))

    def on_parenthesized_expression(self, node: Node) -> int:
        return [f.UNKNOWN, *map(self.visit, parts(node))][-1]

    def on_pointer_expression(self, node: Node) -> int:
        value = self.field(node, "argument")
        is_read = self.is_cpp and self.field_text(node, "operator") == "*"
        return self.unwrap(value) if is_read else value

    def on_subscript_expression(self, node: Node) -> int:
        value = self.field(node, "argument")
        self.visit_all(parts(node)[1:])
        return self.index(value) if self.is_cpp else value

    def on_cast_expression(self, node: Node) -> int:
        self.field(node, "value")
        return self.field(node, "type")

    def on_conditional_expression(self, node: Node) -> int:
        self.field(node, "condition")
        return self.either((self.field(node, "consequence"), self.field(node, "alternative")))

    # Calls

    def on_call_expression(self, node: Node) -> int:
        function = node.child_by_field_name("function")
        if function is None:
            return f.UNKNOWN
        line = function.end_point[0] + 1
        if function.type == "field_expression":
            callee = self.nested(Expressions._member, function)
        elif function.type in _NAMES:
            callee = self.named(function)
        else:
            callee = self.visit(function)
        arguments = self.arguments(node.child_by_field_name("arguments"))
        if self.is_cpp and function.type in _NAMES:
            name, types = self.plain(split_name(function)[1]), self.template_arguments(function)
            if types and name in _CASTS:
                return types[0]
            if types and name in _MAKERS:
                return self.collection("promise", [self.construct(types[0], arguments, line)])
            if callee == f.EXTERNAL and name in ("move", "forward") and arguments:
                return arguments[0]
        return self.call(callee, arguments, line)

    def arguments(self, node: Node | None) -> list[int]:
        return [self.visit(argument) for argument in parts(node)]

    def construct(self, made: int, arguments: list[int], line: int) -> int:
        written = self.expressions[made]
        if self.is_cpp and isinstance(written, f.Instance):
            self.call(written.of, arguments, line)
        return made

    def on_new_expression(self, node: Node) -> int:
        made = self.type(node.child_by_field_name("type"))
        self.field(node, "placement")
        self.field(node, "declarator")
        listed = node.child_by_field_name("arguments") or node.child_by_field_name("value")
        return self.construct(made, self.arguments(listed), line_of(node))

    also_on_new_expression: ClassVar = "compound_literal_expression"

    def on_delete_expression(self, node: Node) -> None:
        destructor = self.attribute(self.on_parenthesized_expression(node), DESTRUCTOR)
        self.call(destructor, (), line_of(node), f.CALLS_IMPLICITLY)

    def on_field_initializer(self, node: Node) -> None:
        """`: member(x)` or `: Base(x)`; the name alone does not say which."""
        name, *rest = parts(node) or [node]
        arguments = self.arguments(rest[-1] if rest else None)
        is_simple = name.type != "qualified_identifier"
        target = self.add(f.Free(self.current, self.plain(name))) if is_simple else self.named(name)
        self.use(f.READS, target, line_of(node))
        constructor = self.attribute(self.instance(target), f.INIT)
        if self.plain(split_name(name)[1])[:1].isupper():
            self.call(constructor, arguments, line_of(node), f.CALLS_IMPLICITLY)

    # Locals

    def on_compound_statement(self, node: Node) -> None:
        outer = self.locals.copy()
        self.visit_all(node.named_children)
        self.locals = outer

    also_on_compound_statement: ClassVar = "for_statement catch_clause lambda_expression"

    def on_parameter_declaration(self, node: Node) -> None:
        """Of a lambda or a `catch`."""
        declared = declarator(node.child_by_field_name("declarator"))
        self._bind_local(declared, self.type(node.child_by_field_name("type")))

    def on_for_range_loop(self, node: Node) -> None:
        outer = self.locals.copy()
        base, item = self.type(node.child_by_field_name("type")), self.field(node, "right")
        declared = declarator(node.child_by_field_name("declarator"))
        self._bind_local(declared, base or self.iterate(item))
        self.field(node, "body")
        self.locals = outer

    def declare_local(self, written: Node | None, base: int, declared: Declarator) -> None:
        value = self.initialize(written, base, declared)
        self._bind_local(declared, self.typed(base, declared) or value)

    def initialize(self, written: Node | None, base: int, declared: Declarator) -> int:
        """Reads what a variable starts as, and records the call of its constructor."""
        given, name = declared.value, declared.name
        is_object = written and written.type in _TYPES and not declared.layers & _INDIRECT
        if not (self.is_cpp and is_object and name):
            return self.visit(given)
        if declared.function is not None:
            # `Lock l(mu);` parses as a function whose parameters are types.
            listed = parts(declared.function.child_by_field_name("parameters"))
            self.construct(base, [self._misread(p) for p in listed], line_of(name))
        elif given is None:
            self.call(self.attribute(base, f.INIT), (), line_of(name), f.CALLS_IMPLICITLY)
        elif given.type in ("argument_list", "initializer_list") and len(declared.layers) == 1:
            self.construct(base, self.arguments(given), line_of(name))
        else:
            return self.visit(given)
        return base

    def _misread(self, parameter: Node) -> int:
        name = parameter.child_by_field_name("type")
        if name is None or name.type not in _TYPES:
            return f.UNKNOWN
        inner = parameter.child_by_field_name("declarator")
        if inner is not None and inner.type == "abstract_function_declarator":
            count = len(parts(inner.child_by_field_name("parameters")))
            return self.call(self.named(name), [f.UNKNOWN] * count, line_of(name))
        is_simple = name.type == "type_identifier"
        return self.on_identifier(name) if is_simple else self.on_qualified_identifier(name)

    def _bind_local(self, declared: Declarator, value: int) -> None:
        if "structured_binding_declarator" in declared.layers:
            self.locals.update((self.text(name), f.UNKNOWN) for name in parts(declared.name))
        elif declared.name is not None:
            self.locals[self.text(declared.name)] = value

    def on_return_statement(self, node: Node) -> None:
        value = self.on_parenthesized_expression(node)
        if self.is_cpp and not self.definitions[self.current].declared:
            self.add_result(value)
