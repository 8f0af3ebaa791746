"""Where each use in one file goes, and what its calls pass on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final

from sleuth.graph import EdgeKind
from sleuth.index import facts as f
from sleuth.index.languages import LANGUAGES
from sleuth.index.linking import values as v
from sleuth.index.linking.board import Post
from sleuth.index.linking.calls import GIVES_ITEM
from sleuth.index.linking.indirect import IndirectCalls
from sleuth.index.linking.memo import NO_MARKS, Marks, TooDeepError
from sleuth.index.linking.records import Passed
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value

Target = tuple[EdgeKind, str, Value | None]
"""An edge's kind and end; and the member with its receiver, if an override may run instead."""
Outcome = tuple[list[Target], str, bool]
"""The targets, the name under which the use would be a site, and whether it is resolved."""

_PASSABLE: Final = {v.FUNCTION, v.OBJECT, v.MODULE, v.CLASS, v.OWN_CLASS, *v.INSTANCES}
_BARE: Final = {f.Argument, f.Slot, f.Either}
_SYMBOLS: Final = {v.VARIABLE, v.FUNCTION, v.OBJECT, v.ALIAS, v.CLASS}


@dataclass(slots=True)
class _Callee:
    """What calling an expression comes to."""

    name: str
    targets: list[Target]
    functions: list[tuple[Value, f.Definition, bool]]
    """Each that it runs, and whether the arguments must fit its parameters."""
    is_resolved: bool
    is_only_variable: bool
    marks: Marks


def written_name(node: f.Expression) -> str:
    name: str = getattr(node, "name", "")
    return "" if name.startswith("<") else name


class Uses:
    def __init__(self, path: str, resolver: Resolver) -> None:
        self.path = path
        self.resolver = resolver
        self.posts: dict[str, dict[Post, None]] = {}
        self.passed: dict[tuple[int, int], dict[Value, None]] = {}
        """By function and position, what reaches this file's parameters."""
        self.may_post = True
        self.indirect = IndirectCalls(path, resolver)
        self.handed: dict[int, dict[tuple[str, str], None]] = {}
        """By call, the file of each function that it runs, with each function that it passes."""
        self.misfits: set[tuple[int, str]] = set()
        """Each call, with a target whose parameters cannot take its arguments."""
        self.through_variables: set[int] = set()
        """The calls of a variable that holds nothing known of the repository's."""
        self._callees: dict[int, _Callee] = {}
        language = LANGUAGES[resolver.facts[path].language]
        self._sigil, self._checks_arguments = language.sigil, language.checks_arguments

    def forget_callees(self) -> None:
        """They hold only as long as the same values reach the file's parameters."""
        self._callees = {}

    def outcome(self, how: int, expression: int) -> Outcome:
        """Leaves its marks, and no others, in the memo."""
        resolver = self.resolver
        resolver.memo.marks = NO_MARKS
        node = resolver.expressions[expression]
        targets: list[Target] = []
        name = ""
        try:
            if how <= f.CALLS_IMPLICITLY and type(node) is f.Call:
                if (callee := self._callees.get(node.callee)) is None:
                    if how == f.CALLS:
                        name = self._name(node.callee)
                    callee = self._callee(targets, node, name)
                else:
                    targets, resolver.memo.marks = callee.targets, callee.marks
                    if how == f.CALLS:
                        name = callee.name or self._name(node.callee)
                if callee.functions:
                    self._call(callee, node, expression)
                if callee.is_only_variable:
                    self.through_variables.add(expression)
                return targets, name, callee.is_resolved
            if how >= f.SPELLS_PATH:
                return targets, name, True
            if how == f.IMPORTS:
                self._import(targets, expression, node)
                return targets, name, True
            if type(node) is f.Attribute or (type(node) is f.Lookup and node.of is not None):
                name = node.name.removeprefix(self._sigil)
            return targets, name, self._reference(targets, expression, how == f.NAMES_TYPE)
        except TooDeepError:
            return targets, name, bool(targets)

    def _name(self, callee: int) -> str:
        return written_name(self.resolver.expressions[callee]).removeprefix(self._sigil)

    def calls_parameter(self, call: int) -> bool:
        """Whether the callee is a bare name, rather than something kept in an object."""
        expressions = self.resolver.facts[self.path].expressions
        node = expressions[call]
        return isinstance(node, f.Call) and type(expressions[node.callee]) in _BARE

    def choices(self, call: int, targets: list[Target]) -> Collection[str]:
        """The targets of which only one runs: a table's entries, or those behind a protocol."""
        resolver = self.resolver
        if len(targets) < 2 or type(node := resolver.expressions[call]) is not f.Call:
            return ()
        sure = {
            target
            for _, target, member in targets
            if member and resolver.definition(member.held[0]).flags & f.STRUCTURAL
        }
        if not sure and not self._is_looked_up(node.callee):
            return ()
        named = resolver.evaluate(self.path, node.callee)
        options = {(x.file, x.index) for x in resolver.concrete(named) if x.kind < v.OPAQUE}
        if len(options) - len(sure) < 2:
            return ()
        sure |= {resolver.scope_id(value) for value in named if value.kind == v.VARIABLE}
        return {target for _, target, _ in targets} - sure

    def _is_looked_up(self, callee: int) -> bool:
        """Whether a key picks it from a table, at the call or for a local variable."""
        facts = self.resolver.facts[self.path]
        origins = [facts.expressions[callee]]
        if type(slot := origins[0]) is f.Slot:
            bound = facts.definitions[slot.owner].members.get(slot.name, ())
            origins = [facts.expressions[expression] for expression in bound]
        return any(
            (type(origin) is f.Item and origin.how == "index")
            or (
                type(origin) is f.Call
                and written_name(facts.expressions[origin.callee]) in GIVES_ITEM
            )
            for origin in origins
        )

    def calls_enclosed(self, call: int, source: str) -> bool:
        """Whether the callee is a parameter of a function around the scope that calls it."""
        resolver, expressions = self.resolver, self.resolver.facts[self.path].expressions
        node = expressions[call]
        callees = resolver.evaluate(self.path, node.callee) if isinstance(node, f.Call) else ()
        owners = (
            resolver.scope_id(Value(v.FUNCTION, self.path, parameter.function))
            for callee in callees
            if callee.kind == v.ARGUMENT and callee.file == self.path
            if isinstance(parameter := expressions[callee.index], f.Argument)
        )
        return any(owner and source.startswith(f"{owner}.") for owner in owners)

    def _add(self, targets: list[Target], kind: EdgeKind, value: Value) -> None:
        if scope_id := self.resolver.scope_id(value):
            is_open = value.held and value.held[0].kind in v.OPEN_RECEIVERS
            targets.append((kind, scope_id, value if is_open else None))

    def _reference(self, targets: list[Target], expression: int, is_type: bool) -> bool:
        resolver = self.resolver
        values = resolver.evaluate(self.path, expression)
        if len(values) > 1:
            values = (
                resolver.types.as_types(values) if is_type else resolver.types.as_values(values)
            )
        found = False
        for value in values:
            if value.kind in _SYMBOLS:
                self._add(targets, "references", value)
                found = True
                if value.kind == v.FUNCTION and self.may_post:
                    self.indirect.used_as_value(value)
                elif value.held:
                    for getter in resolver.calls.getters(value):
                        self._add(targets, "references", getter)
                    if resolver.definition(value).role == f.FUNCTION and self.may_post:
                        self.indirect.called(expression, value)  # a property
        return found or (bool(values) and v.UNKNOWN not in values)

    def _import(self, targets: list[Target], expression: int, node: f.Expression) -> None:
        if type(node) is not f.Imported or node.name:
            values = self.resolver.evaluate(self.path, expression)
        else:
            values = self.resolver.names.modules(self.path, node.module)
        for value in values:
            if value.kind in _SYMBOLS or (value.kind == v.MODULE and value.file != self.path):
                self._add(targets, "imports", value)

    def _call(self, callee: _Callee, call: f.Call, expression: int) -> None:
        passes = call.arguments and max(call.arguments) > f.NOTHING
        for function, definition, is_checked in callee.functions:
            if definition.decorators or definition.flags & f.SIGNATURE:
                self.indirect.called(expression, function)
            if passes:
                self._pass_arguments(function, call, expression)
            if is_checked and self._is_misfit(function, definition, call):
                self.misfits.add((expression, self.resolver.scope_id(function)))

    def _callee(self, targets: list[Target], call: f.Call, name: str) -> _Callee:
        """Adds its targets. Unless the arguments had a say, the file's other calls reuse it."""
        resolver, calls = self.resolver, self.resolver.calls
        named = resolver.evaluate(self.path, call.callee)
        written = resolver.expressions[call.callee]
        if len(named) == 1 and named[0].kind >= v.OPAQUE:
            is_resolved = named[0].kind == v.OPAQUE and not calls.may_be_ours(self.path, written)
            outside = _Callee(name, targets, [], is_resolved, False, resolver.memo.marks)
            self._callees[call.callee] = outside
            return outside
        options = resolver.concrete(named)
        has_choice = calls.has_choice(options)
        callees = calls.decide(self.path, options, call) if has_choice else options
        functions = []
        for callee in callees:
            if callee.kind in (v.CLASS, v.OWN_CLASS):
                self._add(targets, "calls", callee)
            if calls.has_choice(runs := calls.runs(callee)):
                has_choice, runs = True, calls.decide(self.path, runs, call)
            for function in runs:
                if function.kind == v.FUNCTION:
                    self._add(targets, "calls", function)
                    definition = resolver.read(function.file, function.index)
                    is_checked = self._checks_arguments and named == (callee,)
                    functions.append((function, definition, is_checked))
        is_only_variable = not targets
        # Whoever asks who calls `const string = Text.create` wants these calls too.
        for value in named:
            if value.kind == v.VARIABLE:
                self._add(targets, "calls", value)
        is_resolved = bool(targets) or (
            bool(callees) and v.UNKNOWN not in callees and not calls.may_be_ours(self.path, written)
        )
        marks = resolver.memo.marks
        found = _Callee(name, targets, functions, is_resolved, is_only_variable, marks)
        if not has_choice:
            self._callees[call.callee] = found
        return found

    def _is_misfit(self, function: Value, definition: f.Definition, call: f.Call) -> bool:
        if definition.decorators or definition.overloads or definition.flags & f.STUB:
            return False  # what is called may have other parameters
        if not self.resolver.calls.fits(function, call):
            return True
        if not call.keywords or definition.flags & f.VARIADIC:
            return False
        return not {parameter.name for parameter in definition.parameters} >= {*call.keywords}

    def _pass_arguments(self, function: Value, call: f.Call, expression: int) -> None:
        resolver, path = self.resolver, self.path
        is_own = function.file == path
        # What a test passes, a fake above all, says nothing about what the code calls.
        from_test = resolver.facts[path].is_test and not resolver.facts[function.file].is_test
        if not is_own and (from_test or not self.may_post):
            return
        definition, facts = resolver.definition(function), resolver.facts[path]
        for position, argument in resolver.calls.pair(function, call):
            node = facts.expressions[argument]
            if argument <= f.NOTHING or type(node) is f.String:
                continue
            parameter, types = definition.parameters[position], resolver.types
            if parameter.declared and types.is_telling(
                types.declared_type(function.file, parameter)
            ):
                continue
            given = resolver.evaluate(path, argument)
            if type(node) is f.Ref and given[0].kind == v.VARIABLE:
                named = facts.definitions[node.definition]
                if named.role == f.FUNCTION and call.callee in named.decorators:
                    # A property's decorator is given the function, and not what that returns.
                    given = (Value(v.FUNCTION, path, node.definition),)
            for value in map(_plain, resolver.concrete(given)):
                if value.kind in (v.FUNCTION, v.CLASS, v.OWN_CLASS) and self.may_post:
                    handed = function.file, resolver.scope_id(value)
                    self.handed.setdefault(expression, {})[handed] = None
                if is_own and value.kind < v.OPAQUE:
                    self.passed.setdefault((function.index, position), {})[value] = None
                elif value.kind in _PASSABLE:
                    key = resolver.definition(value).key
                    post = Passed(definition.key, position, value.kind, value.file, key)
                    self.posts.setdefault(function.file, {})[post] = None


def _plain(value: Value) -> Value:
    """Outside its class, `this` is an instance like any other."""
    return Value(v.INSTANCE, value.file, value.index) if value.kind == v.SELF else value
