"""Go's embedding, and its interfaces, which a type satisfies without naming them."""

from collections.abc import Iterator

from sleuth.graph import Edge
from sleuth.index import facts as f
from sleuth.index.languages.go.finder import GoFinder
from sleuth.index.languages.go.names import EMBEDS, INTERFACES, SHAPE
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import MAX_ANCESTORS, Classes
from sleuth.index.linking.fingerprints import NAMES
from sleuth.index.linking.repository import package_id
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values


class GoClasses(Classes):
    def _is_interface(self, cls: Value) -> bool:
        return self.definition(cls).package == INTERFACES

    def is_virtual(self, method: Value) -> bool:
        """A struct's method hides that of a struct in it, but never runs in its place."""
        return False

    def class_member(self, of: Value, name: str) -> Values:
        """Of the embedded types that have the name, the least deep gives it."""
        level, seen = [of], {(of.file, of.index)}
        while level and len(seen) < MAX_ANCESTORS:
            for cls in level:
                if self.declared_in(cls, name):
                    # The embedded value answers, unless one interface only widens another.
                    return super().class_member(of if self._is_interface(of) else cls, name)
            bases = [b for cls in level for b in self._embedded(cls) if b.kind == v.INSTANCE]
            level = [base for base in bases if (base.file, base.index) not in seen]
            seen.update((base.file, base.index) for base in level)
        return super().class_member(of, name)

    def _embedded(self, cls: Value) -> Values:
        return self.calls.through(self.bases(cls), cls)

    def implied(self, path: str, index: int) -> Iterator[Edge]:
        """A type gives the `inherits` and `runs_for` edges, and its methods the `overrides`."""
        definition = self.facts[path].definitions[index]
        for cls in self.this(path, index, v.CLASS):
            if cls.kind != v.CLASS or self._is_interface(cls):
                continue
            for interface in self.ask(GoClasses._satisfied, self, cls):
                pairs = [
                    (required, method)
                    for required in self._methods(interface)
                    for method in self._answering(cls, required)
                    if self.resolver.scope_id(method) and not self.definition(method).flags & f.STUB
                ]
                if definition.role == f.EXTENSION:
                    yield from self._overrides(path, index, pairs)
                    continue
                if (source := self.resolver.scope_id(cls)) and (
                    target := self.resolver.scope_id(interface)
                ):
                    yield Edge("inherits", source, target, definition.line)
                for required, method in pairs:
                    if target := self.resolver.scope_id(required):
                        source, classes = self.resolver.scope_id(method), self.identity(interface)
                        yield Edge("runs_for", source, target, 0, receivers=(classes,))

    def _overrides(self, path: str, index: int, pairs: list[tuple[Value, Value]]) -> Iterator[Edge]:
        for required, method in pairs:
            own = self.definition(method)
            if (method.file, own.parent) == (path, index) and (
                target := self.resolver.scope_id(required)
            ):
                yield Edge("overrides", self.resolver.scope_id(method), target, own.line)

    def _satisfied(self, cls: Value) -> Values:
        package = package_id("go", INTERFACES)
        names = [self.definition(method).name for method in self._methods(cls)]
        verdicts: dict[Value, bool] = {}
        while names:
            for file, key in self.resolver.repository.providers(package, names.pop()):
                interface = Value(v.CLASS, file, self.resolver.positions[file][key])
                if interface not in verdicts:
                    verdicts[interface] = self._satisfies(cls, interface)
                    if verdicts[interface]:
                        names.append(EMBEDS + self.definition(interface).name)
        return tuple(interface for interface, holds in verdicts.items() if holds)

    def _satisfies(self, cls: Value, interface: Value) -> bool:
        required = self._methods(interface)
        # What an outside interface adds cannot be checked, and one method alone proves little.
        least = 1 if all(a.kind == v.CLASS for a in self.ancestry(interface)) else 2
        return len(required) >= least and all(self._answering(cls, m) for m in required)

    def _methods(self, cls: Value) -> Values:
        """Its own methods and those of all that it embeds, hidden ones too."""
        return self.ask(GoClasses._all_methods, self, cls)

    def _all_methods(self, cls: Value) -> Values:
        return tuple(
            member
            for ancestor in self.ancestry(cls)
            if ancestor.kind == v.CLASS
            for body in self.bodies(ancestor)
            for name in self.read(body.file, body.index, NAMES).members
            if name.isidentifier()
            for member in self.own(body.file, body.index, name)
            if member.kind == v.FUNCTION
        )

    def _answering(self, cls: Value, required: Value) -> list[Value]:
        name, shape = self.definition(required).name, self.own(required.file, required.index, SHAPE)
        folder = required.file.rpartition("/")[0]
        return [
            method
            for method in self.member(cls, name)
            if method.kind == v.FUNCTION
            # A name in lower case belongs to its package.
            if name[:1].isupper() or method.file.rpartition("/")[0] == folder
            if not shape or self.own(method.file, method.index, SHAPE) == shape
        ]


RULES = Rules(GoFinder(), classes=GoClasses)
