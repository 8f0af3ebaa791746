"""Python's own rules: decorators, named function types, and attributes that run code."""

from collections.abc import Callable, Iterator

from sleuth.index import facts as f
from sleuth.index.languages.python.ducks import Guesses
from sleuth.index.languages.python.finder import PythonFinder
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.fingerprints import NAMES, RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.types import Types
from sleuth.index.linking.values import Value, Values, union

_OURS = "::"
"""Stands in the id of every type that the repository defines."""
_MAX_NESTING = 4
_IN_PLACE = "add sub mul truediv floordiv mod or and xor matmul lshift rshift pow"
_STAND_INS = {"__ne__": "__eq__", "__bool__": "__len__", "__str__": "__repr__"} | {
    f"__i{operator}__": f"__{operator}__" for operator in _IN_PLACE.split()
}
"""What Python runs for a special method that a class lacks."""


def _functions(values: Values) -> Values:
    return tuple(value for value in values if value.kind == v.FUNCTION)


def _special(part: Part, cls: Value, name: str) -> Values:
    """A special method that the repository gives the instances of a class."""
    if cls.kind not in (v.CLASS, v.EXACT):
        return ()
    return _functions(part.member(Value(v.EXACT, cls.file, cls.index), name))


class PythonClasses(Classes):
    def declared_in(self, cls: Value, name: str) -> Values:
        """A class has one body."""
        return self.own(cls.file, cls.index, name)

    def class_member(self, of: Value, name: str) -> Values:
        if name == f.CLASS_OF:
            return (Value(v.CLASS if of.kind == v.EXACT else v.OWN_CLASS, of.file, of.index),)
        if name == f.AS_KEY:
            return ()  # only the container knows, so it is left to `ducks`
        if name == f.INIT and of.kind == v.INSTANCE:
            return v.ONLY_EXTERNAL  # `raise error` makes nothing
        found = super().class_member(of, name)
        if found and found[0].kind == v.VARIABLE:
            return self._intercepting(found[0], of) or found
        if found and found[0].kind == v.FUNCTION and self._is_property(method := found[0]):
            return (Value(v.VARIABLE, method.file, method.index, method.held), *found[1:])
        if not found and name in _STAND_INS:
            return self.member(of, _STAND_INS[name])
        if name[-1] == "=" and of.kind in v.INSTANCES and not _functions(found):
            return self._setters(of, name[:-1]) or found
        return found

    def _setters(self, of: Value, name: str) -> Values:
        """What an assignment runs where no method is decorated as the setter."""
        setters = [
            self.calls.accessors(variable, "__set__")
            for variable in self.member(of, name)
            if variable.kind == v.VARIABLE and self.definition(variable).flags & f.MAY_DESCRIBE
        ]
        return union([*setters, _functions(self.member(of, "__setattr__"))])

    def _is_property(self, method: Value) -> bool:
        """Whether its decorator is a descriptor class, with nothing left for a call to do."""
        definition = self.read(method.file, method.index)
        if not definition.decorators or definition.parameters or definition.flags & f.VARIADIC:
            return False
        return any(
            _special(self, cls, f.GET) and not _special(self, cls, f.CALL)
            for cls in self.concrete(self.evaluate(method.file, definition.decorators[0]))
        )

    def is_virtual(self, method: Value) -> bool:
        """A constructor is too, since a variable may hold any subclass."""
        return not self.definition(method).flags & f.STUB

    def _intercepting(self, variable: Value, receiver: Value) -> Values:
        """`self.x = 1` makes no attribute where a base has a property or a descriptor `x`."""
        definition = self.definition(variable)
        if not definition.flags & f.OF_INSTANCE:
            return ()
        if not self.read(variable.file, definition.parent).bases:
            return ()
        above = self.member(Value(v.SUPER, variable.file, definition.parent), definition.name)
        return tuple(
            Value(v.VARIABLE, member.file, member.index, (receiver,))
            for member in above
            if member.kind == v.VARIABLE
            and (self.definition(member).flags & f.PROPERTY or self.calls.getters(member))
        )


class PythonCalls(Calls):
    def runs(self, callee: Value) -> Values:
        if callee.kind not in (v.CLASS, v.OWN_CLASS):
            return super().runs(callee)
        made = Value(v.EXACT if callee.kind == v.CLASS else v.SELF, callee.file, callee.index)
        makers = (method for method in self.member(made, "__new__") if method.kind == v.FUNCTION)
        return (*self.concrete(self.member(made, f.INIT)), *makers)

    def _through(self, value: Value, receiver: Value) -> Value:
        """The `list[T]` of a `Box[Item]` holds items."""
        if value.kind == v.COLLECTION and receiver.held:
            node = self.facts[value.file].expressions[value.index]
            if isinstance(node, f.Collection) and node.shape == "list" and not node.keys:
                items = self.types.items(value, "iterate")
                if any(item.kind == v.TYPE_VARIABLE for item in items):
                    return Value(v.ITEMS, held=self.through(items, receiver))
        return super()._through(value, receiver)

    def guesser(self, file: str) -> Callable[[int], Values] | None:
        return None if self.facts[file].is_test else Guesses(self.resolver, file)

    def wrappers(self, function: Value) -> Values:
        return self.ask(PythonCalls._wrappers, self, function.file, function.index)

    def _wrappers(self, file: str, index: int) -> Values:
        for decorator in self.read(file, index).decorators:
            applied = self.concrete(self.evaluate(file, decorator))
            made = [self.own(d.file, d.index, f.WRAPPER) for d in applied if d.kind == v.FUNCTION]
            if found := union(made + [_special(self, cls, f.GET) for cls in applied]):
                return found
        return ()

    def named_type(self, signature: Value) -> str:
        definition = self.definition(signature)
        if not definition.flags & f.SIGNATURE:
            return ""
        if definition.name:
            return self.classes.identity(signature)
        is_named = self.facts[signature.file].definitions[definition.parent].role == f.ALIAS
        return self.function_type(signature) if is_named else ""

    def function_type(self, function: Value) -> str:
        """Types count as they are written, and one of them must be the repository's."""
        definition = self.read(function.file, function.index)
        types = [p.declared for p in definition.parameters if p.default is None]
        if not any(types) and (types or definition.flags & f.VARIADIC):
            return ""
        taken = ", ".join([self._spelled(function.file, declared, 0) for declared in types])
        declared = self.read(function.file, function.index, RESULT).declared
        result = self._spelled(function.file, declared, 0)
        if _OURS in taken:  # a function often promises a narrower result than is asked of it
            return f"{taken} -> {result == 'none'}"
        return f"{taken} -> {result}" if _OURS in result else ""

    def _is_any(self, named: Value) -> bool:
        """Whether a name is only an alias of `Any`."""
        return named.kind == v.VARIABLE and any(
            alias.kind == v.ALIAS and not self.read(alias.file, alias.index, RESULT).declared
            for alias in self.result_of(named.file, named.index)
        )

    def _spelled(self, file: str, declared: int, depth: int) -> str:
        match self.facts[file].expressions[declared] if depth < _MAX_NESTING else None:
            case f.Instance(of):
                named = [x for x in self.evaluate(file, of) if x.kind in (v.CLASS, v.VARIABLE)]
                is_ours = named and not self._is_any(named[0])
                return self.classes.identity(named[0]) if is_ours else "outside"
            case f.Either(items) | f.Collection("promise", items) if items:
                return "|".join(sorted({self._spelled(file, item, depth + 1) for item in items}))
            case f.Collection("promise") | f.Constant(f.NOTHING):
                return "none"
            case f.Collection(shape, items):
                return f"{shape}[{' '.join(self._spelled(file, i, depth + 1) for i in items)}]"
        return "outside"

    def offered_by(self, cls: Value) -> Iterator[tuple[str, Value]]:
        if f.CALL in self.definition(cls).members:
            for method in self.own(cls.file, cls.index, f.CALL):
                yield self.function_type(method), method
        for pattern in self.member(cls, f.COMPUTED):
            if pattern.kind != v.FUNCTION:
                continue
            prefix = self.definition(pattern).name.removesuffix("*")
            for name in self.read(cls.file, cls.index, NAMES).members:
                for method in (
                    self.own(cls.file, cls.index, name) if name.startswith(prefix) else ()
                ):
                    if method.kind == v.FUNCTION:
                        yield self.classes.identity(pattern), method


class PythonTypes(Types):
    def is_telling(self, declared: Values) -> bool:
        """Nor does that of a table of functions say which, nor a protocol which class."""
        for value in declared:
            if value.kind == v.COLLECTION and self._holds_functions(value.file, value.index):
                return False
            if (
                value.kind in (v.INSTANCE, v.OWN_CLASS)
                and self.definition(value).flags & f.STRUCTURAL
            ):
                return False
        return super().is_telling(declared)

    def _holds_functions(self, file: str, declared: int) -> bool:
        node = self.facts[file].expressions[declared]
        if type(node) is f.Collection:
            return any(self._holds_functions(file, item) for item in node.items)
        if type(node) is f.Either:
            return any(self._holds_functions(file, option) for option in node.options)
        return type(node) is f.Ref

    def variable(self, variable: Value) -> Values:
        """Read through an instance, a descriptor gives what its getter returns."""
        receiver = variable.held[0] if variable.held else v.UNKNOWN
        getters = self.calls.getters(variable) if receiver.kind in v.INSTANCES else ()
        if getters and not self.calls.accessors(variable, f.CALL):
            if declared := self.read(variable.file, variable.index, RESULT).declared:
                stated = self.concrete(self.evaluate(variable.file, declared))
                is_own = any(x.kind == v.INSTANCE and self.member(x, f.GET) for x in stated)
                if self.is_telling(stated) and not is_own:
                    return stated
            results = [
                self.calls.through(self.calls.result_of(g.file, g.index), g.held[0])
                for g in getters
            ]
            return self.concrete(union(results))
        return super().variable(variable)


RULES = Rules(PythonFinder(), classes=PythonClasses, calls=PythonCalls, types=PythonTypes)
