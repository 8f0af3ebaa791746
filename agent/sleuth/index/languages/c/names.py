"""Names and types in C and C++. A pointer or a reference counts as what it points to."""

from typing import ClassVar, NamedTuple

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.walker import Walker, line_of, parts

TEMPLATES = {"template_type", "template_function", "template_method"}
_NUMERIC = "#"
"""Starts the name of a type that converts to the other such types."""
_SHAPES: dict[str, f.Shape] = {
    **dict.fromkeys(("unique_ptr", "shared_ptr", "optional", "atomic"), "promise"),
    **dict.fromkeys(("vector", "list", "deque", "set", "unordered_set", "array", "span"), "list"),
    **dict.fromkeys(("map", "unordered_map"), "map"),
}
_LIBRARY = frozenset(
    """std assert static_assert abort exit malloc calloc realloc free memcpy memmove memset memcmp
    memchr strlen strcmp strncmp strchr strerror printf fprintf snprintf sscanf sizeof va_copy
    va_start va_end
    """.split()  # noqa: SIM905
)


class Declarator(NamedTuple):
    name: Node | None
    function: Node | None
    """The node with the parameters, if a function is declared."""
    value: Node | None
    layers: frozenset[str]
    """The types of the nodes around the name."""


def declarator(node: Node | None) -> Declarator:
    function = value = None
    layers = set()
    while node is not None and node.type.endswith("_declarator"):
        layers.add(node.type)
        if node.type == "structured_binding_declarator":
            break
        if node.type == "init_declarator":
            value = node.child_by_field_name("value")
        elif node.type == "function_declarator":
            function = node
        elif node.type in ("pointer_declarator", "reference_declarator"):
            function = None
        inner = (c for c in parts(node) if c.type.endswith(("declarator", "identifier", "name")))
        node = node.child_by_field_name("declarator") or next(inner, None)
    return Declarator(node, function, value, frozenset(layers))


def split_name(node: Node) -> tuple[list[Node | None], Node]:
    """The qualifiers of `a::b::c`, and `c`. A leading `::` is None."""
    qualifiers: list[Node | None] = []
    while node.type == "qualified_identifier" and (name := node.child_by_field_name("name")):
        qualifiers.append(node.child_by_field_name("scope"))
        node = name
    return qualifiers, node


class Names(Walker):
    is_cpp = False

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.namespaces = {"": 0}
        """By dotted name. Each holds what only this file can see."""

    def plain(self, node: Node | None) -> str:
        """A name without its template arguments."""
        if node is not None and node.type in TEMPLATES:
            node = node.child_by_field_name("name")
        text = self.text(node)
        return "".join(text.split()) if text.startswith(("operator", "~")) else text

    def lookup(self, name: str) -> int:
        if (value := self.locals.get(name)) is not None:
            return value
        # C has no way to find a function but by its name, so one that is missing is a library's.
        is_library = not self.is_cpp or name in _LIBRARY or name.isupper()
        return self.add(f.Free(self.current, name, is_library))

    def named(self, node: Node, is_type: bool = False) -> int:
        """What a name means, qualified or not. No use of it is recorded."""
        qualifiers, last = split_name(node)
        name = self.plain(last)
        if not qualifiers:
            return self.lookup(name)
        first, *rest = (self.plain(qualifier) for qualifier in qualifiers)
        if first == "std":
            return f.EXTERNAL
        if not first and not rest:
            return self.add(f.Free(0, name, True))
        if (private := self._private(".".join([first, *rest]), name)) is not None:
            return private
        value = self.type_named(first) if first else self.add(f.Package(""))
        for part in rest:
            value = self.attribute(value, part)
        if is_type and (rest or [first])[-1][:1].isupper():
            # The qualifier may be an alias, which has members only as a type.
            value = self.either((value, self.instance(value)))
        return self.attribute(value, name)

    def _private(self, namespace: str, name: str) -> int | None:
        for dotted, index in self.namespaces.items():
            if f".{dotted}".endswith(f".{namespace}") and name in self.definitions[index].members:
                return self.add(f.Slot(index, name))
        return None

    def type_named(self, name: str) -> int:
        return self.type_variable(name) or self.add(f.Free(self.current, name, True))

    def template_arguments(self, node: Node) -> tuple[int, ...]:
        last = split_name(node)[1]
        listed = last.child_by_field_name("arguments") if last.type in TEMPLATES else None
        return tuple(self.visit(argument) for argument in parts(listed))

    def class_of(self, node: Node) -> int:
        is_simple = node.type != "qualified_identifier"
        return self.type_named(self.plain(node)) if is_simple else self.named(node, is_type=True)

    def type(self, node: Node | None) -> int:
        """A value of the type."""
        if node is not None and node.type == "qualified_identifier":
            return self.nested(Names.on_type_identifier, node)
        return self.visit(node)

    def on_type_identifier(self, node: Node) -> int:
        if (variable := self.type_variable(self.text(node))) is not None:
            return variable
        if self.text(node) == "std::string":
            return self.key("string")
        arguments = self.template_arguments(node)
        named = self.use(f.NAMES_TYPE, self.class_of(node), line_of(node))
        shape = _SHAPES.get(self.plain(split_name(node)[1]))
        if shape and arguments and named == f.EXTERNAL:
            return self.collection(shape, arguments[1:2] if shape == "map" else arguments[:1])
        return self.instance(named, arguments)

    also_on_type_identifier: ClassVar = "template_type"

    def on_primitive_type(self, node: Node) -> int:
        """The kinds of built-in type are told apart, to choose among overloads."""
        name = self.text(node)
        return self.key(name if name in ("bool", "void") else _NUMERIC + name)

    also_on_primitive_type: ClassVar = "sized_type_specifier"

    def on_number_literal(self, node: Node) -> int:
        return self.key(_NUMERIC + ("double" if "." in self.text(node) else "int"))

    def on_char_literal(self, node: Node) -> int:
        return self.key(_NUMERIC + "char")

    def on_string_literal(self, node: Node) -> int:
        return self.key("char*")

    also_on_string_literal: ClassVar = "raw_string_literal concatenated_string"

    def on_true(self, node: Node) -> int:
        return self.key("bool")

    also_on_true: ClassVar = "false"

    def on_type_descriptor(self, node: Node) -> int:
        return self.type(node.child_by_field_name("type"))

    def on_dependent_type(self, node: Node) -> int:
        return self.type(next(iter(parts(node)), None))

    def typed(self, base: int, declared: Declarator) -> int:
        """The type that a declarator makes of the type before it."""
        if declared.function is None and "function_declarator" in declared.layers:
            return f.UNKNOWN
        is_indirect = any("pointer" in layer or "array" in layer for layer in declared.layers)
        if is_indirect and self.expressions[base] == f.Text(_NUMERIC + "char"):
            return self.key("char*")
        if self.is_cpp and "array_declarator" in declared.layers:
            return self.collection("list", [base])
        return base
