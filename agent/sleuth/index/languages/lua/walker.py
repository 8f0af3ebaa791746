"""Lua's functions and tables. A table that is given functions serves as a module or a class."""

import re
from collections.abc import Callable
from itertools import zip_longest

import tree_sitter_lua
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.lua.rules import STANDARD
from sleuth.index.languages.outline import Outline
from sleuth.index.languages.walker import Walker, child, line_of, parts

_BUILTINS = """assert collectgarbage dofile error getmetatable load loadfile loadstring next pcall
    print rawequal rawget rawlen rawset require select tonumber tostring type unpack xpcall pairs
    ipairs setmetatable vim love ngx jit describe it before_each after_each"""
_TRIED_IMPORT = re.compile(r"pcall\s*\(\s*require\b.*")
_IMPORT = re.compile(
    rf"require\b.*|{_TRIED_IMPORT.pattern}|(?:vim|assert|{'|'.join(STANDARD)})(?:\.[\w.]+)?"
)
"""What a local name is only short for, so that it is no definition."""
_INDEXED = ("dot_index_expression", "method_index_expression")


class LuaWalker(Walker):
    builtins = frozenset({*_BUILTINS.split(), *STANDARD})
    literals = frozenset({"number", "string", "true", "false"})
    comment_marks = (b"--",)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.definitions[0].stars = self.packages("")
        self._tables: dict[int, int] = {}
        """For a value, the table that holds what this file adds to it."""

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_lua.language

    def _outline(self, kind: ScopeKind, node: Node, function: Node | None = None) -> Outline:
        outline = self.outline(kind, node)
        if head := function and function.child_by_field_name("parameters"):
            outline.signature = self.outline(kind, node, head).signature + self.text(head)
        self.add_doc_comment(outline, node, ("--",))
        return outline

    # Names and tables

    def _named(self, name: str) -> int:
        found = self.locals.get(name)
        return self.add(f.Free(0, name, name in self.builtins)) if found is None else found

    def on_identifier(self, node: Node) -> int:
        value = self._named(self.text(node))
        is_defined = type(self.expressions[value]) in (f.Free, f.Ref)
        return self.use(f.READS, value, line_of(node)) if is_defined else value

    def on_nil(self, node: Node) -> int:
        return f.NOTHING

    def _member(self, node: Node) -> int:
        return self.attribute(self.field(node, "table"), self.text(node.children[-1]))

    def on_dot_index_expression(self, node: Node) -> int:
        return self.use(f.READS, self._member(node), node.end_point[0] + 1)

    def on_bracket_index_expression(self, node: Node) -> int:
        self.field(node, "field")
        return self.index(self.field(node, "table"))

    def on_parenthesized_expression(self, node: Node) -> int:
        return self.either([self.visit(part) for part in parts(node)])

    def on_binary_expression(self, node: Node) -> int:
        if self.field_text(node, "operator") == "or":
            return self.on_parenthesized_expression(node)
        # A loop rather than recursion, so that a long chain of operators has no depth.
        stack = parts(node)
        while stack:
            if (part := stack.pop()).type == node.type:
                stack += parts(part)
            else:
                self.visit(part)
        return f.UNKNOWN

    def _new_table(self, node: Node) -> int:
        index = self.define(f.NAMESPACE, "", line_of(node), flags=f.LITERAL)
        self._tables[self.ref(index)] = index
        return index

    def on_table_constructor(self, node: Node) -> int:
        index = self._new_table(node)
        for position, field in enumerate(parts(node), 1):
            key = field.child_by_field_name("name")
            name = self.text(key).strip("'\"") or str(position)
            if key is not None and key.type != "string" and child(field, "["):
                self.visit(key)
                name = f"[{name}]"
            if given := field.child_by_field_name("value"):
                is_named = given.type == "function_definition" and name.isidentifier()
                value = self._function(given, name, field) if is_named else self.visit(given)
                if value > f.NOTHING:
                    self.add_member(index, name, value)
        return self.ref(index)

    def _table_of(self, node: Node | None) -> int | None:
        """The table of this file that `node.x = …` adds to."""
        if node is not None and node.type in _INDEXED:
            owner = self.nested(lambda _, n: self._table_of(n.child_by_field_name("table")), node)
            values = self.definitions[owner].members.get(self.text(node.children[-1]), ())
            return (
                next((self._tables[v] for v in values if v in self._tables), None)
                if owner
                else None
            )
        if node is None or node.type != "identifier":
            return None
        value = self._named(self.text(node))
        if value not in self._tables and self.current == 0:
            # What `Class:extend()` or another file made is given a table for these members.
            table = self._tables[value] = self._new_table(node)
            if type(held := self.expressions[value]) is f.Ref:
                self.definitions[table].stars = self.definitions[held.definition].results
                self.definitions[held.definition].results = (self.ref(table),)
            elif type(held) is f.Free:
                self.publish("", held.name, self.ref(table))
        return self._tables.get(value)

    # Functions and assignments

    def _function(
        self,
        node: Node,
        name: str,
        statement: Node,
        target: Node | None = None,
        is_local: bool = False,
    ) -> int:
        """`target` is what it is assigned to, such as `Cart:add`."""
        written = target and target.child_by_field_name("table")
        table, parent = self._table_of(written), self.current
        if written is not None:
            # This puts the table's name in the function's id.
            parent = self.define(f.EXTENSION, self.text(written).rpartition(".")[2], line_of(node))
        takes_self = target is not None and target.type == "method_index_expression"
        outline = self._outline("method" if takes_self else "function", statement, node)
        index = self.define(f.FUNCTION, name, line_of(node), outline, parent=parent)
        if is_local:
            self.locals[name] = self.ref(index)
        self._read_body(index, node, self.ref(table) if table else f.UNKNOWN, takes_self)
        return self.ref(index)

    def _read_body(self, index: int, node: Node, receiver: int, takes_self: bool) -> None:
        around = self.locals
        names = [self.text(name) for name in parts(node.child_by_field_name("parameters"))]
        with self.inside(index):
            self.locals = around.copy()
            for name in ["self", *names] if takes_self else names:
                self.add_parameter(name, default=f.UNKNOWN)
                if name == "self" and receiver:
                    self.locals[name] = receiver
            self.field(node, "body")

    def on_function_definition(self, node: Node) -> int:
        index = self.define_closure(node)
        self._read_body(index, node, f.UNKNOWN, takes_self=False)
        return self.ref(index)

    def on_function_declaration(self, node: Node) -> None:
        if (target := node.child_by_field_name("name")) is not None:
            is_local = child(node, "local") is not None
            name = self.text(target.children[-1] if target.children else target)
            value = self._function(node, name, node, target, is_local)
            if not is_local:
                self._assign(target, value)

    def on_variable_declaration(self, node: Node) -> None:
        self._assignments(child(node, "assignment_statement") or node, node, is_local=True)

    def on_assignment_statement(self, node: Node) -> None:
        self._assignments(node, node, is_local=False)

    def _assignments(self, node: Node, statement: Node, is_local: bool) -> None:
        targets = [t for t in parts(child(node, "variable_list")) if t.type != "attribute"]
        values: list[Node | None] = [*parts(child(node, "expression_list"))]
        if values and _TRIED_IMPORT.fullmatch(self.text(values[-1])):
            values.insert(-1, None)  # the module is its second result
        for target, given in zip_longest(targets, values):
            name = self.text(target).rpartition(".")[2]
            is_function = given is not None and given.type == "function_definition"
            if given and is_function and name.isidentifier():
                value = self._function(given, name, statement, target)
            else:
                value = self.visit(given) if given else f.NOTHING
            if target is None:
                continue
            is_new = target.type == "identifier" and (is_local or name not in self.locals)
            is_import = _IMPORT.fullmatch(self.text(given))
            if is_new and self.current == 0 and not is_function and not is_import:
                value = self._variable(name, statement, value)
            if is_local:
                self.locals[name] = value
            else:
                self._assign(target, value)

    def _variable(self, name: str, statement: Node, value: int) -> int:
        index = self.define(
            f.VARIABLE, name, line_of(statement), self._outline("variable", statement)
        )
        self.add_result(value, index)
        if value in self._tables:
            self._tables[self.ref(index)] = self._tables[value]
        return self.ref(index)

    def _assign(self, target: Node, value: int) -> None:
        name = self.text(target)
        if target.type in _INDEXED and (
            table := self._table_of(target.child_by_field_name("table"))
        ):
            self.field(target, "table")
            self.add_member(table, self.text(target.children[-1]), value)
        elif target.type != "identifier":
            self.visit(target)
        elif name not in self.locals:
            self.publish("", name, value)
            if value in self._tables:
                self._tables[self._named(name)] = self._tables[value]
        elif type(held := self.expressions[self.locals[name]]) is f.Ref and (
            self.definitions[held.definition].role == f.VARIABLE
        ):
            self.add_result(value, held.definition)
        else:
            self.locals[name] = self.either((self.locals[name], value))

    # Calls and statements

    def on_function_call(self, node: Node) -> int:
        function, given = node.children[0], parts(node.child_by_field_name("arguments"))
        name = self.text(function)
        if name == "pcall" and given and self.text(given[0]) == "require":
            name, given = "require", given[1:]
        if name == "require" and given and given[0].type == "string":
            return self.import_module(self.field_text(given[0], "content"), line_of(node))
        if function.type in _INDEXED:
            callee = self._member(function)
        else:
            callee = self._named(name) if function.type == "identifier" else self.visit(function)
        arguments = [self.visit(argument) for argument in given]
        if name == "setmetatable" and len(arguments) == 2:
            return self._with_metatable(*arguments)
        if name in ("pairs", "ipairs", "assert") and arguments:
            return arguments[0]
        if function.type == "method_index_expression":
            arguments.insert(0, getattr(self.expressions[callee], "of", f.UNKNOWN))
        return self.call(callee, arguments, function.end_point[0] + 1)

    def _with_metatable(self, value: int, metatable: int) -> int:
        """A class is mostly its own `__index`."""
        inherited = self.attribute(metatable, "__index"), metatable
        if value not in self._tables:
            return self.either((value, *inherited))
        self.definitions[self._tables[value]].stars += inherited
        return value

    def on_return_statement(self, node: Node) -> None:
        values = [self.visit(part) for part in parts(child(node, "expression_list"))]
        if values and self.current == 0:
            self.add_member(0, f.WHOLE, values[0])
        elif values:
            self.add_result(values[0])

    def on_block(self, node: Node) -> None:
        around = self.locals.copy()
        self.visit_all(node.named_children)
        self._leave(around, [name for each in parts(node) for name in self._declared(each)])

    def _declared(self, statement: Node) -> list[Node]:
        if statement.type == "variable_declaration":
            return parts(child(parts(statement)[0], "variable_list") or parts(statement)[0])
        is_local = statement.type == "function_declaration" and child(statement, "local")
        return statement.children_by_field_name("name") if is_local else []

    def _leave(self, around: dict[str, int], declared: list[Node]) -> None:
        """Ends the names that a block declared. What it assigned to the others stays."""
        own = set(map(self.text, declared))
        self.locals = {n: v if n in own else self.locals[n] for n, v in around.items()}

    def on_for_statement(self, node: Node) -> None:
        clause, around = node.child_by_field_name("clause") or node, self.locals.copy()
        names = parts(child(clause, "variable_list")) or clause.children_by_field_name("name")
        self.visit_all(parts(clause)[1:])
        self.locals |= dict.fromkeys(map(self.text, names), f.UNKNOWN)
        self.field(node, "body")
        self._leave(around, names)
