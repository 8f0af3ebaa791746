"""Static types: those from outside by name, their supertypes, and their type arguments."""

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.names import ARITHMETIC, COMPANION, GENERICS
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import MAX_ANCESTORS
from sleuth.index.linking.part import Part
from sleuth.index.linking.values import Value, Values, union

Bindings = dict[tuple[str, int, int], Value]
"""The types that stand for type variables, by the file, owner and position of each."""

_MAX_NESTING = 4


class StaticTypes(Part):
    def type_of(self, file: str, expression: int) -> Value:
        """The one type of a value. A type variable stays as it is."""
        found = self.evaluate(file, expression)
        if len(found) != 1 or found[0].kind != v.TYPE_VARIABLE:
            found = self.held_types(found)
        return found[0] if len(found) == 1 else v.UNKNOWN

    def held_types(self, values: Values) -> Values:
        """What these hold. The name of a Kotlin object or class stands for an instance."""
        return union(
            [
                self.companion(value) or (value,) if value.kind == v.CLASS else (value,)
                for value in self.concrete(values)
                if value.kind != v.FUNCTION or self._is_lambda(value)
            ]
        )

    def _is_lambda(self, function: Value) -> bool:
        """One that is passed as a handler or a test has been given a name."""
        definition = self.definition(function)
        return not definition.name or definition.passed_to is not None

    def companion(self, cls: Value) -> Values:
        return self.own(cls.file, cls.index, COMPANION)

    def instantiate(self, named: Value, held: Values, file: str) -> Values:
        if named.kind == v.CLASS:
            return (Value(v.INSTANCE, named.file, named.index, held),)
        if named.kind == v.ALIAS:
            bindings = {(named.file, named.index, n): value for n, value in enumerate(held)}
            return tuple(
                self.substitute(t, bindings) for t in self.calls.result_of(named.file, named.index)
            )
        if named.kind != v.OPAQUE or not named.file:
            return v.ONLY_UNKNOWN
        if named.file == ARITHMETIC:
            return (library.arithmetic(held, self.facts[file].language),)
        return (library.instance(named.file, held, self.facts[file].language),)

    def supertypes(self, of: Value) -> Values:
        """The type and all above it, with their type arguments; each before its own bases."""
        if of.kind in v.CLASS_LIKE:
            held = of.held if of.kind == v.INSTANCE else ()
            return self.ask(
                StaticTypes._supertypes, self, Value(v.INSTANCE, of.file, of.index, held)
            )
        return self.ask(StaticTypes._supertypes, self, of)

    def _supertypes(self, of: Value) -> Values:
        if of.kind == v.INSTANCE:
            bindings = {(of.file, of.index, n): value for n, value in enumerate(of.held)}
            bases = [self.substitute(base, bindings) for base in self.classes.bases(of)]
        else:
            names = library.SUPERTYPES.get(library.name_of(of), ())
            bases = [library.instance(name, of.held) for name in names]
        above = [found for base in bases for found in self.supertypes(base)]
        return (of, *reversed(dict.fromkeys(reversed(above))))[:MAX_ANCESTORS]

    def seen_as(self, of: Value, names: frozenset[str]) -> Values:
        """The type arguments with which a type extends one of these from outside."""
        return next((s.held for s in self.supertypes(of) if library.name_of(s) in names), ())

    def type_variables(self, owner: Value) -> Values:
        return self.own(owner.file, owner.index, GENERICS)

    def variable_key(self, variable: Value) -> tuple[str, int, int]:
        node = self.facts[variable.file].expressions[variable.index]
        assert isinstance(node, f.TypeVariable)
        return variable.file, node.owner, node.position

    def bindings_of(self, receiver: Value) -> Bindings:
        return {
            (above.file, above.index, position): value
            for above in (self.supertypes(receiver) if receiver.kind in v.CLASS_LIKE else ())
            for position, value in enumerate(above.held if above.kind == v.INSTANCE else ())
            if value != v.UNKNOWN
        }

    def substitute(self, value: Value, bindings: Bindings, depth: int = 0) -> Value:
        if value.kind == v.TYPE_VARIABLE:
            value = bindings.get(self.variable_key(value), value)
            bindings = {}
        if value.held and value.kind in (v.INSTANCE, v.OPAQUE):
            inner = value.held if depth < _MAX_NESTING else ()
            held = tuple([self.substitute(argument, bindings, depth + 1) for argument in inner])
            return Value(value.kind, value.file, value.index, held)
        return value

    def unify(self, declared: Value, given: Value, bindings: Bindings) -> None:
        """Adds what a value of one type, given for another, says of its type variables."""
        if declared.kind == v.TYPE_VARIABLE:
            if given.kind != v.UNRESOLVED:
                bindings.setdefault(self.variable_key(declared), given)
        elif declared.held and declared.kind in (v.INSTANCE, v.OPAQUE):
            for above in self.supertypes(given):
                if is_same_class(above, declared):
                    for inner, argument in zip(declared.held, above.held, strict=False):
                        self.unify(inner, argument, bindings)
                    break


def is_same_class(a: Value, b: Value) -> bool:
    return (a.file, a.index, a.kind == v.OPAQUE) == (b.file, b.index, b.kind == v.OPAQUE)
