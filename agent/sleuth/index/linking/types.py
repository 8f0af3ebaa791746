"""What a declared type, a variable, a parameter or a container holds."""

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.values import Value, Values, union

_UNWRAPPING = {"unwrap": f.AWAIT, "enter": f.ENTER}
_TAKES_ITEM = {"map", "forEach", "filter", "find", "some", "every", "flatMap", "findIndex", "then"}


class Types(Part):
    def is_type_only(self, value: Value) -> bool:
        return value.kind in (v.CLASS, v.ALIAS) and bool(self.definition(value).flags & f.TYPE_ONLY)

    def as_types(self, values: Values) -> Values:
        """Where a type and a value share a name, the type."""
        return tuple(value for value in values if value.kind in (v.CLASS, v.ALIAS)) or values

    def as_values(self, values: Values) -> Values:
        for value in values if len(values) > 1 else ():
            if value.kind == v.CLASS or value.kind == v.ALIAS:
                return tuple([value for value in values if not self.is_type_only(value)]) or values
        return values

    def is_telling(self, declared: Values) -> bool:
        """Whether a declared type says all there is. That of a function does not say which."""
        return v.is_known(declared) and all(value.kind != v.FUNCTION for value in declared)

    def instance(self, file: str, node: f.Instance) -> Values:
        types = self.as_types(self.evaluate(file, node.of))
        if any(value.kind < v.FUNCTION for value in types):
            types = self.concrete(types)
            types = tuple(value for value in types if value.kind == v.ALIAS) or types
        held = tuple((self.evaluate(file, a) or v.ONLY_UNKNOWN)[0] for a in node.arguments)
        found: list[Values] = []
        for named in types:
            if named.kind in (v.CLASS, v.OWN_CLASS):
                found.append((Value(v.INSTANCE, named.file, named.index, held),))
            elif named.kind == v.ALIAS:
                declared = self.read(named.file, named.index, RESULT).declared
                alias = Value(v.INSTANCE, named.file, named.index, held)
                found.append(self.calls.through(self.evaluate(named.file, declared), alias))
            else:
                found.append(v.ONLY_EXTERNAL if named.kind == v.OPAQUE else v.ONLY_UNKNOWN)
        return union(found)

    def variable(self, variable: Value) -> Values:
        values = self.calls.result_of(variable.file, variable.index)
        if not variable.held:
            return self.concrete(values)
        receiver = variable.held[0]
        values = self.concrete(self.calls.through(values, receiver))
        definition = self.definition(variable)
        if (
            not v.is_known(values)
            and self.facts[variable.file].definitions[definition.parent].role == f.CLASS
        ):
            # A base may declare the type of what a subclass only assigns.
            above = Value(v.SUPER, variable.file, definition.parent)
            inherited = [m for m in self.member(above, definition.name) if m.kind == v.VARIABLE]
            values = self.concrete(tuple(inherited)) or values
        return tuple(
            Value(v.FUNCTION, m.file, m.index, (receiver,))
            if m.kind == v.FUNCTION and not m.held
            else m
            for m in values
        )

    def declared_type(self, file: str, parameter: f.Parameter) -> Values:
        return self.concrete(self.evaluate(file, parameter.declared)) if parameter.declared else ()

    def argument(self, file: str, node: f.Argument) -> Values:
        function = self.read(file, node.function)
        parameter = function.parameters[node.position]
        declared = self.declared_type(file, parameter)
        if self.is_telling(declared):
            return declared
        if expected := self.expected(file, node.function, node.position):
            return expected
        passed = self.resolver.passed_to(file, node)
        default = self.concrete(self.evaluate(file, parameter.default or f.UNKNOWN))
        return union(
            [passed, tuple(d for d in default if d.kind != v.OPAQUE), declared, v.ONLY_UNKNOWN]
        )

    def expected(self, file: str, function: int, position: int) -> Values:
        """The type of a callback's parameter, from the place where the callback stands."""
        found: list[Values] = []
        for wanted in self._wanted(file, function):
            if wanted.kind == v.COLLECTION_METHOD:
                if wanted.file in _TAKES_ITEM and position == 0:
                    found.append(self.items(wanted.held[0], "index"))
            elif wanted.kind == v.FUNCTION or wanted.kind in v.INSTANCES:
                signatures = (s for s in self.calls.runs(wanted) if s.kind == v.FUNCTION)
                found += [self._parameter_type(signature, position) for signature in signatures]
        expected = self.concrete(union(found))
        if self.is_telling(expected):
            return expected
        return () if position else self.resolver.rule_values.selected(file, function)

    def _wanted(self, file: str, index: int) -> Values:
        """The type that a function or an object literal must have where it stands."""
        definition = self.read(file, index)
        if definition.expected:
            return self.concrete(self.evaluate(file, definition.expected))
        if definition.passed_to:
            callee, place = definition.passed_to
            return union(
                self.concrete(self._parameter_type(taker, place))
                if taker.kind == v.FUNCTION
                else (taker,)
                for taker in self.concrete(self.evaluate(file, callee))
                if taker.kind in (v.FUNCTION, v.COLLECTION_METHOD)
            )
        if self.facts[file].definitions[definition.parent].flags & f.LITERAL and definition.name:
            holders = [h for h in self._wanted(file, definition.parent) if h.kind in v.INSTANCES]
            return self.concrete(union([self.member(h, definition.name) for h in holders]))
        return ()

    def _parameter_type(self, function: Value, position: int) -> Values:
        parameters = self.read(function.file, function.index).parameters
        if position >= len(parameters):
            return ()
        declared = self.evaluate(function.file, parameters[position].declared)
        return self.calls.through(declared, function.held[0]) if function.held else declared

    def items(self, of: Value, how: str, key: Values = ()) -> Values:
        if of.kind == v.COLLECTION:
            return self._collection_items(of, how, key)
        if how in _UNWRAPPING:
            return self._run(of, _UNWRAPPING[how]) or (of,)
        if of.kind == v.ITEMS:
            return of.held
        if of.kind == v.PAIR:
            return of.held if key == (Value(v.OPAQUE, "1"),) else v.ONLY_UNKNOWN
        if of.kind == v.OBJECT and how == "index":
            return union(self.resolver.all_members(of))
        if of.kind in v.INSTANCES:
            return self._run(of, f.INDEX if how == "index" else f.NEXT) or v.ONLY_UNKNOWN
        # `Box[int]` is still the class.
        return (of,) if of.kind == v.CLASS and how == "index" else v.ONLY_UNKNOWN

    def _run(self, of: Value, hook: str) -> Values:
        """What a method that the syntax calls gives, if an instance has it."""
        methods = self.member(of, hook) if of.kind in v.INSTANCES else ()
        return union(
            [
                self.calls.through(self.calls.result_of(m.file, m.index), of)
                for m in methods
                if m.kind == v.FUNCTION
            ]
        )

    def _collection_items(self, of: Value, how: str, key: Values) -> Values:
        expressions = self.facts[of.file].expressions
        node = expressions[of.index]
        assert isinstance(node, f.Collection)
        if how in _UNWRAPPING and node.shape not in ("promise", "stream"):
            return (of,)
        items = node.items
        if how == "iterate" and node.shape == "map":
            items = node.keys
        elif node.keys and key and all(k.kind == v.OPAQUE and k.file[:1] not in "-" for k in key):
            wanted = {f.Text(k.file) for k in key}
            pairs = zip(items, (expressions[k] for k in node.keys), strict=True)
            items = tuple(item for item, k in pairs if k in wanted or not isinstance(k, f.Text))
        return (
            self.evaluate_all(of.file, tuple(dict.fromkeys(items))[: v.MAX_VALUES])
            if node.items
            else v.ONLY_UNKNOWN
        )
