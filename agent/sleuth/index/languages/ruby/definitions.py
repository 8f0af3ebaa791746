"""Ruby's classes, methods and specs, and the walker that puts the whole unit together."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_ruby
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.routes import singular
from sleuth.index.languages.ruby.expressions import HELPERS, MAIN, ROOT, Context, Expressions
from sleuth.index.languages.ruby.routes import FILTER_CALLS, RailsRoutes, camelized
from sleuth.index.languages.walker import line_of, parts

_ACCESSORS = {"attr_reader": ("",), "attr_writer": ("=",), "attr_accessor": ("", "=")}
_ASSOCIATIONS = {"belongs_to", "has_one", "has_many", "has_and_belongs_to_many"}
_CLASS_NAME = re.compile(r"""class_name(?::| *=>) *["']([\w:]+)""")
_GROUPS = {"describe", "context", "feature", "shared_examples", "shared_examples_for"}
_EXAMPLES = {"it", "specify", "scenario", "test", "example"}
_HELPERS = {"let", "let!", "subject", "subject!"}
_HOOKS = {"before", "after", "around", "setup", "teardown"}
_PROTOCOL = {"initialize": f.INIT, "[]": f.INDEX}
_MAX_TITLE = 120


class RubyWalker(Expressions):
    top_level = re.compile(rb"^(?:class|module|def) ", re.MULTILINE)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._sides: dict[int, int] = {}
        """For each class, the definition that holds its `def self.` methods."""
        self._module_functions: set[int] = set()
        self._described = f.UNKNOWN
        folder, is_spec, _ = f"/{path}".rpartition("/spec/")
        self._suite = f"<{folder}/spec>".replace(".", " ")
        """The class that stands for what `config.include` gives to all the specs of a folder."""
        if is_spec:
            self.definitions[0].stars += (
                self.instance(self.search(self.packages(ROOT), self._suite)),
            )

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_ruby.language

    def begin(self, root: Node) -> None:
        if "config/routes/" in self.path and b".routes." not in self.source:
            RailsRoutes(self).read(root)  # a file that `draw` names

    def _outline(self, kind: ScopeKind, node: Node, head: Node | None = None) -> Outline:
        """The signature ends with `head`."""
        outline = self.outline(kind, node)
        if head is not None:
            written = self.source[node.start_byte : head.end_byte]
            outline.signature = one_line(written.decode(errors="replace"))
        # The comments above the first statement of a body lie outside that body.
        while (parent := node.parent) and parent.parent and line_of(parent) == line_of(node):
            if parent.type not in ("body_statement", "argument_list", "call"):
                break
            node = parent
        self.add_doc_comment(outline, node, ("#",))
        return outline

    def _add(self, holder: int, name: str, value: int) -> None:
        self.add_member(holder, name, value)
        self.keep(holder, name)
        if holder == 0 and not name.startswith("@"):
            self.publish(MAIN, name, value)
        elif "app/helpers/" in self.path and self.definitions[holder].name.endswith("Helper"):
            self.publish(HELPERS, name, value)

    def _add_constant(self, outer: str, name: str, index: int) -> None:
        self.publish(outer or ROOT, name, self.ref(index))

    def _package(self) -> str:
        classes = self.context.classes
        return self.definitions[classes[0]].package or "" if classes else ""

    # Classes

    def on_class(self, node: Node) -> None:
        written = node.child_by_field_name("name")
        above = next(iter(parts(node.child_by_field_name("superclass"))), None)
        outline = self._outline("class", node, above or written)
        index = self._open_class(self.text(written), line_of(node), outline)
        if above is not None:
            outline.base_names = (one_line(self.text(above)),)
            self._inherit(index, above)
        with self.inside(index):
            self.within(self._class_body(index), node.child_by_field_name("body"))

    also_on_class: ClassVar = "module"

    def _class_body(self, index: int) -> Context:
        return Context(self.add(f.This(index, "class")), index, (index, *self.context.classes))

    def _open_class(self, written: str, line: int, outline: Outline) -> int:
        """Every `class A` adds to the package of that name, which makes them one class."""
        *qualifiers, name = written.split("::")
        around = self._package().split("::")
        if qualifiers[:1] == [""]:
            around = []
        elif qualifiers and qualifiers[0] in around:
            around = around[: around.index(qualifiers[0])]
        outer = "::".join(around + qualifiers)
        index = self.define(f.CLASS, name, line, outline)
        self.definitions[index].package = f"{outer}::{name}"
        self._add_constant(outer, name, index)
        side = self._sides[index] = self.define(f.CLASS, f.CLASS_SIDE, line, parent=index)
        self.definitions[side].package = f"{outer}::{name}::self"
        self.add_member(index, f.CLASS_SIDE, self.ref(side))
        return index

    def _inherit(self, index: int, above: Node) -> None:
        with self.inside(index):
            base = self.visit(above)
        self._add_base(index, base)
        self._add_base(self._sides[index], self.attribute(base, f.CLASS_SIDE))

    def _add_base(self, index: int, base: int) -> None:
        """What is added later is searched earlier."""
        self.definitions[index].bases = (self.instance(base), *self.definitions[index].bases)
        self.add_member(index, f.PARTS, self.ref(index))

    def on_singleton_class(self, node: Node) -> None:
        is_own = self.field_text(node, "value") == "self"
        side = self._sides.get(self.context.holder) if is_own else None
        holder = side or self.define(f.NAMESPACE, "", line_of(node), flags=f.LITERAL)
        context = self.context._replace(receiver=f.UNKNOWN, holder=holder)
        self.within(context, node.child_by_field_name("body"))

    # Methods

    def on_method(self, node: Node) -> None:
        # Inside a method or an example, it is for a class that is being made there.
        is_nested = self.definitions[self.current].role == f.FUNCTION
        self._def(node, self.current if is_nested else self.context.holder)

    def on_singleton_method(self, node: Node) -> None:
        holder, target = self.context.holder, self.field_text(node, "object")
        side = (
            self._sides.get(holder) if target in ("self", self.definitions[holder].name) else None
        )
        self._def(node, side or self.define(f.NAMESPACE, "", line_of(node), flags=f.LITERAL))

    def _def(self, node: Node, holder: int) -> None:
        written, listed = node.child_by_field_name("name"), node.child_by_field_name("parameters")
        kind: ScopeKind = "method" if self.definitions[holder].role == f.CLASS else "function"
        index = self._define_method(
            holder, self.text(written), self._outline(kind, node, listed or written), line_of(node)
        )
        context = self._method_body(holder)

        def read() -> None:
            self.context = context
            for parameter in parts(listed):
                self._parameter(parameter)
            self.add_result(self.field(node, "body"))

        self.later(index, read)

    def _define_method(self, holder: int, name: str, outline: Outline, line: int) -> int:
        flags = f.CONSTRUCTOR if name == "initialize" else 0
        index = self.define(f.FUNCTION, name, line, outline, flags, holder)
        self._add(holder, name, self.ref(index))
        if name in _PROTOCOL:
            self._add(holder, _PROTOCOL[name], self.ref(index))
        if holder in self._module_functions:
            self._add(self._sides[holder], name, self.ref(index))
        return index

    def _method_body(self, holder: int) -> Context:
        definition = self.definitions[holder]
        receiver: int | None = f.UNKNOWN if definition.flags & f.LITERAL else None
        if definition.name == f.CLASS_SIDE:
            receiver = self.add(f.This(definition.parent, "class"))
        elif definition.role == f.CLASS:
            receiver = self.add(f.This(holder))
        return self.context._replace(receiver=receiver, holder=holder)

    def _parameter(self, node: Node) -> None:
        if node.type == "identifier":
            self.add_parameter(self.text(node))
        elif node.type == "optional_parameter":
            self.add_parameter(self.field_text(node, "name"), default=self.field(node, "value"))
        else:
            self.definitions[self.current].flags |= f.VARIADIC
            self.assign(node, f.UNKNOWN)

    def on_alias(self, node: Node) -> None:
        self._alias(*(self.field_text(node, name).lstrip(":") for name in ("name", "alias")))

    def _alias(self, name: str, original: str) -> None:
        holder = self.context.holder
        for index in self.bound(holder, original):
            self._add(holder, name, self.ref(index))

    def on_undef(self, node: Node) -> None:
        """Its names are not calls."""

    def assign_variable(self, target: Node, value: int, statement: Node) -> None:
        name, holder = self.text(target), self.context.holder
        if target.type == "constant":
            outline = self._outline("variable", statement)
            index = self.define(f.VARIABLE, name, line_of(target), outline)
            self._add_constant(self._package(), name, index)
            self.add_result(value, index)
            return
        if self.context.receiver == f.UNKNOWN:
            return
        if self.context.receiver == self.add(f.This(holder, "class")):
            holder = self._sides.get(holder, holder)
        variable = self.variable(holder, name)
        if variable is None:
            outline = self._outline("variable", statement)
            variable = self.define(f.VARIABLE, name, line_of(target), outline, parent=holder)
            self._add(holder, name, self.ref(variable))
        else:
            self.visit(target)
        self.add_result(value, variable)

    # Calls that define something

    def on_call(self, node: Node) -> int:
        name, receiver = self.field_text(node, "method"), self.field_text(node, "receiver")
        given, block = (
            parts(node.child_by_field_name("arguments")),
            node.child_by_field_name("block"),
        )
        if block and self.is_test and receiver in ("", "RSpec") and self._spec(node, name, given):
            return f.UNKNOWN
        if name in ("draw", "append", "prepend") and block and receiver.endswith(".routes"):
            RailsRoutes(self).read_drawn(block, receiver.removesuffix(".routes"))
        elif name in FILTER_CALLS and self.definitions[self.current].role == f.CLASS:
            RailsRoutes(self).read_filter(node)
        if not receiver and name in ("require", "require_relative") and given:
            if path := self.symbol(given[0]):
                is_relative = name == "require_relative" and not path.startswith(".")
                self.import_module(f"./{path}" if is_relative else path, line_of(node))
        elif (
            name == "include"
            and self.is_test
            and self.context.receiver is None
            and self._includes_helpers(receiver, given)
        ) or (not receiver and self._declares(node, name, given)):
            return f.UNKNOWN
        return self.send(node)

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if name == "module_function" and self.context.holder in self._sides:
            self._module_functions.add(self.context.holder)
        if name == "described_class" and self.context.receiver is None:
            return self._described
        return super().on_identifier(node)

    def _declares(self, node: Node, name: str, given: list[Node]) -> bool:
        holder = self.context.holder
        if (
            self.definitions[self.current].role != f.CLASS
            or self.definitions[holder].role != f.CLASS
        ):
            return False
        symbols = [symbol for argument in given if (symbol := self.symbol(argument))]
        block = node.child_by_field_name("block")
        if name in _ACCESSORS:
            for symbol in symbols:
                self._accessor(node, symbol, _ACCESSORS[name])
        elif name in _ASSOCIATIONS and symbols:
            self._association(node, symbols[0], name)
            return False
        elif name in ("include", "prepend", "extend"):
            for module in reversed(given):
                self._mix_in(self._sides.get(holder) if name == "extend" else holder, module)
        elif name == "alias_method" and len(symbols) == 2:
            self._alias(*symbols)
        elif name == "module_function" and holder in self._sides and symbols:
            for symbol in symbols:
                self._add(self._sides[holder], symbol, self.add(f.Slot(holder, symbol)))
        elif name == "define_method" and symbols and block:
            outline = self._outline("method", node, given[-1])
            index = self._define_method(holder, symbols[0], outline, line_of(node))
            self._read_later(index, block, self._method_body(holder))
        else:
            return False
        return True

    def _accessor(self, node: Node, name: str, suffixes: tuple[str, ...]) -> None:
        holder = self.context.holder
        index = self.define(
            f.FUNCTION, name, line_of(node), self._outline("method", node), 0, holder
        )
        for suffix in suffixes:
            self._add(holder, name + suffix, self.ref(index))
        variable = self.attribute(self._method_body(holder).receiver or f.UNKNOWN, f"@{name}")
        self.add_result(variable, index)

    def _association(self, node: Node, name: str, kind: str) -> None:
        """Rails writes a reader, whose result is the class that the name or `class_name` tells."""
        holder, written = self.context.holder, self.text(node)
        outline = self._outline("method", node)
        index = self.define(f.FUNCTION, name, line_of(node), outline, 0, holder)
        for suffix in ("", "="):
            self._add(holder, name + suffix, self.ref(index))
        is_many = "many" in kind
        if chosen := _CLASS_NAME.search(written):
            outer, _, last = chosen[1].removeprefix("::").rpartition("::")
        elif re.search(r"\b(?:polymorphic|source)(?::| *=>)", written):
            return
        else:
            outer, last = "", camelized(singular(name) if is_many else name)
        around = [self.definitions[c].package or "" for c in self.context.classes]
        record = self.instance(
            self.search(self.packages(*([] if outer else around), ROOT + outer), last)
        )
        many = self.either((self.collection("list", [record]), f.UNKNOWN))
        self.add_result(many if is_many else record, index)

    def _mix_in(self, holder: int | None, module: Node) -> None:
        if holder is not None:
            self._add_base(holder, self.visit(module))
            if outline := self.outlines.get(holder):
                outline.base_names += (one_line(self.text(module)),)

    def _read_later(self, index: int, block: Node, context: Context) -> None:
        visible, described = self.locals.copy(), self._described

        def read() -> None:
            self.locals, self._described = visible, described
            self.add_result(self.read_block(block, context))

        self.later(index, read)

    # RSpec, minitest's specs and Rails' `test "…" do`

    def _includes_helpers(self, receiver: str, given: list[Node]) -> bool:
        if not given or given[0].type not in ("constant", "scope_resolution"):
            return False
        if not receiver and self.current == self.context.holder:
            self.definitions[self.current].stars += (self.instance(self.visit(given[0])),)
        elif receiver in ("config", "conf", "c"):
            suite = self.define(f.CLASS, self._suite, line_of(given[0]))
            self.definitions[suite].package = self._suite
            self.publish(ROOT, self._suite, self.ref(suite))
            self._add_base(suite, self.visit(given[0]))
        else:
            return False
        return True

    def _spec(self, node: Node, name: str, given: list[Node]) -> bool:
        block, holder = node.child_by_field_name("block"), self.context.holder
        if block is None or self.current != holder:
            return False
        context = self._method_body(holder)
        if name in _HOOKS:
            self.read_block(block, context)
            return True
        if name not in _GROUPS | _EXAMPLES | _HELPERS:
            return False
        title = (self.symbol(given[0]) or self.text(given[0]).strip("'\"")) if given else name
        head = node.child_by_field_name("arguments") or node.child_by_field_name("method")
        outline = self._outline("function", node, head)
        index = self.define(f.FUNCTION, one_line(title)[:_MAX_TITLE], line_of(node), outline)
        with self.inside(index):
            values = [self.visit(argument) for argument in given]
        described = self._described
        if name in _GROUPS:
            self.definitions[index].stars = (context.receiver,) if context.receiver else ()
            context = context._replace(receiver=None, holder=index)
            if given and given[0].type in ("constant", "scope_resolution"):
                self._described = values[0]
        elif name in _HELPERS:
            for helper in (title, "subject") if name.startswith("subject") else (title,):
                self._add(holder, helper, self.ref(index))
        self._read_later(index, block, context)
        self._described = described
        return True
