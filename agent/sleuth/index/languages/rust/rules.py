"""How Rust finds a method: the type's own first, then its traits', then through `Deref`."""

from collections.abc import Iterator

from sleuth.graph import Edge
from sleuth.index import facts as f
from sleuth.index.languages.rust.finder import RustFinder
from sleuth.index.languages.rust.names import FALLBACK, TRAITS
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.repository import package_id
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values, union


class RustClasses(Classes):
    def _traits_of(self, member: Value) -> Values:
        """The trait of the `impl` that a member stands in."""
        owner = self.definition(member).parent
        if self.facts[member.file].definitions[owner].role != f.EXTENSION:
            return ()
        return self.concrete(self.evaluate_all(member.file, self.read(member.file, owner).bases))

    def this(self, file: str, index: int, kind: int = v.SELF) -> Values:
        found = super().this(file, index, kind)
        if kind == v.CLASS and all(c.kind != v.CLASS for c in found):
            # An `impl` for an outside type stands in for it, so that its methods still override.
            return (Value(v.CLASS, file, index),)
        return found

    def overridable(self, method: Value, ancestors: list[Value]) -> list[Value]:
        traits = {(trait.file, trait.index) for trait in self._traits_of(method)}
        return [ancestor for ancestor in ancestors if (ancestor.file, ancestor.index) in traits]

    def implied(self, path: str, index: int) -> Iterator[Edge]:
        """An edge's line is in its source's file, so a type speaks for its `impl`s elsewhere."""
        definition, cls = self.facts[path].definitions[index], Value(v.CLASS, path, index)
        if definition.role != f.CLASS:
            return
        source = self.resolver.scope_id(cls)
        for body in self.bodies(cls) if source else ():
            written = self.read(body.file, body.index).bases if body.file != path else ()
            for trait in self.concrete(self.evaluate_all(body.file, written)):
                if trait.kind in v.INSTANCES and (target := self.resolver.scope_id(trait)):
                    yield Edge("inherits", source, target, definition.line)

    def class_member(self, of: Value, name: str) -> Values:
        found = super().class_member(of, name)
        if len(found) > 1 and all(member.kind in (v.FUNCTION, v.ALIAS) for member in found):
            return self._preferred(found)
        if found and found != v.ONLY_EXTERNAL:
            return found
        further = union(self._beyond(of, a, name) for a in self.ancestry(of) if a.kind == v.CLASS)
        ours = tuple(member for member in further if member.kind < v.OPAQUE)
        if not ours and v.EXTERNAL in further:
            return v.ONLY_EXTERNAL
        return ours or further or found

    def _preferred(self, members: Values) -> Values:
        """Which of several `impl`s of traits applies rests on types that are not inferred."""
        inherent = tuple(member for member in members if not self._traits_of(member))
        return inherent or v.ONLY_UNKNOWN

    def _beyond(self, of: Value, ancestor: Value, name: str) -> Values:
        found: list[Values] = []
        for fallback in self.declared_in(ancestor, FALLBACK):
            if fallback.kind == v.CLASS:
                # A trait that a blanket `impl` gives to all that implement the ancestor.
                given = self.own(fallback.file, fallback.index, name)
                found.append(tuple(Value(m.kind, m.file, m.index, (of,)) for m in given))
            elif fallback.kind == v.VARIABLE:
                target = Value(v.VARIABLE, fallback.file, fallback.index, (of,))
                found.append(self.resolver.attribute(self.concrete((target,)), name))
            else:
                found.append(v.ONLY_UNKNOWN)
        return union(found)


class RustCalls(Calls):
    def may_be_ours(self, file: str, callee: f.Expression) -> bool:
        """A trait of ours can give a method to any type, and `Default::default()` may be ours."""
        if type(callee) is not f.Attribute:
            return False
        expressions = self.facts[file].expressions
        names = [callee.name]
        owner = expressions[callee.of]
        if isinstance(owner, f.Instance | f.Text):
            trait = expressions[owner.of] if isinstance(owner, f.Instance) else owner
            written = trait.text if isinstance(trait, f.Text) else getattr(trait, "name", "")
            names.append(f"{written}::{callee.name}")
        traits = package_id("rust", TRAITS)
        return any(self.resolver.repository.providers(traits, name) for name in names)


RULES = Rules(RustFinder(), classes=RustClasses, calls=RustCalls)
