"""Collects the definitions, bindings and uses of one file. It knows no syntax.

Inside a body, a name stands for the expression last assigned to it, so most names never reach
the linker. Bodies of functions are read after the body around them, when its names are known.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import ClassVar, Final

from msgspec import msgpack

from sleuth.index import facts as f
from sleuth.index.detect import is_test_source
from sleuth.index.languages.outline import Outline, assign_keys, build_scopes
from sleuth.index.parsed import Parsed

MAX_OPTIONS: Final = 16
"""How many assignments to one name are followed."""
MAX_STRINGS: Final = 8
"""How many of them may be strings."""
_KEY_LIKE: Final = re.compile(r"(?:[A-Z]{3,7} )?\S{0,200}")


class FactBuilder:
    # CPython reads attributes and calls methods more slowly once an object's dict has 30 entries.
    __slots__ = (
        "_captured", "_list_keys", "_numbers", "_type_variables", "_uses", "_waiting", "current",
        "definitions", "exports", "expressions", "imports", "is_test", "language", "last_line",
        "locals", "outlines", "path", "problem", "user",
    )  # fmt: skip

    builtins: ClassVar[frozenset[str]] = frozenset()
    """Names that need no import and are not the repository's."""
    named_builtins: ClassVar[tuple[str, frozenset[str]]] = ("", frozenset())
    """Those whose uses are kept as external names, and the module that they are filed under."""
    implicit_this: ClassVar[bool] = False
    """Whether a bare name in a method may be a member of its class."""
    shares_names: ClassVar[bool] = False
    """Whether a bare name may be defined by another file of the package."""
    links_as: ClassVar[str] = ""
    """The language whose facts these are, if the file only holds code in it."""

    def __init__(self, path: str, text: str, language: str) -> None:
        self.path = path
        self.language = language
        self.is_test = is_test_source(path, text)
        self.problem = ""
        self.last_line = text.count("\n") + (not text.endswith("\n"))
        self.definitions = [f.Definition(f.NAMESPACE, "", -1, 1, f.SCOPE)]
        self.outlines = {0: Outline("module", 1, self.last_line, is_test=self.is_test)}
        self.expressions: list[f.Expression] = [f.Constant(which) for which in range(3)]
        self.imports: list[tuple[str, int]] = []
        self.exports = 0
        self.current = 0
        """The definition whose body is being read."""
        self.user = 0
        """The nearest definition with a scope: the source of the edges found here."""
        self.locals: dict[str, int] = {}
        self._numbers: dict[f.Expression, int] = {}
        self._list_keys: list[int] = []
        """The keys 0, 1, 2 and so on, as far as they have been needed."""
        self._uses: dict[f.Use, None] = {}
        self._captured: set[tuple[int, str]] = set()
        self._type_variables: dict[int, dict[str, int]] = {}
        self._waiting: deque[tuple[int, Callable[[], object]]] = deque()

    def mark_as_test(self, is_test: bool) -> None:
        """Overrules what the path and the text suggest."""
        self.is_test = self.outlines[0].is_test = is_test

    # Expressions

    def add(self, expression: f.Expression) -> int:
        fresh = len(self.expressions)
        number = self._numbers.setdefault(expression, fresh)
        if number == fresh:
            self.expressions.append(expression)
        return number

    def either(self, options: Iterable[int]) -> int:
        flat: dict[int, None] = {}
        for option in options:
            expression = self.expressions[option]
            if type(expression) is f.Either:
                flat.update(dict.fromkeys(expression.options))
            elif option != f.NOTHING:
                flat[option] = None
        if len(flat) > MAX_STRINGS:
            strings = [option for option in flat if type(self.expressions[option]) is f.String]
            for string in strings[MAX_STRINGS // 2 :]:
                del flat[string]
                flat[self.as_plain(string)] = None
        if len(flat) < 2:
            return next(iter(flat), f.NOTHING)
        return self.add(f.Either(tuple(flat)[-MAX_OPTIONS:]))

    def attribute(self, of: int, name: str) -> int:
        if type(held := self.expressions[of]) is f.String:
            of = held.value
        return f.EXTERNAL if of == f.EXTERNAL else self.add(f.Attribute(of, name))

    def joined(self, *parts: str | int, value: int = f.EXTERNAL) -> int:
        """A string made of these parts. Prose is not kept, since it is no path and no key."""
        if len(parts) == 1 and type(text := parts[0]) is str:
            return self.add(f.String(parts, value)) if _KEY_LIKE.fullmatch(text) else value
        literal = "".join(part for part in parts if isinstance(part, str))
        is_unknown = all(isinstance(part, int) and part <= f.NOTHING for part in parts)
        if is_unknown or len(parts) > MAX_OPTIONS or not _KEY_LIKE.fullmatch(literal):
            return value
        return self.add(f.String(parts, value))

    def as_plain(self, expression: int) -> int:
        """The expression, or for a string what it is without its text."""
        node = self.expressions[expression]
        return node.value if type(node) is f.String else expression

    def labelled(self, value: int, name: str) -> int:
        """The value that a name is given. Two objects that are made alike are told apart by it."""
        node, around = self.expressions[value], self.definitions[self.current]
        if type(node) is f.Either and type(self.expressions[node.options[0]]) is f.Call:
            return self.either((self.labelled(node.options[0], name), *node.options[1:]))
        if type(node) is not f.Call or node.label:
            return value
        if around.role == f.FUNCTION and any(self.as_plain(a) > f.NOTHING for a in node.arguments):
            return value
        label = f"{self.definitions[self.user].name}.{name}"
        return self.add(f.Call(node.callee, node.arguments, node.keywords, node.spreads, label))

    def instance(self, of: int, arguments: tuple[int, ...] = ()) -> int:
        return of if of <= f.NOTHING else self.add(f.Instance(of, arguments))

    def collection(self, shape: f.Shape, items: Iterable[int], keys: Iterable[int] = ()) -> int:
        items = tuple(items)
        if not items or max(items) <= f.NOTHING:
            return self.add(f.Collection(shape))
        return self.add(f.Collection(shape, items, tuple(keys)))

    def sequence(self, items: list[int]) -> int:
        """A list or a tuple whose items are known by position."""
        if not items or max(items) <= f.NOTHING:
            return self.add(f.Collection("list"))
        while len(self._list_keys) < len(items):
            self._list_keys.append(self.key(str(len(self._list_keys))))
        return self.add(f.Collection("list", tuple(items), tuple(self._list_keys[: len(items)])))

    def key(self, text: str) -> int:
        return self.add(f.Text(text))

    def index(self, of: int, key: int = f.UNKNOWN) -> int:
        return f.UNKNOWN if of <= f.NOTHING else self.add(f.Item(of, "index", key))

    def iterate(self, of: int) -> int:
        return f.UNKNOWN if of <= f.NOTHING else self.add(f.Item(of, "iterate"))

    def unwrap(self, of: int) -> int:
        return of if of <= f.NOTHING else self.add(f.Item(of, "unwrap"))

    def this(self) -> int:
        """The receiver of the method being read."""
        owner = self.enclosing(f.CLASS, f.EXTENSION)
        return f.UNKNOWN if owner is None else self.add(f.This(owner))

    def base(self) -> int:
        """What `super` means here."""
        owner = self.enclosing(f.CLASS, f.EXTENSION)
        return f.UNKNOWN if owner is None else self.add(f.This(owner, "super"))

    # Uses

    def use(self, how: int, expression: int, line: int) -> int:
        if expression > f.NOTHING:
            self._uses[how, self.user, expression, line] = None
        return expression

    def call(self, callee: int, arguments: Iterable[int], line: int, how: int = f.CALLS) -> int:
        """Records a call with positional arguments, and gives its result."""
        if callee <= f.NOTHING:
            return f.UNKNOWN
        return self.use(how, self.add(f.Call(callee, tuple(arguments))), line)

    def import_module(self, module: str, line: int) -> int:
        self.imports.append((module, line))
        return self.import_name(module, "", line)

    def import_name(self, module: str, name: str, line: int) -> int:
        expression = self.add(f.Imported(module, name))
        self._uses[f.IMPORTS, 0, expression, line] = None
        return expression

    # Definitions

    def define(
        self,
        role: int,
        name: str,
        line: int,
        outline: Outline | None = None,
        flags: int = 0,
        parent: int | None = None,
    ) -> int:
        """A new definition, with a scope if it has an outline. It is not yet bound to a name."""
        index = len(self.definitions)
        if outline and name:
            self.outlines[index] = outline
            flags |= f.SCOPE
        parent = self.current if parent is None else parent
        self.definitions.append(f.Definition(role, name, parent, line, flags))
        return index

    def ref(self, definition: int) -> int:
        return self.add(f.Ref(definition))

    def enclosing(self, *roles: int) -> int | None:
        index = self.current
        while index >= 0 and self.definitions[index].role not in roles:
            index = self.definitions[index].parent
        return index if index >= 0 else None

    def inside(self, definition: int) -> "_Inside":
        """For `with`. Reads part of a definition now: its parameters, or the body of a class."""
        return _Inside(self, definition)

    def later(self, definition: int, read_body: Callable[[], object]) -> None:
        """Reads a function's body once the body around it is done."""
        self._waiting.append((definition, read_body))

    def _enter(self, definition: int) -> None:
        self.current = user = definition
        while user not in self.outlines:
            user = self.definitions[user].parent
        self.user = user
        self.locals = {}

    def add_parameter(
        self, name: str, declared: int = f.UNKNOWN, default: int | None = None
    ) -> int:
        function = self.definitions[self.current]
        value = self.add(f.Argument(self.current, len(function.parameters)))
        function.parameters += (f.Parameter(name, declared, default),)
        if name:
            self.bind(name, value)
        return value

    def add_result(self, value: int, definition: int | None = None) -> None:
        target = self.definitions[self.current if definition is None else definition]
        value = self.as_plain(value) if len(target.results) >= MAX_STRINGS else value
        if value != f.NOTHING and value not in target.results and len(target.results) < MAX_OPTIONS:
            target.results += (value,)

    def expect(self, value: int, declared: int) -> None:
        """A function or an object literal that is written here must have the declared type."""
        written = self.expressions[value]
        if declared > f.NOTHING and isinstance(written, f.Ref):
            self.definitions[written.definition].expected = declared

    def add_type_variable(self, name: str, bound: int = f.UNKNOWN) -> int:
        known = self._type_variables.setdefault(self.current, {})
        position = list(known).index(name) if name in known else len(known)
        known[name] = self.add(f.TypeVariable(self.current, position, bound))
        return known[name]

    def type_variable(self, name: str) -> int | None:
        index = self.current if self._type_variables else -1
        while index >= 0:
            if (found := self._type_variables.get(index, {}).get(name)) is not None:
                return found
            index = self.definitions[index].parent
        return None

    # Names

    def add_member(self, owner: int, name: str, value: int) -> None:
        members = self.definitions[owner].members
        known = members.get(name, ())
        if value not in known and len(known) < MAX_OPTIONS * 4:
            members[name] = (*known, value)

    def keep(self, owner: int, name: str) -> None:
        """Keeps a function's member in the facts. Most are needed only while its body is read."""
        self._captured.add((owner, name))

    def bind(self, name: str, value: int) -> None:
        """From here on in this body, the name has this value."""
        self.locals[name] = value
        self.add_member(self.current, name, value)

    def bind_definition(self, index: int, owner: int | None = None) -> None:
        """Binds a definition to its name. A function takes the place of its own stubs."""
        definition = self.definitions[index]
        owner = definition.parent if owner is None else owner
        members = self.definitions[owner].members
        is_body = definition.role == f.FUNCTION and not definition.flags & f.STUB
        if is_body and definition.name in members:
            stubs = [d for d in self.bound(owner, definition.name) if self._is_stub(d)]
            if stubs:
                definition.overloads = tuple(stubs)
                gone = {self.ref(stub) for stub in stubs}
                members[definition.name] = tuple(
                    v for v in members[definition.name] if v not in gone
                )
        self.add_member(owner, definition.name, self.ref(index))
        if definition.flags & f.CONSTRUCTOR and not definition.flags & f.STUB:
            self.add_member(owner, f.INIT, self.ref(index))
        if owner == self.current:
            self.locals.pop(definition.name, None)

    def _is_stub(self, index: int) -> bool:
        definition = self.definitions[index]
        return definition.role == f.FUNCTION and bool(definition.flags & f.STUB)

    def bound(self, owner: int, name: str) -> list[int]:
        """The definitions that are bound to this name in `owner`."""
        if not (values := self.definitions[owner].members.get(name)):
            return []
        return [node.definition for v in values if type(node := self.expressions[v]) is f.Ref]

    def variable(self, owner: int, name: str) -> int | None:
        for index in self.bound(owner, name):
            if self.definitions[index].role == f.VARIABLE:
                return index
        return None

    def holder(self, name: str) -> int | None:
        """The nearest definition whose body binds this name, as seen from here."""
        index = self.current
        in_function = False
        while index >= 0:
            definition = self.definitions[index]
            if definition.role in (f.CLASS, f.EXTENSION):
                if self.implicit_this:
                    return None
                if name in definition.members and self.sees_class_body(in_function):
                    return index
            elif name in definition.members and not definition.flags & f.LITERAL:
                return index
            in_function = in_function or definition.role == f.FUNCTION
            index = definition.parent
        return None

    def sees_class_body(self, in_function: bool) -> bool:
        """Whether a bare name can mean what a class body around it has bound."""
        return False

    def lookup(self, name: str) -> int:
        """What a bare name means here. No use is recorded."""
        if (value := self.locals.get(name)) is not None:
            return value
        holder = self.holder(name)
        if holder is not None:
            self.keep(holder, name)
            return self.add(f.Slot(holder, name))
        if name in self.named_builtins[1]:
            return self.add(f.Imported(self.named_builtins[0], name))
        is_builtin = name in self.builtins
        if is_builtin and not (
            self.definitions[0].stars or self.implicit_this or self.shares_names
        ):
            return f.EXTERNAL
        return self.add(f.Free(self.current, name, is_builtin))

    def read(self, name: str, line: int) -> int:
        """What a bare name means here, recorded as a use unless it is a plain local."""
        value = self.locals.get(name)
        if value is None:
            return self.use(f.READS, self.lookup(name), line)
        if self.definitions[self.current].role != f.FUNCTION:
            self.use(f.READS, self.add(f.Slot(self.current, name)), line)
        elif type(self.expressions[value]) is f.Imported:
            self.use(f.READS, value, line)
        return value

    def merge(self, before: dict[str, int]) -> None:
        """Ends a branch that may not have run. `before` is a copy of `locals` from its start."""
        after = self.locals
        if after != before:
            for name, value in before.items():
                if after.get(name, value) != value:
                    after[name] = self.either((value, after[name]))

    # The result

    def finish(self) -> Parsed:
        while self._waiting:
            definition, read_body = self._waiting.popleft()
            self._enter(definition)
            read_body()
        self._drop_private_locals()
        assign_keys(self.definitions)
        facts = f.Facts(
            self.links_as or self.language,
            self.definitions,
            self.expressions,
            msgpack.encode(list(self._uses)),
            self.imports,
            self.exports,
            self.implicit_this,
            self.is_test,
        )
        scopes = build_scopes(self.path, self.language, self.definitions, self.outlines)
        return Parsed(scopes, msgpack.encode(facts), self.problem)

    def _drop_private_locals(self) -> None:
        free = {e.name for e in self.expressions if type(e) is f.Free}
        for index, definition in enumerate(self.definitions):
            if definition.role == f.FUNCTION and definition.members:
                definition.members = {
                    name: values
                    for name, values in definition.members.items()
                    if name in free or (index, name) in self._captured
                }


class _Inside:
    """It serves every definition, and is quicker than `contextmanager`."""

    def __init__(self, builder: FactBuilder, definition: int) -> None:
        self._builder, self._definition = builder, definition
        self._before = builder.current, builder.user, builder.locals

    def __enter__(self) -> f.Definition:
        self._builder._enter(self._definition)
        return self._builder.definitions[self._definition]

    def __exit__(self, *error: object) -> None:
        self._builder.current, self._builder.user, self._builder.locals = self._before
