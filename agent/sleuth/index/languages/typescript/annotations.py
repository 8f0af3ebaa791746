"""TypeScript's types, as values of the type."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.walker import Walker, line_of, parts

_CONTAINERS: dict[f.Shape, str] = {
    "list": "Array ReadonlyArray Set ReadonlySet Iterable AsyncIterable ArrayLike",
    "map": "Map ReadonlyMap WeakMap Record",
    "stream": "Generator AsyncGenerator IterableIterator Iterator",
    "promise": "Promise PromiseLike",
}
_SHAPES = {name: shape for shape, names in _CONTAINERS.items() for name in names.split()}
_TRANSPARENT = {"Readonly", "Partial", "Required", "NonNullable", "Omit", "Pick", "NoInfer"}
_COMPUTED = {
    "ReturnType",
    "InstanceType",
    "Awaited",
    "Parameters",
    "Extract",
    "Exclude",
    "Function",
}
_CHOICES = {
    "type_annotation", "opting_type_annotation", "parenthesized_type", "union_type",
    "intersection_type", "readonly_type", "constraint", "default_type", "optional_type",
}  # fmt: skip


class Annotations(Walker):
    def annotation(self, node: Node | None) -> int:
        return self.nested(Annotations._annotation, node) if node else f.UNKNOWN

    def _annotation(self, node: Node) -> int:
        match node.type:
            case "union_type":
                return self.either([self.annotation(option) for option in _options(node)])
            case kind if kind in _CHOICES:
                return self.either([self.annotation(part) for part in parts(node)])
            case "predefined_type" | "literal_type":
                text = self.text(node)
                if text in ("any", "unknown", "object"):
                    return f.UNKNOWN
                return f.NOTHING if text in ("null", "undefined", "void", "never") else f.EXTERNAL
            case "this_type" | "this":
                return self.this()
            case "type_identifier" | "nested_type_identifier" | "identifier":
                return self._named(node, ())
            case "generic_type":
                arguments = self.type_arguments(node)
                return self._named(node.child_by_field_name("name") or node, arguments)
            case "array_type":
                return self.collection("list", [self.annotation(part) for part in parts(node)])
            case "tuple_type":
                return self.sequence([self.annotation(part) for part in parts(node)])
            case "type_query":
                return self.either([self.visit(part) for part in parts(node)])
            case "lookup_type" if len(inner := parts(node)) == 2:
                of, key = self.annotation(inner[0]), self.text(inner[1])
                self.annotation(inner[1])
                return self.attribute(of, key[1:-1]) if key[0] in "'\"" else self.index(of)
            case "conditional_type":
                return self.either([self.annotation(part) for part in parts(node)][2:])
            case "infer_type":
                return f.UNKNOWN
            case "object_type" | "function_type" | "constructor_type":
                return self.visit(node)
        for part in parts(node):
            self.annotation(part)
        return f.UNKNOWN

    def type_arguments(self, node: Node) -> tuple[int, ...]:
        return tuple(map(self.annotation, parts(node.child_by_field_name("type_arguments"))))

    def type_parameters(self, node: Node) -> None:
        for parameter in parts(node.child_by_field_name("type_parameters")):
            name = self.field_text(parameter, "name")
            self.add_type_variable(name)
            self.annotation(parameter.child_by_field_name("value"))
            self.add_type_variable(
                name, self.annotation(parameter.child_by_field_name("constraint"))
            )

    def _named(self, node: Node, arguments: tuple[int, ...]) -> int:
        first, *rest = self.text(node).split(".")
        if not rest and (variable := self.type_variable(first)) is not None:
            return variable
        if not rest and self.holder(first) is None:
            if arguments and first in _TRANSPARENT:
                return arguments[0]
            if arguments and (shape := _SHAPES.get(first)):
                return self.collection(shape, [arguments[-1 if shape == "map" else 0]])
            if first in _COMPUTED:
                return f.UNKNOWN
        # A local value of the same name does not hide a type.
        hidden = self.locals.pop(first, None)
        value = self.lookup(first)
        if hidden is not None:
            self.locals[first] = hidden
        for name in rest:
            value = self.attribute(value, name.strip())
        return self.instance(self.use(f.NAMES_TYPE, value, line_of(node)), arguments)

    def on_type_annotation(self, node: Node) -> int:
        return self.annotation(node)

    also_on_type_annotation: ClassVar = "type_identifier generic_type nested_type_identifier"


def _options(union: Node) -> list[Node]:
    """The members of a union, which the grammar nests as deep as it is long."""
    found, stack = [], [union]
    while stack:
        node = stack.pop()
        if node.type == "union_type":
            stack += parts(node)[::-1]
        else:
            found.append(node)
    return found
