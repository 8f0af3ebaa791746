"""PHP's expressions and statements. A property is the member `$name`, apart from methods."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.php.names import Names
from sleuth.index.languages.php.routes import STARTS_ROUTES, LaravelRoutes
from sleuth.index.languages.walker import line_of, parts

NAMES = {"name", "qualified_name", "relative_name", "relative_scope"}


class Expressions(Names):
    literals = frozenset({"integer", "float", "boolean", "nowdoc", "comment", "text"})

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._narrowed_properties: dict[str, int] = {}
        """By its text, each `$this->x` that an `instanceof` around has given a type."""
        self.routes = LaravelRoutes(self)
        self._in_routes = False

    def on_null(self, node: Node) -> int:
        return f.NOTHING

    def on_string(self, node: Node) -> int:
        """Its text is kept where it may be a request's path."""
        is_path = self.source.startswith(b"/", node.start_byte + 1)
        literal = ("string_content", "escape_sequence")
        if not is_path and node.type == "string":
            return f.EXTERNAL
        pieces = [self.text(p) if p.type in literal else self.visit(p) for p in parts(node)]
        return self.joined(*pieces) if is_path else f.EXTERNAL

    also_on_string: ClassVar = "encapsed_string"

    def on_variable_name(self, node: Node) -> int:
        name = self.text(node)
        return self.this() if name == "$this" else self.locals.get(name, f.UNKNOWN)

    def on_name(self, node: Node) -> int:
        return self.use(f.READS, self.named(self.text(node), is_class=False), line_of(node))

    also_on_name: ClassVar = "qualified_name"

    def on_parenthesized_expression(self, node: Node) -> int:
        return [f.UNKNOWN, *map(self.visit, parts(node))][-1]

    also_on_parenthesized_expression: ClassVar = "clone_expression array_element_initializer"

    def on_conditional_expression(self, node: Node) -> int:
        condition = self.field(node, "condition")
        body = self.field(node, "body") if node.child_by_field_name("body") else condition
        return self.either((body, self.field(node, "alternative")))

    def on_binary_expression(self, node: Node) -> int:
        operator = self.field_text(node, "operator")
        right = node.child_by_field_name("right")
        if operator in ("??", "instanceof"):
            left = self.field(node, "left")
            if operator == "??":
                return self.either((left, self.visit(right)))
            self.scope(right)
        else:
            # A long chain of `.` nests to the left, and is read without recursion.
            operands, rest = [right], node.child_by_field_name("left")
            while rest and rest.type == node.type and self.field_text(rest, "operator") == operator:
                operands.append(rest.child_by_field_name("right"))
                rest = rest.child_by_field_name("left")
            values = [self.visit(operand) for operand in (rest, *operands[::-1]) if operand]
            if operator == "." and values and type(self.expressions[values[0]]) is f.String:
                return self.joined(*values)
        return f.EXTERNAL

    def on_array_creation_expression(self, node: Node) -> int:
        nodes = parts(node)
        items = [self.visit(item) for item in nodes]
        method = self.text(nodes[1]).strip("'") if len(nodes) == 2 else ""
        if method.isidentifier() and self.text(nodes[0]) == "$this":
            self.use(f.READS, self.attribute(items[0], method), line_of(node))
        return self.collection("list", items)

    def on_subscript_expression(self, node: Node) -> int:
        return self.index(next(iter([self.visit(part) for part in parts(node)]), f.UNKNOWN))

    # Members and calls

    def scope(self, node: Node | None) -> int:
        """What stands before `::` or after `new`."""
        if node is None or node.type not in NAMES:
            return self.visit(node)
        written = self.text(node)
        if written in ("self", "static", "parent"):
            return self.class_named(written)
        return self.use(f.READS, self.class_named(written), line_of(node))

    def _member(self, node: Node, prefix: str = "") -> int:
        scope, name = node.child_by_field_name("scope"), node.child_by_field_name("name")
        receiver = self.scope(scope) if scope else self.field(node, "object")
        is_static_property = node.type == "scoped_property_access_expression"
        if name is None or (name.type != "name" and not is_static_property):
            self.visit(name)
            return f.UNKNOWN
        return self.attribute(receiver, prefix + self.text(name).lstrip("$"))

    def on_member_access_expression(self, node: Node) -> int:
        value = self.use(f.READS, self._member(node, "$"), node.end_point[0] + 1)
        return self._narrowed_properties.get(self.text(node), value)

    also_on_member_access_expression: ClassVar = (
        "nullsafe_member_access_expression scoped_property_access_expression"
    )

    def on_class_constant_access_expression(self, node: Node) -> int:
        owner, name = self.scope(node.children[0]), self.text(node.children[-1])
        if name == "class":
            return owner
        return self.use(f.READS, self.attribute(owner, name), line_of(node))

    def on_member_call_expression(self, node: Node) -> int:
        line = line_of(node.child_by_field_name("name") or node)
        return self.invoke(self._member(node), node.child_by_field_name("arguments"), line)

    also_on_member_call_expression: ClassVar = (
        "nullsafe_member_call_expression scoped_call_expression"
    )

    def on_function_call_expression(self, node: Node) -> int:
        function = node.child_by_field_name("function")
        is_named = function is not None and function.type in NAMES
        callee = self.named(self.text(function), False) if is_named else self.visit(function)
        return self.invoke(callee, node.child_by_field_name("arguments"), line_of(node))

    def invoke(self, callee: int, listed: Node | None, line: int) -> int:
        given = parts(listed)
        if given and given[0].type == "variadic_placeholder":
            return self.use(f.READS, callee, line)
        values = tuple(self.visit(next(reversed(parts(argument)), None)) for argument in given)
        keywords = tuple(f"${name}" for a in given if (name := self.field_text(a, "name")))
        if callee <= f.NOTHING:
            return f.UNKNOWN
        return self.use(f.CALLS, self.add(f.Call(callee, values, keywords)), line)

    # Statements

    def on_assignment_expression(self, node: Node) -> int:
        value = self.field(node, "right")
        self.assign(node.child_by_field_name("left"), value, node)
        return value

    also_on_assignment_expression: ClassVar = "reference_assignment_expression"

    def on_expression_statement(self, node: Node) -> None:
        documented = self.doc_comment(node)
        self._take_types(documented)
        has_routes = bool(STARTS_ROUTES.match(self.source, node.start_byte))
        self._visit_statement(node, node.named_children, has_routes)
        self._take_types(documented)

    def _visit_statement(self, node: Node, inside: list[Node], has_routes: bool) -> None:
        is_outermost = has_routes and not self._in_routes
        self._in_routes |= is_outermost
        self.visit_all(inside)
        if is_outermost:
            self._in_routes = False
            self.routes.read(node)

    def _take_types(self, documented: dict[str, str]) -> None:
        for name, written in documented.items():
            if name.startswith("$"):
                self.locals[name] = self.declared(None, written)

    def assign(self, target: Node | None, value: int, statement: Node) -> None:
        if target is None:
            return
        if target.type == "variable_name":
            self.locals[self.text(target)] = value
            if written := statement.child_by_field_name("right"):
                self.routes.arrays[self.text(target)] = written
        elif target.type in ("list_literal", "by_ref"):
            for part in parts(target):
                self.nested(lambda _, inner: self.assign(inner, f.UNKNOWN, statement), part)
        else:
            self.visit(target)
            owner = self.enclosing(f.CLASS)
            if owner is not None and self.field_text(target, "object") == "$this":
                variable = self.variable(owner, "$" + self.field_text(target, "name"))
                if variable is not None:
                    self.add_result(value, variable)

    def on_foreach_statement(self, node: Node) -> None:
        source, *rest = parts(node) or [node]
        item, before = self.iterate(self.visit(source)), self.locals.copy()
        for target in rest[:1]:
            *keys, last = parts(target) if target.type == "pair" else [target]
            for key in keys:
                self.assign(key, f.EXTERNAL, node)
            self.assign(last, item, node)
        self._take_types(self.doc_comment(node))
        self._visit_statement(
            node, rest[1:], b"Route::" in self.source[node.start_byte : node.end_byte]
        )
        self.merge(before)

    def on_if_statement(self, node: Node) -> None:
        condition = node.child_by_field_name("condition")
        self.visit(condition)
        narrowed, before = self._narrowed(condition), self._narrowed_properties
        self._narrowed_properties = before | dict(narrowed)
        variables = [(name, value) for name, value in narrowed if name in self.locals]
        self.branch(node.child_by_field_name("body"), variables)
        self._narrowed_properties = before
        for alternative in node.children_by_field_name("alternative"):
            self.branch(alternative)

    also_on_if_statement: ClassVar = "else_if_clause"

    def _narrowed(self, condition: Node | None) -> list[tuple[str, int]]:
        test = next(iter(parts(condition)), None)
        while test and self.field_text(test, "operator") == "&&":
            test = test.child_by_field_name("left")
        if test is None or self.field_text(test, "operator") != "instanceof":
            return []
        name, written = self.field_text(test, "left"), self.field_text(test, "right")
        if written.startswith("$"):
            return []
        return [(name, self.instance(self.class_named(written)))]

    def on_case_statement(self, node: Node) -> None:
        before = self.locals.copy()
        self.visit_all(node.named_children)
        self.merge(before)

    also_on_case_statement: ClassVar = "default_statement while_statement"

    def on_catch_clause(self, node: Node) -> None:
        caught = self.declared(node.child_by_field_name("type"))
        self.assign(node.child_by_field_name("name"), caught, node)
        self.branch(node.child_by_field_name("body"))

    def on_return_statement(self, node: Node) -> None:
        if STARTS_ROUTES.match(self.source, node.start_byte):
            self._visit_statement(node, node.named_children, True)
        else:
            self.add_result(self.on_parenthesized_expression(node))

    def on_require_expression(self, node: Node) -> None:
        """Only a literal path counts, alone or after `__DIR__`."""
        self.visit_all(node.named_children)
        written = "".join(self.text(next(iter(parts(node)), None)).split()).strip("()")
        path = written.removeprefix("__DIR__.").strip("'\"").lstrip("/")
        if path.endswith(".php") and not any(mark in path for mark in "$'\"("):
            self.import_module(path, line_of(node))

    also_on_require_expression: ClassVar = (
        "require_once_expression include_expression include_once_expression"
    )
