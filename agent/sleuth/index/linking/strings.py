"""The texts that an expression may have, as far as literals, variables and returns tell."""

from collections.abc import Iterable
from itertools import islice, product
from typing import TYPE_CHECKING, NamedTuple

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.values import Value

if TYPE_CHECKING:
    from sleuth.index.linking.resolver import Resolver

HOLE = "…"
"""Stands for a part that is computed."""
Texts = tuple[str, ...]

_COMPUTED: Texts = (HOLE,)
_MAX_TEXTS = 8
_MAX_STEPS = 200
_MAX_DEPTH = 24
_MAX_LENGTH = 400


class _Frame(NamedTuple):
    """The call whose result is being read."""

    function: Value
    arguments: dict[int, Texts]
    receiver: Value | None


def texts(resolver: "Resolver", file: str, expression: int) -> Texts:
    """Empty for null. The items of a list count as its texts."""
    return _Reader(resolver).read(file, expression, None)


def literals(node: f.Expression) -> Texts:
    """The parts of a `String` that a walker made as a list of texts."""
    return tuple(map(str, node.parts)) if isinstance(node, f.String) else ()


def _chosen(groups: Iterable[Texts]) -> Texts:
    found = tuple(dict.fromkeys(text for group in groups for text in group))
    return tuple(text for text in found if text != HOLE)[:_MAX_TEXTS] or found


class _Reader:
    def __init__(self, resolver: "Resolver") -> None:
        self._resolver = resolver
        self._steps = 0
        self._depth = 0

    def read(self, file: str, expression: int, frame: _Frame | None) -> Texts:
        if expression == f.NOTHING:
            return ()
        self._steps += 1
        if expression < f.NOTHING or self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return _COMPUTED
        self._depth += 1
        found = self._read(file, expression, frame)
        self._depth -= 1
        return found

    def _all(self, file: str, expressions: Iterable[int], frame: _Frame | None) -> Texts:
        return _chosen([self.read(file, expression, frame) for expression in expressions])

    def _read(self, file: str, expression: int, frame: _Frame | None) -> Texts:
        resolver = self._resolver
        node = resolver.facts[file].expressions[expression]
        match node:
            case f.String(parts):
                options = [(p,) if isinstance(p, str) else self.read(file, p, frame) for p in parts]
                joined = map("".join, islice(product(*options), _MAX_TEXTS))
                return tuple(text if len(text) <= _MAX_LENGTH else HOLE for text in joined)
            case f.Text(text):
                return (text[1:],) if text.startswith("'") else _COMPUTED
            case f.Either(choices):
                return self._either(file, choices, frame)
            case f.Collection("list", items):
                return self._all(file, items, frame)
            case f.Slot(owner, name):
                return self._bound(file, owner, name, frame)
            case f.Argument(function, position):
                if frame and (frame.function.file, frame.function.index) == (file, function):
                    return frame.arguments.get(position, _COMPUTED)
                return _COMPUTED
            case f.Call():
                return self._result(file, node, frame)
            case f.Attribute(of, name):
                found = [self._member(r, name, frame) for r in self._receivers(file, of, frame)]
                return _chosen(found) or _COMPUTED
        return self._held(resolver.evaluate(file, expression), None)

    def _either(self, file: str, options: tuple[int, ...], frame: _Frame | None) -> Texts:
        """A helper that may append to its text is taken to do so if it was given the part."""
        expressions = self._resolver.facts[file].expressions
        while frame and len(options) > 1:
            last = expressions[options[-1]]
            if not isinstance(last, f.String) or not isinstance(start := last.parts[0], int):
                break
            before = expressions[start]
            if not {*getattr(before, "options", (start,))} <= {*options[:-1]}:
                break
            if found := self.read(file, options[-1], frame):
                return found
            options = options[:-1]
        return self._all(file, options, frame)

    def _bound(self, file: str, owner: int, name: str, frame: _Frame | None) -> Texts:
        bound = self._resolver.read(file, owner, name).members.get(name, (f.UNKNOWN,))
        return self._all(file, bound, frame)

    def _receivers(self, file: str, of: int, frame: _Frame | None) -> v.Values:
        if frame and frame.receiver and type(self._resolver.facts[file].expressions[of]) is f.This:
            return (frame.receiver,)
        return self._resolver.concrete(self._resolver.evaluate(file, of))

    def _member(self, receiver: Value, name: str, frame: _Frame | None) -> Texts:
        if receiver.kind == v.OBJECT:
            return self._bound(receiver.file, receiver.index, name, None)
        return self._held(self._resolver.member(receiver, name), receiver)

    def _held(self, values: v.Values, receiver: Value | None) -> Texts:
        variables = [value for value in values if value.kind == v.VARIABLE]
        found = [self._returned(_Frame(variable, {}, receiver)) for variable in variables]
        return _chosen(found) or _COMPUTED

    def _returned(self, frame: _Frame) -> Texts:
        file, index = frame.function.file, frame.function.index
        return self._all(file, self._resolver.read(file, index, RESULT).results, frame)

    def _result(self, file: str, call: f.Call, frame: _Frame | None) -> Texts:
        resolver = self._resolver
        callee = resolver.facts[file].expressions[call.callee]
        for external in resolver.externals.of(file, call.callee):
            if (rule := resolver.table.first(shapes.Gives, external.name)) and rule.form == "text":
                given = call.arguments[:1] if rule.source != "owner" else ()
                return self._all(file, given or (getattr(callee, "of", None) or f.UNKNOWN,), frame)
        if isinstance(callee, f.Attribute):
            functions = resolver.attribute(self._receivers(file, callee.of, frame), callee.name)
        else:
            functions = resolver.evaluate(file, call.callee)
        found = [self._called(g, file, call, frame) for g in functions if g.kind == v.FUNCTION]
        return _chosen(found) or _COMPUTED

    def _called(self, function: Value, file: str, call: f.Call, frame: _Frame | None) -> Texts:
        resolver = self._resolver
        parameters = resolver.read(function.file, function.index).parameters
        arguments = {
            position: self.read(function.file, parameter.default, None)
            for position, parameter in enumerate(parameters)
            if parameter.default is not None
        }
        for position, argument in resolver.calls.pair(function, call):
            arguments[position] = self.read(file, argument, frame)
        return self._returned(_Frame(function, arguments, next(iter(function.held), None)))
