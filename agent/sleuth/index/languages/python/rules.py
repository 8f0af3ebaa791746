"""Python's own rules: decorators, named function types, and attributes that run code."""

from collections.abc import Iterator

from sleuth.index import facts as f
from sleuth.index.languages.python.finder import PythonFinder
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.fingerprints import NAMES, RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values, union

_OURS = "::"
"""Stands in the id of every type that the repository defines."""
_MAX_NESTING = 4
_IN_PLACE = "add sub mul truediv floordiv mod or and xor matmul lshift rshift pow"
_STAND_INS = {"__ne__": "__eq__", "__bool__": "__len__", "__str__": "__repr__"} | {
    f"__i{operator}__": f"__{operator}__" for operator in _IN_PLACE.split()
}
"""What Python runs for a special method that a class lacks."""


def _special(part: Part, cls: Value, name: str) -> Values:
    """A special method that the repository gives the instances of a class."""
    found = part.member(Value(v.EXACT, cls.file, cls.index), name) if cls.kind == v.CLASS else ()
    return tuple(method for method in found if method.kind == v.FUNCTION)


class PythonClasses(Classes):
    def declared_in(self, cls: Value, name: str) -> Values:
        """A class has one body."""
        return self.own(cls.file, cls.index, name)

    def class_member(self, of: Value, name: str) -> Values:
        if name == f.CLASS_OF:
            return (Value(v.CLASS if of.kind == v.EXACT else v.OWN_CLASS, of.file, of.index),)
        if name == f.INIT and of.kind == v.INSTANCE:
            return v.ONLY_EXTERNAL  # `raise error` makes nothing
        found = super().class_member(of, name)
        if found and found[0].kind == v.VARIABLE:
            return self._intercepting(found[0], of) or found
        if found and found[0].kind == v.FUNCTION and self._is_property(method := found[0]):
            return (Value(v.VARIABLE, method.file, method.index, method.held), *found[1:])
        if not found and name in _STAND_INS:
            return self.member(of, _STAND_INS[name])
        return found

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
        if not all(types) or (definition.flags & f.VARIADIC and not types):
            return ""
        types.append(self.read(function.file, function.index, RESULT).declared)
        key = ", ".join([self._spelled(function.file, declared, 0) for declared in types])
        return key if _OURS in key else ""

    def _spelled(self, file: str, declared: int, depth: int) -> str:
        match self.facts[file].expressions[declared] if depth < _MAX_NESTING else None:
            case f.Instance(of):
                named = [x for x in self.evaluate(file, of) if x.kind in (v.CLASS, v.VARIABLE)]
                return self.classes.identity(named[0]) if named else "outside"
            case f.Either(items) | f.Collection("promise", items) if items:
                return "|".join(sorted({self._spelled(file, item, depth + 1) for item in items}))
            case f.Collection("promise") | f.Constant(f.NOTHING):
                return "none"
            case f.Collection(shape, items):
                return f"{shape}[{' '.join(self._spelled(file, i, depth + 1) for i in items)}]"
        return "outside" if declared == f.EXTERNAL else "any"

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


RULES = Rules(PythonFinder(), classes=PythonClasses, calls=PythonCalls)
