"""Rust's types, as values of the type; generics; and patterns, which take values apart."""

from typing import ClassVar

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.rust.standard import ITEM, Standard
from sleuth.index.languages.walker import line_of, parts

HOLDS_ITEM = ("Some", "Ok", "Ready")
_NO_TYPE = ("lifetime", "mutable_specifier", "attribute_item", "visibility_modifier")


class Types(Standard):
    def named(self, node: Node | None) -> int:
        """What a path names. No use of it is recorded, but those of the types on the way are."""
        bracketed, names = self.segments(node)
        if bracketed:
            return self.resolve(names, self.visit(bracketed))
        if len(names) > 1 and names[-2][:1].isupper() and names[-2] != "Self" and node:
            self.use(f.NAMES_TYPE, self.resolve(names[:-1]), line_of(node))
        owner = self.enclosing(f.EXTENSION)
        is_own_type = len(names) == 2 and names[0] == "Self" and names[1][:1].isupper()
        if owner and is_own_type and self.bound(owner, names[1]):
            # Other traits may give the type an item of this name too.
            return self.add(f.Slot(owner, names[1]))
        return self.resolve(names)

    def each(self, node: Node | None) -> list[int]:
        return [self.visit(part) for part in parts(node) if part.type not in _NO_TYPE]

    def on_type_identifier(self, node: Node) -> int:
        names = self.segments(node)[1]
        if names == ["_"]:
            return f.UNKNOWN
        named = self.named(node)
        arguments = self.each(node.child_by_field_name("type_arguments"))
        self.use(f.NAMES_TYPE, named, line_of(node))
        if arguments and (kind := self.standard_kind(names)):
            return self.wrap(kind, *arguments[:2])
        return self.as_type(named, tuple(arguments))

    also_on_type_identifier: ClassVar = (
        "scoped_type_identifier generic_type generic_type_with_turbofish"
    )

    def on_reference_type(self, node: Node) -> int:
        return self.field(node, "type")

    also_on_reference_type: ClassVar = "pointer_type type_binding higher_ranked_trait_bound"

    def on_trait_bounds(self, node: Node) -> int:
        # A marker such as `Send` would say that what the other traits lack is not ours.
        bounds = self.each(node)
        return (
            self.either([b for b in bounds if b != f.EXTERNAL] or bounds) if bounds else f.UNKNOWN
        )

    also_on_trait_bounds: ClassVar = "bounded_type bracketed_type"

    def on_dynamic_type(self, node: Node) -> int:
        return self.field(node, "trait")

    also_on_dynamic_type: ClassVar = "abstract_type"

    def on_qualified_type(self, node: Node) -> int:
        self.field(node, "type")
        return self.field(node, "alias")

    def on_array_type(self, node: Node) -> int:
        self.field(node, "length")
        return self.wrap("holder", self.field(node, "element"))

    def on_tuple_type(self, node: Node) -> int:
        values = self.each(node)
        return values[0] if len(values) == 1 else self.wrap("tuple", *values)

    def on_function_type(self, node: Node) -> int:
        index = self.define(f.FUNCTION, "", line_of(node), flags=f.STUB | f.SIGNATURE | f.VARIADIC)
        with self.inside(index) as function:
            for part in parts(node.child_by_field_name("parameters")):
                written = part.child_by_field_name("type") if part.type == "parameter" else part
                self.add_parameter("", self.visit(written), f.UNKNOWN)
            function.declared = self.field(node, "return_type")
        return self.ref(index)

    def generics(self, node: Node) -> dict[str, list[Node]]:
        """Declares an item's type parameters, and gives the bounds of each."""
        bounds: dict[str, list[Node]] = {}
        for parameter in parts(node.child_by_field_name("type_parameters")):
            if parameter.type in ("type_parameter", "const_parameter"):
                name = self.field_text(parameter, "name")
                self.add_type_variable(name)
                bounds[name] = parts(parameter.child_by_field_name("bounds"))
        others: list[Node] = []
        for clause in (part for part in parts(node) if part.type == "where_clause"):
            for predicate in parts(clause):
                written = parts(predicate.child_by_field_name("bounds"))
                bounds.get(self.field_text(predicate, "left"), others).extend(written)
        self.visit_all(others)
        for name, written in bounds.items():
            values = [self.visit(bound) for bound in written if bound.type not in _NO_TYPE]
            if known := [value for value in values if value > f.NOTHING]:
                self.add_type_variable(name, self.either(known))
            elif f.EXTERNAL in values:
                self.add_type_variable(name, f.EXTERNAL)
        return bounds

    # Patterns

    def destructure(self, pattern: Node | None, value: int) -> None:
        """Binds the names in a pattern to the parts of a value."""
        stack = [(pattern, value)] if pattern else []
        while stack:
            node, value = stack.pop()
            name = self.name_of(node) if node.type.endswith("identifier") else ""
            if node.type == "scoped_identifier" or name[:1].isupper():
                self.use(f.READS, self.named(node), line_of(node))
            elif name or node.type == "self":
                self.locals[name or "self"] = value
            else:
                stack += self._taken_apart(node, value)

    def _taken_apart(self, node: Node, value: int) -> list[tuple[Node, int]]:
        inner = parts(node)
        if node.type == "slice_pattern":
            item = self.member(value, ITEM)
            return [(p, value if p.type == "captured_pattern" else item) for p in inner]
        if node.type == "tuple_pattern":
            return self._positions(node, [value], ".")
        if (written := node.child_by_field_name("type")) is None:
            return [(p, value) for p in inner]
        names = self.segments(written)[1]
        named = self.use(f.READS, self.named(written), line_of(node))
        if names and names[-1] in HOLDS_ITEM and (len(names) == 1 or names[-2] == "Poll"):
            return [(p, self.member(value, ITEM)) for p in inner[1:]]
        is_variant = len(names) > 1 and names[-2][:1].isupper()
        prefix = f"{names[-1]}." if is_variant else "."
        owners = [value, self.as_type(self.resolve(names[:-1]) if is_variant else named)]
        if node.type == "tuple_struct_pattern":
            # The value of a bare `Err(e)` or of an imported variant has no field `.0`.
            return self._positions(node, owners, prefix)
        found = []
        for field in inner[1:]:
            if name := field.child_by_field_name("name"):
                held = self._part(owners, prefix + self.name_of(name))
                self.use(f.NAMES_TYPE, held, line_of(field))
                found.append((field.child_by_field_name("pattern") or name, held))
        return found

    def _positions(self, node: Node, owners: list[int], prefix: str) -> list[tuple[Node, int]]:
        found = []
        opened = next((n for n, child in enumerate(node.children) if child.type == "("), 0)
        position = 0
        for child in node.children[opened:]:
            if child.type == "remaining_field_pattern":
                owners = []
            elif child.type == ",":
                position += 1
            elif child.is_named:
                found.append((child, self._part(owners, f"{prefix}{position}")))
        return found

    def _part(self, owners: list[int], name: str) -> int:
        known = [self.attribute(owner, name) for owner in owners if owner != f.UNKNOWN]
        return self.either(known) if known else f.UNKNOWN

    def member(self, of: int, name: str) -> int:
        """What comes out of a type that is not ours may well be ours."""
        return f.UNKNOWN if of <= f.NOTHING else self.attribute(of, name)
