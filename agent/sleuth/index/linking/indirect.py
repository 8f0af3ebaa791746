"""The calls of one file that may run something besides their target.

A decorator's wrapper runs in the place of what it wraps. A call through a named function type
may run any function of that type which is used as a value somewhere, so files post these under
the type's key. Neither is written at the call, and both give `dispatch` edges.
"""

from collections.abc import Container, Iterable

from sleuth.graph import WRAPPER_RULE, Edge
from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.board import Boards, Registered, key_read
from sleuth.index.linking.memo import Read
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value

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

    def second_pass(self, boards: Boards, followed: Iterable[Edge]) -> set[Read]:
        """Gives what it read. A function that was `followed` to a call keeps that better edge."""
        known: Container[tuple[str, str, int]] = (
            {(edge.source, edge.target, edge.line) for edge in followed} if self._sent else ()
        )
        for key, source, line in self._sent:
            posts = [p for p in boards.registered(key) if self._is_test or not p.is_test]
            targets = dict.fromkeys(post.handler for post in posts)
            for target in targets if len(targets) <= _MAX_TARGETS else ():
                if (source, target, line) not in known:
                    self.edges[Edge("calls", source, target, line, "dispatch")] = None
        return {key_read(key) for key, _, _ in self._sent}
