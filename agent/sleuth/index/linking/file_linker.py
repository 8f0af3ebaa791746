"""Turns the uses of one file into edges and sites, in two passes.

The first needs only facts, and gives the file's posts. The second reads the boards: it follows
arguments into the file's parameters, and keys to what is registered under them.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Final

from msgspec import structs

from sleuth.graph import Certainty, Edge, Import, Site
from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.board import REGISTRY, Boards
from sleuth.index.linking.fingerprints import pack
from sleuth.index.linking.inheritance import inheritance
from sleuth.index.linking.memo import Marks, TooDeepError
from sleuth.index.linking.records import Handed
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.rule_linker import RuleLinker
from sleuth.index.linking.uses import Outcome, Uses
from sleuth.index.linking.values import Value, Values
from sleuth.index.parsed import Links

_ROUNDS: Final = 4
"""How many calls deep an argument is followed inside one file."""
_MAX_PASSED_TYPES: Final = 8
"""A parameter that is given instances of more classes than this takes anything."""

_Kept = dict[tuple[str, int], dict[str, Value | None]]
"""By the scope and line of a call, the functions that were handed to the object or closure
that makes it."""


class FileLinker:
    def __init__(self, path: str, resolver: Resolver) -> None:
        self.path = path
        self.resolver = resolver
        self.uses = Uses(path, resolver)
        self.reads = b""
        """All that the links depend on outside this file, packed."""
        self._rules = RuleLinker(path, resolver)
        self._edges: dict[Edge, tuple[str, ...]] = {}
        """Each with the classes through which an override may answer it."""
        self._sites: dict[Site, None] = {}
        self._imports: list[Import] = []
        self._open: dict[tuple[int, str, int, int], Marks] = {}
        """The uses that depend on what is passed to this file's parameters, and to which."""

    def first_pass(self) -> None:
        resolver, path = self.resolver, self.path
        resolver.start(path)
        facts = resolver.facts[path]
        uses = f.decode_uses(facts.uses)
        plain = self._link_uses(uses)
        self.uses.forget_callees()
        for index, definition in enumerate(facts.definitions):
            if definition.bases or definition.role in (f.CLASS, f.EXTENSION):
                with suppress(TooDeepError):
                    self._link_class(index)
        for module, line in dict.fromkeys(facts.imports):
            self._imports.append(Import(module, path, line, resolver.names.origin(path, module)))
        self.uses.indirect.place(uses)
        if posts := [*self._rules.first_pass(uses, plain), *self.uses.indirect.posts]:
            self.uses.posts[REGISTRY] = dict.fromkeys(posts)
        self.reads = pack(resolver.memo.take_reads(path))

    def _link_uses(self, uses: list[f.Use]) -> set[tuple[int, int]]:
        """Gives how and which expression of each use that surely stays in the repository."""
        path = self.path
        plain = set()
        memo = self.resolver.memo
        ids = self.resolver.ids[path]
        doubtful = []
        outcomes: dict[tuple[int, int], tuple[Outcome, Marks]] = {}
        for how, user, expression, line in uses:
            use = how, expression
            if (known := outcomes.get(use)) is None:
                known = outcomes[use] = self.uses.outcome(how, expression), memo.marks
            outcome, marks = known
            if path in marks:
                self._open[how, ids[user], expression, line] = marks
            targets, name, is_resolved = outcome
            if targets:
                self._add_edges(outcome, ids[user], line, use)
                if how != f.CALLS or expression not in self.uses.through_variables:
                    plain.add(use)
                for file, function in (
                    self.uses.handed.get(expression, ()) if how == f.CALLS else ()
                ):
                    self.uses.posts.setdefault(file, {})[Handed(function, ids[user])] = None
            if name and not is_resolved:
                self._sites[_site(how, ids[user], name, line)] = None
            if how == f.CALLS or not is_resolved:
                doubtful.append((how, user, expression, line))
        self.uses.indirect.guess(doubtful)
        return plain

    def _add_edges(self, outcome: Outcome, source: str, line: int, use: tuple[int, int]) -> None:
        misfits = self.uses.misfits if use[0] == f.CALLS else ()
        choices = self.uses.choices(use[1], outcome[0]) if use[0] == f.CALLS else ()
        for kind, target, member in outcome[0]:
            if target in choices:
                self._add(Edge(kind, source, target, line, "dispatch"), member)
            elif misfits and (use[1], target) in misfits:
                self._add(Edge(kind, source, target, line, fits=False), member)
            elif member is None:
                self._edges.setdefault(Edge(kind, source, target, line), ())
            else:
                self._add(Edge(kind, source, target, line), member)

    def _add(self, edge: Edge, member: Value | None = None) -> None:
        receivers = self._edges.setdefault(edge, ())
        if member is not None:
            receiver = self.resolver.classes.identity(member.held[0])
            if receiver not in receivers:
                self._edges[edge] = (*receivers, receiver)

    def _link_class(self, index: int) -> None:
        self.uses.indirect.defined(index)
        for finding in inheritance(self.resolver, self.path, index):
            if isinstance(finding, Edge):
                self._add(finding)
            else:
                self._sites[finding] = None

    def second_pass(self, boards: Boards) -> Links:
        if self._open:
            self._follow_arguments(boards)
        rules, indirect = self._rules, self.uses.indirect
        memo = self.resolver.memo
        memo.reads += rules.second_pass(boards) | indirect.second_pass(boards, self._edges)
        self.reads += pack(memo.take_reads(self.path))
        sites = [s for s in self._sites if (s.source, s.name, s.line) not in rules.explained]
        edges = [structs.replace(e, receivers=of) if of else e for e, of in self._edges.items()]
        edges += [*indirect.edges, *rules.edges]
        return Links(self.path, edges, sites, self._imports, [*rules.externals], [*rules.entries])

    def _follow_arguments(self, boards: Boards) -> None:
        resolver, path, passed = self.resolver, self.path, self.uses.passed
        for post in boards.passed(path):
            index = resolver.positions[post.file][post.key]
            resolver.read(post.file, index)
            parameter = resolver.positions[path][post.function], post.position
            passed.setdefault(parameter, {})[Value(post.kind, post.file, index)] = None
        self.uses.may_post = False
        passers: dict[str, set[str]] = {}
        for handed in boards.handed(path):
            passers.setdefault(handed.scope_id, set()).add(handed.by)
        followed: dict[tuple[int, int], Values] = {}
        kept: _Kept = {}
        enclosed: _Kept = {}
        for _ in range(_ROUNDS):
            inflow = {parameter: _usable(values) for parameter, values in passed.items()}
            changed = {(path, p) for p, values in inflow.items() if values != followed.get(p, ())}
            if not changed:
                break
            followed = inflow
            resolver.start(path, inflow)
            self.uses.forget_callees()
            for use, marks in self._open.items():
                if marks.isdisjoint(changed):
                    continue
                how, source, expression, line = use
                _, name, is_resolved = outcome = self.uses.outcome(how, expression)
                self._open[use] = resolver.memo.marks
                if how == f.CALLS and self.uses.calls_parameter(expression):
                    if self.uses.calls_enclosed(expression, source):
                        outcome = self._set_aside(outcome, source, line, passers, enclosed)
                    else:
                        outcome = self._add_callbacks(outcome, source, line, passers)
                elif how == f.CALLS and passers:
                    outcome = self._set_aside(outcome, source, line, passers, kept)
                self._add_edges(outcome, source, line, (how, expression))
                if name and is_resolved:
                    self._sites.pop(_site(how, source, name, line), None)
        if kept:
            self._add_kept(kept, partial(_decorating, self._getters(), passers))
        self._add_kept(enclosed, lambda _, target: sorted(passers[target]))

    def _add_kept(self, kept: _Kept, passers_of: Callable[[str, str], Iterable[str]]) -> None:
        """An object or a closure keeps one of the functions that its maker is handed."""
        for (source, line), targets in kept.items():
            certainty: Certainty = "resolved" if len(targets) == 1 else "dispatch"
            for target, member in targets.items():
                for passer in passers_of(source, target):
                    edge = Edge("calls", source, target, line, certainty, passed_by=passer)
                    self._add(edge, member)

    def _getters(self) -> set[str]:
        """The scopes that run when one of this file's descriptors is read."""
        resolver = self.resolver
        return {
            resolver.scope_id(getter)
            for definition in resolver.facts[self.path].definitions
            if f.GET in definition.members and definition.flags & f.SCOPE
            for getter in resolver.evaluate_all(self.path, definition.members[f.GET])
        }

    def _set_aside(
        self, outcome: Outcome, source: str, line: int, passers: dict[str, set[str]], kept: _Kept
    ) -> Outcome:
        """Each object keeps one of the functions that its class is handed. Gives what is left."""
        rest = []
        for kind, target, member in outcome[0]:
            if target in passers and Edge(kind, source, target, line) not in self._edges:
                kept.setdefault((source, line), {})[target] = member
            else:
                rest.append((kind, target, member))
        return rest, *outcome[1:]

    def _add_callbacks(
        self, outcome: Outcome, source: str, line: int, passers: dict[str, set[str]]
    ) -> Outcome:
        """Such an edge holds only for the scope that passed the function. Gives what is left."""
        rest = []
        for kind, target, member in outcome[0]:
            if target not in passers or Edge(kind, source, target, line) in self._edges:
                rest.append((kind, target, member))
                continue
            for passer in sorted(passers[target]):
                self._add(Edge(kind, source, target, line, passed_by=passer), member)
        return rest, *outcome[1:]


def _decorating(
    getters: set[str], passers: dict[str, set[str]], source: str, target: str
) -> list[str]:
    """A descriptor wraps the methods that it decorates, so their edges name who passed them."""
    owner = target.rpartition(".")[0]
    return [owner if source in getters and owner in passers[target] else ""]


def _site(how: int, source: str, name: str, line: int) -> Site:
    return Site("calls" if how == f.CALLS else "references", source, name, line)


def _usable(passed: dict[Value, None]) -> Values:
    values = tuple(passed)
    if sum(value.kind != v.FUNCTION for value in values) > _MAX_PASSED_TYPES:
        return tuple(value for value in values if value.kind == v.FUNCTION)
    return values
