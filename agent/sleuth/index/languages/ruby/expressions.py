"""Ruby's names, calls, blocks and assignments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.outline import one_line
from sleuth.index.languages.walker import Walker, line_of, parts

ROOT = "::"
"""The package of top-level constants. That of the class `A::B` is `::A::B`."""
MAIN = "main"
"""The package of top-level methods."""
HELPERS = "helpers"
"""The package of the methods that Rails gives to every view."""

_KERNEL = frozenset(
    """raise fail puts print p warn require require_relative load loop lambda proc catch throw
    format sprintf sleep rand exit abort caller caller_locations binding block_given? __method__
    __dir__ __FILE__ __LINE__ at_exit trap Array Integer Float String Hash private public
    protected module_function private_constant private_class_method define_method
    define_singleton_method autoload
    """.split()  # noqa: SIM905
)
_OBJECT = frozenset(
    """nil? is_a? kind_of? instance_of? respond_to? object_id frozen? equal? send __send__
    public_send instance_eval instance_exec class_eval module_eval instance_variable_get
    instance_variable_set instance_variable_defined?
    """.split()  # noqa: SIM905
)
_ASSERTION = re.compile(
    r"expect|allow|is_expected|eq|eql|be|be_\w+|raise_error|receive|double|skip|assert|refute"
    r"|(?:assert|refute)_(?:equal|nil|match|raises|includes|empty|kind_of|instance_of|same)"
)
_REQUESTS = {"get", "post", "put", "patch", "delete", "visit"}
_GIVES_RECEIVER = {"dup", "clone", "freeze", "tap", "itself"}
_YIELDS_ITEM = {"each", "each_with_index", "map", "flat_map", "select", "reject", "find", "any?"}
_REBINDS_SELF = {"instance_eval", "instance_exec", "class_eval", "module_eval", "class_exec"}
_VERBS = {"get", "post", "put", "patch", "delete", "head", "options"}
_MAKES_CLASS = {"Class", "Module", "Struct", "Data"}


class Context(NamedTuple):
    """Where code stands."""

    receiver: int | None = None
    """`self`; None at the top level and in specs, where a bare call is found lexically."""
    holder: int = 0
    """The definition that a `def` or an `@x` is added to."""
    classes: tuple[int, ...] = ()
    """The classes and modules around, innermost first."""


class Expressions(Walker):
    literals = frozenset(
        {"integer", "float", "true", "false", "hash_key_symbol", "comment"}
        | {"string_array", "symbol_array", "global_variable"}
    )

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.context = Context()
        self._defined = set(re.findall(r"\bdef (?:self\.)?(\w+[?!]?)", text))
        self.definitions[0].stars = self.packages(MAIN)

    def within(self, context: Context, node: Node | None) -> int:
        """The value of the last statement of a body."""
        before, self.context = self.context, context
        value = self.visit(node)
        self.context = before
        return value

    def on_body_statement(self, node: Node) -> int:
        value = f.NOTHING
        for part in parts(node):
            found = self.visit(part)
            value = value if part.type in ("rescue", "ensure") else found
        return value

    also_on_body_statement: ClassVar = (
        "block_body then else begin parenthesized_statements argument_list"
    )

    def on_nil(self, node: Node) -> int:
        return f.NOTHING

    def on_string(self, node: Node) -> int:
        """Its text is kept where it may be a request's path."""
        self.visit_all([part for part in node.named_children if part.type == "interpolation"])
        if node.type != "string" or not self.source.startswith(b"/", node.start_byte + 1):
            return f.EXTERNAL
        pieces = (f.UNKNOWN if p.type == "interpolation" else self.text(p) for p in parts(node))
        return self.joined(*pieces)

    also_on_string: ClassVar = "regex"

    def on_simple_symbol(self, node: Node) -> int:
        """In a class's body it may name a method, as in `before_save :tidy`."""
        in_class_body = self.definitions[self.current].role == f.CLASS
        return self.joined(self.symbol(node)) if in_class_body else f.EXTERNAL

    def on_array(self, node: Node) -> int:
        return self.collection("list", [self.visit(item) for item in parts(node)])

    def on_hash(self, node: Node) -> int:
        return self.collection("map", [self.visit(pair) for pair in parts(node)])

    def on_pair(self, node: Node) -> int:
        self.field(node, "key")
        return self.field(node, "value")

    def on_element_reference(self, node: Node) -> int:
        receiver = self.field(node, "object")
        arguments = [self.visit(part) for part in parts(node)[1:]]
        method = self.attribute(receiver, "[]")
        result = self.call(method, arguments, line_of(node), f.CALLS_IMPLICITLY)
        name = self.field_text(node, "object").rpartition("::")[2]
        is_class = name[:1].isupper() and not name.isupper() and name.isidentifier()
        return result if is_class else self.index(receiver)

    def on_binary(self, node: Node) -> int:
        options = self.field(node, "left"), self.field(node, "right")
        return self.either(options) if self.field_text(node, "operator") == "||" else f.UNKNOWN

    def on_if(self, node: Node) -> int:
        self.field(node, "condition")
        names = ("consequence", "alternative", "body")
        return self.either([self.branch(b) for n in names if (b := node.child_by_field_name(n))])

    also_on_if: ClassVar = "unless elsif conditional if_modifier unless_modifier"

    def on_when(self, node: Node) -> None:
        self.visit_all(node.children_by_field_name("pattern"))
        self.branch(node.child_by_field_name("body"))

    def on_return(self, node: Node) -> int:
        if self.definitions[self.current].role == f.FUNCTION:
            self.add_result(self.on_body_statement(node))
        return f.NOTHING

    # Names

    def on_self(self, node: Node) -> int:
        return self.context.receiver or f.UNKNOWN

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if (value := self.locals.get(name)) is not None:
            return value
        return self.call(self._method(None, name), (), line_of(node))

    def constant(self, node: Node | None) -> int:
        """What `A` or `A::B` means. No use of it is recorded."""
        if node is None or node.type not in ("constant", "scope_resolution"):
            return self.visit(node)
        if node.type == "constant":
            classes = self.context.classes
            places = self.packages(*(self.definitions[c].package or "" for c in classes), ROOT)
            inherited = tuple(self.ref(c) for c in classes[:1])
            return self.search(places + inherited, self.text(node))
        name, scope = self.field_text(node, "name"), node.child_by_field_name("scope")
        if scope is None:
            return self.search(self.packages(ROOT), name)
        # The repository may reopen `Gem::Class` and never `Gem`.
        reopened = self.packages(ROOT + self.text(scope).removeprefix("::"))
        return self.search((self.nested(Expressions.constant, scope), *reopened), name)

    def on_constant(self, node: Node) -> int:
        return self.use(f.READS, self.constant(node), line_of(node))

    also_on_constant: ClassVar = "scope_resolution"

    def on_instance_variable(self, node: Node) -> int:
        if self.context.receiver is None:
            return self.use(f.READS, self.add(f.Free(self.current, self.text(node))), line_of(node))
        value = self.attribute(self.context.receiver, self.text(node))
        return self.use(f.READS, value, line_of(node))

    # Calls

    def _method(self, receiver: int | None, name: str) -> int:
        is_bare = receiver is None
        is_given = name in _KERNEL or (self.is_test and _ASSERTION.fullmatch(name))
        if name in _OBJECT or (is_bare and is_given and name not in self._defined):
            return f.EXTERNAL
        receiver = self.context.receiver if is_bare else receiver
        if receiver is None or (is_bare and name in self.definitions[0].members):
            return self.add(f.Free(self.current, name))
        return receiver if name == "new" else self.attribute(receiver, name)

    def on_super(self, node: Node) -> int:
        return self.call(self._overridden(), (), line_of(node))

    def _overridden(self) -> int:
        method = self.definitions[self.current]
        if method.role != f.FUNCTION or self.definitions[method.parent].role != f.CLASS:
            return f.UNKNOWN
        return self.attribute(self.base(), method.name)

    def send(self, node: Node) -> int:
        """A call that defines nothing."""
        written, method = node.child_by_field_name("receiver"), node.child_by_field_name("method")
        name = self.text(method) or "call"
        receiver = self.visit(written) if written else None
        given = parts(node.child_by_field_name("arguments"))
        values = [self.visit(argument) for argument in given]
        arguments = [v for v, g in zip(values, given, strict=True) if g.type != "pair"]
        is_super = method is not None and method.type == "super"
        if name == "class" and receiver is not None:
            held = self.expressions[receiver]
            return self.add(f.This(held.owner, "class")) if isinstance(held, f.This) else f.UNKNOWN
        if name in ("send", "__send__", "public_send") and given and self.symbol(given[0]):
            name, arguments = self.symbol(given[0]), arguments[1:]
        callee = self._overridden() if is_super else self._method(receiver, name)
        how = f.CALLS_IMPLICITLY if name in _GIVES_RECEIVER else f.CALLS
        value = self.call(callee, arguments, line_of(method or node), how)
        if name == "new" and receiver:
            self.call(self.attribute(receiver, name), arguments, line_of(node), f.CALLS_IMPLICITLY)
        if block := node.child_by_field_name("block"):
            with self._route(node, name, given):
                self._block(block, name, written, receiver)
        elif name in _REQUESTS and self.is_test and not written and arguments:
            self._request(name, arguments[0], line_of(node))
        if name in ("raise", "fail") and arguments and given[0].type != "call":
            self.call(self.attribute(arguments[0], f.INIT), (), line_of(node), f.CALLS_IMPLICITLY)
            return f.NOTHING
        if callee == f.EXTERNAL and _ASSERTION.fullmatch(name):
            return f.EXTERNAL
        return receiver if name in _GIVES_RECEIVER and receiver else value

    @contextmanager
    def _route(self, node: Node, verb: str, given: list[Node]) -> Iterator[None]:
        """The uses in the block of `get "/items" do` belong to a scope named `GET /items`."""
        user, path = self.user, self.symbol(given[0]) if verb in _VERBS and given else ""
        if path.startswith("/") and not node.child_by_field_name("receiver"):
            outline = self.outline("function", node, node.child_by_field_name("block"))
            name = f"{verb.upper()} {one_line(path)}"
            self.user = self.define(f.FUNCTION, name, line_of(node), outline)
        yield
        self.user = user

    def _request(self, name: str, path: int, line: int) -> None:
        """A test's `get "/a"` may be the test runner's, whatever else has that name."""
        if type(self.expressions[path]) is f.String:
            self.call(self.add(f.Imported(f.FIXTURES, name)), [path], line)

    def symbol(self, node: Node) -> str:
        """The text of `:a` or of a plain string; otherwise empty."""
        if node.type == "simple_symbol":
            return self.text(node)[1:]
        inside = parts(node) if node.type == "string" else []
        return self.text(inside[0]) if [p.type for p in inside] == ["string_content"] else ""

    def _block(self, block: Node, name: str, written: Node | None, receiver: int | None) -> None:
        context, first = self.context, f.UNKNOWN
        in_class_body = self.definitions[self.current].role == f.CLASS
        if name in _YIELDS_ITEM and receiver:
            first = self.iterate(receiver)
        elif name == "tap" and receiver:
            first = receiver
        elif name in _REBINDS_SELF or in_class_body or self.text(written) in _MAKES_CLASS:
            # It is likely run with another `self`, as the blocks of routes and hooks are.
            unnamed = self.define(f.NAMESPACE, "", line_of(block), flags=f.LITERAL)
            context = context._replace(receiver=f.UNKNOWN, holder=unnamed)
        self.read_block(block, context, first)

    def read_block(self, block: Node, context: Context, first: int = f.UNKNOWN) -> int:
        outer = self.locals.copy()
        parameters = parts(block.child_by_field_name("parameters"))
        for position, parameter in enumerate(parameters):
            self.assign(parameter, f.UNKNOWN if position else first)
        shadowed = {name: outer[name] for name in map(self.text, parameters) if name in outer}
        value = self.within(context, block.child_by_field_name("body"))
        self.merge(outer)
        self.locals = {name: self.locals.get(name, f.UNKNOWN) for name in outer} | shadowed
        return value

    def on_lambda(self, node: Node) -> None:
        outer = self.locals.copy()
        for parameter in parts(node.child_by_field_name("parameters")):
            self.assign(parameter, f.UNKNOWN)
        if body := node.child_by_field_name("body"):
            self._block(body, "", None, None)
        self.locals = outer

    # Assignments

    def on_assignment(self, node: Node) -> int:
        left, value = node.child_by_field_name("left"), self.field(node, "right")
        if left is not None and node.type == "operator_assignment":
            if self.field_text(node, "operator") != "||=":
                return self.visit(left) and f.UNKNOWN
            value = self.either((self.locals.get(self.text(left), f.NOTHING), value))
        if left is not None:
            self.assign(left, value, node)
        return value

    also_on_assignment: ClassVar = "operator_assignment"

    def assign(self, target: Node, value: int, statement: Node | None = None) -> None:
        name = self.text(target)
        if target.type == "identifier":
            self.locals[name] = value
        elif target.type in ("instance_variable", "constant"):
            self.assign_variable(target, value, statement or target)
        elif target.type == "call":
            setter = self.field_text(target, "method") + "="
            callee = self.attribute(self.field(target, "receiver"), setter)
            self.call(callee, [value], line_of(target))
        elif target.type in ("element_reference", "scope_resolution"):
            self.visit_all(parts(target))
        else:
            self.nested(Expressions._assign_parts, target)

    def _assign_parts(self, node: Node) -> None:
        """A list of targets, a pattern, or a parameter with more than a name."""
        default = node.child_by_field_name("value") if node.type.endswith("parameter") else None
        for part in parts(node):
            if part == default or part.type in ("constant", "scope_resolution"):
                self.visit(part)
            elif part.type == "hash_key_symbol" and node.named_child_count == 1:
                self.locals[self.text(part)] = f.UNKNOWN
            else:
                self.assign(part, f.UNKNOWN)

    also__assign_parts: ClassVar = "array_pattern hash_pattern find_pattern as_pattern"

    def assign_variable(self, target: Node, value: int, statement: Node) -> None:
        raise NotImplementedError

    def on_for(self, node: Node) -> None:
        self.field(node, "value")
        for target in node.children_by_field_name("pattern"):
            self.assign(target, f.UNKNOWN)
        self.field(node, "body")

    def on_rescue(self, node: Node) -> None:
        caught = [self.visit(c) for c in parts(node.child_by_field_name("exceptions"))]
        for target in parts(node.child_by_field_name("variable")):
            self.assign(target, self.either(map(self.instance, caught)) if caught else f.UNKNOWN)
        self.branch(node.child_by_field_name("body"))
