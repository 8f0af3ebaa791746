"""A class's parts, its ancestors, the members that it has, and what they override."""

from collections.abc import Iterator

from sleuth.graph import Edge
from sleuth.index import facts as f
from sleuth.index.languages import LANGUAGES
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.repository import extensions_of
from sleuth.index.linking.values import Value, Values, union

MAX_ANCESTORS = 64


class Classes(Part):
    def identity(self, value: Value) -> str:
        return self.resolver.ids[value.file][value.index] if value.index else value.file

    def this(self, file: str, index: int, kind: int = v.SELF) -> Values:
        if self.facts[file].definitions[index].role != f.EXTENSION:
            return (Value(kind, file, index),)
        extended = self.concrete(self.evaluate(file, self.read(file, index, RESULT).declared))
        return tuple(
            Value(kind, c.file, c.index) if c.kind in v.CLASS_LIKE else c for c in extended
        )

    def bodies(self, cls: Value) -> Values:
        """The class itself, then each extension of it."""
        if not LANGUAGES[self.facts[cls.file].language].has_extensions:
            return (Value(v.CLASS, cls.file, cls.index),)
        return self.ask(Classes._bodies, self, cls.file, cls.index)

    def _bodies(self, file: str, index: int) -> Values:
        cls = Value(v.CLASS, file, index)
        package = extensions_of(self.facts[file].language)
        found = [cls]
        for other, key in self.resolver.repository.providers(package, self.definition(cls).name):
            position = self.resolver.positions[other][key]
            if cls in self.this(other, position, v.CLASS):
                found.append(Value(v.CLASS, other, position))
        return tuple(found)

    def bases(self, cls: Value) -> Values:
        """An instance of each direct base, with its type arguments."""
        written = [
            self.evaluate_all(b.file, self.read(b.file, b.index).bases) for b in self.bodies(cls)
        ]
        return self.concrete(union(written))

    def ancestry(self, cls: Value) -> Values:
        """The class and its ancestors in the order of lookup. Some may be EXTERNAL or UNKNOWN."""
        return self.ask(Classes._ancestry, self, cls.file, cls.index)

    def _ancestry(self, file: str, index: int) -> Values:
        cls = Value(v.CLASS, file, index)
        lines = [
            self.ancestry(base)
            if base.kind in v.INSTANCES
            else (v.UNKNOWN if base.kind == v.UNRESOLVED else v.EXTERNAL,)
            for base in self.bases(cls)
        ]
        merged = lines[0] if len(lines) == 1 else _linearize(lines)
        return (cls, *(ancestor for ancestor in merged if ancestor != cls))[:MAX_ANCESTORS]

    def declared_in(self, cls: Value, name: str) -> Values:
        """What one class, with its extensions and without its bases, binds to a name."""
        bodies = self.bodies(cls)
        if len(bodies) < 2:
            return self.own(cls.file, cls.index, name)
        return union([self.own(body.file, body.index, name) for body in bodies])

    def class_member(self, of: Value, name: str) -> Values:
        if of.held:  # one search serves all the type arguments that a class is given
            found = self.ask(Classes._inherited, self, of.file, of.index, name, of.kind == v.SUPER)
        else:
            found = self._inherited(of.file, of.index, name, of.kind == v.SUPER)
        return found and tuple(
            [
                Value(m.kind, m.file, m.index, (of,)) if m.kind in (v.VARIABLE, v.FUNCTION) else m
                for m in found
            ]
        )

    def inherited(self, cls: Value, name: str) -> Values:
        """What a class or its ancestors bind to a name, with no receiver."""
        return self.ask(Classes._inherited, self, cls.file, cls.index, name, False)

    def _inherited(self, file: str, index: int, name: str, skips_own: bool) -> Values:
        cls = Value(v.CLASS, file, index)
        found = () if skips_own else self.declared_in(cls, name)
        if found and not self.facts[file].implicit_this:
            return found
        ancestry = self.ancestry(cls)
        for ancestor in ancestry[1:]:
            if ancestor.kind == v.CLASS and (more := self.declared_in(ancestor, name)):
                if not self.facts[file].implicit_this or (not found and name == f.INIT):
                    return more
                found += self._other_overloads(found, more) if name != f.INIT else ()
        return found or (v.ONLY_EXTERNAL if v.EXTERNAL in ancestry or skips_own else ())

    def _other_overloads(self, found: Values, inherited: Values) -> Values:
        """In languages with overloading, a method hides only those that take as many arguments."""
        if not found:
            return inherited
        if any(value.kind != v.FUNCTION for value in found + inherited):
            return ()
        taken = {self.resolver.arity(value) for value in found}
        return tuple(value for value in inherited if self.resolver.arity(value) not in taken)

    def overridable(self, method: Value, ancestors: list[Value]) -> list[Value]:
        """Those of its class's ancestors whose members a method overrides."""
        return ancestors

    def overrides(self, method: Value, base: Value) -> bool:
        """Whether a method takes the place of an inherited member of its name."""
        return not self.facts[method.file].implicit_this or self.resolver.arity(
            base
        ) == self.resolver.arity(method)

    def is_virtual(self, method: Value) -> bool:
        """Whether a call of what it overrides may run this method."""
        return not self.definition(method).flags & (f.CONSTRUCTOR | f.STUB)

    def implied(self, path: str, index: int) -> Iterator[Edge]:
        """The edges for the bases that a class has without naming them."""
        return iter(())


def _linearize(lines: list[Values]) -> list[Value]:
    """C3. Where the orders conflict, the first base decides."""
    rest = [list(line) for line in lines if line]
    merged = []
    while rest:
        heads = (line[0] for line in rest)
        free = (h for h in heads if h.kind != v.CLASS or not any(h in line[1:] for line in rest))
        head = next(free, rest[0][0])
        merged.append(head)
        rest = [kept for line in rest if (kept := [value for value in line if value != head])]
    return merged
