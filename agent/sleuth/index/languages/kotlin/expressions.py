"""Kotlin's types, expressions and statements."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.nominal.names import INVOKED, POSITIONAL, RECEIVER, TRAILING
from sleuth.index.languages.nominal.walker import Arguments, NominalWalker, last
from sleuth.index.languages.walker import child, children, line_of, parts

TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "non_nullable_type")
_CONSTANTS = {"true": "boolean", "false": "boolean", "break": "void", "continue": "void"}


class KotlinExpressions(NominalWalker):
    literals = frozenset({"label"})
    literal_types: ClassVar = {"character_literal": "char"}

    # Types

    def type_of(self, node: Node | None) -> int:
        return self.visit(node)

    def declared_in(self, node: Node | None) -> int:
        return self.visit(child(node, *TYPES))

    def on_user_type(self, node: Node) -> int:
        names = children(node, "identifier")
        of = None
        for name in names[:-1]:
            of = self.type_name(name, of)
        return self.named_type(names[-1], of, self._type_arguments(node)) if names else f.UNKNOWN

    def _type_arguments(self, node: Node) -> tuple[int, ...]:
        return tuple(self.declared_in(p) for p in parts(child(node, "type_arguments")))

    also_declared_in: ClassVar = "nullable_type parenthesized_type non_nullable_type"

    def on_function_type(self, node: Node) -> int:
        index = self.define(f.FUNCTION, "", line_of(node), flags=f.SIGNATURE)
        with self.enter(index) as signature:
            *receiver, result = children(node, *TYPES) or [node]
            if receiver:
                self.add_hidden(RECEIVER, self.visit(receiver[0]))
            for p in parts(child(node, "function_type_parameters")):
                self.parameter("", self.visit(p) if p.type in TYPES else self.declared_in(p))
            signature.declared = self.visit(result) if result != node else f.UNKNOWN
        return self.ref(index)

    # Literals and names

    def on_number_literal(self, node: Node) -> int:
        return self.builtin("long" if self.text(node).endswith("L") else "int")

    def on_float_literal(self, node: Node) -> int:
        return self.builtin("float" if self.text(node).endswith(("f", "F")) else "double")

    def on_string_literal(self, node: Node) -> int:
        inner = children(node, "interpolation")
        self.visit_all(inner)
        is_plain = node.type == "string_literal" and not inner and "$" not in self.text(node)
        return self.string(node) if is_plain else self.builtin("String")

    also_on_string_literal: ClassVar = "multiline_string_literal"

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if name == "null":
            return f.NOTHING
        return self.builtin(_CONSTANTS[name]) if name in _CONSTANTS else self.value_named(node)

    def on_this_expression(self, node: Node) -> int:
        """Whether a lambda has a receiver depends on what it is passed to."""
        label, owner = self.text(child(node, "identifier")), self.current
        while label and owner > 0 and self.definitions[owner].name != label:
            owner = self.definitions[owner].parent
        return self.add(f.Lookup(RECEIVER, "value", owner)) if owner else f.UNKNOWN

    def on_super_expression(self, node: Node) -> int:
        written = self.expressions[self.declared_in(node)]
        return written.of if isinstance(written, f.Instance) else self.base()

    def on_navigation_expression(self, node: Node) -> int:
        found = parts(node)
        if found[1:] and self.source.endswith(b"::class.java", node.start_byte, node.end_byte):
            return self.visit(found[0])
        if found[1:] and self.source.endswith(b"::class", node.start_byte, node.end_byte):
            return self.builtin("KClass", self.instance(self.visit(found[0])))
        return self.value_named(found[-1], self.visit(found[0])) if found[1:] else f.UNKNOWN

    def on_callable_reference(self, node: Node) -> int:
        name, *before = node.children[::-1]
        receiver = next((part for part in before if part.is_named), None)
        if receiver and self.text(receiver) in self.locals:
            of: int | None = self.locals[self.text(receiver)]
        else:
            of = self.visit(receiver) if receiver else None
        if name.type == "class":
            return self.builtin("KClass", of or f.UNKNOWN)
        self.refer_to_method(name, of)
        return f.UNKNOWN

    # Calls

    def arguments(self, node: Node, trailing: Node | None = None) -> Arguments:
        written = []
        for argument in parts(child(node, "value_arguments")):
            name = self.text(child(argument, "identifier")) if child(argument, "=") else POSITIONAL
            written.append((name, self.visit(last(argument))))
        if trailing:
            written.append((TRAILING, self.visit(last(trailing))))
        return Arguments.of(written)

    def on_call_expression(self, node: Node) -> int:
        callee, trailing = node.named_children[0], child(node, "annotated_lambda")
        has_parentheses = child(node, "value_arguments") is not None
        if callee.type == "call_expression" and not has_parentheses:
            node, callee = callee, callee.named_children[0]
        name, of = callee, None
        if callee.type == "navigation_expression":
            name, of = callee.named_children[-1], self.visit(callee.named_children[0])
        elif callee.type != "identifier":
            of = self.visit(callee)
            return self.invoke("invoke", of, self.arguments(node, trailing), line_of(node))
        arguments = self.arguments(node, trailing)
        local = self.locals.get(self.text(name), f.UNKNOWN)
        if isinstance(self.expressions[local], f.Ref) and (of is None or self._extends(local)):
            return self.call(local, arguments.values, line_of(name))
        if of is None and local:
            self.add_hidden(self.text(name) + INVOKED, local)
        return self.invoke(
            self.text(name), of, arguments, line_of(name), self._type_arguments(node)
        )

    def _extends(self, function: int) -> bool:
        node = self.expressions[function]
        return isinstance(node, f.Ref) and RECEIVER in self.definitions[node.definition].members

    def on_infix_expression(self, node: Node) -> int:
        found = parts(node)
        of, name, argument = self.visit(found[0]), found[len(found) // 2], self.visit(found[-1])
        return self.invoke(self.text(name), of, Arguments((argument,)), line_of(name))

    def on_constructor_invocation(self, node: Node) -> int:
        return self.construct(self.declared_in(node), self.arguments(node), line_of(node))

    def on_lambda_literal(self, node: Node) -> int:
        written = child(node, "lambda_parameters")
        # With none written, it takes `it` or nothing.
        index = self.define_closure(node)
        with self.enter(index):
            for p in parts(written):
                self.parameter(self.text(child(p, "identifier")), self.declared_in(p))
                self._destructure(p)
            if not child(node, "->"):
                around = self.locals.get("it")
                self.parameter("it", f.UNKNOWN, f.UNKNOWN if around is None else around)
            values = [self.visit(statement) for statement in parts(node) if statement != written]
            self.add_result(values[-1] if values else f.UNKNOWN)
        return self.ref(index)

    # Operators

    def on_as_expression(self, node: Node) -> int:
        self.field(node, "left")
        return self.field(node, "right")

    def on_is_expression(self, node: Node) -> int:
        self.visit_all(node.named_children)
        return self.builtin("boolean")

    also_on_is_expression: ClassVar = "in_expression"

    def on_unary_expression(self, node: Node) -> int:
        return self.field(node, "argument")

    def on_spread_expression(self, node: Node) -> int:
        return self.iterate(self.visit(last(node)))

    def on_annotation(self, node: Node) -> int:
        invoked = child(node, "constructor_invocation") or node
        written = self.expressions[self.visit(child(invoked, "user_type"))]
        if not isinstance(written, f.Instance):
            return f.UNKNOWN
        return self.add(f.Call(written.of, *self.arguments(invoked)))

    def on_collection_literal(self, node: Node) -> int:
        return self.collection("list", map(self.visit, parts(node)))

    def on_annotated_expression(self, node: Node) -> int:
        return [self.visit(part) for part in node.named_children][-1]

    def on_index_expression(self, node: Node) -> int:
        of, *keys = map(self.visit, parts(node))
        above, name = node.parent, "get"
        if above and above.type == "assignment" and above.child_by_field_name("left") == node:
            name, keys = "set", [*keys, f.UNKNOWN]
        return self.invoke(name, of, Arguments(tuple(keys)), line_of(node), how=f.CALLS_IMPLICITLY)

    # Statements

    def on_block(self, node: Node) -> int:
        with self.block():
            values = [self.visit(statement) for statement in parts(node)]
        return values[-1] if values else f.UNKNOWN

    def on_if_expression(self, node: Node) -> int:
        condition = node.child_by_field_name("condition")
        self.visit(condition)
        values: list[int] = []
        for branch in (part for part in parts(node) if part != condition):
            with self.block():
                if not values and condition and child(condition, "is"):
                    self._narrow(condition.child_by_field_name("left"), condition)
                values.append(self.visit(branch))
        return values[0] if values else f.UNKNOWN

    def _narrow(self, subject: Node | None, test: Node) -> None:
        """A smart cast."""
        if subject and subject.type == "identifier" and (written := last(test)):
            self.locals[self.text(subject)] = self.visit(written)

    def on_when_expression(self, node: Node) -> int:
        subject = child(node, "when_subject")
        values = []
        with self.block():
            value, name = self.visit(last(subject)), last(subject)
            if variable := child(subject, "variable_declaration"):
                self.bind_local(variable, value)
                name = child(variable, "identifier")
            for entry in children(node, "when_entry"):
                tests = entry.children_by_field_name("condition")
                with self.block():
                    self.visit_all(tests)
                    if len(tests) == 1 and tests[0].type == "type_test" and child(tests[0], "is"):
                        self._narrow(name, tests[0])
                    values.append(self.visit(last(entry)))
        return values[0] if len(set(values)) == 1 else f.UNKNOWN

    def bind_local(self, variable: Node, value: int) -> None:
        declared = self.declared_in(variable)
        self.expect(value, declared)
        self.locals[self.text(child(variable, "identifier"))] = declared or value
        self._destructure(variable)

    def _destructure(self, node: Node) -> None:
        for variable in children(node, "variable_declaration"):
            self.locals[self.text(child(variable, "identifier"))] = self.declared_in(variable)

    def on_for_statement(self, node: Node) -> None:
        variable = child(node, "variable_declaration", "multi_variable_declaration")
        rest = [part for part in parts(node) if part != variable and part.type != "label"]
        with self.block():
            if variable and rest:
                self.bind_local(variable, self.iterate(self.visit(rest.pop(0))))
            self.visit_all(rest)

    def on_catch_block(self, node: Node) -> None:
        with self.block():
            self.bind_local(node, f.UNKNOWN)
            self.visit(child(node, "block"))

    def on_return_expression(self, node: Node) -> None:
        label = node.child_by_field_name("label")
        self.visit_all([part for part in parts(node) if part != label])
