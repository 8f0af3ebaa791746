"""The type that a call gives back."""

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.names import ARRAY
from sleuth.index.languages.nominal.overloads import Overloads
from sleuth.index.languages.nominal.static_types import Bindings, StaticTypes
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values, union

_OUTSIDE_TYPE = (v.OPAQUE, library.TYPE)


class NominalCalls(Calls):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)
        self.overloads = resolver.part(Overloads)

    def runs(self, callee: Value) -> Values:
        if callee.kind == v.CLASS and callee.held:
            return callee.held
        return super().runs(callee)

    def call_result(self, file: str, call: f.Call) -> Values:
        node = self.facts[file].expressions[call.callee]
        if not isinstance(node, f.Lookup):
            node = f.Lookup("", "call", 0)
        found = [self._gives(callee, file, node) for callee in self.evaluate(file, call.callee)]
        return union(found) or v.ONLY_UNKNOWN

    def _gives(self, callee: Value, file: str, node: f.Lookup) -> Values:
        if callee.kind == v.FUNCTION:
            return self._returned(callee, file, node)
        if callee.kind == v.UNRESOLVED:
            # Overloads that cannot be told apart often agree on their result.
            results = {self._returned(function, file, node) for function in callee.held}
            return results.pop() if len(results) == 1 else v.ONLY_UNKNOWN
        if callee.kind == v.VARIABLE:
            held = self.concrete((callee,))
            return held if self.facts[file].language == "java" else self._invoked(held)
        if callee.kind == v.OPAQUE and callee.index == library.METHOD:
            return (self._outside_result(callee.file, callee.held[0], file, node),)
        if callee.kind == v.CLASS and not node.generics:
            return (Value(v.EXACT, callee.file, callee.index),)
        if callee.kind in (v.CLASS, v.ALIAS) or (callee.kind, callee.index) == _OUTSIDE_TYPE:
            generics = tuple(self.static.type_of(file, written) for written in node.generics)
            return self.static.instantiate(callee, generics, file)
        return self._invoked((callee,))

    def _invoked(self, callees: Values) -> Values:
        """The result of calling a value of a function type."""
        callee = callees[0] if len(callees) == 1 else v.UNKNOWN
        if callee.kind == v.FUNCTION:
            return self.result_of(callee.file, callee.index)
        return callee.held[-1:] if library.name_of(callee) == "Func" else v.ONLY_UNKNOWN

    def _returned(self, function: Value, file: str, node: f.Lookup) -> Values:
        results = self.result_of(function.file, function.index)
        if not any(value.held or value.kind == v.TYPE_VARIABLE for value in results):
            return results
        bindings = self.inferred(function, file, node, with_lambdas=True)
        return tuple(self.static.substitute(value, bindings) for value in results)

    def inferred(self, function: Value, file: str, node: f.Lookup, with_lambdas: bool) -> Bindings:
        bindings = self.overloads.known_bindings(function, file, node)
        if not self.static.type_variables(function):
            return bindings
        for given, wanted in (
            self.overloads.passings(function, file, self.overloads.call_of(file, node)) or ()
        ):
            if len(given) != 1:
                continue
            if given[0].kind != v.FUNCTION:
                self.static.unify(wanted, given[0], bindings)
            elif with_lambdas and wanted.kind == v.FUNCTION:
                result = self.result_of(wanted.file, wanted.index)[0]
                if result.held or result.kind == v.TYPE_VARIABLE:
                    self.static.unify(result, self._one(self._invoked(given)), bindings)
        return bindings

    def _one(self, values: Values) -> Value:
        found = self.static.held_types(values)
        return found[0] if len(found) == 1 else v.UNKNOWN

    def outside_member(self, receiver: Value, node: f.Lookup) -> Value:
        if node.wants == "call":
            return Value(v.OPAQUE, node.name, library.METHOD, (receiver,))
        found = self._part_of(receiver, node.name)
        return v.EXTERNAL if found == v.UNKNOWN else found

    def _outside_result(self, name: str, receiver: Value, file: str, node: f.Lookup) -> Value:
        arguments = self.overloads.call_of(file, node).arguments
        if name in library.GIVE_RECEIVER:
            return receiver
        if name in library.MAKE_SEQUENCES and not self.static.seen_as(receiver, library.SEQUENCES):
            item = self.static.type_of(file, (*node.generics, *arguments, f.UNKNOWN)[0])
            # Java's `asList` may be given the items, or an array of them.
            held = item.held if library.name_of(item) == ARRAY else (item,)
            return library.instance(library.MAKE_SEQUENCES[name], held)
        if name == "to" and arguments:
            return library.instance("Pair", (receiver, self.static.type_of(file, arguments[0])))
        if arguments and (
            name in library.GIVE_RESULT or library.ON_SEQUENCES.get(name) == "mapped"
        ):
            made = self._one(self._invoked(self.evaluate(file, arguments[-1])))
            if name in library.GIVE_RESULT:
                return made
            is_sequence = self.static.seen_as(receiver, library.SEQUENCES)
            return library.instance("List", (made,)) if is_sequence else v.UNKNOWN
        return self._part_of(receiver, name)

    def _part_of(self, receiver: Value, name: str) -> Value:
        """What a well-known method or property of a container gives."""
        word = name.lower().removeprefix("get")
        if len(held := self.static.seen_as(receiver, library.MAPS)) == 2:
            entry = library.instance("Entry", held)
            views = {"values": held[1], "keyset": held[0], "keys": held[0], "entryset": entry}
            if item := (views | {"entries": entry}).get(word):
                return library.instance("Set", (item,))
            if word in ("", "put", "remove", "value", "ordefault", "orput", "computeifabsent"):
                return held[1]
        elif len(held := self.static.seen_as(receiver, library.PAIRS)) == 2:
            if word in ("key", "first", "value", "second"):
                return held[word in ("value", "second")]
        elif held := self.static.seen_as(receiver, library.SEQUENCES):
            if (gives := library.ON_SEQUENCES.get(name)) == "item":
                return held[0]
            if gives in ("same", "set"):
                return library.instance("Set" if gives == "set" else "List", held)
        elif name in library.UNWRAP and (held := self.static.seen_as(receiver, library.HOLDERS)):
            return held[0]
        fixed = library.FIXED_RESULTS.get(name)
        return library.instance(fixed) if fixed else v.UNKNOWN
