"""Python's expressions, and the targets that values are assigned to."""

import re
from functools import lru_cache
from typing import ClassVar, Final

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.python.annotations import Annotations
from sleuth.index.languages.walker import line_of, parts

_SEQUENCES: Final = {
    "pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list",
}  # fmt: skip
_SPLATS: Final = {"list_splat", "list_splat_pattern", "dictionary_splat"}
_SAME_ITEMS: Final = {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter"}
_PLAIN_RESULT: Final = {
    "str", "int", "float", "bool", "bytes", "len", "repr", "open", "range", "dict",
}  # fmt: skip
_SAME_VALUE: Final = {
    "copy.copy", "copy.deepcopy", "deepcopy", "partial", "functools.partial", "update_wrapper",
    "functools.update_wrapper", "functools.cache",
}  # fmt: skip
_SAME_VALUE_NAMES: Final = {name.rpartition(".")[2] for name in _SAME_VALUE}
_WRAPPING: Final = ("wraps(", "functools.wraps(", "lru_cache(", "functools.lru_cache(")
_IMPORTERS: Final = {"import_module", "importorskip"}
_LITERALS: Final = {f.Constant, f.Collection, f.String, f.Text}
_MIN_PREFIX: Final = 3
_MAX_KEY: Final = 40
_MAX_DOTTED: Final = 200
_MAX_DESCRIPTION: Final = 8
_IMPORT_PATH: Final = re.compile(r"[^\W\d]\w*(?:[.:][^\W\d]\w*)+")
_MODULE: Final = re.compile(r"""["'](\w+(?:\.\w+)*)["']""")
_PLAIN_STRING: Final = re.compile("\"[^\"]*\"|'[^']*'")
_DOTTED_NAME: Final = re.compile(
    r"(?!(?:None|True|False)\.)[A-Za-z_]\w*(?:\.[A-Za-z_]\w*){1,8}", re.ASCII
)
_OPERATORS: Final = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "|": "or",
    "&": "and", "^": "xor", "@": "matmul", "<<": "lshift", ">>": "rshift", "**": "pow",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
_CALLED_BY_BUILTIN: Final = {
    "len": "len", "str": "str", "repr": "repr", "bool": "bool", "hash": "hash", "int": "int",
    "bytes": "bytes", "next": "next", "reversed": "reversed",
    **dict.fromkeys(("iter", "list", "tuple", "set", "sorted", "enumerate"), "iter"),
}  # fmt: skip
_GENERIC_CLASS: Final = re.compile(r"(?:\w+\.)*_?[A-Z]\w*[a-z]\w*\[\s*(?:\w+\.)*_?[A-Z]")
"""`Box[Item]`, as against a look-up in a table."""
_PLACEHOLDER: Final = re.compile(r"%(?:\(\w+\))?[-\d.]*[a-z]")
_FIELD: Final = re.compile(r"\{[^{}]*\}")
_ACCESSORS: Final = ("fget", "fset", "fdel", "doc")
_BOUNDS: Final = re.compile(r"(-?\d{1,9})?:(-?\d{1,9})?")


def _arguments(given: Node) -> list[Node]:
    return parts(given) if given.type == "argument_list" else [given]


def _is_import_path(text: str) -> bool:
    return ("." in text or ":" in text) and _IMPORT_PATH.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def _dotted(written: bytes) -> tuple[str, list[str], str] | None:
    """The first, the inner and the last names of a plain dotted name."""
    text = written.decode("latin-1")
    if not _DOTTED_NAME.fullmatch(text) or "__class__" in text:
        return None
    first, *between, last = text.split(".")
    return first, between, last


class Expressions(Annotations):
    literals = frozenset({"integer", "float", "true", "false", "ellipsis", "comment"})

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._strings: dict[str, tuple[int, bool]] = {}
        """By its source, each plain string's value and whether it may be an import path."""

    def sees_class_body(self, in_function: bool) -> bool:
        return not in_function

    def on_none(self, node: Node) -> int:
        return f.NOTHING

    def on_identifier(self, node: Node) -> int:
        return self._name(self.text(node), node)

    def _name(self, name: str, node: Node) -> int:
        value = self.locals.get(name)
        if (
            value is not None
            and self.definitions[self.current].role == f.FUNCTION
            and type(self.expressions[value]) is not f.Imported
        ):
            return value  # as `read` would, but most names are these and need no line
        return self.read(name, node.start_point[0] + 1)

    def on_string(self, node: Node) -> int:
        written = self.text(node)
        known = self._strings.get(written)
        if known is None and _PLAIN_STRING.fullmatch(written):  # its parts need not be fetched
            text = written[1:-1]
            known = self._strings[written] = self.joined(text), _is_import_path(text)
        if known:
            value, is_path = known
            return self.use(f.SPELLS_PATH, value, line_of(node)) if is_path else value
        pieces: list[str | int] = []
        for part in node.named_children[1:-1]:
            if part.type == "interpolation":
                pieces.append(shown := self.field(part, "expression"))
                if not self.is_test:
                    is_repr = self.field_text(part, "type_conversion") == "!r"
                    self.special(shown, "repr" if is_repr else "str", [], part)
                self.field(part, "format_specifier")
            else:
                pieces.append(self.text(part))
        value = self.joined(*pieces or [""])
        if len(pieces) == 1 and isinstance(pieces[0], str) and _is_import_path(pieces[0]):
            self.use(f.SPELLS_PATH, value, line_of(node))
        return value

    def on_concatenated_string(self, node: Node) -> int:
        return self.joined(*map(self.visit, parts(node)))

    def on_binary_operator(self, node: Node) -> int:
        # A loop rather than recursion, so that a long chain of operators has no depth.
        chain = [node]
        while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
            chain.append(left)
        operands = [self.visit(left), *(self.field(link, "right") for link in reversed(chain))]
        operators = [self.field_text(link, "operator") for link in reversed(chain)]
        if method := _OPERATORS.get(operators[0]):
            self.special(operands[0], method, operands[1:2], node)
        if operators == ["%"] and isinstance(text := self.expressions[operands[0]], f.String):
            return self._formatted(text, _PLACEHOLDER)
        if {*operators} != {"+"}:
            return f.UNKNOWN
        return self.joined(*operands, value=self._concatenated(operands))

    def _concatenated(self, operands: list[int]) -> int:
        """What `+` gives if one side is written as a list."""
        if not any(type(self.expressions[operand]) is f.Collection for operand in operands):
            return f.UNKNOWN
        return self.collection("list", [self.iterate(operand) for operand in operands])

    def _formatted(self, template: f.String, placeholder: re.Pattern[str]) -> int:
        """The text of `"a/%s" % x`, with a computed part for each placeholder."""
        if len(template.parts) > 1 or not isinstance(template.parts[0], str):
            return f.EXTERNAL
        pieces = placeholder.split(template.parts[0])
        return self.joined(*[part for piece in pieces for part in (f.UNKNOWN, piece)][1:])

    def on_comparison_operator(self, node: Node) -> None:
        operands = [self.visit(part) for part in parts(node)]
        operators = map(self.text, node.children_by_field_name("operators"))
        for operator, left, right in zip(operators, operands, operands[1:], strict=False):
            if operator.endswith("in"):
                self.special(right, "contains", [left], node)
                self._look_up(left, node)
            elif method := _OPERATORS.get(operator):
                self.special(left, method, [right], node)

    def special(self, receiver: int, method: str, arguments: list[int], node: Node) -> None:
        """The call of a special method that the syntax makes."""
        held = self.expressions[receiver]
        if type(held) not in _LITERALS:
            callee = self.attribute(receiver, f"__{method}__")
            self.call(callee, map(self.as_plain, arguments), line_of(node), f.CALLS_IMPLICITLY)

    def _look_up(self, key: int, node: Node) -> int:
        """Notes that a container may hash and compare the key. Gives the key."""
        if not self.is_test and type(self.expressions[key]) not in _LITERALS:
            self.call(self.attribute(key, f.AS_KEY), (), line_of(node), f.CALLS_IMPLICITLY)
        return key

    def on_delete_statement(self, node: Node) -> None:
        for target in parts(node):
            if target.type == "subscript":
                key = self.field(target, "subscript")
                self.special(self.field(target, "value"), "delitem", [key], target)
            else:
                self.visit(target)

    def keyed(self, node: Node | None) -> int:
        """Like `visit`, but a short literal keeps its text, as it may be used as a key."""
        if node is not None and node.end_byte - node.start_byte <= _MAX_KEY:
            if node.type == "integer":
                return self.key(self.text(node))
            if node.type == "string" and self.source[node.start_byte] in b"'\"":
                self.visit(node)
                return self.key("'" + self.text(node)[1:-1])
        return self.visit(node)

    def on_attribute(self, node: Node) -> int:
        return self.use(f.READS, self._member(node)[0], node.end_point[0] + 1)

    def _member(self, node: Node) -> tuple[int, str]:
        """The value and name of an attribute. Most are dotted names, whose text says it all."""
        start, end = node.byte_range
        if end - start <= _MAX_DOTTED and (dotted := _dotted(self.source[start:end])):
            first, between, name = dotted
            of = self._name(first, node)
            for inner in between:
                of = self.use(f.READS, self.attribute(of, inner), line_of(node))
            return self.attribute(of, name), name
        name, of = self.field_text(node, "attribute"), self.field(node, "object")
        return self._class_of_value(of) if name == "__class__" else self.attribute(of, name), name

    def _class_of_value(self, value: int) -> int:
        return self._class_of(value) if isinstance(self.expressions[value], f.This) else f.UNKNOWN

    def on_subscript(self, node: Node) -> int:
        value = self.field(node, "value")
        keys = node.children_by_field_name("subscript")
        self.special(value, "getitem", [f.UNKNOWN], node)
        if len(keys) == 1 and keys[0].type != "slice":
            return self.index(value, self._look_up(self.keyed(keys[0]), node))
        self.visit_all(keys)
        return self._slice(value, self.text(keys[0])) if len(keys) == 1 else f.UNKNOWN

    def _slice(self, value: int, text: str) -> int:
        held, bounds = self.expressions[value], _BOUNDS.fullmatch(text)
        if bounds and isinstance(held, f.Collection) and held.shape == "list" and held.keys:
            start, end = (int(bound) if bound else None for bound in bounds.groups())
            return self.sequence(list(held.items[start:end]))
        return self.collection("list", [self.iterate(value)])

    def on_keyword_argument(self, node: Node) -> int:
        return self.field(node, "value")

    def on_parenthesized_expression(self, node: Node) -> int:
        return self.either([self.visit(part) for part in parts(node)])

    def on_boolean_operator(self, node: Node) -> int:
        left = self.tested(node.child_by_field_name("left"))
        return self.either((left, self.field(node, "right")))

    def on_not_operator(self, node: Node) -> None:
        self.tested(node.child_by_field_name("argument"))

    def tested(self, node: Node | None) -> int:
        """Like `visit`, where the truth of the value is asked for."""
        if node is None:
            return f.UNKNOWN
        kind = node.type
        if kind == "boolean_operator":
            return self.nested(Expressions._tested_operands, node)
        value = self.visit(node)
        if value > f.NOTHING and kind in ("identifier", "attribute"):
            self.special(value, "bool", [], node)
        return value

    def _tested_operands(self, node: Node) -> int:
        return self.either([self.tested(part) for part in parts(node)])

    def operate(self, target: int, operator: str, operand: int, node: Node) -> None:
        """The special method behind `+=` and its like."""
        if method := _OPERATORS.get(operator.removesuffix("=")):
            self.special(target, f"i{method}", [operand], node)

    def on_conditional_expression(self, node: Node) -> int:
        reads = (self.visit, self.tested, self.visit)
        return self.either([read(p) for read, p in zip(reads, parts(node), strict=False)][::2])

    def on_await(self, node: Node) -> int:
        value = self.on_parenthesized_expression(node)
        if type(self.expressions[value]) is not f.Call:
            self.special(value, "await", [], node)
        return self.unwrap(value)

    def on_named_expression(self, node: Node) -> int:
        value = self.field(node, "value")
        self.bind(self.field_text(node, "name"), value)
        return value

    def on_yield(self, node: Node) -> None:
        value = self.on_parenthesized_expression(node)
        if any(child.type == "from" for child in node.children):
            value = self.iterate(value)
        self.add_result(self.collection("stream", [value]))

    # Containers

    def on_list(self, node: Node) -> int:
        nodes = parts(node)
        items = [self.visit(item) for item in nodes]
        if items and max(items) > f.NOTHING and any(item.type in _SPLATS for item in nodes):
            return self.collection("list", items)
        return self.sequence(items)

    also_on_list: ClassVar = "tuple set expression_list"

    def on_list_splat(self, node: Node) -> int:
        value = self.on_parenthesized_expression(node)
        # The grammar reads `[*a.b]` as an attribute of `*a`.
        return value if node.parent and node.parent.type == "attribute" else self.iterate(value)

    def on_dictionary(self, node: Node) -> int:
        pairs = []
        is_small = node.named_child_count <= _MAX_DESCRIPTION
        for pair in parts(node):
            if pair.type != "pair":
                pairs.append((f.UNKNOWN, self.index(self.on_parenthesized_expression(pair))))
                continue
            value = self.field(pair, "value")
            # Rules read the strings of a small map, which may describe a task or a view.
            if self.as_plain(value) > f.NOTHING or (is_small and value != f.NOTHING):
                pairs.append((self.keyed(pair.child_by_field_name("key")), value))
            else:
                self.field(pair, "key")
        return self.collection("map", [v for _, v in pairs], [k for k, _ in pairs])

    def on_pair(self, node: Node) -> int:
        self.field(node, "key")
        return self.field(node, "value")

    def on_list_comprehension(self, node: Node) -> int:
        outer = self.locals.copy()
        body, *clauses = parts(node) or [node]
        for clause in clauses:
            if clause.type == "for_in_clause":
                self.loop(clause, leaks=False)
            else:
                self.visit(clause)
        item = self.visit(body)
        self.locals = outer
        return self.collection("map" if body.type == "pair" else "list", [item])

    also_on_list_comprehension: ClassVar = (
        "set_comprehension dictionary_comprehension generator_expression"
    )

    def loop(self, node: Node, leaks: bool = True) -> None:
        """The head of a `for`. A comprehension's names do not leak into the body around it."""
        source, line = self.field(node, "right"), line_of(node)
        item = self.iterate(source)
        if source > f.NOTHING and not isinstance(self.expressions[source], f.Collection):
            method = (
                "__aiter__" if self.source.startswith(b"async", node.start_byte) else "__iter__"
            )
            iterator = self.call(self.attribute(source, method), (), line, f.CALLS_IMPLICITLY)
            self.call(self.attribute(iterator, f.NEXT), (), line, f.CALLS_IMPLICITLY)
            item = self.iterate(self.either((source, iterator)))
        members = self.definitions[self.current].members
        kept = None if leaks or self.definitions[self.current].role == f.FUNCTION else dict(members)
        self.assign(node.child_by_field_name("left"), item)
        if kept is not None:
            self.definitions[self.current].members = kept

    # Calls

    def on_call(self, node: Node) -> int:
        function = node.child_by_field_name("function")
        given = node.child_by_field_name("arguments")
        if function is None or given is None:
            return f.UNKNOWN
        kind = function.type
        if kind == "attribute":
            callee, name = self._member(function)
        elif kind == "identifier":
            name = self.text(function)
            callee = (
                self.read(name, line_of(function)) if name in self.locals else self.lookup(name)
            )
        else:
            name, callee = "", self.visit(function)
        is_cast = name == "cast" and self.text(function) in ("cast", "t.cast", "typing.cast")
        if is_cast and len(nodes := _arguments(given)) == 2:
            declared, value = self.annotation(nodes[0]), self.visit(nodes[1])
            return value if self.inner_functions(value) else declared or value
        call = self._call(callee, given)
        first = call.arguments[0] if call.arguments else f.UNKNOWN
        result = f.UNKNOWN
        if callee > f.NOTHING:
            result = self.use(f.CALLS, self.add(call), function.end_point[0] + 1)
        if kind == "identifier" and name in self.builtins and self.holder(name) is None:
            if method := _CALLED_BY_BUILTIN.get(name):
                self.special(first, method, [], node)
            if name == "getattr" and len(call.arguments) > 1:
                found = self._by_name(first, call.arguments[1], line_of(node))
                return self.either((found, *call.arguments[2:]))
            if name == "property":
                return self._property(call, line_of(node))
            return self._builtin_result(name, first, call)
        if name in ("format", "lower") and kind == "attribute":
            return self._changed_text(function.child_by_field_name("object"), name) or result
        if name in ("append", "add") and first > f.NOTHING:
            self.store_item(function.child_by_field_name("object"), "list", f.UNKNOWN, first)
        elif name in ("extend", "insert") and call.arguments:
            item = self.iterate(first) if name == "extend" else call.arguments[-1]
            self.store_item(function.child_by_field_name("object"), "list", f.UNKNOWN, item)
        elif name == "update" and isinstance(added := self.expressions[first], f.Collection):
            for key, item in zip(added.keys, added.items, strict=False):
                self.store_item(function.child_by_field_name("object"), "map", key, item)
        elif name == "__init__" and self.text(function) == "super().__init__":
            self._keep_getter(first)
        elif name in _SAME_VALUE_NAMES and self.text(function) in _SAME_VALUE:
            return self.either((first, result))
        elif not name and self.text(function).startswith(_WRAPPING):
            return first
        elif kind == "subscript" and _GENERIC_CLASS.match(self.text(function)):
            return self.either((self.annotation(function), result))
        elif name in _IMPORTERS and (nodes := _arguments(given)):
            module = _MODULE.fullmatch(self.text(nodes[0]))
            return self.add(f.Imported(module[1])) if module else result
        elif name == "getfixturevalue" and (nodes := _arguments(given)):
            return self.fixture_by_name(nodes[0])
        return result

    def _property(self, call: f.Call, line: int) -> int:
        """What `property(fget, fset)` makes: the one instance of a descriptor class."""
        positional = _ACCESSORS[: len(call.arguments) - len(call.keywords)]
        cls = self.define(f.CLASS, "", line)
        for name, accessor in zip((*positional, *call.keywords), call.arguments, strict=False):
            self.add_member(cls, name, accessor)
            if special := {"fget": f.GET, "fset": "__set__"}.get(name):
                self.add_member(cls, special, accessor)
        return self.add(f.Call(self.ref(cls)))

    def _changed_text(self, of: Node | None, method: str) -> int:
        """What `format` or `lower` makes of a string whose start is known."""
        if of is None or of.type not in ("string", "identifier"):
            return f.UNKNOWN
        value = self.visit(of) if of.type == "string" else self.locals.get(self.text(of), f.UNKNOWN)
        if not isinstance(text := self.expressions[value], f.String):
            return f.UNKNOWN
        if method == "format":
            return self._formatted(text, _FIELD)
        return self.joined(*(p.lower() if isinstance(p, str) else p for p in text.parts))

    def _keep_getter(self, getter: int) -> None:
        """The constructor of `property` keeps its first argument as `fget`."""
        cls = self.definitions[self.current].parent
        if cls in self.outlines and "property" in self.outlines[cls].base_names:
            self.add_member(cls, "fget", getter)

    def inner_functions(self, value: int) -> list[int]:
        """Those of the functions that are defined in this body which the value may be."""
        node = self.expressions[value]
        if type(node) is f.Either:
            return [index for option in node.options for index in self.inner_functions(option)]
        if type(node) is not f.Slot or node.owner != self.current:
            return []
        bound = self.bound(node.owner, node.name)
        return [index for index in bound if self.definitions[index].role == f.FUNCTION]

    def _by_name(self, of: int, name: int, line: int) -> int:
        """What `getattr` gives: one member, or of `self` any method that starts with a prefix."""
        text, this = self.expressions[name], self.expressions[of]
        if not isinstance(text, f.String):
            return f.UNKNOWN
        start = text.parts[0]
        if isinstance(start, int) and isinstance(inner := self.expressions[start], f.String):
            start = inner.parts[0]
        if not isinstance(start, str) or not start.isidentifier():
            return f.UNKNOWN
        if len(text.parts) == 1:
            return self.use(f.READS, self.attribute(of, start), line)
        if not isinstance(this, f.This) or len(start) < _MIN_PREFIX:
            return f.UNKNOWN
        flags = f.SIGNATURE | f.VARIADIC
        signature = self.ref(self.define(f.FUNCTION, f"{start}*", 0, None, flags, this.owner))
        self.add_member(this.owner, f.COMPUTED, signature)
        return signature

    def _call(self, callee: int, listed: Node) -> f.Call:
        positional, named, names = [], [], []
        spreads = False
        for node in _arguments(listed):
            kind = node.type
            if kind == "identifier":
                value = self._name(self.text(node), node)
            elif kind == "string":
                value = self.on_string(node)
            elif kind == "keyword_argument":
                names.append(self.text(node.child_by_field_name("name")))
                given = node.child_by_field_name("value")
                is_true = given is not None and given.type == "true"
                named.append(self.joined(f.TRUE) if is_true else self.visit(given))
                continue
            else:
                value = self.visit(node)
                spreads = spreads or kind in _SPLATS
            if not spreads:
                positional.append(value)
        return f.Call(callee, tuple(positional + named), tuple(names), spreads)

    def _builtin_result(self, name: str, first: int, call: f.Call) -> int:
        if name == "super":
            return self.base()
        if name in _SAME_ITEMS:
            return self.collection("list", [self.iterate(first)])
        if name == "dict" and call.arguments:
            named = call.arguments[len(call.arguments) - len(call.keywords) :]
            if len(named) == len(call.arguments):
                return self.collection("map", named, [self.key(f"'{k}") for k in call.keywords])
            paired = self.index(self.iterate(first), self.key("1"))
            return self.collection("map", [paired, self.index(first), *named])
        if name == "next":
            return self.iterate(first)
        if name == "enumerate":
            return self.collection("list", [self.sequence([f.EXTERNAL, self.iterate(first)])])
        if name == "zip":
            return self.collection(
                "list", [self.sequence([self.iterate(a) for a in call.arguments])]
            )
        if name == "type" and len(call.arguments) == 1:
            return self._class_of_value(first)
        if name in ("staticmethod", "classmethod"):
            return first
        return f.EXTERNAL if name in _PLAIN_RESULT or name[0].isupper() else f.UNKNOWN

    # Targets

    def assign(
        self,
        target: Node | None,
        value: int,
        statement: Node | None = None,
        declared: int = f.UNKNOWN,
    ) -> None:
        """With the `statement`, a name outside functions or a `self.x` becomes a variable."""
        if target is None:
            return
        kind = target.type
        if kind == "identifier":
            self.assign_name(self.text(target), value, statement, declared)
        elif kind == "attribute":
            self.assign_attribute(target, value, statement, declared)
        elif kind == "subscript":
            self.special(self.field(target, "value"), "setitem", [f.UNKNOWN, value], target)
            self.visit_all(target.children_by_field_name("subscript")[1:])
            key = self._look_up(self.keyed(target.child_by_field_name("subscript")), target)
            self.store_item(target.child_by_field_name("value"), "map", key, value)
        elif kind in _SEQUENCES:
            self.nested(lambda _, node: self._unpack(parts(node), value, statement), target)
        else:
            self.nested(lambda _, node: self.assign(next(iter(parts(node)), None), value), target)

    def _unpack(self, targets: list[Node], value: int, statement: Node | None) -> None:
        source = self.expressions[value]
        items = list(source.items) if isinstance(source, f.Collection) and source.keys else None
        star = next((n for n, target in enumerate(targets) if target.type in _SPLATS), len(targets))
        for position, target in enumerate(targets):
            after = len(targets) - position - 1
            if items and len(items) == len(targets) == star:
                item = self.labelled(items[position], self.text(target))
            elif position < star:
                item = self.index(value, self.key(str(position)))
            elif items is None or len(items) < len(targets) - 1:
                item = f.UNKNOWN
            elif position == star:
                item = self.sequence(items[position : len(items) - after])
            else:
                item = items[-after - 1]
            self.assign(target, item, statement)

    def store_item(self, container: Node | None, shape: f.Shape, key: int, value: int) -> None:
        """Adds to what a name or a `self.x` holds."""
        if container is None or self.as_plain(value) <= f.NOTHING:
            return
        added = self.collection(shape, [value], [key])
        name = self.text(container)
        if container.type == "identifier":
            owner = self.holder(name)
            if name in self.locals:
                self.locals[name] = self.either((self._without(self.locals[name], key), added))
        elif name.startswith(("self.", "cls.")):
            owner, name = self.enclosing(f.CLASS), name.partition(".")[2]
        else:
            return
        if owner is not None and (variable := self.variable(owner, name)) is not None:
            self.add_result(added, variable)

    def _without(self, value: int, key: int) -> int:
        held = self.expressions[value]
        if not isinstance(held, f.Collection) or not isinstance(self.expressions[key], f.Text):
            return value
        kept = [n for n in range(len(held.items)) if held.keys[n : n + 1] != (key,)]
        keys = [held.keys[n] for n in kept] if held.keys else []
        return self.collection(held.shape, [held.items[n] for n in kept], keys)

    def fixture_by_name(self, argument: Node) -> int:
        raise NotImplementedError

    def assign_name(self, name: str, value: int, statement: Node | None, declared: int) -> None:
        raise NotImplementedError

    def assign_attribute(
        self, target: Node, value: int, statement: Node | None, declared: int
    ) -> None:
        raise NotImplementedError
