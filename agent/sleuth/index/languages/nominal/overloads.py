"""Which of several functions of one name a call means."""

from typing import NamedTuple

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.conversions import Conversions, Fit
from sleuth.index.languages.nominal.names import ARRAY, POSITIONAL, RECEIVER, TRAILING
from sleuth.index.languages.nominal.static_types import Bindings, StaticTypes, is_same_class
from sleuth.index.linking import values as v
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values

_SPREADING = 2000
"""Any overload that needs no variable arguments comes first."""
_DEFAULT = 0.001


class Passing(NamedTuple):
    """One argument, and the type of the parameter that takes it."""

    given: Values
    wanted: Value


class _Match(NamedTuple):
    cost: float
    function: Value
    wanted: list[Value]
    fits: list[Fit]


class Overloads(Part):
    """A candidate holds its receiver. An extension also holds, second, the value it extends."""

    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)
        self.conversions = resolver.part(Conversions)

    def extended_type(self, member: Value) -> Values:
        if member.kind not in (v.FUNCTION, v.VARIABLE):
            return ()
        return self.own(member.file, member.index, RECEIVER)

    def call_of(self, file: str, node: f.Lookup) -> f.Call:
        call = f.Call(f.UNKNOWN) if node.call is None else self.facts[file].expressions[node.call]
        assert isinstance(call, f.Call)
        return call

    def passings(self, function: Value, file: str, call: f.Call) -> list[Passing] | None:
        """For each argument, after the extended value; None if their number or names are wrong."""
        definition = self.read(function.file, function.index)
        skipped = bool(definition.flags & f.TAKES_SELF) and len(function.held) < 2
        positions = _positions(definition, len(call.arguments) - skipped, call.keywords)
        if positions is None:
            return None
        given = [
            self.static.held_types(self.evaluate(file, argument)) for argument in call.arguments
        ]
        wanted = [
            self.static.type_of(function.file, definition.parameters[n].declared) for n in positions
        ]
        if skipped or function.held[1:]:
            wanted.insert(0, (self.extended_type(function) or v.ONLY_UNKNOWN)[0])
        if function.held[1:]:
            given.insert(0, function.held[1:])
        if self._spreads(definition, positions, given):
            for back, position in enumerate(reversed(positions), 1):
                if _is_rest(definition, position):
                    wanted[-back] = wanted[-back].held[0]
        return list(map(Passing, given, wanted))

    def _spreads(self, function: f.Definition, positions: list[int], given: list[Values]) -> bool:
        """Whether variable arguments are passed one by one, rather than as an array."""
        if not function.flags & f.VARIADIC:
            return False
        count = sum(_is_rest(function, position) for position in positions)
        return count != 1 or [library.name_of(value) for value in given[-1]] != [ARRAY]

    def known_bindings(self, function: Value, file: str, node: f.Lookup) -> Bindings:
        """From the receiver, and from the type arguments that the call spells out."""
        bindings = self.static.bindings_of(function.held[0]) if function.held else {}
        for position, written in enumerate(node.generics if node.wants == "call" else ()):
            bindings[function.file, function.index, position] = self.static.type_of(file, written)
        return bindings

    def best(self, candidates: Values, file: str, node: f.Lookup) -> Values:
        """The one that is meant; if several may be, an unresolved value that holds them."""
        if node.call is None and node.wants == "call":
            return candidates if len(candidates) < 2 else v.ONLY_UNKNOWN
        found = (self._match(candidate, file, node) for candidate in candidates)
        matches = sorted(filter(None, found), key=lambda match: match.cost)
        # What is imported from outside is a rival too, with parameters unknown.
        is_sure = not matches or all(fit.is_sure for fit in matches[0].fits)
        if not is_sure and v.EXTERNAL in self.own(file, 0, node.name):
            return v.ONLY_UNKNOWN
        if any(_may_beat(rival, matches[0]) for rival in matches[1:]):
            return (Value(v.UNRESOLVED, held=tuple(match.function for match in matches)),)
        return tuple(match.function for match in matches[:1])

    def _match(self, function: Value, file: str, node: f.Lookup) -> _Match | None:
        call = self.call_of(file, node)
        passings = self.passings(function, file, call)
        if passings is None or not self._takes_generics(function, file, node, passings):
            return None
        bindings = self.known_bindings(function, file, node)
        wanted = [self.static.substitute(passing.wanted, bindings) for passing in passings]
        fits = [
            fit
            for p, w in zip(passings, wanted, strict=True)
            if (fit := self.conversions.fit(p.given, w))
        ]
        if len(fits) < len(wanted):
            return None
        definition = self.definition(function)
        cost = sum([fit.cost for fit in fits], 0.0) + _DEFAULT * len(definition.parameters)
        is_array = bool(wanted) and library.name_of(wanted[-1]) == ARRAY
        if definition.flags & f.VARIADIC and not is_array:
            cost += _SPREADING
        return _Match(cost, function, wanted, fits)

    def _takes_generics(
        self, function: Value, file: str, node: f.Lookup, passings: list[Passing]
    ) -> bool:
        """C# overloads on the number of type parameters, and infers them from arguments alone."""
        if self.facts[file].language != "csharp" or node.wants != "call":
            return True
        variables = self.static.type_variables(function)
        if node.generics:
            return len(node.generics) == len(variables)
        return all(any(_mentions(p.wanted, variable) for p in passings) for variable in variables)


def _is_rest(function: f.Definition, position: int) -> bool:
    return function.parameters[position].default == f.NOTHING


def _positions(function: f.Definition, count: int, keywords: tuple[str, ...]) -> list[int] | None:
    """The parameter that takes each argument."""
    parameters = function.parameters
    rest = next((n for n in range(len(parameters)) if _is_rest(function, n)), count)
    names = {parameter.name: n for n, parameter in enumerate(parameters)}
    names[TRAILING] = len(parameters) - 1
    positions = [
        min(n, rest) if name == POSITIONAL else names.get(name, -1)
        for n, name in enumerate((POSITIONAL,) * (count - len(keywords)) + keywords)
    ]
    if count < len(keywords) or not all(0 <= n < len(parameters) for n in positions):
        return None
    required = (n for n, parameter in enumerate(parameters) if parameter.default is None)
    return positions if all(n in positions for n in required) else None


def _mentions(value: Value, variable: Value) -> bool:
    return value == variable or any(_mentions(inner, variable) for inner in value.held)


def is_alike(a: Value, b: Value) -> bool:
    """Equal, but for type arguments and for where a variable or a function type is written."""
    if a.kind == b.kind and a.kind in (v.TYPE_VARIABLE, v.FUNCTION):
        return True
    return is_same_class(a, b)


def _may_beat(rival: _Match, best: _Match) -> bool:
    """Of two with the same parameters, the first hides the second."""
    differing = [
        fit
        for fit, mine, theirs in zip(best.fits, best.wanted, rival.wanted, strict=False)
        if not is_alike(mine, theirs)
    ]
    return bool(differing) and (rival.cost == best.cost or not all(d.is_sure for d in differing))
