"""Python's type annotations, as values of the type."""

import re

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.walker import Walker, line_of, parts

_CONTAINERS: dict[f.Shape, str] = {
    "list": "list List set Set frozenset FrozenSet Sequence MutableSequence Collection "
    "Iterable AsyncIterable deque Deque AbstractSet MutableSet ContextVar Queue SimpleQueue "
    "LifoQueue PriorityQueue WeakSet",
    "map": "dict Dict Mapping MutableMapping defaultdict DefaultDict OrderedDict ChainMap "
    "WeakKeyDictionary WeakValueDictionary",
    "stream": "Iterator AsyncIterator Generator AsyncGenerator ContextManager "
    "AbstractContextManager AsyncContextManager AbstractAsyncContextManager",
    "promise": "Awaitable Coroutine Future Task",
}
_SHAPES = {name: shape for shape, names in _CONTAINERS.items() for name in names.split()}
_TRANSPARENT = {"Optional", "Annotated", "Final", "ClassVar", "Required", "NotRequired", "InitVar"}
_SAYS_NOTHING = {"Any", "object", "type", "Type", "TypeAlias", *_TRANSPARENT}
_SPECIAL_MODULES = (
    "typing", "collections", "contextlib", "contextvars", "asyncio", "dataclasses", "queue",
    "weakref",
)  # fmt: skip
_QUOTED_NAME = re.compile(r"[^\W\d][\w.]*")


class Annotations(Walker):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.type_var_bounds: dict[str, int] = {}
        """By name, each `TypeVar` of this file."""

    def annotation(self, node: Node | None) -> int:
        return self.nested(Annotations._annotation, node) if node else f.UNKNOWN

    def _annotation(self, node: Node) -> int:
        match node.type:
            case "type" | "parenthesized_expression" | "union_type" | "binary_operator" | "tuple":
                return self.either([self.annotation(part) for part in parts(node)])
            case "none" | "ellipsis":
                return f.NOTHING
            case "identifier" | "attribute" | "member_type":
                return self._named(self.text(node), [], line_of(node))
            case "generic_type" | "subscript":
                return self._generic(node)
            case "list":  # the parameters of a `Callable`
                return self.add(f.Collection("list", tuple(map(self.annotation, parts(node)))))
            case "string":
                return self._quoted(self.text(node).strip("'\""), line_of(node))
        self.visit(node)
        return f.UNKNOWN

    def _generic(self, node: Node) -> int:
        head, *rest = parts(node)
        if node.type == "generic_type" and rest:
            rest = parts(rest[0])
        name = self.text(head)
        if name.endswith("Literal"):
            return f.EXTERNAL
        if name.endswith("Annotated"):
            self.visit_all(rest[1:])
            rest = rest[:1]
        return self._named(name, [self.annotation(part) for part in rest], line_of(node))

    def _quoted(self, text: str, line: int) -> int:
        """A forward reference: a name, a choice of names, or one generic over names."""
        head, bracket, rest = text.partition("[")
        if head.endswith("Literal"):
            return f.EXTERNAL
        inner = [self._named(name, [], line) for name in _QUOTED_NAME.findall(rest)]
        names = _QUOTED_NAME.findall(head)
        if rest.count("[") or not names:
            return f.UNKNOWN
        last = self._named(names.pop(), inner if bracket else [], line)
        return self.either([*(self._named(name, [], line) for name in names), last])

    def _named(self, dotted: str, arguments: list[int], line: int) -> int:
        first, *rest = (part.strip() for part in dotted.split("."))
        name = rest[-1] if rest else first
        if not all(part.isidentifier() for part in (first, *rest)):
            return f.UNKNOWN
        if (variable := self.type_variable(dotted)) is not None:
            return variable
        if dotted in self.type_var_bounds:
            return self.add_type_variable(dotted, self.type_var_bounds[dotted])
        value = self.lookup(first)
        if self._is_standard(value) and (special := self._special(name, arguments)) is not None:
            return special
        for part in rest:
            value = self.attribute(self.use(f.READS, value, line), part)
        if value == self.locals.get(first):
            self.read(first, line)
        else:
            self.use(f.NAMES_TYPE, value, line)
        return self.instance(value, tuple(arguments))

    def origin(self, value: int) -> f.Expression:
        """What a name was first bound to."""
        expression = self.expressions[value]
        if isinstance(expression, f.Slot):
            return self.expressions[self.definitions[expression.owner].members[expression.name][0]]
        return expression

    def _is_standard(self, value: int) -> bool:
        """Whether a name is a builtin or comes from a module that defines special types."""
        expression = self.origin(value)
        if isinstance(expression, f.Imported):
            return expression.module.startswith(_SPECIAL_MODULES)
        return value == f.EXTERNAL or isinstance(expression, f.Free)

    def _special(self, name: str, arguments: list[int]) -> int | None:
        if name == "None":
            return f.NOTHING
        if name == "Self":
            return self.this()
        if name == "Callable" and not arguments:
            return self._callable(f.UNKNOWN, f.UNKNOWN)
        if not arguments:
            return f.UNKNOWN if name in _SAYS_NOTHING or name in _SHAPES else None
        if name in _TRANSPARENT or name == "Union":
            return self.either(arguments)
        if name in ("type", "Type"):
            return self._any_class_of(arguments[0])
        if name in ("tuple", "Tuple"):
            if arguments[-1] == f.NOTHING:
                return self.collection("list", arguments[:1])
            return self.sequence(arguments)
        if name == "Callable":
            return self._callable(arguments[0], arguments[-1])
        if name == "Generator" and self.definitions[self.current].name == "__await__":
            return arguments[-1]
        if shape := _SHAPES.get(name):
            return self.collection(shape, [arguments[-1 if shape in ("map", "promise") else 0]])
        return None

    def _callable(self, parameters: int, result: int) -> int:
        listed = self.expressions[parameters]
        index = self.define(f.FUNCTION, "", 0, flags=f.SIGNATURE)
        function = self.definitions[index]
        function.declared = result
        if isinstance(listed, f.Collection):
            function.parameters = tuple(f.Parameter("", item) for item in listed.items)
        else:
            function.flags |= f.VARIADIC
        return self.ref(index)

    def _any_class_of(self, value: int) -> int:
        """`type[Door]` may be any class that derives from `Door`."""
        match self.expressions[value]:
            case f.Instance():
                return self.attribute(value, f.CLASS_OF)
            case f.TypeVariable(bound=bound):
                return self._any_class_of(bound)
            case f.Either(options):
                return self.either([self._any_class_of(option) for option in options])
        return self._class_of(value)

    def _class_of(self, value: int) -> int:
        match self.expressions[value]:
            case f.Instance(of):
                return of
            case f.This(owner):
                return self.add(f.This(owner, "class"))
            case f.TypeVariable(bound=bound):
                return self._class_of(bound)
            case f.Either(options):
                return self.either([self._class_of(option) for option in options])
        return f.UNKNOWN
