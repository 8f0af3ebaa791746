"""The types of a lambda's receiver and parameters, from the place where it stands."""

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.conversions import Conversions
from sleuth.index.languages.nominal.names import RECEIVER
from sleuth.index.languages.nominal.overloads import Overloads
from sleuth.index.languages.nominal.results import NominalCalls
from sleuth.index.languages.nominal.static_types import Bindings, StaticTypes
from sleuth.index.linking import values as v
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values

_UNTYPED = (v.UNKNOWN, v.UNKNOWN)


class Lambdas(Part):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)
        self.conversions = resolver.part(Conversions)
        self.overloads = resolver.part(Overloads)
        self.results = resolver.part(NominalCalls)

    def lambda_receiver(self, file: str, index: int) -> Values:
        receiver = self.lambda_types(file, index)[0]
        return (receiver,) if receiver.kind != v.UNRESOLVED else ()

    def lambda_types(self, file: str, index: int) -> Values:
        """The type of a lambda's receiver, then those of its parameters."""
        definition = self.read(file, index)
        if definition.expected:
            return self._signature_types(self.static.type_of(file, definition.expected), {})
        if definition.passed_to is None:
            return _UNTYPED
        return self.ask(Lambdas._passed_types, self, file, index) or _UNTYPED

    def _passed_types(self, file: str, index: int) -> Values:
        callee, place = self.read(file, index).passed_to or (f.UNKNOWN, 0)
        node = self.facts[file].expressions[callee]
        assert isinstance(node, f.Lookup)
        takers = self.evaluate(file, callee)
        if len(takers) == 1 and takers[0].kind in (v.CLASS, v.UNRESOLVED):
            takers = takers[0].held
        found = {self._taken_as(taker, place, file, node) for taker in takers}
        return found.pop() if len(found) == 1 else _UNTYPED

    def _taken_as(self, taker: Value, place: int, file: str, node: f.Lookup) -> Values:
        call = self.overloads.call_of(file, node)
        if taker.kind == v.OPAQUE and taker.index == library.METHOD:
            is_with = taker.file == "with"
            subject = self.static.type_of(file, call.arguments[0]) if is_with else taker.held[0]
            return self._taken_outside(taker.file, subject)
        passings = self.overloads.passings(taker, file, call) if taker.kind == v.FUNCTION else None
        if not passings:
            return _UNTYPED
        bindings = self.results.inferred(taker, file, node, with_lambdas=False)
        wanted = self.static.substitute(passings[place - len(call.arguments)].wanted, bindings)
        return self._signature_types(wanted, bindings)

    def _signature_types(self, wanted: Value, bindings: Bindings) -> Values:
        if library.name_of(wanted) in library.FUNCTIONS:
            return (v.UNKNOWN, *wanted.held)
        signature = wanted if wanted.kind == v.FUNCTION else self.conversions.single_method(wanted)
        if signature is None:
            return _UNTYPED
        bindings |= self.static.bindings_of(wanted)
        receiver = self.own(signature.file, signature.index, RECEIVER) or v.ONLY_UNKNOWN
        parameters = self.read(signature.file, signature.index).parameters
        types = (
            receiver[0],
            *(self.static.type_of(signature.file, p.declared) for p in parameters),
        )
        return tuple(self.static.substitute(value, bindings) for value in types)

    def _taken_outside(self, name: str, subject: Value) -> Values:
        if name in library.WITH_RECEIVER:
            return (subject,)
        if name in library.WITH_IT:
            return (v.UNKNOWN, subject)
        held = (
            () if name in library.NOT_OF_ITEMS else self.static.seen_as(subject, library.SEQUENCES)
        )
        return (v.UNKNOWN, held[0], v.UNKNOWN) if held else _UNTYPED
