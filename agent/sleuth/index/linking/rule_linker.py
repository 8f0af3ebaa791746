"""Names one file's external uses, and applies the frameworks' rules to them.

As for plain code, the first pass needs only facts and gives posts. The second reads what all
files have posted: the routes, and the handlers under each key.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from posixpath import basename
from typing import Final, NamedTuple

from sleuth.graph import Edge, EdgeKind, Entry, EntryKind, ExternalUse
from sleuth.index import facts as f
from sleuth.index.linking import services, shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.board import ROUTES_READ, Boards, Post, key_read
from sleuth.index.linking.externals import Externals
from sleuth.index.linking.fingerprints import Read
from sleuth.index.linking.matches import (
    Match,
    by_path,
    decorators,
    instances,
    nearest_scope,
    setting_named,
)
from sleuth.index.linking.memo import TooDeepError
from sleuth.index.linking.records import External, Registered
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.route_finder import RouteFinder
from sleuth.index.linking.routes import Requested, join, requested
from sleuth.index.linking.strings import HOLE, texts
from sleuth.index.linking.values import Value, Values

_KINDS: Final[dict[int, EdgeKind]] = {
    f.CALLS: "calls",
    f.READS: "references",
    f.NAMES_TYPE: "references",
    f.IMPORTS: "imports",
}
_NAMES: Final = {f.Slot, f.Imported, f.Free, f.Lookup}


class _At(NamedTuple):
    """Where a use stands."""

    source: str
    line: int


class RuleLinker:
    def __init__(self, path: str, resolver: Resolver) -> None:
        self.edges: dict[Edge, None] = {}
        self.externals: dict[ExternalUse, None] = {}
        self.entries: dict[Entry, None] = {}
        self.explained: set[tuple[str, str, int]] = set()
        """The source, name and line of each site that a rule has resolved."""
        self._path = path
        self._resolver = resolver
        self._table = resolver.table
        self._is_test = resolver.facts[path].is_test
        self._lines: dict[int, int] = {}
        self._ruleless: dict[int, list[str]] = {}
        """The callees to which no rule applies, each with its external names."""
        self._routes = RouteFinder(path, resolver, self._lines)
        self._registered: dict[Registered, None] = {}
        self._sent: dict[tuple[str, _At, str], None] = {}
        self._requests: dict[tuple[Requested, _At, str, bool], None] = {}

    # The first pass

    def first_pass(self, uses: list[f.Use], plain: set[tuple[int, int]]) -> list[Post]:
        """`plain` has how and which expression of each use that went to a function or a class."""
        resolver, path = self._resolver, self._path
        facts = resolver.facts[path]
        ids, expressions = resolver.ids[path], facts.expressions
        has_routers = self._table.all(shapes.Router)
        wanted = [use for use in uses if use[0] == f.CALLS or use[::2] not in plain]
        wanted.sort(key=itemgetter(3))
        self._lines.update({e: line for how, _, e, line in reversed(wanted) if how == f.CALLS})
        continued = _continued(facts, uses, {use[3] for use in wanted if use[0] == f.READS})
        for how, user, expression, line in wanted:
            try:
                if how == f.CALLS and type(node := expressions[expression]) is f.Call:
                    if (how, expression) not in plain:
                        self._call(node, ids[user], line)
                    elif node.arguments and has_routers:
                        self._routes.pass_routers(node, line)
                elif how == f.READS:
                    if (expression, line) not in continued and _is_path(facts, expression):
                        self._use(how, expression, _At(ids[user], line))
                elif how != f.CALLS_IMPLICITLY:
                    self._use(how, expression, _At(ids[user], line))
            except TooDeepError:
                continue
        for index, definition in enumerate(facts.definitions):
            if definition.decorators or definition.bases:
                with suppress(TooDeepError):
                    self._definition(index, definition)
        with suppress(TooDeepError):
            self._whole_file(facts)
        routes = dict.fromkeys(found.route for found in self._routes.routes)
        self._lines.clear()
        self._ruleless.clear()
        return [*routes, *self._routes.mounts, *self._registered]

    def _use(self, how: int, expression: int, at: _At) -> None:
        resolver, path = self._resolver, self._path
        node = resolver.facts[path].expressions[expression]
        if how == f.SPELLS_PATH:
            self._dotted_path(expression, at)
        elif how == f.DECLARES_ROUTE and isinstance(node, f.Call):
            for rule in self._table.all(shapes.DeclaredRoutes):
                self._routes.declared(rule, node, at.source, at.line)
        else:
            self._note(_KINDS[how], resolver.externals.of(path, expression), at)

    def _note(self, kind: EdgeKind, found: Externals, at: _At) -> list[str] | None:
        """Gives the names that it noted, or None if a setting is among them."""
        names: list[str] = []
        has_setting = False
        if not found or (len(found) > 1 and found[0].owner()):
            return names  # any one of several bases may have the member
        for external in found:
            for rule in self._table.all(shapes.Settings):
                if external.name.startswith(f"{rule.on}."):
                    has_setting = True
                    self._setting(rule, external.name.removeprefix(f"{rule.on}."), at)
            if not external.call and not external.holder and (name := _shown(external.name)):
                names.append(name)
                self.externals[ExternalUse(kind, at.source, name, at.line)] = None
        return None if has_setting else names

    def _call(self, call: f.Call, source: str, line: int) -> None:
        if (names := self._ruleless.get(call.callee)) is not None:
            for name in names:
                self.externals[ExternalUse("calls", source, name, line)] = None
            return
        resolver, path, at = self._resolver, self._path, _At(source, line)
        found = resolver.externals.of(path, call.callee)
        names = self._note("calls", found, at)
        before, has_rules = len(self.edges), False
        for callee in found:
            for rule in self._table.on(callee.name):
                has_rules = True
                # What a call gives has the name of the callee, but not its rules.
                if not callee.call or isinstance(rule, shapes.Request):
                    self._apply(rule, Match(resolver, callee, path, call), at)
            for service in self._table.all(shapes.Service):
                if key := services.called(service, callee.name):
                    has_rules = True
                    self._sent[f"route {key}", at, service.name] = None
        written = resolver.facts[path].expressions[call.callee]
        if self._table.all(shapes.Accessors):
            for field, name in resolver.rule_values.accessed(path, written):
                has_rules = True
                self._link("references", (field,), at, name)
        if not has_rules and names is not None:
            self._ruleless[call.callee] = names
        if len(self.edges) > before:
            self.explained.add((at.source, getattr(written, "name", ""), at.line))

    def _apply(self, rule: shapes.Rule, match: Match, at: _At) -> None:
        match rule:
            case shapes.Runs():
                self._link(
                    "calls", self._run(match.values(rule.source), rule.member), at, rule.name
                )
            case shapes.NamesMembers():
                self._link("references", self._named_members(rule, match), at, rule.name)
            case shapes.Registers():
                self._register(rule, match, at)
            case shapes.Sends():
                for key, _ in self._keys(rule, match):
                    self._sent[f"{rule.kind} {key}", at, rule.name] = None
            case shapes.Request():
                for url in match.texts(rule.url):
                    default = "ANY" if match.places(rule.methods) else "GET"
                    for method in match.methods(rule.methods) or (default,):
                        if request := requested(method, url):
                            self._requests[request, at, rule.name, rule.has_base] = None
            case shapes.Route():
                self._routes.route(rule, match, at.source, at.line)
            case shapes.Views():
                self._routes.views(rule, match, at.source, at.line)
            case shapes.Mount():
                self._routes.mount(rule, match, at.line)

    def _link(self, kind: EdgeKind, targets: Values, at: _At, rule: str) -> None:
        for target in targets:
            if target.kind < v.FOLDER and (scope := self._resolver.scope_id(target)):
                self.edges[Edge(kind, at.source, scope, at.line, rule=rule)] = None

    def _run(self, values: Values, member: str) -> Values:
        if member:
            resolver = self._resolver
            values = v.union([resolver.member(x, member) for x in instances(resolver, values)])
        return tuple(value for value in values if value.kind in (v.FUNCTION, v.CLASS))

    def _named_members(self, rule: shapes.NamesMembers, match: Match) -> Values:
        resolver = self._resolver
        if rule.by == "keywords":
            names = [keyword.partition(rule.separator)[0] for keyword in match.call.keywords]
        else:
            places = match.rest(shapes.FIRST)
            names = [text for place in places for text in texts(resolver, *place)]
        owners = instances(resolver, match.values("owner"))
        return v.union([resolver.member(owner, name) for owner in owners for name in names])

    def _setting(self, rule: shapes.Settings, members: str, at: _At) -> None:
        found = setting_named(self._resolver, members.partition(".")[0])
        self._link("references", found, at, rule.name)

    def _dotted_path(self, expression: int, at: _At) -> None:
        resolver, path = self._resolver, self._path
        for rule in self._table.all(shapes.DottedPaths):
            for text in texts(resolver, path, expression):
                found = by_path(resolver, path, text)
                self._link("references", found, at, rule.name)
                for handler in (x for x in found if x.kind == v.FUNCTION and not self._is_test):
                    for key in self._keys_of_item(expression):
                        if kind := rule.entries.get(key):
                            self._enter(kind, text, resolver.scope_id(handler), at.line, rule)

    def _keys_of_item(self, item: int) -> Iterator[str]:
        for node in self._resolver.facts[self._path].expressions:
            if isinstance(node, f.Collection) and node.keys and item in node.items:
                yield from texts(self._resolver, self._path, node.keys[node.items.index(item)])

    # Handlers under a key

    def _enter(
        self, kind: EntryKind, name: str, handler: str, line: int, rule: shapes.Rule
    ) -> None:
        if not self._is_test:
            self.entries[Entry(kind, name, handler or None, self._path, line, rule.name)] = None

    def _post(
        self, kind: EntryKind, key: tuple[str, str], handler: str, line: int, rule: shapes.Rule
    ) -> None:
        self._enter(kind, key[1], handler, line, rule)
        if handler:
            self._registered[Registered(f"{kind} {key[0]}", handler, self._is_test)] = None

    def _identity(self, external: External | Value | None) -> tuple[str, str]:
        """What tells an object from all others, and its name for users."""
        resolver = self._resolver
        if not isinstance(external, External):
            return (resolver.classes.identity(external), "") if external else ("", "")
        if isinstance(external.of, Value) and external.call:
            return self._identity(external.of)
        label = Match.of(resolver, external).call.label
        name = shapes.last_name(label or external.name)
        return external.holder or f"{external.file}::{label or external.name}", name

    def _keys(self, rule: shapes.Registers | shapes.Sends, match: Match) -> list[tuple[str, str]]:
        if rule.key == "owner":
            return [self._identity(match.callee.of)]
        if not isinstance(rule.key, shapes.Arg):
            return []
        resolver = self._resolver
        owner = self._identity(match.callee.of)[0] if rule.per_owner else ""
        if named := [text for text in match.texts(rule.key) if HOLE not in text]:
            return [(owner + text, text) for text in named]
        if classes := instances(resolver, match.values(rule.key)):
            return [self._class_key(cls) for cls in classes]
        places = match.places(rule.key)
        for file, expression in places[:1]:
            if isinstance(node := resolver.facts[file].expressions[expression], f.Collection):
                places = [(file, item) for item in node.items]
        return [self._identity(x) for place in places for x in resolver.externals.of(*place)]

    def _class_key(self, cls: Value) -> tuple[str, str]:
        return self._resolver.classes.identity(cls), self._resolver.definition(cls).name

    def _register(self, rule: shapes.Registers, match: Match, at: _At) -> None:
        resolver = self._resolver
        for handler in match.values(rule.handler):
            if handler.kind != v.FUNCTION:
                continue
            definition, keys = resolver.read(handler.file, handler.index), self._keys(rule, match)
            if not keys and rule.key == "parameter":
                declared = tuple(parameter.declared for parameter in definition.parameters[:1])
                classes = instances(resolver, resolver.evaluate_all(handler.file, declared))
                keys = [self._class_key(cls) for cls in classes]
            if not keys and rule.per_owner:
                continue
            for key in keys or [(definition.name, definition.name)]:
                self._post(rule.kind, key, nearest_scope(resolver, handler), at.line, rule)

    # Definitions and files

    def _definition(self, index: int, definition: f.Definition) -> None:
        resolver, path = self._resolver, self._path
        value = resolver.symbol(path, index)
        at = _At(nearest_scope(resolver, value), definition.line)
        around = nearest_scope(resolver, Value(v.OBJECT, path, max(definition.parent, 0)))
        for mark in decorators(resolver, value):
            for rule in self._table.on(mark.callee.name):
                if getattr(rule, "handler", None) == "decorated":
                    self._apply(rule, mark, _At(around, at.line))
        if definition.role != f.CLASS or not definition.bases or not definition.flags & f.SCOPE:
            return
        for base in definition.bases:
            self._note("inherits", resolver.externals.of(path, base), at)
        for outside in resolver.externals.bases(value):
            if subclass := self._table.first(shapes.Subclass, outside.name):
                self._subclass(subclass, value, at)
        for named in self._table.all(shapes.Subclass):
            if named.named == definition.name:
                self._subclass(named, value, at)
        for service in self._table.all(shapes.Service):
            self._serve(service, value, at)

    def _subclass(self, rule: shapes.Subclass, cls: Value, at: _At) -> None:
        found = re.search(rule.file, self._path)
        methods = self._run((cls,), rule.method)
        if found and (methods or rule.file):
            name = found[1] if rule.file else self._resolver.definition(cls).name
            handler = nearest_scope(self._resolver, methods[0] if methods else cls)
            self._post(rule.kind, (name, name), handler, at.line, rule)

    def _serve(self, rule: shapes.Service, cls: Value, at: _At) -> None:
        resolver = self._resolver
        for key, method in services.served(resolver, rule, cls):
            line = resolver.definition(method).line if method.file == self._path else at.line
            self._post("route", (key, f"RPC /{key}"), resolver.scope_id(method), line, rule)

    def _whole_file(self, facts: f.Facts) -> None:
        for listed in self._table.all(shapes.Listed)[:1]:
            self._routes.listed(listed)
        for by_file in self._table.all(shapes.FileRoutes):
            self._routes.file_routes(by_file)
        for service in self._table.all(shapes.Service):
            for key, method in services.stub_methods(self._resolver, service, self._path):
                at = _At(self._resolver.scope_id(method), self._resolver.definition(method).line)
                self._sent[f"route {key}", at, service.name] = None
        for named in self._table.all(shapes.EntryPoints):
            self._entry_points(named)
        for main in self._table.all(shapes.Main):
            if f.MAIN in facts.definitions[0].members or basename(self._path) == main.file:
                self._enter("main", self._path, self._path, 1, main)
            for d in facts.definitions if main.function else ():
                if d.name == main.function and d.role == f.FUNCTION and d.flags & f.SCOPE:
                    self._enter("main", self._path, f"{self._path}::{d.key}", d.line, main)

    def _entry_points(self, rule: shapes.EntryPoints) -> None:
        resolver, path = self._resolver, self._path
        for kind, name, members in resolver.finder.entry_points(path, resolver.repository):
            found: Values = (Value(v.MODULE, path),)
            for member in members:
                found = resolver.attribute(resolver.concrete(found), member)
            for handler in (x for x in found[:1] if x.kind < v.FOLDER):
                line = resolver.definition(handler).line if handler.file == path else 1
                self._enter(kind, name, resolver.scope_id(handler), line, rule)

    # The second pass

    def second_pass(self, boards: Boards) -> set[Read]:
        """Gives what it read of the boards."""
        reads = {key_read(key) for key, _, _ in self._sent}
        for key, at, rule in self._sent:
            for post in boards.registered(key):
                if self._is_test or not post.is_test:
                    self.edges[Edge("calls", at.source, post.handler, at.line, rule=rule)] = None
        if self._requests or self._routes.routes:
            reads.add(ROUTES_READ)
        for request, at, rule, has_base in self._requests:
            self._request(boards, request, at, rule, has_base)
        for route, line, rule, guards in () if self._is_test else self._routes.routes:
            for path, outer in boards.routes.paths(route):
                name, all_guards = (
                    f"{','.join(route.methods)} {path}",
                    dict.fromkeys(outer + guards),
                )
                entry = Entry(
                    "route", name, route.handler or None, self._path, line, rule, tuple(all_guards)
                )
                self.entries[entry] = None
            if route.handler and route.handler.partition("::")[0] != self._path:
                self.edges[Edge("references", route.source, route.handler, line, rule=rule)] = None
        return reads

    def _request(
        self, boards: Boards, request: Requested, at: _At, rule: str, has_base: bool
    ) -> None:
        handlers = boards.routes.handlers(request, at.source, self._is_test)
        if handlers is None and has_base and request.path[0] != HOLE:
            based = request._replace(path=join(HOLE, request.path))
            handlers = boards.routes.handlers(based, at.source, self._is_test)
        if not handlers:
            self.externals[ExternalUse("calls", at.source, str(request), at.line)] = None
            return
        for handler in handlers:
            is_sure = len(handlers) == 1
            edge = Edge(
                "calls", at.source, handler, at.line, "resolved" if is_sure else "dispatch", rule
            )
            self.edges[edge] = None


@lru_cache(maxsize=20_000)
def _shown(name: str) -> str:
    """An external's name for users. Empty if it is not worth keeping."""
    shown = External(name).shown()
    return shown if not shown.startswith("<") and shown.count("(") < 2 else ""


def _continued(facts: f.Facts, uses: list[f.Use], lines: set[int]) -> set[tuple[int, int]]:
    """Each expression that is only the start of a longer name, as `os` is in `os.sep`, by line."""
    found = set()
    for how, _, expression, line in [use for use in uses if use[3] in lines]:
        node = facts.expressions[expression]
        if type(node) is f.Call and how == f.CALLS:
            node = facts.expressions[node.callee]
        if type(node) is f.Attribute:
            found.add((node.of, line))
    return found


def _is_path(facts: f.Facts, expression: int) -> bool:
    """Whether it is a dotted name, rather than a field of some object."""
    node = facts.expressions[expression]
    while (type(node) is f.Attribute or type(node) is f.Lookup) and node.of is not None:
        node = facts.expressions[node.of]
    return type(node) in _NAMES
