"""Names what comes from outside the repository, which the other parts know only as OPAQUE."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Final, cast

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.part import Part
from sleuth.index.linking.records import External
from sleuth.index.linking.values import Value, Values

if TYPE_CHECKING:
    from sleuth.index.linking.resolver import Resolver

_NEVER_EXTERNAL: Final = {f.String, f.This, f.Text}
_MAX_SURFACE_DEPTH: Final = 6
_MAX_FOUND: Final = 6
_MAX_NAME: Final = 200

Externals = tuple[External, ...]


def parameter_id(file: str, function: f.Definition, position: int) -> str:
    return f"{file}::{function.key}({position})"


def _merged(groups: Iterable[Externals]) -> Externals:
    found: Externals = ()
    for group in groups:
        found += group
    return found if len(found) < 2 else tuple(dict.fromkeys(found))[:_MAX_FOUND]


def _members(holders: Externals, name: str, of: Value | None = None) -> Externals:
    if name.startswith("<"):
        return holders
    return tuple(
        External(f"{holder.name}.{name}", of or holder)
        for holder in holders
        if len(holder.name) < _MAX_NAME
    )


class ExternalNames(Part):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._ask = cast(Callable[..., Externals], self.ask)
        self.surface: dict[int, Externals] = {}
        """As the resolver's: the expressions of the current file, which spare the memo."""
        self._surface_depth = 0

    def of(self, file: str, expression: int) -> Externals:
        """The external things that an expression may be."""
        if expression <= f.NOTHING:
            return ()
        resolver = self.resolver
        on_surface = not resolver.memo.depth and file == resolver.file
        if on_surface and (found := self.surface.get(expression)) is not None:
            return found
        kind = type(self.facts[file].expressions[expression])
        if kind in _NEVER_EXTERNAL:
            return ()
        if not on_surface or self._surface_depth == _MAX_SURFACE_DEPTH:
            return self._ask(ExternalNames._of, self, file, expression)
        self._surface_depth += 1
        try:
            found = self.surface[expression] = self._of(file, expression)
        finally:
            self._surface_depth -= 1
        return found

    def of_all(self, file: str, expressions: Iterable[int]) -> Externals:
        found: Externals = ()
        for expression in expressions:
            found += self.of(file, expression)
        return found if len(found) < 2 else _merged([found])

    def _of(self, file: str, expression: int) -> Externals:
        node = self.facts[file].expressions[expression]
        if type(node) is f.Attribute:
            return self._attribute(file, expression, node.of, node.name)
        if type(node) is f.Slot:
            return self._bound(file, node.owner, node.name)
        if type(node) is f.Call:
            return self._result(file, expression, node)
        if type(node) is f.Imported:
            return self._imported(file, expression, node.module, node.name)
        match node:  # slower than the tests above, so it has the rarer kinds
            case f.Instance(of) | f.Item(of, "unwrap" | "enter"):
                return self.of(file, of)
            case f.Either(options) | f.Collection("promise" | "stream", options):
                found = self.of_all(file, options)
                # Where an object is also described by a member of its maker, its making says all.
                makers = {x.of for x in found if x.call}
                return tuple(x for x in found if x.call or x.of not in makers)
            case f.Argument(function, position):
                definition = self.read(file, function)
                holder = parameter_id(file, definition, position)
                parameter = definition.parameters[position]
                typed = self._typed(file, parameter.declared, holder)
                return typed or self.of(file, parameter.default or f.UNKNOWN)
            case f.Lookup():
                return self._looked_up(file, expression, node)
            case f.Free():
                return self._free(file, expression, node)
            case f.Ref():
                return self._held(self.evaluate(file, expression))
        return ()

    def _bound(self, file: str, owner: int, name: str) -> Externals:
        return self.of_all(file, self.read(file, owner, name).members.get(name, ()))

    def _held(self, values: Values) -> Externals:
        return _merged([self._given_by(x.file, x.index) for x in values if x.kind == v.VARIABLE])

    def _given_by(self, file: str, index: int) -> Externals:
        return self._ask(ExternalNames._contents, self, file, index)

    def _contents(self, file: str, index: int) -> Externals:
        """What a variable holds or a function returns. A type says more, but for which router."""
        definition = self.read(file, index, RESULT)
        made = self.of_all(file, definition.results)
        table = self.resolver.table
        routers = tuple(x for x in made if table.first(shapes.Router, x.name))
        return (
            routers or self._typed(file, definition.declared, f"{file}::{definition.key}") or made
        )

    def _typed(self, file: str, declared: int, holder: str) -> Externals:
        found = self.of(file, declared)
        return tuple(x if x.call else External(x.name, holder=holder) for x in found)

    def _imported(self, file: str, expression: int, module: str, name: str) -> Externals:
        if self.names.is_outside(file, module):
            module = module.removeprefix("node:")
            return (External(f"{module}.{name}" if name not in ("", "default") else module),)
        if module == f.FIXTURES and not v.is_known(self.evaluate(file, expression)):
            return (External(f"{module}.{name}"),)
        found = [self._in_holder(m, name or f.WHOLE) for m in self.names.modules(file, module)]
        return _merged(found) or self._held(self.evaluate(file, expression))

    def _in_holder(self, holder: Value, name: str) -> Externals:
        if holder.kind == v.MODULE:
            exports = self.facts[holder.file].exports
            found = self._bound(holder.file, exports, name)
            return found or (
                self._bound(holder.file, exports, f.WHOLE) if name == "default" else ()
            )
        return self._bound(holder.file, holder.index, name) if holder.kind == v.OBJECT else ()

    def _attribute(self, file: str, expression: int, of: int, name: str) -> Externals:
        values = self.evaluate(file, expression)
        for value in values:
            if value.kind < v.FOLDER:
                return self._held(values)
        receivers = self.concrete(self.evaluate(file, of))
        if name[:1].isupper() and len(receivers) == 1 and receivers[0].kind == v.PACKAGE:
            return (External(name),)  # a class that a build generates into one of our packages
        outside = self.of(file, of)
        if outside and isinstance(outside[0].of, Value) and outside[0].call:
            return _members(outside, name)  # an instance of a subclass, whose making matters
        found = []
        for receiver in receivers:
            if receiver.kind < v.FOLDER:
                found.append(self._lacking(receiver, name))
        return (found and _merged(found)) or (outside and _members(outside, name))

    def _lacking(self, receiver: Value, name: str) -> Externals:
        """A member that something of the repository has from outside."""
        if receiver.kind in v.CLASS_LIKE:
            return _members(self.bases(receiver), name, receiver)
        if receiver.kind == v.FUNCTION:
            decorators = self.read(receiver.file, receiver.index).decorators
            return _members(self.of_all(receiver.file, decorators), name, receiver)
        return self._in_holder(receiver, name)

    def bases(self, cls: Value) -> Externals:
        """The external bases of a class and of its ancestors."""
        return self._ask(ExternalNames._bases, self, cls.file, cls.index)

    def _bases(self, file: str, index: int) -> Externals:
        ancestors = self.classes.ancestry(Value(v.CLASS, file, index))
        found = [
            External(base.name)
            for ancestor in ancestors
            if ancestor.kind == v.CLASS
            for body in self.classes.bodies(ancestor)
            for base in self.of_all(body.file, self.read(body.file, body.index).bases)
        ]
        return tuple(dict.fromkeys(found))

    def _result(self, file: str, expression: int, call: f.Call) -> Externals:
        found: list[Externals] = []
        for callee in self.of(file, call.callee):
            rule = self.resolver.table.first(shapes.Gives, callee.name)
            if rule and rule.form == "instance" and rule.source == shapes.FIRST and call.arguments:
                found.append(self.of(file, call.arguments[0]))
            elif len(callee.name) < _MAX_NAME:
                found.append((External(f"{callee.name}()", callee, file, expression),))
        for ours in () if found else self.concrete(self.evaluate(file, call.callee)):
            if ours.kind == v.FUNCTION:
                found.append(self._given_by(ours.file, ours.index))
            elif ours.kind == v.CLASS:
                bases = self.bases(ours)
                found.append(tuple(External(f"{b.name}()", ours, file, expression) for b in bases))
        return _merged(found)

    def _free(self, file: str, expression: int, node: f.Free) -> Externals:
        values = self.evaluate(file, expression)
        search = self.read(file, node.owner)
        if values != v.ONLY_EXTERNAL or search.name != f.SEARCH:
            return self._held(values)
        # Of several packages it is taken to be in the last, which is the outermost.
        places = [self.facts[file].expressions[place] for place in search.stars]
        if search.stars and not isinstance(places[0], f.Package):
            return _members(self.of(file, search.stars[0]), node.name)
        package = next((p.name for p in reversed(places) if isinstance(p, f.Package)), "")
        return (External(".".join([*re.findall(r"\w+", package), node.name])),)

    def _looked_up(self, file: str, expression: int, node: f.Lookup) -> Externals:
        values = self.evaluate(file, expression)
        if any(value.kind < v.OPAQUE for value in values):
            return self._held(values)
        if node.of is not None:
            return self._attribute(file, expression, node.of, node.name)
        if imported := self._bound(file, 0, node.name):
            return imported
        is_type = node.wants in ("type", "new") or node.name[:1].isupper()
        return (External(node.name),) if is_type and v.is_known(values) else ()
