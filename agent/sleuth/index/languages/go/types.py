"""Go's names, and its types as values of the type."""

import re
from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.go.names import SHAPE
from sleuth.index.languages.walker import Walker, line_of, parts

_BASIC = (
    "any bool byte comparable complex64 complex128 error float32 float64 int int8 int16 int32 "
    "int64 rune string uint uint8 uint16 uint32 uint64 uintptr"
)
_BASIC_TYPES = frozenset(_BASIC.split())
_FUNCTIONS = (
    "append cap clear close complex copy delete imag len make max min new panic print println "
    "real recover"
)
_QUALIFIER = re.compile(r"\w+\.|\s+")
_SPELLINGS = {"interface{}": "any", "uint8": "byte", "int32": "rune"}
_SPELLING = re.compile("|".join(map(re.escape, _SPELLINGS)))


class Types(Walker):
    builtins = frozenset(_FUNCTIONS.split())
    shares_names = True

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.imported: dict[str, tuple[str, int]] = {}
        """The path and line of each import, by its name. Other files do not see these."""

    def lookup(self, name: str) -> int:
        if (value := self.locals.get(name)) is not None:
            return value
        if (value := self.type_variable(name)) is not None:
            return value
        return (
            f.EXTERNAL if name in _BASIC_TYPES else self.add(f.Free(0, name, name in self.builtins))
        )

    def selected(self, operand: Node | None, name: str) -> int:
        """What `operand.name` is."""
        if operand and operand.type in ("identifier", "package_identifier"):
            written = self.text(operand)
            if written in self.imported and written not in self.locals:
                path, line = self.imported[written]
                return self.import_name(path, name, line)
        return self.attribute(self.visit(operand), name)

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if name in self.locals or name == "_":
            return self.locals.get(name, f.UNKNOWN)
        return self.use(f.READS, self.lookup(name), line_of(node))

    also_on_identifier: ClassVar = "package_identifier"

    def type_name(self, node: Node) -> int:
        """The definition that a type's name stands for."""
        if node.type == "generic_type":
            node = node.child_by_field_name("type") or node
        if node.type == "qualified_type":
            return self.selected(node.child_by_field_name("package"), self.field_text(node, "name"))
        return self.lookup(self.text(node))

    def as_type(self, named: int, arguments: tuple[int, ...] = ()) -> int:
        is_variable = isinstance(self.expressions[named], f.TypeVariable)
        return named if is_variable else self.instance(named, arguments)

    def on_type_identifier(self, node: Node) -> int:
        arguments = tuple(map(self.visit, parts(node.child_by_field_name("type_arguments"))))
        named = self.use(f.NAMES_TYPE, self.type_name(node), line_of(node))
        value = self.as_type(named, arguments)
        if (
            isinstance(self.expressions[named], f.Imported)
            and max(arguments, default=0) > f.NOTHING
        ):
            # What comes out of `atomic.Pointer[Door]` is ours, though the type is not.
            return self.either((value, f.UNKNOWN))
        return value

    also_on_type_identifier: ClassVar = "qualified_type generic_type"

    def on_pointer_type(self, node: Node) -> int:
        values = [self.visit(part) for part in parts(node)]
        return values[0] if len(values) == 1 else f.UNKNOWN

    also_on_pointer_type: ClassVar = (
        "parenthesized_type type_elem type_constraint parenthesized_expression variadic_argument "
        "negated_type"
    )

    def list_of(self, item: int) -> int:
        return self.add(f.Collection("list", (item,)))

    def on_slice_type(self, node: Node) -> int:
        self.field(node, "length")
        return self.list_of(self.field(node, "element"))

    also_on_slice_type: ClassVar = "array_type implicit_length_array_type"

    def on_channel_type(self, node: Node) -> int:
        return self.list_of(self.field(node, "value"))

    def on_map_type(self, node: Node) -> int:
        key, value = self.field(node, "key"), self.field(node, "value")
        return self.add(f.Collection("map", (value,), (key,)))

    def on_function_type(self, node: Node) -> int:
        index = self.define(f.FUNCTION, "", line_of(node), flags=f.STUB | f.SIGNATURE)
        self.enclosed(index, node)
        return self.ref(index)

    def enclosed(self, index: int, node: Node) -> None:
        """Reads a function type or literal now, as it sees the locals around it."""
        around = self.locals
        with self.inside(index):
            self.locals = around.copy()
            self.signature(node)
            self.field(node, "body")

    def type_parameters(self, node: Node) -> None:
        declarations = parts(node.child_by_field_name("type_parameters"))
        names = [list(map(self.text, d.children_by_field_name("name"))) for d in declarations]
        for name in (name for group in names for name in group):
            self.add_type_variable(name)
        for declaration, group in zip(declarations, names, strict=True):
            bound = self.field(declaration, "type")
            for name in group:
                self.add_type_variable(name, bound)

    def signature(self, node: Node) -> None:
        """Gives the current function its parameters and result."""
        function = self.definitions[self.current]
        parameters = self._declared(node.child_by_field_name("parameters"))
        result = node.child_by_field_name("result")
        if result and result.type == "parameter_list":
            results = self._declared(result)
        else:
            results = [("", self.visit(result))] if result else []
        values = [value for _, value in results]
        if len(values) > 1:
            keys = tuple(self.key(str(n)) for n in range(len(values)))
            function.declared = self.add(f.Collection("list", tuple(values), keys))
        else:
            function.declared = values[0] if values else f.EXTERNAL
        self.locals.update(results)
        # Go has no overloads, so every call fits.
        function.flags |= f.VARIADIC
        for name, declared in parameters:
            self.add_parameter(name, declared, f.UNKNOWN)

    def _declared(self, parameters: Node | None) -> list[tuple[str, int]]:
        found = []
        for parameter in parts(parameters):
            value = self.field(parameter, "type")
            if parameter.type == "variadic_parameter_declaration":
                value = self.list_of(value)
            names = [self.text(name) for name in parameter.children_by_field_name("name")]
            found += [(name, value) for name in names or [""]]
        return found

    def add_shape(self, method: int, node: Node) -> None:
        """Notes a method's types in a form that is the same in every package."""
        lists = (self._written(node.child_by_field_name(n)) for n in ("parameters", "result"))
        shape = _SPELLING.sub(lambda m: _SPELLINGS[m[0]], _QUALIFIER.sub("", ";".join(lists)))
        self.add_member(method, SHAPE, self.key(shape))
        self.keep(method, SHAPE)

    def _written(self, node: Node | None) -> str:
        if node is None or node.type != "parameter_list":
            return self._without_names(node)
        return ",".join(
            ("…" if parameter.type != "parameter_declaration" else "")
            + self._without_names(parameter.child_by_field_name("type"))
            for parameter in parts(node)
            for _ in parameter.children_by_field_name("name") or [parameter]
        )

    def _without_names(self, node: Node | None) -> str:
        """A function type may name its parameters as it likes, so they are left out."""
        return "".join(self.text(node).partition("func(")[:2])
