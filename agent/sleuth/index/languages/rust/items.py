"""The Rust unit. Its last items are `impl` blocks, which add to a type from anywhere."""

import re
from collections.abc import Callable

import tree_sitter_rust
from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.rust.definitions import Definitions
from sleuth.index.languages.rust.names import FALLBACK, TRAITS
from sleuth.index.languages.walker import line_of, parts


class RustWalker(Definitions):
    top_level = re.compile(
        rb"^(?:(?:///|#\[).*\n){0,200}(?:pub(?:\(\w+\))? )?(?:async |unsafe )*"
        rb"(?:fn|struct|enum|trait|impl|mod|use)\b",
        re.MULTILINE,
    )

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_rust.language

    def on_impl_item(self, node: Node) -> None:
        is_test = self.described("type", node).is_test
        written, trait = node.child_by_field_name("type"), node.child_by_field_name("trait")
        target = self._target(written)
        is_named = target is not None and target.type.endswith(
            ("identifier", "generic_type", "primitive_type")
        )
        names = self.segments(target)[1] if is_named else []
        index = self.define(f.EXTENSION, names[-1] if names else "_", line_of(node))
        if is_test:
            self.test_impls.add(index)
        if trait and not any(child.type == "!" for child in node.children):
            self.traits[index] = "".join(self.segments(trait)[1][-1:])
        self.later(index, lambda: self._implement(node, target, names))
        with self.inside(index):
            self.field(node, "body")
        for name in self.definitions[index].members if index in self.traits else ():
            self.publish(TRAITS, f"{self.traits[index]}::{name}", f.UNKNOWN)

    def _target(self, written: Node | None) -> Node | None:
        """The type that an `impl` is for, without the references and pointers around it."""
        while written:
            if written.type == "reference_type":
                written = written.child_by_field_name("type")
            elif written.type == "dynamic_type":
                written = written.child_by_field_name("trait")
            elif self.field_text(written, "type") in ("Box", "Arc", "Rc") and (
                inner := parts(written.child_by_field_name("type_arguments"))
            ):
                written = inner[0]
            else:
                break
        return written

    def _implement(self, node: Node, target: Node | None, names: list[str]) -> None:
        index, extension = self.current, self.definitions[self.current]
        # The type's parameters come first and in its own order, to line up with its arguments.
        own = {
            self.field_text(p, "name") for p in parts(node.child_by_field_name("type_parameters"))
        }
        arguments = parts(target.child_by_field_name("type_arguments") if target else None)
        for position, name in enumerate(self.text(a) for a in arguments if a.type != "lifetime"):
            is_new = name in own and self.type_variable(name) is None
            self.add_type_variable(name if is_new else str(position))
        bounds = self.generics(node)
        self.self_types[index] = self.field(node, "type")
        is_generic = len(names) == 1 and names[0] in bounds
        if names and not is_generic and not self.standard_kind(names):
            extension.declared = self.visit(target)
        if index not in self.traits:
            return
        trait = node.child_by_field_name("trait")
        self.visit(trait)
        extension.bases = (self.as_type(self.named(trait)),)
        self._name_base(extension, self.traits[index])
        if is_generic and target == node.child_by_field_name("type"):
            self._blanket(self.named(trait), bounds[names[0]])

    def _name_base(self, extension: f.Definition, trait: str) -> None:
        for index in self.bound(extension.parent, extension.name):
            if (outline := self.outlines.get(index)) and trait not in outline.base_names:
                outline.base_names += (trait,)

    def _blanket(self, trait: int, bounds: list[Node]) -> None:
        """`impl<R: Read> ReadExt for R` gives the methods of `ReadExt` to all that is `Read`."""
        for bound in bounds:
            if bound.type.endswith(("identifier", "generic_type")) and (
                names := self.segments(bound)[1]
            ):
                index = self.define(f.EXTENSION, names[-1], line_of(bound))
                self.definitions[index].declared = self.instance(self.named(bound))
                self.add_member(index, FALLBACK, trait)
