"""What a call runs, how its arguments meet the parameters, and what it gives back."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.values import Value, Values, union

GIVES_ITEM = {"get", "pop", "popleft", "setdefault", "at", "find", "findLast", "shift", "next"}
_GIVES_SAME = {"copy", "filter", "slice", "sort", "reverse", "concat", "toSorted", "toReversed"}
_GIVES_PLAIN = {"join", "keys", "includes", "has", "indexOf", "index", "count", "some", "every"}
_MAX_NESTING = 3


class Calls(Part):
    judges_lone_functions: ClassVar[bool] = False
    """Whether `decide` may reject a function that has no rival."""

    def runs(self, callee: Value) -> Values:
        """The functions that calling a concrete value may run, before overloads are chosen."""
        if callee.kind == v.FUNCTION:
            return (callee,)
        if callee.kind in (v.CLASS, v.OWN_CLASS):
            made = Value(v.EXACT, callee.file, callee.index)
            return self.concrete(self.member(made, f.INIT))
        if callee.kind in v.INSTANCES:
            return self.concrete(self.member(callee, f.CALL))
        return ()

    def may_be_ours(self, file: str, callee: f.Expression) -> bool:
        """Whether a member of an outside type may be the repository's after all."""
        return False

    def getters(self, variable: Value) -> Values:
        """What reading a variable runs, if it holds a descriptor."""
        if not self.definition(variable).flags & f.MAY_DESCRIBE:
            return ()
        return self.accessors(variable, f.GET)

    def accessors(self, variable: Value, hook: str) -> Values:
        """The methods with this name of the instances that a variable holds."""
        # Its declared type is often that of what the descriptor gives.
        assigned = self.read(variable.file, variable.index, RESULT).results
        held = self.evaluate_all(variable.file, assigned)
        found = union([self.member(x, hook) for x in held if x.kind in v.INSTANCES])
        return tuple(method for method in found if method.kind == v.FUNCTION)

    # For `indirect`. A key is empty if there is none.

    def wrappers(self, function: Value) -> Values:
        """What a function's decorators have put in its place."""
        return ()

    def named_type(self, signature: Value) -> str:
        """The key of the functions that a call of this signature may run."""
        return ""

    def function_type(self, function: Value) -> str:
        """The key of a function that is used as a value."""
        return ""

    def offered_by(self, cls: Value) -> Iterator[tuple[str, Value]]:
        """The methods of a class that a call may reach without naming them, each with its key."""
        return iter(())

    def guesser(self, file: str) -> Callable[[int], Values] | None:
        """What says which other values an expression of the file may have."""
        return None

    # Overloads and arguments

    def choose(self, functions: Values, call: f.Call) -> Values:
        """Of the overloads of one name, those that the call fits. Stubs yield to the rest."""
        if len(functions) < 2:
            return functions
        groups: dict[object, list[Value]] = {}
        for function in functions:
            group: object = function
            if function.kind == v.FUNCTION and (definition := self.definition(function)).name:
                group = definition.name, function.held
            elif function.kind == v.FUNCTION and self.definition(function).flags & f.SIGNATURE:
                group = function.file, self.definition(function).parent
            groups.setdefault(group, []).append(function)
        return union([self.fitting(group, call) for group in groups.values()])

    def has_choice(self, functions: Values) -> bool:
        """Whether what `decide` makes of these may depend on the call."""
        return len(functions) > 1 or self.judges_lone_functions

    def decide(self, file: str, functions: Values, call: f.Call) -> Values:
        """As `choose`, for the edges of a call in this file. UNKNOWN if it cannot be told."""
        return self.choose(functions, call)

    def fitting(self, group: list[Value], call: f.Call) -> Values:
        if len(group) == 1:
            return (group[0],)
        group = [g for g in group if self.fits(g, call)] or group
        group = [g for g in group if not self.definition(g).flags & f.STUB] or group
        return (group[0],) if self.definition(group[0]).flags & f.SIGNATURE else tuple(group)

    def fits(self, function: Value, call: f.Call) -> bool:
        definition = self.read(function.file, function.index)
        given = len(call.arguments) - self._skipped(function)
        if given == len(definition.parameters):
            return True
        required = sum(parameter.default is None for parameter in definition.parameters)
        at_most = given <= len(definition.parameters) or bool(definition.flags & f.VARIADIC)
        return at_most and (given >= required or call.spreads)

    def _skipped(self, function: Value) -> bool:
        """Whether the call's first argument is the receiver."""
        through_class = not function.held or function.held[0].kind in (v.CLASS, v.OWN_CLASS)
        return through_class and bool(self.definition(function).flags & f.TAKES_SELF)

    def pair(self, function: Value, call: f.Call) -> Iterator[tuple[int, int]]:
        """The position of each parameter that the call gives an argument, and the argument."""
        parameters = self.read(function.file, function.index).parameters
        positional = len(call.arguments) - len(call.keywords)
        yield from enumerate(
            call.arguments[self._skipped(function) : positional][: len(parameters)]
        )
        if call.keywords:
            named = dict(zip(call.keywords, call.arguments[positional:], strict=True))
            yield from ((n, named[p.name]) for n, p in enumerate(parameters) if p.name in named)

    # Results

    def call_result(self, file: str, call: f.Call) -> Values:
        callees = self.concrete(self.evaluate(file, call.callee))
        if len(callees) == 1 and callees[0].kind == v.UNRESOLVED:
            return v.ONLY_UNKNOWN
        results = [self.result(callee, file, call) for callee in self.choose(callees, call)]
        return union(results) if results else v.ONLY_UNKNOWN

    def result(self, callee: Value, file: str, call: f.Call) -> Values:
        if callee.kind == v.FUNCTION:
            return self._function_result(callee, file, call)
        if callee.kind in (v.CLASS, v.OWN_CLASS):
            return (
                Value(v.EXACT if callee.kind == v.CLASS else v.SELF, callee.file, callee.index),
            )
        if callee.kind in v.INSTANCES:
            functions = [g for g in self.choose(self.runs(callee), call) if g.kind == v.FUNCTION]
            return (
                union([self._function_result(g, file, call) for g in functions]) or v.ONLY_UNKNOWN
            )
        if callee.kind == v.COLLECTION_METHOD:
            return self._collection_result(callee.file, callee.held[0], file, call)
        if callee.kind == v.OPAQUE and self._written_name(file, call.callee)[:1].isupper():
            # A class from outside makes an instance from outside; a function may return anything.
            return v.ONLY_EXTERNAL
        return () if callee.kind == v.MODULE else v.ONLY_UNKNOWN

    def _written_name(self, file: str, callee: int) -> str:
        return getattr(self.facts[file].expressions[callee], "name", "")

    def _collection_result(self, name: str, of: Value, file: str, call: f.Call) -> Values:
        if name in GIVES_ITEM:
            return self.types.items(of, "index")
        if name in _GIVES_SAME:
            return (of,)
        if name == "values":
            return (Value(v.ITEMS, held=self.types.items(of, "index")),)
        if name in ("items", "entries"):
            return (Value(v.ITEMS, held=(Value(v.PAIR, held=self.types.items(of, "index")),)),)
        if name == "map" and call.arguments:
            made = self.call_result(file, f.Call(call.arguments[0]))
            return (Value(v.ITEMS, held=made),)
        return v.ONLY_EXTERNAL if name in _GIVES_PLAIN else v.ONLY_UNKNOWN

    def decorated_member(self, function: Value, name: str) -> Values:
        """A decorator may put an object in a function's place, as `@click.group()` does."""
        decorators = self.read(function.file, function.index).decorators
        made = (
            self.concrete(self.call_result(function.file, f.Call(decorators[0])))
            if decorators
            else ()
        )
        return union([self.member(value, name) for value in made if value.kind in v.INSTANCES])

    def result_of(self, file: str, index: int) -> Values:
        """What a function returns or a variable holds, in terms of its own parameters."""
        return self.ask(Calls._result_of, self, file, index)

    def _result_of(self, file: str, index: int) -> Values:
        definition = self.read(file, index, RESULT)
        declared = self.evaluate(file, definition.declared) if definition.declared else ()
        if self.types.is_telling(declared):
            return declared
        return union([self.evaluate_all(file, definition.results), declared]) or v.ONLY_UNKNOWN

    def _function_result(self, function: Value, file: str, call: f.Call) -> Values:
        for stub in self.read(function.file, function.index).overloads:
            if self.fits(overload := Value(v.FUNCTION, function.file, stub, function.held), call):
                if v.is_known(found := self._function_result(overload, file, call)):
                    return found
                break
        results = self.result_of(function.file, function.index)
        results = union([self._given(value, function, file, call) for value in results])
        return self.through(results, function.held[0]) if function.held else results

    def _given(self, value: Value, function: Value, file: str, call: f.Call) -> Values:
        """Replaces a parameter or type parameter of the function by what this call gives it."""
        if value.kind == v.INSTANCE and value.held:
            held = [self._given(inner, function, file, call)[0] for inner in value.held]
            return (Value(value.kind, value.file, value.index, _shallow(held)),)
        if value.kind not in (v.ARGUMENT, v.TYPE_VARIABLE) or value.file != function.file:
            return (value,)
        expression = self.facts[value.file].expressions[value.index]
        parameters = self.read(function.file, function.index).parameters
        for position, argument in self.pair(function, call):
            if expression == f.Argument(function.index, position) or (
                parameters[position].declared == value.index
            ):
                given = self.evaluate(file, argument)
                if v.is_known(given):
                    return given
        if isinstance(expression, f.Argument) and expression.function == function.index:
            # Left as it is, it would stand for what every other call passes.
            parameter = parameters[expression.position]
            return (
                self.evaluate(value.file, parameter.declared or parameter.default or f.UNKNOWN)
                or v.ONLY_UNKNOWN
            )
        return (value,)

    def through(self, values: Values, receiver: Value) -> Values:
        """Replaces `this` and a class's type parameters by those of the actual receiver."""
        return union([(self._through(value, receiver),) for value in values])

    def _through(self, value: Value, receiver: Value) -> Value:
        if value.kind == v.INSTANCE and value.held:
            held = [self._through(inner, receiver) for inner in value.held]
            return Value(value.kind, value.file, value.index, _shallow(held))
        if value.kind == v.FUNCTION and self._is_function_type(value):
            owner = self._through(value.held[0], receiver) if value.held else receiver
            return Value(v.FUNCTION, value.file, value.index, (owner,))
        if value.kind == v.SELF and Value(
            v.CLASS, value.file, value.index
        ) in self.classes.ancestry(receiver):
            if receiver.kind in v.INSTANCES:
                return receiver
            return Value(
                v.EXACT if receiver.kind == v.CLASS else v.SELF, receiver.file, receiver.index
            )
        if value.kind == v.TYPE_VARIABLE:
            variable = self.facts[value.file].expressions[value.index]
            assert isinstance(variable, f.TypeVariable)
            # An extension numbers its type parameters as the class that it extends does.
            owners = [
                c
                for c in self.classes.this(value.file, variable.owner, v.CLASS)
                if c.kind == v.CLASS
            ]
            held = list(self._type_arguments(receiver, owners[0])) if owners else []
            if variable.position < len(held) and held[variable.position] != v.UNKNOWN:
                return held[variable.position]
        return value

    def _is_function_type(self, function: Value) -> bool:
        definition = self.definition(function)
        return bool(definition.flags & f.SIGNATURE) and not definition.name

    def _type_arguments(self, receiver: Value, ancestor: Value) -> Values:
        if (receiver.file, receiver.index) == (ancestor.file, ancestor.index):
            return receiver.held
        return self.ask(Calls._inherited_arguments, self, receiver, ancestor)

    def _inherited_arguments(self, receiver: Value, ancestor: Value) -> Values:
        for base in self.classes.bases(receiver):
            if base.kind == v.INSTANCE and ancestor in self.classes.ancestry(base):
                return self._type_arguments(self._through(base, receiver), ancestor)
        return ()


def _shallow(arguments: list[Value], depth: int = 0) -> Values:
    """Cuts type arguments that nest without end, as in `a.wrap().wrap().wrap()`."""
    return tuple(
        Value(
            a.kind,
            a.file,
            a.index,
            _shallow(list(a.held), depth + 1) if depth < _MAX_NESTING else (),
        )
        if a.kind == v.INSTANCE and a.held
        else a
        for a in arguments
    )
