"""How Java, Kotlin and C# link: partial classes, overriding, and types with their arguments."""

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.finder import QualifiedFinder
from sleuth.index.languages.nominal.lambdas import Lambdas
from sleuth.index.languages.nominal.lookups import NominalNames
from sleuth.index.languages.nominal.overloads import is_alike
from sleuth.index.languages.nominal.results import NominalCalls
from sleuth.index.languages.nominal.static_types import StaticTypes
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.resolver import Resolver, Rules
from sleuth.index.linking.types import Types
from sleuth.index.linking.values import Value, Values, union


class NominalClasses(Classes):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)

    def bodies(self, cls: Value) -> Values:
        if self.definition(cls).flags & f.PARTIAL:
            return self.ask(NominalClasses._parts, self, cls.file, cls.index)
        return super().bodies(cls)

    def _parts(self, file: str, index: int) -> Values:
        """First the part that stands for them all: that in the file named after the class."""
        cls, definition = Value(v.CLASS, file, index), self.read(file, index)
        parent = self.read(file, definition.parent)
        count = len(self.static.type_variables(cls))
        name = f"{definition.name}`{count}" if count else definition.name
        if parent.package is not None:
            found = self.member(self.names.package(file, parent.package), name)
        else:
            found = self.declared_in(Value(v.CLASS, file, definition.parent), name)
        parts = [p for p in found if p.kind == v.CLASS and self.definition(p).flags & f.PARTIAL]
        parts.sort(key=lambda part: not f"/{part.file}".endswith(f"/{definition.name}.cs"))
        return tuple(parts) or (cls,)

    def this(self, file: str, index: int, kind: int = v.SELF) -> Values:
        if self.facts[file].definitions[index].flags & f.PARTIAL:
            first = self.bodies(Value(v.CLASS, file, index))[:1]
            return tuple(Value(kind, part.file, part.index) for part in first)
        return super().this(file, index, kind)

    def overrides(self, method: Value, base: Value) -> bool:
        own, other = self.read(method.file, method.index), self.read(base.file, base.index)
        if base.kind != v.FUNCTION or len(own.parameters) != len(other.parameters):
            return False
        bindings = self.static.bindings_of(Value(v.SELF, method.file, own.parent))
        for mine, theirs in zip(own.parameters, other.parameters, strict=True):
            a = self.static.type_of(method.file, mine.declared)
            b = self.static.substitute(self.static.type_of(base.file, theirs.declared), bindings)
            if not is_alike(a, b) and b.kind != v.TYPE_VARIABLE:
                return False
        return True


class NominalTypes(Types):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)
        self.lambdas = resolver.part(Lambdas)

    def instance(self, file: str, node: f.Instance) -> Values:
        held = tuple([self.static.type_of(file, argument) for argument in node.arguments])
        return union([self.static.instantiate(t, held, file) for t in self.evaluate(file, node.of)])

    def variable(self, variable: Value) -> Values:
        bindings = self.static.bindings_of(variable.held[0]) if variable.held else {}
        found = self.calls.result_of(variable.file, variable.index)
        definition = self.definition(variable)
        if variable.held and not v.is_known(found):
            # The property that it overrides may declare the type.
            above = self.member(Value(v.SUPER, variable.file, definition.parent), definition.name)
            declared = (
                self.calls.result_of(m.file, m.index) for m in above if m.kind == v.VARIABLE
            )
            found = next(declared, found)
        return self.concrete(tuple(self.static.substitute(value, bindings) for value in found))

    def expected(self, file: str, function: int, position: int) -> Values:
        _, *parameters = self.lambdas.lambda_types(file, function)
        if position < len(parameters):
            return self.concrete((parameters[position],))
        # A lambda that takes nothing leaves `it` to the one around it.
        written = self.read(file, function).parameters[position]
        return self.concrete(self.evaluate(file, written.default or f.UNKNOWN))

    def items(self, of: Value, how: str, key: Values = ()) -> Values:
        is_ours = of.kind in v.INSTANCES
        if not is_ours and not library.name_of(of):
            return super().items(of, how, key)
        if how == "unwrap":
            return self.static.seen_as(of, library.HOLDERS)[:1] or v.ONLY_UNKNOWN
        if is_ours and how == "index" and v.is_known(found := self.member(of, f.INDEX)[:1]):
            return found
        if held := self.static.seen_as(of, library.MAPS):
            return held[-1:] if how == "index" else (library.instance("Entry", held),)
        return self.static.seen_as(of, library.SEQUENCES)[:1] or v.ONLY_UNKNOWN


RULES = Rules(QualifiedFinder(), NominalNames, NominalClasses, NominalCalls, NominalTypes)
