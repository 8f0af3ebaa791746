"""How well a value of one type serves as another."""

from itertools import chain
from typing import NamedTuple

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.names import ARRAY
from sleuth.index.languages.nominal.static_types import StaticTypes, is_same_class
from sleuth.index.linking import values as v
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values


class Fit(NamedTuple):
    cost: float
    """Less for the more specific parameter. If unsure, the least that it may be."""
    is_sure: bool = True


# A supertype costs its place among the supertypes, so less than these.
_TYPE_VARIABLE = 70
_OBJECT = 80
_BOXING = 300
_OTHER_ARGUMENTS = 20.0
"""The class is right but a type argument is not, which variance may excuse."""


class Conversions(Part):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)

    def fit(self, given: Values, wanted: Value) -> Fit | None:
        """None if no value of these types can be passed. No type at all is a null."""
        if not given:
            name = library.name_of(wanted)
            # In C# and Kotlin, `int?` is taken for `int`.
            return Fit(
                _BOXING if name in library.PRIMITIVES else _OBJECT if name == "Object" else 1
            )
        fits = [fit for value in given if (fit := self._fit(value, wanted))]
        if len(fits) < len(given):
            return None
        return Fit(max(fit.cost for fit in fits), all(fit.is_sure for fit in fits))

    def _fit(self, given: Value, wanted: Value) -> Fit | None:
        name, wanted_name = library.name_of(given), library.name_of(wanted)
        boxing = _BOXING * (name in library.PRIMITIVES)
        if wanted.kind == v.TYPE_VARIABLE:
            bound = self.concrete((wanted,))
            if not v.is_known(bound) or library.name_of(bound[0]) == "Object":
                return Fit(_TYPE_VARIABLE + boxing)
            fit = self._fit(given, Value(bound[0].kind, bound[0].file, bound[0].index))
            return fit and Fit(fit.cost + 0.5, fit.is_sure)
        if wanted_name == "Object":
            return Fit(0 if name == "Object" else _OBJECT + boxing)
        if wanted.kind == v.UNRESOLVED or not (name or given.kind < v.OPAQUE):
            return Fit(0, False)
        if v.FUNCTION in (given.kind, wanted.kind):
            return self._function_fit(given, wanted)
        if wanted_name in library.PRIMITIVES:
            return _primitive_fit(name, wanted_name)
        if boxing:
            box = next(box for box, primitive in library.BOXES.items() if primitive == name)
            fit = self._reference_fit(library.instance(box), wanted)
            return fit and Fit(fit.cost + boxing, fit.is_sure)
        return self._reference_fit(given, wanted)

    def _reference_fit(self, given: Value, wanted: Value) -> Fit | None:
        supertypes = self.static.supertypes(given)
        for place, above in enumerate(supertypes):
            if is_same_class(above, wanted):
                pairs = zip(above.held, wanted.held, strict=False)
                fits = [self._argument_fit(*pair) for pair in pairs]
                if wanted.file == ARRAY and None in fits:
                    return None
                costs = [fit.cost / 500 if fit else _OTHER_ARGUMENTS for fit in fits]
                return Fit(place + sum(costs, 0.0))
        if v.UNKNOWN in supertypes:
            return Fit(1, False)
        if wanted.kind != v.OPAQUE or wanted.file in library.FINAL:
            return None
        # A type from outside may have supertypes that are not listed.
        names = [name for name in map(library.name_of, supertypes) if name]
        if not names or names[0] in library.FINAL or names[0] == "Object":
            return None
        if any(is_same_class(above, given) for above in self.static.supertypes(wanted)):
            return None
        return Fit(len(supertypes), False)

    def _argument_fit(self, given: Value, wanted: Value) -> Fit | None:
        return Fit(0) if given.kind == v.TYPE_VARIABLE else self._fit(given, wanted)

    def _function_fit(self, given: Value, wanted: Value) -> Fit | None:
        if given.kind != v.FUNCTION:
            return None
        signature = wanted if wanted.kind == v.FUNCTION else self.single_method(wanted)
        if signature:
            count = self.resolver.arity(signature)
        elif wanted.file in ("Func", "Action"):
            count = len(wanted.held) - (wanted.file == "Func")
        elif wanted.kind != v.OPAQUE or wanted.file in library.FINAL:
            return None
        else:
            return Fit(1, wanted.file in library.FUNCTIONS)
        parameters = self.read(given.file, given.index).parameters
        required = sum(parameter.default is None for parameter in parameters)
        return Fit(0) if required <= count <= len(parameters) else None

    def single_method(self, interface: Value) -> Value | None:
        """What a lambda of this type implements."""
        if interface.kind != v.INSTANCE or not self.definition(interface).flags & f.SIGNATURE:
            return None
        for above in self.static.supertypes(interface):
            members = self.resolver.all_members(above) if above.kind == v.INSTANCE else ()
            stubs = [
                member
                for member in chain.from_iterable(members)
                if member.kind == v.FUNCTION and self.definition(member).flags & f.STUB
            ]
            if stubs:
                return stubs[0] if len(stubs) == 1 else None
        return None


def _primitive_fit(given: str, wanted: str) -> Fit | None:
    primitive = library.BOXES.get(given, given)
    boxing = _BOXING * (primitive != given)
    if primitive == wanted:
        return Fit(boxing)
    if primitive not in library.NUMBERS or wanted not in library.NUMBERS or wanted == "char":
        return None
    steps = library.NUMBERS.index(wanted) - library.NUMBERS.index(primitive)
    return Fit(boxing + steps) if steps > 0 else None
