"""The calls of one file that may run something besides their target.

A decorator's wrapper runs in the place of what it wraps. A call through a named function type
may run any function of that type which is used as a value somewhere, so files post these under
the type's key. In a language with duck typing, a use may also run a member of any class that
fits it. None of these is written at the call, and all give `dispatch` edges.
"""

from collections.abc import Container, Iterable, Iterator

from msgspec import structs

from sleuth.graph import DUCK_RULE, WRAPPER_RULE, Edge, EdgeKind
from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.board import Boards, key_read
from sleuth.index.linking.fingerprints import Read
from sleuth.index.linking.memo import TooDeepError
from sleuth.index.linking.records import Registered
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values

_MAX_TARGETS = 200
"""A type that more functions have than this says nothing about one call."""


class IndirectCalls:
    def __init__(self, path: str, resolver: Resolver) -> None:
        self.posts: dict[Registered, None] = {}
        self.edges: dict[Edge, None] = {}
        self._path = path
        self._resolver = resolver
        self._is_test = resolver.facts[path].is_test
        self._wrappers: dict[int, dict[str, None]] = {}
        self._keys: dict[int, dict[str, None]] = {}
        """By call, the function types that its callee has."""
        self._sent: dict[tuple[str, str, int], None] = {}
        self._guessed: dict[Edge, dict[str, None]] = {}
        """Each with the classes through which an override may answer it."""

    def called(self, call: int, function: Value) -> None:
        """For a callee that is decorated or is only a signature, and for a property."""
        resolver = self._resolver
        if key := resolver.calls.named_type(function):
            self._keys.setdefault(call, {})[key] = None
        for wrapper in resolver.calls.wrappers(function):
            if scope_id := resolver.scope_id(wrapper):
                self._wrappers.setdefault(call, {})[scope_id] = None

    def used_as_value(self, function: Value) -> None:
        if not self._is_test:
            self._post(self._resolver.calls.function_type(function), function)

    def defined(self, cls: int) -> None:
        for key, method in self._resolver.calls.offered_by(Value(v.CLASS, self._path, cls)):
            self._post(key, method)

    def _post(self, key: str, function: Value) -> None:
        if key and (scope_id := self._resolver.scope_id(function)):
            self.posts[Registered(f"callable {key}", scope_id, self._is_test)] = None

    def place(self, uses: Iterable[f.Use]) -> None:
        """Ends the first pass, in which each call was looked at once however often it stands."""
        definitions = self._resolver.facts[self._path].definitions
        for how, user, call, line in uses if self._keys or self._wrappers else ():
            if how <= f.READS and (call in self._keys or call in self._wrappers):
                source = f"{self._path}::{definitions[user].key}" if user else self._path
                for key in self._keys.get(call, ()):
                    self._sent[f"callable {key}", source, line] = None
                for wrapper in self._wrappers.get(call, ()):
                    edge = Edge("calls", source, wrapper, line, "dispatch", WRAPPER_RULE)
                    self.edges[edge] = None

    def guess(self, uses: Iterable[f.Use]) -> None:
        """Finds what each use would run if its values were the others that they may be."""
        resolver = self._resolver
        if not (guesser := resolver.calls.guesser(self._path)):
            return
        ids, expressions = resolver.ids[self._path], resolver.facts[self._path].expressions
        for how, user, expression, line in uses:
            node = expressions[expression]
            try:
                if how < f.READS and type(node) is f.Call and (values := guesser(node.callee)):
                    for member in self._run_by(node, how, values):
                        self._add_guess("calls", ids[user], member, line)
                elif how == f.READS and type(node) is f.Attribute:
                    for member in self._read(guesser(expression)):
                        self._add_guess("references", ids[user], member, line)
            except TooDeepError:
                continue

    def _read(self, values: Values) -> Iterator[Value]:
        """The methods and properties among these, and the getters of the rest."""
        for value in values:
            if value.kind in (v.VARIABLE, v.FUNCTION):
                is_code = self._resolver.definition(value).role == f.FUNCTION
                yield from (value,) if is_code else self._resolver.calls.getters(value)

    def _run_by(self, call: f.Call, how: int, values: Values) -> Iterator[Value]:
        yield from self._read(tuple(value for value in values if value.kind == v.VARIABLE))
        for callee in self._resolver.concrete(values):
            if callee.kind in (v.CLASS, v.OWN_CLASS):
                yield callee
            for function in self._resolver.calls.runs(callee):
                if function.kind == v.FUNCTION and (how != f.CALLS or self._takes(function, call)):
                    yield function

    def _add_guess(self, kind: EdgeKind, source: str, member: Value, line: int) -> None:
        if target := self._resolver.scope_id(member):
            edge = Edge(kind, source, target, line, "dispatch", DUCK_RULE)
            receivers = self._guessed.setdefault(edge, {})
            if member.held and member.held[0].kind in v.OPEN_RECEIVERS:
                receivers[self._resolver.classes.identity(member.held[0])] = None

    def _takes(self, function: Value, call: f.Call) -> bool:
        """A decorator may give a function other parameters."""
        is_decorated = bool(self._resolver.read(function.file, function.index).decorators)
        return is_decorated or self._resolver.calls.fits(function, call)

    def second_pass(self, boards: Boards, followed: Iterable[Edge]) -> set[Read]:
        """Gives what it read. A function that was `followed` to a call keeps that better edge."""
        known: Container[tuple[str, str, int]] = (
            {(edge.source, edge.target, edge.line) for edge in followed}
            if self._sent or self._guessed
            else ()
        )
        for edge, receivers in self._guessed.items():
            if (edge.source, edge.target, edge.line) not in known:
                self.edges[structs.replace(edge, receivers=tuple(receivers))] = None
        for key, source, line in self._sent:
            posts = [p for p in boards.registered(key) if self._is_test or not p.is_test]
            targets = dict.fromkeys(post.handler for post in posts)
            for target in targets if len(targets) <= _MAX_TARGETS else ():
                if (source, target, line) not in known:
                    self.edges[Edge("calls", source, target, line, "dispatch")] = None
        return {key_read(key) for key, _, _ in self._sent}
