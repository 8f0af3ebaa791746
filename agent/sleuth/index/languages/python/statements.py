"""Python's statements: imports, assignments and control flow."""

import inspect
import re
from typing import ClassVar, Final

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.outline import Outline
from sleuth.index.languages.python.expressions import Expressions
from sleuth.index.languages.walker import line_of, parts

_IS_MAIN: Final = re.compile(r"__name__ *== *.__main__.|.__main__. *== *__name__")
_TYPE_ALIAS: Final = re.compile(
    r"\w+ *: *(?:\w+\.)?TypeAlias\b"
    r"|_*[A-Z]\w*[a-z]\w* *= *(?:\w+\.)*(?:_*[A-Z]\w*[a-z]\w*(?:\[| *\|)|(?:tuple|list|dict|set)\[)"
)
"""An assignment that names a type, told by its annotation or by how its names are written."""


def last_name(text: str) -> str:
    """`route` of `app.route("/")`, and `Generic` of `t.Generic[T]`."""
    return text.partition("(")[0].partition("[")[0].rpartition(".")[2]


class Statements(Expressions):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._outer_names: dict[tuple[int, str], int] = {}
        """Where each name that a function declares `global` or `nonlocal` lives."""
        self._typed_locals: dict[tuple[int, str], int] = {}

    # Imports

    def on_import_statement(self, node: Node) -> None:
        for imported in node.children_by_field_name("name"):
            module, alias = self._name_and_alias(imported)
            value = self.import_module(module, line_of(imported))
            top = module.partition(".")[0]
            self.bind(alias or top, value if alias else self.add(f.Imported(top)))

    def on_import_from_statement(self, node: Node) -> None:
        module = "".join(self.field_text(node, "module_name").split())
        whole = self.import_module(module, line_of(node))
        for imported in node.children_by_field_name("name"):
            name, alias = self._name_and_alias(imported)
            self.bind(alias or name, self.import_name(module, name, line_of(imported)))
        if node.children[-1].type == "wildcard_import":
            self.definitions[0].stars = (whole, *self.definitions[0].stars)

    def on_future_import_statement(self, node: Node) -> None:
        self.import_module("__future__", line_of(node))

    def _name_and_alias(self, node: Node) -> tuple[str, str]:
        if node.type == "aliased_import":
            return self.field_text(node, "name"), self.field_text(node, "alias")
        return self.text(node), ""

    # Assignments

    def on_assignment(self, node: Node) -> int:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        declared = self.annotation(node.child_by_field_name("type"))
        value = self.keyed(right) if right else f.NOTHING
        if right and right.type == "call" and self.current == 0:
            self._note_type_var(self.text(left), right)
            if (bound := self.type_var_bounds.get(self.text(left))) is not None:
                value = self._class_of(bound)
        elif right and self.current == 0 and _TYPE_ALIAS.match(self.text(node)):
            alias = self.define(f.ALIAS, "", line_of(node))
            with self.inside(alias) as definition:
                definition.declared = self.annotation(right)
            value = self.either((value, self.ref(alias)))
        self.assign(left, self.labelled(value, self.text(left)), node, declared)
        is_annotated = self.current == 0 and "Annotated[" in self.text(right)[:40]
        if is_annotated and (variable := self.variable(0, self.text(left))):
            # What the annotation calls is part of the alias, and so of all that use the alias.
            user, self.user = self.user, variable
            self.annotation(right)
            self.user = user
        return value

    def on_augmented_assignment(self, node: Node) -> None:
        left = node.child_by_field_name("left")
        before, added = self.visit(left), self.field(node, "right")
        operator = self.field_text(node, "operator")
        self.operate(before, operator, added, node)
        if left is None or left.type != "identifier" or operator != "+=":
            return
        name = self.text(left)
        if (variable := self.variable(self.current, name)) is not None:
            self.add_result(self.joined(before, added, value=f.NOTHING), variable)
        elif name in self.locals and isinstance(self.expressions[before], f.String | f.Text):
            self.locals[name] = self.joined(before, added)

    def _note_type_var(self, name: str, call: Node) -> None:
        if last_name(self.field_text(call, "function")) == "TypeVar":
            self.type_var_bounds[name] = f.UNKNOWN
            for argument in parts(call.child_by_field_name("arguments")):
                if self.field_text(argument, "name") == "bound":
                    self.type_var_bounds[name] = self.annotation(
                        argument.child_by_field_name("value")
                    )

    def assign_name(self, name: str, value: int, statement: Node | None, declared: int) -> None:
        owner = self._outer_names.get((self.current, name), self.current)
        if self.definitions[owner].role == f.FUNCTION or statement is None:
            if declared:
                self._typed_locals[owner, name] = declared
            if declared := self._typed_locals.get((owner, name), f.UNKNOWN):
                value = self.either((declared, value))
            self.add_member(owner, name, value)
        else:
            self._assign_variable(owner, name, value, statement, declared)
        self.locals[name] = value
        if declared and self.definitions[owner].role != f.FUNCTION:
            del self.locals[name]

    def assign_attribute(
        self, target: Node, value: int, statement: Node | None, declared: int
    ) -> None:
        receiver, name = self.field(target, "object"), self.field_text(target, "attribute")
        this = self.expressions[receiver]
        if self._may_have_setter(this, name):
            self.call(self.attribute(receiver, f"{name}="), (), line_of(target), f.CALLS_IMPLICITLY)
        if isinstance(this, f.This) and name:
            roles = {self.definitions[d].role for d in self.bound(this.owner, name)}
            if roles <= {f.VARIABLE}:
                self._assign_variable(this.owner, name, value, statement or target, declared)
            elif self._is_method(this.owner, name) and self.as_plain(value) > f.NOTHING:
                self.add_member(this.owner, name, value)  # an instance may replace its method
            if not roles:
                return
        self.use(f.READS, self.attribute(receiver, name), line_of(target))

    def _is_method(self, cls: int, name: str) -> bool:
        """A decorator may have made a property of it."""
        found = (self.definitions[index] for index in self.bound(cls, name))
        return all(member.role == f.FUNCTION and not member.decorators for member in found)

    def _may_have_setter(self, receiver: f.Expression, name: str) -> bool:
        if not isinstance(receiver, f.This):
            return True
        cls = self.definitions[receiver.owner]
        if f"{name}=" in cls.members or "__setattr__" in cls.members:
            return True
        if (variable := self.variable(receiver.owner, name)) is not None:
            flags = self.definitions[variable].flags
            return bool(flags & f.MAY_DESCRIBE or (cls.bases and flags & f.OF_INSTANCE))
        return bool(cls.bases) and name not in cls.members

    def _assign_variable(
        self, owner: int, name: str, value: int, statement: Node, declared: int
    ) -> None:
        variable = self.variable(owner, name)
        if variable is None:
            outline = self.outline("variable", statement)
            self._document_variable(outline, statement)
            flags = self._variable_flags(owner, value)
            variable = self.define(f.VARIABLE, name, line_of(statement), outline, flags, owner)
            self.add_member(owner, name, self.ref(variable))
        definition = self.definitions[variable]
        definition.declared = definition.declared or declared
        self.add_result(value, variable)

    def _variable_flags(self, owner: int, value: int) -> int:
        if self.definitions[owner].role != f.CLASS:
            return 0
        if owner != self.current:
            return f.OF_INSTANCE
        return f.MAY_DESCRIBE if type(self.expressions[value]) is f.Call else 0

    def _document_variable(self, outline: Outline, statement: Node) -> None:
        """Sphinx's two forms: `#:` lines above, or a string below."""
        if b"#:" in self.source[max(statement.start_byte - 200, 0) : statement.start_byte]:
            self.add_doc_comment(outline, statement.parent or statement, ("#:",))
        if outline.docstring:
            outline.docstring = re.sub(r"(?m)^: ?", "", outline.docstring)
        elif self.source[statement.end_byte : statement.end_byte + 40].lstrip().startswith(b'"""'):
            self._take_docstring(outline, (statement.parent or statement).next_named_sibling)
            outline.end_line = outline.doc_lines[1] if outline.doc_lines else outline.end_line

    def on_global_statement(self, node: Node) -> None:
        for name in parts(node):
            self._outer_names[self.current, self.text(name)] = 0

    def on_nonlocal_statement(self, node: Node) -> None:
        for name in map(self.text, parts(node)):
            if (holder := self.holder(name)) is not None:
                self._outer_names[self.current, name] = holder

    def on_type_alias_statement(self, node: Node) -> None:
        name = self.field_text(node, "left").partition("[")[0]
        alias = self.define(f.ALIAS, name, line_of(node), self.outline("type", node))
        self.bind_definition(alias)
        with self.inside(alias) as definition:
            definition.declared = self.annotation(node.child_by_field_name("right"))

    # Control flow

    def on_block(self, node: Node) -> None:
        before = self.locals.copy()
        self.visit_all(node.named_children)
        self.merge(before)

    def on_if_statement(self, node: Node) -> None:
        condition = node.child_by_field_name("condition")
        self.tested(condition)
        if self.current == 0 and _IS_MAIN.fullmatch(self.text(condition)):
            self.add_member(0, f.MAIN, f.EXTERNAL)
        if narrowed := self._narrowed(condition):
            self.branch(node.child_by_field_name("consequence"), narrowed)
        else:
            self.field(node, "consequence")
        self.visit_all(node.children_by_field_name("alternative"))

    also_on_if_statement: ClassVar = "elif_clause"

    def on_while_statement(self, node: Node) -> None:
        self.tested(node.child_by_field_name("condition"))
        self.field(node, "body")
        self.field(node, "alternative")

    def on_else_clause(self, node: Node) -> None:
        """What it assigns to a name does not hide the `def` of that name in another branch."""
        before = self.locals.copy()
        self.visit_all(node.named_children)
        for name in self.locals.keys() - before.keys():
            if any(self.definitions[d].role == f.FUNCTION for d in self.bound(self.current, name)):
                del self.locals[name]

    def on_assert_statement(self, node: Node) -> None:
        self.visit_all(node.named_children)
        self.locals.update(self._narrowed(next(iter(parts(node)), None)))

    def _narrowed(self, test: Node | None) -> list[tuple[str, int]]:
        while (
            test and test.type == "boolean_operator" and self.field_text(test, "operator") == "and"
        ):
            test = test.child_by_field_name("left")
        if test is None or test.type != "call" or self.field_text(test, "function") != "isinstance":
            return []
        arguments = parts(test.child_by_field_name("arguments"))
        if len(arguments) != 2 or self.text(arguments[0]) not in self.locals:
            return []
        narrowed = self.annotation(arguments[1])
        return [(self.text(arguments[0]), narrowed)] if narrowed else []

    def on_for_statement(self, node: Node) -> None:
        self.loop(node)
        self.field(node, "body")
        self.field(node, "alternative")

    def on_with_statement(self, node: Node) -> None:
        for part in parts(node):
            self.visit_all(part.named_children)

    def on_with_item(self, node: Node) -> None:
        source, target = self._aliased(node.child_by_field_name("value"))
        manager, line = self.visit(source), line_of(node)
        is_async = self.source[node.start_byte - node.start_point[1] : node.start_byte].lstrip()
        prefix = "__a" if is_async.startswith(b"async") else "__"
        for method in ("enter__", "exit__"):
            self.call(self.attribute(manager, prefix + method), (), line, f.CALLS_IMPLICITLY)
        if target:
            is_plain = manager <= f.NOTHING
            self.assign(target, manager if is_plain else self.add(f.Item(manager, "enter")))

    def on_except_clause(self, node: Node) -> None:
        for part in parts(node):
            caught, target = self._aliased(part)
            if target:
                self.assign(target, self.annotation(caught))
            else:
                self.visit(part)

    def _aliased(self, node: Node | None) -> tuple[Node | None, Node | None]:
        if node is not None and node.type == "as_pattern":
            return node.named_children[0], node.child_by_field_name("alias")
        return node, None

    def on_dotted_name(self, node: Node) -> int:
        """In a `case` pattern: a class, a constant, or a name to bind."""
        first, *rest = self.text(node).split(".")
        if not rest and node.parent and node.parent.type != "class_pattern":
            self.bind(first, f.UNKNOWN)
            return f.UNKNOWN
        value = self.read(first, line_of(node))
        for name in rest:
            value = self.use(f.READS, self.attribute(value, name), line_of(node))
        return value

    def on_keyword_pattern(self, node: Node) -> None:
        self.visit_all(parts(node)[1:])

    def on_return_statement(self, node: Node) -> None:
        value = self.on_parenthesized_expression(node)
        self.add_result(value)
        function, returned = self.definitions[self.current], self.expressions[value]
        for inner in self.inner_functions(value):
            self.add_member(self.current, f.WRAPPER, self.ref(inner))
            self.keep(self.current, f.WRAPPER)
        if type(returned) is f.Ref and function.declared:
            # No annotation says which function it is.
            function.declared = self.either((function.declared, value))

    def on_raise_statement(self, node: Node) -> None:
        values = [self.visit(part) for part in parts(node)]
        if values and parts(node)[0].type != "call":
            self.call(self.attribute(values[0], f.INIT), (), line_of(node), f.CALLS_IMPLICITLY)

    # Docstrings

    def _add_docstring(self, outline: Outline, body: Node | None) -> None:
        first = body.named_child(0) if body and body.named_child_count else None
        while first is not None and first.type == "comment":
            first = first.next_named_sibling
        self._take_docstring(outline, first)

    def _take_docstring(self, outline: Outline, statement: Node | None) -> None:
        if statement is None or statement.type != "expression_statement":
            return
        string = statement.children[0]
        if string.type == "string":
            content = self.source[string.children[0].end_byte : string.children[-1].start_byte]
            outline.docstring = inspect.cleandoc(content.decode(errors="replace")).strip()
            outline.doc_lines = (line_of(string), string.end_point[0] + 1)
