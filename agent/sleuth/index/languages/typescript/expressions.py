"""The expressions, patterns and control flow of JavaScript."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.typescript.annotations import Annotations
from sleuth.index.languages.walker import line_of, parts

_CHOOSING = ("||", "??", "&&")
_TYPED_BY_PLACE = ("arrow_function", "function_expression", "object")
_COPYING_BUILTINS = ("Object.assign", "Object.setPrototypeOf")
_COPYING_PACKAGES = ("merge-descriptors", "utils-merge", "object-assign", "setprototypeof")
_STRINGS = ("string", "template_string")


class Expressions(Annotations):
    literals = frozenset({"number", "regex", "true", "false", "comment", "jsx_text"})

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.receivers: dict[int, int] = {}
        """What `this` is in each definition that has its own."""

    def string(self, node: Node | None) -> str | None:
        return self.text(node)[1:-1] if node is not None and node.type in _STRINGS else None

    def on_null(self, node: Node) -> int:
        return f.NOTHING

    also_on_null: ClassVar = "undefined jsx_closing_element"

    def on_template_string(self, node: Node) -> int:
        pieces = [
            self.on_parenthesized_expression(part)
            if part.type == "template_substitution"
            else self.text(part)
            for part in node.named_children
        ]
        return self.joined(*pieces or [""])

    def on_string(self, node: Node) -> int:
        return self.joined(self.text(node)[1:-1])

    def on_augmented_assignment_expression(self, node: Node) -> None:
        before, added = self.field(node, "left"), self.field(node, "right")
        name = self.field_text(node, "left")
        held = self.expressions[before]
        first = self.expressions[held.options[0]] if isinstance(held, f.Either) else held
        if name in self.locals and isinstance(first, f.String):
            self.locals[name] = self.joined(before, added)

    def on_identifier(self, node: Node) -> int:
        return self.read(self.text(node), line_of(node))

    also_on_identifier: ClassVar = "shorthand_property_identifier"

    def on_this(self, node: Node) -> int:
        index = self.current
        while index >= 0 and index not in self.receivers:
            index = self.definitions[index].parent
        return self.receivers.get(index, f.UNKNOWN)

    def on_super(self, node: Node) -> int:
        return self.base()

    def member(self, node: Node) -> int:
        return self.attribute(self.field(node, "object"), self.field_text(node, "property"))

    def on_member_expression(self, node: Node) -> int:
        return self.use(f.READS, self.member(node), node.end_point[0] + 1)

    def on_subscript_expression(self, node: Node) -> int:
        of, index = self.field(node, "object"), node.child_by_field_name("index")
        if name := self.string(index):
            return self.use(f.READS, self.attribute(of, name), line_of(node))
        if index is not None and index.type == "number":
            return self.index(of, self.key(self.text(index)))
        self.visit(index)
        return self.index(of)

    def on_parenthesized_expression(self, node: Node) -> int:
        values = [self.visit(part) for part in parts(node)]
        return values[-1] if values else f.UNKNOWN

    also_on_parenthesized_expression: ClassVar = "non_null_expression sequence_expression"

    def on_await_expression(self, node: Node) -> int:
        return self.unwrap(self.on_parenthesized_expression(node))

    def on_as_expression(self, node: Node) -> int:
        inner = parts(node)
        value = self.visit(inner[0])
        declared = self.annotation(inner[1]) if len(inner) > 1 else f.UNKNOWN
        self.expect(value, declared)
        return declared if declared and node.type == "as_expression" else value

    also_on_as_expression: ClassVar = "satisfies_expression"

    def on_ternary_expression(self, node: Node) -> int:
        condition = node.child_by_field_name("condition")
        self.visit(condition)
        chosen = self.branch(node.child_by_field_name("consequence"), self._narrowed(condition))
        return self.either((chosen, self.branch(node.child_by_field_name("alternative"))))

    also_on_ternary_expression: ClassVar = "if_statement"

    def _narrowed(self, test: Node | None) -> list[tuple[str, int]]:
        while test is not None and (
            test.type == "parenthesized_expression" or self.field_text(test, "operator") == "&&"
        ):
            test = next(iter(parts(test)), None)
        if test is None or self.field_text(test, "operator") != "instanceof":
            return []
        left = test.child_by_field_name("left")
        if left is None or left.type != "identifier":
            return []
        return [(self.text(left), self.instance(self.field(test, "right")))]

    def on_binary_expression(self, node: Node) -> int:
        chain = []
        left: Node | None = node
        while left is not None and left.type == "binary_expression":
            chain.append(left)
            left = left.child_by_field_name("left")
        value = self.visit(left)
        for link in reversed(chain):
            right, operator = self.field(link, "right"), self.field_text(link, "operator")
            if operator == "+":
                value = self.joined(value, right)
            elif operator not in _CHOOSING:
                value = f.EXTERNAL
            else:
                value = right if operator == "&&" else self.either((value, right))
        return value

    def on_array(self, node: Node) -> int:
        nodes = parts(node)
        items = [self.visit(item) for item in nodes]
        if any(item.type == "spread_element" for item in nodes):
            return self.collection("list", items)
        return self.sequence(items)

    def on_spread_element(self, node: Node) -> int:
        return self.iterate(self.on_parenthesized_expression(node))

    def on_yield_expression(self, node: Node) -> None:
        self.add_result(self.collection("stream", [self.on_parenthesized_expression(node)]))

    def on_return_statement(self, node: Node) -> None:
        if node.named_child_count:
            self.give_back(self.on_parenthesized_expression(node))

    def give_back(self, value: int) -> None:
        self.add_result(value)
        self.expect(value, self.definitions[self.current].declared)

    # Calls

    def callee(self, node: Node | None) -> int:
        """Like `visit`, but the last name is not recorded as read."""
        if node is not None and node.type == "member_expression":
            return self.member(node)
        if node is not None and node.type == "identifier" and self.text(node) not in self.locals:
            return self.lookup(self.text(node))
        return self.visit(node)

    def plain_call(self, node: Node, function: Node) -> int:
        if function.type == "await_expression" and parts(function):
            # The grammar reads `await f<T>()` as a call of `await f`.
            function = parts(function)[0]
        callee = self.callee(function)
        if function.type == "super":
            callee = self.attribute(callee, f.INIT)
        self.type_arguments(node)
        given = node.child_by_field_name("arguments")
        arguments: list[int] = []
        spreads = False
        for argument in parts(given):
            value = self.argument(argument, node)
            spreads = spreads or argument.type == "spread_element"
            if spreads:
                continue
            passed = self.expressions[value]
            if isinstance(passed, f.Ref) and argument.type in _TYPED_BY_PLACE:
                self.definitions[passed.definition].passed_to = (callee, len(arguments))
            arguments.append(value)
        if len(arguments) > 1 and self._copies_members(function, callee):
            receiver = parts(given)[0]
            if receiver.type == "identifier":
                self.locals[self.text(receiver)] = self.either(arguments)
        target = self.expressions[callee]
        if isinstance(target, f.Attribute) and target.name in ("call", "apply", "bind"):
            if target.name == "bind":
                return self.either((target.of, self.call(callee, arguments, line_of(node))))
            passed_on = arguments[1:] if target.name == "call" else []
            line = function.end_point[0] + 1
            indirect = self.call(target.of, passed_on, line, f.CALLS_IMPLICITLY)
            return self.either((indirect, self.call(callee, arguments, line)))
        if callee == f.EXTERNAL:
            return self._builtin_result(node, self.text(function), arguments)
        call = self.add(f.Call(callee, tuple(arguments), (), spreads))
        return self.use(f.CALLS, call, function.end_point[0] + 1) if callee else f.UNKNOWN

    def argument(self, node: Node, call: Node) -> int:
        return self.visit(node)

    def _copies_members(self, function: Node, callee: int) -> bool:
        """Whether a call gives its first argument the members of the others."""
        named = self.expressions[callee]
        if isinstance(named, f.Slot):
            named = self.expressions[self.definitions[named.owner].members[named.name][0]]
        if isinstance(named, f.Imported):
            return named.module in _COPYING_PACKAGES
        return callee == f.EXTERNAL and self.text(function) in _COPYING_BUILTINS

    def _builtin_result(self, node: Node, name: str, arguments: list[int]) -> int:
        if name in ("Object.assign", "Object.freeze", "Object.create"):
            return self.either(arguments)
        if name == "Promise.resolve":
            return self.collection("promise", arguments)
        if name == "Array.from" and len(arguments) == 1:
            return self.collection("list", [self.iterate(arguments[0])])
        if name == "Object.values" and arguments:
            return self.collection("list", [self.index(arguments[0])])
        if node.type != "new_expression" or name == "Proxy":
            return f.UNKNOWN
        if name in ("Map", "WeakMap", "Set", "Array"):
            return self.collection(
                "map" if "Map" in name else "list", self.type_arguments(node)[-1:]
            )
        return f.EXTERNAL

    def on_new_expression(self, node: Node) -> int:
        constructor = node.child_by_field_name("constructor")
        if constructor is None:
            return f.UNKNOWN
        made = self.plain_call(node, constructor)
        call = self.expressions[made]
        if not isinstance(call, f.Call):
            return made
        # A plain function can be a constructor too.
        return self.either((made, self.instance(self.attribute(call.callee, "prototype"))))

    def on_jsx_opening_element(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        if name is not None and (
            name.type == "member_expression" or not self.text(name)[:1].islower()
        ):
            self.call(self.callee(name), (), line_of(name))
        self.visit_all(node.children_by_field_name("attribute"))

    also_on_jsx_opening_element: ClassVar = "jsx_self_closing_element"

    # Patterns and blocks

    def destructure(self, pattern: Node | None, value: int) -> list[tuple[str, int]]:
        """The names that a pattern binds, each with its value."""
        found = []
        stack = [(pattern, value)]
        while stack:
            node, value = stack.pop()
            match node.type if node else None, node:
                case "identifier" | "shorthand_property_identifier_pattern", _:
                    found.append((self.text(node), value))
                case "assignment_pattern" | "object_assignment_pattern", Node() as node:
                    value = self.either((value, self.field(node, "right")))
                    stack.append((node.child_by_field_name("left"), value))
                case "array_pattern", _:
                    for position, item in enumerate(parts(node)):
                        stack.append((item, self.index(value, self.key(str(position)))))
                case "object_pattern", _:
                    stack += [self._property_pattern(part, value) for part in parts(node)]
                case "rest_pattern", _:
                    stack += [(part, f.UNKNOWN) for part in parts(node)]
                case _:
                    self.visit(node)
        return found

    def _property_pattern(self, node: Node, of: int) -> tuple[Node | None, int]:
        key = node.child_by_field_name("key") or node.child_by_field_name("left") or node
        value = f.UNKNOWN
        if node.type != "rest_pattern":
            value = self.use(
                f.READS, self.attribute(of, self.string(key) or self.text(key)), line_of(key)
            )
        return (node.child_by_field_name("value") if node.type == "pair_pattern" else node), value

    def on_statement_block(self, node: Node) -> None:
        before = self.locals.copy()
        self.visit_all(node.named_children)
        inner = self.locals.copy()
        self.merge(before)
        for statement in node.named_children if inner != before else ():
            if statement.type == "lexical_declaration":
                for declarator in parts(statement):
                    if (name := self.field_text(declarator, "name")) in before:
                        self.locals[name] = before[name]

    def on_switch_case(self, node: Node) -> None:
        before = self.locals.copy()
        self.visit_all(node.named_children)
        self.merge(before)

    def on_for_in_statement(self, node: Node) -> None:
        source = self.field(node, "right")
        item = self.iterate(source) if self.field_text(node, "operator") == "of" else f.EXTERNAL
        for name, value in self.destructure(node.child_by_field_name("left"), item):
            self.bind(name, value)
        self.field(node, "body")

    def on_catch_clause(self, node: Node) -> None:
        for name, value in self.destructure(node.child_by_field_name("parameter"), f.UNKNOWN):
            self.bind(name, value)
        self.field(node, "body")
