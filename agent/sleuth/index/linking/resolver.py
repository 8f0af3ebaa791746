"""Evaluates expressions on demand, to the definitions and instances that they may stand for."""

from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple, TypeVar, cast

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.externals import ExternalNames
from sleuth.index.linking.finder import Finder, PackageFinder
from sleuth.index.linking.fingerprints import HEAD, NAMES
from sleuth.index.linking.memo import Marks, Memo
from sleuth.index.linking.names import Names
from sleuth.index.linking.part import Part
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.rule_values import RuleValues
from sleuth.index.linking.shapes import Table
from sleuth.index.linking.types import Types
from sleuth.index.linking.values import Value, Values, union

P = TypeVar("P", bound=Part)
Inflow = Mapping[tuple[int, int], Values]
"""By function and position, what calls pass to the parameters of one file."""

_CONSTANTS: Final[tuple[Values, ...]] = (v.ONLY_UNKNOWN, v.ONLY_EXTERNAL, ())
_KIND_OF_ROLE: Final = (v.OBJECT, v.CLASS, v.FUNCTION, v.VARIABLE, v.ALIAS, v.UNRESOLVED)
_KIND_OF_THIS: Final = {"instance": v.SELF, "class": v.OWN_CLASS, "super": v.SUPER}
_IMMEDIATE: Final = {f.Ref, f.String, f.Argument, f.Collection}
_MAX_SURFACE_DEPTH: Final = 4


class Rules(NamedTuple):
    """How a language links. It names a subclass of each part whose rule differs for it."""

    finder: Finder = PackageFinder()
    names: type[Names] = Names
    classes: type[Classes] = Classes
    calls: type[Calls] = Calls
    types: type[Types] = Types


class Resolver:
    """Serves the languages that share one set of rules. Their files refer to no others."""

    def __init__(self, repository: Repository, memo: Memo, rules: Rules, table: Table) -> None:
        self.table = table
        self.repository = repository
        self.facts = repository.facts
        self.positions = repository.positions
        self.ids = repository.ids
        self.memo = memo
        self.ask = memo.ask
        self.finder = rules.finder
        self._parts: dict[type[Part], Part] = {}
        self.names = self.part(rules.names)
        self.classes = self.part(rules.classes)
        self.calls = self.part(rules.calls)
        self.types = self.part(rules.types)
        self.externals = self.part(ExternalNames)
        self.rule_values = self.part(RuleValues)
        self._inflow: Inflow = {}
        self.file = ""
        self.expressions: list[f.Expression] = []
        """Those of the current file."""
        self._surface: dict[int, tuple[Values, Marks]] = {}
        """Values in the current file, each with at least the marks that it has."""
        self._surface_depth = 0

    def part(self, kind: type[P]) -> P:
        """There is one of each kind, since the memo files an answer under the part that gave it."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        return cast(P, self._parts[kind])

    def start(self, file: str, inflow: Inflow | None = None) -> None:
        """Begins a file. Only its own uses see what is passed to its parameters."""
        self._inflow, self.file = inflow or {}, file
        self.expressions = self.facts[file].expressions
        self._surface = {}
        self.externals.surface = {}
        if inflow:
            self.memo.start(file)
        else:
            self.memo.start()

    def passed_to(self, file: str, parameter: f.Argument) -> Values:
        """Marks the answer with the file, and with the file and the parameter."""
        key = parameter.function, parameter.position
        self.memo.marks |= {file, (file, key)}
        return self._inflow.get(key, ()) if file == self.file else ()

    # Definitions

    def definition(self, value: Value) -> f.Definition:
        """For its role, name, key and flags. To read more of it, use `read`."""
        return self.facts[value.file].definitions[value.index]

    def read(self, file: str, index: int, aspect: str = HEAD) -> f.Definition:
        definition = self.facts[file].definitions[index]
        self.memo.reads.append((file, definition.key, aspect))
        return definition

    def symbol(self, file: str, index: int) -> Value:
        definition = self.facts[file].definitions[index]
        kind = v.VARIABLE if definition.flags & f.PROPERTY else _KIND_OF_ROLE[definition.role]
        return Value(kind, file, index)

    def scope_id(self, value: Value) -> str:
        """Empty if the definition has no scope."""
        definition = self.facts[value.file].definitions[value.index]
        return self.ids[value.file][value.index] if definition.flags & f.SCOPE else ""

    def arity(self, function: Value) -> int:
        return len(self.read(function.file, function.index).parameters)

    # Expressions

    def evaluate(self, file: str, expression: int) -> Values:
        """Variables and parameters are left as they are, as edges may end at them."""
        if expression <= f.NOTHING:
            return _CONSTANTS[expression]
        memo = self.memo
        if memo.depth or file != self.file:
            node = self.facts[file].expressions[expression]
            if type(node) in _IMMEDIATE:
                return self._immediate(file, expression, node)
            return memo.ask(Resolver._evaluate, self, file, expression)
        # Most expressions matter to their own file alone, and so can spare the memo's cost.
        if (known := self._surface.get(expression)) is not None:
            values, marks = known
            if marks:
                memo.marks |= marks
            return values
        node = self.expressions[expression]
        if type(node) in _IMMEDIATE:
            return self._immediate(file, expression, node)
        depth = self._surface_depth
        if depth == _MAX_SURFACE_DEPTH:
            return memo.ask(Resolver._evaluate, self, file, expression)
        self._surface_depth = depth + 1
        try:
            if type(node) is f.Attribute:
                values = self._attribute(file, node)
            else:
                values = self._evaluate(file, expression)
        finally:
            self._surface_depth = depth
        self._surface[expression] = values, memo.marks
        return values

    def evaluate_all(self, file: str, expressions: tuple[int, ...]) -> Values:
        if len(expressions) == 1:
            return self.evaluate(file, expressions[0])
        groups = []
        for expression in expressions:
            groups.append(self.evaluate(file, expression))
        return union(groups)

    def _immediate(self, file: str, expression: int, node: f.Expression) -> Values:
        if type(node) is f.Ref:
            return (self.symbol(file, node.definition),)
        if type(node) is f.String:
            return self.evaluate(file, node.value)
        return (Value(v.ARGUMENT if type(node) is f.Argument else v.COLLECTION, file, expression),)

    def _attribute(self, file: str, node: f.Attribute) -> Values:
        receivers = self.evaluate(file, node.of)
        if len(receivers) != 1 or receivers[0].kind < v.FUNCTION:
            receivers = self.concrete(receivers)
        if len(receivers) != 1:
            found = self.attribute(receivers, node.name)
        elif (of := receivers[0]).kind >= v.OPAQUE:
            return v.ONLY_EXTERNAL if of.kind == v.OPAQUE else v.ONLY_UNKNOWN
        elif of.file == self.file and not self.memo.depth:  # as on the surface
            found = self._member(of, node.name) or v.ONLY_UNKNOWN
        else:
            found = self.memo.ask(Resolver._member, self, of, node.name) or v.ONLY_UNKNOWN
        return self.names.narrow(file, found) if len(found) > 1 else found

    def _evaluate(self, file: str, expression: int) -> Values:
        node = self.facts[file].expressions[expression]
        if type(node) is f.Attribute:
            return self._attribute(file, node)
        if type(node) is f.Call:
            found = self.calls.call_result(file, node)
            if self.table.giving and found and found[-1].kind >= v.OPAQUE:
                return self.rule_values.result(file, node) or found
            return found
        if type(node) is f.Slot:
            return self.own(file, node.owner, node.name)
        if type(node) is f.Imported:
            return self.names.imported(file, node.module, node.name)
        if type(node) is f.This:
            return self.classes.this(file, node.owner, _KIND_OF_THIS[node.form])
        match node:  # slower than the tests above, so it has the rarer kinds
            case f.Either(options):
                return self.evaluate_all(file, options)
            case f.Item():
                return self._item(file, node)
            case f.Instance():
                return self.types.instance(file, node)
            case f.Text(text):
                return (Value(v.OPAQUE, text),)
            case f.Free():
                return self.names.free(file, node)
            case f.Package(name):
                return (self.names.package(file, name),)
            case f.Lookup():
                return self.names.look_up(file, node)
        return (Value(v.TYPE_VARIABLE, file, expression),)

    def _item(self, file: str, node: f.Item) -> Values:
        keys = self.concrete(self.evaluate(file, node.key))
        sources = self.concrete(self.evaluate(file, node.of))
        return union([self.types.items(source, node.how, keys) for source in sources])

    def concrete(self, values: Values) -> Values:
        """Replaces variables, parameters and type parameters by what they hold."""
        if len(values) == 1:
            if values[0].kind >= v.FUNCTION:
                return values
            return self.memo.ask(Resolver._held_by, self, values[0])
        if not values:
            return values
        found: list[Value] = []
        for value in self.types.as_values(values):
            if value.kind >= v.FUNCTION:
                found.append(value)
            else:
                found += self.memo.ask(Resolver._held_by, self, value)
        return v.distinct(found)

    def _held_by(self, value: Value) -> Values:
        if value.kind == v.VARIABLE:
            return self.types.variable(value)
        node = self.facts[value.file].expressions[value.index]
        if isinstance(node, f.TypeVariable):
            return self.concrete(self.evaluate(value.file, node.bound))
        assert isinstance(node, f.Argument)
        return self.types.argument(value.file, node)

    # Members

    def own(self, file: str, index: int, name: str) -> Values:
        """What this very definition binds to a name."""
        definition = self.facts[file].definitions[index]
        self.memo.reads.append((file, definition.key, name))
        bound = definition.members.get(name)
        return () if bound is None else self.evaluate_all(file, bound) or v.ONLY_UNKNOWN

    def all_members(self, holder: Value) -> Iterator[Values]:
        for name in self.read(holder.file, holder.index, NAMES).members:
            yield self.own(holder.file, holder.index, name)

    def attribute(self, receivers: Values, name: str) -> Values:
        if len(receivers) == 1:
            return self.member(receivers[0], name) or v.ONLY_UNKNOWN
        found: list[Value] = []
        for of in receivers:
            found += self.member(of, name) or v.ONLY_UNKNOWN
        return v.distinct(found)

    def member(self, of: Value, name: str) -> Values:
        """What `of.name` is, or nothing. `of` is concrete."""
        if of.kind >= v.OPAQUE:
            return v.ONLY_EXTERNAL if of.kind == v.OPAQUE else ()
        return self.memo.ask(Resolver._member, self, of, name)

    def _member(self, of: Value, name: str) -> Values:
        if of.kind in v.CLASS_LIKE:
            return self.classes.class_member(of, name)
        if of.kind == v.MODULE:
            return self.names.module_member(of, name)
        if of.kind == v.OBJECT:
            return self.names.held_member(of, name)
        if of.kind == v.FOLDER:
            return self.finder.submodule(of, name, self.repository)
        if of.kind == v.PACKAGE:
            return self.names.package_member(of.file, name)
        if of.kind == v.FUNCTION:
            return self.own(of.file, of.index, "." + name) or self.calls.decorated_member(of, name)
        if of.kind in (v.COLLECTION, v.ITEMS):
            return (Value(v.COLLECTION_METHOD, name, 0, (of,)),)
        return ()
